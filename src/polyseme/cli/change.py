"""Commands that say which words changed, and when and how."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from polyseme.api.view import View
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.queries import (
    render_change,
    render_discovery,
    render_explanation,
    render_shares,
    render_timeline,
)
from polyseme.cli.render.terminal import show
from polyseme.errors import InputError
from polyseme.files import check_output
from polyseme.reports.files import save_discovery, save_ranking, save_shares
from polyseme.types import PERMUTES

_WORDS_SHOWN = 20
_ROWS_SHOWN = 25
_EXAMPLES_SHOWN = 2

_control = click.option(
    "--control",
    metavar="COLUMN",
    help="Compare only within the values of a column, such as genre or author.",
)
_permute = click.option(
    "--permute",
    type=click.Choice(PERMUTES),
    help="What the permutation test shuffles. Where no author is known, it takes the document.",
)
_history = options.together(
    options.bins,
    options.within,
    _control,
    click.option("--html", type=PATH, metavar="FILE", help="Also write a page with charts."),
    click.option(
        "--figure", type=PATH, metavar="FILE", help="Also save the chart: .pdf, .svg or .png."
    ),
    options.lemmatise,
    options.seed,
    options.view,
    options.metric,
    options.device,
    options.as_json,
)


@options.query(View.discover)
@options.periods(required=False)
@options.within
@_control
@click.option("--top", type=COUNT, default=_WORDS_SHOWN, help="How many words to show.")
@click.option("--csv", type=PATH, metavar="FILE", help="Also write every sense for a spreadsheet.")
@click.option("--unfiltered", is_flag=True, help="Keep function words, names and artefacts.")
@options.dictionary
@options.naming_wordnet
@click.option("--min-count", type=COUNT, help="The usages that a word needs on each side.")
@_permute
@options.seed
@options.view
@options.device
@options.as_json
def discover(view: View, top: int, csv: Path | None, as_json: bool, **arguments: Any) -> None:
    """Find the words that gained or lost a sense.

    Needs no options: without --from and --to, it finds the turning point of each sense.
    """
    check_output(csv, "CSV")
    result = view.discover(**arguments)
    show(result, partial(render_discovery, top=top), as_json)
    if csv:
        save_discovery(csv, result)


@options.query(View.change)
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.periods(required=False)
@options.within
@_control
@options.measure
@click.option(
    "--min-count",
    type=COUNT,
    help="The usages that a word needs in each period, if no word is named.",
)
@click.option("--unfiltered", is_flag=True, help="Keep function words, numbers and single letters.")
@click.option(
    "--test",
    is_flag=True,
    help="Add a permutation test's p-value, the false discovery rate q, and a 95% interval.",
)
@click.option("--top", type=COUNT, help=f"How many words to show.  [default: {_ROWS_SHOWN}]")
@click.option(
    "--examples",
    "shown_examples",
    type=COUNT_OR_ZERO,
    help=f"Sentences to show from each period.  [default: {_EXAMPLES_SHOWN} for named words]",
)
@click.option("--csv", type=PATH, metavar="FILE", help="Also write every row for a spreadsheet.")
@options.lemmatise
@_permute
@options.seed
@options.view
@options.metric
@options.cluster
@options.device
@options.as_json
def change(
    view: View,
    words: tuple[str, ...] | None,
    top: int | None,
    shown_examples: int | None,
    csv: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Rank words by their change between two periods.

    Without --from and --to, it finds the turning point of each sense.
    """
    check_output(csv, "CSV")
    if shown_examples is not None:
        arguments["examples"] = shown_examples
    elif words and not as_json:
        arguments["examples"] = _EXAMPLES_SHOWN
    result = view.change(words, **arguments)
    top = top or (len(words) if words else _ROWS_SHOWN)
    show(result, partial(render_change, top=top), as_json)
    if csv:
        save_ranking(csv, result)


@options.query(View.timeline)
@click.argument("word")
@options.measure
@click.option("--min-count", type=COUNT, help="The usages that a period needs to get a score.")
@_permute
@_history
def timeline(
    view: View, html: Path | None, figure: Path | None, as_json: bool, **arguments: Any
) -> None:
    """Show when a word changed."""
    check_output(html, "HTML")
    result = view.timeline(**arguments)
    if html:
        result.save_page(html)
    if figure:
        result.save_figure(figure)
    show(result, render_timeline, as_json)


@options.query(View.explain)
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.periods(required=False)
@click.option(
    "--by", metavar="COLUMN", help="Compare and test the values of a column, within any periods."
)
@click.option("--csv", type=PATH, metavar="FILE", help="Also write the shares for a spreadsheet.")
@click.option(
    "--senses",
    type=COUNT,
    help="Make so many clusters, whatever the labels and tags.  [default: chosen from the data]",
)
@options.clusters_only
@options.dictionary
@options.naming_wordnet
@click.option("--name", "names", multiple=True, metavar="NUMBER=NAME", help="Name a sense.")
@click.option(
    "--examples",
    type=COUNT_OR_ZERO,
    help="How many typical and how many earliest sentences to show for each sense.",
)
@click.option("--export", type=PATH, metavar="FILE", help="Write usages to label: .csv or .jsonl.")
@_permute
@_history
def explain(
    view: View,
    words: tuple[str, ...] | None,
    csv: Path | None,
    names: tuple[str, ...] | None,
    export: Path | None,
    html: Path | None,
    figure: Path | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Show how a word changed, sense by sense.

    Senses are labels and tags where the word has any, and else clusters, which a dictionary names.
    Several words give one table. Without any, it has those with saved senses, labels or tags.
    """
    check_output(csv, "CSV")
    check_output(html, "HTML")
    if not words or len(words) > 1:
        if names or export or html or figure:
            raise InputError(
                "--name, --export, --html and --figure are for one word. Name only one."
            )
        arguments.pop("examples", None)  # since the table has no lines
        table = view.shares(words, **arguments)
        if csv:
            table.save_csv(csv)
        show(table, render_shares, as_json)
        return
    result = view.explain(*words, names=_parse_sense_names(names or ()), **arguments)
    if csv:
        save_shares(csv, result)
    if export:
        result.save_usages(export)
    if html:
        result.save_page(html)
    if figure:
        result.save_figure(figure)
    show(result, render_explanation, as_json)


def _parse_sense_names(pairs: Iterable[str]) -> dict[int, str]:
    names = {}
    for pair in pairs:
        number, _, name = pair.partition("=")
        if not (number.strip().isdecimal() and name.strip() and name.isprintable()):
            raise InputError(f"Can't read --name {pair!r}. Write it as 1=aircraft.")
        names[int(number)] = name
    return names
