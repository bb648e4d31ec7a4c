"""Setting up an evaluation."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from polyseme.api.arguments import as_metrics, as_names
from polyseme.api.handle import StoreHandle
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, StoreError
from polyseme.errors.checks import require_choice
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.settings import choose_settings
from polyseme.evaluate.sweep import Sweep
from polyseme.evaluate.tasks.wic import EncodedPairs, WicTask
from polyseme.readers.gold.wic import read_pairs
from polyseme.store.writer import writing
from polyseme.types import FIT_ONS, FitOn, Metric


def new_sweep(
    handle: StoreHandle,
    views: Iterable[str] | None,
    metric: Metric | None,
    fit_on: FitOn | None,
    tolerance: float,
    masks: bool = False,
) -> Sweep:
    snapshot = handle.snapshot()
    fit_on = fit_on or ("store" if len(snapshot) else "scored")
    require_choice("fit_on", fit_on, FIT_ONS)
    if not 0 <= tolerance <= 1:
        raise InputError(f"The tolerance is a loss of score from 0 to 1, not {tolerance:g}.")
    return Sweep(
        snapshot=snapshot,
        settings=choose_settings(snapshot.manifest, as_names(views), masks),
        metrics=as_metrics(metric),
        fit_on=fit_on,
        tolerance=tolerance,
        progress=handle.progress,
    )


def _caching_encoder(handle: StoreHandle) -> CachingEncoder:
    """The first thing encoded fixes a store's precision, be it a usage or evaluation data."""
    spec = handle.snapshot().manifest.encoder
    if spec.precision == "auto":
        handle.choose(load_encoder(spec, handle.device).spec)
        with suppress(StoreError), writing(handle.root) as writer:  # read-only stores work too
            writer.commit(encoder=handle.with_choices(writer.manifest).encoder)
    return CachingEncoder(handle.snapshot(), handle.device, handle.progress)


def wic_task(
    handle: StoreHandle,
    test: tuple[Path, Path | None],
    dev: tuple[Path | None, Path | None],
    allow_missing: bool,
) -> WicTask:
    """`test` and `dev` are each a data file and its gold file."""
    if dev[1] and not dev[0]:
        raise InputError("Development gold needs its data. Give --dev too.")
    test_pairs, dev_pairs = read_pairs(*test), read_pairs(dev[0], dev[1]) if dev[0] else []
    tested = {(pair.first, pair.second) for pair in test_pairs}
    if (shared := sum((p.first, p.second) in tested for p in dev_pairs)) > len(tested) / 2:
        raise InputError(
            f"{shared:,} development pairs are test pairs too, so the threshold would be tuned on "
            "test labels. Give other data as --dev."
        )
    encoder = _caching_encoder(handle)
    return WicTask(
        test[0].name,
        EncodedPairs.of(test[0], test_pairs, encoder, allow_missing),
        EncodedPairs.of(dev[0], dev_pairs, encoder, allow_missing) if dev[0] else None,
    )
