"""Word in context: do two usages have the same sense?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.encoder.base import NO_PIECES
from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.measures import best_threshold, defined, roc_auc
from polyseme.evaluate.tasks.base import Outcome, Run, TaskInfo, widest_of_each_method
from polyseme.query.backend import paired_distances
from polyseme.readers.gold.wic import Pair
from polyseme.results.plots import Differences, Plot, Roc
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Mask, Metric, Rows, Vectors

_AXES_SHOWN = 50


@dataclass(frozen=True)
class EncodedPairs:
    vectors: Vectors  # the two usages of each pair follow each other
    same: Mask
    missing: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, path: Path, pairs: Sequence[Pair], encoder: CachingEncoder, allow_missing: bool
    ) -> "EncodedPairs":
        def report(lost: list[str]) -> tuple[str, ...]:
            share = f"{len(lost):,} of {len(pairs):,} pairs in {path.name}"
            note = f"{share} can't be scored: {listing(lost, 3)}."
            if lost and not allow_missing:
                raise InputError(f"{note} Mend them, or score the rest with --allow-missing.")
            return (note,) if lost else ()

        lost = [f"{pair.name} ({fault})" for pair in pairs if (fault := pair.fault())]
        report(lost)  # before the slow part
        sound = [pair for pair in pairs if not pair.fault()]
        vectors, found = encoder.encode([t for pair in sound for t in (pair.first, pair.second)])
        kept = found.reshape(-1, 2).all(axis=1)
        lost += (f"{sound[n].name} ({NO_PIECES})" for n in np.flatnonzero(~kept))
        notes, same = report(lost), np.array([pair.same for pair in sound], np.bool_)[kept]
        if same.all() or not same.any():
            raise InputError(f"{path} needs both pairs with the same sense and pairs without.")
        return cls(vectors[kept.repeat(2)], same, tuple(lost), notes)

    def sides(self, space: VectorSpace) -> tuple[Vectors, Vectors]:
        projected = space.project(self.vectors)
        return projected[0::2], projected[1::2]


class WicTask:
    def __init__(self, name: str, test: EncodedPairs, dev: EncodedPairs | None) -> None:
        self._test, self._dev = test, dev
        notes = test.notes
        if dev:
            notes += (
                *dev.notes,
                f"Accuracy uses the threshold that is best on {len(dev.same):,} development pairs.",
            )
        self.about = TaskInfo(
            task="wic",
            measure="auc",
            data=name,
            items=len(test.same),
            item_name="pairs",
            fewest_items=100,
            missing=test.missing,
            notes=notes,
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_array(self._test.vectors)

    def run(self, space: VectorSpace, outcomes: dict[Metric, Outcome]) -> None:
        sides = self._test.sides(space)
        for metric, outcome in outcomes.items():
            with outcome.timing():
                distances = paired_distances(*sides, metric)
            outcome.values = -distances
            outcome.others = {"auc": defined(roc_auc(-distances, self._test.same))}
            if self._dev:
                threshold = best_threshold(
                    paired_distances(*self._dev.sides(space), metric), self._dev.same
                )
                accuracy = float(((distances <= threshold) == self._test.same).mean())
                outcome.others |= {"threshold": threshold, "accuracy": accuracy}

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return roc_auc(values[items], self._test.same[items])

    def plots(self, runs: Sequence[Run]) -> list[Plot]:
        differences = {}
        for run in widest_of_each_method(runs):
            first, second = self._test.sides(run.space)
            differences[run.space.spec.method] = np.abs(first - second)[:, :_AXES_SHOWN]
        return [
            Roc("pairs with the same sense", self._test.same, [run.values() for run in runs]),
            Differences(self._test.same, differences),
        ]
