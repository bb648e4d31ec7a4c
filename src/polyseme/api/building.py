"""The work behind the methods that make a store and add to it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from polyseme.api.arguments import as_columns, as_language
from polyseme.api.handle import StoreHandle
from polyseme.api.index_options import IndexOptions
from polyseme.compress.methods import Method
from polyseme.compress.views import make_view, start_small
from polyseme.encoder.models.shipped import ACCURATE, FAST
from polyseme.encoder.spec import Choices, confirm_spec, new_spec
from polyseme.errors.wording import option
from polyseme.files.paths import as_path
from polyseme.indexer.job import IndexJob, Placement
from polyseme.indexer.report import Report
from polyseme.readers.decoding import as_encoding
from polyseme.readers.discovery import Source, discover
from polyseme.readers.fields import cell_text
from polyseme.readers.label_files import read_labels
from polyseme.readers.records import Dialect
from polyseme.readers.selection import Selection
from polyseme.readers.target_files import read_targets
from polyseme.readers.targets import Targets
from polyseme.results.store import IndexResult, LabelCount
from polyseme.runtime.executor import connect
from polyseme.store.labels import set_labels
from polyseme.store.writer import create_store, is_vacant, writing
from polyseme.store.zero_vectors import refuse_zero_vectors
from polyseme.types import PathLike


def create_or_confirm(
    handle: StoreHandle, root: Path, choices: Choices, language: str, exist_ok: bool
) -> None:
    """Make an empty store or, with `exist_ok`, check that the one there has this encoder.

    `root` is the handle's folder as the user wrote it, for messages.
    """
    language = as_language(language)
    if not exist_ok or is_vacant(root):
        create_store(root, new_spec(language, choices), language)
        if choices.model is None:
            handle.progress.say(
                f"The default model is not tuned. For a new store, {option('model', ACCURATE)} "
                f"tells senses apart better, and {FAST} is several times as fast."
            )
    handle.choose(confirm_spec(handle.snapshot().manifest.encoder, choices))


def index_inputs(
    handle: StoreHandle, inputs: Sequence[Path | Source], options: IndexOptions
) -> IndexResult:
    """Encode and commit the usages of the inputs that the store does not have yet."""
    selection = Selection(
        dialect=dialect_of(options, handle.snapshot().manifest.language),
        corpus=options.corpus,
        targets=None if options.targets is None else _as_targets(options.targets),
        max_per_word=options.max_per_word,
        seed=options.seed,
    )
    placement = Placement(handle.device, options.workers, options.scheduler)
    with writing(handle.root) as writer, Report(writer.scratch, strict=options.strict) as skips:
        refuse_zero_vectors(writer.snapshot())
        sources = discover(inputs, skips)
        writer.stage(encoder=handle.with_choices(writer.manifest).encoder)
        if options.small is not None:
            start_small(writer, options.small, handle.progress)
        job = IndexJob(writer, selection, placement, handle.progress, skips, options.replace)
        result = job.run(sources)
        if writer.has_staged_changes:
            writer.commit()
        return result


def dialect_of(options: IndexOptions, store_language: str) -> Dialect:
    """Return what the options say about how to read the inputs."""
    return Dialect(
        language=as_language(options.language or store_language),
        columns=as_columns(options.columns),
        date_order=options.date_order,
        brackets=options.brackets,
        encoding=as_encoding(options.encoding),
    )


def label_usages(
    handle: StoreHandle, senses: PathLike | Mapping[str, str | None], corpus: str | None
) -> LabelCount:
    """Set senses from a file, or from a mapping of ids."""
    if isinstance(senses, str | os.PathLike):
        labels = read_labels(as_path(senses))
    else:
        labels = {(None, str(usage_id)): cell_text(sense) for usage_id, sense in senses.items()}
    with writing(handle.root) as writer:
        return set_labels(writer, labels, corpus)


def add_view(
    handle: StoreHandle,
    method: Method,
    name: str | None,
    workers: int | None,
    scheduler: str | None,
) -> str:
    """Fit the method, save the result as a view, and return the view's name."""
    with writing(handle.root) as writer, connect(handle.root, workers, scheduler) as executor:
        return make_view(writer, method, name, handle.progress, executor)


def _as_targets(targets: PathLike | Iterable[str]) -> Targets:
    if isinstance(targets, str | os.PathLike):
        return read_targets(as_path(targets))
    return Targets.parse(targets)
