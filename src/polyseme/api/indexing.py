"""Starting a job on a store's text: its inputs, its choice, and the encoder of a new store."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from polyseme.api.handle import StoreHandle
from polyseme.compress.methods import Method
from polyseme.compress.views import first_views, small_views, start_small
from polyseme.encoder.spec import Choices, fingerprint, new_spec, pinned_name
from polyseme.errors import InputError, option
from polyseme.files import looks_like_store
from polyseme.indexer.choosing import Choice
from polyseme.indexer.copying import StoreInput
from polyseme.indexer.encoding import EncodeJob
from polyseme.indexer.job import Request, index
from polyseme.indexer.reading import has_vectors, origin_of
from polyseme.indexer.report import Report
from polyseme.query.subsets import find_scope, passages_in
from polyseme.query.words import named_forms
from polyseme.readers.metadata import read_metadata_table
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source, find_sources
from polyseme.results.store import EncodeResult, IndexResult
from polyseme.runtime.executor import connect
from polyseme.store.manifest import FULL, Draw, Manifest, read_manifest
from polyseme.store.snapshot import Snapshot
from polyseme.store.writer import Rehearsal, Writer, writing
from polyseme.text.lemmas import function_words
from polyseme.text.words import dictionary_of
from polyseme.types import NO_MODEL, EncoderSpec

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """Where a job runs: on a new cluster, an existing one or neither. A dry run writes nothing."""

    workers: int | None
    scheduler: str | None
    is_dry: bool


def index_inputs(
    handle: StoreHandle,
    inputs: list[Path | Source],
    selection: Selection,
    choice: Choice | None,
    run: Run,
    *,
    metadata: Path | None,
    targets: Path | None,
    small: Method | None,
    strict: bool,
    may_replace: bool,
    sync: bool,
) -> IndexResult:
    """Commit the text of the inputs that the store does not have yet, and encode the choice."""
    table = read_metadata_table(metadata, selection.dialect) if metadata else None
    if table:
        selection = replace(selection, dialect=table.dialect_for_inputs(selection.dialect))
    elif "file" in dict(selection.dialect.columns):
        raise InputError(
            f"The field file is the key of a metadata table. Add {option('metadata')}."
        )
    others = [given for given in inputs if isinstance(given, Path) and looks_like_store(given)]
    files = [given for given in inputs if given not in others]

    with ExitStack() as stack:
        writer = stack.enter_context(_writer(handle, run))
        skips = stack.enter_context(Report(writer.scratch, strict=strict))
        stores = [stack.enter_context(_store_input(handle, path, selection)) for path in others]
        _settle(handle, writer, files, stores, selection.dialect, run)
        request = Request(
            sources=find_sources(files, skips, excluded=filter(None, [metadata, targets]))
            if files or not stores
            else [],
            stores=stores,
            selection=selection,
            metadata=table,
            choice=choice,
            may_replace=may_replace,
            sync=sync,
        )
        encoding = stack.enter_context(_encode_job(handle, writer, run, skips))
        if small and run.is_dry:
            encoding.views = small_views(writer.manifest, small)
        elif small:
            encoding.fit_views = start_small(writer, small, handle.progress)
        if encoding.fit_views and choice is None:
            raise InputError(
                f"These axes are fitted on vectors. Leave out {option('small')} or "
                f"{option('text_only', True)}."
            )
        result = index(request, encoding, skips, handle.root)
        if writer.manifest.volumes and not run.is_dry:
            handle.left_open = None
        return result if run.is_dry else replace(result, view=writer.manifest.view().name)


def encode_stored(
    handle: StoreHandle,
    words: Sequence[str] | None,
    within: Sequence[str],
    lemmatise: bool,
    top: int | None,
    draw: Draw | None,
    run: Run,
) -> EncodeResult:
    """Encode a choice of the usages that the store's text has."""
    skips = SkipTally()
    with _writer(handle, run) as writer, _encode_job(handle, writer, run, skips) as job:
        snapshot = writer.snapshot()
        manifest = snapshot.manifest
        if not manifest.volumes:
            raise InputError("The store has no text to encode. Run `polyseme index` first.")
        if manifest.encoder.model == NO_MODEL:
            raise InputError(
                "The store has no model. Its vectors come with the files that you index."
            )
        forms = None
        if words is not None:
            by_word, _ = named_forms(snapshot, words, lemmatise, in_text=True)
            forms = [form for own in by_word.values() for form in own]
        if draw and manifest.draw:  # so that the samples hold each other
            draw = replace(draw, seed=manifest.draw.seed, by_sentence=manifest.draw.by_sentence)
        choice = Choice(words=forms, top=top, draw=draw)
        scope = passages_in(snapshot, find_scope(snapshot, within))
        writer.record("encode", within=" & ".join(within) or None, **choice.described())
        result = job.run(choice, scope, is_for_store=words is None and not within)
        writer.commit_if_changed()
    if skips.total():
        log.warning("Skipped %s.", skips)
    return result


@contextmanager
def _writer(handle: StoreHandle, run: Run) -> Iterator[Writer]:
    """Yield the store's writer. A dry run takes no lock, so the store may be read-only."""
    if run.is_dry:
        with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
            yield Rehearsal(handle.snapshot(), Path(folder))
        return
    with writing(handle.root) as writer:
        writer.stage(encoder=handle.with_choices(writer.manifest).encoder)
        yield writer


@contextmanager
def _encode_job(
    handle: StoreHandle, writer: Writer, run: Run, skips: SkipTally
) -> Iterator[EncodeJob]:
    # The workers of a cluster can't be expected to see a temporary folder.
    scheduler = None if run.is_dry else run.scheduler
    with connect(writer.root.resolve(), run.workers, scheduler) as executor:
        yield EncodeJob(
            writer=writer,
            executor=executor,
            device=handle.device,
            progress=handle.progress,
            skips=skips,
            dry_run=run.is_dry,
        )


@contextmanager
def _store_input(handle: StoreHandle, path: Path, selection: Selection) -> Iterator[StoreInput]:
    """Open another store as it is now, and in the newest format, without writing to it."""
    if path.resolve() == handle.root.resolve():
        raise InputError(f"{path} is the store itself. `polyseme encode` gives its text vectors.")
    root = path.absolute()
    with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
        rehearsal = Rehearsal(Snapshot(root, read_manifest(root)), Path(folder))
        yield StoreInput(rehearsal.snapshot(), selection.corpus)


def _settle(
    handle: StoreHandle,
    writer: Writer,
    files: list[Path | Source],
    stores: Sequence[StoreInput],
    dialect: Dialect,
    run: Run,
) -> None:
    manifest = writer.manifest
    if stores and not files:
        dialect = replace(dialect, language=stores[0].snapshot.manifest.language)
    settled = _settled(handle, manifest, files, dialect, writer.root)
    if settled != manifest:
        writer.manifest = settled
        writer.commit()
        if not run.is_dry:
            handle.choose(settled.encoder)
    helps = {"lemmas": dictionary_of, "function words": function_words}
    lacking = " or ".join(name for name, has in helps.items() if not has(settled.language))
    if lacking and not settled.volumes:
        log.warning("Queries do without %s, which are unknown for %s.", lacking, settled.language)
    if not settled.volumes and dialect.language != settled.language:
        log.warning(
            "The store was made for %s, which chose its model and its lemmas. For %s alone, "
            "make a new store with %s.",
            settled.language,
            dialect.language,
            option("language", dialect.language),
        )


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
    if handle.left_open is None or manifest.volumes:
        return manifest
    choices, language = handle.left_open
    language = language or dialect.language
    if choices.model is not None and language == manifest.language:
        return manifest
    first = inputs[0] if inputs else None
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
