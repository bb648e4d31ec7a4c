"""The gold of the evaluation tasks: change scores, senses by id, and word-in-context pairs."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from polyseme.errors import InputError, listing, option
from polyseme.readers.corpora.sense_tagged import KEY_SUFFIX
from polyseme.readers.decoding import (
    NOT_UNICODE,
    format_suffix,
    has_undecoded,
    open_text,
    read_all_lines,
)
from polyseme.readers.lists import WORD_COLUMNS, read_labels
from polyseme.readers.records import NotACorpusError, Record
from polyseme.readers.tables import DELIMITED_SUFFIXES, names_in, read_all_rows, read_cells
from polyseme.readers.tables.fields import cell_text, read_offset
from polyseme.readers.tables.header import MOST_LINES_TO_HEADER, Header, Row
from polyseme.text.formatting import counted
from polyseme.types import Labels, Target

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


_CLUSTER_HEADER = Header(["identifier", "cluster"])
_NOISE = ("-1", "-1.0")  # DWUG's mark for a usage that its annotators could not place


def read_sense_gold(path: Path) -> Labels:
    """Return the sense of each usage that has one. Noise is left out."""
    senses = _read_clusters(_cluster_files(path)) if path.is_dir() else _read_file(path)
    if not senses:
        raise InputError(f"{path} gives no usage a sense, other than -1 for noise.")
    return senses


def _read_file(path: Path) -> Labels:
    if not path.name.endswith(KEY_SUFFIX):
        with suppress(NotACorpusError):  # it lacks DWUG's columns
            return _read_clusters([path])
    labels = read_labels(path, consequence="")
    return {key: sense for key, sense in labels.items() if sense not in _NOISE}


def _cluster_files(folder: Path) -> list[Path]:
    """Find a file for each word, from a data set's folder, its `clusters`, or one within that."""
    if (folder / "clusters").is_dir():
        folder = folder / "clusters"
    if (folder / "opt").is_dir():
        folder = folder / "opt"
    if files := _tables_in(folder):
        return files
    choices = sorted(inner for inner in folder.iterdir() if inner.is_dir() and _tables_in(inner))
    if len(choices) > 1:
        names = listing(choice.name for choice in choices)
        raise InputError(f"{folder} has several folders of tables: {names}. Name one of them.")
    if not choices:
        raise InputError(
            f"{folder} has no gold clusters. Name a DWUG folder that has `clusters`, or a table "
            "with the columns id and sense."
        )
    return _tables_in(choices[0])


def _tables_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in visible if format_suffix(path) in DELIMITED_SUFFIXES)


def _read_clusters(files: Sequence[Path]) -> Labels:
    senses: Labels = {}
    first_seen: dict[str, tuple[Path, str]] = {}
    for path in files:
        for line, fields in read_all_rows(path, _CLUSTER_HEADER):
            usage_id = cell_text(fields.get("identifier"))
            cluster = cell_text(fields.get("cluster"))
            if usage_id is None or cluster is None:
                raise InputError(
                    f"{path}, line {line}: expected an identifier and a cluster, or -1 for none."
                )
            if has_undecoded(usage_id + cluster):
                raise InputError(f"{path}, line {line}: {NOT_UNICODE}.")
            first_path, first_cluster = first_seen.setdefault(usage_id, (path, cluster))
            if (first_path, first_cluster) != (path, cluster):
                where = "above" if first_path == path else f"in {first_path.name}"
                raise InputError(
                    f"{path}, line {line}: {usage_id} has another cluster {where}. Keep one."
                )
            if cluster not in _NOISE:
                # Every file numbers its clusters from 0, and two files may be of one stored word.
                senses[None, usage_id] = f"{path.name}/{cluster}"
    return senses


_LABELS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
_JSON_ARRAY = re.compile(r"\s*\[\s*[{\]]")
_START_OF_PAIRS = re.compile(
    r"""\s* (
        \[ \s* \{ [^}]*? "sentence1"                      # MCL-WiC
        | "? context1 "? \t                               # AM2iCo
        | [^\t\n]+ \t [^\t\n]+ \t "? \d+ - \d+ "? \t      # WiC
        | [^\t\n]+ \t [^\t\n]+ (\t "? \d+ "? ){4} \t      # XL-WiC
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_CHARACTERS_TO_RECOGNISE = 2048
_MOST_FOLDERS_UP = 4  # to MCL-WiC's test-gold-data


@dataclass
class Pair:
    """Two usages of a word.

    Attributes:
        name: Its id, or its line.
        first: One usage.
        second: The other.
        same: Whether they have the same sense, once that is known.
    """

    name: str
    first: Target
    second: Target
    same: bool | None = None

    def fault(self) -> str | None:
        """Return the reason why one of its usages can't be encoded, or None if both can."""
        return Record(*self.first).fault() or Record(*self.second).fault()


class _Entry(NamedTuple):
    """An object of a JSON array with its id, or the cells of a line with its number."""

    name: str
    content: dict[str, Any] | list[str]


class _Parsed(NamedTuple):
    """The usages of a pair, and its label if the entry has one."""

    first: Target
    second: Target
    label: str | None = None


def holds_pairs(path: Path, encoding: str | None) -> bool:
    """Say whether a file starts as one of these data sets does."""
    if not path.is_file() or format_suffix(path) in (".parquet", ".xlsx"):
        return False
    with open_text(path, encoding) as file:
        return _START_OF_PAIRS.match(file.read(_CHARACTERS_TO_RECOGNISE)) is not None


def read_pairs(data: Path, gold: Path | None, encoding: str | None = None) -> list[Pair]:
    """Read pairs, with labels from `gold`, the data itself, or the file published with it."""
    pairs = [_pair(data, entry) for entry in _entries(data, encoding)]
    if not pairs:
        raise InputError(f"{data} holds no pairs.")
    if gold is not None or any(pair.same is None for pair in pairs):
        labels = _read_labels(gold or _published_gold(data), pairs, data)
        for pair in pairs:
            pair.same = labels[pair.name]
    return pairs


def _entries(path: Path, encoding: str | None = None) -> list[_Entry]:
    lines = {}
    rows = read_cells(path, "\t", bare_tabs=True, encoding=encoding)
    for number, cells in enumerate(rows, 1):
        if "".join(cells).strip():
            lines[f"line {number}"] = cells
    first_cells = [cells[0] for cells in list(lines.values())[:2]]
    if _JSON_ARRAY.match("".join(first_cells)):
        return _json_entries(path, encoding)
    entries = [_Entry(name, cells) for name, cells in lines.items()]
    has_header = bool(entries) and first_cells[0].strip().lower() == "context1"
    return entries[1:] if has_header else entries


def _json_entries(path: Path, encoding: str | None) -> list[_Entry]:
    try:
        objects = json.loads("".join(read_all_lines(path, encoding)))
        entries = [_Entry(str(fields["id"]), fields) for fields in objects]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a JSON array of objects with an id: {error}.") from error
    counts = Counter(entry.name for entry in entries)
    repeated = [name for name, count in counts.items() if count > 1]
    if repeated:
        raise InputError(f"{path} repeats {counted(len(repeated), 'id')}: {listing(repeated, 3)}.")
    return entries


def _pair(path: Path, entry: _Entry) -> Pair:
    try:
        first, second, label = _parse(entry.content)
        (first.text + second.text).encode()  # raises on half of a surrogate pair
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}, {entry.name}: not a pair as WiC, XL-WiC, MCL-WiC or AM2iCo has them "
            f"({error})."
        ) from error
    same = None if label is None else _is_same(path, entry.name, label)
    return Pair(entry.name, first, second, same)


def _parse(content: dict[str, Any] | list[str]) -> _Parsed:
    """Tell the data sets apart by the shape of an entry."""
    if isinstance(content, dict):
        return _Parsed(_mcl_target(content, "1"), _mcl_target(content, "2"))
    if len(content) in (2, 3):
        return _parse_am2ico(content)
    if len(content) == 5:
        return _parse_wic(content)
    if len(content) in (8, 9):
        return _parse_xlwic(content)
    raise ValueError(f"it has {counted(len(content), 'column')}")


def _mcl_target(fields: dict[str, Any], side: str) -> Target:
    ranges = fields.get(f"ranges{side}") or f"{fields[f'start{side}']}-{fields[f'end{side}']}"
    text = fields[f"sentence{side}"]
    spans = []
    for part in str(ranges).split(","):
        start, end = part.split("-")
        spans.append((read_offset(start), read_offset(end)))
    return Target(text, tuple(sorted(spans)))


def _parse_am2ico(cells: Sequence[str]) -> _Parsed:
    first, second, *label = cells
    return _Parsed(_tagged_target(first), _tagged_target(second), *label)


def _tagged_target(context: str) -> Target:
    parts = re.split("</?word>", context)
    if len(parts) != 3:
        raise ValueError("a context needs one <word>...</word>")
    before, word, after = parts
    span = (len(before), len(before) + len(word))
    return Target(before + word + after, (span,))


def _parse_wic(cells: Sequence[str]) -> _Parsed:
    _word, _pos, indices, first, second = cells
    first_index, _, second_index = indices.partition("-")
    return _Parsed(_token_target(first, int(first_index)), _token_target(second, int(second_index)))


def _token_target(sentence: str, index: int) -> Target:
    spans = [token.span() for token in re.finditer(r"\S+", sentence)]
    if 0 <= index < len(spans):
        return Target(sentence, (spans[index],))
    past_the_end = (0, len(sentence) + 1)  # so that the pair is skipped, and not the file refused
    return Target(sentence, (past_the_end,))


def _parse_xlwic(cells: Sequence[str]) -> _Parsed:
    _word, _pos, first_start, first_end, second_start, second_end, first, second, *label = cells
    first_span = (read_offset(first_start), read_offset(first_end))
    second_span = (read_offset(second_start), read_offset(second_end))
    return _Parsed(Target(first, (first_span,)), Target(second, (second_span,)), *label)


def _is_same(path: Path, name: str, label: object) -> bool:
    same = _LABELS.get(str(label).strip().lower())
    if same is None:
        raise InputError(f"{path}, {name}: the label {str(label)[:30]!r} is none of T, F, 1 and 0.")
    return same


def _published_gold(data: Path) -> Path:
    """Find the file that has `gold` for the last `data` in the name, where data sets keep it."""
    name = "gold".join(data.name.rsplit("data", 1))
    places = [data.parent / name]
    for folder in data.absolute().parents[:_MOST_FOLDERS_UP]:
        places.append(folder / "test-gold-data" / name)
    for place in places:
        if name != data.name and place.is_file():
            return place
    raise InputError(
        f"{data} lacks labels, and no gold file lies with it. Put it there or, to evaluate, "
        f"name one with {option('gold')}, or with {option('dev_gold')} for development data."
    )


def _read_labels(gold: Path, pairs: Sequence[Pair], data: Path) -> dict[str, bool]:
    """Return the label of each pair: by its id if the gold is JSON, and else by its position."""
    entries = _entries(gold)
    sizes = (
        f"{data} has {counted(len(pairs), 'pair')} and {gold} has {counted(len(entries), 'label')}"
    )
    labels = {}
    for name, content in entries:
        if isinstance(content, dict):
            labels[name] = _is_same(gold, name, content.get("tag"))
    if labels:
        unshared = sorted(labels.keys() ^ {pair.name for pair in pairs})
        if unshared:
            verb = "is" if len(unshared) == 1 else "are"
            raise InputError(
                f"{sizes}. {counted(len(unshared), 'id')} {verb} in only one: "
                f"{listing(unshared, 3)}."
            )
        return labels

    if len(entries) != len(pairs):
        raise InputError(f"{sizes}. Give the matching gold file.")
    for pair, (name, cells) in zip(pairs, entries, strict=True):
        labels[pair.name] = _is_same(gold, name, "\t".join(cells))
    return labels
