"""What training asks of the sense axes, and its two stages: the heads alone, and then everything.

Every objective compares by cosine. Its loss is the mean over the first 32 axes, the first 64 and so
on, so that the leading axes serve by themselves (nested, or Matryoshka, representations).
"""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

from polyseme.errors import InputError, option
from polyseme.runtime.progress import Progress
from polyseme.store.axes import COSINE_SCALE
from polyseme.text.formatting import format_seconds, number
from polyseme.train.examples import UNLABELLED, Inventory
from polyseme.train.network import Batch, Network, as_array, encode_groups
from polyseme.types import Mask, Rows, Vectors

log = logging.getLogger(__name__)

_SMALLEST_SIZE = 32  # axes. Scores are taken at this size.

_CENTRED_SCALE = 5
_LEAST_SQUARE = 1e-4
_FREQUENCY_EXPONENT = -0.4  # without it, a word's commonest sense wins too often
_PAIR_MARGIN = 0.5
_TEACHER_WEIGHT = 8
_SCORED_AT_ONCE = 1024

HEAD_LEARNING_RATE = 2e-3
_HEAD_LEARNING_RATE_IN_TUNING = 5e-4
_WEIGHT_DECAY = 0.05
_WARM_UP_SHARE = 0.1  # of the steps
_FEWEST_WARM_UP_STEPS = 50  # Adam's first steps move every weight by the whole learning rate
_MOST_GRADIENT_NORM = 1.0

_HEAD_BATCH = 256
_HEAD_PASSES = 3
_HEAD_STEPS = (50, 2500)  # the fewest and the most

SECONDS_BETWEEN_CHECKPOINTS = 120
_STEPS_TO_ESTIMATE = 20
_TOLERATED_FALL = 0.02  # of the held-out score


class Objective(nn.Module, ABC):
    """One term of the loss. Its methods take vectors in the sense axes, and their rows."""

    measure: str  # the name of its score

    @abstractmethod
    def loss(self, vectors: Tensor, rows: Rows) -> Tensor:
        """Return the loss of a batch."""

    @abstractmethod
    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        """Return a score of at most 1, or None if these examples can't give one."""


@dataclass(frozen=True)
class ChoiceLoss:
    """A softmax cross-entropy over the senses of a usage's word, with shares of two others.

    Attributes:
        other_words: The share of that over all the senses in the batch, at 32 axes, 64 and 128.
        centred: The share of that over the word's senses, with their mean as the origin.
    """

    other_words: tuple[float, ...] = (0.2, 0.2, 0.2)
    centred: float = 0.0

    def __call__(
        self, usages: Tensor, senses: Tensor, is_candidate: Tensor, gold: Tensor
    ) -> Tensor:
        """Return each usage's loss, given its candidates and its own place among the senses."""

        def among_candidates(logits: Tensor) -> Tensor:
            masked = logits.masked_fill(~is_candidate, -torch.inf)
            return cross_entropy(masked, gold, reduction="none")

        losses = []
        for size, share in zip(_nested_sizes(usages.shape[1]), self.other_words, strict=False):
            logits = _logits(usages, senses, size)
            loss = among_candidates(logits) + share * cross_entropy(logits, gold, reduction="none")
            if self.centred:
                cosines = _centred_cosines(usages[:, :size], senses[:, :size], is_candidate)
                loss = loss + self.centred * among_candidates(_CENTRED_SCALE * cosines)
            losses.append(loss)
        return torch.stack(losses).mean(dim=0)


_USUAL_LOSS = ChoiceLoss()


class TellSenses(Objective):
    """A usage should lie nearer to its sense than to the word's other senses.

    The score is the accuracy on words that have several senses.
    """

    measure = "accuracy"

    def __init__(
        self,
        inventory: Inventory,
        place_senses: nn.Module,
        trained_on: Mask,
        choice_loss: ChoiceLoss = _USUAL_LOSS,
        frequency_exponent: float = _FREQUENCY_EXPONENT,
    ) -> None:
        """`place_senses` maps the numbers of senses to the sense axes."""
        super().__init__()
        self.place_senses = place_senses
        self._inventory = inventory
        self._choice_loss = choice_loss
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
        weights = vectors.new_tensor(self._weights[self._inventory.senses[rows[places]]])
        return (self._choice_loss(usages, senses, is_candidate, gold) * weights).mean()

    def score(self, vectors: Tensor, rows: Rows) -> float | None:
        ambiguous = np.flatnonzero(self._inventory.is_ambiguous[rows])
        correct = 0
        for start in range(0, len(ambiguous), _SCORED_AT_ONCE):
            places = ambiguous[start : start + _SCORED_AT_ONCE]
            senses, is_candidate, gold = self._batch_senses(rows[places], vectors.device)
            logits = _logits(vectors[places], senses, _SMALLEST_SIZE)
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


def fit_heads(
    projection: nn.Module,
    objectives: Objectives,
    frozen: NDArray[Any],
    items: Rows,
    *,
    device: str,
    seed: int,
    progress: Progress,
    steps: int | None = None,
    learning_rate: float = HEAD_LEARNING_RATE,
) -> None:
    """Train the heads on the `frozen` vectors of `items`, by default for about three passes."""
    steps = steps or int(np.clip(_HEAD_PASSES * len(items) // _HEAD_BATCH, *_HEAD_STEPS))
    weights = [*projection.parameters(), *objectives.parameters()]
    optimiser = _Optimiser([(weights, learning_rate)], steps)
    rng = np.random.default_rng(seed)
    with progress.bar("Fitting the heads", steps) as advance:
        for done in range(steps):
            rows = rng.choice(items, min(_HEAD_BATCH, len(items)), replace=False).ravel()
            full = torch.tensor(frozen[rows], dtype=torch.float32, device=device)
            optimiser.step(objectives.loss(projection(full), rows), done)
            advance(1)


@dataclass(kw_only=True)
class Tuning:
    """The fine-tuning of a network with its heads, which can stop and resume at any step.

    Attributes:
        training: The groups of windows to learn from.
        held_out: Those to score on.
        done: How many steps have been taken.
        scores: The score before the first epoch, and after each that is finished.
    """

    network: Network
    projection: nn.Module
    objectives: Objectives
    training: Sequence[Batch]
    held_out: Sequence[Batch]
    epochs: int
    learning_rate: float
    seed: int
    progress: Progress
    head_learning_rate: float = _HEAD_LEARNING_RATE_IN_TUNING
    done: int = 0
    scores: list[float | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._steps_per_epoch = len(self._batches(epoch=0))
        self._steps = self.epochs * self._steps_per_epoch
        heads = [*self.projection.parameters(), *self.objectives.parameters()]
        groups = [
            (self.network.model.parameters(), self.learning_rate),
            (heads, self.head_learning_rate),
        ]
        self._optimiser = _Optimiser(groups, self._steps)

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        return {
            "done": self.done,
            "scores": self.scores,
            "weights": [tensor.detach() for tensor in self._optimiser.weights],
            "adam": self._optimiser.adam.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to a saved state."""
        self.done = state["done"]
        self.scores = state["scores"]
        for tensor, saved in zip(self._optimiser.weights, state["weights"], strict=True):
            tensor.data.copy_(saved)
        self._optimiser.adam.load_state_dict(state["adam"])

    def run(self, save: Callable[[dict[str, Any]], None]) -> None:
        """Take the remaining steps, and `save` the state every few minutes."""
        if not self.scores:
            self._score()
            save(self.state())
        for epoch in range(len(self.scores) - 1, self.epochs):
            self._run_epoch(epoch, save)
            self._score()
            save(self.state())
        before = self.scores[0]
        after = self.scores[-1]
        if before is not None and after is not None and after < before - _TOLERATED_FALL:
            log.warning(
                "Tuning lowered the held-out %s from %s to %s. Try a lower %s, or %s.",
                self.objectives.measure,
                number(before),
                number(after),
                option("learning_rate"),
                option("epochs", "0"),
            )

    def _run_epoch(self, epoch: int, save: Callable[[dict[str, Any]], None]) -> None:
        batches = self._batches(epoch)[self.done - epoch * self._steps_per_epoch :]
        started = time.monotonic()
        last_saved = started
        with self.progress.bar(f"Epoch {epoch + 1} of {self.epochs}", len(batches)) as advance:
            for count, batch in enumerate(batches, start=1):
                self._learn(batch)
                advance(1)
                now = time.monotonic()
                if count == _STEPS_TO_ESTIMATE:
                    left = (now - started) / count * (self._steps - self.done)
                    self.progress.say(f"About {format_seconds(left)} of tuning to go.")
                if now - last_saved >= SECONDS_BETWEEN_CHECKPOINTS:
                    save(self.state())
                    last_saved = now

    def _learn(self, batch: Batch) -> None:
        # Dropout is seeded by the step, so that a resumed run repeats an unbroken one.
        torch.manual_seed(np.random.default_rng([self.seed, self.done]).integers(2**63))
        full, rows = self.network(batch)
        self._optimiser.step(self.objectives.loss(self.projection(full), rows), self.done)
        self.done += 1

    def _batches(self, epoch: int) -> list[Batch]:
        return self.network.batches(self.training, [self.seed, epoch])

    def _score(self) -> None:
        score = None
        if self.held_out:
            full, rows = encode_groups(self.network, self.held_out)
            score = self.objectives.score(self.projection(full), rows)
        when = f"after epoch {len(self.scores)}" if self.scores else "before tuning"
        self.progress.say(f"Held-out {self.objectives.measure} {when}: {number(score)}")
        self.scores.append(score)


def _nested_sizes(axes: int) -> list[int]:
    sizes = [min(_SMALLEST_SIZE, axes)]
    while sizes[-1] < axes:
        sizes.append(min(2 * sizes[-1], axes))
    return sizes


def _nested_distances(first: Tensor, second: Tensor) -> Tensor:
    """Return the cosine distances of two sets' matching rows, in the shape (sizes, rows)."""
    sizes = _nested_sizes(first.shape[1])
    return 1 - torch.stack([cosine_similarity(first[:, :n], second[:, :n]) for n in sizes])


def _logits(usages: Tensor, senses: Tensor, size: int) -> Tensor:
    return COSINE_SCALE * normalize(usages[:, :size]) @ normalize(senses[:, :size]).T


def _centred_cosines(usages: Tensor, senses: Tensor, is_candidate: Tensor) -> Tensor:
    """Return the cosines of usages with senses, as seen from the mean of each one's candidates."""
    senses = normalize(senses)
    centres = normalize(is_candidate.float(), p=1) @ senses
    directions = normalize(normalize(usages) - centres)
    products = directions @ senses.T - (directions * centres).sum(dim=1, keepdim=True)
    squares = 1 - 2 * centres @ senses.T + centres.square().sum(dim=1, keepdim=True)
    return products / squares.clamp(min=_LEAST_SQUARE).sqrt()


class _Optimiser:
    """AdamW, with a learning rate that rises in a straight line and then falls in one."""

    def __init__(self, groups: Sequence[tuple[Iterable[nn.Parameter], float]], steps: int) -> None:
        """Each group is some weights and their highest learning rate."""
        self._steps = steps
        self._peaks = [rate for _, rate in groups]
        weights = [[tensor for tensor in group if tensor.requires_grad] for group, _ in groups]
        self.weights = [tensor for group in weights for tensor in group]
        self.adam = torch.optim.AdamW(
            [{"params": group} for group in weights], weight_decay=_WEIGHT_DECAY, fused=True
        )

    def step(self, loss: Tensor, done: int) -> None:
        """Learn from one batch, after `done` others."""
        if not loss.isfinite():
            raise InputError(
                f"Training has diverged. Start again in a new folder, with a lower "
                f"{option('learning_rate')}."
            )
        rising = (done + 1) / max(_WARM_UP_SHARE * self._steps, _FEWEST_WARM_UP_STEPS)
        falling = (1 - done / self._steps) / (1 - _WARM_UP_SHARE)
        for group, peak in zip(self.adam.param_groups, self._peaks, strict=True):
            group["lr"] = peak * min(rising, falling, 1)
        self.adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self.weights, _MOST_GRADIENT_NORM)
        self.adam.step()
