"""Cutting a plan into units. A unit is one task, one segment and one commit."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.chunks import Chunk, ChunkUsages, State, States, with_context
from polyseme.store.segments import SegmentTables
from polyseme.store.tables import (
    CONTEXT,
    USAGES,
    concatenated,
    metadata_fields,
    renumbered,
    shifted,
    with_column,
)
from polyseme.types import Rows

# A unit ends when it reaches either size, whatever the number of workers.
UNIT_CHARACTERS = 200_000
UNIT_USAGES = 50_000

_FIELDS = [*(name for name in USAGES.names if name != "capital"), "word", "vector"]
_UNSHARED = -1


class ChunkTexts(NamedTuple):
    """The texts of a chunk that have new or stored usages. Each field has an entry for each.

    Attributes:
        number: Its row in the chunk's texts.
        length: In characters.
        usages: How many it has, new or stored.
        new_usages: How many of them are new.
        digest: Equal for the same text in other chunks, if it was given with its usages marked.
            A table in the order of its words has each text all over the file.
    """

    number: Rows
    length: Rows
    usages: Rows
    new_usages: Rows
    digest: Rows

    @classmethod
    def of(cls, texts: pa.ChunkedArray, usages: ChunkUsages, states: States) -> "ChunkTexts":
        """Measure a chunk's texts."""
        text = usages.text
        kept = np.bincount(text[states <= State.STORED_WITH_OTHER_SENSE], minlength=len(texts))
        new = np.bincount(text[states == State.NEW], minlength=len(texts))
        numbers = np.flatnonzero(kept)
        lengths = pc.utf8_length(texts).to_numpy()[numbers]

        marked = usages.sentences.filter(usages.sentences["is_marked"])["text"].to_numpy()
        is_marked = np.isin(numbers, marked)
        marked_texts = texts.take(numbers[is_marked]).cast(pa.large_binary()).to_pylist()
        checksums = np.array(list(map(zlib.crc32, marked_texts)), np.int64)
        digests = np.full(len(numbers), _UNSHARED)
        digests[is_marked] = lengths[is_marked] << 32 | checksums
        return cls(numbers, lengths, kept[numbers], new[numbers], digests)


@dataclass(frozen=True)
class Unit:
    """The new usages in some of a plan's texts.

    Attributes:
        pieces: Each chunk that has any of them, with the rows of those texts.
        usages: How many new usages there are.
        characters: The length of their texts, each counted once.
        context: How many sentences on each side of a usage's are kept with it.
    """

    pieces: tuple[tuple[Chunk, Rows], ...]
    usages: int
    characters: int
    context: int

    def read(self) -> SegmentTables:
        """Read the usages in the order of their texts, with their metadata and context."""
        pieces = []
        texts_before = 0
        passages_before = 0
        for chunk, numbers in self.pieces:
            piece = _read_piece(chunk, numbers, self.context)
            usages = shifted(piece.usages, "text", texts_before)
            usages = shifted(usages, "metadata", passages_before)
            context = shifted(piece.context, "text", texts_before)
            pieces.append(piece._replace(usages=usages, context=context))
            texts_before += len(piece.texts)
            passages_before += len(piece.metadata)
        usages, texts, metadata, context = map(concatenated, zip(*pieces, strict=True))

        coded = texts["text"].combine_chunks().dictionary_encode()
        usages = with_column(usages, "text", coded.indices.take(usages["text"]))
        context = with_column(context, "text", coded.indices.take(context["text"]))
        usages = usages.take(np.argsort(usages["text"].to_numpy(), kind="stable"))
        texts = pa.table({"text": coded.dictionary.cast(pa.string())})
        return SegmentTables(usages, texts, metadata, context)


def cut_into_units(
    chunks: Sequence[Chunk], texts: Sequence[ChunkTexts], context: int
) -> list[Unit]:
    """Group the texts that have new usages into units.

    Stored usages count towards a unit's size, so that a resumed job cuts at the same places.
    """
    if not any(own.new_usages.any() for own in texts):
        return []
    chunk_of_text = np.repeat(np.arange(len(texts)), [len(own.number) for own in texts])
    number, length, usages, new_usages, digest = map(np.concatenate, zip(*texts, strict=True))

    # A text goes where it first occurs.
    first = np.arange(len(number))
    shared = np.flatnonzero(digest != _UNSHARED)
    _, first_shared, twin = np.unique(digest[shared], return_index=True, return_inverse=True)
    first[shared] = shared[first_shared][twin]
    own_length = np.where(first == np.arange(len(first)), length, 0)
    unit_ends = _unit_ends(own_length, np.bincount(first, usages, len(first)))

    new = np.flatnonzero(new_usages)
    unit_of_new = np.searchsorted(unit_ends, first[new], side="right")
    order = np.argsort(unit_of_new, kind="stable")
    units = []
    for members in _runs(new[order], unit_of_new[order]):
        pieces = _runs(members, chunk_of_text[members])
        units.append(
            Unit(
                pieces=tuple((chunks[chunk_of_text[own[0]]], number[own]) for own in pieces),
                usages=int(new_usages[members].sum()),
                characters=int(length[np.unique(first[members])].sum()),
                context=context,
            )
        )
    return units


def spread_sample(units: Sequence[Unit], most_units: int) -> Unit:
    """Return about a unit's worth of texts, from `most_units` all over the plan."""
    spread = np.unique(np.linspace(0, len(units) - 1, most_units).round().astype(int))
    chosen = [units[number] for number in spread]
    step = len(chosen)
    pieces = tuple((chunk, numbers[::step]) for unit in chosen for chunk, numbers in unit.pieces)
    usages = sum(unit.usages for unit in chosen) // step
    characters = sum(unit.characters for unit in chosen) // step
    return Unit(pieces, usages, characters, context=0)


def _unit_ends(lengths: Rows, usages: Rows) -> list[int]:
    """Return the text after each unit's last."""
    characters_before = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    usages_before = np.concatenate([[0], np.cumsum(usages, dtype=np.int64)])
    ends = [0]
    while ends[-1] < len(lengths):
        start = ends[-1]
        by_text = np.searchsorted(characters_before, characters_before[start] + UNIT_CHARACTERS)
        by_usages = np.searchsorted(usages_before, usages_before[start] + UNIT_USAGES)
        ends.append(int(min(by_text, by_usages)))
    return ends[1:]


def _runs(values: Rows, groups: Rows) -> list[Rows]:
    """Split `values` wherever their group changes."""
    return np.split(values, np.flatnonzero(np.diff(groups)) + 1)


def _read_piece(chunk: Chunk, numbers: Rows, reach: int) -> SegmentTables:
    """Read a chunk's new usages in these texts, and only what they need of its other tables."""
    whole = ChunkUsages(chunk)
    is_wanted = np.isin(whole.text, numbers, kind="table")
    rows = np.flatnonzero(is_wanted & (chunk.states() == State.NEW))
    usages = whole.table(rows, _FIELDS)
    usages = with_column(usages, "word", usages["word"].cast(pa.string()))

    passages, pointers = np.unique(whole.passage[rows], return_inverse=True)
    usages = usages.append_column("metadata", pa.array(pointers, pa.int32()))
    metadata_columns = ["input", *metadata_fields(whole.passages.column_names)]
    metadata = whole.passages.select(metadata_columns).take(passages)

    context = _context(whole, rows, reach)
    in_use = np.union1d(numbers, context["text"].to_numpy())
    texts = chunk.read("texts").take(in_use)
    usages = renumbered(usages, "text", in_use)
    return SegmentTables(usages, texts, metadata, renumbered(context, "text", in_use))


def _context(whole: ChunkUsages, rows: Rows, reach: int) -> pa.Table:
    if not reach:
        return CONTEXT.empty_table()
    own = np.unique(whole.sentence[rows])
    own = own[whole.sentences["is_running"].to_numpy()[own]]
    is_kept, starts_run = with_context(whole.sentences, own, reach)
    kept = with_column(whole.sentences.filter(is_kept), "starts_run", pa.array(starts_run))
    kept = kept.append_column("source", whole.passages["source"].take(kept["passage"]))
    return kept.select(CONTEXT.names).cast(CONTEXT)
