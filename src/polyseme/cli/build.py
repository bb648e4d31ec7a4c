"""Commands that add views and labels to a store."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.index import take_arguments
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.store import render_compressed
from polyseme.cli.render.terminal import show, show_message
from polyseme.compress.methods import METHODS, SWT, Method
from polyseme.errors import InputError, option
from polyseme.text.formatting import counted
from polyseme.types import (
    DTYPES,
    SOLVERS,
)


@options.command(Store.compress)
@options.store
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    help="Sense axes, principal or independent component analysis, a random projection, or Sense "
    "Weight Training.  [default: pca for a given size, else 32 bytes of sense axes]",
)
@click.option("--percent", type=float, help="The share of the axes to keep.")
@click.option("--axes", type=COUNT, help="The number of axes (dimensions) to keep.")
@click.option("--name", help="The view's name.  [default: the method and axes, such as pca76]")
@click.option(
    "--dtype",
    type=click.Choice(DTYPES),
    help=f"How to store each value: in two bytes, or in one.  [default: {Method.dtype}]",
)
@click.option(
    "--axes-from",
    help="For sense: labels, bundled, a store or an axes file.  [default: labels, else bundled]",
)
@click.option("--whiten", is_flag=True, default=None, help="For pca: give each axis unit variance.")
@click.option(
    "--solver",
    type=click.Choice(SOLVERS),
    help=f"For swt: train the weights as the paper does, or compute them.  [default: {SWT.solver}]",
)
@click.option("--threshold", type=float, help="For swt: keep the axes of at least this weight.")
@click.option(
    "--seed",
    type=COUNT_OR_ZERO,
    help=f"For ica, random and swt: fixes the random choices.  [default: {SWT.seed}]",
)
@click.option("--set-default", is_flag=True, help="Make it the view that queries use.")
@options.cluster
@options.as_json
def compress(store: Path, set_default: bool, as_json: bool, **settings: Any) -> None:
    """Save a smaller view of the vectors."""
    arguments = take_arguments(Store.compress, settings)
    arguments["method"] = _parse_method(arguments["method"], settings)
    opened = Store.open(store)
    view = opened.compress(**arguments)
    if set_default:
        opened.set_default_view(view.name)
    show(view.info(), render_compressed, as_json)


@click.command()
@options.store
@click.argument("file", type=PATH)
@options.id_corpus
@options.as_json
def label(store: Path, file: Path, corpus: str | None, as_json: bool) -> None:
    """Set senses by id, without encoding again.

    FILE is JSON Lines, CSV or Parquet with the columns id and sense.
    """
    result = Store.open(store).label(file, corpus=corpus)
    message = f"Labelled {counted(result.labelled)}."
    if result.changed:
        message += f" Changed the sense of {result.changed:,}."
    show_message(result.to_dict(), message, as_json)


@click.command()
@options.store
@click.argument("view")
@options.as_json
def set_default(store: Path, view: str, as_json: bool) -> None:
    """Choose the view that queries use."""
    Store.open(store).set_default_view(view)
    show_message({"default_view": view}, f"Queries now use the view {view}.", as_json)


def _parse_method(name: str | None, settings: Mapping[str, Any]) -> Method | None:
    """Return the method of this name with the settings that are not None, all of which it takes."""
    given = {setting: value for setting, value in settings.items() if value is not None}
    if name is None and not given:
        return None
    name = name or "pca"
    kind = METHODS[name]
    foreign = given.keys() - {field.name for field in fields(kind)}
    if foreign:
        raise InputError(f"{option(min(foreign))} does not apply to --method {name}. Leave it out.")
    return kind(**given)
