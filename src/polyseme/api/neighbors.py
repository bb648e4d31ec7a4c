"""What `neighbors` is asked about: marked sentences, stored usages, or files."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from polyseme.api.arguments import Inputs
from polyseme.api.handle import StoreHandle
from polyseme.api.queries import QueryReader, encode_queries
from polyseme.encoder.base import NO_PIECES
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError
from polyseme.query.search.neighbors import Queries, rows_of_ids
from polyseme.store.snapshot import Snapshot
from polyseme.store.zero_vectors import refuse_zero_vectors
from polyseme.text.marking import read_marked
from polyseme.types import Target

log = logging.getLogger(__name__)

_QUERIES_PER_BATCH = 4096


def of_ids(snapshot: Snapshot, ids: Sequence[str], corpus: str | None) -> Iterator[Queries]:
    yield Queries(ids, stored_rows=rows_of_ids(snapshot, ids, corpus))


def of_sentences(
    handle: StoreHandle, snapshot: Snapshot, marked: Sequence[str]
) -> Iterator[Queries]:
    targets = [Target(*read_marked(sentence)) for sentence in marked]
    refuse_zero_vectors(snapshot)
    encoder = load_encoder(snapshot.manifest.encoder, handle.device)
    vectors, found = handle.batcher.encode(encoder, targets)
    if not found.all():
        raise InputError(f"There is nothing to look up: {NO_PIECES}. Mark a word.")
    yield Queries(marked, np.full(len(marked), -1), vectors)


def of_files(handle: StoreHandle, snapshot: Snapshot, inputs: Inputs) -> Iterator[Queries]:
    usages = QueryReader(snapshot.manifest.language, None, lemmatise=False).files(inputs)
    while batch := list(islice(usages, _QUERIES_PER_BATCH)):
        vectors, found = encode_queries(handle, snapshot.manifest.encoder, batch)
        ids = [query.usage.id for query, kept in zip(batch, found, strict=True) if kept]
        if not found.all():
            log.warning("Skipped %d because %s.", (~found).sum(), NO_PIECES)
        if ids:
            yield Queries(ids, np.full(len(ids), -1), vectors[found])
