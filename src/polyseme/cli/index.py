"""Commands that take text and its metadata into a store."""

from pathlib import Path

import click

from polyseme.api.creating import create_and_index, small_axes
from polyseme.api.index_options import SMALL_AXES, IndexOptions
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.store import render_annotated, render_indexed
from polyseme.cli.render.terminal import show
from polyseme.encoder.spec import Choices
from polyseme.errors import InputError
from polyseme.types import (
    BRACKETS,
    DATE_ORDERS,
    Brackets,
    Combine,
    DateOrder,
    Device,
    Pooling,
    Precision,
)

_date_order = click.option(
    "--date-order",
    type=click.Choice(DATE_ORDERS),
    help="Whether the day or the month comes first in dates such as 3/4/1850.",
)


@click.command()
@options.store
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option("--corpus", help="The name for these usages.  [default: main]")
@click.option("--targets", type=PATH, metavar="FILE", help="Only these words, one on each line.")
@click.option(
    "--max-per-word",
    type=COUNT,
    help="Keep at most this many usages of each word in each grouping or year.",
)
@click.option(
    "--sample",
    type=COUNT,
    metavar="N",
    help="Keep at most N usages of each word in each stratum, from as few sentences as may be.",
)
@click.option("--top", type=COUNT, metavar="K", help="Keep only the K commonest words.")
@click.option(
    "--strata",
    help="Divide a sample by spans of years (10), ranges (1840..1869,1895..1920) or a column.  "
    "[default: groupings, else years]",
)
@click.option("--seed", type=int, default=IndexOptions.seed, help="Fixes the random sample.")
@click.option(
    "--context",
    type=COUNT_OR_ZERO,
    default=IndexOptions.context,
    help="How many sentences to keep on each side of a usage's own.",
)
@click.option(
    "--metadata", type=PATH, metavar="TABLE", help="A table with a row for each file or document."
)
@options.columns
@_date_order
@click.option(
    "--date-pattern",
    metavar="PATTERN",
    help="Where a file's name has its date, such as '*_%Y%m%d*', or none.",
)
@click.option(
    "--brackets",
    type=click.Choice(BRACKETS),
    default=IndexOptions.brackets,
    help="Whether [brackets] in a table mark the target, or belong to the text.",
)
@options.encoding
@click.option("--strict", is_flag=True, help="Stop at the first bad record.")
@click.option("--replace", is_flag=True, help="Take the new version of files that have changed.")
@click.option("--dry-run", is_flag=True, help="Show what would be read and stored. Write nothing.")
@options.encoder
@click.option(
    "--small", is_flag=True, help="Keep only a few axes of one byte each, and no full vectors."
)
@click.option("--axes", type=COUNT, help=f"For --small: how many axes.  [default: {SMALL_AXES}]")
@click.option("--axes-from", help="For --small: a store or an axes file.  [default: bundled]")
@options.cluster
@options.device
@options.as_json
def index(
    store: Path,
    inputs: tuple[Path, ...],
    corpus: str | None,
    targets: Path | None,
    max_per_word: int | None,
    sample: int | None,
    top: int | None,
    strata: str | None,
    seed: int,
    context: int,
    metadata: Path | None,
    columns: tuple[str, ...],
    date_order: DateOrder | None,
    date_pattern: str | None,
    brackets: Brackets,
    encoding: str | None,
    strict: bool,
    replace: bool,
    dry_run: bool,
    model: str | None,
    layers: str | None,
    combine: Combine | None,
    pooling: Pooling | None,
    precision: Precision | None,
    language: str | None,
    small: bool,
    axes: int | None,
    axes_from: str | None,
    workers: int | None,
    scheduler: str | None,
    device: Device,
    as_json: bool,
) -> None:
    """Encode text or usage files into a store.

    Creates STORE or appends to it. Run again, it resumes.
    """
    if (axes or axes_from) and not small:
        raise InputError("--axes and --axes-from describe a small store. Add --small.")
    index_options = IndexOptions(
        corpus=corpus,
        targets=targets,
        max_per_word=max_per_word,
        seed=seed,
        language=language,
        columns=options.parse_columns(columns),
        date_order=date_order,
        brackets=brackets,
        encoding=encoding,
        strict=strict,
        replace=replace,
        small=small_axes(axes, axes_from) if small else None,
        workers=workers,
        scheduler=scheduler,
        metadata=metadata,
        date_pattern=date_pattern,
        sample=sample,
        top=top,
        strata=strata,
        context=context,
        dry_run=dry_run,
    )
    choices = Choices(model, layers, combine, precision, pooling)
    result = create_and_index(store, inputs, choices, device, index_options)
    show(result, render_indexed, as_json)


@click.command()
@options.store
@click.argument("table", type=PATH)
@options.columns
@_date_order
@options.encoding
@options.as_json
def annotate(
    store: Path,
    table: Path,
    columns: tuple[str, ...],
    date_order: DateOrder | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Add or correct metadata, without encoding again.

    TABLE has a row for each file or document.
    """
    result = Store.open(store).annotate(
        table, columns=options.parse_columns(columns), date_order=date_order, encoding=encoding
    )
    show(result, render_annotated, as_json)
