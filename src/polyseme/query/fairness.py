"""Which usages a query rests on, when only some of a word's have vectors.

A period counts its usages in order of priority, up to the first that has no vector. That is a
uniform sample of it, whatever else happens to be encoded. Clusters are fitted on a core sample that
depends on no period, so that a sense has one number wherever it is shown.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.query.periods import Bins
from polyseme.query.strata import Strata
from polyseme.query.subsets import Coded, Subset, passages_in
from polyseme.query.words import Forms
from polyseme.store.counts import Catalogue
from polyseme.store.priorities import priorities, ranks_within
from polyseme.store.snapshot import FairSample, Snapshot
from polyseme.store.tables import coded_column, hashed
from polyseme.store.text import NO_ROW, Text, stored_rows, text_of
from polyseme.text.dates import day_range
from polyseme.types import Digests, Mask, Rows

_NEVER = np.iinfo(np.uint64).max
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, kw_only=True)
class Wants:
    """What a query needs of its words.

    Attributes:
        forms: The words.
        periods: The subsets whose shares or scores it takes.
        lines: How many usages of a word it wants in each of those.
        core: The stratum of each passage, or -1, if it makes clusters.
        core_lines: How many usages it wants in each of those.
        is_users_sample: Whether the core is a sample that the user has drawn, of each form.
        topped_up: The only words that it would encode more of, if not all.
    """

    forms: Forms
    periods: Sequence[Subset] = ()
    lines: int = 0
    core: Rows | None = field(default=None, repr=False)
    core_lines: int = 0
    is_users_sample: bool = False
    topped_up: frozenset[str] | None = None


class Survey(NamedTuple):
    """What a store has of what a query wants.

    Attributes:
        lacking: The usages to encode, if any.
        fair: What the query may count of the rest.
        counted: How many usages its periods then count.
        total: How many they have.
    """

    lacking: list[pa.Table]
    fair: FairSample
    counted: int
    total: int


class _Population:
    """All the usages of some words, by word and then by priority."""

    def __init__(self, snapshot: Snapshot, forms: Forms) -> None:
        text = text_of(snapshot)
        self.forms = [form for own in forms.values() for form in own]
        self.word_of_form = np.repeat(np.arange(len(forms)), list(map(len, forms.values())))
        usages = text.find(self.forms)
        drawn = priorities(text, usages, snapshot.manifest.draw)
        form = coded_column(usages["word"]).indices.to_numpy()
        order = np.argsort(drawn)
        order = order[np.argsort(self.word_of_form[form[order]], kind="stable")]
        self._usages = usages
        self._order = order
        self.priorities: Digests = drawn[order]
        self.form: Rows = form[order]
        self.word: Rows = self.word_of_form[self.form]
        self.passage = text.passages_of(usages["sentence"].to_numpy()[order])
        self.rows = stored_rows(snapshot, text, usages)[order]

    def usages(self, is_wanted: Mask) -> pa.Table:
        """Return the marked usages, as the text has them."""
        return self._usages.take(np.sort(self._order[is_wanted]))


def survey(snapshot: Snapshot, wants: Wants, *, has_tried: bool = False) -> Survey:
    """Compare what is wanted with what has vectors. What `has_tried` to encode can't have any."""
    text = text_of(snapshot)
    held = [passages_in(snapshot, period) for period in wants.periods]
    lacking = []
    unfair: dict[Hashable, list[Rows]] = {period: [_NO_ROWS] for period in wants.periods}
    extra = [_NO_ROWS]
    counted = total = 0
    for forms in _batches(text, wants.forms):
        usages = _Population(snapshot, forms)
        is_missing = usages.rows == NO_ROW
        is_topped_up = np.array([word in (wants.topped_up or forms) for word in forms])
        may_encode = is_missing & is_topped_up[usages.word]
        is_wanted = np.zeros_like(is_missing)
        for period, is_held in zip(wants.periods, held, strict=True):
            members = np.flatnonzero(is_held[usages.passage])
            words = usages.word[members]
            ranks = ranks_within(words)
            is_due = may_encode[members] & (ranks < wants.lines)
            is_wanted[members[is_due]] = True

            sizes = np.bincount(words, minlength=len(forms))
            is_gap = is_missing[members] & ~(is_due & has_tried)
            is_gap |= usages.priorities[members] > _first_removed(text, usages, is_held)[words]
            lengths = sizes.copy()
            np.minimum.at(lengths, words[is_gap], ranks[is_gap])
            if not wants.is_users_sample:  # so that a few more vectors change no figure
                is_short = (lengths < sizes) & (lengths < 2 * wants.lines)
                lengths = np.where(is_short, lengths.clip(max=wants.lines), lengths)
            is_counted = ranks < lengths[words]
            unfair[period].append(usages.rows[members[~is_counted & ~is_missing[members]]])
            counted += int(is_counted.sum())
            total += len(members)

        if wants.core is not None:
            is_core = _core(usages, wants.core, wants)
            is_wanted |= is_core & may_encode
            is_whole = np.bincount(usages.word, is_missing, len(forms)) == 0
            extra.append(usages.rows[~(is_core | is_missing | is_whole[usages.word])])
        if is_wanted.any():
            lacking.append(usages.usages(is_wanted))
    by_period = {period: np.concatenate(rows) for period, rows in unfair.items()}
    return Survey(lacking, FairSample(by_period, np.concatenate(extra)), counted, total)


def periods_of_word(snapshot: Snapshot, forms: Sequence[str], bins: Bins) -> list[Subset]:
    """Return the periods for all of a word's usages, with or without vectors."""
    text = text_of(snapshot)
    passages = text.passages_of(text.find(forms)["sentence"].to_numpy())
    inside = passages[passages_in(snapshot, bins.within)[passages]]
    dates = text.passages(["date"])["date"].take(inside if len(inside) else passages)
    return bins.periods(Catalogue.beside(snapshot), Coded.of(dates).counts)


def core_of_word(snapshot: Snapshot, forms: Sequence[str]) -> Rows:
    """Return the strata of a word's core sample: its default periods, and whatever is in none."""
    try:
        periods = periods_of_word(snapshot, forms, Bins())
    except InputError:  # there are too many
        periods = []
    return core_of_periods(snapshot, periods)


def core_of_periods(snapshot: Snapshot, periods: Sequence[Subset]) -> Rows:
    """Number each passage by its period, with 0 for none."""
    strata = np.zeros(len(Catalogue.beside(snapshot)), np.int64)
    for number, period in enumerate(periods, 1):
        strata[passages_in(snapshot, period)] = number
    return strata


def core_of_draw(snapshot: Snapshot) -> Rows | None:
    """Return the strata of the sample that the user has drawn, if there is one."""
    draw = snapshot.manifest.draw
    return Strata.parse(draw.strata).numbered(text_of(snapshot)) if draw else None


def early_lines(
    snapshot: Snapshot, forms: Sequence[str], within: Subset | None, dates: Sequence[str], most: int
) -> tuple[pa.Table, bool]:
    """Return the usages to encode before the first `dates` of senses can be trusted.

    Those are all up to the last of the dates. Of more than `most`, they are the word's earliest and
    those just before each date. The second value says whether they are all.
    """
    text = text_of(snapshot)
    usages = text.find(forms)
    passages = text.passages_of(usages["sentence"].to_numpy())
    dated = Coded.of(text.passages(["date"])["date"].take(passages))
    days = [day_range(date)[0] for date in dated.values.drop_null().to_pylist()]
    rank_of = {day: rank for rank, day in enumerate(sorted(set(days)))}
    ranks = np.array([*map(rank_of.get, days), len(rank_of)])[dated.codes]
    order = np.flatnonzero(passages_in(snapshot, within)[passages])
    order = order[np.lexsort([usages["sentence"].to_numpy()[order], ranks[order]])]

    lasts = [rank_of.get(day_range(date)[0], -1) for date in dates]
    ends = np.searchsorted(ranks[order], lasts, side="right")
    places = np.arange(ends.max(initial=0))
    distances = [places, *(np.where(places < end, end - places, len(places)) for end in ends)]
    nearest = np.argsort(np.min(distances, axis=0), kind="stable")[:most]
    chosen = usages.take(np.sort(order[nearest]))
    is_missing = stored_rows(snapshot, text, usages.take(order[places])) == NO_ROW
    is_all = bool(is_missing.sum() == is_missing[nearest].sum())
    return chosen.filter(stored_rows(snapshot, text, chosen) == NO_ROW), is_all


def _batches(text: Text, forms: Forms) -> Iterator[Forms]:
    sizes: Mapping[str, int] = text.vocabulary.counts
    counts = {word: sum(sizes[form] for form in own) for word, own in forms.items()}
    for words in text.batches(counts, counts):
        yield {word: forms[word] for word in words}


def _core(usages: _Population, strata: Rows, wants: Wants) -> Mask:
    stratum = strata[usages.passage]
    groups = hashed(usages.form if wants.is_users_sample else usages.word, stratum).view(np.int64)
    order = np.argsort(groups, kind="stable")
    is_core = np.empty(len(order), np.bool_)
    is_core[order] = ranks_within(groups[order]) < wants.core_lines
    return is_core & (stratum >= 0)


def _first_removed(text: Text, usages: _Population, is_held: Mask) -> Digests:
    """Return each word's lowest priority among the usages that went with the store's text."""
    lowest = np.full(usages.word_of_form.max() + 1, _NEVER)
    removed = text.removed_usages
    if len(removed):
        form = pc.index_in(removed["word"], pa.array(usages.forms)).fill_null(-1).to_numpy()
        is_ours = (form >= 0) & is_held[removed["passage"].to_numpy()]
        priority = removed["first_missing"].to_numpy()[is_ours]
        np.minimum.at(lowest, usages.word_of_form[form[is_ours]], priority)
    return lowest
