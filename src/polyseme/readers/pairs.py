"""Word-in-context pairs, as WiC, XL-WiC, MCL-WiC and AM2iCo have them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, listing, option
from polyseme.readers.decoding import BINARY_SUFFIXES, format_suffix, open_text, read_all_lines
from polyseme.readers.records import Record
from polyseme.readers.tables import read_cells
from polyseme.readers.tables.columns import read_offset
from polyseme.text.formatting import counted
from polyseme.types import Target

_IS_SAME = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}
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

_Entry = dict[str, Any] | list[str]  # an object of a JSON array, or the cells of a line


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


def read_pairs(data: Path, gold: Path | None, encoding: str | None = None) -> list[Pair]:
    """Read pairs, with labels from `gold`, the data itself, or the file published with it."""
    pairs = [_pair(data, name, entry) for name, entry in _entries(data, encoding).items()]
    if not pairs:
        raise InputError(f"{data} holds no pairs.")
    if gold is not None or any(pair.same is None for pair in pairs):
        labels = _read_labels(gold or _published_gold(data), pairs, data)
        for pair in pairs:
            pair.same = labels[pair.name]
    return pairs


def holds_pairs(path: Path, encoding: str | None) -> bool:
    """Say whether a file starts as one of these data sets does."""
    if not path.is_file() or format_suffix(path) in BINARY_SUFFIXES:
        return False
    with open_text(path, encoding) as file:
        return _START_OF_PAIRS.match(file.read(_CHARACTERS_TO_RECOGNISE)) is not None


def _entries(path: Path, encoding: str | None = None) -> dict[str, _Entry]:
    """Return a file's objects by their ids, or else its lines by their numbers."""
    rows = enumerate(read_cells(path, "\t", bare_tabs=True, encoding=encoding), 1)
    lines = [(f"line {number}", cells) for number, cells in rows if "".join(cells).strip()]
    first_cells = [cells[0] for _, cells in lines[:2]]
    if not _JSON_ARRAY.match("".join(first_cells)):
        has_header = lines and first_cells[0].strip().lower() == "context1"
        return dict(lines[1:] if has_header else lines)
    try:
        objects = json.loads("".join(read_all_lines(path, encoding)))
        ids = [str(fields["id"]) for fields in objects]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a JSON array of objects with an id: {error}.") from error
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{path} repeats {counted(len(repeated), 'id')}: {listing(repeated, 3)}.")
    return dict(zip(ids, objects, strict=True))


def _pair(path: Path, name: str, entry: _Entry) -> Pair:
    try:
        first, second, label = _parse(entry)
        (first.text + second.text).encode()  # raises on half of a surrogate pair
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}, {name}: not a pair as WiC, XL-WiC, MCL-WiC or AM2iCo has them ({error})."
        ) from error
    return Pair(name, first, second, _is_same(path, name, label[0]) if label else None)


def _parse(entry: _Entry) -> tuple[Target, Target, list[str]]:
    """Return an entry's usages, and its label if it has one. Its shape shows its data set."""
    if isinstance(entry, dict):
        return _mcl_target(entry, "1"), _mcl_target(entry, "2"), []
    if len(entry) in (2, 3):  # AM2iCo
        return _tagged_target(entry[0]), _tagged_target(entry[1]), entry[2:]
    if len(entry) == 5:  # WiC
        _word, _pos, indices, first, second = entry
        in_first, _, in_second = indices.partition("-")
        return _token_target(first, int(in_first)), _token_target(second, int(in_second)), []
    if len(entry) in (8, 9):  # XL-WiC
        start, end, second_start, second_end = map(read_offset, entry[2:6])
        first, second, *label = entry[6:]
        return Target(first, ((start, end),)), Target(second, ((second_start, second_end),)), label
    raise ValueError(f"it has {counted(len(entry), 'column')}")


def _mcl_target(fields: dict[str, Any], side: str) -> Target:
    ranges = fields.get(f"ranges{side}") or f"{fields[f'start{side}']}-{fields[f'end{side}']}"
    text = fields[f"sentence{side}"]
    edges = (part.split("-") for part in str(ranges).split(","))
    return Target(text, tuple(sorted((read_offset(a), read_offset(b)) for a, b in edges)))


def _tagged_target(context: str) -> Target:
    parts = re.split("</?word>", context)
    if len(parts) != 3:
        raise ValueError("a context needs one <word>...</word>")
    before, word, after = parts
    span = (len(before), len(before) + len(word))
    return Target(before + word + after, (span,))


def _token_target(sentence: str, index: int) -> Target:
    spans = [token.span() for token in re.finditer(r"\S+", sentence)]
    past_the_end = (0, len(sentence) + 1)  # so that the pair is skipped, and not the file refused
    return Target(sentence, (spans[index] if 0 <= index < len(spans) else past_the_end,))


def _is_same(path: Path, name: str, label: object) -> bool:
    same = _IS_SAME.get(str(label).strip().lower())
    if same is None:
        raise InputError(f"{path}, {name}: the label {str(label)[:30]!r} is none of T, F, 1 and 0.")
    return same


def _published_gold(data: Path) -> Path:
    """Find the file that has `gold` for the last `data` in the name, where data sets keep it."""
    name = "gold".join(data.name.rsplit("data", 1))
    above = data.absolute().parents[:_MOST_FOLDERS_UP]
    for place in [data.parent / name, *(folder / "test-gold-data" / name for folder in above)]:
        if name != data.name and place.is_file():
            return place
    raise InputError(
        f"{data} lacks labels, and no gold file lies with it. Put it there or, to evaluate, "
        f"name one with {option('gold')}, or with {option('dev_gold')} for development data."
    )


def _read_labels(gold: Path, pairs: Sequence[Pair], data: Path) -> dict[str, bool]:
    """Return the label of each pair: by its id if the gold is JSON, and else by its position."""
    entries = _entries(gold)
    pair_count = counted(len(pairs), "pair")
    sizes = f"{data} has {pair_count} and {gold} has {counted(len(entries), 'label')}"
    objects = {name: entry for name, entry in entries.items() if isinstance(entry, dict)}
    if labels := {name: _is_same(gold, name, entry.get("tag")) for name, entry in objects.items()}:
        if unshared := sorted(labels.keys() ^ {pair.name for pair in pairs}):
            count = counted(len(unshared), "id is", "ids are")
            raise InputError(f"{sizes}. {count} in only one: {listing(unshared, 3)}.")
        return labels

    if len(entries) != len(pairs):
        raise InputError(f"{sizes}. Give the matching gold file.")
    for pair, (name, cells) in zip(pairs, entries.items(), strict=True):
        labels[pair.name] = _is_same(gold, name, "\t".join(cells))
    return labels
