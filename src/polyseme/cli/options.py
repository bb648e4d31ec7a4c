"""Arguments and options that several commands take, and the one way to print a result."""

import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from rich.console import Console, RenderableType

from polyseme.files.paths import as_path
from polyseme.results.base import Result
from polyseme.types import CLASSIFIERS, COMBINES, DEVICES, METRICS, POOLINGS, PRECISIONS

Command = TypeVar("Command", bound=Callable[..., Any])
Shown = TypeVar("Shown", bound=Result | dict[str, Any])


class _LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return as_path(value)


PATH = _LocalPath()
COUNT = click.IntRange(min=1)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


store = click.argument("store", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
view = click.option("--view", help="The view to use.  [default: the store's default view]")
metric = click.option("--metric", type=click.Choice(METRICS), default="cosine")
device = click.option(
    "--device", type=click.Choice(DEVICES), default="auto", help="Where to encode and search."
)
votes = click.option("-k", type=COUNT, default=5, help="Neighbours that vote.")
wordnet = click.option(
    "--wordnet", type=PATH, metavar="DIR", help="Its folder or zip.  [default: the usual places]"
)
classifier = together(
    click.option(
        "--classifier",
        type=click.Choice(CLASSIFIERS),
        default="word",
        help="A vote of the word's usages, or the nearest sense mean.",
    ),
    click.option("--fallback/--no-fallback", default=True, help="To WordNet's first sense."),
)
cluster = together(
    click.option("--workers", type=COUNT, help="Start a local Dask cluster of this size."),
    click.option("--scheduler", metavar="ADDRESS", help="Join a running Dask cluster."),
)
id_corpus = click.option("--corpus", help="Where to find an id that several corpora have.")
encoder = together(
    click.option("--model", help="A transformers name or folder, or ELMo or Flair files."),
    click.option("--layers", help="Such as 8, 9-12 or 1,12. Layer 0 is the embeddings."),
    click.option("--combine", type=click.Choice(COMBINES), help="How to join several layers."),
    click.option(
        "--pooling", type=click.Choice(POOLINGS), help="[default: span; marker for XL-LEXEME]"
    ),
    click.option("--precision", type=click.Choice(PRECISIONS), help="[default: auto]"),
    click.option("--language", help="Chooses the model and splits sentences.  [default: en]"),
)


def periods(*, required: bool = True) -> Callable[[Command], Command]:
    first = "A corpus, a grouping, or dates such as 1850..1899."
    return together(
        click.option("--from", "first", required=required, metavar="PERIOD", help=first),
        click.option("--to", "second", required=required, metavar="PERIOD", help="The other one."),
    )


def pop_store_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Take the `encoder` and `device` options out of a command's, as `Store.create` wants them."""
    names = ("model", "layers", "combine", "pooling", "precision", "device")
    return {"language": given.pop("language") or "en"} | {name: given.pop(name) for name in names}


def redirect_as_utf8() -> None:
    """Write files and pipes in UTF-8. Windows would use a code page, which lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def show(result: Shown, render: Callable[[Shown], RenderableType], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result.to_dict() if isinstance(result, Result) else result))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 100)
    with console.capture() as captured:
        console.print(render(result), crop=False)
    text = "\n".join(line.rstrip() for line in captured.get().splitlines())
    click.echo(text.encode(console.encoding, "replace").decode(console.encoding))
