"""The lines of a word, as `View.usages` and `View.vectors` both find and sort them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from polyseme.api.handle import StoreHandle
from polyseme.api.on_demand import OnDemand
from polyseme.api.senses import find_meanings, grouping_of, require_cosine
from polyseme.checks import Name
from polyseme.errors import InputError, ModelError, at_most_one, option
from polyseme.query.fairness import count_unencoded
from polyseme.query.lines import (
    Anchor,
    SortedLines,
    grouped_as,
    has_labels,
    names_a_cluster,
    sort_lines,
    with_current_tags,
    with_sense,
    with_sense_numbers,
)
from polyseme.query.neighbors import Starts
from polyseme.query.senses.grouping import Grouping
from polyseme.query.subsets import Subset, find_scope
from polyseme.query.words import find_word
from polyseme.readers.decoding import has_undecoded
from polyseme.readers.dictionaries import tower_text
from polyseme.store.inventories import saved_inventory
from polyseme.store.lines import lines_of
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import unmark
from polyseme.types import Metric, UsageOrder

_LONGEST_MEANING = 500  # characters


class FoundLines(NamedTuple):
    """A word's `lines` in a subset, and how many others were left out for lack of a vector."""

    word: str
    forms: tuple[str, ...]
    scope: Subset | None
    lines: SortedLines
    unencoded: int


@dataclass(frozen=True, kw_only=True)
class LinesAsked:
    """The arguments that `View.usages` describes. Those that don't go together are refused."""

    word: str
    lemmatise: bool
    within: Sequence[str]
    encoded: bool
    sense: Name | None
    sense_numbers: Sequence[int]
    senses: int | None
    clusters_only: bool
    seed: int
    sort: UsageOrder | None
    near: Name | None
    meaning: str | None
    corpus: str | None
    metric: Metric

    def __post_init__(self) -> None:
        at_most_one(sense=self.sense, sense_number=self.sense_numbers or None)
        for name in ("sense", "near", "meaning"):
            # As a terminal passes them in another encoding.
            if has_undecoded(str(getattr(self, name))):
                raise InputError(f"{option(name)} has bytes that are not UTF-8 text.")
        if self.senses and not self._has_sense:
            raise InputError(
                f"{option('senses')} is a number of clusters. Name the one to list, as in "
                f"{option('sense', f'{self.word}.1')}."
            )
        if self.near is None and self.corpus is not None:
            raise InputError(
                f"A corpus only says where to find an id. To list one, use {option('within')}."
            )
        self._check_order()

    @property
    def order(self) -> UsageOrder:
        """What the lines are sorted by."""
        if self.meaning is not None:
            return "meaning"
        return "nearness" if self.near is not None else self.sort or "date"

    def find(self, handle: StoreHandle, view: str, demand: OnDemand) -> FoundLines:
        """Find and sort the lines: all of the text's, unless that takes their vectors."""
        of_text = not (self.encoded or self._is_by_cluster or self._is_by_vector)
        word, forms = find_word(demand.snapshot, self.word, self.lemmatise, in_text=of_text)
        scope = find_scope(demand.snapshot, self.within)
        if self.near is not None and not unmark(str(self.near))[1]:
            demand.ids([str(self.near)])
        if self.order in ("nearness", "meaning") and not self.encoded:
            demand.lines({word: forms}, scope)
        is_saved = saved_inventory(demand.snapshot, forms) is not None
        is_taught = self.sense is not None and not is_saved and has_labels(demand.snapshot, forms)
        if self._is_by_cluster or is_taught:  # which takes the sample that `explain` has
            demand.words({word: forms}, clusters=True)

        snapshot = demand.snapshot
        space = VectorSpace(snapshot, view)
        unencoded = 0
        if (self._has_sense or not of_text) and demand.is_partial(forms):
            unencoded = count_unencoded(snapshot, forms, scope)
        if of_text:
            snapshot, rows = lines_of(snapshot, forms)
        else:
            rows, _ = snapshot.vocabulary.runs([forms]).rows()
        is_modelled = not space.masks and (is_saved or is_taught)
        if is_modelled:
            snapshot = with_current_tags(snapshot, grouping_of(space).of_word(word, forms))
        if self.sense_numbers:
            rows = with_sense_numbers(self._grouping(space), word, forms, self.sense_numbers)
        elif self.sense is not None and (is_modelled or self.senses or self.clusters_only):
            rows = grouped_as(self._grouping(space), word, forms, str(self.sense))
        elif self.sense is not None:
            rows = with_sense(self._grouping(space), word, forms, (snapshot, rows), str(self.sense))
        lines = sort_lines(snapshot, rows, scope, self.order, self._anchor(handle, space, word))
        return FoundLines(word, forms, scope, lines, unencoded)

    @property
    def _has_sense(self) -> bool:
        return self.sense is not None or bool(self.sense_numbers)

    @property
    def _is_by_cluster(self) -> bool:
        if self.sense is None:
            return bool(self.sense_numbers)
        return bool(self.senses or self.clusters_only or names_a_cluster(str(self.sense)))

    @property
    def _is_by_vector(self) -> bool:
        return self.order in ("nearness", "meaning", "fit")

    def _check_order(self) -> None:
        if self.near is not None and self.meaning is not None:
            raise InputError(
                f"{option('meaning')} and {option('near')} both sort the lines. Give one of them."
            )
        if self.sort not in (None, self.order):
            given = option("near" if self.meaning is None else "meaning")
            raise InputError(f"{given} sorts by {self.order}. Leave out {option('sort')}.")
        if self.sort == "meaning" and self.meaning is None:
            raise InputError(f"Say with {option('meaning')} what the word should mean.")
        if self.sort == "nearness" and self.near is None:
            raise InputError(f"Say with {option('near')} which usage the lines should be near.")
        if self.meaning is not None:
            require_cosine(self.metric)
            _check_meaning(self.meaning)

    def _grouping(self, space: VectorSpace) -> Grouping:
        return grouping_of(space, self.metric, self.seed, self.senses, self.clusters_only)

    def _anchor(self, handle: StoreHandle, space: VectorSpace, word: str) -> Anchor | None:
        if self.meaning is not None:
            return _anchor_of_meaning(handle, space, word, self.meaning, self.metric)
        if self.near is not None:
            return _anchor_of_usage(handle, space, str(self.near), self.corpus, self.metric)
        return None


def _check_meaning(meaning: str) -> None:
    if len(meaning) > _LONGEST_MEANING:
        raise InputError(
            f"{option('meaning')} has {len(meaning):,} characters, and may have "
            f"{_LONGEST_MEANING}. Give one short definition."
        )
    if not any(map(str.isalnum, meaning)):
        raise InputError(
            f"{option('meaning')} has no words. Give a definition, such as "
            "'a message sent by telegraph'."
        )


def _anchor_of_usage(
    handle: StoreHandle, space: VectorSpace, near: str, corpus: str | None, metric: Metric
) -> Anchor:
    """Return the place of the stored usage with the id `near`, or else of that sentence."""
    space = space.unmasked("a sort by nearness")
    _, spans = unmark(near)
    if spans and not len(space.snapshot.rows_with_ids([near])):
        start = Starts.of_sentences(handle.encode, space.snapshot, [near])
    else:
        start = Starts.of_ids(space.snapshot, [near], corpus)
    return Anchor(space, start.vectors(space), metric)


def _anchor_of_meaning(
    handle: StoreHandle, space: VectorSpace, word: str, meaning: str, metric: Metric
) -> Anchor:
    """Return the place of a definition of `word` in the sense axes."""
    try:
        meanings = find_meanings(handle, space.snapshot, space.spec.name)
    except (InputError, ModelError) as error:
        what_works = f"{option('near')} sorts the lines by an example instead, in any store."
        raise type(error)(f"{error} {what_works}") from error
    return Anchor(meanings.space, meanings.place([tower_text([word], meaning.strip())]), metric)
