"""Which sources a job can pass over, and which have changed under the store."""

from collections.abc import Iterable
from dataclasses import replace

from polyseme.errors import InputError, listing
from polyseme.indexer.discovery import Source
from polyseme.indexer.selection import Selection
from polyseme.store.files import Part
from polyseme.store.sources import SourceRecord, read_sources, write_sources
from polyseme.store.writer import Writer


class Ledger:
    def __init__(self, writer: Writer, selection: Selection) -> None:
        self._root, self._corpus, self._selection = writer.root, selection.corpus, selection.key()
        records = read_sources(writer.root, writer.manifest.sources)
        self._records = {(record.corpus, record.path): record for record in records}
        self._keys = {record.key for record in records}
        self._finished = {
            record.key
            for record in records
            if record.corpus == self._corpus and self._selection in record.finished
        }

    def unfinished(self, sources: list[Source]) -> list[Source]:
        if changed := [s.path for s in sources if self._record(s).key != s.key]:
            raise InputError(
                f"Changed since it was indexed: {listing(changed, 3)}. Put new text in a new "
                "file, or index this version into another --corpus."
            )
        return [source for source in sources if source.key not in self._finished]

    def knows_any(self, sources: Iterable[Source]) -> bool:
        return any(source.key in self._keys for source in sources)

    def write(self, sources: Iterable[Source], *, finished: bool) -> Part:
        for source in sources:
            record = self._record(source)
            if finished:
                record = replace(record, finished=(*record.finished, self._selection))
            self._records[record.corpus, record.path] = record
        return write_sources(self._root, self._records.values())

    def _record(self, source: Source) -> SourceRecord:
        path = source.path.resolve().as_uri()
        return self._records.get((self._corpus, path), SourceRecord(path, self._corpus, source.key))
