"""A dictionary as a table: its columns, and its merged cells."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from polyseme.errors import InputError
from polyseme.files import unguarded
from polyseme.readers.decoding import NOT_UNICODE, has_undecoded
from polyseme.readers.dictionaries import SenseRow, name_by_definition
from polyseme.readers.records import NotACorpusError, Skip
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.columns import Header, Row, cell_text, column_name
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word, normalise_word, plain_letters

log = logging.getLogger(__name__)

_HOMOGRAPH = ("homograph", "hom", "homonym", "hm")
# Each column's names, without their spaces and marks. The first that a table has is taken.
_NAMES = {
    "word": ("word", "headword", "lemma", "term", "words", "headwords", "lemmas"),
    "sense": ("sense", "senseid", "sensekey", "senseno", "sensenumber", "senselabel", "senses"),
    "definition": ("definition", "definitions", "gloss", "def", "meaning", "description"),
    "pos": ("pos", "upos", "partofspeech", "wordclass"),
    "homograph": tuple(map("".join, product(_HOMOGRAPH, ("", "number", "no", "nr", "num", "id")))),
}
_EXAMPLE_COLUMN = re.compile(r"(example|examplesentence|quotation|quote|citation)s?\d*")
_EMPTY_CELLS = {"NA", "N/A", "#N/A", '"', "''", "\N{DITTO MARK}"}
_FEWEST_MERGED_CELLS = 2


def read_table(path: Path, name: str) -> list[SenseRow | Skip]:
    """Return the rows of a table that messages call `name`."""
    table = list(read_rows(path, _DictionaryHeader()))
    if not table:
        raise InputError(f"{path} has no rows under its header.")
    has_labels = any("sense" in row.fields for row in table if isinstance(row, Row))
    return _with_merged_cells_filled(name, [_read_cells(row, has_labels) for row in table])


@dataclass(frozen=True)
class _DictionaryHeader(Header):
    required: Sequence[str] = ("word",)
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
        has_senses = "definition" in known or ("sense" in known and known - _NAMES.keys())
        return len(known) if has_senses and "word" in known else 0

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        return NotACorpusError(
            f"{path} needs the columns: word and definition, or word, sense and example. {found}. "
            "A dictionary may also be wiktextract's JSON Lines, WN-LMF or TEI."
        )


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", fold_word(name))


def _is_example(name: str) -> bool:
    return _EXAMPLE_COLUMN.fullmatch(_bare(name)) is not None


def _read_cells(row: Row | Skip, has_labels: bool) -> SenseRow | Skip:
    if isinstance(row, Skip):
        return row
    line, fields = row
    cells = {name: _text(fields.get(name)) for name in _NAMES}
    if any(has_undecoded(cell) for cell in cells.values() if cell):
        return Skip(NOT_UNICODE, line)
    definition = normalise_word(cells["definition"] or "") or None
    if definition and not has_labels:
        if isinstance(fields["definition"], list) and len(fields["definition"]) > 1:
            return Skip("the row has several definitions (give each a row)", line)
        cells["sense"] = name_by_definition(definition)

    examples: list[str | None] = []
    for name, value in fields.items():
        if _is_example(name):
            examples += map(_text, value if isinstance(value, list) else [value])
    return SenseRow(
        line=line,
        word=normalise_word(cells["word"] or "") or None,
        pos=cells["pos"],
        sense=cells["sense"],
        definition=definition,
        examples=tuple(text for cell in examples if cell for text in cell.split("|")),
        homograph=plain_letters(cells["homograph"] or "").removesuffix(".0") or None,
    )


def _text(value: Any) -> str | None:
    if isinstance(value, list):  # as JSON has a sense's glosses
        value = "; ".join(filter(None, map(cell_text, value)))
    text = cell_text(value)
    return None if text is None or text in _EMPTY_CELLS else unguarded(text)


def _with_merged_cells_filled(name: str, rows: Sequence[SenseRow | Skip]) -> list[SenseRow | Skip]:
    """Give empty cells the word or the sense above, where that is the table's habit."""
    readable = [row for row in rows if isinstance(row, SenseRow)]
    headwords = [row.word and (row.word, row.homograph, row.pos) for row in readable]
    senses = [row.sense and (row.word, row.homograph, row.sense) for row in readable]
    words_are_merged = _is_merged(headwords)
    senses_are_merged = _is_merged(senses)

    filled = list(rows[:1])
    for row in rows[1:]:
        above = filled[-1]
        # A broken row may have begun another entry, so nothing is carried past it.
        if isinstance(row, Skip) or isinstance(above, Skip):
            filled.append(row)
            continue
        whole = row
        if words_are_merged and row.word is None:
            number = row.homograph or above.homograph
            pos = row.pos or (above.pos if number == above.homograph else None)
            whole = row._replace(word=above.word, homograph=number, pos=pos)
        is_same_headword = (whole.word, whole.homograph) == (above.word, above.homograph)
        is_same_word = is_same_headword and whole.pos in (None, above.pos)
        # With a definition of its own, a row is another sense.
        only_adds_examples = row.sense is None and row.definition in (None, above.definition)
        if senses_are_merged and is_same_word and only_adds_examples:
            whole = whole._replace(sense=above.sense, pos=above.pos)
        filled.append(whole)

    changed = [row.line for row, whole in zip(rows, filled, strict=True) if row != whole]
    if changed:
        log.warning(
            "In %s of %s, from line %d, an empty word or sense is read as that of the row above.",
            counted(len(changed), "row"),
            name,
            changed[0],
        )
    return filled


def _is_merged(cells: Sequence[object]) -> bool:
    """Say whether a column has gaps, and never repeats itself. Otherwise a gap is an oversight."""
    repeats_itself = any(first and first == second for first, second in pairwise(cells))
    return cells.count(None) >= _FEWEST_MERGED_CELLS and not repeats_itself
