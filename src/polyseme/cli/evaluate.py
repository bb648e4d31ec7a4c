"""Commands that say what compression costs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import click

from polyseme.api.creating import creating
from polyseme.api.evaluation_options import ChangeGoldOptions, EvaluationOptions, FidelityOptions
from polyseme.api.evaluation_result import Evaluation
from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.options import COUNT, PATH
from polyseme.cli.render.evaluation import render_evaluations
from polyseme.cli.render.terminal import show
from polyseme.encoder.spec import Choices
from polyseme.errors import InputError, PolysemeError
from polyseme.files import check_output
from polyseme.types import (
    FIT_ONS,
    METRICS,
    Classifier,
    Combine,
    Device,
    FitOn,
    Measure,
    Metric,
    Pooling,
    Precision,
)


class _RunOptions(TypedDict):
    """The options of every evaluation that say where it runs and what it writes."""

    beside: Path | None
    report: Path | None
    figures: Path | None
    csv: Path | None
    device: Device
    as_json: bool


def _split_names(
    _context: click.Context, _option: click.Parameter, names: str | None
) -> list[str] | None:
    if names is None:
        return None
    return [name.strip() for name in names.split(",") if name.strip()]


def _sweep_options(tolerance: float = EvaluationOptions.tolerance) -> Callable[[Any], Any]:
    """Return the options that choose what is scored, with this default for --tolerance."""
    return options.together(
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
        click.option(
            "--tolerance", type=float, default=tolerance, help="The loss of score that you accept."
        ),
    )


_run_options = options.together(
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


@click.group()
def evaluate() -> None:
    """Say how small the vectors can be, and what it costs."""


@evaluate.command()
@options.store
@click.argument("data", metavar="X.data.xml", type=PATH)
@click.option(
    "--gold", type=PATH, metavar="FILE", help="The gold senses.  [default: X.gold.key.txt]"
)
@click.option("--by-layer", is_flag=True, help="Score each layer of a --combine concat store.")
@click.option("--analyse", is_flag=True, help="Analyse the sense masks, as --report does.")
@click.option("--predictions", type=PATH, metavar="DIR", help="Save keys for the official scorer.")
@options.classifier
@options.wordnet
@options.dictionary
@_sweep_options()
@_run_options
def wsd(
    store: Path,
    data: Path,
    gold: Path | None,
    by_layer: bool,
    analyse: bool,
    predictions: Path | None,
    k: int,
    classifier: Classifier,
    fallback: bool,
    wordnet: Path | None,
    dictionary: Path | None,
    views: list[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    **run: Unpack[_RunOptions],
) -> None:
    """Score word sense disambiguation (WSD).

    The score is F1, on a test set in the XML format of Raganato and others.
    """

    def score(opened: Store) -> Evaluation:
        return opened.evaluate_wsd(
            data,
            gold=gold,
            wordnet=wordnet,
            dictionary=dictionary,
            fallback=fallback,
            classifier=classifier,
            k=k,
            by_layer=by_layer,
            analyse=analyse or run["report"] is not None,
            views=views,
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )

    _run(score, Store.open(store, device=run["device"]), run, predictions)


@evaluate.command()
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
@options.encoder
@_sweep_options()
@_run_options
def wic(
    store: Path,
    data: Path,
    gold: Path | None,
    dev: Path | None,
    dev_gold: Path | None,
    allow_missing: bool,
    model: str | None,
    layers: str | None,
    combine: Combine | None,
    pooling: Pooling | None,
    precision: Precision | None,
    language: str | None,
    views: list[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    **run: Unpack[_RunOptions],
) -> None:
    """Score word-in-context (WiC) pairs.

    Each pair uses a word in the same sense or in two. The score is the area under the ROC curve
    (AUC), on WiC, XL-WiC, MCL-WiC or AM2iCo. Creates STORE if there is none.
    """

    def score(opened: Store) -> Evaluation:
        return opened.evaluate_wic(
            data,
            gold=gold,
            dev=dev,
            dev_gold=dev_gold,
            allow_missing=allow_missing,
            views=views,
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )

    choices = Choices(model, layers, combine, precision, pooling)
    with creating(store, choices, language, run["device"]) as opened:
        _run(score, opened, run)


@evaluate.command()
@options.store
@click.argument("gold", type=PATH)
@options.periods()
@click.option(
    "--binary-gold",
    type=PATH,
    metavar="FILE",
    help="Which words changed.  [default: the file published with GOLD]",
)
@options.measure(ChangeGoldOptions.measure)
@_allow_missing
@_sweep_options()
@_run_options
def change(
    store: Path,
    gold: Path,
    first: str,
    second: str,
    binary_gold: Path | None,
    measure: Measure,
    allow_missing: bool,
    views: list[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    **run: Unpack[_RunOptions],
) -> None:
    """Score the ranking of changed words against gold.

    The scores are Spearman's correlation and the area under the ROC curve (AUC). GOLD is a folder
    of DWUG (Diachronic Word Usage Graphs) or SemEval, its gold file, or lines of a word and a
    score.
    """

    def score(opened: Store) -> Evaluation:
        return opened.evaluate_change(
            gold,
            between=(first, second),
            binary_gold=binary_gold,
            measure=measure,
            allow_missing=allow_missing,
            views=views,
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )

    _run(score, Store.open(store, device=run["device"]), run)


@evaluate.command()
@options.store
@click.argument("gold", type=PATH)
@options.id_corpus
@_allow_missing
@options.seed
@_sweep_options()
@_run_options
def senses(
    store: Path,
    gold: Path,
    corpus: str | None,
    allow_missing: bool,
    seed: int,
    views: list[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    **run: Unpack[_RunOptions],
) -> None:
    """Score each word's clusters against gold senses.

    The scores are the adjusted Rand index (ARI) and B-cubed F1, beside those of one cluster a word.
    GOLD is a folder of DWUG (Diachronic Word Usage Graphs), its folder of clusters, or a table of
    id and sense. The store's labels and tags are not used.
    """

    def score(opened: Store) -> Evaluation:
        return opened.evaluate_senses(
            gold,
            corpus=corpus,
            allow_missing=allow_missing,
            seed=seed,
            views=views,
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )

    _run(score, Store.open(store, device=run["device"]), run)


@evaluate.command()
@options.store
@options.periods(required=False)
@click.option(
    "-k", type=COUNT, default=FidelityOptions.k, help="How many nearest neighbours to compare."
)
@_sweep_options(FidelityOptions.tolerance)
@_run_options
def fidelity(
    store: Path,
    first: str | None,
    second: str | None,
    k: int,
    views: list[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    **run: Unpack[_RunOptions],
) -> None:
    """Score agreement with the full vectors. Needs no gold."""
    between = options.as_between(first, second)

    def score(opened: Store) -> Evaluation:
        return opened.evaluate_fidelity(
            between=between, k=k, views=views, metric=metric, fit_on=fit_on, tolerance=tolerance
        )

    _run(score, Store.open(store, device=run["device"]), run)


def _run(
    score: Callable[[Store], Evaluation],
    store: Store,
    run: _RunOptions,
    predictions: Path | None = None,
) -> None:
    """Score the store and any that is beside it, write the files, and print the result."""
    # Mistakes in these should show before the minutes of work, not after.
    _check_file(run["report"], [".html", ".htm"])
    _check_file(run["csv"], [".csv"])

    if run["beside"]:
        second_store = Store.open(run["beside"], device=run["device"])
        result = _score_naming_store(score, store)
        beside = _score_naming_store(score, second_store)
        result.require_same_data(beside)
    else:
        result = score(store)
        beside = None

    _save_files(result, beside, run)
    if predictions:
        result.save_predictions(predictions)

    results = [result]
    printed = result.to_dict()
    if beside is not None:
        results.append(beside)
        printed["beside"] = beside.to_dict()
    show(printed, lambda _: render_evaluations(results), run["as_json"])


def _check_file(path: Path | None, suffixes: Sequence[str]) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes or not path.parent.is_dir():
        raise InputError(f"Can't write {path}. Name a {suffixes[0]} file in a folder that exists.")
    check_output(path)


def _score_naming_store(score: Callable[[Store], Evaluation], store: Store) -> Evaluation:
    """Score one of two stores, so that an error says which it is about."""
    try:
        return score(store)
    except PolysemeError as error:
        raise type(error)(f"{store.path.name}: {error}") from error


def _save_files(result: Evaluation, beside: Evaluation | None, run: _RunOptions) -> None:
    outputs = [
        (run["report"], result.save_report),
        (run["figures"], result.save_figures),
        (run["csv"], result.save_csv),
    ]
    for path, save in outputs:
        if path:
            save(path, beside=beside)
            click.echo(f"Wrote {click.format_filename(path)}", err=True)
