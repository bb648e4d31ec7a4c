"""Recognising the stores of zero vectors that the first release wrote with XLNet."""

import numpy as np

from polyseme.errors import StoreError
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.types import NO_MODEL

_ROWS_TO_JUDGE_BY = 8


def refuse_zero_vectors(snapshot: Snapshot) -> None:
    """Raise if the store's model gave it only zeros, with which no new vector can be compared."""
    manifest = snapshot.manifest
    if manifest.encoder.model == NO_MODEL or not manifest.has_full or len(snapshot) == 0:
        return
    first_rows = np.arange(min(len(snapshot), _ROWS_TO_JUDGE_BY))
    if not snapshot.stored(FULL, first_rows).any():
        raise StoreError(
            f"The vectors in {snapshot.root} are zeros, as an earlier version of Polyseme wrote "
            "them with XLNet. Index the corpus again, into a new store."
        )
