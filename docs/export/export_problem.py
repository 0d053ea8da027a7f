"""Export the last solved problem of a pychrono NSC system, with its friction file."""

from __future__ import annotations

import os

import pychrono as ch

TANGENT, BILATERAL, UNILATERAL = -1.0, -2.0, -3.0


def _project(descriptor: ch.ChSystemDescriptor, values: list[float]) -> list[float]:
    vec = ch.ChVectorDynamicd(len(values))
    for i, x in enumerate(values):
        vec.SetItem(i, x)
    descriptor.ConstraintsProject(vec)
    return [vec.GetItem(i) for i in range(len(values))]


def row_codes(system: ch.ChSystem) -> list[float]:
    """One code per row: mu on a normal row, then -1, -1; -2 bilateral; -3 unilateral.

    pychrono hides the constraint objects, so the sets are found by projecting probe vectors.
    """
    descriptor = system.GetSystemDescriptor()
    rows, contacts = descriptor.CountActiveConstraints(), system.GetNumContacts()
    if system.GetContactContainer().GetNumConstraints() != 3 * contacts:
        raise ValueError("rolling or spinning friction is not supported")
    first = rows - 3 * contacts  # contact rows come last
    saved = ch.ChVectorDynamicd(rows)
    descriptor.FromConstraintsToVector(saved)
    big = 1e30
    low = _project(descriptor, [-big] * first + [-big, 0.0, 0.0] * contacts)
    high = _project(descriptor, [big] * first + [1.0, 1e9, 0.0] * contacts)
    apex = _project(descriptor, [0.0] * first + [-1e-12, 0.0, 0.0] * contacts)
    descriptor.FromVectorToConstraints(saved)
    if any(apex[first:]):
        raise ValueError("cohesion is not supported")
    codes = []
    for lo, hi in zip(low[:first], high[:first], strict=True):
        if hi != big or lo not in (-big, 0.0):
            raise ValueError("box-bounded rows are not supported")
        codes.append(BILATERAL if lo else UNILATERAL)
    for i in range(first, rows, 3):
        codes += [high[i + 1] / high[i], TANGENT, TANGENT]
    return codes


def export(system: ch.ChSystem, folder: str, prefix: str = "problem") -> None:
    """Call after DoStepDynamics."""
    codes = row_codes(system)
    os.makedirs(folder, exist_ok=True)
    system.GetSystemDescriptor().WriteMatrixBlocks(folder, prefix)
    with open(os.path.join(folder, prefix + "_fric.dat"), "w") as out:
        out.writelines(f"{code:.12g}\n" for code in codes)
