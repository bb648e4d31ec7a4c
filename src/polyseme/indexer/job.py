"""The indexing job: choose the files, read them into a plan, encode it, and record what is done."""

import logging
from collections.abc import Callable, Iterator, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, listing
from polyseme.indexer.chunks import State
from polyseme.indexer.plan import Plan
from polyseme.indexer.preparation import Preparation, Request
from polyseme.indexer.replacing import warn_of_lost_labels
from polyseme.indexer.report import Report, Summary
from polyseme.readers.prose.cleaning import warn_if_unsegmented
from polyseme.readers.records import SkipTally
from polyseme.results.store import IndexResult
from polyseme.runtime.executor import Executor, connect
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import release_freed_memory
from polyseme.store import readings
from polyseme.store.annotations import stage_annotations
from polyseme.store.manifest import ViewSpec
from polyseme.store.readings import Counted, Recount
from polyseme.store.segments import SourceAndCorpus, merge_small_segments
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import PASSAGES, distinct_tuples, joined_keys, metadata_fields
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.text.targets import Targets
from polyseme.text.words import loose_key
from polyseme.types import Device, Mask, Vectors

if TYPE_CHECKING:
    from polyseme.indexer.encoding import EncodingStep

log = logging.getLogger(__name__)

_ORIGIN = ["source", "corpus"]


def stage_forgetting(writer: Writer, outdated: Set[SourceAndCorpus]) -> None:
    """Have the next commit drop the counts of files that have since changed."""
    _stage_without(writer, outdated, recount=None)


def stage_counts(writer: Writer, plan: Plan, targets: Targets | None, left_out: Set[str]) -> None:
    """Have the next commit keep the counts of the plan's files, but for those with these keys.

    A file that was counted before, for other targets, keeps the counts of those.
    """
    numbers = _countable(plan, left_out)
    if not numbers:
        return
    words = None if targets is None else set(targets.word_of_form.values())
    if writer.manifest.readings:
        origins: set[SourceAndCorpus] = set()
        for passages in plan.passages():
            own = passages.filter(np.isin(passages["input"].to_numpy(), numbers))
            origins |= distinct_tuples(own.select(_ORIGIN))
        _stage_without(writer, origins, Recount(plan.word_counts.keys(), words))
    more = readings.with_more(writer.root, writer.manifest.readings, _pieces(plan, numbers), words)
    writer.stage(readings=tuple(more))


def _countable(plan: Plan, left_out: Set[str]) -> list[int]:
    """Return the numbers of the sound files of running text. A copy in the input counts once."""
    used = plan.sources_used()
    first_with_key: dict[str, int] = {}
    for number, source in enumerate(plan.sources):
        tally = plan.tallies[source]
        is_sound = tally.is_barren or (tally.is_complete and source.key in used)
        if is_sound and not tally.lists_usages and source.key not in left_out:
            first_with_key.setdefault(source.key, number)
    return list(first_with_key.values())


def _pieces(plan: Plan, numbers: list[int]) -> Iterator[Counted]:
    for chunk in plan.chunks:
        passages = chunk.read("passages")
        stays = np.isin(passages["input"].to_numpy(), numbers)
        columns = [*PASSAGES.names, *metadata_fields(passages.column_names)]
        yield Counted(passages.select(columns), chunk.read("counts")).only(stays)


def _stage_without(writer: Writer, origins: Set[SourceAndCorpus], recount: Recount | None) -> None:
    if not origins:
        return
    gone = joined_keys(pa.table(list(zip(*origins, strict=True)), names=_ORIGIN), _ORIGIN)

    def goes(passages: pa.Table) -> Mask:
        return np.asarray(pc.is_in(joined_keys(passages, _ORIGIN), gone), np.bool_)

    kept = readings.without(writer.root, writer.manifest.readings, goes, recount)
    writer.stage(readings=tuple(kept))


def review_outcome(
    steps: Preparation, added: int, skips: SkipTally, report: str | None
) -> set[str]:
    """Warn of what a job has found, and return the keys of the files that it used.

    Raises:
        InputError: If all of the input was read, and has no usage that is sound.
    """
    plan = steps.plan
    passed_over = plan.count(State.OVER_CAP, State.STORED, State.STORED_WITH_OTHER_SENSE)
    if not added and not passed_over:
        if steps.reads_all:
            raise _nothing_to_add(steps, skips, report)
        return set()
    if count := plan.count(State.STORED_WITH_OTHER_SENSE):
        log.warning(
            "%s %s already stored with another sense or none. `polyseme label` sets their senses.",
            counted(count),
            "is" if count == 1 else "are",
        )
    review_words(steps)
    return plan.sources_used()


def review_words(steps: Preparation) -> None:
    """Warn of words that are mere characters, or of targets that the whole input lacks."""
    plan = steps.plan
    targets = steps.selection.targets
    if targets is None:
        if not any(chunk.has_marked for chunk in plan.chunks):
            warn_if_unsegmented(plan.word_counts)
    elif steps.reads_all:
        found = {loose_key(word) for word in plan.word_counts}
        wanted = dict.fromkeys(targets.word_of_form.values())
        if absent := [word for word in wanted if loose_key(word) not in found]:
            log.warning("%d of the targets never occur: %s.", len(absent), listing(absent))


def _nothing_to_add(steps: Preparation, skips: SkipTally, report: str | None) -> InputError:
    if skips.total():
        return InputError(
            f"Nothing was added, as every usage was skipped: {skips}. {report} lists them."
        )
    wanted = "none of the targets" if steps.selection.targets else "no usages"
    return InputError(f"Nothing was added: the input holds {wanted}.")


@dataclass(frozen=True)
class Placement:
    """Where a job runs: on which device, and on a new cluster, an existing one, or neither."""

    device: Device = "auto"
    workers: int | None = None
    scheduler: str | None = None


@dataclass
class IndexJob:
    """One run of `index`.

    Attributes:
        request: What to take in.
        placement: Where to read and encode it.
        progress: Shows how far the job is.
        skips: Collects what is left out or odd.
    """

    request: Request
    placement: Placement
    progress: Progress
    skips: Report

    def run(self, writer: Writer, fit_views: Callable[[Vectors], None] | None) -> IndexResult:
        """Add those usages of the inputs that the store does not have yet.

        `fit_views` stages a new store's views, given the vectors of a first sample.
        """
        original = writer.snapshot()
        steps = Preparation(self.request, original, self.skips, self.progress)
        plan = steps.plan
        with self._connect(writer.root, plan) as executor:
            summary = steps.read(writer.scratch, executor)
            steps.refuse_empty_strata(summary)
            self._stage_changes_to_stored(writer, steps)
            kept = writer.snapshot()
            steps.decide(kept, executor)
            steps.replacement.refuse_if_broken(plan, self.skips)
            self._stage_counts(writer, steps)
            unknown = 0
            if encoding := self._encoding(writer.root, plan, executor):
                if fit_views:
                    writer.stage(encoder=encoding.spec)
                    fit_views(encoding.encode_sample())
                unknown = encoding.run(writer, steps.ledger, self.skips)

        final = writer.snapshot()
        added = len(final) - len(kept)
        report = self.skips.save(writer.root, has_dates=bool(final.counts("years")))
        used_keys = review_outcome(steps, added, self.skips, report)
        self._record_finished(writer, steps, used_keys)
        warn_of_lost_labels(original, kept)
        merge_small_segments(writer, self.progress, more_to_come=False)
        result = self._result(plan, summary, added, len(final))
        return replace(result, replaced=len(original) - len(kept), report=report, unknown=unknown)

    def rehearse(
        self, snapshot: Snapshot, views: tuple[ViewSpec, ...], scratch: Path
    ) -> IndexResult:
        """Say what `run` would add to a store with these views, and write only to `scratch`."""
        steps = Preparation(self.request, snapshot, self.skips, self.progress)
        plan = steps.plan
        # The workers of a cluster can't be expected to see a temporary folder.
        on_this_machine = replace(self, placement=replace(self.placement, scheduler=None))
        with on_this_machine._connect(scratch, plan) as executor:
            summary = steps.read(scratch, executor)
            steps.decide(snapshot, executor)
            encoding = self._encoding(scratch, plan, executor)
            seconds, size = encoding.estimate(views) if encoding else (0.0, 0)
        review_words(steps)
        added = plan.count(State.NEW)
        result = self._result(plan, summary, added, len(snapshot) + added)
        return replace(result, dry_run=True, estimated_seconds=seconds, estimated_bytes=size)

    def _connect(self, folder: Path, plan: Plan) -> AbstractContextManager[Executor]:
        place = self.placement if plan.sources else Placement()  # or there is nothing to share
        return connect(folder.resolve(), place.workers, place.scheduler)

    def _encoding(self, root: Path, plan: Plan, executor: Executor) -> "EncodingStep | None":
        units = plan.units()
        if not units:
            return None
        from polyseme.indexer.encoding import EncodingStep  # imports Dask

        release_freed_memory()
        return EncodingStep(root, plan, units, executor, self.placement.device, self.progress)

    def _stage_changes_to_stored(self, writer: Writer, steps: Preparation) -> None:
        """Have the first commit drop the files' old versions, and annotate what stays."""
        steps.replacement.stage_removal(writer)
        old_barren = steps.ledger.drop_outdated_barren(steps.inputs)
        stage_forgetting(writer, steps.replacement.outdated_counts | old_barren)
        if len(steps.annotations) and (changed := stage_annotations(writer, steps.annotations)):
            log.warning("The metadata table changes %s that the store had.", counted(changed))

    def _stage_counts(self, writer: Writer, steps: Preparation) -> None:
        # A file of format 1 has no counts for its earlier targets, which would then seem absent.
        targets = self.request.selection.targets
        older = steps.ledger.by_older_rules(steps.plan.sources) if targets else []
        stage_counts(writer, steps.plan, targets, left_out={source.key for source in older})

    def _result(self, plan: Plan, summary: Summary, added: int, usages: int) -> IndexResult:
        return IndexResult(
            added=added,
            skipped=self.skips.total(),
            skip_reasons=self.skips.reasons(),
            over_cap=plan.count(State.OVER_CAP),
            usages=usages,
            replaced=0,
            undated=self.skips.noted["undated"],
            duplicates=self.skips.noted["duplicate"],
            report=None,
            **summary._asdict(),
        )

    def _record_finished(self, writer: Writer, steps: Preparation, used_keys: set[str]) -> None:
        """Commit which files the next run can pass over."""
        ledger = steps.ledger
        # A file whose usages were all skipped stays unrecorded, so that it can be mended.
        finished = [
            source for source in steps.inputs if source.key in used_keys or ledger.has_moved(source)
        ]
        barren = [source for source, tally in steps.plan.tallies.items() if tally.is_barren]
        if finished or barren or steps.replacement.old_keys:
            ledger.note_barren(barren)
            writer.commit(sources=ledger.write(finished, finished=True))
