"""How a word changed: its senses, and how much of each period they make up."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.history.clusters import cluster
from polyseme.history.context_words import context_words
from polyseme.history.members import ClusterMembers
from polyseme.history.usages import History
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.results.history import Cluster, Explanation
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.dates import day_range
from polyseme.text.words import normalise_word
from polyseme.types import Rows, Usage

_FEWEST_TO_CLUSTER, _USAGES_FOR_CONTEXT = 5, 1000
_USAGES_AT_ONCE = 100  # each brings along the group of rows and texts that it is stored in


def explain(
    history: History, count: int | None, names: Mapping[int, str], examples: int
) -> tuple[Explanation, ClusterMembers]:
    sample, snapshot = history.sample, history.space.snapshot
    has_enough = len(sample.rows) >= max(_FEWEST_TO_CLUSTER, count or 0)
    labels = cluster(history.vectors, count, history.seed) if has_enough else sample.rows[:0]
    members = [np.flatnonzero(labels == n) for n in range(labels.max(initial=-1) + 1)]
    senses = _names(history.word, len(members), names) if has_enough else []
    rng, totals = np.random.default_rng(history.seed), sample.counts[0].tolist()
    drawn = (rng.permutation(sample.rows[own])[:_USAGES_FOR_CONTEXT] for own in members)
    words = context_words([_usages(snapshot, rows) for rows in drawn], snapshot.manifest.language)

    clusters = []
    for number, own in enumerate(members):
        checkpoint()
        counts = np.bincount(sample.cells[own], minlength=len(totals)).tolist()
        shares = zip(counts, totals, strict=True)
        clusters.append(
            Cluster(
                number=number + 1,
                sense=senses[number],
                n=len(own),
                counts=tuple(counts),
                shares=tuple(n / total if total >= FEWEST_USAGES else None for n, total in shares),
                context_words=words[number],
                earliest=tuple(snapshot.usages(_earliest(history, own)[:examples])),
                typical=tuple(snapshot.usages(_typical(history, own)[:examples])),
            )
        )
    rows = {n: tuple(sample.rows[places].tolist()) for n, places in enumerate(members, 1)}
    return Explanation(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=history.metric,
        status="ok" if has_enough else "not enough data",
        undated=history.undated,
        periods=tuple(history.periods),
        counts=tuple(totals),
        rows=tuple(clusters),
    ), ClusterMembers(str(snapshot.root), snapshot.manifest, rows)


def _usages(snapshot: Snapshot, rows: Rows) -> Iterator[Usage]:
    """Read scattered usages a few at a time, in the store's order."""
    for block in in_blocks(np.sort(rows), _USAGES_AT_ONCE):
        checkpoint()
        yield from snapshot.usages(block)


def _names(word: str, count: int, given: Mapping[int, str]) -> list[str]:
    if unknown := [number for number in given if number not in range(1, count + 1)]:
        raise InputError(f"{word} has the senses 1 to {count}, and no {listing(unknown)} to name.")
    return [normalise_word(given.get(n, "")) or f"{word}.{n}" for n in range(1, count + 1)]


def _earliest(history: History, own: Rows) -> Rows:
    """By date, or else by period."""
    rows = history.sample.rows[own]
    dates = history.space.snapshot.table(rows, ["date"])["date"]
    distinct = pc.unique(dates)
    keys = [(not date, day_range(date)[0] if date else ()) for date in distinct.to_pylist()]
    rank_of = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    ranks = np.array([rank_of[key] for key in keys])[pc.index_in(dates, distinct).to_numpy()]
    return rows[np.argsort(ranks, kind="stable")]


def _typical(history: History, own: Rows) -> Rows:
    """Nearest to the mean first, and each sentence once."""
    own = own[np.unique(history.sample.sentences[own], return_index=True)[1]]
    vectors = history.vectors[own]
    distances = np.linalg.norm(vectors - vectors.mean(axis=0), axis=1)
    return history.sample.rows[own[np.argsort(distances, kind="stable")]]
