"""Making a view: of the vectors that a store has, or for a new store before it has any."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from polyseme.compress import linear, sense_axes, swt
from polyseme.compress.fitting import FitContext, FitData, Fitted
from polyseme.compress.methods import (
    ICA,
    PCA,
    SMALL,
    SMALL_AXES,
    SWT,
    Method,
    RandomProjection,
    SenseAxes,
    axes_kept,
    method_name,
)
from polyseme.compress.sense_axes import bundled_axes, given_axes, has_bundled_axes, view_of_axes
from polyseme.encoder.models.locating import confirm_files
from polyseme.errors import InputError, listing, option
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL, Manifest, Segment, ViewSpec
from polyseme.store.parts import Part
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.vectors import Transform, write_blocks
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import EncoderSpec, Vectors

log = logging.getLogger(__name__)

_VIEW_NAME = re.compile(r"\w[\w.%+-]{0,63}")
_FEWEST_USAGES_PER_AXIS = 2

FITS: dict[type[Method], Callable[[Any, str, FitContext], Fitted]] = {
    SenseAxes: sense_axes.fit_sense_view,
    PCA: linear.fit_pca,
    ICA: linear.fit_ica,
    RandomProjection: linear.fit_random_projection,
    SWT: swt.fit_swt,
}


def fit_view(method: Method, name: str, context: FitContext) -> Fitted:
    """Fit `method` as a view called `name`, without saving it."""
    fit = next(fit for settings, fit in FITS.items() if isinstance(method, settings))
    return fit(method, name, context)


def make_view(
    writer: Writer, method: Method, name: str | None, progress: Progress, executor: Executor
) -> str:
    """Fit and save a view, and return its name. One of the same name and settings is refitted."""
    full = VectorSpace(writer.snapshot(), FULL)
    asked = view_asked_for(method, name, full.spec.axes)
    _check_name(writer.manifest, asked)

    context = FitContext(FitData.of_store(full), full, progress, executor, cut_to_rank=False)
    fitted = fit_view(method, asked.name, context)
    if fitted.is_cut:
        axes = counted(fitted.spec.axes, "axis", "axes")
        log.warning("The vectors differ along only %s, so the view has those.", axes)
    if fitted.warning:
        log.warning("%s", fitted.warning)

    if fitted.masks is None:
        segments = _project_segments(full, fitted, progress, executor)
        view = replace(fitted.spec, transform=fitted.transform.save(writer.root))
    else:
        segments = writer.manifest.segments
        view = replace(fitted.spec, masks=fitted.masks.save(writer.root))
    views = {old.name: old for old in writer.manifest.views}
    views[view.name] = replace(view, axes_asked=asked.axes)
    writer.commit(segments=segments, views=tuple(views.values()))
    return view.name


def view_asked_for(method: Method, name: str | None, full_axes: int) -> ViewSpec:
    """Describe the view that `method` asks for, as far as that is known before the fit."""
    kind = method_name(method)
    # Masks can be sized by a threshold, which may keep any number of the axes.
    threshold = getattr(method, "threshold", None)
    axes = axes_kept(method, full_axes) if threshold is None else full_axes
    if name is None:
        name = _default_name(method, axes, threshold)
    return ViewSpec(name=name, method=kind, axes=axes, dtype=method.dtype, threshold=threshold)


def _default_name(method: Method, axes: int, threshold: float | None) -> str:
    """Name a view after its settings: pca76, ica32-int8-seed1 or swt-from0.5."""
    size = str(axes) if threshold is None else f"-from{threshold:g}"
    name = method_name(method) + size
    if method.dtype == "int8":
        name += "-int8"
    seed = getattr(method, "seed", 0)
    if seed:
        name += f"-seed{seed}"
    return name


def _check_name(manifest: Manifest, asked: ViewSpec) -> None:
    """Refuse a name that is malformed, or that belongs to a view with other settings."""
    if not _VIEW_NAME.fullmatch(asked.name):
        raise InputError(f"{asked.name!r} can't name a view. Use letters, digits and . _ - + %")
    for old in manifest.views:
        if old.name == asked.name and _settings(old) != _settings(asked):
            raise InputError(
                f"The view {asked.name!r} exists, with other settings. "
                f"Choose another {option('name')}."
            )


def _settings(view: ViewSpec) -> tuple[object, ...]:
    """Return what must be the same for a new view to take the place of an old one."""
    return view.method, view.axes_asked or view.axes, view.dtype, view.threshold


def _project_segments(
    full: VectorSpace, fitted: Fitted, progress: Progress, executor: Executor
) -> tuple[Segment, ...]:
    """Write the view's vectors, one task for each segment, and return the segments with them."""
    snapshot = full.snapshot
    row_ranges = [range(start, stop) for start, stop in pairwise(snapshot.offsets.tolist())]
    parts = executor.map(partial(_project_rows, full, fitted.transform), row_ranges)
    segments = []
    with progress.bar("Compressing", len(snapshot)) as advance:
        for segment, part in zip(snapshot.manifest.segments, parts, strict=True):
            segments.append(replace(segment, vectors=segment.vectors | {fitted.spec.name: part}))
            advance(segment.rows)
    return tuple(segments)


def _project_rows(full: VectorSpace, transform: Transform, rows: range) -> Part:
    blocks = map(transform.encode, full.blocks(rows))
    return write_blocks(full.snapshot.root, len(rows), blocks)


def default_method(encoder: EncoderSpec) -> Method:
    """Return the best method that needs neither labels nor a choice."""
    return _for_encoder(replace(SMALL, axes=min(SMALL_AXES, encoder.axes or SMALL_AXES)), encoder)


def first_views(root: Path, encoder: EncoderSpec) -> tuple[ViewSpec, ...]:
    """Return a new store's views: `full`, and the small one if sense axes come with the encoder."""
    full = ViewSpec(name=FULL, method=FULL, axes=encoder.axes)
    if not has_bundled_axes(encoder):
        return (full,)
    axes = bundled_axes(encoder)
    method = replace(SMALL, axes=min(SMALL_AXES, len(axes)))
    fitted = view_of_axes(method, view_asked_for(method, None, encoder.axes).name, axes)
    return full, replace(fitted.spec, transform=fitted.transform.save(root))


def start_small(
    writer: Writer, method: Method, progress: Progress
) -> Callable[[Vectors], None] | None:
    """Make `method` the only view of an empty store, to be committed with its first segment.

    A store that already has usages must keep no full vectors, and have a view of these very axes.

    Returns:
        None if that is done, or else what does it, given the vectors of a first sample.
    """
    manifest = writer.manifest
    method = _for_encoder(method, manifest.encoder)
    if manifest.segments and manifest.has_full:
        raise InputError(
            f"The store has full vectors. Leave out {option('small')}, or compress it and then run "
            "`polyseme remove --view full`."
        )
    if isinstance(method, SenseAxes):
        _start_with_sense_axes(writer, method, progress)
    elif not manifest.segments:
        return partial(_start_with_fit, writer, method, progress)
    elif not any(view.name == _asked(method, manifest).name for view in manifest.views):
        raise _other_axes(manifest)
    return None


def small_views(manifest: Manifest, method: Method) -> tuple[ViewSpec, ...]:
    """Return the views that the store would have after `start_small`, without their transforms."""
    if manifest.segments or not manifest.encoder.axes:
        return manifest.views
    return (_asked(_for_encoder(method, manifest.encoder), manifest),)


def _for_encoder(method: Method, encoder: EncoderSpec) -> Method:
    """Return the method, or PCA in place of sense axes that the encoder does not come with."""
    if not isinstance(method, SenseAxes):
        return method
    if method.axes_from is None and not has_bundled_axes(encoder):
        confirm_files(encoder)  # a tuned model that has moved has taken its axes along
        return PCA(percent=method.percent, axes=method.axes, dtype=method.dtype)
    if not encoder.axes:
        raise InputError(
            f"A store without a model has no sense axes. Leave out {option('axes_from')}."
        )
    return method


def _start_with_sense_axes(writer: Writer, method: SenseAxes, progress: Progress) -> None:
    manifest = writer.manifest
    axes = given_axes(method, manifest.encoder, progress)
    fitted = view_of_axes(method, _asked(method, manifest).name, axes)
    if not manifest.segments:
        _stage_only_view(writer, fitted)
        return
    transforms = (Transform.load(writer.root, view.transform) for view in manifest.views)
    if not any(transform.equals(fitted.transform) for transform in transforms):
        raise _other_axes(manifest)


def _start_with_fit(writer: Writer, method: Method, progress: Progress, sample: Vectors) -> None:
    manifest = writer.manifest
    asked = _asked(method, manifest)
    if len(sample) < _FEWEST_USAGES_PER_AXIS * asked.axes:
        raise InputError(
            f"{counted(asked.axes, 'axis', 'axes')} can't be fitted on {counted(len(sample))}. "
            f"Index more text, or leave out {option('small')}."
        )
    progress.say(f"Fitting {asked.name} on it")
    full = ViewSpec(name=FULL, method=FULL, axes=manifest.encoder.axes)
    empty = VectorSpace(Snapshot(writer.root, replace(manifest, views=(full,))), FULL)
    description = f"a first sample of {counted(len(sample))}"
    data = FitData(description, range(len(sample)), sample.astype(np.float32).__getitem__)
    context = FitContext(data, empty, progress, cut_to_rank=False)
    _stage_only_view(writer, fit_view(method, asked.name, context))


def _stage_only_view(writer: Writer, fitted: Fitted) -> None:
    view = replace(fitted.spec, transform=fitted.transform.save(writer.root))
    writer.stage(views=(view,), default_view=None)


def _asked(method: Method, manifest: Manifest) -> ViewSpec:
    return view_asked_for(method, None, manifest.encoder.axes)


def _other_axes(manifest: Manifest) -> InputError:
    return InputError(
        f"The store keeps other axes ({listing(view.name for view in manifest.views)}). "
        f"Leave out {option('small')} and its options: an append uses those."
    )
