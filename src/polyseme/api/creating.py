"""Stores that a command makes on its way, and the encoder that their first input implies."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from polyseme.api.arguments import as_language
from polyseme.api.index_options import SMALL_AXES, IndexOptions
from polyseme.api.indexing import dialect_of, index_inputs
from polyseme.api.options import DEFAULT_LANGUAGE
from polyseme.api.store import Store
from polyseme.compress.methods import SenseAxes
from polyseme.encoder.spec import Choices, new_spec, pinned_name
from polyseme.indexer.given_vectors import has_vectors, origin_of
from polyseme.readers.sources import Source, discover
from polyseme.results.store import IndexResult
from polyseme.store.manifest import FULL
from polyseme.store.writer import create_store, discard_if_empty, is_vacant
from polyseme.types import NO_MODEL, Device, EncoderSpec, PathLike

log = logging.getLogger(__name__)


def small_axes(axes: int | None = None, axes_from: PathLike | None = None) -> SenseAxes:
    """Return the method of a small store: a few sense axes, at one byte each."""
    return SenseAxes(axes=axes or SMALL_AXES, dtype="int8", axes_from=axes_from)


@contextmanager
def creating(
    path: Path,
    choices: Choices,
    language: str | None,
    device: Device,
    exported: EncoderSpec | None = None,
) -> Iterator[Store]:
    """Open or create a store for one command. If that fails, leave no empty store behind.

    `exported` is the encoder of the export that a new store is made from.
    """
    language = language or DEFAULT_LANGUAGE
    is_new = is_vacant(path)
    had_folder = path.exists()
    if is_new and exported:
        _create_for_export(path, choices, as_language(language), exported)
    store = Store.create(
        path,
        model=choices.model,
        layers=choices.layers,
        combine=choices.combine,
        precision=choices.precision,
        pooling=choices.pooling,
        language=language,
        exist_ok=True,
        device=device,
    )
    try:
        yield store
    except BaseException:
        if is_new:
            discard_if_empty(path, keep_folder=had_folder)
        raise


def create_and_index(
    path: Path, inputs: Sequence[Path], choices: Choices, device: Device, options: IndexOptions
) -> IndexResult:
    """Index the inputs into the store at `path`, which is created if need be.

    If no model is chosen, a first input that brings its own vectors decides a new store's.
    """
    if options.dry_run and is_vacant(path):
        with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
            return _create_and_index(Path(folder, "store"), inputs, choices, device, options)
    return _create_and_index(path, inputs, choices, device, options)


def _create_and_index(
    path: Path, inputs: Sequence[Path], choices: Choices, device: Device, options: IndexOptions
) -> IndexResult:
    to_read: list[Path | Source] = list(inputs)
    exported = None
    if choices.model is None and is_vacant(path) and inputs[0].is_file():
        (first,) = discover(inputs[:1])
        to_read[0] = first
        choices, exported = _implied_encoder(first, choices, options)
    with creating(path, choices, options.language, device, exported) as store:
        return index_inputs(store._handle, to_read, options)


def _implied_encoder(
    source: Source, choices: Choices, options: IndexOptions
) -> tuple[Choices, EncoderSpec | None]:
    """Return the choices as the file completes them, and its encoder if they now follow that."""
    origin = origin_of(source)
    if origin is None:
        if has_vectors(source, dialect_of(options, DEFAULT_LANGUAGE)):
            return replace(choices, model=NO_MODEL), None
        return choices, None
    exported = origin.encoder
    if exported.model == NO_MODEL:
        return replace(choices, model=NO_MODEL), None
    if origin.view != FULL:
        return choices, None  # compressed vectors are of no use, so the usages are encoded again
    completed = Choices(
        model=pinned_name(exported),
        layers=choices.layers or exported.layers,
        combine=choices.combine or exported.combine,
        precision=choices.precision or exported.precision,
        pooling=choices.pooling or exported.pooling,
    )
    return completed, exported


def _create_for_export(path: Path, choices: Choices, language: str, exported: EncoderSpec) -> None:
    """Create a store with the export's `max_pieces`, which no argument of `Store.create` sets."""
    spec = new_spec(language, choices)
    if spec.revision != exported.revision:
        log.warning("%s has changed since the export, so the usages are encoded again.", spec.model)
    elif spec.pooling == exported.pooling:
        spec = replace(spec, max_pieces=exported.max_pieces)
    create_store(path, spec, language)
