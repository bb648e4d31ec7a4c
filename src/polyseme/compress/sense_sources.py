"""Where sense axes come from: the package, a file, another store, or the store's own labels."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from polyseme.compress.methods import BUNDLED, LABELS, SenseAxes, axes_kept
from polyseme.compress.sense import TooFewLabelsError, fit_sense_axes
from polyseme.encoder.models.config import USUAL_LENGTH
from polyseme.encoder.models.names import full_name
from polyseme.encoder.spec import describe_encoder
from polyseme.errors import InputError, ModelError
from polyseme.files.paths import as_path
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.manifest import FULL, SENSE, read_manifest
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.types import EncoderSpec

log = logging.getLogger(__name__)

BUNDLED_FOLDER = Path(__file__).with_name("bundled")
_FEW_LABELS = 20_000


def find_axes(
    method: SenseAxes, snapshot: Snapshot, progress: Progress, executor: Executor = IN_PROCESS
) -> Axes:
    encoder = snapshot.manifest.encoder
    count = axes_kept(method, encoder.axes)
    if method.axes_from in (None, LABELS):
        try:
            axes = fit_sense_axes(VectorSpace(snapshot, FULL), count, progress, executor)
        except TooFewLabelsError as error:
            if method.axes_from or (snapshot.labelled and not has_bundled_axes(encoder)):
                raise
            if snapshot.labelled:
                log.warning("%s Using the bundled axes.", error.cause)
        else:
            is_doubtful = not method.axes_from and snapshot.labelled < _FEW_LABELS
            if is_doubtful and has_bundled_axes(encoder):
                log.warning(
                    "The axes are fitted on only %d labelled usages, and may not suit others. "
                    "--axes-from bundled takes those fitted on SemCor.",
                    snapshot.labelled,
                )
            return axes
    return given_axes(method, encoder, progress)


def given_axes(method: SenseAxes, encoder: EncoderSpec, progress: Progress) -> Axes:
    """Axes that need none of the store's usages."""
    count, source = axes_kept(method, encoder.axes), method.axes_from or BUNDLED
    if source == LABELS:
        raise InputError("A store that is small from the start has no labels to fit on yet.")
    if source == BUNDLED:
        axes, name = _bundled(encoder), "The bundled file"
    else:
        path = as_path(source)
        name = str(path)
        axes = _of_store(path, encoder, count, progress) if path.is_dir() else Axes.load(path)
        _require_same(axes.encoder, encoder, name)
    if len(axes) < count:
        raise InputError(f"{name} has {len(axes)} axes, not {count}. Ask for fewer.")
    return axes


def has_bundled_axes(encoder: EncoderSpec) -> bool:
    return any(_suits(axes, encoder) for axes in _all_bundled())


def _all_bundled() -> Iterator[Axes]:
    return map(Axes.load, sorted(BUNDLED_FOLDER.glob("*.npz")))


def _bundled(encoder: EncoderSpec) -> Axes:
    for axes in _all_bundled():
        if _suits(axes, encoder):
            return axes
    known = " and for ".join(describe_encoder(axes.encoder) for axes in _all_bundled())
    raise ModelError(
        f"There are no bundled sense axes for {describe_encoder(encoder)}: only for {known}. Index "
        "labelled usages such as SemCor's with this encoder, and give that store as --axes-from."
    )


def _suits(bundled: Axes, encoder: EncoderSpec) -> bool:
    # On the hub, a new model card is a new revision of the same weights.
    if full_name(encoder.model) == bundled.encoder.model:
        encoder = replace(encoder, revision=bundled.encoder.revision)
    return _fingerprint(encoder) == _fingerprint(bundled.encoder)


def _of_store(root: Path, encoder: EncoderSpec, count: int, progress: Progress) -> Axes:
    """Its sense axes if it has enough, else a fit on its labels."""
    other = Snapshot(root, read_manifest(root))
    _require_same(other.manifest.encoder, encoder, str(root))
    views = [view for view in other.manifest.views if view.method == SENSE]
    widest = max(views, key=lambda view: view.axes, default=None)
    can_fit = other.labelled and other.manifest.has_full
    if widest and (widest.axes >= count or not can_fit):
        return Axes.of_view(other, widest)
    if not can_fit:
        raise InputError(
            f"{root} has neither sense axes, nor labelled full vectors to fit them on."
        )
    try:
        return fit_sense_axes(VectorSpace(other, FULL), count, progress)
    except TooFewLabelsError as error:
        raise InputError(f"{root}: {error.cause} Ask for fewer axes.") from error


def _require_same(theirs: EncoderSpec, ours: EncoderSpec, source: str) -> None:
    if _fingerprint(theirs) != _fingerprint(ours):
        names = [describe_encoder(spec) for spec in (theirs, ours)]
        if names[0] == names[1]:
            names = [f"{names[0]} ({_details(spec)})" for spec in (theirs, ours)]
        raise ModelError(
            f"{source} is for {names[0]}, and this store has {names[1]}. Axes serve only the "
            "encoder that they were fitted with."
        )


def _details(encoder: EncoderSpec) -> str:
    """Describe what may still differ between two encoders of the same name and layers."""
    details = f"{encoder.axes} axes, revision {encoder.revision[:19]}"
    if encoder.pooling == "marker":
        details += f", max_pieces {encoder.max_pieces or USUAL_LENGTH}"
    return details


def _fingerprint(encoder: EncoderSpec) -> object:
    """A model may move, and its precision barely moves its vectors."""
    combine = encoder.combine if encoder.layers[1:] else None
    return (
        encoder.revision,
        encoder.layers,
        combine,
        encoder.pooling,
        encoder.axes,
        encoder.max_pieces,
    )
