"""MuJoCo as a host: its constraints as a `Problem`, and steps with our forces. Needs the extra `mujoco`.

MuJoCo works in forces and accelerations: M a = qfrc_smooth + Jᵀf, and u = J a − aref + R f. So a solution's
`impulses` are `efc_force`, in the same rows, and its `velocities` are `qacc`.
"""

from __future__ import annotations

import inspect
import math
import warnings
from typing import Any, NamedTuple

import mujoco
import numpy as np

from . import _core, _mujoco_library
from ._display import unless_interrupted
from ._laws import Law
from ._problem import Problem
from ._session import Session
from ._solve import Solution

__all__ = ["Stepper", "problem"]

_INTEGRATORS = {"EULER": "Euler", "RK4": "RK4", "IMPLICIT": "implicit", "IMPLICITFAST": "implicitfast"}
# The flags whose effect on a step we know. A later MuJoCo may have more.
_KNOWN_ENABLED = {"OVERRIDE", "ENERGY", "FWDINV", "INVDISCRETE", "DIAGEXACT", "SPECULATIVE", "PRIMALNOSLIP"}
_KNOWN_DISABLED = {
    "CONSTRAINT", "EQUALITY", "FRICTIONLOSS", "LIMIT", "CONTACT", "SPRING", "DAMPER", "GRAVITY", "CLAMPCTRL",
    "WARMSTART", "FILTERPARENT", "ACTUATION", "REFSAFE", "SENSOR", "MIDPHASE", "EULERDAMP", "AUTORESET", "NATIVECCD",
    "ISLAND", "MULTICCD",
}  # fmt: skip
_STATE = int(mujoco.mjtState.mjSTATE_FULLPHYSICS)
_FOURTH_ORDER_ROTATIONS = 4_000_000  # from this `mj_version` on


class _Plan(NamedTuple):
    """What a step does."""

    rigid: bool
    integrator: str
    sparse: bool
    speculative: bool
    noslip: bool
    senses: bool
    only_moves: bool
    compares_inverse: bool
    corrects_rotations: bool


def _names(enumeration: Any) -> dict[int, str]:
    """Each value's name, without its prefix. The count that ends a list of flags has none."""
    return {int(value): name.partition("_")[2] for name, value in enumeration.__members__.items() if "_" in name}


def _flags(bits: int, enumeration: Any) -> list[str]:
    names = _names(enumeration)
    return [names.get(1 << bit, f"1 << {bit}") for bit in range(32) if bits >> bit & 1]


class _Planner:
    """Reads the model's options. It refuses what we cannot do, and says once what rigid contact replaces."""

    def __init__(self, rigid: bool, steps: bool) -> None:
        self._rigid, self._steps = rigid, steps
        self._said: set[str] = set()

    def __call__(self, model: Any) -> _Plan:
        options, rigid = model.opt, self._rigid
        enabled = _flags(options.enableflags, mujoco.mjtEnableBit)
        disabled = _flags(options.disableflags, mujoco.mjtDisableBit)
        named = _names(mujoco.mjtIntegrator).get(options.integrator, str(options.integrator))
        has_stages = named == "RK4" and self._steps and not rigid
        causes = {f"the flag {flag.lower()}": flag not in _KNOWN_ENABLED for flag in enabled}
        causes |= {f"disabling the flag {flag.lower()}": flag not in _KNOWN_DISABLED for flag in disabled}
        causes |= {
            f"the integrator {named.lower()}": named not in _INTEGRATORS,
            "capstan friction": getattr(model, "ncap", 0) > 0 and not {"CONSTRAINT", "FRICTIONLOSS"} & set(disabled),
            "RK4 with delayed sensors": has_stages and model.sensor_delay.any(),
            "RK4 with plasticity": has_stages and getattr(model, "nplastic", 0) > 0,
        }
        if refused := [cause for cause, applies in causes.items() if applies]:
            raise ValueError(f"ccp.mujoco does not take {' or '.join(refused)}; change that in the model")

        integrator = _INTEGRATORS[named]
        if rigid:
            self._replace_settings(options, integrator)
            # Unlike Euler's method, it keeps a tumbling body as stable as RK4 does.
            integrator = "implicitfast" if integrator == "RK4" else integrator
            if integrator == "Euler" and not {"EULERDAMP", "DAMPER"} & set(disabled):
                integrator = "damped Euler"
        return _Plan(
            rigid=rigid,
            integrator=integrator,
            sparse=bool(mujoco.mj_isSparse(model)),
            speculative="SPECULATIVE" in enabled,
            noslip=options.noslip_iterations > 0 and not rigid,
            senses=model.nplugin > 0 or mujoco.mjtStage.mjSTAGE_ACC in model.sensor_needstage,
            only_moves=model.nplugin == 0 and mujoco.mj_stateSize(model, _STATE) == 1 + model.nq + model.nv,
            compares_inverse="FWDINV" in enabled,
            corrects_rotations=mujoco.mj_version() >= _FOURTH_ORDER_ROTATIONS,
        )

    def _replace_settings(self, options: Any, integrator: str) -> None:
        has_pyramids = options.cone != mujoco.mjtCone.mjCONE_ELLIPTIC
        replaced = {
            "pyramidal cones by elliptic ones, which is now set in the model": has_pyramids,
            "RK4 by implicitfast, since an impact has no higher order": integrator == "RK4",
            "the noslip iterations, since its friction does not slip": options.noslip_iterations > 0,
        }
        if news := [setting for setting, applies in replaced.items() if applies and setting not in self._said]:
            warnings.warn(f"rigid contact replaces {'; and '.join(news)}", stacklevel=_callers_level())
            self._said.update(news)
        options.cone = mujoco.mjtCone.mjCONE_ELLIPTIC


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this file."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_code.co_filename == __file__:
        frame, level = frame.f_back, level + 1
    return level


def _sample_step(model: Any, rigid: bool) -> Problem:
    """A problem at rest, with each kind of row that the model can have, in MuJoCo's order."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    sizes = {*model.geom_condim[collides], *model.flex_condim, *model.pair_dim}
    is_round = np.array_equal(model.pair_friction[:, 0], model.pair_friction[:, 1])
    has_cones = model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC
    singles = [
        (model.neq > 0, (-math.inf, math.inf)),
        (model.dof_frictionloss.any() or model.tendon_frictionloss.any(), (-1.0, 1.0)),
        (
            model.jnt_limited.any() or model.tendon_limited.any() or 1 in sizes or (sizes and not has_cones),
            (0.0, math.inf),
        ),
    ]
    laws = [Law([], 0.0, bounds) for applies, bounds in singles if applies]
    friction = [1.0, 1.0 if is_round else 0.5, 0.1, 0.1, 0.1]
    laws += [Law([friction[: size - 1]], 0.0, None) for size in sorted(sizes - {1}) if has_cones]
    rows = sum(1 + sum(map(len, law.groups)) for law in laws)
    return Problem(
        M=np.ones(1), D=np.ones((1, rows)), k=np.zeros(1), b=np.zeros(rows), compliance=np.full(rows, float(not rigid)),
        constraints=[law.as_dict() for law in laws],
    )  # fmt: skip


class _Session(Session):
    """A session whose problem says where its contacts are, and between which bodies."""

    def __init__(self, host: Any, data: Any, planner: _Planner, solver: str, **options: Any) -> None:
        super().__init__(solver, **options)
        self._host = host
        self._stepper = _core.MujocoStepper(_mujoco_library, host, data, planner, self._native)

    def _posed(self) -> Problem:
        kinds = (
            ("body", mujoco.mjtObj.mjOBJ_BODY, self._host.nbody),
            ("flex", mujoco.mjtObj.mjOBJ_FLEX, self._host.nflex),
        )
        names = [
            mujoco.mj_id2name(self._host, kind, index) or f"{word} {index}"
            for word, kind, count in kinds
            for index in range(count)
        ]
        return Problem._of(self._stepper.problem(names, self._host.nbody))

    @property
    def problem(self) -> Problem | None:
        """The last step's problem, for saving or studying it."""
        return None if self._native.problem() is None else self._posed()


def problem(model: Any, data: Any, *, rigid: bool = False) -> Problem:
    """The problem of the data's state, for which this runs `mj_forward`.

    It is MuJoCo's own convex problem. With `rigid`, contacts and friction losses have no compliance and bind the
    velocities after the step, under Coulomb's law. That sets elliptic cones in the model.
    """
    session = _Session(model, data, _Planner(rigid, steps=False), "auto", model="coulomb" if rigid else "relaxed")
    mujoco.mj_forward(model, data)
    session._stepper.pose()
    return session._posed()


class Stepper:
    """Steps an `MjModel` as `mj_step` does, with our forces. `rigid` is as in `problem`; the rest is for the `Session`.

    So `model="coulomb"` or `"relaxed"` is the friction model, beside an `MjModel` that is given first.
    """

    def __init__(
        self, host: Any = None, /, data: Any = None, solver: str = "auto", *, rigid: bool = False, **options: Any
    ) -> None:
        host = options.pop("model", None) if host is None else host
        options["model"] = options.get("model") or ("coulomb" if rigid else "relaxed")
        self._session = _Session(host, data, _Planner(rigid, steps=True), solver, **options)
        # A solver that does not take some kind of row says so now, not when that row first appears.
        Session(solver, **options).solve(_sample_step(host, rigid))
        self._step = self._session._stepper.step
        self._has_fallen_short = False

    @property
    def session(self) -> Session:
        """Its `problem` is the last step's."""
        return self._session

    def step(self) -> Solution:
        """Advances the data by one step. If the solve falls short, its best iterate is applied; the first warns."""
        solution, interruption = self._step()
        if interruption is not None:
            return unless_interrupted(solution, interruption)
        if solution.status != "converged" and not self._has_fallen_short:
            self._has_fallen_short = True
            message = f"a step's solve ended as {solution.status}, at a residual of {solution.residual:.1e}"
            warnings.warn(f"{message}; later ones show only in their `status`", RuntimeWarning, stacklevel=2)
        return solution
