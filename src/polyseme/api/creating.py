"""Stores that a command makes on its way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyseme.api.arguments import as_columns
from polyseme.api.store import Store
from polyseme.indexer.given_vectors import has_vectors, origin_of
from polyseme.readers.discovery import discover
from polyseme.store.manifest import FULL
from polyseme.store.writer import discard_if_empty, is_vacant
from polyseme.types import NO_MODEL


@contextmanager
def creating(path: Path, **settings: Any) -> Iterator[Store]:
    """Open or create a store for one command. If that fails, leave no empty store behind."""
    is_new, had_folder = is_vacant(path), path.exists()
    store = Store.create(path, exist_ok=True, **settings)
    try:
        yield store
    except BaseException:
        if is_new:
            discard_if_empty(path, keep_folder=had_folder)
        raise


def implied_encoder(
    path: Path, inputs: Sequence[Path], columns: Mapping[str, str]
) -> dict[str, Any]:
    """The settings for a new store whose first input is a file that brings its own vectors."""
    if not is_vacant(path) or not inputs[0].is_file():
        return {}
    (source,) = discover(inputs[:1])
    if (origin := origin_of(source)) is None:
        return {"model": NO_MODEL} if has_vectors(source, as_columns(columns)) else {}
    if origin.encoder.model == NO_MODEL:
        return {"model": NO_MODEL}
    names = ("model", "layers", "combine", "pooling", "precision")
    return {name: getattr(origin.encoder, name) for name in names} if origin.view == FULL else {}
