"""Which sources a job can pass over, and which have changed under the store."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from polyseme.errors import listing
from polyseme.indexer.discovery import Source
from polyseme.indexer.selection import Selection
from polyseme.indexer.skips import SkipTally
from polyseme.store.files import Part
from polyseme.store.removal import Origin, origins_of, owners
from polyseme.store.sources import DEFAULT_CORPUS, SourceRecord, read_sources, write_sources
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, writer: Writer, selection: Selection) -> None:
        self._writer, self._selection = writer, selection.key()
        self._corpus = selection.corpus or DEFAULT_CORPUS
        self._keep(read_sources(writer.root, writer.manifest.sources))

    def _keep(self, records: list[SourceRecord]) -> None:
        self._records = {(record.corpus, record.place): record for record in records}
        self._keys = {record.key for record in records}
        own = [record for record in records if record.corpus == self._corpus]
        self._own_keys = {record.key for record in own}
        self._by_content = {record.content: record for record in reversed(own)}
        self._by_name = {record.name: record for record in own}
        self._finished = {record.key for record in own if self._selection in record.finished}

    def changed(self, sources: list[Source]) -> dict[Source, SourceRecord]:
        """The files that are no longer what was indexed, each with its old record."""
        found = {s: self._record(s) for s in sources if self._record(s).content != s.content}
        strangers = [s for s in sources if (self._corpus, s.place) not in self._records]
        contents = {source.content for source in sources}
        namesakes = {
            source: old
            for source in strangers
            if source.content not in self._by_content
            and (old := self._by_name.get(source.name))
            and old.content not in contents
        }
        if any(source.key in self._own_keys for source in strangers):  # their folder has moved
            return found | namesakes
        if namesakes:
            log.warning(
                "The corpus has other files of these names, whose usages stay: %s.",
                listing((source.name for source in namesakes), 3),
            )
        return found

    def forget(self, outdated: Iterable[SourceRecord], sources: list[Source]) -> set[Origin]:
        """Return whose usages must go: all of theirs, unless a copy is still in the input."""
        records, outdated = list(self._records.values()), set(outdated)
        contents = {source.content for source in sources}
        gone = {(old.key, old.corpus) for old in outdated if old.content not in contents}
        self._keep([r for r in records if r not in outdated and (r.key, r.corpus) not in gone])
        owned = owners(origins_of(self._writer.snapshot()), records)
        return {origin for origin, owner in owned.items() if owner in gone}

    def recognise(self, sources: list[Source], skips: SkipTally) -> list[Source]:
        """Give renamed files the key that they had."""
        known, copies = [], []
        for source in sources:
            twin = self._by_content.get(source.content)
            if twin and source.key not in self._own_keys:
                if (self._corpus, source.place) not in self._records:
                    copies.append(f"{source.name} as {twin.name}")
                    reason = "it is already stored under another name"
                    skips.note("duplicate", reason, source.name, 0, twin.name)
                source = replace(source, former_key=twin.key)
            known.append(source)
        if copies:
            log.warning(
                "%d files are already stored under another name, and their usages keep that "
                "name and its date: %s.",
                len(copies),
                listing(copies, 3),
            )
        return known

    def is_finished(self, source: Source) -> bool:
        return source.key in self._finished

    def has_moved(self, source: Source) -> bool:
        return self.is_finished(source) and (self._corpus, source.place) not in self._records

    def knows_any(self, sources: Iterable[Source]) -> bool:
        return any(source.key in self._keys for source in sources)

    def write(self, sources: Iterable[Source], *, finished: bool) -> Part:
        for source in sources:
            record = self._record(source)
            if finished:
                record = replace(record, finished=(*record.finished, self._selection))
            self._records[record.corpus, record.place] = record
        return write_sources(self._writer.root, self._records.values())

    def _record(self, source: Source) -> SourceRecord:
        new = SourceRecord(source.name, source.place, source.content, source.key, self._corpus)
        return self._records.get((self._corpus, source.place), new)
