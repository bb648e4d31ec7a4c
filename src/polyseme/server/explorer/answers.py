"""The queries behind a place, run in their turn. A screen and its downloads ask the same ones."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any, TypeVar

from fastapi import Query
from fastapi.responses import HTMLResponse, Response

from polyseme.api import serving
from polyseme.api.options import ChangeOptions, DiscoverOptions
from polyseme.api.results import Explanation, Timeline, UsageMap, label_for
from polyseme.api.store import Store
from polyseme.errors import spelling, spelling_options
from polyseme.reports.pages import render
from polyseme.results.history import Cluster, Discovery
from polyseme.results.queries import Change, Concordance, WordChange
from polyseme.server.explorer.place import Place
from polyseme.server.routes import Call
from polyseme.server.workload import Kind
from polyseme.text.words import normalise_word
from polyseme.types import Usage

log = logging.getLogger(__name__)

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

_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class _Collector(logging.Handler):
    """Hands each warning to the request whose work has logged it."""

    def emit(self, record: logging.LogRecord) -> None:
        warnings = _warnings.get()
        if warnings is not None:
            warnings.append(record.getMessage())


_COLLECTOR = _Collector(logging.WARNING)


@contextmanager
def speaking_to_a_reader() -> Iterator[list[str]]:
    """Have messages name the page's controls, and yield the list that gathers warnings."""
    logging.getLogger("polyseme").addHandler(_COLLECTOR)  # which does nothing a second time
    spell_otherwise = spelling.get()

    def spell(name: str, value: object) -> str:
        if name not in _CONTROLS:
            return spell_otherwise(name, value)  # it is for whoever runs the server
        return f"“{_CONTROLS[name]}”" if value is None else f"“{_CONTROLS[name]}: {value}”"

    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        with spelling_options(spell):
            yield warnings
    finally:
        _warnings.reset(token)


def by_name(senses: Iterable[Cluster]) -> list[list[Cluster]]:
    """Gather the senses that share a name, in the order of their numbers."""
    namesakes = defaultdict(list)
    for sense in senses:
        namesakes[sense.sense].append(sense)
    return list(namesakes.values())


def merged(explanation: Explanation) -> Explanation:
    """Return one row for each name. It has the number and the typical lines of its largest part."""
    return replace(explanation, rows=tuple(map(_as_one, by_name(explanation))))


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


Found = TypeVar("Found")

_MOST_KEPT = 4


class RecentScans:
    """A few results with their warnings. Only the one thread for scans uses them."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Any, list[str]]] = {}

    def get(self, key: Hashable, scan: Callable[[], Found]) -> Found:
        """Return the result for `key`, scanning only if it is new, and repeat its warnings."""
        if key not in self._kept:
            with speaking_to_a_reader() as warnings:
                self._kept[key] = (scan(), warnings)
        self._kept[key] = self._kept.pop(key)  # the latest go last
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        found: Found
        found, warnings = self._kept[key]
        for warning in warnings:
            log.warning("%s", warning)
        return found


# In a store of more usages than this, a ranking leaves out more of the rare words.
_LARGE_STORE = 500_000
_MIN_COUNT_IN_A_LARGE_STORE = 20

_Arguments = dict[str, Any]


class Answers:
    """A store's answers at one place.

    Attributes:
        place: The place, with its word as the store spells it, and without outdated names.
    """

    def __init__(self, store: Store, scans: RecentScans, place: Place) -> None:
        self.store = store
        self.generation = serving.generation(store)
        self._scans = scans
        self._view = store.view(place.view)
        self._lemmatise = place.lemmatise and serving.has_lemmatiser(store)
        if place.names and place.named_at != self.generation:
            # The numbers may now be those of other senses.
            log.warning("The store has changed since the senses were renamed. Its own names show.")
            place = place.model_copy(update={"names": None, "named_at": None})
        elif place.sense and place.named_at not in (None, self.generation):
            log.warning(
                "The store has changed since this link was made, so sense %d may now be another.",
                place.sense,
            )
        place = place.model_copy(update={"generation": self.generation})
        if place.word:
            place = place.model_copy(update={"word": serving.stored_word(store, place.word)})
        self.place = place

    def between(self) -> tuple[str, str]:
        """Return the two periods that were chosen, or else those that `discover` would choose."""
        first, second = self.place.between or serving.chosen_periods(self.store, self.place.within)
        return first, second

    def min_count(self) -> int:
        """Return the usages that a word needs in each period."""
        if self.place.min_count:
            return self.place.min_count
        if not self.place.ranked:
            return DiscoverOptions.min_count
        is_large = serving.info(self.store).usages > _LARGE_STORE
        return _MIN_COUNT_IN_A_LARGE_STORE if is_large else ChangeOptions.min_count

    def discovery(self) -> Discovery:
        """Return the senses that were gained and lost."""
        asked: _Arguments = self._comparison() | {
            "min_count": self.min_count(),
            "unfiltered": self.place.unfiltered,
        }
        return self._scans.get(self._key(asked), partial(self._view.discover, **asked))

    def ranking(self) -> Change:
        """Return all words by their change."""
        asked: _Arguments = self._scoring() | {"min_count": self.min_count()}
        return self._scans.get(self._key(asked), partial(self._view.change, **asked))

    def score(self) -> WordChange:
        """Return the word's row of the ranking, without p and q, which depend on all the words."""
        asked: _Arguments = self._scoring() | {"test": False}
        return self._view.change(self.place.required_word, **asked)[0]

    def senses(self, in_two_periods: bool = False) -> Explanation:
        """Return the word's senses over time, or in the two periods of the comparison."""
        asked: _Arguments = self._grouping() | {"control": self.place.control}
        if in_two_periods:
            asked |= {"between": self.between(), "years": None, "examples": 1}
        return merged(self._view.explain(self.place.required_word, **asked))

    def renamed_usages(self) -> Iterator[Usage]:
        """Yield every usage of each renamed sense with its new label, whatever the filters."""
        for number, name in self.place.new_names.items():
            label = label_for(self._unmerged, normalise_word(name))
            lines = self._view.usages(
                self.place.required_word,
                sense=self._numbered([number]),
                senses=self.place.senses,
                metric=self.place.metric,
                lemmatise=self._lemmatise,
                limit=serving.info(self.store).usages,
            )
            for line in lines:
                yield replace(line, sense=label)

    def timeline(self) -> Timeline:
        """Return the word's timeline: in the two chosen periods, if its bins are too thin."""
        place = self.place
        trace = partial(
            self._view.timeline,
            place.required_word,
            within=place.within,
            control=place.control,
            metric=place.metric,
            measure=place.measure,
            permute=place.permute,
            lemmatise=self._lemmatise,
        )
        found = trace(years=place.years)
        if found.status == "ok" or place.years or not place.between:
            return found
        return trace(periods=place.between, min_count=1)

    def usage_map(self) -> UsageMap:
        """Return the word's usages in a plane."""
        return self._view.map(self.place.required_word, **self._grouping())

    def lines(self, offset: int, limit: int) -> Concordance:
        """Return a page of the word's lines, under the place's filters."""
        place = self.place
        if place.box:
            return self._lines_in_box(place.box, offset, limit)
        subsets = [*(place.within or ()), place.period, place.source]
        is_sorted_otherwise = place.meaning or place.near
        return self._view.usages(
            place.required_word,
            within=[subset for subset in subsets if subset],
            sense=self._numbered(self._namesakes(place.sense)) if place.sense else None,
            senses=place.senses if place.sense else None,
            sort=None if is_sorted_otherwise else place.sort,
            meaning=place.meaning,
            near=None if place.meaning else place.near,
            metric="cosine" if place.meaning else place.metric,
            lemmatise=self._lemmatise,
            offset=offset,
            limit=limit,
        )

    def _lines_in_box(self, box: list[float], offset: int, limit: int) -> Concordance:
        left, right, bottom, top = box
        found = self.usage_map()
        points = [point for point in found if left <= point.x <= right and bottom <= point.y <= top]
        if len(found) < found.total:
            log.warning("The map has %s of %s usages.", f"{len(found):,}", f"{found.total:,}")
        page = serving.with_tags(self.store, points[offset:][:limit])
        shape = self._view.usages(found.word, lemmatise=self._lemmatise, limit=1)
        return replace(shape, rows=page, total=len(points), offset=offset)

    @cached_property
    def _unmerged(self) -> Explanation:
        return self._view.explain(self.place.required_word, **self._grouping(), examples=0)

    def _namesakes(self, number: int) -> list[int]:
        """Return the numbers of the senses that are merged with this one, and its own."""
        groups = by_name(self._unmerged) if self.place.names else []
        numbers = [[sense.number for sense in group] for group in groups]
        return next((group for group in numbers if number in group), [number])

    def _numbered(self, numbers: Sequence[int]) -> str:
        """Name senses by their numbers alone. A bare `wire.2` may be the label of another."""
        headword = serving.headword(self.store, self.place.required_word, self._lemmatise)
        return "number" + "".join(f" ({headword}.{number})" for number in numbers)

    def _comparison(self) -> _Arguments:
        place = self.place
        narrowing = {"within": place.within, "control": place.control}
        return {"between": self.between(), "permute": place.permute, **narrowing}

    def _scoring(self) -> _Arguments:
        place = self.place
        method = {"metric": place.metric, "measure": place.measure, "test": place.test}
        return self._comparison() | method | {"lemmatise": self._lemmatise}

    def _grouping(self) -> _Arguments:
        place = self.place
        return {
            "years": place.years,
            "within": place.within,
            "senses": place.senses,
            "names": place.new_names,
            "metric": place.metric,
            "lemmatise": self._lemmatise,
        }

    def _key(self, asked: _Arguments) -> str:
        return repr((self.generation, self._view.name, asked))


# FastAPI reads a route's parameter of this type from the address.
CurrentPlace = Annotated[Place, Query()]

Values = dict[str, object]


async def respond(
    call: Call, kind: Kind, place: Place, work: Callable[[Answers, list[str]], Response]
) -> Response:
    """Give `work` the answers at a place, and the list that their warnings go to."""

    def run() -> Response:
        with speaking_to_a_reader() as warnings:
            return work(Answers(call.service.store, call.request.app.state.scans, place), warnings)

    return await call.run(kind, run)


async def fragment(
    call: Call, kind: Kind, place: Place, template: str, find: Callable[[Answers], Values]
) -> Response:
    """Return a template, filled with what `find` gives, under any warnings."""

    def work(answers: Answers, warnings: list[str]) -> Response:
        values = {"place": answers.place} | find(answers)
        notices = list(dict.fromkeys(warnings))
        page = "server/templates/fragment.html"
        return HTMLResponse(render(page, part=template, warnings=notices, **values))

    return await respond(call, kind, place, work)
