"""A solve that PyTorch can differentiate once, in reverse mode."""

from __future__ import annotations

from typing import Any

import torch

from ._layer import Layer, split
from ._problem import Problem

__all__ = ["solve"]


class Solve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer: Layer, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        context.layer, context.arrays = layer, [tensor.detach().cpu().numpy().copy() for tensor in tensors]
        context.results = layer.forward(*context.arrays)
        return tuple(torch.tensor(result) for result in context.results[:2])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *weights: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        gradients = context.layer.backward(context.arrays, context.results, [each.numpy() for each in weights])
        return None, *(torch.from_numpy(gradient) for gradient in gradients)


def solve(problem: Problem, *, smoothing: float = 0, **keywords: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The velocities and the impulses of a problem's solution. A solve that does not converge is an error.

    The keywords `k`, `b`, `r`, `mu`, `M`, `D`, `N` and `compliance` replace the problem's own, and are differentiated.
    A matrix is dense; `D_data` and its like replace `problem.D.data` instead. Leading axes make a batch. The other
    keywords are those of `ccp.solve_batch`, and `smoothing` is that of `ccp.derivative`.
    The results are in double precision, on the device of the first input.
    """
    given, options = split(keywords)
    inputs = {name: torch.as_tensor(array, dtype=torch.float64) for name, array in given.items()}
    layer = Layer(problem, {name: tuple(tensor.shape) for name, tensor in inputs.items()}, smoothing, options)
    tensors = list(inputs.values())
    stacks = zip(tensors, layer.own_shapes(tensors), strict=True)
    velocities, impulses = Solve.apply(layer, *(tensor.cpu().expand(layer.batch + shape) for tensor, shape in stacks))
    device = tensors[0].device if tensors else "cpu"
    return velocities.to(device), impulses.to(device)
