"""Which of a word's usages its clusters are fitted on."""

import zlib

import numpy as np

from polyseme.runtime.random_bits import mixed
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace
from polyseme.types import NO_MODEL, Rows

MOST_FITTED = 500


def fitted_places(space: VectorSpace, rows: Rows, seed: int, sentences: Rows | None = None) -> Rows:
    """Return the places in `rows` of at most `MOST_FITTED` usages, each of another sentence.

    Both the choice and its order follow a hash of the sentence and the seed. So they are the same
    however the store is laid out, and a sentence counts once however often it is repeated.

    Args:
        space: The vectors that will be clustered.
        rows: All of the word's usages.
        seed: The seed of the draw.
        sentences: The rows' `Sample.sentences`, if the caller has read them already.
    """
    if space.snapshot.manifest.encoder.model == NO_MODEL:
        # Vectors made elsewhere may all have come with the same stand-in for a text.
        sentences = _vector_hashes(space, rows)
    elif sentences is None:
        sentences = _sentence_hashes(space, rows)
    seeded = mixed(np.zeros(1, np.uint64), np.array([seed % 2**63]))
    _, places = np.unique(mixed(seeded, sentences), return_index=True)
    return places[:MOST_FITTED]


def _sentence_hashes(space: VectorSpace, rows: Rows) -> Rows:
    table = space.snapshot.table(rows, ["digest", "start"])
    hashes = table["digest"].to_numpy() ^ table["start"].to_numpy().astype(np.uint32)
    return np.asarray(hashes, np.int64)


def _vector_hashes(space: VectorSpace, rows: Rows) -> Rows:
    hashes = []
    for block in in_blocks(rows):
        checkpoint()
        hashes += [zlib.crc32(vector.tobytes()) for vector in space.vectors(block)]
    return np.array(hashes, np.int64)
