import functools
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import distributed
import numpy as np
import pytest

import ccp


@pytest.fixture
def problems(tmp_path):
    (tmp_path / "set").mkdir()
    for load in (1, 2, 3):
        ccp.Problem(N=np.eye(3), r=[-load, 0.1, 0], mu=0.5).save(tmp_path / f"set/{load}.json")
    return tmp_path / "set"


def times_aside(results):
    return [row | {"seconds": None} for row in results.rows]


def test_a_crash_a_hang_or_a_memory_hog_costs_that_run_alone(problems, tmp_path):
    solvers = {
        "crash": lambda problem: os.kill(os.getpid(), signal.SIGKILL),
        "hang": lambda problem: time.sleep(600),
        "hog": lambda problem: np.zeros(4 << 30, np.uint8)[:3],
        "raises": lambda problem: 1 / 0,
        "sticks": lambda problem: -problem.r,
    }
    results = ccp.bench(problems / "1.json", solvers, out=tmp_path / "out", time_limit=0.5, memory_limit="3G", jobs=2)
    assert [row["status"] for row in results.rows] == ["crashed", "time_limit", "memory_limit", "failed", "converged"]
    assert "ZeroDivisionError" in results.rows[3]["message"]


def test_a_suite_resumes_unless_the_function_has_changed(problems, tmp_path):
    def scaled(problem, factor):
        return -factor * problem.r

    def run(factor):
        return ccp.bench(problems / "1.json", functools.partial(scaled, factor=factor), out=tmp_path / "out").rows

    first = run(1)
    assert (first[0]["solver"], first[0]["status"]) == ("scaled", "converged")
    assert run(1) == first
    assert run(0.5)[0]["status"] == "stalled"


def test_executors_and_shards_give_the_same_rows(problems, tmp_path):
    expected = times_aside(ccp.bench(problems, "auto", out=tmp_path / "plain", threads=1))
    executors = [ThreadPoolExecutor(2), ProcessPoolExecutor(1, get_context("spawn"))]
    for shard, executor in zip(["1/2", "2/2"], executors, strict=True):
        with executor:
            ccp.bench(problems, "auto", out=tmp_path / "out", executor=executor, shard=shard)
    assert times_aside(ccp.merge(tmp_path / "out", tmp_path / "out")) == expected


def test_a_run_that_the_executor_loses_is_done_on_the_next_call(problems, tmp_path):
    class Lossy(ThreadPoolExecutor):
        submitted = 0

        def submit(self, function, *arguments):
            self.submitted += 1
            return super().submit(int, "lost") if self.submitted == 1 else super().submit(function, *arguments)

    with Lossy() as executor:
        with pytest.raises(RuntimeError, match="lost 1 runs"):
            ccp.bench(problems, "auto", out=tmp_path / "out", executor=executor)
        results = ccp.bench(problems, "auto", out=tmp_path / "out", executor=executor)
    assert (executor.submitted, len(results.rows), results.missing) == (4, 3, 0)


def test_a_dask_cluster_finishes_although_a_worker_is_killed(problems, tmp_path):
    mark = str(tmp_path / "killed")

    def assassin(problem):
        """On an executor, its parent process is the Dask worker."""
        if problem.r[0] == -2 and not Path(mark).exists():
            Path(mark).write_text(str(os.getppid()))
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)
        return -problem.r

    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**layout) as cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        results = ccp.bench(problems, ["auto", assassin], out=tmp_path / "out", executor=client.get_executor())
    assert int(Path(mark).read_text()) in workers
    assert [row["status"] for row in results.rows] == ["converged"] * 6
    assert len((tmp_path / "out/runs.jsonl").read_text().splitlines()) == 6


def test_problems_in_memory_are_swept_over_any_parameter_and_resume(tmp_path):
    def make(stiffness):
        return [ccp.Problem(N=np.diag([1, stiffness, stiffness]), r=[-load, 2, 0], mu=0.5) for load in (1, 2)]

    def run(values):
        sweep = {"stiffness": values, "omega": [0.5, 1]}
        return ccp.bench(make, "jacobi", sweep=sweep, cost="products", out=tmp_path)

    first = run(np.array([1.0, 10.0]))
    assert [(row["stiffness"], row["omega"]) for row in first.rows[::4]] == [(1, 0.5), (10, 0.5)]
    assert all(row["products"] == row["iterations"] > 0 for row in first.rows)
    assert {"sweep-stiffness-1e-8", "sweep-omega-1e-8"} <= set(first.figures)
    assert run([1, 10, 100]).rows[:8] == first.rows
    assert len(list((tmp_path / "in-memory").iterdir())) == 1
    named = ccp.bench({"a/b": make(1)[0]}, "auto", out=tmp_path / "named")
    assert [row["problem"] for row in named.rows] == ["a_b.json"]


def test_each_run_has_its_own_process_but_python_starts_once(problems, tmp_path):
    log = tmp_path / "log"

    def telling(problem):
        with log.open("a") as file:
            print(os.getpid(), os.getppid(), file=file)
        return -problem.r

    ccp.bench(problems, telling, out=tmp_path / "out")
    processes, parents = zip(*(map(int, line.split()) for line in log.read_text().splitlines()), strict=True)
    assert (len(set(processes)), len(set(parents))) == (3, 1)
    assert parents[0] != os.getpid()
    assert not Path(f"/proc/{parents[0]}").exists()


def test_a_sweep_beyond_the_limit_is_refused_before_any_problem_is_made(tmp_path):
    with pytest.raises(ValueError, match="the most is 1000000"):
        ccp.bench(lambda a, b: 1 / 0, "pgs", out=tmp_path, sweep={"a": range(2000), "b": range(2000)})
