"""Commands that show what lies behind a finding: a word's lines, and the vocabulary."""

from functools import partial
from pathlib import Path

import click

from polyseme.api.options import UsagesOptions, WordsOptions
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.evidence import render_concordance, render_words
from polyseme.cli.render.terminal import show
from polyseme.files import check_output
from polyseme.reports.files import save_concordance, save_words
from polyseme.types import USAGE_ORDERS, WORD_ORDERS, Device, Metric, UsageOrder, WordOrder

_ROWS_SHOWN = 25

_paging = options.together(
    click.option(
        "--limit",
        type=COUNT,
        help=f"How many rows to give.  [default: {_ROWS_SHOWN} in a table, all in CSV and JSON]",
    ),
    click.option(
        "--offset", type=COUNT_OR_ZERO, default=UsagesOptions.offset, help="How many rows to skip."
    ),
    click.option("--csv", type=PATH, metavar="FILE", help="Also write the rows for a spreadsheet."),
)


@click.command()
@options.store
@click.argument("word")
@options.within
@click.option(
    "--sense",
    help='Only the usages that have this label or, having none, this tag, such as "none of these". '
    "Or a cluster as `explain` names it, such as wire.2.",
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
@click.option(
    "--context",
    type=COUNT_OR_ZERO,
    default=UsagesOptions.context,
    help="How many sentences to add on each side.",
)
@_paging
@options.lemmatise
@options.view
@options.metric
@options.device
@options.as_json
def usages(
    store: Path,
    word: str,
    within: tuple[str, ...],
    sense: str | None,
    senses: int | None,
    clusters_only: bool,
    seed: int,
    sort: UsageOrder | None,
    near: str | None,
    meaning: str | None,
    corpus: str | None,
    context: int,
    limit: int | None,
    offset: int,
    csv: Path | None,
    lemmatise: bool,
    view: str | None,
    metric: Metric,
    device: Device,
    as_json: bool,
) -> None:
    """List the lines of a word, as a concordance."""
    if csv:
        check_output(csv, "CSV")
    opened = Store.open(store, device=device).view(view)
    result = opened.usages(
        word,
        within=within,
        sense=sense,
        senses=senses,
        clusters_only=clusters_only,
        seed=seed,
        sort=sort,
        near=near,
        meaning=meaning,
        corpus=corpus,
        context=context,
        limit=_rows_to_read(limit, csv, as_json),
        offset=offset,
        lemmatise=lemmatise,
        metric=metric,
    )
    if csv:
        save_concordance(csv, result)
    show(result, partial(render_concordance, most=limit or _ROWS_SHOWN), as_json)


@click.command()
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.within
@options.bins("the groupings, or else about 12 periods")
@click.option(
    "--min-count",
    type=COUNT,
    default=WordsOptions.min_count,
    help="The occurrences that a word needs, if no word is named.",
)
@click.option(
    "--sort",
    type=click.Choice(WORD_ORDERS),
    default=WordsOptions.sort,
    help="The commonest first, or by the alphabet.",
)
@_paging
@options.as_json
def words(
    store: Path,
    words: tuple[str, ...],
    within: tuple[str, ...],
    years: int | None,
    periods: tuple[str, ...],
    min_count: int,
    sort: WordOrder,
    limit: int | None,
    offset: int,
    csv: Path | None,
    as_json: bool,
) -> None:
    """List the vocabulary, with its frequency per million by period."""
    if csv:
        check_output(csv, "CSV")
    opened = Store.open(store).view()
    result = opened.words(
        words or None,
        within=within,
        years=years,
        periods=periods or None,
        min_count=min_count,
        sort=sort,
        limit=_rows_to_read(limit, csv, as_json),
        offset=offset,
    )
    if csv:
        save_words(csv, result)
    show(result, partial(render_words, most=limit or _ROWS_SHOWN), as_json)


def _rows_to_read(limit: int | None, csv: Path | None, as_json: bool) -> int | None:
    """Return the limit that was given. Without one, only a table is cut short."""
    return limit if limit or csv or as_json else _ROWS_SHOWN
