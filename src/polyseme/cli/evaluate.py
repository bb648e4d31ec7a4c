"""Commands that say what compression cost."""

from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.cli import options, render
from polyseme.cli.options import PATH, show
from polyseme.types import METRICS, Device

_scored = options.together(
    click.option(
        "--views",
        metavar="A,B",
        callback=lambda _context, _option, names: names and [n.strip() for n in names.split(",")],
        help="Views to score beside full.  [default: all]",
    ),
    click.option("--metric", type=click.Choice(METRICS), help="[default: both]"),
    options.as_json,
)


@click.group()
def evaluate() -> None:
    """Score each view beside the full vectors."""


@evaluate.command()
@options.store
@click.argument("data", metavar="X.data.xml", type=PATH)
@click.option("--gold", type=PATH, metavar="FILE", help="[default: X.gold.key.txt]")
@options.together(options.votes, options.wordnet, options.device, _scored)
def wsd(store: Path, device: Device, as_json: bool, **task: Any) -> None:
    """F1 of word sense disambiguation on a Raganato test set."""
    show(Store.open(store, device=device).evaluate_wsd(**task), render.evaluation, as_json)


@evaluate.command()
@options.store
@click.argument("gold", type=PATH)
@options.periods
@click.option("--allow-missing", is_flag=True, help="Score the gold words that the store has.")
@_scored
def change(store: Path, first: str, second: str, as_json: bool, **task: Any) -> None:
    """Spearman's correlation with gold change scores.

    GOLD is a DWUG folder, its stats_groupings.csv, or lines of a word and a score.
    """
    result = Store.open(store).evaluate_change(between=(first, second), **task)
    show(result, render.evaluation, as_json)
