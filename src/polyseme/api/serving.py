"""What the server needs to know of a store beyond the public API. None of this is exported."""

from collections.abc import Sequence

import numpy as np

from polyseme.api.handle import StoreHandle, reads
from polyseme.api.results import Explanation, commonest_cluster
from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.errors import InputError
from polyseme.query.indices import MOST_AXES
from polyseme.query.neighbors import rows_of_ids
from polyseme.query.periods import MOST_BINS, choose_periods, labelled_periods
from polyseme.query.subsets import Subset, find_scope, find_subset
from polyseme.query.words import Lemmatiser, can_lemmatise, named_forms
from polyseme.results.base import fields_of_usage
from polyseme.results.history import Cluster
from polyseme.results.queries import Line, Neighbor
from polyseme.results.store import Info
from polyseme.store.context import surroundings
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import TAG_FIELDS
from polyseme.text.words import fold_word
from polyseme.types import Usage

_VOTING_NEIGHBOURS = 5


def first_usage(store: Store) -> Usage | None:
    """Return the store's first usage, or None if it is empty."""
    snapshot = store._handle.snapshot()
    if len(snapshot) == 0:
        return None
    (usage,) = snapshot.usages(np.arange(1))
    return usage


def is_too_wide_to_index(store: Store, view: str | None) -> bool:
    """Return whether the view has no search index, so that a search reads all of its vectors."""
    return store.view(view).info().axes > MOST_AXES


def generation(store: Store) -> int:
    """Return a number that changes with every write to the store."""
    return store._handle.snapshot().manifest.generation


def info(store: Store) -> Info:
    """Describe the store once for each write, since that reads from every one of its segments."""
    return store._handle.snapshot().memoised("info", store.info)


def has_lemmatiser(store: Store) -> bool:
    """Say whether the forms of the store's language can be gathered under lemmas."""
    return can_lemmatise(store._handle.snapshot())


def named_periods(store: Store) -> list[str]:
    """Return the store's groupings, or else its corpora, each spelled as a period."""
    snapshot = store._handle.snapshot()
    return [_plainest_name(snapshot, period) for period in labelled_periods(snapshot)[:MOST_BINS]]


def chosen_periods(store: Store, within: Sequence[str] | None) -> list[str]:
    """Return the two periods that `discover` compares by default."""
    snapshot = store._handle.snapshot()
    periods = choose_periods(snapshot, find_scope(snapshot, within))
    return [_plainest_name(snapshot, period) for period in periods]


def _plainest_name(snapshot: Snapshot, period: Subset) -> str:
    try:
        find_subset(snapshot, period.name)
    except InputError:
        return period.qualified
    return period.name


def stored_word(store: Store, form: str) -> str:
    """Return `form` if the store has it, and else its lemma if the store has that."""
    snapshot = store._handle.snapshot()
    if snapshot.vocabulary.find(form):
        return form
    language = snapshot.manifest.language
    readings = Lemmatiser(language, wordnet=None).readings(fold_word(form, language), pos=None)
    return next((word for word, _ in readings if snapshot.vocabulary.find(word)), form)


def headword(store: Store, word: str, lemmatise: bool) -> str:
    """Return what `explain` calls a word, and so names its clusters after."""
    forms_by_word, _ = named_forms(store._handle.snapshot(), [word], lemmatise)
    return next(iter(forms_by_word))


def nearest_cluster(view: View, explanation: Explanation, sentence: str) -> Cluster | None:
    """Return the sense that most of a marked word's nearest usages have, among all its forms."""
    neighbors: list[Neighbor] = []
    for form in explanation.forms:
        neighbors += view.neighbors(sentence, word=form, k=_VOTING_NEIGHBOURS)
    neighbors.sort(key=lambda neighbor: neighbor.distance)
    return commonest_cluster(explanation, neighbors[:_VOTING_NEIGHBOURS])


def line_in_context(store: Store, usage_id: str, corpus: str | None, sentences: int) -> Line:
    """Return a stored usage with its tag, and up to so many sentences on each side."""
    return _line_in_context(store._handle, usage_id, corpus, sentences)


def with_tags(store: Store, usages: Sequence[Usage]) -> tuple[Line, ...]:
    """Return stored usages as lines, each with its tag."""
    return _with_tags(store._handle, usages)


@reads
def _with_tags(handle: StoreHandle, usages: Sequence[Usage]) -> tuple[Line, ...]:
    snapshot = handle.snapshot()
    rows = snapshot.rows_with_ids([usage.id for usage in usages], None)
    table = snapshot.table(rows, ["corpus", "id", *TAG_FIELDS]).to_pylist()
    tags = {(row.pop("corpus"), row.pop("id")): row for row in table}
    return tuple(Line(**fields_of_usage(usage), **tags[usage.corpus, usage.id]) for usage in usages)


@reads
def _line_in_context(
    handle: StoreHandle, usage_id: str, corpus: str | None, sentences: int
) -> Line:
    snapshot = handle.snapshot()
    rows = rows_of_ids(snapshot, [usage_id], corpus)
    (usage,) = snapshot.usages(rows)
    (tag,) = snapshot.table(rows, TAG_FIELDS).to_pylist()
    (around,) = surroundings(snapshot, rows, sentences)
    before, after = around or (None, None)
    return Line(**fields_of_usage(usage), **tag, before=before, after=after)
