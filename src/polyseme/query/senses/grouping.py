"""A word's senses, from all of its usages: by label, or else by tag, or else by cluster.

The senses depend on no period or subset, so `wire.2` is the same wherever it is shown.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from polyseme.query.backend import normalise_if_cosine
from polyseme.query.senses.cluster_sample import fitted_places
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER, fit_clusters
from polyseme.query.senses.inference import KnownSenses
from polyseme.query.senses.naming import NamedSense, known_senses, with_distinct_names
from polyseme.query.senses.word_usages import WordUsages, read_words
from polyseme.store.snapshot import in_blocks
from polyseme.store.space import VectorSpace
from polyseme.types import NONE_OF_THESE, Mask, Metric, Rows, Vectors

_USAGES_AT_ONCE = 4096
_MOST_COMPARED = 5000  # of a sense, for its centre and its most typical usages

# Clusters the usages at some places, and says of each whether it is confidently in its cluster.
Clusterer = Callable[[WordUsages, Rows], tuple[Rows, Mask]]


class Basis(IntEnum):
    """Why a usage is in its sense."""

    LABEL = 0
    TAG = 1
    CLUSTER = 2
    INFERRED = 3  # it has neither label nor tag, but is like the usages that have


@dataclass(frozen=True)
class WordSenses:
    """A word's senses. Each of its usages is in exactly one, and the arrays go by their places.

    Attributes:
        usages: All the usages of the word.
        senses: The senses, the largest first.
        indices: Each usage's sense, as an index into those.
        bases: Each usage's `Basis`.
        is_confident: Whether each is confidently in its sense: it has a label, or a tag of good
            fit and confidence, or is clearly nearer to that sense than to any other.
        metric: The distance between two vectors.
    """

    usages: WordUsages
    senses: tuple[NamedSense, ...]
    indices: Rows
    bases: Rows
    is_confident: Mask
    metric: Metric

    def places_of(self, rows: Rows) -> Rows:
        """Return the places of some of the word's rows."""
        return np.searchsorted(self.usages.rows, rows)

    def members(self, index: int) -> Rows:
        """Return the places of one sense's usages."""
        return np.flatnonzero(self.indices == index)

    def typical_first(self, places: Rows) -> Rows:
        """Order usages of one sense by their distance from their mean, the confident ones first.

        Each sentence comes once. Of very many, only a sample comes.
        """
        distinct = _sample(self.usages, places)
        if not len(distinct):
            return distinct
        vectors = _points(self.usages, distinct, self.metric)
        distances = np.linalg.norm(vectors - vectors.mean(axis=0), axis=1)
        return distinct[np.lexsort([distances, ~self.is_confident[distinct]])]


@dataclass(frozen=True)
class Grouping:
    """The way to words' senses in one view.

    Attributes:
        space: The vectors that are clustered.
        metric: The distance between two of them.
        seed: The seed of every random draw.
        count: The number of clusters, if the data is not to decide. It implies `clusters_only`.
        clusters_only: Whether labels and tags are ignored.
    """

    space: VectorSpace
    metric: Metric
    seed: int
    count: int | None = None
    clusters_only: bool = False

    def of_word(self, word: str, forms: Sequence[str]) -> WordSenses:
        """Return the senses of one word, given the stored words that count as it."""
        (senses,) = self.of_words({word: forms})
        return senses

    def of_words(self, forms: Mapping[str, Sequence[str]]) -> Iterator[WordSenses]:
        """Yield the senses of each word, in order. Many words are read at once."""
        group = _group_by_cluster if self.clusters_only or self.count else group_usages
        for usages in read_words(self.space, forms):
            yield group(usages, self._cluster, self.metric)

    def by_cluster(self, usages: WordUsages) -> WordSenses:
        """Return the senses that a word would have without its labels and tags."""
        return _group_by_cluster(usages, self._cluster, self.metric)

    def _cluster(self, usages: WordUsages, places: Rows) -> tuple[Rows, Mask]:
        if len(places) < FEWEST_TO_CLUSTER:
            return np.zeros(len(places), np.int64), np.zeros(len(places), np.bool_)
        drawn = fitted_places(self.space, usages.rows[places], self.seed, usages.sentences[places])
        sample = usages.vectors_at(places[drawn])
        clusters = fit_clusters(self.space, sample, self.metric, self.seed, self.count)
        blocks = in_blocks(places, _USAGES_AT_ONCE)
        assigned = [clusters.assign(usages.vectors_at(block)) for block in blocks]
        labels, is_confident = zip(*assigned, strict=True)
        return np.concatenate(labels), np.concatenate(is_confident)


def group_usages(usages: WordUsages, cluster: Clusterer, metric: Metric) -> WordSenses:
    """Give each usage a sense: its label, or else its tag, or else a cluster.

    The usages tagged "none of these" are clustered among themselves, as candidates for new senses.
    So are those with neither label nor tag, and each of their clusters then joins the senses
    found before if it is like them.
    """
    draft = _Draft(usages)
    has_label = np.array([each.label is not None for each in usages.annotations])[usages.codes]
    is_unknown = np.array([each.tag == NONE_OF_THESE for each in usages.annotations])[usages.codes]

    draft.senses, index_of_annotation = known_senses(usages.annotations, np.bincount(usages.codes))
    draft.indices = index_of_annotation[usages.codes]
    is_known = draft.indices >= 0
    draft.bases[is_known] = np.where(has_label[is_known], Basis.LABEL, Basis.TAG)
    draft.is_confident = is_known & (has_label | usages.has_confident_tag)

    draft.add_clusters(np.flatnonzero(is_unknown & ~has_label), cluster, is_candidate=True)
    senses_before = len(draft.senses)
    draft.add_clusters(np.flatnonzero(draft.indices < 0), cluster)
    if 0 < senses_before < len(draft.senses):
        _join_known_senses(draft, senses_before, metric)
    return draft.finish(metric)


def _group_by_cluster(usages: WordUsages, cluster: Clusterer, metric: Metric) -> WordSenses:
    draft = _Draft(usages)
    draft.add_clusters(np.arange(len(usages.rows)), cluster)
    return draft.finish(metric)


class _Draft:
    """A word's senses while they are found. A usage that has none yet has the index -1."""

    def __init__(self, usages: WordUsages) -> None:
        self.usages = usages
        self.senses: list[NamedSense] = []
        self.indices = np.full(len(usages.rows), -1)
        self.bases = np.full(len(usages.rows), Basis.CLUSTER)
        self.is_confident = np.zeros(len(usages.rows), np.bool_)

    def add_clusters(self, places: Rows, cluster: Clusterer, is_candidate: bool = False) -> None:
        """Cluster the usages at `places`, if there are any, and make a sense of each cluster."""
        if not len(places):
            return
        labels, is_confident = cluster(self.usages, places)
        self.indices[places] = len(self.senses) + labels
        self.is_confident[places] = is_confident
        self.senses += [NamedSense(source="cluster", is_candidate=is_candidate)] * (
            labels.max() + 1
        )

    def members(self, index: int) -> Rows:
        """Return the places of one sense's usages."""
        return np.flatnonzero(self.indices == index)

    def finish(self, metric: Metric) -> WordSenses:
        """Number the senses by size, without the empty ones, and name the clusters."""
        sizes = np.bincount(self.indices, minlength=len(self.senses))
        largest_first = np.argsort(-sizes, kind="stable")
        kept = largest_first[: np.count_nonzero(sizes)]
        numbered = [replace(self.senses[old], number=new + 1) for new, old in enumerate(kept)]
        return WordSenses(
            usages=self.usages,
            senses=with_distinct_names(self.usages.word, numbered),
            indices=np.argsort(largest_first)[self.indices],
            bases=self.bases,
            is_confident=self.is_confident,
            metric=metric,
        )


def _join_known_senses(draft: _Draft, known_count: int, metric: Metric) -> None:
    """Hand each later cluster that the first senses describe well over to them, usage by usage."""
    usages = draft.usages

    def sample_of(index: int) -> Vectors:
        return _points(usages, _spread_over(draft.members(index)), metric)

    known = KnownSenses.of(map(sample_of, range(known_count)))
    for index in range(known_count, len(draft.senses)):
        if not known.describe(sample_of(index)):
            continue
        for block in in_blocks(draft.members(index), _USAGES_AT_ONCE):
            nearest, is_clear = known.assign(_points(usages, block, metric))
            draft.indices[block] = nearest
            draft.bases[block] = Basis.INFERRED
            draft.is_confident[block] &= is_clear


def _spread_over(places: Rows) -> Rows:
    """Return all of `places`, or evenly spaced ones if there are very many."""
    return places[:: len(places) // _MOST_COMPARED + 1]


def _sample(usages: WordUsages, places: Rows) -> Rows:
    """Return one place for each sentence. Their hashes order them, so the first are a sample."""
    _, first_of_sentence = np.unique(usages.sentences[places], return_index=True)
    return places[first_of_sentence[:_MOST_COMPARED]]


def _points(usages: WordUsages, places: Rows, metric: Metric) -> Vectors:
    return normalise_if_cosine(usages.vectors_at(places), metric)
