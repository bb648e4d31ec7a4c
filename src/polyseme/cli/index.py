"""Commands that take text and its metadata into a store."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.api.upkeep import creating
from polyseme.cli import options
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.store import render_annotated, render_encoded, render_indexed
from polyseme.cli.render.terminal import show
from polyseme.compress.methods import SMALL, SMALL_AXES
from polyseme.errors import InputError
from polyseme.types import (
    BRACKETS,
    COMBINES,
    DATE_ORDERS,
    DEFAULT_LANGUAGE,
    POOLINGS,
    PRECISIONS,
    Device,
)

encoding = click.option(
    "--encoding",
    metavar="NAME",
    help="The inputs' character encoding, such as cp1251 or gbk.  [default: detected]",
)
encoder_options = options.together(
    click.option(
        "--model",
        help="polyseme:fast, polyseme:accurate, polyseme:large, a Hugging Face model as NAME, "
        "NAME@REVISION or a folder, or ELMo or Flair files.  [default: fast in English, else "
        "accurate]",
    ),
    click.option(
        "--layers", help="The model's layers, such as 8, 9-12 or 1,12. Layer 0 is the embeddings."
    ),
    click.option(
        "--combine",
        type=click.Choice(COMBINES),
        help="Average several layers, or concatenate them.  [default: mean]",
    ),
    click.option(
        "--pooling",
        type=click.Choice(POOLINGS),
        help="Average the target's word pieces, or all those of a sentence that marks the target."
        "  [default: span; marker for XL-LEXEME]",
    ),
    click.option(
        "--precision",
        type=click.Choice(PRECISIONS),
        help="The arithmetic that the model runs in.  [default: auto]",
    ),
    click.option(
        "--language",
        help="A code such as de, which chooses the model and how sentences are split."
        f"  [default: {DEFAULT_LANGUAGE}]",
    ),
)
_date_order = click.option(
    "--date-order",
    type=click.Choice(DATE_ORDERS),
    help="Whether the day or the month comes first in dates such as 3/4/1850.",
)


_sampling = options.together(
    click.option(
        "--sample",
        type=COUNT,
        metavar="N",
        help="Encode at most N usages of each word in each stratum, from few sentences.",
    ),
    click.option("--top", type=COUNT, metavar="K", help="Encode only the K commonest words."),
    click.option(
        "--strata",
        help="Divide a sample by spans of years (10), ranges (1840..1869,1895..1920) or a column.  "
        "[default: groupings, else years]",
    ),
)


def _parse_columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    """Return the headers that each --column gives, by field."""
    headers = {}
    for pair in pairs:
        field, _equals, header = pair.partition("=")
        if not header.strip():
            raise InputError(f"Can't read --column {pair!r}. Write it as text=Sentence.")
        headers[field] = header
    return headers


def take_arguments(call: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Take those that are for `call` out of a command's `arguments`, and return them."""
    names = inspect.signature(call).parameters
    return {name: arguments.pop(name) for name in names if name in arguments}


columns = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    callback=_parse_columns,
    help="A table's own name for a field, such as text=Quote.",
)


@options.command(Store.create, Store.index)
@options.store
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--corpus", help="The name for these usages.  [default: main]")
@click.option(
    "--targets", type=PATH, metavar="FILE", help="Encode only these words, one on each line."
)
@click.option(
    "--max-per-word",
    type=COUNT,
    help="Encode at most this many usages of each word in each grouping or year.",
)
@_sampling
@click.option("--seed", type=COUNT_OR_ZERO, help="Fixes the random sample.")
@click.option("--text-only", is_flag=True, help="Store the text, and encode nothing yet.")
@click.option(
    "--metadata", type=PATH, metavar="TABLE", help="A table with a row for each file or document."
)
@columns
@_date_order
@click.option(
    "--date-pattern",
    metavar="PATTERN",
    help="Where a file's name has its date, such as '*_%Y%m%d*', or none.",
)
@click.option(
    "--brackets",
    type=click.Choice(BRACKETS),
    help="Whether [brackets] in a table mark the target, or belong to the text.",
)
@encoding
@click.option("--strict", is_flag=True, help="Stop at the first bad record.")
@click.option(
    "--replace", is_flag=True, help="Take the new version of documents that have changed."
)
@click.option("--sync", is_flag=True, help="Remove the documents whose files have gone.")
@click.option("--dry-run", is_flag=True, help="Show what would be read and stored. Write nothing.")
@encoder_options
@click.option("--small", is_flag=True, help="Keep only the 32-byte view, and no full vectors.")
@click.option("--axes", type=COUNT, help=f"For --small: how many axes.  [default: {SMALL_AXES}]")
@click.option("--axes-from", help="For --small: a store or an axes file.  [default: bundled]")
@options.cluster
@options.device
@options.as_json
def index(
    store: Path,
    inputs: tuple[str, ...],
    small: bool,
    axes: int | None,
    axes_from: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Store texts or usage files, and encode their words.

    Creates STORE or appends to it. Run again, it resumes. An INPUT may be a URL, or another store.
    """
    if (axes or axes_from) and not small:
        raise InputError("--axes and --axes-from describe a small store. Add --small.")
    method = replace(SMALL, axes=axes or SMALL_AXES, axes_from=axes_from) if small else False
    encoder = take_arguments(Store.create, arguments)
    with creating(store, rehearse=arguments["dry_run"], **encoder) as opened:
        result = opened.index(*inputs, small=method, language=encoder["language"], **arguments)
    show(result, render_indexed, as_json)


@options.command(Store.open, Store.encode_words)
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.within
@_sampling
@options.lemmatise
@click.option("--dry-run", is_flag=True, help="Show what it would take. Write nothing.")
@options.cluster
@options.device
@options.as_json
def encode(store: Path, device: Device, as_json: bool, **arguments: Any) -> None:
    """Give words of the stored text their vectors.

    Encodes each WORD or phrase, or else every word. It needs no input file, and resumes.
    """
    show(Store.open(store, device=device).encode_words(**arguments), render_encoded, as_json)


@options.command(Store.annotate)
@options.store
@click.argument("table", type=PATH)
@click.option("--corpus", help="The corpus that the table is about.")
@columns
@_date_order
@encoding
@options.as_json
def annotate(store: Path, as_json: bool, **arguments: Any) -> None:
    """Add or correct metadata, without encoding again.

    TABLE has a row for each file or document.
    """
    show(Store.open(store).annotate(**arguments), render_annotated, as_json)
