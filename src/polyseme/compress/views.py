"""Making a view: fit, project every segment, commit."""

import logging
import re
from dataclasses import replace
from functools import partial

import numpy as np

from polyseme.compress.fitting import NOT_CONVERGED, FitData, Fitted, Fitter
from polyseme.compress.masking import mask_spec, trainable_senses, weigh_senses
from polyseme.compress.methods import SWT, Method, SenseAxes, axes_kept, method_name
from polyseme.compress.sense_sources import given_axes
from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Progress
from polyseme.store.files import Part
from polyseme.store.manifest import FULL, Manifest, Segment, ViewSpec
from polyseme.store.space import VectorSpace
from polyseme.store.transform import Transform
from polyseme.store.vectors import write_blocks
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)

# However many the usages, a model's normalisation takes away an axis or so for each layer.
_NEARLY_ALL = 0.98


def make_view(
    writer: Writer, method: Method, name: str | None, progress: Progress, executor: Executor
) -> str:
    """Save the view and return its name. A view of the same name and kind is fitted afresh."""
    full, kind = VectorSpace(writer.snapshot(), FULL), method_name(method)
    threshold = method.threshold if isinstance(method, SWT) else None
    axes = axes_kept(method, full.spec.axes) if threshold is None else full.spec.axes
    name = _default_name(method, axes) if name is None else name
    _check_name(writer.manifest, name, (kind, axes, method.dtype, threshold))
    if isinstance(method, SWT):
        view, segments = (
            _mask_view(full, method, name, progress, executor),
            writer.manifest.segments,
        )
    else:
        fitted = _fit(full, method, axes, name, progress, executor)
        segments = _project(full, fitted, progress, executor)
        view = replace(fitted.spec, transform=fitted.transform.save(writer.root))
    views = {old.name: old for old in writer.manifest.views} | {
        name: replace(view, axes_asked=axes)
    }
    writer.commit(segments=segments, views=tuple(views.values()))
    return name


def start_small(writer: Writer, method: Method, progress: Progress) -> None:
    """Make `method` the only view of an empty store. Its first segment commits that."""
    manifest = writer.manifest
    if not isinstance(method, SenseAxes):
        raise InputError(f"Only sense axes are known before indexing, not {method!r}.")
    if not manifest.encoder.axes:
        raise InputError(
            "A store without a model can't start small. Index some of the vectors, compress them, "
            "run `polyseme remove --view full`, and index the rest."
        )
    axes = given_axes(method, manifest.encoder, progress)
    name = _default_name(method, axes_kept(method, manifest.encoder.axes))
    fitted = Fitted.of_sense_axes(axes, method, name)
    if not manifest.segments:
        view = replace(fitted.spec, transform=fitted.transform.save(writer.root))
        writer.stage(views=(view,), default_view=None)
    elif manifest.has_full:
        raise InputError(
            "The store has full vectors. Leave out --small, or compress it and then run "
            "`polyseme remove --view full`."
        )
    elif not any(
        Transform.load(writer.root, view.transform).equals(fitted.transform)
        for view in manifest.views
    ):
        raise InputError(
            f"The store keeps other axes ({listing(view.name for view in manifest.views)}). "
            "Leave out --small and its options: an append uses those."
        )


def _mask_view(
    full: VectorSpace, method: SWT, name: str, progress: Progress, executor: Executor
) -> ViewSpec:
    snapshot = full.snapshot
    senses = trainable_senses(full, snapshot.vocabulary.words())
    if not senses:
        raise InputError("No sense has two usages, so there is nothing to train masks on.")
    weights = weigh_senses(full, senses, method, progress, executor)
    masks = weights.masks(method)
    view = mask_spec(name, method_name(method), masks, weights, len(snapshot))
    if method.threshold is not None and view.axes < full.spec.axes / 2:
        low, high = np.percentile(weights.weights, [5, 50])
        log.warning(
            "That threshold masks most axes. %.2g would mask 5%% of them, and %.2g half.", low, high
        )
    return replace(view, masks=masks.save(snapshot.root), threshold=method.threshold)


def _fit(
    full: VectorSpace, method: Method, axes: int, name: str, progress: Progress, executor: Executor
) -> Fitted:
    snapshot, kind = full.snapshot, method_name(method)
    fitter = Fitter(FitData.of_store(full), full, progress, executor)
    if kind in ("pca", "ica") and 0 < fitter.rank < min(axes, _NEARLY_ALL * full.spec.axes):
        raise InputError(
            f"The store's {len(snapshot):,} vectors differ along only {fitter.rank} axes, "
            f"too few for {axes}. Ask for fewer axes, or index more usages."
        )
    fitted = fitter.fit(method, name)
    if fitted.is_cut:
        log.warning(
            "The vectors differ along only %d axes, so the view has those.", fitted.spec.axes
        )
    if not fitter.converged:
        log.warning(NOT_CONVERGED)
    return fitted


def _project(
    full: VectorSpace, fitted: Fitted, progress: Progress, executor: Executor
) -> tuple[Segment, ...]:
    snapshot, segments = full.snapshot, []
    ranges = map(range, snapshot.offsets[:-1].tolist(), snapshot.offsets[1:].tolist())
    parts = executor.map(partial(_project_rows, full, fitted.transform), ranges)
    with progress.bar("Compressing", len(snapshot)) as advance:
        for segment, part in zip(snapshot.manifest.segments, parts, strict=True):
            segments.append(replace(segment, vectors=segment.vectors | {fitted.spec.name: part}))
            advance(segment.rows)
    return tuple(segments)


def _project_rows(full: VectorSpace, transform: Transform, rows: range) -> Part:
    return write_blocks(full.snapshot.root, len(rows), map(transform.encode, full.blocks(rows)))


def _default_name(method: Method, axes: int) -> str:
    seed = getattr(method, "seed", 0)
    suffixes = "-int8" * (method.dtype == "int8") + f"-seed{seed}" * bool(seed)
    threshold = getattr(method, "threshold", None)
    size = axes if threshold is None else f"-from{threshold:g}"
    return f"{method_name(method)}{size}{suffixes}"


def _check_name(manifest: Manifest, name: str, settings: tuple[object, ...]) -> None:
    if not re.fullmatch(r"\w[\w.%+-]{0,63}", name):
        raise InputError(f"{name!r} can't name a view. Use letters, digits and . _ - + %")
    for old in manifest.views:
        if (
            old.name == name
            and (old.method, old.axes_asked or old.axes, old.dtype, old.threshold) != settings
        ):
            raise InputError(
                f"The view {name!r} exists, with other settings. Choose another --name."
            )
