"""Word sense disambiguation, scored against a Raganato test set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.encoder import Encoded
from polyseme.errors import InputError, listing
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.measures import f1
from polyseme.evaluate.plots import Plot
from polyseme.evaluate.task import About, Outcome, Run
from polyseme.indexer.discovery import Source
from polyseme.indexer.readers.raganato import key_file, read_keys, read_raganato
from polyseme.indexer.records import SkipTally
from polyseme.indexer.selection import Selection
from polyseme.query.senses import Voters, answer, vote
from polyseme.query.wordnet import WordNet
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space
from polyseme.types import Doubles, Metric, Rows, Usage


class WsdTask:
    def __init__(
        self,
        encoder: CachingEncoder,
        data: Path,
        gold_file: Path | None,
        k: int,
        wordnet: WordNet | None,
    ) -> None:
        snapshot = encoder.snapshot
        if not snapshot.labelled:
            raise InputError("The store has no labelled usages. Index some first, such as SemCor.")
        instances, self._gold = _read_test_set(data, gold_file or key_file(data))
        copies = _stored_copies(snapshot, instances)
        self._voters, self._k = Voters(snapshot, instances, excluded=copies), k
        self._encoded = encoder.encode([usage.target for usage in instances])
        self._fallbacks = [answer(usage, None, wordnet).sense for usage in instances]

        notes = []
        if unseen := len(instances) - sum(len(numbers) for (numbers, _), _ in self._voters.groups):
            fate = "got WordNet's first sense" if wordnet else "got no answer: give --wordnet"
            notes.append(f"{unseen:,} instances have no labelled usage of their word, and {fate}.")
        if len(copies):
            notes.append(
                f"{len(copies):,} test usages are in the store. They were not allowed to vote."
            )
        self.about = About(
            task="wsd",
            measure="f1",
            data=data.name,
            items=len(instances),
            item_name="instances",
            fewest_items=100,
            notes=tuple(notes),
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_array(self._encoded.vectors[self._encoded.found])

    def run(self, space: Space, outcomes: dict[Metric, Outcome]) -> None:
        queries = Encoded(space.project(self._encoded.vectors), self._encoded.found)
        answers = {metric: dict(enumerate(self._fallbacks)) for metric in outcomes}
        for group, base in space.grouped(self._voters.groups):
            for metric, outcome in outcomes.items():
                with outcome.timing():
                    answers[metric].update(vote(queries, group, base, self._k, metric))
        for metric, outcome in outcomes.items():
            judged = zip(answers[metric].values(), self._gold, strict=True)
            outcome.values = np.array(
                [(sense in keys, bool(sense)) for sense, keys in judged], float
            )
            correct, answered = outcome.values.sum(axis=0).tolist()
            outcome.others = {
                "precision": correct / max(1, answered),
                "recall": correct / len(self._gold),
            }

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return f1(correct=values[items, 0], answered=values[items, 1])

    def plots(self, runs: Sequence[Run]) -> list[Plot]:
        return []


def _read_test_set(data: Path, keys_path: Path) -> tuple[list[Usage], list[list[str]]]:
    skips = SkipTally()
    source = Source(data, data.name, read_raganato, in_folder=False)
    instances = list(Selection(language="en").usages(source, skips))
    if skips.total() or not instances:
        raise InputError(
            f"{data} has instances that can't be scored: {str(skips) or 'it has none'}."
        )
    keys = read_keys(keys_path)
    if unmatched := sorted(keys.keys() ^ {usage.id for usage in instances}):
        raise InputError(
            f"{data} has {len(instances):,} instances and {keys_path} has {len(keys):,}. "
            f"{len(unmatched):,} ids are in only one: {listing(unmatched, 3)}. "
            "Give the matching --gold."
        )
    return instances, [keys[usage.id] for usage in instances]


def _stored_copies(snapshot: Snapshot, instances: Sequence[Usage]) -> Rows:
    """Ids alone don't tell: every data set in this format starts at d000.s000.t000."""
    rows = snapshot.rows_with_ids([usage.id for usage in instances])
    tested = {(usage.id, usage.target) for usage in instances}
    return rows[[(usage.id, usage.target) in tested for usage in snapshot.usages(rows)]]
