"""A rubber pad with a curved sole, pressed and sheared on a floor: rubber_pad.py OUT.npz."""

from __future__ import annotations

import sys

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

import ccp

COLUMNS, ROWS, SIZE = 24, 6, 0.004  # square elements, and their side in m
YOUNG, POISSON, DENSITY = 5e6, 0.3, 1100.0
STEP, MU, RADIUS = 0.01, 0.6, 1.0


def element() -> NDArray[np.float64]:
    """The stiffness of a bilinear square in plane strain, by Gauss's rule."""
    lame, shear = YOUNG * POISSON / (1 + POISSON) / (1 - 2 * POISSON), YOUNG / 2 / (1 + POISSON)
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    slopes = corners * (1 + corners * corners[:, None] / np.sqrt(3))[:, :, ::-1] / 4
    pairs = np.einsum("gai,gbj->aibj", slopes, slopes)
    along = np.einsum("akbk,ij->aibj", pairs, np.eye(2))
    return np.asarray(lame * pairs + shear * (pairs.transpose(0, 3, 2, 1) + along)).reshape(8, 8)


# What a finite-element code provides: the mass and the stiffness. Node i has the rows 2i and 2i + 1.
nodes = np.arange((COLUMNS + 1) * (ROWS + 1)).reshape(COLUMNS + 1, ROWS + 1)
elements = np.stack([nodes[i : i + COLUMNS, j : j + ROWS].ravel() for i, j in np.ndindex(2, 2)], axis=1)
dofs = (2 * elements[:, :, None] + np.arange(2)).reshape(-1, 8)
places = np.repeat(dofs, 8, axis=1).ravel(), np.tile(dofs, 8).ravel()
stiffness = sp.csc_array((np.tile(element().ravel(), len(dofs)), places))
mass = sp.diags_array(np.bincount(dofs.ravel()) * DENSITY * SIZE**2 / 4)
force = np.zeros((nodes.size, 2))
force[nodes[:, -1]] = np.array([1200.0, -4000.0]) / (COLUMNS + 1)  # N for each metre of depth

# Each node of the sole may touch the floor. Its normal is y, and its tangent x.
sole = nodes[:, 0]
touched = np.column_stack([2 * sole + 1, 2 * sole]).ravel()
D = sp.csc_array((np.ones(len(touched)), (touched, np.arange(len(touched)))), shape=(2 * nodes.size, len(touched)))
gaps = (SIZE * (np.arange(COLUMNS + 1) - COLUMNS / 2)) ** 2 / (2 * RADIUS)
b = np.column_stack([gaps / STEP, np.zeros_like(gaps)]).ravel()

problem = ccp.Problem(M=mass + STEP**2 * stiffness, D=D, k=STEP * force.ravel(), b=b, mu=MU, dim=2, model="coulomb")
problem.save(sys.argv[1])
solution = ccp.solve(problem)
pressure = solution.impulses[::2] / STEP / SIZE
print(f"{solution.status}: {np.count_nonzero(pressure)} nodes touch, with up to {pressure.max() / 1e3:.0f} kPa")
