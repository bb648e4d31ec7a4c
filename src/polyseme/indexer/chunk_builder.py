"""Collecting records, and finding their words, until they fill a chunk.

No word spans a space, so each distinct piece between spaces is looked at only once. That keeps
the rules for words in one place, and leaves the work for each running word to Arrow and NumPy.
"""

from collections.abc import Callable, Iterable, Set
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.chunks import SENTENCES, USAGES, Chunk, with_context
from polyseme.indexer.documents import Document, documents_table
from polyseme.readers.records import Record
from polyseme.readers.selection import Selection, Taken
from polyseme.readers.sources import Source
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.tables import (
    COUNTS,
    PASSAGE_LABELS,
    concatenated,
    metadata_field,
    ranges,
    with_column,
)
from polyseme.text.targets import Targets, every_word, skeleton
from polyseme.types import Mask, Rows, Span

# At a piece's edges these affect no word.
_PUNCTUATION = ".,;:!?\"“”„«»'‘’()[]—–-"
# Nearly all that is left is one word, which any language folds by making it small. Turkish has
# another small I.
_PLAIN_WORD = "^[a-zA-HJ-Z]+$"
_FOUND = pa.schema(
    [("row", pa.int64()), ("start", pa.int64()), ("end", pa.int64()), ("word", pa.large_string())]
)

Find = Callable[[str, str], Iterable[tuple[Span, str]]]  # from a text and its language

# A chunk is full at about this many bytes of text. Other things count for the memory they take.
CHUNK_BYTES = 8_000_000
_BYTES_PER_ROW = 24
_VECTOR_BYTES_PER_BYTE = 8
_UNCOUNTED = -1


class Found(NamedTuple):
    """Words in sentences. Each field has an entry for each."""

    sentence: Rows
    start: Rows
    end: Rows
    word: pa.DictionaryArray


class SentenceWords:
    """The words of some sentences."""

    def __init__(self, texts: pa.Array, language: str) -> None:
        self._texts = texts
        self._language = language
        split = pc.split_pattern(texts, " ")
        pieces = split.flatten().dictionary_encode()
        self._distinct = pieces.dictionary
        self._pieces = pieces.indices.to_numpy()  # each as its row in `_distinct`
        self._first_pieces = split.offsets.to_numpy()  # of each sentence, and the end of the last
        self._in_pieces = self._every_word_of_pieces()

    def count(self) -> Rows:
        """Return how many words each sentence has."""
        sizes = np.bincount(self._in_pieces["row"].to_numpy(), minlength=len(self._distinct))
        return np.add.reduceat(sizes[self._pieces], self._first_pieces[:-1])

    def find(self, targets: Targets | None) -> Found:
        """Return the targets, or else all words."""
        if targets is None:
            return self._wherever_they_occur(self._in_pieces)
        # A target such as U.S. has punctuation of its own, so it is looked for in whole pieces.
        candidates = np.flatnonzero(self._may_have(targets.openings(self._language)))
        single = self._wherever_they_occur(self._search(targets.find, self._distinct, candidates))
        openings = targets.openings(self._language, of_phrases=True)
        if not openings:
            return single
        sentences = np.unique(
            self._sentences_of(self._may_have(openings)[self._pieces].nonzero()[0])
        )
        phrases = self._search(targets.find_phrases, self._texts, sentences)
        places = [phrases[name].to_numpy() for name in ("row", "start", "end")]
        words = pa.concat_arrays(
            [single.word.dictionary_decode(), phrases["word"].combine_chunks()]
        )
        sentence, start, end = map(np.concatenate, zip(single[:3], places, strict=True))
        return Found(sentence, start, end, words.dictionary_encode())

    def _every_word_of_pieces(self) -> pa.Table:
        trimmed = pc.utf8_ltrim(self._distinct, _PUNCTUATION)
        cores = pc.utf8_rtrim(trimmed, _PUNCTUATION)
        is_plain = np.asarray(pc.match_substring_regex(cores, _PLAIN_WORD), np.bool_)
        start = _lengths(self._distinct) - _lengths(trimmed)
        columns = [np.arange(len(cores)), start, start + _lengths(cores), pc.ascii_lower(cores)]
        plain = pa.table(columns, schema=_FOUND).filter(is_plain)
        others = self._search(every_word, self._distinct, np.flatnonzero(~is_plain))
        return concatenated([plain, others]).sort_by("row")

    def _search(self, find: Find, texts: pa.Array, rows: Rows) -> pa.Table:
        """Return what `find` finds in these rows of `texts`."""
        language = self._language
        found = [
            (row, start, end, word)
            for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True)
            for (start, end), word in find(text, language)
        ]
        if not found:
            return _FOUND.empty_table()
        return pa.table(list(map(list, zip(*found, strict=True))), schema=_FOUND)

    def _may_have(self, openings: Set[str]) -> Mask:
        """Say which of the distinct pieces have a word with one of these skeletons, or a number."""
        words = self._in_pieces["word"].combine_chunks().dictionary_encode()
        is_ascii = np.asarray(pc.string_is_ascii(words.dictionary), np.bool_)
        is_opening = np.array(pc.is_in(words.dictionary, pa.array(openings, pa.large_string())))
        for number in np.flatnonzero(~is_ascii):
            word = words.dictionary[number].as_py()
            is_opening[number] = skeleton(word, self._language) in openings
        may_have: Mask = np.array(pc.match_substring_regex(self._distinct, r"\pN"))
        may_have[self._in_pieces["row"].to_numpy()[is_opening[words.indices.to_numpy()]]] = True
        return may_have

    def _wherever_they_occur(self, in_pieces: pa.Table) -> Found:
        """Repeat what the distinct pieces hold, which is in their order, at each occurrence."""
        sizes = np.bincount(in_pieces["row"].to_numpy(), minlength=len(self._distinct))
        ends = np.cumsum(sizes)
        holding = np.flatnonzero(sizes[self._pieces])
        held = self._pieces[holding]
        entries = ranges((ends - sizes)[held], ends[held])
        places = np.repeat(holding, sizes[held])

        widths = (_lengths(self._distinct) + 1)[self._pieces]
        starts = np.cumsum(widths) - widths
        sentence = self._sentences_of(places)
        shift = starts[places] - starts[self._first_pieces[sentence]]
        start = in_pieces["start"].to_numpy()[entries] + shift
        end = in_pieces["end"].to_numpy()[entries] + shift
        words = in_pieces["word"].combine_chunks().dictionary_encode()
        return Found(sentence, start, end, words.take(entries))

    def _sentences_of(self, places: Rows) -> Rows:
        """Return the sentence of each of these occurrences of pieces."""
        return np.searchsorted(self._first_pieces, places, side="right") - 1


def _lengths(texts: pa.Array) -> Rows:
    return np.asarray(pc.utf8_length(texts), np.int64)


class Passage(NamedTuple):
    """What some of a file's sentences share. `input` is the file's number in the job."""

    input: int
    source: str
    file: str
    corpus: str
    document: str | None
    date: str | None
    grouping: str | None
    dated_by: str | None
    metadata: tuple[tuple[str, str], ...]


def passage_table(passages: list[Passage], tokens: Rows) -> pa.Table:
    """Return the passages with their running words, and their metadata as columns."""
    columns = {"input": pa.array([passage.input for passage in passages], pa.int32())}
    for name in (*PASSAGE_LABELS, "dated_by"):
        columns[name] = pa.array([getattr(passage, name) for passage in passages], pa.string())
    columns["tokens"] = pa.array(tokens)
    metadata = [dict(passage.metadata) for passage in passages]
    for name in dict.fromkeys(name for fields in metadata for name in fields):
        values = [fields.get(name) for fields in metadata]
        columns[metadata_field(name)] = pa.array(values, pa.string())
    return pa.table(columns)


def count_table(usages: pa.Table, passage_of_sentence: Rows) -> pa.Table:
    """Count each word in each passage."""
    passage = passage_of_sentence[usages["sentence"].to_numpy()]
    pairs = pa.table({"word": usages["word"], "passage": passage})
    counts = pairs.group_by(["word", "passage"], use_threads=False).aggregate([([], "count_all")])
    return counts.rename_columns({"count_all": "count"}).select(COUNTS.names).cast(COUNTS)


def write_what_usages_need(
    chunk: Chunk, usages: pa.Table, sentences: pa.Table, texts: pa.Array, context: int
) -> None:
    """Write the usages, their sentences with those around them, and the texts of all these."""
    own = usages["sentence"].to_numpy()
    is_kept, starts_run = with_context(sentences, np.flatnonzero(np.bincount(own)), context)
    new_numbers = (np.cumsum(is_kept) - 1).astype(np.int32)
    chunk.write("usages", with_column(usages, "sentence", pa.array(new_numbers[own])))

    kept = with_column(sentences.filter(is_kept), "starts_run", pa.array(starts_run))
    in_use, numbers = np.unique(kept["text"].to_numpy(), return_inverse=True)
    chunk.write("sentences", with_column(kept, "text", pa.array(numbers, pa.int32())))
    chunk.write("texts", pa.table({"text": texts.take(in_use)}))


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
