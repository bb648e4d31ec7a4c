"""Where sense axes come from: the package, a file, another store, or the store's own labels."""

import logging
from pathlib import Path

from polyseme.compress.bundle import bundled_axes, has_bundled_axes
from polyseme.compress.methods import BUNDLED, LABELS, SenseAxes, axes_kept
from polyseme.compress.sense import TooFewLabelsError, fit_sense_axes
from polyseme.encoder.models.config import USUAL_LENGTH
from polyseme.encoder.models.tuned import AXES_FILE, tuned_file
from polyseme.encoder.spec import describe_encoder, fingerprint
from polyseme.errors import InputError, ModelError
from polyseme.errors.wording import option
from polyseme.files.paths import as_path
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes
from polyseme.store.manifest import FULL, SENSE, read_manifest
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import EncoderSpec

log = logging.getLogger(__name__)

_FEW_LABELS = 20_000  # below this, axes fitted on a store may suit no other


def find_axes(
    method: SenseAxes, snapshot: Snapshot, progress: Progress, executor: Executor = IN_PROCESS
) -> Axes:
    """Return the sense axes for a store, from the source that `method` names or the best one."""
    encoder = snapshot.manifest.encoder
    count = axes_kept(method, encoder.axes)
    if method.axes_from == LABELS:
        return fit_sense_axes(VectorSpace(snapshot, FULL), count, progress, executor)
    # A tuned model was trained for its own axes, so no others are fitted unless asked for.
    if method.axes_from is None and not tuned_file(encoder, AXES_FILE):
        axes = _fit_if_enough_labels(snapshot, count, progress, executor)
        if axes is not None:
            return axes
    return given_axes(method, encoder, progress)


def given_axes(method: SenseAxes, encoder: EncoderSpec, progress: Progress) -> Axes:
    """Return axes that need none of the store's usages: bundled, in a file or in another store."""
    count = axes_kept(method, encoder.axes)
    source = method.axes_from or BUNDLED
    if source == LABELS:
        raise InputError("A store that is small from the start has no labels to fit on yet.")
    if source == BUNDLED:
        source_name = "The bundled file"
        axes = bundled_axes(encoder)
    else:
        path = as_path(source)
        source_name = str(path)
        axes = _of_store(path, encoder, count, progress) if path.is_dir() else Axes.load(path)
        _require_same_encoder(axes.encoder, encoder, source_name)
    if len(axes) < count:
        available = counted(len(axes), "axis", "axes")
        raise InputError(f"{source_name} has {available}, not {count}. Ask for fewer.")
    return axes


def _fit_if_enough_labels(
    snapshot: Snapshot, count: int, progress: Progress, executor: Executor
) -> Axes | None:
    """Fit axes on the store's labels, or return None to fall back on the bundled axes."""
    encoder = snapshot.manifest.encoder
    try:
        axes = fit_sense_axes(VectorSpace(snapshot, FULL), count, progress, executor)
    except TooFewLabelsError as error:
        if not snapshot.labelled:
            return None
        if not has_bundled_axes(encoder):
            raise
        log.warning("%s Using the bundled axes.", error.cause)
        return None
    if snapshot.labelled < _FEW_LABELS and has_bundled_axes(encoder):
        log.warning(
            "The axes are fitted on only %s, and may not suit others. "
            "%s takes those fitted on SemCor.",
            counted(snapshot.labelled, "labelled usage"),
            option("axes_from", BUNDLED),
        )
    return axes


def _of_store(root: Path, encoder: EncoderSpec, count: int, progress: Progress) -> Axes:
    """Return another store's sense axes if it has enough, and else fit some on its labels."""
    other = Snapshot(root, read_manifest(root))
    _require_same_encoder(other.manifest.encoder, encoder, str(root))
    views = [view for view in other.manifest.views if view.method == SENSE]
    widest = max(views, key=lambda view: view.axes, default=None)
    can_fit = other.labelled > 0 and other.manifest.has_full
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


def _require_same_encoder(theirs: EncoderSpec, ours: EncoderSpec, source: str) -> None:
    """Refuse the axes of `source` if they were fitted with another encoder than the store's."""
    if fingerprint(theirs) == fingerprint(ours):
        return
    their_name = describe_encoder(theirs)
    our_name = describe_encoder(ours)
    if their_name == our_name:
        their_name += f" ({_details(theirs)})"
        our_name += f" ({_details(ours)})"
    raise ModelError(
        f"{source} is for {their_name}, and this store has {our_name}. Axes serve only the "
        "encoder that they were fitted with."
    )


def _details(encoder: EncoderSpec) -> str:
    """Describe what may still differ between two encoders of the same name and layers."""
    details = f"{encoder.axes} axes, revision {encoder.revision[:19]}"
    if encoder.pooling == "marker":
        details += f", max_pieces {encoder.max_pieces or USUAL_LENGTH}"
    return details
