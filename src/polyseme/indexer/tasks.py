"""The tasks that Dask runs on a plan's units."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa

from polyseme.encoder.base import Encoded, Encoder
from polyseme.encoder.factory import load_encoder
from polyseme.indexer.plan import Unit
from polyseme.runtime.executor import thread_number, worker_cores, worker_number
from polyseme.runtime.progress import Advance
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import Segment, ViewSpec
from polyseme.store.segments import write_segment
from polyseme.types import Device, EncoderSpec, Target, Vectors

_TRIAL_CHARACTERS_PER_THREAD = 4000  # about one int8 batch, and fewer would leave cores idle
_MOST_TRIED = 0.05  # of a job, or timing a small one would take longer than doing it


@dataclass(frozen=True)
class Trial:
    """What trying the model on a few sentences showed.

    Attributes:
        spec: The encoder as it was loaded, with the precision that `auto` chose.
        characters_per_second: The speed of one task.
        gpus: How many working GPUs the task's machine has.
        warning: Why a GPU can't be used. It is left to the process that the user sees, so that
            it comes once for all workers.
    """

    spec: EncoderSpec
    characters_per_second: float
    gpus: int
    warning: str | None


@dataclass(frozen=True)
class EncodedUnit:
    """What encoding a unit gave.

    Attributes:
        segment: Its usages, written but not yet committed. None if none of them got a vector.
        without_pieces: The file and line of each usage in which the tokenizer found nothing.
        unknown: How many usages of each word have a target that the model does not know.
    """

    segment: Segment | None
    without_pieces: list[tuple[str, int]]
    unknown: Counter[str]


@dataclass(frozen=True)
class UnitEncoder:
    """All that a task needs to turn a unit into a segment, small enough to send to a worker.

    Attributes:
        root: The store's folder.
        spec: The encoder to load.
        views: The views for which a segment gets vectors.
        device: Where the model runs.
        torch_threads: The threads for one unit. None leaves that to the worker, or to torch.
    """

    root: Path
    spec: EncoderSpec
    views: tuple[ViewSpec, ...]
    device: Device
    torch_threads: int | None

    def try_out(self, unit: Unit, job_characters: int) -> Trial:
        """Load the model and time it on a few sentences, before anything is committed."""
        from polyseme.encoder.hardware import count_threads, gpu_warning, working_gpus

        encoder = self._load_encoder()
        targets = _targets(unit.tables.usages, unit.tables.texts)
        enough = _TRIAL_CHARACTERS_PER_THREAD * count_threads()
        sample = _typical_sentences(targets, min(enough, round(job_characters * _MOST_TRIED)))
        encoder.encode(sample)  # the first batch of each shape is slow
        checkpoint()
        start = time.perf_counter()
        encoder.encode(sample)
        seconds = time.perf_counter() - start
        characters = sum(len(target.text) for target in sample)
        return Trial(
            spec=encoder.spec,
            characters_per_second=characters / seconds,
            gpus=len(working_gpus(self.device)),
            warning=gpu_warning(self.device),
        )

    def encode(self, unit: Unit, advance: Advance | None = None) -> EncodedUnit:
        """Write the unit's usages and vectors as a segment, and tell `advance` of each batch."""
        tables = unit.tables
        usages = tables.usages
        encoded = self._vectors(unit, advance)
        found = encoded.found
        dropped = usages.filter(~found).select(["file", "line"]).to_pydict()
        without_pieces = list(zip(dropped["file"], dropped["line"], strict=True))
        unknown = Counter(usages["word"].filter(encoded.unknown & found).to_pylist())
        segment = None
        if found.any():
            kept = tables._replace(usages=usages.filter(found))
            vectors = encoded.vectors if found.all() else encoded.vectors[found]
            segment = write_segment(self.root, kept, vectors, self.views)
        return EncodedUnit(segment, without_pieces, unknown)

    def vectors_of(self, unit: Unit) -> Vectors:
        """Return the vectors of the unit's usages, and write nothing."""
        encoded = self._vectors(unit, None)
        return encoded.vectors[encoded.found].astype(np.float32)

    def _vectors(self, unit: Unit, advance: Advance | None) -> Encoded:
        """Take the vectors that came with the usages, and encode the other usages."""

        def end_batch(usages: int) -> None:
            checkpoint()
            if advance:
                advance(usages)

        tables, is_given, given = unit
        usages = tables.usages
        end_batch(len(given))
        if is_given.all():  # they stay in float16, as they are stored
            return Encoded(cast(Vectors, given), is_given)
        result = Encoded(np.empty((len(usages), self.spec.axes), np.float32), is_given.copy())
        result.vectors[is_given] = given
        targets = _targets(usages.filter(~is_given), tables.texts)
        encoded = self._load_encoder().encode(targets, end_batch)
        result.vectors[~is_given] = encoded.vectors
        result.found[~is_given] = encoded.found
        result.unknown[~is_given] = encoded.unknown
        return result

    def _load_encoder(self) -> Encoder:
        """Set up this thread for encoding, and return the model on the GPU whose turn it is."""
        from polyseme.encoder.hardware import keep_freed_memory, use_threads

        keep_freed_memory()
        threads = self.torch_threads
        number = thread_number()
        if number is None:
            threads = threads or worker_cores()
            number = worker_number()
        if threads:
            use_threads(threads)
        return load_encoder(self.spec, self.device, number, quiet=True)


def _targets(usages: pa.Table, text_table: pa.Table) -> list[Target]:
    """Return each usage's sentence and spans. The usages of a sentence share one string."""
    texts = text_table["text"].to_pylist()
    columns = usages.select(["text", "start", "end", "spans"]).to_pydict()
    return [
        Target(texts[row], tuple(map(tuple, spans)) if spans else ((start, end),))
        for row, start, end, spans in zip(*columns.values(), strict=True)
    ]


def _typical_sentences(targets: list[Target], characters: int) -> list[Target]:
    """Pick about `characters` of sentences of middling and like length, as a real batch has."""
    one_per_sentence = {target.text: target for target in targets}
    by_length = sorted(one_per_sentence.values(), key=lambda target: len(target.text))
    longer_half = by_length[len(by_length) // 2 :]
    median_length = len(longer_half[0].text)
    return longer_half[: 1 + characters // median_length]
