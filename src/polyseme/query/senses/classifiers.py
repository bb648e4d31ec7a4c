"""KNN classifiers over one word's labelled usages."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyseme.query.backend import nearest
from polyseme.store.masks import Masks
from polyseme.types import Classifier, Doubles, Metric, Rows, SenseKey, Vectors


class Decision(NamedTuple):
    sense: SenseKey
    confidence: float


@dataclass(frozen=True)
class Knn:
    classifier: Classifier
    k: int
    metric: Metric
    masks: Masks | None

    def decide(self, queries: Vectors, base: Vectors, senses: list[SenseKey]) -> list[Decision]:
        """`senses` labels the rows of `base`."""
        k = self.k
        if self.classifier == "sense":
            (base, senses), k = _sense_means(base, senses), 2
        distances, rows = self._search(queries, base, senses, k)
        if self.classifier == "sense":
            return [
                Decision(senses[r[0]], _margin(d)) for d, r in zip(distances, rows, strict=True)
            ]
        # Of equal counts, Counter puts first the one that it met first: the nearest.
        votes = (Counter(senses[row] for row in own).most_common(1)[0] for own in rows)
        return [Decision(sense, count / rows.shape[1]) for sense, count in votes]

    def _search(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey], k: int
    ) -> tuple[Doubles, Rows]:
        if self.masks is None:
            return nearest(queries, base, k, self.metric)
        # Each usage wears its own sense's mask, and a query tries on every one of them.
        candidates = self.masks.of(list(dict.fromkeys(senses)))
        tried = (queries[:, None] * candidates).reshape(-1, queries.shape[1])
        found = nearest(tried, base * self.masks.of(senses), k, self.metric)
        distances, rows = (part.reshape(len(queries), len(candidates), -1) for part in found)
        deciding = distances[:, :, :1] if self.classifier == "sense" else distances
        best = np.arange(len(queries)), deciding.sum(axis=2).argmin(axis=1)
        return distances[best], rows[best]


def _sense_means(base: Vectors, senses: list[SenseKey]) -> tuple[Vectors, list[SenseKey]]:
    places: dict[SenseKey, list[int]] = {}
    for place, sense in enumerate(senses):
        places.setdefault(sense, []).append(place)
    return np.stack([base[own].mean(axis=0) for own in places.values()]), list(places)


def _margin(distances: Doubles) -> float:
    """From 0.5, when the two nearest senses are equally near, to 1."""
    return float(distances[-1] / distances.sum()) if distances.sum() else 1 / len(distances)
