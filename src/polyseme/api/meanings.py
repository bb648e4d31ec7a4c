"""The way from definitions to a store's usages."""

from functools import partial

from polyseme.api.arguments import as_dictionary, as_wordnet
from polyseme.api.handle import StoreHandle
from polyseme.api.inputs import encode_targets
from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.query.senses.definitions import Meanings, space_in
from polyseme.query.senses.tagging import ClusterNamer, Lookup
from polyseme.query.words import Lemmatiser
from polyseme.store.snapshot import Snapshot
from polyseme.types import PathLike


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


def open_lookup(dictionary: PathLike | None, wordnet: PathLike | None, language: str) -> Lookup:
    """Read a table, or else WordNet, for looking up stored words."""
    # A table's words are looked up alike whether or not this machine has WordNet.
    opened = as_wordnet(wordnet, language) if dictionary is None else None
    return Lookup(as_dictionary(dictionary, opened, language), Lemmatiser(language, opened))


def find_namer(
    handle: StoreHandle, snapshot: Snapshot, dictionary: PathLike | None, wordnet: PathLike | None
) -> ClusterNamer | None:
    """Return what names clusters by their nearest definitions, if a dictionary was given."""
    if dictionary is None and wordnet is None:
        return None
    meanings = find_meanings(handle, snapshot)
    return ClusterNamer(open_lookup(dictionary, wordnet, snapshot.manifest.language), meanings)
