"""What `train_encoder` returns."""

from dataclasses import dataclass

from polyseme.results.base import Table


@dataclass(frozen=True, kw_only=True)
class EpochScore:
    """How well a model in training did on the held-out examples, at 32 sense axes.

    Attributes:
        epoch: The passes over the examples so far. At 0, only the sense axes have been fitted.
        score: The run's measure, or None if the held-out examples are too few to give one.
    """

    epoch: int
    score: float | None


@dataclass(frozen=True, kw_only=True)
class Training(Table[EpochScore]):
    """A finished run of `train_encoder`.

    Attributes:
        rows: The score before tuning, and after each epoch.
        path: The model's folder.
        base: The model that it started from.
        items: How many examples it learned from.
        held_out: How many more were kept apart to score it.
        item_name: What an example is: `usages` or `pairs`.
        measure: What a score is: `accuracy`, `auc`, or the `cosine` to the teacher's vectors.
        axes: How many sense axes the model has.
        has_definition_tower: Whether it can disambiguate by definition.
    """

    rows: tuple[EpochScore, ...]
    path: str
    base: str
    items: int
    held_out: int
    item_name: str
    measure: str
    axes: int
    has_definition_tower: bool
