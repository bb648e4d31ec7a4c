"""Files that list targets: a line for each, or a table with a header."""

import logging
import re
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.decoding import format_suffix, open_text
from polyseme.readers.records import Skip
from polyseme.readers.tables.delimited import Header, read_delimited
from polyseme.readers.targets import Targets

log = logging.getLogger(__name__)

WORD_COLUMNS = ("word", "words", "lemma", "target", "targets", "term")
_LINES_ABOVE_HEADER = 5


def read_targets(path: Path) -> Targets:
    with open_text(path) as file:
        lines = list(file)
    if format_suffix(path) not in (".csv", ".tsv", ".xlsx") or not (column := _word_column(lines)):
        return Targets.parse(lines)
    log.warning("In %s, %r is taken as a header, and not as a target.", path, column)
    lines = []
    for row in read_delimited(path, Header([column])):
        if isinstance(row, Skip):
            raise InputError(f"{path}, line {row.line}: {row.reason}.")
        forms = (cell for name, cell in row[1].items() if name.startswith("form"))
        lines += [f"{row[1][column]}: {', '.join(forms)}"] * bool(row[1][column].strip())
    return Targets.parse(lines)


def _word_column(lines: list[str]) -> str | None:
    for line in lines[:_LINES_ABOVE_HEADER]:
        cells = [cell.strip().strip('"').lower() for cell in re.split("[\t,;]", line)]
        if names := [cell for cell in cells if cell in WORD_COLUMNS]:
            return names[0]
        if len(re.findall(r"\w+", line)) == 1:  # a target, where a title would have more words
            break
    return None
