import copy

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
  <body pos="1 0 .09"><freejoint/><geom type="box" size=".1 .1 .1" condim="3" friction=".4"/></body>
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
<actuator><motor joint="a"/></actuator><sensor><force site="wrist"/></sensor></mujoco>"""

GRASP = """<mujoco><option cone="elliptic" integrator="implicitfast"/><worldbody>
  <body pos="-.04 0 1"><joint name="left" type="slide" axis="1 0 0" damping="5"/>
    <geom type="box" size=".01 .05 .05"/></body>
  <body pos=".04 0 1"><joint name="right" type="slide" axis="-1 0 0" damping="5"/>
    <geom type="box" size=".01 .05 .05"/></body>
  <body name="block" pos="0 0 1"><freejoint/><geom type="box" size=".0301 .03 .03" mass="1"/></body></worldbody>
<actuator><motor joint="left"/><motor joint="right"/></actuator></mujoco>"""


def zoo(cone="elliptic", jacobian="dense", integrator="Euler"):
    model = mujoco.MjModel.from_xml_string(ZOO.format(cone=cone, jacobian=jacobian, integrator=integrator))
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


@pytest.mark.parametrize("options", [("elliptic", "dense", "Euler"), ("pyramidal", "sparse", "implicitfast")])
def test_our_steps_follow_mujocos(options):
    model, theirs = zoo(*options)
    ours = copy.copy(theirs)
    stepper = ccp.mujoco.Stepper(model, ours, tol=1e-11)
    for _ in range(100):
        mujoco.mj_step(model, theirs)
        assert stepper.step().converged
    assert ours.time == theirs.time
    np.testing.assert_allclose(ours.qpos, theirs.qpos, atol=1e-6)
    np.testing.assert_allclose(ours.sensordata, theirs.sensordata, rtol=1e-4, atol=1e-5)


def creep(step, data):
    """How far the block sinks in two seconds, once it is gripped."""
    data.ctrl[:] = 10
    heights = [(step(), data.qpos[4])[1] for _ in range(1100)]
    return heights[100] - heights[-1]


def test_a_grasped_block_that_creeps_in_mujoco_stays_put_with_rigid_contacts():
    model = mujoco.MjModel.from_xml_string(GRASP)
    theirs, ours = mujoco.MjData(model), mujoco.MjData(model)
    stepper = ccp.mujoco.Stepper(model, ours, rigid=True)
    soft, rigid = creep(lambda: mujoco.mj_step(model, theirs), theirs), creep(stepper.step, ours)
    assert soft > 5e-4 and abs(rigid) < 1e-8 and ours.qpos[4] > 0.999


@pytest.mark.parametrize("jacobian", ["dense", "sparse"])
def test_a_rigid_ball_falls_freely_lands_and_slides_by_coulombs_law(jacobian):
    ball = '<body pos="0 0 .11"><joint type="slide"/><joint type="slide" axis="1 0 0"/>'
    ball += '<geom size=".1" friction=".3"/></body>'
    floor = '<geom type="plane" size="9 9 1" friction=".3"/>'
    xml = f'<mujoco><option cone="elliptic" jacobian="{jacobian}"/><worldbody>{floor}{ball}</worldbody></mujoco>'
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    data.qvel[1] = 3
    assert ccp.mujoco.problem(model, data).rows == 0
    stepper = ccp.mujoco.Stepper(model, data, rigid=True)
    assert all(stepper.step().converged for _ in range(250))
    np.testing.assert_allclose(data.qvel, [0, 3 - 0.3 * 9.81 * data.time], atol=1e-6)
    assert -0.0102 < data.qpos[0] < -0.01


def test_what_ccp_cannot_pose_is_refused():
    model, data = zoo("pyramidal")
    with pytest.raises(ValueError, match="surface velocity"):
        ccp.mujoco.problem(model, data, rigid=True)
    model.flg_surfacevel = False
    with pytest.raises(ValueError, match="elliptic"):
        ccp.mujoco.problem(model, data, rigid=True)
    for integrator in ("RK4", "discrete"):
        with pytest.raises(ValueError, match=integrator):
            ccp.mujoco.Stepper(*zoo(integrator=integrator)).step()


@pytest.mark.skipif(CAPSTAN is None, reason="this MuJoCo has no capstan friction")
def test_capstan_friction_is_refused():
    weight = '<body><joint type="slide"/><geom size=".1"/><site name="c"/></body>'
    rope = '<spatial stiffness="9" springlength="1">'
    rope += '<site site="a"/><site site="b" capstan=".2"/><site site="c"/></spatial>'
    sites = '<site name="a" pos="1 0 1"/><site name="b" pos="0 0 1"/>'
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody>{sites}{weight}</worldbody><tendon>{rope}</tendon></mujoco>"
    )
    with pytest.raises(ValueError, match="CAPSTAN"):
        ccp.mujoco.problem(model, mujoco.MjData(model))
