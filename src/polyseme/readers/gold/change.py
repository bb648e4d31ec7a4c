"""Gold change scores: DWUG's statistics, SemEval's truth, or lines of a word and its score."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.tables import names_in, read_all_rows, read_cells
from polyseme.readers.tables.header import MOST_LINES_TO_HEADER, Header, Row
from polyseme.readers.target_files import WORD_COLUMNS
from polyseme.text.formatting import counted

_DELIMITERS = "\t;,"  # the comma last, since it may be a score's decimal mark
_SCORE_COLUMN = re.compile("score|change|grade|gold|binary|truth|label|value|shift")
_DWUG_MEASURES = ("change_graded", "compare")
_GOLD_IN_FOLDER = (
    "stats/opt/stats_groupings.[ct]sv",
    "stats/stats_groupings.[ct]sv",
    "truth/graded.txt",
    "graded.txt",
)

Scores = dict[str, float]


@dataclass(frozen=True)
class ChangeGold:
    """How much each word changed.

    Attributes:
        graded: A score for each word, higher for more change.
        binary: 1 for each word that changed and 0 for the others, if the gold says.
        notes: What the user should know of how the gold was read.
    """

    graded: Scores
    binary: Scores = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_change_gold(
    path: Path, binary_path: Path | None, groupings: tuple[str, str]
) -> ChangeGold:
    """Read the gold in a file, or in the folder of a DWUG or SemEval data set.

    `groupings` picks the rows of a DWUG file that compares more than one pair of periods.
    """
    if path.is_dir():
        path = _gold_in_folder(path)
    gold = _read_graded(path, groupings)
    if not gold.graded:
        raise InputError(f"{path} holds no gold scores.")

    binary_path = binary_path or _published_binary(path)
    if binary_path:
        binary = _scores(binary_path, read_cells(binary_path, _DELIMITERS))
        gold = replace(gold, binary=binary)
    elif not gold.binary and set(gold.graded.values()) == {0, 1}:
        note = "The gold is binary, so prefer AUC. Spearman is usually reported on graded gold."
        gold = replace(gold, binary=gold.graded, notes=(*gold.notes, note))
    _check_binary(gold, binary_path or path)
    return gold


def _gold_in_folder(folder: Path) -> Path:
    for pattern in _GOLD_IN_FOLDER:
        if found := sorted(folder.glob(pattern)):
            return found[0]
    raise InputError(f"{folder} has no stats_groupings.csv or graded.txt. Name the gold file.")


def _published_binary(graded: Path) -> Path | None:
    """Find SemEval's `binary.txt` beside `graded.txt`, or its `task1/` beside `task2/`."""
    graded = graded.absolute()
    if graded.parent.name == "task2":
        binary = graded.parent.with_name("task1") / graded.name
    elif graded.name == "graded.txt":
        binary = graded.with_name("binary.txt")
    else:
        return None
    return binary if binary.is_file() else None


def _check_binary(gold: ChangeGold, path: Path) -> None:
    not_binary = [word for word, value in gold.binary.items() if value not in (0, 1)]
    if not_binary:
        verb = "is" if len(not_binary) == 1 else "are"
        raise InputError(
            f"{path}: {counted(len(not_binary), 'binary score')} {verb} neither 0 nor 1: "
            f"{listing(not_binary, 3)}."
        )
    unshared = sorted(gold.binary.keys() ^ gold.graded.keys())
    if gold.binary and unshared:
        verb = "is" if len(unshared) == 1 else "are"
        raise InputError(
            f"{path} has {counted(len(gold.binary), 'word')} and the graded gold has "
            f"{len(gold.graded):,}. {len(unshared):,} {verb} in only one: {listing(unshared, 3)}."
        )


def _read_graded(path: Path, groupings: tuple[str, str]) -> ChangeGold:
    rows = read_cells(path, _DELIMITERS)
    for cells in rows[:MOST_LINES_TO_HEADER]:
        names = names_in(cells)
        for measure in _DWUG_MEASURES:
            if "lemma" in names and measure in names:
                return _read_dwug(path, measure, groupings)
    return ChangeGold(_scores(path, rows))


def _read_dwug(path: Path, measure: str, groupings: tuple[str, str]) -> ChangeGold:
    rows_by_pair: dict[str, list[Row]] = {}
    for row in read_all_rows(path, Header(["lemma", measure])):
        rows_by_pair.setdefault(row.fields.get("grouping", ""), []).append(row)

    notes = []
    pair = _pair_asked_for(groupings, rows_by_pair)
    if pair is None:
        if len(rows_by_pair) > 1:
            pairs = listing(rows_by_pair)
            raise InputError(f"{path} compares the groupings {pairs}. Use one such pair.")
        pair = next(iter(rows_by_pair), "")
        if pair:
            notes.append(f"The gold compares the groupings {pair}.")

    graded: Scores = {}
    binary: Scores = {}
    for line, fields in rows_by_pair.get(pair, []):
        _add_score(graded, fields["lemma"], fields[measure], path, line)
        if "change_binary" in fields:
            _add_score(binary, fields["lemma"], fields["change_binary"], path, line)
    if measure == "compare":
        graded = {word: -score for word, score in graded.items()}
        notes.append("The gold is COMPARE, negated, since high relatedness means little change.")
    return ChangeGold(graded, binary, tuple(notes))


def _pair_asked_for(groupings: tuple[str, str], pairs: Collection[str]) -> str | None:
    first, second = groupings
    for pair in (f"{first}_{second}", f"{second}_{first}"):
        if pair in pairs:
            return pair
    return None


def _scores(path: Path, rows: Sequence[list[str]]) -> Scores:
    """Return the scores in a file's named columns, or else in its lines of a word and a score."""
    lines_above = 0
    for number, cells in enumerate(rows[:MOST_LINES_TO_HEADER], 1):
        if columns := _word_and_score_columns(names_in(cells)):
            return _read_columns(path, *columns)
        spaced_names = " ".join(cells).lower().split()
        if len(spaced_names) == 2 and _word_and_score_columns(spaced_names):
            lines_above = number
            break

    scores: Scores = {}
    for number, cells in enumerate(rows[lines_above:], lines_above + 1):
        if "".join(cells).strip(" ,;"):
            word, value = _word_and_value(cells, path, number)
            _add_score(scores, word, value, path, number)
    return scores


def _word_and_score_columns(names: Sequence[str]) -> tuple[str, str] | None:
    """Return the columns of the words and the scores, if this is a header. `word 0.3` is none."""
    words = [name for name in names if name in WORD_COLUMNS]
    scores = [name for name in names if _SCORE_COLUMN.search(name)]
    return (words[0], scores[0]) if len(words) == len(scores) == 1 else None


def _read_columns(path: Path, word_column: str, score_column: str) -> Scores:
    scores: Scores = {}
    for line, fields in read_all_rows(path, Header([word_column, score_column])):
        _add_score(scores, fields[word_column], fields[score_column], path, line)
    return scores


def _word_and_value(cells: Sequence[str], path: Path, line: int) -> tuple[str, str]:
    """Return a line's two filled cells, or the parts of a single one around its last space."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if len(filled) > 2:
        raise InputError(f"{path}, line {line}: expected two columns, a word and a score.")
    if len(filled) == 2:
        return filled[0], filled[1]
    word, _, value = "".join(filled).rpartition(" ")
    return word, value


def _add_score(scores: Scores, word: str, value: str, path: Path, line: int) -> None:
    word = word.strip().strip('"')
    try:
        score = float(value.strip().strip('"').replace(",", "."))
    except ValueError:
        score = math.nan
    if not word or not math.isfinite(score):
        raise InputError(f"{path}, line {line}: expected a word and a number, not {value[:40]!r}.")
    if word in scores:
        raise InputError(f"{path}, line {line}: {word!r} has a score above. Keep one.")
    scores[word] = score
