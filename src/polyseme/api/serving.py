"""What the server needs to know of a store beyond the public API. None of this is exported."""

import numpy as np

from polyseme.api.history_results import commonest_cluster
from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.history.bins import labelled_periods
from polyseme.query.columns import values_of
from polyseme.query.search.indices import MOST_AXES
from polyseme.results.history import Cluster
from polyseme.text.dates import last_year_of, year_of
from polyseme.text.marking import read_marked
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


def named_periods(store: Store) -> list[str]:
    """Return the store's groupings, or else its corpora, each spelled as a period."""
    return [period.qualified for period in labelled_periods(store._handle.snapshot())]


def nearest_cluster(
    view: View, sentence: str, *, senses: int | None, years: int | None, lemmatise: bool
) -> Cluster | None:
    """Cluster the word that `sentence` marks, and return the cluster of most of its neighbours.

    The options are those of `View.explain`. A word with too few usages has no cluster.
    """
    text, spans = read_marked(sentence)
    start, end = spans[0]
    explanation = view.explain(
        text[start:end], senses=senses, years=years, lemmatise=lemmatise, examples=1
    )
    neighbors = view.neighbors(sentence, word=explanation.word, k=_VOTING_NEIGHBOURS)
    return commonest_cluster(explanation, neighbors.rows)


def outer_periods(store: Store) -> tuple[str, str] | None:
    """Return the first and last thirds of the store's years, each widened until it holds a date."""
    snapshot = store._handle.snapshot()
    if not snapshot.year_span:
        return None
    first, last = snapshot.year_span
    dates = values_of(snapshot, "date")
    third = (last - first) // 3
    early_end = max(first + third, min(map(last_year_of, dates)))
    late_start = min(last - third, max(map(year_of, dates)))
    if early_end >= max(map(year_of, dates)):
        return None
    return f"{first}..{early_end}", f"{max(late_start, early_end + 1)}..{last}"
