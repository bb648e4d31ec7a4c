"""Stores that a command makes on its way."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from polyseme.api.arguments import as_columns, as_language
from polyseme.api.store import Store
from polyseme.encoder.spec import Choices, new_spec, pinned_name
from polyseme.indexer.given_vectors import has_vectors, origin_of
from polyseme.readers.decoding import as_encoding
from polyseme.readers.discovery import discover
from polyseme.readers.records import Dialect
from polyseme.store.manifest import FULL
from polyseme.store.writer import create_store, discard_if_empty, is_vacant
from polyseme.types import NO_MODEL, EncoderSpec

log = logging.getLogger(__name__)


@contextmanager
def creating(path: Path, exported: EncoderSpec | None = None, **settings: Any) -> Iterator[Store]:
    """Open or create a store for one command. If that fails, leave no empty store behind.

    `exported` is the encoder of the export that a new store is made from.
    """
    is_new, had_folder = is_vacant(path), path.exists()
    if is_new and exported:
        _create_for_export(path, exported, settings)
    store = Store.create(path, exist_ok=True, **settings)
    try:
        yield store
    except BaseException:
        if is_new:
            discard_if_empty(path, keep_folder=had_folder)
        raise


def implied_encoder(
    path: Path, inputs: Sequence[Path], columns: Mapping[str, str], encoding: str | None
) -> dict[str, Any]:
    """The settings for a new store whose first input is a file that brings its own vectors."""
    if not is_vacant(path) or not inputs[0].is_file():
        return {}
    (source,) = discover(inputs[:1])
    if (origin := origin_of(source)) is None:
        dialect = Dialect(columns=as_columns(columns), encoding=as_encoding(encoding))
        return {"model": NO_MODEL} if has_vectors(source, dialect) else {}
    if origin.encoder.model == NO_MODEL:
        return {"model": NO_MODEL}
    if origin.view != FULL:
        return {}
    settings = {field.name: getattr(origin.encoder, field.name) for field in fields(Choices)}
    return settings | {"model": pinned_name(origin.encoder), "exported": origin.encoder}


def _create_for_export(path: Path, exported: EncoderSpec, settings: Mapping[str, Any]) -> None:
    """Create a store with the export's `max_pieces`, which no argument of `Store.create` sets."""
    language = as_language(settings["language"])
    choices = Choices(**{field.name: settings[field.name] for field in fields(Choices)})
    spec = new_spec(language, choices)
    if spec.revision != exported.revision:
        log.warning("%s has changed since the export, so the usages are encoded again.", spec.model)
    elif spec.pooling == exported.pooling:
        spec = replace(spec, max_pieces=exported.max_pieces)
    create_store(path, spec, language)
