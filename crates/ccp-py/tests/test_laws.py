import pickle
from functools import partial

import numpy as np
import pytest

import ccp

MIXED = [
    {"kind": "bilateral"},
    {"kind": "contact", "mu": [[0.5, 0.5], [0.02], [0.01, 0.01]], "cohesion": 0.2},
    {"kind": "interval", "lower": -np.inf, "upper": 0.3},
    {"kind": "contact", "mu": [[0.2, 0.4]], "cohesion": 0.0},
]
PINOCCHIO = {"N": np.diag([3.5, 3.5, 1]), "r": [0.1, 0, -1], "mu": 0.5}


def counted(rows, **keywords):
    return ccp.Problem(N=np.arange(1.0, rows + 1), r=-np.arange(1.0, rows + 1), **keywords)


def test_simple_names_give_rolling_contacts():
    ball = ccp.Problem(M=np.ones(5), D=np.eye(5), k=[-1, 0, 0, 2, 0], b=np.zeros(5), mu=0.5, mu_r=0.01)
    assert (ball.rows, ball.contacts, ball.mu.tolist(), ball.mu_r.tolist(), ball.mu_s) == (5, 1, [0.5], [0.01], None)
    assert ball.constraints == [{"kind": "contact", "mu": [[0.5, 0.5], [0.01, 0.01]], "cohesion": 0.0}]
    assert ball.residual([1, 0, 0, -0.01, 0], "coulomb") < 1e-14 < ball.residual([1, 0, 0, -0.02, 0], "coulomb")
    assert counted(10, mu=0, mu_r=[0.1, 0.2]).contact_rows.tolist() == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert counted(5, mu=0, mu_r=0.1).mu.tolist() == [0]


def test_intervals_follow_the_other_rows():
    assert counted(4, lower=-1, upper=1).project([-2, 0.5, 2, 0]).tolist() == [-1, 0.5, 1, 0]
    problem = counted(7, mu=[0.5], cohesion=2, bilaterals=1, upper=1)
    assert (problem.intervals, problem.lower.tolist(), problem.cohesion.tolist()) == (3, [-np.inf] * 3, [2])
    assert problem.project([-5, 0, 0, 9, 9, 9, -9]).tolist() == [-2, 0, 0, 9, 1, 1, -9]


def test_constraints_come_back_and_survive_pickles_and_files(tmp_path):
    problem = counted(11, constraints=MIXED)
    problem.save(tmp_path / "p.npz")
    rebuilt = ccp.Problem(N=problem.N, r=problem.r, constraints=problem.constraints)
    for copy in (problem, rebuilt, pickle.loads(pickle.dumps(problem)), ccp.load(tmp_path / "p.npz")):
        assert (copy.constraints, copy.r.tolist()) == (MIXED, problem.r.tolist())
    assert [rows.tolist() for rows in problem.constraint_rows] == [[0], [1, 2, 3, 4, 5, 6], [7], [8, 9, 10]]
    assert [each.tolist() for each in (problem.mu, problem.mu_s, problem.mu_r)] == [[0.5, 0.4], [0.02, 0], [0.01, 0]]
    with pytest.raises(ValueError, match="constraint_rows"):
        _ = problem.contact_rows


def test_plain_laws_in_any_order_keep_the_callers_rows(data):
    problem = counted(5, constraints=[{"kind": "bilateral", "count": np.int64(2)}, {"kind": "contact", "mu": 0.5}])
    assert (problem.contact_rows.tolist(), problem.N.diagonal().tolist()) == ([[2, 3, 4]], [1, 2, 3, 4, 5])
    assert ccp.solve(problem, "pgs").impulses[:2] == pytest.approx([1, 1])
    hinge = ccp.load(data / "joint_limit")
    copy = ccp.Problem(M=hinge.M, D=hinge.D, k=hinge.k, b=hinge.b, constraints=hinge.constraints)
    assert np.array_equal(copy.r, hinge.r) and np.array_equal(copy.contact_rows, hinge.contact_rows)


def test_replace_takes_the_simple_names():
    problem = counted(11, constraints=MIXED)
    changed = problem.replace(mu=0.8, mu_r=[0.03, 0], cohesion=1, lower=-2)
    assert changed.constraints[1:] == [
        {"kind": "contact", "mu": [[0.8, 0.8], [0.02], [0.03, 0.03]], "cohesion": 1},
        {"kind": "interval", "lower": -2, "upper": 0.3},
        {"kind": "contact", "mu": [[0.4, 0.8]], "cohesion": 1},
    ]
    for keywords, cause in [({"mu_r": 0.1}, "contact 1 has no rows"), ({"lower": 1}, "interval 0")]:
        with pytest.raises(ValueError, match=cause):
            problem.replace(**keywords)
    sticky = counted(3, mu=0.5).replace(cohesion=1)
    with pytest.warns(UserWarning, match="laws"):
        ccp.Problem(N=sticky.N, r=sticky.r, mu=sticky.mu)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"mu": 0.5, "mu_r": -1}, "mu_r: .*contact 0"),
        ({"mu": 0.5, "cohesion": 1}, "not contacts of 3 rows"),
        ({"lower": [0, 0, 2, 0, 0], "upper": 1}, "interval 2"),
        ({"lower": np.nan}, "NaN"),
        ({"constraints": [{"kind": "bilateral", "count": 6}]}, "entry 0"),
        ({"constraints": [{"kind": "hinge"}]}, "entry 0.*hinge"),
        ({"constraints": [{"kind": "bilateral", "count": 5}], "mu": 0.5}, "beside constraints"),
        ({}, "add mu"),
    ],
)
def test_bad_laws_name_the_constraint(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        counted(5, **keywords)


def test_normal_last_is_built_read_and_written(tmp_path):
    problem, expected = ccp.Problem(**PINOCCHIO, normal_last=True), pytest.approx([-0.1 / 3.5, 0, 1])
    theirs = dict(zip(("G", "g", "mus"), PINOCCHIO.values(), strict=True))
    np.savez(tmp_path / "theirs.npz", **theirs)
    problem.save(tmp_path / "last.json")
    for copy in (
        problem,
        ccp.Problem(**theirs),
        ccp.load(tmp_path / "theirs.npz", normal_last=True),
        ccp.load(tmp_path / "last.json"),
    ):
        assert (ccp.solve(copy).impulses, copy.contact_rows.tolist()) == (expected, [[2, 0, 1]])
    with pytest.warns(UserWarning, match="normal first"):
        problem.save(tmp_path / "first.json", normal_last=False)
    assert ccp.load(tmp_path / "first.json").r.tolist() == [-1, 0.1, 0]
    for first in (ccp.Problem(**theirs, normal_last=False), ccp.load(tmp_path / "theirs.npz", normal_last=False)):
        assert first.contact_rows.tolist() == [[0, 1, 2]]


@pytest.mark.filterwarnings("ignore:.*(square|normal)")
@pytest.mark.parametrize("name", ["M", "compliance", "N"])
def test_one_triangle_means_what_it_does_in_a_file(tmp_path, name):
    whole = np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 2]])
    rest = (
        {"r": [-2.1, -1.2, 0]} if name == "N" else {"M": np.eye(3), "D": np.eye(3), "k": -np.ones(3), "b": np.zeros(3)}
    )
    full, half = (rest | {"mu": 0.5, name: matrix} for matrix in (whole, np.triu(whole)))
    np.savez(path := tmp_path / "half.npz", **half)
    base, expected = ccp.Problem(**full), pytest.approx(ccp.solve(ccp.Problem(**full)).impulses, abs=1e-7)
    for make in (partial(ccp.Problem, **half), partial(ccp.load, path), partial(base.replace, **{name: half[name]})):
        with pytest.raises(ValueError, match="mirror") if name == "N" else pytest.warns(UserWarning, match="mirrored"):
            assert ccp.solve(make()).impulses == expected
        assert (getattr(make(mirror=True), name) == whole).all()
        assert (getattr(pickle.loads(pickle.dumps(make(mirror=False))), name) == half[name]).all()
    if name != "N":
        session = ccp.Session()
        assert all(session.solve(**arrays).impulses == expected for arrays in (full, half, half))


def test_chronos_limits_can_be_named(root):
    export = root / "crates/ccp-io/tests/samples/faults/chrono/limits-version-8"
    kinds = [each["kind"] for each in ccp.load(export, unilateral_rows=np.array([5])).constraints]
    assert (kinds.index("unilateral"), kinds.count("unilateral")) == (5, 1)
