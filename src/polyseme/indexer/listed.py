"""Collecting the usages that tables list, each a document of its own, as columns."""

from collections.abc import Mapping
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.readers.records import Record, Run
from polyseme.readers.selection import Taken
from polyseme.runtime.executor import mixed
from polyseme.store.lookup import sources_named_by
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.tables import (
    SPANS,
    concatenated,
    distinct_rows,
    hashed,
    metadata_field,
    metadata_fields,
    with_column,
)
from polyseme.store.volumes import (
    INDEX,
    SENTENCES,
    TEXTS,
    VolumeTables,
    as_passages,
    as_schema,
    digests_of,
)

_BYTES_PER_ROW = 48
_VECTOR_BYTES_PER_BYTE = 8
_SHARED = ("document", "date", "grouping", "corpus", "dated_by")
_LABELS = (*_SHARED, "id", "sense")
_ROWS = pa.schema(
    dict.fromkeys(("number", "text", "line", "offset"), pa.int64())
    | dict.fromkeys(("start", "end"), pa.int32())
    | {"spans": SPANS, "capital": pa.bool_(), "has_vector": pa.bool_()}
    | dict.fromkeys(("word", "pos", "source", "file", *_LABELS), pa.string())
)
_labels_of = attrgetter(*_LABELS)


class ListedUsages:
    """The listed usages of a volume that is not yet written, be they added singly or in runs.

    Attributes:
        size: About the bytes that they take.
    """

    def __init__(self, corpus: str | None) -> None:
        self._corpus = corpus
        self._last = _ROWS.empty_table()  # of the volume before
        self._last_text = ""
        self._clear()

    def _clear(self) -> None:
        self.size = 0
        self._texts: dict[str, int] = {}
        self._cells: list[Any] = []  # rows of `_ROWS`, laid end to end
        self._metadata: list[Mapping[str, str]] = []
        self._runs: list[pa.Table] = []
        self._vectors: list[NDArray[np.float16]] = []

    def add(self, number: int, file: tuple[str, str], record: Record, usage: Taken) -> None:
        """Add one usage, given its document's number, and its file's key and name."""
        spans, word, pos = usage
        start = spans[0][0]
        has_vector = self._keep(None if record.vector is None else record.vector[None])
        self._cells += (number, *self._numbered([record.text]), record.line, record.offset)
        self._cells += (start, spans[-1][1], spans if len(spans) > 1 else None)
        self._cells += (record.text[start].isupper(), has_vector, word, pos)
        self._cells += (*file, *_labels_of(record))
        self._metadata.append(metadata := record.metadata or {})
        self.size += sum(map(len, metadata.values()))

    def add_run(self, number: int, file: tuple[str, str], run: Run) -> None:
        """Add usages whose documents are numbered from `number`."""
        columns = dict(zip(run.usages.column_names, run.usages.columns, strict=True))
        count = len(run.usages)
        columns["text"] = np.array(self._numbered(columns["text"].to_pylist()))
        columns["number"] = np.arange(number, number + count)
        has_vector = self._keep(run.vectors)
        same = {"offset": 0, "source": file[0], "file": file[1], "has_vector": has_vector}
        self._runs.append(pa.table(columns | {name: pa.repeat(same[name], count) for name in same}))
        self.size += run.usages.select(metadata_fields(columns)).nbytes

    def finish(
        self, *, digest_vectors: bool
    ) -> tuple[VolumeTables | None, NDArray[np.float16] | None]:
        """Return the tables and the vectors that were given, and start anew."""
        if not self._texts:
            return None, None
        rows = self._in_order()
        texts = pa.array(self._texts, pa.large_string())
        text = rows["text"].to_numpy()
        digests = digests_of(self._texts)[text]
        first_lines = self._first_lines(rows, texts)
        vectors = np.concatenate(self._vectors) if self._vectors else None
        self._clear()

        # A row is known by its text and its span.
        places = hashed(rows["start"].to_numpy(), rows["end"].to_numpy())
        order = np.arange(len(rows))
        has_vector = rows["has_vector"].to_numpy()
        vector_rows = pa.array(np.cumsum(has_vector) - 1, mask=~has_vector)
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        passages = columns | {
            # The usages of an export are named after their own files.
            "source": pc.coalesce(sources_named_by(rows["id"]), rows["source"]),
            "corpus": pc.coalesce(
                pa.scalar(self._corpus, "string"), rows["corpus"], DEFAULT_CORPUS
            ),
            "is_listed": np.ones(len(rows), np.bool_),
            "usages": np.ones(len(rows), np.int64),
            "size": pc.utf8_length(texts).take(text),
            "digest": mixed(digests, places),
            "marks": mixed(digests_of(_marks(rows)), places),
        }
        if digest_vectors and vectors is not None:
            spelt = (vector.data.hex() for vector in vectors)
            passages["vector"] = pa.array(digests_of(spelt)).take(vector_rows)
        sentences = {"passage": order, "position": 0 * order, "text": text, "line": first_lines}
        sentences |= {"offset": rows["offset"], "digest": digests, "is_raw": order < 0}
        lines_down = rows["line"].to_numpy() - first_lines
        usages = pa.table(columns | {"sentence": order, "lines_down": lines_down})
        described = as_passages(pa.table(passages)).append_column("vector_row", vector_rows)
        tables = VolumeTables(
            described.append_column("dated_by", rows["dated_by"]),
            as_schema(pa.table(sentences), SENTENCES),
            pa.table([texts], TEXTS),
            as_schema(usages, INDEX).append_column("word", rows["word"].dictionary_encode()),
        )
        return tables, vectors

    def _keep(self, vectors: NDArray[np.float16] | None) -> bool:
        if vectors is not None:
            self._vectors.append(vectors)
            self.size += vectors.nbytes // _VECTOR_BYTES_PER_BYTE
        return vectors is not None

    def _numbered(self, texts: list[str]) -> list[int]:
        """Return the number of each text. Thousands of rows may each come with one long one."""
        known = self._texts
        before = len(known)
        numbers = [known.setdefault(text, len(known)) for text in texts]
        new = islice(reversed(known), len(known) - before)
        self.size += _BYTES_PER_ROW * len(texts) + sum(map(len, new))
        return numbers

    def _in_order(self) -> pa.Table:
        cells = [self._cells[place :: len(_ROWS)] for place in range(len(_ROWS))]
        single = pa.table(cells, _ROWS)
        for name in dict.fromkeys(name for fields in self._metadata for name in fields):
            values = pa.array([fields.get(name) for fields in self._metadata], pa.string())
            single = single.append_column(metadata_field(name), values)
        return concatenated([single, *self._runs]).sort_by("number").combine_chunks()

    def _first_lines(self, rows: pa.Table, texts: pa.Array) -> Any:
        """Rows that follow each other with one text have one line, and so one place in a sample."""
        text_before = pa.array([self._texts.get(self._last_text, -1)] * len(self._last), pa.int64())
        both = concatenated([with_column(self._last, "text", text_before), rows])
        goes_on = (np.diff(both["number"]) == 1) & (np.diff(both["text"]) == 0)
        if goes_on.any():
            _, kinds = distinct_rows(both.select([*_SHARED, *metadata_fields(both.column_names)]))
            goes_on &= np.diff(kinds) == 0
        firsts = np.maximum.accumulate(np.arange(len(both)) * np.append(True, ~goes_on))
        lines = both["line"].to_numpy()[firsts][-len(rows) :]
        self._last = with_column(rows.take([len(rows) - 1]), "line", pa.array(lines[-1:]))
        self._last_text = texts[rows["text"][-1].as_py()].as_py()
        return lines


def _marks(rows: pa.Table) -> list[str]:
    """Spell what the file says of each usage, as `Drafter` does for those of a sentence."""
    edges = zip(rows["start"].to_numpy().tolist(), rows["end"].to_numpy().tolist(), strict=True)
    spans = [f"(({start}, {end}),)" for start, end in edges]
    for row in np.flatnonzero(rows["spans"].is_valid()):
        spans[row] = repr(tuple(map(tuple, rows["spans"][row].as_py())))
    distinct, places = distinct_rows(rows.select(["word", "pos", "sense"]))
    labels = [repr((*own, None))[1:] for own in zip(*distinct.to_pydict().values(), strict=True)]
    return [f"[({own}, {labels[place]}]" for own, place in zip(spans, places.tolist(), strict=True)]
