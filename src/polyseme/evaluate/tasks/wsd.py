"""Word sense disambiguation, scored against a Raganato test set."""

from collections.abc import Sequence
from pathlib import Path

from polyseme.compress.fitting import FitData
from polyseme.compress.masking import SenseWeights, mask_spec, trainable_senses, weigh_senses
from polyseme.compress.methods import SWT, method_name
from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.measures import defined, f1
from polyseme.evaluate.tasks.base import Outcome, Run, TaskInfo
from polyseme.evaluate.tasks.mask_analysis import FrequentSenses
from polyseme.evaluate.tasks.wsd_scores import Scorer
from polyseme.query.senses.classifiers import Knn
from polyseme.query.senses.disambiguation import Query, find_voters
from polyseme.query.senses.wordnet import WordNet
from polyseme.readers.corpora import raganato
from polyseme.readers.corpora.raganato import key_file, read_keys
from polyseme.readers.discovery import Source
from polyseme.readers.selection import Selection
from polyseme.readers.skips import SkipTally
from polyseme.results.evaluation import MaskAnalysis
from polyseme.results.plots import Plot
from polyseme.store.manifest import SENSE
from polyseme.store.masks import Masks
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.types import Classifier, Doubles, Metric, Rows, Usage


class WsdTask:
    def __init__(
        self,
        encoder: CachingEncoder,
        data: Path,
        gold_file: Path | None,
        classifier: Classifier,
        k: int,
        wordnet: WordNet | None,
        fallback: bool,
        analyse: bool = False,
    ) -> None:
        self._analyse = analyse
        snapshot, self._progress = encoder.snapshot, encoder.progress
        if not snapshot.labelled:
            raise InputError("The store has no labelled usages. Index some first, such as SemCor.")
        instances, gold = _read_test_set(data, gold_file or key_file(data))
        self._ids, self._scorer = [usage.id for usage in instances], Scorer(instances, gold)
        self._classifier, self._k = classifier, k
        self._copies = _stored_copies(snapshot, instances)
        queries = [Query.of_lemma(usage) for usage in instances]
        self._groups = find_voters(snapshot, queries, self._copies)
        self._encoded = encoder.encode([usage.target for usage in instances])
        self._weights: dict[tuple[str, str], SenseWeights] = {}
        self._wordnet = wordnet
        first_senses = [wordnet.first_sense(q.readings) if wordnet else None for q in queries]
        self._fallbacks = [sense if fallback else None for sense in first_senses]

        notes = []
        if unseen := len(instances) - sum(len(group.numbers) for group in self._groups):
            fate = (
                "no answer"
                if not fallback
                else "WordNet's first sense"
                if wordnet
                else "no answer: give --wordnet"
            )
            notes.append(
                f"{unseen:,} instances have no labelled usage of their word, and got {fate}."
            )
        if len(self._copies):
            notes.append(f"{len(self._copies):,} test usages are in the store. They did not vote.")
            if any(view.method == SENSE or view.masks for view in snapshot.manifest.views):
                notes.append("Saved views that were fitted on the store's labels have seen them.")
        self.about = TaskInfo(
            task="wsd",
            measure="f1",
            data=data.name,
            items=len(instances),
            item_name="instances",
            fewest_items=100,
            baselines=self._scorer.baselines(self._groups, first_senses),
            notes=tuple(notes),
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_array(self._encoded.vectors[self._encoded.found])

    def masked_space(self, full: VectorSpace, method: SWT, name: str) -> VectorSpace:
        """Masks for the tested words alone: those of other words would never be used."""
        if (key := (full.spec.name, method.solver)) not in self._weights:
            words = sorted({word for group in self._groups for word, _ in group.senses})
            senses = trainable_senses(full, words, self._copies)
            self._weights[key] = weigh_senses(full, senses, method, self._progress)
        weights = self._weights[key]
        masks = weights.masks(method)
        spec = mask_spec(name, method_name(method), masks, weights, max(1, weights.usages))
        return UnsavedVectorSpace(full, spec, masks=masks)

    def run(self, space: VectorSpace, outcomes: dict[Metric, Outcome]) -> None:
        queries, found = space.project(self._encoded.vectors), self._encoded.found
        answers = {metric: list(self._fallbacks) for metric in outcomes}
        for group, base in space.grouped((group, group.rows) for group in self._groups):
            for metric, outcome in outcomes.items():
                knn = Knn(self._classifier, self._k, metric, space.masks)
                with outcome.timing():
                    decisions = knn.decide(queries[group.numbers], base, group.senses)
                for number, ((_, sense), _) in zip(group.numbers, decisions, strict=True):
                    if found[number]:
                        answers[metric][number] = sense
        for metric, outcome in outcomes.items():
            outcome.values = self._scorer.judge(answers[metric])
            outcome.answers = {id: s for id, s in zip(self._ids, answers[metric], strict=True) if s}
            correct, answered = outcome.values.sum(axis=0).tolist()
            outcome.others = {
                "precision": correct / max(1, answered),
                "recall": correct / len(self._ids),
                **self._scorer.parts(outcome.values),
            }

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return f1(correct=values[items, 0], answered=values[items, 1])

    def analyses(self, runs: Sequence[Run]) -> tuple[MaskAnalysis, ...]:
        if not self._analyse:
            return ()
        found = []
        for run, masks in _masked(runs):
            metric, outcome = next(iter(run.outcomes)), Outcome()
            opposite = Masks(masks.senses, ~masks.kept)
            self.run(
                UnsavedVectorSpace(run.space, run.space.spec, masks=opposite), {metric: outcome}
            )
            frequent = FrequentSenses(run.space, masks, self._copies)
            found.append(frequent.analyse(self._wordnet, defined(f1(*outcome.values.T))))
        return tuple(found)

    def plots(self, runs: Sequence[Run]) -> list[Plot]:
        for run, masks in _masked(runs)[:1]:
            if picture := FrequentSenses(run.space, masks, self._copies).picture():
                return [picture]
        return []


def _masked(runs: Sequence[Run]) -> list[tuple[Run, Masks]]:
    """The runs with masks, apart from those of a sweep over layers."""
    masked = (
        (run, run.space.masks) for run in runs if not run.space.spec.name.startswith("layer:")
    )
    return [(run, masks) for run, masks in masked if masks]


def _read_test_set(data: Path, keys_path: Path) -> tuple[list[Usage], list[list[str]]]:
    skips = SkipTally()
    source = Source(data, data.name, raganato.FORMAT, in_folder=False)
    instances = list(Selection().usages(source, skips))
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
