"""Word sense disambiguation (WSD), by labelled usages or by definitions, scored on a test set."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.compress.methods import SWT, method_name
from polyseme.compress.swt import SenseWeights, mask_spec, trainable_senses, weigh_senses
from polyseme.errors import InputError, listing, option
from polyseme.evaluate.masks import FrequentSenses
from polyseme.evaluate.settings import sense_settings
from polyseme.evaluate.task import (
    CachingEncoder,
    MeasuredView,
    Measurement,
    Stopwatch,
    Task,
    TaskInfo,
    defined,
    f1,
)
from polyseme.query.inputs import Query
from polyseme.query.senses.definitions import (
    Lookup,
    Meanings,
    SenseVectors,
    projected_if_full,
    views_in,
)
from polyseme.query.senses.disambiguation import (
    Knn,
    contested,
    find_definitions,
    find_voters,
    nearest_entries,
)
from polyseme.query.words import Lemmatiser
from polyseme.readers.corpora import sense_tagged
from polyseme.readers.corpora.sense_tagged import key_file, read_keys
from polyseme.readers.dictionaries import Dictionary
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.readers.records import SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source
from polyseme.results.evaluation import Baseline, MaskAnalysis, Plot
from polyseme.store.axes import Axes, Tower
from polyseme.store.manifest import SENSE
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.store.vectors import Masks
from polyseme.text.formatting import counted
from polyseme.text.words import word_class
from polyseme.types import Classifier, Doubles, Metric, Rows, Solver, Usage

_Answers = Sequence[str | None]  # a sense for each instance, or None for no answer


class _SenseTask(Task):
    """Giving each instance of a test set a sense, which is right if it is one of the gold's.

    The items are the instances, and their values say whether each was answered rightly, and whether
    it was answered at all. The main measure is F1.
    """

    def __init__(self, encoder: CachingEncoder, data: Path, gold_file: Path | None) -> None:
        self._instances, self._gold = _read_test_set(data, gold_file)
        self._queries = list(map(Query, self._instances))
        self._encoded = encoder.encode([usage.target for usage in self._instances])
        self._lemmatiser = Lemmatiser(encoder.snapshot.manifest.language, wordnet=None)
        self._data_sets = _positions_by_name(_data_set(usage.id) for usage in self._instances)
        self._classes = _positions_by_name(word_class(usage.pos) for usage in self._instances)

    def scored_vectors(self) -> FitData:
        return FitData.of_array(self._encoded.vectors[self._encoded.found])

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return _f1(values[items])

    def _describe(self, data: str, baselines: dict[str, _Answers], notes: list[str]) -> TaskInfo:
        """A baseline that answers nothing, as the first sense does without WordNet, is left out."""
        verdicts = {name: self._judge(each) for name, each in baselines.items() if any(each)}
        return TaskInfo(
            task="wsd",
            measure="f1",
            data=data,
            items=len(self._instances),
            item_name="instances",
            fewest_items=100,
            baselines=tuple(
                Baseline(
                    name=name,
                    score=float(_f1(each)),
                    by_set=_f1_by_part(each, self._data_sets),
                    by_pos=_f1_by_part(each, self._classes),
                )
                for name, each in verdicts.items()
            ),
            notes=tuple(notes),
        )

    def _measurement(self, answers: _Answers, stopwatch: Stopwatch) -> Measurement:
        verdicts = self._judge(answers)
        correct, answered = verdicts.sum(axis=0).tolist()
        pairs = zip(self._instances, answers, strict=True)
        return Measurement(
            values=verdicts,
            seconds=stopwatch.seconds,
            predictions={usage.id: sense for usage, sense in pairs if sense},
            precision=correct / max(1, answered),
            recall=correct / len(answers),
            by_set=_f1_by_part(verdicts, self._data_sets),
            by_pos=_f1_by_part(verdicts, self._classes),
        )

    def _judge(self, answers: _Answers) -> Doubles:
        pairs = zip(answers, self._gold, strict=True)
        return np.array([(answer in gold, answer is not None) for answer, gold in pairs], float)


class WsdTask(_SenseTask):
    """Giving each test instance the sense that the store's labelled usages of its word vote for.

    With `fallback`, an instance that nothing votes on gets WordNet's first sense. With `analyse`,
    each view that has sense masks is analysed as well.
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
        super().__init__(encoder, data, gold_file)
        self._classifier = classifier
        self._k = k
        self._wordnet = wordnet
        self._analyse = analyse
        self._progress = encoder.progress
        # A test instance that has been indexed must neither vote nor train masks.
        self._indexed = _rows_of_instances(snapshot, self._instances)
        self._groups = find_voters(snapshot, self._queries, self._lemmatiser, self._indexed)
        # Masks of every size are cut from the same weights, for one base space and solver.
        self._weights: dict[tuple[str, Solver], SenseWeights] = {}

        first_senses = [
            wordnet.first_sense(query.lexemes(self._lemmatiser)) if wordnet else None
            for query in self._queries
        ]
        self._fallback_answers = [sense if fallback else None for sense in first_senses]
        most_frequent = list(first_senses)  # which stay for words that have no labelled usages
        for group in self._groups:
            _, sense = Counter(group.senses).most_common(1)[0][0]
            for position in group.numbers:
                most_frequent[position] = sense
        self.info = self._describe(
            data.name,
            {"first sense": first_senses, "most frequent sense": most_frequent},
            [*self._notes_on_unseen(fallback), *self._notes_on_indexed(snapshot)],
        )

    def masked_space(self, base: VectorSpace, method: SWT, name: str) -> VectorSpace:
        """Train masks for the tested words alone: those of other words would never be used."""
        key = (base.spec.name, method.solver)
        if key not in self._weights:
            words = sorted({word for group in self._groups for word, _ in group.senses})
            senses = trainable_senses(base, words, self._indexed)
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
                for position, ((_, sense), _) in zip(group.numbers, decisions, strict=True):
                    if self._encoded.found[position]:
                        answers[metric][position] = sense
        return {
            metric: self._measurement(answers[metric], stopwatches[metric]) for metric in metrics
        }

    def analyses(self, views: Sequence[MeasuredView]) -> tuple[MaskAnalysis, ...]:
        if not self._analyse:
            return ()
        analyses = []
        for view, masks in _masked_views(views):
            discarded_only_score = self._score_of_discarded_axes(view, masks)
            frequent = FrequentSenses(view.space, masks, self._indexed)
            analyses.append(frequent.analyse(self._wordnet, discarded_only_score))
        return tuple(analyses)

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        masked = _masked_views(views)
        if not masked:
            return ()
        view, masks = masked[0]
        picture = FrequentSenses(view.space, masks, self._indexed).picture()
        return (picture,) if picture else ()

    def _score_of_discarded_axes(self, view: MeasuredView, masks: Masks) -> float | None:
        """Return F1 with each mask turned inside out, under the first metric."""
        inverted = Masks(masks.senses, ~masks.kept)
        space = UnsavedVectorSpace(view.space, view.spec, masks=inverted)
        metric = view.metrics[0]
        return defined(_f1(self.measure(space, [metric])[metric].values))

    def _notes_on_unseen(self, fallback: bool) -> tuple[str, ...]:
        """Say what became of any instances whose word has no labelled usages."""
        unseen = len(self._instances) - sum(len(group.numbers) for group in self._groups)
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
        indexed = len(self._indexed)
        if not indexed:
            return ()
        if indexed == 1:
            note = "1 test usage is in the store. It did not vote."
        else:
            note = f"{indexed:,} test usages are in the store. They did not vote."
        if any(view.method == SENSE or view.masks for view in snapshot.manifest.views):
            return note, "Saved views that were fitted on the store's labels have seen them."
        return (note,)


class DefinitionTask(_SenseTask):
    """Giving each test instance the sense of its word whose definition lies nearest.

    The baseline is the dictionary's first sense.
    """

    def __init__(
        self,
        encoder: CachingEncoder,
        data: Path,
        gold_file: Path | None,
        dictionary: Dictionary,
        axes: Axes,
        tower: Tower,
    ) -> None:
        super().__init__(encoder, data, gold_file)
        self._axes = axes
        self._meanings = Meanings(VectorSpace(encoder.snapshot), tower, encoder.encode_with)
        # The gold names senses as the dictionary does.
        lookup = Lookup(dictionary, self._lemmatiser, distinct_names=False)
        self._groups = find_definitions(lookup, self._queries)

        first_senses: list[str | None] = [None] * len(self._instances)
        unreachable = 0
        for numbers, entries in self._groups:
            for number in numbers:
                first_senses[number] = entries[0].sense
                unreachable += not any(entry.sense in self._gold[number] for entry in entries)
        notes = []
        if unknown := first_senses.count(None):
            notes.append(f"The dictionary lacks the word of {counted(unknown, 'instance')}.")
        if unreachable:
            notes.append(
                f"The dictionary has the word of {counted(unreachable, 'instance')}, but no sense "
                "with the gold's label."
            )
        baselines: dict[str, _Answers] = {"first sense": first_senses}
        self.info = self._describe(f"{data.name}, by definition", baselines, notes)

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        space = projected_if_full(space, self._axes)
        meanings = replace(self._meanings, space=space)  # which shares the placed definitions
        senses = SenseVectors(meanings, contested(self._groups), examples=False)
        answers: list[str | None] = [None] * len(self._instances)
        stopwatch = Stopwatch()
        with stopwatch.running():
            for number, entry, _ in nearest_entries(self._groups, senses, space, self._encoded):
                answers[number] = entry.sense
        return {"cosine": self._measurement(answers, stopwatch)}


def views_in_axes(snapshot: Snapshot, axes: Axes, named: Sequence[str] | None) -> list[str]:
    """Return the views to score: by default, all that lie in the axes of the definitions."""
    manifest = snapshot.manifest
    saved = [view.name for view in views_in(axes, snapshot)]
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


def _read_test_set(data: Path, gold_file: Path | None) -> tuple[list[Usage], list[list[str]]]:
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


def _masked_views(views: Sequence[MeasuredView]) -> list[tuple[MeasuredView, Masks]]:
    """Return each view that has masks with its masks, but not those of a sweep over layers."""
    return [
        (view, view.space.masks)
        for view in views
        if view.space.masks and not view.spec.name.startswith("layer:")
    ]


def _f1(verdicts: Doubles) -> Doubles:
    """Return the F1 of verdicts of the shape (..., instances, 2): right, and answered."""
    return f1(correct=verdicts[..., 0], answered=verdicts[..., 1])


def _f1_by_part(verdicts: Doubles, parts: dict[str, list[int]]) -> dict[str, float]:
    return {name: float(_f1(verdicts[positions])) for name, positions in parts.items()}


def _data_set(instance_id: str) -> str | None:
    """Return the name that ALL puts in front of an id, as in senseval2.d000.s000.t000."""
    pieces = instance_id.split(".")
    return pieces[0] if len(pieces) == 4 else None


def _positions_by_name(names: Iterable[str | None]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, name in enumerate(names):
        if name is not None:
            positions[name].append(position)
    return positions
