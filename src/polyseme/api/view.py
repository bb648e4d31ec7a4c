"""Queries on one view. Each method's signature is the one declaration of its options."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, wraps
from itertools import islice
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from polyseme.api.arguments import as_dictionary, as_vectors, as_wordnet
from polyseme.api.handle import StoreHandle, restarts
from polyseme.api.inputs import (
    QueryReader,
    encode_queries,
    encode_sentences,
    encode_targets,
    search_batches,
)
from polyseme.api.meanings import find_meanings, find_namer
from polyseme.api.options import NeighborsOptions
from polyseme.api.results import Explanation, Timeline, UsageMap
from polyseme.checks import (
    Between,
    Count,
    CountOrZero,
    File,
    Files,
    Name,
    Names,
    Texts,
    as_list,
    as_periods,
    at_most_one,
    checked_methods,
)
from polyseme.compress.sense_axes import bundled_axes, bundled_tower, clustering_space
from polyseme.errors import InputError, ModelError, option
from polyseme.files import as_path
from polyseme.query.change.control import Control
from polyseme.query.change.scan import Scan
from polyseme.query.frequencies import list_words, refuse_if_only_counted
from polyseme.query.gpu import searching_on
from polyseme.query.history.discover import Survey, discover
from polyseme.query.history.explain import explain, map_usages
from polyseme.query.history.timeline import History, trace
from polyseme.query.lines import Concordancer, Landmark
from polyseme.query.neighbors import Search
from polyseme.query.periods import Bins, two_periods
from polyseme.query.senses.definitions import lies_in
from polyseme.query.senses.disambiguation import DefinitionClassifier, Knn, disambiguate
from polyseme.query.senses.grouping import Grouping, has_labels_or_tags
from polyseme.query.subsets import find_scope, find_within
from polyseme.query.words import find_word
from polyseme.readers.decoding import has_undecoded
from polyseme.readers.dictionaries.table import tower_text
from polyseme.results.history import Discovery
from polyseme.results.queries import Change, Concordance, Neighbor, Neighbors, Sense, Senses, Words
from polyseme.results.store import ViewInfo
from polyseme.runtime.executor import connect
from polyseme.store.axes import Axes
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import describe_view
from polyseme.store.space import VectorSpace, export_view
from polyseme.text.formatting import unmark
from polyseme.types import Classifier, Measure, Metric, Permute, UsageOrder, Vectors, WordOrder

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

# How many labelled usages `disambiguate` shows for a sentence. For a file it shows none.
EVIDENCE_FOR_A_SENTENCE = 3
LONGEST_MEANING = 500  # characters
_SENSES_PER_BATCH = 20_000


def _reads(
    method: Callable[Concatenate["View", Arguments], Answer],
) -> Callable[Concatenate["View", Arguments], Answer]:
    """Make a query search on the store's device, and start again if a writer deletes a part."""

    @wraps(method)
    def call(view: "View", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        # Another cluster's workers look for GPUs of their own, so this machine needs none.
        with searching_on("cpu" if kwargs.get("scheduler") else view._handle.device):
            return restarts(lambda _: method(view, *args, **kwargs))(view._handle)

    return call


@checked_methods
class View:
    """One set of vectors for all of a store's usages: the full ones, or a compressed version.

    Get one from `Store.view` or `Store.compress`, and ask it your questions. Each call sees the
    store as it is when the call starts.

    Several methods take subsets, which are called periods where they are compared. A subset is a
    corpus (`"letters"`), a grouping (`"1"`), a range of dates with both ends included
    (`"1850..1899"`, `"..1899"`, `"1850"`), the value of a column (`"genre=novel"`), or several of
    these joined by `&`.

    Attributes:
        name: The view's name, such as `full` or `pca76`.
    """

    def __init__(self, handle: StoreHandle, name: str) -> None:
        self._handle = handle
        self.name = name

    def __repr__(self) -> str:
        return f"<View {self.name} of {self._handle.root}>"

    def info(self) -> ViewInfo:
        """Describe the view.

        Returns:
            Its method and size.

        Raises:
            NotFoundError: If the view has been removed.
        """
        manifest = self._handle.snapshot().manifest
        return describe_view(manifest, manifest.view(self.name))

    @_reads
    def encode(self, sentences: Texts) -> Vectors:
        """Give sentences their vectors in this view, without storing them.

        Args:
            sentences: One sentence or several, as for `Store.encode`.

        Returns:
            An array with a row for each sentence, rounded as the view would hold it.

        Raises:
            InputError: If a sentence marks no word, or the view holds sense masks and no vectors.
            ModelError: If the store's model can't be loaded.
        """
        space = self._space().unmasked("an array of vectors")
        return space.project(encode_sentences(self._handle, space.snapshot, as_list(sentences)))

    @_reads
    def neighbors(
        self,
        sentence: Texts | None = None,
        *,
        id: Names | None = None,
        input: Files | None = None,
        vector: "ArrayLike | None" = None,
        corpus: str | None = None,
        word: str | None = None,
        within: Names | None = None,
        k: Count = 10,
        metric: Metric = "cosine",
        exact: bool = False,
        rerank: bool = False,
    ) -> Neighbors:
        """Find the stored usages that are most like a given one.

        Give exactly one of `sentence`, `id`, `input` and `vector`.

        Args:
            sentence: A sentence with its target in square brackets, or several such sentences.
            id: The id of a stored usage, or several. A usage is not its own neighbour.
            input: Files or folders, as `Store.index` reads them. Each usage in them is a query.
            vector: A vector, or an array with one in each row. One of this view's length is taken
                as the view's, as from `View.encode`, and any other as a full one.
            corpus: Where to find an `id` that several corpora have.
            word: Search only the usages of this word.
            within: Search only this subset. Of several, a usage must lie in all.
            k: How many neighbours to find for each query.
            metric: The distance between two vectors.
            exact: Compare with every usage. Otherwise a search of a whole large view uses an
                index, which is faster and can miss a few neighbours.
            rerank: Order the best candidates by their full vectors.

        Returns:
            The neighbours of each query, nearest first.

        Raises:
            InputError: If a sentence marks no word, or the arguments don't go together.
            NotFoundError: If the store has no such id, word or period.
            ModelError: If a sentence needs the store's model, and that can't be loaded.

        Example:
            ```python
            for usage in view.neighbors("She sat on the river [bank].", word="bank", k=3):
                print(usage.distance, usage.text)
            ```
        """
        starts = [start for start in (sentence, id, input) if start is not None]
        if vector is not None and starts:
            raise InputError(f"Give {option('vector')} without a sentence, an id or an input file.")
        if vector is None and len(starts) != 1:
            raise InputError(
                "Give a sentence with a [target], the id of a usage, or an input file."
            )
        if corpus is not None and id is None:
            raise InputError(
                f"A corpus only says where to find an id. To search one, use {option('within')}."
            )
        start = NeighborsOptions(
            sentence=None if sentence is None else as_list(sentence),
            id=None if id is None else as_list(id),
            input=None if input is None else as_list(input),
            vector=None if vector is None else as_vectors(vector),
            corpus=corpus,
            metric=metric,
            rerank=rerank,
        )

        space = self._space().unmasked("a search for neighbours")
        snapshot = space.snapshot
        if word is not None:
            word, _ = find_word(snapshot, word, lemmatise=False)
        search = Search(
            space=space,
            metric=metric,
            progress=self._handle.progress,
            word=word,
            within=find_within(snapshot, as_list(within)),
            exact=exact,
            rerank_by=VectorSpace(snapshot, FULL) if rerank else None,
        )
        rows: list[Neighbor] = []
        for batch in search_batches(self._handle, space, start):
            rows += search.neighbors(batch, k)
        return Neighbors(
            rows=tuple(rows),
            view=self.name,
            metric=metric,
            word=word,
            exact=search.is_exact,
            reranked=rerank,
            roughly_dated=search.count_roughly_dated(),
        )

    @_reads
    def disambiguate(
        self,
        sentence: Texts | None = None,
        *,
        input: Files | None = None,
        word: str | None = None,
        pos: str | None = None,
        within: Names | None = None,
        k: Count = 5,
        metric: Metric = "cosine",
        classifier: Classifier = "word",
        wordnet: File | None = None,
        dictionary: File | None = None,
        fallback: bool = True,
        evidence: CountOrZero | None = None,
    ) -> Senses:
        """Choose the sense of a word in context, by the nearest labelled usages or definition.

        Give either `sentence` or `input`.

        Args:
            sentence: A sentence with each target in square brackets, or several such sentences.
            input: Files or folders, as `Store.index` reads them. Each usage in them gets a sense.
            word: The lemma of the sentence's target. Several marks then make one target with gaps.
            pos: The part of speech of the sentence's target, such as `NOUN`.
            within: Let only the labelled usages in this subset decide.
            k: How many of the nearest labelled usages vote.
            metric: The distance between two vectors.
            classifier: `word` takes that vote. `sense` takes the sense whose mean vector is
                nearest, which is better if you have only a few labelled usages. `definition` takes
                the sense whose definition is nearest, and needs no labelled usages. It compares in
                the bundled sense axes, so a view of other axes gives way to the full vector.
            wordnet: WordNet's folder or zip file, for glosses, lemmas and first senses. By default
                an English store looks in the usual places.
            dictionary: For `definition`, a table to use in place of WordNet. Its columns are
                `word`, `sense`, `definition` and perhaps `pos`.
            fallback: Take WordNet's first sense for a word that has no labelled usages.
            evidence: How many of the nearest usages of each chosen sense to return. The default
                is 3 for a sentence, and 0 for `input`.

        Returns:
            A sense for each target, in the order of the input.

        Raises:
            InputError: If the store has no labelled usages and `wordnet` is not given, the input
                has no target, or the arguments don't go together.
            ModelError: If the store's model can't be loaded, or can't compare with definitions.

        Example:
            ```python
            answer = view.disambiguate("The [banks] shut.")[0]
            print(answer.sense, answer.gloss)
            ```
        """
        check_classifier(classifier, dictionary, metric)
        if (sentence is None) == (input is None):
            raise InputError("Give either a sentence with a [target], or an input file.")
        if input is not None and (word or pos):
            raise InputError("word and pos describe a sentence. In a file they are columns.")
        if within and classifier == "definition":
            raise InputError(f"Definitions need no labelled usages. Leave out {option('within')}.")
        if evidence is None:
            evidence = EVIDENCE_FOR_A_SENTENCE if input is None else 0

        space = self._space()
        snapshot = space.snapshot
        language = snapshot.manifest.language
        opened = as_wordnet(wordnet, language)
        decide: Callable[..., list[Sense]]
        if classifier == "definition":
            definitions = as_dictionary(dictionary, opened, language)
            tower = bundled_tower(snapshot.manifest.encoder)
            axes = bundled_axes(snapshot.manifest.encoder)
            if not lies_in(axes, snapshot, space.spec):
                space = VectorSpace(snapshot, FULL)
            encode = partial(encode_targets, self._handle)
            decide = partial(
                DefinitionClassifier(definitions, axes, tower, encode).disambiguate, space
            )
        elif not snapshot.labelled and wordnet is None:
            raise InputError(
                "The store has no labelled usages. Index some with a `sense`, set senses with "
                f"`polyseme label`, or give {option('wordnet')} or {option('dictionary')} with "
                f"{option('classifier', 'definition')}."
            )
        else:
            decide = partial(
                disambiguate,
                space,
                knn=Knn(classifier, k, metric, space.masks),
                wordnet=opened,
                fallback=fallback,
                evidence=evidence,
                within=find_scope(snapshot, as_list(within)),
            )
        reader = QueryReader(language, opened, beyond_wordnet=dictionary is not None)
        if input is None:
            queries = reader.sentences(as_list(sentence), word, pos)
        else:
            queries = reader.files(as_list(input))

        rows: list[Sense] = []
        while batch := list(islice(queries, _SENSES_PER_BATCH)):
            rows += decide(batch, encode_queries(self._handle, snapshot, batch))
        return Senses(view=space.spec.name, metric=metric, rows=tuple(rows))

    @_reads
    def discover(
        self,
        *,
        between: Between | None = None,
        within: Names | None = None,
        control: str | None = None,
        min_count: Count = 10,
        unfiltered: bool = False,
        dictionary: File | None = None,
        wordnet: File | None = None,
        permute: Permute = "documents",
        seed: CountOrZero = 0,
    ) -> Discovery:
        """Find the words that gained or lost a sense. It needs no arguments.

        Forms are counted under their lemma, and senses are those of `View.explain`. Only changes
        that pass a permutation test are reported.

        Args:
            between: The two periods. By default they are the store's two groupings, or else about
                the earliest and the latest third of its usages.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column within whose values the periods are compared, as for `View.change`.
            min_count: The usages that a word needs in each period.
            unfiltered: Keep function words, names and artefacts, each with its flag.
            dictionary: A table as for `Store.tag`. Clusters are named by its nearest definitions.
            wordnet: WordNet's folder or zip file, for the same purpose.
            permute: What the test shuffles between the periods, as for `View.change`.
            seed: Fixes the random choices of the clustering and the test.

        Returns:
            A row for each such word, the clearest first, and lists of new and vanished words.

        Raises:
            InputError: If no periods can be chosen, or they share usages.
            NotFoundError: If the store has no such period.

        Example:
            ```python
            for row in view.discover():
                print(row.word, [sense.first_seen for sense in row.gained])
            ```
        """
        at_most_one(dictionary=dictionary, wordnet=wordnet)
        space = self._space().unmasked("a word's history")
        snapshot = space.snapshot
        scope = find_scope(snapshot, as_list(within))
        survey = Survey(
            grouping=Grouping(clustering_space(space), "cosine", seed),
            periods=two_periods(snapshot, as_list(between), scope),
            within=scope,
            control=Control.named(snapshot, control),
            min_count=min_count,
            permute=permute,
            unfiltered=unfiltered,
        )
        namer = find_namer(self._handle, snapshot, dictionary, wordnet)
        return discover(survey, namer, self._handle.progress)

    @_reads
    def change(
        self,
        words: Names | None = None,
        *,
        between: Between | None = None,
        within: Names | None = None,
        control: str | None = None,
        metric: Metric = "cosine",
        measure: Measure = "energy",
        min_count: Count = 5,
        lemmatise: bool = True,
        unfiltered: bool = False,
        examples: CountOrZero = 0,
        test: bool = False,
        permute: Permute = "documents",
        seed: CountOrZero = 0,
        workers: Count | None = None,
        scheduler: str | None = None,
    ) -> Change:
        """Rank words by how much their use differs between two periods.

        Args:
            words: The word or words to score. By default, every word that is frequent enough.
            between: The two periods. By default, those that `View.discover` chooses.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column, such as `genre`. Usages are compared and permuted only with those of
                the same value, so that a shift in the mix of values does not count as change.
            metric: The distance between two vectors.
            measure: `apd` is the average pairwise distance between the usages of the two periods,
                which is high for any word of many senses. `energy` is the energy distance, which
                allows for that. `means` is the distance between the periods' mean vectors. `match`
                is the mean distance once each usage is paired with one of the other period, in the
                best way. Each row has its APD too, whatever the measure.
            min_count: The usages that a word needs in each period, if no `words` are named.
            lemmatise: Count all forms of a lemma as one word.
            unfiltered: Score function words, numbers and single letters too. Named `words` are
                always scored.
            examples: How many of the usages that set each period apart to return for each word.
            test: Add the p-value of a permutation test, the false discovery rate q, and a 95%
                confidence interval.
            permute: What the test shuffles between the periods. Shuffling single `usages` mistakes
                the topics of documents for change, so use it only if there are few `documents`.
            seed: Fixes the random choices of the test, and the samples of `match`.
            workers: Start a local Dask cluster of this many processes for the work.
            scheduler: The address of a running Dask cluster to use instead.

        Returns:
            A row for each word, highest score first.

        Raises:
            InputError: If an argument is out of range, no periods can be chosen, or a test's
                periods share usages.
            NotFoundError: If the store has no such period, none of the `words`, or no word that is
                frequent enough.

        Example:
            ```python
            ranking = view.change(between=("1790..1899", "1950..2020"))
            ranking.to_pandas().head(10)
            ```
        """
        space = self._space().unmasked("change scores")
        scope = find_scope(space.snapshot, as_list(within))
        scan = Scan(
            space=space,
            periods=two_periods(space.snapshot, as_list(between), scope),
            within=scope,
            control=Control.named(space.snapshot, control),
            metric=metric,
            measure=measure,
            examples=examples,
            test=test,
            permute=permute,
            seed=seed,
            device=self._handle.device,
        )
        named = None if words is None else as_list(words)
        with connect(self._handle.root, workers, scheduler) as executor:
            ranking = scan.run(
                named, min_count, lemmatise, unfiltered, executor, self._handle.progress
            )
        return replace(ranking, between=as_periods(between)) if between else ranking

    @_reads
    def timeline(
        self,
        word: str,
        *,
        years: Count | None = None,
        periods: Names | None = None,
        within: Names | None = None,
        control: str | None = None,
        metric: Metric = "cosine",
        measure: Measure = "energy",
        min_count: Count = 5,
        lemmatise: bool = True,
        permute: Permute = "documents",
        seed: CountOrZero = 0,
    ) -> Timeline:
        """Find when a word changed, by its distance from its first period over time.

        Without `years` and `periods`, the word's dates are cut into about a dozen periods. If it
        has no dates, the periods are its groupings, or else its corpora.

        Args:
            word: The word to follow.
            years: The length of each period.
            periods: The periods in order, in place of `years`.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column within whose values the periods are compared, as for `View.change`.
            metric: The distance between two vectors.
            measure: The measure of change, as for `View.change`.
            min_count: The usages that a period needs to get a score.
            lemmatise: Count all forms of the word's lemma.
            permute: What the permutation test of the change point shuffles, as for `View.change`.
            seed: Fixes the random choices of the test, and the samples of `match`.

        Returns:
            A row for each period, and the likeliest change point. If the word has labels or tags,
            its senses too.

        Raises:
            InputError: If an argument is out of range, or there would be too many periods.
            NotFoundError: If the store has no such word or period.

        Example:
            ```python
            view.timeline("uniform", years=40).save_page("uniform.html")
            ```
        """
        space = self._space().unmasked("a word's history")
        bins = _bins(space, None, years, periods, within)
        read = partial(History.read, space, word, lemmatise, bins, control, metric, seed)
        history = read(for_shares=False)
        timeline = trace(history, measure, min_count, permute)
        if has_labels_or_tags(space.snapshot, history.forms):
            if control:
                history = read(for_shares=True)
            grouping = Grouping(clustering_space(space), metric, seed)
            grouped = grouping.of_word(history.word, history.forms)
            explanation, _ = explain(history, grouped, count=None, names={}, examples=1)
            timeline = replace(timeline, senses=explanation.rows)
        return Timeline.of(timeline)

    @_reads
    def explain(
        self,
        word: str,
        *,
        between: Between | None = None,
        years: Count | None = None,
        periods: Names | None = None,
        within: Names | None = None,
        control: str | None = None,
        senses: Count | None = None,
        clusters_only: bool = False,
        names: Mapping[int, str] | None = None,
        dictionary: File | None = None,
        wordnet: File | None = None,
        examples: CountOrZero = 2,
        metric: Metric = "cosine",
        lemmatise: bool = True,
        seed: CountOrZero = 0,
    ) -> Explanation:
        """Show how a word changed, sense by sense.

        A usage's sense is its label, or else its tag, or else a cluster. Clusters may follow
        grammar or topic as well as meaning. They are made from all of the word's usages, so their
        numbers are the same in any periods. Without `between`, those are as for `View.timeline`.

        Args:
            word: The word to explain.
            between: Two periods to compare.
            years: The length of each period, in place of `between`.
            periods: The periods in order, in place of `between` or `years`.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column, such as `genre`. Shares are then those that the periods would have
                with the same mix of its values. Only values that every period has take part.
            senses: Make so many clusters, whatever the labels and tags.
            clusters_only: Ignore labels and tags, and let the data decide the number of clusters.
            names: Names for the senses by their numbers, such as `{2: "clothing"}`. The largest
                is number 1.
            dictionary: A table as for `Store.tag`. Clusters are named by its nearest definitions.
            wordnet: WordNet's folder or zip file, for the same purpose.
            examples: How many typical usages, and how many of the earliest, to return for each.
            metric: The distance between two vectors.
            lemmatise: Count all forms of the word's lemma.
            seed: Fixes the random choices of the clustering.

        Returns:
            A row for each sense, largest first, with its share of every period.

        Raises:
            InputError: If an argument is out of range, or the arguments don't go together.
            NotFoundError: If the store has no such word or period.

        Example:
            ```python
            for sense in view.explain("uniform", between=("1790..1899", "1950..2020")):
                print(sense.context_words, sense.shares)
            ```
        """
        at_most_one(dictionary=dictionary, wordnet=wordnet)
        space = self._space().unmasked("a word's history")
        bins = _bins(space, between, years, periods, within)
        history = History.read(space, word, lemmatise, bins, control, metric, seed)
        namer = find_namer(self._handle, space.snapshot, dictionary, wordnet)
        grouping = Grouping(clustering_space(space), metric, seed, senses, clusters_only)
        grouped = grouping.of_word(history.word, history.forms)
        if namer:
            grouped = namer.name(grouped)
        return Explanation.of(*explain(history, grouped, senses, names or {}, examples))

    @_reads
    def map(
        self,
        word: str,
        *,
        between: Between | None = None,
        years: Count | None = None,
        periods: Names | None = None,
        within: Names | None = None,
        senses: Count | None = None,
        clusters_only: bool = False,
        names: Mapping[int, str] | None = None,
        metric: Metric = "cosine",
        lemmatise: bool = True,
        seed: CountOrZero = 0,
    ) -> UsageMap:
        """Place a word's usages in a plane, by PCA, each with its sense and period.

        The senses and the periods are those of `View.explain` with the same arguments.

        Args:
            word: The word.
            between: Two periods to show.
            years: The length of each period, in place of `between`.
            periods: The periods in order, in place of `between` or `years`.
            within: Show only the usages in this subset. Of several, a usage must lie in all.
            senses: Make so many clusters, whatever the labels and tags.
            clusters_only: Ignore labels and tags.
            names: Names for the senses by their numbers.
            metric: The distance between two vectors.
            lemmatise: Show all forms of the word's lemma.
            seed: Fixes the clustering, and which 2,000 usages are shown if there are more.

        Returns:
            A row for each point.

        Raises:
            InputError: If an argument is out of range, or the arguments don't go together.
            NotFoundError: If the store has no such word or period.

        Example:
            ```python
            view.map("uniform").save_figure("uniform.pdf", colour="period")
            ```
        """
        space = self._space().unmasked("a word's history")
        bins = _bins(space, between, years, periods, within)
        history = History.read(space, word, lemmatise, bins, None, metric, seed)
        grouping = Grouping(clustering_space(space), metric, seed, senses, clusters_only)
        grouped = grouping.of_word(history.word, history.forms)
        return UsageMap.of(map_usages(history, grouped, names or {}))

    @_reads
    def usages(
        self,
        word: str,
        *,
        within: Names | None = None,
        sense: Name | None = None,
        senses: Count | None = None,
        clusters_only: bool = False,
        seed: CountOrZero = 0,
        sort: UsageOrder | None = None,
        near: Name | None = None,
        meaning: str | None = None,
        corpus: str | None = None,
        context: CountOrZero = 0,
        limit: Count | None = None,
        offset: CountOrZero = 0,
        lemmatise: bool = True,
        metric: Metric = "cosine",
    ) -> Concordance:
        """List the stored usages of a word, as a concordance.

        Args:
            word: The word.
            within: List only the usages in this subset. Of several, a usage must lie in all.
            sense: List only the usages that have this label or, having none, this tag. The tag
                "none of these" gives the candidates for new senses. A name that `explain` gives to
                a cluster, such as `wire.2`, lists that cluster.
            senses: The number of clusters that `explain` was asked for, if any.
            clusters_only: Whether `explain` was asked to ignore labels and tags.
            seed: The seed that `explain` was given.
            sort: `date`, which is the default, puts undated usages last. `left` and `right` go by
                the words on that side, outwards from the target. `fit` puts first the lines that
                the dictionary fits worst. `nearness` and `meaning` follow from the next two.
            near: Put first the lines most like this usage: an id, or a sentence with its target in
                square brackets.
            meaning: Put first the lines that this definition, in your own words, describes best.
            corpus: Where to find the id of `near`, if several corpora have it.
            context: How many sentences to add on each side, as far as the store has kept them.
            limit: The most lines to return. By default, all.
            offset: How many lines to skip.
            lemmatise: List all forms of the word's lemma.
            metric: The distance that `near` and clusters go by.

        Returns:
            A page of lines, and the number of all.

        Raises:
            InputError: If an argument is out of range, or the arguments don't go together.
            NotFoundError: If the store has no such word, subset, sense or id.
            ModelError: If `near` is a sentence and the store's model can't be loaded, or if
                `meaning` is given and the model has no definition tower.

        Example:
            ```python
            for line in view.usages("uniform", within="1790..1899", sort="left", limit=20):
                print(line.date, line.text)
            ```
        """
        space = self._space()
        grouping = Grouping(clustering_space(space), metric, seed, senses, clusters_only)
        finder, word, forms = self._find_lines(
            space, grouping, word, lemmatise, within, sense, sort, near, meaning, corpus
        )
        return replace(finder, context=context).page(word, forms, offset, limit)

    @_reads
    def vectors(
        self,
        word: str,
        *,
        within: Names | None = None,
        sense: Name | None = None,
        senses: Count | None = None,
        clusters_only: bool = False,
        seed: CountOrZero = 0,
        sort: UsageOrder | None = None,
        near: Name | None = None,
        meaning: str | None = None,
        corpus: str | None = None,
        limit: Count | None = None,
        offset: CountOrZero = 0,
        lemmatise: bool = True,
        metric: Metric = "cosine",
    ) -> Vectors:
        """Read the stored vectors of a word, in the order in which `View.usages` lists its lines.

        Args:
            word: The word.
            within: Read only the usages in this subset. Of several, a usage must lie in all.
            sense: Read only the usages in this sense, as for `View.usages`.
            senses: As for `View.usages`.
            clusters_only: As for `View.usages`.
            seed: As for `View.usages`.
            sort: The order, as for `View.usages`.
            near: As for `View.usages`.
            meaning: As for `View.usages`.
            corpus: As for `View.usages`.
            limit: The most vectors to return. By default, all.
            offset: How many vectors to skip.
            lemmatise: Read all forms of the word's lemma.
            metric: As for `View.usages`.

        Returns:
            An array with a row for each line that `View.usages` gives for the same arguments.

        Raises:
            InputError: If the arguments don't go together, or the view holds sense masks.
            NotFoundError: If the store has no such word, subset, sense or id.
            ModelError: As for `View.usages`.

        Example:
            ```python
            centre = view.vectors("bank", within="genre=news").mean(axis=0)
            ```
        """
        space = self._space().unmasked("an array of vectors")
        grouping = Grouping(clustering_space(space), metric, seed, senses, clusters_only)
        finder, word, forms = self._find_lines(
            space, grouping, word, lemmatise, within, sense, sort, near, meaning, corpus
        )
        return finder.vectors(word, forms, offset, limit)

    @_reads
    def words(
        self,
        words: Names | None = None,
        *,
        within: Names | None = None,
        years: Count | None = None,
        periods: Names | None = None,
        min_count: Count = 1,
        sort: WordOrder = "frequency",
        limit: Count | None = None,
        offset: CountOrZero = 0,
    ) -> Words:
        """List the vocabulary, with each word's frequency per million in each period.

        Frequencies count the text that was read, and not the usages that were stored. Without
        `years` and `periods`, the periods are the store's groupings, or else about a dozen bins of
        years, or else its corpora.

        Args:
            words: The word or words to list. By default, all.
            within: Count only this subset. Of several, the text must lie in all.
            years: The length of each period.
            periods: The periods in order, in place of `years`.
            min_count: The occurrences that a word needs, if no `words` are named.
            sort: `frequency` puts the commonest first, and `word` goes by the alphabet.
            limit: The most words to return. By default, all.
            offset: How many words to skip.

        Returns:
            A page of words, and the number of all.

        Raises:
            InputError: If an argument is out of range, or there would be too many periods.
            NotFoundError: If the store has no such subset, or none of the `words`.

        Example:
            ```python
            view.words(years=50, limit=100).to_pandas()
            ```
        """
        return list_words(
            self._handle.snapshot(),
            None if words is None else as_list(words),
            within=as_list(within),
            bins=Bins(years, None if periods is None else as_list(periods)),
            min_count=min_count,
            sort=sort,
            page=slice(offset, None if limit is None else offset + limit),
        )

    @_reads
    def export(self, path: File) -> int:
        """Write every usage and its vector to a Parquet file, which `Store.index` can read.

        Tags go in columns such as `polyseme.tag`, which `Store.index` and `Store.label` leave out.

        Args:
            path: The file to write, whose name ends in .parquet.

        Returns:
            The number of usages written.

        Raises:
            InputError: If `path` can't be written, or the view holds sense masks and no vectors.
        """
        return export_view(self._space().unmasked("an export"), as_path(path))

    @_reads
    def export_axes(self, path: File) -> None:
        """Write the view's sense axes to a file, for `SenseAxes(axes_from=path)` in another store.

        Args:
            path: The file to write, whose name ends in .npz.

        Raises:
            InputError: If the view was not made with `SenseAxes`, or `path` can't be written.
        """
        snapshot = self._handle.snapshot()
        Axes.of_view(snapshot, snapshot.manifest.view(self.name)).save(as_path(path))

    def _space(self) -> VectorSpace:
        """Return the view's vectors in the store's newest commit."""
        return VectorSpace(self._handle.snapshot(), self.name)

    def _find_lines(
        self,
        space: VectorSpace,
        grouping: Grouping,
        word: str,
        lemmatise: bool,
        within: Names | None,
        sense: Name | None,
        sort: UsageOrder | None,
        near: Name | None,
        meaning: str | None,
        corpus: str | None,
    ) -> tuple[Concordancer, str, tuple[str, ...]]:
        """Return what finds the lines, with the word as the store spells it, and its forms."""
        for name, text in {"sense": sense, "near": near, "meaning": meaning}.items():
            if has_undecoded(str(text)):  # as a terminal passes bytes of another encoding
                raise InputError(f"{option(name)} has bytes that are not UTF-8 text.")
        if grouping.count is not None and sense is None:
            raise InputError(
                f"{option('senses')} is a number of clusters. Name the one to list, as in "
                f"{option('sense', f'{word}.1')}."
            )
        order = _order_of_lines(sort, near, meaning)
        if meaning is not None:
            _check_meaning(meaning, grouping.metric)
        if near is None and corpus is not None:
            raise InputError(
                f"A corpus only says where to find an id. To list one, use {option('within')}."
            )

        refuse_if_only_counted(space.snapshot, word, lemmatise)
        word, forms = find_word(space.snapshot, word, lemmatise)
        scope = find_scope(space.snapshot, as_list(within))
        landmark = None
        if near is not None:
            landmark = self._place_usage(space, str(near), corpus, grouping.metric)
        elif meaning is not None:
            landmark = self._place_meaning(space, word, meaning)
        finder = Concordancer(
            space=space,
            within=scope,
            sense=None if sense is None else str(sense),
            grouping=grouping,
            sort=order,
            landmark=landmark,
            context=0,
        )
        return finder, word, forms

    def _place_usage(
        self, space: VectorSpace, near: str, corpus: str | None, metric: Metric
    ) -> Landmark:
        """Return the place of the stored usage with the id `near`, or else of that sentence."""
        space = space.unmasked("a sort by nearness")
        _, spans = unmark(near)
        if spans and not len(space.snapshot.rows_with_ids([near])):
            start = NeighborsOptions(sentence=[near])
        else:
            start = NeighborsOptions(id=[near], corpus=corpus)
        (queries,) = search_batches(self._handle, space, start)
        return Landmark(space, queries.vectors(space), metric)

    def _place_meaning(self, space: VectorSpace, word: str, meaning: str) -> Landmark:
        """Return the place of a definition of `word` in the sense axes."""
        try:
            meanings = find_meanings(self._handle, space.snapshot, self.name)
        except (InputError, ModelError) as error:
            what_works = f"{option('near')} sorts the lines by an example instead, in any store."
            raise type(error)(f"{error} {what_works}") from error
        vector = meanings.place([tower_text([word], meaning.strip())])
        return Landmark(meanings.space, vector, "cosine")


def check_classifier(
    classifier: Classifier, dictionary: File | None, metric: Metric | None
) -> None:
    """Refuse a dictionary or a metric that a classifier can't use."""
    if classifier == "definition":
        _require_cosine(metric)
    elif dictionary is not None:
        raise InputError(f"A dictionary needs {option('classifier', 'definition')}.")


def _require_cosine(metric: Metric | None) -> None:
    if metric == "euclidean":
        raise InputError(f"Definitions are compared by cosine. Leave out {option('metric')}.")


def _bins(
    space: VectorSpace,
    between: Between | None,
    years: int | None,
    periods: Names | None,
    within: Names | None,
) -> Bins:
    """Return the periods that were asked for, for the history of a word."""
    if between is not None and (years is not None or periods is not None):
        raise InputError(f"Give two periods with {option('between')}, or bins, but not both.")
    names = between or periods
    scope = find_scope(space.snapshot, as_list(within))
    return Bins(years, None if names is None else as_list(names), scope)


def _order_of_lines(sort: UsageOrder | None, near: Name | None, meaning: str | None) -> UsageOrder:
    """Return what lines are sorted by, and refuse arguments that disagree on that."""
    if meaning is not None:
        if near is not None:
            raise InputError(
                f"{option('meaning')} and {option('near')} both sort the lines. Give one of them."
            )
        if sort not in (None, "meaning"):
            raise InputError(f"{option('meaning')} sorts by meaning. Leave out {option('sort')}.")
        return "meaning"
    if sort == "meaning":
        raise InputError(f"Say with {option('meaning')} what the word should mean.")
    if near is not None:
        if sort not in (None, "nearness"):
            raise InputError(f"{option('near')} sorts by nearness. Leave out {option('sort')}.")
        return "nearness"
    if sort == "nearness":
        raise InputError(f"Say with {option('near')} which usage the lines should be near.")
    return sort or "date"


def _check_meaning(meaning: str, metric: Metric) -> None:
    _require_cosine(metric)
    if len(meaning) > LONGEST_MEANING:
        raise InputError(
            f"{option('meaning')} has {len(meaning):,} characters, and may have {LONGEST_MEANING}. "
            "Give one short definition."
        )
    if not any(map(str.isalnum, meaning)):
        raise InputError(
            f"{option('meaning')} has no words. Give a definition, such as 'a message sent by "
            "telegraph'."
        )
