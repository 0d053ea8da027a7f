import copy
import json
import re
import subprocess
import sys
import warnings

import mujoco
import numpy as np
import pytest

import ccp.mujoco

Row = mujoco.mjtConstraint
CAPSTAN = getattr(Row, "mjCNSTR_FRICTION_CAPSTAN", None)

# Bodies that slide, spin and roll under each condim, an arm with every other kind of row, and a sticky belt.
ZOO = """<mujoco><option cone="{cone}" jacobian="{jacobian}" integrator="{integrator}" impratio="3" tolerance="1e-15"/>
<worldbody>
  <geom type="plane" size="9 9 1" condim="1" friction="0.1 0.001 0.0001"/>
  <body pos="0 0 .09"><freejoint/><geom size=".1" condim="1"/></body>
  <body pos="1 0 .09"><freejoint/><geom type="box" size=".1 .1 .1" condim="3" friction=".4"/>
    <site name="sole" size=".2"/></body>
  <body pos="2 0 .09"><freejoint/><geom size=".1" condim="4" friction=".6 .02"/></body>
  <body pos="3 0 .09"><freejoint/><geom size=".1" condim="6" friction=".8 .02 .01"/></body>
  <body pos="4 0 .09"><freejoint/><geom name="skate" type="box" size=".1 .1 .1"/></body>
  <geom name="ice" type="box" pos="4 0 -.499" size=".4 4 .5" contype="0" conaffinity="0"/>
  <geom type="box" pos="5 0 0" size=".4 4 .1" surfacevel="0 .5 0 0 0 0" adhesion="3"/>
  <body pos="5 0 .199"><freejoint/><geom size=".1"/></body>
  <body pos="0 -3 1"><joint name="a" axis="0 1 0" range="-5 5" frictionloss=".3" damping=".1"/>
    <geom type="capsule" fromto="0 0 0 .3 0 0" size=".03"/><site name="wrist"/>
    <body pos=".3 0 0"><joint name="b" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 .3 0 0" size=".03"/>
      <body name="hand" pos=".3 0 0"><joint name="c" axis="0 1 0"/><geom size=".05" pos=".1 0 0"/></body></body></body>
  <body name="load" pos=".9 -3 1"><freejoint/><geom size=".05"/></body>
</worldbody>
<contact><pair geom1="skate" geom2="ice" condim="6" friction=".1 .7 .01 .002 .004"/></contact>
<tendon><fixed range="-.1 .1" frictionloss=".1"><joint joint="b" coef="1"/><joint joint="c" coef=".5"/></fixed></tendon>
<equality><joint joint1="b" joint2="c"/><weld body1="hand" body2="load"/></equality>
<actuator><motor joint="a"/><general joint="c" dyntype="filter" dynprm=".05" gainprm=".1" damping=".2"/></actuator>
<sensor><force site="wrist"/><accelerometer site="wrist"/><touch site="sole"/><jointlimitfrc joint="a"/></sensor>
</mujoco>"""


def zoo(cone="elliptic", jacobian="dense", integrator="Euler", noslip=0):
    model = mujoco.MjModel.from_xml_string(ZOO.format(cone=cone, jacobian=jacobian, integrator=integrator))
    model.opt.noslip_iterations = noslip
    data = mujoco.MjData(model)
    data.qvel[:36], data.ctrl[:] = np.tile([0.2, 1, 0, 2, 1, 5], 6), 0.5
    return model, data


@pytest.mark.parametrize("jacobian", ["dense", "sparse"])
@pytest.mark.parametrize("cone", ["elliptic", "pyramidal"])
def test_mujocos_forces_are_matched_on_every_kind_of_row(cone, jacobian):
    (model, data), kinds, sizes = zoo(cone, jacobian), set(), set()
    for _ in range(25):
        mujoco.mj_step(model, data, 12)
        solution = ccp.solve(ccp.mujoco.problem(model, data), tol=1e-11)
        assert solution.converged
        for kind in set(data.efc_type):
            ours, theirs = solution.impulses[data.efc_type == kind], data.efc_force[data.efc_type == kind]
            assert np.linalg.norm(ours - theirs) <= 1e-5 * max(np.linalg.norm(theirs), 1e-3), Row(kind)
        kinds |= set(data.efc_type[data.efc_force != 0])
        sizes |= set(data.contact.dim)
    other_cone = Row.mjCNSTR_CONTACT_PYRAMIDAL if cone == "elliptic" else Row.mjCNSTR_CONTACT_ELLIPTIC
    assert {Row(kind) for kind in kinds} == set(Row.__members__.values()) - {other_cone, CAPSTAN}
    assert sizes == {1, 3, 4, 6}


@pytest.mark.parametrize(
    "options",
    [
        ("elliptic", "dense", "Euler"),
        ("pyramidal", "sparse", "implicitfast"),
        ("pyramidal", "dense", "RK4"),
        ("elliptic", "sparse", "RK4"),
        ("elliptic", "dense", "implicit", 5),
        ("pyramidal", "dense", "Euler", 5),
    ],
)
def test_our_steps_follow_mujocos_and_fill_in_what_it_does(options):
    model, theirs = zoo(*options)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)  # or its own efc_state is that of its start
    ours, states = copy.copy(theirs), set()
    stepper = ccp.mujoco.Stepper(model, ours, tol=1e-11)
    for _ in range(100):
        mujoco.mj_step(model, theirs)
        solution = stepper.step()
        assert solution.converged
        if not model.opt.noslip_iterations:
            np.testing.assert_array_equal(solution.impulses, ours.efc_force)
            np.testing.assert_array_equal(ours.efc_state, theirs.efc_state)
            states |= set(ours.efc_state)
    assert ours.time == theirs.time
    assert model.opt.noslip_iterations or len(states) == (5 if options[0] == "elliptic" else 4)
    np.testing.assert_allclose(ours.qpos, theirs.qpos, atol=1e-6)
    for name in dir(theirs):
        # These are the solver's and the integrator's own memory, or are not always written, or were checked.
        is_private = re.match("_|i(efc|frc|acc)|solver|q(H|LU)|plugin|efc_J_|efc_state", name)
        if isinstance(getattr(theirs, name), np.ndarray) and not is_private:
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-4, atol=1e-4, err_msg=name)


def test_rk4_follows_mujocos_on_a_tumbling_body_that_bounces():
    box = '<body pos="0 0 .3"><freejoint/><geom type="box" size=".05 .1 .15"/></body>'
    floor = '<geom type="plane" size="9 9 1"/>'
    xml = f'<mujoco><option integrator="RK4" tolerance="1e-15"/><worldbody>{floor}{box}</worldbody></mujoco>'
    model = mujoco.MjModel.from_xml_string(xml)
    theirs = mujoco.MjData(model)
    theirs.qvel[3:] = 20, 30, 10
    ours = copy.copy(theirs)
    stepper = ccp.mujoco.Stepper(model, ours, tol=1e-12)
    mujoco.mj_step(model, theirs, 200)
    solutions = [stepper.step() for _ in range(200)]
    assert any(len(solution.impulses) for solution in solutions) and ours.time == theirs.time
    assert (
        solutions[1].converged
        and len(solutions[1].impulses) == 0
        and solutions[1].velocities[2] == pytest.approx(-9.81)
    )
    np.testing.assert_allclose(np.r_[ours.qpos, ours.qvel], np.r_[theirs.qpos, theirs.qvel], atol=1e-9)


def test_a_control_callback_runs_in_each_stage_and_its_exception_comes_through():
    (model, theirs), times = zoo(integrator="RK4"), []
    ours = copy.copy(theirs)
    stepper = ccp.mujoco.Stepper(model, ours)
    try:
        mujoco.set_mjcb_control(lambda _, data: times.append(data.time))
        mujoco.mj_step(model, theirs)
        stepper.step()
        mujoco.set_mjcb_control(lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            stepper.step()
    finally:
        mujoco.set_mjcb_control(None)
    assert times == 2 * [0, 0.001, 0.001, 0.002]


def test_the_first_step_that_falls_short_warns():
    stepper = ccp.mujoco.Stepper(*zoo(), "pgs", max_iter=1)
    with pytest.warns(RuntimeWarning, match="ended as iteration.limit") as caught:
        assert not any(stepper.step().converged for _ in range(3))
    assert [warning.filename for warning in caught] == [__file__]


def test_the_friction_model_is_an_option_beside_the_mujoco_model():
    model, data = zoo()
    assert ccp.mujoco.Stepper(model, data, model="coulomb").step().model == "coulomb"
    assert ccp.mujoco.Stepper(model, data, "auto", rigid=True, model="relaxed").step().model == "relaxed"
    assert ccp.mujoco.Stepper(model=model, data=data).step().model == "relaxed"


@pytest.mark.parametrize("cone", ["elliptic", "pyramidal"])
def test_a_saved_step_is_the_solved_one_with_its_contacts_places_and_bodies(cone, tmp_path):
    model, data = zoo(cone)
    stepper = ccp.mujoco.Stepper(model, data)
    assert stepper.session.problem is None
    solution, positions = stepper.step(), data.contact.pos.copy()
    mujoco.mj_step(model, data, 50)
    stepper.session.problem.save(tmp_path / "step.npz")
    saved = ccp.load(tmp_path / "step.npz")
    np.testing.assert_allclose(ccp.solve(saved).velocities, solution.velocities, rtol=1e-5, atol=1e-4)
    saved.save(tmp_path / "step.json")
    fields = json.loads((tmp_path / "step.json").read_text())
    saved_positions = np.reshape(fields["contact_positions"], (-1, 3))
    np.testing.assert_array_equal(np.unique(saved_positions, axis=0), np.unique(positions, axis=0))
    assert [fields["body_names"][body] for body in np.ravel(fields["contact_bodies"]).astype(int)[:2]] == [
        "world",
        "body 1",
    ]
    assert "load" in fields["body_names"]


def test_what_rigid_contact_replaces_is_said_once():
    model, data = zoo("pyramidal", integrator="RK4", noslip=3)
    with pytest.warns(UserWarning, match="pyramidal.*RK4.*noslip") as said:
        stepper = ccp.mujoco.Stepper(model, data, rigid=True)
    assert [warning.filename for warning in said] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert all(stepper.step().converged for _ in range(5))
        model.opt.cone = mujoco.mjtCone.mjCONE_PYRAMIDAL
        assert stepper.step().converged and Row.mjCNSTR_CONTACT_PYRAMIDAL not in data.efc_type


@pytest.mark.parametrize("rigid", [False, True])
@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("integrator", mujoco.mjtIntegrator.mjINT_DISCRETE, "integrator discrete"),
        ("enableflags", int(mujoco.mjtEnableBit.mjENBL_SLEEP), "flag sleep"),
        ("enableflags", 1 << 29, "flag 1 << 29"),
        ("disableflags", 1 << 29, "disabling the flag 1 << 29"),
    ],
)
def test_what_ccp_cannot_do_is_refused_when_the_stepper_is_made(option, value, cause, rigid):
    model, data = zoo()
    stepper = ccp.mujoco.Stepper(model, data, rigid=rigid)
    setattr(model.opt, option, value)
    with pytest.raises(ValueError, match=cause):
        ccp.mujoco.Stepper(model, data, rigid=rigid)
    with pytest.raises(ValueError, match=cause):
        stepper.step()
    assert data.time == 0


def test_wrong_arguments_are_refused():
    model, data = zoo()
    with pytest.raises(TypeError, match="found MjData and MjModel"):
        ccp.mujoco.Stepper(data, model)
    with pytest.raises(ValueError, match="another model's"):
        ccp.mujoco.Stepper(model, mujoco.MjData(mujoco.MjModel.from_xml_string("<mujoco/>")))
    with pytest.raises(ValueError, match="lemke"):
        ccp.mujoco.Stepper(model, data, "lemke")


@pytest.mark.parametrize("rigid", [False, True])
def test_a_model_without_bodies_steps_and_a_diverging_one_is_reset_as_in_mujoco(rigid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for MuJoCo's log
    empty = mujoco.MjModel.from_xml_string('<mujoco><option cone="elliptic"/></mujoco>')
    assert ccp.mujoco.Stepper(empty, mujoco.MjData(empty), rigid=rigid).step().converged
    model, data = zoo()
    stepper = ccp.mujoco.Stepper(model, data, rigid=rigid)
    data.qpos[0], data.qfrc_applied[0] = 3, 1e13
    stepper.step()
    assert data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number == 1 and abs(data.qpos[0]) < 1e-3


def test_the_example_gripper_holds_its_box(root):
    printed = subprocess.run([sys.executable, root / "docs/examples/gripper.py"], check=True, capture_output=True)
    soft, rigid = map(float, re.findall(rb"(\S+) m", printed.stdout))
    assert 1e-3 < soft < 0.05 and rigid < 1e-6


@pytest.mark.skipif(CAPSTAN is None, reason="this MuJoCo has no capstan friction")
def test_capstan_friction_is_refused():
    weight = '<body><joint type="slide"/><geom size=".1"/><site name="c"/></body>'
    rope = '<spatial stiffness="9" springlength="1">'
    rope += '<site site="a"/><site site="b" capstan=".2"/><site site="c"/></spatial>'
    sites = '<site name="a" pos="1 0 1"/><site name="b" pos="0 0 1"/>'
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody>{sites}{weight}</worldbody><tendon>{rope}</tendon></mujoco>"
    )
    for refuse in (ccp.mujoco.problem, ccp.mujoco.Stepper):
        with pytest.raises(ValueError, match="capstan"):
            refuse(model, mujoco.MjData(model))
