"""Subsets: the usages that a query compares or searches in, and how users name them.

A subset is tested on coded columns, so each distinct value or date is looked at only once.
"""

import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, NotFoundError, PolysemeError, listing
from polyseme.query.conditions import OPERATORS, Condition, numbers_in
from polyseme.runtime.supervision import checkpoint
from polyseme.store.counts import Catalogue
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import METADATA_PREFIX, metadata_field
from polyseme.store.text import text_of
from polyseme.text.dates import DateRange, day_range, with_dots
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import Mask, Rows

log = logging.getLogger(__name__)

_BUILT_IN = ("corpus", "grouping", "date", "document", "file")
_NAMED_ALONE = ("corpus", "grouping", "date")  # the fields whose values need no `column=`
_MOST_AMPERSANDS = 20
_BLOCK_ROWS = 1 << 18
_NAMES_SHOWN = 12
_NAMES_KEPT = 1024


class Coded(NamedTuple):
    """A column as its sorted `values`, the last of which is null, and each row's place in them."""

    codes: Rows
    values: pa.Array

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Coded":
        """Code a column of text, which may be dictionary-encoded already."""
        encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
        values = pa.concat_arrays([encoded.dictionary.cast(pa.string()), pa.nulls(1, pa.string())])
        codes = encoded.indices.fill_null(len(values) - 1).to_numpy()
        order = pc.sort_indices(values).to_numpy()
        sorted_places = np.argsort(order)
        return cls(sorted_places[codes], values.take(order))

    @property
    def null(self) -> int:
        """The code of a row that has no value."""
        return len(self.values) - 1

    def counts(self, weights: Rows | None = None) -> Counter[str]:
        """Count the rows that have each value, or sum up their weights."""
        sizes = np.bincount(self.codes, weights, len(self.values))[: self.null].astype(np.int64)
        used = np.flatnonzero(sizes)
        values = self.values.take(used).to_pylist()
        return Counter(dict(zip(values, sizes[used].tolist(), strict=True)))


Columns = Mapping[str, Coded]  # of the same rows, by field


@dataclass(frozen=True)
class Subset:
    """The usages that meet each of some conditions, and whose dates lie in a range.

    Attributes:
        name: What results and messages call it.
        values: The conditions on the values of fields, such as `corpus`.
        dates: The range, which must hold every day that a usage's date may stand for.
    """

    name: str
    values: tuple[Condition, ...] = ()
    dates: DateRange | None = None

    @classmethod
    def where(cls, field: str, value: str) -> "Subset":
        """Return the usages whose `field` has `value` or, for `date`, lies in that range."""
        if field == "date":
            return cls(value, dates=DateRange.parse(value))
        return cls(value, values=(Condition(field, "=", value),))

    @classmethod
    def all_of(cls, name: str, subsets: Sequence["Subset"]) -> "Subset":
        """Return the usages that are in every one of `subsets`."""
        values = dict.fromkeys(each for subset in subsets for each in subset.values)
        ranges = [subset.dates for subset in subsets if subset.dates]
        if not ranges:
            return cls(name, tuple(values))
        first = max(dates.first for dates in ranges)
        last = min(dates.last for dates in ranges)
        return cls(name, tuple(values), DateRange(first, last))

    def within(self, other: "Subset | None") -> "Subset":
        """Return the part of the subset that is also in `other`, under the same name."""
        return self if other is None else Subset.all_of(self.name, [self, other])

    @property
    def qualified(self) -> str:
        """The name that can mean no other subset, such as `corpus:old` for `old`."""
        if len(self.values) == 1 and not self.dates:
            field, _, value = self.values[0]
            return f"{field}:{value}" if value == self.name else self.name
        return f"date:{self.name}" if DateRange.parse(self.name) else self.name

    @property
    def fields(self) -> set[str]:
        """The fields that decide whether a usage is in the subset."""
        fields = {condition.field for condition in self.values}
        return fields | {"date"} if self.dates else fields

    def holds(self, usages: Columns, *, on_any_day: bool = False) -> Mask:
        """Return whether each of `usages` is in the subset, on all the days of its date or any."""
        checkpoint()
        if self.dates is None:
            return self.has_values(usages)
        passes = self.dates.overlaps if on_any_day else self.dates.contains
        codes, dates = usages["date"]  # each distinct one is tested once
        passed = [date is not None and passes(*day_range(date)) for date in dates.to_pylist()]
        return np.asarray(self.has_values(usages) & np.array(passed)[codes])

    def has_values(self, usages: Columns) -> Mask:
        """Return whether each of `usages` has the subset's values, whatever its date."""
        any_column = next(iter(usages.values()))
        has_all = np.ones(len(any_column.codes), np.bool_)
        for condition in self.values:
            codes, values = usages[condition.field]
            has_all &= condition.passes(values)[codes]
        return has_all

    def has_usages(self, snapshot: Snapshot) -> bool:
        """Return whether any of the store's usages is in the subset."""
        # The manifest counts a date under its first year, so other segments can't hold one.
        first_year = self.dates.first[0] if self.dates else -math.inf
        last_year = self.dates.last[0] if self.dates else math.inf
        whole = described(snapshot)
        candidates = whole.dated_in(first_year, last_year) if self.dates else whole
        blocks = (read_columns(candidates, rows, self.fields) for rows in all_rows(candidates))
        return any(self.holds(usages).any() for usages in blocks)


class SelectedRows(NamedTuple):
    """The `rows` that a subset holds, and how many others have dates too rough to tell."""

    rows: Rows
    roughly_dated: int


def described(snapshot: Snapshot) -> Snapshot:
    """Return what knows all the dates and columns of the text: the usages, if all have vectors."""
    return snapshot if snapshot.manifest.is_encoded else Catalogue.beside(snapshot)


def passages_in(snapshot: Snapshot, subset: Subset | None) -> Mask:
    """Mark the passages of the text that are in a subset, or all of them without one."""
    catalogue = Catalogue.beside(snapshot)
    if subset is None or not subset.fields:
        return np.ones(len(catalogue), np.bool_)
    return subset.holds(passage_columns(snapshot, subset.fields))


def passage_columns(snapshot: Snapshot, fields: Iterable[str]) -> Columns:
    """Code these fields of all the passages of the text."""

    def coded(field: str) -> Coded:
        return Coded.of(text_of(snapshot).passages([field])[field])

    return {name: snapshot.memoised(("passages", name), partial(coded, name)) for name in fields}


def find_subset(snapshot: Snapshot, name: str) -> Subset:
    """Return the subset that `name` means, which must have usages."""
    parsed = partial(_parsed, snapshot, name)
    return snapshot.recent("subsets", _NAMES_KEPT, lasting=True)(name, parsed)


def _parsed(snapshot: Snapshot, name: str) -> Subset:
    """A name or a value may itself contain `&`, so the longest stretch the store knows wins."""
    snapshot = described(snapshot)
    if whole := _known(snapshot, name):
        return whole
    pieces = name.split("&")
    if len(pieces) > _MOST_AMPERSANDS + 1:
        raise InputError(f"A subset may have at most {_MOST_AMPERSANDS} ampersands.")
    parts = []
    while pieces:
        part, pieces = _longest_known(snapshot, pieces)
        parts.append(part)
    return _require_usages(snapshot, Subset.all_of(name.strip(), parts))


def find_within(snapshot: Snapshot, names: Sequence[str] | None) -> Subset | None:
    """Return the usages that are in all the named subsets, or None if none is named."""
    if not names:
        return None
    return Subset.all_of(" & ".join(names), [find_subset(snapshot, name) for name in names])


def find_scope(snapshot: Snapshot, names: Sequence[str] | None) -> Subset | None:
    """Return what `find_within` does, and refuse subsets that have no usage in common."""
    within = find_within(snapshot, names)
    return within and _require_usages(snapshot, within)


def find_periods(snapshot: Snapshot, names: Sequence[str], within: Subset | None) -> list[Subset]:
    """Return the part of each named subset that is `within` another. Each must have usages."""
    periods = [find_subset(snapshot, name).within(within) for name in names]
    if within:
        for period in periods:
            _require_usages(snapshot, replace(period, name=f"{period.name} & {within.name}"))
    return periods


def select(snapshot: Snapshot, rows: Rows, subset: Subset | None) -> SelectedRows:
    """Keep those of `rows` that are in `subset`, or all of them without one."""
    if subset is None:
        return SelectedRows(rows, 0)
    usages = read_columns(snapshot, rows, subset.fields)
    is_held = subset.holds(usages)
    too_rough = roughly_dated([subset], usages, is_held)
    return SelectedRows(rows[is_held], int(too_rough.sum()))


def count_dates(snapshot: Snapshot, within: Subset | None) -> Counter[str]:
    """Count the usages of a subset, or all, by their dates."""
    if within is None:
        return values_of(snapshot, "date")
    dates = Counter[str]()
    for rows in all_rows(snapshot):
        selected = select(snapshot, rows, within).rows
        column = read_columns(snapshot, selected, ["date"])["date"]
        dates.update(column.counts(snapshot.weights(selected)))
    return dates


def fields_of(subsets: Iterable[Subset]) -> set[str]:
    """Return the fields that any of `subsets` needs."""
    return {field for subset in subsets for field in subset.fields}


def roughly_dated(subsets: Iterable[Subset], usages: Columns, is_held: Mask) -> Mask:
    """Mark the usages that no subset holds, only because their dates reach beyond it."""
    may_be_held = np.zeros_like(is_held)
    for subset in subsets:
        if subset.dates:
            may_be_held |= subset.holds(usages, on_any_day=True)
    return may_be_held & ~is_held


def undated(subsets: Iterable[Subset], usages: Columns, is_held: Mask) -> Mask:
    """Mark the usages that no subset holds, only because they have no date."""
    lacks_only_a_date = np.zeros_like(is_held)
    for subset in subsets:
        if subset.dates:
            dates = usages["date"]
            lacks_only_a_date |= subset.has_values(usages) & (dates.codes == dates.null)
    return lacks_only_a_date & ~is_held


def coded_columns(table: pa.Table, fields: Iterable[str]) -> Columns:
    """Code these `fields` of a table."""
    return {field: Coded.of(table[field]) for field in fields}


def read_columns(snapshot: Snapshot, rows: Rows, fields: Collection[str]) -> Columns:
    """Read and code these `fields` of `rows`."""
    checkpoint()
    names = sorted(fields)
    return coded_columns(snapshot.table(rows, names, coded=names), names)


def columns_like_passages(snapshot: Snapshot, rows: Rows, fields: Collection[str]) -> Columns:
    """Read these `fields` of `rows`, with the codes that `passage_columns` gives their values."""
    columns = dict(passage_columns(snapshot, fields))
    for field, own in read_columns(snapshot, rows, fields).items():
        codes = pc.index_in(own.values, columns[field].values).to_numpy().astype(np.int64)
        columns[field] = columns[field]._replace(codes=codes[own.codes])
    return columns


def date_ranks(dates: Coded) -> Rows:
    """Rank each row by the first day of its date, with the undated last."""
    first_days = [day_range(date)[0] for date in dates.values.drop_null().to_pylist()]
    rank_of = {day: rank for rank, day in enumerate(sorted(set(first_days)))}
    return np.array([*(rank_of[day] for day in first_days), len(rank_of)])[dates.codes]


def all_rows(snapshot: Snapshot) -> Iterator[Rows]:
    """Yield every row, in blocks that suit the reading of a few coded columns."""
    return in_blocks(range(len(snapshot)), _BLOCK_ROWS)


def find_field(snapshot: Snapshot, column: str) -> str:
    """Return the field that holds `column`, or refuse it with the columns that there are."""
    snapshot = described(snapshot)
    field = _field_named(snapshot, column)
    if field is None:
        known = nearest_first(column, [*snapshot.metadata_columns, *_BUILT_IN])
        raise NotFoundError(f"The store has no column {column!r}. It has: {known}.")
    return field


def values_of(snapshot: Snapshot, field: str) -> Counter[str]:
    """Count the store's usages by their value of `field`."""
    if field == "corpus":
        return snapshot.counts("corpora")
    if field == "grouping":
        return snapshot.counts("groupings")
    return snapshot.memoised(("values", field), partial(_count_values, snapshot, field))


def nearest_first(wanted: str, names: Collection[str]) -> str:
    """List the few of `names` that are most like `wanted`, for a message."""
    from rapidfuzz import fuzz, process

    matches = process.extract(
        wanted, sorted(names), scorer=fuzz.WRatio, processor=str.casefold, limit=_NAMES_SHOWN
    )
    shown = listing((repr(name) for name, _, _ in matches), _NAMES_SHOWN)
    others = len(names) - len(matches)
    return f"{shown} and {others:,} more" if others else shown


def _field_named(snapshot: Snapshot, column: str) -> str | None:
    """Return the field that holds the column which a user calls `column`, in any case."""
    fields = {name: metadata_field(name) for name in snapshot.metadata_columns}
    fields |= {name: name for name in _BUILT_IN}
    if column in fields:
        return fields[column]
    alike = [field for name, field in fields.items() if fold_word(name) == fold_word(column)]
    return alike[0] if len(alike) == 1 else None


def _count_values(snapshot: Snapshot, field: str) -> Counter[str]:
    if field not in _BUILT_IN:
        return snapshot.metadata_counts(field.removeprefix(METADATA_PREFIX))
    counts = Counter[str]()
    for rows in all_rows(snapshot):
        counts.update(read_columns(snapshot, rows, [field])[field].counts(snapshot.weights(rows)))
    return counts


def _require_usages(snapshot: Snapshot, subset: Subset) -> Subset:
    """Return `subset`, unless it is empty."""
    if not subset.has_usages(snapshot):
        raise NotFoundError(
            f"The subset {subset.name} has no usages: none meets all of its conditions."
        )
    return subset


def _longest_known(snapshot: Snapshot, pieces: list[str]) -> tuple[Subset, list[str]]:
    """Read as many of the first `pieces` as make one condition. Return it, and the other pieces."""
    for count in range(len(pieces), 0, -1):
        subset = _known(snapshot, "&".join(pieces[:count]).strip())
        if subset:
            return subset, pieces[count:]
    # What follows is part of the unknown value, up to where another condition starts.
    count = 1
    while count < len(pieces) and not _starts_a_condition(snapshot, pieces[count].strip()):
        count += 1
    raise _unknown(snapshot, "&".join(pieces[:count]).strip())


def _starts_a_condition(snapshot: Snapshot, text: str) -> bool:
    has_operator = any(operator in text for operator in OPERATORS)
    return not text or has_operator or bool(DateRange.parse(text) or _known(snapshot, text))


def _known(snapshot: Snapshot, text: str) -> Subset | None:
    """Return the subset of one condition, if it has usages. A bare name goes before `column=`."""
    prefix, _, value = text.partition(":")
    if prefix in _NAMED_ALONE and value:
        return _having(snapshot, prefix, value)
    found = {field: subset for field in _NAMED_ALONE if (subset := _having(snapshot, field, text))}
    if len(found) > 1 and with_dots(text) != text:
        found.pop("date", None)  # `1850s` is a usual name for a corpus or a grouping
    if len(found) > 1:
        choices = " or ".join(f"{field}:{text}" for field in found)
        raise InputError(f"The period {text!r} is ambiguous. Write {choices}.")
    if found:
        return found.popitem()[1]
    for _, (field, operator, value) in _readings(snapshot, text):
        if operator not in ("=", "!="):
            break
        subset = _having(snapshot, field, value) or _spelt_alike(snapshot, field, value)
        if subset and operator == "=":
            return replace(subset, name=text)
        if subset and subset.values:
            subset = Subset(text, (subset.values[0]._replace(operator=operator),))
            return _require_usages(snapshot, subset)
    compared = (_compared(snapshot, text, *reading) for reading in _readings(snapshot, text))
    return next(filter(None, compared), None)


def _readings(snapshot: Snapshot, text: str) -> Iterator[tuple[str, Condition]]:
    """Yield each way to read a column, an operator and a value. Either may contain an operator."""
    longest = max(map(len, ["grouping", *snapshot.metadata_columns]))
    for operator in OPERATORS:
        for match in re.finditer(operator, text):
            column = text[: match.start()].strip()
            if len(column) > longest:
                break
            if field := _field_named(snapshot, column):
                yield column, Condition(field, operator, text[match.end() :].strip())


def _compared(snapshot: Snapshot, text: str, column: str, asked: Condition) -> Subset | None:
    """Return the usages whose number or date compares as `asked`, if that can be read."""
    if asked.field == "date":
        subset = Subset(text, *asked.of_dates())
        is_read = asked.operator != "=" and subset.fields  # `_having` has tried that one
        return _require_usages(snapshot, subset) if is_read else None
    if not (condition := asked.of_numbers()):
        return None
    counts = values_of(snapshot, asked.field)
    values = pa.array(list(counts), pa.string())
    others = values.filter(np.isnan(numbers_in(values))).to_pylist()
    if len(others) == len(values):
        known = nearest_first(asked.value, others)
        raise NotFoundError(f"The column {column} has no numbers. It has: {known}.")
    if others:
        usages = counted(sum(counts[value] for value in others))
        shown = listing(map(repr, others))
        log.warning("%s leaves out %s whose %s is no number: %s.", text, usages, column, shown)
    return _require_usages(snapshot, Subset(text, (condition,)))


def _having(snapshot: Snapshot, field: str, value: str) -> Subset | None:
    """Return the usages whose `field` has `value`, if there are any."""
    subset = Subset.where(field, value)
    if field == "date":
        return subset if subset.dates and subset.has_usages(snapshot) else None
    return subset if value in values_of(snapshot, field) else None


def _spelt_alike(snapshot: Snapshot, field: str, value: str) -> Subset | None:
    """Match the one stored value that differs only in what can't be seen, such as its spaces."""
    if field == "date":
        return None
    spellings = snapshot.memoised(("spellings", field), partial(_spellings, snapshot, field))
    alike = spellings.get(normalise_word(value), [])
    return Subset.where(field, alike[0]) if len(alike) == 1 else None


def _spellings(snapshot: Snapshot, field: str) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for value in values_of(snapshot, field):
        spellings.setdefault(normalise_word(value), []).append(value)
    return spellings


def _unknown(snapshot: Snapshot, text: str) -> PolysemeError:
    """Return the error for a condition that the store does not know."""
    for column, (field, operator, value) in _readings(snapshot, text):
        if field == "date" and DateRange.parse(value):
            return _no_such_dates(snapshot, value)
        if field == "date":
            return InputError(f"{value!r} is no range of dates. Write it as 1850..1899, or 1850.")
        if operator not in ("=", "!="):
            return InputError(f"{value!r} is no number. Write it as in {column}{operator}0.5.")
        known = nearest_first(value, values_of(snapshot, field))
        return NotFoundError(f"The column {column} has no value {value!r}. It has: {known}.")
    column, *others = re.split("|".join(OPERATORS), text)
    if others:
        find_field(snapshot, column.strip())  # which lists the columns
    if DateRange.parse(text.removeprefix("date:")):
        return _no_such_dates(snapshot, text)
    hint = " Write a range of dates as 1850..1899." if re.match(r"\d{3,4}\D", text) else ""
    return NotFoundError(f"There is no period {text!r}.{hint} {_periods_of(snapshot)}")


def _no_such_dates(snapshot: Snapshot, text: str) -> NotFoundError:
    message = f"The period {text} has no usages. {_periods_of(snapshot)}"
    dates = DateRange.parse(text.removeprefix("date:"))
    stored = sorted(values_of(snapshot, "date"))
    too_rough = [date for date in stored if dates and dates.overlaps(*day_range(date))]
    if too_rough:
        message += f" A date counts only in a period that holds all of it: {listing(too_rough)}."
    return NotFoundError(message)


def _periods_of(snapshot: Snapshot) -> str:
    """Return a sentence on what the store can be divided by."""
    corpora = listing(snapshot.counts("corpora"))
    groupings = listing(snapshot.counts("groupings"))
    years = snapshot.year_span
    dates = f"{years[0]}..{years[1]}" if years else "none"
    sentence = f"The store has corpora: {corpora}; groupings: {groupings}; dates: {dates}"
    if snapshot.metadata_columns:
        sentence += f"; columns for column=value: {listing(snapshot.metadata_columns)}"
    return f"{sentence}."
