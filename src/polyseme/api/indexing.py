"""Starting an indexing job: the encoder that a new store's first input implies, and the request."""

import json
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.api.handle import StoreHandle
from polyseme.compress.methods import Method
from polyseme.compress.views import first_views, small_views, start_small
from polyseme.encoder.spec import Choices, fingerprint, new_spec, pinned_name
from polyseme.errors import InputError, option
from polyseme.indexer.job import IndexJob, Placement
from polyseme.indexer.preparation import Request
from polyseme.indexer.reading import has_vectors, origin_of
from polyseme.indexer.report import Report
from polyseme.readers.metadata import read_metadata_table
from polyseme.readers.records import Dialect, Record
from polyseme.readers.selection import Selection
from polyseme.readers.sources import NAME_PREFIX, MemorySource, Source, find_sources, short_digest
from polyseme.results.store import IndexResult
from polyseme.store.manifest import FULL, Manifest
from polyseme.store.parts import DEFAULT_CORPUS, read_sources
from polyseme.store.snapshot import Snapshot
from polyseme.store.writer import writing
from polyseme.types import NO_MODEL, EncoderSpec

log = logging.getLogger(__name__)

_USAGES_COMPARED = 10_000
_CHARACTERS_QUOTED = 60


def index_inputs(
    handle: StoreHandle,
    inputs: list[Path | Source],
    selection: Selection,
    placement: Placement,
    *,
    metadata: Path | None,
    small: Method | None,
    strict: bool,
    replace_changed: bool,
    dry_run: bool,
) -> IndexResult:
    """Encode and commit the usages of the inputs that the store does not have yet."""
    table = read_metadata_table(metadata, selection.dialect) if metadata else None
    if table:
        content = table.path.read_bytes() + json.dumps(table.dialect.columns).encode()
        dialect = table.dialect_for_inputs(selection.dialect)
        selection = replace(selection, dialect=dialect, metadata_digest=short_digest(content))
    elif "file" in dict(selection.dialect.columns):
        raise InputError(
            f"The field file is the key of a metadata table. Add {option('metadata')}."
        )

    def job(skips: Report) -> IndexJob:
        _compare_with_earlier_tables(handle.snapshot(), inputs, selection, replace=replace_changed)
        sources = find_sources(inputs, skips, excluded=[table.path] if table else [])
        request = Request(
            inputs=sources, selection=selection, metadata=table, replace_changed=replace_changed
        )
        return IndexJob(request, placement, handle.progress, skips)

    if dry_run:  # in a temporary folder and without the lock, so the store may be read-only
        with (
            tempfile.TemporaryDirectory(prefix="polyseme-") as folder,
            Report(Path(folder), strict=strict) as skips,
        ):
            manifest = handle.snapshot().manifest
            manifest = _settled(handle, manifest, inputs, selection.dialect, Path(folder))
            views = small_views(manifest, small) if small else manifest.views
            return job(skips).rehearse(Snapshot(handle.root, manifest), views, Path(folder))

    with writing(handle.root) as writer, Report(writer.scratch, strict=strict) as skips:
        manifest = handle.with_choices(writer.manifest)
        settled = _settled(handle, manifest, inputs, selection.dialect, writer.root)
        writer.stage(encoder=settled.encoder)
        if settled != manifest:
            writer.commit(
                language=settled.language, views=settled.views, default_view=settled.default_view
            )
            handle.choose(settled.encoder)
        if not settled.segments and selection.dialect.language != settled.language:
            log.warning(
                "The store was made for %s, which chose its model and its lemmas. For %s alone, "
                "make a new store with %s.",
                settled.language,
                selection.dialect.language,
                option("language", selection.dialect.language),
            )
        prepared = job(skips)
        fit_views = start_small(writer, small, handle.progress) if small else None
        result = prepared.run(writer, fit_views)
        if result.usages:
            handle.left_open = None
        if writer.has_staged_changes:
            writer.commit()
        return replace(result, view=writer.manifest.view().name)


def _settled(
    handle: StoreHandle,
    manifest: Manifest,
    inputs: list[Path | Source],
    dialect: Dialect,
    root: Path,
) -> Manifest:
    """Let the first inputs of a store that has just been made decide what its maker left open.

    Any new view's transform is saved under `root`.
    """
    if handle.left_open is None or manifest.segments or not inputs:
        return manifest
    choices, language = handle.left_open
    language = language or dialect.language
    if choices.model is not None and language == manifest.language:
        return manifest
    first = inputs[0]
    if choices.model is None and isinstance(first, Path) and first.is_file():
        first = inputs[0] = find_sources([first])[0]  # which is then not opened twice
    if choices.model is None and isinstance(first, Source):
        encoder = _implied_encoder(first, choices, language, dialect)
    else:
        encoder = new_spec(language, choices)
    if encoder.precision == "auto" and fingerprint(encoder) == fingerprint(manifest.encoder):
        encoder = manifest.encoder  # whose precision an evaluation may have fixed
    if fingerprint(encoder) != fingerprint(manifest.encoder):
        manifest = replace(manifest, views=first_views(root, encoder), default_view=None)
    return replace(manifest, encoder=encoder, language=language)


def _implied_encoder(
    source: Source, choices: Choices, language: str, dialect: Dialect
) -> EncoderSpec:
    """Return the encoder of an export, none for other given vectors, and else the default."""
    origin = origin_of(source)
    is_made_elsewhere = origin.encoder.model == NO_MODEL if origin else has_vectors(source, dialect)
    if is_made_elsewhere:
        return new_spec(language, Choices(NO_MODEL))
    if origin is None or origin.view != FULL:  # compressed vectors are encoded again
        return new_spec(language, choices)

    exported = origin.encoder
    completed = Choices(
        model=pinned_name(exported),
        layers=choices.layers or exported.layers,
        combine=choices.combine or exported.combine,
        precision=choices.precision or exported.precision,
        pooling=choices.pooling or exported.pooling,
    )
    spec = new_spec(language, completed)
    if spec.revision != exported.revision:
        log.warning("%s has changed since the export, so the usages are encoded again.", spec.model)
    elif spec.pooling == exported.pooling:
        spec = replace(spec, max_pieces=exported.max_pieces)
    return spec


def _compare_with_earlier_tables(
    snapshot: Snapshot, inputs: Sequence[Path | Source], selection: Selection, *, replace: bool
) -> None:
    """Warn of a new table that shares sentences with an earlier one of its corpus.

    A changed file is known by its path. A changed DataFrame has none, so it counts as a new table.

    Raises:
        InputError: If it is meant to `replace` one, since nothing says which.
    """
    tables = [source for source in inputs if isinstance(source, MemorySource)]
    if not tables:
        return
    corpus = selection.corpus or DEFAULT_CORPUS
    earlier = {
        record.name
        for record in read_sources(snapshot.root, snapshot.manifest.sources)
        if record.corpus == corpus and record.name.startswith(NAME_PREFIX) and not record.barren
    }
    new_tables = [table for table in tables if table.name not in earlier]
    if not earlier or not new_tables:
        return
    remedy = "To keep only this version, call `remove_corpus` and then index it."
    if replace:
        raise InputError(
            f"{option('replace', True)} can't tell which earlier table this one replaces, as only "
            f"a file has a name. {remedy}"
        )
    stored = _sampled_sentences(snapshot, earlier)
    for table in new_tables:
        for item in table.read(selection.dialect):
            # A usage with an id is never stored twice.
            if isinstance(item, Record) and item.id is None and item.text in stored:
                log.warning(
                    "This table differs from those indexed before, but repeats text of theirs, "
                    "such as %r. Its usages are added beside the earlier ones. %s",
                    item.text[:_CHARACTERS_QUOTED],
                    remedy,
                )
                return


def _sampled_sentences(snapshot: Snapshot, names: set[str]) -> set[str]:
    """Return the sentences of usages from the tables with these names, spread over the store."""
    step = len(snapshot) // _USAGES_COMPARED + 1
    usages = snapshot.table(np.arange(0, len(snapshot), step), ["file", "text"])
    is_from_a_table = pc.is_in(usages["file"].cast(pa.string()), pa.array(names, pa.string()))
    return set(usages["text"].filter(is_from_a_table).to_pylist())
