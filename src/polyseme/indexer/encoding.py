"""The long step of an indexing job: encoding the plan's units, and committing them in order."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from polyseme.encoder.base import NO_PIECES
from polyseme.encoder.factory import warn_once
from polyseme.indexer.ledger import Ledger
from polyseme.indexer.parallelism import choose_parallelism
from polyseme.indexer.plan import Plan
from polyseme.indexer.tasks import EncodedUnit, UnitEncoder
from polyseme.indexer.units import Unit
from polyseme.readers.skips import SkipTally
from polyseme.runtime.executor import ClusterExecutor, Executor
from polyseme.runtime.progress import Advance, Progress
from polyseme.store.compaction import merge_small_segments
from polyseme.store.files import Part
from polyseme.store.manifest import FULL, ViewSpec
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted, format_bytes, format_seconds
from polyseme.types import Device

# Rough figures, for the estimate only.
_BYTES_PER_ROW = 12
_BYTES_PER_CHARACTER = 0.4
_IMPORTED_CHARACTERS_PER_SECOND = 1e6


@dataclass(frozen=True)
class EncodingStep:
    """The encoding of a plan's new usages into the store that `writer` holds."""

    plan: Plan
    writer: Writer
    ledger: Ledger
    skips: SkipTally
    progress: Progress
    device: Device

    def run(self, units: list[Unit], connected: Executor) -> None:
        """Try the model, say what the job will take, and then encode and commit each unit."""
        parallelism = choose_parallelism(connected)
        encoder = self._unit_encoder(parallelism.torch_threads)
        characters_per_second = _IMPORTED_CHARACTERS_PER_SECOND
        if self.plan.needs_model():
            self.progress.say(f"Loading {encoder.spec.model}")
            [trial] = parallelism.executor.map(encoder.try_out, units[:1])
            warn_once(trial.warning)
            parallelism = choose_parallelism(connected, trial.gpus)
            encoder = replace(encoder, spec=trial.spec)
            characters_per_second = trial.characters_per_second
        speedup = min(parallelism.speedup, len(units))
        self._say_estimate(units, encoder.views, characters_per_second * speedup)

        used_keys = self.plan.sources_used()
        started = [source for source in self.plan.tallies if source.key in used_keys]
        source_records = self.ledger.write(started, finished=False)
        with (
            self.progress.bar("Encoding", sum(unit.usages for unit in units)) as advance,
            closing(parallelism.executor) as executor,
        ):
            for encoded in _encode_in_order(executor, encoder, units, advance):
                self._commit(encoded, encoder, source_records)

    def _unit_encoder(self, torch_threads: int | None) -> UnitEncoder:
        spec = self.plan.vector_policy.encoder
        # A store without a model has only just learned its axes, from the first given vector.
        views = tuple(
            replace(view, axes=spec.axes) if view.name == FULL else view
            for view in self.writer.manifest.views
        )
        return UnitEncoder(self.writer.root.resolve(), spec, views, self.device, torch_threads)

    def _say_estimate(
        self, units: list[Unit], views: tuple[ViewSpec, ...], characters_per_second: float
    ) -> None:
        usages = sum(unit.usages for unit in units)
        characters = sum(unit.characters for unit in units)
        vector_bytes = sum(view.bytes_per_vector for view in views if not view.masks)
        size = usages * (_BYTES_PER_ROW + vector_bytes) + characters * _BYTES_PER_CHARACTER
        time = format_seconds(characters / characters_per_second)
        disk = format_bytes(size)
        self.progress.say(f"Encoding {counted(usages)}: about {time} and {disk} of disk")

    def _commit(self, encoded: EncodedUnit, encoder: UnitEncoder, source_records: Part) -> None:
        for file, line in encoded.without_pieces:
            self.skips.add(NO_PIECES, file, line)
        if encoded.segment is None:
            return
        self.writer.commit(
            segments=(*self.writer.manifest.segments, encoded.segment),
            encoder=encoder.spec,
            views=encoder.views,
            sources=source_records,
        )
        merge_small_segments(self.writer, Progress(shown=False), more_to_come=True)


def _encode_in_order(
    executor: Executor, encoder: UnitEncoder, units: list[Unit], advance: Advance
) -> Iterator[EncodedUnit]:
    """Yield the encoded units in their order, so that the store does not depend on timing."""
    if not isinstance(executor, ClusterExecutor):
        yield from executor.map(partial(encoder.encode, advance=advance), units)
        return
    # Workers can't reach the progress bar, so it moves by whole units.
    for unit, encoded in zip(units, executor.map(encoder.encode, units), strict=True):
        yield encoded
        advance(unit.usages)
