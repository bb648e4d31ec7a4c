"""Queries on one view."""

from collections.abc import Iterable, Mapping
from itertools import islice

from polyseme.api.arguments import Between, Inputs, as_names, as_periods, as_wordnet
from polyseme.api.handle import StoreHandle, reads
from polyseme.api.history_results import Explanation, Timeline
from polyseme.api.neighbors import of_files, of_ids, of_sentences
from polyseme.api.queries import QueryReader, encode_queries
from polyseme.errors import InputError
from polyseme.errors.checks import require_choice, whole_number
from polyseme.files.paths import as_path
from polyseme.history.bins import Bins
from polyseme.history.explain import explain
from polyseme.history.timeline import trace
from polyseme.history.usages import History
from polyseme.query.change.scan import Scan
from polyseme.query.periods import find_period
from polyseme.query.search.neighbors import Queries, Search
from polyseme.query.senses.classifiers import Knn
from polyseme.query.senses.disambiguation import disambiguate
from polyseme.results.queries import Change, Neighbors, Sense, Senses
from polyseme.results.store import ViewInfo
from polyseme.runtime.executor import connect
from polyseme.store.axes import Axes
from polyseme.store.export import export_view
from polyseme.store.info import describe_view
from polyseme.store.manifest import FULL
from polyseme.store.space import VectorSpace
from polyseme.types import (
    CLASSIFIERS,
    MEASURES,
    METRICS,
    PERMUTES,
    Classifier,
    Measure,
    Metric,
    PathLike,
    Permute,
)

_EVIDENCE_FOR_A_SENTENCE = 3
_QUERIES_PER_BATCH = 20_000


class View:
    """One representation of all of a store's usages. `Store.view` and `Store.compress` give one."""

    def __init__(self, handle: StoreHandle, name: str) -> None:
        self._handle, self.name = handle, name

    def __repr__(self) -> str:
        return f"<View {self.name} of {self._handle.root}>"

    def info(self) -> ViewInfo:
        """The view's method and size."""
        manifest = self._handle.snapshot().manifest
        return describe_view(manifest, manifest.view(self.name))

    @reads
    def neighbors(
        self,
        sentence: str | Iterable[str] | None = None,
        *,
        id: str | Iterable[str] | None = None,
        input: Inputs | None = None,
        corpus: str | None = None,
        word: str | None = None,
        within: str | Iterable[str] | None = None,
        k: int = 10,
        metric: Metric = "cosine",
        exact: bool = False,
        rerank: bool = False,
    ) -> Neighbors:
        """The usages nearest to the [bracketed] target of `sentence`, or to the usage `id`.

        Several sentences or ids, or the usages in `input`, are searched as a batch. `corpus` says
        where to find an id that several corpora have. `word` and `within` (periods, all of which
        must hold) narrow the search. A large view is searched approximately unless `exact`.
        `rerank` orders the best candidates by their full vectors.
        """
        k, sentences, ids = whole_number("k", k, 1), as_names(sentence), as_names(id)
        if [sentences, ids, input].count(None) != 2:
            raise InputError(
                "Give a sentence with a [target], the id of a usage, or an input file."
            )
        if corpus is not None and id is None:
            raise InputError("A corpus only says where to find an id. To search one, use --in.")
        space = self._space(metric).unmasked("a search for neighbours")
        snapshot, stored_word = space.snapshot, None
        if word is not None and (stored_word := snapshot.vocabulary.find(word)) is None:
            raise snapshot.vocabulary.unknown([word])
        search = Search(
            space=space,
            metric=metric,
            progress=self._handle.progress,
            word=stored_word,
            within=[find_period(snapshot, name) for name in as_names(within) or ()],
            exact=exact,
            rerank_by=VectorSpace(snapshot, FULL) if rerank else None,
        )
        batches: Iterable[Queries] = ()
        if input is not None:
            batches = of_files(self._handle, snapshot, input)
        elif ids:
            batches = of_ids(snapshot, ids, corpus)
        elif sentences:
            batches = of_sentences(self._handle, snapshot, sentences)
        return Neighbors(
            rows=tuple(row for batch in batches for row in search.neighbors(batch, k)),
            view=self.name,
            metric=metric,
            word=stored_word,
            exact=search.is_exact,
            reranked=rerank,
        )

    @reads
    def disambiguate(
        self,
        sentence: str | None = None,
        *,
        input: Inputs | None = None,
        word: str | None = None,
        pos: str | None = None,
        k: int = 5,
        metric: Metric = "cosine",
        classifier: Classifier = "word",
        wordnet: PathLike | None = None,
        fallback: bool = True,
        evidence: int | None = None,
    ) -> Senses:
        """The sense of each [bracketed] target of `sentence`, or of every usage in `input`.

        `word` and `pos` give the lemma and part of speech of a sentence's target. WordNet gives
        glosses and, with `fallback`, the first sense of a word that has no labelled usages.
        `evidence` asks for that many of the nearest usages of each chosen sense.
        """
        require_choice("classifier", classifier, CLASSIFIERS)
        if (sentence is None) == (input is None):
            raise InputError("Give either a sentence with a [target], or an input file.")
        if input is not None and (word or pos):
            raise InputError("word and pos describe a sentence. In a file they are columns.")
        if evidence is None:
            evidence = _EVIDENCE_FOR_A_SENTENCE if input is None else 0
        space, evidence = self._space(metric), whole_number("evidence", evidence, 0)
        manifest = space.snapshot.manifest
        knn = Knn(classifier, whole_number("k", k, 1), metric, space.masks)
        if not space.snapshot.labelled and wordnet is None:
            raise InputError(
                "The store has no labelled usages. Index some with a `sense`, set senses with "
                "`polyseme label`, or give --wordnet."
            )
        dictionary = as_wordnet(wordnet, manifest.language)
        reader = QueryReader(manifest.language, dictionary)
        queries = (
            reader.sentence(sentence or "", word, pos) if input is None else reader.files(input)
        )
        rows: list[Sense] = []
        while batch := list(islice(queries, _QUERIES_PER_BATCH)):
            encoded = encode_queries(self._handle, manifest.encoder, batch)
            rows += disambiguate(space, batch, encoded, knn, dictionary, fallback, evidence)
        return Senses(view=self.name, metric=metric, rows=tuple(rows))

    @reads
    def change(
        self,
        words: str | Iterable[str] | None = None,
        *,
        between: Between,
        metric: Metric = "cosine",
        measure: Measure = "apd",
        min_count: int = 5,
        lemmatise: bool = False,
        examples: int = 0,
        test: bool = False,
        permute: Permute = "documents",
        seed: int = 0,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Change:
        """How far apart each word's usages in two periods are, highest first.

        Without `words`, every word with `min_count` usages in each period is scored. `examples`
        asks for that many usages of each word that set each period apart. `test` adds p, q and an
        interval. `workers` starts a local Dask cluster for the scan, and `scheduler` joins one.
        """
        require_choice("measure", measure, MEASURES)
        require_choice("permute", permute, PERMUTES)
        min_count, names = whole_number("min_count", min_count, 1), as_periods(between)
        space = self._space(metric).unmasked("change scores")
        scan = Scan(
            space=space,
            periods=[find_period(space.snapshot, name) for name in names],
            metric=metric,
            measure=measure,
            examples=whole_number("examples", examples, 0),
            test=test,
            permute=permute,
            seed=whole_number("seed", seed, 0),
            device=self._handle.device,
        )
        with connect(self._handle.root, workers, scheduler) as executor:
            rows = scan.run(as_names(words), min_count, lemmatise, executor, self._handle.progress)
        return Change(view=self.name, metric=metric, measure=measure, between=names, rows=rows)

    @reads
    def timeline(
        self,
        word: str,
        *,
        years: int | None = None,
        periods: Iterable[str] | None = None,
        metric: Metric = "cosine",
        measure: Measure = "energy",
        min_count: int = 5,
        lemmatise: bool = False,
        permute: Permute = "documents",
        seed: int = 0,
    ) -> Timeline:
        """A word's distance from its first period over time, and its likeliest change point.

        The periods are bins of so many `years`, or those named in `periods`. By default they are
        about a dozen bins, or the groupings or corpora of a store without dates.
        """
        require_choice("measure", measure, MEASURES)
        require_choice("permute", permute, PERMUTES)
        history = self._history(word, years, periods, metric, lemmatise, seed)
        return Timeline.of(
            trace(history, measure, whole_number("min_count", min_count, 1), permute)
        )

    @reads
    def explain(
        self,
        word: str,
        *,
        between: Between | None = None,
        years: int | None = None,
        periods: Iterable[str] | None = None,
        senses: int | None = None,
        names: Mapping[int, str] | None = None,
        examples: int = 2,
        metric: Metric = "cosine",
        lemmatise: bool = False,
        seed: int = 0,
    ) -> Explanation:
        """A word's usages clustered into senses, each with its share of every period.

        The periods are the two of `between`, or as for `timeline`. `senses` fixes the number of
        clusters, and `names` names them by their numbers.
        """
        if between is not None and (years is not None or periods is not None):
            raise InputError("Give two periods with --from and --to, or bins, but not both.")
        periods = periods if between is None else as_periods(between)
        history = self._history(word, years, periods, metric, lemmatise, seed)
        senses = None if senses is None else whole_number("senses", senses, 1)
        examples = whole_number("examples", examples, 0)
        return Explanation.of(*explain(history, senses, names or {}, examples))

    @reads
    def export(self, path: PathLike) -> int:
        """Write every usage and its vector to a Parquet file, and return their number."""
        return export_view(
            VectorSpace(self._handle.snapshot(), self.name).unmasked("an export"), as_path(path)
        )

    @reads
    def export_axes(self, path: PathLike) -> None:
        """Write a view's sense axes to a file that `SenseAxes(axes_from=...)` reads."""
        snapshot = self._handle.snapshot()
        Axes.of_view(snapshot, snapshot.manifest.view(self.name)).save(as_path(path))

    def _history(
        self,
        word: str,
        years: int | None,
        periods: Iterable[str] | None,
        metric: Metric,
        lemmatise: bool,
        seed: int,
    ) -> History:
        space = self._space(metric).unmasked("a word's history")
        bins = Bins(None if years is None else whole_number("years", years, 1), as_names(periods))
        return History.read(space, word, lemmatise, bins, metric, whole_number("seed", seed, 0))

    def _space(self, metric: Metric) -> VectorSpace:
        require_choice("metric", metric, METRICS)
        return VectorSpace(self._handle.snapshot(), self.name)
