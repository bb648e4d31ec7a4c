"""The memory that a query needs while it holds some usages' vectors."""

from polyseme.runtime.supervision import claim_memory
from polyseme.store.space import VectorSpace

# Generous, from the peaks of timelines, tests and clustering. docs/serving.md states the result.
_BYTES_PER_VALUE = 24  # six float32 copies
_BYTES_PER_USAGE = 400  # its row, period, document and sentence, and their sorting


def claim_usages(space: VectorSpace, count: int) -> None:
    """Wait until there is memory to work on `count` usages at once."""
    claim_memory(count * (_BYTES_PER_USAGE + _BYTES_PER_VALUE * space.width))
