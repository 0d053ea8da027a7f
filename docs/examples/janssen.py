"""Janssen's silo: however deep the grains lie, the floor bears little more than the lowest of them.

The wall creeps upwards, so that its friction points up everywhere, as Janssen assumed.
Run it with: python janssen.py
"""

import numpy as np

import ccp

RADIUS, GRAIN = 0.05, 0.01
COUNTS = (50, 100, 200, 400)


def silo(count: int) -> dict:
    profile = [[RADIUS, -0.1], [RADIUS, 2]]
    grains = [{"shape": {"sphere": {"radius": size * GRAIN}}, "density": 2500} for size in (0.9, 1.1)]
    return {
        "step": 0.004,
        "duration": 2,
        "materials": {"default": {"mu": 0.5}},
        "bodies": [
            {"name": "floor", "shape": {"plane": {"normal": [0, 0, 1]}}},
            {"name": "wall", "shape": {"vessel": {"profile": profile}}, "motion": {"velocity": [0, 0, 0.02]}},
        ],
        "fills": [
            {"count": count, "bodies": grains, "spacing": 2.4 * GRAIN, "jitter": 0.1 * GRAIN, "profile": profile}
        ],
    }


def loads(count: int) -> tuple[float, float, float, float]:
    """The grains' depth in metres, then their weight and its parts on the floor and on the wall, in newtons."""
    stepper = ccp.Stepper(silo(count))
    stepper.step(500)
    late = stepper.series[-200:]
    depth = 2 * np.average(stepper.positions[:, 2], weights=stepper.masses)
    return depth, 9.81 * stepper.masses.sum(), -late["floor_fz"].mean(), -late["wall_fz"].mean()


if __name__ == "__main__":
    print("depth   weight    floor     wall")
    for count in COUNTS:
        print("{:5.2f} {:8.2f} {:8.2f} {:8.2f}".format(*loads(count)))
