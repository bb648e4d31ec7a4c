"""A few million characters of a job's input, as tables in the scratch folder.

A task needs only a chunk's path, and the job holds no more than a few chunks in memory.

| table | a row for each |
| --- | --- |
| passages | share of a file with one corpus, document, date, grouping and metadata |
| texts | distinct text |
| sentences | occurrence of a text in a passage, if it has a usage or is near one |
| usages | usage, in the order of the input |
| states | usage, once the plan has decided on it |
| counts | word in a passage |
| documents | document that has no date, or could be a copy of another |
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import feather

from polyseme.files import sync
from polyseme.store.lookup import usage_ids
from polyseme.store.tables import SPANS
from polyseme.types import Mask, Rows

TableName = Literal["passages", "texts", "sentences", "usages", "states", "counts", "documents"]
States = NDArray[np.uint8]

SENTENCES = pa.schema(
    [
        ("text", pa.int32()),
        ("passage", pa.int32()),
        ("line", pa.int64()),
        ("offset", pa.int64()),
        ("starts_run", pa.bool_()),  # or else it follows the row before, in the same document
        ("is_marked", pa.bool_()),  # whether the file gave its usages one by one
        ("is_running", pa.bool_()),  # whether the file has the text around it too
    ]
)
USAGES = pa.schema(
    [
        ("sentence", pa.int32()),
        ("line", pa.int64()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("word", pa.int32()),  # a row of the chunk's words, until the table is written
        ("pos", pa.string()),
        ("spans", SPANS),  # if there are several
        ("id", pa.string()),  # if the file has one
        ("sense", pa.string()),
        ("vector", pa.binary()),  # float16 values, if the file has them
    ]
)

ID_COLUMNS = ("id", "line", "start", "end")  # those of the usages that `ChunkUsages.ids` needs


class State(IntEnum):
    """What becomes of a usage in the plan. States are compared, so their order matters."""

    NEW = 0  # it is to be encoded and stored
    # Sound usages that are not added:
    STORED = 1
    STORED_WITH_OTHER_SENSE = 2
    OVER_CAP = 3  # or outside the sample
    # Usages that are skipped as faulty:
    REPEATED_ID = 4  # an earlier usage in the input has its id
    TAKEN_ID = 5  # a different usage in the store has its id
    OTHER_WORD = 6  # the store has it under another word
    # Its file turned out to be unreadable further on, and so gives nothing:
    VOID = 7


@dataclass(frozen=True)
class Chunk:
    """The tables whose names start with `stem`.

    Attributes:
        stem: Their folder and the start of their names.
        inputs: The numbers of the job's files that it has text of.
        has_marked: Whether a file gave any of its usages one by one, perhaps with an id.
    """

    stem: Path
    inputs: tuple[int, ...]
    has_marked: bool

    def read(self, name: TableName, columns: Sequence[str] | None = None) -> pa.Table:
        """Read one of the tables."""
        table = feather.read_table(self._path(name), columns, memory_map=False, use_threads=False)
        return table.combine_chunks()

    def write(self, name: TableName, table: pa.Table) -> None:
        """Write one of the tables, so that other machines can read it."""
        path = self._path(name)
        feather.write_feather(table, path, compression="zstd", chunksize=max(1, len(table)))
        sync(path)

    def states(self) -> States:
        """Read each usage's `State`."""
        states: States = self.read("states")["state"].to_numpy().copy()
        return states

    def write_states(self, states: States) -> None:
        """Write each usage's `State`."""
        self.write("states", pa.table({"state": states}))

    def _path(self, name: TableName) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{name}.arrow")


class ChunkUsages:
    """A chunk's usages in memory, with the fields that they have from sentences and passages."""

    def __init__(self, chunk: Chunk, columns: Sequence[str] | None = None) -> None:
        self.usages = chunk.read("usages", columns and ["sentence", *columns])
        self.sentences = chunk.read("sentences")
        self.passages = chunk.read("passages")
        self.sentence: Rows = self.usages["sentence"].to_numpy()
        self.passage: Rows = self.sentences["passage"].to_numpy()[self.sentence]

    def __len__(self) -> int:
        return len(self.usages)

    @property
    def text(self) -> Rows:
        """Each usage's row in the chunk's texts."""
        numbers: Rows = self.sentences["text"].to_numpy()[self.sentence]
        return numbers

    @property
    def input(self) -> Rows:
        """The number of each usage's file."""
        numbers: Rows = self.passages["input"].to_numpy()[self.passage]
        return numbers

    def table(self, rows: Rows, columns: Sequence[str]) -> pa.Table:
        """Return these fields of `rows`, whichever table has them."""
        found = {}
        for name in columns:
            if name in self.usages.column_names:
                found[name] = self.usages[name].take(rows)
            elif name in self.sentences.column_names:
                found[name] = self.sentences[name].take(self.sentence[rows])
            else:
                found[name] = self.passages[name].take(self.passage[rows])
        return pa.table(found)

    def ids(self, rows: Rows) -> pa.ChunkedArray:
        """Return the ids of `rows`, given or derived."""
        return usage_ids(self.table(rows, ["id", "source", "line", "offset", "start", "end"]))


def with_context(sentences: pa.Table, wanted: Rows, reach: int) -> tuple[Mask, Mask]:
    """Find the `wanted` sentences, and those within `reach` of one in the same run.

    Returns:
        Which sentences those are, and which of them start a run once the others are gone.
    """
    starts_run = sentences["starts_run"].to_numpy()
    runs = np.cumsum(starts_run)
    reach = min(reach, len(sentences))
    firsts = np.maximum(wanted - reach, np.searchsorted(runs, runs[wanted], side="left"))
    ends = np.minimum(wanted + reach + 1, np.searchsorted(runs, runs[wanted], side="right"))
    size = len(sentences) + 1
    opened = np.bincount(firsts, minlength=size) - np.bincount(ends, minlength=size)
    is_kept = np.cumsum(opened)[:-1] > 0
    follows_a_gap = ~np.roll(is_kept, 1)
    return is_kept, (starts_run | follows_a_gap)[is_kept]
