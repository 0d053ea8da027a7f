"""Several solvers on one problem."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Path
from ._display import Figure, Report, unless_interrupted
from ._own import Lineup, Solvers
from ._problem import Problem, load
from ._solve import Solution, native_settings


class Comparison(Report):
    """It prints as a table, and a notebook shows the figures too. `comparison["apgd"]` is a solution."""

    solutions: list[Solution]
    errors: dict[str, str]
    notes: list[str]
    figures: dict[str, Figure]

    def __init__(self, _runs: Any, _display: Any) -> None:
        super().__init__(*_display)
        self.solutions = [Solution._of(fields) for _, _, fields, _ in _runs if fields is not None]
        self.errors = {solver: error for solver, _, _, error in _runs if error is not None}

    def __getitem__(self, key: str | tuple[str, str]) -> Solution:
        """By solver, or by solver and model."""
        for solution in self.solutions:
            if key in (solution.solver, (solution.solver, solution.model)):
                return solution
        raise KeyError(key)


def compare(
    problem: Problem | Path,
    solvers: Solvers | None = None,
    *,
    out: Path | None = None,
    model: str | None = None,
    both_models: bool = False,
    tol: float = 1e-8,
    residual: str = "scaled",
    form: str | None = None,
    friction: str | None = None,
    normal_estimate: ArrayLike | None = None,
    max_iter: int | None = None,
    time_limit: float = 5,
    threads: int | None = None,
    device: str = "cpu",
    memory_limit: int | str | None = None,
    repeat: int = 1,
    warm_start: Solution | ArrayLike | None = None,
    figure_width: str | None = None,
    font_size: float | None = None,
) -> Comparison:
    """Runs each solver in turn, as `ccp compare` does. One that fails is listed in `errors`.

    `solvers` holds names, functions, `External`s, and dictionaries that name functions. With `out`, the report,
    the tables and the figures are written into that folder. `figure_width` is a length such as `"8.4cm"`.
    """
    problem = problem if isinstance(problem, Problem) else load(problem)
    lineup = Lineup(solvers, friction, form, problem)
    settings = native_settings(
        problem, model=model, tol=tol, residual=residual, form=form, friction=friction, normal_estimate=normal_estimate,
        max_iter=max_iter, time_limit=time_limit, threads=threads, repeat=repeat, warm_start=warm_start,
        memory_limit=memory_limit, device=device,
    )  # fmt: skip
    output = (out, (figure_width, font_size))
    made, interruption = _core.compare(problem._native, lineup.names, lineup, settings, both_models, output)
    return unless_interrupted(Comparison(*made), interruption)
