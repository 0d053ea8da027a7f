import _thread
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import ccp


def step(seed, contacts=4, dofs=12):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(dofs, dofs))
    arrays = {"M": root @ root.T + np.eye(dofs), "D": rng.normal(size=(dofs, 3 * contacts))}
    return arrays | {"k": rng.normal(size=dofs), "b": np.zeros(3 * contacts), "mu": 0.4}


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda matrix: np.repeat(matrix, 2, axis=1)[:, ::2],
    "swapped": lambda matrix: matrix.astype(">f8"),
    "lists": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_solution_of_the_problem(layout):
    session = ccp.Session(solver="auto", model="coulomb", tol=1e-10)
    for seed in range(4):
        arrays = step(seed, 3 + seed % 2)
        solution = session.solve(**arrays | {"M": layout(arrays["M"]), "D": layout(arrays["D"])})
        problem = ccp.Problem(**arrays)
        assert solution.converged and problem.residual(solution.impulses, "coulomb") < 2e-10
        np.testing.assert_allclose(
            arrays["M"] @ solution.velocities, arrays["k"] + arrays["D"] @ solution.impulses, atol=1e-9
        )
        np.testing.assert_array_equal(session.problem.D.toarray(), arrays["D"])


@pytest.mark.parametrize(
    "names",
    [
        np.array([5, -1, -2, 8]),
        np.array([-(2**63), -(2**62) - 1, 0, 8]),
        [1, -1, 2**64 - 1, 2**64 + 1],
        [(4, -1), (4, -2), "floor", hash("floor")],
        [-1.5, frozenset([-1]), frozenset([-2]), (4, 2**61 - 1)],
    ],
)
@pytest.mark.parametrize("solver", ["auto", "pgs"])
def test_the_warm_start_follows_the_ids(names, solver):
    session, arrays, order = ccp.Session(solver), step(1), [2, 0, 3, 1]
    first = session.solve(**arrays, ids=names)
    rows = np.arange(12).reshape(4, 3)[order].ravel()
    second = session.solve(**arrays | {"D": arrays["D"][:, rows]}, ids=[names[at] for at in order])
    assert first.iterations > 0 and second.iterations == 0
    np.testing.assert_array_equal(second.impulses, first.impulses[rows])
    session.reset()
    assert session.solve(**arrays, ids=names).iterations == first.iterations


def test_an_id_with_the_hash_of_another_is_new_and_an_equal_one_is_refused():
    session, arrays = ccp.Session("pgs"), step(1, contacts=1)
    cold = session.solve(**arrays, ids=[(4, -1)]).iterations
    assert cold > 0 and session.solve(**arrays, ids=[(4, -2)]).iterations == cold
    with pytest.raises(ValueError, match="the same id"):
        session.solve(**step(1, contacts=2), ids=[(5, -2), (5, np.int64(-2))])
    assert session.solve(**arrays, ids=[(4, -2)]).iterations == 0


def test_a_second_thread_is_told_that_a_session_or_a_stepper_is_in_use():
    session, stepper = ccp.Session(), ccp.Stepper("fill", count=64)
    with ThreadPoolExecutor(1) as pool:

        def ids():
            for use in (session.reset, lambda: session.problem, lambda: session.solve(**step(1))):
                with pytest.raises(RuntimeError, match="in use by another thread.*its own Session"):
                    pool.submit(use).result()
            yield from range(4)

        assert session.solve(**step(1), ids=ids()).converged
        stepping = pool.submit(stepper.step, 2000)
        with pytest.raises(RuntimeError, match="its own Stepper"):
            while not stepping.done():
                _ = stepper.positions


def test_ids_go_by_the_callers_order_of_any_laws():
    joint, contact = {"kind": "bilateral"}, {"kind": "contact", "mu": [[0.5, 0.5]]}
    session, r = ccp.Session(), np.array([3.0, -1.0, 2.0, 0.0])
    first = session.solve(N=np.eye(4), r=r, constraints=[joint, contact], ids=["joint", "contact"])
    np.testing.assert_allclose(first.impulses, [-3, 1.6, -0.8, 0], atol=1e-7)
    moved = ccp.Problem(N=np.eye(4), r=np.roll(r, -1), constraints=[contact, joint])
    assert session.solve(moved, ids=["contact", "joint"]).iterations == 0


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"ids": [1, 2, 3]}, "has 4 constraints"),
        ({"ids": [1, 2, 3, 1]}, "same id"),
        ({"k": np.full(12, np.nan)}, "k: entry 0"),
        ({"k": np.ma.masked_all(12)}, "masked"),
        ({"D": np.ones((12, 12), complex)}, "complex"),
        ({"D": np.ones((12, 11))}, "D: is 12×11"),
        ({"M": -np.ones(12)}, "positive definite"),
        ({"unilaterals": -1}, "at least 0"),
    ],
)
def test_a_bad_step_is_refused_and_the_session_goes_on(change, cause):
    session = ccp.Session()
    session.solve(**step(0))
    with pytest.raises(ValueError, match=cause):
        session.solve(**step(0) | change)
    assert session.solve(**step(0)).iterations == 0


def test_ctrl_c_ends_a_solve_and_not_the_session():
    session = ccp.Session("pgs", tol=0, time_limit=0.6)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        session.solve(**step(0, 8))
    assert raised.value.partial.status == "interrupted"
    assert session.solve(**step(1, 8)).status == "time_limit"


def test_a_batch_has_each_problems_own_verdict():
    steps = [step(seed) for seed in range(20)]
    problems = [ccp.Problem(**arrays) for arrays in steps]
    alone = np.array([ccp.solve(problem, model="coulomb").impulses for problem in problems])
    batch = ccp.solve_batch(problems, model="coulomb", threads=3)
    assert batch.converged.all() and (batch.residual <= 1e-8).all() and batch[-1].model == "coulomb"
    np.testing.assert_array_equal(batch.impulses, alone)

    stacks = {name: np.array([arrays[name] for arrays in steps]) for name in steps[0]}
    stacks["M"][1] *= -1
    stacks["D"][2], stacks["b"][2] = 0, -1
    batch = ccp.solve_batch(**stacks, model="coulomb")
    assert batch.status[:4] == ["converged", "error", "infeasible", "converged"]
    assert repr(batch) == "<ccp.Batch: 18 converged, 1 error, 1 infeasible>" and np.isnan(batch.velocities[1]).all()
    np.testing.assert_allclose(batch.impulses[3:], alone[3:], atol=1e-6)
    with pytest.raises(ValueError, match="positive definite"):
        batch[1]
    with pytest.raises(ValueError, match="M: expected 2 or 3 axes"):
        ccp.solve_batch(**stacks | {"M": stacks["M"][0]})
    assert ccp.solve_batch([]).impulses.shape == (0, 0)
