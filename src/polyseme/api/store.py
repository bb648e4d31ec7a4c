"""The store: where every use of Polyseme starts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from polyseme.api import arrays, building, evaluation, indexing, tagging, upkeep
from polyseme.api.arguments import Between, as_names, as_optional_path, as_periods
from polyseme.api.evaluation_options import (
    ChangeGoldOptions,
    FidelityOptions,
    SenseGoldOptions,
    WicOptions,
    WsdOptions,
)
from polyseme.api.evaluation_result import Evaluation
from polyseme.api.given_inputs import as_labels, opened_inputs
from polyseme.api.handle import StoreHandle
from polyseme.api.index_options import IndexOptions
from polyseme.api.options import DEFAULT_DEVICE, DEFAULT_LANGUAGE, TagOptions
from polyseme.api.view import View
from polyseme.compress.methods import PCA, Method, SenseAxes
from polyseme.encoder.spec import Choices, Layers
from polyseme.files import as_path
from polyseme.old_checks import checks_types, checks_types_of_methods
from polyseme.results.store import (
    AnnotateResult,
    IndexResult,
    Info,
    LabelCount,
    Tagging,
    Verification,
)
from polyseme.types import (
    Brackets,
    Classifier,
    Combine,
    DateOrder,
    Device,
    FitOn,
    Measure,
    Metric,
    PathLike,
    Pooling,
    Precision,
    Vectors,
)

if TYPE_CHECKING:
    from pandas import DataFrame


@checks_types_of_methods
class Store:
    """A folder that holds usages of words, and a vector for each.

    A usage is one occurrence of a word in its sentence. Get a store from `Store.create` or
    `Store.open`, fill it with `index`, and query it through a `view`.

    One process writes to a store at a time, while any number may read. A method that would write
    raises a `StoreError` if another process holds the store.

    Example:
        store = Store.create("letters.polyseme")
        store.index("letters/", targets=["bank", "plane"])
        view = store.compress(SenseAxes(axes=32, dtype="int8"))
        view.change(between=("1800..1899", "1900..1999"))
    """

    @checks_types
    def __init__(
        self, path: PathLike, *, device: Device = DEFAULT_DEVICE, progress: bool = True
    ) -> None:
        self._handle = StoreHandle(as_path(path).absolute(), device, progress)
        self._handle.snapshot()  # refuses a folder that is no store

    def __repr__(self) -> str:
        return f"<Store {self.path}>"

    @classmethod
    def open(
        cls, path: PathLike, *, device: Device = DEFAULT_DEVICE, progress: bool = True
    ) -> Self:
        """Open an existing store.

        Args:
            path: The store's folder.
            device: Where to encode and search. `cuda` is an NVIDIA graphics card, and `auto` takes
                one if it can.
            progress: Whether to report the progress of long work on standard error.

        Returns:
            The store.

        Raises:
            StoreError: If there is no store at `path`, or a newer Polyseme wrote it.
        """
        return cls(path, device=device, progress=progress)

    @classmethod
    def create(
        cls,
        path: PathLike,
        *,
        model: PathLike | None = None,
        layers: Layers | None = None,
        combine: Combine | None = None,
        precision: Precision | None = None,
        pooling: Pooling | None = None,
        language: str = DEFAULT_LANGUAGE,
        exist_ok: bool = False,
        device: Device = DEFAULT_DEVICE,
        progress: bool = True,
    ) -> Self:
        """Make an empty store, and fix the encoder that gives its usages their vectors.

        Args:
            path: A folder that is empty or does not exist yet.
            model: One of the tuned models `"polyseme:fast"` and `"polyseme:accurate"`, a Hugging
                Face model as `NAME`, `NAME@REVISION` or a folder, or ELMo or Flair files. The
                default is BERT base for English, and XLM-R base for other languages, untuned.
                `"none"` makes a store for vectors that you bring yourself.
            layers: The model's layers to use, such as `8`, `"9-12"` or `[1, 12]`. Layer 0 is the
                embeddings. The default is the last four, or layer 10 of XLM-R base.
            combine: Whether several layers are averaged (`mean`, the default) or concatenated.
            precision: The arithmetic that the model runs in. By default it is the fastest that
                suits the machine and the model.
            pooling: `span` averages the target's word pieces. `marker` puts markers around the
                target and averages the whole sentence, and is the default only for models that
                were trained so, such as XL-LEXEME.
            language: A code such as `de`. It chooses the default model or a tuned one's version,
                and how sentences are split and words lemmatised.
            exist_ok: Open the store if there is one, provided that its encoder agrees with the
                settings that you give.
            device: Where to encode and search, as for `Store.open`.
            progress: Whether to report the progress of long work on standard error.

        Returns:
            The store.

        Raises:
            InputError: If a setting is not valid, or the model has no such layer.
            ModelError: If the model can't be found, or an existing store has another encoder.
            StoreError: If `path` is in use, unless by a store that `exist_ok` allows.

        Example:
            store = Store.create("briefe.polyseme", model="polyseme:accurate", language="de")
        """
        root = as_path(path)
        handle = StoreHandle(root.absolute(), device, progress)
        model_name = None if model is None else os.fspath(model)
        choices = Choices(model_name, layers, combine, precision, pooling)
        building.create_or_confirm(handle, root, choices, language, exist_ok)
        store = cls(root, device=device, progress=progress)
        store._handle = handle  # which holds the confirmed encoder
        return store

    @property
    def path(self) -> Path:
        """The store's folder."""
        return self._handle.root

    def info(self) -> Info:
        """Describe the store.

        Returns:
            Its counts, its encoder and its views.
        """
        return upkeep.describe(self._handle)

    def index(
        self,
        *inputs: "PathLike | DataFrame | Iterable[PathLike] | Iterable[Mapping[str, Any]]",
        corpus: str | None = None,
        targets: PathLike | Iterable[str] | None = None,
        max_per_word: int | None = None,
        seed: int = IndexOptions.seed,
        language: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        brackets: Brackets = IndexOptions.brackets,
        encoding: str | None = None,
        strict: bool = IndexOptions.strict,
        replace: bool = IndexOptions.replace,
        small: SenseAxes | PCA | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        metadata: PathLike | None = None,
        date_pattern: str | None = None,
        sample: int | None = None,
        top: int | None = None,
        strata: str | None = None,
        context: int = IndexOptions.context,
        dry_run: bool = IndexOptions.dry_run,
    ) -> IndexResult:
        """Encode the usages in files or tables, and add them to the store and all its views.

        Usages that the store has already are not encoded again, so the same call resumes a run
        that was interrupted.

        Args:
            *inputs: Files or folders of raw text, tables of usages, or annotated corpora. A
                DataFrame or a list of dicts is read as a table of usages, and a list of sentences
                as its column `text`. A string by itself is always a path.
            corpus: The name for these usages. By default it is a table's `corpus` column, or else
                `main`.
            targets: The words to keep, as a file or a list of lines such as `bank`, `new york` or
                `go: goes, went`. By default every word is kept.
            max_per_word: Keep at most this many usages of each word in each corpus and grouping,
                or in each year where there is no grouping.
            seed: Fixes the random sample that `max_per_word` or `sample` takes.
            language: The code of the inputs' language, if it is not the store's.
            columns: A table's own names for the fields of a usage, such as `{"text": "Quote"}`.
            date_order: Whether the day (`dmy`) or the month (`mdy`) comes first in dates such as
                3/4/1850. Without it, a usage with such a date is skipped.
            brackets: Whether square brackets in a table mark the `target`, or belong to the
                `text`. `auto` judges by the first rows.
            encoding: The inputs' character encoding, such as `cp1251` or `gbk`. UTF-8, UTF-16,
                UTF-32 and Windows-1252 need not be named.
            strict: Stop at the first bad record. Otherwise it is skipped and reported.
            replace: Take the new version of a file that has changed since it was indexed. Its old
                usages go, with their labels.
            small: Make a new store keep only these axes, and never the full vectors. PCA is fitted
                on a first sample, and stands in for sense axes if the encoder comes with none.
            workers: Start a local Dask cluster of this many processes. A script then needs the
                guard `if __name__ == "__main__":`.
            scheduler: The address of a running Dask cluster to use instead.
            metadata: A table with a row for each file or document, whose columns the usages get.
                `columns` can name those that hold the `date` and the `grouping`.
            date_pattern: Where a file's name has its date, such as `*_%Y%m%d*`, or `none`.
            sample: Keep at most this many usages of each word in each stratum. Unlike with
                `max_per_word`, all words are drawn from the same few sentences, which is faster.
            top: Keep only this many of the commonest words.
            strata: Divide a sample by spans of years (`"10"`), by ranges of dates
                (`"1840..1869,1895..1920"`) or by a column. Text in none of them is only counted.
                By default it is divided as for `max_per_word`.
            context: How many sentences to keep on each side of a usage's own, for `View.usages`.
            dry_run: Read the inputs, say what indexing them would take, and write nothing.

        Returns:
            What was read, how many usages were added, and what was skipped and why.

        Raises:
            InputError: If a file that you named can't be read, every record was skipped, a
                file has changed and `replace` is not set, or strings could be paths or sentences.
            ModelError: If the store's model can't be loaded.

        Example:
            store.index("quotes.xlsx", corpus="letters", columns={"text": "Quote"})
        """
        options = IndexOptions(
            corpus=corpus,
            targets=targets,
            max_per_word=max_per_word,
            seed=seed,
            language=language,
            columns=columns,
            date_order=date_order,
            brackets=brackets,
            encoding=encoding,
            strict=strict,
            replace=replace,
            small=small,
            workers=workers,
            scheduler=scheduler,
            metadata=metadata,
            date_pattern=date_pattern,
            sample=sample,
            top=top,
            strata=strata,
            context=context,
            dry_run=dry_run,
        )
        with opened_inputs(inputs, self._handle.progress) as opened:
            return indexing.index_inputs(self._handle, opened, options)

    def encode(self, sentences: str | Iterable[str]) -> Vectors:
        """Give sentences their full vectors, without storing them.

        Args:
            sentences: One sentence or several, each with its target in square brackets. Several
                marks in a sentence make one target with gaps.

        Returns:
            An array with a row for each sentence, rounded as the store would hold it.

        Raises:
            InputError: If a sentence marks no word.
            ModelError: If the store's model can't be loaded.

        Example:
            river, money = store.encode(["The river [bank] gave way.", "The [bank] shut."])
        """
        return arrays.full_vectors(self._handle, as_names(sentences) or [])

    def annotate(
        self,
        table: PathLike,
        *,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        encoding: str | None = None,
    ) -> AnnotateResult:
        """Add or correct the dates, groupings and metadata of documents, without encoding again.

        Args:
            table: A file with a row for each file or document. The column that names those is
                found by itself. An empty cell leaves the stored value as it is.
            columns: The table's own names for `date` and `grouping`, and for its key: `file` or
                `document`.
            date_order: As for `index`.
            encoding: As for `index`.

        Returns:
            What was matched, and how many usages changed.

        Raises:
            InputError: If the table can't be read, or none of its columns names a stored file or
                document.

        Example:
            store.annotate("catalogue.csv", columns={"date": "first edition"})
        """
        return indexing.annotate(self._handle, as_path(table), columns, date_order, encoding)

    def label(
        self,
        senses: "PathLike | Mapping[str, str | None] | DataFrame | Iterable[Mapping[str, Any]]",
        *,
        corpus: str | None = None,
    ) -> LabelCount:
        """Set the senses of stored usages, without encoding them again.

        Args:
            senses: A mapping from ids to senses, in which None clears a sense. Or a table with
                the columns `id` and `sense`, whose rows without a sense are left out: a file, a
                DataFrame or a list of dicts. Or a Raganato key file.
            corpus: Where to find an id that several corpora have.

        Returns:
            The number of usages labelled.

        Raises:
            InputError: If the table can't be read, or an id is in several corpora.
            NotFoundError: If the store has no usage with one of the ids.

        Example:
            store.label({"u1": "river", "u2": "money"})
        """
        return building.label_usages(self._handle, as_labels(senses), corpus)

    def tag(
        self,
        words: str | Iterable[str] | None = None,
        *,
        dictionary: PathLike | None = None,
        wordnet: PathLike | None = None,
        min_fit: float = TagOptions.min_fit,
    ) -> Tagging:
        """Guess the senses of stored usages from a dictionary, without encoding them again.

        Definitions, examples and labelled usages are all evidence. The guesses are stored as tags,
        which replace earlier tags but never a label, and are no evidence themselves.

        Args:
            words: The word or words to tag, in all their forms. By default, all that the
                dictionary has.
            dictionary: A table with `word`, `sense`, `definition`, and perhaps `pos` and `example`.
            wordnet: WordNet's folder or zip file, in place of a table. With neither, an English
                store looks for it in the usual places.
            min_fit: Below this fit, the tag is "none of these". With 0, every usage gets a sense.

        Returns:
            How many usages each sense got.

        Raises:
            InputError: If there is no dictionary, or it can't be read.
            NotFoundError: If the store or the dictionary has none of the words.
            ModelError: If the store's model has no definition tower.

        Example:
            store.tag("wire", dictionary="senses.csv").to_pandas()
        """
        options = TagOptions(
            words=as_names(words), dictionary=dictionary, wordnet=wordnet, min_fit=min_fit
        )
        return tagging.tag_usages(self._handle, options)

    def clear_tags(self, words: str | Iterable[str] | None = None) -> int:
        """Take tags off usages. Their labels stay.

        Args:
            words: The word or words, in all their forms. By default, all.

        Returns:
            The number of usages that had a tag.

        Raises:
            NotFoundError: If the store has none of the `words`.
        """
        return tagging.clear_tags(self._handle, as_names(words))

    def compress(
        self,
        method: Method,
        *,
        name: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> View:
        """Fit a compression method on the full vectors, and save the result as a view.

        The first view that you make becomes the store's default.

        Args:
            method: One of `SenseAxes`, `PCA`, `ICA`, `RandomProjection` and `SWT`, with its size.
            name: The view's name. By default it tells the method and size, as in `pca76`.
            workers: Start a local Dask cluster of this many processes for the work.
            scheduler: The address of a running Dask cluster to use instead.

        Returns:
            The new view.

        Raises:
            InputError: If the store has too few usages or labels for that size, or a view with
                other settings has that name.

        Example:
            view = store.compress(PCA(percent=10))
        """
        saved_as = building.add_view(self._handle, method, name, workers, scheduler)
        return View(self._handle, saved_as)

    def compact(self) -> Info:
        """Merge the segments that appends have left, and delete every replaced file.

        Returns:
            What `info` says of the store afterwards.
        """
        upkeep.compact_store(self._handle)
        return self.info()

    def view(self, name: str | None = None) -> View:
        """Get a view to query.

        Args:
            name: The view's name, such as `full`. Without it you get the store's default view.

        Returns:
            The view.

        Raises:
            NotFoundError: If the store has no such view.
        """
        manifest = self._handle.snapshot().manifest
        return View(self._handle, manifest.view(name).name)

    def set_default_view(self, name: str) -> None:
        """Choose the view that queries use when they name none.

        Args:
            name: The view's name.

        Raises:
            NotFoundError: If the store has no such view.
        """
        upkeep.set_default_view(self._handle, name)

    def remove_view(self, name: str) -> None:
        """Delete a view for good, without asking.

        Args:
            name: The view's name. Only encoding the corpus again brings back `full`.

        Raises:
            InputError: If it holds the store's only vectors, or sense masks need it.
            NotFoundError: If the store has no such view.
        """
        upkeep.delete_view(self._handle, name)

    def remove_corpus(self, name: str) -> int:
        """Delete a corpus for good, without asking. Its files can then be indexed again.

        Args:
            name: The corpus's name.

        Returns:
            The number of usages deleted.

        Raises:
            NotFoundError: If the store has no such corpus.
        """
        return upkeep.delete_corpus(self._handle, name)

    def verify(self) -> Verification:
        """Check every file of the store against its checksum.

        Returns:
            A list of the damaged files, each with a remedy. Test its `ok`: like any empty list,
            the result itself is false if nothing is damaged.

        Example:
            if not store.verify().ok:
                store.repair()
        """
        return upkeep.verify_store(self._handle)

    def repair(self) -> Verification:
        """Apply the remedies that `verify` gives, without asking.

        A repair may drop usages, which indexing their files again brings back. If you have a copy
        of the store, restoring the damaged files from it is better.

        Returns:
            What `verify` found before the repair. Its `set_aside` is the folder that the dropped
            files were moved to.

        Raises:
            StoreError: If the damage can't be repaired.
        """
        return upkeep.repair_store(self._handle)

    def evaluate_wsd(
        self,
        data: PathLike,
        *,
        gold: PathLike | None = None,
        wordnet: PathLike | None = None,
        dictionary: PathLike | None = None,
        fallback: bool = WsdOptions.fallback,
        classifier: Classifier = WsdOptions.classifier,
        k: int = WsdOptions.k,
        by_layer: bool = WsdOptions.by_layer,
        analyse: bool = WsdOptions.analyse,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = WsdOptions.tolerance,
    ) -> Evaluation:
        """Measure what compression costs in word sense disambiguation (WSD), as F1.

        The test set is disambiguated as by `View.disambiguate`.

        Args:
            data: The test set, in the XML format of Raganato and others.
            gold: Its key file. By default it is `X.gold.key.txt` beside `X.data.xml`.
            wordnet: WordNet's folder or zip file. By default an English store looks in the usual
                places.
            dictionary: A table of definitions, as for `View.disambiguate`.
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
        options = WsdOptions(
            data=as_path(data),
            gold=as_optional_path(gold),
            wordnet=wordnet,
            dictionary=dictionary,
            fallback=fallback,
            classifier=classifier,
            k=k,
            by_layer=by_layer,
            analyse=analyse,
            views=as_names(views),
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )
        return evaluation.run_wsd(self._handle, options)

    def evaluate_wic(
        self,
        data: PathLike,
        *,
        gold: PathLike | None = None,
        dev: PathLike | None = None,
        dev_gold: PathLike | None = None,
        allow_missing: bool = WicOptions.allow_missing,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = WicOptions.tolerance,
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
        options = WicOptions(
            data=as_path(data),
            gold=as_optional_path(gold),
            dev=as_optional_path(dev),
            dev_gold=as_optional_path(dev_gold),
            allow_missing=allow_missing,
            views=as_names(views),
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )
        return evaluation.run_wic(self._handle, options)

    def evaluate_change(
        self,
        gold: PathLike,
        *,
        between: Between,
        binary_gold: PathLike | None = None,
        allow_missing: bool = ChangeGoldOptions.allow_missing,
        measure: Measure = ChangeGoldOptions.measure,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = ChangeGoldOptions.tolerance,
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
            measure: The measure of change, as for `View.change`.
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
        options = ChangeGoldOptions(
            gold=as_path(gold),
            between=as_periods(between),
            binary_gold=as_optional_path(binary_gold),
            measure=measure,
            allow_missing=allow_missing,
            views=as_names(views),
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )
        return evaluation.run_change(self._handle, options)

    def evaluate_senses(
        self,
        gold: PathLike,
        *,
        corpus: str | None = None,
        allow_missing: bool = SenseGoldOptions.allow_missing,
        seed: int = SenseGoldOptions.seed,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = SenseGoldOptions.tolerance,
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
        options = SenseGoldOptions(
            gold=as_path(gold),
            corpus=corpus,
            allow_missing=allow_missing,
            seed=seed,
            views=as_names(views),
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )
        return evaluation.run_senses(self._handle, options)

    def evaluate_fidelity(
        self,
        *,
        between: Between | None = None,
        k: int = FidelityOptions.k,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = FidelityOptions.tolerance,
    ) -> Evaluation:
        """Measure how well compressed vectors agree with the full ones. This needs no gold.

        The score is the share of the full vectors' nearest neighbours that a view finds too. The
        agreement on the ranking of changed words is given beside it. Neither measures quality, so
        no setting is recommended in a store that has a view of sense axes.

        Args:
            between: The two periods for that ranking. By default they are the store's two
                groupings, else its years cut at the median, else its two corpora.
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
            result = store.evaluate_fidelity(views=["pca:10%", "pca:20%"])
            print(result.recommendation.summary)
        """
        options = FidelityOptions(
            between=as_periods(between) if between is not None and len(between) else None,
            k=k,
            views=as_names(views),
            metric=metric,
            fit_on=fit_on,
            tolerance=tolerance,
        )
        return evaluation.run_fidelity(self._handle, options)
