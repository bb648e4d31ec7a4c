"""A document's date and metadata, as the header of a corpus file gives them."""

from contextlib import suppress

from polyseme.readers.records import BadRowError, Dialect
from polyseme.readers.spelled_dates import read_date


def readable_date(text: str, dialect: Dialect) -> str | None:
    """Return a date as a catalogue writes it, such as `[1625].`, or None if it can't be read."""
    text = " ".join(text.split())
    for spelling in (text, text.replace("[", "").replace("]", "").strip(" .,;:()")):
        with suppress(BadRowError):
            return read_date(spelling, dialect.date_order) if spelling else None
    return None
