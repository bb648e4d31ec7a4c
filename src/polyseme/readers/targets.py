"""Reading a list of targets, from lines or from a file."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.decoding import format_suffix
from polyseme.readers.tables import SPREADSHEET_SUFFIXES, names_in, read_all_rows, read_cells
from polyseme.readers.tables.columns import Header
from polyseme.text.lemmas import lemma_of
from polyseme.text.targets import Targets
from polyseme.text.words import fold_word

log = logging.getLogger(__name__)

WORD_COLUMNS = ("word", "words", "lemma", "target", "targets", "term")
_MOST_LINES_TO_HEADER = 5
_TAG = re.compile(r"(?<=.)[_#].*")  # as in plane_nn
_SHORTEST_STEM = 3
_LONGEST_ENDING = 2


def parse_targets(lines: Iterable[str], language: str = "en") -> Targets:
    """Read lines such as `word`, `a phrase` or `word: form, form`. `#` starts a comment."""
    forms_by_word: dict[str, list[str]] = {}
    for line in lines:
        if line.strip(' "').startswith("#"):
            continue
        head, _, forms = line.replace("\t", ":").partition(":")
        words = _split_list(head)
        if len(words) > 1:
            raise InputError(
                f"Can't read the targets {line.strip()!r}. Put each on a line of its own, or "
                "write a word's forms after a colon."
            )
        if words:
            own_forms = forms_by_word.setdefault(words[0], [])
            for item in _split_list(forms):
                own_forms += _forms_in(item, words[0], language)
    if not forms_by_word:
        raise InputError("The list of targets is empty. Give one word on each line.")
    return Targets(forms_by_word, language)


def read_targets(path: Path, language: str = "en") -> Targets:
    """Read a list of targets, or a table with a column of words and any columns of their forms."""
    # Commas and semicolons belong to the syntax of a target, so only tabs separate cells.
    rows = read_cells(path, "\t", bare_tabs=True)
    column = _word_column(rows) if format_suffix(path) in SPREADSHEET_SUFFIXES else None
    if column is None:
        text = "\n".join("\t".join(cells) for cells in rows)
        return parse_targets(text.split("\n"), language)  # a workbook's cell may hold several lines

    log.warning("In %s, %r is taken as a header, and not as a target.", path, column)
    lines = []
    for _, fields in read_all_rows(path, Header([column])):
        forms = [cell for name, cell in fields.items() if name.startswith("form")]
        if fields[column].strip():
            lines.append(f"{fields[column]}: {', '.join(forms)}")
    return parse_targets(lines, language)


def _forms_in(item: str, word: str, language: str) -> list[str]:
    """Part `wires wired` at its spaces, as most are forms of `wire`. `took place` stays whole."""
    parts = item.split()
    folded = [fold_word(part, language) for part in parts]
    headword = fold_word(word, language)
    is_respelling = "".join(folded) == headword.replace("-", "")  # such as `coca cola`
    if len(parts) == 1 or " " in headword or is_respelling or len(set(folded)) < len(parts):
        return [item]
    forms = sum(_is_form_of(part, _TAG.sub("", headword), language) for part in parts)
    return parts if 2 * forms > len(parts) else [item]


def _is_form_of(form: str, word: str, language: str) -> bool:
    stem = word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)]
    if fold_word(form, language).startswith(stem):
        return True
    return fold_word(lemma_of(form, language) or "", language) == word


def _split_list(text: str) -> list[str]:
    items = [item.strip().strip('"') for item in re.split("[:,;]", text)]
    return [item for item in items if fold_word(item)]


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
