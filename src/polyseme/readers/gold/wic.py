"""Word-in-context pairs as WiC, XL-WiC, MCL-WiC and AM2iCo publish them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.readers.decoding import format_suffix, open_text
from polyseme.readers.fields import read_offset
from polyseme.readers.lines import read_all_lines
from polyseme.readers.records import Record
from polyseme.readers.tables import read_cells
from polyseme.text.formatting import counted
from polyseme.types import Target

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
