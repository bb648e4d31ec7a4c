"""A word's senses, from all of its usages: by label, or else by tag, or else by cluster.

The senses depend on no period or subset, so `wire.2` is the same wherever it is shown.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from polyseme.query.distances import normalise_if_cosine
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER, fit_clusters, fitted_places
from polyseme.query.subsets import Coded, sentence_hashes
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace, batches
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Metric, Rows, SenseSource, Vectors

# A tag is confident if it reaches both.
_CONFIDENT_FIT = 0.5
_CONFIDENT_SHARE = 0.8

_FEWEST_EXAMPLES = 3  # that a sense needs to take in others
_MOST_EXCESS = 1.25  # of the squared distances, over those expected of the sense's own usages
_CLEAR_RATIO = 0.5  # of the squared distances to the nearest sense and the next
_MOST_COMPARED = 5000  # of a sense, for its centre and its most typical usages

_USAGES_AT_ONCE = 4096
_VALUES_AT_ONCE = 1 << 22  # a word that has more is not held, but read as it is needed
_RECENT_WORDS = 8  # whose senses a snapshot keeps

_Identity = tuple[str, str | None, str | None]  # a name, a headword and a definition


class Basis(IntEnum):
    """Why a usage is in its sense."""

    LABEL = 0
    TAG = 1
    CLUSTER = 2
    INFERRED = 3  # it has neither label nor tag, but is like the usages that have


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
        weights: How many of the text's usages each stands for. It is 0 outside the word's core,
            the sample that clusters are fitted on and numbered by.
        vectors_at: Returns the vectors at some places.
    """

    word: str
    rows: Rows
    sentences: Rows
    annotations: Sequence[Annotation]
    codes: Rows
    has_confident_tag: Mask
    weights: Doubles
    vectors_at: Callable[[Rows], Vectors]

    @property
    def is_core(self) -> Mask:
        """Whether each usage is in the word's core."""
        return self.weights > 0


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

    def points(self, places: Rows) -> Vectors:
        """Return the vectors at some places, of unit length if the metric is cosine."""
        return normalise_if_cosine(self.usages.vectors_at(places), self.metric)

    def typical_first(self, places: Rows) -> Rows:
        """Order usages of one sense by their distance from their mean, the confident ones first.

        Each sentence comes once. Of very many, only a sample comes: those with the lowest hashes.
        """
        _, first_of_sentence = np.unique(self.usages.sentences[places], return_index=True)
        distinct = places[first_of_sentence[:_MOST_COMPARED]]
        if not len(distinct):
            return distinct
        points = self.points(distinct)
        distances = np.linalg.norm(points - points.mean(axis=0), axis=1)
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
        """Return the senses of one word, given the stored words that count as it.

        The snapshot keeps those of the latest words, so the arrays must not be changed.
        """
        recent: dict[Hashable, WordSenses] = self.space.snapshot.memoised("recent senses", dict)
        view = self.space.spec.name, self.space.spec.method
        fair = self.space.snapshot.fair
        sample = hash((fair.rows.tobytes(), fair.weights.tobytes()))
        settings = self.metric, self.seed, self.count, self.clusters_only
        key = word, tuple(forms), view, sample, settings
        found = recent.pop(key, None) or next(self.of_words({word: forms}))
        if _is_held(self.space, found.usages.rows):
            recent[key] = found
            for oldest in list(recent)[:-_RECENT_WORDS]:
                recent.pop(oldest, None)  # which another thread may have done
        return found

    def of_words(self, forms: Mapping[str, Sequence[str]]) -> Iterator[WordSenses]:
        """Yield the senses of each word, in order. Many words are read at once."""
        group = self.by_cluster if self.clusters_only or self.count else self._by_annotation
        vocabulary = self.space.snapshot.vocabulary
        rows_by_word = ((word, vocabulary.runs([each]).rows()[0]) for word, each in forms.items())
        for batch in batches(rows_by_word, _VALUES_AT_ONCE // self.space.width):
            yield from map(group, _read_words(self.space, batch))

    def by_cluster(self, usages: WordUsages) -> WordSenses:
        """Return the senses that a word would have without its labels and tags."""
        count = len(usages.rows)
        bases = np.full(count, Basis.CLUSTER)
        draft = WordSenses(
            usages, (), np.full(count, -1), bases, np.zeros(count, bool), self.metric
        )
        return _numbered(self._with_clusters(draft, np.arange(count)))

    def _by_annotation(self, usages: WordUsages) -> WordSenses:
        """Give each usage a sense: its label, or else its tag, or else a cluster.

        The usages tagged "none of these" are clustered among themselves, as candidates for new
        senses. So are those with neither label nor tag, and each of their clusters then joins the
        senses found before if it is like them.
        """
        codes = usages.codes
        has_label = np.array([each.label is not None for each in usages.annotations])[codes]
        is_unknown = np.array([each.tag == NONE_OF_THESE for each in usages.annotations])[codes]
        senses, index_of_annotation = _annotated_senses(usages.annotations, np.bincount(codes))
        indices = index_of_annotation[codes]
        bases = np.select([has_label, indices >= 0], [Basis.LABEL, Basis.TAG], Basis.CLUSTER)
        is_confident = (indices >= 0) & (has_label | usages.has_confident_tag)
        draft = WordSenses(usages, senses, indices, bases, is_confident, self.metric)

        unknown = np.flatnonzero(is_unknown & ~has_label)
        draft = self._with_clusters(draft, unknown, are_candidates=True)
        known_count = len(draft.senses)
        draft = self._with_clusters(draft, draft.members(-1))
        if 0 < known_count < len(draft.senses):
            _join_known_senses(draft, known_count)
        return _numbered(draft)

    def _with_clusters(
        self, draft: WordSenses, places: Rows, are_candidates: bool = False
    ) -> WordSenses:
        """Add a sense for each cluster of the usages at `places`, whose index is -1 until then."""
        if not len(places):
            return draft
        usages = draft.usages
        first = len(draft.senses)
        draft.indices[places] = first
        core = places[usages.is_core[places]]
        if len(core) >= FEWEST_TO_CLUSTER:
            drawn = core[
                fitted_places(self.space, usages.rows[core], self.seed, usages.sentences[core])
            ]
            sample = usages.vectors_at(drawn)
            clusters = fit_clusters(self.space, sample, self.metric, self.seed, self.count)
            for block in in_blocks(places, _USAGES_AT_ONCE):
                labels, draft.is_confident[block] = clusters.assign(usages.vectors_at(block))
                draft.indices[block] += labels
        count = draft.indices[places].max() + 1 - first
        added = (NamedSense(source="cluster", is_candidate=are_candidates),) * int(count)
        return replace(draft, senses=draft.senses + added)


def has_labels_or_tags(snapshot: Snapshot, forms: Sequence[str]) -> bool:
    """Say whether any usage of a word's stored `forms` has a label or a tag."""
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    annotations, _, _ = _read_annotations(snapshot, rows)
    return annotations != [Annotation()]


def _read_words(space: VectorSpace, batch: Sequence[tuple[str, Rows]]) -> Iterator[WordUsages]:
    checkpoint()
    rows = np.concatenate([its_rows for _, its_rows in batch])
    sentences = sentence_hashes(space.snapshot.table(rows, ["digest", "start"]))
    annotations, codes, has_confident_tag = _read_annotations(space.snapshot, rows)
    is_held = np.concatenate([np.full(len(each), _is_held(space, each)) for _, each in batch])
    held = space.vectors(rows[is_held])
    weights = space.snapshot.fair.weights_of(rows)

    start = 0
    for word, its_rows in batch:
        span = slice(start, start + len(its_rows))
        start = span.stop
        vectors_at: Callable[[Rows], Vectors] = partial(_read_vectors, space, its_rows)
        if _is_held(space, its_rows):
            vectors_at = held[: len(its_rows)].__getitem__
            held = held[len(its_rows) :]
        used, its_codes = np.unique(codes[span], return_inverse=True)
        yield WordUsages(
            word=word,
            rows=its_rows,
            sentences=sentences[span],
            annotations=[annotations[code] for code in used],
            codes=its_codes,
            has_confident_tag=has_confident_tag[span],
            weights=weights[span] if weights[span].any() else np.ones(len(its_rows)),
            vectors_at=vectors_at,
        )


def _is_held(space: VectorSpace, rows: Rows) -> bool:
    return len(rows) * space.width <= _VALUES_AT_ONCE


def _read_vectors(space: VectorSpace, rows: Rows, places: Rows) -> Vectors:
    checkpoint()
    return space.vectors(rows[places])


def _read_annotations(snapshot: Snapshot, rows: Rows) -> tuple[list[Annotation], Rows, Mask]:
    """Return the distinct annotations, each row's place among them, and the confident tags."""
    codes = np.zeros(len(rows), np.int64)
    if not snapshot.labelled and not snapshot.tagged:
        return [Annotation()], codes, np.zeros(len(rows), np.bool_)

    fields = ["sense", "tag", "headword", "definition"]
    table = snapshot.table(rows, [*fields, "fit", "confidence"], fields)
    columns = [Coded.of(table[field]) for field in fields]
    for column in columns:
        pairs = codes * len(column.values) + column.codes
        _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
    values = [column.values.take(column.codes[firsts]).to_pylist() for column in columns]
    fits, shares = (table[name].fill_null(0).to_numpy() for name in ("fit", "confidence"))
    is_confident = (fits >= _CONFIDENT_FIT) & (shares >= _CONFIDENT_SHARE)
    return list(map(Annotation, *values)), codes, is_confident


def _annotated_senses(
    annotations: Sequence[Annotation], counts: Rows
) -> tuple[tuple[NamedSense, ...], Rows]:
    """Return the senses that labels and tags give, and each annotation's index in them, or -1.

    Tags are one sense only if their headwords and definitions agree too. A label belongs with the
    tags of its name, unless several senses have that name and the usage's own tag does not decide.
    `counts` has the usages of each annotation.
    """
    keys: list[_Identity | None] = [
        None if tag is None or tag == NONE_OF_THESE else (tag, headword, definition)
        for _, tag, headword, definition in annotations
    ]
    tags = set(filter(None, keys))
    lead_of_labels = Counter[_Identity]()
    for place, (annotation, count) in enumerate(zip(annotations, counts.tolist(), strict=True)):
        label = annotation.label
        if label is not None and not (keys[place] and annotation.tag == label):
            namesakes = [key for key in tags if key[0] == label]
            keys[place] = namesakes[0] if len(namesakes) == 1 else (label, None, None)
        if key := keys[place]:
            lead_of_labels[key] += -count if label is None else count

    in_order = sorted(lead_of_labels, key=lambda key: [part or "" for part in key])
    senses = tuple(
        NamedSense(
            name=name,
            stored_name=name,
            source="label" if lead_of_labels[name, headword, definition] >= 0 else "tag",
            headword=headword,
            definition=definition,
        )
        for name, headword, definition in in_order
    )
    indices = {key: index for index, key in enumerate(in_order)}
    return senses, np.array([indices[key] if key else -1 for key in keys])


def _join_known_senses(draft: WordSenses, known_count: int) -> None:
    """Hand each later cluster that the first senses describe well over to them, usage by usage.

    A handful of labels must not lend their name to usages that are unlike them. So the question is
    put for a whole cluster: do the known senses describe it about as well as it does itself?

    A new usage of a sense lies at an expected squared distance of v (1 + 1/n) from the mean of n
    others. The variance v is pooled over the sense and the cluster, as either may be small.

    Usages that were encoded after the core was tagged have too few of it to be clustered. They are
    like those that were tagged, and join the known senses without that question.
    """
    is_core = draft.usages.is_core
    of_core = is_core[draft.indices >= known_count]
    are_later = of_core.sum() < FEWEST_TO_CLUSTER <= (~of_core).sum()

    def sample_of(index: int) -> Vectors:
        places = draft.members(index)
        if is_core[places].sum() >= _FEWEST_EXAMPLES:
            places = places[is_core[places]]
        return draft.points(places[:: len(places) // _MOST_COMPARED + 1])

    summaries = [
        (index, sample.mean(axis=0), len(sample), _sum_of_squares(sample))
        for index, sample in enumerate(map(sample_of, range(known_count)))
        if len(sample) >= _FEWEST_EXAMPLES
    ]
    if not summaries:
        return
    known, centres, sizes, squares = map(np.array, zip(*summaries, strict=True))

    def squared_distances(points: Vectors) -> Doubles:
        return np.stack([((points - centre) ** 2).sum(axis=1) for centre in centres], axis=1)

    for index in range(known_count, len(draft.senses)):
        if not len(cluster := sample_of(index)):
            continue
        distances = squared_distances(cluster)
        variances = (squares + _sum_of_squares(cluster)) / (sizes + len(cluster) - 2)
        expected = (variances * (1 + 1 / sizes))[distances.argmin(axis=1)]
        members = draft.members(index)
        if are_later:
            draft.is_confident[members] = True  # as far as no cluster can doubt it
        elif distances.min(axis=1).sum() > _MOST_EXCESS * expected.sum():
            continue
        for block in in_blocks(members, _USAGES_AT_ONCE):
            distances = squared_distances(draft.points(block))
            ranked = np.sort(distances, axis=1)
            runner_up = ranked[:, 1] if len(known) > 1 else np.inf
            draft.indices[block] = known[distances.argmin(axis=1)]
            draft.bases[block] = Basis.INFERRED
            draft.is_confident[block] &= ranked[:, 0] <= _CLEAR_RATIO * runner_up


def _sum_of_squares(vectors: Vectors) -> float:
    return float(((vectors - vectors.mean(axis=0)) ** 2).sum())


def _numbered(draft: WordSenses) -> WordSenses:
    """Number the senses by size, without the empty ones, and give each a name of its own."""
    sizes = np.bincount(draft.indices, minlength=len(draft.senses))
    in_text = np.bincount(draft.indices, draft.usages.weights, len(draft.senses))
    largest_first = np.lexsort([sizes == 0, -in_text])
    kept = [draft.senses[index] for index in largest_first[: np.count_nonzero(sizes)]]
    senses = [
        replace(sense, number=number, name=sense.name or f"{draft.usages.word}.{number}")
        for number, sense in enumerate(kept, start=1)
    ]
    senses = _qualified(senses, lambda sense: sense.headword)
    senses = _qualified(senses, lambda sense: "cluster" if sense.source == "cluster" else None)
    senses = _qualified(senses, lambda sense: f"sense {sense.number}")
    return replace(draft, senses=tuple(senses), indices=np.argsort(largest_first)[draft.indices])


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
