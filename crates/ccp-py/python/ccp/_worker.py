"""The process of one run of a suite."""

from __future__ import annotations

import contextlib
import json
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import _core

# The process imports from where its parent does, so that both have the same ccp.
PROGRAM = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); import ccp._worker; ccp._worker.main(sys.argv[2])"


def search_path() -> list[str]:
    return [str(Path(folder).absolute()) for folder in sys.path]


@contextlib.contextmanager
def command(lineup: bytes, callers_path: list[str]) -> Iterator[list[str]]:
    """The command that starts a run with these pickled solvers, whose modules may be on the caller's path."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "solvers").write_bytes(lineup)
        yield [sys.executable, "-c", PROGRAM, json.dumps(search_path() + callers_path), str(Path(folder, "solvers"))]


def run_job(job: str, lineup: bytes, callers_path: list[str]) -> str:
    """What an executor runs."""
    with command(lineup, callers_path) as words:
        return _core.run_job(job, words)


def main(solvers: str) -> None:
    lineup = pickle.loads(Path(solvers).read_bytes())
    lineup.warm_up()
    _core.serve(lineup)
