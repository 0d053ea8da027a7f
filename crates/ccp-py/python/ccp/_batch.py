"""Many independent problems in one call."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Vector, real, require_counts
from ._display import unless_interrupted
from ._problem import Problem
from ._solve import Solution
from ._spec import named_solver_spec

# The axes that each array may have, with the one for the problems.
AXES = {"M": (2, 3), "D": (3,), "k": (2,), "b": (2,), "mu": (1, 2), "compliance": (2, 3)}


class Batch:
    """The outcomes of `solve_batch`: `batch[i]` is a `Solution`, and the attributes have an entry for each problem.

    A problem that was refused has the status `error` and NaN for its numbers; `batch[i]` raises the cause.
    """

    def __init__(self, _native: _core.Batch) -> None:
        self._native = _native

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, index: int) -> Solution:
        return Solution._without_history(self._native.fields(range(len(self))[operator.index(index)]))

    def __iter__(self) -> Iterator[Solution]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in Counter(self.status).most_common())
        return f"<ccp.Batch: {counts or 'empty'}>"

    @cached_property
    def _numbers(self) -> Vector:
        return self._native.numbers().reshape(-1, 3)

    def _stacked(self, velocities: bool) -> Vector:
        values = self._native.stacked(velocities)
        return values.reshape(len(self), len(values) // max(len(self), 1))

    @cached_property
    def status(self) -> list[str]:
        """Each solve's verdict."""
        return self._native.statuses()

    @cached_property
    def converged(self) -> NDArray[np.bool_]:
        """Whether each solve has converged."""
        return np.array([status == "converged" for status in self.status], dtype=bool)

    @property
    def iterations(self) -> Vector:
        """Each solve's iterations."""
        return self._numbers[:, 0]

    @property
    def residual(self) -> Vector:
        """Each solve's residual."""
        return self._numbers[:, 1]

    @property
    def seconds(self) -> Vector:
        """Each solve's own time."""
        return self._numbers[:, 2]

    @cached_property
    def impulses(self) -> Vector:
        """A row for each problem, if they have one size."""
        return self._stacked(False)

    @cached_property
    def velocities(self) -> Vector:
        """A row for each problem, if they are global and have one size."""
        return self._stacked(True)


def stack(name: str, values: Any, count: int | None) -> Vector:
    if values is None:
        raise ValueError(f"{name}: is missing; give problems, or M, D, k, b and mu")
    array = real(name, values)
    array = np.full(count or 0, array) if name == "mu" and array.ndim == 0 else array
    if array.ndim not in AXES[name] or count not in (None, len(array)):
        axes = " or ".join(map(str, AXES[name]))
        raise ValueError(
            f"{name}: expected {axes} axes, the first with an entry per problem, found the shape {array.shape}"
        )
    return np.require(array, requirements=("C", "A"))


def solve_batch(
    problems: Iterable[Problem] | None = None,
    solver: str = "auto",
    *,
    M: ArrayLike | None = None,
    D: ArrayLike | None = None,
    k: ArrayLike | None = None,
    b: ArrayLike | None = None,
    mu: ArrayLike | None = None,
    compliance: ArrayLike | None = None,
    dim: int = 3,
    unilaterals: int = 0,
    bilaterals: int = 0,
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
) -> Batch:
    """Solves independent problems on all cores, each on one thread and with its own limits and verdict.

    Give `Problem`s, or dense arrays with a first axis for the problems. There `M` and `compliance` may be
    diagonals, and `mu` one number, one per problem, or one per problem and contact.
    """
    spec = named_solver_spec(
        solver, model=model, tol=tol, residual=residual, form=form, friction=friction, max_iter=max_iter,
        time_limit=time_limit, threads=threads, memory_limit=memory_limit, device=device,
    )  # fmt: skip
    arrays, counts = {"M": M, "D": D, "k": k, "b": b, "mu": mu}, (dim, unilaterals, bilaterals)
    if problems is None:
        require_counts(0, dim=dim, unilaterals=unilaterals, bilaterals=bilaterals)
        count = len(stack("k", k, None))
        stacks = [stack(name, values, count) for name, values in arrays.items()]
        soft = None if compliance is None else stack("compliance", compliance, count)
        native, interruption = _core.solve_stacks((*stacks, soft), counts, spec)
    elif any(values is not None for values in (*arrays.values(), compliance)) or counts != (3, 0, 0):
        raise ValueError("give problems or arrays, not both")
    else:
        try:
            natives = [problem._native for problem in problems]
        except AttributeError as error:
            raise TypeError(f"problems: expected a Problem, found {type(error.obj).__name__}") from None
        native, interruption = _core.solve_batch(natives, spec)
    return unless_interrupted(Batch(native), interruption)
