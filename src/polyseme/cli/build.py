"""Commands that add views, labels and tags to a store, and the one that tunes a model."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.api.training import train_encoder
from polyseme.cli import options
from polyseme.cli.index import columns, encoding, take_arguments
from polyseme.cli.options import COUNT, COUNT_OR_ZERO, PATH
from polyseme.cli.render.store import (
    render_compressed,
    render_labelled,
    render_tagging,
    render_training,
)
from polyseme.cli.render.terminal import show, show_message
from polyseme.compress.methods import METHODS, SWT, Method
from polyseme.errors import InputError, option
from polyseme.text.formatting import counted
from polyseme.types import (
    DTYPES,
    SOLVERS,
    Device,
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

    FILE is JSON Lines, CSV or Parquet with the columns id and sense, such as `review --csv` writes.
    Rows without a sense are left out. Every query learns from the labels at once.
    """
    show(Store.open(store).label(file, corpus=corpus), render_labelled, as_json)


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


@options.command(Store.open, Store.tag)
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.dictionary
@options.wordnet
@click.option(
    "--min-fit",
    type=click.FloatRange(0, 1),
    help='Below this fit, the tag is "none of these".  [default: no threshold]',
)
@click.option("--clear", is_flag=True, help="Forget the tags and saved senses. Labels stay.")
@options.device
@options.as_json
def tag(store: Path, clear: bool, device: Device, as_json: bool, **arguments: Any) -> None:
    """Guess the senses of stored usages, from a dictionary and from labels.

    Tags every word that the dictionary has, or each WORD in all its forms. The senses are saved, so
    tagging again needs no dictionary. Labels stay as they are.
    """
    opened = Store.open(store, device=device)
    if not clear:
        show(opened.tag(**arguments), render_tagging, as_json)
    elif arguments["dictionary"] or arguments["wordnet"]:
        raise InputError("--clear takes tags off, and needs no dictionary. Leave one of them out.")
    else:
        count = opened.clear_tags(arguments["words"])
        show_message({"cleared": count}, f"Took the tags off {counted(count)}.", as_json)


@options.command(train_encoder)
@click.argument("out", type=PATH)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option(
    "--model", metavar="BASE", help="The model to start from.  [default: MiniLM, by language]"
)
@click.option(
    "--layers",
    help="The layers whose mean is trained.  [default: the last, or a tuned model's own]",
)
@click.option("--teacher", metavar="MODEL", help="Distil this model. The input needs no labels.")
@options.dictionary
@click.option("--wordnet", type=PATH, metavar="DIR", help="Take the definitions from this WordNet.")
@click.option(
    "--epochs",
    type=COUNT_OR_ZERO,
    help="Passes over the input. With 0, only the sense axes are trained.",
)
@click.option(
    "--learning-rate", type=float, help="That of the model's layers.  [default: by width and input]"
)
@click.option("--seed", type=COUNT_OR_ZERO, help="Fixes the random choices.")
@click.option("--language", help="The input's, as a code.")
@columns
@encoding
@options.device
@options.as_json
def train(out: Path, inputs: tuple[Path, ...], as_json: bool, **arguments: Any) -> None:
    """Tune a model to tell senses apart.

    INPUT is labelled usages as `index` reads them, or word-in-context pairs. The folder OUT then
    works as --model. If a run is stopped, the same command resumes it.
    """
    show(train_encoder(out, inputs, **arguments), render_training, as_json)
