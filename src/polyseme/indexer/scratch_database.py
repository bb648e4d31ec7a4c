"""A SQLite file in a store's scratch folder, which may be on a network drive."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

_SETTINGS = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -65536;  -- 64 MiB
"""


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Create a database that only this process writes. A full disk raises `OSError`."""
    try:
        # No file locks, which shared file systems often lack.
        with closing(sqlite3.connect(f"{sqlite_uri(path)}?nolock=1", uri=True)) as database:
            database.executescript(_SETTINGS)
            with _sorting_in(path.parent, database):
                yield database
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from error


def open_finished(path: Path) -> closing[sqlite3.Connection]:
    """Open a database that no one writes any more."""
    return closing(sqlite3.connect(f"{sqlite_uri(path)}?immutable=1", uri=True))


def sqlite_uri(path: PurePath) -> str:
    """Return the file's URI as SQLite takes it."""
    location = path.as_uri().removeprefix("file:")
    if location.startswith("///"):
        return f"file:{location}"
    # SQLite refuses a host, so a Windows network drive has its host in the path.
    return f"file://{location}"


@contextmanager
def _sorting_in(folder: Path, database: sqlite3.Connection) -> Iterator[None]:
    """Have large sorts spill to `folder`, since the system's temporary one is often small."""
    # A pragma takes no parameters, and this one holds for the whole process until it is cleared.
    quoted = str(folder).replace("'", "''")
    if quoted.isprintable():  # or it has bytes that SQL can't spell
        database.execute(f"PRAGMA temp_store_directory = '{quoted}'")
    try:
        yield
    finally:
        with closing(sqlite3.connect(":memory:")) as idle:
            idle.execute("PRAGMA temp_store_directory = ''")
