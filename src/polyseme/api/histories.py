"""The work behind `View.timeline`, `View.explain`, `View.map` and `View.discover`."""

from collections.abc import Sequence
from dataclasses import replace

from polyseme.api.handle import StoreHandle, reads
from polyseme.api.history_results import Explanation, Timeline, UsageMap
from polyseme.api.meanings import find_namer
from polyseme.api.options import (
    DiscoverOptions,
    ExplainOptions,
    HistoryOptions,
    SensesOptions,
    TimelineOptions,
)
from polyseme.compress.sense_axes import clustering_space
from polyseme.query.change.control import Control
from polyseme.query.history.discover import Survey, discover
from polyseme.query.history.explain import explain, map_usages
from polyseme.query.history.timeline import History, trace
from polyseme.query.periods import Bins, choose_periods
from polyseme.query.senses.grouping import Grouping, WordSenses, has_labels_or_tags
from polyseme.query.subsets import find_periods, find_scope
from polyseme.results.history import Discovery
from polyseme.store.space import VectorSpace


@reads
def trace_word(handle: StoreHandle, view: str, options: TimelineOptions) -> Timeline:
    """Return a word's distance from its first period, and any senses that it has been given."""
    space = _space(handle, view)
    history = _read_history(space, options, options.periods, for_shares=False)
    timeline = trace(history, options.measure, options.min_count, options.permute)
    if has_labels_or_tags(space.snapshot, history.forms):
        if options.control:
            history = _read_history(space, options, options.periods, for_shares=True)
        grouping = Grouping(clustering_space(space), options.metric, options.seed)
        grouped = grouping.of_word(history.word, history.forms)
        explanation, _ = explain(history, grouped, count=None, names={}, examples=1)
        timeline = replace(timeline, senses=explanation.rows)
    return Timeline.of(timeline)


@reads
def explain_word(handle: StoreHandle, view: str, options: ExplainOptions) -> Explanation:
    """Return a word's senses in each period."""
    history, grouped = _senses_in_periods(handle, view, options)
    names = options.names or {}
    return Explanation.of(*explain(history, grouped, options.senses, names, options.examples))


@reads
def map_word(handle: StoreHandle, view: str, options: SensesOptions) -> UsageMap:
    """Return a word's usages in two dimensions."""
    history, grouped = _senses_in_periods(handle, view, options)
    return UsageMap.of(map_usages(history, grouped, options.names or {}))


def _senses_in_periods(
    handle: StoreHandle, view: str, options: SensesOptions
) -> tuple[History, WordSenses]:
    space = _space(handle, view)
    history = _read_history(space, options, options.between or options.periods, for_shares=True)
    namer = find_namer(handle, space.snapshot, options.dictionary, options.wordnet)
    grouping = Grouping(
        clustering_space(space), options.metric, options.seed, options.senses, options.clusters_only
    )
    grouped = grouping.of_word(history.word, history.forms)
    return history, namer.name(grouped) if namer else grouped


@reads
def discover_senses(handle: StoreHandle, view: str, options: DiscoverOptions) -> Discovery:
    """Return the words that gained or lost a sense, and those that came or went altogether."""
    space = _space(handle, view)
    snapshot = space.snapshot
    within = find_scope(snapshot, options.within)
    if options.between:
        periods = find_periods(snapshot, options.between, within)
    else:
        periods = choose_periods(snapshot, within)
    survey = Survey(
        grouping=Grouping(clustering_space(space), ExplainOptions.metric, options.seed),
        periods=periods,
        within=within,
        control=Control.named(snapshot, options.control),
        min_count=options.min_count,
        permute=options.permute,
        unfiltered=options.unfiltered,
    )
    namer = find_namer(handle, snapshot, options.dictionary, options.wordnet)
    return discover(survey, namer, handle.progress)


def _space(handle: StoreHandle, view: str) -> VectorSpace:
    return VectorSpace(handle.snapshot(), view).unmasked("a word's history")


def _read_history(
    space: VectorSpace, options: HistoryOptions, periods: Sequence[str] | None, for_shares: bool
) -> History:
    snapshot = space.snapshot
    bins = Bins(options.years, periods, find_scope(snapshot, options.within))
    # Shares are read against each other, so all periods need the same mix. A score needs only two.
    control = Control.named(snapshot, options.control, in_every_period=for_shares)
    return History.read(
        space, options.word, options.lemmatise, bins, control, options.metric, options.seed
    )
