"""JSON Lines: an object on each line."""

import json
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, listing
from polyseme.readers.decoding import open_text
from polyseme.readers.records import TOO_LONG, NotACorpusError, Skip, bounded_lines
from polyseme.readers.tables.header import Header, Row, Rows

_NOT_AN_OBJECT = "the line is not a JSON object"


def read_rows(path: Path, header: Header, encoding: str | None) -> Rows:
    """Yield the objects. Only the end of the file shows whether none has a needed column."""
    keys: dict[str, None] = {}  # a set that keeps its order
    with open_text(path, encoding) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if line is None:
                yield Skip(TOO_LONG, number)
                continue
            line = line.strip().lstrip("\ufeff")
            if not line:
                continue
            if number == 1 and _starts_one_large_value(line):
                raise NotACorpusError(f"{path} is not JSON Lines. Write one object on each line.")
            fields = _parse_object(line, number)
            if isinstance(fields, Skip):
                yield fields
                continue
            keys |= dict.fromkeys(fields)
            yield Row(number, dict(zip(header.names(fields), fields.values(), strict=True)))
    if keys and not header.fit(keys):
        # Rows have been yielded, so it is too late to pass the file over as no corpus.
        raise InputError(str(header.lacking(path, f"It has: {listing(keys)}")))


def _starts_one_large_value(line: str) -> bool:
    return line in ("{", "[") or line.startswith(("[{", "[ "))


def _parse_object(line: str, number: int) -> dict[str, Any] | Skip:
    try:
        value = json.loads(line)
    except RecursionError:
        return Skip("the line is nested too deeply", number)
    except ValueError:
        return Skip(_NOT_AN_OBJECT, number)
    return value if isinstance(value, dict) else Skip(_NOT_AN_OBJECT, number)
