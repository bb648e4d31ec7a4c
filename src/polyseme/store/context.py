"""The sentences around a usage.

A segment's context lists runs of sentences that follow each other in a document, each as a row of
the segment's texts. So where every word is stored, no sentence is kept twice.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.manifest import Segment
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table
from polyseme.types import Rows

_PLACE = ["text", "source", "line", "offset"]


class Surroundings(NamedTuple):
    """The sentences before and after a usage's own, in the order of the text."""

    before: tuple[str, ...]
    after: tuple[str, ...]


def surroundings(snapshot: Snapshot, rows: Rows, count: int) -> list[Surroundings | None]:
    """Return up to `count` sentences on each side of each row, or None where none were kept."""
    distinct, places = np.unique(rows, return_inverse=True)
    found: list[Surroundings | None] = []
    for segment, within in snapshot.split(distinct):
        found += _in_segment(snapshot, segment, within, count)
    return [found[place] for place in places]


def runs_around(context: pa.Table, texts: Rows) -> pa.Table:
    """Return the runs of `context` that have one of these texts."""
    runs = _run_numbers(context)
    is_wanted = np.isin(context["text"].to_numpy(), texts)
    return context.filter(np.isin(runs, runs[is_wanted]))


def _in_segment(
    snapshot: Snapshot, segment: Segment, rows: Rows, count: int
) -> list[Surroundings | None]:
    if segment.context is None:
        return [None] * len(rows)
    context = read_table(snapshot.root, segment.context)
    own = _own_sentences(context, read_table(snapshot.root, segment.usages, _PLACE, rows))
    runs = _run_numbers(context)
    count = min(count, len(context))
    firsts = np.maximum(own - count, np.searchsorted(runs, runs[own], side="left"))
    ends = np.minimum(own + count + 1, np.searchsorted(runs, runs[own], side="right"))

    is_shown = np.zeros(len(context), np.bool_)
    for first, end in zip(firsts[own >= 0], ends[own >= 0], strict=True):
        is_shown[first:end] = True
    shown = np.flatnonzero(is_shown)
    if not len(shown):
        return [None] * len(rows)
    numbers = context["text"].to_numpy()[shown]
    texts = read_table(snapshot.root, segment.texts, ["text"], numbers)["text"].to_pylist()

    found: list[Surroundings | None] = []
    for first, middle, end, has_own in zip(
        *np.searchsorted(shown, [firsts, own, ends]).tolist(), own >= 0, strict=True
    ):
        around = Surroundings(tuple(texts[first:middle]), tuple(texts[middle + 1 : end]))
        found.append(around if has_own else None)
    return found


def _own_sentences(context: pa.Table, usages: pa.Table) -> Rows:
    """Return the row of `context` that has each usage's sentence, or -1.

    A file may repeat a sentence. The usage is in the last that starts no later than it does.
    """
    candidates = np.flatnonzero(pc.is_in(context["text"], usages["text"].combine_chunks()))
    places: dict[tuple[int, str], list[tuple[int, int, int]]] = {}
    columns = context.select(_PLACE).take(candidates).to_pydict().values()
    for row, text, source, line, offset in zip(candidates.tolist(), *columns, strict=True):
        places.setdefault((text, source), []).append((line, offset, row))
    for repeats in places.values():
        repeats.sort()

    own = []
    for text, source, line, offset in zip(*usages.to_pydict().values(), strict=True):
        repeats = places.get((text, source), [])
        earlier = bisect_right(repeats, (line, offset, len(context)))
        own.append(repeats[earlier - 1][2] if earlier else -1)
    return np.array(own, np.int64)


def _run_numbers(context: pa.Table) -> Rows:
    return np.cumsum(context["starts_run"].to_numpy())
