"""How a word changed: its senses, their share of each period, their lines and their map."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, StoreError, listing
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.significance import p_alone
from polyseme.query.collocates import context_of_senses
from polyseme.query.distances import normalise_if_cosine
from polyseme.query.frequencies import per_million_by_period
from polyseme.query.history.dating import UNSURE, Dating
from polyseme.query.history.shares import (
    can_differ,
    permutation_test_of_shares,
    shares_with_intervals,
)
from polyseme.query.history.timeline import History
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.model import Basis, WordSenses
from polyseme.query.senses.similar import similar_words
from polyseme.query.subsets import find_field, read_columns, select
from polyseme.results.base import fields_of_usage
from polyseme.results.history import (
    Cluster,
    Explanation,
    MapPoint,
    SenseStatus,
    UsageMap,
    ValuesTest,
)
from polyseme.runtime.supervision import checkpoint
from polyseme.runtime.temporary import TemporaryFolder
from polyseme.store.manifest import Manifest, read_manifest
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.words import normalise_word
from polyseme.types import GOOD_FIT, Doubles, Permute, Rows, Usage, Vectors

_MOST_POINTS = 2000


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
    permute: Permute,
) -> tuple[Explanation, ClusterMembers]:
    """Describe the senses that a word has in some periods, and return their members too.

    Args:
        history: The word's usages in the periods.
        grouped: The senses of all its usages.
        count: The number of clusters that was asked for, if any.
        names: Names for senses, by their numbers.
        examples: How many of the earliest and of the most typical usages each sense shows.
        permute: The independent units of the intervals.
    """
    describer = _SenseDescriber(history, grouped, examples, permute)
    shown = []
    if len(history.sample.rows) >= max(FEWEST_TO_CLUSTER, count or 0):
        present = set(grouped.indices[grouped.places_of(history.sample.rows)].tolist())
        shown = [
            index for index in range(len(grouped.senses)) if index in present or grouped.is_saved
        ]
    shown_names = _sense_names(grouped, names) if shown else []
    snapshot = history.space.snapshot
    member_rows = [history.sample.rows[describer.indices == index] for index in shown]
    (context,) = context_of_senses(snapshot, [member_rows], history.seed)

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
        unsure=tuple(history.sample.per_cell(describer.indices == UNSURE)[0].tolist()),
        rows=tuple(rows),
        **history.scope,
    )
    members = {
        row.number: tuple(each.tolist()) for row, each in zip(rows, member_rows, strict=True)
    }
    store = str(snapshot.root)
    return explanation, ClusterMembers(store, snapshot.manifest, members, snapshot.folders)


def compare_values(
    history: History, grouped: WordSenses, periods: Sequence[str], permute: Permute
) -> Iterator[ValuesTest]:
    """Test the parts into which a history divides each of `periods`, or else all of its own."""
    values = len(history.periods) // max(1, len(periods))
    for number, period in enumerate(periods or [None]):
        sample = history.sample.without_uncompared(history.sample.cells // values == number)
        p = None
        if can_differ(sample, permute):
            senses = grouped.indices[grouped.places_of(sample.rows)]
            test = permutation_test_of_shares(sample, senses, permute, [history.seed])
            p = p_alone(test, history.seed)
        yield ValuesTest(period=period, p=p, units=sample.unit(permute))


def count_without_value(history: History, grouped: WordSenses, column: str) -> int:
    """Count the word's usages that have no value of a column."""
    snapshot = history.space.snapshot
    field = find_field(snapshot, column)
    rows = select(snapshot, grouped.usages.rows, history.within).rows
    values = read_columns(snapshot, rows, [field])[field]
    return int(np.count_nonzero(values.codes == values.null))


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
    """Puts a word's senses and its periods together.

    Attributes:
        indices: The sense that each of the periods' usages counts in, or `UNSURE`.
    """

    def __init__(
        self, history: History, grouped: WordSenses, examples: int, permute: Permute
    ) -> None:
        self._history = history
        self._grouped = grouped
        self._examples = examples
        self._places = grouped.places_of(history.sample.rows)
        self._dating = Dating(grouped, history.within)
        self._shares = shares_with_intervals(history.sample, self._dating, permute, history.seed)
        snapshot = history.space.snapshot
        self._per_million = per_million_by_period(snapshot, history.forms, history.periods)
        self._similar_words = similar_words(grouped)
        self.indices = self._dating.indices[self._places]

    def describe(self, index: int, name: str, context_words: tuple[str, ...]) -> Cluster:
        """Return the row of one sense."""
        sense = self._grouped.senses[index]
        places = self._places[self.indices == index]
        counts, shares, low, high = (each[index] for each in self._shares)
        by_basis = np.bincount(self._grouped.bases[places], minlength=len(Basis))
        doubtful, dated = self._dating.starts[index]
        later = np.append(dated[1:], places[self._dating.ranks[places] < 0])
        first_line = next(iter(self._dating.lines(dated[:1])), None)
        return Cluster(
            number=sense.number,
            sense=name,
            n=len(places),
            counts=tuple(counts.tolist()),
            shares=self._where_enough(shares),
            low=self._where_enough(low),
            high=self._where_enough(high),
            similar_words=self._similar_words[index],
            context_words=context_words,
            earliest=self._lines(np.append(dated[:1], later[self._grouped.is_confident[later]])),
            typical=self._lines(self._grouped.typical_first(places)),
            source=sense.source,
            definition=sense.definition,
            is_candidate=sense.is_candidate,
            labelled=int(by_basis[Basis.LABEL]),
            tagged=int(by_basis[Basis.TAG]),
            per_million=self._where_enough(
                counts / self._history.counts.clip(1) * self._per_million
            ),
            first_seen=first_line.date if first_line else None,
            first_line=first_line,
            is_confirmed=bool(first_line and first_line.sense),
            doubtful=self._lines(doubtful),
            n_doubtful=len(doubtful),
            status=self._status(index, places),
        )

    def _status(self, index: int, places: Rows) -> SenseStatus:
        if not len(places):
            return "no lines"
        is_defined = self._grouped.senses[index].source == "tag"
        is_misfit = (self._grouped.fits < GOOD_FIT) & (self._grouped.bases != Basis.LABEL)
        return "fits badly" if is_defined and is_misfit[places].mean() > 1 / 2 else "ok"

    def _lines(self, places: Rows) -> tuple[Usage, ...]:
        return self._dating.lines(places[: self._examples])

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
