"""The two jobs: `index`, which takes in text and then encodes it, and `encode` alone."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from polyseme.errors import InputError
from polyseme.indexer.annotating import NAMES, annotate_passages, fields_from
from polyseme.indexer.choosing import Choice, Chosen, choose, stage_targets
from polyseme.indexer.copying import StoreInput
from polyseme.indexer.drafts import DOCUMENT_BITS
from polyseme.indexer.encoding import EncodingStep
from polyseme.indexer.files import Files, Standing
from polyseme.indexer.intake import Intake, take_in
from polyseme.indexer.plan import GivenVectors, Plan
from polyseme.indexer.reading import Draft, read_files
from polyseme.indexer.report import Report, Summary, summarise
from polyseme.readers.metadata import MetadataTable
from polyseme.readers.prose.cleaning import warn_if_unsegmented
from polyseme.readers.records import SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source
from polyseme.results.store import EncodeResult, IndexResult
from polyseme.runtime.executor import Executor
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import release_freed_memory
from polyseme.store.annotations import commit_senses, stage_origins
from polyseme.store.lines import unencoded, unencoded_with_ids
from polyseme.store.manifest import ViewSpec
from polyseme.store.segments import merge_volumes, without_rows
from polyseme.store.set_aside import LabelRow, set_aside_labels
from polyseme.store.tables import concatenated, overlaid, with_column, with_columns
from polyseme.store.text import NO_ROW, Text, stored_rows, text_of
from polyseme.store.volumes import GIVEN, PASSAGES, OpenVolume, Origin, as_shown
from polyseme.store.writer import Rehearsal, Writer
from polyseme.text.formatting import counted
from polyseme.types import Device, Mask, Vectors

log = logging.getLogger(__name__)

_BY_THE_TABLE = "the metadata table"


@dataclass(kw_only=True)
class EncodeJob:
    """Gives usages of the stored text their vectors. With a `Rehearsal`, it can say what that takes.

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
        if choice.is_everything and not self.dry_run:
            self._stage_as_encoded(chosen.plan, scope)
        return replace(result, over_cap=chosen.left_out, strata=chosen.strata)

    def encode(self, plan: Plan, *, merge: bool = True) -> EncodeResult:
        """Encode and commit a plan."""
        before = len(self.writer.snapshot())
        result = EncodeResult(added=0, usages=before)
        if self.dry_run:
            result = replace(result, dry_run=True, estimated_seconds=0.0, estimated_bytes=0)
        if not plan.usages:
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
        unknown = step.run(self.skips, merge=merge)
        after = len(self.writer.snapshot())
        return EncodeResult(added=after - before, usages=after, unknown=unknown)

    def encode_ids(self, ids: Sequence[str]) -> int:
        """Encode the usages with these ids that have no vector, and return how many there were."""
        snapshot = self.writer.snapshot()
        plan = Plan(text_of(snapshot), self.given)
        plan.add(unencoded_with_ids(snapshot, ids))
        return self.encode(plan).added

    def _stage_without_displaced(self, chosen: Chosen) -> None:
        """Keep a sample to its size, but for the usages that have a label or a tag."""
        snapshot = self.writer.snapshot()
        senses = snapshot.table(chosen.displaced, ["sense", "tag"])
        is_plain = pc.and_(senses["sense"].is_null(), senses["tag"].is_null())
        if len(rows := chosen.displaced[np.asarray(is_plain, np.bool_)]):
            volumes = (replace(own, is_encoded=False) for own in snapshot.manifest.volumes)
            self.writer.stage(segments=without_rows(snapshot, rows), volumes=tuple(volumes))

    def _stage_as_encoded(self, plan: Plan, scope: Mask) -> None:
        """Note which volumes need no further look. Without a model, a row may have had no vector."""
        text = text_of(self.writer.snapshot())
        is_whole = [own.all() for own in np.split(scope, text.first_passages[1:-1])]
        if plan.is_complete:
            pairs = zip(self.writer.manifest.volumes, is_whole, strict=False)
            volumes = (
                replace(own, is_encoded=own.is_encoded or bool(whole)) for own, whole in pairs
            )
            self.writer.stage(volumes=tuple(volumes))


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a user asks `index` to take in.

    Attributes:
        sources: The files.
        stores: Other stores.
        selection: How to read the files, and the targets.
        metadata: A table that says more of their documents.
        choice: Which of their usages to encode, or None for none.
        may_replace: Whether a new version may take a document's place.
        sync: Whether to remove the documents whose files have gone.
    """

    sources: Sequence[Source]
    stores: Sequence[StoreInput]
    selection: Selection
    metadata: MetadataTable | None
    choice: Choice | None
    may_replace: bool
    sync: bool


class IndexJob:
    """One run of `index`."""

    def __init__(self, request: Request, encoding: EncodeJob, skips: Report, store: Path) -> None:
        self._request = request
        self._encoding = encoding
        self._writer = encoding.writer
        self._skips = skips
        self._store = store
        inputs: list[Source | Origin] = [
            *request.sources,
            *(origin for own in request.stores for origin in own.origins),
        ]
        self._files = Files(store, text_of(self._writer.snapshot()), inputs, request.selection)

    def run(self) -> IndexResult:
        """Commit the inputs' text, and then the vectors that it lacks."""
        request = self._request
        writer = self._writer
        size_before = _bytes_of_text(writer)
        self._check_table()
        drafts = self._read()
        volumes, summary = self._describe(drafts)
        intake = take_in(
            writer,
            volumes,
            self._files,
            self._skips,
            may_replace=request.may_replace,
            sync=request.sync,
        )
        scope = self._scope(intake)
        self._refuse_if_empty(scope, intake)
        self._encoding.given = _given_vectors(drafts, volumes, intake)
        choice = self._stage_choice()
        set_aside = self._commit_text(intake)

        result = self._encode(choice, scope, intake)
        self._finish(is_everything=choice is not None and choice.is_everything)
        return self._result(
            result, summary, intake, set_aside, _bytes_of_text(writer) - size_before
        )

    def _check_table(self) -> None:
        """Refuse a metadata table that can't fit the files, before they are read."""
        table = self._request.metadata
        sources = self._request.sources
        if table is None or self._request.stores or table.check([own.name for own in sources]):
            return
        if all(source.format.is_one_document for source in sources):
            raise table.refusal(("", source.name, None) for source in sources)
        self._encoding.progress.say(
            f"No key in {table.path} names a file, so one must name the documents in them."
        )

    def _read(self) -> list[Draft]:
        request = self._request
        encoding = self._encoding
        files = self._files.with_standing(Standing.READ)
        drafts = read_files(
            self._writer,
            files,
            request.selection,
            encoding.executor,
            self._skips,
            encoding.progress,
        )
        first_input = len(request.sources)
        for store in request.stores:
            drafts += store.drafts(self._writer, first_input)
            first_input += len(store.origins)
        return drafts

    def _describe(self, drafts: list[Draft]) -> tuple[list[OpenVolume], Summary]:
        """Give the drafts' passages their numbers, files and metadata, and sum them up."""
        writer = self._writer
        opened = [OpenVolume(writer.root, volume) for volume, _ in drafts]
        tables = [volume.passages() for volume in opened]
        passages = concatenated([PASSAGES.empty_table(), *tables])
        numbers = passages["number"].to_numpy()
        inputs = numbers >> DOCUMENT_BITS
        numbers = writer.manifest.documents_numbered + np.unique(numbers, return_inverse=True)[1]
        passages = with_column(passages, "number", pa.array(numbers)).append_column(
            "input", [inputs]
        )
        passages = overlaid(passages, with_columns(passages, ["dated_by"]))

        files = self._files.inputs
        sizes = np.bincount(inputs, passages["size"].to_numpy(), len(files))
        with_vectors = inputs[
            with_columns(passages, ["vector_row"])["vector_row"].is_valid().to_numpy()
        ]
        self._stamps = {
            files[order].origin.place: files[order].origin.stamp
            for order in np.unique(with_vectors)
        }
        for file in self._files.with_standing(Standing.READ):
            if file.source:
                # A file that brings vectors is done with only once those are stored.
                stamp = "" if file.origin.place in self._stamps else file.origin.stamp
                file.origin = structs.replace(file.origin, size=int(sizes[file.order]), stamp=stamp)

        is_read = np.array([file.standing is Standing.READ for file in files], np.bool_)[inputs]
        passages = self._with_metadata(passages, is_read)
        read = self._files.with_standing(Standing.READ)
        summary = summarise(read, as_shown(passages.filter(is_read)), self._skips)
        bounds = np.cumsum([0, *map(len, tables)])
        volumes = [
            OpenVolume(writer.root, volume.with_other_passages(passages[start:end]))
            for volume, start, end in zip(opened, bounds, bounds[1:], strict=False)
        ]
        if volumes and all(own.sentences(["is_raw"])["is_raw"].to_numpy().all() for own in volumes):
            warn_if_unsegmented(Text(writer.manifest, volumes).vocabulary.counts)
        return volumes, summary

    def _with_metadata(self, passages: pa.Table, is_read: Mask) -> pa.Table:
        """Apply the table to the drafts' `passages`, and to the stored ones of the other inputs."""
        table = self._request.metadata
        if table is None:
            return passages
        text = text_of(self._writer.snapshot())
        kept = [
            origin for origin, file in self._files.stored.items() if file.standing is Standing.KEPT
        ]
        stored = text.passages([*NAMES, "number"]).filter(text.are_from(kept))
        both = pa.concat_tables([passages.select(stored.column_names).filter(is_read), stored])
        if not len(both):
            return passages
        corpora = pc.unique(text.passages(["corpus"])["corpus"]).to_pylist()
        fields, _ = fields_from(table, both, corpora, self._skips)
        if changed := annotate_passages(self._writer, stored, fields[int(is_read.sum()) :]):
            log.warning("The metadata table changes %s that the store had.", counted(changed))
        fields = fields.take(pa.array(np.cumsum(is_read) - 1, mask=~is_read))
        dated_by = pc.if_else(fields["date"].is_valid(), _BY_THE_TABLE, passages["dated_by"])
        given = fields.rename_columns([GIVEN + name for name in fields.column_names])
        return overlaid(with_column(passages, "dated_by", dated_by), given)

    def _scope(self, intake: Intake) -> Mask:
        """Mark the store's passages that the inputs stand for."""
        merge_volumes(self._writer)
        text = text_of(self._writer.snapshot())
        kept = [
            origin for origin, file in self._files.stored.items() if file.standing is Standing.KEPT
        ]
        numbers = text.passages(["number"])["number"].to_numpy()
        return np.isin(numbers, intake.numbers) | text.are_from(kept)

    def _refuse_if_empty(self, scope: Mask, intake: Intake) -> None:
        usages = text_of(self._writer.snapshot()).passages(["usages"])["usages"].to_numpy()
        if usages[scope].any() or intake.documents["removed"] or intake.is_known:
            return
        if self._skips.total():
            report = self._skips.save(self._store, has_dates=False)
            raise InputError(
                f"Nothing was added, as every usage was skipped: {self._skips}. {report} lists them."
            )
        if len(self._request.sources) > 1 or not self._files.stored:
            raise InputError("Nothing was added: the input holds no usages.")

    def _stage_choice(self) -> Choice | None:
        """Return what to encode, with the targets as the store spells them."""
        choice = self._request.choice
        targets = self._request.selection.targets
        if choice and targets:
            choice = replace(choice, words=stage_targets(self._writer, targets))
        request = self._request
        dialect = request.selection.dialect
        self._writer.record(
            "index",
            corpus=request.selection.corpus,
            metadata=request.metadata and request.metadata.path.name,
            columns=", ".join(map("=".join, dialect.columns)) or None,
            date_order=dialect.date_order,
            date_pattern=dialect.date_pattern,
            encoding=dialect.encoding,
            replace=request.may_replace,
            sync=request.sync,
            from_store=bool(request.stores),
            **(choice.described() if choice else {"text_only": True}),
        )
        return choice

    def _commit_text(self, intake: Intake) -> str | None:
        """Commit the text, once any labels that must go are safe. Return the file that has them."""
        writer = self._writer
        moved = {
            origin: structs.replace(file.origin, size=origin.size)
            for origin, file in self._files.stored.items()
            if file.standing is Standing.KEPT and origin.stamp == file.origin.stamp
        }
        stage_origins(writer, lambda origin: moved.get(origin, origin))
        path = None
        if intake.lost_labels and not isinstance(writer, Rehearsal):
            path = str(set_aside_labels(writer.root, intake.lost_labels))
            log.warning(
                "%s had lines that have changed or gone, and %s set aside in %s",
                counted(len(intake.lost_labels), "label"),
                "is" if len(intake.lost_labels) == 1 else "are",
                path,
            )
        if writer.has_staged_changes:
            writer.commit()
        return path

    def _encode(self, choice: Choice | None, scope: Mask, intake: Intake) -> EncodeResult:
        encoding = self._encoding
        writer = self._writer
        stores = self._request.stores
        labels = [*intake.relabelled, *(label for store in stores for label in store.labels())]
        before = len(writer.snapshot())
        if labels and not encoding.dry_run:  # first, as the rest may take hours
            encoding.encode_ids([label["id"] for label in labels])
            _give_labels(writer, labels)
        labelled = len(writer.snapshot()) - before

        is_partial = any(
            len(own.snapshot) and not own.snapshot.manifest.is_encoded for own in stores
        )
        is_mirrored = not self._request.sources and (
            is_partial or any(own.has_phrases for own in stores)
        )
        if choice is None:
            result = encoding.encode(Plan(Text(writer.manifest, [])))
        elif choice.is_everything and is_mirrored:
            result = self._mirror(scope)
        else:
            if choice.draw or choice.top:  # which are of a whole corpus
                corpora = text_of(writer.snapshot()).passages(["corpus"])["corpus"]
                scope = np.asarray(pc.is_in(corpora, pc.unique(corpora.filter(scope))), np.bool_)
            if choice.words == [] and not writer.manifest.segments:
                raise InputError("The text is stored, but it holds none of the targets.")
            result = encoding.run(choice, scope, is_for_store=True)
        return replace(result, added=result.added + labelled)

    def _mirror(self, scope: Mask) -> EncodeResult:
        """Encode the usages that have vectors in the stores that are the input."""
        writer = self._writer
        snapshot = writer.snapshot()
        text = text_of(snapshot)
        plan = Plan(text)
        for store in self._request.stores:
            theirs = store.snapshot.manifest
            writer.stage(is_selective=theirs.is_selective, draw=theirs.draw)
            for words, ids in store.encoded_usages():
                usages = text.find(words)
                is_wanted = np.asarray(pc.is_in(text.ids(usages), ids.combine_chunks()), np.bool_)
                is_wanted &= scope[text.passages_of(usages["sentence"].to_numpy())]
                plan.add(unencoded(snapshot, usages.filter(is_wanted)))
        return self._encoding.encode(plan)

    def _finish(self, *, is_everything: bool) -> None:
        """Note that the files which brought vectors need not be read again."""

        def stamped(origin: Origin) -> Origin:
            return structs.replace(origin, stamp=self._stamps.get(origin.place, origin.stamp))

        if is_everything and self._stamps:
            stage_origins(self._writer, stamped)

    def _result(
        self,
        encoded: EncodeResult,
        summary: Summary,
        intake: Intake,
        set_aside: str | None,
        size: int,
    ) -> IndexResult:
        skips = self._skips
        report = None
        if encoded.dry_run:
            encoded = replace(encoded, estimated_bytes=(encoded.estimated_bytes or 0) + size)
        else:
            dates = text_of(self._writer.snapshot()).passages(["date"])["date"]
            report = skips.save(self._store, has_dates=dates.null_count < len(dates))
        return IndexResult(
            skipped=skips.total(),
            skip_reasons=skips.reasons(),
            replaced=intake.removed_usages,
            undated=skips.noted["undated"],
            duplicates=skips.noted["duplicate"],
            report=report,
            documents_added=intake.documents["added"],
            documents_changed=intake.documents["changed"],
            documents_removed=intake.documents["removed"],
            set_aside=set_aside,
            **summary._asdict(),
            **vars(encoded),
        )


def _bytes_of_text(writer: Writer) -> int:
    return sum(part.bytes for volume in writer.manifest.volumes for part in volume.parts())


def _given_vectors(drafts: list[Draft], volumes: list[OpenVolume], intake: Intake) -> GivenVectors:
    files = []
    numbers = []
    first = 0
    for (_, path), volume in zip(drafts, volumes, strict=True):
        rows = with_columns(volume.passages(["number", "vector_row"]), ["vector_row"])["vector_row"]
        if path:
            files.append(path)
            numbers.append(intake.numbers[first + np.flatnonzero(rows.is_valid().to_numpy())])
        first += len(rows)
    return GivenVectors(files, numbers)


def _give_labels(writer: Writer, labels: list[LabelRow]) -> None:
    """Set labels by id, but for those that a person has set otherwise in this store."""
    snapshot = writer.snapshot()
    text = text_of(snapshot)
    senses = {(label["corpus"], label["id"]): label["sense"] for label in labels}
    usages = text.find_ids([name for _, name in senses])
    rows = stored_rows(snapshot, text, usages)
    usages = usages.filter(rows != NO_ROW)
    rows = rows[rows != NO_ROW]
    stored = snapshot.table(rows, ["corpus", "id", "sense"]).to_pydict().values()
    changes = {
        row: senses[corpus, name]
        for row, of_file, corpus, name, sense in zip(
            rows.tolist(), usages["sense"].to_pylist(), *stored, strict=True
        )
        if sense in (None, of_file) and senses.get((corpus, name), sense) != sense
    }
    if changes:
        commit_senses(writer, dict(sorted(changes.items())))
