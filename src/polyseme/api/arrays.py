"""The work behind the methods that give vectors as arrays."""

from collections.abc import Sequence

from polyseme.api.handle import StoreHandle, restarts
from polyseme.api.inputs import encode_sentences
from polyseme.store.space import VectorSpace
from polyseme.store.vectors import as_stored
from polyseme.types import Vectors


@restarts
def full_vectors(handle: StoreHandle, sentences: Sequence[str]) -> Vectors:
    """Return the vectors that `full` would hold, even if the store has no such view."""
    return as_stored(encode_sentences(handle, handle.snapshot(), sentences))


@restarts
def view_vectors(handle: StoreHandle, view: str, sentences: Sequence[str]) -> Vectors:
    """Return the vectors that the view would hold."""
    snapshot = handle.snapshot()
    space = VectorSpace(snapshot, view).unmasked("an array of vectors")
    return space.project(encode_sentences(handle, snapshot, sentences))
