"""The command that says which senses came and went."""

from pathlib import Path

import click

from polyseme.api.options import DiscoverOptions
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, PATH
from polyseme.cli.render.discovery import render_discovery
from polyseme.cli.render.terminal import show
from polyseme.files import check_output
from polyseme.reports.files import save_discovery
from polyseme.types import Permute

_WORDS_SHOWN = 20


@click.command()
@options.store
@options.periods(required=False)
@options.within
@options.control
@click.option("--top", type=COUNT, default=_WORDS_SHOWN, help="How many words to show.")
@click.option("--csv", type=PATH, metavar="FILE", help="Also write every sense for a spreadsheet.")
@click.option("--unfiltered", is_flag=True, help="Keep function words, names and artefacts.")
@options.dictionary
@options.naming_wordnet
@click.option(
    "--min-count",
    type=COUNT,
    default=DiscoverOptions.min_count,
    help="The usages that a word needs in each period.",
)
@options.permute
@options.seed
@options.view
@options.as_json
def discover(
    store: Path,
    first: str | None,
    second: str | None,
    within: tuple[str, ...],
    control: str | None,
    top: int,
    csv: Path | None,
    unfiltered: bool,
    dictionary: Path | None,
    wordnet: Path | None,
    min_count: int,
    permute: Permute,
    seed: int,
    view: str | None,
    as_json: bool,
) -> None:
    """Find the words that gained or lost a sense.

    Needs no options: without --from and --to, it compares the earliest texts with the latest.
    """
    if csv:
        check_output(csv, "CSV")
    between = options.as_between(first, second)
    opened = Store.open(store).view(view)
    result = opened.discover(
        between=between,
        within=within,
        control=control,
        min_count=min_count,
        unfiltered=unfiltered,
        dictionary=dictionary,
        wordnet=wordnet,
        permute=permute,
        seed=seed,
    )
    show(result, lambda found: render_discovery(found, top), as_json)
    if csv:
        save_discovery(csv, result)
