"""MuJoCo as a host: its constraints as a `Problem`, and steps with our forces. Needs the extra `mujoco`.

MuJoCo works in forces and accelerations: M a = qfrc_smooth + Jᵀf, and u = J a − aref + R f. So a solution's
`impulses` are `efc_force`, in the same rows, and its `velocities` are `qacc`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy import sparse

from ._arrays import Vector
from ._display import unless_interrupted
from ._laws import Law
from ._problem import Problem
from ._session import Session
from ._solve import Solution

__all__ = ["Stepper", "problem"]

_Row, _Integrator, _Enable = mujoco.mjtConstraint, mujoco.mjtIntegrator, mujoco.mjtEnableBit
_BILATERAL, _UNILATERAL = Law([], 0.0, (-math.inf, math.inf)), Law([], 0.0, (0.0, math.inf))
_FRICTION_LOSS = (int(_Row.mjCNSTR_FRICTION_DOF), int(_Row.mjCNSTR_FRICTION_TENDON))
_LIMITS = (int(_Row.mjCNSTR_LIMIT_JOINT), int(_Row.mjCNSTR_LIMIT_TENDON))
_ELLIPTIC, _PYRAMIDAL = int(_Row.mjCNSTR_CONTACT_ELLIPTIC), int(_Row.mjCNSTR_CONTACT_PYRAMIDAL)
_CONTACTS = (int(_Row.mjCNSTR_CONTACT_FRICTIONLESS), _PYRAMIDAL, _ELLIPTIC)
# A rigid contact rests this deep, in metres, so that MuJoCo goes on detecting it.
_SLOP = 1e-4
# The share of any deeper overlap that one step removes.
_RECOVERY = 0.2


class _Step(NamedTuple):
    M: Any
    D: Any
    k: Vector
    b: Vector
    compliance: Vector


def _rows(values: Vector, columns: Any, starts: Any, counts: Any, width: int) -> Any:
    """CSR from MuJoCo's rows, which may have gaps between them."""
    ends = np.cumsum(counts)
    at = np.repeat(starts - ends + counts, counts) + np.arange(counts.sum())
    return sparse.csr_array((values[at], columns[at], np.r_[0, ends]), (len(counts), width))


def _matrices(model: Any, data: Any) -> tuple[Any, Any]:
    if not mujoco.mj_isSparse(model):
        M = np.empty((model.nv, model.nv))
        mujoco.mj_fullM(model, data, M)
        return M, data.efc_J[: data.nefc * model.nv].reshape(data.nefc, model.nv).T
    lower = _rows(data.M, model.M_colind, model.M_rowadr, model.M_rownnz, model.nv)
    J = _rows(data.efc_J, data.efc_J_colind, data.efc_J_rowadr, data.efc_J_rownnz, model.nv)
    return lower + sparse.tril(lower, -1).T, J.T


def _constraints(data: Any) -> tuple[list[Law], list[Hashable]]:
    """Each constraint's law, and a name that it keeps from step to step."""
    kinds, owners, losses = data.efc_type.tolist(), data.efc_id.tolist(), data.efc_frictionloss.tolist()
    pairs, sizes, friction = data.contact.geom.tolist(), data.contact.dim.tolist(), data.contact.friction.tolist()
    laws: list[Law] = []
    ids: list[Hashable] = []
    seen: Counter[tuple[int, ...]] = Counter()
    row = 0
    while row < len(kinds):
        kind, owner = kinds[row], owners[row]
        if kind == _ELLIPTIC:
            laws.append(Law([friction[owner][: sizes[owner] - 1]], 0.0, None))
        elif kind in _CONTACTS or kind in _LIMITS:
            laws.append(_UNILATERAL)
        elif kind in _FRICTION_LOSS:
            laws.append(Law([], 0.0, (-losses[row], losses[row])))
        elif kind == int(_Row.mjCNSTR_EQUALITY):
            laws.append(_BILATERAL)
        else:
            raise ValueError(f"row {row} is of the kind {_Row(kind).name}, which ccp has no law for")
        name = (kind, *pairs[owner]) if kind in _CONTACTS else (kind, owner)
        ids.append((*name, seen[name]))
        seen[name] += 1
        row += sizes[owner] if kind == _ELLIPTIC else 1
    return laws, ids


def _arrays(model: Any, data: Any, rigid: bool) -> _Step:
    b, compliance = -data.efc_aref, data.efc_R.copy()
    if rigid:
        if _PYRAMIDAL in data.efc_type:
            raise ValueError('rigid contacts need MuJoCo\'s elliptic cones: set <option cone="elliptic"/>')
        step, contacts = model.opt.timestep, data.contact
        rows, active = np.isin(data.efc_type, _CONTACTS), contacts.efc_address >= 0
        # The velocity after the step, over the step, is J a + J v / h.
        b[rows], compliance[rows] = data.efc_vel[rows] / step, 0
        gap = (contacts.dist - contacts.includemargin)[active] + _SLOP
        b[contacts.efc_address[active]] += np.where(gap > 0, gap, _RECOVERY * gap) / step**2
    return _Step(*_matrices(model, data), data.qfrc_smooth, b, compliance)


def _refuse_other_problems(model: Any, rigid: bool) -> None:
    """With these, MuJoCo's forces are not the solution of its rows alone."""
    causes = {
        "the discrete integrator": model.opt.integrator == _Integrator.mjINT_DISCRETE,
        "sleeping": model.opt.enableflags & int(_Enable.mjENBL_SLEEP),
        "noslip iterations": model.opt.noslip_iterations > 0 and not rigid,
        "a surface velocity with rigid contacts": model.flg_surfacevel and rigid,
    }
    for cause in (cause for cause, applies in causes.items() if applies):
        raise ValueError(f"ccp.mujoco does not take {cause}; turn that off in the model")


def problem(model: Any, data: Any, *, rigid: bool = False) -> Problem:
    """The problem of the data's state, for which this runs `mj_forward`.

    It is MuJoCo's own convex problem. With `rigid`, the contacts have no compliance and follow Coulomb's law;
    limits, equalities and friction loss stay as MuJoCo poses them.
    """
    _refuse_other_problems(model, rigid)
    mujoco.mj_forward(model, data)
    constraints = [law.as_dict() for law in _constraints(data)[0]]
    arrays = _arrays(model, data, rigid)._asdict()
    return Problem(**arrays, constraints=constraints, model="coulomb" if rigid else "relaxed")


class Stepper:
    """Steps a model as `mj_step` does, with our forces. `rigid` is as in `problem`; the rest is for the `Session`."""

    def __init__(self, model: Any, data: Any, solver: str = "auto", *, rigid: bool = False, **options: Any) -> None:
        self._model, self._data, self._rigid = model, data, rigid
        self._session = Session(solver, model="coulomb" if rigid else "relaxed", **options)

    @property
    def session(self) -> Session:
        """Its `problem` is the last step's."""
        return self._session

    def step(self) -> Solution:
        """Advances the data by one step. If the solve falls short, its best iterate is applied: look at `status`."""
        model, data = self._model, self._data
        _refuse_other_problems(model, self._rigid)
        if model.opt.integrator == _Integrator.mjINT_RK4:
            raise ValueError(
                "ccp.mujoco solves once a step, so it does not take RK4; use Euler or an implicit integrator"
            )
        mujoco.mj_step1(model, data)
        mujoco.mj_fwdActuation(model, data)
        mujoco.mj_fwdAcceleration(model, data)
        arrays = _arrays(model, data, self._rigid)
        solved = self._session._native.solve_arrays(tuple(arrays), (0.0, 3, 0, 0), *_constraints(data))
        assert solved is not None, "MuJoCo's arrays are contiguous doubles"
        solution = unless_interrupted(Solution._without_history(solved[0]), solved[1])
        data.efc_force[:], data.qacc[:] = solution.impulses, solution.velocities
        data.qfrc_constraint[:] = arrays.D @ solution.impulses
        data.flg_rnepost = False  # or force sensors would keep the last step's forces
        mujoco.mj_sensorAcc(model, data)
        mujoco.mj_checkAcc(model, data)
        (mujoco.mj_Euler if model.opt.integrator == _Integrator.mjINT_EULER else mujoco.mj_implicit)(model, data)
        return solution
