"""The date that a file's name or folder gives."""

from pathlib import Path, PurePosixPath

from polyseme.readers.date_patterns import date_by_pattern
from polyseme.readers.name_dates import BY_FILE, BY_FOLDER, FoundDate, find_date
from polyseme.readers.records import Dialect, Record
from polyseme.types import DateOrder


def file_record(path: Path, name: str, dialect: Dialect) -> Record:
    """Return a record without text that has what a file's place says: its document and date."""
    if dialect.date_pattern is None:
        found = find_date(path, name, dialect.date_order)
    else:
        found = _find_by_pattern(path, name, dialect.date_pattern, dialect.date_order)
    if found is None:
        return Record("", document=name)
    return Record("", date=found.date, dated_by=found.dated_by, document=name)


def _find_by_pattern(
    path: Path, name: str, pattern: str, order: DateOrder | None
) -> FoundDate | None:
    """Try the file's name, and then its path within the input, or else from its own folder."""
    if date := date_by_pattern(pattern, PurePosixPath(name).name, order):
        return FoundDate(date, BY_FILE)
    with_folders = name if "/" in name else f"{path.absolute().parent.name}/{name}"
    date = date_by_pattern(pattern, with_folders, order)
    return FoundDate(date, BY_FOLDER) if date else None
