"""The concordance: the lines of a word, filtered, sorted and paged."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import NotFoundError
from polyseme.query.columns import nearest_first, read_columns
from polyseme.query.evidence.ordering import by_date, context_ranks, distances_to
from polyseme.query.footprint import claim_usages
from polyseme.query.subsets import Subset, select
from polyseme.results.base import fields_of_usage
from polyseme.results.evidence import Concordance, Line
from polyseme.runtime.supervision import checkpoint
from polyseme.store.context import surroundings
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows, UsageOrder, Vectors

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 4096


@dataclass(frozen=True, kw_only=True)
class Concordancer:
    """Which lines are wanted, and in what order.

    Attributes:
        space: The view, whose vectors only `near` needs.
        within: The subset that the lines must be in, if any.
        sense: The label that they must have, if any.
        sort: What they are sorted by. Ties go by date, and then by their place in the text.
        near: The vector that they are sorted by their distance from, if `sort` is `nearness`.
        metric: That distance.
        context: How many sentences each line gets on each side.
    """

    space: VectorSpace
    within: Subset | None
    sense: str | None
    sort: UsageOrder
    near: Vectors | None
    metric: Metric
    context: int

    def page(
        self, word: str, forms: tuple[str, ...], offset: int, limit: int | None
    ) -> Concordance:
        """Return `limit` lines of the word with these stored `forms`, or all, after `offset`."""
        snapshot = self.space.snapshot
        rows, _ = snapshot.vocabulary.runs([forms]).rows()
        claim_usages(self.space, len(rows), with_vectors=0)
        if self.sense is not None:
            rows = _with_sense(snapshot, rows, word, self.sense)
        rows, roughly_dated = select(snapshot, rows, self.within)

        order, distances = self._order(rows)
        places = order[offset:][:limit]
        lines = self._lines(rows[places], None if distances is None else distances[places])
        return Concordance(
            rows=lines,
            total=len(rows),
            offset=offset,
            word=word,
            forms=forms,
            subset=self.within.name if self.within else None,
            sort=self.sort,
            roughly_dated=roughly_dated,
        )

    def _order(self, rows: Rows) -> tuple[Rows, Doubles | None]:
        """Return the places of `rows` in the order of the lines, and each row's distance if any."""
        snapshot = self.space.snapshot
        order = by_date(snapshot, rows)
        if self.near is not None:
            distances = distances_to(self.space, rows, self.near, self.metric)
            return order[np.argsort(distances[order], kind="stable")], distances
        if self.sort == "left" or self.sort == "right":
            ranks = context_ranks(snapshot, rows, self.sort)
            return order[np.argsort(ranks[order], kind="stable")], None
        return order, None

    def _lines(self, rows: Rows, distances: Doubles | None) -> tuple[Line, ...]:
        """Read `rows` in the store's order, which is quickest, and return them in their own."""
        ascending = np.argsort(rows)
        lines: list[Line] = []
        for places in in_blocks(ascending, _LINES_AT_ONCE):
            checkpoint()
            lines += self._read(rows[places], None if distances is None else distances[places])
        without_context = sum(line.before is None for line in lines)
        if self.context and without_context:
            log.warning(
                "The store has no surrounding sentences for %s of the lines. They are kept only "
                "for running text, and not in a store of format 1.",
                f"{without_context:,}",
            )
        return tuple(lines[place] for place in np.argsort(ascending))

    def _read(self, rows: Rows, distances: Doubles | None) -> Iterator[Line]:
        snapshot = self.space.snapshot
        usages = snapshot.usages(rows)
        contexts = surroundings(snapshot, rows, self.context) if self.context else repeat(None)
        each_distance = repeat(None) if distances is None else distances.tolist()
        for usage, around, distance in zip(usages, contexts, each_distance, strict=False):
            before, after = around or (None, None)
            yield Line(**fields_of_usage(usage), before=before, after=after, distance=distance)


def _with_sense(snapshot: Snapshot, rows: Rows, word: str, sense: str) -> Rows:
    """Keep the rows that have the label `sense`, which some of them must have."""
    senses = read_columns(snapshot, rows, ["sense"])["sense"]
    labelled: Rows = rows[senses.codes == pc.index(senses.values, sense).as_py()]
    if not len(labelled):
        known = nearest_first(sense, senses.counts())
        raise NotFoundError(f"No usage of {word} has the sense {sense!r}. Its senses are: {known}.")
    return labelled
