"""A solve as a function of arrays, with its gradient: all that `ccp.jax` and `ccp.torch` share."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Vector, real
from ._batch import solve_batch
from ._problem import Problem
from ._sensitivity import Gradient, derivative
from ._solve import NO_HISTORY, Solution
from ._spec import named_solver_spec

Shape = tuple[int, ...]
MATRICES = ("M", "D", "N", "compliance")
INPUTS = ("k", "b", "r", "mu", *MATRICES, *(f"{name}_data" for name in MATRICES))
OPTIONS = ("solver", "model", "tol", "residual", "form", "max_iter", "time_limit", "threads", "device", "memory_limit")


def split(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays among some keywords, and the options of the solve."""
    if unknown := [name for name in keywords if name not in INPUTS + OPTIONS]:
        raise TypeError(f"{unknown[0]} is no input and no option; those are {', '.join(INPUTS + OPTIONS)}")
    arrays = {name: value for name, value in keywords.items() if name in INPUTS and value is not None}
    options = {name: value for name, value in keywords.items() if name in OPTIONS}
    named_solver_spec(**{"solver": "auto"} | options)
    return arrays, options


class Layer:
    """A problem in which some arrays are replaced. Their leading axes, if any, are broadcast into a batch."""

    def __init__(self, problem: Problem, shapes: Mapping[str, Shape], smoothing: float, options: dict[str, Any]):
        self.problem, self.smoothing, self.options = problem, smoothing, options
        self.axes = {name: self._own_axes(name, shape) for name, shape in shapes.items()}
        self.batch = self._batch(list(shapes.values()))
        # The velocities, the impulses and the residual.
        self.outputs = ((problem.rows if problem.k is None else len(problem.k),), (problem.rows,), ())

    def _own_axes(self, name: str, shape: Shape) -> int:
        problem, matrix = self.problem, name.removesuffix("_data")
        given = ("N", "r") if problem.M is None else ("M", "D", "compliance", *("r" if problem.k is None else "kb"))
        if matrix not in (*given, "mu") or (name == "compliance_data" and problem.compliance is None):
            raise ValueError(f"{name}: this problem has no {matrix}")
        if name == "mu":
            expected = (problem.contacts,) if shape[-1:] not in ((), (1,)) else shape[-1:]
        elif name == "compliance":
            expected = (problem.rows, problem.rows)
        else:
            expected = getattr(problem, name).shape if name == matrix else (getattr(problem, matrix).nnz,)
        if shape[max(len(shape) - len(expected), 0) :] != expected:
            raise ValueError(f"{name}: expected the shape {expected} after any axes of a batch, found {shape}")
        return len(expected)

    def _batch(self, shapes: Sequence[Shape]) -> Shape:
        leading = zip(shapes, self.axes.values(), strict=True)
        return np.broadcast_shapes(*(shape[: len(shape) - axes] for shape, axes in leading))

    def _problems(self, arrays: Sequence[Any], batch: Shape) -> Iterator[Problem]:
        from scipy.sparse import csr_array

        stacks = {}
        for (name, axes), array in zip(self.axes.items(), arrays, strict=True):
            stacks[name] = np.broadcast_to(real(name, array), batch + np.shape(array)[np.ndim(array) - axes :])
        for index in np.ndindex(batch):
            changes: dict[str, Any] = {}
            for name, stack in stacks.items():
                matrix, changes[name] = name.removesuffix("_data"), stack[index]
                if name != matrix:
                    pattern = getattr(self.problem, matrix)
                    changes[matrix] = csr_array((changes.pop(name), pattern.indices, pattern.indptr), pattern.shape)
            yield self.problem.replace(**changes, mirror=False)

    def forward(self, *arrays: Any) -> tuple[Vector, ...]:
        """The outputs. A solve that does not converge is an error, since it has no gradient."""
        batch = self._batch([np.shape(array) for array in arrays])
        problems = list(self._problems(arrays, batch))
        results = tuple(np.empty(batch + shape) for shape in self.outputs)
        for index, problem, solution in zip(
            np.ndindex(batch), problems, solve_batch(problems, **self.options), strict=True
        ):
            if not solution.converged:
                place = f" of the problem at {index}" if batch else ""
                raise RuntimeError(f"the solve{place} ended as {solution.status}: {'; '.join(solution.notes)}")
            velocities = problem.gradient(solution.impulses, "relaxed") if problem.k is None else solution.velocities
            for result, values in zip(results, (velocities, solution.impulses, solution.residual), strict=True):
                result[index] = values
        return results

    def _solution(self, problem: Problem, velocities: Vector, impulses: Vector, residual: float) -> Solution:
        fields: dict[str, Any] = dict.fromkeys(field.name for field in dataclasses.fields(Solution))
        fields |= {"status": "converged", "history": NO_HISTORY, "residual": residual, "impulses": impulses}
        fields |= {"model": self.options.get("model") or problem.model, "friction": problem.friction}
        fields |= {"residual_kind": self.options.get("residual", "scaled"), "velocities": velocities}
        return Solution(**fields | {"normal_estimate": problem._layout["normal_estimate"]})

    def _part(self, gradient: Gradient, name: str, shape: Shape) -> Any:
        if name == "mu":
            return gradient.mu if math.prod(shape) != 1 else gradient.mu.sum()
        if name in MATRICES:
            return gradient._entries(name, np.arange(shape[0])[:, None], np.arange(shape[1]))
        if name.endswith("_data"):
            pattern = getattr(self.problem, name.removesuffix("_data")).tocoo()
            return gradient._entries(name.removesuffix("_data"), pattern.row, pattern.col)
        return getattr(gradient, name)

    def backward(self, arrays: Sequence[Any], results: Sequence[Any], weights: Sequence[Any]) -> tuple[Vector, ...]:
        """The gradient by each array, for each problem of the batch. `weights` go with the first two results."""
        vectors = [real("weights", values) for values in (*results[:2], *weights)]
        batch = np.broadcast_shapes(*(values.shape[:-1] for values in vectors))
        vectors = [np.broadcast_to(values, batch + values.shape[-1:]) for values in vectors]
        residuals, shapes = np.broadcast_to(results[2], batch), self.own_shapes(arrays)
        gradients = tuple(np.empty(batch + shape) for shape in shapes)
        for index, problem in zip(np.ndindex(batch), self._problems(arrays, batch), strict=True):
            velocities, impulses, *own = (np.array(values[index]) for values in vectors)
            solution = self._solution(problem, velocities, impulses, float(residuals[index]))
            gradient = derivative(problem, solution, self.smoothing).vjp(*own)
            for target, name, shape in zip(gradients, self.axes, shapes, strict=True):
                target[index] = self._part(gradient, name, shape)
        return gradients

    def own_shapes(self, arrays: Sequence[Any]) -> list[Shape]:
        """Each array's shape for one problem."""
        return [tuple(array.shape[array.ndim - axes :]) for array, axes in zip(arrays, self.axes.values(), strict=True)]
