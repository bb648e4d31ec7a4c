"""Commands that look things up in a store: neighbours, senses, lines and words."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from polyseme.api.arguments import names_an_axes_file
from polyseme.api.senses import EVIDENCE_FOR_A_SENTENCE
from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.queries import (
    render_collocates,
    render_concordance,
    render_neighbors,
    render_senses,
    render_words,
)
from polyseme.cli.render.store import render_info
from polyseme.cli.render.terminal import show, show_message
from polyseme.errors import InputError
from polyseme.files import check_output
from polyseme.reports.files import save_collocates, save_concordance, save_words
from polyseme.text.formatting import counted
from polyseme.types import CLASSIFIERS, USAGE_ORDERS, WORD_ORDERS

_ROWS_SHOWN = 25

_paging = options.together(
    click.option(
        "--limit",
        type=COUNT,
        help=f"How many rows to give.  [default: {_ROWS_SHOWN} in a table, all in CSV and JSON]",
    ),
    click.option("--offset", type=COUNT_OR_ZERO, help="How many rows to skip."),
    click.option("--csv", type=PATH, metavar="FILE", help="Also write the rows for a spreadsheet."),
)


@options.query(View.neighbors)
@click.argument("sentence", metavar="[SENTENCE]...", nargs=-1)
@click.option("--id", multiple=True, help="Start from a stored usage in place of a sentence.")
@options.id_corpus
@click.option("--input", type=PATH, metavar="FILE", help="Start from each usage in this file.")
@click.option("--word", help="Search only this word's usages.  [default: all usages]")
@options.lemmatise
@options.within
@click.option("-k", type=COUNT, help="How many neighbours to find.")
@click.option("--exact", is_flag=True, help="Compare with every usage, however many there are.")
@click.option("--rerank", is_flag=True, help="Order the best candidates by their full vectors.")
@options.view
@options.metric
@options.device
@options.as_json
def neighbors(view: View, as_json: bool, **arguments: Any) -> None:
    """Find the usages that are most like a given one.

    Mark the target in SENTENCE: "She sat on the river [bank]."
    """
    show(view.neighbors(**arguments), render_neighbors, as_json)


@options.query(View.disambiguate)
@click.argument("sentence", required=False)
@click.option(
    "--text", "texts", multiple=True, help="Text without marks. Each content word gets a sense."
)
@click.option("--input", type=PATH, metavar="FILE", help="Any file or folder that `index` reads.")
@click.option("--word", help="The lemma of the sentence's target.")
@click.option("--pos", help="The target's part of speech, such as NOUN.")
@options.within
@click.option(
    "--evidence",
    type=COUNT_OR_ZERO,
    help="How many labelled usages to show for each sense."
    f"  [default: {EVIDENCE_FOR_A_SENTENCE}, or 0 for a text or a file]",
)
@click.option("-k", type=COUNT, help="How many nearest neighbours vote.")
@click.option(
    "--classifier",
    type=click.Choice(CLASSIFIERS),
    help="word: a vote of the word's nearest labelled usages. sense: the nearest sense mean. "
    "definition: the nearest definition.  [default: saved senses, the vote or the dictionary]",
)
@click.option("--fallback/--no-fallback", help="Give a sense to a word without labels too.")
@options.wordnet
@options.dictionary
@options.view
@options.metric
@options.device
@options.as_json
def disambiguate(view: View, as_json: bool, **arguments: Any) -> None:
    """Choose a word's sense by its saved senses or labels, or else by definition.

    Mark each target in SENTENCE: "She sat on the river [bank]."
    """
    show(view.disambiguate(**arguments), render_senses, as_json)


@options.query(View.usages)
@click.argument("word")
@options.within
@click.option(
    "--sense",
    help='Only the usages that have this label or, having none, this tag, such as "none of these". '
    "Or a cluster as `explain` names it, such as wire.2.",
)
@click.option(
    "--sense-number",
    type=COUNT,
    multiple=True,
    help="Only the sense that has this number in `explain`. Repeat it for several.",
)
@click.option("--senses", type=COUNT, help="The number of clusters that `explain` was asked for.")
@options.clusters_only
@options.seed
@click.option(
    "--sort",
    type=click.Choice(USAGE_ORDERS),
    help="By date, by the words to the left or right, or with the worst fit of a tag first. "
    "nearness and meaning follow from the next two options.  [default: date]",
)
@click.option(
    "--near",
    metavar="USAGE",
    help="Put first the lines most like this one: an id, or a sentence with a [target].",
)
@click.option(
    "--meaning",
    metavar="TEXT",
    help="Put first the lines that this definition, in your own words, describes best.",
)
@options.id_corpus
@click.option("--encoded", is_flag=True, help="List only the lines that have a vector.")
@click.option("--context", type=COUNT_OR_ZERO, help="How many sentences to add on each side.")
@_paging
@options.lemmatise
@options.view
@options.metric
@options.device
@options.as_json
def usages(
    view: View, limit: int | None, csv: Path | None, as_json: bool, **arguments: Any
) -> None:
    """List the lines of a word, as a concordance."""
    check_output(csv, "CSV")
    result = view.usages(limit=_rows_to_read(limit, csv, as_json), **arguments)
    if csv:
        save_concordance(csv, result)
    show(result, partial(render_concordance, most=limit or _ROWS_SHOWN), as_json)


@options.query(View.collocates)
@click.argument("word")
@click.option("--sense", help="Only this sense, by its name or number in `explain`.")
@options.within
@click.option("--window", type=COUNT, help="How many words to look at on each side.")
@_paging
@options.view
@options.device
@options.as_json
def collocates(
    view: View, limit: int | None, csv: Path | None, as_json: bool, **arguments: Any
) -> None:
    """List the words that occur near a word, by logDice."""
    check_output(csv, "CSV")
    result = view.collocates(limit=_rows_to_read(limit, csv, as_json), **arguments)
    if csv:
        save_collocates(csv, result)
    show(result, partial(render_collocates, most=limit or _ROWS_SHOWN), as_json)


@options.query(View.words)
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--variants", is_flag=True, help="Also list the words' other forms and spellings.")
@options.within
@options.bins
@click.option(
    "--min-count", type=COUNT, help="The occurrences that a word needs, if no word is named."
)
@click.option(
    "--sort", type=click.Choice(WORD_ORDERS), help="The commonest first, or by the alphabet."
)
@_paging
@options.as_json
def words(view: View, limit: int | None, csv: Path | None, as_json: bool, **arguments: Any) -> None:
    """List the vocabulary, with its frequency per million by period."""
    check_output(csv, "CSV")
    result = view.words(limit=_rows_to_read(limit, csv, as_json), **arguments)
    if csv:
        save_words(csv, result)
    show(result, partial(render_words, most=limit or _ROWS_SHOWN), as_json)


@click.command()
@options.store
@options.as_json
def info(store: Path, as_json: bool) -> None:
    """Show what a store holds."""
    show(Store.open(store).info(), render_info, as_json)


@options.query(View.export)
@click.argument("out", metavar="OUT.parquet", type=PATH)
@options.within
@options.view
@options.as_json
def export(view: View, out: Path, within: tuple[str, ...] | None, as_json: bool) -> None:
    """Write every usage and its vector to Parquet.

    To OUT.npz, write the view's sense axes instead, for --axes-from.
    """
    if names_an_axes_file(out):
        if within:
            raise InputError("Axes belong to the whole view. Leave out --in.")
        view.export_axes(out)
        count = 0
        message = f"Wrote the axes of the view {view.name} to {out}."
    else:
        count = view.export(out, within=within)
        message = f"Wrote {counted(count)} in the view {view.name} to {out}."
    show_message({"view": view.name, "usages": count, "path": str(out)}, message, as_json)


def _rows_to_read(limit: int | None, csv: Path | None, as_json: bool) -> int | None:
    """Return the limit that was given. Without one, only a table is cut short."""
    return limit if limit or csv or as_json else _ROWS_SHOWN
