"""The arguments and options that several commands take."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from polyseme.api.store import Store
from polyseme.errors import InputError
from polyseme.files import as_path
from polyseme.types import DEVICES, MEASURES, METRICS

Command = TypeVar("Command", bound=Callable[..., Any])


class _LocalPath(click.Path):
    """A path that is read as the Python API reads one, so that a URL is refused."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return as_path(value)


PATH = _LocalPath()
COUNT = click.IntRange(min=1)
COUNT_OR_ZERO = click.IntRange(min=0)


def command(*calls: Callable[..., Any]) -> Callable[[Any], click.Command]:
    """Make a command that passes its flags on to `calls`, whose signatures give their defaults.

    The command gets a repeatable flag that was not given as None, and --from and --to as `between`.
    """
    defaults = {
        parameter.name: parameter.default
        for call in calls
        for parameter in inspect.signature(call).parameters.values()
        if parameter.default not in (None, parameter.empty)
    }

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(**flags: Any) -> None:
            if "first" in flags:
                flags["between"] = _as_between(flags.pop("first"), flags.pop("second"))
            function(**{name: None if value == () else value for name, value in flags.items()})

        made = click.command(run)
        for parameter in made.params:
            if parameter.name in defaults:
                parameter.default = defaults[parameter.name]
        return made

    return decorate


def query(method: Callable[..., Any]) -> Callable[[Any], click.Command]:
    """Make a command for a method of `View`. It gets STORE, --view and --device as one `view`."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(store: Path, view: str | None = None, **flags: Any) -> None:
            opening = {"device": flags.pop("device")} if "device" in flags else {}
            function(view=Store.open(store, **opening).view(view), **flags)

        return command(method)(store(run))

    return decorate


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Join options into one decorator. The help lists them in the order given."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


store = click.argument("store", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
view = click.option("--view", help="The view to use.  [default: the store's default view]")
id_corpus = click.option("--corpus", help="Where to find an id that several corpora have.")
metric = click.option(
    "--metric", type=click.Choice(METRICS), help="The distance between two vectors."
)
measure = click.option(
    "--measure",
    type=click.Choice(MEASURES),
    help="apd: the average pairwise distance between the periods' usages. means: the distance "
    "between their mean vectors. energy: the energy distance, which allows for the spread within "
    "each. match: the mean distance under the best one-to-one matching.",
)
within = click.option(
    "--in",
    "within",
    multiple=True,
    metavar="SUBSET",
    help="Use only a corpus, a grouping, dates such as 1850..1899, or COLUMN=VALUE. Join several "
    "with &.",
)
lemmatise = click.option(
    "--lemmatise/--no-lemmatise",
    "--lemmatize/--no-lemmatize",
    "lemmatise",
    help="Count all forms of a lemma as one word.",
)
seed = click.option("--seed", type=COUNT_OR_ZERO, help="Fixes the random choices.")
device = click.option(
    "--device",
    type=click.Choice(DEVICES),
    default=inspect.signature(Store.open).parameters["device"].default,
    help="Where to encode and search. cuda is an NVIDIA graphics card.",
)
wordnet = click.option(
    "--wordnet",
    type=PATH,
    metavar="DIR",
    help="WordNet's folder or zip file.  [default: the usual places]",
)
naming_wordnet = click.option(
    "--wordnet", type=PATH, metavar="DIR", help="WordNet's folder or zip file, as the dictionary."
)
dictionary = click.option(
    "--dictionary",
    type=PATH,
    metavar="FILE",
    help="Definitions: a table with word and definition, wiktextract's JSON Lines, WN-LMF or TEI.",
)

clusters_only = click.option(
    "--clusters-only", is_flag=True, help="Take clusters for senses, whatever the labels and tags."
)

bins = together(
    click.option(
        "--years",
        type=COUNT,
        help="The length of each period.  [default: one that gives about 12 periods]",
    ),
    click.option(
        "--period", "periods", multiple=True, help="Name each period, in place of --years."
    ),
)

cluster = together(
    click.option("--workers", type=COUNT, help="Start a local Dask cluster of this size."),
    click.option("--scheduler", metavar="ADDRESS", help="Join a running Dask cluster."),
)


def periods(*, required: bool = True) -> Callable[[Command], Command]:
    """Return the options --from and --to, which a command receives as `between`."""
    return together(
        click.option(
            "--from",
            "first",
            required=required,
            metavar="PERIOD",
            help="The first period: a corpus, a grouping, dates such as 1850..1899, or "
            "COLUMN=VALUE. Join several with &.",
        ),
        click.option(
            "--to", "second", required=required, metavar="PERIOD", help="The second period."
        ),
    )


def _as_between(first: str | None, second: str | None) -> tuple[str, str] | None:
    """Return the two periods of an optional --from and --to, or None if neither was given."""
    if first is None and second is None:
        return None
    if first is None or second is None:
        raise InputError("Give both --from and --to, or neither.")
    return first, second
