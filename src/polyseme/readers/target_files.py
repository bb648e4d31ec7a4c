"""Files that list targets: a line for each, or a table with a header."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from polyseme.readers.decoding import format_suffix
from polyseme.readers.tables import SPREADSHEET_SUFFIXES, names_in, read_all_rows, read_cells
from polyseme.readers.tables.header import Header
from polyseme.readers.targets import Targets

log = logging.getLogger(__name__)

WORD_COLUMNS = ("word", "words", "lemma", "target", "targets", "term")
_MOST_LINES_TO_HEADER = 5


def read_targets(path: Path, language: str | None = None) -> Targets:
    """Read a list of targets, or a table with a column of words and any columns of their forms."""
    # Commas and semicolons belong to the syntax of a target, so only tabs separate cells.
    rows = read_cells(path, "\t", bare_tabs=True)
    column = _word_column(rows) if format_suffix(path) in SPREADSHEET_SUFFIXES else None
    if column is None:
        text = "\n".join("\t".join(cells) for cells in rows)
        return Targets.parse(text.split("\n"), language)  # a workbook's cell may hold several lines

    log.warning("In %s, %r is taken as a header, and not as a target.", path, column)
    lines = []
    for _, fields in read_all_rows(path, Header([column])):
        forms = [cell for name, cell in fields.items() if name.startswith("form")]
        if fields[column].strip():
            lines.append(f"{fields[column]}: {', '.join(forms)}")
    return Targets.parse(lines, language)


def _word_column(rows: Sequence[list[str]]) -> str | None:
    """Return the name of the column of words, unless a target comes before any header."""
    for cells in rows[:_MOST_LINES_TO_HEADER]:
        for name in names_in(cells):
            if name in WORD_COLUMNS:
                return name
        words = re.findall(r"\w+", " ".join(cells))
        is_excels_hint = "".join(cells).lower().startswith("sep=")
        if len(words) == 1 and not is_excels_hint:  # a target, where a title would have more words
            break
    return None
