"""The rows of a dictionary's table, with its columns' usual names and its merged cells."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from polyseme.files.spreadsheets import unguarded
from polyseme.readers.decoding import NOT_UNICODE
from polyseme.readers.fields import cell_text
from polyseme.readers.lines import has_undecoded
from polyseme.readers.records import NotACorpusError, Skip
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.header import Header, Row, column_name
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word, normalise_word
from polyseme.types import NONE_OF_THESE

log = logging.getLogger(__name__)

MOST_CELL_CHARACTERS = 10_000
_MOST_NAME_CHARACTERS = 1000

# Each column's names, without their spaces and marks. The first that a table has is taken.
_NAMES = {
    "word": ("word", "headword", "lemma", "term", "words", "headwords", "lemmas"),
    "sense": ("sense", "senseid", "sensekey", "senseno", "sensenumber", "senselabel", "senses"),
    "definition": ("definition", "definitions", "gloss", "def", "meaning", "description"),
    "pos": ("pos", "upos", "partofspeech", "wordclass"),
}
_EXAMPLE_COLUMN = re.compile(r"(example|examplesentence|quotation|quote|citation)s?\d*")
_EMPTY_CELLS = {"NA", "N/A", "#N/A", '"', "''", "\N{DITTO MARK}"}
_FEWEST_MERGED_CELLS = 2


@dataclass(frozen=True)
class SenseRow:
    """A row's cells, with None for an empty one. `examples` has the filled cells of that kind."""

    line: int
    word: str | None
    pos: str | None
    sense: str | None
    definition: str | None
    examples: tuple[str, ...]


@dataclass(frozen=True)
class _DictionaryHeader(Header):
    required: Sequence[str] = ("word", "sense")
    reads_others: bool = True

    def names(self, cells: Iterable[str]) -> list[str]:
        names = list(map(column_name, cells))
        bare_names = list(map(_bare, names))
        for ours, usual_names in _NAMES.items():
            found = [name for name in usual_names if name in bare_names]
            if found and ours not in names:
                names[bare_names.index(found[0])] = ours
        return names

    def fit(self, cells: Iterable[str]) -> int:
        known = {name for name in self.names(cells) if name in _NAMES or _is_example(name)}
        has_evidence = known - {"word", "sense", "pos"}
        return len(known) if has_evidence and known.issuperset(self.required) else 0

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        return NotACorpusError(
            f"{path} needs the columns: word, sense, and definition or example. {found}."
        )


def read_sense_rows(path: Path) -> Iterator[SenseRow | Skip]:
    """Yield each row that has a word and a sense, and a skip for each other one."""
    rows = [_read_cells(row) for row in read_rows(path, _DictionaryHeader())]
    for row in _with_merged_cells_filled(path, rows):
        yield row if isinstance(row, Skip) else _checked(row)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", fold_word(name))


def _is_example(name: str) -> bool:
    return _EXAMPLE_COLUMN.fullmatch(_bare(name)) is not None


def _read_cells(row: Row | Skip) -> SenseRow | Skip:
    if isinstance(row, Skip):
        return row
    line, fields = row
    cells = {name: _text(fields.get(name)) for name in _NAMES}
    if any(has_undecoded(cell) for cell in cells.values() if cell):
        return Skip(NOT_UNICODE, line)

    examples: list[str | None] = []
    for name, value in fields.items():
        if _is_example(name):
            examples += map(_text, value if isinstance(value, list) else [value])
    return SenseRow(
        line=line,
        word=normalise_word(cells["word"] or "") or None,
        pos=cells["pos"],
        sense=cells["sense"],
        definition=normalise_word(cells["definition"] or "") or None,
        examples=tuple(filter(None, examples)),
    )


def _text(value: Any) -> str | None:
    if isinstance(value, list):  # as JSON has a sense's glosses
        value = "; ".join(filter(None, map(cell_text, value)))
    text = cell_text(value)
    return None if text is None or text in _EMPTY_CELLS else unguarded(text)


def _checked(row: SenseRow) -> SenseRow | Skip:
    if row.word is None:
        return Skip("the row has no word", row.line)
    if max(map(len, [row.word, row.sense or "", row.pos or ""])) > _MOST_NAME_CHARACTERS:
        limit = f"{_MOST_NAME_CHARACTERS:,}"
        return Skip(f"the word, sense or pos has over {limit} characters", row.line)
    if row.sense is None:
        return Skip("the row has no sense", row.line, row.word)
    if fold_word(row.sense) == NONE_OF_THESE:
        return Skip(f"{NONE_OF_THESE!r} is kept for usages that fit no sense", row.line, row.word)
    if len(row.definition or "") > MOST_CELL_CHARACTERS:
        limit = f"{MOST_CELL_CHARACTERS:,}"
        return Skip(f"the definition has over {limit} characters", row.line, row.word)
    return row


def _with_merged_cells_filled(path: Path, rows: Sequence[SenseRow | Skip]) -> list[SenseRow | Skip]:
    """Give empty cells the word or the sense above, where that is the table's habit."""
    readable = [row for row in rows if isinstance(row, SenseRow)]
    words_are_merged = _is_merged(readable, lambda row: row.word and (row.word, row.pos))
    senses_are_merged = _is_merged(readable, lambda row: row.sense and (row.word, row.sense))

    filled = list(rows[:1])
    for row in rows[1:]:
        above = filled[-1]
        # A broken row may have begun another entry, so nothing is carried past it.
        if isinstance(row, Skip) or isinstance(above, Skip):
            filled.append(row)
            continue
        whole = row
        if words_are_merged and row.word is None:
            whole = replace(whole, word=above.word, pos=row.pos or above.pos)
        if senses_are_merged and _continues_sense(whole, above):
            whole = replace(whole, sense=above.sense, pos=above.pos)
        filled.append(whole)

    changed = [row.line for row, whole in zip(rows, filled, strict=True) if row != whole]
    if changed:
        log.warning(
            "In %s of %s, from line %d, an empty word or sense is read as that of the row above.",
            counted(len(changed), "row"),
            path,
            changed[0],
        )
    return filled


def _is_merged(rows: Sequence[SenseRow], cell: Callable[[SenseRow], object]) -> bool:
    """Say whether a column has gaps, and never repeats itself. Otherwise a gap is an oversight."""
    cells = list(map(cell, rows))
    repeats_itself = any(first and first == second for first, second in pairwise(cells))
    return cells.count(None) >= _FEWEST_MERGED_CELLS and not repeats_itself


def _continues_sense(row: SenseRow, above: SenseRow) -> bool:
    """Say whether a row only adds examples. With a definition of its own, it is another sense."""
    is_same_word = row.word == above.word and row.pos in (None, above.pos)
    return is_same_word and row.sense is None and row.definition in (None, above.definition)
