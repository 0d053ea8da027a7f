"""A suite's problems: paths, and problems in memory, which its runs can only read from files."""

from __future__ import annotations

import hashlib
import inspect
import itertools
import math
import pathlib
import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arrays import Path
from ._problem import Problem

Listed: TypeAlias = Path | Problem | Iterable[Path | Problem] | Mapping[str, Problem]
Problems: TypeAlias = Listed | Callable[..., Listed]
Values: TypeAlias = dict[str, str]

FOLDER = "in-memory"


def typed(value: Any) -> str:
    """A swept value as the command line would have it. Twelve digits hide the rounding of `linspace`."""
    return f"{value:.12g}" if isinstance(value, float | np.floating) else str(value)


def named(given: Listed) -> Iterator[tuple[str, Path | Problem]]:
    if isinstance(given, str | PathLike | Problem):
        yield "", given
    elif isinstance(given, Mapping):
        yield from ((str(name), problem) for name, problem in given.items())
    else:
        yield from ((str(number), each) for number, each in enumerate(given))


def made(make: Callable[..., Listed], sweep: Mapping[str, list[Any]]) -> Iterator[tuple[str, Path | Problem, Values]]:
    """Calls `make` with each combination of the swept keys that it declares."""
    keys = [key for key in sweep if key in inspect.signature(make).parameters]
    if (count := math.prod(len(sweep[key]) for key in keys)) > _core.MOST_RUNS:
        raise ValueError(f"this suite has {count} runs or more, and the most is {_core.MOST_RUNS}; sweep fewer values")
    for combination in itertools.product(*(sweep[key] for key in keys)):
        arguments = dict(zip(keys, combination, strict=True))
        values = {key: typed(value) for key, value in arguments.items()}
        for name, problem in named(make(**arguments)):
            if not isinstance(problem, Problem):
                raise TypeError(f"the function must make problems, but it gave {problem!r}")
            yield " ".join([*(f"{key}={value}" for key, value in values.items()), name]).strip(), problem, values


class ProblemSet:
    """The `paths` to run, and the swept `parameters` behind those that a function made."""

    def __init__(self, given: Problems, sweep: Mapping[str, list[Any]], out: Path) -> None:
        self.paths: list[Path] = []
        self.parameters: dict[Path, Values] = {}
        self.folder: pathlib.Path | None = None
        entries = made(given, sweep) if callable(given) else ((name, each, {}) for name, each in named(given))
        files: dict[str, Values] = {}
        with tempfile.TemporaryDirectory() as scratch:
            digest = hashlib.sha256()
            for name, each, values in entries:
                if not isinstance(each, Problem):
                    self.paths.append(each)
                    continue
                file = re.sub(r"[^\w.=+ -]", "_", name).lstrip(".") or "problem"
                if (file := f"{file}.json") in files:
                    raise ValueError(f"two problems would both be saved as {file}; give them other names")
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # a suite never shows impulses, so their order does not matter
                    each.save(pathlib.Path(scratch, file), normal_last=False)
                files[file] = values
                digest.update(file.encode() + pathlib.Path(scratch, file).read_bytes())
            if files:
                # A folder named by its content is never changed, whatever else runs in `out`.
                self.folder = pathlib.Path(out, FOLDER, digest.hexdigest()[:16])
                keep(pathlib.Path(scratch), self.folder)
                self.paths += [self.folder / file for file in files]
                self.parameters = {self.folder / file: values for file, values in files.items() if values}

    def remove_earlier(self) -> None:
        """Removes the copies that earlier calls made, once their results are replaced."""
        for other in self.folder.parent.iterdir() if self.folder else ():
            if other != self.folder and re.fullmatch("[0-9a-f]{16}", other.name):
                shutil.rmtree(other)


def keep(source: pathlib.Path, folder: pathlib.Path) -> None:
    """Copies each file that is missing, whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in source.iterdir():
        if not (folder / file.name).exists():
            with tempfile.TemporaryDirectory(dir=folder) as staging:
                pathlib.Path(shutil.copy(file, staging)).replace(folder / file.name)
