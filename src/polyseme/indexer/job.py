"""The job of `index`: read the files, commit their text, and encode what is chosen of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import InputError, listing, option
from polyseme.indexer.choosing import Choice, stage_targets
from polyseme.indexer.copying import StoreInput, encode_as_in
from polyseme.indexer.encoding import EncodeJob
from polyseme.indexer.files import Files, Standing, bare_name
from polyseme.indexer.inputs import ReadInputs
from polyseme.indexer.intake import take_in
from polyseme.indexer.reading import read_files
from polyseme.indexer.report import Report
from polyseme.indexer.staging import Intake
from polyseme.readers.metadata import MetadataTable
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source
from polyseme.results.store import EncodeResult, IndexResult
from polyseme.runtime.progress import Progress
from polyseme.store.annotations import restore_labels
from polyseme.store.segments import merge_volumes
from polyseme.store.set_aside import set_aside_labels
from polyseme.store.text import text_of
from polyseme.store.volumes import Origin
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Mask

log = logging.getLogger(__name__)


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


def index(request: Request, encoding: EncodeJob, skips: Report, store: Path) -> IndexResult:
    """Commit the inputs' text to the `store`, and then the vectors that it lacks."""
    writer = encoding.writer
    bytes_before = _bytes_of_text(writer)
    _check_columns(request)
    _check_table(request, encoding.progress)
    inputs: list[Source | Origin] = [*request.sources]
    inputs += (origin for other in request.stores for origin in other.origins)
    files = Files(store, text_of(writer.snapshot()), inputs, request.selection)
    read = _read(request, files, encoding)
    if read.is_unsegmented and request.sources and request.choice and not request.selection.targets:
        log.warning(
            "The text has no spaces between its words, so each query encodes those that it names. "
            "To encode some now, list them with %s.",
            option("targets"),
        )
        request = replace(request, choice=None)
    for file in files.all:  # it has not gone if it has been packed, and that went wrong
        file.is_inside = file.is_inside and bare_name(file.origin.path) not in skips.unreadable

    intake = take_in(
        writer, read.volumes, files, skips, may_replace=request.may_replace, sync=request.sync
    )
    summary = read.summarise(intake.numbers, skips)
    passages = text_of(writer.snapshot()).passages(["number", "usages", "tokens", "date"])
    scope = np.isin(passages["number"].to_numpy(), intake.numbers) | read.kept_passages()
    sizes = pc.max_element_wise(passages["usages"], passages["tokens"]).to_numpy()
    if not (sizes[scope].any() or intake.is_known or intake.documents["removed"]):
        _refuse_as_empty(skips, store, is_new=not files.stored)
    choice = request.choice
    if choice and request.selection.targets:
        choice = replace(choice, words=stage_targets(writer, request.selection.targets))
    read.stage_whereabouts()
    _record(writer, request, choice)
    set_aside = None if encoding.dry_run else _set_aside(writer, intake)
    writer.commit_if_changed()

    encoding.given = read.given_vectors(intake.numbers)
    encoded = _encode(request, choice, scope, intake, encoding)
    if choice and choice.is_everything:
        read.stage_vectors_as_stored()
    merge_volumes(writer)
    writer.commit_if_changed()

    report = None
    if encoding.dry_run:
        size = (encoded.estimated_bytes or 0) + _bytes_of_text(writer) - bytes_before
        encoded = replace(encoded, estimated_bytes=size)
    else:
        report = skips.save(store, has_dates=passages["date"].null_count < len(passages))
    return IndexResult(
        **vars(encoded),
        **summary._asdict(),
        documents_added=intake.documents["added"],
        documents_changed=intake.documents["changed"],
        documents_removed=intake.documents["removed"],
        replaced=intake.lost_usages,
        set_aside=set_aside,
        skipped=skips.total(),
        skip_reasons=skips.reasons(),
        undated=skips.noted["undated"],
        duplicates=skips.noted["duplicate"],
        report=report,
    )


def _check_columns(request: Request) -> None:
    """Refuse names of columns where no input is a table, since a file is then misread."""
    dialect = request.selection.dialect
    unused = [theirs for ours, theirs in dialect.columns if ours not in dialect.optional]
    if unused and request.sources and not any(own.format.lists_usages for own in request.sources):
        first = request.sources[0]
        raise InputError(
            f"{option('columns')} names {listing(unused)}, but {first.name} is no table: it "
            f"is read as {first.format.name}. Leave that out, or give it a suffix such as .csv."
        )


def _check_table(request: Request, progress: Progress) -> None:
    """Refuse a metadata table that can't fit the files, before they are read."""
    table = request.metadata
    if table is None or request.stores or table.check(names := table.names_of(request.sources)):
        return
    if all(source.format.is_one_document for source in request.sources):
        raise table.refusal(("", name, None) for name in names)
    progress.say(f"No key in {table.path} names a file, so one must name the documents in them.")


def _read(request: Request, files: Files, job: EncodeJob) -> ReadInputs:
    unread = files.with_standing(Standing.READ)
    drafts = read_files(
        job.writer, unread, request.selection, job.executor, job.skips, job.progress
    )
    of_stores = iter(files.inputs[len(request.sources) :])
    for other in request.stores:
        drafts += other.drafts(job.writer, list(islice(of_stores, len(other.origins))))
        other.stage_forms_and_history(job.writer)
        other.stage_senses(job.writer)
    return ReadInputs(job.writer, drafts, files, request.metadata, job.skips)


def _refuse_as_empty(skips: Report, store: Path, *, is_new: bool) -> None:
    """Say why the input gave nothing. For a store that has text, an empty shard is no fault."""
    if skips.total():
        report = skips.save(store, has_dates=False)
        message = f"Nothing was added, as every usage was skipped: {skips}. {report} lists them."
        raise InputError(message)
    if is_new:
        raise InputError("Nothing was added: the input holds no usages.")


def _record(writer: Writer, request: Request, choice: Choice | None) -> None:
    dialect = request.selection.dialect
    writer.record(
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


def _set_aside(writer: Writer, intake: Intake) -> str | None:
    """Save the labels that the next commit loses, and return their file."""
    if not intake.lost_labels:
        return None
    path = set_aside_labels(writer.root, intake.lost_labels)
    labels = counted(len(intake.lost_labels), "label")
    log.warning("Set aside %s, whose lines have changed or gone, in %s", labels, path)
    return str(path)


def _encode(
    request: Request, choice: Choice | None, scope: Mask, intake: Intake, job: EncodeJob
) -> EncodeResult:
    writer = job.writer
    before = len(writer.snapshot())
    labels = [
        *intake.relabelled,
        *(label for other in request.stores for label in other.labels()),
    ]
    if labels and not job.dry_run:  # first, as the rest may take hours
        job.encode_ids([label["id"] for label in labels])
        restore_labels(writer, labels)
    for_labels = len(writer.snapshot()) - before

    if choice is None:
        result = job.encode(None)
    elif choice.is_everything and request.stores and not request.sources:
        result = encode_as_in(request.stores, job, scope)
    elif choice.words == [] and not before:
        raise InputError("The text is stored, but it holds none of the targets.")
    else:
        if choice.draw or choice.top:  # which are of a whole corpus
            corpora = text_of(writer.snapshot()).passages(["corpus"])["corpus"]
            scope = np.asarray(pc.is_in(corpora, pc.unique(corpora.filter(scope))), np.bool_)
        result = job.run(choice, scope, is_for_store=True)
    return replace(result, added=result.added + for_labels)


def _bytes_of_text(writer: Writer) -> int:
    return sum(part.bytes for part in writer.manifest.text_parts())
