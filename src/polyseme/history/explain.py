"""How a word changed: its senses, and how much of each period they make up."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from polyseme.compress.clustering_space import clustering_space
from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.history.context_words import context_words
from polyseme.history.members import ClusterMembers
from polyseme.history.usages import History
from polyseme.query.change.control import standardised_shares
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.columns import read_columns
from polyseme.query.evidence.ordering import date_ranks
from polyseme.query.senses.clusters import clusters_of_rows
from polyseme.results.history import Cluster, Explanation
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.words import normalise_word
from polyseme.types import Rows, Usage

_FEWEST_TO_CLUSTER = 5
_USAGES_FOR_CONTEXT = 1000  # of each cluster
_USAGES_AT_ONCE = 100  # each brings along the group of rows and texts that it is stored in


def explain(
    history: History, count: int | None, names: Mapping[int, str], examples: int
) -> tuple[Explanation, ClusterMembers]:
    """Cluster a word's usages, and return the description of the clusters and their members.

    Args:
        history: The word's usages.
        count: The number of clusters, or None to let the data decide.
        names: Names for clusters, by their numbers.
        examples: How many of the earliest and of the most typical usages each cluster shows.
    """
    groups = _group_by_cluster(history, count)
    senses = _sense_names(history.word, len(groups), names) if groups else []
    words = _context_words(history, groups)

    clusters = []
    member_rows = {}
    for index, places in enumerate(groups):
        checkpoint()
        number = index + 1
        clusters.append(_describe(history, places, number, senses[index], words[index], examples))
        member_rows[number] = tuple(history.sample.rows[places].tolist())

    explanation = Explanation(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=history.metric,
        status="ok" if clusters else "not enough data",
        periods=tuple(period.name for period in history.periods),
        counts=tuple(history.counts.tolist()),
        rows=tuple(clusters),
        **history.scope,
    )
    snapshot = history.space.snapshot
    return explanation, ClusterMembers(str(snapshot.root), snapshot.manifest, member_rows)


def _group_by_cluster(history: History, count: int | None) -> list[Rows]:
    """Return each cluster as its usages' places in `history`, or none if there are too few."""
    if len(history.vectors) < max(_FEWEST_TO_CLUSTER, count or 0):
        return []
    space = clustering_space(history.space)
    rows = history.sample.rows
    clusters = clusters_of_rows(space, rows, history.metric, history.seed, count)
    labels, _ = clusters.assign(space.vectors(rows))
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return sorted(groups, key=len, reverse=True)


def _sense_names(word: str, count: int, given: Mapping[int, str]) -> list[str]:
    """Name `count` clusters: as `given`, or else after the word and the cluster's number."""
    numbers = range(1, count + 1)
    unknown = [number for number in given if number not in numbers]
    if unknown:
        raise InputError(f"{word} has the senses 1 to {count}, and no {listing(unknown)} to name.")
    return [normalise_word(given.get(number, "")) or f"{word}.{number}" for number in numbers]


def _context_words(history: History, groups: Sequence[Rows]) -> list[tuple[str, ...]]:
    """Return each cluster's context words, judged by a random sample of its usages."""
    snapshot = history.space.snapshot
    rng = np.random.default_rng(history.seed)
    samples = []
    for places in groups:
        rows = rng.permutation(history.sample.rows[places])[:_USAGES_FOR_CONTEXT]
        samples.append(_read_scattered(snapshot, rows))
    return context_words(samples, snapshot.manifest.language)


def _read_scattered(snapshot: Snapshot, rows: Rows) -> Iterator[Usage]:
    """Read scattered usages a few at a time, in the store's order."""
    for block in in_blocks(np.sort(rows), _USAGES_AT_ONCE):
        checkpoint()
        yield from snapshot.usages(block)


def _describe(
    history: History, places: Rows, number: int, sense: str, words: tuple[str, ...], examples: int
) -> Cluster:
    """Describe the cluster of the usages at `places`."""
    snapshot = history.space.snapshot
    counts = np.bincount(history.sample.cells[places], minlength=len(history.periods))
    if history.control:
        is_member = np.isin(np.arange(len(history.vectors)), places)
        shares = standardised_shares(history.sample, is_member)
    else:
        shares = counts / history.counts.clip(1)
    has_enough = history.counts >= FEWEST_USAGES
    return Cluster(
        number=number,
        sense=sense,
        n=len(places),
        counts=tuple(counts.tolist()),
        shares=tuple(
            share if is_shown else None
            for share, is_shown in zip(shares.tolist(), has_enough, strict=True)
        ),
        context_words=words,
        earliest=tuple(snapshot.usages(_earliest_first(history, places)[:examples])),
        typical=tuple(snapshot.usages(_most_typical_first(history, places)[:examples])),
    )


def _earliest_first(history: History, places: Rows) -> Rows:
    """Return the rows of the usages by date, and then the undated ones by period."""
    rows = history.sample.rows[places]
    dates = read_columns(history.space.snapshot, rows, ["date"])["date"]
    return rows[np.argsort(date_ranks(dates), kind="stable")]


def _most_typical_first(history: History, places: Rows) -> Rows:
    """Return the rows of the usages by their distance from the mean, with each sentence once."""
    _, first_of_sentence = np.unique(history.sample.sentences[places], return_index=True)
    distinct = places[first_of_sentence]
    vectors = history.vectors[distinct]
    distances = np.linalg.norm(vectors - vectors.mean(axis=0), axis=1)
    return history.sample.rows[distinct[np.argsort(distances, kind="stable")]]
