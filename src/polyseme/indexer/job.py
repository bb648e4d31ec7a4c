"""The indexing job: choose the files, read them into a plan, encode it, and record what is done."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from polyseme.indexer.chunks import State
from polyseme.indexer.counting import stage_counts, stage_forgetting
from polyseme.indexer.plan import Plan
from polyseme.indexer.preparation import Preparation, Request
from polyseme.indexer.replacing import warn_of_lost_labels
from polyseme.indexer.report import Report
from polyseme.indexer.review import review_outcome, review_words
from polyseme.indexer.summary import Summary
from polyseme.results.store import IndexResult
from polyseme.runtime.executor import Executor, connect
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import release_freed_memory
from polyseme.store.annotations import stage_annotations
from polyseme.store.manifest import ViewSpec
from polyseme.store.segments import merge_small_segments
from polyseme.store.snapshot import Snapshot
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Device, Vectors

if TYPE_CHECKING:
    from polyseme.indexer.encoding import EncodingStep

log = logging.getLogger(__name__)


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
