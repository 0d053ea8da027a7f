#!/usr/bin/env python3
"""Compiles and runs every program and command in the README and docs/, each page in an empty folder.

It uses the `dev` build, and the package `ccp` of the Python that runs it. A block that cannot run starts with a
comment "Not run in CI: REASON"; the same words in the text exempt a whole page. A command that is to fall short
ends in "# exit status 1". What a fragment takes for granted is in .ci/docs/given.toml.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parents[2]
GIVEN = tomllib.loads((ROOT / ".ci/docs/given.toml").read_text())
MARK = re.compile(r"Not run in CI: \w")
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$|^    (ccp [^\n]*)")
SHORT = "# exit status 1"
NO_PROGRAMS = ("text", "json", "toml", "latex")
# Cargo's flag for the features that .ci/run builds with. The GPU's page runs only with them.
FEATURES = os.environ.get("CCP_FEATURES", "").split()
EXAMPLE = "crates/ccp-bench/examples/own_solver.rs"


def blocks(page: str) -> list[tuple[str, str]]:
    return [("sh", command) if command else (language, code) for language, code, command in BLOCK.findall(page)]


def is_exempt(code: str, name: str) -> bool:
    """Today's marks also hold for an earlier release's block that has the same longest line."""
    today = (ROOT / name).read_text() if (ROOT / name).exists() else ""
    marked = [text.splitlines()[1:] for _, text in blocks(today) if MARK.search(text)]
    return bool(MARK.search(BLOCK.sub("", today))) or any(max(lines, key=len) in code for lines in marked)


def falls_short(command: str, name: str) -> bool:
    """Today's marks also hold for the same command of an earlier release."""
    today = (ROOT / name).read_text() if (ROOT / name).exists() else ""
    return command.endswith(SHORT) or bool(re.search(f"(?m)^{re.escape(command)} +{SHORT}$", today))


def shell(script: str, status: int = 0) -> None:
    print("$", script, flush=True)
    if (found := subprocess.run(["bash", "-ec", script], check=False).returncode) != status:
        sys.exit(f"expected exit status {status}, found {found}")


def rust(source: str, flags: str) -> None:
    Path("main.rs").write_text(source)
    shell(f"rustc --edition 2024 -A unused $CCP_CRATES {flags} main.rs -o main")


def run_block(language: str, code: str, name: str, names: dict[str, Any]) -> None:
    if language == "sh":
        for command in code.replace("\\\n", "").splitlines():
            shell(command, int(falls_short(command, name)))
    elif language == "python":
        exec(code, names)
        for test in re.findall(r"(?m)^def (test_\w+)", code):
            names[test]()
    elif language == "rust":
        has_tests = "#[test]" in code
        body = code if has_tests or "fn main" in code else GIVEN["rust_main"].replace("CODE", code)
        rust(GIVEN["rust_items"] + body, "--test" * has_tests)
        shell("./main")
    elif language == "c":
        Path("step.c").write_text(code)
        shell("cc -Wall -Werror -Icrates/ccp-c/include step.c $CCP_BUILD/libccp_c.a -lm && ./a.out")
    elif language == "matlab":
        Path("step.m").write_text(code)
        shell("octave --no-gui --quiet step.m")
    elif language not in NO_PROGRAMS:
        sys.exit(f"cannot run a block of {language!r}; name its language, or mark it")


def run_page(source: Path, name: str) -> None:
    page, names = (source / name).read_text(), dict[str, Any]()
    for link, target in {"data": source, "docs": source, "crates": ROOT, "benches": ROOT}.items():
        Path(link).symlink_to(target / link)
    for language, code in blocks(page):
        if file := GIVEN["saved_as"].get(language):
            Path(file).write_text(code)
    for language, code in blocks(page):
        if is_exempt(code, name):
            continue
        if "--example own_solver" in code:
            rust((source / EXAMPLE).read_text(), "-O")
        for given in (given for given in GIVEN["given"] if given["for"] in code):
            shell(given.get("sh", ":"))
            code = given.get(language, "") * (language != "sh") + code
        run_block(language, code, name, names)
    for example in re.findall(r"\]\((examples/\w+\.py)\)", page):
        if not any(example in code for _, code in blocks(page)):
            shell(f"python3 docs/{example} {GIVEN['arguments'].get(example, '')}")
    for file in re.findall(r"[`{](out/[^`}]+)[`}]", page):
        shell(f"test -s {file}")


def built_crates() -> dict[str, str]:
    """Builds what the tests build, so that nothing is compiled twice."""
    command = ["cargo", "build", "--quiet", "--locked", "--lib", "--tests", "--message-format=json", *FEATURES]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    files = ((message["target"]["name"], file) for message in messages for file in message.get("filenames", []))
    return {
        name: file for name, file in files if file.endswith(".rlib") and re.match("ccp_|proptest$|serde_json$", name)
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", nargs="*", help="such as docs/python.md; all by default")
    parser.add_argument("--release", metavar="COMMIT", help="take the docs of this commit, and today's code")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        run_page(args.inside, *args.pages)
        return 0
    crates, scratch = built_crates(), tempfile.TemporaryDirectory()
    source, build = Path(scratch.name) if args.release else ROOT, Path(crates["ccp_core"].split("/debug/")[0], "debug")
    if args.release:
        shell(f"git -C '{ROOT}' archive '{args.release}' README.md docs data {EXAMPLE} | tar -xC {source}")
    Path(scratch.name, "release").symlink_to(build)
    path = [ROOT / ".ci/docs/bin", build, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {
        "PATH": os.pathsep.join(map(str, path)),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        "CARGO_HOME": os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")),
        "CARGO_TARGET_DIR": scratch.name,
        "CCP_BUILD": str(build),
        "CCP_CRATES": " ".join([f"-L{build}/deps", *(f"--extern {name}={file}" for name, file in crates.items())]),
    }

    def passes(name: str) -> bool:
        home, began = tempfile.mkdtemp(dir=scratch.name), time.monotonic()
        command, streams = [sys.executable, __file__, "--inside", str(source), name], subprocess.PIPE
        ran = subprocess.run(
            command, cwd=home, env=environment | {"HOME": home}, stdout=streams, stderr=subprocess.STDOUT, text=True
        )
        is_right = ran.returncode == 0 and GIVEN["prints"].get(name, "") in ran.stdout
        verdict = "ok" if is_right else f"FAILED\n{ran.stdout[-3000:]}"
        print(f"{name} ({time.monotonic() - began:.0f} s): {verdict}", flush=True)
        return is_right

    pages = args.pages or ["README.md", *sorted(f"docs/{page.name}" for page in source.glob("docs/*.md"))]
    pages = [name for name in pages if FEATURES or name != "docs/gpu.md"]
    with scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        return int(not all(list(pool.map(passes, pages))))


if __name__ == "__main__":
    sys.exit(main())
