"""Which usages a query rests on, when only some of a word's have vectors.

A period counts its usages in order of priority, and stops at the first that has no vector. That is
a uniform sample of it, whatever else happens to be encoded. Clusters are fitted on a word's core, a
sample that depends on no query's periods, so that a sense has one number wherever it is shown.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.errors import InputError
from polyseme.query.periods import Bins
from polyseme.query.population import Population
from polyseme.query.strata import Strata
from polyseme.query.subsets import (
    Subset,
    count_dates,
    fields_of,
    passage_columns,
    passages_in,
    roughly_dated,
    undated,
)
from polyseme.query.words import Forms
from polyseme.store.counts import Catalogue
from polyseme.store.snapshot import FairSample, Snapshot
from polyseme.store.tables import turns_of
from polyseme.store.text import text_of
from polyseme.types import Doubles, Mask, Rows


@dataclass(frozen=True, kw_only=True)
class Wants:
    """What a query needs of its words.

    Attributes:
        forms: The words.
        periods: The subsets whose shares or scores it takes.
        lines: How many usages of a word it wants in each of those.
        core: How many usages a word's core has, or 0 if it makes no clusters.
        scanned: For a scan, the only words that it would encode more of. It encodes no cores, and
            clusters a word that lacks its own by the lines that the periods count.
    """

    forms: Forms
    periods: Sequence[Subset] = ()
    lines: int = 0
    core: int = 0
    scanned: frozenset[str] | None = None


class Census(NamedTuple):
    """The usages that the text has of each word, and how many of them a query counts.

    Attributes:
        lines: Those in each period, in the shape (words, periods).
        counted: Those that the periods count, in the same shape.
        undated: Those that are in no period for lack of a date.
        roughly_dated: Those that are in none because none holds all of their date.
    """

    lines: Rows
    counted: Rows
    undated: Rows
    roughly_dated: Rows


class Survey(NamedTuple):
    """What a store has of what a query wants.

    Attributes:
        lacking: The usages to encode, if any.
        fair: What the query may count of the others.
        words: The words, in the order of the `census`.
        census: Their counts.
    """

    lacking: list[pa.Table]
    fair: FairSample
    words: list[str]
    census: Census


def survey(snapshot: Snapshot, wants: Wants, *, has_tried: bool = False) -> Survey:
    """Compare what is wanted with what has vectors. Once it `has_tried`, the rest can have none."""
    passages = _Passages(snapshot, wants.periods)
    text = text_of(snapshot)
    counts = text.vocabulary.counts
    sizes = {word: sum(counts[form] for form in own) for word, own in wants.forms.items()}
    surveys = []
    for batch in text.batches(sizes, sizes):
        usages = Population(snapshot, {word: wants.forms[word] for word in batch})
        surveys.append(_Batch(usages, passages, wants, has_tried).survey())
    lacking, samples, words, censuses = zip(*surveys, strict=True)
    return Survey(
        lacking=[usages for own in lacking for usages in own if len(usages)],
        fair=FairSample.joined(samples),
        words=[word for own in words for word in own],
        census=Census(*map(np.concatenate, zip(*censuses, strict=True))),
    )


def periods_of_word(snapshot: Snapshot, forms: Sequence[str], bins: Bins) -> list[Subset]:
    """Return the periods for all of a word's usages, with or without vectors."""
    usages = Population(snapshot, {forms[0]: tuple(forms)})
    is_inside = passages_in(snapshot, bins.within)[usages.passage]
    amounts = usages.amount * (is_inside | ~is_inside.any())
    dates = passage_columns(snapshot, ["date"])["date"]
    of_usages = dates._replace(codes=dates.codes[usages.passage])
    return bins.periods(Catalogue.beside(snapshot), partial(of_usages.counts, amounts))


def count_unencoded(snapshot: Snapshot, forms: Sequence[str], within: Subset | None) -> int:
    """Count the usages of a word that have no vector, in a subset or in all the text."""
    usages = Population(snapshot, {forms[0]: tuple(forms)})
    is_inside = passages_in(snapshot, within)[usages.passage]
    return int(usages.amount[is_inside & ~usages.has_vector].sum())


class _Passages:
    """Where each passage of the text lies: in which of a query's periods, and in which stratum."""

    def __init__(self, snapshot: Snapshot, periods: Sequence[Subset]) -> None:
        self._snapshot = snapshot
        self.draw = snapshot.manifest.draw
        self.by_period = [passages_in(snapshot, period) for period in periods]
        nowhere = ~passages_in(snapshot, None)
        is_held = np.logical_or.reduce([nowhere, *self.by_period])
        columns = passage_columns(snapshot, fields_of(periods))
        self.is_undated = undated(periods, columns, is_held)
        self.is_roughly_dated = roughly_dated(periods, columns, is_held)

    @cached_property
    def stratum(self) -> Rows:
        """The strata of the user's sample, with -1 for none, or else the text's default periods."""
        if self.draw:
            return Strata.parse(self.draw.strata).numbered(text_of(self._snapshot))
        catalogue = Catalogue.beside(self._snapshot)
        strata = np.zeros(len(catalogue), np.int64)
        with suppress(InputError):  # there are too many
            periods = Bins().periods(catalogue, partial(count_dates, catalogue, None))
            for number, period in enumerate(periods, 1):
                strata[passages_in(self._snapshot, period)] = number
        return strata


@dataclass(frozen=True)
class _Batch:
    """The survey of as many words as fit in memory."""

    usages: Population
    passages: _Passages
    wants: Wants
    has_tried: bool

    def survey(self) -> Survey:
        usages = self.usages
        periods = self.wants.periods
        is_wanted = np.zeros(len(usages.word), np.bool_)
        is_counted = is_wanted.copy()
        unfair: dict[Hashable, Rows] = {}
        lines = np.zeros((len(usages.words), len(periods)), np.int64)
        counted = lines.copy()
        for number, is_held in enumerate(self.passages.by_period):
            members = np.flatnonzero(is_held[usages.passage])
            due, fair = self._of_period(members)
            is_wanted[due] = True
            is_counted[fair] = True
            unfair[periods[number]] = np.setdiff1d(usages.stored(members), usages.stored(fair))
            lines[:, number] = usages.per_word(members)
            counted[:, number] = usages.per_word(fair)

        weights = np.ones(len(is_wanted))
        if self.wants.core:
            due, weights = self._of_cores(is_counted)
            is_wanted[due] = True
        is_weighed = usages.has_vector & (weights != 1)
        sample = FairSample(unfair, usages.row[is_weighed], weights[is_weighed])
        census = Census(
            lines=lines,
            counted=counted,
            undated=usages.per_word(self.passages.is_undated[usages.passage]),
            roughly_dated=usages.per_word(self.passages.is_roughly_dated[usages.passage]),
        )
        return Survey([usages.in_text(is_wanted)], sample, usages.words, census)

    def _of_period(self, members: Rows) -> tuple[Rows, Rows]:
        """Return those usages of a period that are due to be encoded, and those that it counts."""
        usages = self.usages
        words = usages.word[members]
        ranks = turns_of(words)
        sizes = np.bincount(words, minlength=len(usages.words))

        def before_first(is_marked: Mask) -> Rows:
            lengths = sizes.copy()
            np.minimum.at(lengths, words[is_marked], ranks[is_marked])
            return lengths

        is_early = ranks < self._lines_wanted(members)[words]
        is_due = is_early & self._may_encode[members]
        unbroken = before_first(~usages.has_vector[members] & ~(is_due & self.has_tried))
        planned = before_first(~(is_early | self._is_drawn[members]))
        # A few more vectors, encoded for some other reason, must change no figure.
        is_ample = (unbroken == sizes) | (unbroken >= 2 * planned)
        lengths = np.where(is_ample, unbroken, np.minimum(unbroken, planned))
        return members[is_due], members[(ranks < lengths[words]) & usages.has_vector[members]]

    def _lines_wanted(self, members: Rows) -> Rows:
        """Return how many lines of each word a period should count.

        A user's sample sets the scale. Its strata need not be in proportion, so only a part of it
        is uniform over a period. That will do if it is as large as a stratum, and half of all.
        """
        usages = self.usages
        draw = self.passages.draw
        if not draw:
            return np.full(len(usages.words), self.wants.lines)
        drawn = members[self._is_drawn[members]]
        of_its_form = np.bincount(usages.form[drawn])[usages.form[drawn]]
        lines = np.full(len(usages.words), draw.most)
        np.maximum.at(lines, usages.word[drawn], of_its_form // 2)
        return lines.clip(max=self.wants.lines)

    def _of_cores(self, is_counted: Mask) -> tuple[Rows, Doubles]:
        """Return the usages that the cores lack, and how many usages each usage stands for."""
        usages = self.usages
        groups, ranks = self._places_in_strata
        # The strata take turns, so that a small one is not drowned.
        eligible = self._is_drawn if self.passages.draw else ranks < self.wants.core
        in_turn = np.flatnonzero(eligible)
        in_turn = in_turn[np.lexsort([ranks[in_turn], usages.word[in_turn]])]
        core = in_turn[turns_of(usages.word[in_turn]) < self.wants.core]
        weights = np.zeros(len(groups))
        stratum_sizes = np.bincount(groups, usages.amount)[groups[core]]
        weights[core] = stratum_sizes / np.bincount(groups[core])[groups[core]]

        is_whole = ~usages.word_has(~usages.has_vector)
        weights[is_whole | usages.word_has(core[usages.is_removed[core]])] = 1
        if self.wants.scanned is None:
            return core[usages.is_unencoded[core]], weights
        lacks_core = usages.word_has(core[usages.is_unencoded[core]])
        return core[:0], np.where(lacks_core, is_counted, weights)

    @cached_property
    def _may_encode(self) -> Mask:
        usages = self.usages
        scanned = self.wants.scanned
        is_open = np.array([scanned is None or word in scanned for word in usages.words])
        return np.asarray(usages.is_unencoded & is_open[usages.word])

    @cached_property
    def _is_drawn(self) -> Mask:
        """Mark the usages of the sample that the user has drawn, if there is one."""
        draw = self.passages.draw
        if not draw:
            return np.zeros(len(self.usages.word), np.bool_)
        _, ranks = self._places_in_strata
        return (ranks < draw.most) & (self.passages.stratum[self.usages.passage] >= 0)

    @cached_property
    def _places_in_strata(self) -> tuple[Rows, Rows]:
        """Number each usage's word and stratum, and rank it there. A user draws from each form."""
        usages = self.usages
        strata = self.passages.stratum
        owners = usages.form if self.passages.draw else usages.word
        pairs = pa.array(owners * (strata.max() + 2) + strata[usages.passage])
        groups = pairs.dictionary_encode().indices.to_numpy()
        return groups, turns_of(groups)
