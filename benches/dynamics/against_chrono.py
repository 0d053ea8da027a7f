"""Time a whole step of the `fill` scene in ccp and in Project Chrono, on one thread each.

Run it with a Python that has pychrono:

    python benches/dynamics/against_chrono.py --ccp target/release/ccp 1000 16000

Both start from the same sphere positions. Times are the
processor time of the steps alone.
Penetration is measured here from the positions, in the same way for both.
"""

import argparse
import itertools
import json
import math
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pychrono as chrono

SAMPLES = 50
SOLVERS = {"psor": "Type_PSOR", "bb": "Type_BARZILAIBORWEIN", "apgd": "Type_APGD"}
# Chrono's default envelope is 0.03 m a shape; ours is 0.05 m a pair, plus a step's travel.
ENVELOPE = 0.03
WALL = 2.0

Positions = list[list[float]]


@dataclass
class Run:
    seconds_per_step: float
    contacts: int
    penetrations: list[float]


def penetration(centres: Positions, radius: float, width: float) -> float:
    """The deepest overlap of two spheres, or of a sphere and the bin."""
    nearest = math.inf
    cells: dict[tuple[int, ...], Positions] = {}
    for centre in centres:
        cell = tuple(math.floor(at / (2 * radius)) for at in centre)
        for near in itertools.product(*(range(at - 1, at + 2) for at in cell)):
            for other in cells.get(near, []):
                nearest = min(nearest, math.dist(centre, other))
        cells.setdefault(cell, []).append(centre)
    to_wall = min(min(z, width / 2 - abs(x), width / 2 - abs(y)) for x, y, z in centres)
    return max(2 * radius - nearest, radius - to_wall, 0.0)


def simulate(ccp: str, count: int, out: Path, *flags: str) -> None:
    command = [ccp, "simulate", "fill", "--set", f"count={count}", "--threads", "1", "--out", str(out)]
    subprocess.run([*command, *flags], check=True, capture_output=True)


def frame_centres(path: Path, count: int) -> Positions:
    numbers = path.read_text().split('Name="position"')[1].splitlines()[1]
    values = [float(word) for word in numbers.split()[: 3 * count]]
    return [values[first : first + 3] for first in range(0, len(values), 3)]


def run_ccp(ccp: str, count: int, duration: float, out: Path) -> tuple[Run, dict[str, Any], Positions]:
    simulate(ccp, count, out, "--frames", str(SAMPLES), "--set", f"duration={duration}")
    scene = json.loads((out / "scene-as-run.json").read_text())
    summary = json.loads((out / "summary.json").read_text())
    fill = scene["fills"][0]
    radius = fill["bodies"][0]["shape"]["sphere"]["radius"]
    frames = [frame_centres(path, count) for path in sorted((out / "frames").iterdir())]
    depths = [penetration(centres, radius, fill["width"][0]) for centres in frames[1:]]
    seconds = summary["processor_seconds"] / summary["steps"]
    return Run(seconds, summary["max_contacts"], depths), scene, frames[0]


def build_chrono(scene: dict[str, Any], start: Positions, solver: str, collision: str) -> tuple[Any, list[Any]]:
    fill = scene["fills"][0]
    radius, mass = fill["bodies"][0]["shape"]["sphere"]["radius"], fill["bodies"][0]["mass"]
    method, iterations, start_from = solver.split(":")
    chrono.ChCollisionModel.SetDefaultSuggestedEnvelope(ENVELOPE)
    system = chrono.ChSystemNSC()
    system.SetCollisionSystemType(getattr(chrono.ChCollisionSystem, f"Type_{collision.upper()}"))
    system.SetNumThreads(1, 1, 1)
    system.SetGravitationalAcceleration(chrono.ChVector3d(0, 0, -9.81))
    system.SetMaxPenetrationRecoverySpeed(1.0)
    system.SetSolverType(getattr(chrono.ChSolver, SOLVERS[method]))
    system.GetSolver().AsIterative().SetMaxIterations(int(iterations))
    system.GetSolver().AsIterative().EnableWarmStart(start_from == "warm")
    material = chrono.ChContactMaterialNSC()
    material.SetFriction(scene["materials"]["default"]["mu"])

    width, height = fill["width"][0], max(z for _, _, z in start) + 4 * radius
    outer, offset = width + 2 * WALL, (width + WALL) / 2
    walls = [((outer, outer, WALL), (0, 0, -WALL / 2))]
    walls += [((WALL, outer, height), (side * offset, 0, height / 2)) for side in (-1, 1)]
    walls += [((outer, WALL, height), (0, side * offset, height / 2)) for side in (-1, 1)]
    for size, centre in walls:
        wall = chrono.ChBodyEasyBox(*size, 1.0, False, True, material)
        wall.SetPos(chrono.ChVector3d(*centre))
        wall.SetFixed(True)
        system.Add(wall)
    spheres = []
    for position in start:
        sphere = chrono.ChBodyEasySphere(radius, mass / (4 / 3 * math.pi * radius**3), False, True, material)
        sphere.SetPos(chrono.ChVector3d(*position))
        system.Add(sphere)
        spheres.append(sphere)
    return system, spheres


def run_chrono(scene: dict[str, Any], start: Positions, solver: str, collision: str) -> Run:
    system, spheres = build_chrono(scene, start, solver, collision)
    fill, steps = scene["fills"][0], round(scene["duration"] / scene["step"])
    run = Run(0.0, 0, [])
    for step in range(1, steps + 1):
        began = time.process_time()
        system.DoStepDynamics(scene["step"])
        run.seconds_per_step += (time.process_time() - began) / steps
        run.contacts = max(run.contacts, system.GetNumContacts())
        if step % (steps // SAMPLES) == 0:
            centres = [[at.x, at.y, at.z] for at in (sphere.GetPos() for sphere in spheres)]
            radius = fill["bodies"][0]["shape"]["sphere"]["radius"]
            run.penetrations.append(penetration(centres, radius, fill["width"][0]))
    return run


def report(count: int, name: str, run: Run, ours: Run) -> None:
    print(
        f"{count:>7} {name:<20} {1e3 * run.seconds_per_step:>9.2f} "
        f"{run.seconds_per_step / ours.seconds_per_step:>6.1f} {run.contacts:>9} "
        f"{max(run.penetrations):>10.1e} {statistics.mean(run.penetrations):>10.1e} {run.penetrations[-1]:>10.1e}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", type=int, nargs="+", help="numbers of spheres, 100 or more")
    parser.add_argument("--ccp", default="target/release/ccp")
    parser.add_argument(
        "--solvers", nargs="+", default=["psor:50:cold", "psor:50:warm"], help="psor|bb|apgd:ITERATIONS:warm|cold"
    )
    parser.add_argument("--duration", type=float, default=5.0, help="seconds, in multiples of 0.5")
    parser.add_argument("--collision", choices=["bullet", "multicore"], default="bullet")
    args = parser.parse_args()
    print("spheres program                ms/step  ratio  contacts  penetration (m): max, mean, last")
    for count in args.counts:
        with tempfile.TemporaryDirectory() as folder:
            ours, scene, start = run_ccp(args.ccp, count, args.duration, Path(folder))
        report(count, "ccp", ours, ours)
        for solver in args.solvers:
            report(count, f"chrono {solver}", run_chrono(scene, start, solver, args.collision), ours)


if __name__ == "__main__":
    main()
