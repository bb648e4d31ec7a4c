"""What `disambiguate` is asked about: marked sentences, or files."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polyseme.api.arguments import Inputs, as_paths
from polyseme.api.handle import StoreHandle
from polyseme.encoder.base import Encoded
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError
from polyseme.query.senses.disambiguation import Query
from polyseme.query.senses.lemmas import Lemmatiser
from polyseme.query.senses.wordnet import WordNet
from polyseme.readers.discovery import discover
from polyseme.readers.records import Dialect
from polyseme.readers.selection import Selection, as_usage
from polyseme.readers.skips import SkipTally
from polyseme.runtime.supervision import checkpoint
from polyseme.store.zero_vectors import refuse_zero_vectors
from polyseme.text.marking import read_marked
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import NO_MODEL, EncoderSpec, Usage

log = logging.getLogger(__name__)

_FEW_TARGETS = 100


@dataclass(frozen=True)
class QueryReader:
    language: str
    wordnet: WordNet | None
    lemmatise: bool = True

    def sentence(self, marked: str, word: str | None, pos: str | None) -> Iterator[Query]:
        text, spans = read_marked(marked)
        # One word for several marks makes them one target with gaps.
        for number, own in enumerate([spans] if word else [(span,) for span in spans], 1):
            start, end, gaps = own[0][0], own[-1][1], own if own[1:] else None
            key = normalise_word(word) if word else fold_word(text[start:end])
            usage = Usage(
                id=str(number), word=key, pos=pos, text=text, start=start, end=end, spans=gaps
            )
            yield self._query(usage, is_lemma=bool(word))

    def files(self, inputs: Inputs) -> Iterator[Query]:
        skips, is_empty = SkipTally(), True
        selection = Selection(dialect=Dialect(self.language))
        for source in discover(as_paths(inputs), skips):
            with source.skipping_if_unreadable(skips):
                for record, spans, word in selection.find(source, skips):
                    is_empty, is_lemma = False, bool(record.word or record.lemmas)
                    query = self._query(as_usage(source, (record, spans, word)), is_lemma)
                    yield query._replace(vector=record.vector)
        if is_empty:
            raise InputError(f"The input holds no usable usages. Skipped: {str(skips) or 'none'}.")
        if skips.total():
            log.warning("Skipped %s.", skips)

    def _query(self, usage: Usage, is_lemma: bool) -> Query:
        if is_lemma or not self.lemmatise:
            return Query.of_lemma(usage)
        readings = Lemmatiser(self.language, self.wordnet).readings(usage.word, usage.pos)
        return Query(usage, readings, is_lemma=False)


def encode_queries(handle: StoreHandle, spec: EncoderSpec, queries: list[Query]) -> Encoded:
    given = [query.vector for query in queries if query.vector is not None]
    if spec.model == NO_MODEL and given:
        if len(given) < len(queries) or {len(vector) for vector in given} != {spec.axes}:
            raise InputError(
                f"The store has no model, so each row needs a vector of {spec.axes} values."
            )
        return Encoded(np.array(given, np.float32), np.ones(len(given), np.bool_))
    refuse_zero_vectors(handle.snapshot())
    encoder, targets = load_encoder(spec, handle.device), [query.usage.target for query in queries]
    if len(targets) <= _FEW_TARGETS:
        return handle.batcher.encode(encoder, targets)
    with handle.progress.bar("Encoding", len(queries)) as advance:

        def after_batch(count: int) -> None:
            checkpoint()
            advance(count)

        return encoder.encode(targets, after_batch)
