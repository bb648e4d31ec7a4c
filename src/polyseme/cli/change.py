"""The command that says which words changed."""

from pathlib import Path

import click

from polyseme.api.options import ChangeOptions
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.change import render_change
from polyseme.cli.render.terminal import show
from polyseme.files import check_output
from polyseme.reports.files import save_ranking
from polyseme.types import Device, Measure, Metric, Permute

_ROWS_SHOWN = 25
_EXAMPLES_SHOWN = 2


@click.command()
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.periods()
@options.within
@options.control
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
@options.permute
@options.seed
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
    if not words and not as_json:
        click.echo("To see which senses came and went, without function words: polyseme discover.")
    if csv:
        save_ranking(csv, result)
