"""The calls that find stored usages: the nearest to a given one, and the lines of a word."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from polyseme.api.arguments import as_vectors
from polyseme.api.handle import StoreHandle, reads
from polyseme.api.lines import LinesAsked
from polyseme.api.on_demand import OnDemand, require_vectors
from polyseme.api.senses import grouping_of
from polyseme.checks import (
    Count,
    CountOrZero,
    Files,
    Name,
    Names,
    Texts,
    as_list,
    checked_methods,
)
from polyseme.errors import InputError, option
from polyseme.query.change.samples import Sample
from polyseme.query.collocates import WINDOW, collocates
from polyseme.query.fairness import count_unencoded
from polyseme.query.neighbors import NeighborSearch, Starts, starts_in_files, starts_of_vectors
from polyseme.query.subsets import Subset, find_scope, find_within, select
from polyseme.query.words import find_word, known_forms, lexicon
from polyseme.results.queries import Collocates, Concordance, Neighbors
from polyseme.store.lines import WithUnencoded, lines_of
from polyseme.store.manifest import FULL
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted, unmark
from polyseme.types import Metric, UsageOrder, Vectors

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_NEGLIGIBLE_SHARE = 0.01  # of usages without a vector, which a search by id or vector passes over


@checked_methods
class Searches:
    """The methods of `View` that find stored usages."""

    _handle: StoreHandle
    name: str

    @reads
    def neighbors(
        self,
        sentence: Texts | None = None,
        *,
        id: Names | None = None,
        input: Files | None = None,
        vector: "ArrayLike | None" = None,
        corpus: str | None = None,
        word: str | None = None,
        lemmatise: bool = True,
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
            lemmatise: Search all forms of that word's lemma.
            within: Search only this subset. Of several, a usage must lie in all.
            k: How many neighbours to find for each query.
            metric: The distance between two vectors.
            exact: Compare with every usage. Otherwise a large view, or a large subset of it, is
                searched through an index, which is faster and can miss a few neighbours.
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
        given = sum(start is not None for start in (sentence, id, input))
        if vector is not None and given:
            raise InputError(f"Give {option('vector')} without a sentence, an id or an input file.")
        if vector is None and given != 1:
            raise InputError(
                "Give a sentence with a [target], the id of a usage, or an input file."
            )
        if corpus is not None and id is None:
            raise InputError(
                f"A corpus only says where to find an id. To search one, use {option('within')}."
            )

        handle = self._handle
        demand = OnDemand(handle)
        scope = find_within(demand.snapshot, as_list(within))
        word, forms = (None, ()) if word is None else find_word(demand.snapshot, word, lemmatise)
        if id:
            demand.ids(as_list(id))
        if word is None:
            unencoded = _have_own_words(demand, as_list(sentence), as_list(id), scope)
        else:
            demand.lines({word: forms}, scope)
            is_partial = demand.is_partial(forms)
            unencoded = count_unencoded(demand.snapshot, forms, scope) if is_partial else 0
        snapshot = demand.snapshot
        require_vectors(snapshot, "to search")
        space = VectorSpace(snapshot, self.name).unmasked("a search for neighbours")
        search = NeighborSearch(
            space=space,
            metric=metric,
            progress=handle.progress,
            forms=forms,
            within=scope,
            exact=exact,
            rerank_by=VectorSpace(snapshot, FULL) if rerank else None,
        )
        batches: Iterable[Starts] = []
        if vector is not None:
            batches = starts_of_vectors(search, as_vectors(vector))
        elif input is not None:
            batches = starts_in_files(handle.encode, snapshot, as_list(input))
        elif id:
            batches = [Starts.of_ids(snapshot, as_list(id), corpus)]
        elif sentence:
            batches = [Starts.of_sentences(handle.encode, snapshot, as_list(sentence))]
        return Neighbors(
            rows=tuple(row for starts in batches for row in search.neighbors(starts, k)),
            view=self.name,
            metric=metric,
            word=word,
            exact=search.is_exact,
            reranked=rerank,
            roughly_dated=search.roughly_dated,
            unencoded=unencoded,
        )

    @reads
    def usages(
        self,
        word: str,
        *,
        within: Names | None = None,
        encoded: bool = False,
        sense: Name | None = None,
        sense_number: Count | Sequence[Count] | None = None,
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
        """List the usages of a word or a phrase, as a concordance. They need no vectors.

        Args:
            word: The word or phrase.
            within: List only the usages in this subset. Of several, a usage must lie in all.
            encoded: List only the usages that have a vector. Clusters and the sorts by nearness,
                meaning or fit always do.
            sense: List only the usages that have this label or, having none, this tag. The tag
                "none of these" gives the candidates for new senses. A name that `explain` gives to
                a cluster, such as `wire.2`, lists that cluster.
            sense_number: List the sense that has this number in `explain`, or several such senses,
                in place of `sense`. That is all that `explain` counts under it.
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
            context: How many sentences to add on each side.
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
        asked = LinesAsked(
            word=word,
            lemmatise=lemmatise,
            within=as_list(within),
            encoded=encoded,
            sense=sense,
            sense_numbers=as_list(sense_number),
            senses=senses,
            clusters_only=clusters_only,
            seed=seed,
            sort=sort,
            near=near,
            meaning=meaning,
            corpus=corpus,
            metric=metric,
        )
        found = asked.find(self._handle, self.name, OnDemand(self._handle))
        return Concordance(
            rows=found.lines.read(offset, limit, context),
            total=len(found.lines.rows),
            offset=offset,
            word=found.word,
            forms=found.forms,
            subset=found.scope.name if found.scope else None,
            sort=asked.order,
            roughly_dated=found.lines.roughly_dated,
            unencoded=found.unencoded,
        )

    @reads
    def collocates(
        self,
        word: str,
        *,
        sense: Name | None = None,
        within: Names | None = None,
        window: Count = WINDOW,
        limit: Count | None = None,
        offset: CountOrZero = 0,
    ) -> Collocates:
        """List the lemmas that occur near a word or a phrase, with their counts and logDice.

        Args:
            word: The word or phrase, in all its forms.
            sense: Read only this sense, by its name or number in `View.explain`. That takes
                vectors, so it may rest on a fair sample. Without it, all the text is read.
            within: Count only in this subset. Of several, the text must lie in all.
            window: How many words to look at on each side, within the sentence.
            limit: The most collocates to return. By default, all.
            offset: How many to skip.

        Returns:
            A page of collocates, the most typical first.

        Raises:
            NotFoundError: If the store has no such word, subset or sense.

        Example:
            ```python
            view.collocates("security", within="1950..2020", limit=20).to_pandas()
            ```
        """
        demand = OnDemand(self._handle)
        word, forms = find_word(demand.snapshot, word, lemmatise=True, in_text=sense is None)
        scope = find_scope(demand.snapshot, as_list(within))
        share = 1.0
        if sense is None:
            source, rows = lines_of(demand.snapshot, forms)
            rows = select(source, rows, scope).rows
        else:
            period = scope or Subset("all")
            demand.words({word: forms}, [period], clusters=True)
            source = demand.snapshot
            space = VectorSpace(source, self.name).unmasked("a word's senses")
            senses = grouping_of(space).of_word(word, forms)
            index = senses.index_of(sense)
            sense = senses.senses[index].name
            fair = Sample.draw(source, source.vocabulary.runs([forms]), [period]).rows
            rows = fair[senses.indices[senses.places_of(fair)] == index]
            share = len(rows) / max(1, len(fair))
        found, frequency = collocates(demand.snapshot, (source, rows), forms, share, scope, window)
        return Collocates(
            rows=tuple(found[offset:][:limit]),
            total=len(found),
            offset=offset,
            word=word,
            forms=forms,
            sense=sense,
            subset=scope.name if scope else None,
            window=window,
            lines=len(rows),
            frequency=frequency,
        )

    @reads
    def vectors(
        self,
        word: str,
        *,
        within: Names | None = None,
        encoded: bool = False,
        sense: Name | None = None,
        sense_number: Count | Sequence[Count] | None = None,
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
        """Read the vectors of a word, in the order in which `View.usages` lists its lines.

        Args:
            word: The word.
            within: Read only the usages in this subset. Of several, a usage must lie in all.
            encoded: Read only the vectors that the store has. Otherwise the others are encoded.
            sense: Read only the usages in this sense, as for `View.usages`.
            sense_number: As for `View.usages`.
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
        asked = LinesAsked(
            word=word,
            lemmatise=lemmatise,
            within=as_list(within),
            encoded=encoded,
            sense=sense,
            sense_numbers=as_list(sense_number),
            senses=senses,
            clusters_only=clusters_only,
            seed=seed,
            sort=sort,
            near=near,
            meaning=meaning,
            corpus=corpus,
            metric=metric,
        )
        demand = OnDemand(self._handle)
        VectorSpace(demand.snapshot, self.name).unmasked("an array of vectors")
        lines = asked.find(self._handle, self.name, demand).lines
        if isinstance(lines.snapshot, WithUnencoded):
            lacking = lines.snapshot.lacking(lines.rows[offset:][:limit])
            if demand.encode([lacking], "that you asked for"):
                lines = asked.find(self._handle, self.name, demand).lines
        rows = lines.rows[offset:][:limit]
        if count := int((rows >= len(demand.snapshot)).sum()):
            raise InputError(
                f"{counted(count, 'line')} of these can't be encoded. Ask for the others with "
                f"{option('encoded', True)}."
            )
        return VectorSpace(demand.snapshot, self.name).vectors(rows)


def _have_own_words(
    demand: OnDemand, sentences: Sequence[str], ids: Sequence[str], within: Subset | None
) -> int:
    """Have some usages of the queries' own words, which are the likeliest to be near them.

    Return how many usages of the text lack a vector, unless the user has chosen which get one.
    """
    snapshot = demand.snapshot
    if snapshot.manifest.is_encoded or snapshot.manifest.is_selective:
        return 0
    # As while a writer encodes what it has appended. A sentence's word may be new, so it goes on.
    lacking = sum(volume.rows for volume in snapshot.manifest.volumes) - len(snapshot)
    if not sentences and 0 <= lacking < _NEGLIGIBLE_SHARE * len(snapshot):
        return lacking
    words = snapshot.vocabulary.words_at(snapshot.rows_with_ids(ids)).to_pylist()
    for text, spans in map(unmark, sentences):
        words += [text[start:end] for start, end in spans]
    demand.lines(known_forms(snapshot, words, lemmatise=True), within)
    return lexicon(demand.snapshot).counts.total() - len(demand.snapshot)
