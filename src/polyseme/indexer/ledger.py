"""A job's view of the files that the store has taken in."""

import json
import logging
import os
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from polyseme.errors import listing
from polyseme.readers.decoding import is_encoding_in_doubt
from polyseme.readers.records import SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source, short_digest
from polyseme.store.parts import (
    DEFAULT_CORPUS,
    READING_RULES,
    Part,
    SourceRecord,
    read_sources,
    write_sources,
)
from polyseme.store.snapshot import Snapshot
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)


class _KnownFiles:
    """Ways to look up the files that one corpus had before the job wrote anything.

    Attributes:
        by_key: The first record under each key. Later ones are of the same file after a move.
        by_content: The first record with each content.
        by_nearby: The last record at each path from the store.
        names: The files' names.
        finished_keys: The files of which the job's selection has been stored in full.
    """

    def __init__(self, records: list[SourceRecord], corpus: str, selection_key: str) -> None:
        self.by_key: dict[str, SourceRecord] = {}
        self.by_content: dict[str, SourceRecord] = {}
        self.by_nearby: dict[str, SourceRecord] = {}
        self.names: set[str] = set()
        self.finished_keys: set[str] = set()
        for record in records:
            if record.corpus != corpus:
                continue
            self.by_key.setdefault(record.key, record)
            self.by_content.setdefault(record.content, record)
            self.by_nearby[record.nearby] = record
            self.names.add(record.name)
            if selection_key in record.finished:
                self.finished_keys.add(record.key)


class Ledger:
    """The store's `SourceRecord`s, as a job with one selection reads and extends them.

    A file is known by its `place` (where it is), its `content`, and its `key`, which its usages
    carry. It is *finished* when all that the selection finds in it is stored, and *barren* when the
    selection finds nothing in it. A job passes over both.

    Attributes:
        options_digest: The job's reading options, as a record keeps them.
    """

    def __init__(self, snapshot: Snapshot, selection: Selection) -> None:
        self.options_digest = short_digest(json.dumps(selection.dialect.hashed_options()).encode())
        self._root = snapshot.root
        self._selection_key = selection.key()
        self._corpus = selection.corpus or DEFAULT_CORPUS

        records = read_sources(snapshot.root, snapshot.manifest.sources)
        self.set_records([record for record in records if not record.barren])
        # Kept apart, since a file that gave no usages may change or be copied without harm.
        self._barren_by_place = _by_corpus_and_place(record for record in records if record.barren)
        self._barren_keys = {
            record.key
            for record in self._barren_by_place.values()
            if self._selection_key in record.finished
        }

    def records(self) -> list[SourceRecord]:
        """Return the records of all files that gave usages, in any corpus."""
        return list(self._by_place.values())

    def all_records(self) -> list[SourceRecord]:
        """Return those and the records of barren files."""
        return [*self.records(), *self._barren_by_place.values()]

    def set_records(self, records: list[SourceRecord]) -> None:
        """Take these as the records of the files that gave usages, from now on."""
        self._by_place = _by_corpus_and_place(records)
        self._keys_in_any_corpus = {record.key for record in records}
        self._by_older_rules = {
            (record.key, record.corpus) for record in records if record.rules < READING_RULES
        }
        self._known = _KnownFiles(records, self._corpus, self._selection_key)

    def record_of(self, source: Source) -> SourceRecord | None:
        """Return the record of what was at this file's path, even if it moved with the store."""
        return self._record_at_place(source) or self._known.by_nearby.get(self._nearby(source))

    def has_namesake(self, source: Source) -> bool:
        """Return whether the corpus has a file of this name, but none with this content."""
        return source.name in self._known.names and source.content not in self._known.by_content

    def recognise_renamed(self, sources: Sequence[Source], skips: SkipTally) -> list[Source]:
        """Return `sources`, with each that is stored under another name given that file's key."""
        recognised = []
        copies = []
        for source in sources:
            twin = self._known.by_content.get(source.content)
            if twin is None or source.key in self._known.by_key:
                recognised.append(source)
                continue
            recognised.append(replace(source, former_key=twin.key))
            if self._record_at_place(source) is None:  # or an earlier run has reported it
                copies.append(f"{source.name} as {twin.name}")
                reason = "it is already stored under another name"
                skips.note("duplicate", reason, source.name, 0, twin.name)
        if copies:
            log.warning(
                "%s %s already stored under another name, and %s usages keep that name and its "
                "date: %s.",
                counted(len(copies), "file"),
                "is" if len(copies) == 1 else "are",
                "its" if len(copies) == 1 else "their",
                listing(copies, 3),
            )
        return recognised

    def with_stored_name(self, source: Source) -> Source:
        """Return the file under the name that its stored usages have, if it has any."""
        record = self._known.by_key.get(source.key)
        if record is None or record.name == source.name:
            return source
        return replace(source, name=record.name, former_key=source.key)

    @property
    def known_keys(self) -> Set[str]:
        """The keys of the corpus's files."""
        return self._known.by_key.keys()

    def is_finished(self, source: Source) -> bool:
        """Return whether reading the file again would add nothing."""
        return source.key in self._known.finished_keys or source.key in self._barren_keys

    def has_moved(self, source: Source) -> bool:
        """Return whether the file is finished, but has no record at its present path."""
        return source.key in self._known.finished_keys and self._record_at_place(source) is None

    def knows_any(self, sources: Iterable[Source]) -> bool:
        """Return whether any corpus may have usages from one of these files."""
        return any(source.key in self._keys_in_any_corpus for source in sources)

    @property
    def has_older_rules(self) -> bool:
        """Whether any file was first read by older rules."""
        return bool(self._by_older_rules)

    def by_older_rules(self, sources: Iterable[Source]) -> list[Source]:
        """Return those of the files that the corpus first read by older rules."""
        return [source for source in sources if self._rules_of(source) < READING_RULES]

    def may_read_otherwise(self, sources: Iterable[Source]) -> list[Source]:
        """Return those, and the stored files that an earlier run may have decoded differently."""
        return [
            source
            for source in sources
            if self._rules_of(source) < READING_RULES
            or (source.key in self._known.by_key and is_encoding_in_doubt(source.path))
        ]

    def drop_outdated_barren(self, inputs: Sequence[Source]) -> set[tuple[str, str]]:
        """Forget the barren files that have changed or been renamed into one of the inputs.

        Returns:
            The key and corpus of each.
        """
        barren_keys = {record.key for record in self._barren_by_place.values()}
        new = [source for source in inputs if source.key not in barren_keys]
        places = {source.place for source in new}
        contents = {source.content for source in new}
        in_use = {source.key for source in inputs} | self._keys_in_any_corpus
        outdated = set()
        for (corpus, place), record in list(self._barren_by_place.items()):
            has_successor = place in places or record.content in contents
            if corpus == self._corpus and has_successor and record.key not in in_use:
                outdated.add((record.key, corpus))
                del self._barren_by_place[corpus, place]
        return outdated

    def note_barren(self, sources: Iterable[Source]) -> None:
        """Have the next `write` record that this selection finds nothing in these files."""
        for source in sources:
            record = self._barren_by_place.get((self._corpus, source.place))
            if record is None or record.key != source.key:
                record = replace(self._new_record(source), barren=True)
            self._barren_by_place[self._corpus, source.place] = self._as_finished(record)

    def forget_barren(self, sources: Iterable[Source]) -> None:
        """Have this job read these files, even if they are known to be barren."""
        self._barren_keys -= {source.key for source in sources}

    def write(self, sources: Iterable[Source], *, finished: bool) -> Part:
        """Record `sources` as started or `finished`, and write all records for a commit."""
        for source in sources:
            record = self._record_at_place(source) or self._new_record(source)
            if finished:
                record = self._as_finished(record)
            self._by_place[record.corpus, record.place] = record
        return write_sources(self._root, self.all_records())

    def _record_at_place(self, source: Source) -> SourceRecord | None:
        return self._by_place.get((self._corpus, source.place))

    def _as_finished(self, record: SourceRecord) -> SourceRecord:
        return replace(record, finished=(*record.finished, self._selection_key))

    def _new_record(self, source: Source) -> SourceRecord:
        # A file that has moved keeps the options that its stored usages were read with.
        before_move = self._known.by_key.get(source.key)
        return SourceRecord(
            name=source.name,
            place=source.place,
            content=source.content,
            key=source.key,
            corpus=self._corpus,
            nearby=self._nearby(source),
            options=before_move.options if before_move else self.options_digest,
            rules=self._rules_of(source),
        )

    def _rules_of(self, source: Source) -> int:
        if record := self._known.by_key.get(source.key):
            return record.rules
        # A repair can't tell a file's corpus, and a table may name its own.
        corpora = ["", DEFAULT_CORPUS] if source.format.lists_usages else [""]
        is_older = any((source.key, corpus) in self._by_older_rules for corpus in corpora)
        return 1 if is_older else READING_RULES

    def _nearby(self, source: Source) -> str:
        """Return a digest of the file's path from the store."""
        try:
            path = os.path.relpath(source.path.resolve(), self._root.resolve())
        except ValueError:  # on another drive
            return source.place
        return short_digest(os.fsencode(path))


def _by_corpus_and_place(records: Iterable[SourceRecord]) -> dict[tuple[str, str], SourceRecord]:
    return {(record.corpus, record.place): record for record in records}
