"""What a terminal and a notebook show."""

from __future__ import annotations

import html
import pathlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _core
from ._arrays import Path

Result = TypeVar("Result")


@dataclass(frozen=True)
class Figure:
    """A plot. A notebook shows it."""

    svg: str = field(repr=False)
    pdf: bytes = field(default=b"", repr=False)

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: Path) -> None:
        """Writes it as an SVG or a PDF file."""
        content = {".svg": self.svg.encode(), ".pdf": self.pdf}.get(pathlib.Path(path).suffix.lower())
        if not content:
            raise ValueError(f"{path}: expected a .svg or .pdf file; for PNG files, pass out= to the call that made it")
        _core.write_file(path, content)


class Report:
    """A table with notes and figures. `latex` is the table as a `tabular`."""

    latex: str
    notes: list[str]
    figures: dict[str, Figure]

    def __init__(self, text: str, table: str, notes: list[str], figures: Sequence[Any], latex: str = "") -> None:
        self._text, self._table, self.latex, self.notes = text, table, latex, notes
        self.figures = {name: Figure(*contents) for name, *contents in figures}

    def __repr__(self) -> str:
        return "\n".join([self._text.rstrip(), *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        figures = "".join(figure.svg for figure in self.figures.values())
        return f'{self._table}{notes}<div style="display:flex;flex-wrap:wrap;gap:1em">{figures}</div>'


def unless_interrupted(result: Result, interruption: BaseException | None) -> Result:
    """Raises an interruption with what was computed before it as its attribute `partial`."""
    if interruption is None:
        return result
    vars(interruption)["partial"] = result
    raise interruption
