"""The date that a file's name or folder gives."""

from pathlib import Path

from polyseme.readers.records import Dialect, Record
from polyseme.readers.spelled_dates import date_of_file


def file_record(path: Path, name: str, dialect: Dialect) -> Record:
    """Return a record without text that has what a file's place says: its document and date."""
    date = date_of_file(path, name, dialect.date_order)
    return Record("", date=date, dated_by="file names" if date else None, document=name)
