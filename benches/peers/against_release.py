#!/usr/bin/env python3
"""Which hard problems `auto` solves to 1e-8, beside an earlier build of ccp.

  against_release.py EARLIER_PROGRAM FOLDER... [--seconds 6] [--keep FILE]

Each global problem in the folders, and some dry brick walls, are solved under both models with ten friction
coefficients and in several orders of the contacts. A solve is deterministic, so a limit on its processor time
gives the same outcome on a busy machine. The exit status is 1 if more are lost than chance explains.
"""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import json
import math
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import contact
import numpy as np
import product
import scipy.sparse as sp

TOLERANCE = 1e-8
FEWEST_CONTACTS = 100  # smaller problems are never lost
# Bricks in a course, courses, gravity, and how carelessly they were laid, in metres.
WALLS: dict[str, tuple[int, int, list, float]] = {
    "flat": (10, 14, [0, 0, -9.81], 0),
    "slope": (10, 12, [4, 0, -9], 0),
    "rough": (10, 12, [0, 0, -9.81], 0.01),
}
BRICK = (0.4, 0.2, 0.15)
# Another order of the contacts alone makes either build lose about this share of what it solves.
CHANCE = 0.02


def wall(scratch: Path, length: int, courses: int, gravity: list, error: float) -> contact.Problem:
    """A wall in running bond, as it settles under a simulator with a budget of iterations."""
    bodies: list[dict] = [{"shape": {"plane": {"normal": [0, 0, 1]}}}]
    rng = np.random.default_rng(1)
    for course, place in itertools.product(range(courses), range(length)):
        along, height = 1.005 * BRICK[0] * (place + 0.5 * (course % 2)), (BRICK[2] + error / 100) * (course + 0.5)
        position = [along, error * rng.normal(), height]
        bodies.append({"shape": {"box": {"size": BRICK}}, "density": 2000, "position": position})
    scene = {"format": "ccp-scene", "version": 1, "bodies": bodies, "gravity": gravity, "model": "coulomb"}
    scene |= {"step": 0.005, "duration": 0.025, "solver": "apgs", "tol": 0, "max_iter": 100}
    (scratch / "wall.json").write_text(json.dumps(scene))
    out = Path(tempfile.mkdtemp(dir=scratch))
    product.run("simulate", scratch / "wall.json", "--save-step", 5, "--out", out)
    return contact.load(next(out.rglob("step_*5.json")))


def shuffled(problem: contact.Problem, seed: int) -> contact.Problem:
    order = np.random.default_rng(seed).permutation(len(problem.mu)) if seed else np.arange(len(problem.mu))
    contacts = problem.dim * order[:, None] + np.arange(problem.dim)
    rows = np.r_[contacts.ravel(), problem.contact_rows : len(problem.b)]
    compliance = None if problem.compliance is None else problem.compliance[rows]
    D, b, mu = problem.D.tocsc()[:, rows], problem.b[rows], problem.mu[order]
    return dataclasses.replace(problem, D=D, b=b, mu=mu, compliance=compliance, file_rows=None)


def as_json(problem: contact.Problem) -> str:
    def matrix(given: sp.spmatrix) -> dict:
        entries = given.tocoo()
        return {"shape": given.shape, "rows": entries.row, "cols": entries.col, "values": entries.data}

    bilaterals = len(problem.b) - problem.contact_rows - problem.unilaterals
    data: dict = {"version": 1, "dim": problem.dim, "unilaterals": problem.unilaterals, "bilaterals": bilaterals}
    data |= {"M": matrix(problem.M), "D": matrix(problem.D), "k": problem.k, "b": problem.b, "mu": problem.mu}
    data |= {} if problem.compliance is None else {"compliance": problem.compliance}
    return json.dumps(data, default=np.ndarray.tolist)


def variants(args: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, contact.Problem, str]]:
    given = {path.name: contact.load(path) for path in product.problems_in(args.folders)}
    given |= {f"{name}_wall": wall(scratch, *design) for name, design in WALLS.items()}
    for name, problem in given.items():
        if problem.M is None or not FEWEST_CONTACTS <= len(problem.mu) <= args.most_contacts:
            continue
        for tenths, order, model in itertools.product(range(1, 11), range(args.orders), ("coulomb", "relaxed")):
            label = f"{name} mu={tenths / 10} order={order} {model}"
            if re.search(args.only, label):
                mu = np.full(len(problem.mu), tenths / 10)
                yield label, dataclasses.replace(shuffled(problem, order), mu=mu), model


def seconds_to_solve(program: Path, problem: contact.Problem, model: str, scratch: Path, limit: int) -> float:
    """Processor time of the whole command; infinite unless the answer meets the tolerance."""
    path, out = scratch / "problem.json", scratch / "solution.json"
    path.write_text(as_json(problem))
    out.unlink(missing_ok=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [program, "solve", path, "--model", model, "--threads", "1", "--out", out],
        check=False,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    answer = product.Answer(0, "", json.loads(out.read_text()) if out.exists() else {})
    is_solved = answer.residual(problem, model) <= product.ROUNDING * TOLERANCE
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime if is_solved else math.inf


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seconds", type=int, default=6, help="of processor time for each solve")
    parser.add_argument("--orders", type=int, default=2, help="the first is the file's")
    parser.add_argument("--most-contacts", type=int, default=5000)
    parser.add_argument("--only", default="", help="a regular expression for the variants' names")
    parser.add_argument("--keep", type=Path, help="a file that keeps the earlier build's times between runs")
    args = parser.parse_args()
    kept = json.loads(args.keep.read_text()) if args.keep and args.keep.exists() else {}
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        for label, problem, model in variants(args, Path(scratch)):
            if label not in kept:
                kept[label] = seconds_to_solve(args.earlier, problem, model, Path(scratch), args.seconds)
                if args.keep:
                    args.keep.write_text(json.dumps(kept))
            times.append((kept[label], seconds_to_solve(product.PROGRAM, problem, model, Path(scratch), args.seconds)))
            print(f"{label:48} earlier {times[-1][0]:6.2f} s   now {times[-1][1]:6.2f} s", flush=True)
    ratios = [earlier / now for earlier, now in times if max(earlier, now) < math.inf]
    lost = sum(earlier < math.inf == now for earlier, now in times)
    won = sum(now < math.inf == earlier for earlier, now in times)
    print(f"{len(times)} variants: both solve {len(ratios)}, {won} are won and {lost} are lost")
    print(f"where both do, the earlier build takes {statistics.geometric_mean(ratios):.2f} times as long")
    return int(lost > min(won, CHANCE * len(ratios)))


if __name__ == "__main__":
    sys.exit(main())
