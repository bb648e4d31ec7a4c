"""A word's senses, from all of its usages: by label, or else by tag, or else by cluster.

A handful of labels must not lend their name to usages that are unlike them. So the question is put
for a whole cluster of such usages: do the known senses describe it about as well as it does itself?

The senses depend on no period or subset, so `wire.2` is the same wherever it is shown.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.query.distances import normalise_if_cosine
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER, fit_clusters, fitted_places
from polyseme.query.subsets import Coded
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace, batches
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Metric, Rows, SenseSource, Vectors

# A tag is confident if it reaches both.
_CONFIDENT_FIT = 0.5
_CONFIDENT_SHARE = 0.8

_ANNOTATION_FIELDS = ["sense", "tag", "headword", "definition"]
_VALUES_AT_ONCE = 1 << 22


class Annotation(NamedTuple):
    """What the store says of a usage's sense. The headword and the definition are the tag's."""

    label: str | None = None
    tag: str | None = None
    headword: str | None = None
    definition: str | None = None


@dataclass(frozen=True)
class WordUsages:
    """All the usages of one word. A place is an index into these arrays.

    Attributes:
        word: The word.
        rows: Its rows in the store, ascending.
        sentences: A hash of each usage's text and start, which is the same for its copies.
        annotations: The distinct annotations.
        codes: Each usage's annotation, as an index into those.
        has_confident_tag: Whether each usage has a tag of good fit and confidence.
        vectors_at: Returns the vectors at some places.
    """

    word: str
    rows: Rows
    sentences: Rows
    annotations: Sequence[Annotation]
    codes: Rows
    has_confident_tag: Mask
    vectors_at: Callable[[Rows], Vectors]


def has_labels_or_tags(snapshot: Snapshot, forms: Sequence[str]) -> bool:
    """Say whether any usage of a word's stored `forms` has a label or a tag."""
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    annotations, _, _ = _read_annotations(snapshot, rows)
    return annotations != [Annotation()]


def read_words(space: VectorSpace, forms: Mapping[str, Sequence[str]]) -> Iterator[WordUsages]:
    """Yield the usages of each word, given its stored `forms`. Many words are read at once."""
    vocabulary = space.snapshot.vocabulary
    rows_by_word = ((word, vocabulary.runs([each]).rows()[0]) for word, each in forms.items())
    for batch in batches(rows_by_word, _VALUES_AT_ONCE // space.width):
        yield from _read_batch(space, batch)


def _read_batch(space: VectorSpace, batch: Sequence[tuple[str, Rows]]) -> Iterator[WordUsages]:
    checkpoint()
    rows = np.concatenate([its_rows for _, its_rows in batch])
    table = space.snapshot.table(rows, ["digest", "start"])
    sentences = table["digest"].to_numpy() ^ table["start"].to_numpy().astype(np.uint32)
    annotations, codes, has_confident_tag = _read_annotations(space.snapshot, rows)

    # The vectors of a very frequent word are not held, but read as they are needed.
    is_held = np.concatenate([np.full(len(each), _is_held(space, each)) for _, each in batch])
    held = space.vectors(rows[is_held])

    start = 0
    for word, its_rows in batch:
        span = slice(start, start + len(its_rows))
        start = span.stop
        vectors_at = _reader(space, its_rows)
        if _is_held(space, its_rows):
            vectors_at = held[: len(its_rows)].__getitem__
            held = held[len(its_rows) :]
        used, its_codes = np.unique(codes[span], return_inverse=True)
        yield WordUsages(
            word=word,
            rows=its_rows,
            sentences=sentences[span].astype(np.int64),
            annotations=[annotations[code] for code in used],
            codes=its_codes,
            has_confident_tag=has_confident_tag[span],
            vectors_at=vectors_at,
        )


def _is_held(space: VectorSpace, rows: Rows) -> bool:
    return len(rows) * space.width <= _VALUES_AT_ONCE


def _reader(space: VectorSpace, rows: Rows) -> Callable[[Rows], Vectors]:
    def read(places: Rows) -> Vectors:
        checkpoint()
        return space.vectors(rows[places])

    return read


def _read_annotations(snapshot: Snapshot, rows: Rows) -> tuple[list[Annotation], Rows, Mask]:
    """Return the distinct annotations, each row's place among them, and the confident tags."""
    codes = np.zeros(len(rows), np.int64)
    if not snapshot.labelled and not snapshot.tagged:
        return [Annotation()], codes, np.zeros(len(rows), np.bool_)

    table = snapshot.table(rows, [*_ANNOTATION_FIELDS, "fit", "confidence"], _ANNOTATION_FIELDS)
    columns = [Coded.of(table[field]) for field in _ANNOTATION_FIELDS]
    for column in columns:
        pairs = codes * len(column.values) + column.codes
        _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
    values = [column.values.take(column.codes[firsts]).to_pylist() for column in columns]
    annotations = [Annotation(*fields) for fields in zip(*values, strict=True)]
    fits_well = _reaches(table["fit"], _CONFIDENT_FIT)
    return annotations, codes, fits_well & _reaches(table["confidence"], _CONFIDENT_SHARE)


def _reaches(column: pa.ChunkedArray, least: float) -> Mask:
    return np.asarray(column.fill_null(0).to_numpy() >= least)


_Key = tuple[str, str | None, str | None]  # a name, a headword and a definition


@dataclass(frozen=True, kw_only=True)
class NamedSense:
    """One sense of a word.

    Attributes:
        number: Its place by size in the whole store, from 1 for the largest.
        name: What it is shown as, which no other sense of the word shares.
        stored_name: Its label or tag as the store has it, or None for a cluster.
        source: Whether labels or tags gave it most of its usages, or it is a cluster.
        headword: The dictionary's word that it is a sense of, if it has tags.
        definition: The dictionary's definition, if it has tags.
        is_candidate: Whether it is a cluster of the usages tagged "none of these".
    """

    number: int = 0
    name: str = ""
    stored_name: str | None = None
    source: SenseSource
    headword: str | None = None
    definition: str | None = None
    is_candidate: bool = False


def known_senses(annotations: Sequence[Annotation], counts: Rows) -> tuple[list[NamedSense], Rows]:
    """Return the senses that labels and tags give, and each annotation's index in them, or -1.

    Tags are one sense only if their headwords and definitions agree too. A label belongs with the
    tags of its name, unless several senses have that name and the usage's own tag does not decide.
    `counts` has the usages of each annotation.
    """
    tags_by_name = defaultdict[str, set[_Key]](set)
    for annotation in annotations:
        if key := _key_of_tag(annotation):
            tags_by_name[key[0]].add(key)

    keys = [_key_of(annotation, tags_by_name) for annotation in annotations]
    lead_of_labels = Counter[_Key]()
    for annotation, key, count in zip(annotations, keys, counts.tolist(), strict=True):
        if key:
            lead_of_labels[key] += -count if annotation.label is None else count

    senses: list[NamedSense] = []
    indices: dict[_Key | None, int] = {None: -1}
    for key in sorted(lead_of_labels, key=lambda key: [part or "" for part in key]):
        name, headword, definition = key
        source: SenseSource = "label" if lead_of_labels[key] >= 0 else "tag"
        indices[key] = len(senses)
        senses.append(
            NamedSense(
                name=name, stored_name=name, source=source, headword=headword, definition=definition
            )
        )
    return senses, np.array([indices[key] for key in keys])


def with_distinct_names(word: str, senses: Sequence[NamedSense]) -> tuple[NamedSense, ...]:
    """Call a nameless sense after the word and its number, and qualify the names that recur."""
    named = [replace(sense, name=sense.name or f"{word}.{sense.number}") for sense in senses]
    named = _qualified(named, lambda sense: sense.headword)
    named = _qualified(named, lambda sense: "cluster" if sense.source == "cluster" else None)
    return tuple(_qualified(named, lambda sense: f"sense {sense.number}"))


def _qualified(
    senses: Sequence[NamedSense], qualifier: Callable[[NamedSense], str | None]
) -> list[NamedSense]:
    """Add a qualifier to each name that senses with different qualifiers share."""
    qualifiers = defaultdict[str, set[str | None]](set)
    for sense in senses:
        qualifiers[sense.name].add(qualifier(sense))
    return [
        replace(sense, name=f"{sense.name} ({qualifier(sense)})")
        if len(qualifiers[sense.name]) > 1 and qualifier(sense)
        else sense
        for sense in senses
    ]


def _key_of_tag(annotation: Annotation) -> _Key | None:
    if annotation.tag is None or annotation.tag == NONE_OF_THESE:
        return None
    return annotation.tag, annotation.headword, annotation.definition


def _key_of(annotation: Annotation, tags_by_name: dict[str, set[_Key]]) -> _Key | None:
    of_tag = _key_of_tag(annotation)
    if annotation.label is None or (of_tag and annotation.tag == annotation.label):
        return of_tag
    namesakes = tags_by_name.get(annotation.label, set())
    return next(iter(namesakes)) if len(namesakes) == 1 else (annotation.label, None, None)


_FEWEST_EXAMPLES = 3  # that a sense needs to take in others
_MOST_EXCESS = 1.25  # of the squared distances, over those expected of the sense's own usages
_CLEAR_RATIO = 0.5  # of the squared distances to the nearest sense and the next


@dataclass(frozen=True)
class KnownSenses:
    """The senses that have enough usages to be recognised by.

    Attributes:
        indices: Which of all the senses these are.
        centres: Their means, in the shape (senses, axes).
        sizes: The usages that each mean is of.
        squares: The sum of those usages' squared distances from it.
    """

    indices: Rows
    centres: Vectors
    sizes: Rows
    squares: Doubles

    @classmethod
    def of(cls, senses: Iterable[Vectors]) -> "KnownSenses":
        """Summarise the vectors of each sense."""
        indices = []
        centres = []
        sizes = []
        squares = []
        for index, vectors in enumerate(senses):
            if len(vectors) >= _FEWEST_EXAMPLES:
                indices.append(index)
                centres.append(vectors.mean(axis=0))
                sizes.append(len(vectors))
                squares.append(_sum_of_squares(vectors))
        return cls(np.array(indices), np.array(centres), np.array(sizes), np.array(squares))

    def describe(self, cluster: Vectors) -> bool:
        """Say whether a cluster's usages are as near to these senses as their own would be.

        A new usage of a sense lies at an expected squared distance of v (1 + 1/n) from the mean of
        n others. The variance v is pooled over the sense and the cluster, as either may be small.
        """
        if not len(self.indices) or not len(cluster):
            return False
        distances = self._squared_distances(cluster)
        variances = (self.squares + _sum_of_squares(cluster)) / (self.sizes + len(cluster) - 2)
        expected = (variances * (1 + 1 / self.sizes))[distances.argmin(axis=1)]
        return bool(distances.min(axis=1).sum() <= _MOST_EXCESS * expected.sum())

    def assign(self, vectors: Vectors) -> tuple[Rows, Mask]:
        """Return the nearest sense of each vector, and whether it is clearly the nearest."""
        distances = self._squared_distances(vectors)
        ranked = np.sort(distances, axis=1)
        runner_up = ranked[:, 1] if len(self.indices) > 1 else np.inf
        return self.indices[distances.argmin(axis=1)], ranked[:, 0] <= _CLEAR_RATIO * runner_up

    def _squared_distances(self, vectors: Vectors) -> Doubles:
        """Return an array of shape (usages, senses)."""
        return np.stack([((vectors - centre) ** 2).sum(axis=1) for centre in self.centres], axis=1)


def _sum_of_squares(vectors: Vectors) -> float:
    return float(((vectors - vectors.mean(axis=0)) ** 2).sum())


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
