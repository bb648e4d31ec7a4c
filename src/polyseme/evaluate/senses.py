"""A word's clusters, scored against gold senses."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.compress.sense_axes import clustering_space
from polyseme.errors import InputError, NotFoundError, listing, option
from polyseme.evaluate.task import (
    Measurement,
    Stopwatch,
    Task,
    TaskInfo,
    adjusted_rand_index,
    b_cubed,
    percentile_interval,
    resampled_scores,
)
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER, fit_clusters, fitted_places
from polyseme.readers.gold import read_sense_gold
from polyseme.results.evaluation import Baseline
from polyseme.runtime.supervision import checkpoint
from polyseme.store.annotations import find_labelled_rows
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Metric, Rows


class _GoldWord(NamedTuple):
    """A word's usages. All are clustered, and those that have a gold sense are scored."""

    rows: Rows
    scored_rows: Rows
    senses: Rows  # of `scored_rows`, as numbers


class SensesTask(Task):
    """Clustering each word's usages as `explain` does where there are no labels or tags.

    The items are the words, and their values are their adjusted Rand indices. The main measure is
    the mean of those. B-cubed F1 is averaged in the same way.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        gold_path: Path,
        corpus: str | None,
        allow_missing: bool,
        seed: int,
    ) -> None:
        gold = read_sense_gold(gold_path)
        senses, missing = find_labelled_rows(snapshot, gold, corpus)
        notes = []
        if missing:
            verb = "is" if len(missing) == 1 else "are"
            note = (
                f"{len(missing):,} of {counted(len(gold), 'gold id')} {verb} not in the store: "
                f"{listing(missing, 3)}."
            )
            if not senses:
                raise NotFoundError(f"{note} Index the usages that the gold is about.")
            if not allow_missing:
                remedy = f"Index them, or score the rest with {option('allow_missing', True)}."
                raise NotFoundError(f"{note} {remedy}")
            notes.append(note)

        self._snapshot = snapshot
        self._seed = seed
        self._words, rare = _gold_words(snapshot, senses)
        if not self._words:
            raise InputError(
                f"No word has {FEWEST_TO_CLUSTER} usages with a gold sense, so there are no "
                "clusters to score. Give senses to more usages of each word."
            )
        if rare:
            notes.append(
                f"Left out {counted(len(rare), 'word')} with under {FEWEST_TO_CLUSTER} gold "
                f"usages: {listing(rare)}."
            )
        if snapshot.manifest.has_full:
            clustered = clustering_space(VectorSpace(snapshot, FULL)).spec
            if clustered.method != FULL:
                notes.append(f"full is clustered in its first {clustered.axes} sense axes.")

        self._one_cluster = np.array(
            [_agreement(word.senses, np.zeros_like(word.senses)) for word in self._words]
        )
        score, baseline_b_cubed = self._one_cluster.mean(axis=0).tolist()
        baseline = Baseline(
            name="one cluster", score=score, b_cubed=baseline_b_cubed, by_set={}, by_pos={}
        )
        self.info = TaskInfo(
            task="senses",
            measure="ari",
            data=gold_path.absolute().name,
            items=len(self._words),
            item_name="words",
            fewest_items=20,
            missing=tuple(missing),
            baselines=(baseline,),
            notes=tuple(notes),
        )

    def scored_vectors(self) -> FitData:
        rows = np.sort(np.concatenate([word.rows for word in self._words]))
        full = VectorSpace(self._snapshot, FULL)
        return FitData(f"the {counted(len(rows), 'scored vector')}", rows, full.vectors)

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        space = clustering_space(space)
        stopwatches = {metric: Stopwatch() for metric in metrics}
        agreements = defaultdict(list)
        counts = defaultdict(list)
        for word in self._words:
            checkpoint()
            sample = space.vectors(word.rows[fitted_places(space, word.rows, self._seed)])
            scored = space.vectors(word.scored_rows)
            for metric in metrics:
                with stopwatches[metric].running():
                    clusters = fit_clusters(space, sample, metric, self._seed)
                    labels = clusters.assign(scored)
                agreements[metric].append(_agreement(word.senses, labels))
                counts[metric].append(len(clusters))
        return {
            metric: self._measurement(np.array(agreements[metric]), counts[metric], stopwatch)
            for metric, stopwatch in stopwatches.items()
        }

    def _measurement(
        self, agreements: Doubles, counts: Sequence[int], stopwatch: Stopwatch
    ) -> Measurement:
        """Sum up the words' `agreements`, of shape (words, 2), and their numbers of clusters."""
        rand_indices, b_cubeds = agreements.T
        rand_gains, b_cubed_gains = (agreements - self._one_cluster).T
        return Measurement(
            values=rand_indices,
            seconds=stopwatch.seconds,
            b_cubed=float(b_cubeds.mean()),
            clusters=float(np.mean(counts)),
            gain_interval=percentile_interval(resampled_scores(self, rand_gains)),
            b_cubed_gain_interval=percentile_interval(resampled_scores(self, b_cubed_gains)),
        )


def _agreement(senses: Rows, clusters: Rows) -> tuple[float, float]:
    return adjusted_rand_index(senses, clusters), b_cubed(senses, clusters)


def _gold_words(
    snapshot: Snapshot, senses: dict[int, str | None]
) -> tuple[list[_GoldWord], list[str]]:
    """Return the words that have enough gold usages, and the names of the others."""
    rows_by_word = defaultdict(list)
    words = snapshot.vocabulary.words_at(np.array(list(senses), np.int64)).to_pylist()
    for row, word in zip(senses, words, strict=True):
        rows_by_word[word].append(row)

    gold_words = []
    rare = []
    for word, rows in sorted(rows_by_word.items()):
        if len(rows) < FEWEST_TO_CLUSTER:
            rare.append(word)
            continue
        _, numbers = np.unique([str(senses[row]) for row in rows], return_inverse=True)
        gold_words.append(_GoldWord(snapshot.vocabulary.rows(word), np.array(rows), numbers))
    return gold_words, rare
