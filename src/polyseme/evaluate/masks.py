"""What sense masks do to the senses: the analyses of the SWT paper's section 4.5.

Throughout, `kept` has a row for each frequent sense, and is True for the axes that its mask keeps.
"""

from itertools import combinations

import numpy as np

from polyseme.compress.methods import DIRECT, SWT
from polyseme.compress.swt import weigh_senses
from polyseme.evaluate.task import defined, spearman
from polyseme.query.distances import unit
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.results.evaluation import FREQUENT_USAGES, MaskAnalysis, SensePicture
from polyseme.runtime.progress import Progress
from polyseme.store.space import VectorSpace, labelled_usages
from polyseme.store.vectors import Masks
from polyseme.types import Doubles, Mask, Rows, SenseKey, Solver, Vectors

_MOST_PICTURED_SENSES = 20
_FEWEST_SENSES = 3  # for a picture in two dimensions, or for a correlation over pairs of senses


class FrequentSenses:
    """The senses of a view's masks that have enough usages to measure, most frequent first.

    Usages at the `excluded` rows are not counted or read.
    """

    def __init__(self, space: VectorSpace, masks: Masks, excluded: Rows) -> None:
        self._space = space
        self._masks = masks
        self._word_classes: dict[SenseKey, str | None] = {}
        rows: dict[SenseKey, Rows] = {}
        words = sorted({word for word, _ in masks.senses})
        for labelled in labelled_usages(space.snapshot, words, excluded):
            rows |= labelled.by_sense()
            for sense, word_class in zip(labelled.senses, labelled.classes, strict=True):
                self._word_classes[labelled.word, sense] = word_class

        frequent = [sense for sense in masks.senses if len(rows.get(sense, ())) > FREQUENT_USAGES]
        frequent.sort(key=lambda sense: len(rows[sense]), reverse=True)
        self._rows = {sense: rows[sense] for sense in frequent}

    def analyse(self, wordnet: WordNet | None, discarded_only_score: float | None) -> MaskAnalysis:
        """Measure what the masks do. The F1 of the discarded axes is the task's to measure."""
        senses = list(self._rows)
        kept = self._masks.of(senses)
        masked_counts = (~kept).sum(axis=1).tolist()
        return MaskAnalysis(
            view=self._space.spec.name,
            frequent_senses=len(senses),
            cosine=self._within_sense_cosines(self._rows, kept),
            held_out_cosine=self._held_out_cosines(kept),
            path_correlation={
                "unmasked": self._path_correlation(wordnet, np.ones_like(kept)),
                "masked": self._path_correlation(wordnet, kept),
            },
            masked_by_pos=self._masked_by_word_class(),
            masked_by_sense=dict(zip(_names(senses), masked_counts, strict=True)),
            discarded_only_score=discarded_only_score,
        )

    def picture(self) -> SensePicture | None:
        """Place a sample of the commonest senses' usages in a plane, unmasked and masked.

        Returns None if the senses are too few, or their vectors too alike, to span a plane.
        """
        senses = list(self._rows)[:_MOST_PICTURED_SENSES]
        if len(senses) < _FEWEST_SENSES:
            return None
        rng = np.random.default_rng(0)
        samples = [rng.permutation(self._rows[sense])[:FREQUENT_USAGES] for sense in senses]
        vectors = self._space.vectors(np.concatenate(samples))
        labels = np.arange(len(senses)).repeat(FREQUENT_USAGES)

        unmasked = _discriminant_plane(vectors, labels)
        masked = _discriminant_plane(vectors * self._masks.of(senses)[labels], labels)
        if unmasked is None or masked is None:
            return None
        points = {"unmasked": unmasked, self._space.spec.name: masked}
        return SensePicture(senses=_names(senses), labels=labels, points=points)

    def _masked_by_word_class(self) -> dict[str, float]:
        """Return the mean number of masked axes, over all senses and not only the frequent."""
        masked_counts = (~self._masks.kept).sum(axis=1)
        classes = np.array([self._word_classes.get(sense) or "" for sense in self._masks.senses])
        names = sorted(set(classes.tolist()) - {""})
        return {name: float(masked_counts[classes == name].mean()) for name in names}

    def _within_sense_cosines(
        self, rows: dict[SenseKey, Rows], kept: Mask
    ) -> dict[str, float | None]:
        """Return the mean cosine within a sense: with no masks, these, and these shuffled."""
        variants = {
            "unmasked": np.ones_like(kept),
            "masked": kept,
            "random": np.random.default_rng(0).permuted(kept, axis=1),
        }
        if not rows:
            return dict.fromkeys(variants)
        cosines = []  # senses by variants
        for position, vectors in self._space.grouped(enumerate(rows.values())):
            masks = [variant[position] for variant in variants.values()]
            cosines.append([_mean_pairwise_cosine(vectors * mask) for mask in masks])
        means = np.mean(cosines, axis=0).tolist()
        return dict(zip(variants, means, strict=True))

    def _held_out_cosines(self, kept: Mask) -> dict[str, float | None]:
        """Train masks of these sizes on the first half of each sense, and measure the rest."""
        training = {}
        held_out = {}
        for sense, rows in self._rows.items():
            training[sense], held_out[sense] = np.array_split(rows, 2)
        solver: Solver = "direct" if self._space.spec.method == DIRECT else "paper"
        method = SWT(threshold=0, solver=solver)  # the threshold plays no part in the weights
        weights = weigh_senses(self._space, training, method, Progress(False))
        sizes = kept.sum(axis=1, keepdims=True)
        return self._within_sense_cosines(held_out, weights.ranks() < sizes)

    def _path_correlation(self, wordnet: WordNet | None, kept: Mask) -> float | None:
        """Correlate the cosine of two senses' means with their path similarity in WordNet."""
        if wordnet is None or len(self._rows) < _FEWEST_SENSES:
            return None
        means = [vectors.mean(axis=0) for _, vectors in self._space.grouped(self._rows.items())]
        directions = unit(np.stack(means) * kept)
        names = _names(list(self._rows))

        cosines = []
        similarities = []
        for first, second in combinations(range(len(names)), 2):
            similarity = wordnet.path_similarity(names[first], names[second])
            if similarity is not None:
                cosines.append(directions[first] @ directions[second])
                similarities.append(similarity)
        if not cosines:
            return None
        return defined(spearman(np.array(cosines, np.float64), np.array(similarities)))


def _names(senses: list[SenseKey]) -> list[str]:
    return [name for _, name in senses]


def _mean_pairwise_cosine(vectors: Vectors) -> float:
    """Return the mean cosine between two different vectors, without going through the pairs.

    If s is the sum of the n unit vectors, s . s sums the cosines of all n^2 ordered pairs, of
    which the n of a vector with itself are 1. So the mean is (s . s - n) / (n (n - 1)).
    """
    total = unit(vectors).sum(axis=0, dtype=np.float64)
    count = len(vectors)
    return float((total @ total - count) / (count * (count - 1)))


def _discriminant_plane(vectors: Vectors, labels: Rows) -> Doubles | None:
    """Return the vectors' first two linear discriminants, or None if they have fewer."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import

    # The method divides by the spread within the senses, which copies of one sentence lack.
    if len(np.unique(vectors, axis=0)) <= len(np.unique(labels)):
        return None
    points: Doubles = LinearDiscriminantAnalysis().fit_transform(vectors, labels)
    return points[:, :2].copy() if points.shape[1] >= 2 else None
