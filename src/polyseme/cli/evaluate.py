"""Commands that say what compression cost."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from polyseme.api.creating import creating
from polyseme.api.evaluation_result import Evaluation
from polyseme.api.store import Store
from polyseme.cli import options, render
from polyseme.cli.options import COUNT, PATH, show
from polyseme.errors import InputError, PolysemeError
from polyseme.files.outputs import check_output
from polyseme.types import FIT_ONS, METRICS, Device


def _split_names(_context: click.Context, _option: click.Parameter, names: str | None) -> Any:
    return None if names is None else [name.strip() for name in names.split(",") if name.strip()]


def _sweep(tolerance: float = 0.01) -> Callable[[Any], Any]:
    return options.together(
        click.option(
            "--views",
            metavar="A,B",
            callback=_split_names,
            help="Saved views, or settings such as pca:10%, random:32:int8.  [default: a sweep]",
        ),
        click.option("--metric", type=click.Choice(METRICS), help="[default: both]"),
        click.option(
            "--fit-on",
            type=click.Choice(FIT_ONS),
            help="The vectors that settings are fitted on.  [default: store, unless it is empty]",
        ),
        click.option("--tolerance", type=float, default=tolerance, help="The loss you accept."),
        click.option("--beside", type=PATH, metavar="STORE", help="Score a second store too."),
        click.option("--report", type=PATH, metavar="FILE.html", help="Write a page with figures."),
        click.option(
            "--figures", type=PATH, metavar="DIR", help="Save the figures as PDF and PNG."
        ),
        click.option("--csv", type=PATH, metavar="FILE.csv", help="Save the table."),
        options.device,
        options.as_json,
    )


_allow_missing = click.option(
    "--allow-missing", is_flag=True, help="Score the rest if some of the gold can't be scored."
)


@click.group()
def evaluate() -> None:
    """Say how small the vectors can be, and what it costs."""


@evaluate.command()
@options.store
@click.argument("data", metavar="X.data.xml", type=PATH)
@click.option("--gold", type=PATH, metavar="FILE", help="[default: X.gold.key.txt]")
@click.option("--by-layer", is_flag=True, help="Score each layer of a --combine concat store.")
@click.option("--analyse", is_flag=True, help="Analyse the sense masks, as --report does.")
@click.option("--predictions", type=PATH, metavar="DIR", help="Save keys for the official scorer.")
@options.together(options.votes, options.classifier, options.wordnet, _sweep())
def wsd(store: Path, device: Device, **given: Any) -> None:
    """F1 of word sense disambiguation on a Raganato test set."""
    given["analyse"] |= bool(given["report"])
    _run(Store.evaluate_wsd, Store.open(store, device=device), device, **given)


@evaluate.command()
@options.store
@click.argument("data", type=PATH)
@click.option("--gold", type=PATH, metavar="FILE", help="[default: the file published with DATA]")
@click.option("--dev", type=PATH, metavar="FILE", help="Pairs that set the threshold for accuracy.")
@click.option("--dev-gold", type=PATH, metavar="FILE", help="Their labels, if not published so.")
@options.together(_allow_missing, options.encoder, _sweep())
def wic(store: Path, **given: Any) -> None:
    """ROC AUC on WiC, XL-WiC, MCL-WiC or AM2iCo.

    Creates STORE if there is none.
    """
    settings = options.pop_store_settings(given)
    with creating(store, **settings) as opened:
        _run(Store.evaluate_wic, opened, settings["device"], **given)


@evaluate.command()
@options.store
@click.argument("gold", type=PATH)
@options.periods()
@click.option("--binary-gold", type=PATH, metavar="FILE", help="[default: published with GOLD]")
@options.together(_allow_missing, _sweep())
def change(store: Path, first: str, second: str, device: Device, **given: Any) -> None:
    """Spearman and ROC AUC against gold change scores.

    GOLD is a DWUG or SemEval folder, its gold file, or lines of a word and a score.
    """
    _run(
        Store.evaluate_change,
        Store.open(store, device=device),
        device,
        between=(first, second),
        **given,
    )


@evaluate.command()
@options.store
@options.periods(required=False)
@click.option("-k", type=COUNT, default=10, help="Neighbours to compare.")
@_sweep(tolerance=0.2)
def fidelity(
    store: Path, first: str | None, second: str | None, device: Device, **given: Any
) -> None:
    """Agreement with the full vectors. Needs no gold."""
    if (first is None) != (second is None):
        raise InputError("Give both --from and --to, or neither.")
    between = None if first is None else (first, second)
    _run(
        Store.evaluate_fidelity, Store.open(store, device=device), device, between=between, **given
    )


def _run(
    method: Callable[..., Evaluation],
    store: Store,
    device: Device,
    *,
    beside: Path | None,
    report: Path | None,
    figures: Path | None,
    csv: Path | None,
    as_json: bool,
    predictions: Path | None = None,
    **task: Any,
) -> None:
    # Mistakes in these should show before the minutes of work, not after.
    for path, suffixes in ((report, (".html", ".htm")), (csv, (".csv",))):
        if path and (path.suffix.lower() not in suffixes or not path.parent.is_dir()):
            raise InputError(
                f"Can't write {path}. Name a {suffixes[0]} file in a folder that exists."
            )
        if path:
            check_output(path)
    stores = [store, Store.open(beside, device=device)] if beside else [store]

    results = []
    for each in stores:
        try:
            results.append(method(each, **task))
        except PolysemeError as error:
            raise type(error)(f"{each.path.name}: {error}" if beside else str(error)) from error
    results[0].require_same_data(results[-1])
    first, other = results[0], results[1] if beside else None
    printed = first.to_dict() | ({"beside": other.to_dict()} if other else {})
    for path, save in (
        (report, first.save_report),
        (figures, first.save_figures),
        (csv, first.save_csv),
    ):
        if path:
            save(path, beside=other)
            click.echo(f"Wrote {click.format_filename(path)}", err=True)
    if predictions:
        first.save_predictions(predictions)
    show(printed, lambda _: render.evaluations(results), as_json)
