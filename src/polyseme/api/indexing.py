"""The work behind `Store.index` and `Store.annotate`."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from polyseme.api.arguments import as_columns, as_language
from polyseme.api.earlier_tables import compare_with_earlier_tables
from polyseme.api.handle import StoreHandle
from polyseme.api.index_options import IndexOptions
from polyseme.compress.views import small_views, start_small
from polyseme.errors import InputError, option
from polyseme.files import as_path
from polyseme.indexer.annotating import annotate_store
from polyseme.indexer.job import IndexJob, Placement
from polyseme.indexer.preparation import Request
from polyseme.indexer.report import Report
from polyseme.readers.decoding import as_encoding
from polyseme.readers.lists import read_targets
from polyseme.readers.metadata import MetadataTable, read_metadata_table
from polyseme.readers.records import Dialect
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source, discover, short_digest
from polyseme.readers.targets import Targets
from polyseme.results.store import AnnotateResult, IndexResult
from polyseme.store.repair import refuse_zero_vectors
from polyseme.store.snapshot import Snapshot
from polyseme.store.writer import writing
from polyseme.types import DateOrder, PathLike


def index_inputs(
    handle: StoreHandle, inputs: Sequence[Path | Source], options: IndexOptions
) -> IndexResult:
    """Encode and commit the usages of the inputs that the store does not have yet."""
    if options.dry_run:
        return _rehearse(handle, inputs, options)
    with writing(handle.root) as writer, Report(writer.scratch, strict=options.strict) as skips:
        refuse_zero_vectors(writer.snapshot())
        job = _job(handle, inputs, options, skips)
        writer.stage(encoder=handle.with_choices(writer.manifest).encoder)
        fit_views = start_small(writer, options.small, handle.progress) if options.small else None
        result = job.run(writer, fit_views)
        if writer.has_staged_changes:
            writer.commit()
        return result


def annotate(
    handle: StoreHandle,
    table: Path,
    columns: Mapping[str, str] | None,
    date_order: DateOrder | None,
    encoding: str | None,
) -> AnnotateResult:
    """Join a metadata table with the store's documents."""
    options = IndexOptions(columns=columns, date_order=date_order, encoding=encoding)
    dialect = dialect_of(options, handle.snapshot().manifest.language)
    with writing(handle.root) as writer:
        return annotate_store(writer, read_metadata_table(table, dialect))


def dialect_of(options: IndexOptions, store_language: str) -> Dialect:
    """Return what the options say about how to read the inputs."""
    return Dialect(
        language=as_language(options.language or store_language),
        columns=as_columns(options.columns),
        date_order=options.date_order,
        brackets=options.brackets,
        encoding=as_encoding(options.encoding),
        date_pattern=options.date_pattern,
    )


def _rehearse(
    handle: StoreHandle, inputs: Sequence[Path | Source], options: IndexOptions
) -> IndexResult:
    """Plan the job in a temporary folder. That takes no lock, so the store may be read-only."""
    manifest = handle.with_choices(handle.snapshot().manifest)
    views = small_views(manifest, options.small) if options.small else manifest.views
    with (
        tempfile.TemporaryDirectory(prefix="polyseme-") as folder,
        Report(Path(folder), strict=options.strict) as skips,
    ):
        job = _job(handle, inputs, options, skips)
        return job.rehearse(Snapshot(handle.root, manifest), views, Path(folder))


def _job(
    handle: StoreHandle, inputs: Sequence[Path | Source], options: IndexOptions, skips: Report
) -> IndexJob:
    dialect = dialect_of(options, handle.snapshot().manifest.language)
    table = None
    if options.metadata is not None:
        table = read_metadata_table(as_path(options.metadata), dialect)
        dialect = table.dialect_for_inputs(dialect)
    elif "file" in dict(dialect.columns):
        raise InputError(
            f"The field file is the key of a metadata table. Add {option('metadata')}."
        )
    selection = Selection(
        dialect=dialect,
        corpus=options.corpus,
        targets=None if options.targets is None else _as_targets(options.targets, dialect.language),
        max_per_word=options.max_per_word,
        sample=options.sample,
        top=options.top,
        strata=None if options.strata is None else str(options.strata),
        seed=options.seed,
        context=options.context,
        metadata_digest=_digest_of(table) if table else None,
    )
    compare_with_earlier_tables(handle.snapshot(), inputs, selection, replace=options.replace)
    request = Request(
        inputs=discover(inputs, skips, excluded=[table.path] if table else []),
        selection=selection,
        metadata=table,
        replace_changed=options.replace,
    )
    placement = Placement(handle.device, options.workers, options.scheduler)
    return IndexJob(request, placement, handle.progress, skips)


def _digest_of(table: MetadataTable) -> str:
    return short_digest(table.path.read_bytes() + json.dumps(table.dialect.columns).encode())


def _as_targets(targets: PathLike | Iterable[str], language: str) -> Targets:
    if isinstance(targets, str | os.PathLike):
        return read_targets(as_path(targets), language)
    return Targets.parse(targets, language)
