"""One step after another."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from numpy.typing import ArrayLike

from . import _core, _reuse
from ._display import unless_interrupted
from ._problem import Problem
from ._solve import NO_HISTORY, Solution
from ._spec import named_solver_spec


class Session:
    """Solves the steps of a simulation. It keeps its memory, its set-up and the last impulses from one to the next.

    The keywords are those of `solve`, and `solver` is a name. One thread may use a session at a time.
    """

    def __init__(
        self,
        solver: str = "auto",
        *,
        model: str | None = None,
        tol: float = 1e-8,
        residual: str = "scaled",
        form: str | None = None,
        friction: str | None = None,
        max_iter: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        device: str = "cpu",
        memory_limit: int | str | None = None,
    ) -> None:
        spec = named_solver_spec(
            solver, model=model, tol=tol, residual=residual, form=form, friction=friction, max_iter=max_iter,
            time_limit=time_limit, threads=threads, memory_limit=memory_limit, device=device,
        )  # fmt: skip
        self._native = _core.Session(spec, Solution, NO_HISTORY)

    def solve(
        self,
        problem: Problem | None = None,
        *,
        M: Any = None,
        D: Any = None,
        k: ArrayLike | None = None,
        b: ArrayLike | None = None,
        mu: ArrayLike | None = None,
        compliance: Any = None,
        dim: int = 3,
        unilaterals: int = 0,
        bilaterals: int = 0,
        ids: Iterable[Hashable] | None = None,
        warm_start: ArrayLike | None = None,
        **keywords: Any,
    ) -> Solution:
        """Solves the next step, given as a `Problem` or by any of its keywords.

        `ids` names each contact and each single row, in the order of the rows, by an integer or anything hashable.
        A constraint starts from the impulses that its id had in the last step. Without `ids`, the warm start goes
        by row while their number stays the same. `warm_start` takes its place for this step.

        The keywords listed here are read where they lie if they are doubles, in NumPy arrays or SciPy's CSR or CSC.
        Anything else makes a `Problem` first, which takes longer than a small solve.
        """
        solved = None
        is_plain = problem is None and warm_start is None and not keywords and min(dim, unilaterals, bilaterals) >= 0
        # A problem's own matrices may be in its file's order, which the constructor checks for.
        if is_plain and not hasattr(D, _reuse.MARK):
            solved = self._native.solve_arrays((M, D, k, b, compliance), (mu, dim, unilaterals, bilaterals), None, ids)
        if solved is None:
            arrays: dict[str, Any] = {"M": M, "D": D, "k": k, "b": b, "mu": mu, "compliance": compliance}
            if problem is None:
                problem = Problem(**arrays, dim=dim, unilaterals=unilaterals, bilaterals=bilaterals, **keywords)
            elif not isinstance(problem, Problem):
                raise TypeError(f"expected a Problem or its keywords, found {type(problem).__name__}")
            elif (
                keywords
                or any(value is not None for value in arrays.values())
                or (dim, unilaterals, bilaterals) != (3, 0, 0)
            ):
                raise ValueError("give a problem or its keywords, not both")
            start = None if warm_start is None else problem._inward("warm_start", warm_start)
            solved = self._native.solve(problem._native, ids, start)
        return unless_interrupted(*solved)

    def reset(self) -> None:
        """Has the next step start from zero."""
        self._native.reset()

    @property
    def problem(self) -> Problem | None:
        """The last step's problem, for saving or studying it."""
        native = self._native.problem()
        return None if native is None else Problem._of(native)
