"""Semantic change, scored against graded and binary gold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.evaluate.measures import defined, roc_auc, spearman
from polyseme.evaluate.tasks.base import Outcome, Run, TaskInfo, widest_of_each_method
from polyseme.evaluate.tasks.sides import Sides, paired_vectors, split_by_period
from polyseme.query.change.measures import average_pairwise_distance
from polyseme.query.periods import find_period
from polyseme.readers.gold.change import read_change_gold
from polyseme.results.plots import Cumulative, Plot, Roc
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Metric, Rows

_FEWEST_WORDS = 3
_CURVE_POINTS = 40


class ChangeTask:
    def __init__(
        self,
        snapshot: Snapshot,
        gold_path: Path,
        binary_path: Path | None,
        between: tuple[str, str],
        allow_missing: bool,
    ) -> None:
        periods = [find_period(snapshot, name) for name in between]
        gold = read_change_gold(gold_path, binary_path, (periods[0].value, periods[1].value))
        gold_word = {stored: w for w in gold.graded if (stored := snapshot.vocabulary.find(w))}
        split = split_by_period(snapshot, sorted(gold_word), periods)
        self._snapshot, self._words = snapshot, [sides for sides in split if sides.least]
        words, notes = [gold_word[sides.word] for sides in self._words], gold.notes

        if missing := sorted(gold.graded.keys() - set(words)):
            notes += (
                f"{len(missing)} of {len(gold.graded)} gold words lack usages in one period or "
                f"both: {listing(missing)}.",
            )
            if not allow_missing:
                raise InputError(f"{notes[-1]} Index them, or score the rest with --allow-missing.")
        if len(words) < _FEWEST_WORDS:
            raise InputError(
                f"A ranking needs {_FEWEST_WORDS} gold words with usages, not {len(words)}."
            )
        self._graded = np.array([gold.graded[word] for word in words])
        self._changed = np.array([bool(gold.binary.get(word)) for word in words])
        self.about = TaskInfo(
            task="change",
            measure="spearman",
            data=f"{gold_path.absolute().name}, from {between[0]} to {between[1]}",
            items=len(words),
            item_name="words",
            fewest_items=20,
            missing=tuple(missing),
            notes=notes,
        )

    def scored_vectors(self) -> FitData:
        rows = np.unique(
            np.concatenate([side for w in self._words for side in (w.first, w.second)])
        )
        full = VectorSpace(self._snapshot, FULL)
        return FitData(f"the {len(rows):,} scored vectors", rows, full.vectors)

    def run(self, space: VectorSpace, outcomes: dict[Metric, Outcome]) -> None:
        score_words(space, self._words, outcomes)
        for outcome in outcomes.values():
            outcome.others = {"auc": defined(roc_auc(outcome.values, self._changed))}

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return spearman(values[items], self._graded[items])

    def plots(self, runs: Sequence[Run]) -> list[Plot]:
        curves = {run.space.spec.method: self._curve(run) for run in widest_of_each_method(runs)}
        roc = Roc("words that changed", self._changed, [run.values() for run in runs])
        has_both_classes = self._changed.any() and not self._changed.all()
        return [roc, Cumulative(curves)] if has_both_classes else [Cumulative(curves)]

    def _curve(self, run: Run) -> tuple[list[int], dict[Metric, list[float]]]:
        axes = run.space.spec.axes
        counts = sorted({round(n) for n in np.geomspace(min(2, axes), axes, _CURVE_POINTS)})
        counts = [axes] if run.space.spec.name == FULL else counts
        scores = np.array(
            [
                [
                    [average_pairwise_distance(a[:, :n], b[:, :n], m) for n in counts]
                    for m in run.outcomes
                ]
                for _, a, b in paired_vectors(run.space, self._words)
            ]
        )
        by_metric = spearman(np.moveaxis(scores, 0, -1), self._graded).tolist()
        return counts, dict(zip(run.outcomes, by_metric, strict=True))


def score_words(
    space: VectorSpace, words: Sequence[Sides], outcomes: dict[Metric, Outcome]
) -> None:
    """Set each outcome's values to the words' APD."""
    for outcome in outcomes.values():
        outcome.values = np.empty(len(words))
    for number, (_, first, second) in enumerate(paired_vectors(space, words)):
        for metric, outcome in outcomes.items():
            with outcome.timing():
                outcome.values[number] = average_pairwise_distance(first, second, metric)
