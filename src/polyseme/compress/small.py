"""A store that is small from the start: its only view is chosen before any usage is stored."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from polyseme.compress.bundle import has_bundled_axes
from polyseme.compress.dispatch import fit_view
from polyseme.compress.fits.sense_axes import view_of_axes
from polyseme.compress.fitting import FitContext, FitData, Fitted
from polyseme.compress.methods import PCA, Method, SenseAxes
from polyseme.compress.sense_sources import given_axes
from polyseme.compress.views import view_asked_for
from polyseme.encoder.models.locating import confirm_files
from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL, Manifest, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.transform import Transform
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import EncoderSpec, Vectors

_FEWEST_USAGES_PER_AXIS = 2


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


def _for_encoder(method: Method, encoder: EncoderSpec) -> SenseAxes | PCA:
    """Return the method, or PCA in place of sense axes that the encoder does not come with."""
    if isinstance(method, PCA):
        return method
    if not isinstance(method, SenseAxes):
        raise InputError(f"A store can start small with sense axes or PCA, but not {method!r}.")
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


def _start_with_fit(writer: Writer, method: PCA, progress: Progress, sample: Vectors) -> None:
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
