"""Rigid contact in MuJoCo, against closed forms and against MuJoCo's own integrators."""

import copy
from pathlib import Path

import mujoco
import numpy as np
import pytest
from test_mujoco import zoo

import ccp.mujoco

MODELS = Path(__file__).parent / "mujoco_models"
SLOP = 1e-4


def load(name, *changes):
    xml = (MODELS / f"{name}.xml").read_text()
    for old, new in changes:
        assert old in xml
        xml = xml.replace(old, new)
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    return model, data


def run(model, data, seconds):
    """The positions and the velocities after each step, all of which converge."""
    stepper, positions, velocities = ccp.mujoco.Stepper(model, data, rigid=True), [], []
    for _ in range(round(seconds / model.opt.timestep)):
        solution = stepper.step()
        assert solution.converged, (data.time, solution)
        positions.append(data.qpos.copy())
        velocities.append(data.qvel.copy())
    return np.array(positions), np.array(velocities)


@pytest.mark.parametrize("integrator", ["Euler", "implicit", "implicitfast"])
def test_a_box_rides_down_on_a_damped_plate(integrator):
    positions, velocities = run(*load("damped-contact", ("<option", f'<option integrator="{integrator}"')), 2)
    assert positions[-1, 3] == pytest.approx(1.040, abs=5e-4) and positions[:, 3].max() < 1.06
    assert velocities[-1, 3] == pytest.approx(-5.1 * 9.81 / 5000, rel=1e-6)


@pytest.mark.parametrize("height", [0.06, 0.3, 1.053, 2.5, 7])
def test_a_dropped_ball_does_not_bounce(height):
    positions, velocities = run(*load("drop", ("1.053", str(height))), 1.5)
    landed = np.argmax(positions[:, 2] < 0.05)
    assert positions[landed:, 2].max() < 0.05 and velocities[:, 2].max() < 1e-6
    assert positions[-1, 2] == pytest.approx(0.05 - SLOP, abs=SLOP / 2)


def test_a_margin_lifts_a_box_by_itself_and_throws_nothing():
    positions, velocities = run(*load("margin"), 1)
    assert positions[:, 2].max() < 0.12 and positions[-1, 2] > 0.12 - 2 * SLOP and abs(velocities).max() < 1e-6


@pytest.mark.parametrize("speed", [11, 37, 41, 300])
def test_a_speculative_contact_stops_a_ball_at_the_wall(speed):
    positions, velocities = run(*load("speculative", ("37", str(speed))), 0.2)
    assert positions[-1, 0] == pytest.approx(0.985, abs=2 * SLOP) and positions[:, 0].max() < 0.99
    assert velocities[:, 0].min() > -1e-6 and abs(velocities[-1]).max() < 1e-6


@pytest.mark.parametrize("ball", ['size=".0505"', 'size=".052" mass="300"', 'type="box" size=".0505 .04 .04"'])
def test_a_jammed_body_stays(ball):
    positions, _ = run(*load("jammed", ('size=".0505"', ball)), 2)
    assert abs(positions[:, :3] - [0, 0, 1]).max() < 1e-6


def test_a_jam_holds_no_more_than_its_friction():
    positions, _ = run(*load("jammed", ("<worldbody>", '<default><geom friction=".05"/></default><worldbody>')), 0.1)
    assert positions[-1, 2] < 0.96


@pytest.mark.filterwarnings("ignore:rigid contact replaces")
def test_joint_friction_holds_exactly_and_slips_by_its_torque():
    assert abs(run(*load("joint-friction"), 2)[0]).max() < 1e-8
    model, data = load("joint-friction", ('frictionloss="6"', 'frictionloss="4"'))
    _, velocities = run(model, data, 0.002)
    assert velocities[0, 0] == pytest.approx(0.002 * (9.81 / 2 - 4) / data.M[0], rel=1e-7)


def test_a_joint_that_friction_has_stopped_goes_on_converging():
    model, data = load(
        "joint-friction", ('noslip_iterations="10"', 'gravity="0 0 0"'), ("<joint", '<joint damping="1"')
    )
    data.qvel[0] = 1
    assert abs(run(model, data, 1)[1][-1, 0]) < 1e-50


@pytest.mark.parametrize("spin", [0, 5])
def test_an_overlap_that_nothing_can_undo_spoils_nothing_else(spin):
    model, data = load("roller")
    data.qvel[0] = spin
    positions, velocities = run(model, data, 1)
    assert positions[-1, 1] == pytest.approx(1 / (2 * 0.3 * 9.81), rel=0.02) and abs(velocities[-1, 1:]).max() < 1e-6
    assert abs(positions[:, 3] - 0.1).max() < 2 * SLOP and abs(velocities[:, 0]).max() <= spin + 1e-9


def test_a_skate_glides_along_one_axis_and_stops_along_the_other():
    _, velocities = run(*load("skate"), 1)
    # MuJoCo raises a coefficient of 0 to 1e-5.
    np.testing.assert_allclose(sorted(velocities[-1, :2]), [0, 1], atol=2e-4)


@pytest.mark.parametrize("jacobian", ["dense", "sparse"])
@pytest.mark.parametrize("belt", [0, 1.6])
def test_a_ball_falls_freely_lands_and_slides_by_coulombs_law(jacobian, belt):
    ball = '<body pos="0 0 .11"><joint type="slide"/><joint type="slide" axis="1 0 0"/>'
    ball += '<geom size=".1" friction=".3"/></body>'
    floor = f'<geom type="plane" size="9 9 1" friction=".3" surfacevel="{belt} 0 0 0 0 0"/>'
    xml = f'<mujoco><option cone="elliptic" jacobian="{jacobian}"/><worldbody>{floor}{ball}</worldbody></mujoco>'
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.qvel[1] = 3
    assert ccp.mujoco.problem(model, data).rows == 0
    run(model, data, 0.5)
    np.testing.assert_allclose(data.qvel, [0, max(3 - 0.3 * 9.81 * data.time, belt)], atol=1e-6)
    assert -0.0102 < data.qpos[0] < -0.01


def test_comparing_with_the_inverse_dynamics_leaves_the_states_of_the_rigid_rows():
    box = '<body pos="0 0 .0999"><freejoint/><geom type="box" size=".1 .1 .1" friction=".3"/></body>'
    floor = '<geom type="plane" size="9 9 1" friction=".3"/>'
    xml = (
        f'<mujoco><option cone="elliptic"><flag fwdinv="enable"/></option><worldbody>{floor}{box}</worldbody></mujoco>'
    )
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.qvel[0] = 0.1
    stepper = ccp.mujoco.Stepper(model, data, rigid=True)
    for _ in range(30):
        stepper.step()
        slides = data.efc_state == mujoco.mjtConstraintState.mjCNSTRSTATE_CONE
        assert slides.any() == (data.qvel[0] > 1e-6)
    assert data.qvel[0] < 1e-6


@pytest.mark.filterwarnings("ignore:rigid contact replaces")
@pytest.mark.parametrize("integrator", ["RK4", "implicit"])
def test_a_thin_plate_that_hits_the_floor_spinning_fast_loses_energy(integrator):
    plate = ('<geom size=".05" mass="1"/>', '<geom type="box" size=".002 .02 .1"/>')
    for spin in 300 * np.random.default_rng(0).normal(size=(10, 3)):
        model, data = load("drop", plate, ("1.053", ".12"), ("<option", f'<option integrator="{integrator}"'))
        data.qvel[2:] = -1, *spin
        energies = run(model, data, 0.4)[1] ** 2 @ data.M
        assert energies[-1] < energies[0] and data.time == pytest.approx(0.4)


def test_undoing_one_overlap_keeps_a_weld_and_a_grip():
    xml = """<mujoco><option cone="elliptic"/><worldbody><geom type="plane" size="1 1 1"/>
      <body name="palm" pos="0 0 .3"><joint type="slide"/><geom size=".05" mass="20"/>
        <body pos="-.04 0 -.25"><joint name="a" type="slide" axis="1 0 0"/><geom type="box" size=".01 .02 .02"/></body>
        <body pos=".04 0 -.25"><joint name="b" type="slide" axis="-1 0 0"/><geom type="box" size=".01 .02 .02"/></body>
      </body>
      <body pos="0 0 .045"><freejoint/><geom type="box" size=".03005 .03 .05" mass="1"/></body>
      <body name="load" pos="1 0 .3"><joint type="slide"/><geom size=".05" mass="1"/></body></worldbody>
      <equality><weld body1="palm" body2="load"/></equality>
      <actuator><motor joint="a"/><motor joint="b"/></actuator></mujoco>"""
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    model.opt.gravity, data.ctrl[:] = 0, 500
    positions, _ = run(model, data, 0.1)
    assert positions[-1, 5] > 0.05 - 2 * SLOP
    np.testing.assert_allclose(positions[-1, [0, -1]], positions[-1, 5] - 0.045, atol=5e-4)


@pytest.mark.parametrize("jacobian", ["dense", "sparse"])
@pytest.mark.parametrize("integrator", ["Euler", "implicit", "implicitfast"])
def test_the_velocities_obey_coulombs_law_and_are_those_that_the_integrator_makes_of_the_forces(integrator, jacobian):
    model, data = zoo(jacobian=jacobian, integrator=integrator)
    model.dof_dampingpoly[36], model.dof_damping[6:12], model.opt.viscosity = (0.3, 0.2), 0.5, 0.1
    model.body_inertia[2] *= (1, 1.5, 2)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    stepper, states = ccp.mujoco.Stepper(model, data, rigid=True), set()
    for _ in range(300):
        before = data.qpos.copy(), data.qvel.copy()
        solution = stepper.step()
        assert solution.converged
        np.testing.assert_array_equal(solution.impulses, data.efc_force)
        np.testing.assert_array_equal(solution.velocities, data.qacc)

        again = copy.copy(data)
        again.qpos, again.qvel = before
        (mujoco.mj_Euler if integrator == "Euler" else mujoco.mj_implicit)(model, again)
        np.testing.assert_allclose(data.qvel, again.qvel, atol=1e-10)

        speeds = np.empty(data.nefc)
        mujoco.mj_mulJacVec(model, data, speeds, data.qvel - before[1])
        speeds += data.efc_vel
        for contact in (contact for contact in data.contact if contact.efc_address >= 0 and contact.dim > 1):
            rows = slice(contact.efc_address, contact.efc_address + contact.dim)
            (normal, *friction), (opening, *slip) = data.efc_force[rows], speeds[rows]
            mu, state = contact.friction[: contact.dim - 1], data.efc_state[rows.start]
            gap = max(contact.dist - contact.includemargin + SLOP, 0) / model.opt.timestep
            assert min(opening + gap, normal) == pytest.approx(0, abs=1e-5)
            assert np.linalg.norm(friction / mu) <= normal + 1e-4
            assert -np.dot(friction, slip) == pytest.approx(normal * np.linalg.norm(mu * slip), rel=1e-5, abs=1e-5)
            assert state != mujoco.mjtConstraintState.mjCNSTRSTATE_QUADRATIC or np.linalg.norm(slip[:2]) < 1e-6
            states.add(state)
    assert len(states) == 3
