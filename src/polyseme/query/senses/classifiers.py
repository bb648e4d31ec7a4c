"""KNN classifiers over one word's labelled usages."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyseme.query.backend import nearest
from polyseme.store.masks import Masks
from polyseme.types import Classifier, Doubles, Metric, Rows, SenseKey, Vectors


class Decision(NamedTuple):
    """A query's sense, and a confidence in it of at most 1."""

    sense: SenseKey
    confidence: float


@dataclass(frozen=True)
class Knn:
    """A nearest-neighbour classifier of senses.

    Attributes:
        classifier: With "word" the `k` nearest usages vote. With "sense" the sense whose mean
            vector is nearest wins.
        k: How many usages vote.
        metric: The distance between two vectors.
        masks: The axes that each sense keeps, in a view of masks.
    """

    classifier: Classifier
    k: int
    metric: Metric
    masks: Masks | None

    def decide(self, queries: Vectors, base: Vectors, senses: list[SenseKey]) -> list[Decision]:
        """Choose a sense for each query. `senses` labels the rows of `base`."""
        if self.classifier == "sense":
            return self._by_nearest_mean(queries, base, senses)
        return self._by_vote(queries, base, senses)

    def _by_vote(self, queries: Vectors, base: Vectors, senses: list[SenseKey]) -> list[Decision]:
        """Decide by majority. The confidence is the winner's share of the votes."""
        _, rows = self._search(queries, base, senses, self.k)
        decisions = []
        for voters in rows:
            votes = Counter(senses[row] for row in voters)
            # Of equal counts, Counter puts first the one that it met first: the nearest.
            sense, count = votes.most_common(1)[0]
            decisions.append(Decision(sense, count / len(voters)))
        return decisions

    def _by_nearest_mean(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey]
    ) -> list[Decision]:
        means, distinct_senses = _sense_means(base, senses)
        distances, rows = self._search(queries, means, distinct_senses, k=2)
        winners = [distinct_senses[row] for row in rows[:, 0]]
        return [
            Decision(sense, _margin(to_nearest))
            for sense, to_nearest in zip(winners, distances, strict=True)
        ]

    def _search(
        self, queries: Vectors, base: Vectors, senses: list[SenseKey], k: int
    ) -> tuple[Doubles, Rows]:
        """Return the distances to each query's `k` nearest rows of `base`, and those rows."""
        if self.masks is None:
            return nearest(queries, base, k, self.metric)

        # Each row has its sense's mask applied. A query's sense is unknown, so it is searched once
        # with every mask, and the search that finds the nearest rows counts.
        masks = self.masks.of(list(dict.fromkeys(senses)))
        masked_queries = (queries[:, None] * masks).reshape(-1, queries.shape[1])
        masked_base = base * self.masks.of(senses)
        distances, rows = nearest(masked_queries, masked_base, k, self.metric)
        distances = distances.reshape(len(queries), len(masks), -1)
        rows = rows.reshape(len(queries), len(masks), -1)

        # The second nearest mean serves only for the confidence.
        deciding = distances[:, :, :1] if self.classifier == "sense" else distances
        best_masks = deciding.sum(axis=2).argmin(axis=1)
        numbers = np.arange(len(queries))
        return distances[numbers, best_masks], rows[numbers, best_masks]


def _sense_means(base: Vectors, senses: list[SenseKey]) -> tuple[Vectors, list[SenseKey]]:
    """Return the mean vector of each sense, and the senses in the same order."""
    rows_of: dict[SenseKey, list[int]] = {}
    for row, sense in enumerate(senses):
        rows_of.setdefault(sense, []).append(row)
    means = np.stack([base[rows].mean(axis=0) for rows in rows_of.values()])
    return means, list(rows_of)


def _margin(distances: Doubles) -> float:
    """Return d2 / (d1 + d2) for the two nearest senses: 0.5 if they are equally near, up to 1.

    A word's only sense gets 1.
    """
    total = distances.sum()
    if not total:
        return 1 / len(distances)
    return float(distances[-1] / total)
