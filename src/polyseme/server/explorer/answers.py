"""The queries behind a place. A screen and its downloads ask the same ones."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from polyseme.api import serving
from polyseme.api.history_results import Explanation, Timeline, UsageMap, label_for
from polyseme.api.options import ChangeOptions, DiscoverOptions
from polyseme.api.store import Store
from polyseme.results.discovery import Discovery
from polyseme.results.evidence import Concordance
from polyseme.results.queries import Change, WordChange
from polyseme.server.explorer.merging import by_name, merged
from polyseme.server.explorer.place import Place
from polyseme.server.explorer.scans import RecentScans
from polyseme.text.words import normalise_word
from polyseme.types import Usage

log = logging.getLogger(__name__)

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
