"""Queries on one view."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from polyseme.api import arrays, histories, listing, querying
from polyseme.api.arguments import Between, Inputs, as_names, as_paths, as_periods, as_vectors
from polyseme.api.handle import StoreHandle
from polyseme.api.history_results import Explanation, Timeline, UsageMap
from polyseme.api.options import (
    ChangeOptions,
    DisambiguateOptions,
    DiscoverOptions,
    ExplainOptions,
    NeighborsOptions,
    SensesOptions,
    TimelineOptions,
    UsagesOptions,
    WordsOptions,
)
from polyseme.files import as_path
from polyseme.old_checks import checks_types_of_methods
from polyseme.results.history import Discovery
from polyseme.results.queries import Change, Concordance, Neighbors, Senses, Words
from polyseme.results.store import ViewInfo
from polyseme.store.snapshot import describe_view
from polyseme.types import (
    Classifier,
    Measure,
    Metric,
    PathLike,
    Permute,
    UsageOrder,
    Vectors,
    WordOrder,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@checks_types_of_methods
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

    def encode(self, sentences: str | Iterable[str]) -> Vectors:
        """Give sentences their vectors in this view, without storing them.

        Args:
            sentences: One sentence or several, as for `Store.encode`.

        Returns:
            An array with a row for each sentence, rounded as the view would hold it.

        Raises:
            InputError: If a sentence marks no word, or the view holds sense masks and no vectors.
            ModelError: If the store's model can't be loaded.
        """
        return arrays.view_vectors(self._handle, self.name, as_names(sentences) or [])

    def neighbors(
        self,
        sentence: str | Iterable[str] | None = None,
        *,
        id: str | Iterable[str] | None = None,
        input: Inputs | None = None,
        vector: "ArrayLike | None" = None,
        corpus: str | None = None,
        word: str | None = None,
        within: str | Iterable[str] | None = None,
        k: int = NeighborsOptions.k,
        metric: Metric = NeighborsOptions.metric,
        exact: bool = NeighborsOptions.exact,
        rerank: bool = NeighborsOptions.rerank,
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
            for usage in view.neighbors("She sat on the river [bank].", word="bank", k=3):
                print(usage.distance, usage.text)
        """
        options = NeighborsOptions(
            sentence=as_names(sentence),
            id=as_names(id),
            input=None if input is None else as_paths(input),
            vector=None if vector is None else as_vectors(vector),
            corpus=corpus,
            word=word,
            within=as_names(within),
            k=k,
            metric=metric,
            exact=exact,
            rerank=rerank,
        )
        return querying.find_neighbors(self._handle, self.name, options)

    def disambiguate(
        self,
        sentence: str | Iterable[str] | None = None,
        *,
        input: Inputs | None = None,
        word: str | None = None,
        pos: str | None = None,
        within: str | Iterable[str] | None = None,
        k: int = DisambiguateOptions.k,
        metric: Metric = DisambiguateOptions.metric,
        classifier: Classifier = DisambiguateOptions.classifier,
        wordnet: PathLike | None = None,
        dictionary: PathLike | None = None,
        fallback: bool = DisambiguateOptions.fallback,
        evidence: int | None = None,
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
            answer = view.disambiguate("The [banks] shut.")[0]
            print(answer.sense, answer.gloss)
        """
        options = DisambiguateOptions(
            sentence=as_names(sentence),
            input=None if input is None else as_paths(input),
            word=word,
            pos=pos,
            within=as_names(within),
            k=k,
            metric=metric,
            classifier=classifier,
            wordnet=wordnet,
            dictionary=dictionary,
            fallback=fallback,
            evidence=evidence,
        )
        return querying.choose_senses(self._handle, self.name, options)

    def discover(
        self,
        *,
        between: Between | None = None,
        within: str | Iterable[str] | None = None,
        control: str | None = None,
        min_count: int = DiscoverOptions.min_count,
        unfiltered: bool = DiscoverOptions.unfiltered,
        dictionary: PathLike | None = None,
        wordnet: PathLike | None = None,
        permute: Permute = DiscoverOptions.permute,
        seed: int = DiscoverOptions.seed,
    ) -> Discovery:
        """Find the words that gained or lost a sense. It needs no arguments.

        Forms are counted under their lemma, and senses are those of `View.explain` with
        `lemmatise`. Only changes that pass a permutation test are reported.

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
            for row in view.discover():
                print(row.word, [sense.first_seen for sense in row.gained])
        """
        options = DiscoverOptions(
            between=None if between is None else as_periods(between),
            within=as_names(within),
            control=control,
            min_count=min_count,
            unfiltered=unfiltered,
            dictionary=dictionary,
            wordnet=wordnet,
            permute=permute,
            seed=seed,
        )
        return histories.discover_senses(self._handle, self.name, options)

    def change(
        self,
        words: str | Iterable[str] | None = None,
        *,
        between: Between,
        within: str | Iterable[str] | None = None,
        control: str | None = None,
        metric: Metric = ChangeOptions.metric,
        measure: Measure = ChangeOptions.measure,
        min_count: int = ChangeOptions.min_count,
        lemmatise: bool = ChangeOptions.lemmatise,
        examples: int = ChangeOptions.examples,
        test: bool = ChangeOptions.test,
        permute: Permute = ChangeOptions.permute,
        seed: int = ChangeOptions.seed,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Change:
        """Rank words by how much their use differs between two periods.

        Args:
            words: The word or words to score. By default, every word that is frequent enough.
            between: The two periods.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column, such as `genre`. Usages are compared and permuted only with those of
                the same value, so that a shift in the mix of values does not count as change.
            metric: The distance between two vectors.
            measure: `apd` is the average pairwise distance between the usages of the two periods,
                which is high for any word of many senses. `energy` is the energy distance, which
                allows for that and suits a whole vocabulary. `means` is the distance between the
                periods' mean vectors. `match` is the mean distance once each usage is paired with
                one of the other period, in the best way.
            min_count: The usages that a word needs in each period, if no `words` are named.
            lemmatise: Count all forms of a lemma as one word.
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
            InputError: If an argument is out of range, or a test's periods share usages.
            NotFoundError: If the store has no such period, none of the `words`, or no word that is
                frequent enough.

        Example:
            ranking = view.change(between=("1790..1899", "1950..2020"), measure="energy")
            ranking.to_pandas().head(10)
        """
        options = ChangeOptions(
            words=as_names(words),
            between=as_periods(between),
            within=as_names(within),
            control=control,
            metric=metric,
            measure=measure,
            min_count=min_count,
            lemmatise=lemmatise,
            examples=examples,
            test=test,
            permute=permute,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
        )
        return querying.rank_change(self._handle, self.name, options)

    def timeline(
        self,
        word: str,
        *,
        years: int | None = None,
        periods: Iterable[str] | None = None,
        within: str | Iterable[str] | None = None,
        control: str | None = None,
        metric: Metric = TimelineOptions.metric,
        measure: Measure = TimelineOptions.measure,
        min_count: int = TimelineOptions.min_count,
        lemmatise: bool = TimelineOptions.lemmatise,
        permute: Permute = TimelineOptions.permute,
        seed: int = TimelineOptions.seed,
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
            view.timeline("uniform", years=40).save_page("uniform.html")
        """
        options = TimelineOptions(
            word=word,
            years=years,
            periods=as_names(periods),
            within=as_names(within),
            control=control,
            metric=metric,
            measure=measure,
            min_count=min_count,
            lemmatise=lemmatise,
            permute=permute,
            seed=seed,
        )
        return histories.trace_word(self._handle, self.name, options)

    def explain(
        self,
        word: str,
        *,
        between: Between | None = None,
        years: int | None = None,
        periods: Iterable[str] | None = None,
        within: str | Iterable[str] | None = None,
        control: str | None = None,
        senses: int | None = None,
        clusters_only: bool = ExplainOptions.clusters_only,
        names: Mapping[int, str] | None = None,
        dictionary: PathLike | None = None,
        wordnet: PathLike | None = None,
        examples: int = ExplainOptions.examples,
        metric: Metric = ExplainOptions.metric,
        lemmatise: bool = ExplainOptions.lemmatise,
        seed: int = ExplainOptions.seed,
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
            for sense in view.explain("uniform", between=("1790..1899", "1950..2020")):
                print(sense.context_words, sense.shares)
        """
        options = ExplainOptions(
            word=word,
            between=None if between is None else as_periods(between),
            years=years,
            periods=as_names(periods),
            within=as_names(within),
            control=control,
            senses=senses,
            clusters_only=clusters_only,
            names=names,
            dictionary=dictionary,
            wordnet=wordnet,
            examples=examples,
            metric=metric,
            lemmatise=lemmatise,
            seed=seed,
        )
        return histories.explain_word(self._handle, self.name, options)

    def map(
        self,
        word: str,
        *,
        between: Between | None = None,
        years: int | None = None,
        periods: Iterable[str] | None = None,
        within: str | Iterable[str] | None = None,
        senses: int | None = None,
        clusters_only: bool = SensesOptions.clusters_only,
        names: Mapping[int, str] | None = None,
        metric: Metric = SensesOptions.metric,
        lemmatise: bool = SensesOptions.lemmatise,
        seed: int = SensesOptions.seed,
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
            view.map("uniform").save_figure("uniform.pdf", colour="period")
        """
        options = SensesOptions(
            word=word,
            between=None if between is None else as_periods(between),
            years=years,
            periods=as_names(periods),
            within=as_names(within),
            senses=senses,
            clusters_only=clusters_only,
            names=names,
            metric=metric,
            lemmatise=lemmatise,
            seed=seed,
        )
        return histories.map_word(self._handle, self.name, options)

    def usages(
        self,
        word: str,
        *,
        within: str | Iterable[str] | None = None,
        sense: str | None = None,
        senses: int | None = None,
        clusters_only: bool = UsagesOptions.clusters_only,
        seed: int = UsagesOptions.seed,
        sort: UsageOrder | None = None,
        near: str | None = None,
        meaning: str | None = None,
        corpus: str | None = None,
        context: int = UsagesOptions.context,
        limit: int | None = None,
        offset: int = UsagesOptions.offset,
        lemmatise: bool = UsagesOptions.lemmatise,
        metric: Metric = UsagesOptions.metric,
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
            for line in view.usages("uniform", within="1790..1899", sort="left", limit=20):
                print(line.date, line.text)
        """
        options = UsagesOptions(
            word=word,
            within=as_names(within),
            sense=None if sense is None else str(sense),
            senses=senses,
            clusters_only=clusters_only,
            seed=seed,
            sort=sort,
            near=None if near is None else str(near),
            meaning=meaning,
            corpus=corpus,
            context=context,
            limit=limit,
            offset=offset,
            lemmatise=lemmatise,
            metric=metric,
        )
        return listing.list_usages(self._handle, self.name, options)

    def vectors(
        self,
        word: str,
        *,
        within: str | Iterable[str] | None = None,
        sense: str | None = None,
        senses: int | None = None,
        clusters_only: bool = UsagesOptions.clusters_only,
        seed: int = UsagesOptions.seed,
        sort: UsageOrder | None = None,
        near: str | None = None,
        meaning: str | None = None,
        corpus: str | None = None,
        limit: int | None = None,
        offset: int = UsagesOptions.offset,
        lemmatise: bool = UsagesOptions.lemmatise,
        metric: Metric = UsagesOptions.metric,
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
            centre = view.vectors("bank", within="genre=news").mean(axis=0)
        """
        options = UsagesOptions(
            word=word,
            within=as_names(within),
            sense=None if sense is None else str(sense),
            senses=senses,
            clusters_only=clusters_only,
            seed=seed,
            sort=sort,
            near=None if near is None else str(near),
            meaning=meaning,
            corpus=corpus,
            limit=limit,
            offset=offset,
            lemmatise=lemmatise,
            metric=metric,
        )
        return listing.list_vectors(self._handle, self.name, options)

    def words(
        self,
        words: str | Iterable[str] | None = None,
        *,
        within: str | Iterable[str] | None = None,
        years: int | None = None,
        periods: Iterable[str] | None = None,
        min_count: int = WordsOptions.min_count,
        sort: WordOrder = WordsOptions.sort,
        limit: int | None = None,
        offset: int = WordsOptions.offset,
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
            view.words(years=50, limit=100).to_pandas()
        """
        options = WordsOptions(
            words=as_names(words),
            within=as_names(within),
            years=years,
            periods=as_names(periods),
            min_count=min_count,
            sort=sort,
            limit=limit,
            offset=offset,
        )
        return listing.list_words(self._handle, options)

    def export(self, path: PathLike) -> int:
        """Write every usage and its vector to a Parquet file, which `Store.index` can read.

        Tags go in columns such as `polyseme.tag`, which `Store.index` and `Store.label` leave out.

        Args:
            path: The file to write, whose name ends in .parquet.

        Returns:
            The number of usages written.

        Raises:
            InputError: If `path` can't be written, or the view holds sense masks and no vectors.
        """
        return querying.export_usages(self._handle, self.name, as_path(path))

    def export_axes(self, path: PathLike) -> None:
        """Write the view's sense axes to a file, for `SenseAxes(axes_from=path)` in another store.

        Args:
            path: The file to write, whose name ends in .npz.

        Raises:
            InputError: If the view was not made with `SenseAxes`, or `path` can't be written.
        """
        querying.export_sense_axes(self._handle, self.name, as_path(path))
