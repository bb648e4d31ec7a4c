"""What training asks of the sense axes, and how each demand is scored on held-out examples.

All compare by cosine. A loss is the mean over the first 32 axes, the first 64 and so on, so that
the leading axes serve by themselves (nested, or Matryoshka, representations).
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

from polyseme.store.tower import COSINE_SCALE
from polyseme.train.heads import as_array
from polyseme.train.inventory import UNLABELLED, Inventory
from polyseme.types import Mask, Rows, Vectors

SMALLEST_SIZE = 32  # axes. Scores are taken at this size.

_OTHER_WORDS_WEIGHTS = (0.2, 0.2, 0.2)  # at 32 axes, 64 and 128
_FREQUENCY_EXPONENT = -0.4  # without it, a word's commonest sense wins too often
_PAIR_MARGIN = 0.5
_TEACHER_WEIGHT = 8
_SCORED_AT_ONCE = 1024


def _nested_sizes(axes: int) -> list[int]:
    sizes = [min(SMALLEST_SIZE, axes)]
    while sizes[-1] < axes:
        sizes.append(min(2 * sizes[-1], axes))
    return sizes


def _nested_distances(first: Tensor, second: Tensor) -> Tensor:
    """Return the cosine distances of two sets' matching rows, in the shape (sizes, rows)."""
    sizes = _nested_sizes(first.shape[1])
    return 1 - torch.stack([cosine_similarity(first[:, :n], second[:, :n]) for n in sizes])


class Objective(nn.Module, ABC):
    """One term of the loss. Its methods take vectors in the sense axes, and their rows."""

    measure: str  # the name of its score

    @abstractmethod
    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        """Return the loss of a batch."""

    @abstractmethod
    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        """Return a score of at most 1, or None if these examples can't give one."""


class TellSenses(Objective):
    """A usage should lie nearer to its sense than to the word's other senses.

    The loss is a softmax cross-entropy over the word's senses, plus a share of that over all the
    senses in the batch. The score is the accuracy on words that have several senses.
    """

    measure = "accuracy"

    def __init__(
        self,
        inventory: Inventory,
        place_senses: nn.Module,
        trained_on: Mask,
        other_words_weights: Sequence[float] = _OTHER_WORDS_WEIGHTS,
        frequency_exponent: float = _FREQUENCY_EXPONENT,
    ) -> None:
        """`place_senses` maps the numbers of senses to the sense axes."""
        super().__init__()
        self.place_senses = place_senses
        self._inventory = inventory
        self._other_words_weights = other_words_weights
        is_labelled = inventory.senses != UNLABELLED
        senses = inventory.senses[is_labelled & trained_on]
        counts = np.bincount(senses, minlength=inventory.size)
        weights = np.maximum(counts, 1) ** frequency_exponent
        self._weights = (weights / weights[senses].mean()).astype(np.float32)

    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        places = np.flatnonzero(self._inventory.senses[rows] != UNLABELLED)
        if len(places) == 0:
            return vectors.new_zeros(())
        usages = vectors[places]
        senses, is_candidate, gold = self._batch_senses(rows[places], vectors.device)
        losses = []
        sizes = _nested_sizes(vectors.shape[1])
        for size, other_words_weight in zip(sizes, self._other_words_weights, strict=False):
            logits = _logits(usages, senses, size)
            of_the_word = logits.masked_fill(~is_candidate, -torch.inf)
            within_word = cross_entropy(of_the_word, gold, reduction="none")
            across_words = cross_entropy(logits, gold, reduction="none")
            losses.append(within_word + other_words_weight * across_words)
        weights = vectors.new_tensor(self._weights[self._inventory.senses[rows[places]]])
        return (torch.stack(losses) * weights).mean()

    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        ambiguous = np.flatnonzero(self._inventory.is_ambiguous[rows])
        correct = 0
        for start in range(0, len(ambiguous), _SCORED_AT_ONCE):
            places = ambiguous[start : start + _SCORED_AT_ONCE]
            senses, is_candidate, gold = self._batch_senses(rows[places], vectors.device)
            logits = _logits(vectors[places], senses, SMALLEST_SIZE)
            chosen = logits.masked_fill(~is_candidate, -torch.inf).argmax(dim=1)
            correct += int((chosen == gold).sum())
        return correct / len(ambiguous) if len(ambiguous) else None

    def _batch_senses(self, rows: Rows, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """Gather the senses of the rows' words.

        Returns:
            Their vectors, as (senses, axes). Which are each row's candidates, as (rows, senses).
            And the place among them of each row's own.
        """
        candidates = [self._inventory.candidates[row] for row in rows]
        senses, columns = np.unique(np.concatenate(candidates), return_inverse=True)
        owners = np.repeat(np.arange(len(rows)), [len(of_row) for of_row in candidates])
        is_candidate = np.zeros((len(rows), len(senses)), np.bool_)
        is_candidate[owners, columns] = True
        gold = np.searchsorted(senses, self._inventory.senses[rows])
        return (
            self.place_senses(torch.tensor(senses, device=device)),
            torch.tensor(is_candidate, device=device),
            torch.tensor(gold, device=device),
        )


def _logits(usages: Tensor, senses: Tensor, size: int) -> Tensor:
    return COSINE_SCALE * normalize(usages[:, :size]) @ normalize(senses[:, :size]).T


class TellPairs(Objective):
    """The contrastive loss that XL-LEXEME was trained with. The score is the AUC.

    For a pair at the cosine distance d, it is d^2 if both have one sense, else max(0, 0.5 - d)^2.
    """

    measure = "auc"

    def __init__(self, same: Sequence[bool]) -> None:
        super().__init__()
        self._same = np.array(same)

    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        distances, same = self._distances(vectors, rows)
        is_same = torch.tensor(same, device=vectors.device)
        return torch.where(is_same, distances, (_PAIR_MARGIN - distances).relu()).square().mean()

    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        from sklearn.metrics import roc_auc_score

        distances, same = self._distances(vectors, rows)
        if same.all() or not same.any():
            return None
        return float(roc_auc_score(same, -as_array(distances[0])))

    def _distances(self, vectors: Tensor, rows: Rows) -> tuple[Tensor, Mask]:
        """Return each pair's nested distances and its label. `rows` must hold whole pairs."""
        first, second = np.argsort(rows).reshape(-1, 2).T
        return _nested_distances(vectors[first], vectors[second]), self._same[rows[first] // 2]


class FollowTeacher(Objective):
    """Distillation: a usage should lie where a teacher puts it. The score is the mean cosine."""

    measure = "cosine"

    def __init__(self, taught: Vectors) -> None:
        super().__init__()
        self._taught = taught

    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        distances = _nested_distances(vectors, vectors.new_tensor(self._taught[rows]))
        return _TEACHER_WEIGHT * distances.mean()

    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        distances = _nested_distances(vectors, vectors.new_tensor(self._taught[rows]))
        return 1 - float(distances[0].mean())


class Objectives(nn.Module):
    """The terms of a run. Their losses add up, and the first gives the run's score."""

    def __init__(self, terms: Sequence[Objective]) -> None:
        super().__init__()
        self._terms = terms
        self.modules_of_terms = nn.ModuleList(terms)
        self.measure = terms[0].measure

    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        """Return the loss of a batch."""
        return torch.stack([term.loss(vectors, rows) for term in self._terms]).sum()

    @torch.no_grad()
    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        """Return the first term's score, without dropout."""
        self.eval()
        score = self._terms[0].score(vectors, rows)
        self.train()
        return score
