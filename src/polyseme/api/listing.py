"""The work behind `View.usages` and `View.words`."""

from functools import partial

from polyseme.api.handle import StoreHandle, reads
from polyseme.api.inputs import search_batches
from polyseme.api.options import NeighborsOptions, UsagesOptions, WordsOptions
from polyseme.history.bins import MOST_BINS, Bins, labelled_periods
from polyseme.query.change.forms import named_forms
from polyseme.query.evidence.concordance import Concordancer
from polyseme.query.evidence.frequencies import WordList, counted_spellings, refuse_if_only_counted
from polyseme.query.subset_names import find_scope
from polyseme.query.subsets import Subset, count_dates
from polyseme.results.evidence import Concordance, Words
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.whole_text import WholeText
from polyseme.text.marking import unmark
from polyseme.types import Vectors


@reads
def list_usages(handle: StoreHandle, view: str, options: UsagesOptions) -> Concordance:
    """Return a page of a word's lines."""
    snapshot = handle.snapshot()
    space = VectorSpace(snapshot, view)
    if not options.lemmatise:
        refuse_if_only_counted(snapshot, options.word)
    forms_by_word, _ = named_forms(snapshot, [options.word], options.lemmatise)
    word, forms = forms_by_word.popitem()
    within = find_scope(snapshot, options.within)
    near = None if options.near is None else _vector(handle, space, options.near, options.corpus)
    concordancer = Concordancer(
        space=space,
        within=within,
        sense=options.sense,
        sort=options.order,
        near=near,
        metric=options.metric,
        context=options.context,
    )
    return concordancer.page(word, forms, options.offset, options.limit)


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


def _vector(handle: StoreHandle, space: VectorSpace, near: str, corpus: str | None) -> Vectors:
    """Return the vector of the stored usage with the id `near`, or else of that sentence."""
    space = space.unmasked("a sort by nearness")
    _, spans = unmark(near)
    if spans and not len(space.snapshot.rows_with_ids([near])):
        start = NeighborsOptions(sentence=[near])
    else:
        start = NeighborsOptions(id=[near], corpus=corpus)
    (queries,) = search_batches(handle, space.snapshot, start)
    return queries.vectors(space)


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
