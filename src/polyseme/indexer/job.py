"""The indexing job: choose the files, read them into a plan, encode it, and record what is done."""

import logging
from dataclasses import dataclass

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.indexer.ledger import Ledger
from polyseme.indexer.plan import Plan, new_plan
from polyseme.indexer.plan_tables import State
from polyseme.indexer.replacing import Replacement, find_replacement, warn_of_lost_labels
from polyseme.indexer.report import Report
from polyseme.readers.discovery import Source
from polyseme.readers.selection import Selection
from polyseme.results.store import IndexResult
from polyseme.runtime.executor import connect
from polyseme.runtime.progress import Progress
from polyseme.store.compaction import merge_small_segments
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.text.words import loose_key
from polyseme.types import Device

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    """Where a job encodes: on which device, and on a new cluster, an existing one, or neither."""

    device: Device = "auto"
    workers: int | None = None
    scheduler: str | None = None


@dataclass
class IndexJob:
    """One run of `index`.

    Attributes:
        writer: Holds the store to add to.
        selection: Which usages to take from the files.
        placement: Where to encode them.
        progress: Shows how far the job is.
        skips: Collects what is left out or odd.
        replace_changed: Whether a changed file may replace its old usages.
    """

    writer: Writer
    selection: Selection
    placement: Placement
    progress: Progress
    skips: Report
    replace_changed: bool

    def run(self, inputs: list[Source]) -> IndexResult:
        """Add those usages of `inputs` that the store does not have yet."""
        writer = self.writer
        original = writer.snapshot()
        ledger = Ledger(writer, self.selection)
        replacement = find_replacement(writer, ledger, inputs, allowed=self.replace_changed)
        inputs = ledger.recognise_renamed(inputs, self.skips)
        unfinished = [source for source in inputs if not ledger.is_finished(source)]

        with new_plan(writer.scratch, self.selection, original, self.skips) as plan:
            self._read(unfinished, plan)
            replacement.stage_removal(writer)
            kept = writer.snapshot()
            plan.decide_states(kept, has_known_sources=ledger.knows_any(unfinished))
            replacement.refuse_if_broken(plan, self.skips)
            self._encode(plan, ledger)

            final = writer.snapshot()
            added = len(final) - len(kept)
            over_cap = plan.count(State.OVER_CAP)
            report = self.skips.save(writer.root, has_dates=bool(final.counts("years")))
            used_keys = self._review(plan, added, report, read_all=len(unfinished) == len(inputs))
            self._record_finished(inputs, used_keys, plan, ledger, replacement)

        warn_of_lost_labels(original, kept)
        merge_small_segments(writer, self.progress, more_to_come=False)
        return IndexResult(
            added=added,
            skipped=self.skips.total(),
            skip_reasons=self.skips.reasons(),
            over_cap=over_cap,
            usages=len(final),
            replaced=len(original) - len(kept),
            undated=self.skips.noted["undated"],
            duplicates=self.skips.noted["duplicate"],
            report=report,
        )

    def _read(self, sources: list[Source], plan: Plan) -> None:
        with self.progress.bar("Reading", len(sources)) as advance:
            for source in sources:
                plan.add(source, heartbeat=lambda: advance(0))
                advance(1)

    def _encode(self, plan: Plan, ledger: Ledger) -> None:
        units = plan.units()
        if not units:
            return
        from polyseme.indexer.encoding import EncodingStep  # imports Dask

        place = self.placement
        step = EncodingStep(plan, self.writer, ledger, self.skips, self.progress, place.device)
        with connect(self.writer.root.resolve(), place.workers, place.scheduler) as executor:
            step.run(units, executor)

    def _review(self, plan: Plan, added: int, report: str | None, *, read_all: bool) -> set[str]:
        """Tell the user what is amiss with the outcome, and return the keys of the files used.

        `read_all` says that no input was passed over as finished, so the plan has all of it.
        """
        passed_over = plan.count(State.OVER_CAP, State.STORED, State.STORED_WITH_OTHER_SENSE)
        if not added and not passed_over:
            if read_all:
                raise self._nothing_to_add(report)
            return set()
        self._warn_of_other_senses(plan)
        if read_all:
            self._warn_of_absent_targets(plan)
        return plan.sources_used()

    def _record_finished(
        self,
        inputs: list[Source],
        used_keys: set[str],
        plan: Plan,
        ledger: Ledger,
        replacement: Replacement,
    ) -> None:
        """Commit which files the next run can pass over."""
        # A file whose usages were all skipped stays unrecorded, so that it can be mended.
        finished = [
            source for source in inputs if source.key in used_keys or ledger.has_moved(source)
        ]
        barren = [source for source, tally in plan.tallies.items() if tally.is_barren]
        if finished or barren or replacement.old_keys:
            ledger.note_barren(barren)
            self.writer.commit(sources=ledger.write(finished, finished=True))

    def _warn_of_other_senses(self, plan: Plan) -> None:
        count = plan.count(State.STORED_WITH_OTHER_SENSE)
        if count:
            log.warning(
                "%s %s already stored with another sense or none. "
                "`polyseme label` sets their senses.",
                counted(count),
                "is" if count == 1 else "are",
            )

    def _warn_of_absent_targets(self, plan: Plan) -> None:
        if not self.selection.targets:
            return
        found = {loose_key(word) for word in plan.words()}
        wanted = dict.fromkeys(self.selection.targets.word_of_form.values())
        absent = [word for word in wanted if loose_key(word) not in found]
        if absent:
            log.warning("%d of the targets never occur: %s.", len(absent), listing(absent))

    def _nothing_to_add(self, report: str | None) -> InputError:
        if self.skips.total():
            return InputError(
                f"Nothing was added, as every usage was skipped: {self.skips}. {report} lists them."
            )
        wanted = "none of the targets" if self.selection.targets else "no usages"
        return InputError(f"Nothing was added: the input holds {wanted}.")
