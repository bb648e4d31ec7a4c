"""Commands that say which words changed, when, and how."""

from collections.abc import Iterable
from pathlib import Path

import click

from polyseme.api.options import (
    ChangeOptions,
    ExplainOptions,
    OverTimeOptions,
    ScoringOptions,
    TimelineOptions,
)
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.change import (
    render_change,
    render_explanation,
    render_timeline,
    save_ranking,
)
from polyseme.cli.render.printing import show
from polyseme.errors import InputError
from polyseme.files.outputs import check_output
from polyseme.types import PERMUTES, Device, Measure, Metric, Permute

_ROWS_SHOWN = 25
_EXAMPLES_SHOWN = 2

_permute = click.option(
    "--permute",
    type=click.Choice(PERMUTES),
    default=ScoringOptions.permute,
    help="What the permutation test shuffles between the periods.",
)
_control = click.option(
    "--control",
    metavar="COLUMN",
    help="Compare only within the values of a column, such as genre or author.",
)
_seed = click.option(
    "--seed", type=COUNT_OR_ZERO, default=OverTimeOptions.seed, help="Fixes the random choices."
)
_history = options.together(
    options.bins("one that gives about 12 periods"),
    options.within,
    _control,
    click.option("--html", type=PATH, metavar="FILE", help="Also write a page with charts."),
    options.lemmatise,
    _seed,
    options.view,
    options.metric,
    options.device,
    options.as_json,
)


@click.command()
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.periods()
@options.within
@_control
@options.measure(ChangeOptions.measure)
@click.option(
    "--min-count",
    type=COUNT,
    default=ChangeOptions.min_count,
    help="The usages that a word needs in each period, if no word is named.",
)
@click.option(
    "--test",
    is_flag=True,
    help="Add a permutation test's p-value, the false discovery rate q, and a 95% interval.",
)
@click.option("--top", type=COUNT, help=f"How many words to show.  [default: {_ROWS_SHOWN}]")
@click.option(
    "--examples",
    type=COUNT_OR_ZERO,
    help=f"Sentences to show from each period.  [default: {_EXAMPLES_SHOWN} for named words]",
)
@click.option("--csv", type=PATH, metavar="FILE", help="Also write every row for a spreadsheet.")
@options.lemmatise
@_permute
@_seed
@options.view
@options.metric
@options.cluster
@options.device
@options.as_json
def change(
    store: Path,
    words: tuple[str, ...],
    first: str,
    second: str,
    within: tuple[str, ...],
    control: str | None,
    measure: Measure,
    min_count: int,
    test: bool,
    top: int | None,
    examples: int | None,
    csv: Path | None,
    lemmatise: bool,
    permute: Permute,
    seed: int,
    view: str | None,
    metric: Metric,
    workers: int | None,
    scheduler: str | None,
    device: Device,
    as_json: bool,
) -> None:
    """Rank words by their change between two periods."""
    if csv:
        check_output(csv, "CSV")
    if examples is None:
        examples = _EXAMPLES_SHOWN if words and not as_json else ChangeOptions.examples
    opened = Store.open(store, device=device).view(view)
    result = opened.change(
        words or None,
        between=(first, second),
        within=within,
        control=control,
        metric=metric,
        measure=measure,
        min_count=min_count,
        lemmatise=lemmatise,
        examples=examples,
        test=test,
        permute=permute,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
    )
    rows_shown = top or len(words) or _ROWS_SHOWN
    show(result, lambda ranking: render_change(ranking, rows_shown), as_json)
    if csv:
        save_ranking(csv, result)


@click.command()
@options.store
@click.argument("word")
@options.measure(TimelineOptions.measure)
@click.option(
    "--min-count",
    type=COUNT,
    default=TimelineOptions.min_count,
    help="The usages that a period needs to get a score.",
)
@_permute
@_history
def timeline(
    store: Path,
    word: str,
    measure: Measure,
    min_count: int,
    permute: Permute,
    years: int | None,
    periods: tuple[str, ...],
    within: tuple[str, ...],
    control: str | None,
    html: Path | None,
    lemmatise: bool,
    seed: int,
    view: str | None,
    metric: Metric,
    device: Device,
    as_json: bool,
) -> None:
    """Show when a word changed."""
    if html:
        check_output(html, "HTML")
    opened = Store.open(store, device=device).view(view)
    result = opened.timeline(
        word,
        years=years,
        periods=periods or None,
        within=within,
        control=control,
        metric=metric,
        measure=measure,
        min_count=min_count,
        lemmatise=lemmatise,
        permute=permute,
        seed=seed,
    )
    if html:
        result.save_page(html)
    show(result, render_timeline, as_json)


@click.command()
@options.store
@click.argument("word")
@options.periods(required=False)
@click.option(
    "--senses",
    type=COUNT,
    help="How many senses to cluster the usages into.  [default: chosen from the data]",
)
@click.option("--name", "names", multiple=True, metavar="NUMBER=NAME", help="Name a sense.")
@click.option(
    "--examples",
    type=COUNT_OR_ZERO,
    default=ExplainOptions.examples,
    help="How many typical and how many earliest sentences to show for each sense.",
)
@click.option("--export", type=PATH, metavar="FILE", help="Write labelled usages: .csv or .jsonl.")
@_history
def explain(
    store: Path,
    word: str,
    first: str | None,
    second: str | None,
    senses: int | None,
    names: tuple[str, ...],
    examples: int,
    export: Path | None,
    years: int | None,
    periods: tuple[str, ...],
    within: tuple[str, ...],
    control: str | None,
    html: Path | None,
    lemmatise: bool,
    seed: int,
    view: str | None,
    metric: Metric,
    device: Device,
    as_json: bool,
) -> None:
    """Show how a word changed, sense by sense."""
    if html:
        check_output(html, "HTML")
    between = options.as_between(first, second)
    sense_names = _parse_sense_names(names)
    opened = Store.open(store, device=device).view(view)
    result = opened.explain(
        word,
        between=between,
        years=years,
        periods=periods or None,
        within=within,
        control=control,
        senses=senses,
        names=sense_names,
        examples=examples,
        metric=metric,
        lemmatise=lemmatise,
        seed=seed,
    )
    if export:
        result.save_usages(export)
    if html:
        result.save_page(html)
    show(result, render_explanation, as_json)


def _parse_sense_names(pairs: Iterable[str]) -> dict[int, str]:
    names = {}
    for pair in pairs:
        number, _, name = pair.partition("=")
        if not (number.strip().isdecimal() and name.strip() and name.isprintable()):
            raise InputError(f"Can't read --name {pair!r}. Write it as 1=aircraft.")
        names[int(number)] = name
    return names
