"""One solve."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Path, Vector, require_counts, vector
from ._display import Figure, unless_interrupted
from ._own import Lineup, Solvers
from ._problem import Problem, load
from ._spec import solve_spec

MEASURES = ("seconds", "residual", "objective", "velocity_error", "active_set_changes")
COUNTS = [("products", np.float64), ("factorizations", np.float64)]
HISTORY = np.dtype([("iteration", np.int64), *((name, np.float64) for name in MEASURES), ("stage", object), *COUNTS])
NO_HISTORY = np.empty(0, HISTORY).view(np.recarray)


@dataclass(frozen=True, eq=False)
class Solution:
    """The fields of a solution file. `history` has a record per iterate, with NaN where a value is unknown."""

    status: str
    solver: str
    model: str
    iterations: int
    residual: float
    residual_kind: str
    objective: float
    seconds: float
    impulses: Vector = field(repr=False)
    velocities: Vector | None = field(repr=False)
    friction: str = field(repr=False)
    normal_estimate: Vector | None = field(repr=False)
    history: np.recarray = field(repr=False)
    conflict: list[str] = field(repr=False)
    notes: list[str] = field(repr=False)
    read_flags: str = field(default="", repr=False)
    products: int | None = None
    factorizations: int | None = None
    adapter: str | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
        return "\n".join([f"Solution({shown})", *(f"note: {note}" for note in self.notes)])

    @classmethod
    def _of(cls, values: dict[str, Any]) -> Solution:
        values["history"] = np.array(values["history"], HISTORY).view(np.recarray)
        return cls(**values)

    @classmethod
    def _without_history(cls, values: dict[str, Any]) -> Solution:
        """As `_of`, in a tenth of the time."""
        solution = object.__new__(cls)
        values["history"] = NO_HISTORY
        object.__setattr__(solution, "__dict__", values)
        return solution

    @property
    def converged(self) -> bool:
        """Whether the residual of the impulses, recomputed from the problem, is within the tolerance."""
        return self.status == "converged"

    def plot(self, x: str = "iteration", *, figure_width: str | None = None, font_size: float | None = None) -> Figure:
        """The residual against `iteration`, `seconds` or `products`."""
        if x not in ("iteration", "seconds", "products"):
            raise ValueError(f"x is {x!r}, but must be 'iteration', 'seconds' or 'products'")
        steps = self.history[1:]
        across = ("time (s)" if x == "seconds" else x, vector(x, steps[x]))
        down = (f"{self.residual_kind} residual", vector(x, steps["residual"]))
        return Figure(*_core.plot(self.solver, self.status, self.notes, across, down, (figure_width, font_size)))


class Workspace:
    """Shares set-up between solves of problems with one structure. It pickles as an empty one."""

    def __init__(self) -> None:
        self._native = _core.Workspace()

    def __reduce__(self) -> tuple[type[Workspace], tuple[()]]:
        return Workspace, ()

    @property
    def _reuses(self) -> int:
        """How often a solve has found a part of its set-up here."""
        return self._native.reuses()


def native_settings(
    problem: Problem,
    normal_estimate: ArrayLike | None,
    warm_start: Solution | ArrayLike | None,
    repeat: int,
    workspace: Workspace | None = None,
    **spec: Any,
) -> dict[str, Any]:
    require_counts(1, repeat=repeat)
    start = estimate = None
    if warm_start is not None:
        start = problem._inward("warm_start", warm_start.impulses if hasattr(warm_start, "impulses") else warm_start)
    if normal_estimate is not None:
        each = vector("normal_estimate", normal_estimate)
        estimate = np.repeat(each, problem.contacts) if len(each) == 1 else each
    settings = {"spec": solve_spec(**spec), "normal_estimate": estimate, "warm_start": start, "repeat": repeat}
    return settings | {
        "workspace": workspace and workspace._native,
        "path": problem._path,
        "read_with": problem._read_with,
    }


def solve(
    problem: Problem | Path,
    solver: Solvers = "auto",
    *,
    model: str | None = None,
    tol: float = 1e-8,
    residual: str = "scaled",
    form: str | None = None,
    friction: str | None = None,
    normal_estimate: ArrayLike | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    device: str = "cpu",
    memory_limit: int | str | None = None,
    repeat: int = 1,
    warm_start: Solution | ArrayLike | None = None,
    workspace: Workspace | None = None,
    history: bool = True,
    out: Path | None = None,
) -> Solution:
    """Solves a problem, as `ccp solve` does. Falling short is no exception: look at `status`.

    `solver` is a name such as `"pgs:omega=1.3"`, a function, or an `External`. The history is measured off the
    clock, but takes wall time: pass `history=False` in a loop. `out` names a solution file to write.
    """
    problem = problem if isinstance(problem, Problem) else load(problem)
    lineup = Lineup(solver)
    name = lineup.only("ccp.compare takes several")
    settings = native_settings(
        problem, model=model, tol=tol, residual=residual, form=form, friction=friction, normal_estimate=normal_estimate,
        max_iter=max_iter, time_limit=time_limit, threads=threads, repeat=repeat, warm_start=warm_start,
        workspace=workspace, memory_limit=memory_limit, device=device,
    )  # fmt: skip
    (values, writers_notes), interruption = _core.solve(problem._native, name, lineup, settings, history, out)
    if out is not None and problem._path is not None and problem._replaced:
        changed = f"{', '.join(problem._replaced)} changed after {problem._path} was loaded"
        writers_notes.append(f"{changed}, so `ccp check` needs the problem as problem.save() writes it")
    for note in writers_notes:
        warnings.warn(note, stacklevel=2)
    return unless_interrupted(Solution._of(values), interruption)


def solvers() -> dict[str, str]:
    """Each built-in solver's name, with a line about it."""
    return dict(_core.solvers())
