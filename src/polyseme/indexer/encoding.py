"""The job of `encode`, and the long step of `index`: encoding units and committing them."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from polyseme.encoder.base import NO_PIECES, unknown_targets_warning
from polyseme.encoder.factory import warn_once
from polyseme.errors import option
from polyseme.indexer.choosing import Choice, Chosen, choose
from polyseme.indexer.plan import UNIT_CHARACTERS, GivenVectors, Plan
from polyseme.indexer.tasks import UnitEncoder
from polyseme.readers.records import SkipTally
from polyseme.results.store import EncodeResult
from polyseme.runtime.executor import ClusterExecutor, Executor, LocalExecutor, count_cores
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import release_freed_memory
from polyseme.store.lines import unencoded_with_ids
from polyseme.store.manifest import ViewSpec
from polyseme.store.segments import merge_small_segments, without_rows
from polyseme.store.tables import places_in, take_or_null
from polyseme.store.text import stored_rows, text_of
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted, format_bytes, format_seconds
from polyseme.types import Device, Mask, Vectors

log = logging.getLogger(__name__)

_CORES_PER_UNIT = 8  # one batch does not keep more cores than this busy
_UNITS_PER_GPU = 2  # one is read or written while the other has the GPU

# Rough figures, for the estimate only.
_BYTES_PER_ROW = 14
_BYTES_PER_CHARACTER = 0.4
_IMPORTED_CHARACTERS_PER_SECOND = 1e6


@dataclass(kw_only=True)
class EncodeJob:
    """Gives usages of the stored text their vectors, or says what that would take.

    Attributes:
        writer: The store's.
        executor: Where the tasks run.
        device: Where the model does.
        progress: Shows how far the job is.
        skips: Collects what is left out or odd.
        dry_run: Whether to encode nothing.
        views: Those that a dry run reckons with, if not the store's.
        fit_views: Stages a new store's views, given the vectors of a first sample.
        given: The vectors that came with the input.
    """

    writer: Writer
    executor: Executor
    device: Device
    progress: Progress
    skips: SkipTally
    dry_run: bool = False
    views: tuple[ViewSpec, ...] | None = None
    fit_views: Callable[[Vectors], None] | None = None
    given: GivenVectors | None = None

    def run(self, choice: Choice, scope: Mask, *, is_for_store: bool) -> EncodeResult:
        """Encode what is chosen among the passages that `scope` marks.

        A choice that `is_for_store` says from now on which words scans read, and how many lines.
        """
        writer = self.writer
        chosen = choose(writer.snapshot(), choice, scope, self.given)
        if is_for_store and not choice.is_everything:
            if choice.draw == writer.manifest.draw and not self.dry_run:
                self._stage_without_displaced(chosen)
            writer.stage(is_selective=True, draw=choice.draw or writer.manifest.draw)
        result = self.encode(chosen.plan)
        if choice.is_everything and chosen.plan.is_complete:
            self._stage_as_encoded(scope)
        return replace(result, over_cap=chosen.left_out, strata=chosen.strata)

    def encode(self, plan: Plan | None) -> EncodeResult:
        """Encode and commit a plan, if there is one."""
        before = len(self.writer.snapshot())
        result = EncodeResult(added=0, usages=before)
        if self.dry_run:
            result = replace(result, dry_run=True, estimated_seconds=0.0, estimated_bytes=0)
        if plan is None or not plan.usages:
            return result
        release_freed_memory()
        step = EncodingStep(self.writer, plan, self.executor, self.device, self.progress)
        if self.dry_run:
            seconds, size = step.estimate(self.views or self.writer.manifest.views)
            result = replace(result, estimated_seconds=seconds, estimated_bytes=size)
            return replace(result, added=plan.usages, usages=before + plan.usages)
        if self.fit_views:
            self.fit_views(step.encode_sample())
            self.fit_views = None
        unknown = step.run(self.skips)
        after = len(self.writer.snapshot())
        return EncodeResult(added=after - before, usages=after, unknown=unknown)

    def encode_ids(self, ids: Sequence[str]) -> None:
        """Encode the usages with these ids that have no vector."""
        snapshot = self.writer.snapshot()
        plan = Plan(text_of(snapshot), self.given)
        plan.add(unencoded_with_ids(snapshot, ids))
        self.encode(plan)

    def _stage_without_displaced(self, chosen: Chosen) -> None:
        """Keep a sample to its size, but for the usages that have a label or a tag."""
        snapshot = self.writer.snapshot()
        senses = snapshot.table(chosen.displaced, ["sense", "tag"])
        # A sense that a file gave stays in the index, and so is no work to keep.
        text = text_of(snapshot)
        given = text.having("sense")
        places = places_in(chosen.displaced, stored_rows(snapshot, text, given))
        of_files = take_or_null(given, places)["sense"].fill_null("")
        is_plain = pc.and_(
            pc.equal(senses["sense"].fill_null(""), of_files), senses["tag"].is_null()
        )
        if len(rows := chosen.displaced[np.asarray(is_plain, np.bool_)]):
            volumes = (replace(own, is_encoded=False) for own in snapshot.manifest.volumes)
            self.writer.stage(segments=without_rows(snapshot, rows), volumes=tuple(volumes))

    def _stage_as_encoded(self, scope: Mask) -> None:
        """Note which volumes need no further look."""
        text = text_of(self.writer.snapshot())
        volumes = (
            replace(own.volume, is_encoded=True) if scope[rows].all() else own.volume
            for own, rows in zip(text.volumes, text.passage_ranges(), strict=True)
        )
        self.writer.stage(volumes=tuple(volumes))


@dataclass(frozen=True)
class Parallelism:
    """How a job spreads its units over the hardware.

    Attributes:
        executor: Runs as many units at once as suits the hardware.
        torch_threads: The threads that each running unit gets. None leaves torch's own choice.
        speedup: How much faster this is than one unit at a time, given enough units.
    """

    executor: Executor
    torch_threads: int | None
    speedup: int


def choose_parallelism(connected: Executor, gpus: int = 0) -> Parallelism:
    """Decide how to encode on a cluster or else in this process, which has `gpus` working GPUs."""
    if isinstance(connected, ClusterExecutor):
        # Each worker gets a unit. Those that we started share this machine's cores equally.
        workers = connected.local_workers
        torch_threads = max(1, count_cores() // workers) if workers else None
        return Parallelism(connected, torch_threads, speedup=connected.count_threads())

    # Each of a few threads gets a unit. They share one copy of the model on each device.
    units_at_once = max(1, count_cores() // _CORES_PER_UNIT)
    torch_threads = count_cores() // units_at_once if units_at_once > 1 else None
    speedup = units_at_once
    if gpus:
        units_at_once = _UNITS_PER_GPU * gpus
        speedup = 1  # threads prepare their batches in Python, so one at a time
    if gpus > 1:
        warn_once(f"One process can't keep {gpus} GPUs busy. Use {option('workers', gpus)}.")
    # A task sets torch's threads for the thread that runs it, and the caller's must stay as it is.
    executor = LocalExecutor(units_at_once, use_calling_thread=False)
    return Parallelism(executor, torch_threads, speedup)


class EncodingStep:
    """The encoding of a plan's units. Making it loads the model, and times it."""

    def __init__(
        self, writer: Writer, plan: Plan, connected: Executor, device: Device, progress: Progress
    ) -> None:
        self._writer = writer
        self._plan = plan
        self._progress = progress
        self._characters = plan.count_characters()
        self._parallelism = choose_parallelism(connected)
        threads = self._parallelism.torch_threads
        spec = writer.manifest.encoder
        self._encoder = UnitEncoder(writer.root.resolve(), spec, (), device, threads)
        self._characters_per_second = _IMPORTED_CHARACTERS_PER_SECOND
        if plan.needs_model:
            progress.say_once(f"Loading {spec.model}")
            first = islice(plan.units(spec.axes), 1)
            try_out = partial(self._encoder.try_out, job_characters=self._characters)
            [trial] = self._parallelism.executor.map(try_out, first)
            warn_once(trial.warning)
            self._parallelism = choose_parallelism(connected, trial.gpus)
            self._encoder = replace(self._encoder, spec=trial.spec)
            self._characters_per_second = trial.characters_per_second
            writer.stage(encoder=trial.spec)  # with the precision that `auto` chose

    def estimate(self, views: tuple[ViewSpec, ...]) -> tuple[float, int]:
        """Return the seconds and the bytes that encoding will take in a store with these views."""
        units = math.ceil(self._characters / UNIT_CHARACTERS)
        speed = self._characters_per_second * min(self._parallelism.speedup, units)
        vector_bytes = sum(view.bytes_per_vector for view in views if not view.masks)
        size = self._plan.usages * (_BYTES_PER_ROW + vector_bytes)
        return self._characters / speed, size + round(self._characters * _BYTES_PER_CHARACTER)

    def encode_sample(self) -> Vectors:
        """Return the vectors of about a unit's worth of usages, from all over the plan."""
        sample = self._plan.spread_sample(self._encoder.spec.axes, self._characters)
        self._progress.say("Encoding a first sample, to fit the axes on")
        [vectors] = self._parallelism.executor.map(self._encoder.vectors_of, [sample])
        return vectors

    def run(self, skips: SkipTally, *, merge: bool = True) -> int:
        """Encode and commit each unit. Return how many of the targets the model does not know."""
        writer = self._writer
        encoder = replace(self._encoder, views=writer.manifest.views)
        seconds, size = self.estimate(encoder.views)
        work = "Encoding" if self._plan.needs_model else "Storing"
        self._progress.say(
            f"{work} {counted(self._plan.usages)}: about {format_seconds(seconds)} and "
            f"{format_bytes(size)} of disk"
        )
        units = self._plan.units(encoder.spec.axes)
        unknown = Counter[str]()
        with (
            self._progress.bar(work, self._plan.usages) as advance,
            closing(self._parallelism.executor) as executor,
        ):
            # In their order, so that the store does not depend on timing. Workers can't reach the
            # progress bar, so with them it moves by whole units.
            is_here = not isinstance(executor, ClusterExecutor)
            task = partial(encoder.encode, advance=advance if is_here else None)
            for encoded in executor.map(task, units):
                unknown.update(encoded.unknown)
                for file, line in encoded.without_pieces:
                    skips.add(NO_PIECES, file, line)
                if encoded.segment:
                    advance(0 if is_here else encoded.segment.rows)
                    writer.commit(segments=(*writer.manifest.segments, encoded.segment))
                    if merge:
                        merge_small_segments(writer, Progress(shown=False), more_to_come=True)
        if merge:
            merge_small_segments(writer, self._progress, more_to_come=False)
        if unknown:
            commonest = (word for word, _ in unknown.most_common())
            log.warning("%s", unknown_targets_warning(unknown.total(), commonest))
        return unknown.total()
