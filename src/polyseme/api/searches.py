"""The calls that find stored usages: the nearest to a given one, and the lines of a word."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from polyseme.api.arguments import as_vectors
from polyseme.api.handle import StoreHandle, reads
from polyseme.api.on_demand import MOST_LINES, OnDemand
from polyseme.api.senses import find_meanings, require_cosine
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
from polyseme.compress.sense_axes import clustering_space
from polyseme.errors import InputError, ModelError, at_most_one, option
from polyseme.query.lines import (
    Anchor,
    SortedLines,
    names_a_cluster,
    sort_lines,
    with_sense,
    with_sense_numbers,
)
from polyseme.query.neighbors import NeighborSearch, Starts, starts_in_files, starts_of_vectors
from polyseme.query.senses.grouping import Grouping
from polyseme.query.subsets import Subset, find_scope, find_within
from polyseme.query.words import find_word
from polyseme.readers.decoding import has_undecoded
from polyseme.readers.dictionaries import tower_text
from polyseme.results.queries import Concordance, Neighbors
from polyseme.store.lines import WithUnencoded, lines_of
from polyseme.store.manifest import FULL
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import counted, unmark
from polyseme.types import Metric, UsageOrder, Vectors

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_LONGEST_MEANING = 500  # characters


class _LinesAsked(NamedTuple):
    """The arguments that `usages` and `vectors` share."""

    word: str
    lemmatise: bool
    within: list[str]
    encoded: bool
    sense: Name | None
    sense_numbers: list[int]
    senses: int | None
    clusters_only: bool
    seed: int
    sort: UsageOrder | None
    near: Name | None
    meaning: str | None
    corpus: str | None
    metric: Metric


class _Lines(NamedTuple):
    word: str
    forms: tuple[str, ...]
    scope: Subset | None
    sort: UsageOrder
    lines: SortedLines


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
        if id:
            demand.ids(as_list(id))
        word, forms = (None, ()) if word is None else find_word(demand.snapshot, word, lemmatise)
        if word is not None:
            demand.words({word: forms}, [scope] if scope else [], clusters=True)
        elif not len(demand.snapshot) and demand.snapshot.manifest.volumes:
            raise InputError(
                f"The store has no vectors to search yet. Name a {option('word')}, or run "
                "`polyseme encode`."
            )
        snapshot = demand.snapshot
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
            roughly_dated=search.count_roughly_dated(),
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
        asked = _LinesAsked(
            word,
            lemmatise,
            as_list(within),
            encoded,
            sense,
            as_list(sense_number),
            senses,
            clusters_only,
            seed,
            sort,
            near,
            meaning,
            corpus,
            metric,
        )
        word, forms, scope, sort, lines = self._lines(OnDemand(self._handle), asked)
        return Concordance(
            rows=lines.read(offset, limit, context),
            total=len(lines.rows),
            offset=offset,
            word=word,
            forms=forms,
            subset=scope.name if scope else None,
            sort=sort,
            roughly_dated=lines.roughly_dated,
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
        asked = _LinesAsked(
            word,
            lemmatise,
            as_list(within),
            encoded,
            sense,
            as_list(sense_number),
            senses,
            clusters_only,
            seed,
            sort,
            near,
            meaning,
            corpus,
            metric,
        )
        demand = OnDemand(self._handle)
        VectorSpace(demand.snapshot, self.name).unmasked("an array of vectors")
        lines = self._lines(demand, asked).lines
        rows = lines.rows[offset:][:limit]
        if isinstance(lines.snapshot, WithUnencoded) and len(
            lacking := lines.snapshot.lacking(rows)
        ):
            if len(lacking) > MOST_LINES or not demand.encode([lacking], "that you asked for"):
                raise InputError(
                    f"{counted(len(lacking), 'line')} of these have no vector. Run `polyseme "
                    f"encode`, or ask for the others with {option('encoded', True)}."
                )
            rows = self._lines(demand, asked).lines.rows[offset:][:limit]
        return VectorSpace(demand.snapshot, self.name).vectors(rows[rows < len(demand.snapshot)])

    def _lines(self, demand: OnDemand, asked: _LinesAsked) -> _Lines:
        """Find and sort a word's lines: all of them, or those that have vectors if it needs those."""
        sense = None if asked.sense is None else str(asked.sense)
        at_most_one(sense=sense, sense_number=asked.sense_numbers or None)
        _require_text(sense=sense, near=asked.near, meaning=asked.meaning)
        if asked.senses and sense is None and not asked.sense_numbers:
            raise InputError(
                f"{option('senses')} is a number of clusters. Name the one to list, as in "
                f"{option('sense', f'{asked.word}.1')}."
            )
        by_cluster = bool(asked.sense_numbers) or (
            sense is not None
            and bool(asked.senses or asked.clusters_only or names_a_cluster(sense))
        )
        by_distance = asked.near is not None or asked.meaning is not None
        of_text = not (asked.encoded or by_cluster or by_distance or asked.sort == "fit")
        word, forms = find_word(demand.snapshot, asked.word, asked.lemmatise, in_text=of_text)
        scope = find_scope(demand.snapshot, asked.within)
        if asked.near is not None and not unmark(str(asked.near))[1]:
            demand.ids([str(asked.near)])
        if (by_cluster or by_distance) and not asked.encoded:
            demand.words({word: forms}, [scope] if scope and by_distance else [], clusters=True)

        snapshot = demand.snapshot
        space = VectorSpace(snapshot, self.name)
        grouping = Grouping(
            clustering_space(space), asked.metric, asked.seed, asked.senses, asked.clusters_only
        )
        rows, _ = snapshot.vocabulary.runs([forms]).rows()
        if of_text:
            snapshot, rows = lines_of(snapshot, forms)
        if asked.sense_numbers:
            rows = with_sense_numbers(grouping, word, forms, asked.sense_numbers)
        elif sense is not None:
            rows = with_sense(grouping, word, forms, (snapshot, rows), sense)
        sort, anchor = self._order(space, word, asked)
        return _Lines(word, forms, scope, sort, sort_lines(snapshot, rows, scope, sort, anchor))

    def _order(
        self, space: VectorSpace, word: str, asked: _LinesAsked
    ) -> tuple[UsageOrder, Anchor | None]:
        """Return what lines are sorted by, and refuse arguments that disagree on that."""
        *_, sort, near, meaning, corpus, metric = asked
        if near is None and corpus is not None:
            raise InputError(
                f"A corpus only says where to find an id. To list one, use {option('within')}."
            )
        if near is not None and meaning is not None:
            raise InputError(
                f"{option('meaning')} and {option('near')} both sort the lines. Give one of them."
            )
        if meaning is not None:
            if sort not in (None, "meaning"):
                raise InputError(
                    f"{option('meaning')} sorts by meaning. Leave out {option('sort')}."
                )
            return "meaning", _anchor_of_meaning(self._handle, space, word, meaning, metric)
        if sort == "meaning":
            raise InputError(f"Say with {option('meaning')} what the word should mean.")
        if near is not None:
            if sort not in (None, "nearness"):
                raise InputError(f"{option('near')} sorts by nearness. Leave out {option('sort')}.")
            return "nearness", _anchor_of_usage(self._handle, space, str(near), corpus, metric)
        if sort == "nearness":
            raise InputError(f"Say with {option('near')} which usage the lines should be near.")
        return sort or "date", None


def _require_text(**arguments: object) -> None:
    """Refuse bytes that a terminal has passed in another encoding than UTF-8."""
    for name, text in arguments.items():
        if has_undecoded(str(text)):
            raise InputError(f"{option(name)} has bytes that are not UTF-8 text.")


def _anchor_of_usage(
    handle: StoreHandle, space: VectorSpace, near: str, corpus: str | None, metric: Metric
) -> Anchor:
    """Return the place of the stored usage with the id `near`, or else of that sentence."""
    space = space.unmasked("a sort by nearness")
    _, spans = unmark(near)
    if spans and not len(space.snapshot.rows_with_ids([near])):
        start = Starts.of_sentences(handle.encode, space.snapshot, [near])
    else:
        start = Starts.of_ids(space.snapshot, [near], corpus)
    return Anchor(space, start.vectors(space), metric)


def _anchor_of_meaning(
    handle: StoreHandle, space: VectorSpace, word: str, meaning: str, metric: Metric
) -> Anchor:
    """Return the place of a definition of `word` in the sense axes."""
    require_cosine(metric)
    if len(meaning) > _LONGEST_MEANING:
        raise InputError(
            f"{option('meaning')} has {len(meaning):,} characters, and may have "
            f"{_LONGEST_MEANING}. Give one short definition."
        )
    if not any(map(str.isalnum, meaning)):
        raise InputError(
            f"{option('meaning')} has no words. Give a definition, such as "
            "'a message sent by telegraph'."
        )
    try:
        meanings = find_meanings(handle, space.snapshot, space.spec.name)
    except (InputError, ModelError) as error:
        what_works = f"{option('near')} sorts the lines by an example instead, in any store."
        raise type(error)(f"{error} {what_works}") from error
    return Anchor(meanings.space, meanings.place([tower_text([word], meaning.strip())]), metric)
