"""Files that list targets, or that give senses by id."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from polyseme.errors import InputError
from polyseme.files import unguarded
from polyseme.readers.corpora.sense_tagged import KEY_SUFFIX, read_keys
from polyseme.readers.decoding import NOT_UNICODE, format_suffix, has_undecoded
from polyseme.readers.tables import SPREADSHEET_SUFFIXES, names_in, read_all_rows, read_cells
from polyseme.readers.tables.fields import cell_text
from polyseme.readers.tables.header import Header
from polyseme.readers.targets import Targets
from polyseme.types import Labels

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


def read_labels(path: Path, consequence: str = "No label was set.") -> Labels:
    """Read a Raganato key file, or a table with `id`, `sense` and perhaps `corpus`.

    A row without a sense is left out. `consequence` ends the error for a bad one.
    """
    if path.name.endswith(KEY_SUFFIX):
        return {(None, usage_id): keys[0] for usage_id, keys in read_keys(path).items()}
    senses: Labels = {}
    for line, fields in read_all_rows(path, Header(["id", "sense"]), consequence):
        corpus = _label(fields.get("corpus"))
        usage_id = _label(fields.get("id"))
        sense = _label(fields.get("sense"))
        if sense is None:
            continue
        if has_undecoded(f"{corpus}{usage_id}{sense}"):
            raise InputError(f"{path}, line {line}: {NOT_UNICODE}. {consequence}".rstrip())
        if usage_id is None:
            raise InputError(f"{path}, line {line}: the row has no id. {consequence}".rstrip())
        if senses.setdefault((corpus, usage_id), sense) != sense:
            raise InputError(f"{path}, line {line}: {usage_id} has another sense above. Keep one.")
    if not senses:
        raise InputError(f"{path} has no row with both an id and a sense.")
    return senses


def _label(cell: object) -> str | None:
    """Return a cell's text, without the guard that our own CSV files put before a formula."""
    text = cell_text(cell)
    return None if text is None else unguarded(text)
