"""Gold change scores: DWUG's statistics, SemEval's truth, or lines of a word and its score."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.decoding import open_text
from polyseme.readers.records import Skip
from polyseme.readers.tables.delimited import Header, read_delimited
from polyseme.readers.target_files import WORD_COLUMNS

_SCORE_COLUMN = re.compile("score|change|grade|gold|binary|truth|label|value|shift")
_GOLD_IN_FOLDER = (
    "stats/opt/stats_groupings.[ct]sv",
    "stats/stats_groupings.[ct]sv",
    "truth/graded.txt",
    "graded.txt",
)


@dataclass(frozen=True)
class ChangeGold:
    graded: dict[str, float]
    binary: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_change_gold(
    path: Path, binary_path: Path | None, groupings: tuple[str, str]
) -> ChangeGold:
    """`groupings` picks the rows of a DWUG file that compares more than one pair of periods."""
    if path.is_dir():
        found = [file for pattern in _GOLD_IN_FOLDER for file in sorted(path.glob(pattern))]
        if not found:
            raise InputError(
                f"{path} has no stats_groupings.csv or graded.txt. Name the gold file."
            )
        path = found[0]
    with open_text(path) as file:
        columns = set(re.findall(r"\w+", file.read(4096).lower()))
    measure = next(
        (name for name in ("change_graded", "compare") if {"lemma", name} <= columns), None
    )
    gold = _read_dwug(path, measure, groupings) if measure else ChangeGold(_read_pairs(path))
    if not gold.graded:
        raise InputError(f"{path} holds no gold scores.")
    if binary_path := binary_path or _published_binary(path):
        gold = replace(gold, binary=_read_pairs(binary_path))
    elif not gold.binary and set(gold.graded.values()) == {0, 1}:
        note = "The gold is binary, so prefer AUC. Spearman is usually reported on graded gold."
        gold = replace(gold, binary=gold.graded, notes=(*gold.notes, note))
    _check_binary(gold, binary_path or path)
    return gold


def _published_binary(graded: Path) -> Path | None:
    """SemEval keeps `binary.txt` beside `graded.txt`, or `task1/` beside `task2/`."""
    graded = graded.absolute()
    binary = graded.with_name("binary.txt") if graded.name == "graded.txt" else None
    if graded.parent.name == "task2":
        binary = graded.parent.with_name("task1") / graded.name
    return binary if binary and binary.is_file() else None


def _check_binary(gold: ChangeGold, path: Path) -> None:
    if odd := [word for word, value in gold.binary.items() if value not in (0, 1)]:
        raise InputError(
            f"{path}: {len(odd)} binary scores are neither 0 nor 1: {listing(odd, 3)}."
        )
    if gold.binary and (odd := sorted(gold.binary.keys() ^ gold.graded.keys())):
        raise InputError(
            f"{path} has {len(gold.binary)} words and the graded gold has {len(gold.graded)}. "
            f"{len(odd)} are in only one: {listing(odd, 3)}."
        )


def _read_dwug(path: Path, measure: str, groupings: tuple[str, str]) -> ChangeGold:
    by_pair: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for row in _rows(path, "lemma", measure):
        by_pair.setdefault(row[1].get("grouping", ""), []).append(row)
    asked = [pair for pair in ("_".join(groupings), "_".join(groupings[::-1])) if pair in by_pair]
    if not asked and len(by_pair) > 1:
        raise InputError(f"{path} compares the groupings {listing(by_pair)}. Use one such pair.")
    pair, gold = next(iter(asked or by_pair), ""), ChangeGold({})
    for line, fields in by_pair.get(pair, []):
        _add(gold.graded, fields.get("lemma", ""), fields.get(measure, ""), path, line)
        if "change_binary" in fields:
            _add(gold.binary, fields.get("lemma", ""), fields["change_binary"], path, line)
    if pair and not asked:
        gold = replace(gold, notes=(f"The gold compares the groupings {pair}.",))
    if measure == "compare":
        note = "The gold is COMPARE, negated, since high relatedness means little change."
        negated = {word: -score for word, score in gold.graded.items()}
        gold = replace(gold, graded=negated, notes=(*gold.notes, note))
    return gold


def _read_pairs(path: Path) -> dict[str, float]:
    scores: dict[str, float] = {}
    with open_text(path) as file:
        lines = [(n, line.strip()) for n, line in enumerate(file, 1) if line.strip(" \t\n,;")]
    for above, (_, line) in enumerate(lines[:20]):
        cells = [cell.strip(' "').lower() for cell in re.split("[\t;,]", line)]
        if columns := _named_columns(cells):
            return _read_columns(path, *columns)
        if _named_columns(line.lower().split()) and len(line.split()) == 2:
            lines = lines[above + 1 :]
            break
    for number, line in lines:
        separator = next((mark for mark in "\t;," if mark in line), " ")
        word, _, value = line.strip(separator).rpartition(separator)
        if separator != " " and separator in word and not word.startswith('"'):
            raise InputError(f"{path}, line {number}: expected two columns, a word and a score.")
        _add(scores, word, value, path, number)
    return scores


def _named_columns(cells: list[str]) -> tuple[str, str] | None:
    """Those of the words and the scores, if `cells` are a header. `word 0.3` is none."""
    words = [cell for cell in cells if cell in WORD_COLUMNS]
    scores = [cell for cell in cells if _SCORE_COLUMN.search(cell)]
    return (words[0], scores[0]) if len(words) == len(scores) == 1 else None


def _read_columns(path: Path, words: str, values: str) -> dict[str, float]:
    scores: dict[str, float] = {}
    for line, fields in _rows(path, words, values):
        _add(scores, fields[words], fields[values], path, line)
    return scores


def _rows(path: Path, *columns: str) -> Iterator[tuple[int, dict[str, str]]]:
    for row in read_delimited(path, Header(columns)):
        if isinstance(row, Skip):
            raise InputError(f"{path}, line {row.line}: {row.reason}.")
        yield row


def _add(scores: dict[str, float], word: str, value: str, path: Path, line: int) -> None:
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
