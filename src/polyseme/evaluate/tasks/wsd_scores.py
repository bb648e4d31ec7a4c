"""Scoring WSD answers: overall, for each data set and part of speech, and for the baselines."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from polyseme.evaluate.measures import f1
from polyseme.query.senses.disambiguation import QueryGroup
from polyseme.results.evaluation import Baseline
from polyseme.text.words import word_class
from polyseme.types import Doubles, Usage

Answers = Sequence[str | None]


class Scorer:
    def __init__(self, instances: Sequence[Usage], gold: Sequence[Sequence[str]]) -> None:
        self._gold = gold
        # ALL puts each set's name in front of its ids: senseval2.d000.s000.t000.
        self._sets = _places(
            [u.id.split(".")[0] if u.id.count(".") == 3 else None for u in instances]
        )
        self._classes = _places([word_class(usage.pos) for usage in instances])

    def judge(self, answers: Answers) -> Doubles:
        """For each instance, whether its answer is right, and whether it has one."""
        judged = zip(answers, self._gold, strict=True)
        return np.array([(sense in keys, sense is not None) for sense, keys in judged], float)

    def parts(self, values: Doubles) -> dict[str, dict[str, float]]:
        return {
            field: {name: float(f1(*values[own].T)) for name, own in places.items()}
            for field, places in (("by_set", self._sets), ("by_pos", self._classes))
        }

    def baselines(
        self, groups: Sequence[QueryGroup], first_senses: Answers
    ) -> tuple[Baseline, ...]:
        frequent = list(first_senses)
        for group in groups:
            (_, sense), _ = Counter(group.senses).most_common(1)[0]
            for number in group.numbers:
                frequent[number] = sense
        answers = {"first sense": first_senses, "most frequent sense": frequent}
        judged = {name: self.judge(own) for name, own in answers.items() if any(own)}
        return tuple(
            Baseline(name=name, score=float(f1(*values.T)), **self.parts(values))
            for name, values in judged.items()
        )


def _places(names: Sequence[str | None]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if name is not None:
            places.setdefault(name, []).append(place)
    return places
