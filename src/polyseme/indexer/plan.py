"""The plan of an indexing job: every usage to add, in a scratch SQLite file.

Unique ids, the cap and grouping by sentence all need a view of the whole input. On disk, that
costs no memory, and a task needs only the file's path and a range of sentences.
"""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from polyseme.errors import InputError
from polyseme.files.durable import sync
from polyseme.indexer import documents
from polyseme.indexer.given_vectors import VectorPolicy
from polyseme.indexer.reading import Reading
from polyseme.indexer.scratch_database import new_database, open_finished
from polyseme.indexer.stored import count_by_stratum, stratum, text_digest, usages_with_ids
from polyseme.readers.discovery import Source
from polyseme.readers.selection import Selection, derived_id
from polyseme.readers.skips import SkipTally
from polyseme.store.snapshot import Snapshot
from polyseme.store.sources import DEFAULT_CORPUS
from polyseme.store.tables import USAGES

# A unit is a task, a segment and a commit. These fix its size whatever the number of workers.
UNIT_CHARACTERS = 200_000
UNIT_USAGES = 50_000
_IDS_LOOKED_UP_AT_ONCE = 1 << 20

_SCHEMA = """
CREATE TABLE texts (number INTEGER PRIMARY KEY, digest BLOB UNIQUE, length INT, text TEXT);
CREATE TABLE usages (
    text INT, start INT, end INT, spans TEXT, id TEXT, id_is_given INT, word TEXT, pos TEXT,
    sense TEXT, date TEXT, grouping TEXT, document TEXT, corpus TEXT, file TEXT, source TEXT,
    line INT, offset INT, stratum TEXT, state INT, vector BLOB
);
CREATE TABLE stored (corpus TEXT, id TEXT, digest BLOB, start INT, end INT, word TEXT, sense TEXT);
CREATE TABLE taken (
    corpus TEXT, word TEXT, stratum TEXT, taken INT, PRIMARY KEY (corpus, word, stratum)
);
"""


class State(IntEnum):
    NEW = 0
    STORED = 1
    STORED_WITH_OTHER_SENSE = 2
    OVER_CAP = 3
    REPEATED_ID = 4
    TAKEN_ID = 5
    OTHER_WORD = 6


_SKIP_REASONS = {
    State.REPEATED_ID: "an earlier usage in the input has its id",
    State.TAKEN_ID: "another usage in the corpus has its id (choose another --corpus)",
    State.OTHER_WORD: "it is already stored under another word",
}


@dataclass(frozen=True)
class Unit:
    """The new usages of a range of sentences, both ends included."""

    plan: Path
    first: int
    last: int
    usages: int
    characters: int

    def read(self) -> pa.Table:
        chosen = "FROM usages WHERE text BETWEEN ? AND ? AND state = ?"
        limits = self.first, self.last, State.NEW
        with open_finished(self.plan) as database:
            cursor = database.execute(
                f"""SELECT text, start, end, spans, CASE WHEN id_is_given THEN id END AS id, word,
                    pos, sense, date, grouping, document, corpus, file, source, line, offset,
                    vector
                {chosen} ORDER BY text, rowid""",
                limits,
            )
            names = [column[0] for column in cursor.description]
            columns: dict[str, Any] = dict(zip(names, zip(*cursor, strict=True), strict=True))
            query = f"SELECT text FROM texts WHERE number IN (SELECT text {chosen}) ORDER BY number"
            texts = [text for (text,) in database.execute(query, limits)]
        _, codes = np.unique(columns["text"], return_inverse=True)
        columns["text"] = pa.DictionaryArray.from_arrays(codes.astype(np.int32), texts)
        spans = [spans and json.loads(spans) for spans in columns["spans"]]
        columns["spans"] = pa.array(spans, USAGES.field("spans").type)
        return pa.table(columns)


class Plan:
    def __init__(
        self,
        path: Path,
        database: sqlite3.Connection,
        selection: Selection,
        snapshot: Snapshot,
        skips: SkipTally,
    ) -> None:
        self._path, self._database, self._selection = path, database, selection
        self.skips, self.vectors = skips, VectorPolicy(snapshot.manifest.encoder)
        self._snapshot = snapshot
        self.readings: dict[Source, Reading] = {}
        self._rows_before: list[int] = []  # each of those

    def add(self, source: Source) -> None:
        """Add all of the file's usages or, if it turns out to be unreadable, none."""
        execute = self._database.execute
        last_rows = {
            table: execute(f"SELECT coalesce(max(rowid), 0) FROM {table}").fetchone()[0]
            for table in ("usages", "documents")
        }
        self._rows_before.append(last_rows["usages"])
        self.readings[source] = Reading()  # all that stays of a file that can't be read
        reading = Reading()
        skipped_before = self.skips.total()
        with source.skipping_if_unreadable(self.skips):
            try:
                insert = f"INSERT INTO usages VALUES (?{', ?' * 19})"
                self._database.executemany(insert, self._rows(source, reading))
            except InputError:
                for table, last_row in last_rows.items():
                    execute(f"DELETE FROM {table} WHERE rowid > ?", [last_row])
                raise
            reading.finish(skipped=self.skips.total() - skipped_before)
            self.readings[source] = reading

    def settle(self, snapshot: Snapshot, *, has_known_sources: bool) -> None:
        """Decide the state of every usage, given those that the store has."""
        execute = self._database.execute
        execute(
            """UPDATE usages SET state = ?
            WHERE rowid NOT IN (SELECT min(rowid) FROM usages GROUP BY corpus, id)""",
            [State.REPEATED_ID],
        )
        # Ids derived from fresh files can meet only given ones, so most appends read no usages.
        has_given_ids = any(segment.given_ids for segment in snapshot.manifest.segments)
        self._compare_with_store(snapshot, derived_ids_too=has_known_sources or has_given_ids)
        if self._selection.max_per_word:
            self._apply_cap(snapshot, self._selection.max_per_word)
        query = "SELECT state, rowid, file, line, id FROM usages WHERE state >= ?"
        readings = list(self.readings.values())
        for state, row, file, line, name in execute(query, [min(_SKIP_REASONS)]):
            readings[bisect_right(self._rows_before, row - 1) - 1].reject()
            self.skips.add(_SKIP_REASONS[state], file, line, f"id {name}")
        documents.note_odd_documents(self._database, self.skips)
        execute("CREATE INDEX by_text ON usages (text)")
        self._database.commit()
        sync(self._path)  # or other machines need not see it

    def count(self, *states: State) -> int:
        query = "SELECT count(*) FROM usages WHERE state = ?"
        return sum(self._database.execute(query, [state]).fetchone()[0] for state in states)

    def needs_model(self) -> bool:
        query = "SELECT 1 FROM usages WHERE state = ? AND vector IS NULL"
        return bool(self._database.execute(query, [State.NEW]).fetchone())

    def words(self) -> set[str]:
        return {word for (word,) in self._database.execute("SELECT DISTINCT word FROM usages")}

    def sources_in(self, *states: State) -> set[str]:
        query = "SELECT DISTINCT source FROM usages WHERE state = ?"
        return {key for state in states for (key,) in self._database.execute(query, [state])}

    def sources_used(self) -> set[str]:
        query = "SELECT DISTINCT source FROM usages WHERE state <= ?"
        return {key for (key,) in self._database.execute(query, [State.OVER_CAP])}

    def units(self) -> Iterator[Unit]:
        """Stored usages count towards a unit's size, so a resumed job cuts at the same places."""
        sentences = self._database.execute(
            """SELECT number, length, count(*), sum(state = ?) FROM usages u
            JOIN texts t ON t.number = u.text WHERE state <= ? GROUP BY u.text ORDER BY u.text""",
            [State.NEW, State.STORED_WITH_OTHER_SENSE],
        )
        pending: list[tuple[int, int, int]] = []
        characters = usages = 0
        for number, length, count, new in sentences:
            if new:
                pending.append((number, new, length))
            characters, usages = characters + length, usages + count
            if characters >= UNIT_CHARACTERS or usages >= UNIT_USAGES:
                yield from self._unit(pending)
                pending, characters, usages = [], 0, 0
        yield from self._unit(pending)

    def _unit(self, sentences: list[tuple[int, int, int]]) -> Iterator[Unit]:
        if sentences:
            numbers, usages, lengths = zip(*sentences, strict=True)
            yield Unit(self._path, numbers[0], numbers[-1], sum(usages), sum(lengths))

    def _rows(self, source: Source, reading: Reading) -> Iterator[tuple[Any, ...]]:
        text, number = None, 0
        items = reading.counting(source.read(self._selection.dialect))
        items = documents.registered(items, source, self._database)
        for record, spans, word in self._selection.find(source, self.skips, items):
            vector, fault = self.vectors.admit(source, record)
            if fault:
                self.skips.add(fault, source.name, record.line)
                continue
            if record.marked_word and record.marked_word in self._snapshot.vocabulary:
                word = record.marked_word  # or the word would be split between two spellings
            reading.accept(record.text, spans)
            if record.text != text:
                text, number = record.text, self._text_number(record.text)
            yield (
                *(number, spans[0][0], spans[-1][1], json.dumps(spans) if spans[1:] else None),
                *(record.id or derived_id(source, record, spans), record.id is not None, word),
                *(record.pos, record.sense, record.date, record.grouping, record.document),
                self._selection.corpus or record.corpus or DEFAULT_CORPUS,
                *(source.name, source.key, record.line, record.offset),
                *(stratum(record.grouping, record.date), State.NEW.value, vector),
            )

    def _text_number(self, text: str) -> int:
        execute, digest = self._database.execute, text_digest(text)
        execute("INSERT OR IGNORE INTO texts VALUES (NULL, ?, ?, ?)", (digest, len(text), text))
        return int(execute("SELECT number FROM texts WHERE digest = ?", [digest]).fetchone()[0])

    def _compare_with_store(self, snapshot: Snapshot, *, derived_ids_too: bool) -> None:
        execute = self._database.execute
        corpora = {corpus for (corpus,) in execute("SELECT DISTINCT corpus FROM usages")}
        for corpus in corpora.intersection(snapshot.counts("corpora")):
            ids = execute(
                "SELECT id FROM usages WHERE corpus = ? AND state = ? AND (id_is_given OR ?)",
                [corpus, State.NEW, derived_ids_too],
            )
            while batch := [name for (name,) in ids.fetchmany(_IDS_LOOKED_UP_AT_ONCE)]:
                self._database.executemany(
                    "INSERT INTO stored VALUES (?, ?, ?, ?, ?, ?, ?)",
                    usages_with_ids(snapshot, corpus, batch),
                )
        if not execute("SELECT 1 FROM stored").fetchone():
            return
        execute("CREATE INDEX by_id ON stored (corpus, id)")
        execute(
            """UPDATE usages AS u SET state = coalesce((
                SELECT CASE
                    WHEN instr(u.id, u.source) = 1  -- an id made from this very file
                        THEN CASE WHEN s.word = u.word THEN :STORED ELSE :OTHER_WORD END
                    WHEN (s.digest, s.start, s.end) != (t.digest, u.start, u.end) THEN :TAKEN_ID
                    WHEN s.word != u.word THEN :OTHER_WORD
                    WHEN u.sense NOT NULL AND u.sense IS NOT s.sense THEN :STORED_WITH_OTHER_SENSE
                    ELSE :STORED END
                FROM stored s, texts t WHERE (s.corpus, s.id, t.number) = (u.corpus, u.id, u.text)
            ), :NEW) WHERE state = :NEW""",
            dict(State.__members__),
        )

    def _apply_cap(self, snapshot: Snapshot, cap: int) -> None:
        """Keep the usages whose ids hash lowest: a random sample that no order of input changes."""
        taken = count_by_stratum(snapshot, self.words())
        self._database.executemany(
            "INSERT INTO taken VALUES (?, ?, ?, ?)", ((*key, count) for key, count in taken.items())
        )
        seed = self._selection.seed
        self._database.create_function("draw", 1, lambda name: text_digest(f"{seed} {name}"))
        self._database.execute(
            """UPDATE usages SET state = :OVER_CAP WHERE rowid IN (
                SELECT row FROM (
                    SELECT rowid AS row, corpus, word, stratum, row_number()
                        OVER (PARTITION BY corpus, word, stratum ORDER BY draw(id)) AS rank
                    FROM usages WHERE state = :NEW
                ) LEFT JOIN taken USING (corpus, word, stratum)
                WHERE rank + coalesce(taken, 0) > :cap
            )""",
            {**State.__members__, "cap": cap},
        )


@contextmanager
def new_plan(
    folder: Path, selection: Selection, snapshot: Snapshot, skips: SkipTally
) -> Iterator[Plan]:
    path = folder.resolve() / "plan.sqlite"
    with new_database(path) as database:
        database.executescript(_SCHEMA + documents.SCHEMA)
        yield Plan(path, database, selection, snapshot, skips)
