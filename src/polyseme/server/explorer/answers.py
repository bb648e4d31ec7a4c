"""The queries behind a place. A screen and its downloads ask the same ones."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from polyseme.api.handle import restarts
from polyseme.api.on_demand import OnDemand
from polyseme.api.results import Explanation, Timeline, UsageMap, commonest_cluster
from polyseme.errors import (
    InputError,
    ModelError,
    NotFoundError,
    Spelling,
    spelling,
    spelling_options,
)
from polyseme.query.change.control import Control, draw_sample
from polyseme.query.change.turns import is_gained_or_lost
from polyseme.query.neighbors import rows_named
from polyseme.query.periods import MOST_BINS, choose_periods, labelled_periods, two_periods
from polyseme.query.subsets import Subset, described, find_scope, find_subset
from polyseme.query.words import Lemmatiser, forms_of, lexicon
from polyseme.results.base import fields_of_usage
from polyseme.results.history import Cluster, Discovery
from polyseme.results.queries import (
    Change,
    Collocates,
    Concordance,
    Line,
    Neighbors,
    Sense,
    WordChange,
)
from polyseme.results.senses import Review, ReviewLine, WordSenseList
from polyseme.results.store import Info
from polyseme.server.costs import Cost, Kind
from polyseme.server.explorer.place import Place
from polyseme.server.routes import MOST_CONTEXT, Service, default_of
from polyseme.store.lines import lines_with_ids, surroundings
from polyseme.store.snapshot import Snapshot
from polyseme.text.words import fold_word

log = logging.getLogger(__name__)

Found = TypeVar("Found")
Names = set[tuple[str | None, str]]  # of usages: their corpora and ids

_SCANS_KEPT = 4
_VOTING_NEIGHBOURS = 5
_LINES_AT_ONCE = 20_000

# The costliest query behind each screen or table. The others need as much as `explain`.
_QUERY_OF = {
    "discover": "discover",
    "ranking": "change",
    "word": "timeline",
    "timeline": "timeline",
    "distances": "timeline",
    "lines": "usages",
}
# What the page calls the options that messages name.
_CONTROLS = {
    "between": "From and To",
    "control": "Compare within each",
    "meaning": "Meaning",
    "min_count": "Fewest usages in a period",
    "near": "Lines like this one",
    "periods": "From and To",
    "permute": "Test by shuffling",
    "senses": "Number of senses",
    "sort": "Sort by",
    "within": "Only in",
    "years": "Years in a bar",
}
# The fields of a place that each kind of query is given.
_COMPARISON = {"within", "control", "permute"}
_SCORING = _COMPARISON | {"metric", "measure", "lemmatise"}
_GROUPING = {"senses", "metric", "lemmatise"}

_warnings: ContextVar[list[str]] = ContextVar("warnings")


@restarts
def cost_at(service: Service, place: Place, subject: str) -> Cost:
    """Estimate the screen or the table called `subject`."""
    if subject in ("controls", "text"):
        return Cost(Kind.SUMMARIES if subject == "controls" else Kind.LOOKUPS)
    asked = dict(place, word=_stored_word(service.snapshot(), place.word))
    if subject == "lines" and service.is_writable:
        subject = "senses"  # which each line is offered
    cost = service.cost(_QUERY_OF.get(subject, "explain"), asked)
    if subject != "lookup":
        return cost
    # It searches the whole view, and does without clusters if those don't fit.
    clusters = cost.memory if cost.memory <= service.workload.most_bytes else 0
    search = service.cost("neighbors", {"view": place.view, "within": place.within})
    return Cost(cost.kind, max(clusters, search.memory))


@restarts
def answer_at(service: Service, place: Place, work: Callable[["Answers"], Found]) -> Found:
    """Give `work` the answers at a place. Messages meanwhile name the page's controls."""
    logging.getLogger("polyseme").addHandler(_COLLECTOR)  # which does nothing a second time
    _warnings.set([])  # in this request's own context
    with spelling_options(partial(_spell_control, spelling.get())):
        return work(Answers(service, place))


def commit_of(snapshot: Snapshot) -> int:
    """Return a digest of a commit. Its generation won't do: a store that is rebuilt has it too."""
    return snapshot.memoised("commit", lambda: zlib.crc32(repr(snapshot.manifest).encode()))


class Answers:
    """A store's answers at one place.

    Attributes:
        place: The place, with its word as the store spells it.
        is_writable: Whether the server saves corrections.
        warnings: Those that the work has logged so far.
    """

    def __init__(self, service: Service, place: Place) -> None:
        self.store = service.store
        self.is_writable = service.is_writable
        self.warnings = _warnings.get()
        self._service = service
        self._snapshot = service.snapshot()
        self._view = self.store.view(place.view)
        word = _stored_word(self._snapshot, place.word)
        self.place = place.but(commit=commit_of(self._snapshot), word=word)

    def info(self) -> Info:
        """Describe the store once for each write, since that reads from all of its segments."""
        return self._snapshot.memoised("info", self.store.info)

    def named_periods(self) -> list[str]:
        """Return the store's groupings, or else its corpora, each spelled as a period."""
        periods = labelled_periods(described(self._snapshot))
        return list(map(self._plainest_name, periods[:MOST_BINS]))

    def between(self) -> list[str]:
        """Return the two periods that were chosen, or else those that `change` would choose."""
        if self.place.between:
            return self.place.between
        periods = choose_periods(self._snapshot, find_scope(self._snapshot, self.place.within))
        return list(map(self._plainest_name, periods))

    def between_if_any(self) -> list[str] | None:
        """Return `between`, or None if there are no periods. The first screen says why."""
        with suppress(InputError, NotFoundError):
            return self.between()
        return None

    def min_count(self) -> int:
        """Return the usages that a word needs in each period."""
        is_ranking = self.place.ranked or self.place.screen == "ranking"
        return self.place.min_count or default_of(
            "change" if is_ranking else "discover", "min_count"
        )

    def discovery(self) -> Discovery:
        """Return the senses that were gained and lost."""
        return self._scan(self._view.discover, _COMPARISON, self.place.between or None)

    def ranking(self) -> Change:
        """Return all words by their change."""
        return self._scan(self._view.change, _SCORING | {"test"}, self.between())

    def score(self) -> WordChange:
        """Return the word's row of the ranking, without p and q, which depend on all the words."""
        asked: dict[str, Any] = self._asked(_SCORING) | {"between": self.between()}
        return self._view.change(self._word, **asked)[0]

    def senses(self, in_two_periods: bool = False) -> Explanation:
        """Return the word's senses over time, or in the two periods of the comparison.

        Only the comparison has the control, since few of its values last through many periods.
        """
        if in_two_periods:
            return self._explain(between=self.between(), **self._asked({"within", "control"}))
        return self._explain(**self._asked({"years", "within"}))

    def compared(self) -> Explanation | str:
        """Return the senses in the two periods, or else why there are none."""
        try:
            return self.senses(in_two_periods=True)
        except InputError as error:  # periods that overlap can be ranked, but have no shares
            return str(error)

    def verb(self, sense: Cluster) -> str | None:
        """Say whether a sense of the comparison was gained or lost, or else clearly moved."""
        shares, lows, highs = np.array([sense.shares, sense.low, sense.high], float)
        if is_gained_or_lost(np.array(sense.counts), shares):
            return "gained" if shares.argmax() else "lost"
        return None if lows.max() <= highs.min() else "grew" if shares.argmax() else "shrank"

    def timeline(self) -> Timeline:
        """Return the word's timeline: in the two chosen periods, if its bins are too thin."""
        trace = partial(self._view.timeline, self._word, **self._asked(_SCORING - {"control"}))
        found = trace(years=self.place.years)
        if found.status == "ok" or self.place.years or not self.place.between:
            return found
        return trace(periods=self.place.between, min_count=1)

    def usage_map(self) -> UsageMap:
        """Return the word's usages in a plane."""
        asked = self._asked(_GROUPING | {"years", "within"})
        return self._view.map(self._word, **asked)

    def lines(self, offset: int, limit: int) -> Concordance:
        """Return a page of the word's lines, under the place's filters."""
        place = self.place
        subsets = [*(place.within or ()), place.period, place.source]
        page = partial(
            self._view.usages,
            self._word,
            within=[subset for subset in subsets if subset],
            sense_number=place.sense,
            senses=place.senses if place.sense else None,
            sort=None if place.meaning or place.near else place.sort,
            meaning=place.meaning,
            near=None if place.meaning else place.near,
            metric="cosine" if place.meaning else place.metric,
            lemmatise=place.lemmatise,
        )
        found = page(offset=offset, limit=limit)
        wanted = self._in_box(*place.box) if place.box else self._compared(found.forms)
        if wanted is None:
            return found
        starts = range(0, found.total, _LINES_AT_ONCE)
        lines = (line for start in starts for line in page(offset=start, limit=_LINES_AT_ONCE))
        kept = tuple(line for line in lines if (line.corpus, line.id) in wanted)
        return replace(found, rows=kept[offset:][:limit], total=len(kept))

    def line_in_context(self, name: str | None, corpus: str | None) -> Line:
        """Return the line with an id, and the sentences on each side."""
        if name is None:
            raise InputError("Choose a line first.")
        snapshot, rows = lines_with_ids(self._snapshot, [name], corpus)
        rows = rows_named(snapshot, rows, [name])
        (usage,) = snapshot.usages(rows)
        (around,) = surroundings(snapshot, rows, MOST_CONTEXT)
        before, after = around or (None, None)
        return Line(**fields_of_usage(usage), before=before, after=after)

    def collocates(self, limit: int | None = None) -> Collocates:
        """Return the words around the word, or around its chosen sense."""
        return self._view.collocates(self._word, limit=limit, **self._asked({"sense", "within"}))

    def usual_senses(self) -> WordSenseList | None:
        """Return the senses that labels go by, if the word has any and the place shows those."""
        with suppress(InputError, ModelError, NotFoundError):  # lines need no vectors
            return None if self.place.regrouping else self._view.senses(self._word)
        return None

    def review(self) -> tuple[Review, ReviewLine | None]:
        """Return how the word's senses do, and the most useful line that was not skipped."""
        skipped = self.place.skipped or ()
        found = self._view.review(self._word, lines=len(skipped) + 1, **self._asked({"earliest"}))
        return found, next((line for line in found if line.id not in skipped), None)

    def neighbors(self, sentence: str, k: int) -> Neighbors:
        """Return the usages nearest to the word that a sentence marks."""
        return self._view.neighbors(sentence, k=k, within=self.place.within)

    def is_too_frequent(self) -> bool:
        """Say whether the word has too many usages to cluster within the memory limit."""
        cost = self._service.cost("explain", dict(self.place))
        return cost.memory > self._service.workload.most_bytes

    def nearest_cluster(self, sentence: str) -> Cluster | None:
        """Return the sense, on the word's own screen, of most of the sentence's nearest usages."""
        with suppress(InputError, NotFoundError):  # the store need not have the word
            explanation = self._explain(years=self.place.years, examples=0)
            neighbors = self._view.neighbors(
                sentence, word=self._word, lemmatise=self.place.lemmatise, k=_VOTING_NEIGHBOURS
            )
            return commonest_cluster(explanation, neighbors.rows)
        return None

    def chosen_sense(self, sentence: str) -> Sense | None:
        """Return the sense that `disambiguate` gives, if it has labels or definitions to go by."""
        with suppress(InputError):
            sense: Sense = self._service.ask("disambiguate", self.place.view, sentence=sentence)[0]
            return sense
        return None

    @property
    def _word(self) -> str:
        if self.place.word is None:
            raise InputError("Choose a word first.")
        return self.place.word

    def _asked(self, fields: set[str]) -> dict[str, Any]:
        return self.place.model_dump(include=fields)

    def _scan(
        self, query: Callable[..., Found], fields: set[str], between: list[str] | None
    ) -> Found:
        """Return a scan's result and repeat its warnings, or scan if it is not a recent one."""
        asked = self._asked(fields | {"unfiltered"})
        asked |= {"between": between, "min_count": self.min_count()}
        key = repr((self._view.name, query.__name__, asked))
        earlier = len(self.warnings)
        found, warnings = self._snapshot.recent("scans", _SCANS_KEPT)(
            key, lambda: (query(**asked), self.warnings[earlier:])
        )
        self.warnings += warnings
        return found

    def _explain(self, **asked: Any) -> Explanation:
        return self._view.explain(self._word, **asked, **self._asked(_GROUPING))

    def _in_box(self, left: float, right: float, low: float, high: float) -> Names:
        found = self.usage_map()
        if len(found) < found.total:
            log.warning("The map has %s of %s usages.", f"{len(found):,}", f"{found.total:,}")
        inside = (each for each in found if left <= each.x <= right and low <= each.y <= high)
        return {(point.corpus, point.id) for point in inside}

    def _compared(self, forms: tuple[str, ...]) -> Names | None:
        """Return the usages that the control keeps, if the lines are those of a compared period."""
        place = self.place
        if not place.control or place.period not in (self.between_if_any() or ()):
            return None
        snapshot = OnDemand(self.store._handle).snapshot  # with what was encoded for the figures
        periods = two_periods(snapshot, self.between(), find_scope(snapshot, place.within))
        control = Control.named(snapshot, place.control)
        rows = draw_sample(snapshot, snapshot.vocabulary.runs([forms]), periods, control).rows
        return set(zip(*snapshot.table(rows, ["corpus", "id"]).to_pydict().values(), strict=True))

    def _plainest_name(self, period: Subset) -> str:
        try:
            find_subset(self._snapshot, period.name)
        except InputError:
            return period.qualified
        return period.name


class _Collector(logging.Handler):
    """Hands each warning to the request whose work has logged it."""

    def emit(self, record: logging.LogRecord) -> None:
        _warnings.get([]).append(record.getMessage())


_COLLECTOR = _Collector(logging.WARNING)


def _spell_control(spell_otherwise: Spelling, name: str, value: object) -> str:
    if name not in _CONTROLS:
        return spell_otherwise(name, value)  # it is for whoever runs the server
    return f"“{_CONTROLS[name]}”" if value is None else f"“{_CONTROLS[name]}: {value}”"


def _stored_word(snapshot: Snapshot, form: str | None) -> str | None:
    """Return `form` if the store has it, and else its lemma if the store has that."""
    if form is None or lexicon(snapshot).find(form) or forms_of(snapshot, form, lemmatise=False):
        return form
    language = snapshot.manifest.language
    lexemes = Lemmatiser(language, wordnet=None).lexemes(fold_word(form, language), pos=None)
    return next((word for word, _ in lexemes if lexicon(snapshot).find(word)), form)
