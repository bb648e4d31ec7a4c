"""Sense axes: the directions in which a word's senses differ, and one sense's usages don't.

This is Fisher's linear discriminant analysis, pooled over words. A sense is compared only with the
other senses of its word, so the axes don't merely tell words apart.

Let sense s have nₛ usages x, the mean μₛ and the weight wₛ. Let μ be the weighted mean of the sense
means of its word, and w the sum of all weights. With d full axes, these have the shape (d, d):

    B = Σₛ wₛ (μₛ - μ)(μₛ - μ)ᵀ / w               between senses
    W = Σₛ wₛ Σₓ (x - μₛ)(x - μₛ)ᵀ / (nₛ w)       within senses

The axes are the leading solutions v of B v = λ (W + I trace(W) / d) v. The second term shrinks W
towards a sphere, so that a direction with little variance can't win by chance.

Axes can also come bundled with an encoder, along with a definition tower: in the package for the
untuned models, and in its own folder for a tuned one.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyseme.compress.fitting import FitContext, Fitted, with_fixed_signs
from polyseme.compress.methods import BUNDLED, LABELS, SMALL, SenseAxes, axes_kept
from polyseme.encoder.models.locating import (
    AXES_FILE,
    TOWER_FILE,
    USUAL_LENGTH,
    confirm_files,
    confirm_heads,
    is_local,
    tuned_file,
)
from polyseme.encoder.models.shipped import VERSIONS, full_name
from polyseme.encoder.spec import describe_encoder, fingerprint
from polyseme.errors import InputError, ModelError, listing, option
from polyseme.files import as_path
from polyseme.runtime.executor import IN_PROCESS, Executor
from polyseme.runtime.progress import Progress
from polyseme.store.axes import Axes, Tower
from polyseme.store.manifest import FULL, SENSE, ViewSpec, read_manifest
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace, batches, labelled_usages
from polyseme.text.formatting import counted
from polyseme.types import Doubles, EncoderSpec, Rows, Vectors

log = logging.getLogger(__name__)

# A word or a sense weighs this power of its usages, so that `be` does not choose the axes.
_WORD_POWER = 0.75
_SENSE_POWER = 0.5
_NEGLIGIBLE = 1e-9  # of the best axis's ratio
_TASK_VALUES = 1 << 23

AXES_FOLDER = Path(__file__).with_name("bundled")
TOWERS_FOLDER = AXES_FOLDER / "towers"  # a tower's file has the name of its axes' file

_FEW_LABELS = 20_000  # below this, axes fitted on a store may suit no other


class _TooFewLabelsError(InputError):
    """The labels can't give as many axes as were asked for. `cause` says why, without a remedy."""

    def __init__(self, cause: str) -> None:
        remedy = f"Ask for fewer axes, label more usages, or give {option('axes_from')}."
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class _Sums(NamedTuple):
    """Weighted sums over the senses of some words. They add up, so batches of words are tasks."""

    between: Doubles  # B w
    within: Doubles  # W w
    mean_products: Doubles  # Σ wₛ μₛ μₛᵀ
    means: Doubles  # Σ wₛ μₛ
    weight: float  # w
    senses: int
    usages: int


class _Bundle(NamedTuple):
    axes: Axes
    tower_path: Path


def fit_sense_view(method: SenseAxes, name: str, context: FitContext) -> Fitted:
    """Learn sense axes from the store's labels, or take them from the source that is named."""
    encoder = context.full.snapshot.manifest.encoder
    count = axes_kept(method, encoder.axes)
    axes = None
    if method.axes_from == LABELS:
        axes = _fit_sense_axes(context.full, count, context.progress, context.executor)
    # A tuned model was trained for its own axes, so no others are fitted unless asked for.
    elif method.axes_from is None and not tuned_file(encoder, AXES_FILE):
        axes = _fit_if_enough_labels(context, count)
    return view_of_axes(method, name, axes or given_axes(method, encoder, context.progress))


def view_of_axes(method: SenseAxes, name: str, axes: Axes) -> Fitted:
    """Return the view that keeps as many of the leading `axes` as `method` asks for."""
    count = axes_kept(method, axes.encoder.axes)
    spec = ViewSpec(
        name=name, method=SENSE, axes=count, dtype=method.dtype, fitted_on=axes.fitted_on
    )
    return Fitted(spec, axes.transform(count, method.dtype))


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


def clustering_space(space: VectorSpace) -> VectorSpace:
    """Return `space` itself, or for `full` the encoder's bundled sense axes, if it has some.

    Those keep the name `full`. They cost no storage, and clusters in them are nearer to senses.
    """
    if space.spec.method != FULL:
        return space

    def bundled_view() -> Fitted | None:
        bundle = _find_bundle(space.snapshot.manifest.encoder)
        return view_of_axes(SMALL, FULL, bundle.axes) if bundle else None

    fitted = space.snapshot.memoised("sense axes", bundled_view, lasting=True)
    return UnsavedVectorSpace(space, fitted.spec, fitted.transform.apply) if fitted else space


def has_bundled_axes(encoder: EncoderSpec) -> bool:
    """Say whether sense axes come with this encoder."""
    return _find_bundle(encoder) is not None


def has_bundled_tower(encoder: EncoderSpec) -> bool:
    """Say whether a definition tower comes with this encoder."""
    bundle = _find_bundle(encoder)
    return bundle is not None and bundle.tower_path.is_file()


def bundled_axes(encoder: EncoderSpec) -> Axes:
    """Return the axes that come with this encoder, or say which encoders have some."""
    bundle = _find_bundle(encoder)
    if bundle is None:
        remedy = (
            "Index labelled usages such as SemCor's with this encoder, and give that store as "
            f"{option('axes_from')}."
        )
        raise _not_bundled(encoder, "are no bundled sense axes", remedy)
    return bundle.axes


def bundled_tower(encoder: EncoderSpec) -> Tower:
    """Return the tower that maps definitions into the encoder's bundled axes."""
    remedy = "`polyseme train` makes one for a model, from labelled usages and a dictionary."
    bundle = _find_bundle(encoder)
    if bundle is None:
        raise _not_bundled(encoder, "is no definition tower", remedy)
    if not bundle.tower_path.is_file():
        raise ModelError(f"{describe_encoder(encoder)} has no definition tower. {remedy}")
    tower = Tower.load(bundle.tower_path)
    # A model's revision covers its tower, so one that reads its own definitions is named without.
    return tower if tower.encoder.revision else replace(tower, encoder=encoder)


def _fit_if_enough_labels(context: FitContext, count: int) -> Axes | None:
    """Fit axes on the store's labels, or return None to fall back on the bundled axes."""
    snapshot = context.full.snapshot
    encoder = snapshot.manifest.encoder
    try:
        axes = _fit_sense_axes(context.full, count, context.progress, context.executor)
    except _TooFewLabelsError as error:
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


def _fit_sense_axes(
    full: VectorSpace, count: int, progress: Progress, executor: Executor = IN_PROCESS
) -> Axes:
    """Return the `count` axes with the highest ratio of variance between senses to that within."""
    from scipy.linalg import eigh

    if not full.snapshot.labelled:
        raise _TooFewLabelsError("The store has no labelled usages.")
    sums = _sum_store(full, progress, executor)
    labels = counted(full.snapshot.labelled, "labelled usage")
    if not np.trace(sums.within):
        raise _TooFewLabelsError(f"The store's {labels} have no sense with two different vectors.")

    between = sums.between / sums.weight
    within = sums.within / sums.weight
    shrunk_within = within + np.trace(within) / full.width * np.eye(full.width)
    ratios, directions = eigh(between, shrunk_within)  # by rising ratio
    least_ratio = max(ratios[-1] * _NEGLIGIBLE, _NEGLIGIBLE)
    rank = int((ratios > least_ratio).sum())
    if rank < count:
        raise _TooFewLabelsError(
            f"The senses of the store's {labels} differ along only "
            f"{counted(rank, 'axis', 'axes')}, not {count}."
        )
    matrix = with_fixed_signs(directions[:, ::-1][:, :count])

    # An int8 view takes its steps from the spread of all usages along each axis.
    mean = sums.means / sums.weight
    covariance = within + sums.mean_products / sums.weight - np.outer(mean, mean)
    deviations = np.sqrt(((covariance @ matrix) * matrix).sum(axis=0))
    return Axes(
        encoder=full.snapshot.manifest.encoder,
        fitted_on=f"{labels} of {counted(sums.senses, 'sense')}",
        mean=mean.astype(np.float32),
        matrix=matrix.astype(np.float32),
        deviations=deviations.astype(np.float32),
    )


def _sum_store(full: VectorSpace, progress: Progress, executor: Executor) -> _Sums:
    """Add up the sums of all the words that have labelled usages."""
    snapshot = full.snapshot
    words = labelled_usages(snapshot, snapshot.vocabulary.words())
    groups = ((word.senses, word.rows) for word in words if word.senses)
    tasks = batches(groups, _TASK_VALUES // full.width)
    sums = None
    with progress.bar("Fitting sense axes", snapshot.labelled) as advance:
        for part in executor.map(partial(_sum_batch, full), tasks):
            sums = part if sums is None else _Sums(*map(add, sums, part))
            advance(part.usages)
    assert sums is not None
    return sums


def _sum_batch(full: VectorSpace, batch: list[tuple[list[str], Rows]]) -> _Sums:
    """Return the sums of a batch of words, each given as its usages' labels and rows."""
    words = [_word_terms(labels, vectors) for labels, vectors in full.grouped(batch)]
    weights, means, offsets, residuals = map(np.concatenate, zip(*words, strict=True))
    root_weights = np.sqrt(weights)[:, None]
    return _Sums(
        between=_scatter(offsets * root_weights),
        within=_scatter(residuals),
        mean_products=_scatter(means * root_weights),
        means=weights @ means,
        weight=weights.sum(),
        senses=len(means),
        usages=len(residuals),
    )


def _word_terms(labels: list[str], vectors: Vectors) -> tuple[Doubles, Doubles, Doubles, Doubles]:
    """Return wₛ, μₛ and μₛ - μ for each sense of a word, and (x - μₛ) √(wₛ / nₛ) for each usage."""
    _, sense_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    senses = range(len(sizes))
    means = np.stack([vectors[sense_of == sense].mean(0, np.float64) for sense in senses])
    weights: Doubles = sizes.astype(np.float64) ** _SENSE_POWER
    weights *= len(vectors) ** _WORD_POWER / weights.sum()
    word_mean = weights @ means / weights.sum()
    residuals = (vectors - means[sense_of]) * np.sqrt(weights / sizes)[sense_of, None]
    return weights, means, means - word_mean, residuals


def _scatter(rows: Doubles) -> Doubles:
    """Return Σ r rᵀ over the rows r."""
    return rows.T @ rows


def _find_bundle(encoder: EncoderSpec) -> _Bundle | None:
    suitable = (bundle for bundle in _bundles(encoder) if _suits(bundle.axes, encoder))
    return next(suitable, None)


def _bundles(encoder: EncoderSpec) -> Iterator[_Bundle]:
    """Yield the bundle in the encoder's own folder, if it has one, and then the package's."""
    if path := tuned_file(encoder, AXES_FILE):
        axes = Axes.load(path)
        confirm_heads(path.parent, axes.mean, axes.matrix)
        yield _Bundle(axes, path.with_name(TOWER_FILE))
    for path in sorted(AXES_FOLDER.glob("*.npz")):
        yield _Bundle(Axes.load(path), TOWERS_FOLDER / path.name)


def _suits(bundled: Axes, encoder: EncoderSpec) -> bool:
    # On the hub, a new model card is a new revision of the same weights.
    if not is_local(bundled.encoder) and full_name(encoder.model) == bundled.encoder.model:
        encoder = replace(encoder, revision=bundled.encoder.revision)
    return fingerprint(encoder) == fingerprint(bundled.encoder)


def _not_bundled(encoder: EncoderSpec, lack: str, remedy: str) -> ModelError:
    confirm_files(encoder)  # a tuned model that has moved has taken its bundle along
    known = " and for ".join(describe_encoder(bundle.axes.encoder) for bundle in _bundles(encoder))
    return ModelError(
        f"There {lack} for {describe_encoder(encoder)}: only for {known}, and for "
        f"{listing(VERSIONS)} with their own layers. {remedy}"
    )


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
        return _fit_sense_axes(VectorSpace(other, FULL), count, progress)
    except _TooFewLabelsError as error:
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
