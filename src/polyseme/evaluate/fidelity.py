"""How closely a view agrees with `full`. It needs no gold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.errors import InputError, option
from polyseme.evaluate.change import PeriodUsages, measure_change
from polyseme.evaluate.task import Measurement, Stopwatch, Task, TaskInfo, defined, spearman
from polyseme.query.change.samples import rows_by_period
from polyseme.query.neighbors import Nearest
from polyseme.query.periods import choose_periods
from polyseme.query.subsets import find_subset
from polyseme.results.evaluation import NOT_QUALITY
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Metric, Rows

_MOST_QUERIES = 500
_MOST_WORDS = 500
_FEWEST_WORDS = 3
_FEWEST_USAGES = 5  # of a ranked word, in each period


@dataclass(frozen=True)
class _Answers:
    """What one view answers under one metric.

    Attributes:
        neighbours: The rows of each query's nearest usages, of shape (queries, k).
        change_scores: The APD of each ranked word.
        seconds: The time that the search for neighbours took.
    """

    neighbours: Rows
    change_scores: Doubles
    seconds: float


class FidelityTask(Task):
    """Finding the same neighbours as `full` does, and the same ranking of changed words.

    The items are usages of the store, drawn at random as queries. A query's value is its overlap,

        |its k nearest in the view, that are among its k nearest in full| / k,

    and the main measure is the mean of these.
    """

    def __init__(self, snapshot: Snapshot, k: int, between: tuple[str, str] | None) -> None:
        self._full = VectorSpace(snapshot, FULL)
        usages = len(snapshot)
        if usages < k + 2:  # with fewer, every other usage is a neighbour in any view
            raise InputError(
                f"Comparing {counted(k, 'neighbour')} needs more usages than the store's {usages}."
            )
        self._snapshot = snapshot
        self._k = k
        rng = np.random.default_rng(0)
        self._queries = np.sort(rng.choice(usages, min(usages, _MOST_QUERIES), replace=False))
        self._words, change_note = _words_to_rank(snapshot, between, rng)
        self._full_answers: dict[Metric, _Answers] = {}

        nearest = counted(k, "nearest neighbour")
        overlap_note = f"Overlap is the share of full's {nearest} that a view finds."
        self.info = TaskInfo(
            task="fidelity",
            measure="overlap",
            data="the store's own usages",
            items=len(self._queries),
            item_name="queries",
            fewest_items=30,
            shortage="Too few usages",
            notes=(overlap_note, change_note, NOT_QUALITY),
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_store(self._full)

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        if new_metrics := [metric for metric in metrics if metric not in self._full_answers]:
            self._full_answers |= self._answers(self._full, new_metrics)
        expected = self._full_answers
        answers = expected if space.spec.name == FULL else self._answers(space, metrics)
        return {metric: self._agreement(answers[metric], expected[metric]) for metric in metrics}

    def _answers(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, _Answers]:
        """Search the whole store exactly, reading it once for all the metrics."""
        queries = space.vectors(self._queries)
        searches = {metric: Nearest(queries, self._k, metric, self._queries) for metric in metrics}
        stopwatches = {metric: Stopwatch() for metric in metrics}
        for rows in self._snapshot.blocks():
            vectors = space.vectors(rows)
            for metric in metrics:
                with stopwatches[metric].running():
                    searches[metric].add(rows, vectors)
        apds = measure_change(space, self._words, metrics)
        return {
            metric: _Answers(
                neighbours=searches[metric].rows,
                change_scores=apds[metric].values,
                seconds=stopwatches[metric].seconds,
            )
            for metric in metrics
        }

    def _agreement(self, answers: _Answers, expected: _Answers) -> Measurement:
        matches = answers.neighbours[:, :, None] == expected.neighbours[:, None, :]
        overlaps = matches.any(axis=2).mean(axis=1)
        correlation = None
        if self._words:
            correlation = defined(spearman(answers.change_scores, expected.change_scores))
        return Measurement(values=overlaps, seconds=answers.seconds, change_agreement=correlation)


def _words_to_rank(
    snapshot: Snapshot, between: tuple[str, str] | None, rng: np.random.Generator
) -> tuple[list[PeriodUsages], str]:
    """Draw the words whose change is compared. Return them, if any, with a note for the reader."""
    if between:
        periods = [find_subset(snapshot, name) for name in between]
    else:
        try:
            periods = choose_periods(snapshot, None, in_order=False)
        except InputError:
            remedy = f"Name two periods with {option('between')}."
            return [], f"The change ranking was not compared. {remedy}"

    names = " and ".join(period.qualified for period in periods)
    eligible = [
        PeriodUsages(first, second)
        for _, first, second in rows_by_period(snapshot, snapshot.vocabulary.words(), periods)
        if min(len(first), len(second)) >= _FEWEST_USAGES
    ]
    if len(eligible) < _FEWEST_WORDS:
        reason = f"too few words have {_FEWEST_USAGES} usages in {names}"
        return [], f"Change was not compared: {reason}."

    drawn = np.sort(rng.permutation(len(eligible))[:_MOST_WORDS])
    words = [eligible[position] for position in drawn]
    return words, f"Change is Spearman with full's ranking of {len(words)} words, between {names}."
