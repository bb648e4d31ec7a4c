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

    def only(self, stays: Mask) -> "Counted":
        """Return just some of the passages, with their counts."""
        counts = self.counts.filter(stays[self.counts["passage"].to_numpy()])
        pointers = (np.cumsum(stays) - 1)[counts["passage"].to_numpy()]
        return Counted(
            self.passages.filter(stays), with_column(counts, "passage", pa.array(pointers))
        )


class Recount(NamedTuple):
    """What a new reading has of some files: the `words` that it found, and its `targets`."""

    words: Set[str]
    targets: Set[str] | None


def with_more(
    root: Path, readings: Sequence[Reading], more: Iterable[Counted], targets: Set[str] | None
) -> list[Reading]:
    """Return `readings` and `more`, which has looked for `targets` or else for all words."""
    kept = list(readings)
    for number, group in enumerate(_groups(more)):
        if number == 0 and kept and _is_small(kept[-1]) and targets_of(root, kept[-1]) == targets:
            group.insert(0, _read(root, kept.pop()))
        kept.append(_write(root, _joined(group), targets))
    return kept


def without(
    root: Path,
    readings: Sequence[Reading],
    goes: Callable[[pa.Table], Mask],
    recount: Recount | None = None,
) -> list[Reading]:
    """Return the readings less the passages for which `goes` is true, given source and corpus.

    With a `recount`, those passages lose their running words and the counts that it gives again.
    They stay if they were searched for other words too, if only to say that those are absent.
    """
    kept = []
    for reading in readings:
        is_gone = goes(read_table(root, reading.passages, ["source", "corpus"]))
        if not is_gone.any():
            kept.append(reading)
            continue
        old = _read(root, reading)
        targets = targets_of(root, reading)
        if recount and not _takes_in(recount.targets, targets):
            rest = _less_words(old, is_gone, recount.words)
        else:
            rest = old.only(~is_gone)
        if len(rest.passages):
            kept.append(_write(root, rest, targets))
    return kept


def targets_of(root: Path, reading: Reading) -> frozenset[str] | None:
    """Return the words that a reading has looked for, or None if it took all."""
    if reading.targets is None:
        return None
    return frozenset(read_table(root, reading.targets)["word"].to_pylist())


def write_passages(root: Path, passages: pa.Table) -> Part:
    """Write a reading's passages with their metadata."""
    names = [*PASSAGES.names, *metadata_fields(passages.column_names)]
    return write_table(root, "passages", passages.select(names))


def _is_small(reading: Reading) -> bool:
    return sum(part.bytes for part in reading.parts()) < _FEW_BYTES


def _takes_in(new: Set[str] | None, old: Set[str] | None) -> bool:
    """Say whether a search for the `new` targets finds all the `old`. No word is a phrase."""
    if new is None:
        return not any(" " in word for word in old or ())
    return old is not None and old <= new


def _less_words(old: Counted, is_recounted: Mask, words: Set[str]) -> Counted:
    is_found_again = pc.is_in(old.counts["word"], pa.array(words, pa.string())).to_numpy()
    counts = old.counts.filter(~(is_recounted[old.counts["passage"].to_numpy()] & is_found_again))
    tokens = np.where(is_recounted, 0, old.passages["tokens"].to_numpy())
    return Counted(with_column(old.passages, "tokens", pa.array(tokens)), counts)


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


def _write(root: Path, counted: Counted, targets: Set[str] | None) -> Reading:
    by_word = counted.counts.cast(COUNTS).sort_by("word")  # which packs far smaller
    listed = targets and pa.table({"word": sorted(targets)})
    return Reading(
        passages=write_passages(root, counted.passages),
        counts=write_table(root, "counts", by_word),
        targets=write_table(root, "targets", listed) if listed else None,
    )
