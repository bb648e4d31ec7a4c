"""Collecting records until they fill a chunk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from polyseme.indexer.chunks import SENTENCES, USAGES, Chunk
from polyseme.indexer.reading.documents import Document, documents_table
from polyseme.indexer.reading.tables import (
    Passage,
    count_table,
    passage_table,
    write_what_usages_need,
)
from polyseme.indexer.reading.words import SentenceWords
from polyseme.readers.records import Record
from polyseme.readers.selection import Selection, Taken
from polyseme.readers.sources import Source
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.tables import concatenated, with_column
from polyseme.types import Rows

# A chunk is full at about this many bytes of text. Other things count for the memory they take.
CHUNK_BYTES = 8_000_000
_BYTES_PER_ROW = 24
_VECTOR_BYTES_PER_BYTE = 8
_UNCOUNTED = -1


class ChunkBuilder:
    """The records of a chunk that is not yet written.

    Attributes:
        documents: Those that end in this chunk, and have no date or could be copies.
    """

    def __init__(self, selection: Selection, respell: Callable[[str], str]) -> None:
        self.documents: list[Document] = []
        self._selection = selection
        self._respell = respell
        self._size = 0
        self._marked_texts: dict[str, str] = {}
        self._words: dict[str, int] = {}
        self._passages: dict[Passage, int] = {}
        self._usages: list[tuple[Any, ...]] = []  # rows of `USAGES`
        # For each sentence: its text, its running words, and its other fields in `SENTENCES`.
        # Those are laid end to end, since so many tuples would keep the garbage collector busy.
        self._texts: list[str] = []
        self._tokens: list[int] = []
        self._sentences: list[int] = []
        self._raw: list[int] = []  # the sentences whose words are still to find

        self._source: Source | None = None
        self._lists_usages = False
        self._input = 0
        self._previous: Record | None = None
        self._passage = 0

    @property
    def is_full(self) -> bool:
        """Whether it is time to write the chunk."""
        return self._size >= CHUNK_BYTES

    def start_file(self, number: int, source: Source) -> None:
        """Take the records that follow as those of the job's file with this number."""
        self._input = number
        self._source = source
        self._lists_usages = source.format.lists_usages
        self.note_gap()

    def note_gap(self) -> None:
        """Note that the next sentence does not follow the last, as when one was skipped."""
        self._previous = None

    def add(self, record: Record, usages: list[Taken] | None, vector: bytes | None) -> None:
        """Add a record with its usages, or with None if they are still to find."""
        previous = self._previous
        if previous is None or not _share_a_passage(previous, record):
            self._passage = self._passage_of(record)
            self._add_sentence(record)
        elif not (record.spans and self._share_a_sentence(previous, record)):
            self._add_sentence(record)
        self._previous = record

        sentence = len(self._tokens) - 1
        if usages is None:
            self._raw.append(sentence)
            return
        words = self._words
        for spans, word, pos in usages:
            start = spans[0][0]
            end = spans[-1][1]
            number = words.setdefault(word, len(words))
            several = spans if len(spans) > 1 else None
            place = (sentence, record.line, start, end)
            self._usages.append((*place, number, pos, several, record.id, record.sense, vector))
        self._size += len(usages) * _BYTES_PER_ROW + len(vector or b"") // _VECTOR_BYTES_PER_BYTE

    def write(self, stem: Path) -> Chunk:
        """Find the words of the raw sentences, and write the tables."""
        texts, sentences = self._texts_and_sentences()
        usages, tokens = self._with_raw_words(texts, sentences)
        usages = self._with_words_spelt_out(usages)
        passage_of_sentence = sentences["passage"].to_numpy()

        inputs = {passage.input for passage in self._passages}
        has_marked = bool(sentences["is_marked"].to_numpy().any())
        chunk = Chunk(stem, tuple(sorted(inputs)), has_marked)
        running_words = np.bincount(passage_of_sentence, tokens, len(self._passages))
        chunk.write("passages", passage_table(list(self._passages), running_words.astype(np.int64)))
        chunk.write("counts", count_table(usages, passage_of_sentence))
        chunk.write("documents", documents_table(self.documents))
        write_what_usages_need(chunk, usages, sentences, texts, self._selection.context)
        return chunk

    def _passage_of(self, record: Record) -> int:
        assert self._source is not None
        passage = Passage(
            input=self._input,
            source=self._source.key,
            file=self._source.name,
            corpus=self._selection.corpus or record.corpus or DEFAULT_CORPUS,
            document=record.document,
            date=record.date,
            grouping=record.grouping,
            dated_by=record.dated_by,
            metadata=tuple(record.metadata.items()) if record.metadata else (),
        )
        if passage not in self._passages:
            self._passages[passage] = len(self._passages)
            self._size += sum(len(value) for _, value in passage.metadata)
        return self._passages[passage]

    def _share_a_sentence(self, earlier: Record, usage: Record) -> bool:
        """Say whether a usage is in the same occurrence of a text as the record before it."""
        if not (earlier.spans and earlier.offset == usage.offset and earlier.text == usage.text):
            return False
        # Running text may repeat a sentence. Within one, only the words of one token start alike.
        goes_on = usage.spans[0][0] > earlier.spans[0][0] or usage.line == earlier.line + 1
        return self._lists_usages or goes_on

    def _add_sentence(self, record: Record) -> None:
        """This runs for each sentence of an archive, and so calls nothing of ours for most."""
        previous = self._previous
        is_marked = bool(record.spans)
        is_running = not (is_marked and self._lists_usages)
        starts_run = previous is None or previous.document != record.document
        if self._lists_usages and previous and not starts_run:
            # In a table, a row that names no document is one.
            is_same_document = bool(record.document) or previous.line == record.line
            starts_run = is_marked or bool(previous.spans) or not is_same_document

        text = record.text
        if is_marked:  # thousands of rows may each come with a copy of one long text
            self._size += 0 if text in self._marked_texts else len(text)
            text = self._marked_texts.setdefault(text, text)
        else:
            self._size += len(text)
        self._size += _BYTES_PER_ROW
        self._texts.append(text)
        self._sentences += (
            self._passage,
            record.line,
            record.offset,
            starts_run,
            is_marked,
            is_running,
        )
        if record.tokens is not None:
            self._tokens.append(len(record.tokens))
        else:
            self._tokens.append(_UNCOUNTED if is_running else 0)

    def _texts_and_sentences(self) -> tuple[pa.Array, pa.Table]:
        numbers = {text: number for number, text in enumerate(dict.fromkeys(self._texts))}
        others = np.array(self._sentences, np.int64).reshape(-1, len(SENTENCES) - 1).T
        columns = [list(map(numbers.__getitem__, self._texts)), *others]
        sentences = pa.table(columns, names=SENTENCES.names).cast(SENTENCES)
        return pa.array(numbers, pa.large_string()), sentences

    def _with_raw_words(self, texts: pa.Array, sentences: pa.Table) -> tuple[pa.Table, Rows]:
        """Return all usages in the order of their sentences, and each sentence's running words."""
        usages = _table(self._usages, USAGES)
        tokens = np.array(self._tokens, np.int64)
        uncounted = np.flatnonzero(tokens == _UNCOUNTED)
        if not len(uncounted):
            return usages, tokens
        running_text = texts.take(sentences["text"].to_numpy()[uncounted])
        words = SentenceWords(running_text, self._selection.dialect.language)
        tokens[uncounted] = words.count()
        if not self._raw:
            return usages, tokens

        found = words.find(self._selection.targets)
        sentence = uncounted[found.sentence]
        numbers = self._words
        word_numbers = [
            numbers.setdefault(word, len(numbers)) for word in found.word.dictionary.to_pylist()
        ]
        columns = {
            "sentence": sentence,
            "line": sentences["line"].to_numpy()[sentence],
            "start": found.start,
            "end": found.end,
            "word": np.array(word_numbers, np.int32)[found.word.indices.to_numpy()],
        }
        raw = pa.table(columns).filter(np.isin(sentence, self._raw, kind="table"))
        raw = raw.cast(pa.schema(USAGES.field(name) for name in raw.column_names))
        usages = concatenated([usages, raw])
        if self._usages or self._selection.targets:
            usages = usages.take(np.argsort(usages["sentence"].to_numpy(), kind="stable"))
        return usages, tokens

    def _with_words_spelt_out(self, usages: pa.Table) -> pa.Table:
        """Give the usages their words as the store spells them, dictionary-encoded."""
        spelt = pa.array(map(self._respell, self._words), pa.string()).dictionary_encode()
        numbers = spelt.indices.to_numpy()[usages["word"].to_numpy()]
        return with_column(
            usages, "word", pa.DictionaryArray.from_arrays(numbers, spelt.dictionary)
        )


def _share_a_passage(one: Record, other: Record) -> bool:
    return (
        one.document == other.document
        and one.date == other.date
        and one.grouping == other.grouping
        and one.corpus == other.corpus
        and one.dated_by == other.dated_by
        and (one.metadata is other.metadata or one.metadata == other.metadata)
    )


def _table(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    if not rows:
        return schema.empty_table()
    return pa.table([list(column) for column in zip(*rows, strict=True)], schema=schema)
