"""Commands that say when and how one word changed."""

from collections.abc import Iterable
from pathlib import Path

import click

from polyseme.api.options import ExplainOptions, TimelineOptions
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.history import render_explanation, render_timeline
from polyseme.cli.render.terminal import show
from polyseme.errors import InputError
from polyseme.files import check_output
from polyseme.types import Device, Measure, Metric, Permute

_history = options.together(
    options.bins("one that gives about 12 periods"),
    options.within,
    options.control,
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
@options.permute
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
    figure: Path | None,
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
    if figure:
        result.save_figure(figure)
    show(result, render_timeline, as_json)


@click.command()
@options.store
@click.argument("word")
@options.periods(required=False)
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
    clusters_only: bool,
    dictionary: Path | None,
    wordnet: Path | None,
    names: tuple[str, ...],
    examples: int,
    export: Path | None,
    years: int | None,
    periods: tuple[str, ...],
    within: tuple[str, ...],
    control: str | None,
    html: Path | None,
    figure: Path | None,
    lemmatise: bool,
    seed: int,
    view: str | None,
    metric: Metric,
    device: Device,
    as_json: bool,
) -> None:
    """Show how a word changed, sense by sense.

    Senses are labels and tags where the word has any, and else clusters, which a dictionary names.
    """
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
        clusters_only=clusters_only,
        names=sense_names,
        dictionary=dictionary,
        wordnet=wordnet,
        examples=examples,
        metric=metric,
        lemmatise=lemmatise,
        seed=seed,
    )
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
