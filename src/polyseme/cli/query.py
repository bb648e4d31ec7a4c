"""Commands that read a store."""

from pathlib import Path

import click

from polyseme.api.arguments import names_an_axes_file
from polyseme.api.options import EVIDENCE_FOR_A_SENTENCE, NeighborsOptions
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.queries import render_neighbors, render_senses
from polyseme.cli.render.store import render_info
from polyseme.cli.render.terminal import show, show_message
from polyseme.text.formatting import counted
from polyseme.types import Classifier, Device, Metric


@click.command()
@options.store
@click.argument("sentence", metavar="[SENTENCE]...", nargs=-1)
@click.option("--id", multiple=True, help="Start from a stored usage in place of a sentence.")
@options.id_corpus
@click.option("--input", type=PATH, metavar="FILE", help="Start from each usage in this file.")
@click.option("--word", help="Search only this word's usages.  [default: all usages]")
@options.within
@click.option("-k", type=COUNT, default=NeighborsOptions.k, help="How many neighbours to find.")
@click.option("--exact", is_flag=True, help="Compare with every usage, however many there are.")
@click.option("--rerank", is_flag=True, help="Order the best candidates by their full vectors.")
@options.view
@options.metric
@options.device
@options.as_json
def neighbors(
    store: Path,
    sentence: tuple[str, ...],
    id: tuple[str, ...],
    corpus: str | None,
    input: Path | None,
    word: str | None,
    within: tuple[str, ...],
    k: int,
    exact: bool,
    rerank: bool,
    view: str | None,
    metric: Metric,
    device: Device,
    as_json: bool,
) -> None:
    """Find the usages that are most like a given one.

    Mark the target in SENTENCE: "She sat on the river [bank]."
    """
    opened = Store.open(store, device=device).view(view)
    result = opened.neighbors(
        sentence or None,
        id=id or None,
        input=input,
        corpus=corpus,
        word=word,
        within=within,
        k=k,
        metric=metric,
        exact=exact,
        rerank=rerank,
    )
    show(result, render_neighbors, as_json)


@click.command()
@options.store
@click.argument("sentence", required=False)
@click.option("--input", type=PATH, metavar="FILE", help="Any file or folder that `index` reads.")
@click.option("--word", help="The lemma of the sentence's target.")
@click.option("--pos", help="The target's part of speech, such as NOUN.")
@options.within
@click.option(
    "--evidence",
    type=COUNT_OR_ZERO,
    help="How many labelled usages to show for each sense."
    f"  [default: {EVIDENCE_FOR_A_SENTENCE}, or 0 for a file]",
)
@options.classifier
@options.wordnet
@options.dictionary
@options.view
@options.metric
@options.device
@options.as_json
def disambiguate(
    store: Path,
    sentence: str | None,
    input: Path | None,
    word: str | None,
    pos: str | None,
    within: tuple[str, ...],
    evidence: int | None,
    k: int,
    classifier: Classifier,
    fallback: bool,
    wordnet: Path | None,
    dictionary: Path | None,
    view: str | None,
    metric: Metric,
    device: Device,
    as_json: bool,
) -> None:
    """Choose senses by the nearest labelled usages, or the nearest definition.

    Mark each target in SENTENCE: "She sat on the river [bank]."
    """
    opened = Store.open(store, device=device).view(view)
    result = opened.disambiguate(
        sentence,
        input=input,
        word=word,
        pos=pos,
        within=within,
        k=k,
        metric=metric,
        classifier=classifier,
        wordnet=wordnet,
        dictionary=dictionary,
        fallback=fallback,
        evidence=evidence,
    )
    show(result, render_senses, as_json)


@click.command()
@options.store
@options.as_json
def info(store: Path, as_json: bool) -> None:
    """Show what a store holds."""
    show(Store.open(store).info(), render_info, as_json)


@click.command()
@options.store
@click.argument("out", metavar="OUT.parquet", type=PATH)
@options.view
@options.as_json
def export(store: Path, out: Path, view: str | None, as_json: bool) -> None:
    """Write every usage and its vector to Parquet.

    To OUT.npz, write the view's sense axes instead, for --axes-from.
    """
    opened = Store.open(store).view(view)
    if names_an_axes_file(out):
        opened.export_axes(out)
        count = 0
        message = f"Wrote the axes of the view {opened.name} to {out}."
    else:
        count = opened.export(out)
        message = f"Wrote {counted(count)} in the view {opened.name} to {out}."
    show_message({"view": opened.name, "usages": count, "path": str(out)}, message, as_json)
