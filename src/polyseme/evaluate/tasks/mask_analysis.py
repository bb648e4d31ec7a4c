"""What sense masks do to the senses: the analyses of the SWT paper's section 4.5."""

from itertools import combinations

import numpy as np

from polyseme.compress.masking import weigh_senses
from polyseme.compress.methods import DIRECT, SWT
from polyseme.evaluate.measures import defined, spearman
from polyseme.query.backend import unit
from polyseme.query.senses.wordnet import WordNet
from polyseme.results.evaluation import MaskAnalysis
from polyseme.results.plots import SensePicture
from polyseme.runtime.progress import Progress
from polyseme.store.labelled import labelled_usages
from polyseme.store.masks import Masks
from polyseme.store.space import VectorSpace
from polyseme.types import Mask, Rows, SenseKey, Vectors

FREQUENT = 100  # a sense needs more usages than this
_PICTURED_SENSES = 20


class FrequentSenses:
    """The senses of a view's masks that have enough usages to measure, most frequent first."""

    def __init__(self, space: VectorSpace, masks: Masks, excluded: Rows) -> None:
        self._space, self._masks = space, masks
        self._classes: dict[SenseKey, str | None] = {}
        rows: dict[SenseKey, Rows] = {}
        for found in labelled_usages(
            space.snapshot, sorted({w for w, _ in masks.senses}), excluded
        ):
            rows |= found.by_sense()
            self._classes |= {
                (found.word, s): c for s, c in zip(found.senses, found.classes, strict=True)
            }
        ordered = sorted(masks.senses, key=lambda sense: -len(rows.get(sense, ())))
        self.rows = {sense: rows[sense] for sense in ordered if len(rows.get(sense, ())) > FREQUENT}

    def analyse(self, wordnet: WordNet | None, discarded_only: float | None) -> MaskAnalysis:
        senses, masks = list(self.rows), self._masks
        kept, masked = masks.of(senses), (~masks.kept).sum(axis=1)
        classes = np.array([self._classes.get(sense) or "" for sense in masks.senses])
        before, after = (self._path_correlation(wordnet, use) for use in (np.ones_like(kept), kept))
        return MaskAnalysis(
            view=self._space.spec.name,
            frequent_senses=len(senses),
            cosine=self._cosines(self.rows, kept),
            held_out_cosine=self._held_out_cosines(kept),
            path_correlation={"unmasked": before, "masked": after},
            masked_by_pos={
                str(c): float(masked[classes == c].mean()) for c in np.unique(classes) if c
            },
            masked_by_sense={
                s: int((~own).sum()) for (_, s), own in zip(senses, kept, strict=True)
            },
            discarded_only_score=discarded_only,
        )

    def picture(self) -> SensePicture | None:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        senses = list(self.rows)[:_PICTURED_SENSES]
        if len(senses) < 3:
            return None
        rng = np.random.default_rng(0)
        rows = np.concatenate([rng.permutation(self.rows[sense])[:FREQUENT] for sense in senses])
        vectors, labels = self._space.vectors(rows), np.arange(len(senses)).repeat(FREQUENT)
        both = {
            "unmasked": vectors,
            self._space.spec.name: vectors * self._masks.of(senses)[labels],
        }
        lda = LinearDiscriminantAnalysis(n_components=2)
        points = {name: lda.fit_transform(own, labels) for name, own in both.items()}
        return SensePicture([sense for _, sense in senses], labels, points)

    def _cosines(self, rows: dict[SenseKey, Rows], kept: Mask) -> dict[str, float | None]:
        """The mean within-sense cosine, with these masks and with random ones of their size."""
        masks = {"unmasked": np.ones_like(kept), "masked": kept}
        masks["random"] = np.random.default_rng(0).permuted(kept, axis=1)
        values = [
            [_within_cosine(vectors * use[number]) for use in masks.values()]
            for number, vectors in self._space.grouped(enumerate(rows.values()))
        ]
        means = np.mean(values, axis=0).tolist() if values else [None] * len(masks)
        return dict(zip(masks, means, strict=True))

    def _held_out_cosines(self, kept: Mask) -> dict[str, float | None]:
        """Masks of the same size, trained on the first half of each sense and tried on the rest."""
        first, rest = (
            {s: np.array_split(rows, 2)[n] for s, rows in self.rows.items()} for n in (0, 1)
        )
        method = SWT(threshold=0, solver="direct" if self._space.spec.method == DIRECT else "paper")
        weights = weigh_senses(self._space, first, method, Progress(False))
        return self._cosines(rest, weights.ranks() < kept.sum(axis=1, keepdims=True))

    def _path_correlation(self, wordnet: WordNet | None, kept: Mask) -> float | None:
        if wordnet is None or len(self.rows) < 3:
            return None
        means = np.stack([own.mean(axis=0) for _, own in self._space.grouped(self.rows.items())])
        means, keys = unit(means * kept), [sense for _, sense in self.rows]
        pairs = [
            (means[i] @ means[j], similarity)
            for i, j in combinations(range(len(keys)), 2)
            if (similarity := wordnet.path_similarity(keys[i], keys[j])) is not None
        ]
        return defined(spearman(*np.array(pairs).T)) if pairs else None


def _within_cosine(vectors: Vectors) -> float:
    total, count = unit(vectors).sum(axis=0, dtype=np.float64), len(vectors)
    return float((total @ total - count) / (count * (count - 1)))
