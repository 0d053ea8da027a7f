#!/usr/bin/env python3
"""Runs a solver of Siconos or Chrono as an external solver of ccp. Run build.sh once first.

  ccp bench PROBLEMS --external 'siconos=benches/peers/adapter.py siconos nsgs' --out out
  ccp compare PROBLEM --external 'chrono=benches/peers/adapter.py chrono BARZILAIBORWEIN' --out out

Each library stops by a measure of its own. So Siconos's tolerance is tightened, and Chrono's
iterations are doubled, until ccp's residual is met. Only the last attempt counts as the solver's time.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import contact
import convex_peers
import siconos_peer


@dataclass
class Request:
    """What ccp asks for, in the environment."""

    model: str = os.environ.get("CCP_MODEL", "")
    residual: str = os.environ.get("CCP_RESIDUAL", "scaled")
    tol: float = float(os.environ.get("CCP_TOL", "1e-8"))
    seconds: float = float(os.environ.get("CCP_TIME_LIMIT", "60"))
    iterations: int | None = int(os.environ.get("CCP_MAX_ITER", "0")) or None

    def require(self, model: str) -> None:
        if self.model not in (model, ""):
            raise ValueError(f"this library solves the {model} model only")


def siconos(problem: contact.Problem, solver: str, request: Request) -> dict[str, object]:
    request.require("coulomb")
    *_, run = siconos_peer.attempts(problem, solver, request.tol, request.seconds, request.residual, request.iterations)
    if run.impulses is None:
        raise ValueError("Siconos crashed or did not return")
    if run.residual == float("inf"):
        raise ValueError("Siconos diverged")
    return {"impulses": run.impulses.tolist(), "seconds": run.seconds, "iterations": run.iterations}


def chrono(problem: contact.Problem, solver: str, request: Request) -> dict[str, object]:
    request.require("relaxed")
    with tempfile.TemporaryDirectory() as folder:
        convex_peers.write_chrono(problem, Path(folder))
        iterations, most = 1, min(request.iterations or 10**8, 10**8)
        while True:
            impulses, seconds = convex_peers.chrono(Path(folder), solver, iterations)
            solved = problem.residual(impulses, "relaxed", request.residual) <= request.tol
            if solved or 2 * seconds > request.seconds or iterations == most:
                return {"impulses": impulses.tolist(), "seconds": seconds, "iterations": iterations}
            iterations = min(2 * iterations, most)


def main() -> None:
    libraries = {"siconos": siconos, "chrono": chrono}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", choices=libraries)
    parser.add_argument("solver", help="Siconos: nsgs, admm+norm, prox+plain, ...; Chrono: PSOR, APGD, ADMM, ...")
    parser.add_argument("problem", type=Path)
    parser.add_argument("solution", type=Path)
    args = parser.parse_args()
    try:
        answer = libraries[args.library](contact.load(args.problem), args.solver, Request())
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing; has build.sh been run?")
    except ValueError as error:
        sys.exit(str(error))
    args.solution.write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
