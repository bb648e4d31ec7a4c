"""Commands that say what compression costs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from polyseme.api.results import Evaluation
from polyseme.api.store import Store
from polyseme.api.upkeep import creating
from polyseme.cli import options
from polyseme.cli.index import encoder_options, take_arguments
from polyseme.cli.options import COUNT, PATH
from polyseme.cli.render.store import render_evaluations
from polyseme.cli.render.terminal import show
from polyseme.errors import InputError, PolysemeError
from polyseme.files import check_output
from polyseme.types import (
    CLASSIFIERS,
    FIT_ONS,
    METRICS,
    Device,
)


def _split_names(
    _context: click.Context, _option: click.Parameter, names: str | None
) -> list[str] | None:
    if names is None:
        return None
    return [name.strip() for name in names.split(",") if name.strip()]


_sweep_options = options.together(
    click.option(
        "--views",
        metavar="A,B",
        callback=_split_names,
        help="Saved views, or settings such as pca:10%, random:32:int8."
        "  [default: all saved views, and a range of methods and sizes]",
    ),
    click.option(
        "--metric",
        type=click.Choice(METRICS),
        help="The distance between two vectors.  [default: both]",
    ),
    click.option(
        "--fit-on",
        type=click.Choice(FIT_ONS),
        help="The vectors that settings are fitted on.  [default: store, unless it is empty]",
    ),
    click.option("--tolerance", type=float, help="The loss of score that you accept."),
    click.option("--beside", type=PATH, metavar="STORE", help="Score a second store too."),
    click.option("--report", type=PATH, metavar="FILE.html", help="Write a page with figures."),
    click.option("--figures", type=PATH, metavar="DIR", help="Save the figures as PDF and PNG."),
    click.option("--csv", type=PATH, metavar="FILE.csv", help="Save the table of scores."),
    options.device,
    options.as_json,
)
_allow_missing = click.option(
    "--allow-missing", is_flag=True, help="Score the rest if some of the gold can't be scored."
)


@options.command(Store.open, Store.evaluate_wsd)
@options.store
@click.argument("data", metavar="X.data.xml", type=PATH)
@click.option(
    "--gold", type=PATH, metavar="FILE", help="The gold senses.  [default: X.gold.key.txt]"
)
@click.option("--by-layer", is_flag=True, help="Score each layer of a --combine concat store.")
@click.option("--analyse", is_flag=True, help="Analyse the sense masks, as --report does.")
@click.option("--predictions", type=PATH, metavar="DIR", help="Save keys for the official scorer.")
@click.option("-k", type=COUNT, help="How many nearest neighbours vote.")
@click.option(
    "--classifier",
    type=click.Choice(CLASSIFIERS),
    help="word: a vote of the word's nearest labelled usages. sense: the nearest sense mean. "
    "definition: the nearest definition, which needs no labels.",
)
@click.option(
    "--fallback/--no-fallback",
    help="Take WordNet's first sense for a word that has no labelled usages.",
)
@options.wordnet
@options.dictionary
@_sweep_options
def wsd(store: Path, device: Device, **arguments: Any) -> None:
    """Score word sense disambiguation (WSD).

    The score is F1, on a test set in the XML format of Raganato and others.
    """
    arguments["analyse"] |= arguments["report"] is not None
    _run(Store.evaluate_wsd, Store.open(store, device=device), device, **arguments)


@options.command(Store.create, Store.evaluate_wic)
@options.store
@click.argument("data", type=PATH)
@click.option(
    "--gold",
    type=PATH,
    metavar="FILE",
    help="The pairs' labels.  [default: the file published with DATA]",
)
@click.option(
    "--dev",
    type=PATH,
    metavar="FILE",
    help="Development pairs, which set the threshold for accuracy.",
)
@click.option(
    "--dev-gold",
    type=PATH,
    metavar="FILE",
    help="Their labels.  [default: the file published with them]",
)
@_allow_missing
@encoder_options
@_sweep_options
def wic(store: Path, **arguments: Any) -> None:
    """Score word-in-context (WiC) pairs.

    Each pair uses a word in the same sense or in two. The score is the area under the ROC curve
    (AUC), on WiC, XL-WiC, MCL-WiC or AM2iCo. Creates STORE if there is none.
    """
    encoder = take_arguments(Store.create, arguments)
    with creating(store, **encoder) as opened:
        _run(Store.evaluate_wic, opened, encoder["device"], **arguments)


@options.command(Store.open, Store.evaluate_change)
@options.store
@click.argument("gold", type=PATH)
@options.periods()
@click.option(
    "--binary-gold",
    type=PATH,
    metavar="FILE",
    help="Which words changed.  [default: the file published with GOLD]",
)
@options.measure
@_allow_missing
@_sweep_options
def change(store: Path, device: Device, **arguments: Any) -> None:
    """Score the ranking of changed words against gold.

    The scores are Spearman's correlation and the area under the ROC curve (AUC). GOLD is a folder
    of DWUG (Diachronic Word Usage Graphs) or SemEval, its gold file, or lines of a word and a
    score.
    """
    _run(Store.evaluate_change, Store.open(store, device=device), device, **arguments)


@options.command(Store.open, Store.evaluate_senses)
@options.store
@click.argument("gold", type=PATH)
@options.id_corpus
@_allow_missing
@options.seed
@_sweep_options
def senses(store: Path, device: Device, **arguments: Any) -> None:
    """Score each word's clusters against gold senses.

    The scores are the adjusted Rand index (ARI) and B-cubed F1, beside those of one cluster a word.
    GOLD is a folder of DWUG (Diachronic Word Usage Graphs), its folder of clusters, or a table of
    id and sense. The store's labels and tags are not used.
    """
    _run(Store.evaluate_senses, Store.open(store, device=device), device, **arguments)


@options.command(Store.open, Store.evaluate_fidelity)
@options.store
@options.periods(required=False)
@click.option("-k", type=COUNT, help="How many nearest neighbours to compare.")
@_sweep_options
def fidelity(store: Path, device: Device, **arguments: Any) -> None:
    """Score agreement with the full vectors. Needs no gold."""
    _run(Store.evaluate_fidelity, Store.open(store, device=device), device, **arguments)


@click.group(commands=[wsd, wic, change, senses, fidelity])
def evaluate() -> None:
    """Say how small the vectors can be, and what it costs."""


def _run(
    task: Callable[..., Evaluation],
    store: Store,
    device: Device,
    *,
    beside: Path | None,
    report: Path | None,
    figures: Path | None,
    csv: Path | None,
    as_json: bool,
    predictions: Path | None = None,
    **arguments: Any,
) -> None:
    """Score the store and any that is beside it, write the files, and print the result."""
    # Mistakes in these should show before the minutes of work, not after.
    _check_file(report, [".html", ".htm"])
    _check_file(csv, [".csv"])
    stores = [store, Store.open(beside, device=device)] if beside else [store]

    results = []
    for each in stores:
        try:
            results.append(task(each, **arguments))
        except PolysemeError as error:
            if not beside:
                raise
            raise type(error)(f"{each.path.name}: {error}") from error
    result = results[0]
    other = results[1] if beside else None
    printed = result.to_dict()
    if other is not None:
        result.require_same_data(other)
        printed["beside"] = other.to_dict()

    outputs = [(report, result.save_report), (figures, result.save_figures), (csv, result.save_csv)]
    for path, save in outputs:
        if path:
            save(path, beside=other)
            click.echo(f"Wrote {click.format_filename(path)}", err=True)
    if predictions:
        result.save_predictions(predictions)
    show(printed, lambda _: render_evaluations(results), as_json)


def _check_file(path: Path | None, suffixes: Sequence[str]) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes or not path.parent.is_dir():
        raise InputError(f"Can't write {path}. Name a {suffixes[0]} file in a folder that exists.")
    check_output(path)
