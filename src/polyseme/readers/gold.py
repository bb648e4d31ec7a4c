"""What people have judged: how much words changed, and which sense each usage has."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from polyseme.errors import InputError, listing
from polyseme.files import unguarded
from polyseme.readers.corpora.sense_tagged import KEY_SUFFIX, read_keys
from polyseme.readers.decoding import NOT_UNICODE, format_suffix, has_undecoded
from polyseme.readers.records import NotACorpusError
from polyseme.readers.tables import DELIMITED_SUFFIXES, names_in, read_all_rows, read_cells
from polyseme.readers.tables.columns import MOST_LINES_TO_HEADER, Header, Row, cell_text
from polyseme.readers.targets import WORD_COLUMNS
from polyseme.text.formatting import counted
from polyseme.types import Labels

_DELIMITERS = "\t;,"  # the comma last, since it may be a score's decimal mark
_SCORE_COLUMN = re.compile("score|change|grade|gold|binary|truth|label|value|shift")
_DWUG_MEASURES = ("change_graded", "compare")
_GOLD_IN_FOLDER = (
    "stats/opt/stats_groupings.[ct]sv",
    "stats/stats_groupings.[ct]sv",
    "truth/graded.txt",
    "graded.txt",
)

_Scores = dict[str, float]
_NOISE = ("-1", "-1.0")  # DWUG's mark for a usage that its annotators could not place


@dataclass(frozen=True)
class ChangeGold:
    """How much each word changed.

    Attributes:
        graded: A score for each word, higher for more change.
        binary: 1 for each word that changed and 0 for the others, if the gold says.
        notes: What the user should know of how the gold was read.
    """

    graded: _Scores
    binary: _Scores = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_change_gold(
    path: Path, binary_path: Path | None, groupings: tuple[str, str]
) -> ChangeGold:
    """Read the gold in a file, or in the folder of a DWUG or SemEval data set.

    `groupings` picks the rows of a DWUG file that compares more than one pair of periods.
    """
    if path.is_dir():
        found = [file for pattern in _GOLD_IN_FOLDER for file in sorted(path.glob(pattern))]
        if not found:
            raise InputError(f"{path} has no stats_groupings.csv or graded.txt. Name the file.")
        path = found[0]
    gold = _read_graded(path, groupings)
    if not gold.graded:
        raise InputError(f"{path} holds no gold scores.")

    binary_path = binary_path or _published_binary(path)
    if binary_path:
        gold = replace(gold, binary=_scores(binary_path, read_cells(binary_path, _DELIMITERS)))
    elif not gold.binary and set(gold.graded.values()) == {0, 1}:
        note = "The gold is binary, so prefer AUC. Spearman is usually reported on graded gold."
        gold = replace(gold, binary=gold.graded, notes=(*gold.notes, note))
    _check_binary(gold, binary_path or path)
    return gold


def read_sense_gold(path: Path) -> Labels:
    """Return the sense of each usage that has one. Noise is left out."""
    try:
        senses = _read_clusters(_cluster_files(path) if path.is_dir() else [path])
    except NotACorpusError:  # it lacks DWUG's columns
        if path.is_dir():
            raise
        senses = {key: own for key, own in read_labels(path, "").items() if own not in _NOISE}
    if not senses:
        raise InputError(f"{path} gives no usage a sense, other than -1 for noise.")
    return senses


def read_labels(path: Path, consequence: str = "No label was set.") -> Labels:
    """Read a Raganato key file, or a table with `id`, `sense` and perhaps `corpus`.

    A row without a sense is left out. `consequence` ends the error for a bad one.
    """
    if path.name.endswith(KEY_SUFFIX):
        return {(None, usage_id): keys[0] for usage_id, keys in read_keys(path).items()}
    senses: Labels = {}
    for line, fields in read_all_rows(path, Header(["id", "sense"]), consequence):
        cells = (cell_text(fields.get(name)) for name in ("corpus", "id", "sense"))
        # Our own CSV files put a guard before a formula.
        corpus, usage_id, sense = (cell and unguarded(cell) for cell in cells)
        if sense and (usage_id is None or has_undecoded(f"{corpus}{usage_id}{sense}")):
            reason = NOT_UNICODE if usage_id else "the row has no id"
            raise InputError(f"{path}, line {line}: {reason}. {consequence}".rstrip())
        if sense and usage_id and senses.setdefault((corpus, usage_id), sense) != sense:
            raise InputError(f"{path}, line {line}: {usage_id} has another sense above. Keep one.")
    if not senses:
        raise InputError(f"{path} has no row with both an id and a sense.")
    return senses


def _read_graded(path: Path, groupings: tuple[str, str]) -> ChangeGold:
    rows = read_cells(path, _DELIMITERS)
    for names, measure in product(map(names_in, rows[:MOST_LINES_TO_HEADER]), _DWUG_MEASURES):
        if "lemma" in names and measure in names:
            return _read_dwug(path, measure, groupings)
    return ChangeGold(_scores(path, rows))


def _read_dwug(path: Path, measure: str, groupings: tuple[str, str]) -> ChangeGold:
    rows_by_pair: dict[str, list[Row]] = {}
    for row in read_all_rows(path, Header(["lemma", measure])):
        rows_by_pair.setdefault(row.fields.get("grouping", ""), []).append(row)

    notes = []
    asked_for = ("_".join(groupings), "_".join(reversed(groupings)))
    pair = next((pair for pair in asked_for if pair in rows_by_pair), "")
    if not pair:
        pairs = listing(rows_by_pair)
        if len(rows_by_pair) > 1:
            raise InputError(f"{path} compares the groupings {pairs}. Use one such pair.")
        if pair := next(iter(rows_by_pair), ""):
            notes.append(f"The gold compares the groupings {pair}.")

    graded: _Scores = {}
    binary: _Scores = {}
    for line, fields in rows_by_pair.get(pair, []):
        _add_score(graded, fields["lemma"], fields[measure], path, line)
        if "change_binary" in fields:
            _add_score(binary, fields["lemma"], fields["change_binary"], path, line)
    if measure == "compare":
        graded = {word: -score for word, score in graded.items()}
        notes.append("The gold is COMPARE, negated, since high relatedness means little change.")
    return ChangeGold(graded, binary, tuple(notes))


def _scores(path: Path, rows: Sequence[list[str]]) -> _Scores:
    """Return the scores in a file's named columns, or else in its lines of a word and a score."""
    scores: _Scores = {}
    lines_above = 0
    for number, cells in enumerate(rows[:MOST_LINES_TO_HEADER], 1):
        if columns := _word_and_score_columns(names_in(cells)):
            for line, fields in read_all_rows(path, Header(columns)):
                _add_score(scores, fields[columns[0]], fields[columns[1]], path, line)
            return scores
        spaced_names = " ".join(cells).lower().split()
        if len(spaced_names) == 2 and _word_and_score_columns(spaced_names):
            lines_above = number
            break

    for line, cells in enumerate(rows[lines_above:], lines_above + 1):
        if not "".join(cells).strip(" ,;"):
            continue
        filled = [cell.strip() for cell in cells if cell.strip()]
        if len(filled) > 2:
            raise InputError(f"{path}, line {line}: expected two columns, a word and a score.")
        word, value = filled if len(filled) == 2 else "".join(filled).rpartition(" ")[::2]
        _add_score(scores, word, value, path, line)
    return scores


def _word_and_score_columns(names: Sequence[str]) -> tuple[str, str] | None:
    """Return the columns of the words and the scores, if this is a header. `word 0.3` is none."""
    words = [name for name in names if name in WORD_COLUMNS]
    scores = [name for name in names if _SCORE_COLUMN.search(name)]
    return (words[0], scores[0]) if len(words) == len(scores) == 1 else None


def _add_score(scores: _Scores, word: str, value: str, path: Path, line: int) -> None:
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


def _published_binary(graded: Path) -> Path | None:
    """Find SemEval's `binary.txt` beside `graded.txt`, or its `task1/` beside `task2/`."""
    graded = graded.absolute()
    binary = graded.with_name("binary.txt") if graded.name == "graded.txt" else None
    if graded.parent.name == "task2":
        binary = graded.parent.with_name("task1") / graded.name
    return binary if binary and binary.is_file() else None


def _check_binary(gold: ChangeGold, path: Path) -> None:
    if not_binary := [word for word, value in gold.binary.items() if value not in (0, 1)]:
        count = counted(len(not_binary), "binary score is", "binary scores are")
        raise InputError(f"{path}: {count} neither 0 nor 1: {listing(not_binary, 3)}.")
    unshared = sorted(gold.binary.keys() ^ gold.graded.keys())
    if gold.binary and unshared:
        count = counted(len(unshared), "is", "are")
        raise InputError(
            f"{path} has {counted(len(gold.binary), 'word')} and the graded gold has "
            f"{len(gold.graded):,}. {count} in only one: {listing(unshared, 3)}."
        )


def _cluster_files(folder: Path) -> list[Path]:
    """Find a file for each word, from a data set's folder, its `clusters`, or one within that."""
    for name in ("clusters", "opt"):
        folder = folder / name if (folder / name).is_dir() else folder
    if files := _tables_in(folder):
        return files
    choices = sorted(inner for inner in folder.iterdir() if inner.is_dir() and _tables_in(inner))
    if len(choices) > 1:
        names = listing(choice.name for choice in choices)
        raise InputError(f"{folder} has several folders of tables: {names}. Name one of them.")
    if not choices:
        remedy = "Name a DWUG folder that has `clusters`, or a table with the columns id and sense"
        raise InputError(f"{folder} has no gold clusters. {remedy}.")
    return _tables_in(choices[0])


def _tables_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in visible if format_suffix(path) in DELIMITED_SUFFIXES)


def _read_clusters(files: Sequence[Path]) -> Labels:
    senses: Labels = {}
    first_seen: dict[str, tuple[Path, str]] = {}
    for path in files:
        for line, fields in read_all_rows(path, Header(["identifier", "cluster"])):
            place = f"{path}, line {line}"
            usage_id = cell_text(fields.get("identifier"))
            cluster = cell_text(fields.get("cluster"))
            if usage_id is None or cluster is None:
                raise InputError(f"{place}: expected an identifier and a cluster, or -1 for none.")
            if has_undecoded(usage_id + cluster):
                raise InputError(f"{place}: {NOT_UNICODE}.")
            first_path, first_cluster = first_seen.setdefault(usage_id, (path, cluster))
            if (first_path, first_cluster) != (path, cluster):
                where = "above" if first_path == path else f"in {first_path.name}"
                raise InputError(f"{place}: {usage_id} has another cluster {where}. Keep one.")
            if cluster not in _NOISE:
                # Every file numbers its clusters from 0, and two files may be of one stored word.
                senses[None, usage_id] = f"{path.name}/{cluster}"
    return senses
