"""The least and the greatest thrust of a semicircular masonry arch, beside Heyman's mechanisms.

usage: arch_thrust.py FIGURE
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import ccp

BLOCKS = 60
JOINTS = np.linspace(0, np.pi, BLOCKS + 1)  # their angles from the right springing


def centre(radii: tuple[float, float], start: float, end: float) -> np.ndarray:
    """The centre of mass of the ring between two angles."""
    (inner, outer), half = radii, (end - start) / 2
    distance = 2 / 3 * (outer**3 - inner**3) / (outer**2 - inner**2) * np.sinc(half / np.pi)
    return distance * np.array([np.cos(start + half), np.sin(start + half)])


def arch(radii: tuple[float, float]) -> ccp.Problem:
    """An arch at rest that weighs 1. Each joint has a contact at either face, too rough to slide."""
    D = np.zeros((BLOCKS, 3, BLOCKS + 1, 2, 2))
    for joint, angle in enumerate(JOINTS):
        radial, normal = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        for block, sign in [(joint, 1), (joint - 1, -1)]:
            for face, radius in enumerate(radii if 0 <= block < BLOCKS else ()):
                x, y = radius * radial - centre(radii, *JOINTS[block : block + 2])
                for row, (a, b) in enumerate([normal, radial]):
                    D[block, :, joint, face, row] = sign * np.array([a, b, x * b - y * a])
    masses, weights = np.tile([1, 1, 0.01], BLOCKS) / BLOCKS, np.tile([0, -1, 0], BLOCKS) / BLOCKS
    return ccp.Problem(M=masses, D=D.reshape(3 * BLOCKS, -1), k=weights, b=np.zeros(4 * BLOCKS + 4), mu=10, dim=2)


def thrusts(radii: tuple[float, float]) -> tuple[float, float]:
    """The range of the horizontal force on the right abutment, over the arch's weight."""
    problem = arch(radii)
    weights = np.zeros(problem.rows)
    weights[[1, 3]] = -1
    return ccp.impulse_range(problem, ccp.solve(problem), weights)


def heyman(radii: tuple[float, float]) -> tuple[float, float]:
    """The same from the balance of the piece between two hinges, at the worst pair of joints.

    Under the least thrust the arch hinges at its outer face near the crown, and at its inner face further down.
    Under the greatest it is the other way round.
    """

    def moment(radius: float, angle: float) -> float:
        """Of the weight between a joint and the crown, about a point of that joint."""
        return (0.5 - angle / np.pi) * (radius * np.cos(angle) - centre(radii, angle, np.pi / 2)[0])

    def hinged(upper: float, lower: float) -> list[float]:
        half = JOINTS[: BLOCKS // 2 + 1]
        pairs = [(a, b, upper * np.sin(a) - lower * np.sin(b)) for a in half for b in half if b < a]
        return [(moment(lower, b) - moment(upper, a)) / rise for a, b, rise in pairs if rise > 1e-9]

    return max(hinged(radii[1], radii[0])), min(hinged(*radii))


ratios = np.linspace(0.11, 0.3, 11)  # the thickness over the radius of the centre line
found, expected = (np.array([way((1 - t / 2, 1 + t / 2)) for t in ratios]) for way in (thrusts, heyman))
print(f"at t/R = {ratios[0]} the thrust is from {found[0, 0]:.4f} to {found[0, 1]:.4f} of the weight")
print(f"the largest difference from Heyman's is {np.abs(found - expected).max():.0e}")

figure, axes = plt.subplots(figsize=(5, 3.2), layout="constrained")
axes.fill_between(ratios, *expected.T, color="lightgrey", label="Heyman's range")
axes.plot(np.repeat(ratios, 2), found.ravel(), "o", markersize=4, label="ccp.impulse_range")
axes.set(xlabel="thickness / radius", ylabel="thrust / weight")
axes.legend(loc="upper left")
figure.savefig(sys.argv[1], dpi=120)
