"""Word in context (WiC): do two usages have the same sense?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.encoder.base import NO_PIECES
from polyseme.errors import InputError, listing, option
from polyseme.evaluate.task import (
    CachingEncoder,
    MeasuredView,
    Measurement,
    Stopwatch,
    Task,
    TaskInfo,
    best_threshold,
    defined,
    roc_auc,
    roc_plot,
    widest_by_method,
)
from polyseme.query.distances import paired_distances
from polyseme.readers.pairs import Pair
from polyseme.results.evaluation import PairDifferences, Plot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Mask, Metric, Rows, Vectors

_AXES_SHOWN = 50


@dataclass(frozen=True)
class EncodedPairs:
    """The pairs of one file that can be scored.

    Attributes:
        vectors: The full vectors. The two usages of each pair follow each other.
        same: For each pair, whether its usages have the same sense.
        missing: The pairs that were left out, each with the reason.
        notes: A note on those, if there are any.
    """

    vectors: Vectors
    same: Mask
    missing: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, path: Path, pairs: Sequence[Pair], encoder: CachingEncoder, allow_missing: bool
    ) -> Self:
        """Encode the pairs read from `path`. Without `allow_missing`, a bad one is an error."""
        missing = [f"{pair.name} ({pair.fault()})" for pair in pairs if pair.fault()]
        if missing and not allow_missing:  # say so before the slow part
            raise _missing_error(path, pairs, missing)

        sound = [pair for pair in pairs if not pair.fault()]
        targets = [target for pair in sound for target in (pair.first, pair.second)]
        vectors, found = encoder.encode(targets)
        both_found = found.reshape(-1, 2).all(axis=1)
        for position in np.flatnonzero(~both_found):
            missing.append(f"{sound[position].name} ({NO_PIECES})")
        if missing and not allow_missing:
            raise _missing_error(path, pairs, missing)

        same = np.array([pair.same for pair in sound], np.bool_)[both_found]
        if same.all() or not same.any():
            raise InputError(f"{path} needs both pairs with the same sense and pairs without.")
        notes = (_missing_note(path, pairs, missing),) if missing else ()
        return cls(vectors[both_found.repeat(2)], same, tuple(missing), notes)

    def project(self, space: VectorSpace) -> tuple[Vectors, Vectors]:
        """Return the pairs' first usages and their second ones, as vectors of a view."""
        projected = space.project(self.vectors)
        return projected[0::2], projected[1::2]


class WicTask(Task):
    """Telling pairs with the same sense from the others, by the distance between their usages.

    The items are the test pairs, and their values are their distances, negated so that higher
    means the same sense. The main measure is the area under the ROC curve. Development pairs add
    the accuracy at the threshold that is best on them.
    """

    def __init__(self, name: str, test: EncodedPairs, dev: EncodedPairs | None) -> None:
        self._test = test
        self._dev = dev
        notes = test.notes
        if dev:
            dev_pairs = counted(len(dev.same), "development pair")
            notes += (*dev.notes, f"Accuracy uses the threshold that is best on {dev_pairs}.")
        self.info = TaskInfo(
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

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        first, second = self._test.project(space)
        measurements = {}
        for metric in metrics:
            stopwatch = Stopwatch()
            with stopwatch.running():
                distances = paired_distances(first, second, metric)
            threshold = None
            accuracy = None
            if self._dev:
                dev_distances = paired_distances(*self._dev.project(space), metric)
                threshold = best_threshold(dev_distances, self._dev.same)
                judged_same = distances <= threshold
                accuracy = float((judged_same == self._test.same).mean())
            measurements[metric] = Measurement(
                values=-distances,
                seconds=stopwatch.seconds,
                auc=defined(roc_auc(-distances, self._test.same)),
                threshold=threshold,
                accuracy=accuracy,
            )
        return measurements

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return roc_auc(values[items], self._test.same[items])

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        differences = {}
        for method, view in widest_by_method(views).items():
            first, second = self._test.project(view.space)
            differences[method] = np.abs(first[:, :_AXES_SHOWN] - second[:, :_AXES_SHOWN])
        return (
            roc_plot("pairs with the same sense", self._test.same, views),
            PairDifferences(same=self._test.same, by_method=differences),
        )


def _missing_note(path: Path, pairs: Sequence[Pair], missing: Sequence[str]) -> str:
    share = f"{len(missing):,} of {counted(len(pairs), 'pair')}"
    return f"{share} in {path.name} can't be scored: {listing(missing, 3)}."


def _missing_error(path: Path, pairs: Sequence[Pair], missing: Sequence[str]) -> InputError:
    remedy = f"Mend them, or score the rest with {option('allow_missing', True)}."
    return InputError(f"{_missing_note(path, pairs, missing)} {remedy}")
