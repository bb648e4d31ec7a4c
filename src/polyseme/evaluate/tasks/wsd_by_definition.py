"""Word sense disambiguation by the nearest definition, which needs no labelled usages."""

import time
from collections.abc import Sequence
from pathlib import Path

from polyseme.compress.fitting import FitData
from polyseme.errors import InputError
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.settings import sense_settings
from polyseme.evaluate.tasks.base import Measurement, Task, TaskInfo
from polyseme.evaluate.tasks.wsd import read_test_set
from polyseme.evaluate.tasks.wsd_scores import Scorer, f1_of
from polyseme.query.senses.definitions import DefinitionClassifier
from polyseme.query.senses.disambiguation import Query
from polyseme.query.senses.meanings import lies_in
from polyseme.store.axes import Axes
from polyseme.store.manifest import SENSE
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Metric, Rows


class DefinitionTask(Task):
    """Giving each test instance the sense of its word whose definition lies nearest.

    Items and values are those of `WsdTask`. The baseline is the dictionary's first sense.
    """

    def __init__(
        self,
        encoder: CachingEncoder,
        data: Path,
        gold_file: Path | None,
        classifier: DefinitionClassifier,
    ) -> None:
        instances, gold = read_test_set(data, gold_file)
        self._classifier = classifier
        self._scorer = Scorer(instances, gold)
        self._candidates = [classifier.candidates(Query.of_lemma(usage)) for usage in instances]
        self._encoded = encoder.encode([usage.target for usage in instances])
        classifier.prepare(self._candidates)

        first_senses = [entries[0].sense if entries else None for entries in self._candidates]
        notes = []
        if unknown := first_senses.count(None):
            notes.append(f"The dictionary lacks the word of {counted(unknown, 'instance')}.")
        unreachable = 0
        for entries, senses in zip(self._candidates, gold, strict=True):
            if entries and not any(entry.sense in senses for entry in entries):
                unreachable += 1
        if unreachable:
            notes.append(
                f"The dictionary has the word of {counted(unreachable, 'instance')}, but no sense "
                "with the gold's label."
            )
        self.info = TaskInfo(
            task="wsd",
            measure="f1",
            data=f"{data.name}, by definition",
            items=len(instances),
            item_name="instances",
            fewest_items=100,
            baselines=self._scorer.first_sense_baseline(first_senses),
            notes=tuple(notes),
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_array(self._encoded.vectors[self._encoded.found])

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        start = time.perf_counter()
        choices = self._classifier.choose(space, self._encoded, self._candidates)
        seconds = time.perf_counter() - start
        answers = [choice.entry.sense if choice else None for choice in choices]
        return {"cosine": self._scorer.measurement(answers, seconds)}

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return f1_of(values[items])


def views_in_axes(snapshot: Snapshot, axes: Axes, named: Sequence[str] | None) -> list[str]:
    """Return the views to score: by default, all that lie in the axes of the definitions."""
    manifest = snapshot.manifest
    saved = [view.name for view in manifest.views if lies_in(axes, snapshot, view)]
    if named is None and manifest.has_full:
        return saved + sense_settings(manifest.encoder)
    names = list(named or [])
    if not names and not manifest.has_full:
        names = saved or [manifest.view().name]
    for name in names:
        is_suitable = name.startswith(f"{SENSE}:") if ":" in name else name in saved
        if not is_suitable:
            raise InputError(
                f"Definitions lie in the bundled sense axes, and {name} is no view of those. "
                "Name one that is, such as sense:32:int8."
            )
    return names
