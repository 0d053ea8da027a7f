#!/usr/bin/env python3
"""Fails if modules of a crate import each other in a cycle. Run it from the project's root.

  .ci/layers.py [FOLDER...]    the crates or Python packages in these folders; by default all of ours

Modules that have one parent are compared, each with all that it holds. A name counts for the module that
defines it, whatever re-exports it came through. Tests are left out.
"""

from __future__ import annotations

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

Module = tuple[str, ...]
# One module's use of a name in another.
Import = tuple[Module, Module, str]

NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|\br(#+)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])\'""", re.DOTALL)
INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}$", re.DOTALL | re.MULTILINE)
USE = re.compile(r"\buse\s+([^;<]+);")


def use_paths(tree: str) -> Iterator[tuple[str, Module]]:
    """The name that each leaf of a `use` tree binds, and its path."""
    prefixes: list[Module] = [()]
    for leaf, end in re.findall(r"([^{},]*)([{},])", tree + ","):
        text, _, alias = leaf.partition(" as ")
        path = prefixes[-1] + tuple(re.findall(r"\w+|\*", text))
        if end == "{":
            prefixes.append(path)
            continue
        if text.strip():
            path = path[:-1] if path[-1] == "self" else path
            yield alias.strip() or path[-1], path
        if end == "}":
            prefixes.pop()


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[Module, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if "tests" not in parts:
                module = parts[:-1] if parts[-1] == "mod" or parts in (("lib",), ("main",)) else parts
                self.code[module] = INLINE_TESTS.sub("", NOT_CODE.sub("", file.read_text()))
        self.uses = {
            module: [leaf for tree in USE.findall(code) for leaf in use_paths(tree)]
            for module, code in self.code.items()
        }

    def resolve(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names within `module`; None for another crate's."""
        if not path or path[0] == "*":
            return module
        first, rest = path[0], path[1:]
        step = {"crate": (), "self": module, "super": module[:-1]}.get(first, (*module, first))
        if step in self.code:
            return self.resolve(step, rest)
        if re.search(rf"\b(struct|enum|trait|type|fn|const|static|mod|macro_rules!)\s+{first}\b", self.code[module]):
            return module
        for name, target in self.uses[module]:
            if name == first and target[0] != first:
                return self.resolve(module, target + rest)
        children = [(*module, target[-2]) for name, target in self.uses[module] if name == "*"]
        found = (self.resolve(child, path) for child in children if child in self.code)
        return next((home for home in found if home is not None), None)

    def imports(self) -> Iterator[Import]:
        for module, code in self.code.items():
            inline = re.findall(r"(?<!::)\b(?:crate|super)(?:::\w+)+", USE.sub("", code))
            for path in [path for _, path in self.uses[module]] + [tuple(text.split("::")) for text in inline]:
                # A macro may define the name, which then belongs to the last module on its path.
                homes = (self.resolve(module, path[:length]) for length in range(len(path), 0, -1))
                if (home := next((home for home in homes if home is not None), None)) is not None:
                    yield module, home, path[-1]


def python_imports(package: Path) -> Iterator[Import]:
    for file in package.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == 1:
                yield from (((file.stem,), (node.module or alias.name,), alias.name) for alias in node.names)


def cycles(imports: Iterable[Import]) -> Iterator[dict[tuple[Module, Module], str]]:
    """For each group of modules that reach each other, its imports with a name that each takes."""
    edges: dict[tuple[Module, Module], str] = {}
    for user, home, name in imports:
        fork = next((depth for depth, (a, b) in enumerate(zip(user, home, strict=False)) if a != b), None)
        if fork is not None:
            edges.setdefault((user[: fork + 1], home[: fork + 1]), name)
    reach = defaultdict[Module, set[Module]](set)
    for user, home in edges:
        reach[user].add(home)
    for middle in list(reach):
        for reached in reach.values():
            if middle in reached:
                reached |= reach[middle]
    groups = {
        frozenset(other for other in reached if start in reach.get(other, ())) for start, reached in reach.items()
    }
    for group in sorted(filter(None, groups), key=sorted):
        yield {edge: name for edge, name in sorted(edges.items()) if set(edge) <= group}


def main() -> int:
    folders = [Path(name) for name in sys.argv[1:]] or [
        *sorted(Path("crates").iterdir()),
        Path("crates/ccp-py/python/ccp"),
    ]
    found = 0
    for folder in folders:
        imports = list(Crate(folder / "src").imports() if (folder / "src").is_dir() else python_imports(folder))
        if not imports:
            sys.exit(f"layers: {folder} has no modules that import others")
        for cycle in cycles(imports):
            found += 1
            print(f"{folder}: these modules import each other")
            for (user, home), name in cycle.items():
                print(f"  {'::'.join(user)} takes {name} from {'::'.join(home)}")
    print(f"layers: {found} cycles in {len(folders)} crates and packages")
    return int(found > 0)


if __name__ == "__main__":
    sys.exit(main())
