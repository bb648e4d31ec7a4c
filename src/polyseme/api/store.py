"""The store: where every use of Polyseme starts."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from polyseme.api.arguments import (
    Between,
    Inputs,
    as_columns,
    as_language,
    as_names,
    as_optional_path,
    as_paths,
    as_periods,
    as_wordnet,
)
from polyseme.api.evaluation import new_sweep, wic_task
from polyseme.api.evaluation_result import Evaluation
from polyseme.api.handle import StoreHandle, reads
from polyseme.api.view import View
from polyseme.compress.methods import Method, SenseAxes
from polyseme.compress.views import make_view, start_small
from polyseme.encoder.spec import Choices, Layers, confirm_spec, new_spec
from polyseme.errors import InputError
from polyseme.errors.checks import require_choice, whole_number
from polyseme.evaluate.encoding import CachingEncoder
from polyseme.evaluate.settings import layer_settings
from polyseme.evaluate.tasks.change import ChangeTask
from polyseme.evaluate.tasks.fidelity import FidelityTask
from polyseme.evaluate.tasks.wsd import WsdTask
from polyseme.files.paths import as_path
from polyseme.indexer.job import IndexJob, Placement
from polyseme.indexer.report import Report
from polyseme.readers.decoding import as_encoding
from polyseme.readers.discovery import discover
from polyseme.readers.fields import cell_text
from polyseme.readers.label_files import read_labels
from polyseme.readers.records import Dialect
from polyseme.readers.selection import Selection
from polyseme.readers.target_files import read_targets
from polyseme.readers.targets import Targets
from polyseme.results.store import IndexResult, Info, LabelCount, Verification
from polyseme.runtime.executor import check_placement, connect
from polyseme.store.compaction import compact
from polyseme.store.info import describe_store
from polyseme.store.labels import set_labels
from polyseme.store.removal import remove_corpus, remove_view
from polyseme.store.repair import repair
from polyseme.store.verify import verify
from polyseme.store.writer import create_store, is_vacant, writing
from polyseme.store.zero_vectors import refuse_zero_vectors
from polyseme.types import (
    BRACKETS,
    CLASSIFIERS,
    DATE_ORDERS,
    DEVICES,
    Brackets,
    Classifier,
    Combine,
    DateOrder,
    Device,
    FitOn,
    Metric,
    PathLike,
    Pooling,
    Precision,
)


class Store:
    """A folder of usages and their vectors. Get one from `Store.create` or `Store.open`."""

    def __init__(self, path: PathLike, *, device: Device = "auto", progress: bool = True) -> None:
        self._handle = StoreHandle(as_path(path).absolute(), device, progress)
        self._handle.snapshot()

    @classmethod
    def open(cls, path: PathLike, *, device: Device = "auto", progress: bool = True) -> Self:
        """Open a store. The model runs on `device`; `progress` goes to standard error."""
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
        language: str = "en",
        exist_ok: bool = False,
        device: Device = "auto",
        progress: bool = True,
    ) -> Self:
        """Make an empty store, whose encoder is then fixed.

        With `exist_ok`, open a store that is there, provided that its encoder is the same.
        """
        require_choice("device", device, DEVICES)
        root, name = as_path(path), None if model is None else os.fspath(model)
        choices = Choices(name, layers, combine, precision, pooling)
        language = as_language(language)
        if not exist_ok or is_vacant(root):
            create_store(root, new_spec(language, choices), language)
        store = cls(root, device=device, progress=progress)
        store._handle.choose(confirm_spec(store._handle.snapshot().manifest.encoder, choices))
        return store

    @property
    def path(self) -> Path:
        return self._handle.root

    def __repr__(self) -> str:
        return f"<Store {self.path}>"

    @reads
    def info(self) -> Info:
        """Counts, the encoder and the views."""
        return describe_store(self._handle.snapshot())

    def index(
        self,
        *inputs: Inputs,
        corpus: str | None = None,
        targets: PathLike | Iterable[str] | None = None,
        max_per_word: int | None = None,
        seed: int = 0,
        language: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        brackets: Brackets = "auto",
        encoding: str | None = None,
        strict: bool = False,
        replace: bool = False,
        small: SenseAxes | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> IndexResult:
        """Encode the usages in files and folders that the store does not have yet.

        `targets` is a file or a list of lines such as `bank`, `new york` or `go: goes, went`.
        `max_per_word` caps each word in each corpus and grouping or year, at random by `seed`.
        `columns` maps fields to a table's own names, as in `{"text": "Sentence"}`. `strict` stops
        at the first bad record, and `replace` takes the new version of a file that has changed.
        `encoding` names that of the inputs, if it is none of UTF-8, -16, -32 and Windows-1252.
        `small` makes a new store keep only those axes, and never the full vectors.
        `workers` starts a local Dask cluster, and `scheduler` joins one.
        """
        check_placement(workers, scheduler)
        cap = None if max_per_word is None else whole_number("max_per_word", max_per_word, 1)
        if corpus is not None and not (corpus.strip() and corpus.isprintable()):
            raise InputError(f"{corpus!r} can't name a corpus. Use visible characters.")
        require_choice("date_order", date_order or "dmy", DATE_ORDERS)
        require_choice("brackets", brackets, BRACKETS)
        language = as_language(language or self._handle.snapshot().manifest.language)
        selection = Selection(
            dialect=Dialect(
                language, as_columns(columns), date_order, brackets, as_encoding(encoding)
            ),
            corpus=corpus,
            targets=None if targets is None else _as_targets(targets),
            max_per_word=cap,
            seed=whole_number("seed", seed, 0),
        )
        placement = Placement(self._handle.device, workers, scheduler)
        with writing(self.path) as writer, Report(writer.scratch, strict=strict) as skips:
            refuse_zero_vectors(writer.snapshot())
            sources = discover(as_paths(*inputs), skips)
            writer.stage(encoder=self._handle.with_choices(writer.manifest).encoder)
            if small is not None:
                start_small(writer, small, self._handle.progress)
            job = IndexJob(writer, selection, placement, self._handle.progress, skips, replace)
            result = job.run(sources)
            if writer.has_staged_changes:
                writer.commit()
            return result

    def label(
        self, senses: PathLike | Mapping[str, str | None], *, corpus: str | None = None
    ) -> LabelCount:
        """Set senses by id, from a mapping or a file with `id` and `sense`. None clears one.

        The result is the number of usages labelled. Its `changed` counts those that had another
        sense before.
        """
        if isinstance(senses, str | os.PathLike):
            labels = read_labels(as_path(senses))
        else:
            labels = {(None, str(name)): cell_text(sense) for name, sense in senses.items()}
        with writing(self.path) as writer:
            return set_labels(writer, labels, corpus)

    def compress(
        self,
        method: Method,
        *,
        name: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> View:
        """Fit `method` on the full vectors and save the result as a view."""
        handle = self._handle
        with writing(self.path) as writer, connect(self.path, workers, scheduler) as executor:
            return View(handle, make_view(writer, method, name, handle.progress, executor))

    def compact(self) -> Info:
        """Merge the segments that appends have left, and delete every replaced file."""
        with writing(self.path) as writer:
            compact(writer, self._handle.progress)
        return self.info()

    def view(self, name: str | None = None) -> View:
        """The view called `name`, or the store's default view."""
        return View(self._handle, self._handle.snapshot().manifest.view(name).name)

    def set_default_view(self, name: str) -> None:
        """Choose the view that queries use when they name none."""
        with writing(self.path) as writer:
            writer.commit(default_view=writer.manifest.view(name).name)

    def remove_view(self, name: str) -> None:
        """Delete a view for good. Only encoding the corpus again brings back `full`."""
        with writing(self.path) as writer:
            remove_view(writer, name)

    def remove_corpus(self, name: str) -> int:
        """Delete a corpus for good, and return its number of usages."""
        with writing(self.path) as writer:
            return remove_corpus(writer, name)

    def verify(self) -> Verification:
        """Check every file. The rows are the damaged ones, each with a remedy."""
        return verify(self.path, self._handle.progress)

    def repair(self) -> Verification:
        """Apply the remedies of `verify`, and return what was damaged.

        Usages may be dropped. Their files are moved to the folder that `set_aside` names.
        """
        with writing(self.path) as writer:
            found = self.verify()
            folder = None if found.ok else repair(writer, found)
        return dataclasses.replace(found, set_aside=str(folder) if folder else None)

    @reads
    def evaluate_wsd(
        self,
        data: PathLike,
        *,
        gold: PathLike | None = None,
        wordnet: PathLike | None = None,
        fallback: bool = True,
        classifier: Classifier = "word",
        k: int = 5,
        by_layer: bool = False,
        analyse: bool = False,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = 0.01,
    ) -> Evaluation:
        """F1 on a Raganato XML file.

        Every evaluation scores `full` beside `views`: saved views, or settings such as `pca:10%`.
        By default those are all saved views and a sweep of sizes, under both metrics. The
        settings are fitted on the `"store"` or on the `"scored"` vectors. The result recommends
        the smallest that loses no more than `tolerance`.
        """
        k = whole_number("k", k, 1)
        require_choice("classifier", classifier, CLASSIFIERS)
        if by_layer:
            views = [
                *(as_names(views) or ()),
                *layer_settings(self._handle.snapshot().manifest.encoder),
            ]
        sweep = new_sweep(self._handle, views, metric, fit_on, tolerance, masks=True)
        dictionary = as_wordnet(wordnet, sweep.snapshot.manifest.language)
        encoder = CachingEncoder(sweep.snapshot, self._handle.device, self._handle.progress)
        files = as_path(data), as_optional_path(gold)
        task = WsdTask(encoder, *files, classifier, k, dictionary, fallback, analyse)
        return Evaluation.of(sweep.run(task))

    @reads
    def evaluate_wic(
        self,
        data: PathLike,
        *,
        gold: PathLike | None = None,
        dev: PathLike | None = None,
        dev_gold: PathLike | None = None,
        allow_missing: bool = False,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = 0.01,
    ) -> Evaluation:
        """ROC AUC on word-in-context pairs, and accuracy at the threshold that suits `dev`."""
        sweep = new_sweep(self._handle, views, metric, fit_on, tolerance)
        test_files = as_path(data), as_optional_path(gold)
        dev_files = as_optional_path(dev), as_optional_path(dev_gold)
        task = wic_task(self._handle, test_files, dev_files, allow_missing)
        # Encoding may just have fixed the precision.
        sweep = dataclasses.replace(sweep, snapshot=self._handle.snapshot())
        return Evaluation.of(sweep.run(task))

    @reads
    def evaluate_change(
        self,
        gold: PathLike,
        *,
        between: Between,
        binary_gold: PathLike | None = None,
        allow_missing: bool = False,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = 0.01,
    ) -> Evaluation:
        """Spearman's correlation of APD with graded gold, and ROC AUC against binary gold."""
        sweep = new_sweep(self._handle, views, metric, fit_on, tolerance)
        files = as_path(gold), as_optional_path(binary_gold)
        task = ChangeTask(sweep.snapshot, *files, as_periods(between), allow_missing)
        return Evaluation.of(sweep.run(task))

    @reads
    def evaluate_fidelity(
        self,
        *,
        between: Between | None = None,
        k: int = 10,
        views: Iterable[str] | None = None,
        metric: Metric | None = None,
        fit_on: FitOn | None = None,
        tolerance: float = 0.2,
    ) -> Evaluation:
        """Agreement with `full` on the `k` nearest neighbours, and on the change ranking."""
        k = whole_number("k", k, 1)
        sweep = new_sweep(self._handle, views, metric, fit_on, tolerance)
        task = FidelityTask(sweep.snapshot, k, between and as_periods(between))
        return Evaluation.of(sweep.run(task))


def _as_targets(targets: PathLike | Iterable[str]) -> Targets:
    if isinstance(targets, str | os.PathLike):
        return read_targets(as_path(targets))
    return Targets.parse(targets)
