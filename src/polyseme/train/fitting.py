"""The two stages of training: the heads alone on a frozen model's vectors, and then everything."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.runtime.progress import Progress
from polyseme.text.formatting import format_seconds, number
from polyseme.train.network import Batch, Network, encode_groups
from polyseme.train.objectives import Objectives
from polyseme.types import Rows

log = logging.getLogger(__name__)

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
        self._warn_if_worse()

    def _warn_if_worse(self) -> None:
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
