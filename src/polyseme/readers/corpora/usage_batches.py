"""Whole batches of a Parquet file's usages. Any row that is in doubt is left to be read alone.

The rules are those for single rows, applied once to each distinct value of a column.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.errors import InputError
from polyseme.readers.offsets import Offsets
from polyseme.readers.records import MOST_CHARACTERS, BadRowError, Dialect, Run
from polyseme.readers.tables.columns import (
    EXPORT_PREFIX,
    LABELS,
    NOT_METADATA,
    DateColumn,
    ExtraColumns,
    Row,
    fit_float16,
    read_label,
)
from polyseme.readers.tables.parquet import Batch, cells_of
from polyseme.text.words import fold_word
from polyseme.types import Mask

_TEXT_TYPES = (pa.string(), pa.large_string())


class Sieve:
    """Divides a batch into runs of sound usages and the other rows."""

    def __init__(
        self,
        batch: Batch,
        dialect: Dialect,
        dates: DateColumn,
        extra: ExtraColumns,
        offsets: Offsets,
    ) -> None:
        self._batch = batch
        self._dialect = dialect
        self._dates = dates
        self._extra = extra
        self._offsets = offsets
        self._count = len(batch.cells)
        self._is_sound: Mask = np.ones(self._count, np.bool_)

    def sift(self, constants: dict[str, str]) -> Iterator[Run | Row]:
        """Yield the runs and the other rows in order. `constants` are columns beside the file's."""
        batch = self._batch
        is_sound = self._is_sound
        columns = {
            name: pa.repeat(constants[name], self._count) for name in constants.keys() - batch.names
        }
        try:
            batch.cells.validate(full=True)
            for name, cells in zip(batch.cells.column_names, batch.cells.columns, strict=True):
                plain = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
                columns[name] = plain.cast("string") if plain.type == pa.string_view() else plain
            vectors = self._vectors(columns.get("vector"))
            usages = self._usages(columns)
            dates = columns.get("date", usages["date"]).filter(is_sound)
            dates, counts = pc.value_counts(dates).flatten()
        except (pa.ArrowException, KeyError, ValueError, OverflowError):  # columns of other types
            yield from batch.rows()
            return
        for date, times in zip(cells_of(dates), counts.to_pylist(), strict=True):
            self._dates.read(date, times)
        others = batch.rows(np.flatnonzero(~is_sound))
        for start, end in pairwise([0, *np.flatnonzero(np.diff(is_sound)) + 1, self._count]):
            if is_sound[start]:
                yield Run(usages[start:end], None if vectors is None else vectors[start:end])
            else:
                yield from islice(others, end - start)

    def _usages(self, columns: dict[str, pa.Array]) -> pa.Table:
        empty = pa.nulls(self._count, pa.string())
        self._require(columns.get("spans", empty).is_null())
        usages = {name: self._labels(name, columns.get(name, empty)) for name in LABELS}
        # A date's rows are counted once it is known which are sound.
        usages["date"] = self._read(columns.get("date", empty), partial(self._dates.read, times=0))
        usages |= self._targets(columns["text"], columns["start"], columns["end"])
        forms = usages.pop("form")
        words = self._read(forms, partial(fold_word, language=self._dialect.language))
        self._require(pc.not_equal(words, ""))
        usages["word"] = pc.coalesce(usages["word"], words)
        usages["capital"] = self._read(forms, lambda form: form[:1].isupper(), pa.bool_())
        usages["dated_by"] = pc.if_else(usages["date"].is_valid(), self._dialect.date_column, empty)
        usages["line"] = self._batch.first + np.arange(self._count)
        for column in columns.keys() - NOT_METADATA:
            values = self._read(columns[column], _metadata)
            if name := self._extra.sole_name(column):
                usages[EXPORT_PREFIX + name] = values
            else:  # its first value is read alone, which gives it a name or a warning
                self._require(values.is_null())
        return pa.table(usages)

    def _targets(self, text: pa.Array, start: pa.Array, end: pa.Array) -> dict[str, pa.Array]:
        """Return each row's text and offsets, and its form where they plainly suit each other."""
        if text.type not in _TEXT_TYPES or not (_is_number(start) and _is_number(end)):
            raise ValueError("the columns have other types")
        text = text.cast(pa.large_string()).fill_null("")
        start, end = (offsets.cast(pa.int32()).fill_null(-1) for offsets in (start, end))
        rows = zip(
            text.to_pylist(), start.to_numpy().tolist(), end.to_numpy().tolist(), strict=True
        )
        is_plain = self._offsets.is_plain
        forms = [
            line[first:last] if len(line) <= MOST_CHARACTERS and is_plain(line, first, last) else ""
            for line, first, last in rows
        ]
        return {"text": text, "start": start, "end": end, "form": pa.array(forms, pa.string())}

    def _vectors(self, cells: pa.Array | None) -> NDArray[np.float16] | None:
        """Return a vector for each row, if any has one. Those of the commonest length are sound."""
        if cells is None or cells.null_count == len(cells):
            return None
        if not pa.types.is_floating(getattr(cells.type, "value_type", pa.null())):
            raise ValueError("the vectors are not lists of floats")
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        has_length = lengths == np.bincount(lengths).argmax()
        self._require(has_length)
        if not has_length.all():
            cells = cells.take(np.where(has_length, np.arange(len(cells)), has_length.argmax()))
        values = cells.flatten().to_numpy(zero_copy_only=False).reshape(len(cells), -1)
        largest = np.maximum(values.max(axis=1), -values.min(axis=1))
        self._require(fit_float16(largest.astype(np.float64)))
        with np.errstate(over="ignore"):
            return np.asarray(values, np.float16)

    def _labels(self, name: str, cells: pa.Array) -> pa.Array:
        if name == "id" and (cells.type in _TEXT_TYPES or pa.types.is_integer(cells.type)):
            ids = cells.cast(pa.string())  # which are all distinct, and nearly always plain
            if pc.all(pc.match_substring_regex(ids, "^[!-*,-~]+$")).as_py():  # unlike 1.2e+18
                return ids
        return self._read(cells, partial(read_label, name))

    def _read(self, cells: pa.Array, rule: Callable[[Any], Any], kind: Any = "string") -> pa.Array:
        """Apply a rule to each distinct value. The rows that it refuses are not sound."""
        if pa.types.is_nested(cells.type):
            self._require(cells.is_null())
            return pa.nulls(len(cells), kind)
        coded = cells.dictionary_encode()
        values = [None] * len(coded.dictionary)
        is_read = np.ones(len(values), np.bool_)
        for place, cell in enumerate(cells_of(coded.dictionary)):
            try:
                values[place] = rule(cell)
            except (BadRowError, InputError):
                is_read[place] = False
        self._require(pa.array(is_read).take(coded.indices).fill_null(True))
        return pa.array(values, kind).take(coded.indices)

    def _require(self, condition: pa.Array | Mask) -> None:
        self._is_sound &= np.asarray(condition)


def _metadata(cell: Any) -> str | None:
    apart = ExtraColumns()
    text = apart.text("", cell)
    if apart.left_out:
        raise BadRowError("it needs a warning")
    return text


def _is_number(cells: pa.Array) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))
