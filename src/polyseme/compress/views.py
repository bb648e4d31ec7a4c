"""Making a view: fit, project every segment, commit."""

import re
from dataclasses import replace

import numpy as np

from polyseme.compress.methods import PCA, axes_kept
from polyseme.compress.moments import Moments
from polyseme.compress.pca import PrincipalAxes
from polyseme.errors import InputError
from polyseme.progress import Progress
from polyseme.store.manifest import FULL, Manifest, ViewSpec
from polyseme.store.space import Space
from polyseme.store.transform import Transform
from polyseme.store.vectors import write_vectors
from polyseme.store.writer import Writer


def make_view(writer: Writer, method: PCA, name: str | None, progress: Progress) -> str:
    """Save the view and return its name. A view of the same name and kind is fitted afresh."""
    snapshot, manifest = writer.snapshot(), writer.manifest
    full = Space(snapshot, FULL)
    axes = axes_kept(method, full.spec.axes)
    view = ViewSpec(name=f"pca{axes}" if name is None else name, method="pca", axes=axes)
    _check_name(manifest, view)
    if not len(snapshot):
        raise InputError("The store has no usages to fit on. Run `polyseme index` first.")

    with progress.bar("Compressing", 2 * len(snapshot)) as advance:
        moments = Moments.of_blocks(full.blocks(advance))
        principal = PrincipalAxes.of(moments)
        if axes > principal.rank:
            raise InputError(
                f"The store's {len(snapshot):,} vectors differ along only {principal.rank} axes, "
                f"too few for {axes}. Ask for fewer axes, or index more usages."
            )
        transform = Transform(
            principal.mean.astype(np.float32), principal.directions[:, :axes].astype(np.float32)
        )
        segments = []
        for segment, rows in snapshot.segments():
            part = write_vectors(writer.root, transform.encode(full.vectors(rows)))
            segments.append(replace(segment, vectors=segment.vectors | {view.name: part}))
            advance(len(rows))

    view = replace(
        view,
        transform=transform.save(writer.root),
        fitted_on=f"the store's {len(snapshot):,} usages",
        variance_kept=float(principal.variances[:axes].sum() / principal.variances.sum()),
    )
    views = {old.name: old for old in manifest.views} | {view.name: view}
    writer.commit(segments=tuple(segments), views=tuple(views.values()))
    return view.name


def _check_name(manifest: Manifest, view: ViewSpec) -> None:
    if not re.fullmatch(r"\w[\w.%+-]{0,63}", view.name):
        raise InputError(f"{view.name!r} can't name a view. Use letters, digits and . _ - + %")
    for old in manifest.views:
        same_kind = (old.method, old.axes, old.dtype) == (view.method, view.axes, view.dtype)
        if old.name == view.name and not same_kind:
            raise InputError(
                f"The view {old.name!r} exists, with other settings. Choose another --name."
            )
