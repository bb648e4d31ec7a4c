"""Which sources a job can pass over, and which have changed under the store."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from polyseme.errors import InputError, listing
from polyseme.indexer.discovery import Source
from polyseme.indexer.selection import DEFAULT_CORPUS, Selection
from polyseme.store.files import Part
from polyseme.store.sources import SourceRecord, read_sources, write_sources
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, writer: Writer, selection: Selection) -> None:
        self._root, self._selection = writer.root, selection.key()
        self._corpus = selection.corpus or DEFAULT_CORPUS
        records = read_sources(writer.root, writer.manifest.sources)
        self._records = {(record.corpus, record.place): record for record in records}
        self._keys = {record.key for record in records}
        own = [record for record in records if record.corpus == self._corpus]
        self._own_keys = {record.key for record in own}
        self._by_content = {record.content: record for record in reversed(own)}
        self._finished = {record.key for record in own if self._selection in record.finished}

    def recognise(self, sources: list[Source]) -> list[Source]:
        """Refuse files that have changed, and give renamed ones the key that they had."""
        if changed := [s for s in sources if self._record(s).content != s.content]:
            names = (f"{s.path} or {s.partner.name}" if s.partner else s.path for s in changed)
            raise InputError(
                f"Changed since it was indexed: {listing(names, 3)}. Put new text in a new "
                "file, or index this version into another --corpus."
            )
        known, copies = [], []
        for source in sources:
            twin = self._by_content.get(source.content)
            if twin and source.key not in self._own_keys:
                if (self._corpus, source.place) not in self._records:
                    copies.append(f"{source.name} as {twin.name}")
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
        return write_sources(self._root, self._records.values())

    def _record(self, source: Source) -> SourceRecord:
        new = SourceRecord(source.name, source.place, source.content, source.key, self._corpus)
        return self._records.get((self._corpus, source.place), new)
