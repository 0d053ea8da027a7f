"""A simulation that a program steps, reads and acts on."""

from __future__ import annotations

import json
import operator
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Path, require_counts
from ._problem import Problem
from ._simulate import as_series, scene_source
from ._spec import solve_spec

_STATES = np.array(["open", "sticking", "sliding"])
_CONTACT: list[Any] = [
    ("bodies", np.int64, 2),
    ("point", np.float64, 3),
    ("normal", np.float64, 3),
    ("gap", np.float64),
    ("force", np.float64, 3),
    ("torque", np.float64, 3),
    ("state", _STATES.dtype),
]


def _triple(name: str, values: ArrayLike) -> list[float]:
    array = np.asarray(values, dtype=np.float64)
    if array.shape != (3,):
        raise ValueError(f"{name} has the shape {array.shape}, but must be three numbers")
    return [float(value) for value in array]


def _index(kind: str, key: int | str, by_name: Callable[[str], int]) -> int:
    if isinstance(key, str):
        return by_name(key)
    require_counts(0, **{kind: key})
    return operator.index(key)


class Stepper:
    """A built-in scene, a scene file or a dictionary of a scene's fields, stepped by your program.

    The arguments are those of `simulate`. Arrays have a row for each body, in the world's frame, and are
    read-only copies. Bodies and joints are given by name or by index.
    """

    def __init__(
        self,
        scene: Path | Mapping[str, Any],
        settings: Mapping[str, Any] | None = None,
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        **more_settings: Any,
    ) -> None:
        source = scene_source(scene, {**(settings or {}), **more_settings})
        self._open(source, "", solve_spec(threads=threads, memory_limit=memory_limit))

    def _open(self, source: Any, checkpoint: str, limits: str) -> None:
        self._native, self._limits = _core.Stepper(source, checkpoint, limits), limits
        self._warned, self._has_missed = 0, False
        self._row = np.dtype((np.record, [(name, np.float64) for name in self._native.columns()]))

    @classmethod
    def from_checkpoint(
        cls, text: str, *, threads: int | None = None, memory_limit: int | str | None = None
    ) -> Stepper:
        """Goes on from the text of a checkpoint."""
        stepper = cls.__new__(cls)
        stepper._open(None, text, solve_spec(threads=threads, memory_limit=memory_limit))
        return stepper

    def checkpoint(self) -> str:
        """The whole state, as the text of a `checkpoint.json`."""
        return self._native.checkpoint()

    def __getstate__(self) -> tuple[str, str]:
        return self.checkpoint(), self._limits

    def __setstate__(self, state: tuple[str, str]) -> None:
        self._open(None, *state)

    def __repr__(self) -> str:
        return f"<ccp.Stepper of {len(self.names)} bodies at step {self.steps}, t = {self.time:g} s>"

    def step(self, count: int = 1) -> np.record:
        """Takes `count` steps, and returns the last one's record of `series`.

        The first fault of each kind, and the first step that misses its tolerance, give a `RuntimeWarning`.
        """
        if count < 1:
            require_counts(1, count=count)
        values, faults, missed = self._native.step(count)
        if faults > self._warned or (missed and not self._has_missed):
            messages, self._warned = self.warnings[self._warned :], faults
            if missed and not self._has_missed:
                self._has_missed = True
                messages.append(f"step {missed} missed its tolerance")
            for message in messages:
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        last: np.record = np.frombuffer(values, self._row)[0]
        return last

    @property
    def time(self) -> float:
        """The time reached."""
        return self._native.progress()[0]

    @property
    def steps(self) -> int:
        """The number of steps taken."""
        return self._native.progress()[1]

    @property
    def finished(self) -> bool:
        """Whether the scene's duration is reached. Further steps are allowed."""
        _, done, steps = self._native.progress()
        return done >= steps

    @property
    def series(self) -> np.recarray:
        """A record for each step so far."""
        return as_series(self._native.columns(), self._native.series())

    @property
    def warnings(self) -> list[str]:
        """The first fault of each kind so far."""
        return self._native.warnings()

    @property
    def scene(self) -> dict[str, Any]:
        """The fields of the scene, with all changes."""
        return dict(json.loads(self._native.scene()))

    @property
    def names(self) -> list[str]:
        """Each body's name, which may be empty: the scene's bodies in order, then those of its fills."""
        return self._native.names()

    def _state(self, name: str, *columns: int) -> NDArray[np.float64]:
        array = self._native.state(name).reshape(-1, *columns)
        array.flags.writeable = False
        return array

    @property
    def positions(self) -> NDArray[np.float64]:
        """The centre of mass of each free body, and the shape's origin for any other."""
        return self._state("positions", 3)

    @property
    def orientations(self) -> NDArray[np.float64]:
        """The rotation of each shape, as a unit quaternion (w, x, y, z)."""
        return self._state("orientations", 4)

    @property
    def velocities(self) -> NDArray[np.float64]:
        """The velocities of the `positions`."""
        return self._state("velocities", 3)

    @property
    def angular_velocities(self) -> NDArray[np.float64]:
        """In radians per second."""
        return self._state("angular_velocities", 3)

    @property
    def masses(self) -> NDArray[np.float64]:
        """0 for a body that is not free."""
        return self._state("masses")

    @property
    def joint_positions(self) -> NDArray[np.float64]:
        """Each joint's angle or slide since the start, or its length; 0 for spherical and fixed joints."""
        return self._state("joint_positions")

    @property
    def joint_speeds(self) -> NDArray[np.float64]:
        """The rates of the `joint_positions`."""
        return self._state("joint_speeds")

    @property
    def joint_forces(self) -> NDArray[np.float64]:
        """The force of each joint on its second body, in the last solve."""
        return self._state("joint_forces", 3)

    @property
    def joint_torques(self) -> NDArray[np.float64]:
        """The torque that goes with each of the `joint_forces`, about the joint's anchor."""
        return self._state("joint_torques", 3)

    @property
    def contacts(self) -> np.recarray:
        """A record for each contact, open ones within reach included, with the forces of the last solve.

        `bodies` are two rows of the other arrays. The `normal` points from the first to the second, on which `force`
        and `torque` act at `point`. `gap` is negative in an overlap. `state` is "open", "sticking" or "sliding".
        """
        bodies, point, normal, gap, force, torque, state = np.hsplit(self._state("contacts", 16), [2, 5, 8, 9, 12, 15])
        fields = (bodies, point, normal, gap[:, 0], force, torque, _STATES[state[:, 0].astype(int)])
        contacts = np.recarray(len(gap), _CONTACT)
        for (name, *_), values in zip(_CONTACT, fields, strict=True):
            contacts[name] = values
        contacts.flags.writeable = False
        return contacts

    @property
    def stresses(self) -> NDArray[np.float64]:
        """Each free body's mean stress from its contacts, as xx, yy, zz, xy, yz, xz. Tension is positive."""
        return self._state("stresses", 6)

    def body(self, name: int | str) -> int:
        """A body's row in the arrays."""
        return _index("body", name, self._native.body_index)

    def joint(self, name: int | str) -> int:
        """A joint's place in `joint_positions`."""
        return _index("joint", name, self._native.joint_index)

    def set_force(self, body: int | str, force: ArrayLike) -> None:
        """Applies a force at the centre of mass, until it is set again."""
        self._native.set_force(self.body(body), _triple("force", force))

    def set_torque(self, body: int | str, torque: ArrayLike) -> None:
        """Applies a torque, until it is set again."""
        self._native.set_torque(self.body(body), _triple("torque", torque))

    def set_velocity(
        self, body: int | str, velocity: ArrayLike | None = None, angular_velocity: ArrayLike | None = None
    ) -> None:
        """Changes either velocity at once, as a blow would."""
        linear = None if velocity is None else _triple("velocity", velocity)
        angular = None if angular_velocity is None else _triple("angular_velocity", angular_velocity)
        self._native.set_velocity(self.body(body), linear, angular)

    def set_motor_speed(self, joint: int | str, speed: float) -> None:
        """Sets a motor's speed, in radians per second."""
        self._native.set_motor_speed(self.joint(joint), speed)

    def problem(self) -> Problem:
        """The problem that the next step will solve first."""
        return Problem._of(self._native.problem())

    def last_step(self) -> tuple[Problem, NDArray[np.float64]]:
        """The problem whose solution the last step applied, and its impulses."""
        problem, impulses = self._native.last()
        return Problem._of(problem), impulses
