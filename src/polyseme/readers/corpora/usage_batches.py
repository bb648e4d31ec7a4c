"""Whole batches of a Parquet file's usages. Any row that is in doubt is left to be read alone.

The rules are those for single rows, applied once to each distinct value of a column.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any
from unicodedata import is_normalized

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.readers.records import MOST_CHARACTERS, BadRowError, Dialect, looks_shifted
from polyseme.readers.tables.columns import (
    EXPORT_PREFIX,
    LABELS,
    NOT_METADATA,
    DateColumn,
    ExtraColumns,
    Row,
    cell_text,
    fit_float16,
    read_label,
)
from polyseme.readers.tables.parquet import Batch, cells_of
from polyseme.text.words import fold_word
from polyseme.types import Mask

_PLAIN_ID = "^[!-~]+$"


class Sieve:
    """Divides a batch into runs of sound usages, as `indexer.listed` takes them, and other rows."""

    def __init__(
        self, batch: Batch, dialect: Dialect, dates: DateColumn, extra: ExtraColumns
    ) -> None:
        self._batch = batch
        self._dialect = dialect
        self._dates = dates
        self._extra = extra
        self._columns = dict(zip(batch.cells.column_names, batch.cells.columns, strict=True))
        self._is_sound: Mask = np.ones(len(batch.cells), np.bool_)

    def sift(self, constants: dict[str, str]) -> Iterator[pa.Table | Row]:
        """Yield the runs and the other rows in order. `constants` are columns beside the file's."""
        batch = self._batch
        count = len(batch.cells)
        for name in constants.keys() - batch.names:
            self._columns[name] = pa.repeat(constants[name], count)
        try:
            batch.cells.validate(full=True)
            usages = pa.table(self._usages())
        except (pa.ArrowException, KeyError, ValueError, OverflowError):  # columns of other types
            yield from batch.rows()
            return
        is_sound = self._is_sound
        others = batch.rows(np.flatnonzero(~is_sound))
        for start, end in pairwise([0, *np.flatnonzero(np.diff(is_sound)) + 1, count]):
            if is_sound[start]:
                yield usages[start:end]
            else:
                yield from (next(others) for _ in range(start, end))

    def _usages(self) -> dict[str, Any]:
        columns = self._columns
        count = len(self._is_sound)
        usages: dict[str, Any] = self._targets() | {"line": self._batch.first + np.arange(count)}
        if "spans" in columns:
            self._require(columns["spans"].is_null())
        if "vector" in columns and columns["vector"].null_count < count:
            usages["vector"] = self._vectors(columns["vector"])
        for name in LABELS:
            cells = columns.get(name, pa.nulls(count, pa.string()))
            is_plain = name == "id" and (pa.types.is_integer(cells.type) or _is_plain(cells))
            label = partial(self._label, name)
            usages[name] = cells.cast(pa.string()) if is_plain else self._read(cells, label)
        forms = usages.pop("form")
        words = self._read(forms, partial(fold_word, language=self._dialect.language))
        self._require(pc.not_equal(words, ""))
        usages["word"] = pc.coalesce(usages["word"], words)
        usages["dated_by"] = pc.if_else(usages["date"].is_valid(), self._dialect.date_column, None)

        for column in columns.keys() - NOT_METADATA:
            # A column's first value is read alone, which gives it its name or a warning.
            known_as = self._extra.sole_name(column)
            values = self._read(columns[column], _metadata)
            if known_as is None:
                self._require(values.is_null())
            else:
                usages[EXPORT_PREFIX + known_as] = values
        if "date" in columns:
            dates, counts = pc.value_counts(columns["date"].filter(self._is_sound)).flatten()
            for date, times in zip(cells_of(dates), counts.to_pylist(), strict=True):
                self._dates.respell(cell_text(date), times)
        return usages

    def _require(self, condition: pa.Array | Mask) -> None:
        self._is_sound &= np.asarray(pa.array(condition).fill_null(False))

    def _targets(self) -> dict[str, Any]:
        """Return each row's text, offsets and form, where they plainly suit each other."""
        text, start, end = (self._columns[name] for name in ("text", "start", "end"))
        text = text.dictionary_decode() if pa.types.is_dictionary(text.type) else text
        if not (_is_text(text) and _is_number(start) and _is_number(end)):
            raise ValueError("the columns have other types")
        text = text.cast(pa.large_string()).fill_null("")
        start, end = (own.cast(pa.int32()).fill_null(-1) for own in (start, end))
        forms = [
            line[first:last]
            if 0 <= first < last <= len(line) <= MOST_CHARACTERS
            and not looks_shifted(line, first, last)
            and is_normalized("NFC", line)
            and "\r\n" not in line
            else ""
            for line, first, last in zip(
                text.to_pylist(), start.to_numpy().tolist(), end.to_numpy().tolist(), strict=True
            )
        ]
        form = pa.array(forms, pa.string())
        capital = self._read(form, lambda spelt: spelt[:1].isupper(), pa.bool_())
        return {"text": text, "start": start, "end": end, "form": form, "capital": capital}

    def _vectors(self, cells: pa.Array) -> pa.Array:
        """Return the bytes of each vector in float16. Those of the commonest length are sound."""
        if not pa.types.is_floating(getattr(cells.type, "value_type", pa.null())):
            raise ValueError("the vectors are not lists of floats")
        lengths = pc.list_value_length(cells)
        axes = pc.mode(lengths)[0]["mode"].as_py()
        has_length = np.asarray(pc.equal(lengths, axes).fill_null(False))
        alike = cells if has_length.all() else cells.filter(has_length)
        values = alike.flatten().to_numpy(zero_copy_only=False).reshape(-1, axes)
        vectors = np.zeros((len(cells), axes), np.float16)
        with np.errstate(over="ignore"):
            vectors[has_length] = values
        has_length = has_length.copy()
        has_length[has_length] = fit_float16(np.abs(values).max(axis=1).astype(np.float64))
        self._require(has_length)
        buffers = [None, pa.py_buffer(vectors)]
        return pa.Array.from_buffers(pa.binary(2 * axes), len(cells), buffers).cast(pa.binary())

    def _label(self, name: str, cell: Any) -> str | None:
        if name == "date":  # whose rows are counted once it is known which are sound
            date = self._dates.respell(cell_text(cell), times=0)
            cell = cell if date == cell_text(cell) else date
        return read_label(name, cell, self._dialect)

    def _read(self, cells: pa.Array, rule: Callable[[Any], Any], kind: Any = None) -> pa.Array:
        """Apply a rule to each distinct value. The rows that it refuses are not sound."""
        if pa.types.is_nested(cells.type):
            self._require(cells.is_null())
            return pa.nulls(len(cells), pa.string())
        plain = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
        coded = plain.dictionary_encode()
        values = [None] * len(coded.dictionary)
        is_read = np.zeros(len(values), np.bool_)
        for place, cell in enumerate(cells_of(coded.dictionary)):
            with suppress(BadRowError, InputError):
                values[place] = rule(cell)
                is_read[place] = True
        self._require(pa.array(is_read).take(coded.indices).fill_null(True))
        return pa.array(values, kind or pa.string()).take(coded.indices)


def _metadata(cell: Any) -> str | None:
    apart = ExtraColumns()
    text = apart.text("", cell)
    if apart.left_out:
        raise BadRowError("it needs a warning")
    return text


def _is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string(), pa.string_view())


def _is_number(cells: pa.Array) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def _is_plain(ids: pa.Array) -> bool:
    is_plain = _is_text(ids) and pc.match_substring_regex(ids.cast(pa.string()), _PLAIN_ID)
    return is_plain is not False and bool(pc.all(is_plain).as_py())
