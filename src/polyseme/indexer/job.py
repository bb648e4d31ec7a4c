"""The indexing job: read, plan, estimate, encode, commit."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from polyseme.encoder.base import NO_PIECES
from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.indexer.ledger import Ledger
from polyseme.indexer.plan import Plan, State, Unit, new_plan
from polyseme.indexer.report import Report
from polyseme.indexer.tasks import Outcome, Work
from polyseme.readers.discovery import Source
from polyseme.readers.selection import Selection
from polyseme.results.store import IndexResult
from polyseme.runtime.progress import Progress
from polyseme.store.compaction import merge_small_segments
from polyseme.store.manifest import FULL, ViewSpec
from polyseme.store.removal import SourceAndCorpus, segments_without
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted, format_bytes, format_seconds
from polyseme.text.words import loose_key
from polyseme.types import Device

log = logging.getLogger(__name__)

# Rough figures, for the estimate only.
_BYTES_PER_ROW, _BYTES_PER_CHARACTER = 12, 0.4
_IMPORTED_CHARACTERS_PER_SECOND = 1e6


@dataclass(frozen=True)
class Placement:
    device: Device = "auto"
    workers: int | None = None
    scheduler: str | None = None


@dataclass
class IndexJob:
    writer: Writer
    selection: Selection
    placement: Placement
    progress: Progress
    skips: Report
    replace_changed: bool

    def run(self, inputs: list[Source]) -> IndexResult:
        writer, ledger = self.writer, Ledger(self.writer, self.selection)
        changed, outdated = self._changed(ledger, inputs)
        inputs = ledger.recognise(inputs, self.skips)
        sources = [source for source in inputs if not ledger.is_finished(source)]
        with new_plan(writer.scratch, self.selection, writer.snapshot(), self.skips) as plan:
            with self.progress.bar("Reading", len(sources)) as advance:
                for source in sources:
                    plan.add(source)
                    advance(1)
            original = writer.snapshot()
            self._drop(outdated)
            before = writer.snapshot()
            plan.settle(before, has_known_sources=ledger.knows_any(sources))
            self._judge_replacements(plan, changed, {key for key, _ in outdated})
            if units := list(plan.units()):
                self._encode(units, plan, ledger, sources)
            after = writer.snapshot()
            added, over_cap = len(after) - len(before), plan.count(State.OVER_CAP)
            report = self.skips.save(writer.root, has_dates=bool(after.counts("years")))
            # A file whose usages were all skipped stays unrecorded, so that it can be mended.
            used = set[str]()
            if added or over_cap or plan.count(State.STORED, State.STORED_WITH_OTHER_SENSE):
                used = plan.sources_used()
                self._warn(plan, whole_input=len(sources) == len(inputs))
            elif len(sources) == len(inputs):
                raise self._nothing_to_add(report)
            done = [source for source in inputs if source.key in used or ledger.has_moved(source)]
            barren = [source for source, reading in plan.readings.items() if reading.is_barren]
            if done or barren or changed:
                ledger.note_barren(barren)
                writer.commit(sources=ledger.write(done, finished=True))
        if labels := original.labelled - before.labelled:
            log.warning(
                "The older versions had %s, which went with them.", counted(labels, "label")
            )
        merge_small_segments(writer, self.progress, more_to_come=False)
        return IndexResult(
            added=added,
            skipped=self.skips.total(),
            skip_reasons=self.skips.reasons(),
            over_cap=over_cap,
            usages=len(after),
            replaced=len(original) - len(before),
            undated=self.skips.noted["undated"],
            duplicates=self.skips.noted["duplicate"],
            report=report,
        )

    def _changed(
        self, ledger: Ledger, inputs: list[Source]
    ) -> tuple[dict[Path, str], set[SourceAndCorpus]]:
        """The changed files, each with the key of its old version, and whose usages must go."""
        if not (changed := ledger.changed(inputs, to_replace=self.replace_changed)):
            return {}, set()
        if not self.replace_changed:
            names = (f"{s.path} or {s.partner.name}" if s.partner else s.path for s in changed)
            raise InputError(
                f"Changed since it was indexed: {listing(names, 3)}. --replace swaps its usages "
                "for the new ones. To keep both, index this version into another --corpus."
            )
        return {source.path: old.key for source, old in changed.items()}, ledger.forget(
            changed, inputs
        )

    def _judge_replacements(self, plan: Plan, changed: dict[Path, str], going: set[str]) -> None:
        """Refuse a broken new version of a file, while its old usages are still in the store."""
        for source, reading in plan.readings.items():
            if source.path in changed and not reading.can_replace:
                cause = f"Skipped: {str(self.skips) or 'none'}."
                if reading.illegible:
                    cause += f" Targets that hold no legible character: {reading.illegible:,}."
                raise InputError(
                    f"Nothing was replaced, as {source.path} now gives "
                    f"{counted(reading.usable)}. {cause} Mend it, or leave it out."
                )
        if not going:
            return
        # Under a cap, one file's usages may give way to another's, but not to nothing.
        giving = plan.sources_in(State.NEW, State.OVER_CAP) if plan.count(State.NEW) else set()
        paths_giving = {source.path for source in plan.readings if source.key in giving}
        for path, old_key in changed.items():
            if old_key in going and path not in paths_giving:
                raise InputError(
                    f"Nothing was replaced, as {path} now gives no usage to store: each is already "
                    "there from another file, or over the cap. Mend it, or leave it out."
                )

    def _drop(self, outdated: set[SourceAndCorpus]) -> None:
        """Only in memory, so that the old usages go with the commit of the first new ones."""
        if outdated:
            old = self.writer.snapshot()
            self.writer.stage(segments=segments_without(old, outdated))

    def _encode(self, units: list[Unit], plan: Plan, ledger: Ledger, sources: list[Source]) -> None:
        from polyseme.indexer.runners import start_runner

        writer, encoder = self.writer, plan.vectors.encoder
        views = tuple(
            replace(v, axes=encoder.axes) if v.name == FULL else v for v in writer.manifest.views
        )
        with start_runner(
            writer.root.resolve(), self.placement.workers, self.placement.scheduler
        ) as runner:
            work = Work(
                writer.root.resolve(), encoder, views, self.placement.device, runner.threads
            )
            characters_per_second = _IMPORTED_CHARACTERS_PER_SECOND
            if plan.needs_model():
                self.progress.say(f"Loading {encoder.model}")
                trial = runner.try_out(work, units[0])
                work = replace(work, encoder=trial.encoder)
                characters_per_second = trial.characters_per_second
            self._estimate(units, views, characters_per_second * min(runner.speedup, len(units)))
            used = plan.sources_used()
            started = ledger.write((s for s in sources if s.key in used), finished=False)

            def commit(outcome: Outcome) -> None:
                for file, line in outcome.without_pieces:
                    self.skips.add(NO_PIECES, file, line)
                if outcome.segment:
                    segments = (*writer.manifest.segments, outcome.segment)
                    writer.commit(
                        segments=segments, encoder=work.encoder, views=views, sources=started
                    )
                    merge_small_segments(writer, Progress(shown=False), more_to_come=True)

            with self.progress.bar("Encoding", sum(unit.usages for unit in units)) as advance:
                runner.run(work, units, commit, advance)

    def _estimate(
        self, units: list[Unit], views: tuple[ViewSpec, ...], characters_per_second: float
    ) -> None:
        usages = sum(unit.usages for unit in units)
        characters = sum(unit.characters for unit in units)
        row = _BYTES_PER_ROW + sum(v.bytes_per_vector for v in views if not v.masks)
        time = format_seconds(characters / characters_per_second)
        disk = format_bytes(usages * row + characters * _BYTES_PER_CHARACTER)
        self.progress.say(f"Encoding {counted(usages)}: about {time} and {disk} of disk")

    def _warn(self, plan: Plan, *, whole_input: bool) -> None:
        if relabelled := plan.count(State.STORED_WITH_OTHER_SENSE):
            log.warning(
                "%d usages are already stored with another sense or none. "
                "`polyseme label` sets their senses.",
                relabelled,
            )
        if self.selection.targets and whole_input:
            found = {loose_key(word) for word in plan.words()}
            wanted = dict.fromkeys(self.selection.targets.word_of_form.values())
            if absent := [word for word in wanted if loose_key(word) not in found]:
                log.warning("%d of the targets never occur: %s.", len(absent), listing(absent))

    def _nothing_to_add(self, report: str | None) -> InputError:
        if self.skips.total():
            return InputError(
                f"Nothing was added, as every usage was skipped: {self.skips}. {report} lists them."
            )
        wanted = "none of the targets" if self.selection.targets else "no usages"
        return InputError(f"Nothing was added: the input holds {wanted}.")
