"""Which sources a job can pass over, and which have changed under the store."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from polyseme.errors.wording import listing
from polyseme.readers.discovery import Source, short_digest
from polyseme.readers.selection import Selection
from polyseme.readers.skips import SkipTally
from polyseme.store.files import Part
from polyseme.store.removal import SourceAndCorpus, owning_records, sources_in
from polyseme.store.sources import DEFAULT_CORPUS, SourceRecord, read_sources, write_sources
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, writer: Writer, selection: Selection) -> None:
        self._writer, self._selection = writer, selection.key()
        self._corpus = selection.corpus or DEFAULT_CORPUS
        options = selection.dialect.hashed_options()
        self._options = short_digest(json.dumps(options).encode())
        records = read_sources(writer.root, writer.manifest.sources)
        self._keep([record for record in records if not record.barren])
        # Kept apart, since a file that gave no usages may change or be copied without harm.
        self._barren = {(r.corpus, r.place): r for r in records if r.barren}
        self._barren_keys = {r.key for r in self._barren.values() if self._selection in r.finished}

    def _keep(self, records: list[SourceRecord]) -> None:
        self._records = {(record.corpus, record.place): record for record in records}
        self._keys = {record.key for record in records}
        own = [record for record in records if record.corpus == self._corpus]
        self._options_by_key = {record.key: record.options for record in reversed(own)}
        self._by_content = {record.content: record for record in reversed(own)}
        self._by_nearby = {record.nearby: record for record in own}
        self._names = {record.name for record in own}
        self._finished = {record.key for record in own if self._selection in record.finished}

    def changed(self, sources: list[Source], *, to_replace: bool) -> dict[Source, SourceRecord]:
        """The files that are no longer what was indexed, each with its old record."""
        found, reread, namesakes = {}, {}, []
        for source in sources:
            old = self._records.get((self._corpus, source.place))
            old = old or self._by_nearby.get(self._nearby(source))
            if old and old.content != source.content:
                found[source] = old
            elif old and old.options != self._options:
                reread[source] = old
            elif not old and source.name in self._names and source.content not in self._by_content:
                namesakes.append(source.name)
        if namesakes:
            log.warning(
                "The corpus has other files of these names, whose usages stay: %s.",
                listing(namesakes, 3),
            )
        if reread and not to_replace:
            log.warning(
                "Usages that were read with other options stay as they are, unless you pass "
                "--replace: %s.",
                listing((source.name for source in reread), 3),
            )
        return found | reread if to_replace else found

    def forget(
        self, changed: Mapping[Source, SourceRecord], sources: list[Source]
    ) -> set[SourceAndCorpus]:
        """Return whose usages must go. They stay if a copy of the old file lives on."""
        records, outdated = list(self._records.values()), set(changed.values())
        reread = {old.content for source, old in changed.items() if old.content == source.content}
        contents = {source.content for source in sources} - reread
        last_seen = {(record.key, record.corpus): record for record in records}
        gone = {
            (old.key, old.corpus)
            for old in outdated
            if old.content in reread
            or (old.content not in contents and last_seen[old.key, old.corpus] in outdated)
        }
        # Another file may have been passed over for an id that one of these now gives up.
        shares_ids = any(segment.given_ids for segment in self._writer.manifest.segments)
        kept = []
        for record in (record for record in records if (record.key, record.corpus) not in gone):
            own = replace(record, place=record.key, nearby="") if record in outdated else record
            kept.append(replace(own, finished=()) if shares_ids else own)
        self._keep(kept)
        self._barren_keys -= {source.key for source in changed}  # a replacement must be judged
        owned = owning_records(sources_in(self._writer.snapshot()), records)
        return {origin for origin, owner in owned.items() if owner in gone}

    def recognise(self, sources: list[Source], skips: SkipTally) -> list[Source]:
        """Give renamed files the key that they had."""
        known, copies = [], []
        for source in sources:
            twin = self._by_content.get(source.content)
            if twin and source.key not in self._options_by_key:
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
        return source.key in self._finished or source.key in self._barren_keys

    def has_moved(self, source: Source) -> bool:
        return source.key in self._finished and (self._corpus, source.place) not in self._records

    def knows_any(self, sources: Iterable[Source]) -> bool:
        return any(source.key in self._keys for source in sources)

    def note_barren(self, sources: Iterable[Source]) -> None:
        """Have the next `write` record that this selection finds nothing in these files."""
        for source in sources:
            record = self._barren.get((self._corpus, source.place))
            if record is None or record.key != source.key:
                record = replace(self._new_record(source), barren=True)
            finished = (*record.finished, self._selection)
            self._barren[self._corpus, source.place] = replace(record, finished=finished)

    def write(self, sources: Iterable[Source], *, finished: bool) -> Part:
        for source in sources:
            record = self._records.get((self._corpus, source.place)) or self._new_record(source)
            if finished:
                record = replace(record, finished=(*record.finished, self._selection))
            self._records[record.corpus, record.place] = record
        return write_sources(self._writer.root, [*self._records.values(), *self._barren.values()])

    def _new_record(self, source: Source) -> SourceRecord:
        about = source.name, source.place, source.content, source.key, self._corpus
        # A file that has moved keeps the options that its stored usages were read with.
        options = self._options_by_key.get(source.key, self._options)
        return SourceRecord(*about, self._nearby(source), options)

    def _nearby(self, source: Source) -> str:
        with suppress(ValueError):  # on another drive
            path = os.path.relpath(source.path.resolve(), self._writer.root.resolve())
            return short_digest(os.fsencode(path))
        return source.place
