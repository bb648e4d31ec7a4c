"""Vectors that come with a usage file: made elsewhere, or exported from another store."""

import logging
from dataclasses import replace

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from polyseme.errors import option
from polyseme.readers.corpora.usage_files import has_vector_column
from polyseme.readers.records import Dialect, Record
from polyseme.readers.sources import Source
from polyseme.store.manifest import FULL
from polyseme.store.space import ExportOrigin
from polyseme.types import NO_MODEL, ORIGIN_KEY, EncoderSpec

log = logging.getLogger(__name__)


def origin_of(source: Source) -> ExportOrigin | None:
    """Return the encoder and view that an export came from, or None for any other file."""
    if source.path.suffix.lower() != ".parquet":
        return None
    try:
        metadata = pq.read_schema(source.path).metadata or {}
        return msgspec.json.decode(metadata[ORIGIN_KEY], type=ExportOrigin)
    except (KeyError, OSError, pa.ArrowException, msgspec.DecodeError):
        return None


def has_vectors(source: Source, dialect: Dialect) -> bool:
    """Return whether a file brings its own vectors."""
    return source.format.may_have_vectors and has_vector_column(source.path, dialect)


class VectorPolicy:
    """The rules for which given vectors a store takes.

    Attributes:
        encoder: The store's encoder. One without a model learns its axes from the first vector.
    """

    def __init__(self, encoder: EncoderSpec) -> None:
        self.encoder = encoder
        self._is_taken_by_key: dict[str, bool] = {}

    def admit(self, source: Source, record: Record) -> tuple[bytes | None, str | None]:
        """Return the vector to store, and a reason to skip the usage. With neither, encode it."""
        vector = record.vector
        has_model = self.encoder.model != NO_MODEL
        if has_model and (vector is None or not self._takes_vectors_of(source)):
            return None, None
        if vector is None:
            return None, "it has no vector, and the store has no model"
        if not self.encoder.axes:
            self.encoder = replace(self.encoder, axes=len(vector))
        if len(vector) != self.encoder.axes:
            reason = f"its vector has {len(vector)} values, not {self.encoder.axes}"
            if has_model:
                reason += f" (use a new store with {option('model', NO_MODEL)})"
            return None, reason
        return vector.tobytes(), None

    def _takes_vectors_of(self, source: Source) -> bool:
        if source.key not in self._is_taken_by_key:
            self._is_taken_by_key[source.key] = self._judge(source)
        return self._is_taken_by_key[source.key]

    def _judge(self, source: Source) -> bool:
        """Trust a file that does not say where its vectors are from, and check an export."""
        origin = origin_of(source)
        if origin is None:
            log.warning(
                "The vectors in %s are taken as those of %s.", source.name, self.encoder.model
            )
            return True
        # Only the model's name may differ, as it does when its folder has moved.
        is_same_encoder = replace(origin.encoder, model=self.encoder.model) == self.encoder
        return origin.view == FULL and is_same_encoder
