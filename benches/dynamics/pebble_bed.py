"""Measure the memory and the cost of a `pebble-bed` step at several sizes, on one thread.

    python benches/dynamics/pebble_bed.py --ccp target/release/ccp 3000 30000 300000

The bed starts nearly packed, so that it has about four contacts a pebble from the first step.
Times are the processor time of whole steps; memory is the peak of the process, output included.
"""

import argparse
import csv
import json
import os
import subprocess
import tempfile
from pathlib import Path

STEP = 0.005


def measure(ccp: str, count: int, steps: int, out: Path) -> str:
    changes = [f"count={count}", "looseness=0.02", "model=relaxed", "solver=apgd", f"duration={steps * STEP}"]
    command = [ccp, "simulate", "pebble-bed", "--threads", "1", "--frames", "1", "--out", str(out)]
    child = subprocess.Popen(
        command + [f"--set={change}" for change in changes], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"ccp failed on {count} pebbles")
    seconds = json.loads((out / "summary.json").read_text())["processor_seconds"]
    with (out / "series.csv").open() as series:
        rows = [(int(row["contacts"]), int(row["iterations"])) for row in csv.DictReader(series)]
    contacts = sum(contacts for contacts, _ in rows) / steps
    work = sum(contacts * iterations for contacts, iterations in rows)
    return (
        f"{count:>8} {contacts:>9.0f} {1e3 * seconds / steps:>9.1f} "
        f"{1e9 * seconds / work:>21.1f} {usage.ru_maxrss / 1024:>8.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", type=int, nargs="+", help="numbers of pebbles")
    parser.add_argument("--ccp", default="target/release/ccp")
    parser.add_argument("--steps", type=int, default=40)
    args = parser.parse_args()
    print(" pebbles  contacts   ms/step  ns/contact/iteration  peak MB")
    for count in args.counts:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(args.ccp, count, args.steps, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
