"""The columns of a table that have no meaning of their own to us, as metadata."""

import json
import logging
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polyseme.errors.wording import listing
from polyseme.readers.fields import cell_text
from polyseme.readers.lines import has_undecoded
from polyseme.types import TAG_PREFIX

log = logging.getLogger(__name__)

MOST_COLUMNS = 200
LONGEST_VALUE = 1000  # characters
LONGEST_NAME = 200
_TOO_LONG = "." * (LONGEST_VALUE + 1)
_EXPORT_PREFIX = "metadata."
_RESERVED_NAMES = ("date", "grouping", "document", "corpus", "file")


class ExtraColumns:
    """Turns the extra cells of one table's rows into metadata, and keeps to the limits."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._left_out: dict[str, dict[str, None]] = {}  # the columns, by reason
        self._previous: dict[str, str] = {}

    def metadata(self, cells: Iterable[tuple[str, Any]]) -> Mapping[str, str] | None:
        """Return the cells that are not empty, as the object of the row before if it is equal."""
        metadata: dict[str, str] = {}
        for column, value in _flattened(cells):
            text = self.text(column, value) if column else None
            if text is None:
                continue
            name = self._names.get(column) or self._admit(column)
            if name and metadata.setdefault(name, text) != text:
                self._leave_out(column, "values under a name that another column has")
        if metadata != self._previous:
            self._previous = metadata
        return self._previous or None

    def text(self, column: str, value: Any) -> str | None:
        """Return a cell as it is kept, or None if it is empty or has to be left out."""
        text = _as_text(value)
        if text is None:
            return None
        if len(text) > LONGEST_VALUE:
            self._leave_out(column, f"values of over {LONGEST_VALUE:,} characters")
        elif has_undecoded(text):
            self._leave_out(column, "values that are not valid Unicode")
        else:
            return unicodedata.normalize("NFC", text).replace("\xa0", " ")  # as a filter is typed
        return None

    def warn(self, table: Path | str) -> None:
        """Warn once of each kind of value that was left out."""
        for reason, columns in self._left_out.items():
            log.warning("The metadata of %s leaves out %s: %s.", table, reason, listing(columns))

    def _admit(self, column: str) -> str | None:
        """Return the name for a column that is new, or None if it can't be kept."""
        if column.startswith(TAG_PREFIX):
            self._leave_out(column, "exported tags, which only `polyseme tag` gives to a store")
            return None
        if len(self._names) >= MOST_COLUMNS:
            self._leave_out(column, f"the columns after the first {MOST_COLUMNS}")
            return None
        if len(column) > LONGEST_NAME or has_undecoded(column):
            self._leave_out(column, "columns whose names are too long or not valid Unicode")
            return None
        name = unicodedata.normalize("NFC", column.removeprefix(_EXPORT_PREFIX) or column)
        self._names[column] = f"{name}_column" if name in _RESERVED_NAMES else name
        return self._names[column]

    def _leave_out(self, column: str, reason: str) -> None:
        columns = self._left_out.setdefault(reason, {})
        if len(columns) < MOST_COLUMNS:
            columns[column[:40]] = None


def _flattened(cells: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Yield the cells, with each member of an object as a cell of its own, such as `user.name`."""
    for column, value in cells:
        if isinstance(value, dict):
            for member, inner in value.items():
                yield f"{column}.{str(member).strip().lower()}", inner
        else:
            yield column, value


def _as_text(value: Any) -> str | None:
    """Spell a cell as text, and a list or an object as JSON."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, (list, np.ndarray)) and len(value) > LONGEST_VALUE // 3:
        return _TOO_LONG  # which spares spelling a vector
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape").strip() or None
    if not isinstance(value, (list, dict)):
        return cell_text(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=str) if value else None
    except RecursionError:  # which takes more brackets than a value may have characters
        return _TOO_LONG
