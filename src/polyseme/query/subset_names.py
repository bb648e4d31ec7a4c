"""How users name subsets: `letters`, `1850..1899`, `genre=novel`, or several joined by `&`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from polyseme.errors import InputError, NotFoundError, PolysemeError
from polyseme.errors.wording import listing
from polyseme.query.columns import field_named, find_field, nearest_first, values_of
from polyseme.query.subsets import Subset
from polyseme.store.snapshot import Snapshot
from polyseme.text.date_ranges import DateRange
from polyseme.text.dates import day_range
from polyseme.text.words import normalise_word

_NAMED_ALONE = ("corpus", "grouping", "date")  # the fields whose values need no `column=`
_MOST_AMPERSANDS = 20


def find_subset(snapshot: Snapshot, name: str) -> Subset:
    """Return the subset that `name` means, which must have usages.

    A name or a value may itself contain `&`, so the longest stretch that the store knows wins.
    """
    whole = _known(snapshot, name)
    if whole:
        return whole
    pieces = name.split("&")
    if len(pieces) > _MOST_AMPERSANDS + 1:
        raise InputError(f"A subset may have at most {_MOST_AMPERSANDS} ampersands.")
    parts = []
    while pieces:
        part, pieces = _longest_known(snapshot, pieces)
        parts.append(part)
    return require_usages(snapshot, Subset.all_of(name.strip(), parts))


def find_within(snapshot: Snapshot, names: Sequence[str] | None) -> Subset | None:
    """Return the usages that are in all the named subsets, or None if none is named."""
    if not names:
        return None
    return Subset.all_of(" & ".join(names), [find_subset(snapshot, name) for name in names])


def find_scope(snapshot: Snapshot, names: Sequence[str] | None) -> Subset | None:
    """Return what `find_within` does, and refuse subsets that have no usage in common."""
    within = find_within(snapshot, names)
    return within and require_usages(snapshot, within)


def find_periods(snapshot: Snapshot, names: Sequence[str], within: Subset | None) -> list[Subset]:
    """Return the part of each named subset that is `within` another. Each must have usages."""
    periods = [find_subset(snapshot, name).within(within) for name in names]
    if within:
        for period in periods:
            require_usages(snapshot, replace(period, name=f"{period.name} & {within.name}"))
    return periods


def require_usages(snapshot: Snapshot, subset: Subset) -> Subset:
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
    return not text or "=" in text or bool(DateRange.parse(text) or _known(snapshot, text))


def _known(snapshot: Snapshot, text: str) -> Subset | None:
    """Return the subset of one condition, if it has usages. A bare name goes before `column=`."""
    prefix, _, value = text.partition(":")
    if prefix in _NAMED_ALONE and value:
        return _having(snapshot, prefix, value)
    found = {field: subset for field in _NAMED_ALONE if (subset := _having(snapshot, field, text))}
    if len(found) > 1:
        choices = " or ".join(f"{field}:{text}" for field in found)
        raise InputError(f"The period {text!r} is ambiguous. Write {choices}.")
    if found:
        return found.popitem()[1]
    for _, field, value in _assignments(snapshot, text):
        subset = _having(snapshot, field, value) or _spelt_alike(snapshot, field, value)
        if subset:
            return replace(subset, name=text)
    return None


def _assignments(snapshot: Snapshot, text: str) -> Iterator[tuple[str, str, str]]:
    """Yield each way to read `column=value`, as column, field and value. Both may contain `=`."""
    longest = max(map(len, ["grouping", *snapshot.metadata_columns]))
    for place, character in enumerate(text):
        if character != "=":
            continue
        column = text[:place].strip()
        if len(column) > longest:
            return
        field = field_named(snapshot, column)
        if field:
            yield column, field, text[place + 1 :].strip()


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
    for column, field, value in _assignments(snapshot, text):
        if field != "date":
            known = nearest_first(value, values_of(snapshot, field))
            return NotFoundError(f"The column {column} has no value {value!r}. It has: {known}.")
        if DateRange.parse(value):
            return _no_such_dates(snapshot, value)
        return InputError(f"{value!r} is no range of dates. Write it as 1850..1899, or as 1850.")
    if "=" in text:
        find_field(snapshot, text.partition("=")[0].strip())  # which lists the columns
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
