"""The one way in which a command prints its result: as JSON, or for people."""

import io
import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click
from rich.console import Console, RenderableType

from polyseme.cli.render.text import plain
from polyseme.results.base import Result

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
