#!/usr/bin/env python3
"""Times a gradient beside a solve to 1e-8 under both models, and beside diffcp under the relaxed one.

usage: gradients.py [--peer-contacts MOST] PROBLEM...

A gradient is `derivative` and one `vjp` of the velocities. `exists` and `redundant` are timed apart. Times are
processor times from Python, the best of a few, and `seconds` is the solve without the call around it.
diffcp solves with Clarabel, and its gradient is LSQR's.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import ccp

SPELL = 0.5  # s


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    best, began = np.inf, time.process_time()
    while time.process_time() - began < SPELL:
        start = time.process_time()
        result = work()
        best = min(best, time.process_time() - start)
    return result, best


def peer(problem: Any, weights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """diffcp's gradient by k, and the times of its solve and of that gradient.

    It minimizes t − kᵀv with t ≥ ½vᵀMv as one more cone, since its derivatives take no quadratic cost.
    """
    import diffcp

    contacts, dofs = problem.contact_rows, len(problem.k)
    kinds = [(law["kind"], rows) for law, rows in zip(problem.constraints, problem.constraint_rows, strict=True)]
    joints, limits = ([rows[0] for kind, rows in kinds if kind == name] for name in ("bilateral", "unilateral"))
    order, scale = np.array([*joints, *limits, *contacts.ravel()]), np.ones(problem.rows)
    scale[contacts[:, 1:]] = problem.mu[:, None]
    root = sp.diags(np.sqrt(2 * problem.M.diagonal()))
    A = -sp.bmat([[(sp.diags(scale) @ problem.D.T).tocsr()[order], None], [None, np.ones((2, 1))], [root, None]])
    b, c = np.concatenate([(scale * problem.b)[order], [1, -1], np.zeros(dofs)]), np.append(-problem.k, 1)
    cones = {"z": len(joints), "l": len(limits), "q": [problem.dim] * problem.contacts + [dofs + 2]}
    solve = diffcp.solve_and_derivative
    (*_, adjoint), solving = timed(lambda: solve(sp.csc_matrix(A), b, c, cones, solve_method="Clarabel"))
    (*_, by_c), seconds = timed(lambda: adjoint(np.append(weights, 0), 0 * b, 0 * b))
    return -by_c[:dofs], solving, seconds


def measure(path: Path, model: str, peer_contacts: int) -> str:
    problem: Any = ccp.load(path).replace(model=model)
    solution, solving = timed(lambda: ccp.solve(problem, history=False, threads=1, time_limit=10))
    line = f"{path.name[:24]:24} {problem.contacts:8} {model:8}"
    if not solution.converged:
        return f"{line} {solution.status}"
    weights = np.random.default_rng(1).normal(size=problem.rows if problem.k is None else len(problem.k))
    gradient, seconds = timed(lambda: ccp.derivative(problem, solution).vjp(velocities=weights))
    derivative, start = ccp.derivative(problem, solution), time.process_time()
    flags = f"{derivative.exists!s:6} {derivative.redundant!s:9} {1e3 * (time.process_time() - start):9.3f}"
    own = min(solution.seconds, solving)
    line += f" {1e3 * solving:9.3f} {1e3 * own:9.3f} {1e3 * seconds:9.3f} {seconds / solving:6.2f} {flags}"
    is_plain = problem.k is not None and problem.compliance is None and len(problem.k) == problem.M.nnz
    if model == "relaxed" and is_plain and problem.contacts <= peer_contacts:
        theirs, solving, seconds = peer(problem, weights)
        distance = np.linalg.norm(theirs - gradient.k) / np.linalg.norm(weights / problem.M.diagonal())
        line += f" {1e3 * solving:9.2f} {1e3 * seconds:9.2f} {distance:9.1e}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="+", type=Path)
    parser.add_argument("--peer-contacts", type=int, default=10_000, help="the most on which diffcp runs")
    args = parser.parse_args()
    print("Times are in ms. The last column is the distance between the two gradients, over that without contacts.")
    ours = "problem                  contacts model        solve   seconds  gradient  ratio exists redundant      both"
    print(ours, "   diffcp  gradient  distance")
    for path in args.problems:
        for model in ("relaxed", "coulomb"):
            print(measure(path, model, args.peer_contacts), flush=True)


if __name__ == "__main__":
    main()
