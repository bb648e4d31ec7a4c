"""The concordance: the lines of a word, filtered, sorted and paged."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError
from polyseme.query.distances import paired_distances
from polyseme.query.senses.grouping import Basis, Grouping
from polyseme.query.subsets import (
    Coded,
    Selection,
    Subset,
    coded_columns,
    nearest_first,
    read_columns,
    select,
)
from polyseme.results.base import fields_of_usage
from polyseme.results.queries import Concordance, Line
from polyseme.runtime.supervision import checkpoint
from polyseme.store.context import surroundings
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.space import VectorSpace
from polyseme.store.tables import TAG_FIELDS
from polyseme.text.dates import day_range
from polyseme.text.words import fold_word, tokens
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Metric, Rows, UsageOrder, Vectors

log = logging.getLogger(__name__)

_SOURCE = ("corpus", "document", "file")
_PLACE = ("line", "offset", "start")
_WORDS_COMPARED = 5  # on one side of the target
_WINDOW_CHARACTERS = 100  # that are searched for those, since a text may be a whole book
_TEXTS_AT_ONCE = 2048


class Landmark(NamedTuple):
    """The vector of a usage or a definition, in a space where lines have a distance from it."""

    space: VectorSpace
    vector: Vectors
    metric: Metric


def by_date(snapshot: Snapshot, rows: Rows) -> Rows:
    """Return the order of `rows` by date, with the undated last, and then as they were written."""
    checkpoint()
    labels = ["date", *_SOURCE]
    table = snapshot.table(rows, [*labels, *_PLACE], coded=labels)
    coded = coded_columns(table, labels)
    keys = [date_ranks(coded["date"])]
    keys += [coded[name].codes for name in _SOURCE]
    keys += [table[name].to_numpy() for name in _PLACE]
    return np.lexsort(keys[::-1])


def date_ranks(dates: Coded) -> Rows:
    """Rank each row by the first day of its date, with the undated last."""
    first_days = [day_range(date)[0] for date in dates.values.drop_null().to_pylist()]
    rank_of = {day: rank for rank, day in enumerate(sorted(set(first_days)))}
    ranks = np.array([*(rank_of[day] for day in first_days), len(rank_of)])
    return np.asarray(ranks[dates.codes])


def context_ranks(snapshot: Snapshot, rows: Rows, side: Literal["left", "right"]) -> Rows:
    """Rank each row by the words on one side of its target, going outwards from it."""
    language = snapshot.manifest.language
    keys = []
    for block in in_blocks(rows, _TEXTS_AT_ONCE):
        checkpoint()
        table = snapshot.table(block, ["text", "start", "end"])
        coded = table["text"].combine_chunks()
        texts = coded.dictionary.to_pylist()
        numbers = coded.indices.to_pylist()
        if side == "left":
            starts = zip(numbers, table["start"].to_pylist(), strict=True)
            words = [_words_before(texts[number], start, language) for number, start in starts]
        else:
            ends = zip(numbers, table["end"].to_pylist(), strict=True)
            words = [_words_after(texts[number], end, language) for number, end in ends]
        keys.append(pa.array([_sort_key(each, language) for each in words], pa.string()))
    ranks = pc.rank(pa.chunked_array(keys, pa.string()), tiebreaker="dense")
    return np.asarray(ranks.to_numpy(), np.int64)


def fits_of(snapshot: Snapshot, rows: Rows) -> Doubles:
    """Return the fit of each row's tag. It is NaN without a tag, and NumPy sorts that last."""
    checkpoint()
    fits = snapshot.table(rows, ["fit"])["fit"]
    if len(rows) and fits.null_count == len(rows):
        raise NotFoundError("None of these usages has a tag, and so a fit. Run `polyseme tag`.")
    return np.asarray(fits.fill_null(np.nan), np.float64)


def distances_to(landmark: Landmark, rows: Rows) -> Doubles:
    """Return the distance of each row from the `landmark`."""
    space, vector, metric = landmark
    distances = [np.empty(0)]
    for block in in_blocks(rows):
        checkpoint()
        vectors = space.vectors(block)
        distances.append(paired_distances(np.broadcast_to(vector, vectors.shape), vectors, metric))
    return np.concatenate(distances).clip(0)


def _words_before(text: str, start: int, language: str) -> list[str]:
    window = text[max(0, start - _WINDOW_CHARACTERS) : start]
    return [window[first:last] for first, last in reversed(tokens(window, language))]


def _words_after(text: str, end: int, language: str) -> list[str]:
    window = text[end : end + _WINDOW_CHARACTERS]
    return [window[first:last] for first, last in tokens(window, language)]


def _sort_key(words: list[str], language: str) -> str:
    """Ignore case, and part accents from their letters, so that é sorts with e and not after z."""
    folded = (fold_word(word, language) for word in words[:_WORDS_COMPARED])
    return unicodedata.normalize("NFKD", " ".join(folded))


# Such as `wire.2` or `1 (see)`. No other name is worth grouping all of a word's usages for.
_NAME_FROM_GROUPING = re.compile(r"(\.\d+|\))$")


def with_sense(grouping: Grouping, word: str, forms: Sequence[str], rows: Rows, sense: str) -> Rows:
    """Keep those of all a word's `rows` that have the label `sense` or, having none, that tag.

    If none has, `sense` may be a name that `explain` gives.
    """
    if grouping.count or grouping.clusters_only:
        return _grouped_as(grouping, word, forms, sense)
    columns = read_columns(grouping.space.snapshot, rows, ["sense", "tag", "headword"])
    labels = columns["sense"]
    tags = columns["tag"]
    known = labels.counts() + tags.counts()
    # That the dictionary fits every usage is an answer, and no mistake.
    if sense in known or (sense == NONE_OF_THESE and tags.counts()):
        _require_one_headword(sense, columns["headword"], _equals(tags, sense))
        is_unlabelled = labels.codes == labels.null
        chosen: Rows = rows[_equals(labels, sense) | (is_unlabelled & _equals(tags, sense))]
        return chosen
    if sense == NONE_OF_THESE:
        raise NotFoundError(f"No usage of {word} has a tag. Run `polyseme tag` with a dictionary.")
    if _NAME_FROM_GROUPING.search(sense):
        return _grouped_as(grouping, word, forms, sense)
    if not known:
        raise NotFoundError(
            f"No usage of {word} has a label or a tag. Run `polyseme tag`, or give a cluster as "
            f"`polyseme explain` names it, such as {word}.1."
        )
    raise _no_such_sense(word, sense, known)


def _grouped_as(grouping: Grouping, word: str, forms: Sequence[str], name: str) -> Rows:
    """Return the rows of the sense that `explain` shows under `name`."""
    grouping.space.unmasked("a word's clusters")
    found = grouping.of_word(word, forms)
    # Any sense goes by its number too, and then has all that `explain` counts under it.
    numbered = [
        index
        for index, sense in enumerate(found.senses)
        if name == f"{word}.{sense.number}" or f" ({word}.{sense.number})" in name
    ]
    if numbered:
        its_rows: Rows = found.usages.rows[np.isin(found.indices, numbered)]
        return its_rows
    names = [sense.name for sense in found.senses]
    alike = [each for each in names if fold_word(each) == fold_word(name)]
    if name not in names and len(alike) != 1:
        raise _no_such_sense(word, name, names)
    index = names.index(name if name in names else alike[0])
    is_member = found.indices == index
    if found.senses[index].source != "cluster":
        is_member &= found.bases != Basis.INFERRED  # as under a plain label or tag
    members: Rows = found.usages.rows[is_member]
    return members


def _require_one_headword(sense: str, headwords: Coded, has_tag: Mask) -> None:
    """Refuse a tag that two words share, as `saw` may have the sense 1 of both `saw` and `see`."""
    sharing = Coded(headwords.codes[has_tag], headwords.values).counts()
    if len(sharing) > 1 and sense != NONE_OF_THESE:
        names = " or ".join(repr(f"{sense} ({headword})") for headword in sharing)
        raise InputError(f"The sense {sense!r} is ambiguous. Write {names}.")


def _no_such_sense(word: str, sense: str, known: Collection[str]) -> NotFoundError:
    names = nearest_first(sense, known)
    return NotFoundError(f"No usage of {word} has the sense {sense!r}. Its senses are: {names}.")


def _equals(column: Coded, value: str) -> Mask:
    matches: Mask = column.codes == pc.index(column.values, value).as_py()
    return matches


_LINES_AT_ONCE = 4096


@dataclass(frozen=True, kw_only=True)
class Concordancer:
    """Which lines are wanted, and in what order.

    Attributes:
        space: The view.
        within: The subset that the lines must be in, if any.
        sense: The sense that they must have, if any.
        grouping: What finds the clusters, if `sense` names one.
        sort: What they are sorted by. Ties go by date, and then by their place in the text.
        landmark: What they are sorted by their distance from, for `nearness` and `meaning`.
        context: How many sentences each line gets on each side.
    """

    space: VectorSpace
    within: Subset | None
    sense: str | None
    grouping: Grouping
    sort: UsageOrder
    landmark: Landmark | None
    context: int

    def page(
        self, word: str, forms: tuple[str, ...], offset: int, limit: int | None
    ) -> Concordance:
        """Return `limit` lines of the word with these stored `forms`, or all, after `offset`."""
        rows, roughly_dated = self._select(word, forms)
        order, distances = self._order(rows)
        places = order[offset:][:limit]
        lines = self._lines(rows[places], None if distances is None else distances[places])
        return Concordance(
            rows=lines,
            total=len(rows),
            offset=offset,
            word=word,
            forms=forms,
            subset=self.within.name if self.within else None,
            sort=self.sort,
            roughly_dated=roughly_dated,
        )

    def vectors(self, word: str, forms: tuple[str, ...], offset: int, limit: int | None) -> Vectors:
        """Return the vectors of the lines that `page` gives, without reading the lines."""
        rows, _ = self._select(word, forms)
        order, _ = self._order(rows)
        return self.space.vectors(rows[order[offset:][:limit]])

    def _select(self, word: str, forms: tuple[str, ...]) -> Selection:
        snapshot = self.space.snapshot
        rows, _ = snapshot.vocabulary.runs([forms]).rows()
        if self.sense is not None:
            rows = with_sense(self.grouping, word, forms, rows, self.sense)
        return select(snapshot, rows, self.within)

    def _order(self, rows: Rows) -> tuple[Rows, Doubles | None]:
        """Return the places of `rows` in the order of the lines, and each row's distance if any."""
        snapshot = self.space.snapshot
        order = by_date(snapshot, rows)
        if self.landmark is not None:
            distances = distances_to(self.landmark, rows)
            return order[np.argsort(distances[order], kind="stable")], distances
        if self.sort == "left" or self.sort == "right":
            ranks = context_ranks(snapshot, rows, self.sort)
            return order[np.argsort(ranks[order], kind="stable")], None
        if self.sort == "fit":
            return order[np.argsort(fits_of(snapshot, rows)[order], kind="stable")], None
        return order, None

    def _lines(self, rows: Rows, distances: Doubles | None) -> tuple[Line, ...]:
        """Read `rows` in the store's order, which is quickest, and return them in their own."""
        ascending = np.argsort(rows)
        lines: list[Line] = []
        for places in in_blocks(ascending, _LINES_AT_ONCE):
            checkpoint()
            lines += self._read(rows[places], None if distances is None else distances[places])
        without_context = sum(line.before is None for line in lines)
        if self.context and without_context:
            log.warning(
                "The store has no surrounding sentences for %s of the lines. They are kept only "
                "for running text, and not in a store of format 1.",
                f"{without_context:,}",
            )
        return tuple(lines[place] for place in np.argsort(ascending))

    def _read(self, rows: Rows, distances: Doubles | None) -> Iterator[Line]:
        snapshot = self.space.snapshot
        usages = snapshot.usages(rows)
        contexts = surroundings(snapshot, rows, self.context) if self.context else repeat(None)
        each_distance = repeat(None) if distances is None else distances.tolist()
        tags = snapshot.table(rows, TAG_FIELDS).to_pylist() if snapshot.tagged else repeat({})
        for usage, tag, around, distance in zip(
            usages, tags, contexts, each_distance, strict=False
        ):
            before, after = around or (None, None)
            fields = fields_of_usage(usage) | tag
            yield Line(**fields, before=before, after=after, distance=distance)
