"""The plan of an indexing job: every usage to add, in a scratch SQLite file.

Unique ids, the cap and grouping by sentence all need a view of the whole input. On disk, that
costs no memory, and a task needs only the file's path and a range of sentences.
"""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from polyseme.errors import InputError
from polyseme.files.durable import sync
from polyseme.indexer import documents, states
from polyseme.indexer.file_tally import FileTally
from polyseme.indexer.given_vectors import VectorPolicy
from polyseme.indexer.plan_tables import (
    INSERT_USAGE,
    SCHEMA,
    STATES,
    State,
    UsageRow,
    stratum,
    text_digest,
)
from polyseme.indexer.scratch_database import new_database
from polyseme.indexer.units import Unit, cut_into_units
from polyseme.readers.discovery import Source
from polyseme.readers.records import Items
from polyseme.readers.selection import Selection, derived_id
from polyseme.readers.skips import SkipTally
from polyseme.store.snapshot import Snapshot
from polyseme.store.sources import DEFAULT_CORPUS


class Plan:
    """The usages of a job's input. `add` the files, `decide_states`, and then ask for `units`.

    Attributes:
        tallies: What each file gave, in the order in which they were added.
        vector_policy: Decides on the vectors that come with the files.
    """

    def __init__(
        self,
        path: Path,
        database: sqlite3.Connection,
        selection: Selection,
        snapshot: Snapshot,
        skips: SkipTally,
    ) -> None:
        self.tallies: dict[Source, FileTally] = {}
        self.vector_policy = VectorPolicy(snapshot.manifest.encoder)
        self._path = path
        self._database = database
        self._selection = selection
        self._snapshot = snapshot
        self._skips = skips
        self._first_rows: list[int] = []  # the rowid at which each file's usages start

    def add(self, source: Source, heartbeat: Callable[[], None]) -> None:
        """Add all of the file's usages or, if it turns out to be unreadable, none.

        `heartbeat` is called now and then, since a large file takes minutes.
        """
        self._first_rows.append(self._last_row("usages") + 1)
        self.tallies[source] = FileTally()  # all that stays of a file that can't be read
        skipped_before = self._skips.total()
        with source.skipping_if_unreadable(self._skips), self._all_or_nothing():
            tally = FileTally()
            items = tally.count_records(source.read(self._selection.dialect), heartbeat)
            items = documents.register(items, source, self._database)
            self._database.executemany(INSERT_USAGE, self._usage_rows(source, items, tally))
            tally.finish(skipped=self._skips.total() - skipped_before)
            self.tallies[source] = tally

    def decide_states(self, snapshot: Snapshot, *, has_known_sources: bool) -> None:
        """Give each usage its `State`, and make the plan ready for tasks to read.

        Args:
            snapshot: The store, without any usages that the job replaces.
            has_known_sources: Whether the store has usages from any of the plan's files.
        """
        states.mark_repeated_ids(self._database)
        states.mark_stored(self._database, snapshot, has_known_sources=has_known_sources)
        cap = self._selection.max_per_word
        if cap:
            states.mark_over_cap(self._database, snapshot, self.words(), cap, self._selection.seed)
        self._skip_faulty_usages()
        documents.note_odd_documents(self._database, self._skips)
        self._database.execute("CREATE INDEX by_text ON usages (text)")
        self._database.commit()
        sync(self._path)  # or other machines need not see it

    def units(self) -> list[Unit]:
        """Cut the new usages into units."""
        return cut_into_units(self._database, self._path)

    def count(self, *wanted: State) -> int:
        """Return how many usages are in one of these states."""
        query = f"SELECT count(*) FROM usages WHERE state IN {_as_sql_list(wanted)}"
        return int(self._database.execute(query).fetchone()[0])

    def needs_model(self) -> bool:
        """Return whether any new usage came without a vector."""
        query = "SELECT 1 FROM usages WHERE state = :NEW AND vector IS NULL"
        return bool(self._database.execute(query, STATES).fetchone())

    def words(self) -> set[str]:
        """Return the words of all usages, whatever their state."""
        return {word for (word,) in self._database.execute("SELECT DISTINCT word FROM usages")}

    def sources_with(self, *wanted: State) -> set[str]:
        """Return the keys of the files that have a usage in one of these states."""
        query = f"SELECT DISTINCT source FROM usages WHERE state IN {_as_sql_list(wanted)}"
        return {key for (key,) in self._database.execute(query)}

    def sources_used(self) -> set[str]:
        """Return the keys of the files that have a usage which was not skipped as faulty."""
        return self.sources_with(
            State.NEW, State.STORED, State.STORED_WITH_OTHER_SENSE, State.OVER_CAP
        )

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Delete the rows added inside if the file fails. Without a journal, SQL can't undo."""
        last_rows = {table: self._last_row(table) for table in ("usages", "documents")}
        try:
            yield
        except InputError:
            for table, last_row in last_rows.items():
                self._database.execute(f"DELETE FROM {table} WHERE rowid > ?", [last_row])
            raise

    def _last_row(self, table: str) -> int:
        query = f"SELECT coalesce(max(rowid), 0) FROM {table}"
        return int(self._database.execute(query).fetchone()[0])

    def _usage_rows(self, source: Source, items: Items, tally: FileTally) -> Iterator[UsageRow]:
        """Yield a row for each selected usage. This runs for every word of a corpus."""
        current_record = None
        text = None
        for record, spans, word in self._selection.find(source, self._skips, items):
            if record is not current_record:  # the words of a sentence share all of this
                current_record = record
                vector, fault = self.vector_policy.admit(source, record)
                corpus = self._selection.corpus or record.corpus or DEFAULT_CORPUS
                record_stratum = stratum(record.grouping, record.date)
            if fault:
                self._skips.add(fault, source.name, record.line)
                continue
            if record.marked_word and record.marked_word in self._snapshot.vocabulary:
                word = record.marked_word  # or the word would be split between two spellings
            if record.text != text:
                text = record.text
                text_number = self._text_number(text)
            tally.accept(record.text, spans)
            yield UsageRow(
                text=text_number,
                start=spans[0][0],
                end=spans[-1][1],
                spans=json.dumps(spans) if len(spans) > 1 else None,
                id=record.id or derived_id(source, record, spans),
                id_is_given=0 if record.id is None else 1,
                word=word,
                pos=record.pos,
                sense=record.sense,
                date=record.date,
                grouping=record.grouping,
                document=record.document,
                corpus=corpus,
                file=source.name,
                source=source.key,
                line=record.line,
                offset=record.offset,
                stratum=record_stratum,
                vector=vector,
            )

    def _text_number(self, text: str) -> int:
        """Return the sentence's number in `texts`, where it is added if it is new."""
        digest = text_digest(text)
        insert = "INSERT OR IGNORE INTO texts (digest, length, text) VALUES (?, ?, ?)"
        self._database.execute(insert, (digest, len(text), text))
        found = self._database.execute("SELECT number FROM texts WHERE digest = ?", [digest])
        return int(found.fetchone()[0])

    def _skip_faulty_usages(self) -> None:
        """Report the usages whose ids clash, and take them off their files' tallies."""
        reasons = states.skip_reasons()
        tallies = list(self.tallies.values())
        query = "SELECT state, rowid, file, line, id FROM usages WHERE state > :OVER_CAP"
        for state, row, file, line, usage_id in self._database.execute(query, STATES):
            file_number = bisect_right(self._first_rows, row) - 1
            tallies[file_number].reject()
            self._skips.add(reasons[state], file, line, f"id {usage_id}")


@contextmanager
def new_plan(
    folder: Path, selection: Selection, snapshot: Snapshot, skips: SkipTally
) -> Iterator[Plan]:
    """Yield an empty plan for the store in `snapshot`, with its file in `folder`."""
    path = folder.resolve() / "plan.sqlite"
    with new_database(path) as database:
        database.executescript(SCHEMA + states.SCHEMA + documents.SCHEMA)
        yield Plan(path, database, selection, snapshot, skips)


def _as_sql_list(wanted: tuple[State, ...]) -> str:
    numbers = ", ".join(str(state.value) for state in wanted)
    return f"({numbers})"
