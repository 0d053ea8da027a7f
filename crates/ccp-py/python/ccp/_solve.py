"""One solve."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Any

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
# In seconds. `auto` goes on for longer with any time limit than with none.
DISTANT_LIMIT = 1e9


def records(rows: list[tuple[Any, ...]]) -> np.recarray:
    return np.array(rows, HISTORY).view(np.recarray)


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

    if not TYPE_CHECKING:  # mypy would take any name for an attribute

        def __getattr__(self, name: str) -> np.recarray:
            record = vars(self).get("_record_history") if name == "history" else None
            if record is None:
                return object.__getattribute__(self, name)
            vars(self)["history"] = record()
            vars(self).pop("_record_history", None)
            return self.history

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def _of(cls, values: dict[str, Any], record_history: Callable[[], np.recarray] | None = None) -> Solution:
        """`record_history` is called when the history is first read."""
        values["history"] = records(values["history"])
        solution = cls(**values)
        if record_history:
            del vars(solution)["history"]
            vars(solution)["_record_history"] = record_history
        return solution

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
        estimate = np.repeat(each, problem.contacts) if len(each) == 1 else each.copy()
    settings = {"spec": solve_spec(**spec), "normal_estimate": estimate, "warm_start": start, "repeat": repeat}
    return settings | {
        "workspace": workspace and workspace._native,
        "path": problem._path,
        "read_with": problem._read_with,
    }


def repeat_with_history(
    problem: _core.Problem, lineup: Lineup, settings: dict[str, Any], status: str, iterations: int
) -> np.recarray:
    """A built-in solver takes the same path every time. Only the clock and Ctrl-C must not end it elsewhere."""
    spec = json.loads(settings["spec"])
    if spec["time_limit"] is not None:
        spec["time_limit"] = DISTANT_LIMIT
    if status in ("time_limit", "interrupted"):
        if iterations == 0:
            return NO_HISTORY
        spec["max_iter"] = iterations
    settings = settings | {"spec": json.dumps(spec)}
    (values, _), interruption = _core.solve(problem, lineup.names[0], lineup, settings, True, None)
    return unless_interrupted(records(values["history"]), interruption)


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
    history: bool | None = None,
    out: Path | None = None,
) -> Solution:
    """Solves a problem, as `ccp solve` does. Falling short is no exception: look at `status`.

    `solver` is a name such as `"pgs:omega=1.3"`, a function, or an `External`. `out` names a solution file to
    write. A built-in solver's history is recorded when it is first read, by solving again, unless `history` is given.
    """
    problem = problem if isinstance(problem, Problem) else load(problem)
    lineup = Lineup(solver)
    name = lineup.only("ccp.compare takes several")
    settings = native_settings(
        problem, model=model, tol=tol, residual=residual, form=form, friction=friction, normal_estimate=normal_estimate,
        max_iter=max_iter, time_limit=time_limit, threads=threads, repeat=repeat, warm_start=warm_start,
        workspace=workspace, memory_limit=memory_limit, device=device,
    )  # fmt: skip
    is_own = bool(lineup.functions or lineup.externals)
    records_now = is_own if history is None else history
    (values, writers_notes), interruption = _core.solve(problem._native, name, lineup, settings, records_now, out)
    if out is not None and problem._path is not None and problem._replaced:
        changed = f"{', '.join(problem._replaced)} changed after {problem._path} was loaded"
        writers_notes.append(f"{changed}, so `ccp check` needs the problem as problem.save() writes it")
    for note in writers_notes:
        warnings.warn(note, stacklevel=2)
    later = None
    if history is None and not is_own:
        settings["workspace"] = None
        later = partial(repeat_with_history, problem._native, lineup, settings, values["status"], values["iterations"])
    return unless_interrupted(Solution._of(values, later), interruption)


def solvers() -> dict[str, str]:
    """Each built-in solver's name, with a line about it."""
    return dict(_core.solvers())
