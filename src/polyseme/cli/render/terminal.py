"""Printing a result, as JSON or for people. Corpus text is never markup or an escape code."""

import io
import json
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from polyseme.results.base import Result
from polyseme.results.queries import Sense
from polyseme.text.formatting import excerpt
from polyseme.types import Usage

# Control characters, line separators, changes of writing direction, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTEXT_CHARACTERS = 90


def plain(text: str) -> str:
    """Replace the characters that a terminal would obey, or could not show."""
    return _UNSAFE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def bold(text: str) -> Text:
    """Return the text as a heading."""
    return Text(plain(text), style="bold")


def highlighted(usage: Usage | Sense, context: int = _CONTEXT_CHARACTERS) -> Text:
    """Show the words around the target, which is in colour and in the brackets of a query."""
    spans = usage.spans or ((usage.start, usage.end),)
    line = Text()
    for piece, is_target in excerpt(plain(usage.text), spans, context):
        if is_target:
            line.append(f"[{piece}]", style="bold cyan")
        else:
            line.append(piece)
    return line


def cited(usage: Usage) -> Text:
    """Show the sentence above a line with its source, date, sense and id."""
    return highlighted(usage).append(f"\n{citation(usage)}", style="dim")


def citation(usage: Usage) -> str:
    """Return a usage's source, date, sense and id."""
    facts = (usage.document or usage.file, usage.date, usage.sense, f"id {usage.id}")
    return plain(" · ".join(fact for fact in facts if fact))


_ANY_WIDTH = 10_000


def table(
    title: str,
    headers: Iterable[str],
    rows: Iterable[Sequence[str | Text]],
    right_aligned: Collection[str] = (),
    folds: bool = True,
) -> Group:
    """Lay out rows under a title. `right_aligned` has the headers of the columns of numbers.

    A table that is too wide `folds` its cells, or else runs past the edge with its figures whole.
    """
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        is_number = header in right_aligned
        grid.add_column(Text(header), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        cells = [Text(plain(cell)) if isinstance(cell, str) else cell for cell in row]
        grid.add_row(*cells)
    if not folds:
        grid.width = Console(width=_ANY_WIDTH).measure(grid).maximum
    return Group(bold(title), grid)


def labelled_lines(facts: Mapping[str, str]) -> list[str]:
    """Return a line for each fact, with the values aligned after their names."""
    return [f"{name:<10} {plain(value)}" for name, value in facts.items()]


def unwrapped(lines: Iterable[str]) -> Group:
    """Keep each line whole, so that a path in it can be copied."""
    # Outside a group, rich would wrap the lines all the same.
    return Group(Text("\n".join(lines), no_wrap=True, overflow="ignore"))


Shown = TypeVar("Shown", bound=Result | dict[str, Any])

_LEAST_WIDTH_IN_A_FILE = 100


def redirect_as_utf8() -> None:
    """Write files and pipes in UTF-8. Windows would use a code page, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def show(result: Shown, render: Callable[[Shown], RenderableType], as_json: bool) -> None:
    """Print a result as one JSON value, or else as `render` lays it out."""
    if as_json:
        click.echo(json.dumps(result.to_dict() if isinstance(result, Result) else result))
    else:
        _print(render(result))


def show_message(facts: dict[str, Any], message: str, as_json: bool) -> None:
    """Print the facts as one JSON value, or else the message that says the same."""
    show(facts, lambda _: plain(message), as_json)


def _print(rendered: RenderableType) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, _LEAST_WIDTH_IN_A_FILE)
    with console.capture() as captured:
        console.print(rendered, crop=False)
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    printable = text.encode(console.encoding, "replace").decode(console.encoding)
    click.echo(printable)
