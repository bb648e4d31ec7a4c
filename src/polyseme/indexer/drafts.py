"""Collecting records, and finding their words, until they fill a volume.

No word spans a space, so each distinct piece between spaces is looked at only once. That keeps
the rules for words in one place, and leaves the work for each running word to Arrow and NumPy.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import filterfalse, groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.indexer.listed import ListedUsages
from polyseme.readers.records import Record, Run
from polyseme.readers.selection import Selection, Taken
from polyseme.readers.sources import Source
from polyseme.runtime.executor import mixed
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.tables import metadata_field, overlaid, ranges, sums_by
from polyseme.store.volumes import (
    INDEX,
    SENTENCES,
    TEXTS,
    VolumeTables,
    as_passages,
    as_schema,
    digests_of,
)
from polyseme.text.targets import every_word
from polyseme.text.words import UNSPACED, has_unspaced_script
from polyseme.types import Rows

# A volume is full at about this many bytes of text. Other things count for the memory they take.
VOLUME_BYTES = 8_000_000
DOCUMENT_BITS = 32  # of a draft's number for a document. The others number its file.
_BYTES_PER_ROW = 24
_LISTED_BYTES_PER_BYTE = 6  # as their other words are not indexed. Such volumes need no merging.
_UNCOUNTED = -1

# At a piece's edges these affect no word.
_PUNCTUATION = ".,;:!?\"“”„«»'‘’()[]—–-"
# Nearly all that is left is one word, which any language folds by making it small. Turkish has
# another small I.
_PLAIN_WORD = "^[a-zA-HJ-Z]+$"
_IN_PIECES = pa.schema(
    {"piece": pa.int64(), "start": pa.int32(), "end": pa.int32(), "capital": pa.bool_()}
).append(pa.field("word", pa.string()))
_MARKED = INDEX.append(pa.field("word", pa.string()))
_SENTENCE_FIELDS = ("passage", "position", "line", "offset", "is_raw")
_passage_fields = attrgetter("document", "date", "grouping", "corpus", "dated_by", "metadata")


def find_words(texts: pa.Array, language: str) -> pa.Table:
    """Return the `sentence`, `start`, `end`, `capital` and `word` of each word in some texts."""
    split = pc.split_pattern(texts, " ")
    coded = split.flatten().dictionary_encode()
    pieces = coded.indices.to_numpy()
    first_pieces = split.offsets.to_numpy()  # of each sentence, and the end of the last
    in_pieces = _words_of_pieces(coded.dictionary, language)

    # What the distinct pieces hold is repeated at each of their occurrences.
    sizes = np.bincount(in_pieces["piece"].to_numpy(), minlength=len(coded.dictionary))
    ends = np.cumsum(sizes)[pieces]
    sizes = sizes[pieces]
    entries = ranges(ends - sizes, ends)
    widths = (pc.utf8_length(coded.dictionary).to_numpy() + 1)[pieces]
    starts = np.cumsum(widths) - widths
    sentence = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(first_pieces))
    shift = np.repeat((starts - starts[first_pieces[:-1]][sentence]).astype(np.int32), sizes)
    words = in_pieces["word"].combine_chunks().dictionary_encode()
    columns = {
        "sentence": np.repeat(sentence, sizes),
        "start": in_pieces["start"].to_numpy()[entries] + shift,
        "end": in_pieces["end"].to_numpy()[entries] + shift,
        "capital": in_pieces["capital"].take(entries),
        "word": words.take(entries),
    }
    return pa.table(columns)


def _words_of_pieces(pieces: pa.Array, language: str) -> pa.Table:
    trimmed = pc.utf8_ltrim(pieces, _PUNCTUATION)
    cores = pc.utf8_rtrim(trimmed, _PUNCTUATION)
    is_plain = np.asarray(pc.match_substring_regex(cores, _PLAIN_WORD), np.bool_)
    start = pc.subtract(pc.utf8_length(pieces), pc.utf8_length(trimmed))
    end = pc.add(start, pc.utf8_length(cores))
    capital = pc.match_substring_regex(cores, "^[A-Z]")
    columns = [np.arange(len(cores)), start, end, capital, pc.ascii_lower(cores)]
    plain = pa.table(columns, _IN_PIECES.names).filter(is_plain).cast(_IN_PIECES)

    rows = np.flatnonzero(~is_plain)
    others = [
        (row, start, end, piece[start].isupper(), word)
        for row, piece in zip(rows.tolist(), pieces.take(rows).to_pylist(), strict=True)
        for (start, end), word in every_word(piece, language)
    ]
    irregular = pa.table(_columns(others, _IN_PIECES.names), _IN_PIECES)
    return pa.concat_tables([plain, irregular]).sort_by("piece")


class _Passage(NamedTuple):
    """What some of a document's sentences share."""

    number: int
    source: str
    file: str
    corpus: str
    document: str | None
    date: str | None
    grouping: str | None
    dated_by: str | None
    metadata: tuple[tuple[str, str], ...]


@dataclass(slots=True)
class _Document:
    """A document of the file that is being read."""

    number: int
    sentences: int = 0  # with any gaps


class Drafter:
    """The records of a volume that is not yet written."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._previous: Record | None = None
        self._follows_a_gap = False
        self._listed = ListedUsages(selection.corpus)
        self._clear()

    def _clear(self) -> None:
        self._size = 0
        self._text_numbers: dict[str, int] = {}
        self._passages: dict[tuple[Any, ...], int] = {}  # which the garbage collector ignores
        self._passage: int | None = None
        self._usages: list[tuple[Any, ...]] = []  # rows of `_MARKED`
        self._marks: list[tuple[int, str]] = []  # what the file says of each, by sentence
        # For each sentence: its text, its running words, and its `_SENTENCE_FIELDS`.
        # Those are laid end to end, since so many tuples would keep the garbage collector busy.
        self._texts: list[int] = []
        self._tokens: list[int] = []
        self._sentences: list[int] = []

    def is_full_before(self, record: Record | None = None) -> bool:
        """Say whether it is time to write the volume. A sentence is never divided."""
        is_full = self._size + self._listed.size // _LISTED_BYTES_PER_BYTE >= VOLUME_BYTES
        return is_full and not (record and self._is_in_last_sentence(record))

    def start_file(self, number: int, source: Source) -> None:
        """Take the records that follow as those of the job's file with this number."""
        self._file = source.key, source.name
        self._is_table = source.format.lists_usages
        self._next_number = number << DOCUMENT_BITS
        self._documents: dict[tuple[str | None, str | None], _Document] = {}
        self._previous = None

    def note_gap(self) -> None:
        """Note that the next sentence does not follow the last, as when one was skipped."""
        self._follows_a_gap = True

    def add_run(self, run: Run) -> None:
        """Add a run of a table's usages."""
        self._listed.add_run(self._number_listed(len(run.usages)), self._file, run)

    def add(self, record: Record, usages: list[Taken] | None) -> None:
        """Add a record with its usages, or with None if they are still to find.

        This runs for each sentence of an archive, and so calls little for most.
        """
        if self._is_table and record.spans and usages:
            self._listed.add(self._number_listed(1), self._file, record, usages[0])
            return
        if not (record.spans and self._is_in_last_sentence(record)):
            self._add_sentence(record, usages is None)
        self._previous = record
        for spans, word, pos in usages or ():
            sentence = len(self._texts) - 1
            start = spans[0][0]
            end = spans[-1][1]
            place = (sentence, start, end, record.line - self._line, record.text[start].isupper())
            several = spans if len(spans) > 1 else None
            self._usages.append((*place, pos, several, record.id, record.sense, word))
            own_id = None if self._is_table or record.former_span else record.id
            self._marks.append((sentence, repr((spans, word, pos, record.sense, own_id))))
            self._size += _BYTES_PER_ROW

    def finish(
        self, *, digest_vectors: bool
    ) -> tuple[VolumeTables | None, NDArray[np.float16] | None]:
        """Return the tables and the vectors that came with them, and start another volume."""
        listed, vectors = self._listed.finish(digest_vectors=digest_vectors)
        running = self._finish_running_text()
        both = VolumeTables.joined([running, listed]) if running and listed else None
        return both or running or listed, vectors

    def _number_listed(self, count: int) -> int:
        """Return the first of so many documents of one usage. No other goes on across them."""
        self._previous = None
        self._next_number += count
        return self._next_number - count

    def _finish_running_text(self) -> VolumeTables | None:
        """Find the words of the raw sentences."""
        if not self._texts:
            return None
        texts = pa.array(self._text_numbers, pa.large_string())
        fields = np.array(self._sentences, np.int64).reshape(-1, len(_SENTENCE_FIELDS)).T
        digests = digests_of(self._text_numbers)[self._texts]
        columns = dict(zip(_SENTENCE_FIELDS, fields, strict=True))
        sentences = as_schema(
            pa.table(columns | {"text": self._texts, "digest": digests}), SENTENCES
        )

        tokens = np.array(self._tokens, np.int64)
        uncounted = np.flatnonzero(tokens == _UNCOUNTED)
        running = texts.take(sentences["text"].take(uncounted).combine_chunks())
        raw = find_words(running, self._selection.dialect.language)
        sentence_of = uncounted[raw["sentence"].to_numpy()]
        tokens[uncounted] = np.bincount(raw["sentence"].to_numpy(), minlength=len(uncounted))
        if has_unspaced_script("".join(filterfalse(str.isascii, self._text_numbers))):
            tokens[uncounted] += pc.count_substring_regex(running, UNSPACED).to_numpy()
        places = pa.table({"sentence": sentence_of, "lines_down": np.zeros_like(sentence_of)})
        raw = overlaid(raw.drop_columns("sentence"), places)
        if not columns["is_raw"].all():
            raw = raw.filter(columns["is_raw"].astype(np.bool_)[sentence_of])
        marked = pa.table(_columns(self._usages, _MARKED.names), _MARKED)
        usages = pa.concat_tables(
            as_schema(table, INDEX).append_column("word", table["word"].dictionary_encode())
            for table in (marked, raw)
        )

        passages = self._passage_table(sentences, texts, usages, tokens)
        self._clear()
        return VolumeTables(passages, sentences, pa.table([texts], TEXTS), usages)

    def _is_in_last_sentence(self, usage: Record) -> bool:
        """Say whether a usage is in the same occurrence of a text as the record before it."""
        earlier = self._previous
        if self._is_table or earlier is None or not (earlier.spans and usage.spans):
            return False
        # Running text may repeat a sentence. Within one, only the words of one token start alike.
        goes_on = usage.spans[0][0] > earlier.spans[0][0] or usage.line == earlier.line + 1
        is_same_text = earlier.offset == usage.offset and earlier.text == usage.text
        return goes_on and is_same_text and _passage_fields(earlier) == _passage_fields(usage)

    def _add_sentence(self, record: Record, is_raw: bool) -> None:
        previous = self._previous
        goes_on = previous is not None and _passage_fields(previous) == _passage_fields(record)
        self._line = record.line
        if self._is_table and previous and goes_on:
            # In a table, a row that names no document is one.
            goes_on = bool(record.document) or previous.line == record.line
        if not goes_on:
            self._document = self._document_of(record)
        if not goes_on or self._passage is None:
            self._passage = self._passage_of(record)

        document = self._document
        if self._follows_a_gap:
            document.sentences += goes_on
            self._follows_a_gap = False
        texts = self._text_numbers
        if record.text not in texts:  # thousands of rows may each come with one long text
            texts[record.text] = len(texts)
            self._size += len(record.text)
        self._size += _BYTES_PER_ROW
        self._texts.append(texts[record.text])
        self._sentences += (self._passage, document.sentences, self._line, record.offset, is_raw)
        document.sentences += 1
        self._tokens.append(_UNCOUNTED if record.tokens is None else len(record.tokens))

    def _document_of(self, record: Record) -> _Document:
        """Return a record's document, whose rows need not follow each other."""
        fresh = _Document(self._next_number)
        self._next_number += 1
        if self._is_table and not record.document:
            return fresh
        corpus = self._selection.corpus or record.corpus
        return self._documents.setdefault((corpus, record.document), fresh)

    def _passage_of(self, record: Record) -> int:
        passage = _Passage(
            number=self._document.number,
            source=self._file[0],
            file=self._file[1],
            corpus=self._selection.corpus or record.corpus or DEFAULT_CORPUS,
            document=record.document,
            date=record.date,
            grouping=record.grouping,
            dated_by=record.dated_by,
            metadata=tuple(record.metadata.items()) if record.metadata else (),
        )
        if passage not in self._passages:
            self._passages[tuple(passage)] = len(self._passages)
            self._size += sum(len(value) for _, value in passage.metadata)
        return self._passages[passage]

    def _passage_table(
        self, sentences: pa.Table, texts: pa.Array, usages: pa.Table, tokens: Rows
    ) -> pa.Table:
        """Return the passages with their sizes and digests, and their metadata as columns."""
        columns = _columns(self._passages, _Passage._fields)
        metadata = columns.pop("metadata")
        for name in dict.fromkeys(name for fields in metadata for name, _ in fields):
            columns[metadata_field(name)] = [None] * len(metadata)
        for row, fields in enumerate(metadata):
            for name, value in fields:
                columns[metadata_field(name)][row] = value
        passage = sentences["passage"].to_numpy()

        def summed(values: NDArray[Any], owners: Rows = passage) -> NDArray[Any]:
            return sums_by(values, owners, len(metadata))

        places = sentences["position"].to_numpy().astype(np.uint64)
        by_sentence = groupby(self._marks, itemgetter(0))
        said = {row: f"[{', '.join(mark for _, mark in own)}]" for row, own in by_sentence}
        rows = np.array(list(said), np.int64)

        lengths = pc.utf8_length(texts).to_numpy()[sentences["text"].to_numpy()]
        columns |= {
            "is_listed": np.zeros(len(metadata), np.bool_),
            "tokens": summed(tokens),
            "usages": np.bincount(passage[usages["sentence"].to_numpy()], minlength=len(metadata)),
            "size": summed(lengths),
            "digest": summed(mixed(sentences["digest"].to_numpy(), places)),
            "marks": summed(mixed(digests_of(said.values()), places[rows]), passage[rows]),
        }
        table = as_passages(pa.table(columns))
        return table.append_column("dated_by", pa.array(columns["dated_by"], pa.string()))


def _columns(rows: Collection[tuple[Any, ...]], names: Sequence[str]) -> dict[str, Any]:
    # Not by `zip`, whose iterator for each row would keep the garbage collector busy.
    return {name: list(map(itemgetter(place), rows)) for place, name in enumerate(names)}
