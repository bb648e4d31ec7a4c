"""Commands that read a store."""

from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.cli import options, render
from polyseme.cli.options import COUNT, PATH, show
from polyseme.cli.text import plain
from polyseme.store.axes import SUFFIX as AXES_SUFFIX
from polyseme.text.formatting import counted
from polyseme.types import Device


@click.command()
@options.store
@click.argument("sentence", metavar="[SENTENCE]...", nargs=-1)
@click.option("--id", multiple=True, help="Start from a stored usage in place of a sentence.")
@options.id_corpus
@click.option("--input", type=PATH, metavar="FILE", help="Start from each usage in this file.")
@click.option("--word", help="Search only this word's usages.  [default: all usages]")
@click.option(
    "--in",
    "within",
    multiple=True,
    metavar="PERIOD",
    help="Search only a corpus, grouping or dates.",
)
@click.option("-k", type=COUNT, default=10, help="How many neighbours.")
@click.option("--exact", is_flag=True, help="Read the whole view, however large.")
@click.option("--rerank", is_flag=True, help="Order the best candidates by their full vectors.")
@options.together(options.view, options.metric, options.device, options.as_json)
def neighbors(store: Path, view: str | None, device: Device, as_json: bool, **query: Any) -> None:
    """Find the usages most like one.

    Mark the target in SENTENCE: "She sat on the river [bank]."
    """
    query |= {name: query[name] or None for name in ("sentence", "id")}
    show(Store.open(store, device=device).view(view).neighbors(**query), render.neighbors, as_json)


@click.command()
@options.store
@click.argument("sentence", required=False)
@click.option("--input", type=PATH, metavar="FILE", help="Anything that `index` reads.")
@click.option("--word", help="The lemma of the sentence's target.")
@click.option("--pos", help="Its part of speech, such as NOUN.")
@click.option(
    "--evidence",
    type=click.IntRange(min=0),
    help="Labelled usages to show.  [default: 3, or 0 for a file]",
)
@options.together(options.votes, options.classifier, options.wordnet)
@options.together(options.view, options.metric, options.device, options.as_json)
def disambiguate(
    store: Path, view: str | None, device: Device, as_json: bool, **query: Any
) -> None:
    """Tell senses by the nearest labelled usages.

    Mark each target in SENTENCE: "She sat on the river [bank]."
    """
    show(Store.open(store, device=device).view(view).disambiguate(**query), render.senses, as_json)


@click.command()
@options.store
@options.as_json
def info(store: Path, as_json: bool) -> None:
    """Show what a store holds."""
    show(Store.open(store).info(), render.info, as_json)


@click.command()
@options.store
@click.argument("out", metavar="OUT.parquet", type=PATH)
@options.together(options.view, options.as_json)
def export(store: Path, out: Path, view: str | None, as_json: bool) -> None:
    """Write every usage and its vector to Parquet.

    To OUT.npz, write the view's sense axes instead, for --axes-from.
    """
    opened = Store.open(store).view(view)
    if out.suffix.lower() == AXES_SUFFIX:
        opened.export_axes(out)
        message = plain(f"Wrote the axes of the view {opened.name} to {out}.")
        show({"view": opened.name, "usages": 0, "path": str(out)}, lambda _: message, as_json)
        return
    count = opened.export(out)
    message = plain(f"Wrote {counted(count)} in the view {opened.name} to {out}.")
    show({"view": opened.name, "usages": count, "path": str(out)}, lambda _: message, as_json)
