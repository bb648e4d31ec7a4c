"""The work that Dask runs. A task gets paths and ranges, and loads the model once a process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from polyseme.encoder.base import Encoded, Encoder
from polyseme.encoder.factory import load_encoder
from polyseme.indexer.plan import Unit
from polyseme.runtime.executor import worker_number
from polyseme.store.manifest import Segment, ViewSpec
from polyseme.store.segment import write_segment
from polyseme.types import Device, EncoderSpec, Target

_TRIAL_CHARACTERS_PER_THREAD = 4000  # about one int8 batch, and fewer would leave cores idle


@dataclass(frozen=True)
class Trial:
    encoder: EncoderSpec
    characters_per_second: float
    gpus: int
    warning: str | None  # for the process that the user sees, and only once for all workers


@dataclass(frozen=True)
class Outcome:
    segment: Segment | None
    without_pieces: list[tuple[str, int]]  # files and lines


@dataclass(frozen=True)
class Work:
    root: Path
    encoder: EncoderSpec
    views: tuple[ViewSpec, ...]
    device: Device
    threads: int | None  # None leaves torch's own choice

    def try_out(self, unit: Unit) -> Trial:
        """Load the model and time it on a few sentences, before anything is committed."""
        from polyseme.encoder.hardware.gpus import gpu_warning, working_gpus
        from polyseme.encoder.hardware.threads import count_threads

        encoder, targets = self._encoder(None), _targets(unit.read())
        sample = _typical_sentences(targets, _TRIAL_CHARACTERS_PER_THREAD * count_threads())
        encoder.encode(sample)  # the first batch of each shape is slow
        start = time.perf_counter()
        encoder.encode(sample)
        seconds = time.perf_counter() - start
        characters = sum(len(target.text) for target in sample)
        gpus = len(working_gpus(self.device))
        return Trial(encoder.spec, characters / seconds, gpus, gpu_warning(self.device))

    def encode(
        self, unit: Unit, advance: Callable[[int], None] | None = None, lane: int | None = None
    ) -> Outcome:
        usages = unit.read()
        vectors, found = self._vectors(usages, advance, lane)
        lost = [(row["file"], row["line"]) for row in usages.filter(~found).to_pylist()]
        if not found.any():
            return Outcome(None, lost)
        segment = write_segment(self.root, usages.filter(found), vectors[found], self.views)
        return Outcome(segment, lost)

    def _vectors(
        self, usages: pa.Table, advance: Callable[[int], None] | None, lane: int | None
    ) -> Encoded:
        given = usages["vector"].is_valid().to_numpy()
        vectors, found = np.empty((len(usages), self.encoder.axes), np.float32), given.copy()
        stored = b"".join(usages["vector"].drop_null().to_pylist())
        vectors[given] = np.frombuffer(stored, np.float16).reshape(-1, self.encoder.axes)
        if advance:
            advance(int(given.sum()))
        if not given.all():
            vectors[~given], found[~given] = self._encoder(lane).encode(
                _targets(usages.filter(~given)), advance
            )
        return Encoded(vectors, found)

    def _encoder(self, lane: int | None) -> Encoder:
        from polyseme.encoder.hardware.threads import keep_freed_memory, use_threads

        keep_freed_memory()
        if self.threads:
            use_threads(self.threads)
        if lane is None:
            lane = worker_number()
        return load_encoder(self.encoder, self.device, lane, quiet=True)


def _targets(usages: pa.Table) -> list[Target]:
    coded = usages["text"].combine_chunks()
    texts = coded.dictionary.to_pylist()
    columns = (
        column.to_pylist() for column in (coded.indices, *usages.select(["start", "end", "spans"]))
    )
    return [
        Target(texts[number], tuple(map(tuple, spans or [(start, end)])))
        for number, start, end, spans in zip(*columns, strict=True)
    ]


def _typical_sentences(targets: list[Target], characters: int) -> list[Target]:
    """Sentences of middling and like length, as the batches of a whole unit are."""
    distinct = sorted({t.text: t for t in targets}.values(), key=lambda target: len(target.text))
    upper_half = distinct[len(distinct) // 2 :]
    return upper_half[: 1 + characters // len(upper_half[0].text)]
