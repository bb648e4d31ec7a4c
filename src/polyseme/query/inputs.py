"""The usages that a query brings along, in sentences, texts or files, and their vectors."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyseme.encoder.base import NO_PIECES, Encoded, unknown_targets_warning
from polyseme.errors import InputError
from polyseme.query.words import Lemmatiser, Lexeme, lacks_content
from polyseme.readers.prose.sentences import sentence_spans
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import find_sources
from polyseme.store.snapshot import Snapshot
from polyseme.text.formatting import read_marked, require_unicode
from polyseme.text.targets import every_word
from polyseme.text.words import fold_word, normalise_word, word_class
from polyseme.types import NO_MODEL, EncoderSpec, Target, Usage, Vectors

log = logging.getLogger(__name__)

Encode = Callable[[EncoderSpec, Sequence[Target]], Encoded]


class Query(NamedTuple):
    """A usage that is asked about.

    Attributes:
        usage: The usage.
        is_lemma: Whether its word was given as a lemma.
        vector: Its vector, if the input had one.
        text_index: Which of several running texts it is in.
        in_sentence: What the encoder reads, if that is only a part of the usage's text.
    """

    usage: Usage
    is_lemma: bool = True
    vector: NDArray[np.float16] | None = None
    text_index: int | None = None
    in_sentence: Target | None = None

    @property
    def form(self) -> str:
        """Its word, for finding lemmas. Folded, Straßen would be the plural of Strass."""
        usage = self.usage
        written = normalise_word(usage.text[usage.start : usage.end]).lower()
        return written if "ß" in written and fold_word(written) == usage.word else usage.word

    def lexemes(self, lemmatiser: Lemmatiser) -> list[Lexeme]:
        """Return its lemma, or the words that its form may stand for."""
        if self.is_lemma:
            return [Lexeme(self.usage.word, word_class(self.usage.pos))]
        return lemmatiser.lexemes(self.form, self.usage.pos)


def queries_in_sentences(
    sentences: Sequence[str], word: str | None, pos: str | None, language: str
) -> Iterator[Query]:
    """Yield a query for each marked target. With `word`, the marks are one target with gaps."""
    targets = _marked_targets(sentences)
    if not word:
        targets = [Target(text, (mark,)) for text, marks in targets for mark in marks]
    for number, (text, spans) in enumerate(targets, start=1):
        start = spans[0][0]
        end = spans[-1][1]
        usage = Usage(
            id=str(number),
            word=normalise_word(word) if word else fold_word(text[start:end], language),
            pos=pos,
            text=text,
            start=start,
            end=end,
            spans=spans if len(spans) > 1 else None,
        )
        yield Query(usage, is_lemma=bool(word))


def queries_in_texts(texts: Sequence[str], language: str) -> Iterator[Query]:
    """Yield a query for each content word. It is read in its sentence, as stored usages are."""
    ids = map(str, count(1))
    for index, text in enumerate(texts):
        require_unicode(text)
        for offset, stop in sentence_spans(text, language):
            sentence = text[offset:stop]
            for (start, end), word in every_word(sentence, language):
                if not lacks_content(word, word, language):
                    usage = Usage(
                        id=next(ids), word=word, text=text, start=offset + start, end=offset + end
                    )
                    target = Target(sentence, ((start, end),))
                    yield Query(usage, is_lemma=False, text_index=index, in_sentence=target)


def queries_in_files(paths: Sequence[Path], language: str) -> Iterator[Query]:
    """Yield a query for each usage in the files and folders, and warn of what was skipped."""
    skips = SkipTally()
    selection = Selection(dialect=Dialect(language))
    is_empty = True
    for source in find_sources(paths, skips):
        with source.skipping_if_unreadable(skips):
            for record, usage in selection.find(source, skips):
                is_empty = False
                yield Query(usage, bool(record.word or record.lemmas), record.vector)
    if is_empty:
        raise InputError(f"The input holds no usable usages. Skipped: {str(skips) or 'none'}.")
    if skips.total():
        log.warning("Skipped %s.", skips)


def encode_queries(encode: Encode, snapshot: Snapshot, queries: Sequence[Query]) -> Encoded:
    """Return the queries' vectors. For a store without a model, those that came with them."""
    spec = snapshot.manifest.encoder
    given = [query.vector for query in queries if query.vector is not None]
    if spec.model != NO_MODEL or not given:
        targets = [query.in_sentence or query.usage.target for query in queries]
        return _encode_targets(encode, snapshot, targets)
    if len(given) < len(queries) or any(len(vector) != spec.axes for vector in given):
        raise InputError(
            f"The store has no model, so each row needs a vector of {spec.axes} values."
        )
    return Encoded(np.array(given, np.float32), np.ones(len(given), np.bool_))


def encode_sentences(encode: Encode, snapshot: Snapshot, sentences: Sequence[str]) -> Vectors:
    """Return the encoder's vector for each marked sentence, or refuse them all."""
    if not sentences:
        return np.empty((0, snapshot.manifest.encoder.axes), np.float32)
    vectors, found = _encode_targets(encode, snapshot, _marked_targets(sentences))
    if not found.all():
        which = _which(sentences, int(found.argmin()))
        raise InputError(f"There is nothing to look up: {NO_PIECES}. Mark a word.{which}")
    return vectors


def _encode_targets(encode: Encode, snapshot: Snapshot, targets: Sequence[Target]) -> Encoded:
    """Run the store's model, and warn of the targets that it does not know."""
    encoded = encode(snapshot.manifest.encoder, targets)
    unknown = compress(targets, encoded.unknown)
    if forms := [text[spans[0][0] : spans[-1][1]] for text, spans in unknown]:
        log.warning("%s", unknown_targets_warning(len(forms), forms))
    return encoded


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
