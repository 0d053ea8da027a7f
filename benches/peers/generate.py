#!/usr/bin/env python3
"""Simulates piles and a tower with `ccp simulate`, and saves each one's last step as an FCLIB file.

  FOLDER/large     twelve Coulomb problems, for `race.py large` and `race.py anytime`
  FOLDER/rolling   a pile of spheres with rolling friction, for `race.py rolling`

A name that ends in `_v` is at velocity level, as Siconos poses a step: only the closed contacts, with
b = 0, so a solution exists. The others have gaps and overlaps, and may have none. Files that exist are kept.
"""

from __future__ import annotations

import argparse
import json
import math
import shutil
import tempfile
from pathlib import Path

import contact
import h5py
import numpy as np
import product
import scipy.sparse as sp

FOLDER = Path("target/problems")
STEP = 0.002  # s
RADIUS = 0.05  # m, of the largest sphere
DENSITY = 1000.0  # kg/m³
SETTLING = 0.6  # s, after the top layer has landed
SWEEPS = 100  # of each step
# m/s. Undoing overlaps any faster pushes a jammed pile against its walls, and leaves no solution.
RECOVERY_SPEED = 1e-3
CLOSED_GAP = 2e-4 * RADIUS
ROLLING_ARM = 0.1 * RADIUS  # mu_r, in m

SPHERES: list[dict] = [{"sphere": {"radius": share * RADIUS}} for share in (0.8, 0.9, 1.0)]
SOUP: list[dict] = [
    SPHERES[0],
    {"box": {"size": [1.4 * RADIUS, 1.1 * RADIUS, 0.8 * RADIUS]}},
    {"capsule": {"radius": 0.5 * RADIUS, "length": RADIUS}},
    {"ellipsoid": {"radii": [RADIUS, 0.8 * RADIUS, 0.6 * RADIUS]}},
]
FLOOR = {"plane": {"normal": [0, 0, 1]}}


def rocks(seed: int) -> list[dict]:
    """Eight hulls, each of twelve random points on an ellipsoid."""
    points = np.random.default_rng(seed).normal(size=(8, 12, 3))
    points *= RADIUS * np.array([1, 0.9, 0.8]) / np.linalg.norm(points, axis=2, keepdims=True)
    return [{"hull": {"points": corners.tolist()}} for corners in points]


def scene(mu: float, duration: float, seed: int, **contents: object) -> dict:
    return {
        "format": "ccp-scene",
        "version": 3,
        "accuracy": 0,
        "step": STEP,
        "duration": STEP * math.ceil(duration / STEP),
        "seed": seed,
        "max_recovery_speed": RECOVERY_SPEED,
        "model": "coulomb",
        "solver": "pgs",
        "tol": 0,
        "max_iter": SWEEPS,
        "materials": {"default": {"mu": mu}},
        **contents,
    }


def pile(shapes: list[dict], count: int, mu: float, seed: int) -> dict:
    """Bodies that fall from a cube-shaped lattice into a bin."""
    spacing = 2.2 * RADIUS
    width = spacing * math.ceil(math.cbrt(count))
    walls = [
        {"shape": {"plane": {"normal": [-x, -y, 0]}}, "position": [0.5 * width * x, 0.5 * width * y, 0]}
        for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    fill = {
        "count": count,
        "bodies": [{"shape": shape, "density": DENSITY} for shape in shapes],
        "spacing": spacing,
        "jitter": 0.1 * RADIUS,
        "width": [width, width],
        "tumble": True,
    }
    container = {"shape": {"compound": {"parts": [{"shape": FLOOR}, *walls]}}}
    # The pile ends at about half of the lattice's height.
    return scene(mu, math.sqrt(width / 9.81) + SETTLING, seed, bodies=[container], fills=[fill])


def tower(count: int, mu: float, seed: int) -> dict:
    """A round wall of bricks in running bond, just after it was built."""
    length, depth, height, per_course = 0.4, 0.15, 0.1, 12
    radius = 0.5 * depth + 0.51 * length / math.tan(math.pi / per_course)
    errors = np.random.default_rng(seed).uniform(-0.002, 0.002, count)

    def brick(index: int) -> dict:
        course, place = divmod(index, per_course)
        angle, distance = 2 * math.pi * (place + course % 2 / 2) / per_course, radius + errors[index]
        return {
            "shape": {"box": {"size": [depth, length, height]}},
            "density": 2 * DENSITY,
            "position": [distance * math.cos(angle), distance * math.sin(angle), (course + 0.5) * height],
            "rotation": {"axis": [0, 0, 1], "degrees": math.degrees(angle)},
        }

    return scene(mu, 50 * STEP, seed, bodies=[*map(brick, range(count)), {"shape": FLOOR}])


def last_step(spec: dict) -> contact.Problem:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "scene.json"), Path(folder, "out")
        source.write_text(json.dumps(spec))
        product.run("simulate", source, "--save-step", "last", "--format", "hdf5", "--frames", 1, "--out", out)
        (saved,) = out.glob("problems/*.hdf5")
        return contact.load(saved)


def at_velocity_level(problem: contact.Problem) -> contact.Problem:
    closed = problem.b[:: problem.dim] * STEP <= CLOSED_GAP
    D = problem.D[:, np.repeat(closed, problem.dim)]
    return contact.Problem(problem.dim, problem.mu[closed], None, problem.M, D, problem.k, np.zeros(D.shape[1]))


def with_rolling(problem: contact.Problem) -> contact.Problem:
    """Adds two rolling rows to each contact of a pile of spheres, whose bodies list translation first."""
    count, entries = len(problem.mu), problem.D.tocoo()
    dof, (index, axis), value = entries.row, np.divmod(entries.col, 3), entries.data
    # A tangent's torque on a sphere lies along the other tangent, and points the same way on both
    # spheres. A rolling impulse is that direction on one of them, and its opposite on the other.
    torque = (axis > 0) & (dof % 6 >= 3)
    body, row = dof[torque] // 6, 5 * index[torque] + 2 + axis[torque]
    _, pair = np.unique(np.column_stack([body, row]), axis=0, return_inverse=True)
    arm = np.sqrt(np.bincount(pair.ravel(), value[torque] ** 2))[pair.ravel()]
    first_body = np.full(count, problem.D.shape[0])
    np.minimum.at(first_body, index[torque], body)
    rolling = np.where(body == first_body[index[torque]], 1, -1) * value[torque] / arm
    places = (np.r_[dof, dof[torque]], np.r_[5 * index + axis, row])
    D = sp.csc_matrix((np.r_[value, rolling], places), (problem.D.shape[0], 5 * count))
    b = np.column_stack([problem.b.reshape(-1, 3), np.zeros((count, 2))]).ravel()
    return contact.Problem(5, problem.mu, None, problem.M, D, problem.k, b, mu_r=np.full(count, ROLLING_ARM))


def save(problem: contact.Problem, path: Path) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with h5py.File(draft, "w") as file:
            root = file.create_group("fclib_global" if problem.mu_r is None else "fclib_global_rolling")
            root["spacedim"] = np.array([problem.dim], np.int32)
            for name, matrix in (("M", problem.M), ("H", problem.D)):
                sizes = {"m": matrix.shape[0], "n": matrix.shape[1], "nz": -1, "nzmax": matrix.nnz}
                for key, values in (sizes | {"p": matrix.indptr, "i": matrix.indices}).items():
                    root[f"{name}/{key}"] = np.array(values, np.int32, ndmin=1)
                root[f"{name}/x"] = matrix.data
            for name, vector in (("f", problem.k), ("w", problem.b), ("mu", problem.mu), ("mu_r", problem.mu_r)):
                if vector is not None:
                    root[f"vectors/{name}"] = vector
        shutil.move(draft, path)
    print(f"{path}: {len(problem.mu)} contacts", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives another set")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of bodies")
    args = parser.parse_args()
    if not args.scale >= 0.01:
        parser.error("--scale must be at least 0.01")
    thousand, seed = round(1000 * args.scale), args.seed
    scenes = {
        "spheres_1k_mu8": pile(SPHERES, thousand, 0.8, seed),
        "spheres_2k_mu3": pile(SPHERES, 2 * thousand, 0.3, seed),
        "spheres_6k_mu5": pile(SPHERES, 6 * thousand, 0.5, seed),
        "soup_1k_mu5": pile(SOUP, thousand, 0.5, seed),
        "rocks_1k_mu10": pile(rocks(seed), thousand, 1.0, seed),
        "tower_600_mu8": tower(round(0.6 * thousand), 0.8, seed),
    }
    for name, spec in scenes.items():
        with_gaps, closed = (args.folder / "large" / f"{name}{suffix}.hdf5" for suffix in ("", "_v"))
        if not with_gaps.exists():
            save(last_step(spec), with_gaps)
        if not closed.exists():
            save(at_velocity_level(contact.load(with_gaps)), closed)
    rolling = args.folder / "rolling" / "spheres_2k_mu3_v.hdf5"
    if not rolling.exists():
        save(with_rolling(contact.load(args.folder / "large" / rolling.name)), rolling)


if __name__ == "__main__":
    main()
