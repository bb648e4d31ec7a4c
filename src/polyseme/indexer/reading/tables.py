"""A chunk's tables, from the columns that were collected for it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.indexer.chunks import Chunk, with_context
from polyseme.store.tables import COUNTS, PASSAGE_LABELS, metadata_field, with_column
from polyseme.types import Rows


class Passage(NamedTuple):
    """What some of a file's sentences share. `input` is the file's number in the job."""

    input: int
    source: str
    file: str
    corpus: str
    document: str | None
    date: str | None
    grouping: str | None
    dated_by: str | None
    metadata: tuple[tuple[str, str], ...]


def passage_table(passages: list[Passage], tokens: Rows) -> pa.Table:
    """Return the passages with their running words, and their metadata as columns."""
    columns = {"input": pa.array([passage.input for passage in passages], pa.int32())}
    for name in (*PASSAGE_LABELS, "dated_by"):
        columns[name] = pa.array([getattr(passage, name) for passage in passages], pa.string())
    columns["tokens"] = pa.array(tokens)
    metadata = [dict(passage.metadata) for passage in passages]
    for name in dict.fromkeys(name for fields in metadata for name in fields):
        values = [fields.get(name) for fields in metadata]
        columns[metadata_field(name)] = pa.array(values, pa.string())
    return pa.table(columns)


def count_table(usages: pa.Table, passage_of_sentence: Rows) -> pa.Table:
    """Count each word in each passage."""
    passage = passage_of_sentence[usages["sentence"].to_numpy()]
    pairs = pa.table({"word": usages["word"], "passage": passage})
    counts = pairs.group_by(["word", "passage"], use_threads=False).aggregate([([], "count_all")])
    return counts.rename_columns({"count_all": "count"}).select(COUNTS.names).cast(COUNTS)


def write_what_usages_need(
    chunk: Chunk, usages: pa.Table, sentences: pa.Table, texts: pa.Array, context: int
) -> None:
    """Write the usages, their sentences with those around them, and the texts of all these."""
    own = usages["sentence"].to_numpy()
    is_kept, starts_run = with_context(sentences, np.flatnonzero(np.bincount(own)), context)
    new_numbers = (np.cumsum(is_kept) - 1).astype(np.int32)
    chunk.write("usages", with_column(usages, "sentence", pa.array(new_numbers[own])))

    kept = with_column(sentences.filter(is_kept), "starts_run", pa.array(starts_run))
    in_use, numbers = np.unique(kept["text"].to_numpy(), return_inverse=True)
    chunk.write("sentences", with_column(kept, "text", pa.array(numbers, pa.int32())))
    chunk.write("texts", pa.table({"text": texts.take(in_use)}))
