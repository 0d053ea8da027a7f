"""Derivatives of a solution, and the impulses that it leaves undetermined."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Vector, vector
from ._problem import Problem, native_arrays, reordered
from ._solve import Solution

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def check_kinds(problem: Problem, solution: Solution) -> None:
    for name, value, kind in (("problem", problem, Problem), ("solution", solution, Solution)):
        if not isinstance(value, kind):
            raise TypeError(f"{name}: expected a {kind.__name__}, found {type(value).__name__}")


@dataclass(frozen=True, eq=False)
class Tangent:
    """How a solution moves, to first order. The `velocities` of a local problem are its constraints'."""

    velocities: Vector
    impulses: Vector


class Gradient:
    """A gradient by each of a problem's data; `None` for what the problem was not given.

    A matrix's gradient has that matrix's pattern, and is formed on first use. Every entry counts by itself, in a
    symmetric matrix too.
    """

    def __init__(self, _problem: Problem, _factors: list[Vector]) -> None:
        self._problem, is_global = _problem, _problem.k is not None
        self._momenta, offsets, mu, self._velocities, impulses = _factors
        self._offsets, self._impulses = _problem._outward(offsets), _problem._outward(impulses)
        self.k: Vector | None = self._momenta if is_global else None
        self.b: Vector | None = self._offsets if is_global else None
        self.r: Vector | None = None if is_global else self._offsets
        self.mu: Vector = mu

    def __repr__(self) -> str:
        return f"<ccp.Gradient of {self._problem!r}>"

    def _entries(self, name: str, rows: Any, columns: Any) -> Vector:
        """The gradient by some entries of a matrix, whether they are in its pattern or not."""
        if name == "M":
            return -self._momenta[rows] * self._velocities[columns]
        if name == "D":
            return self._momenta[rows] * self._impulses[columns] + self._velocities[rows] * self._offsets[columns]
        return self._offsets[rows] * self._impulses[columns]

    def _on_pattern(self, name: str) -> csr_array | None:
        from scipy.sparse import csr_array

        pattern = getattr(self._problem, name)
        if pattern is None:
            return None
        rows = np.repeat(np.arange(pattern.shape[0]), np.diff(pattern.indptr))
        parts = (self._entries(name, rows, pattern.indices), pattern.indices.copy(), pattern.indptr.copy())
        return csr_array(parts, pattern.shape)

    @cached_property
    def M(self) -> csr_array | None:
        """By the mass matrix."""
        return self._on_pattern("M")

    @cached_property
    def D(self) -> csr_array | None:
        """By the constraints' directions."""
        return self._on_pattern("D")

    @cached_property
    def compliance(self) -> csr_array | None:
        """By the compliance beside M and D, unless that is zero."""
        return self._on_pattern("compliance")

    @cached_property
    def N(self) -> csr_array | None:
        """By N, where it was given."""
        return self._on_pattern("N") if self._problem.M is None else None


class Derivative:
    """What `derivative` returns. The `velocities` of a local problem are its constraints', u = Nγ + r."""

    def __init__(self, _problem: Problem, _native: _core.Derivative) -> None:
        self._problem, self._native = _problem, _native

    def __repr__(self) -> str:
        return f"<ccp.Derivative of {self._problem!r}>"

    def vjp(self, velocities: ArrayLike | None = None, impulses: ArrayLike | None = None) -> Gradient:
        """The gradient of the sum of the velocities and the impulses with these weights."""
        problem = self._problem
        read = problem._inward if problem.k is None else vector
        weights = None if velocities is None else read("velocities", velocities)
        others = None if impulses is None else problem._inward("impulses", impulses)
        return Gradient(problem, self._native.vjp(weights, others))

    def jvp(
        self,
        *,
        k: ArrayLike | None = None,
        b: ArrayLike | None = None,
        r: ArrayLike | None = None,
        mu: ArrayLike | None = None,
        M: Any = None,
        D: Any = None,
        N: Any = None,
        compliance: Any = None,
    ) -> Tangent:
        """How the solution moves if the data change by these, which are given as to `Problem.replace`."""
        problem = self._problem
        parts = native_arrays({"N": N, "r": r, "M": M, "D": D, "k": k, "b": b, "compliance": compliance, "mu": mu})
        velocities, impulses = self._native.jvp(reordered(parts, problem._file_rows))
        return Tangent(problem._outward(velocities) if problem.k is None else velocities, problem._outward(impulses))

    @property
    def edges(self) -> list[str]:
        """The constraints at which the solution has no derivative, such as `contact 3`; none under smoothing."""
        return self._native.edges()

    @property
    def exists(self) -> bool:
        """Whether there are no `edges`. Otherwise the results are those of one side."""
        return not self.edges

    @property
    def redundant(self) -> bool:
        """Whether other impulses give the same velocities."""
        return self._native.is_redundant()


def derivative(problem: Problem, solution: Solution, smoothing: float = 0) -> Derivative:
    """Linearizes a problem at its solution, which must have converged, and factors it once.

    With redundant contacts the result is the limit for a vanishing compliance. A positive `smoothing` is a speed:
    a contact that is about that far from closing, opening, slipping or sticking acts in part as if it had.
    """
    check_kinds(problem, solution)
    return Derivative(problem, _core.Derivative(problem._native, solution, smoothing))


def impulse_range(problem: Problem, solution: Solution, weights: ArrayLike) -> tuple[float, float]:
    """The least and the greatest `weights @ impulses` among all solutions with the same velocities.

    Either may be infinite. The solution must have converged.
    """
    check_kinds(problem, solution)
    return _core.impulse_range(problem._native, solution, problem._inward("weights", weights))


def least_impulses(problem: Problem, solution: Solution) -> Vector:
    """The impulses of least norm among all solutions with the same velocities.

    Under the relaxed model they are the same from every solver. The solution must have converged.
    """
    check_kinds(problem, solution)
    return problem._outward(_core.least_impulses(problem._native, solution))
