"""The work behind the evaluations of `Store`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from polyseme.api.arguments import as_dictionary, as_wordnet
from polyseme.api.evaluation_options import (
    ChangeGoldOptions,
    EvaluationOptions,
    FidelityOptions,
    SenseGoldOptions,
    WicOptions,
    WsdOptions,
)
from polyseme.api.evaluation_result import Evaluation
from polyseme.api.handle import StoreHandle, reads
from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, StoreError, option
from polyseme.evaluate.change import ChangeTask
from polyseme.evaluate.fidelity import FidelityTask
from polyseme.evaluate.senses import SensesTask
from polyseme.evaluate.settings import choose_settings, layer_settings
from polyseme.evaluate.sweep import Sweep
from polyseme.evaluate.task import CachingEncoder
from polyseme.evaluate.wic import EncodedPairs, WicTask
from polyseme.evaluate.wsd import DefinitionTask, WsdTask, views_in_axes
from polyseme.query.senses.disambiguation import DefinitionClassifier
from polyseme.readers.gold import Pair, read_pairs
from polyseme.store.writer import writing
from polyseme.types import FitOn


@reads
def run_wsd(handle: StoreHandle, options: WsdOptions) -> Evaluation:
    """Score word sense disambiguation."""
    if options.classifier == "definition":
        return _run_wsd_by_definition(handle, options)
    if options.by_layer:
        layers = layer_settings(handle.snapshot().manifest.encoder)
        options = replace(options, views=[*(options.views or ()), *layers])
    sweep = _new_sweep(handle, options, masks=True)
    wordnet = as_wordnet(options.wordnet, sweep.snapshot.manifest.language)
    encoder = CachingEncoder(sweep.snapshot, handle.device, handle.progress)
    task = WsdTask(
        encoder,
        options.data,
        options.gold,
        options.classifier,
        options.k,
        wordnet,
        options.fallback,
        options.analyse,
    )
    return Evaluation.of(sweep.run(task))


@reads
def run_wic(handle: StoreHandle, options: WicOptions) -> Evaluation:
    """Score word-in-context pairs."""
    sweep = _new_sweep(handle, options)
    task = _wic_task(handle, options)
    # Encoding may just have fixed the precision.
    sweep = replace(sweep, snapshot=handle.snapshot())
    return Evaluation.of(sweep.run(task))


@reads
def run_change(handle: StoreHandle, options: ChangeGoldOptions) -> Evaluation:
    """Score the ranking of changed words against gold."""
    sweep = _new_sweep(handle, options)
    task = ChangeTask(
        sweep.snapshot,
        options.gold,
        options.binary_gold,
        options.between,
        options.allow_missing,
        options.measure,
    )
    return Evaluation.of(sweep.run(task))


@reads
def run_senses(handle: StoreHandle, options: SenseGoldOptions) -> Evaluation:
    """Score each word's clusters against gold senses."""
    sweep = _new_sweep(handle, options)
    task = SensesTask(
        sweep.snapshot, options.gold, options.corpus, options.allow_missing, options.seed
    )
    return Evaluation.of(sweep.run(task))


@reads
def run_fidelity(handle: StoreHandle, options: FidelityOptions) -> Evaluation:
    """Score agreement with the full vectors."""
    sweep = _new_sweep(handle, options)
    task = FidelityTask(sweep.snapshot, options.k, options.between)
    return Evaluation.of(sweep.run(task))


def _new_sweep(handle: StoreHandle, options: EvaluationOptions, masks: bool = False) -> Sweep:
    """Plan a sweep of the store as it is now. `masks` says whether its task scores sense masks."""
    snapshot = handle.snapshot()
    default_fit_on: FitOn = "store" if len(snapshot) else "scored"
    return Sweep(
        snapshot=snapshot,
        settings=choose_settings(snapshot.manifest, options.views, masks),
        metrics=options.metrics,
        fit_on=options.fit_on or default_fit_on,
        tolerance=options.tolerance,
        progress=handle.progress,
    )


def _run_wsd_by_definition(handle: StoreHandle, options: WsdOptions) -> Evaluation:
    manifest = handle.snapshot().manifest
    wordnet = as_wordnet(options.wordnet, manifest.language)
    dictionary = as_dictionary(options.dictionary, wordnet, manifest.language)
    tower = bundled_tower(manifest.encoder)
    axes = bundled_axes(manifest.encoder)
    views = views_in_axes(handle.snapshot(), axes, options.views)

    _fix_precision(handle)
    sweep = _new_sweep(handle, replace(options, views=views, metric="cosine"))
    encoder = CachingEncoder(sweep.snapshot, handle.device, handle.progress)
    classifier = DefinitionClassifier(dictionary, axes, tower, encoder.encode_with)
    task = DefinitionTask(encoder, options.data, options.gold, classifier)
    return Evaluation.of(sweep.run(task))


def _wic_task(handle: StoreHandle, options: WicOptions) -> WicTask:
    """Read and encode the test pairs, and any development pairs."""
    if options.dev_gold and not options.dev:
        raise InputError(f"Development gold needs its data. Give {option('dev')} too.")
    test_pairs = read_pairs(options.data, options.gold)
    dev_pairs = read_pairs(options.dev, options.dev_gold) if options.dev else []
    _refuse_tuning_on_test(test_pairs, dev_pairs)

    _fix_precision(handle)
    encoder = CachingEncoder(handle.snapshot(), handle.device, handle.progress)
    encoded_test = EncodedPairs.of(options.data, test_pairs, encoder, options.allow_missing)
    encoded_dev = None
    if options.dev:
        encoded_dev = EncodedPairs.of(options.dev, dev_pairs, encoder, options.allow_missing)
    return WicTask(options.data.name, encoded_test, encoded_dev)


def _refuse_tuning_on_test(test_pairs: Sequence[Pair], dev_pairs: Sequence[Pair]) -> None:
    """Refuse development data that repeats most of the test pairs. A few may be shared."""
    tested = {(pair.first, pair.second) for pair in test_pairs}
    shared = sum((pair.first, pair.second) in tested for pair in dev_pairs)
    if shared <= len(tested) / 2:
        return
    if shared == 1:
        overlap = "1 development pair is a test pair too"
    else:
        overlap = f"{shared:,} development pairs are test pairs too"
    raise InputError(
        f"{overlap}, so the threshold would be tuned on test labels. "
        f"Give other data as {option('dev')}."
    )


def _fix_precision(handle: StoreHandle) -> None:
    """Record a new store's precision, which the first thing encoded fixes, even evaluation data."""
    spec = handle.snapshot().manifest.encoder
    if spec.precision != "auto":
        return
    handle.choose(load_encoder(spec, handle.device).spec)
    with suppress(StoreError), writing(handle.root) as writer:  # read-only stores work too
        writer.commit(encoder=handle.with_choices(writer.manifest).encoder)
