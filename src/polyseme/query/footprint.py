"""The memory that a query needs while it holds some usages and their vectors."""

from polyseme.runtime.supervision import claim_memory
from polyseme.store.space import VectorSpace

# Generous, from the peaks of timelines, tests and clustering. docs/serving.md states the result.
_BYTES_PER_VALUE = 24  # six float32 copies
_BYTES_PER_USAGE = 400  # its row, period, document and sentence, and their sorting


def bytes_needed(space: VectorSpace, usages: int, vectors: int) -> int:
    """Return the memory for working on so many usages and so many vectors at once."""
    return usages * _BYTES_PER_USAGE + vectors * space.stored_width * _BYTES_PER_VALUE


def claim_usages(space: VectorSpace, count: int, with_vectors: int | None = None) -> None:
    """Wait until there is memory to work on `count` usages at once.

    `with_vectors` says for how many the vectors will be read, if not for all. A query that filters
    its usages claims for none before it filters, and for those that are left afterwards.
    """
    vectors = count if with_vectors is None else with_vectors
    claim_memory(bytes_needed(space, count, vectors))
