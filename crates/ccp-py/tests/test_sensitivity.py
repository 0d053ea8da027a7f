import re
import runpy
import sys

import numpy as np
import pytest

import ccp

STEP = 1e-6


def exact(problem, **options):
    return ccp.solve(problem, tol=1e-13, history=False, **options)


def like(matrix, values):
    changed = matrix.copy()
    changed.data = values
    return changed


@pytest.mark.parametrize("model", ["relaxed", "coulomb"])
@pytest.mark.parametrize("form", ["global", "local"])
def test_every_input_keeps_the_callers_order_of_rows(model, form):
    random = np.random.default_rng(3)
    D, k = random.normal(size=(12, 9)), random.normal(size=12)
    arrays = {"M": np.arange(1.0, 13), "D": D, "k": k, "b": np.zeros(9), "compliance": np.full(9, 0.1)}
    arrays = arrays if form == "global" else {"N": D.T @ D, "r": D.T @ k}
    problem = ccp.Problem(**arrays, mu=[0.3, 0.5, 0.9], normal_last=True)
    solution = exact(problem, model=model)
    derivative = ccp.derivative(problem, solution)
    assert derivative.exists and not derivative.redundant and derivative.edges == []
    weights = [random.normal(size=12 if form == "global" else 9), random.normal(size=9)]
    gradient = derivative.vjp(*weights)

    for name in ("M", "D", "N", "compliance", "k", "b", "r", "mu"):
        if name not in (*arrays, "mu"):
            assert getattr(gradient, name) is None
            continue
        value, part = getattr(problem, name), getattr(gradient, name)
        if is_matrix := hasattr(value, "nnz"):
            assert (part.indices == value.indices).all() and (part.indptr == value.indptr).all()
        change = like(value, random.normal(size=value.nnz)) if is_matrix else random.normal(size=len(value))
        outputs = []
        for step in (STEP, -STEP):
            moved = problem.replace(**{name: value + step * change})
            near = exact(moved, model=model, warm_start=solution)
            velocities = near.velocities if form == "global" else moved.N @ near.impulses + moved.r
            outputs.append(np.concatenate([velocities, near.impulses]))
        tangent = derivative.jvp(**{name: change})
        found = np.concatenate([tangent.velocities, tangent.impulses])
        np.testing.assert_allclose(found, (outputs[0] - outputs[1]) / (2 * STEP), atol=1e-5)
        assert (part * change).sum() == pytest.approx(found @ np.concatenate(weights), abs=1e-11)


def test_a_cube_on_four_corners_has_a_range_and_least_impulses(data):
    cube = ccp.load(data / "resting_cube.json")
    normals, solutions = cube.contact_rows[:, 0], [ccp.solve(cube, solver) for solver in ("pgs", "apgd")]
    weight = solutions[0].impulses[normals].sum()
    for solution in solutions:
        assert ccp.derivative(cube, solution).redundant
        assert ccp.impulse_range(cube, solution, np.eye(12)[normals[0]]) == pytest.approx((0, weight / 2), abs=1e-7)
        np.testing.assert_allclose(ccp.least_impulses(cube, solution), [weight / 4, 0, 0] * 4, atol=1e-8)


def test_an_edge_is_named_and_smoothing_sees_across_it():
    touching, near = (ccp.Problem(N=np.eye(3), r=[gap, 0, 0], mu=0.5) for gap in (0, 1e-3))
    assert ccp.derivative(touching, ccp.solve(touching)).edges == ["contact 0"]
    slopes = [ccp.derivative(near, ccp.solve(near), width).vjp(impulses=[1, 0, 0]).r[0] for width in (0, 0.01)]
    assert slopes == pytest.approx([0, -0.475], abs=1e-3)


def test_what_is_no_solution_of_the_problem_is_refused(sliding):
    for ask in (ccp.derivative, ccp.least_impulses, lambda *pair: ccp.impulse_range(*pair, np.ones(3))):
        with pytest.raises(ValueError, match="ended as iteration_limit"):
            ask(sliding, ccp.solve(sliding, max_iter=0))
        with pytest.raises(ValueError, match="the solution of another problem"):
            ask(sliding.replace(mu=0.4), ccp.solve(sliding))
        with pytest.raises(TypeError, match="expected a Solution"):
            ask(sliding, np.zeros(3))
    with pytest.raises(ValueError, match="k: cannot change"):
        ccp.derivative(sliding, ccp.solve(sliding)).jvp(k=[1, 0, 0])


def run_example(root, name, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "figure.png")])
    names = runpy.run_path(root / "docs/examples" / name)
    assert (tmp_path / "figure.png").stat().st_size > 0
    return names


def test_the_example_recovers_the_friction_with_a_true_gradient(root, tmp_path, monkeypatch):
    example = run_example(root, "fit_friction.py", tmp_path, monkeypatch)
    assert example["guesses"][-1] == pytest.approx(example["TRUE_MU"], abs=2e-3)
    (above, _), (_, slope), (below, _) = (
        example["loss_and_slope"](mu, example["measured"]) for mu in (0.6001, 0.6, 0.5999)
    )
    assert slope == pytest.approx((above - below) / 2e-4, rel=1e-3)


def test_the_example_finds_heymans_thrusts(root, tmp_path, monkeypatch, capsys):
    example = run_example(root, "arch_thrust.py", tmp_path, monkeypatch)
    np.testing.assert_allclose(example["found"], example["expected"], atol=1e-6)
    # The two meet at Milankovitch's least thickness of 0.1075.
    least, greatest = example["thrusts"]((1 - 0.1075 / 2, 1 + 0.1075 / 2))
    assert 0 < greatest - least < 2e-4 and re.search(r"thrust is from 0\.1", capsys.readouterr().out)
