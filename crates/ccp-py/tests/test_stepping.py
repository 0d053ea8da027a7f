import pickle
import runpy

import numpy as np
import pytest

import ccp

WHEEL = {
    "step": 0.01,
    "duration": 0.1,
    "gravity": np.zeros(3),
    "bodies": [
        {"name": "wheel", "shape": {"cylinder": {"radius": 1, "length": 1}}},
        {"name": "puck", "shape": {"sphere": {"radius": 1}}, "mass": 2, "position": (5, 0, 0)},
        {"name": "post", "shape": {"sphere": {"radius": 1}}, "fixed": True, "position": (-5, 0, 0)},
    ],
    "joints": [
        {
            "name": "hub",
            "kind": "motor",
            "bodies": ["world", "wheel"],
            "anchor": [0, 0, 0],
            "axis": [0, 0, 1],
            "speed": 0,
        }
    ],
}


def test_the_controller_balances_a_pole_that_falls_without_it(root):
    example = runpy.run_path(root / "docs/examples/cart_pole.py")
    assert example["balance"](example["GAINS"]) == pytest.approx((0, 0), abs=1e-3)
    assert abs(example["balance"](0 * example["GAINS"])[1]) > 0.3


def test_a_silos_floor_load_levels_off_and_the_wall_carries_the_rest(root):
    loads = runpy.run_path(root / "docs/examples/janssen.py")["loads"]
    _, weight, floor, wall = np.array([loads(count) for count in (50, 200, 400)]).T
    assert floor + wall == pytest.approx(weight, rel=0.01)
    assert floor[0] > 0.6 * weight[0]
    assert floor[2] - floor[1] < 0.15 * (weight[2] - weight[1])


def test_contacts_and_joints_tell_their_forces():
    stepper = ccp.Stepper("box-on-plane", mass=2)
    row, contacts = stepper.step(10), stepper.contacts
    assert (contacts.bodies.tolist(), contacts.state.tolist()) == ([[1, 0]] * 4, ["sliding"] * 4)
    assert contacts.force.sum(axis=0) == pytest.approx([-0.3 * 19.62, 0, 19.62], abs=1e-5)
    assert [row.floor_fx, row.floor_fz] == pytest.approx([0.3 * 19.62, -19.62])
    assert contacts.normal[:, 2] == pytest.approx(1)
    assert contacts.point[:, 2] == pytest.approx(contacts.gap, abs=1e-8)
    assert stepper.stresses[0, 2] == pytest.approx(-9.81)
    hanging = ccp.Stepper("pendulum", angle=0)
    hanging.step()
    assert np.hstack([hanging.joint_forces, hanging.joint_torques])[0] == pytest.approx([0, 0, 9.81, 0, 0, 0], abs=1e-6)
    assert hanging.contacts.force.shape == (0, 3)


def test_forces_and_motor_speeds_act_from_the_next_step_and_survive_a_pickle():
    stepper = ccp.Stepper(WHEEL)
    stepper.set_force("puck", [0, 4, 0])
    stepper.set_torque(1, np.array([0.8, 0, 0]))
    stepper.set_motor_speed("hub", 50)
    stepper.step(4)
    stepper = pickle.loads(pickle.dumps(stepper))
    assert stepper.step(6).t == pytest.approx(0.1)
    assert (stepper.finished, stepper.steps, stepper.names) == (True, 10, ["wheel", "puck", "post"])
    assert stepper.velocities[1] == pytest.approx([0, 0.2, 0])
    assert stepper.angular_velocities == pytest.approx(np.array([[0, 0, 50], [0.1, 0, 0], [0, 0, 0]]))
    assert stepper.joint_positions == pytest.approx([5])
    assert stepper.orientations[0] == pytest.approx([np.cos(2.5), 0, 0, np.sin(2.5)])
    stepper.set_velocity("puck", [1, 0, 0])
    assert (stepper.velocities[1, 0], stepper.angular_velocities[1, 0]) == pytest.approx((1, 0.1))


def test_the_problem_at_hand_is_the_one_that_the_step_solves():
    stepper = ccp.Stepper("ball-on-plane", mu=0.3, accuracy=0)
    solution = ccp.solve(stepper.problem())
    stepper.step()
    problem, impulses = stepper.last_step()
    assert solution.velocities[:3] == pytest.approx(stepper.velocities[0], abs=1e-7)
    assert problem.residual(impulses) < 1e-8


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda stepper: stepper.set_force("puk", [0, 0, 0]), "no body is named"),
        (lambda stepper: stepper.set_force("post", [1, 0, 0]), "fixed or prescribed"),
        (lambda stepper: stepper.set_force(3, [1, 0, 0]), "no body 3"),
        (lambda stepper: stepper.set_force(-1, [1, 0, 0]), "body"),
        (lambda stepper: stepper.set_force(1, [1, 0]), "three numbers"),
        (lambda stepper: stepper.set_torque(1, [np.nan, 0, 0]), "NaN"),
        (lambda stepper: stepper.set_motor_speed(0, np.inf), "finite"),
        (lambda stepper: stepper.positions.fill(0), "read-only"),
        (lambda stepper: stepper.last_step(), "no step"),
        (lambda _: ccp.Stepper(WHEEL | {"gravty": 0}), "gravty"),
    ],
)
def test_a_mistake_is_named(act, cause):
    with pytest.raises(ValueError, match=cause):
        act(ccp.Stepper(WHEEL))


def test_faults_and_missed_steps_warn():
    sunk = {"bodies.ball.position": [0, 0, 0.5], "duration": 0.0025}
    with pytest.warns(RuntimeWarning) as caught:
        run = ccp.simulate("ball-on-plane", sunk)
    assert [str(warning.message) for warning in caught] == run.warnings
    assert "overlap by 5.0e-1 m" in run.warnings[0]
    with pytest.warns(RuntimeWarning, match="step 1 missed"):
        ccp.Stepper("stack", solver="pgs", max_iter=1).step()


def test_a_run_from_a_dictionary_keeps_all_steps_and_draws_on_demand():
    run = ccp.simulate(WHEEL, save_steps="all")
    assert list(run.problems) == list(range(1, 11))
    assert "figures" not in vars(run)
    assert "<svg" in pickle.loads(pickle.dumps(run)).figures["energy"].svg


def test_the_example_of_the_manual_runs(root):
    names = {}
    exec((root / "docs/simulation.md").read_text().split("```python")[1].split("```")[0], names)
    assert names["stepper"].velocities[0] == pytest.approx([3, 0, 0], abs=1e-6)
