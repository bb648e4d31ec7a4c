"""The way from definitions to a store's usages."""

from functools import partial

from polyseme.api.handle import StoreHandle
from polyseme.api.inputs import encode_targets
from polyseme.compress.bundle import bundled_axes, bundled_tower
from polyseme.query.senses.meanings import Meanings, space_in
from polyseme.store.snapshot import Snapshot


def find_meanings(handle: StoreHandle, snapshot: Snapshot, view: str | None = None) -> Meanings:
    """Return what compares definitions with the store's usages, in `view` if that can serve.

    Raises:
        ModelError: If the store's encoder has no definition tower.
        InputError: If the store keeps neither full vectors nor the tower's axes.
    """
    encoder = snapshot.manifest.encoder
    tower = bundled_tower(encoder)
    space = space_in(bundled_axes(encoder), snapshot, view)
    return Meanings(space, tower, partial(encode_targets, handle))
