"""Taking things out of a store."""

from dataclasses import replace

from polyseme.errors import InputError, listing
from polyseme.store.manifest import FULL, Manifest, ViewSpec
from polyseme.store.writer import Writer


def views_without(manifest: Manifest, name: str) -> tuple[ViewSpec, ...]:
    """The views that would be left, provided that they can stand alone."""
    gone = manifest.view(name)
    views = tuple(view for view in manifest.views if view is not gone)
    if name == FULL and (masks := [view.name for view in views if view.masks]):
        raise InputError(f"Sense masks read the full vectors. Remove {listing(masks)} first.")
    if not views:
        remedy = "Make another with `polyseme compress`" if name == FULL else "Delete the store"
        raise InputError(f"{name} holds the store's only vectors. {remedy}.")
    return views


def remove_view(writer: Writer, name: str) -> None:
    manifest = writer.manifest
    writer.commit(
        views=views_without(manifest, name),
        default_view=None if manifest.default_view == name else manifest.default_view,
        segments=tuple(
            replace(segment, vectors={v: part for v, part in segment.vectors.items() if v != name})
            for segment in manifest.segments
        ),
        grace=False,  # a reader of this view has no newer one to move on to
    )
