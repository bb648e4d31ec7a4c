"""A job's inputs once they are read: drafts that know their documents, files and metadata."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from polyseme.indexer.annotating import NAMES, annotate_passages, fields_from
from polyseme.indexer.drafts import DOCUMENT_BITS
from polyseme.indexer.files import File, Files, Standing
from polyseme.indexer.plan import GivenVectors
from polyseme.indexer.reading import Draft
from polyseme.indexer.report import Summary, summarise
from polyseme.readers.metadata import MetadataTable
from polyseme.readers.records import SkipTally
from polyseme.store.annotations import stage_origins
from polyseme.store.tables import (
    concatenated,
    overlaid,
    places_in,
    take_or_null,
    with_column,
    with_columns,
)
from polyseme.store.text import text_of
from polyseme.store.volumes import GIVEN, PASSAGES, OpenVolume, as_shown
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Mask, Rows

log = logging.getLogger(__name__)

_BY_THE_TABLE = "the metadata table"
_NOT_SUMMARISED = ["source", "corpus", "id", "usages", "size", "digest", "marks", "vector"]
_LEAST_SHARE_OF_WORDS = 0.75  # among the tokens of raw text, whose others are unspaced characters


class ReadInputs:
    """The drafts of a job, ready to be compared with the store.

    Attributes:
        volumes: The drafts. Their documents have numbers after the store's.
        is_unsegmented: Whether much of their text has no spaces between its words.
    """

    def __init__(
        self,
        writer: Writer,
        drafts: Sequence[Draft],
        files: Files,
        table: MetadataTable | None,
        skips: SkipTally,
    ) -> None:
        self._writer = writer
        self._files = files
        self._arrays = [array for _, array in drafts]
        opened = [OpenVolume(writer.root, volume) for volume, _ in drafts]
        tables = [volume.passages() for volume in opened]
        self._bounds = np.cumsum([0, *map(len, tables)])

        passages = concatenated([PASSAGES.empty_table(), *tables])
        passages = overlaid(passages, with_columns(passages, ["dated_by", "vector_row"]))
        self._has_vector: Mask = passages["vector_row"].is_valid().to_numpy()
        inputs = passages["number"].to_numpy() >> DOCUMENT_BITS
        _, numbers = np.unique(passages["number"].to_numpy(), return_inverse=True)
        numbers += writer.manifest.documents_numbered
        passages = with_column(passages, "number", pa.array(numbers))
        passages = passages.append_column("input", [inputs])
        self._stamps = self._complete_origins(inputs, passages["size"].to_numpy())

        if table:
            passages = self._with_metadata(passages, self._are_read(passages), table, skips)
        self._no_passages = passages.schema.empty_table().drop_columns(_NOT_SUMMARISED)
        self.volumes = [
            OpenVolume(writer.root, volume.with_other_passages(passages[start:end]))
            for volume, start, end in zip(opened, self._bounds, self._bounds[1:], strict=False)
        ]
        tokens, words = (pc.sum(passages[name]).as_py() or 0 for name in ("tokens", "usages"))
        is_raw = all(own.sentences(["is_raw"])["is_raw"].to_numpy().all() for own in opened)
        self.is_unsegmented = is_raw and words < _LEAST_SHARE_OF_WORDS * tokens

    def summarise(self, numbers: Rows, skips: SkipTally) -> Summary:
        """Describe the files that were read and taken in, given each passage's final document."""
        lines = np.zeros(len(numbers), np.int64)
        for volume, first in zip(self.volumes, self._bounds, strict=False):
            passage, line = map(np.asarray, volume.sentences(["passage", "line"]).columns)
            places, firsts = np.unique(passage, return_index=True)
            lines[first + places] = line[firsts]
        tables = (own.passages().drop_columns(_NOT_SUMMARISED) for own in self.volumes)
        passages = concatenated([self._no_passages, *tables]).append_column("line", [lines])
        # A document keeps the date that a table gave it in an earlier job.
        names = ["number", GIVEN + "date"]
        tables = (own.passages(names) for own in text_of(self._writer.snapshot()).volumes)
        stored = with_columns(concatenated([PASSAGES.empty_table(), *tables]), names)
        given = take_or_null(stored.select(names[1:]), places_in(numbers, stored[0].to_numpy()))
        passages = overlaid(passages, given)
        dated_by = pc.if_else(passages[names[1]].is_valid(), _BY_THE_TABLE, passages["dated_by"])
        passages = with_column(passages, "dated_by", dated_by)
        passages = as_shown(passages.filter(self._are_read(passages)))
        return summarise(self._files.with_standing(Standing.READ), passages, skips)

    def given_vectors(self, numbers: Rows) -> GivenVectors:
        """Return the vectors that came with the files, given each passage's final document."""
        by_draft = zip(self._arrays, self._bounds, self._bounds[1:], strict=False)
        return GivenVectors(
            {
                array: numbers[start:end][self._has_vector[start:end]]
                for array, start, end in by_draft
                if array
            }
        )

    def kept_passages(self) -> Mask:
        """Mark the store's passages from the inputs that were not read, or are left alone."""
        stored = self._files.stored
        kept = [origin for origin, file in stored.items() if file.standing is Standing.KEPT]
        return text_of(self._writer.snapshot()).are_from(kept)

    def stage_whereabouts(self) -> None:
        """Note where the files are now that were not read again."""
        moved = {
            origin: structs.replace(file.origin, size=origin.size)
            for origin, file in self._files.stored.items()
            if file.standing is not Standing.READ and origin.stamp == file.origin.stamp
        }
        if any(old != new for old, new in moved.items()):
            stage_origins(self._writer, lambda origin: moved.get(origin, origin))

    def stage_vectors_as_stored(self) -> None:
        """Note that the files which brought vectors need not be read again."""
        stamps = {file.origin: own for file, own in self._stamps.items() if file.is_open}
        if stamps:
            stage_origins(
                self._writer, lambda old: structs.replace(old, stamp=stamps.get(old, old.stamp))
            )

    def _are_read(self, passages: pa.Table) -> Mask:
        read = [file.order for file in self._files.with_standing(Standing.READ)]
        return np.isin(passages["input"].to_numpy(), read)

    def _complete_origins(self, inputs: Rows, sizes: Rows) -> dict[File, str]:
        """Give the files their sizes. Return the stamps that wait for their vectors."""
        totals = np.bincount(inputs, sizes, len(self._files.inputs))
        with_vectors = set(np.unique(inputs[self._has_vector]).tolist())
        stamps = {}
        for file in self._files.with_standing(Standing.READ):
            origin = file.origin
            if file.source:
                file.origin = structs.replace(origin, size=int(totals[file.order]))
            if file.order in with_vectors:
                stamps[file] = origin.stamp
                file.origin = structs.replace(file.origin, stamp="")
        return stamps

    def _with_metadata(
        self, passages: pa.Table, is_read: Mask, table: MetadataTable, skips: SkipTally
    ) -> pa.Table:
        """Apply the table to the drafts' `passages`, and to the stored ones of the other inputs."""
        everything = text_of(self._writer.snapshot()).passages([*NAMES, "number"])
        is_kept = self.kept_passages()
        stored = everything.filter(is_kept)
        both = pa.concat_tables([passages.select(stored.column_names).filter(is_read), stored])
        if not len(both):
            return passages
        inputs = np.append(passages["input"].filter(is_read), self._files.of_passages[is_kept])
        names = table.names_of([file.source for file in self._files.inputs if file.source])
        named = pa.table({"file": pa.array(names, pa.string())})
        both = overlaid(both, take_or_null(named, np.where(inputs < len(names), inputs, -1)))
        fields, _ = fields_from(table, both, pc.unique(everything["corpus"]).to_pylist(), skips)
        if changed := annotate_passages(self._writer, stored, fields[int(is_read.sum()) :]):
            log.warning("The metadata table changes %s that the store had.", counted(changed))
        fields = fields.take(pa.array(np.cumsum(is_read) - 1, mask=~is_read))
        given = fields.rename_columns([GIVEN + name for name in fields.column_names])
        return overlaid(passages, given)
