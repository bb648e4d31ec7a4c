"""The concordance: the lines of a word, filtered, sorted and paged."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from polyseme.query.evidence.ordering import Landmark, by_date, context_ranks, distances_to, fits_of
from polyseme.query.evidence.sense_filter import with_sense
from polyseme.query.footprint import claim_usages
from polyseme.query.senses.grouping import Grouping
from polyseme.query.subsets import Selection, Subset, select
from polyseme.results.base import fields_of_usage
from polyseme.results.evidence import Concordance, Line
from polyseme.runtime.supervision import checkpoint
from polyseme.store.context import surroundings
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace
from polyseme.store.tag_table import TAG_FIELDS
from polyseme.types import Doubles, Rows, UsageOrder, Vectors

log = logging.getLogger(__name__)

_LINES_AT_ONCE = 4096


@dataclass(frozen=True, kw_only=True)
class Concordancer:
    """Which lines are wanted, and in what order.

    Attributes:
        space: The view.
        within: The subset that the lines must be in, if any.
        sense: The sense that they must have, if any.
        grouping: What finds the clusters, if `sense` names one.
        sort: What they are sorted by. Ties go by date, and then by their place in the text.
        landmark: What they are sorted by their distance from, for `nearness` and `meaning`.
        context: How many sentences each line gets on each side.
    """

    space: VectorSpace
    within: Subset | None
    sense: str | None
    grouping: Grouping
    sort: UsageOrder
    landmark: Landmark | None
    context: int

    def page(
        self, word: str, forms: tuple[str, ...], offset: int, limit: int | None
    ) -> Concordance:
        """Return `limit` lines of the word with these stored `forms`, or all, after `offset`."""
        rows, roughly_dated = self._select(word, forms)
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

    def vectors(self, word: str, forms: tuple[str, ...], offset: int, limit: int | None) -> Vectors:
        """Return the vectors of the lines that `page` gives, without reading the lines."""
        rows, _ = self._select(word, forms)
        order, _ = self._order(rows)
        return self.space.vectors(rows[order[offset:][:limit]])

    def _select(self, word: str, forms: tuple[str, ...]) -> Selection:
        snapshot = self.space.snapshot
        rows, _ = snapshot.vocabulary.runs([forms]).rows()
        claim_usages(self.space, len(rows), with_vectors=0)
        if self.sense is not None:
            rows = with_sense(self.grouping, word, forms, rows, self.sense)
        return select(snapshot, rows, self.within)

    def _order(self, rows: Rows) -> tuple[Rows, Doubles | None]:
        """Return the places of `rows` in the order of the lines, and each row's distance if any."""
        snapshot = self.space.snapshot
        order = by_date(snapshot, rows)
        if self.landmark is not None:
            distances = distances_to(self.landmark, rows)
            return order[np.argsort(distances[order], kind="stable")], distances
        if self.sort == "left" or self.sort == "right":
            ranks = context_ranks(snapshot, rows, self.sort)
            return order[np.argsort(ranks[order], kind="stable")], None
        if self.sort == "fit":
            return order[np.argsort(fits_of(snapshot, rows)[order], kind="stable")], None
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
        tags = snapshot.table(rows, TAG_FIELDS).to_pylist() if snapshot.tagged else repeat({})
        for usage, tag, around, distance in zip(
            usages, tags, contexts, each_distance, strict=False
        ):
            before, after = around or (None, None)
            fields = fields_of_usage(usage) | tag
            yield Line(**fields, before=before, after=after, distance=distance)
