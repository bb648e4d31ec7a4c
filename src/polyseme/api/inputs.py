"""What `neighbors` and `disambiguate` are asked about: sentences, vectors, usages or files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

import numpy as np

from polyseme.api.handle import StoreHandle
from polyseme.api.options import NeighborsOptions
from polyseme.encoder.base import NO_PIECES, Encoded, unknown_targets_warning
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, option
from polyseme.query.neighbors import Queries, rows_of_ids
from polyseme.query.senses.disambiguation import Query
from polyseme.query.words import Lemmatiser
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.selection import Selection, as_usage
from polyseme.readers.sources import discover
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import FULL
from polyseme.store.repair import refuse_zero_vectors
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import read_marked
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import NO_MODEL, EncoderSpec, Target, Usage, Vectors

log = logging.getLogger(__name__)

# Up to this many targets need no progress bar, and can share a batch with other threads'.
_FEW_TARGETS = 100
_SEARCHES_PER_BATCH = 4096
_NOT_STORED = -1  # in place of a query's row in the store


@dataclass(frozen=True)
class QueryReader:
    """Reads the usages to ask about, each with the lemmas that it may belong to.

    Attributes:
        language: The store's language.
        wordnet: Gives lemmas, if there is one.
        lemmatise: Whether to look up the lemmas of a form whose input gives none.
        beyond_wordnet: Whether lemmas that WordNet lacks are wanted too.
    """

    language: str
    wordnet: WordNet | None
    lemmatise: bool = True
    beyond_wordnet: bool = False

    def sentences(
        self, marked: Sequence[str], word: str | None, pos: str | None
    ) -> Iterator[Query]:
        """Yield a query for each marked target. With `word`, the marks are one target with gaps."""
        targets = _marked_targets(marked)
        if not word:
            targets = [Target(text, (mark,)) for text, marks in targets for mark in marks]
        for number, (text, spans) in enumerate(targets, start=1):
            start = spans[0][0]
            end = spans[-1][1]
            usage = Usage(
                id=str(number),
                word=normalise_word(word) if word else fold_word(text[start:end], self.language),
                pos=pos,
                text=text,
                start=start,
                end=end,
                spans=spans if len(spans) > 1 else None,
            )
            yield self._query(usage, is_lemma=bool(word))

    def files(self, paths: Sequence[Path]) -> Iterator[Query]:
        """Yield a query for each usage in the files and folders, and warn of what was skipped."""
        skips = SkipTally()
        selection = Selection(dialect=Dialect(self.language))
        is_empty = True
        for source in discover(paths, skips):
            with source.skipping_if_unreadable(skips):
                for found in selection.find(source, skips):
                    is_empty = False
                    record = found[0]
                    is_lemma = bool(record.word or record.lemmas)
                    query = self._query(as_usage(source, found), is_lemma)
                    yield query._replace(vector=record.vector)
        if is_empty:
            raise InputError(f"The input holds no usable usages. Skipped: {str(skips) or 'none'}.")
        if skips.total():
            log.warning("Skipped %s.", skips)

    def _query(self, usage: Usage, is_lemma: bool) -> Query:
        if is_lemma or not self.lemmatise:
            return Query.of_lemma(usage)
        # Folded, Straßen would be the plural of Strass.
        written = normalise_word(usage.text[usage.start : usage.end]).lower()
        form = written if "ß" in written and fold_word(written) == usage.word else usage.word
        lemmatiser = Lemmatiser(self.language, self.wordnet, self.beyond_wordnet)
        return Query(usage, lemmatiser.readings(form, usage.pos), is_lemma=False)


def encode_queries(handle: StoreHandle, snapshot: Snapshot, queries: Sequence[Query]) -> Encoded:
    """Return the queries' vectors. For a store without a model, those that came with them."""
    spec = snapshot.manifest.encoder
    given = [query.vector for query in queries if query.vector is not None]
    if spec.model == NO_MODEL and given:
        if len(given) < len(queries) or any(len(vector) != spec.axes for vector in given):
            raise InputError(
                f"The store has no model, so each row needs a vector of {spec.axes} values."
            )
        return Encoded(np.array(given, np.float32), np.ones(len(given), np.bool_))

    refuse_zero_vectors(snapshot)
    targets = [query.usage.target for query in queries]
    encoded = encode_targets(handle, spec, targets)
    _warn_of_unknown(targets, encoded)
    return encoded


def encode_targets(handle: StoreHandle, spec: EncoderSpec, targets: Sequence[Target]) -> Encoded:
    """Encode a few targets together with other threads', or many with a progress bar."""
    encoder = load_encoder(spec, handle.device)
    if len(targets) <= _FEW_TARGETS:
        return handle.batcher.encode(encoder, targets)
    with handle.progress.bar("Encoding", len(targets)) as advance:

        def after_batch(count: int) -> None:
            checkpoint()
            advance(count)

        return encoder.encode(targets, after_batch)


def encode_sentences(handle: StoreHandle, snapshot: Snapshot, sentences: Sequence[str]) -> Vectors:
    """Return the encoder's vector for each marked sentence, or refuse them all."""
    spec = snapshot.manifest.encoder
    targets = _marked_targets(sentences)
    if not targets:
        return np.empty((0, spec.axes), np.float32)
    refuse_zero_vectors(snapshot)
    encoded = encode_targets(handle, spec, targets)
    if not encoded.found.all():
        which = _which(sentences, int(encoded.found.argmin()))
        raise InputError(f"There is nothing to look up: {NO_PIECES}. Mark a word.{which}")
    _warn_of_unknown(targets, encoded)
    return encoded.vectors


def search_batches(
    handle: StoreHandle, space: VectorSpace, options: NeighborsOptions
) -> Iterator[Queries]:
    """Yield what a search for neighbours in `space` starts from, a batch at a time."""
    snapshot = space.snapshot
    if options.vector is not None:
        yield from _searches_of_given_vectors(space, options.vector, options)
    elif options.input is not None:
        yield from _searches_of_files(handle, snapshot, options.input)
    elif options.id:
        yield Queries(options.id, stored_rows=rows_of_ids(snapshot, options.id, options.corpus))
    elif options.sentence:
        vectors = encode_sentences(handle, snapshot, options.sentence)
        yield _searches_of_vectors(options.sentence, vectors)


def _marked_targets(sentences: Sequence[str]) -> list[Target]:
    targets = []
    for place, sentence in enumerate(sentences):
        try:
            targets.append(Target(*read_marked(sentence)))
        except InputError as error:
            raise InputError(f"{error}{_which(sentences, place)}") from None
    return targets


def _which(sentences: Sequence[str], place: int) -> str:
    """Return the end of a message about one of the sentences, if there are several."""
    return f" See sentence {place + 1:,} of {len(sentences):,}." if len(sentences) > 1 else ""


def _searches_of_given_vectors(
    space: VectorSpace, vectors: Vectors, options: NeighborsOptions
) -> Iterator[Queries]:
    """Take vectors of the view's length as the view's own, and bring full ones into it."""
    full_axes = space.snapshot.manifest.encoder.axes
    length = vectors.shape[1]
    if length not in (space.width, full_axes):
        lengths = " or ".join(map(str, dict.fromkeys([space.width, full_axes])))
        raise InputError(
            f"{option('vector')} has {length} values, and the view {space.spec.name} takes "
            f"{lengths}. `encode` and `vectors` give such vectors."
        )
    is_in_view = length == space.width
    if is_in_view and options.rerank and space.spec.name != FULL:
        raise InputError(f"{option('rerank', True)} needs full vectors, as from `Store.encode`.")
    if options.metric == "cosine" and not vectors.any(axis=1).all():
        raise InputError(f"{option('vector')} is all zeros, so it has no cosine with any usage.")

    for start in range(0, len(vectors), _SEARCHES_PER_BATCH):
        batch = vectors[start : start + _SEARCHES_PER_BATCH]
        names = [f"vector[{row}]" for row in range(start, start + len(batch))]
        queries = _searches_of_vectors(names, batch)
        yield replace(queries, in_view=batch) if is_in_view else queries


def _searches_of_files(
    handle: StoreHandle, snapshot: Snapshot, paths: Sequence[Path]
) -> Iterator[Queries]:
    reader = QueryReader(snapshot.manifest.language, wordnet=None, lemmatise=False)
    queries = reader.files(paths)
    while batch := list(islice(queries, _SEARCHES_PER_BATCH)):
        vectors, found = encode_queries(handle, snapshot, batch)
        if not found.all():
            log.warning("Skipped %d because %s.", (~found).sum(), NO_PIECES)
        ids = [query.usage.id for query, is_found in zip(batch, found, strict=True) if is_found]
        if ids:
            yield _searches_of_vectors(ids, vectors[found])


def _searches_of_vectors(names: Sequence[str], vectors: Vectors) -> Queries:
    return Queries(names, np.full(len(names), _NOT_STORED), vectors)


def _warn_of_unknown(targets: Sequence[Target], encoded: Encoded) -> None:
    unknown = compress(targets, encoded.unknown)
    forms = [text[spans[0][0] : spans[-1][1]] for text, spans in unknown]
    if forms:
        log.warning("%s", unknown_targets_warning(len(forms), forms))
