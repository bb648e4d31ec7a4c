"""Commands that write to a store."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from polyseme.api.creating import creating, implied_encoder
from polyseme.api.store import Store
from polyseme.cli import options, render
from polyseme.cli.options import COUNT, PATH, show
from polyseme.compress.methods import METHODS, SenseAxes
from polyseme.errors import InputError
from polyseme.text.formatting import counted
from polyseme.types import BRACKETS, DATE_ORDERS, DTYPES, SOLVERS

_SMALL_AXES = 32


@click.command()
@options.store
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option("--corpus", help="The name for these usages.  [default: main]")
@click.option("--targets", type=PATH, metavar="FILE", help="Only these words, one on each line.")
@click.option("--max-per-word", type=COUNT, help="Cap each word in each grouping or year.")
@click.option("--seed", type=int, default=0, help="For the sample that the cap takes.")
@click.option(
    "--column", "columns", multiple=True, metavar="FIELD=NAME", help="Such as text=Quote."
)
@click.option("--date-order", type=click.Choice(DATE_ORDERS), help="For dates such as 3/4/1850.")
@click.option(
    "--brackets", type=click.Choice(BRACKETS), default="auto", help="What [these] are in a table."
)
@click.option("--encoding", metavar="NAME", help="Of the inputs, such as gbk.  [default: UTF-8]")
@click.option("--strict", is_flag=True, help="Stop at the first bad record.")
@click.option("--replace", is_flag=True, help="Take the new version of files that have changed.")
@options.encoder
@click.option("--small", is_flag=True, help="Keep only int8 sense axes, and no full vectors.")
@click.option("--axes", type=COUNT, help=f"For --small: how many.  [default: {_SMALL_AXES}]")
@click.option("--axes-from", help="For --small: a store or an axes file.  [default: bundled]")
@options.cluster
@options.device
@options.as_json
def index(store: Path, inputs: tuple[Path, ...], as_json: bool, **job: Any) -> None:
    """Encode text or usage files into a store.

    Creates STORE or appends to it. Run again, it resumes.
    """
    axes, source = job.pop("axes"), job.pop("axes_from")
    if (axes or source) and not job["small"]:
        raise InputError("--axes and --axes-from describe a small store. Add --small.")
    small = SenseAxes(axes=axes or _SMALL_AXES, dtype="int8", axes_from=source)
    job["small"] = small if job["small"] else None
    if odd := [option for option in job["columns"] if not option.partition("=")[2].strip()]:
        raise InputError(f"Can't read --column {odd[0]!r}. Write it as text=Sentence.")
    job["columns"] = dict(option.split("=", 1) for option in job["columns"])
    language, settings = job["language"], options.pop_store_settings(job)
    if settings["model"] is None:
        settings = implied_encoder(store, inputs, job["columns"], job["encoding"]) | {
            k: v for k, v in settings.items() if v
        }
    with creating(store, **settings) as opened:
        result = opened.index(*inputs, language=language, **job)
    show(result, render.indexed, as_json)


@click.command()
@options.store
@click.option("--method", type=click.Choice(list(METHODS)), default="pca")
@click.option("--percent", type=float, help="The share of the axes to keep.")
@click.option("--axes", type=COUNT, help="The number of axes to keep.")
@click.option("--name", help="The view's name.  [default: the method and axes, such as pca76]")
@click.option("--dtype", type=click.Choice(DTYPES), default="float16")
@click.option(
    "--axes-from",
    help="For sense: labels, bundled, a store or an axes file.  [default: labels, else bundled]",
)
@click.option("--whiten", is_flag=True, default=None, help="For pca: give each axis unit variance.")
@click.option("--solver", type=click.Choice(SOLVERS), help="For swt.  [default: paper]")
@click.option("--threshold", type=float, help="For swt: keep the axes of at least this weight.")
@click.option("--seed", type=click.IntRange(min=0), help="For ica, random and swt.  [default: 0]")
@click.option("--set-default", is_flag=True, help="Make it the view that queries use.")
@options.together(options.cluster, options.as_json)
def compress(
    store: Path, method: str, name: str | None, set_default: bool, as_json: bool, **given: Any
) -> None:
    """Save a smaller view of the vectors."""
    placement = {option: given.pop(option) for option in ("workers", "scheduler")}
    settings = {option: value for option, value in given.items() if value is not None}
    if foreign := settings.keys() - {field.name for field in fields(METHODS[method])}:
        flag = min(foreign).replace("_", "-")
        raise InputError(f"--{flag} does not apply to --method {method}. Leave it out.")
    opened = Store.open(store)
    view = opened.compress(METHODS[method](**settings), name=name, **placement)
    if set_default:
        opened.set_default_view(view.name)
    show(view.info(), render.compressed, as_json)


@click.command()
@options.store
@click.argument("file", type=PATH)
@options.id_corpus
@options.as_json
def label(store: Path, file: Path, corpus: str | None, as_json: bool) -> None:
    """Set senses by id, without encoding again.

    FILE is JSON Lines, CSV or Parquet with the columns id and sense.
    """
    count = Store.open(store).label(file, corpus=corpus)
    message = f"Labelled {counted(count)}."
    if count.changed:
        message += f" Changed the sense of {count.changed:,}."
    show({"labelled": count, "changed": count.changed}, lambda _: message, as_json)


@click.command()
@options.store
@click.argument("view")
@options.as_json
def set_default(store: Path, view: str, as_json: bool) -> None:
    """Choose the view that queries use."""
    Store.open(store).set_default_view(view)
    show({"default_view": view}, lambda _: f"Queries now use the view {view}.", as_json)
