"""How closely a view agrees with `full`. It needs no gold."""

from collections.abc import Sequence

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.errors import InputError
from polyseme.evaluate.measures import defined, spearman
from polyseme.evaluate.tasks.base import Outcome, Run, TaskInfo
from polyseme.evaluate.tasks.change import score_words
from polyseme.evaluate.tasks.sides import Sides, split_by_period
from polyseme.query.periods import Period, find_period
from polyseme.query.search.neighbors import Nearest
from polyseme.results.plots import Plot
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows

_QUERIES, _MOST_WORDS, _FEWEST_WORDS, _MIN_COUNT = 500, 500, 3, 5
_NOT_QUALITY = (
    "This is agreement, not quality: a view that differs from full may do better on gold."
)


class FidelityTask:
    def __init__(self, snapshot: Snapshot, k: int, between: tuple[str, str] | None) -> None:
        self._full_space = VectorSpace(snapshot, FULL)
        if len(snapshot) < k + 2:
            raise InputError(
                f"Comparing {k} neighbours needs more usages than the store's {len(snapshot)}."
            )
        self._snapshot, self._k, rng = snapshot, k, np.random.default_rng(0)
        self._queries = np.sort(
            rng.choice(len(snapshot), min(len(snapshot), _QUERIES), replace=False)
        )
        self._words, change_note = _words_to_rank(snapshot, between, rng)
        self._full: dict[Metric, tuple[Rows, Doubles]] = {}
        overlap_note = f"Overlap is the share of full's {k} nearest neighbours that a view finds."
        self.about = TaskInfo(
            task="fidelity",
            measure="overlap",
            data="the store's own usages",
            items=len(self._queries),
            item_name="queries",
            fewest_items=30,
            notes=(overlap_note, change_note, _NOT_QUALITY),
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_store(self._full_space)

    def run(self, space: VectorSpace, outcomes: dict[Metric, Outcome]) -> None:
        queries = space.vectors(self._queries)
        searches = {metric: Nearest(queries, self._k, metric, self._queries) for metric in outcomes}
        for rows in self._snapshot.blocks():
            vectors = space.vectors(rows)
            for metric, outcome in outcomes.items():
                with outcome.timing():
                    searches[metric].add(rows, vectors)
        change = {metric: Outcome() for metric in outcomes}
        score_words(space, self._words, change)
        for metric, outcome in outcomes.items():
            found, scores = searches[metric].rows, change[metric].values
            full_found, full_scores = self._full.setdefault(metric, (found, scores))
            outcome.values = (found[:, :, None] == full_found[:, None, :]).any(axis=2).mean(axis=1)
            if self._words:
                outcome.others = {"change_agreement": defined(spearman(scores, full_scores))}

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return np.asarray(values[items].mean(axis=-1))

    def plots(self, runs: Sequence[Run]) -> list[Plot]:
        return []


def _words_to_rank(
    snapshot: Snapshot, between: tuple[str, str] | None, rng: np.random.Generator
) -> tuple[list[Sides], str]:
    periods = [find_period(snapshot, name) for name in between] if between else _halves(snapshot)
    if not periods:
        return [], "The change ranking was not compared. Name two periods with --from and --to."
    names = " and ".join(f"{period.column}:{period.value}" for period in periods)
    split = split_by_period(snapshot, snapshot.vocabulary.words(), periods)
    words = [sides for sides in split if sides.least >= _MIN_COUNT]
    if len(words) < _FEWEST_WORDS:
        return (
            [],
            f"Change was not compared: too few words have {_MIN_COUNT} usages in {names}.",
        )
    words = [words[n] for n in np.sort(rng.permutation(len(words))[:_MOST_WORDS])]
    return (
        words,
        f"Change is Spearman with full's ranking of {len(words)} words, between {names}.",
    )


def _halves(snapshot: Snapshot) -> list[Period]:
    """The store's only two groupings, its years cut at the median, or its only two corpora."""
    groupings, years, corpora = (snapshot.counts(of) for of in ("groupings", "years", "corpora"))
    if len(groupings) == 2:
        return [Period("grouping", name) for name in sorted(groupings)]
    if len(years) > 1:
        ordered = sorted(years)
        totals = np.cumsum([years[year] for year in ordered])
        cut = min(int(np.searchsorted(totals, totals[-1] / 2)), len(ordered) - 2)
        return [
            Period("date", f"{ordered[0]}..{ordered[cut]}"),
            Period("date", f"{ordered[cut + 1]}..{ordered[-1]}"),
        ]
    return [Period("corpus", name) for name in corpora] if len(corpora) == 2 else []
