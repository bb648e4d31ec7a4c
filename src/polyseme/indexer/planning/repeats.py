"""Finding the usages whose id an earlier one in the input has, in the same corpus."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.indexer.chunks import ID_COLUMNS, Chunk, ChunkUsages
from polyseme.runtime.executor import Executor
from polyseme.store.lookup import sources_named_by
from polyseme.store.tables import joined_keys
from polyseme.types import Rows

_DIGEST = np.dtype("S16")


class _Ids(NamedTuple):
    """Some of a chunk's usages, with a digest of each one's corpus and id."""

    rows: NDArray[np.int32]
    digests: NDArray[np.bytes_]
    named_sources: set[str]  # the files that given ids were derived from, as in an export


def repeated_rows(
    chunks: Sequence[Chunk], keys: Sequence[str], void: Collection[int], executor: Executor
) -> dict[Chunk, Rows]:
    """Return the rows of each chunk that repeat an id.

    Args:
        chunks: The input, in order.
        keys: The key of each of the job's files.
        void: The numbers of the files that give nothing.
        executor: Where the tasks run.
    """
    marked = [chunk for chunk in chunks if chunk.has_marked]
    ids = dict(zip(marked, executor.map(partial(_ids, void, ()), marked), strict=True))

    # The ids of running words are derived from distinct places. So they can clash only if their
    # file is read twice, or is also there as an export.
    clashing = {key for key, count in Counter(keys).items() if count > 1}
    clashing.update(*(found.named_sources for found in ids.values()))
    suspects = [number for number, key in enumerate(keys) if key in clashing]
    again = [chunk for chunk in chunks if not set(chunk.inputs).isdisjoint(suspects)]
    ids.update(zip(again, executor.map(partial(_ids, void, suspects), again), strict=True))

    in_order = [chunk for chunk in chunks if chunk in ids]
    if not in_order:
        return {}
    digests = np.concatenate([ids[chunk].digests for chunk in in_order])
    is_repeated = np.ones(len(digests), np.bool_)
    is_repeated[np.unique(digests, return_index=True)[1]] = False
    ends = np.cumsum([len(ids[chunk].rows) for chunk in in_order])
    return {
        chunk: ids[chunk].rows[is_own_repeated].astype(np.int64)
        for chunk, is_own_repeated in zip(in_order, np.split(is_repeated, ends[:-1]), strict=True)
    }


def _ids(void: Collection[int], suspects: Collection[int], chunk: Chunk) -> _Ids:
    """Digest the ids of the usages that were given one by one, and of the `suspects` files."""
    usages = ChunkUsages(chunk, ID_COLUMNS)
    may_clash = usages.sentences["is_marked"].to_numpy()[usages.sentence]
    may_clash |= np.isin(usages.input, list(suspects))
    rows = np.flatnonzero(may_clash & ~np.isin(usages.input, list(void)))

    named = usages.table(rows, ["corpus"]).append_column("id", usages.ids(rows))
    names = joined_keys(named, ["corpus", "id"]).cast(pa.binary()).to_pylist()
    digests = [hashlib.blake2b(name, digest_size=_DIGEST.itemsize).digest() for name in names]

    given = usages.table(rows, ["id", "source"])
    sources = sources_named_by(given["id"])
    foreign = pc.unique(sources.filter(pc.not_equal(sources, given["source"])))
    return _Ids(rows.astype(np.int32), np.array(digests, _DIGEST), set(foreign.to_pylist()))
