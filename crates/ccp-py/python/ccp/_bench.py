"""Suites."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _worker
from ._arrays import Path, require_counts, row_list, vector
from ._display import Figure, Report, unless_interrupted
from ._own import Lineup, Solvers, revision
from ._problem_set import Problems, ProblemSet, typed
from ._spec import solve_spec


class Results(Report):
    """A suite's outcome. `rows` has a dictionary per run, with the columns of `results.csv`."""

    rows: list[dict[str, Any]]
    missing: int
    notes: list[str]
    figures: dict[str, Figure]

    def __init__(self, _rows: str, _missing: int, _display: Any) -> None:
        super().__init__(*_display)
        self.rows, self.missing = json.loads(_rows), _missing


def listed(paths: Path | Iterable[Path]) -> list[Path]:
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def bench(
    paths: Problems,
    solvers: Solvers | None = None,
    *,
    out: Path,
    executor: Executor | None = None,
    jobs: int = 1,
    tol: ArrayLike = 1e-8,
    model: str | None = None,
    residual: str | None = None,
    form: str | None = None,
    friction: str | None = None,
    max_iter: int | None = None,
    time_limit: float = 60,
    memory_limit: int | str = "8G",
    threads: int | None = None,
    device: str = "cpu",
    repeat: int = 1,
    sequence: bool = False,
    shard: str | None = None,
    mu: float | None = None,
    dim: int | None = None,
    unilaterals: int | None = None,
    bilaterals: int | None = None,
    unilateral_rows: Sequence[int] | None = None,
    normal_last: bool | None = None,
    mirror: bool | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    cost: str = "seconds",
    figure_width: str | None = None,
    font_size: float | None = None,
) -> Results:
    """Runs problems × solvers × tolerances, as `ccp bench` does; the same call resumes.

    Each run has a process of its own. They start here, `jobs` at a time, or on any `concurrent.futures`
    executor whose workers have ccp and see the same files. Runs side by side get one thread each by default.

    `paths` may hold problems in memory, alone, in a list or under their names. `sweep` maps `mu`, or a solver's
    setting, to its values. For any other parameter, `paths` is a function that takes it and makes problems.
    """
    import cloudpickle  # a run's own process needs it only if there are functions

    require_counts(1, jobs=jobs, threads=threads, repeat=repeat)
    require_counts(0, dim=dim, unilaterals=unilaterals, bilaterals=bilaterals)
    if time_limit == np.inf:
        raise ValueError("time_limit is inf, but a suite needs a finite one")
    lineup = Lineup(solvers, friction, form)
    threads = threads or (1 if executor is not None or jobs > 1 else None)
    spec = solve_spec(
        model=model, residual=residual, form=form, friction=friction, max_iter=max_iter, time_limit=time_limit,
        threads=threads, memory_limit=memory_limit, device=device,
    )  # fmt: skip
    conditions: dict[str, Any] = {
        "repeat": repeat,
        "mu": mu,
        "dim": dim,
        "unilaterals": unilaterals,
        "bilaterals": bilaterals,
    }
    conditions |= {"unilateral_rows": row_list(unilateral_rows), "mirror": mirror}
    conditions |= {"normal_last": bool(normal_last), "normal_first": normal_last is not None and not normal_last}
    swept = {
        key: values.split(",") if isinstance(values, str) else list(values) for key, values in (sweep or {}).items()
    }
    problems = ProblemSet(paths, swept, out)
    request = {
        "paths": problems.paths,
        "parameters": problems.parameters,
        "sweeps": [(key, [typed(value) for value in values]) for key, values in swept.items()],
        "cost": cost,
        "figure_width": figure_width,
        "font_size": font_size,
        "solvers": lineup.names,
        "revisions": {name: revision(steps.function) for name, steps in lineup.functions},
        "tolerances": vector("tol", tol).tolist(),
        "spec": spec,
        "conditions": json.dumps(conditions, default=np.generic.item, allow_nan=False),
        "sequence": sequence,
        "shard": shard,
    }
    pickled = cloudpickle.dumps(lineup)
    ledger = _core.Ledger(request, lineup, out)
    try:
        if executor is None:
            with _worker.command(pickled, [], "serve_each" if _worker.FORKS else "serve") as command:
                ledger.run(command, jobs, _worker.FORKS)
        else:
            distribute(ledger, executor, pickled)
    except BaseException as error:
        return unless_interrupted(Results(*ledger.finish()), error)
    results = Results(*ledger.finish())
    if shard is None:
        problems.remove_earlier()
    return results


def distribute(ledger: _core.Ledger, executor: Any, lineup: bytes) -> None:
    """A job that the executor loses says nothing about its solver, so it stays pending and the rest go on."""
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor(pure=False)
    futures, failure, path = [], None, _worker.search_path()
    try:
        for job in ledger.pending():
            futures.append(executor.submit(_worker.run_job, job, lineup, path))
        for future in as_completed(futures):
            try:
                outcome = future.result()
            except Exception as error:
                failure = failure or error
            else:
                ledger.record(outcome)
    finally:
        for future in futures:
            future.cancel()
    if failure is not None:
        raise RuntimeError(f"the executor lost {len(ledger.pending())} runs; call again to resume") from failure


def merge(folders: Path | Iterable[Path], out: Path) -> Results:
    """Joins the shards in `folders` into `out`, as `ccp merge` does."""
    return Results(*_core.merge(listed(folders), out))
