"""Commands that say which words changed, when, and how."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.cli import options, render_change
from polyseme.cli.options import COUNT, PATH, show
from polyseme.errors import InputError
from polyseme.files.outputs import check_output, save_table
from polyseme.results.queries import Change, WordChange
from polyseme.types import MEASURES, PERMUTES, Device

_ROWS_SHOWN, _EXAMPLES_SHOWN = 25, 2

_lemmatise = click.option(
    "--lemmatise", "--lemmatize", "lemmatise", is_flag=True, help="Take a word's forms together."
)
_permute = click.option(
    "--permute", type=click.Choice(PERMUTES), default="documents", help="What a test deals anew."
)
_seed = click.option("--seed", type=click.IntRange(min=0), default=0)
_history = options.together(
    click.option("--years", type=COUNT, help="The width of a bin.  [default: for about 12 bins]"),
    click.option("--period", "periods", multiple=True, help="Name each period, in place of bins."),
    click.option("--html", type=PATH, metavar="FILE", help="Also write a page."),
    *(_lemmatise, _seed, options.view, options.metric, options.device, options.as_json),
)


@click.command()
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.periods()
@click.option("--measure", type=click.Choice(MEASURES), default="apd")
@click.option("--min-count", type=COUNT, default=5, help="In each period, if no word is named.")
@click.option("--test", is_flag=True, help="Add p, a false-discovery q, and an interval.")
@click.option("--top", type=COUNT, help=f"Rows in the table.  [default: {_ROWS_SHOWN}]")
@click.option(
    "--examples",
    type=click.IntRange(min=0),
    help=f"Sentences from each period.  [default: {_EXAMPLES_SHOWN} for named words]",
)
@click.option("--csv", type=PATH, metavar="FILE", help="Also write every row for a spreadsheet.")
@options.together(_lemmatise, _permute, _seed)
@options.together(options.view, options.metric, options.cluster, options.device, options.as_json)
def change(
    store: Path,
    words: tuple[str, ...],
    first: str,
    second: str,
    top: int | None,
    examples: int | None,
    csv: Path | None,
    view: str | None,
    device: Device,
    as_json: bool,
    **query: Any,
) -> None:
    """Rank words by their change between two periods."""
    if csv:
        check_output(csv, "CSV")
    if examples is None:
        examples = _EXAMPLES_SHOWN if words and not as_json else 0
    opened = Store.open(store, device=device).view(view)
    result = opened.change(words or None, between=(first, second), examples=examples, **query)
    show(result, lambda _: render_change.change(result, top or len(words) or _ROWS_SHOWN), as_json)
    if csv:
        _write_rows(csv, result)


@click.command()
@options.store
@click.argument("word")
@click.option("--measure", type=click.Choice(MEASURES), default="energy")
@click.option("--min-count", type=COUNT, default=5, help="For a period to get a score.")
@options.together(_permute, _history)
def timeline(
    store: Path, html: Path | None, view: str | None, device: Device, as_json: bool, **query: Any
) -> None:
    """Show when a word changed."""
    if html:
        check_output(html, "HTML")
    query["periods"] = query["periods"] or None
    result = Store.open(store, device=device).view(view).timeline(**query)
    if html:
        result.save_page(html)
    show(result, render_change.timeline, as_json)


@click.command()
@options.store
@click.argument("word")
@options.periods(required=False)
@click.option("--senses", type=COUNT, help="How many clusters.  [default: chosen from the data]")
@click.option("--name", "names", multiple=True, metavar="NUMBER=NAME", help="Name a sense.")
@click.option("--examples", type=click.IntRange(min=0), default=2, help="Sentences of each kind.")
@click.option("--export", type=PATH, metavar="FILE", help="Write labelled usages: .csv or .jsonl.")
@_history
def explain(
    store: Path,
    first: str | None,
    second: str | None,
    export: Path | None,
    html: Path | None,
    view: str | None,
    device: Device,
    as_json: bool,
    **query: Any,
) -> None:
    """Show how a word changed, sense by sense."""
    if html:
        check_output(html, "HTML")
    if (first is None) != (second is None):
        raise InputError("Give both --from and --to, or neither.")
    query |= {"periods": query["periods"] or None, "names": dict(map(_named, query["names"]))}
    between = None if first is None or second is None else (first, second)
    result = Store.open(store, device=device).view(view).explain(between=between, **query)
    if export:
        result.save_usages(export)
    if html:
        result.save_page(html)
    show(result, render_change.explanation, as_json)


def _named(option: str) -> tuple[int, str]:
    number, _, name = option.partition("=")
    if not (number.strip().isdecimal() and name.strip() and name.isprintable()):
        raise InputError(f"Can't read --name {option!r}. Write it as 1=aircraft.")
    return int(number), name


def _write_rows(path: Path, result: Change) -> None:
    names = [field.name for field in fields(WordChange) if not field.name.startswith("examples")]
    rows = ([getattr(row, name) for name in names] for row in result)
    cells = ([", ".join(c) if isinstance(c, tuple) else c for c in row] for row in rows)
    save_table(path, names, cells)
