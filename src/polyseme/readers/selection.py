"""Which usages of an input to take."""

import hashlib
import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from polyseme.readers.alignment import align
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED
from polyseme.readers.discovery import Source
from polyseme.readers.limits import MOST_CHARACTERS, TOO_LONG
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.skips import SkipTally, place
from polyseme.readers.targets import Targets, every_word
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Span, Usage

log = logging.getLogger(__name__)

Found = tuple[Record, tuple[Span, ...], str]  # a record, and the spans and word of a usage in it


@dataclass(frozen=True, kw_only=True)
class Selection:
    dialect: Dialect = field(default_factory=Dialect)
    corpus: str | None = None
    targets: Targets | None = None
    max_per_word: int | None = None
    seed: int = 0

    def key(self) -> str:
        forms = sorted(self.targets.word_of_form.items()) if self.targets else None
        cap = self.max_per_word and (self.max_per_word, self.seed)
        choices = [[self.dialect.language, *self.dialect.hashed_options()], self.corpus, forms, cap]
        return hashlib.sha256(json.dumps(choices).encode()).hexdigest()[:16]

    def find(self, source: Source, skips: SkipTally, items: Items | None = None) -> Iterator[Found]:
        targets, shifted, first_shifted = self.targets, 0, ""
        for item in source.read(self.dialect) if items is None else items:
            if isinstance(item, Skip):
                skips.add(item.reason, source.name, item.line, item.detail)
            elif len(item.text) > MOST_CHARACTERS:
                skips.add(TOO_LONG, source.name, item.line)
            elif item.lemmas is not None:
                for span, lemma in self._lemma_usages(item, source, skips):
                    yield item, (span,), lemma
            elif not item.spans:
                finder = targets.find if targets else every_word
                for span, found in finder(item.text, self.dialect.language):
                    yield item, (span,), found
            elif fault := item.fault():
                skips.add(fault, source.name, item.line)
            elif word := self._word_of(item):
                if item.former_span:
                    item.id = derived_id(source, item, (item.former_span,))
                if item.looks_shifted() and (shifted := shifted + 1) == 1:
                    first_shifted = f"{place(source.name, item.line)}: {item.form[:40]!r}"
                yield item, item.spans, word
        if shifted and not source.format.may_split_tokens:
            log.warning(
                "%d spans cut a word or have a blank edge (%s). Offsets count code "
                "points from 0, the end excluded.",
                shifted,
                first_shifted,
            )

    def _lemma_usages(
        self, record: Record, source: Source, skips: SkipTally
    ) -> Iterator[tuple[Span, str]]:
        targets, lemmas = self.targets, record.lemmas or ""
        if UNDECODED.search(record.text + lemmas):
            skips.add(NOT_UNICODE, source.name, record.line)
            return
        words = {
            lemma: targets.word_for(lemma, "") if targets else normalise_word(lemma)
            for lemma in lemmas.split()
        }
        if not any(words.values()):
            return  # as most lines do, which spares the alignment
        taken = set()
        for lemma, span in align(record.text, lemmas):
            if (word := words[lemma]) and span and span not in taken:
                taken.add(span)
                yield span, word
            elif word:
                skips.add("its lemma matches no token", source.name, record.line, lemma)

    def _word_of(self, record: Record) -> str | None:
        if self.targets:
            word = self.targets.word_for(record.word, record.form)
            if word is None and record.marked_word:
                return self.targets.word_for(record.marked_word, record.form)
            return word
        return record.word or fold_word(record.form)

    def usages(self, source: Source, skips: SkipTally) -> Iterator[Usage]:
        return (as_usage(source, found) for found in self.find(source, skips))


def as_usage(source: Source, found: Found) -> Usage:
    record, spans, word = found
    return Usage(
        id=record.id or derived_id(source, record, spans),
        word=word,
        text=record.text,
        start=spans[0][0],
        end=spans[-1][1],
        spans=spans if len(spans) > 1 else None,
        pos=record.pos,
        sense=record.sense,
        date=record.date,
        grouping=record.grouping,
        document=record.document,
        corpus=record.corpus,
        file=source.name,
    )


def derived_id(source: Source, record: Record, spans: tuple[Span, ...]) -> str:
    """As `store.ids.usage_ids` names a usage without an id. No sentence splitter affects it."""
    return (
        f"{source.key}-{record.line}-{record.offset + spans[0][0]}-{record.offset + spans[-1][1]}"
    )
