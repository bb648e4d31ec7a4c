"""The evaluations of `Store`, which say what compression costs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from polyseme.api.arguments import as_dictionary, as_wordnet
from polyseme.api.given_inputs import GivenDictionary
from polyseme.api.handle import StoreHandle, reads
from polyseme.api.on_demand import OnDemand, require_vectors
from polyseme.api.results import Evaluation
from polyseme.api.senses import check_classifier
from polyseme.checks import (
    Between,
    Count,
    CountOrZero,
    File,
    Names,
    Share,
    as_list,
    as_periods,
    checked_methods,
    optional_list,
    optional_path,
)
from polyseme.compress.sense_axes import bundled_axes, bundled_tower
from polyseme.encoder.factory import load_encoder
from polyseme.errors import InputError, StoreError, option
from polyseme.evaluate.change import ChangeTask
from polyseme.evaluate.fidelity import FidelityTask
from polyseme.evaluate.senses import SensesTask
from polyseme.evaluate.settings import choose_settings, layer_settings
from polyseme.evaluate.sweep import Sweep
from polyseme.evaluate.task import CachingEncoder
from polyseme.evaluate.wic import EncodedPairs, WicTask
from polyseme.evaluate.wsd import DefinitionTask, WsdTask, views_in_axes
from polyseme.query.subsets import find_periods
from polyseme.query.words import known_forms
from polyseme.readers.gold import read_change_gold, read_sense_gold
from polyseme.readers.pairs import Pair, read_pairs
from polyseme.results.verdicts import sample_note
from polyseme.store.snapshot import Snapshot
from polyseme.store.writer import writing
from polyseme.types import METRICS, Classifier, FitOn, Measure, Metric

_TOLERANCE = 0.01  # of a score against gold


@checked_methods
class Evaluations:
    """The methods of `Store` that score its views on a task, each beside the full vectors."""

    _handle: StoreHandle

    @reads
    def evaluate_wsd(
        self,
        data: File,
        *,
        gold: File | None = None,
        wordnet: File | None = None,
        dictionary: GivenDictionary | None = None,
        fallback: bool = True,
        classifier: Classifier = "word",
        k: Count = 5,
        by_layer: bool = False,
        analyse: bool = False,
        views: Names | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: Share = _TOLERANCE,
    ) -> Evaluation:
        """Measure what compression costs in word sense disambiguation (WSD), as F1.

        The test set is disambiguated as by `View.disambiguate`.

        Args:
            data: The test set, in the XML format of Raganato and others.
            gold: Its key file. By default it is `X.gold.key.txt` beside `X.data.xml`.
            wordnet: WordNet's folder or zip file. By default an English store looks in the usual
                places.
            dictionary: Definitions, as for `View.disambiguate`.
            fallback: Take WordNet's first sense for a word that has no labelled usages.
            classifier: `word` takes a vote of the nearest usages, `sense` the nearest mean, and
                `definition` the nearest definition. That scores only views of the bundled axes.
            k: How many of the nearest labelled usages vote.
            by_layer: Score each layer by itself. The store must have concatenated its layers.
            analyse: Add analyses of the sense masks.
            views: What to score beside `full`, as for `Store.evaluate_fidelity`.
            metric: The one distance to score under. By default both are.
            fit_on: What the settings are fitted on, as for `Store.evaluate_fidelity`.
            tolerance: The loss of F1 that you accept, from 0 to 1.

        Returns:
            The scores, and the smallest setting that loses no more than `tolerance`.

        Raises:
            InputError: If the data or the gold can't be read, or they don't match.
            ModelError: If the store's model can't be loaded.
        """
        manifest = self._handle.snapshot().manifest
        test_set = Path(data), optional_path(gold)
        opened_wordnet = as_wordnet(wordnet, manifest.language)
        check_classifier(classifier, dictionary, metric)
        if classifier != "definition":
            if by_layer:
                views = [*as_list(views), *layer_settings(manifest.encoder)]
            demand = OnDemand(self._handle)
            demand.labelled()
            sweep = self._sweep(views, metric, fit_on, tolerance, demand.snapshot, masks=True)
            encoder = CachingEncoder(sweep.snapshot, self._handle.device, self._handle.progress)
            task = WsdTask(encoder, *test_set, classifier, k, opened_wordnet, fallback, analyse)
            return Evaluation.of(sweep.run(task))

        if by_layer:
            raise InputError(f"A single layer has no definitions. Leave out {option('by_layer')}.")
        definitions = as_dictionary(dictionary, opened_wordnet, manifest.language)
        tower = bundled_tower(manifest.encoder)
        axes = bundled_axes(manifest.encoder)
        views = views_in_axes(self._handle.snapshot(), axes, optional_list(views))
        encoder = self._encoder()
        sweep = self._sweep(views, "cosine", fit_on, tolerance)
        by_definition = DefinitionTask(encoder, *test_set, definitions, axes, tower)
        return Evaluation.of(sweep.run(by_definition))

    @reads
    def evaluate_wic(
        self,
        data: File,
        *,
        gold: File | None = None,
        dev: File | None = None,
        dev_gold: File | None = None,
        allow_missing: bool = False,
        views: Names | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: Share = _TOLERANCE,
    ) -> Evaluation:
        """Measure what compression costs on word-in-context (WiC) pairs.

        Each pair uses a word in the same sense or in two. The score is the area under the ROC
        curve (AUC): the chance that a pair of one sense lies closer than a pair of two.

        Args:
            data: The test pairs of WiC, XL-WiC, MCL-WiC or AM2iCo.
            gold: Their labels, unless those are where the data set publishes them.
            dev: Development pairs. They set the threshold for an accuracy beside the AUC.
            dev_gold: Their labels, unless those are where the data set publishes them.
            allow_missing: Score the rest if some pairs can't be scored.
            views: What to score beside `full`, as for `Store.evaluate_fidelity`.
            metric: The one distance to score under. By default both are.
            fit_on: What the settings are fitted on, as for `Store.evaluate_fidelity`.
            tolerance: The loss of AUC that you accept, from 0 to 1.

        Returns:
            The scores, and the smallest setting that loses no more than `tolerance`.

        Raises:
            InputError: If the data or the gold can't be read, they don't match, or `dev` repeats
                the test pairs.
            ModelError: If the store's model can't be loaded.
        """
        if dev_gold and not dev:
            raise InputError(f"Development gold needs its data. Give {option('dev')} too.")
        sweep = self._sweep(views, metric, fit_on, tolerance)
        test_pairs = read_pairs(Path(data), optional_path(gold))
        dev_pairs = read_pairs(Path(dev), optional_path(dev_gold)) if dev else []
        _refuse_tuning_on_test(test_pairs, dev_pairs)

        encoder = self._encoder()
        encoded_test = EncodedPairs.of(Path(data), test_pairs, encoder, allow_missing)
        encoded_dev = EncodedPairs.of(Path(dev), dev_pairs, encoder, allow_missing) if dev else None
        sweep = replace(sweep, snapshot=self._handle.snapshot())  # which now has its precision
        return Evaluation.of(sweep.run(WicTask(Path(data).name, encoded_test, encoded_dev)))

    @reads
    def evaluate_change(
        self,
        gold: File,
        *,
        between: Between,
        binary_gold: File | None = None,
        allow_missing: bool = False,
        measure: Measure = "apd",
        views: Names | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: Share = _TOLERANCE,
    ) -> Evaluation:
        """Measure what compression costs in ranking words by their change.

        The score is Spearman's correlation of a measure of change with graded gold scores. Binary
        gold adds the area under the ROC curve.

        Args:
            gold: A folder of DWUG (Diachronic Word Usage Graphs) or SemEval-2020, its gold file,
                or any lines of a word and a score. The store must hold the words' usages.
            between: The two periods, as for `View.change`.
            binary_gold: A file that says which words changed. By default it is found beside `gold`.
            allow_missing: Score the rest if some of the gold's words can't be scored.
            measure: The measure of change, as for `View.change`. The default is the papers'.
            views: What to score beside `full`, as for `Store.evaluate_fidelity`.
            metric: The one distance to score under. By default both are.
            fit_on: What the settings are fitted on, as for `Store.evaluate_fidelity`.
            tolerance: The loss of correlation that you accept, from 0 to 1.

        Returns:
            The scores, and the smallest setting that loses no more than `tolerance`.

        Raises:
            InputError: If the gold can't be read, or does not match the store's words.
            NotFoundError: If the store has no such period.
        """
        files = Path(gold), optional_path(binary_gold)
        demand = OnDemand(self._handle)
        if demand.is_partial():
            first, second = periods = find_periods(demand.snapshot, as_periods(between), None)
            words = list(read_change_gold(*files, (first.name, second.name)).graded)
            forms = known_forms(demand.snapshot, words, lemmatise=False)
            demand.words(forms, periods, clusters=False)
        sweep = self._sweep(views, metric, fit_on, tolerance, demand.snapshot)
        task = ChangeTask(sweep.snapshot, *files, as_periods(between), allow_missing, measure)
        result = sweep.run(task)
        notes = (*result.notes, *sample_note(demand.sampled_from))
        return Evaluation.of(replace(result, notes=notes))

    @reads
    def evaluate_senses(
        self,
        gold: File,
        *,
        corpus: str | None = None,
        allow_missing: bool = False,
        seed: CountOrZero = 0,
        views: Names | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: Share = _TOLERANCE,
    ) -> Evaluation:
        """Measure how well each word's clusters agree with gold senses.

        The clusters are those of `View.explain` in a store without labels or tags. The score is
        the words' mean adjusted Rand index. It comes with B-cubed F1, and with both measures for
        one cluster a word.

        Args:
            gold: A folder of DWUG (Diachronic Word Usage Graphs), its folder of clusters, or a
                table of `id` and `sense`. The store must hold these usages. The sense -1 is noise,
                which is clustered but not scored.
            corpus: Where to find ids that several corpora have.
            allow_missing: Score the rest if the store lacks some of the gold's ids.
            seed: The seed of the sample that is clustered, as for `View.explain`.
            views: What to score beside `full`, as for `Store.evaluate_fidelity`.
            metric: The one distance to score under. By default both are.
            fit_on: What the settings are fitted on, as for `Store.evaluate_fidelity`.
            tolerance: The loss of score that you accept, from 0 to 1.

        Returns:
            The scores, and the smallest setting that loses no more than `tolerance`.

        Raises:
            InputError: If the gold can't be read, or an id names several usages.
            NotFoundError: If the store lacks some of the gold's ids, or has no such corpus.
        """
        demand = OnDemand(self._handle)
        if demand.is_partial():
            demand.ids([name for _, name in read_sense_gold(Path(gold))])
        sweep = self._sweep(views, metric, fit_on, tolerance, demand.snapshot)
        task = SensesTask(sweep.snapshot, Path(gold), corpus, allow_missing, seed)
        return Evaluation.of(sweep.run(task))

    @reads
    def evaluate_fidelity(
        self,
        *,
        between: Between | None = None,
        k: Count = 10,
        views: Names | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: Share = 0.2,
    ) -> Evaluation:
        """Measure how well compressed vectors agree with the full ones. This needs no gold.

        The score is the share of the full vectors' nearest neighbours that a view finds too. The
        agreement on the ranking of changed words is given beside it. Neither measures quality, so
        no setting is recommended in a store that has a view of sense axes.

        Args:
            between: The two periods for that ranking. By default they are those of `View.change`.
            k: How many nearest neighbours to compare.
            views: What to score beside `full`: saved views, or settings such as `pca:10%` and
                `sense:32:int8`, which are not saved. By default, all saved views and a range of
                methods and sizes.
            metric: The one distance to score under. By default both are.
            fit_on: Whether settings are fitted on the `store`, as `compress` would, or on the
                `scored` vectors. The default is the store, unless it is empty.
            tolerance: The share of the neighbours that you accept to lose, from 0 to 1.

        Returns:
            The scores, and the smallest setting that loses no more than `tolerance`.

        Raises:
            InputError: If a setting can't be read, or the store has too few usages.
            NotFoundError: If the store has no such view or period.

        Example:
            ```python
            result = store.evaluate_fidelity(views=["pca:10%", "pca:20%"])
            print(result.recommendation.summary)
            ```
        """
        sweep = self._sweep(views, metric, fit_on, tolerance)
        require_vectors(sweep.snapshot, "to compare")
        task = FidelityTask(sweep.snapshot, k, None if between is None else as_periods(between))
        return Evaluation.of(sweep.run(task))

    def _sweep(
        self,
        views: Names | None,
        metric: Metric | None,
        fit_on: FitOn | None,
        tolerance: float,
        snapshot: Snapshot | None = None,
        masks: bool = False,
    ) -> Sweep:
        """Plan a sweep of a snapshot, or the newest. `masks` says whether its task scores those."""
        if snapshot is None:
            snapshot = self._handle.snapshot()
        return Sweep(
            snapshot=snapshot,
            settings=choose_settings(snapshot.manifest, optional_list(views), masks),
            metrics=METRICS if metric is None else [metric],
            fit_on=fit_on or ("store" if len(snapshot) else "scored"),
            tolerance=tolerance,
            progress=self._handle.progress,
        )

    def _encoder(self) -> CachingEncoder:
        """Return the encoder of evaluation data. Like any, those fix a new store's precision."""
        handle = self._handle
        spec = handle.snapshot().manifest.encoder
        if spec.precision == "auto":
            handle.choose(load_encoder(spec, handle.device).spec)
            with suppress(StoreError), writing(handle.root) as writer:  # read-only stores work too
                writer.commit(encoder=handle.with_choices(writer.manifest).encoder)
        return CachingEncoder(handle.snapshot(), handle.device, handle.progress)


def _refuse_tuning_on_test(test_pairs: Sequence[Pair], dev_pairs: Sequence[Pair]) -> None:
    """Refuse development data that repeats most of the test pairs. A few may be shared."""
    tested = {(pair.first, pair.second) for pair in test_pairs}
    shared = sum((pair.first, pair.second) in tested for pair in dev_pairs)
    if shared <= len(tested) / 2:
        return
    if shared == 1:
        overlap = "1 development pair is a test pair too"
    else:
        overlap = f"{shared:,} development pairs are test pairs too"
    raise InputError(
        f"{overlap}, so the threshold would be tuned on test labels. "
        f"Give other data as {option('dev')}."
    )
