"""The plan of an indexing job: its input as chunks, and what is to become of each usage.

Tasks do the work on each chunk. The job itself holds only what needs a view of the whole input:
a digest of each given id, the sample so far, and the size of each text to encode.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from polyseme.errors import option
from polyseme.indexer.chunks import ID_COLUMNS, Chunk, ChunkUsages, State
from polyseme.indexer.marking import Marker, Outcome, StoredUsages, repeated_rows, settle
from polyseme.indexer.reading import Batch, BatchReader, FileTally, ReadBatch, in_batches
from polyseme.indexer.sampling import Cap, Draw
from polyseme.indexer.tasks import Unit, cut_into_units
from polyseme.readers.records import SkipTally
from polyseme.readers.sources import Source
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.types import EncoderSpec, Mask

log = logging.getLogger(__name__)

_NO_ROWS = np.empty(0, np.int64)
_FAULTY = (State.REPEATED_ID, State.TAKEN_ID, State.OTHER_WORD)


class Plan:
    """The usages of a job's input. `read` the files, `decide_states`, and then ask for `units`.

    Attributes:
        sources: The files. Chunks know each by its place in this list.
        encoder: The store's encoder. One without a model learns its axes from the first vector.
        chunks: What the files hold, in their order.
        tallies: What each file gave.
    """

    def __init__(
        self, sources: Sequence[Source], encoder: EncoderSpec, context: int, skips: SkipTally
    ) -> None:
        """`context` is the number of sentences to keep on each side of a usage's."""
        self._context = context
        self.sources = sources
        self.encoder = encoder
        self.chunks: list[Chunk] = []
        self.tallies: dict[Source, FileTally] = {}
        self._skips = skips
        self._outcomes: list[Outcome] = []
        self._counts = Counter[tuple[int, State]]()

    @property
    def void(self) -> list[int]:
        """The numbers of the files that could not be read to their end, and so give nothing."""
        tallies = (self.tallies[source] for source in self.sources)
        return [number for number, tally in enumerate(tallies) if not tally.is_complete]

    def read(self, reader: BatchReader, executor: Executor, progress: Progress) -> None:
        """Read the files into chunks."""
        batches = in_batches(self.sources, for_workers=reader.on_worker)
        with progress.bar("Reading", sum(batch.bytes for batch in batches)) as advance:

            def heartbeat() -> None:
                checkpoint()
                advance(0)

            def read(some: list[Batch]) -> None:
                task = replace(reader, encoder=self.encoder).read
                if not reader.on_worker:
                    task = partial(task, heartbeat=heartbeat)
                for batch, result in zip(some, executor.map(task, some), strict=True):
                    self._take_in(result)
                    advance(batch.bytes)

            waiting = iter(batches)
            # All tasks must agree on the length of a vector, so they wait until one is known.
            while not self.encoder.axes and (batch := next(waiting, None)):
                read([batch])
            read(list(waiting))

    def decide_states(
        self, stored: StoredUsages, cap: Cap | None, executor: Executor, progress: Progress
    ) -> None:
        """Give each usage its `State`, and report those that are faulty."""
        void = self.void
        keys = [source.key for source in self.sources]
        repeated = repeated_rows(self.chunks, keys, void, executor)
        with_repeats = [(chunk, repeated.get(chunk, _NO_ROWS)) for chunk in self.chunks]
        draw = Draw(cap) if cap and cap.most else None
        with progress.bar("Planning", 2 * len(self.chunks)) as advance:
            marker = Marker(void, stored, cap)
            for number, candidates in enumerate(executor.map(marker.mark, with_repeats)):
                if draw and candidates:
                    draw.add(number, candidates)
                advance(1)
            drawn = [_NO_ROWS] * len(self.chunks)
            if draw and self.chunks:
                drawn = draw.finish(stored.snapshot, len(self.chunks))
            with_drawn = zip(self.chunks, drawn, strict=True)
            for outcome in executor.map(partial(settle, self._context), with_drawn):
                self._outcomes.append(outcome)
                self._counts.update(outcome.counts)
                advance(1)
        self._tally_usages()
        self._skip_faulty_usages()

    def units(self) -> list[Unit]:
        """Cut the new usages into units."""
        texts = [outcome.texts for outcome in self._outcomes]
        return cut_into_units(self.chunks, texts, self._context)

    def table_bytes(self) -> int:
        """Return about how much disk the new usages' texts and the counts of words will take."""
        return sum(outcome.table_bytes for outcome in self._outcomes)

    def count(self, *wanted: State) -> int:
        """Return how many usages are in one of these states."""
        return sum(count for (_, state), count in self._counts.items() if state in wanted)

    def needs_model(self) -> bool:
        """Return whether any new usage came without a vector."""
        return any(outcome.needs_model for outcome in self._outcomes)

    def passages(self) -> Iterator[pa.Table]:
        """Yield each chunk's passages, less those of the files that give nothing."""
        void = self.void
        for chunk in self.chunks:
            passages = chunk.read("passages")
            yield passages.filter(~np.isin(passages["input"].to_numpy(), void))

    @cached_property
    def word_counts(self) -> Mapping[str, int]:
        """The number of usages of each word that was read, whatever their state."""
        return self.count_words(lambda passages: np.ones(len(passages), np.bool_))

    def count_words(self, holds: Callable[[pa.Table], Mask]) -> Counter[str]:
        """Count them in the passages for which `holds` is true."""
        void = self.void
        totals = Counter[str]()
        for chunk in self.chunks:
            passages = chunk.read("passages")
            is_held = holds(passages) & ~np.isin(passages["input"].to_numpy(), void)
            counts = chunk.read("counts")
            counts = counts.filter(is_held[counts["passage"].to_numpy()])
            sums = counts.group_by("word").aggregate([("count", "sum")]).to_pydict()
            totals.update(dict(zip(sums["word"], sums["count_sum"], strict=True)))
        return totals

    def sources_with(self, *wanted: State) -> set[str]:
        """Return the keys of the files that have a usage in one of these states."""
        return {self.sources[number].key for number, state in self._counts if state in wanted}

    def sources_used(self) -> set[str]:
        """Return the keys of the files that have a usage which was not skipped as faulty."""
        return self.sources_with(*(state for state in State if state <= State.OVER_CAP))

    def _take_in(self, result: ReadBatch) -> None:
        for warning in result.warnings:
            log.warning("%s", warning)
        if result.refusal:
            raise result.refusal
        result.replay_notes(self._skips)
        self.encoder = result.encoder
        self.chunks += result.chunks
        for number, tally in result.tallies.items():
            self.tallies[self.sources[number]] = tally if tally.is_complete else FileTally()

    def _tally_usages(self) -> None:
        for (number, state), count in self._counts.items():
            tally = self.tallies[self.sources[number]]
            if state <= State.OVER_CAP:
                tally.usages += count
            elif state in _FAULTY:
                tally.skipped += count

    def _skip_faulty_usages(self) -> None:
        """Report the usages whose ids clash."""
        remedy = f"choose another {option('corpus')}"
        reasons = {
            State.REPEATED_ID: "an earlier usage in the input has its id",
            State.TAKEN_ID: f"another usage in the corpus has its id ({remedy})",
            State.OTHER_WORD: "it is already stored under another word",
        }
        for chunk, outcome in zip(self.chunks, self._outcomes, strict=True):
            if not any(state in _FAULTY for _, state in outcome.counts):
                continue
            states = chunk.states()
            rows = np.flatnonzero(np.isin(states, _FAULTY))
            usages = ChunkUsages(chunk, ID_COLUMNS)
            faulty = usages.table(rows, ["file", "line"]).append_column("id", usages.ids(rows))
            for state, file, line, name in zip(
                states[rows].tolist(), *faulty.to_pydict().values(), strict=True
            ):
                self._skips.add(reasons[state], file, line, f"id {name}")
