"""Reading a job's files into drafts of volumes, in tasks, with any vectors that they bring."""

import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from polyseme.errors import InputError, option
from polyseme.files import sync
from polyseme.indexer.drafts import Drafter
from polyseme.indexer.files import File, Standing
from polyseme.readers.corpora.usage_files import USAGE_FILE, has_vector_column
from polyseme.readers.records import Dialect, Items, Kind, Run, Skip, SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source
from polyseme.runtime.executor import (
    ClusterExecutor,
    Executor,
    LocalExecutor,
    ProcessExecutor,
    count_cores,
)
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import FULL, Volume
from polyseme.store.space import ExportOrigin
from polyseme.store.writer import Writer
from polyseme.types import NO_MODEL, ORIGIN_KEY, EncoderSpec

log = logging.getLogger(__name__)

# A batch ends at this size on disk, whatever the number of workers. A file is never divided.
BATCH_BYTES = 7_000_000
# Parsing holds Python's lock. One thread parses while the other works on columns.
_READING_THREADS = 2
_BYTES_PER_PROCESS = 12_000_000  # which repay the second that one takes to start
_MOST_PROCESSES = 6  # of 400 MB each
_RECORDS_PER_HEARTBEAT = 1000

Draft = tuple[Volume, Path | None]  # with the array of the vectors that came with it


def read_files(
    writer: Writer,
    files: Sequence[File],
    selection: Selection,
    executor: Executor,
    skips: SkipTally,
    progress: Progress,
) -> list[Draft]:
    """Read files into drafts. One that turns out to be unreadable is kept as it is stored."""
    sources = {file.order: file.source for file in files if file.source}
    if not sources:
        return []
    paths = [source.path.absolute() for source in sources.values()]
    size = sum(path.stat().st_size for path in paths)
    if not (isinstance(executor, ClusterExecutor) and executor.sees(paths)):
        processes = min(count_cores(), _MOST_PROCESSES, len(paths), size // _BYTES_PER_PROCESS)
        executor = ProcessExecutor(processes) if processes > 1 else LocalExecutor(_READING_THREADS)
    on_workers = not isinstance(executor, LocalExecutor)
    batches = _in_batches(sources, for_workers=on_workers)
    by_order = {file.order: file for file in files}
    drafts = []
    with closing(executor), progress.bar("Reading", size) as advance:

        def heartbeat() -> None:
            checkpoint()
            advance(0)

        while batches:
            manifest = writer.manifest
            reader = BatchReader(
                root=writer.root.resolve(),
                scratch=writer.scratch.resolve(),
                selection=selection,
                language=manifest.language,
                encoder=manifest.encoder,
                strict=skips.strict,
                on_worker=on_workers,
            )
            task = reader.read if on_workers else partial(reader.read, heartbeat=heartbeat)
            # All tasks must agree on the length of a vector, so they wait until one is known.
            count = len(batches) if manifest.encoder.axes else 1
            results = executor.map(task, batches[:count])
            for batch, result in zip(batches[:count], results, strict=True):
                result.report(skips)
                drafts += result.drafts
                for order in batch.sources:
                    by_order[order].skipped = result.skipped.get(order, 0)
                    if order not in result.skipped:
                        by_order[order].standing = Standing.KEPT
                if result.encoder.axes != writer.manifest.encoder.axes:
                    views = tuple(
                        replace(view, axes=result.encoder.axes) for view in manifest.views
                    )
                    writer.stage(encoder=result.encoder, views=views)
                advance(batch.bytes)
            batches = batches[count:]
    return drafts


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
    return source.format is USAGE_FILE and has_vector_column(source.path, dialect)


class VectorPolicy:
    """The rules for which given vectors a store takes.

    Attributes:
        encoder: The store's encoder. One without a model learns its axes from the first vector.
    """

    def __init__(self, encoder: EncoderSpec) -> None:
        self.encoder = encoder
        self._trusted: dict[str, bool] = {}  # by the key of a file

    def admit(self, source: Source, axes: int) -> tuple[bool, str | None]:
        """Say whether to store a vector of so many axes, or 0, and why to skip its usage.

        With neither, the usage is encoded.
        """
        has_model = self.encoder.model != NO_MODEL
        if has_model and axes and source.key not in self._trusted:
            self._trusted[source.key] = self._judge(source)
        if has_model and not (axes and self._trusted[source.key]):
            return False, None
        if not axes:
            return False, "it has no vector, and the store has no model"
        if not self.encoder.axes:
            self.encoder = replace(self.encoder, axes=axes)
        if axes != self.encoder.axes:
            reason = f"its vector has {axes} values, not {self.encoder.axes}"
            if has_model:
                reason += f" (use a new store with {option('model', NO_MODEL)})"
            return False, reason
        return True, None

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
        notes: A file that lists what was skipped or noted.
        encoder: The store's encoder. One without a model has learnt its axes from a vector.
        drafts: The text and usages.
        skipped: The number of bad records in each file that could be read to its end.
        warnings: Those that a worker has held back for the user.
        refusal: What stopped the task. It is raised in its turn, so that the first fault in the
            input is the one reported.
    """

    notes: Path
    encoder: EncoderSpec
    drafts: list[Draft] = field(default_factory=list)
    skipped: dict[int, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    refusal: InputError | None = None

    def report(self, skips: SkipTally) -> None:
        """Tell the user and the job's tally all that the task was told."""
        for warning in self.warnings:
            log.warning("%s", warning)
        if self.refusal:
            raise self.refusal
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
        root: Where the drafts go.
        scratch: Where their vectors and notes go.
        selection: How to read the files.
        language: The store's.
        encoder: Decides on the vectors that come with the files.
        strict: Whether to stop at the first bad record.
        on_worker: Whether the task runs in another process, whose warnings no user would see.
    """

    root: Path
    scratch: Path
    selection: Selection
    language: str
    encoder: EncoderSpec
    strict: bool
    on_worker: bool

    def read(self, batch: Batch, heartbeat: Callable[[], None] = checkpoint) -> ReadBatch:
        """Read the files of a batch, and call `heartbeat` now and then: a large one is slow."""
        result = ReadBatch(self.scratch / f"{min(batch.sources)}.notes", self.encoder)
        holding = _holding_warnings(result.warnings) if self.on_worker else nullcontext()
        with holding, result.notes.open("w", encoding="ascii") as notes:
            reading = _Reading(self, _NoteFile(notes, strict=self.strict), result, heartbeat)
            try:
                for number, source in batch.sources.items():
                    reading.add_file(number, source)
                reading.write_draft()
            except InputError as error:
                result.refusal = error
        sync(result.notes)
        return result


def _in_batches(sources: dict[int, Source], *, for_workers: bool) -> list[Batch]:
    """Group the files, in their order, into the batches that tasks read."""
    batches: list[Batch] = []
    for number, source in sources.items():
        if not batches or batches[-1].bytes >= BATCH_BYTES:
            batches.append(Batch())
        batches[-1].bytes += source.path.stat().st_size
        # A worker's working folder may be another.
        batches[-1].sources[number] = (
            replace(source, path=source.path.absolute()) if for_workers else source
        )
    return batches


class _Reading:
    """One task, while it runs."""

    def __init__(
        self, task: BatchReader, skips: SkipTally, result: ReadBatch, heartbeat: Callable[[], None]
    ) -> None:
        self._task = task
        self._skips = skips
        self._result = result
        self._heartbeat = heartbeat
        self._policy = VectorPolicy(task.encoder)
        self._drafter = Drafter(task.selection)

    def add_file(self, number: int, source: Source) -> None:
        """Add the file's sentences and usages."""
        skipped_before = self._skips.total()
        selection = self._task.selection
        drafter = self._drafter
        drafter.start_file(number, source)
        with source.skipping_if_unreadable(self._skips):
            items = self._single_items(source)
            for record, usages in selection.screen(source, self._skips, items):
                if drafter.is_full_before(record):
                    self.write_draft()
                axes = 0 if record.vector is None else len(record.vector)
                is_taken, fault = self._policy.admit(source, axes)
                record.vector = record.vector if is_taken else None
                if fault:
                    self._skips.add(fault, source.name, record.line)
                elif record.text:
                    drafter.add(record, usages)
            self._result.skipped[number] = self._skips.total() - skipped_before

    def write_draft(self) -> None:
        """Write what has been added."""
        task = self._task
        result = self._result
        result.encoder = self._policy.encoder
        # A model gives a text the same vector each time, so only one from elsewhere can change.
        tables, vectors = self._drafter.finish(digest_vectors=task.encoder.model == NO_MODEL)
        if tables is None:
            return
        path = None
        if vectors is not None:
            path = result.notes.with_suffix(f".{len(result.drafts)}.npy")
            np.save(path, vectors)
            sync(path)
        result.drafts.append((tables.write(task.root, task.language), path))

    def _single_items(self, source: Source) -> Items:
        """Yield the file's records and skips, and add the runs of usages between them."""
        for count, item in enumerate(source.read(self._task.selection.dialect, runs=True), 1):
            if isinstance(item, Run):
                self._add_run(source, item)
                continue
            if count % _RECORDS_PER_HEARTBEAT == 0:
                self._heartbeat()
            if isinstance(item, Skip):
                self._drafter.note_gap()
            yield item

    def _add_run(self, source: Source, run: Run) -> None:
        self._heartbeat()
        if self._drafter.is_full_before():
            self.write_draft()
        axes = 0 if run.vectors is None else run.vectors.shape[1]
        is_taken, fault = self._policy.admit(source, axes)
        if fault:
            for line in run.usages["line"].to_pylist():
                self._skips.add(fault, source.name, line)
        else:
            self._drafter.add_run(run if is_taken else run._replace(vectors=None))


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
