"""Word sense disambiguation (WSD), by labelled usages or by definitions, scored on a test set."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.compress.methods import SWT, method_name
from polyseme.compress.swt import SenseWeights, mask_spec, trainable_senses, weigh_senses
from polyseme.errors import InputError, listing, option
from polyseme.evaluate.masks import FrequentSenses
from polyseme.evaluate.measures import defined, f1
from polyseme.evaluate.settings import sense_settings
from polyseme.evaluate.task import (
    CachingEncoder,
    MeasuredView,
    Measurement,
    Stopwatch,
    Task,
    TaskInfo,
)
from polyseme.query.senses.definitions import lies_in
from polyseme.query.senses.disambiguation import (
    DefinitionClassifier,
    Knn,
    Query,
    QueryGroup,
    find_voters,
)
from polyseme.readers.corpora import sense_tagged
from polyseme.readers.corpora.sense_tagged import key_file, read_keys
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.records import SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source
from polyseme.results.evaluation import Baseline, MaskAnalysis, Plot
from polyseme.store.axes import Axes
from polyseme.store.manifest import SENSE
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.store.vectors import Masks
from polyseme.text.formatting import counted
from polyseme.text.words import word_class
from polyseme.types import Classifier, Doubles, Metric, Rows, Solver, Usage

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


class WsdTask(Task):
    """Giving each test instance the sense that the store's labelled usages of its word vote for.

    The items are the instances, and their values say whether each was answered, and rightly. The
    main measure is F1. With `fallback`, an instance that nothing votes on gets WordNet's first
    sense. With `analyse`, each view that has sense masks is analysed as well.
    """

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
        snapshot = encoder.snapshot
        if not snapshot.labelled:
            raise InputError("The store has no labelled usages. Index some first, such as SemCor.")
        instances, gold = read_test_set(data, gold_file)
        queries = [Query.of_lemma(usage) for usage in instances]

        self._classifier = classifier
        self._k = k
        self._wordnet = wordnet
        self._analyse = analyse
        self._progress = encoder.progress
        self._scorer = Scorer(instances, gold)
        # A test instance that has been indexed must neither vote nor train masks.
        self._indexed_instances = _rows_of_instances(snapshot, instances)
        self._groups = find_voters(snapshot, queries, self._indexed_instances)
        self._encoded = encoder.encode([usage.target for usage in instances])
        # Masks of every size are cut from the same weights, for one base space and solver.
        self._weights: dict[tuple[str, Solver], SenseWeights] = {}

        no_answers: list[str | None] = [None] * len(instances)
        first_senses = no_answers
        if wordnet:
            first_senses = [wordnet.first_sense(query.readings) for query in queries]
        self._fallback_answers = first_senses if fallback else no_answers

        notes = self._notes_on_unseen(len(instances), fallback) + self._notes_on_indexed(snapshot)
        self.info = TaskInfo(
            task="wsd",
            measure="f1",
            data=data.name,
            items=len(instances),
            item_name="instances",
            fewest_items=100,
            baselines=self._scorer.baselines(self._groups, first_senses),
            notes=notes,
        )

    def scored_vectors(self) -> FitData:
        return FitData.of_array(self._encoded.vectors[self._encoded.found])

    def masked_space(self, base: VectorSpace, method: SWT, name: str) -> VectorSpace:
        """Train masks for the tested words alone: those of other words would never be used."""
        key = (base.spec.name, method.solver)
        if key not in self._weights:
            words = sorted({word for group in self._groups for word, _ in group.senses})
            senses = trainable_senses(base, words, self._indexed_instances)
            self._weights[key] = weigh_senses(base, senses, method, self._progress)
        weights = self._weights[key]
        masks = weights.masks(method)
        spec = mask_spec(name, method_name(method), masks, weights, max(1, weights.usages))
        return UnsavedVectorSpace(base, spec, masks=masks)

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        queries = space.project(self._encoded.vectors)
        answers = {metric: list(self._fallback_answers) for metric in metrics}
        stopwatches = {metric: Stopwatch() for metric in metrics}
        for group, voters in space.grouped((group, group.rows) for group in self._groups):
            for metric in metrics:
                knn = Knn(self._classifier, self._k, metric, space.masks)
                with stopwatches[metric].running():
                    decisions = knn.decide(queries[group.numbers], voters, group.senses)
                for position, decision in zip(group.numbers, decisions, strict=True):
                    if self._encoded.found[position]:
                        _, sense = decision.sense
                        answers[metric][position] = sense
        return {
            metric: self._scorer.measurement(answers[metric], stopwatches[metric].seconds)
            for metric in metrics
        }

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return f1_of(values[items])

    def analyses(self, views: Sequence[MeasuredView]) -> tuple[MaskAnalysis, ...]:
        if not self._analyse:
            return ()
        analyses = []
        for view, masks in _masked_views(views):
            discarded_only_score = self._score_of_discarded_axes(view, masks)
            frequent = FrequentSenses(view.space, masks, self._indexed_instances)
            analyses.append(frequent.analyse(self._wordnet, discarded_only_score))
        return tuple(analyses)

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        masked = _masked_views(views)
        if not masked:
            return ()
        view, masks = masked[0]
        picture = FrequentSenses(view.space, masks, self._indexed_instances).picture()
        return (picture,) if picture else ()

    def _score_of_discarded_axes(self, view: MeasuredView, masks: Masks) -> float | None:
        """Return F1 with each mask turned inside out, under the first metric."""
        inverted = Masks(masks.senses, ~masks.kept)
        space = UnsavedVectorSpace(view.space, view.spec, masks=inverted)
        metric = view.metrics[0]
        measurement = self.measure(space, [metric])[metric]
        return defined(f1_of(measurement.values))

    def _notes_on_unseen(self, instances: int, fallback: bool) -> tuple[str, ...]:
        """Say what became of any instances whose word has no labelled usages."""
        unseen = instances - sum(len(group.numbers) for group in self._groups)
        if not unseen:
            return ()
        if not fallback:
            answer = "no answer"
        elif self._wordnet:
            answer = "WordNet's first sense"
        else:
            answer = f"no answer: give {option('wordnet')}"
        if unseen == 1:
            return (f"1 instance has no labelled usage of its word, and got {answer}.",)
        return (f"{unseen:,} instances have no labelled usage of their word, and got {answer}.",)

    def _notes_on_indexed(self, snapshot: Snapshot) -> tuple[str, ...]:
        """Say what follows from any test instances that are in the store."""
        indexed = len(self._indexed_instances)
        if not indexed:
            return ()
        if indexed == 1:
            note = "1 test usage is in the store. It did not vote."
        else:
            note = f"{indexed:,} test usages are in the store. They did not vote."
        if any(view.method == SENSE or view.masks for view in snapshot.manifest.views):
            return note, "Saved views that were fitted on the store's labels have seen them."
        return (note,)


def _masked_views(views: Sequence[MeasuredView]) -> list[tuple[MeasuredView, Masks]]:
    """Return each view that has masks with its masks, but not those of a sweep over layers."""
    return [
        (view, view.space.masks)
        for view in views
        if view.space.masks and not view.spec.name.startswith("layer:")
    ]


def read_test_set(data: Path, gold_file: Path | None) -> tuple[list[Usage], list[list[str]]]:
    """Return the instances and the gold senses of each. None may be lost, or F1 would mislead."""
    skips = SkipTally()
    source = Source(data, data.name, sense_tagged.RAGANATO, in_folder=False)
    instances = list(Selection().usages(source, skips))
    if skips.total() or not instances:
        reasons = str(skips) or "it has none"
        raise InputError(f"{data} has instances that can't be scored: {reasons}.")

    keys_path = gold_file or key_file(data)
    keys = read_keys(keys_path)
    unmatched = sorted(keys.keys() ^ {usage.id for usage in instances})
    if unmatched:
        verb = "is" if len(unmatched) == 1 else "are"
        raise InputError(
            f"{data} has {counted(len(instances), 'instance')} and {keys_path} has {len(keys):,}. "
            f"{counted(len(unmatched), 'id')} {verb} in only one: {listing(unmatched, 3)}. "
            f"Give the matching {option('gold')}."
        )
    return instances, [keys[usage.id] for usage in instances]


def _rows_of_instances(snapshot: Snapshot, instances: Sequence[Usage]) -> Rows:
    """Return the rows at which the store holds any of these very instances."""
    rows = snapshot.rows_with_ids([usage.id for usage in instances])
    # Ids alone don't tell: every data set in this format starts at d000.s000.t000.
    tested = {(usage.id, usage.target) for usage in instances}
    is_tested = [(usage.id, usage.target) in tested for usage in snapshot.usages(rows)]
    return rows[is_tested]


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
