"""How a word changed: its senses, and how much of each period they make up."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.history.context_words import context_of_senses
from polyseme.history.first_lines import FirstLines, first_lines, in_date_order
from polyseme.history.members import ClusterMembers
from polyseme.history.usages import History
from polyseme.query.change.control import standardised_shares
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.evidence.frequencies import per_million_by_period
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.grouping import Basis, WordSenses
from polyseme.results.history import Cluster, Explanation
from polyseme.runtime.supervision import checkpoint
from polyseme.text.words import normalise_word
from polyseme.types import Doubles, Mask, Rows, Usage


def explain(
    history: History,
    grouped: WordSenses,
    count: int | None,
    names: Mapping[int, str],
    examples: int,
) -> tuple[Explanation, ClusterMembers]:
    """Describe the senses that a word has in some periods, and return their members too.

    Args:
        history: The word's usages in the periods.
        grouped: The senses of all its usages.
        count: The number of clusters that was asked for, if any.
        names: Names for senses, by their numbers.
        examples: How many of the earliest and of the most typical usages each sense shows.
    """
    describer = _Describer(history, grouped, examples)
    shown = describer.senses_present(fewest_usages=max(FEWEST_TO_CLUSTER, count or 0))
    shown_names = sense_names(grouped, names) if shown else []
    snapshot = history.space.snapshot
    member_rows = [history.sample.rows[describer.is_member(index)] for index in shown]
    context = context_of_senses(snapshot, member_rows, history.seed)

    rows = []
    for index, words in zip(shown, context, strict=True):
        checkpoint()
        rows.append(describer.describe(index, shown_names[index], words))

    explanation = Explanation(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=history.metric,
        status="ok" if rows else "not enough data",
        periods=tuple(period.name for period in history.periods),
        counts=tuple(history.counts.tolist()),
        rows=tuple(rows),
        **history.scope,
    )
    members = {
        row.number: tuple(each.tolist()) for row, each in zip(rows, member_rows, strict=True)
    }
    stored = Counter(sense.stored_name for sense in grouped.senses)
    labels = {
        sense.name: sense.stored_name
        for sense in grouped.senses
        if sense.stored_name and stored[sense.stored_name] == 1
    }
    return explanation, ClusterMembers(str(snapshot.root), snapshot.manifest, members, labels)


def sense_names(grouped: WordSenses, names: Mapping[int, str]) -> list[str]:
    """Return what each sense is called, given new `names` for some of their numbers."""
    count = len(grouped.senses)
    if unknown := [number for number in names if number not in range(1, count + 1)]:
        raise InputError(
            f"{grouped.usages.word} has the senses 1 to {count}, and no {listing(unknown)} to name."
        )
    return [normalise_word(names.get(sense.number, "")) or sense.name for sense in grouped.senses]


class _Describer:
    """Puts a word's senses and its periods together."""

    def __init__(self, history: History, grouped: WordSenses, examples: int) -> None:
        self._history = history
        self._grouped = grouped
        self._examples = examples
        self._snapshot = history.space.snapshot
        self._places = grouped.places_of(history.sample.rows)
        self._by_date = in_date_order(self._snapshot, grouped, history.within)
        self._per_million = per_million_by_period(self._snapshot, history.forms, history.periods)

    def senses_present(self, fewest_usages: int) -> list[int]:
        """Return the senses that the periods have, or none without `fewest_usages`."""
        if len(self._places) < fewest_usages:
            return []
        return [int(index) for index in np.unique(self._grouped.indices[self._places])]

    def is_member(self, index: int) -> Mask:
        """Mark the periods' usages that are in one sense."""
        return np.asarray(self._grouped.indices[self._places] == index)

    def describe(self, index: int, name: str, context_words: tuple[str, ...]) -> Cluster:
        """Return the row of one sense."""
        history = self._history
        sense = self._grouped.senses[index]
        is_member = self.is_member(index)
        places = self._places[is_member]
        counts = history.sample.per_cell(is_member)[0]
        plain_shares = counts / history.counts.clip(1)
        shares = standardised_shares(history.sample, is_member) if history.control else plain_shares
        by_basis = np.bincount(self._grouped.bases[places], minlength=len(Basis))
        start = self._start(index, places)
        first_line = self._lines(start.confident[:1])
        return Cluster(
            number=sense.number,
            sense=name,
            n=len(places),
            counts=tuple(counts.tolist()),
            shares=self._where_enough(shares),
            context_words=context_words,
            earliest=self._lines(start.confident[: self._examples]),
            typical=self._lines(self._grouped.typical_first(places)[: self._examples]),
            source=sense.source,
            definition=sense.definition,
            is_candidate=sense.is_candidate,
            labelled=int(by_basis[Basis.LABEL]),
            tagged=int(by_basis[Basis.TAG]),
            per_million=self._where_enough(plain_shares * self._per_million),
            first_seen=first_line[0].date if first_line else None,
            doubtful=self._lines(start.doubtful[: self._examples]),
            n_doubtful=len(start.doubtful),
        )

    def _start(self, index: int, places: Rows) -> FirstLines:
        """Return a sense's first lines by date, and then its undated ones by period."""
        dated = first_lines(self._grouped, index, self._by_date)
        undated = places[~np.isin(places, self._by_date)]
        confident = np.concatenate([dated.confident, undated[self._grouped.is_confident[undated]]])
        return FirstLines(confident, dated.doubtful)

    def _lines(self, places: Rows) -> tuple[Usage, ...]:
        return tuple(self._snapshot.usages(self._grouped.usages.rows[places]))

    def _where_enough(self, figures: Doubles) -> tuple[float | None, ...]:
        is_shown = (self._history.counts >= FEWEST_USAGES) & ~np.isnan(figures)
        return tuple(
            figure if shows else None
            for figure, shows in zip(figures.tolist(), is_shown, strict=True)
        )
