"""The queries behind a place. A screen and its downloads ask the same ones."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from polyseme.api.handle import restarts
from polyseme.api.results import Explanation, Timeline, UsageMap, commonest_cluster
from polyseme.errors import InputError, NotFoundError, Spelling, spelling, spelling_options
from polyseme.query.neighbors import rows_named
from polyseme.query.periods import MOST_BINS, choose_periods, labelled_periods
from polyseme.query.subsets import Subset, described, find_scope, find_subset
from polyseme.query.words import Lemmatiser, forms_of, lexicon
from polyseme.results.base import fields_of_usage
from polyseme.results.history import Cluster, Discovery
from polyseme.results.queries import Change, Concordance, Line, Neighbors, Sense, WordChange
from polyseme.results.store import Info
from polyseme.server.costs import Cost, Kind
from polyseme.server.explorer.place import Place
from polyseme.server.routes import MOST_CONTEXT, Service, default_of
from polyseme.store.lines import lines_with_ids, surroundings
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import TAG_FIELDS
from polyseme.text.words import fold_word, normalise_word

log = logging.getLogger(__name__)

Found = TypeVar("Found")

_SCANS_KEPT = 4
_VOTING_NEIGHBOURS = 5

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
    "control": "Compare within",
    "meaning": "Meaning",
    "min_count": "Usages in each",
    "near": "Lines like this one",
    "periods": "From and To",
    "permute": "Shuffle",
    "senses": "Clusters",
    "sort": "Sort by",
    "within": "Only in",
    "years": "Years a period",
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
    cost = service.cost(_QUERY_OF.get(subject, "explain"), asked)
    if subject != "lookup":
        return cost
    # It searches the whole view, and does without clusters if those don't fit.
    clusters = cost.memory if cost.memory <= service.workload.most_bytes else 0
    search = service.cost("neighbors", {"view": place.view})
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
        place: The place, with its word as the store spells it, and without outdated names.
        warnings: Those that the work has logged so far.
    """

    def __init__(self, service: Service, place: Place) -> None:
        self.store = service.store
        self.warnings = _warnings.get()
        self._service = service
        self._snapshot = service.snapshot()
        self._view = self.store.view(place.view)
        commit = commit_of(self._snapshot)
        if place.names and place.named_at != commit:
            # The numbers may now be those of other senses.
            log.warning("The store has changed since the senses were renamed. Its own names show.")
            place = place.but(names=None, named_at=None)
        elif place.sense and place.named_at not in (None, commit):
            log.warning(
                "The store has changed since this link was made, so sense %d may now be another.",
                place.sense,
            )
        self.place = place.but(commit=commit, word=_stored_word(self._snapshot, place.word))

    def info(self) -> Info:
        """Describe the store once for each write, since that reads from all of its segments."""
        return self._snapshot.memoised("info", self.store.info)

    def named_periods(self) -> list[str]:
        """Return the store's groupings, or else its corpora, each spelled as a period."""
        periods = labelled_periods(described(self._snapshot))
        return list(map(self._plainest_name, periods[:MOST_BINS]))

    def between(self) -> list[str]:
        """Return the two periods that were chosen, or else those that `discover` would choose."""
        if self.place.between:
            return self.place.between
        periods = choose_periods(self._snapshot, find_scope(self._snapshot, self.place.within))
        return list(map(self._plainest_name, periods))

    def between_if_any(self) -> list[str]:
        """Return `between`, or two blanks if there are no periods. The screen itself says why."""
        with suppress(InputError, NotFoundError):
            return self.between()
        return ["", ""]

    def min_count(self) -> int:
        """Return the usages that a word needs in each period."""
        query = "change" if self.place.ranked else "discover"
        return self.place.min_count or default_of(query, "min_count")

    def discovery(self) -> Discovery:
        """Return the senses that were gained and lost."""
        return self._scan(self._view.discover, _COMPARISON)

    def ranking(self) -> Change:
        """Return all words by their change."""
        return self._scan(self._view.change, _SCORING | {"test"})

    def score(self) -> WordChange:
        """Return the word's row of the ranking, without p and q, which depend on all the words."""
        asked: dict[str, Any] = self._asked(_SCORING) | {"between": self.between()}
        return self._view.change(self._word, **asked)[0]

    def senses(self, in_two_periods: bool = False) -> Explanation:
        """Return the word's senses over time, or in the two periods of the comparison.

        Those of one name are one row, with the number and the typical lines of its largest part.
        """
        asked = self._asked({"years", "within", "control"})
        if in_two_periods:
            asked |= {"between": self.between(), "years": None, "examples": 1}
        explanation = self._explain(**asked)
        return replace(explanation, rows=tuple(map(_as_one, _by_name(explanation))))

    def compared(self) -> Explanation | str:
        """Return the senses in the two periods, or else why there are none."""
        try:
            return self.senses(in_two_periods=True)
        except InputError as error:  # periods that overlap can be ranked, but have no shares
            return str(error)

    def timeline(self) -> Timeline:
        """Return the word's timeline: in the two chosen periods, if its bins are too thin."""
        trace = partial(self._view.timeline, self._word, **self._asked(_SCORING))
        found = trace(years=self.place.years)
        if found.status == "ok" or self.place.years or not self.place.between:
            return found
        return trace(periods=self.place.between, min_count=1)

    def usage_map(self) -> UsageMap:
        """Return the word's usages in a plane."""
        asked = self._asked(_GROUPING | {"years", "within"})
        return self._view.map(self._word, names=self.place.new_names, **asked)

    def lines(self, offset: int, limit: int) -> Concordance:
        """Return a page of the word's lines, under the place's filters."""
        place = self.place
        if place.box:
            return self._lines_in_box(place.box, offset, limit)
        subsets = [*(place.within or ()), place.period, place.source]
        return self._view.usages(
            self._word,
            within=[subset for subset in subsets if subset],
            sense_number=self._namesakes(place.sense) if place.sense else None,
            senses=place.senses if place.sense else None,
            sort=None if place.meaning or place.near else place.sort,
            meaning=place.meaning,
            near=None if place.meaning else place.near,
            metric="cosine" if place.meaning else place.metric,
            lemmatise=place.lemmatise,
            offset=offset,
            limit=limit,
        )

    def line_in_context(self) -> Line:
        """Return the chosen line with its tag, and the sentences on each side."""
        if self.place.id is None:
            raise InputError("Choose a line first.")
        snapshot, rows = lines_with_ids(self._snapshot, [self.place.id], self.place.corpus)
        rows = rows_named(snapshot, rows, [self.place.id])
        (usage,) = snapshot.usages(rows)
        (tag,) = snapshot.table(rows, TAG_FIELDS).to_pylist()
        (around,) = surroundings(snapshot, rows, MOST_CONTEXT)
        before, after = around or (None, None)
        return Line(**fields_of_usage(usage), **tag, before=before, after=after)

    def renamed_usages(self) -> dict[tuple[str | None, str], str]:
        """Return the new labels of the renamed senses' usages by corpus and id, unfiltered."""
        labels: dict[tuple[str | None, str], str] = {}
        for number, name in self.place.new_names.items():
            label = normalise_word(name)
            asked = self._asked(_GROUPING)
            lines = self._view.usages(self._word, sense_number=number, **asked)
            labels |= {(line.corpus, line.id): label for line in lines}
        return labels

    def neighbors(self, sentence: str, k: int) -> Neighbors:
        """Return the usages nearest to the word that a sentence marks."""
        return self._view.neighbors(sentence, k=k)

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

    def _scan(self, query: Callable[..., Found], fields: set[str]) -> Found:
        """Return a scan's result and repeat its warnings, or scan if it is not a recent one."""
        asked = self._asked(fields | {"unfiltered"})
        asked |= {"between": self.between(), "min_count": self.min_count()}
        key = repr((self._view.name, query.__name__, asked))
        # Scans run one at a time, so no other thread uses these.
        recent: dict[str, tuple[Found, list[str]]] = self._snapshot.memoised("scans", dict)
        if key not in recent:
            earlier = len(self.warnings)
            recent[key] = (query(**asked), self.warnings[earlier:])
        recent[key] = recent.pop(key)  # the latest go last
        found, warnings = recent[key]
        self.warnings += warnings
        if len(recent) > _SCANS_KEPT:
            del recent[next(iter(recent))]
        return found

    def _explain(self, **asked: Any) -> Explanation:
        asked |= self._asked(_GROUPING)
        return self._view.explain(self._word, names=self.place.new_names, **asked)

    def _namesakes(self, number: int) -> list[int]:
        """Return the numbers of the senses that are merged with this one, and its own."""
        groups = _by_name(self._explain(examples=0)) if self.place.names else []
        numbers = [[sense.number for sense in group] for group in groups]
        return next((group for group in numbers if number in group), [number])

    def _lines_in_box(self, box: list[float], offset: int, limit: int) -> Concordance:
        left, right, bottom, top = box
        found = self.usage_map()
        points = [point for point in found if left <= point.x <= right and bottom <= point.y <= top]
        if len(found) < found.total:
            log.warning("The map has %s of %s usages.", f"{len(found):,}", f"{found.total:,}")
        page = points[offset:][:limit]
        snapshot, rows = lines_with_ids(self._snapshot, [point.id for point in page], None)
        table = snapshot.table(rows, ["corpus", "id", *TAG_FIELDS]).to_pylist()
        tags = {(row.pop("corpus"), row.pop("id")): row for row in table}
        lines = tuple(Line(**fields_of_usage(each), **tags[each.corpus, each.id]) for each in page)
        shape = self._view.usages(found.word, lemmatise=self.place.lemmatise, limit=1)
        return replace(shape, rows=lines, total=len(points), offset=offset)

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


def _by_name(senses: Iterable[Cluster]) -> list[list[Cluster]]:
    """Gather the senses that share a name, in the order of their numbers."""
    namesakes = defaultdict(list)
    for sense in senses:
        namesakes[sense.sense].append(sense)
    return list(namesakes.values())


def _as_one(parts: Sequence[Cluster]) -> Cluster:
    largest = parts[0]
    if len(parts) == 1:
        return largest
    oldest = min(parts, key=lambda part: _date_order(part.first_seen))
    earliest = [usage for part in parts for usage in part.earliest]
    earliest.sort(key=lambda usage: _date_order(usage.date))
    return replace(
        largest,
        n=sum(part.n for part in parts),
        counts=tuple(map(sum, zip(*(part.counts for part in parts), strict=True))),
        shares=_sums(part.shares for part in parts),
        per_million=_sums(part.per_million for part in parts),
        labelled=sum(part.labelled for part in parts),
        tagged=sum(part.tagged for part in parts),
        is_candidate=all(part.is_candidate for part in parts),
        earliest=tuple(earliest[: max(len(part.earliest) for part in parts)]),
        first_seen=oldest.first_seen,
        doubtful=oldest.doubtful,
        n_doubtful=oldest.n_doubtful,
    )


def _date_order(date: str | None) -> tuple[bool, str]:
    """Put the undated last."""
    return date is None, date or ""


def _sums(figures: Iterable[Sequence[float | None]]) -> tuple[float | None, ...]:
    """Add the parts' figures period by period. A period has none for any part, or for all."""
    return tuple(
        None if None in of_period else sum(of_period) for of_period in zip(*figures, strict=True)
    )
