"""A gripper holds a box for a minute, with MuJoCo's contacts and with rigid ones. It prints how far the box creeps."""

from collections.abc import Callable

import mujoco
import numpy as np

import ccp.mujoco

SECONDS = 60
# Elliptic cones with a large impratio are what MuJoCo advises against slip.
GRIPPER = """<mujoco><option cone="elliptic" integrator="implicitfast" impratio="10"/><worldbody>
  <body name="palm" pos="0 0 1"><joint name="lift" type="slide" axis="0 0 1"/>
    <geom type="box" pos="0 0 .1" size=".06 .05 .01" mass="1"/>
    <body pos="-.04 0 0"><joint name="left" type="slide" axis="1 0 0" damping="5"/>
      <geom type="box" size=".01 .05 .05"/></body>
    <body pos=".04 0 0"><joint name="right" type="slide" axis="-1 0 0" damping="5"/>
      <geom type="box" size=".01 .05 .05"/></body></body>
  <body name="box" pos="0 0 1"><freejoint/><geom type="box" size=".03001 .03 .03" mass=".5"/></body></worldbody>
<actuator><motor joint="left"/><motor joint="right"/><position joint="lift" kp="2000" kv="200"/></actuator></mujoco>"""


def creep(model: mujoco.MjModel, data: mujoco.MjData, step: Callable[[], object]) -> float:
    """The box's largest move in the fingers, in metres. They press with 10 N, while the palm goes up and down."""
    heights = []
    while data.time < SECONDS:
        data.ctrl[:] = 10, 10, 0.1 * (1 - np.cos(data.time))
        step()
        heights.append(data.body("box").xpos[2] - data.body("palm").xpos[2])
    return float(np.ptp(heights))


model = mujoco.MjModel.from_xml_string(GRIPPER)
soft, rigid = mujoco.MjData(model), mujoco.MjData(model)
print(f"mj_step: {creep(model, soft, lambda: mujoco.mj_step(model, soft)):.1e} m")
print(f"rigid:   {creep(model, rigid, ccp.mujoco.Stepper(model, rigid, rigid=True).step):.1e} m")
