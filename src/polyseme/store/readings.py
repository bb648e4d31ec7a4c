"""Writing the counts of the text that a store has read.

A passage is all the text of a file that shares a document, date, grouping and metadata. A reading
holds some passages with their running words, and how often each word occurs in each.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.columns import concatenated, with_column
from polyseme.store.files import Part
from polyseme.store.manifest import Reading
from polyseme.store.metadata import metadata_fields
from polyseme.store.tables import COUNTS, PASSAGES, read_table, write_table
from polyseme.types import Mask

_MOST_ROWS = 1 << 21  # a query holds one reading in memory at a time
_FEW_BYTES = 1 << 18  # a reading below this takes in the next, so small appends leave few files


class Counted(NamedTuple):
    """A reading in memory. `counts.passage` is a row of `passages`."""

    passages: pa.Table
    counts: pa.Table


def with_more(root: Path, readings: Sequence[Reading], more: Iterable[Counted]) -> list[Reading]:
    """Return `readings` and `more`, which is written in as few new ones as may be."""
    kept = list(readings)
    for number, group in enumerate(_groups(more)):
        if number == 0 and kept and sum(part.bytes for part in kept[-1].parts()) < _FEW_BYTES:
            group.insert(0, _read(root, kept.pop()))
        kept.append(_write(root, _joined(group)))
    return kept


def without(
    root: Path,
    readings: Sequence[Reading],
    goes: Callable[[pa.Table], Mask],
    only_words: Set[str] | None = None,
) -> list[Reading]:
    """Return the readings less the passages for which `goes` is true, given source and corpus.

    With `only_words`, those passages lose their running words and the counts of these words, which
    a new reading is about to give again, and keep their other counts.
    """
    kept = []
    for reading in readings:
        is_gone = goes(read_table(root, reading.passages, ["source", "corpus"]))
        if not is_gone.any():
            kept.append(reading)
            continue
        rest = _less(_read(root, reading), is_gone, only_words)
        if len(rest.passages):
            kept.append(_write(root, rest))
    return kept


def write_passages(root: Path, passages: pa.Table) -> Part:
    """Write a reading's passages with their metadata."""
    names = [*PASSAGES.names, *metadata_fields(passages.column_names)]
    return write_table(root, "passages", passages.select(names))


def _less(old: Counted, is_gone: Mask, only_words: Set[str] | None) -> Counted:
    is_dropped = is_gone[old.counts["passage"].to_numpy()]
    if only_words is not None:
        is_dropped &= pc.is_in(old.counts["word"], pa.array(only_words, pa.string())).to_numpy()
    counts = old.counts.filter(~is_dropped)
    pointers = counts["passage"].to_numpy()
    stays = ~is_gone
    stays[pointers] = True
    tokens = np.where(is_gone, 0, old.passages["tokens"].to_numpy())
    passages = with_column(old.passages, "tokens", pa.array(tokens)).filter(stays)
    new_numbers = np.cumsum(stays) - 1
    return Counted(passages, with_column(counts, "passage", pa.array(new_numbers[pointers])))


def _groups(pieces: Iterable[Counted]) -> Iterator[list[Counted]]:
    group: list[Counted] = []
    rows = 0
    for piece in pieces:
        if len(piece.passages):
            group.append(piece)
            rows += len(piece.passages) + len(piece.counts)
        if rows >= _MOST_ROWS:
            yield group
            group = []
            rows = 0
    if group:
        yield group


def _joined(pieces: Sequence[Counted]) -> Counted:
    counts = []
    passages_before = 0
    for piece in pieces:
        pointers = piece.counts["passage"].to_numpy() + passages_before
        counts.append(with_column(piece.counts, "passage", pa.array(pointers)).cast(COUNTS))
        passages_before += len(piece.passages)
    return Counted(concatenated([piece.passages for piece in pieces]), pa.concat_tables(counts))


def _read(root: Path, reading: Reading) -> Counted:
    return Counted(read_table(root, reading.passages), read_table(root, reading.counts))


def _write(root: Path, counted: Counted) -> Reading:
    by_word = counted.counts.cast(COUNTS).sort_by("word")  # which packs far smaller
    return Reading(
        passages=write_passages(root, counted.passages), counts=write_table(root, "counts", by_word)
    )
