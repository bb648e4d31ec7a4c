"""A volume: a few million characters of documents, with an index from words to sentences.

| table | a row for each |
| --- | --- |
| passages | share of a document that has one date, grouping and metadata |
| sentences | sentence of a passage |
| texts | distinct text of a sentence |
| usages | occurrence of a word, whether or not it has a vector |

A volume that lacks some of its text, as after `remove --text`, has `counts` of words as well.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.manifest import Volume
from polyseme.store.tables import (
    SPANS,
    coded_column,
    concatenated,
    metadata_fields,
    overlaid,
    ranges,
    read_table,
    renumbered,
    shifted,
    with_column,
    with_columns,
    write_table,
)
from polyseme.text.words import fold_word
from polyseme.types import PAGES_OF, Digests, Mask, Rows

GIVEN = "given."  # before a field that a metadata table has set, which hides the file's own value
OWN_FIELDS = ("date", "grouping")
PASSAGES = pa.schema(
    [
        ("number", pa.int64()),  # of its document
        *((name, pa.string()) for name in ("source", "file", "corpus", "document", *OWN_FIELDS)),
        ("is_listed", pa.bool_()),  # whether it is a table's row with one usage
        ("id", pa.string()),  # of such a row
        ("tokens", pa.int64()),  # its running words, if they are known
        ("usages", pa.int64()),
        ("size", pa.int64()),  # the characters of its sentences
        # Each of these sums up to that of the document. Without a digest, some text is missing.
        ("digest", pa.uint64()),
        ("marks", pa.uint64()),  # of the words, tags and senses that its file gave
        ("vector", pa.uint64()),
        ("origin", pa.string()),  # an `Origin`, as JSON
    ]
)
SENTENCES = pa.schema(
    [
        ("passage", pa.int32()),
        ("position", pa.int64()),  # in its document. A gap stands for missing text.
        ("text", pa.int32()),
        # The next three make its usages' ids, and stay when the text around it is edited.
        ("source", pa.string()),  # if not the passage's
        ("line", pa.int64()),
        ("offset", pa.int64()),
        ("digest", pa.uint64()),
        ("is_raw", pa.bool_()),  # whether we found its words, and its file did not mark them
    ]
)
TEXTS = pa.schema([("text", pa.large_string())])
INDEX = pa.schema(
    [
        ("sentence", pa.int32()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("lines_down", pa.int64()),  # from its sentence's line, in a file of one word a line
        ("capital", pa.bool_()),
        ("pos", pa.string()),
        ("spans", SPANS),
        ("id", pa.string()),
        ("sense", pa.string()),
    ]
)
COUNTS = pa.schema(
    [
        ("word", pa.string()),
        ("passage", pa.int32()),
        ("count", pa.int64()),
        ("first_missing", pa.uint64()),  # the lowest priority among those without a vector
    ]
)
MARKS = ("capitals", "shorter", "lemmas")  # the columns of `word_marks`

Kind = Literal["passages", "sentences", "texts", "words", "usages", "counts", "targets"]

_VOTES = np.array([1, 2, 3])  # the quartiles of a file's usages


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a document was last seen. Paths are digests, which a shared store can't give away.

    Attributes:
        corpus: The corpus that the file was indexed into, whichever its rows may name.
        path: The file's name within `folder`.
        folder: The input folder, or else the one that holds the file.
        place: The file's whole path.
        nearby: Its path from the store, for when both have moved.
        content: Its bytes.
        stamp: All that its reading depends on. It is empty if the file must be read again.
        size: The characters that it gave. While the store has them all, it is not read again.
    """

    corpus: str
    path: str = ""
    folder: str = ""
    place: str = ""
    nearby: str = ""
    content: str = ""
    stamp: str = ""
    size: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the cell of a passage."""
        return msgspec.json.decode(text, type=cls)

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


@dataclass(frozen=True)
class VolumeTables:
    """A whole volume in memory.

    Attributes:
        usages: The columns of `INDEX`, and a dictionary-encoded `word`.
        counts: How often words occur in each passage, if the index does not tell.
        targets: The only words that were counted, if not all.
    """

    passages: pa.Table
    sentences: pa.Table
    texts: pa.Table
    usages: pa.Table
    counts: pa.Table | None = None
    targets: frozenset[str] | None = None
    is_encoded: bool = False

    @classmethod
    def joined(cls, volumes: Sequence[Self]) -> Self:
        """Return volumes that have all their text as one."""
        sentences = []
        usages = []
        passages_before = texts_before = sentences_before = 0
        for volume in volumes:
            own = shifted(volume.sentences, "passage", passages_before)
            sentences.append(shifted(own, "text", texts_before))
            usages.append(shifted(volume.usages, "sentence", sentences_before))
            passages_before += len(volume.passages)
            texts_before += len(volume.texts)
            sentences_before += len(volume.sentences)
        return cls(
            passages=concatenated([volume.passages for volume in volumes]),
            sentences=concatenated(sentences),
            texts=concatenated([volume.texts for volume in volumes]),
            usages=concatenated(usages),
            is_encoded=all(volume.is_encoded for volume in volumes),
        )

    def with_passages(self, stays: Mask) -> Self:
        """Return some of the passages, and nothing of the others."""
        rest = self._with_sentences(stays[self.sentences["passage"].to_numpy()])
        kept = np.flatnonzero(stays)
        counts = self.counts
        if counts is not None:
            counts = counts.filter(stays[counts["passage"].to_numpy()])
            counts = renumbered(counts, "passage", kept)
        sentences = renumbered(rest.sentences, "passage", kept)
        return replace(rest, passages=self.passages.take(kept), sentences=sentences, counts=counts)

    def with_used_sentences(self, others_stay: Mask) -> Self:
        """Return the sentences that have a usage, and those of the marked passages."""
        stays = others_stay[self.sentences["passage"].to_numpy()]
        stays[self.usages["sentence"].to_numpy()] = True
        return self._with_sentences(stays).measured()

    def _with_sentences(self, stays: Mask) -> Self:
        """Return some of the sentences, with only their texts and usages."""
        sentences = self.sentences.filter(stays)
        texts = np.unique(sentences["text"].to_numpy())
        usages = self.usages.filter(stays[self.usages["sentence"].to_numpy()])
        return replace(
            self,
            sentences=renumbered(sentences, "text", texts),
            texts=self.texts.take(texts),
            usages=renumbered(usages, "sentence", np.flatnonzero(stays)),
        )

    def as_incomplete(self, lacks_text: Mask) -> Self:
        """Return the volume with the marked passages noted as lacking some of their documents."""
        digests = pc.if_else(lacks_text, None, self.passages["digest"])
        return replace(self, passages=with_column(self.passages, "digest", digests))

    def measured(self) -> Self:
        """Return the volume with its passages' sizes worked out afresh."""
        passage_of = self.sentences["passage"].to_numpy()
        lengths = pc.utf8_length(self.texts["text"]).take(self.sentences["text"]).to_numpy()
        sizes = np.bincount(passage_of, lengths, len(self.passages)).astype(np.int64)
        return replace(self, passages=with_column(self.passages, "size", pa.array(sizes)))

    def write(self, root: Path, language: str) -> Volume:
        """Write the tables as new parts."""
        ordered = replace(self, usages=_by_word(self.usages))
        usages = ordered.usages
        words = word_runs(coded_column(usages["word"]))
        for name, counts in zip(MARKS, word_marks(ordered, language), strict=True):
            words = words.append_column(name, [counts])
        # Lengths repeat within a word, and so take no room. Nor do columns that are left out.
        index = usages.append_column("length", pc.subtract(usages["end"], usages["start"]))
        index = index.drop_columns(["word", "end"])
        filled = [name for name in index.column_names if index[name].null_count < len(index)]
        counts = None if self.counts is None else self.counts.sort_by("word")
        targets = None if self.targets is None else word_list(self.targets)
        return Volume(
            sentences=write_table(root, "sentences", self.sentences),
            texts=write_table(root, "texts", self.texts),
            words=write_table(root, "words", words),
            usages=write_table(root, "index", index.select(filled or ["sentence"])),
            counts=None if counts is None else write_table(root, "counts", counts),
            targets=None if targets is None else write_table(root, "targets", targets),
            passages=write_table(root, "passages", self.passages),
            numbers=number_range(self.passages),
            rows=len(usages),
            given_ids=len(usages) - usages["id"].null_count,
            is_encoded=self.is_encoded,
        )


class OpenVolume:
    """A stored volume, whose tables are read as they are needed."""

    def __init__(self, root: Path, volume: Volume) -> None:
        self.root = root
        self.volume = volume
        self.rows = volume.rows  # of its index
        self.has_text = volume.counts is None  # all of it

    def read(
        self,
        kind: Kind,
        names: Sequence[str] | None = None,
        rows: Rows | None = None,
        coded: Sequence[str] = (),
    ) -> pa.Table:
        """Read a table as it is stored: all its columns, or those of these that it has."""
        return read_table(self.root, getattr(self.volume, kind), names, rows, coded)

    def passages(self, names: Sequence[str] | None = None, coded: Sequence[str] = ()) -> pa.Table:
        """Read these columns of all passages."""
        return self.read("passages", names, coded=coded)

    def sentences(self, names: Sequence[str] | None = None) -> pa.Table:
        """Read these columns of all sentences."""
        return self.read("sentences", names)

    def texts(self, rows: Rows | None = None) -> pa.Array:
        """Read these texts, or all."""
        return self.read("texts", rows=rows)["text"].combine_chunks()

    @cached_property
    def words(self) -> pa.Table:
        """Each `word`, and the `end` of its rows in the index."""
        return self.read("words", ["word", "end"])

    def rows_of(self, words: Collection[str]) -> Rows:
        """Return the rows that the index has for some words, as it spells them."""
        runs = np.flatnonzero(pc.is_in(self.words["word"], pa.array(words, pa.string())))
        bounds = np.append(0, self.words["end"])
        return ranges(bounds[runs], bounds[runs + 1])

    def marks(self) -> Rows:
        """Read what `word_marks` gave."""
        return np.array(self.read("words", MARKS).columns, np.int64)

    def usages(self, rows: Rows | None = None, names: Sequence[str] = INDEX.names) -> pa.Table:
        """Read these columns of the index, which include `sentence`."""
        table = self.read("usages", [*names, "length"] if "end" in names else names, rows)
        if "length" in table.column_names:
            table = table.append_column("end", pc.add(table["start"], table["length"]))
        return as_schema(table, pa.schema(INDEX.field(name) for name in names))

    def counts(self) -> pa.Table | None:
        """Read the counts of words, if the volume lacks some of its text."""
        return None if self.has_text else self.read("counts")

    @cached_property
    def targets(self) -> frozenset[str] | None:
        """The only words that were counted, if not all."""
        if self.volume.targets is None:
            return None
        return frozenset(self.read("targets")["word"].to_pylist())

    def tables(self) -> VolumeTables:
        """Read everything."""
        return VolumeTables(
            passages=self.passages(),
            sentences=self.sentences(),
            texts=pa.table([self.texts()], TEXTS),
            usages=self.usages().append_column("word", words_of_rows(self.words)),
            counts=self.counts(),
            targets=self.targets,
            is_encoded=self.volume.is_encoded,
        )

    def with_other_passages(self, passages: pa.Table) -> Volume:
        """Write the same passages with other fields, and return the volume with them."""
        part = write_table(self.root, "passages", passages)
        return replace(self.volume, passages=part, numbers=number_range(passages))


def as_shown(passages: pa.Table) -> pa.Table:
    """Return passages with what metadata tables have said in place of what their files say."""
    given = given_names(passages)
    values = passages.select(given).rename_columns([name.removeprefix(GIVEN) for name in given])
    return overlaid(passages.drop_columns(given), values)


def are_pages(passages: pa.Table) -> pa.ChunkedArray:
    """Mark the pages of books. They share a document, but each comes and goes with its file."""
    has_pages = pc.match_substring(passages["document"], PAGES_OF).fill_null(False)
    return pc.and_not(has_pages, passages["is_listed"])


def given_names(passages: pa.Table) -> list[str]:
    """Return the columns that metadata tables have set."""
    return [name for name in passages.column_names if name.startswith(GIVEN)]


def field_names(*tables: pa.Table) -> list[str]:
    """Return the fields that describe passages or usages: date, grouping and their metadata."""
    names = (name.removeprefix(GIVEN) for table in tables for name in table.column_names)
    return list(dict.fromkeys([*OWN_FIELDS, *metadata_fields(names)]))


def as_schema(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the table with just these columns and types. Those that it lacks are null."""
    present = set(table.column_names)
    columns = [
        table[field.name].cast(field.type)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema)


def as_passages(table: pa.Table) -> pa.Table:
    """Return the columns of `PASSAGES`, and those of metadata that have a value."""
    others = [
        name
        for name in table.column_names
        if name.startswith(GIVEN) or metadata_fields([name])
        if table[name].null_count < len(table)
    ]
    return as_schema(table, pa.schema([*PASSAGES, *((name, pa.string()) for name in others)]))


def number_range(table: pa.Table) -> tuple[int, int]:
    """Return the lowest and the highest number of a document among passages or usages."""
    numbers = table["number"].to_numpy()
    return (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, -1)


def digests_of(texts: Iterable[str]) -> Digests:
    """Return 64 bits that stand for each text."""
    blake = hashlib.blake2b
    joined = b"".join(
        blake(text.encode(errors="replace"), digest_size=8).digest() for text in texts
    )
    return np.frombuffer(joined, "<u8").astype(np.uint64)


def word_list(words: Iterable[str]) -> pa.Table:
    """Return words as a table."""
    return pa.table({"word": pa.array(sorted(words), pa.string())})


def word_runs(words: pa.DictionaryArray) -> pa.Table:
    """Return each `word` of a sorted column, and the `end` of its rows."""
    codes = words.indices.to_numpy()
    ends = np.flatnonzero(np.diff(codes, append=-1)) + 1
    return pa.table({"word": words.dictionary.take(codes[ends - 1]).cast(pa.string()), "end": ends})


def words_of_rows(runs: pa.Table) -> pa.DictionaryArray:
    """Undo `word_runs`."""
    sizes = np.diff(runs["end"].to_numpy(), prepend=0)
    codes = np.repeat(np.arange(len(runs), dtype=np.int32), sizes)
    return pa.DictionaryArray.from_arrays(codes, runs["word"].combine_chunks())


def word_marks(volume: VolumeTables, language: str) -> Rows:
    """Count in three rows what a word's lemma depends on. The usages must be in order of word.

    They have a capital; they are shorter in the text, as folding turns ß into ss; and they are from
    files that gave lemmas.
    """
    usages = volume.usages
    if not len(usages):
        return np.zeros((len(MARKS), 0), np.int32)
    words = coded_column(usages["word"])
    codes = words.indices.to_numpy()
    widths = usages["end"].to_numpy() - usages["start"].to_numpy()
    growth = pc.utf8_length(words.dictionary).to_numpy()[codes] - widths
    sentence = usages["sentence"].to_numpy()
    has_lemmas = np.zeros(len(usages), np.bool_)
    is_raw = volume.sentences["is_raw"].to_numpy()
    if not is_raw.all():
        files = coded_column(with_columns(volume.passages, ["file"])["file"]).indices.to_numpy()
        files = files[volume.sentences["passage"].to_numpy()[sentence]]
        rows = np.flatnonzero((growth != 0) & ~is_raw[sentence])
        has_lemmas = np.isin(files, _files_with_lemmas(volume, rows, files[rows], language))
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    marks = np.array([usages["capital"].to_numpy(), growth > 0, has_lemmas])
    return np.asarray(np.add.reduceat(marks, starts, axis=1, dtype=np.int32))


def _files_with_lemmas(volume: VolumeTables, rows: Rows, files: Rows, language: str) -> Rows:
    """Return which `files` gave lemmas, given the `rows` whose word and form differ in length.

    A column of words may hold either. In a file of plain forms such a row differs only by a hyphen,
    a ligature or the like, and in a file with lemmas it is mostly inflected. So a few rows tell.
    """

    def letters(spelling: str) -> list[str]:
        return list(filter(str.isalpha, fold_word(spelling, language)))

    distinct, sizes = np.unique(files, return_counts=True)
    by_file = rows[np.argsort(files, kind="stable")]
    quartiles = (np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * _VOTES // (len(_VOTES) + 1)
    voters = volume.usages.take(by_file[quartiles.ravel()])
    text_rows = volume.sentences["text"].take(voters["sentence"]).to_pylist()
    votes = []
    for usage, row in zip(voters.to_pylist(), text_rows, strict=True):
        text = volume.texts["text"][row].as_py()
        spans = usage["spans"] or [(usage["start"], usage["end"])]
        written = "".join(text[start:end] for start, end in spans)
        votes.append(letters(written) != letters(usage["word"]))
    has_most = np.reshape(votes, (-1, len(_VOTES))).sum(axis=1) > len(_VOTES) / 2
    return np.asarray(distinct[has_most])


def _by_word(usages: pa.Table) -> pa.Table:
    """Sort usages by word, and keep the order of each word's."""
    words = coded_column(usages["word"])
    order = pc.sort_indices(words.dictionary).to_numpy()
    # NumPy sorts 16 bits by radix, several times as fast.
    ranks = np.argsort(order).astype(np.uint16 if len(order) <= 1 << 16 else np.int32)
    rows = np.argsort(ranks[words.indices.to_numpy()], kind="stable")
    return with_column(usages, "word", words).take(rows)
