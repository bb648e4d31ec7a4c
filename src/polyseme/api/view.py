"""Queries on one view. Each method's signature is the one declaration of its options."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa

from polyseme.api.given_inputs import GivenDictionary
from polyseme.api.handle import StoreHandle, reads, restarts
from polyseme.api.on_demand import OnDemand, require_vectors
from polyseme.api.results import Explanation, Shares, Timeline, UsageMap
from polyseme.api.reviewing import Reviewing
from polyseme.api.searches import Searches
from polyseme.api.senses import Disambiguation, find_namer, grouping_of
from polyseme.checks import (
    Between,
    Count,
    CountOrZero,
    File,
    Names,
    Texts,
    as_list,
    as_periods,
    checked_methods,
    optional_list,
)
from polyseme.errors import InputError, at_most_one, option
from polyseme.files import as_path
from polyseme.query.change.control import Control
from polyseme.query.change.scan import Scan
from polyseme.query.frequencies import list_words
from polyseme.query.gpu import searching_on
from polyseme.query.history.discover import SenseScan
from polyseme.query.history.explain import compare_values, count_without_value, explain, map_usages
from polyseme.query.history.timeline import History, trace
from polyseme.query.inputs import encode_sentences
from polyseme.query.periods import Bins, choose_periods, two_periods
from polyseme.query.senses.grouping import Grouping, has_own_senses, words_with_own_senses
from polyseme.query.senses.similar import HOW_TO_GET_THEM, lacks_other_words
from polyseme.query.subsets import find_periods, find_scope, select
from polyseme.query.words import find_word, known_forms, named_forms
from polyseme.results.history import Discovery
from polyseme.results.queries import Change, Words
from polyseme.results.store import ViewInfo
from polyseme.results.verdicts import scope_notes
from polyseme.runtime.executor import connect
from polyseme.store.axes import Axes
from polyseme.store.describing import describe_view
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace, as_arrow, export_view
from polyseme.types import Measure, Metric, Permute, Rows, Vectors, WordOrder

if TYPE_CHECKING:
    import dask.dataframe as dd

log = logging.getLogger(__name__)


@checked_methods
class View(Searches, Disambiguation, Reviewing):
    """One set of vectors for all of a store's usages: the full ones, or a compressed version.

    Get one from `Store.view` or `Store.compress`, and ask it your questions. Each call sees the
    store as it is when the call starts. A call that lacks vectors encodes a fair sample of what it
    needs, and keeps that in the store if it can write there.

    Several methods take subsets, which are called periods where they are compared. A subset is a
    corpus (`"letters"`), a grouping (`"1"`), a range of dates with both ends included
    (`"1850..1899"`, `"..1899"`, `"1850"`), a condition on a column (`"genre=novel"`,
    `"genre!=news"`, `"score>0.3"`, `"pages=10..20"`), or several of these joined by `&`. A usage
    that lacks the column meets no condition on it.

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

    @restarts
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
        return space.project(
            encode_sentences(self._handle.encode, space.snapshot, as_list(sentences))
        )

    @reads
    def discover(
        self,
        *,
        between: Between | None = None,
        within: Names | None = None,
        control: str | None = None,
        min_count: Count = 10,
        unfiltered: bool = False,
        dictionary: GivenDictionary | None = None,
        wordnet: File | None = None,
        permute: Permute = "authors",
        seed: CountOrZero = 0,
    ) -> Discovery:
        """Find the words that gained or lost a sense. It needs no arguments.

        Forms are counted under their lemma, and senses are those of `View.explain`. Only changes
        that pass a permutation test are reported.

        Args:
            between: The two periods. By default they are the store's two groupings, if one follows
                the other. Otherwise every date counts, and each sense has its own turning point.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column within whose values the periods are compared, as for `View.change`.
            min_count: The usages that a word needs on each side of a change.
            unfiltered: Keep function words, names and artefacts, each with its flag.
            dictionary: As for `Store.tag`. Clusters are named by its nearest definitions.
            wordnet: WordNet's folder or zip file, for the same purpose.
            permute: What the test shuffles between the periods, as for `View.change`.
            seed: Fixes the random choices of the clustering and the test.

        Returns:
            A row for each such word, new meanings first, and lists of new and vanished words.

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
        demand = self._demand("a word's history")
        scope = find_scope(demand.snapshot, as_list(within))
        periods = find_periods(demand.snapshot, as_list(between), scope)
        periods = periods or choose_periods(demand.snapshot, scope, all_dates=True)
        controlled = Control.named(demand.snapshot, control)
        demand.scan(periods, min_count, True, unfiltered, clusters=True)

        def grouping() -> Grouping:
            return grouping_of(self._space(demand), seed=seed)

        def scan() -> SenseScan:
            return SenseScan(
                grouping=grouping(),
                periods=periods,
                within=scope,
                control=controlled,
                min_count=min_count,
                permute=permute,
                unfiltered=unfiltered,
                progress=self._handle.progress,
            )

        demand.cores(lambda: scan().suspects())
        while True:
            latest = scan()
            found = latest.discover(find_namer(self._handle, demand.snapshot, dictionary, wordnet))
            if not demand.senses({row.word: row.forms for row in found}, grouping, scope):
                return demand.reported(latest.with_absences(found))

    @restarts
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
        permute: Permute = "authors",
        seed: CountOrZero = 0,
        workers: Count | None = None,
        scheduler: str | None = None,
    ) -> Change:
        """Rank words by how much their use differs between two periods.

        Args:
            words: The word or words to score. By default, every word that is frequent enough.
            between: The two periods. By default they are the store's two groupings, or else about
                the earliest and the latest third of its usages.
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
            permute: What the test shuffles between the periods. With `authors`, those are the
                documents unless the store knows who wrote them. Shuffling single `usages` mistakes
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
        demand = self._demand("change scores")
        scope = find_scope(demand.snapshot, as_list(within))
        periods = two_periods(demand.snapshot, as_list(between), scope)
        controlled = Control.named(demand.snapshot, control)
        named = optional_list(words)
        if named is None:
            demand.scan(periods, min_count, lemmatise, unfiltered, clusters=False)
        else:
            demand.words(known_forms(demand.snapshot, named, lemmatise), periods, clusters=False)
        scan = Scan(
            space=self._space(demand),
            periods=periods,
            within=scope,
            control=controlled,
            metric=metric,
            measure=measure,
            examples=examples,
            test=test,
            permute=permute,
            seed=seed,
            device=self._handle.device,
        )
        # Another cluster's workers look for GPUs of their own, so this machine needs none.
        with (
            searching_on("cpu" if scheduler else self._handle.device),
            connect(self._handle.root, workers, scheduler) as executor,
        ):
            ranking = scan.run(
                named, min_count, lemmatise, unfiltered, executor, self._handle.progress
            )
        ranking = demand.reported(ranking)
        return replace(ranking, between=as_periods(between)) if between else ranking

    @reads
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
        permute: Permute = "authors",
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
        demand = self._demand("a word's history")
        bins = _bins(demand.snapshot, None, years, periods, within)
        word, forms = find_word(demand.snapshot, word, lemmatise)
        has_senses = has_own_senses(demand.snapshot, forms)
        bins = demand.history(word, forms, bins, clusters=has_senses)

        def grouping() -> Grouping:
            return grouping_of(self._space(demand), metric, seed)

        if has_senses:
            demand.senses({word: forms}, grouping, bins.within)
        read = partial(History.read, self._space(demand), word, forms, bins, control, metric, seed)
        history = read(for_shares=False)
        timeline = trace(history, measure, min_count, permute)
        if has_senses:
            if control:
                history = read(for_shares=True)
            grouped = grouping().of_word(history.word, history.forms)
            explanation, _ = explain(history, grouped, None, {}, examples=1, permute=permute)
            timeline = replace(
                timeline,
                senses=explanation.rows,
                counts=explanation.counts,
                unsure=explanation.unsure,
            )
        return Timeline.of(demand.reported(timeline))

    @reads
    def explain(
        self,
        word: str,
        *,
        between: Between | None = None,
        years: Count | None = None,
        periods: Names | None = None,
        within: Names | None = None,
        control: str | None = None,
        by: str | None = None,
        senses: Count | None = None,
        clusters_only: bool = False,
        names: Mapping[int, str] | None = None,
        dictionary: GivenDictionary | None = None,
        wordnet: File | None = None,
        examples: CountOrZero = 2,
        metric: Metric = "cosine",
        lemmatise: bool = True,
        permute: Permute = "authors",
        seed: CountOrZero = 0,
    ) -> Explanation:
        """Show how a word changed, sense by sense.

        A usage's sense is its label, or else the likeliest of the word's saved senses or clusters.
        Clusters may follow grammar or topic as well as meaning. Senses are found in all the usages,
        so they are the same in any periods. Without `between`, those are as for `View.timeline`.

        Args:
            word: The word to explain.
            between: Two periods to compare.
            years: The length of each period, in place of `between`.
            periods: The periods in order, in place of `between` or `years`.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: A column, such as `genre`. Shares are then those that the periods would have
                with the same mix of its values. Only values that every period has take part.
            by: A column, such as `region`, whose values are compared and tested: within each
                period if you ask for periods, and else over all dates.
            senses: Make so many clusters, whatever the labels and tags.
            clusters_only: Ignore labels and tags, and let the data decide the number of clusters.
            names: Names for the senses by their numbers, such as `{2: "clothing"}`.
            dictionary: As for `Store.tag`. Clusters are named by its nearest definitions.
            wordnet: WordNet's folder or zip file, for the same purpose.
            examples: How many typical usages, and how many of the earliest, to return for each.
            metric: The distance between two vectors.
            lemmatise: Count all forms of the word's lemma.
            permute: The independent units of the intervals and tests, as for `View.change`.
            seed: Fixes the random choices of the clustering, the intervals and the tests.

        Returns:
            A row for each sense, largest first, with its share of every period and that share's
            95% interval.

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
        demand = self._demand("a word's history")
        bins = _bins(demand.snapshot, between, years, periods, within)
        word, forms = find_word(demand.snapshot, word, lemmatise)
        if by is not None:
            bins, whole_periods, values = bins.divided(demand.snapshot, by)
        bins = demand.history(word, forms, bins, clusters=True)

        def grouping() -> Grouping:
            return grouping_of(self._space(demand), metric, seed, senses, clusters_only)

        demand.senses({word: forms}, grouping, bins.within)
        history = History.read(self._space(demand), word, forms, bins, control, metric, seed)
        namer = find_namer(self._handle, demand.snapshot, dictionary, wordnet)
        grouped = grouping().of_word(history.word, history.forms)
        if namer:
            grouped = namer.name(grouped)
        explanation, members = explain(history, grouped, senses, names or {}, examples, permute)
        if explanation and examples and lacks_other_words(grouped.usages.space):
            self._handle.progress.say(HOW_TO_GET_THEM)
        if by is not None:
            tests = compare_values(history, grouped, whole_periods, permute)
            left_out = explanation.uncompared + count_without_value(history, grouped, by)
            explanation = replace(
                explanation, by=by, values=tuple(values), tests=tuple(tests), uncompared=left_out
            )
        return Explanation.of(demand.reported(explanation), members)

    def shares(
        self,
        words: Names | None = None,
        *,
        between: Between | None = None,
        years: Count | None = None,
        periods: Names | None = None,
        within: Names | None = None,
        control: str | None = None,
        by: str | None = None,
        senses: Count | None = None,
        clusters_only: bool = False,
        dictionary: GivenDictionary | None = None,
        wordnet: File | None = None,
        metric: Metric = "cosine",
        lemmatise: bool = True,
        permute: Permute = "authors",
        seed: CountOrZero = 0,
    ) -> Shares:
        """Make the table for a paper: the figures of `View.explain` for many words.

        Args:
            words: By default, those that have saved senses, labels or tags.
            between: Two periods to compare. By default, about a dozen cover the whole text.
            years: The length of each period, in place of `between`.
            periods: The periods in order, in place of `between` or `years`.
            within: Use only the usages in this subset. Of several, a usage must lie in all.
            control: As for `View.explain`.
            by: A column whose values are compared and tested, as for `View.explain`.
            senses: As for `View.explain`.
            clusters_only: As for `View.explain`.
            dictionary: As for `View.explain`.
            wordnet: As for `View.explain`.
            metric: As for `View.explain`.
            lemmatise: As for `View.explain`.
            permute: As for `View.explain`.
            seed: As for `View.explain`.

        Returns:
            A row for each word, sense, period and value, with its count, share and interval.

        Raises:
            InputError: If no word is named or has senses, or the arguments don't go together.
            NotFoundError: If the store has no such period or column, or none of the `words`.

        Example:
            ```python
            view.shares(["uniform", "energy"], years=50).save_csv("appendix.csv")
            ```
        """
        snapshot = self._handle.snapshot()
        named = as_list(words) or words_with_own_senses(snapshot)
        if not named:
            raise InputError("No word has saved senses, labels or tags. Name the words to explain.")
        if not (between or years or periods or by):
            dates = _bins(snapshot, None, None, None, within).of_all_words(snapshot)[0].dates
            years = int(dates.last[0] - dates.first[0] + 1) if dates else None
        explain_word = partial(
            self.explain,
            between=between,
            years=years,
            periods=periods,
            within=within,
            control=control,
            by=by,
            senses=senses,
            clusters_only=clusters_only,
            dictionary=dictionary,
            wordnet=wordnet,
            examples=0,
            metric=metric,
            lemmatise=lemmatise,
            permute=permute,
            seed=seed,
        )
        known, _ = named_forms(snapshot, named, lemmatise)
        found = list(map(explain_word, known))
        notes = (f"{each.word}: {note}" for each in found for note in scope_notes(each))
        rows = (row for each in found for row in each.tidy())
        return Shares(rows=tuple(rows), by=found[0].by, notes=tuple(notes))

    @reads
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
        demand = self._demand("a word's history")
        bins = _bins(demand.snapshot, between, years, periods, within)
        word, forms = find_word(demand.snapshot, word, lemmatise)
        bins = demand.history(word, forms, bins, clusters=True)
        space = self._space(demand)
        history = History.read(space, word, forms, bins, None, metric, seed)
        grouping = grouping_of(space, metric, seed, senses, clusters_only)
        grouped = grouping.of_word(history.word, history.forms)
        return UsageMap.of(demand.reported(map_usages(history, grouped, names or {})))

    @reads
    def words(
        self,
        words: Names | None = None,
        *,
        variants: bool = False,
        within: Names | None = None,
        years: Count | None = None,
        periods: Names | None = None,
        min_count: Count = 1,
        sort: WordOrder = "frequency",
        limit: Count | None = None,
        offset: CountOrZero = 0,
    ) -> Words:
        """List the vocabulary, with each word's frequency per million in each period.

        Frequencies count all the text, whether or not it has vectors. Without
        `years` and `periods`, the periods are about a dozen bins of years, or else the store's
        groupings, or else its corpora.

        Args:
            words: The words or phrases to list. By default, all words.
            variants: Also list their other forms and spellings, such as `lov'd` for `love`.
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
            optional_list(words),
            variants=variants,
            within=as_list(within),
            bins=Bins(years, optional_list(periods)),
            min_count=min_count,
            sort=sort,
            page=slice(offset, None if limit is None else offset + limit),
        )

    @reads
    def export(self, path: File, *, within: Names | None = None) -> int:
        """Write every usage that has a vector to a Parquet file, which `Store.index` can read.

        Tags go in columns such as `polyseme.tag`, which `Store.index` and `Store.label` leave out.

        Args:
            path: The file to write, whose name ends in .parquet.
            within: Write only the usages in this subset. Of several, a usage must lie in all.

        Returns:
            The number of usages written.

        Raises:
            InputError: If `path` can't be written, or the view holds sense masks and no vectors.
        """
        return export_view(*self._to_export(within), as_path(path))

    @reads
    def to_arrow(self, *, within: Names | None = None) -> pa.Table:
        """Return the usages and vectors that `export` would write, as an Arrow table.

        Args:
            within: Take only the usages in this subset. Of several, a usage must lie in all.
        """
        return as_arrow(*self._to_export(within))

    @reads
    def to_dask(self, *, within: Names | None = None) -> "dd.DataFrame":
        """Return what `export` would write as a Dask DataFrame, whose parts are read as needed.

        They are of the store as it is now, so compute them before it is compacted or added to.

        Args:
            within: Take only the usages in this subset. Of several, a usage must lie in all.
        """
        import dask.dataframe as dd

        space, rows = self._to_export(within)
        read = partial(_as_frame, space.snapshot, space.spec.name)
        blocks = list(in_blocks(rows)) or [rows]
        return cast(dd.DataFrame, dd.from_map(read, blocks, meta=read(rows[:0])))

    def _to_export(self, within: Names | None) -> tuple[VectorSpace, Rows]:
        space = self._space().unmasked("an export")
        snapshot = space.snapshot
        require_vectors(snapshot, "to export")
        if not (snapshot.manifest.is_encoded or snapshot.manifest.is_selective):
            log.warning("Usages without a vector are left out. `polyseme encode` gives them one.")
        scope = find_scope(snapshot, as_list(within))
        chosen = (select(snapshot, rows, scope).rows for rows in snapshot.blocks())
        return space, np.concatenate([np.empty(0, np.int64), *chosen])

    @reads
    def export_axes(self, path: File) -> None:
        """Write the view's sense axes to a file, for `SenseAxes(axes_from=path)` in another store.

        Args:
            path: The file to write, whose name ends in .npz.

        Raises:
            InputError: If the view was not made with `SenseAxes`, or `path` can't be written.
        """
        snapshot = self._handle.snapshot()
        Axes.of_view(snapshot, snapshot.manifest.view(self.name)).save(as_path(path))

    def _demand(self, purpose: str) -> OnDemand:
        """Start a query, unless the view holds sense masks, which can't serve its `purpose`."""
        demand = OnDemand(self._handle)
        if demand.snapshot.manifest.view(self.name).masks:
            self._space().unmasked(purpose)
        return demand

    def _space(self, demand: OnDemand | None = None) -> VectorSpace:
        """Return the view's vectors for a query, or else in the store's newest commit."""
        return VectorSpace(demand.snapshot if demand else self._handle.snapshot(), self.name)


def _bins(
    snapshot: Snapshot,
    between: Between | None,
    years: int | None,
    periods: Names | None,
    within: Names | None,
) -> Bins:
    """Return the periods that were asked for, for the history of a word."""
    if between is not None and (years is not None or periods is not None):
        raise InputError(f"Give two periods with {option('between')}, or bins, but not both.")
    names = between or periods
    scope = find_scope(snapshot, as_list(within))
    return Bins(years, optional_list(names), scope)


def _as_frame(snapshot: Snapshot, view: str, rows: Rows) -> Any:
    from pandas import ArrowDtype  # or Dask would turn the vectors into strings

    return as_arrow(VectorSpace(snapshot, view), rows).to_pandas(types_mapper=ArrowDtype)
