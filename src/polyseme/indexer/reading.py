"""The task that reads a few files into chunks, with any vectors that they bring."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import regex

from polyseme.errors import InputError, option
from polyseme.files import sync
from polyseme.indexer import documents
from polyseme.indexer.chunk_builder import ChunkBuilder
from polyseme.indexer.chunks import Chunk
from polyseme.readers.corpora.usage_files import has_vector_column
from polyseme.readers.records import Dialect, Items, Kind, Record, Skip, SkipTally
from polyseme.readers.selection import Selection, Taken
from polyseme.readers.sources import Source
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import ExportOrigin
from polyseme.types import NO_MODEL, ORIGIN_KEY, EncoderSpec, Span

log = logging.getLogger(__name__)

# A file saved in the wrong encoding has U+FFFD for its letters, and tokenizers drop all of these.
_LEGIBLE = regex.compile(r"[^\p{C}\p{M}\p{Z}\ufffd]")

# A batch ends at this size on disk, whatever the number of workers. A file is never divided.
BATCH_BYTES = 4_000_000
_RECORDS_PER_HEARTBEAT = 1000


@dataclass
class FileTally:
    """What reading one file gave.

    Attributes:
        records: Its rows or sentences, good and bad.
        usages: The usages that went into the plan, and were not skipped later.
        illegible: Those of `usages` in which an encoder will find nothing.
        skipped: The records and usages that were left out as faulty.
        is_complete: Whether the file could be read to its end.
        lists_usages: Whether it has usages that were picked out of a text which it lacks.
    """

    records: int = 0
    usages: int = 0
    illegible: int = 0
    skipped: int = 0
    is_complete: bool = False
    lists_usages: bool = False

    def check_legible(self, text: str, spans: tuple[Span, ...]) -> None:
        """Count a usage if it is illegible."""
        start = spans[0][0]
        end = spans[-1][1]
        # The first test spares nearly all usages the slower second one.
        if not (text[start].isalnum() or _LEGIBLE.search(text, start, end)):
            self.illegible += 1

    def finish(self, skipped: int) -> None:
        """Note that the file was read to its end, and how many records were skipped on the way."""
        self.skipped += skipped
        self.is_complete = True

    @property
    def usable(self) -> int:
        """The number of usages that can get a vector."""
        return max(0, self.usages - self.illegible)

    @property
    def is_barren(self) -> bool:
        """Whether the file is sound, and simply holds nothing that was asked for."""
        return self.is_complete and not (self.usages or self.skipped)


def origin_of(source: Source) -> ExportOrigin | None:
    """Return the encoder and view that an export came from, or None for any other file."""
    if source.path.suffix.lower() != ".parquet":
        return None
    try:
        metadata = pq.read_schema(source.path).metadata or {}
        return msgspec.json.decode(metadata[ORIGIN_KEY], type=ExportOrigin)
    except (KeyError, OSError, pa.ArrowException, msgspec.DecodeError):
        return None


def has_vectors(source: Source, dialect: Dialect) -> bool:
    """Return whether a file brings its own vectors."""
    return source.format.may_have_vectors and has_vector_column(source.path, dialect)


class VectorPolicy:
    """The rules for which given vectors a store takes.

    Attributes:
        encoder: The store's encoder. One without a model learns its axes from the first vector.
    """

    def __init__(self, encoder: EncoderSpec) -> None:
        self.encoder = encoder
        self._is_taken_by_key: dict[str, bool] = {}

    def admit(self, source: Source, record: Record) -> tuple[bytes | None, str | None]:
        """Return the vector to store, and a reason to skip the usage. With neither, encode it."""
        vector = record.vector
        has_model = self.encoder.model != NO_MODEL
        if has_model and (vector is None or not self._takes_vectors_of(source)):
            return None, None
        if vector is None:
            return None, "it has no vector, and the store has no model"
        if not self.encoder.axes:
            self.encoder = replace(self.encoder, axes=len(vector))
        if len(vector) != self.encoder.axes:
            reason = f"its vector has {len(vector)} values, not {self.encoder.axes}"
            if has_model:
                reason += f" (use a new store with {option('model', NO_MODEL)})"
            return None, reason
        return vector.tobytes(), None

    def _takes_vectors_of(self, source: Source) -> bool:
        if source.key not in self._is_taken_by_key:
            self._is_taken_by_key[source.key] = self._judge(source)
        return self._is_taken_by_key[source.key]

    def _judge(self, source: Source) -> bool:
        """Trust a file that does not say where its vectors are from, and check an export."""
        origin = origin_of(source)
        if origin is None:
            log.warning(
                "The vectors in %s are taken as those of %s.", source.name, self.encoder.model
            )
            return True
        # Only the model's name may differ, as it does when its folder has moved.
        is_same_encoder = replace(origin.encoder, model=self.encoder.model) == self.encoder
        return origin.view == FULL and is_same_encoder


@dataclass
class Batch:
    """The files of one task, by their number in the job, and their size on disk."""

    sources: dict[int, Source] = field(default_factory=dict)
    bytes: int = 0


@dataclass
class ReadBatch:
    """What reading a batch gave.

    Attributes:
        notes: A file that lists what was skipped or noted. `replay_notes` reads it.
        encoder: The store's encoder. One without a model has learnt its axes from a vector.
        chunks: The text and usages.
        tallies: What each file gave, by its number.
        warnings: Those that a worker has held back for the user.
        refusal: What stopped the task. It is raised in its turn, so that the first fault in the
            input is the one reported.
    """

    notes: Path
    encoder: EncoderSpec
    chunks: list[Chunk] = field(default_factory=list)
    tallies: dict[int, FileTally] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    refusal: InputError | None = None

    def replay_notes(self, skips: SkipTally) -> None:
        """Tell the job's tally all that the task's was told."""
        with self.notes.open(encoding="ascii") as file:
            for kind, *particulars in map(json.loads, file):
                if kind == "skipped":
                    skips.add(*particulars)
                else:
                    skips.note(kind, *particulars)


@dataclass(frozen=True, kw_only=True)
class BatchReader:
    """All that a task needs to read a batch, small enough to send to a worker.

    Attributes:
        folder: Where the chunks go.
        selection: Which usages to take.
        snapshot: The store, whose spellings of words go before those of the files.
        has_older_words: Whether the store may have words as older rules folded them.
        encoder: Decides on the vectors that come with the files.
        strict: Whether to stop at the first bad record.
        on_worker: Whether the task runs in another process, whose warnings no user would see.
    """

    folder: Path
    selection: Selection
    snapshot: Snapshot
    has_older_words: bool
    encoder: EncoderSpec
    strict: bool
    on_worker: bool

    def read(self, batch: Batch, heartbeat: Callable[[], None] = checkpoint) -> ReadBatch:
        """Read the files of a batch, and call `heartbeat` now and then: a large one is slow."""
        stem = self.folder / str(min(batch.sources))
        result = ReadBatch(stem.with_suffix(".notes"), self.encoder)
        holding = _holding_warnings(result.warnings) if self.on_worker else nullcontext()
        with holding, result.notes.open("w", encoding="ascii") as notes:
            reading = _Reading(self, stem, _NoteFile(notes, strict=self.strict), result)
            try:
                for number, source in batch.sources.items():
                    reading.add_file(number, source, heartbeat)
                reading.finish()
            except InputError as error:
                result.refusal = error
        sync(result.notes)
        return result


def in_batches(sources: Sequence[Source], *, for_workers: bool) -> list[Batch]:
    """Group the files, in their order, into the batches that tasks read."""
    batches: list[Batch] = []
    for number, source in enumerate(sources):
        if not batches or batches[-1].bytes >= BATCH_BYTES:
            batches.append(Batch())
        if for_workers:  # whose working folder may be another
            source = replace(source, path=source.path.absolute(), former_key=source.key)
        batches[-1].sources[number] = source
        batches[-1].bytes += source.path.stat().st_size
    return batches


class _Reading:
    """One task, while it runs."""

    def __init__(self, task: BatchReader, stem: Path, skips: SkipTally, result: ReadBatch) -> None:
        self._task = task
        self._stem = stem
        self._skips = skips
        self._result = result
        self._policy = VectorPolicy(task.encoder)
        self._builder = ChunkBuilder(task.selection, self._stored_spelling)

    def add_file(self, number: int, source: Source, heartbeat: Callable[[], None]) -> None:
        """Add the file's usages. If it turns out to be unreadable, its tally stays incomplete."""
        tally = FileTally()
        self._result.tallies[number] = tally
        skipped_before = self._skips.total()
        selection = self._task.selection
        has_model = self._task.encoder.model != NO_MODEL
        self._builder.start_file(number, source)
        with source.skipping_if_unreadable(self._skips):
            items = self._counted(source.read(selection.dialect), tally, heartbeat)
            items = documents.register(
                items, number, source, selection.corpus, self._enter_document
            )
            for record, usages in selection.screen(source, self._skips, items):
                if self._builder.is_full:
                    self._write_chunk()
                    self._builder.start_file(number, source)
                if usages is None and has_model:  # as for each sentence of raw text
                    self._builder.add(record, None, None)
                else:
                    self._add_record(source, record, usages, tally)
            tally.finish(skipped=self._skips.total() - skipped_before)

    def finish(self) -> None:
        """Write what is left."""
        self._write_chunk()
        self._result.encoder = self._policy.encoder

    def _add_record(
        self, source: Source, record: Record, usages: list[Taken] | None, tally: FileTally
    ) -> None:
        tally.lists_usages |= bool(record.spans) and source.format.lists_usages
        if usages == []:
            if not (record.spans and source.format.lists_usages):
                self._builder.add(record, usages, None)  # as running words, and as context
            return
        vector, fault = self._policy.admit(source, record)
        if fault:
            for _ in self._task.selection.usages_in(record, usages):
                self._skips.add(fault, source.name, record.line)
            return
        if usages and record.spans:
            spans, _, pos = usages[0]
            tally.check_legible(record.text, spans)
            if record.marked_word and record.marked_word in self._task.snapshot.vocabulary:
                # Or the word would be split between two spellings.
                usages = [(spans, record.marked_word, pos)]
        self._builder.add(record, usages, vector)

    def _counted(self, items: Items, tally: FileTally, heartbeat: Callable[[], None]) -> Items:
        for item in items:
            tally.records += 1
            if tally.records % _RECORDS_PER_HEARTBEAT == 0:
                heartbeat()
            if isinstance(item, Skip):
                self._builder.note_gap()
            yield item

    def _enter_document(self, document: documents.Document) -> None:
        self._builder.documents.append(document)

    def _stored_spelling(self, word: str) -> str:
        if not self._task.has_older_words:
            return word
        return self._task.snapshot.vocabulary.stored_spelling(word)

    def _write_chunk(self) -> None:
        chunks = self._result.chunks
        chunks.append(self._builder.write(Path(f"{self._stem}-{len(chunks)}")))
        self._builder = ChunkBuilder(self._task.selection, self._stored_spelling)


class _NoteFile(SkipTally):
    """A tally that writes down each entry, since a file may have millions of bad rows."""

    def __init__(self, file: IO[str], *, strict: bool) -> None:
        super().__init__(strict=strict)
        self._file = file

    def note(self, kind: Kind, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        """Write the entry as a line of JSON."""
        print(json.dumps([kind, reason, file, line, detail]), file=self._file)


@contextmanager
def _holding_warnings(warnings: list[str]) -> Iterator[None]:
    """Collect what this thread's readers warn of."""
    thread = threading.get_ident()

    class Holder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                warnings.append(record.getMessage())

    holder = Holder(logging.WARNING)
    logger = logging.getLogger("polyseme")
    logger.addHandler(holder)
    try:
        yield
    finally:
        logger.removeHandler(holder)
