"""Solve, compare and benchmark the cone complementarity problems of frictional contact.

>>> import ccp, numpy
>>> problem = ccp.Problem(N=numpy.eye(3), r=[-1, 2, 0], mu=0.5)
>>> solution = ccp.solve(problem, model="coulomb")
>>> solution.status, solution.impulses.round(6)[:2].tolist()
('converged', [1.0, -0.5])
"""

import importlib

from . import _core
from ._batch import Batch, solve_batch
from ._bench import Results, bench, merge
from ._compare import Comparison, compare
from ._display import Figure
from ._own import External
from ._parts import Factor
from ._problem import Problem, load
from ._sensitivity import Derivative, Gradient, Tangent, derivative, impulse_range, least_impulses
from ._session import Session
from ._simulate import Simulation, scenes, simulate
from ._solve import Solution, Workspace, solve, solvers
from ._stepper import Stepper
from ._verify import Failure, Verification, VerificationError, verify

__version__: str = _core.VERSION
__all__ = [
    "Batch",
    "Comparison",
    "Derivative",
    "External",
    "Factor",
    "Failure",
    "Figure",
    "Gradient",
    "Problem",
    "Results",
    "Session",
    "Simulation",
    "Solution",
    "Stepper",
    "Tangent",
    "Verification",
    "VerificationError",
    "Workspace",
    "bench",
    "compare",
    "derivative",
    "impulse_range",
    "least_impulses",
    "load",
    "merge",
    "scenes",
    "simulate",
    "solve",
    "solve_batch",
    "solvers",
    "verify",
]

# Pickles then name `ccp.Problem`, which stays, and not a private module, which may move.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> object:
    """`ccp.jax`, `ccp.mujoco` and `ccp.torch` are imported on first use, since their libraries are optional."""
    if name in ("jax", "mujoco", "torch"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
