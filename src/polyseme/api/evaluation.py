"""Setting up an evaluation: its sweep, and the task that takes most preparing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from polyseme.api.arguments import as_names
from polyseme.api.handle import StoreHandle
from polyseme.api.options import EvaluationOptions
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, StoreError
from polyseme.errors.wording import option
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.settings import choose_settings
from polyseme.evaluate.sweep import Sweep
from polyseme.evaluate.tasks.wic import EncodedPairs, WicTask
from polyseme.readers.gold.wic import Pair, read_pairs
from polyseme.store.writer import writing
from polyseme.types import FitOn, Metric


def new_sweep(
    handle: StoreHandle,
    views: Iterable[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    masks: bool = False,
) -> Sweep:
    """Plan a sweep of the store as it is now. `masks` says whether its task scores sense masks."""
    options = EvaluationOptions(
        views=as_names(views), metric=metric, fit_on=fit_on, tolerance=tolerance
    )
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


def wic_task(
    handle: StoreHandle,
    test: tuple[Path, Path | None],
    dev: tuple[Path | None, Path | None],
    allow_missing: bool,
) -> WicTask:
    """Read and encode word-in-context pairs. `test` and `dev` are each a data file and its gold."""
    test_data, test_gold = test
    dev_data, dev_gold = dev
    if dev_gold and not dev_data:
        raise InputError(f"Development gold needs its data. Give {option('dev')} too.")
    test_pairs = read_pairs(test_data, test_gold)
    dev_pairs = read_pairs(dev_data, dev_gold) if dev_data else []
    _refuse_tuning_on_test(test_pairs, dev_pairs)

    _fix_precision(handle)
    encoder = CachingEncoder(handle.snapshot(), handle.device, handle.progress)
    encoded_test = EncodedPairs.of(test_data, test_pairs, encoder, allow_missing)
    encoded_dev = None
    if dev_data:
        encoded_dev = EncodedPairs.of(dev_data, dev_pairs, encoder, allow_missing)
    return WicTask(test_data.name, encoded_test, encoded_dev)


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
