import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ccp


@pytest.fixture(autouse=True)
def desk(data, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(data)
    monkeypatch.chdir(tmp_path)


def test_the_example_function_converges(root, tmp_path):
    script = root / "docs/examples/python_function.py"
    subprocess.run([sys.executable, script, "data/resting_cube.json", "out"], check=True)
    rows = csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines())
    assert {row["solver"]: row["status"] for row in rows} == {"auto": "converged", "mine": "converged"}


@pytest.mark.parametrize("name", ["sliding.json", "ball_2d.json", "joint_limit", "ball_and_pendulum"])
def test_the_example_command_converges(root, name):
    command = [sys.executable, root / "docs/examples/external_command.py", "{problem.mat}", "{solution}"]
    solution = ccp.solve(f"data/{name}", ccp.External("mine", command), model="coulomb", tol=1e-2)
    assert (solution.status, solution.iterations) == ("converged", 5000)


def test_the_stubs_match_the_native_module():
    stubs = (Path(ccp.__file__).parent / "_core.pyi").read_text()
    declared = re.findall(r"(?m)^(?:def |class )?([A-Za-z]\w*)[:(]", stubs)
    assert sorted(declared) == sorted(ccp._core.__all__)
