import doctest
import pickle
import signal
import sys
import threading
import xml.etree.ElementTree as xml

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccp


def test_the_example_of_the_package_holds():
    assert doctest.testmod(ccp) == (0, 4)


def test_a_real_problem_reaches_its_known_objective(data):
    solution = ccp.solve(ccp.load(data / "settled_320"), solver="auto", model="relaxed", tol=1e-8)
    assert solution.converged
    assert solution.objective == pytest.approx(-0.02632126, abs=1e-8)
    assert solution.history.iteration[[0, -1]].tolist() == [0, solution.iterations]
    assert xml.fromstring(solution.plot("seconds")._repr_svg_()).tag.endswith("svg")


def test_a_workspace_shares_set_up_between_problems_of_one_structure(data):
    first, workspace = ccp.load(data / "poorly_settled_320"), ccp.Workspace()
    second = first.replace(k=2 * first.k)
    ccp.solve(first, "newton", max_iter=2, workspace=workspace)
    before = workspace._reuses
    shared = ccp.solve(second, "newton", max_iter=2, workspace=workspace)
    assert workspace._reuses > before
    assert_allclose(shared.history.residual, ccp.solve(second, "newton", max_iter=2).history.residual)


def test_options_reach_the_solver(sliding):
    assert_allclose(ccp.solve(sliding, friction="box", normal_estimate=3).impulses, [1, -1.5, 0], atol=1e-6)
    short = ccp.solve(sliding, "pgs:omega=0.1", max_iter=2, residual="max", history=False)
    assert (short.status, short.iterations, short.residual_kind, len(short.history)) == ("iteration_limit", 2, "max", 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"solver": "apdg"}, "did you mean apgd"),
        ({"solver": "apgd,pgs"}, "one solver"),
        ({"tol": -1}, "tolerance"),
        ({"time_limit": np.nan}, "time_limit"),
        ({"threads": 0}, "threads"),
        ({"warm_start": [1, 2]}, "warm_start"),
    ],
)
def test_bad_options_are_value_errors(sliding, options, cause):
    with pytest.raises(ValueError, match=cause):
        ccp.solve(sliding, **options)


def test_another_thread_can_run_and_interrupt_a_solve(data):
    """The timer's thread needs the GIL to raise the signal."""
    problem = ccp.load(data / "settled_320")
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        ccp.solve(problem, "pgs", tol=0, time_limit=60)
    assert raised.value.partial.status == "interrupted"
    assert raised.value.partial.residual < 1


def test_a_function_is_judged_like_any_solver(sliding):
    def exact(problem, model, tol):
        assert (threading.current_thread(), tol, problem.contacts) == (threading.main_thread(), 1e-6, 1)
        return [1, -0.5, 0] if model == "coulomb" else [1, 0, 0]

    solution = ccp.solve(sliding, exact, model="coulomb", tol=1e-6)
    assert (solution.status, solution.solver, solution.iterations) == ("converged", "exact", 1)
    assert ccp.solve(sliding, exact, tol=1e-6).status == "stalled"
    assert ccp.solve(sliding, lambda problem: [np.nan] * 3).status == "diverged"
    with pytest.raises(RuntimeError, match="2 impulses"):
        ccp.solve(sliding, lambda problem: [1, 2])
    with pytest.raises(ZeroDivisionError):
        ccp.solve(sliding, lambda problem: 1 / 0)


def test_a_comparison_survives_a_failing_function_and_shows_its_figures(sliding, tmp_path):
    def halving(problem, start):
        while True:
            start = problem.project(start - 0.5 * problem.gradient(start))
            yield start

    command = [sys.executable, "-c", "import sys; open(sys.argv[2], 'w').write('[1.6, -0.8, 0]')"]
    solvers = ["auto", halving, {"bad": lambda problem: {}["<b>"]}, ccp.External("program", command)]
    comparison = ccp.compare(sliding, solvers, out=tmp_path)
    assert [solution.status for solution in comparison.solutions] == ["converged"] * 3
    assert_allclose(comparison["halving"].history.residual[:4], [1, 0.5, 0.25, 0.125])
    assert "KeyError" in comparison.errors["bad"]
    assert comparison.figures["residual-time"].svg == (tmp_path / "residual-time.svg").read_text()
    assert "<svg" in comparison._repr_html_()
    assert "<b>" not in comparison._repr_html_()


def test_ctrl_c_inside_a_function_ends_the_comparison(sliding):
    def interrupted(problem):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        ccp.compare(sliding, ["auto", interrupted, "pgs"])
    assert [solution.status for solution in raised.value.partial.solutions] == ["converged", "interrupted"]


def test_a_simulated_ball_rolls_at_five_sevenths_of_its_speed():
    run = ccp.simulate("ball-on-plane", {"duration": 0.5}, speed=np.float64(2), save_steps=[3])
    assert run.series.vx[-1] == pytest.approx(10 / 7)
    assert ccp.solve(run.problems[3]).converged
    assert run.figures
    assert "ball-on-plane" in ccp.scenes()
    with pytest.raises(ValueError, match="sped"):
        ccp.simulate("ball-on-plane", sped=2)


def test_a_function_and_the_usual_solvers_take_every_law():
    def halving(problem, start):
        assert [law["kind"] for law in problem.constraints] == ["interval", "contact"]
        while True:
            start = problem.project(start - 0.5 * problem.gradient(start))
            yield start

    laws = [{"kind": "interval", "lower": -0.3, "upper": 0.3}, {"kind": "contact", "mu": [[0.5, 0.5], [0.1, 0.1]]}]
    problem = ccp.Problem(N=np.eye(6), r=[1, -1, 2, 0, 0, 3], constraints=laws, model="coulomb")
    assert_allclose(ccp.solve(problem, halving).impulses, [-0.3, 1, -0.5, 0, 0, -0.1], atol=1e-6)
    comparison = ccp.compare(problem)
    assert (comparison.errors, {solution.status for solution in comparison.solutions}) == ({}, {"converged"})


def test_a_cap_shows_in_the_notes_the_legend_and_the_file(sliding, tmp_path):
    uneven = sliding.replace(N=[1, 4, 4])
    solution = ccp.solve(uneven, "pgs:omega=1.9", out=tmp_path / "s.json")
    assert "cap=off" in repr(solution)
    assert "cap=off" in (tmp_path / "s.json").read_text()
    assert "pgs:omega=1.9 (capped)" in solution.plot().svg


def test_the_memory_limit_reaches_every_solve(data):
    problem = ccp.load(data / "settled_320")
    with pytest.raises(ValueError, match="memory"):
        ccp.solve(problem, "newton", memory_limit="4K")
    assert "memory" in ccp.compare(problem, "newton", memory_limit=4096, time_limit=0.2).errors["newton"]
    with pytest.raises(ValueError, match="memory"):
        ccp.simulate("stack", solver="newton", duration=0.02, memory_limit="4K")
    with pytest.raises(ValueError, match="512M"):
        ccp.solve(problem, memory_limit="plenty")


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "coulomb", "tol": 1e-3, "time_limit": 60}, {"solver": "pgs", "max_iter": 30}, {"solver": "ipm"}],
)
def test_a_history_that_is_read_later_is_the_one_recorded_at_once(root, options, monkeypatch):
    problem, recordings, solve = ccp.load(root / "data/settled_320"), [], ccp._core.solve
    start = np.full(problem.rows, 1e-3)
    eager = ccp.solve(problem, warm_start=start, history=True, **options)
    monkeypatch.setattr(ccp._core, "solve", lambda *given: recordings.append(given[4]) or solve(*given))
    solution = ccp.solve(problem, warm_start=start, **options)
    start[:] = 0
    assert recordings == [False]
    for later in (pickle.loads(pickle.dumps(solution)), solution):
        for name in ("iteration", "residual", "stage", "products"):
            assert later.history[name].tolist() == eager.history[name].tolist()
    assert recordings == [False, True]
    assert not hasattr(solution, "histroy")


def test_the_history_of_a_solve_that_the_clock_ended_ends_at_its_iteration(root):
    solution = ccp.solve(root / "data/settled_320", "pgs", tol=0, time_limit=0.2)
    assert (solution.status, solution.history.iteration[-1]) == ("time_limit", solution.iterations)
