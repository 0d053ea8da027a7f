"""A solve that JAX can differentiate in reverse mode, compile and vectorize."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from ._layer import Layer, split
from ._problem import Problem

__all__ = ["solve"]


def solve(problem: Problem, *, smoothing: float = 0, **keywords: Any) -> tuple[jax.Array, jax.Array]:
    """The velocities and the impulses of a problem's solution. A solve that does not converge is an error.

    The keywords `k`, `b`, `r`, `mu`, `M`, `D`, `N` and `compliance` replace the problem's own, and are differentiated.
    A matrix is dense; `D_data` and its like replace `problem.D.data` instead. Leading axes make a batch. The other
    keywords are those of `ccp.solve_batch`, and `smoothing` is that of `ccp.derivative`.
    """
    if jax.dtypes.canonicalize_dtype(jnp.float64) != jnp.float64:
        raise RuntimeError('ccp.jax needs double precision: call jax.config.update("jax_enable_x64", True) first')
    given, options = split(keywords)
    inputs = {name: jnp.asarray(array, jnp.float64) for name, array in given.items()}
    layer = Layer(problem, {name: array.shape for name, array in inputs.items()}, smoothing, options)
    shapes = layer.own_shapes(list(inputs.values()))

    def call(function: Any, outputs: Any, *arrays: Any) -> Any:
        kinds = tuple(jax.ShapeDtypeStruct(layer.batch + shape, jnp.float64) for shape in outputs)
        return jax.pure_callback(function, kinds, *arrays, vmap_method="broadcast_all")

    def forward(*arrays: jax.Array) -> Any:
        results = call(layer.forward, layer.outputs, *arrays)
        return tuple(results[:2]), (arrays, results)

    def backward(saved: Any, weights: Any) -> Any:
        return call(layer.backward, shapes, *saved, weights)

    differentiable = jax.custom_vjp(lambda *arrays: forward(*arrays)[0])
    differentiable.defvjp(forward, backward)
    stacks = zip(inputs.values(), shapes, strict=True)
    return differentiable(*(jnp.broadcast_to(array, layer.batch + shape) for array, shape in stacks))
