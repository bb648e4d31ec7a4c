"""Making a view: fit it, project every segment, and commit."""

import logging
import re
from dataclasses import replace
from functools import partial
from itertools import pairwise

from polyseme.compress.dispatch import fit_view
from polyseme.compress.fitting import FitContext, FitData, Fitted
from polyseme.compress.methods import Method, axes_kept, method_name
from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Progress
from polyseme.store.files import Part
from polyseme.store.manifest import FULL, Manifest, Segment, ViewSpec
from polyseme.store.space import VectorSpace
from polyseme.store.transform import Transform
from polyseme.store.vectors import write_blocks
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

_VIEW_NAME = re.compile(r"\w[\w.%+-]{0,63}")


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
