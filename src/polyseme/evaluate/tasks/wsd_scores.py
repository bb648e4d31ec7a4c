"""Scoring WSD answers: overall, for each data set and part of speech, and for the baselines."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from polyseme.evaluate.measures import f1
from polyseme.evaluate.tasks.base import Measurement
from polyseme.query.senses.disambiguation import QueryGroup
from polyseme.results.evaluation import Baseline
from polyseme.text.words import word_class
from polyseme.types import Doubles, Usage

Answers = Sequence[str | None]  # a sense for each instance, or None for no answer


class Scorer:
    """The gold senses of a test set. An answer is right if it is any one of its instance's."""

    def __init__(self, instances: Sequence[Usage], gold: Sequence[Sequence[str]]) -> None:
        self._ids = [usage.id for usage in instances]
        self._gold = gold
        self._data_sets = _positions_by_name([_data_set(usage.id) for usage in instances])
        self._word_classes = _positions_by_name([word_class(usage.pos) for usage in instances])

    def measurement(self, answers: Answers, seconds: float) -> Measurement:
        """Score a view's answers. The measurement's values are what `f1_of` takes."""
        verdicts = self._judge(answers)
        correct, answered = verdicts.sum(axis=0).tolist()
        answer_by_id = dict(zip(self._ids, answers, strict=True))
        return Measurement(
            values=verdicts,
            seconds=seconds,
            predictions={instance: sense for instance, sense in answer_by_id.items() if sense},
            precision=correct / max(1, answered),
            recall=correct / len(answers),
            by_set=_f1_by_part(verdicts, self._data_sets),
            by_pos=_f1_by_part(verdicts, self._word_classes),
        )

    def baselines(
        self, groups: Sequence[QueryGroup], first_senses: Answers
    ) -> tuple[Baseline, ...]:
        """Score WordNet's first senses, and each word's most frequent sense in the store.

        A baseline that answers nothing, as the first does without WordNet, is left out.
        """
        most_frequent = list(first_senses)  # which stay for words that have no labelled usages
        for group in groups:
            counts = Counter(group.senses)
            _, sense = max(counts, key=counts.__getitem__)
            for position in group.numbers:
                most_frequent[position] = sense

        baselines = list(self.first_sense_baseline(first_senses))
        if any(most_frequent):
            baselines.append(self._baseline("most frequent sense", most_frequent))
        return tuple(baselines)

    def first_sense_baseline(self, first_senses: Answers) -> tuple[Baseline, ...]:
        """Score the first senses, unless there are none."""
        return (self._baseline("first sense", first_senses),) if any(first_senses) else ()

    def _baseline(self, name: str, answers: Answers) -> Baseline:
        verdicts = self._judge(answers)
        return Baseline(
            name=name,
            score=float(f1_of(verdicts)),
            by_set=_f1_by_part(verdicts, self._data_sets),
            by_pos=_f1_by_part(verdicts, self._word_classes),
        )

    def _judge(self, answers: Answers) -> Doubles:
        """Return a row for each instance: whether its answer is right, and whether it has one."""
        verdicts = []
        for answer, gold_senses in zip(answers, self._gold, strict=True):
            verdicts.append((answer in gold_senses, answer is not None))
        return np.array(verdicts, float)


def f1_of(verdicts: Doubles) -> Doubles:
    """Return the F1 of verdicts of the shape (..., instances, 2): right, and answered."""
    return f1(correct=verdicts[..., 0], answered=verdicts[..., 1])


def _f1_by_part(verdicts: Doubles, parts: dict[str, list[int]]) -> dict[str, float]:
    return {name: float(f1_of(verdicts[positions])) for name, positions in parts.items()}


def _data_set(instance_id: str) -> str | None:
    """Return the name that ALL puts in front of an id, as in senseval2.d000.s000.t000."""
    pieces = instance_id.split(".")
    return pieces[0] if len(pieces) == 4 else None


def _positions_by_name(names: Sequence[str | None]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name is not None:
            positions.setdefault(name, []).append(position)
    return positions
