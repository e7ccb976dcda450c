"""Drawing with rich: styled and fitted on a terminal, plain and whole on a pipe."""

import io
import os
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from single_flight.model.errors import printable

type Cell = str | Text

_PIPE = 10_000


def text(words: object, style: str = "") -> Text:
    """Anything that a user named goes through here, so it is never markup or an escape code."""
    return Text(printable(str(words)), style)


def open_console() -> Console:
    if sys.stdout.isatty():
        return Console()
    return Console(file=io.StringIO(), width=_PIPE, force_terminal=False, color_system=None)


def show(view: RenderableType, console: Console | None = None) -> None:
    console = console or open_console()
    console.print(view)
    if isinstance(console.file, io.StringIO):
        print("\n".join(map(str.rstrip, console.file.getvalue().splitlines())), flush=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    """A heading that starts with `>` is of a column of figures."""
    columns = [
        Column(heading[1:], justify="right", overflow="fold")
        if heading.startswith(">")
        else Column(heading, overflow="fold")
        for heading in headings
    ]
    made = Table(*columns, box=None, pad_edge=False, header_style="dim")
    made.show_header = any(headings)
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return made


def sections(parts: Iterable[tuple[str, RenderableType | None]]) -> Group:
    """Each part that has a body under its title, with a blank line between them."""
    lines: list[RenderableType] = []
    for title, body in parts:
        if body is not None:
            lines += ["", text(title, "bold cyan"), body] if title else ["", body]
    return Group(*lines[1:])


def folder(path: str) -> str:
    home = os.path.realpath(os.path.expanduser("~"))
    return "~" + path.removeprefix(home) if f"{path}/".startswith(f"{home}/") else path


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
