"""Gold change scores: DWUG's statistics, or lines of a word and its score."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from polyseme.errors import InputError
from polyseme.indexer.readers.decoding import open_text
from polyseme.indexer.readers.delimited import read_delimited
from polyseme.indexer.records import Skip

_COLUMN_NAME = re.compile(r'\W*(?!null|none|infinity)[a-z_ ]{4,}"?')
_DWUG_STATISTICS = "stats/opt/stats_groupings.*sv"


@dataclass(frozen=True)
class ChangeGold:
    graded: dict[str, float]
    binary: dict[str, float]  # empty if the file has none


def read_change_gold(path: Path, groupings: tuple[str, str]) -> ChangeGold:
    """`groupings` picks the rows of a DWUG file that compares more than one pair of periods."""
    if path.is_dir():
        found = sorted(path.glob(_DWUG_STATISTICS))
        if not found:
            raise InputError(f"{path} has no stats/opt/stats_groupings.csv. Name the gold file.")
        path = found[0]
    with open_text(path) as file:
        is_dwug = "change_graded" in file.read(4096).lower()
    gold = _read_dwug(path, groupings) if is_dwug else ChangeGold(_read_pairs(path), {})
    if not gold.graded:
        raise InputError(f"{path} holds no gold scores.")
    return gold


def _read_dwug(path: Path, groupings: tuple[str, str]) -> ChangeGold:
    rows = []
    for row in read_delimited(path, ["lemma", "change_graded"]):
        if isinstance(row, Skip):
            raise InputError(f"{path}, line {row.line}: {row.reason}.")
        rows.append(row)
    pairs = {"_".join(groupings), "_".join(reversed(groupings))}
    gold = ChangeGold({}, {})
    for line, fields in [row for row in rows if row[1].get("grouping") in pairs] or rows:
        word = fields.get("lemma", "")
        _add(gold.graded, word, fields.get("change_graded", ""), path, line)
        if "change_binary" in fields:
            _add(gold.binary, word, fields["change_binary"], path, line)
    return gold


def _read_pairs(path: Path) -> dict[str, float]:
    scores: dict[str, float] = {}
    with open_text(path) as file:
        lines = [(n, line.strip()) for n, line in enumerate(file, 1) if line.strip(" \t\n,;")]
    for number, line in lines:
        separator = next((mark for mark in "\t;," if mark in line), " ")
        word, _, value = line.strip(separator).rpartition(separator)
        is_header = number == lines[0][0] and _COLUMN_NAME.fullmatch(value.lower())
        if not is_header:
            _add(scores, word, value, path, number)
    return scores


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
