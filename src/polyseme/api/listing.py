"""The work behind `View.usages`, `View.vectors` and `View.words`."""

from functools import partial

from polyseme.api.handle import StoreHandle, reads
from polyseme.api.inputs import search_batches
from polyseme.api.meanings import find_meanings
from polyseme.api.options import NeighborsOptions, UsagesOptions, WordsOptions
from polyseme.compress.sense_axes import clustering_space
from polyseme.errors import InputError, ModelError, option
from polyseme.query.frequencies import WordList, counted_spellings, refuse_if_only_counted
from polyseme.query.lines import Concordancer, Landmark
from polyseme.query.periods import MOST_BINS, Bins, labelled_periods
from polyseme.query.senses.grouping import Grouping
from polyseme.query.subsets import Subset, count_dates, find_scope
from polyseme.query.words import named_forms
from polyseme.readers.dictionaries.table import tower_text
from polyseme.results.queries import Concordance, Words
from polyseme.store.readings import WholeText
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import unmark
from polyseme.types import Vectors


@reads
def list_usages(handle: StoreHandle, view: str, options: UsagesOptions) -> Concordance:
    """Return a page of a word's lines."""
    space = VectorSpace(handle.snapshot(), view)
    concordancer, word, forms = _concordancer(handle, space, options)
    return concordancer.page(word, forms, options.offset, options.limit)


@reads
def list_vectors(handle: StoreHandle, view: str, options: UsagesOptions) -> Vectors:
    """Return the vectors of a page of a word's lines."""
    space = VectorSpace(handle.snapshot(), view).unmasked("an array of vectors")
    concordancer, word, forms = _concordancer(handle, space, options)
    return concordancer.vectors(word, forms, options.offset, options.limit)


def _concordancer(
    handle: StoreHandle, space: VectorSpace, options: UsagesOptions
) -> tuple[Concordancer, str, tuple[str, ...]]:
    """Return what finds the lines, with the word as the store spells it, and its forms."""
    snapshot = space.snapshot
    if not options.lemmatise:
        refuse_if_only_counted(snapshot, options.word)
    forms_by_word, _ = named_forms(snapshot, [options.word], options.lemmatise)
    word, forms = forms_by_word.popitem()
    within = find_scope(snapshot, options.within)
    landmark = None
    if options.near is not None:
        landmark = _usage_landmark(handle, space, options.near, options)
    elif options.meaning is not None:
        landmark = _meaning_landmark(handle, space, word, options.meaning)
    concordancer = Concordancer(
        space=space,
        within=within,
        sense=options.sense,
        grouping=Grouping(
            clustering_space(space),
            options.metric,
            options.seed,
            options.senses,
            options.clusters_only,
        ),
        sort=options.order,
        landmark=landmark,
        context=options.context,
    )
    return concordancer, word, forms


@reads
def list_words(handle: StoreHandle, options: WordsOptions) -> Words:
    """Return a page of the vocabulary, with its frequencies."""
    snapshot = handle.snapshot()
    text = WholeText.beside(snapshot)
    within = find_scope(text, options.within)
    named = None if options.words is None else counted_spellings(snapshot, options.words)
    word_list = WordList(
        snapshot=snapshot,
        within=within,
        periods=_periods(text, Bins(options.years, options.periods, within)),
        words=named,
        min_count=options.min_count,
        sort=options.sort,
    )
    return word_list.page(options.offset, options.limit)


def _usage_landmark(
    handle: StoreHandle, space: VectorSpace, near: str, options: UsagesOptions
) -> Landmark:
    """Return the place of the stored usage with the id `near`, or else of that sentence."""
    space = space.unmasked("a sort by nearness")
    _, spans = unmark(near)
    if spans and not len(space.snapshot.rows_with_ids([near])):
        start = NeighborsOptions(sentence=[near])
    else:
        start = NeighborsOptions(id=[near], corpus=options.corpus)
    (queries,) = search_batches(handle, space, start)
    return Landmark(space, queries.vectors(space), options.metric)


def _meaning_landmark(handle: StoreHandle, space: VectorSpace, word: str, meaning: str) -> Landmark:
    """Return the place of a definition of `word` in the sense axes."""
    try:
        meanings = find_meanings(handle, space.snapshot, space.spec.name)
    except (InputError, ModelError) as error:
        what_works = f"{option('near')} sorts the lines by an example instead, in any store."
        raise type(error)(f"{error} {what_works}") from error
    return Landmark(meanings.space, meanings.place([tower_text([word], meaning.strip())]), "cosine")


def _periods(snapshot: Snapshot, bins: Bins) -> list[Subset]:
    """Return the chosen periods. By default they are the groupings, or else those of a timeline."""
    dates = partial(count_dates, snapshot, bins.within)
    if bins.names is not None or bins.years is not None:
        return bins.periods(snapshot, dates)
    labelled = labelled_periods(snapshot)
    if 1 < len(snapshot.counts("groupings")) <= MOST_BINS:
        periods = [period.within(bins.within) for period in labelled]
    elif 0 < len(labelled) <= MOST_BINS or len(snapshot.counts("years")) > 1:
        periods = bins.periods(snapshot, dates)
    else:
        return []
    return [period for period in periods if period.has_usages(snapshot)]
