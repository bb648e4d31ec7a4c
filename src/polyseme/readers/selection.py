"""The usages in the records of a file, be they given, tokenised, lemmatised or still to find."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from polyseme.readers.alignment import align
from polyseme.readers.records import (
    MOST_CHARACTERS,
    TOO_LONG,
    Dialect,
    Items,
    Record,
    Skip,
    SkipTally,
    Token,
)
from polyseme.readers.sources import Source
from polyseme.text.targets import Targets, every_word
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Span, Usage

Taken = tuple[tuple[Span, ...], str, str | None]  # the spans, word and part of speech of a usage


@dataclass(frozen=True, kw_only=True)
class Selection:
    """How a run reads its files.

    Attributes:
        dialect: The user's options for reading.
        corpus: The name that the usages go under.
        targets: The only words whose faults are worth a report, if not all.
    """

    dialect: Dialect = field(default_factory=Dialect)
    corpus: str | None = None
    targets: Targets | None = None

    def usages(self, source: Source, skips: SkipTally) -> Iterator[Usage]:
        """Yield the usages in a file, and add what can't be used to `skips`."""
        return (usage for _, usage in self.find(source, skips))

    def find(self, source: Source, skips: SkipTally) -> Iterator[tuple[Record, Usage]]:
        """Yield each of them after its record."""
        for record, usages in self.screen(source, skips, source.read(self.dialect)):
            if usages is None:
                words = every_word(record.text, self.dialect.language)
                usages = [((span,), word, None) for span, word in words]
            for usage in usages:
                yield record, _as_usage(source, record, usage)

    def screen(
        self, source: Source, skips: SkipTally, items: Items
    ) -> Iterator[tuple[Record, list[Taken] | None]]:
        """Yield each sound record of a file with its usages, or with None if it is raw text."""
        for item in items:
            if isinstance(item, Skip):
                skips.add(item.reason, source.name, item.line, item.detail)
            elif len(item.text) > MOST_CHARACTERS:
                skips.add(TOO_LONG, source.name, item.line)
            elif item.lemmas is not None:
                yield item, list(self._find_by_lemma(item, item.lemmas, source, skips))
            elif item.tokens is not None:
                yield item, list(self._find_among_tokens(item.text, item.tokens))
            elif not item.spans:
                yield item, None
            elif fault := item.fault():
                skips.add(fault, source.name, item.line)
            else:
                word = item.word or fold_word(item.form, self.dialect.language)
                if item.former_span:
                    item.id = derived_id(source, item, (item.former_span,))
                yield item, [(item.spans, word, item.pos)]

    def _find_by_lemma(
        self, record: Record, lemmas: str, source: Source, skips: SkipTally
    ) -> Iterator[Taken]:
        """Yield the usages in a sentence that comes with a parallel line of lemmas."""
        taken = set()
        for lemma, span in align(record.text, lemmas):
            word = normalise_word(lemma)
            if word and span is not None and span not in taken:
                taken.add(span)
                yield (span,), word, record.pos
            elif word and (self.targets is None or self.targets.word_for(word)):
                skips.add("its lemma matches no token", source.name, record.line, lemma)

    def _find_among_tokens(self, text: str, words: Sequence[Token]) -> Iterator[Taken]:
        """Yield the usages in a sentence that comes tokenised."""
        for start, end, lemma, pos in words:
            if word := lemma or fold_word(text[start:end], self.dialect.language):
                yield ((start, end),), word, pos


def _as_usage(source: Source, record: Record, taken: Taken) -> Usage:
    spans, word, pos = taken
    return Usage(
        id=record.id or derived_id(source, record, spans),
        word=word,
        text=record.text,
        start=spans[0][0],
        end=spans[-1][1],
        spans=spans if len(spans) > 1 else None,
        pos=pos,
        sense=record.sense,
        date=record.date,
        grouping=record.grouping,
        document=record.document,
        corpus=record.corpus,
        file=source.name,
    )


def derived_id(source: Source, record: Record, spans: tuple[Span, ...]) -> str:
    """Name a usage without an id by its place, which no sentence splitter affects.

    `store.lookup.usage_ids` spells the same name from a store's columns.
    """
    start = record.offset + spans[0][0]
    end = record.offset + spans[-1][1]
    return f"{source.key}-{record.line}-{start}-{end}"
