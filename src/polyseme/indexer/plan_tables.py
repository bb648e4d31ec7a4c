"""The tables in which a plan keeps its input."""

import hashlib
from enum import IntEnum
from typing import NamedTuple

from polyseme.text.dates import year_of


class State(IntEnum):
    """What becomes of a usage in the plan. Queries compare states, so their order matters."""

    NEW = 0  # it is to be encoded and stored
    # Sound usages that are not added:
    STORED = 1
    STORED_WITH_OTHER_SENSE = 2
    OVER_CAP = 3
    # Usages that are skipped as faulty:
    REPEATED_ID = 4  # an earlier usage in the input has its id
    TAKEN_ID = 5  # a different usage in the store has its id
    OTHER_WORD = 6  # the store has it under another word


# As SQL parameters, so that a query can say `state = :NEW`.
STATES = {state.name: state.value for state in State}


class UsageRow(NamedTuple):
    """A row of the table `usages`, but for its state. The readers' `Record` has most fields."""

    text: int  # the number of its sentence in `texts`
    start: int
    end: int
    spans: str | None  # as JSON, if there are several
    id: str
    id_is_given: int  # 1 if the file has it, 0 if it is derived from the usage's place
    word: str
    pos: str | None
    sense: str | None
    date: str | None
    grouping: str | None
    document: str | None
    corpus: str
    file: str
    source: str  # the file's key
    line: int
    offset: int
    stratum: str
    vector: bytes | None  # float16 values, if the file has them


SCHEMA = f"""
CREATE TABLE texts (number INTEGER PRIMARY KEY, digest BLOB UNIQUE, length INT, text TEXT);
CREATE TABLE usages (
    text INT, start INT, end INT, spans TEXT, id TEXT, id_is_given INT, word TEXT, pos TEXT,
    sense TEXT, date TEXT, grouping TEXT, document TEXT, corpus TEXT, file TEXT, source TEXT,
    line INT, offset INT, stratum TEXT, state INT DEFAULT {State.NEW}, vector BLOB
);
"""

_COLUMNS = ", ".join(UsageRow._fields)
_PLACEHOLDERS = ", ".join("?" for _ in UsageRow._fields)
INSERT_USAGE = f"INSERT INTO usages ({_COLUMNS}) VALUES ({_PLACEHOLDERS})"


def text_digest(text: str) -> bytes:
    """Return the digest by which sentences are compared."""
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def stratum(grouping: str | None, date: str | None) -> str:
    """Name the share of a corpus in which the cap on a word holds: a grouping, or else a year."""
    if grouping:
        return f"grouping {grouping}"
    return f"year {date and year_of(date)}"
