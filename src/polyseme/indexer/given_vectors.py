"""Vectors that come with a usage file: made elsewhere, or exported from another store."""

import logging
from dataclasses import dataclass, field, replace

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from polyseme.readers.corpora.usage_files import has_vector_column
from polyseme.readers.discovery import Source
from polyseme.readers.records import Dialect, Record
from polyseme.store.export import ExportOrigin
from polyseme.store.manifest import FULL
from polyseme.types import NO_MODEL, ORIGIN_KEY, EncoderSpec

log = logging.getLogger(__name__)


def origin_of(source: Source) -> ExportOrigin | None:
    """The encoder and view of an export."""
    if source.path.suffix.lower() != ".parquet":
        return None
    try:
        return msgspec.json.decode(
            (pq.read_schema(source.path).metadata or {})[ORIGIN_KEY], type=ExportOrigin
        )
    except (KeyError, OSError, pa.ArrowException, msgspec.DecodeError):
        return None


def has_vectors(source: Source, dialect: Dialect) -> bool:
    """Say whether a file brings its own vectors."""
    return source.format.may_have_vectors and has_vector_column(source.path, dialect)


@dataclass
class VectorPolicy:
    """Decides which given vectors a store takes. One without a model learns its axes here."""

    encoder: EncoderSpec
    _takes: dict[str, bool] = field(default_factory=dict)

    def admit(self, source: Source, record: Record) -> tuple[bytes | None, str | None]:
        """The vector to store, if it is not to be encoded, or else a reason to skip the usage."""
        vector, has_model = record.vector, self.encoder.model != NO_MODEL
        if vector is None:
            return None, None if has_model else "it has no vector, and the store has no model"
        if has_model and not self._takes_from(source):
            return None, None
        if not self.encoder.axes:
            self.encoder = replace(self.encoder, axes=len(vector))
        if len(vector) != self.encoder.axes:
            hint = f" (use a new store with --model {NO_MODEL})" * has_model
            return None, f"its vector has {len(vector)} values, not {self.encoder.axes}{hint}"
        return vector.tobytes(), None

    def _takes_from(self, source: Source) -> bool:
        """An export of another view or encoder is encoded afresh."""
        if source.key not in self._takes:
            origin = origin_of(source)
            if origin is None:
                log.warning(
                    "The vectors in %s are taken as those of %s.", source.name, self.encoder.model
                )
            self._takes[source.key] = origin is None or (
                origin.view == FULL
                and replace(origin.encoder, model=self.encoder.model) == self.encoder
            )
        return self._takes[source.key]
