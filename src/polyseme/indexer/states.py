"""Deciding which of a plan's usages are new. Each step marks some of those that still are."""

import sqlite3

from polyseme.errors.wording import option
from polyseme.indexer.plan_tables import STATES, State, text_digest
from polyseme.indexer.stored import count_by_stratum, usages_with_ids
from polyseme.store.snapshot import Snapshot

_IDS_LOOKED_UP_AT_ONCE = 1 << 20

# What the steps copy from the store: its usages that have the plan's ids, and its counts.
SCHEMA = """
CREATE TABLE stored (corpus TEXT, id TEXT, digest BLOB, start INT, end INT, word TEXT, sense TEXT);
CREATE TABLE taken (
    corpus TEXT, word TEXT, stratum TEXT, taken INT, PRIMARY KEY (corpus, word, stratum)
);
"""

_MARK_REPEATED_IDS = """
UPDATE usages SET state = :REPEATED_ID
WHERE rowid NOT IN (SELECT min(rowid) FROM usages GROUP BY corpus, id)
"""

_MARK_STORED = """
UPDATE usages AS planned SET state = coalesce(
    (
        SELECT CASE
            WHEN instr(planned.id, planned.source) = 1  -- an id made from this very file
                THEN CASE WHEN stored.word = planned.word THEN :STORED ELSE :OTHER_WORD END
            WHEN (stored.digest, stored.start, stored.end)
                != (texts.digest, planned.start, planned.end)
                THEN :TAKEN_ID
            WHEN stored.word != planned.word
                THEN :OTHER_WORD
            WHEN planned.sense NOT NULL AND planned.sense IS NOT stored.sense
                THEN :STORED_WITH_OTHER_SENSE
            ELSE :STORED
        END
        FROM stored, texts
        WHERE (stored.corpus, stored.id, texts.number) = (planned.corpus, planned.id, planned.text)
    ),
    :NEW
)
WHERE state = :NEW
"""

_MARK_OVER_CAP = """
UPDATE usages SET state = :OVER_CAP WHERE rowid IN (
    SELECT row FROM (
        SELECT rowid AS row, corpus, word, stratum,
            row_number() OVER (PARTITION BY corpus, word, stratum ORDER BY draw(id)) AS rank
        FROM usages WHERE state = :NEW
    ) LEFT JOIN taken USING (corpus, word, stratum)
    WHERE rank + coalesce(taken, 0) > :cap
)
"""


def skip_reasons() -> dict[State, str]:
    """Return what the user is told about the usages in each faulty state."""
    remedy = f"choose another {option('corpus')}"
    return {
        State.REPEATED_ID: "an earlier usage in the input has its id",
        State.TAKEN_ID: f"another usage in the corpus has its id ({remedy})",
        State.OTHER_WORD: "it is already stored under another word",
    }


def mark_repeated_ids(database: sqlite3.Connection) -> None:
    """Mark all but the first usage with each id in each corpus."""
    database.execute(_MARK_REPEATED_IDS, STATES)


def mark_stored(
    database: sqlite3.Connection, snapshot: Snapshot, *, has_known_sources: bool
) -> None:
    """Mark the usages whose ids the store has, whether for the same usage or for another."""
    # Ids derived from fresh files can meet only given ones, so most appends read no usages.
    has_given_ids = any(segment.given_ids for segment in snapshot.manifest.segments)
    derived_ids_too = has_known_sources or has_given_ids
    corpora = {corpus for (corpus,) in database.execute("SELECT DISTINCT corpus FROM usages")}
    for corpus in corpora.intersection(snapshot.counts("corpora")):
        _copy_stored(database, snapshot, corpus, derived_ids_too=derived_ids_too)
    if database.execute("SELECT 1 FROM stored").fetchone():
        database.execute("CREATE INDEX by_id ON stored (corpus, id)")
        database.execute(_MARK_STORED, STATES)


def mark_over_cap(
    database: sqlite3.Connection, snapshot: Snapshot, words: set[str], cap: int, seed: int
) -> None:
    """Mark the usages that would give one of `words` more than `cap` in a stratum of a corpus.

    Those whose ids hash lowest stay: a random sample that no order of input changes.
    """
    taken = count_by_stratum(snapshot, words)
    database.executemany(
        "INSERT INTO taken (corpus, word, stratum, taken) VALUES (?, ?, ?, ?)",
        ((corpus, word, stratum, count) for (corpus, word, stratum), count in taken.items()),
    )
    database.create_function("draw", 1, lambda usage_id: text_digest(f"{seed} {usage_id}"))
    database.execute(_MARK_OVER_CAP, STATES | {"cap": cap})


def _copy_stored(
    database: sqlite3.Connection, snapshot: Snapshot, corpus: str, *, derived_ids_too: bool
) -> None:
    """Fill `stored` with the usages of `corpus` that have an id of the plan's."""
    ids = database.execute(
        "SELECT id FROM usages WHERE corpus = ? AND state = ? AND (id_is_given OR ?)",
        [corpus, State.NEW, derived_ids_too],
    )
    insert = """INSERT INTO stored (corpus, id, digest, start, end, word, sense)
        VALUES (?, ?, ?, ?, ?, ?, ?)"""
    while batch := [usage_id for (usage_id,) in ids.fetchmany(_IDS_LOOKED_UP_AT_ONCE)]:
        database.executemany(insert, usages_with_ids(snapshot, corpus, batch))
