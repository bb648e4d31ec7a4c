"""A document's date, as the header of a corpus file gives them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from polyseme.readers.records import BadRowError, Dialect
from polyseme.readers.spelled_dates import read_date

_DATE_FIELDS = ("date", "datecreated", "pubdate", "published", "publicationdate")
_NOT_A_LETTER = re.compile("[^a-z]")


def readable_date(text: str, dialect: Dialect) -> str | None:
    """Return a date as a catalogue writes it, such as `[1625].`, or None if it can't be read."""
    text = " ".join(text.split())
    for spelling in (text, text.replace("[", "").replace("]", "").strip(" .,;:()")):
        with suppress(BadRowError):
            return read_date(spelling, dialect.date_order) if spelling else None
    return None


def date_in_fields(fields: Mapping[str, str], dialect: Dialect) -> str | None:
    """Return the date that a document's fields give, if any does."""
    named = {_NOT_A_LETTER.sub("", name): value for name, value in fields.items()}
    spellings = [named.get(name, "") for name in _DATE_FIELDS]
    first = readable_date(named.get("datefrom", ""), dialect)
    last = readable_date(named.get("dateto", ""), dialect)
    if first and last:
        spellings.append(date_range(first, last))
    year, month, day = (named.get(name, "") for name in ("year", "month", "day"))
    if year and month and day:
        spellings.append(f"{year}-{month:0>2}-{day:0>2}")
    if year and month:
        spellings.append(f"{year}-{month:0>2}")
    spellings += [year, named.get("pubyear", "")]
    return first_readable_date(spellings, dialect)


def first_readable_date(spellings: Iterable[str], dialect: Dialect) -> str | None:
    """Return the first of several spellings that can be read as a date."""
    return next(filter(None, (readable_date(spelling, dialect) for spelling in spellings)), None)


def date_range(first: str, last: str) -> str:
    """Spell the time from one date to another."""
    return first if first == last else f"{first}..{last}"
