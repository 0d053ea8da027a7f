import json
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import ccp

N = np.array([[2.0, 1, 0], [0, 3, 0], [0, 0, 4]])


@pytest.mark.parametrize(
    "given",
    [N, N.tolist(), N.astype(np.int32), N.astype(">f8"), np.asfortranarray(N), N[::-1, ::-1].copy()[::-1, ::-1]]
    + [kind(N) for kind in (sp.csr_matrix, sp.csc_array, sp.lil_matrix, sp.dia_array, sp.dok_array)]
    + [sp.coo_array(([1, 1, 1, 3, 4], ([0, 0, 0, 1, 2], [0, 0, 1, 1, 2])))],
)
def test_every_kind_of_matrix_gives_the_same_problem(given):
    problem = ccp.Problem(N=given, r=np.array([[-1], [2], [0]]), mu=[0.5], mirror=False)
    assert_array_equal(problem.N.toarray(), N)
    assert_array_equal(problem.gradient([0, 1, 0]), [0, 5, 0])


def test_a_global_problem_has_velocities():
    problem = ccp.Problem(M=[2, 2], D=[[0, 1], [1, 0]], k=[4, -2], b=[0, 0], mu=0.5, dim=2, model="coulomb")
    solution = ccp.solve(problem)
    assert_allclose(solution.impulses, [2, -1], atol=1e-6)
    assert_allclose(solution.velocities, [1.5, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"r": [1, 2]}, "N"),
        ({"r": [1, np.nan, 0]}, "r"),
        ({"r": np.eye(3)}, "expected a vector"),
        ({"r": ["a", "b", "c"]}, "r"),
        ({"N": np.eye(3) * 1j}, "real"),
        ({"N": sp.eye(3) * 1j}, "real"),
        ({"N": np.ones((3, 3, 3))}, "expected a matrix"),
        ({"N": None}, "expected N and r"),
        ({"mu": -1}, "mu"),
        ({"dim": 0}, "dim"),
        ({"bilaterals": -1}, "bilaterals"),
        ({"model": "colomb"}, "relaxed, coulomb"),
    ],
)
def test_bad_data_is_a_value_error(change, cause):
    with pytest.raises(ValueError, match=cause):
        ccp.Problem(**{"N": np.eye(3), "r": [-1, 2, 0], "mu": 0.5} | change)


def test_bad_files_raise_ordinary_exceptions(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.json"):
        ccp.load(tmp_path / "absent.json")
    (tmp_path / "cut.json").write_text('{"mu": [0.5')
    with pytest.raises(ValueError, match="cut.json"):
        ccp.load(tmp_path / "cut.json")


def test_every_array_keeps_the_order_of_a_file_with_joints_first(data, tmp_path):
    problem = ccp.load(data / "joint_limit")
    solution = ccp.solve(problem, out=tmp_path / "solution.json")
    stored = json.loads((tmp_path / "solution.json").read_text())
    for key in stored.keys() - {"version"}:
        assert_array_equal(getattr(solution, key), stored[key])
    assert problem.contact_rows.tolist() == [[7, 8, 9]]
    assert_array_equal(problem.b, np.loadtxt(data / "joint_limit/problem_b.dat"))
    u = problem.N @ solution.impulses + problem.r
    assert_allclose(u, problem.D.T @ solution.velocities + problem.b, atol=1e-9)
    assert_allclose(problem.project(solution.impulses - u), solution.impulses, atol=1e-6)
    assert problem.residual(solution.impulses) == solution.residual
    assert ccp.solve(problem, warm_start=solution).iterations == 0


@pytest.mark.parametrize("name", ["joint_limit", "sliding.json", "ball_and_pendulum"])
def test_problems_and_results_pickle(data, name):
    problem = ccp.load(data / name)
    comparison = ccp.compare(problem, "auto")
    copy, comparison_copy = pickle.loads(pickle.dumps((problem, comparison)))
    assert (repr(copy), repr(comparison_copy)) == (repr(problem), repr(comparison))
    assert_array_equal(ccp.solve(copy).impulses, ccp.solve(problem).impulses)
    assert_array_equal(comparison_copy["auto"].history.residual, comparison["auto"].history.residual)


def test_the_frozen_state_of_version_1_unpickles():
    places = np.arange(3, dtype=np.uintp)
    state = {"version": 1, "N": ((3, 3), places, places, np.ones(3)), "r": np.array([-1.0, 2, 0])}
    state |= {"mu": np.array([0.5]), "dim": 3, "unilaterals": 0, "bilaterals": 0, "title": "", "model": "coulomb"}
    state |= dict.fromkeys(["M", "D", "compliance", "k", "b", "normal_estimate", "file_rows"]) | {"friction": "cone"}
    problem = ccp.Problem.__new__(ccp.Problem)
    problem.__setstate__(state)
    assert problem.residual([1, -0.5, 0]) < 1e-14
    assert b"ccp._problem" not in pickle.dumps(problem)
    with pytest.raises(ValueError, match="later release"):
        problem.__setstate__(state | {"version": 3})


def test_a_saved_problem_loads_again(sliding, tmp_path):
    with pytest.warns(UserWarning, match="(?i)coulomb"):
        sliding.save(tmp_path / "p.hdf5")
    assert_array_equal(ccp.load(tmp_path / "p.hdf5").r, sliding.r)
