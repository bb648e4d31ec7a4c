"""How a word changed: its senses, their share of each period, their lines and their map."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, StoreError, listing
from polyseme.query.change.control import standardised_shares
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.distances import normalise_if_cosine
from polyseme.query.frequencies import per_million_by_period
from polyseme.query.history.timeline import History
from polyseme.query.lines import by_date
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.model import Basis, WordSenses
from polyseme.query.subsets import Subset, read_columns, select
from polyseme.results.base import fields_of_usage
from polyseme.results.history import Cluster, Explanation, MapPoint, UsageMap
from polyseme.runtime.supervision import checkpoint
from polyseme.runtime.temporary import TemporaryFolder
from polyseme.store.manifest import Manifest, read_manifest
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.lemmas import stop_words
from polyseme.text.words import fold_word, normalise_word, tokens
from polyseme.types import Doubles, Mask, Rows, Usage, Vectors

_WORDS_SHOWN = 6
_WINDOW_WORDS = 8  # on each side of the target
_WINDOW_CHARACTERS = 200  # that are searched for those, since a text may be a whole book
_USAGES_OF_A_SENSE = 1000
_USAGES_AT_ONCE = 100  # each brings along the group of rows and texts that it is stored in

_LONE_GAP = 10  # times the usual wait for the sense's next line, in usages of the word
_MOST_STRAYS = 3
_FOLLOWERS = 5  # the lines that the usual wait is taken from

_MOST_POINTS = 2000


class FirstLines(NamedTuple):
    """The start of a sense, as places among its word's usages.

    Attributes:
        confident: The lines that are confidently in it, in order, from the one that dates it.
        doubtful: Its lines before that one, in order. If none is confident, these are all.
    """

    confident: Rows
    doubtful: Rows


@dataclass(frozen=True)
class ClusterMembers:
    """The rows of each cluster, in a store as it was when they were clustered.

    Attributes:
        store: The store's folder.
        manifest: What the store then held, which says how its rows are numbered.
        rows: The rows of each cluster, by the cluster's number.
        folders: Those that hold the rows which could not be committed, and must last as long.
    """

    store: str
    manifest: Manifest
    rows: dict[int, tuple[int, ...]]
    folders: tuple[TemporaryFolder, ...] = ()

    def usages(self, senses: Mapping[int, str]) -> Iterator[tuple[Usage, str]]:
        """Read the usages of the clusters that `senses` names by number, each with that name."""
        with self._reading() as snapshot:
            for number, sense in senses.items():
                for block in in_blocks(np.array(self.rows[number], np.int64)):
                    yield from ((usage, sense) for usage in snapshot.usages(block))

    def metadata_columns(self) -> list[str]:
        """Return the columns that the usages' metadata may have."""
        with self._reading() as snapshot:
            return snapshot.metadata_columns

    def count_ids(self, ids: Sequence[str]) -> dict[int, int]:
        """Count the usages with one of `ids` in each cluster, by the cluster's number."""
        wanted = pa.array(ids, pa.string())
        counts = {}
        with self._reading() as snapshot:
            for number, rows in self.rows.items():
                member_ids = snapshot.table(np.array(rows), ["id"])["id"]
                counts[number] = int(np.count_nonzero(pc.is_in(member_ids, wanted)))
        return counts

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        """Yield the store with its rows numbered as they were, and explain if they are gone."""
        root = Path(self.store)
        try:
            yield Snapshot(root, self.manifest).with_newest_labels()
        except StoreError as error:
            if read_manifest(root).generation == self.manifest.generation:
                raise
            raise StoreError(f"{root} has changed since. Explain the word again.") from error


def explain(
    history: History,
    grouped: WordSenses,
    count: int | None,
    names: Mapping[int, str],
    examples: int,
) -> tuple[Explanation, ClusterMembers]:
    """Describe the senses that a word has in some periods, and return their members too.

    Args:
        history: The word's usages in the periods.
        grouped: The senses of all its usages.
        count: The number of clusters that was asked for, if any.
        names: Names for senses, by their numbers.
        examples: How many of the earliest and of the most typical usages each sense shows.
    """
    describer = _SenseDescriber(history, grouped, examples)
    shown = []
    if len(history.sample.rows) >= max(FEWEST_TO_CLUSTER, count or 0):
        shown = np.unique(grouped.indices[grouped.places_of(history.sample.rows)]).tolist()
    shown_names = _sense_names(grouped, names) if shown else []
    snapshot = history.space.snapshot
    member_rows = [history.sample.rows[describer.is_member(index)] for index in shown]
    context = context_of_senses(snapshot, member_rows, history.seed)

    rows = []
    for index, words in zip(shown, context, strict=True):
        checkpoint()
        rows.append(describer.describe(index, shown_names[index], words))

    explanation = Explanation(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=history.metric,
        status="ok" if rows else "not enough data",
        periods=tuple(period.name for period in history.periods),
        counts=tuple(history.counts.tolist()),
        rows=tuple(rows),
        **history.scope,
    )
    members = {
        row.number: tuple(each.tolist()) for row, each in zip(rows, member_rows, strict=True)
    }
    store = str(snapshot.root)
    return explanation, ClusterMembers(store, snapshot.manifest, members, snapshot.folders)


def map_usages(history: History, grouped: WordSenses, names: Mapping[int, str]) -> UsageMap:
    """Place the usages that a word has in some periods. `names` rename senses by their numbers."""
    sample = history.sample
    points = []
    variance_kept = None
    if len(sample.rows) >= FEWEST_TO_CLUSTER:
        rng = np.random.default_rng(history.seed)
        drawn = np.sort(rng.permutation(len(sample.rows))[:_MOST_POINTS])
        places = grouped.places_of(sample.rows[drawn])
        vectors = normalise_if_cosine(grouped.usages.vectors_at(places), history.metric)
        coordinates, variance_kept = _on_two_axes(vectors)
        shown_names = _sense_names(grouped, names)
        usages = history.space.snapshot.usages(sample.rows[drawn])
        for usage, (x, y), period, sense in zip(
            usages, coordinates.tolist(), sample.cells[drawn], grouped.indices[places], strict=True
        ):
            point = MapPoint(
                **fields_of_usage(usage),
                x=x,
                y=y,
                period=history.periods[period].name,
                sense_name=shown_names[sense],
                sense_number=grouped.senses[sense].number,
            )
            points.append(point)
    return UsageMap(
        rows=tuple(points),
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        status="ok" if points else "not enough data",
        periods=tuple(period.name for period in history.periods),
        total=len(sample.rows),
        variance_kept=variance_kept,
    )


def _sense_names(grouped: WordSenses, names: Mapping[int, str]) -> list[str]:
    """Return what each sense is called, given new `names` for some of their numbers."""
    numbers = sorted(sense.number for sense in grouped.senses)
    if unknown := [number for number in names if number not in numbers]:
        word = grouped.usages.word
        raise InputError(f"{word} has the senses {listing(numbers)}, and no {listing(unknown)}.")
    return [normalise_word(names.get(sense.number, "")) or sense.name for sense in grouped.senses]


class _SenseDescriber:
    """Puts a word's senses and its periods together."""

    def __init__(self, history: History, grouped: WordSenses, examples: int) -> None:
        self._history = history
        self._grouped = grouped
        self._examples = examples
        self._snapshot = history.space.snapshot
        self._places = grouped.places_of(history.sample.rows)
        self._by_date = in_date_order(self._snapshot, grouped, history.within)
        self._per_million = per_million_by_period(self._snapshot, history.forms, history.periods)

    def is_member(self, index: int) -> Mask:
        """Mark the periods' usages that are in one sense."""
        return np.asarray(self._grouped.indices[self._places] == index)

    def describe(self, index: int, name: str, context_words: tuple[str, ...]) -> Cluster:
        """Return the row of one sense."""
        history = self._history
        sense = self._grouped.senses[index]
        is_member = self.is_member(index)
        places = self._places[is_member]
        counts = history.sample.per_cell(is_member)[0]
        plain_shares = counts / history.counts.clip(1)
        shares = standardised_shares(history.sample, is_member) if history.control else plain_shares
        by_basis = np.bincount(self._grouped.bases[places], minlength=len(Basis))
        start = self._start(index, places)
        first_line = self._lines(start.confident[:1])
        return Cluster(
            number=sense.number,
            sense=name,
            n=len(places),
            counts=tuple(counts.tolist()),
            shares=self._where_enough(shares),
            context_words=context_words,
            earliest=self._lines(start.confident[: self._examples]),
            typical=self._lines(self._grouped.typical_first(places)[: self._examples]),
            source=sense.source,
            definition=sense.definition,
            is_candidate=sense.is_candidate,
            labelled=int(by_basis[Basis.LABEL]),
            tagged=int(by_basis[Basis.TAG]),
            per_million=self._where_enough(plain_shares * self._per_million),
            first_seen=first_line[0].date if first_line else None,
            doubtful=self._lines(start.doubtful[: self._examples]),
            n_doubtful=len(start.doubtful),
        )

    def _start(self, index: int, places: Rows) -> FirstLines:
        """Return a sense's first lines by date, and then its undated ones by period."""
        dated = first_lines(self._grouped, index, self._by_date)
        undated = places[~np.isin(places, self._by_date)]
        confident = np.concatenate([dated.confident, undated[self._grouped.is_confident[undated]]])
        return FirstLines(confident, dated.doubtful)

    def _lines(self, places: Rows) -> tuple[Usage, ...]:
        return tuple(self._snapshot.usages(self._grouped.usages.rows[places]))

    def _where_enough(self, figures: Doubles) -> tuple[float | None, ...]:
        is_shown = (self._history.counts >= FEWEST_USAGES) & ~np.isnan(figures)
        return tuple(
            figure if shows else None
            for figure, shows in zip(figures.tolist(), is_shown, strict=True)
        )


def _on_two_axes(vectors: Vectors) -> tuple[Doubles, float | None]:
    """Return each vector's two coordinates, and the share of the variance that those have."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    centred = np.pad(centred, [(0, 0), (0, 1)])  # so that a view of one axis has a second
    variances, axes = np.linalg.eigh(centred.T @ centred)
    coordinates = centred @ axes[:, :-3:-1]
    # An axis may point either way. Its longer tail goes right or up, on any machine.
    coordinates *= np.where((coordinates**3).sum(axis=0) < 0, -1, 1)
    total = variances.sum()
    return coordinates, float(variances[-2:].sum() / total) if total > 0 else None


def in_date_order(snapshot: Snapshot, grouped: WordSenses, within: Subset | None) -> Rows:
    """Return the places of a word's dated usages, in `within` if given, the earliest first."""
    rows = select(snapshot, grouped.usages.rows, within).rows
    dates = read_columns(snapshot, rows, ["date"])["date"]
    dated = rows[dates.codes != dates.null]
    return grouped.places_of(dated[by_date(snapshot, dated)])


def first_lines(grouped: WordSenses, index: int, in_order: Rows) -> FirstLines:
    """Find the first line that is confidently in a sense, and the doubtful ones before it.

    A few guesses that stand alone, long before the sense is next seen, are doubtful however sure.

    Args:
        grouped: The word's senses.
        index: The sense's index among them.
        in_order: What `in_date_order` gives. So a sense's date does not depend on any periods.
    """
    is_member = grouped.indices[in_order] == index
    steps = np.flatnonzero(is_member & grouped.is_confident[in_order])
    while strays := _count_strays(steps, grouped.bases[in_order[steps[:_MOST_STRAYS]]]):
        steps = steps[strays:]
    start = steps[0] if len(steps) else len(in_order)
    return FirstLines(in_order[steps], in_order[:start][is_member[:start]])


def _count_strays(steps: Rows, first_bases: Rows) -> int:
    """Return how many of the first lines are guesses that a long gap parts from the rest."""
    for place, basis in enumerate(first_bases):
        if basis == Basis.LABEL:
            break
        gaps = np.diff(steps[place:][: _FOLLOWERS + 2])
        if len(gaps) > 1 and gaps[0] > _LONE_GAP * gaps[1:].mean():
            return place + 1
    return 0


def context_of_senses(
    snapshot: Snapshot, senses: Sequence[Rows], seed: int, most: int = _USAGES_OF_A_SENSE
) -> list[tuple[str, ...]]:
    """Return each sense's most characteristic context words, by a random sample of its rows."""
    too_common = stop_words(snapshot.manifest.language)
    rng = np.random.default_rng(seed)
    counted_senses = [_count_context(snapshot, rng.permutation(rows)[:most]) for rows in senses]
    all_counts = sum((counts for counts, _ in counted_senses), Counter[str]())
    all_usages = sum(usages for _, usages in counted_senses)

    found = []
    for counts, usages in counted_senses:
        keyness = {
            word: _keyness(count, usages, all_counts[word], all_usages)
            for word, count in counts.items()
            if count > 1 and word not in too_common and not word.isdigit()
        }
        best = sorted(keyness, key=lambda word: (-keyness[word], word))[:_WORDS_SHOWN]
        found.append(tuple(word for word in best if keyness[word] > 0))
    return found


def _count_context(snapshot: Snapshot, rows: Rows) -> tuple[Counter[str], int]:
    """Return how many of the usages at `rows` each word is near, and how many usages there are."""
    counts = Counter[str]()
    for block in in_blocks(np.sort(rows), _USAGES_AT_ONCE):
        checkpoint()
        for usage in snapshot.usages(block):
            counts.update(_words_around(usage, snapshot.manifest.language))
    return counts, len(rows)


def _words_around(usage: Usage, language: str) -> set[str]:
    left = usage.text[: usage.start][-_WINDOW_CHARACTERS:]
    right = usage.text[usage.end :][:_WINDOW_CHARACTERS]
    before = [left[start:end] for start, end in tokens(left, language)[-_WINDOW_WORDS:]]
    after = [right[start:end] for start, end in tokens(right, language)[:_WINDOW_WORDS]]
    return {fold_word(word, language) for word in before + after} - {usage.word}


def _keyness(count: int, usages: int, all_count: int, all_usages: int) -> float:
    """Return O ln(O / E), the sense's term in Dunning's log-likelihood ratio for one word.

    O is `count`, the number of the sense's `usages` that the word is near. E is what the word's
    rate over all senses would predict: `usages * all_count / all_usages`. If there is no other
    sense to compare with, the keyness is O itself.
    """
    if usages == all_usages:
        return count
    return count * math.log(count / usages * all_usages / all_count)
