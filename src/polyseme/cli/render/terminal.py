"""Printing a result, as JSON or for people. Corpus text is never markup or an escape code."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import click
from rich import box
from rich.console import Console, Group, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from polyseme.results.base import Result
from polyseme.results.grids import Cell, Column, Grid

Shown = TypeVar("Shown", bound=Result | dict[str, Any])

TARGET_STYLE = "bold cyan"

# Control characters, line separators, changes of writing direction, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LEAST_WIDTH_IN_A_FILE = 100
_ANY_WIDTH = 10_000


def show(result: Shown, render: Callable[[Shown], RenderableType], as_json: bool) -> None:
    """Print a result as one JSON value, or else as `render` lays it out."""
    if as_json:
        click.echo(json.dumps(result.to_dict() if isinstance(result, Result) else result))
        return
    output = console()
    with output.capture() as captured:
        output.print(render(result), crop=False)
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    click.echo(text.encode(output.encoding, "replace").decode(output.encoding))


def show_message(facts: dict[str, Any], message: str, as_json: bool) -> None:
    """Print the facts as one JSON value, or else the message that says the same."""
    show(facts, lambda _: plain(message), as_json)


def say(*parts: RenderableType) -> None:
    """Print parts for people, one below the other."""
    show({}, lambda _: paragraphs(*parts), as_json=False)


def redirect_as_utf8() -> None:
    """Write files and pipes in UTF-8. Windows would use a code page, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def console() -> Console:
    """Return the standard output, which knows how wide it is."""
    output = Console(markup=False, highlight=False, emoji=False)
    if not output.is_terminal:
        output.width = max(output.width, _LEAST_WIDTH_IN_A_FILE)
    return output


def plain(text: str) -> str:
    """Replace the characters that a terminal would obey, or could not show."""
    return _UNSAFE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def bold(text: str) -> Text:
    """Return the text as a heading."""
    return Text(plain(text), style="bold")


def highlighted(cell: Cell) -> Text:
    """Return a cell's text. A target is in colour, and in the brackets of a query."""
    pieces = (
        (f"[{plain(piece)}]", TARGET_STYLE) if is_target else plain(piece)
        for piece, is_target in cell.pieces()
    )
    return Text.assemble(*pieces)


def paragraphs(*parts: RenderableType) -> Group:
    """Stack parts. Each string is made plain."""
    return Group(*(plain(part) if isinstance(part, str) else part for part in parts))


def unwrapped(lines: Iterable[str]) -> Group:
    """Keep each line whole, so that a path in it can be copied."""
    # Outside a group, rich would wrap the lines all the same.
    return Group(Text("\n".join(map(plain, lines)), no_wrap=True, overflow="ignore"))


def draw(grid: Grid, *, folds: bool = True) -> RenderableType:
    """Draw a table under its title.

    One that is too wide loses its details. Then it `folds` its cells, or else runs past the edge
    with its figures whole.
    """
    if not grid.columns:
        return bold(grid.title)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in grid.columns:
        side: JustifyMethod = "right" if column.style else "left"
        table.add_column(Text(plain(column.header)), justify=side, overflow="fold")
    for cells in grid.rows():
        table.add_row(*map(_with_note, grid.columns, cells))

    essentials = [column for column in grid.columns if not column.is_detail]
    if len(essentials) < len(grid.columns) and _width_of(table) > console().width:
        return draw(replace(grid, columns=essentials), folds=folds)
    if not folds:
        table.width = _width_of(table)
    return Group(bold(grid.title), table)


def draw_apart(grids: Iterable[Grid]) -> list[RenderableType]:
    """Draw tables, with an empty line before each."""
    return [part for grid in grids for part in ("", draw(grid))]


def _with_note(column: Column, cell: Cell) -> Text:
    text = highlighted(cell)
    if cell.note:
        text.append((" " if column.style else "\n") + plain(cell.note), style="dim")
    return text


def _width_of(table: Table) -> int:
    return Console(width=_ANY_WIDTH).measure(table).maximum
