"""Word-in-context pairs as WiC, XL-WiC, MCL-WiC and AM2iCo publish them."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.decoding import open_text
from polyseme.readers.fields import read_offset
from polyseme.readers.records import Record
from polyseme.types import Target

_LABELS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}


@dataclass
class Pair:
    name: str  # its id, or its line
    first: Target
    second: Target
    same: bool | None = None

    def fault(self) -> str | None:
        return Record(*self.first).fault() or Record(*self.second).fault()


def read_pairs(data: Path, gold: Path | None) -> list[Pair]:
    """Labels come from `gold`, the data itself, or the file published with it."""
    content = _read(data)
    pairs = [_pair(data, name, row) for name, row in _rows(data, content)]
    if not pairs:
        raise InputError(f"{data} holds no pairs.")
    if gold is not None or any(pair.same is None for pair in pairs):
        _label(pairs, data, gold or _published_gold(data))
    return pairs


def _read(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def _rows(path: Path, content: str) -> list[tuple[str, Any]]:
    """The objects of a JSON array by id, or the cells of tab-separated lines by number."""
    if not re.match(r"\s*\[\s*[{\]]", content):
        lines = enumerate(content.split("\n"), 1)
        rows = [(f"line {n}", _cells(line)) for n, line in lines if line.strip()]
        return rows[1:] if rows and rows[0][1][0].strip().lower() == "context1" else rows
    try:
        objects = [(str(entry["id"]), entry) for entry in json.loads(content)]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a JSON array of objects with an id: {error}.") from error
    if twice := [name for name, count in Counter(n for n, _ in objects).items() if count > 1]:
        raise InputError(f"{path} repeats {len(twice):,} ids: {listing(twice, 3)}.")
    return objects


def _cells(line: str) -> list[str]:
    """Quotation marks are text, unless a spreadsheet has put them around every cell."""
    cells = line.rstrip("\t").split("\t")
    is_quoted = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    return [cell[1:-1].replace('""', '"') for cell in cells] if is_quoted else cells


def _pair(path: Path, name: str, row: Any) -> Pair:
    label = None
    try:
        if isinstance(row, dict):
            first, second = (_mcl_target(row, side) for side in "12")
        elif len(row) in (2, 3):
            first, second, label = *map(_tagged_target, row[:2]), (*row, None)[2]
        elif len(row) == 5:
            first, second = map(_token_target, row[3:], row[2].partition("-")[::2])
        elif len(row) in (8, 9):
            first, second = (
                Target(row[6 + n], ((read_offset(row[2 + 2 * n]), read_offset(row[3 + 2 * n])),))
                for n in (0, 1)
            )
            label = (*row, None)[8]
        else:
            raise ValueError(f"it has {len(row)} columns")
        (first.text + second.text).encode()  # raises on half of a surrogate pair
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}, {name}: not a pair as WiC, XL-WiC, MCL-WiC or AM2iCo has them ({error})."
        ) from error
    return Pair(name, first, second, None if label is None else _truth(path, name, label))


def _mcl_target(row: dict[str, Any], side: str) -> Target:
    ranges = row.get(f"ranges{side}") or f"{row[f'start{side}']}-{row[f'end{side}']}"
    edges = (part.split("-") for part in str(ranges).split(","))
    return Target(
        row[f"sentence{side}"], tuple(sorted((read_offset(a), read_offset(b)) for a, b in edges))
    )


def _tagged_target(context: str) -> Target:
    parts = re.split("</?word>", context)
    if len(parts) != 3:
        raise ValueError("a context needs one <word>...</word>")
    return Target("".join(parts), ((len(parts[0]), len(parts[0]) + len(parts[1])),))


def _token_target(sentence: str, index: str) -> Target:
    spans = dict(enumerate(match.span() for match in re.finditer(r"\S+", sentence)))
    return Target(sentence, (spans.get(int(index), (0, len(sentence) + 1)),))


def _truth(path: Path, name: str, label: object) -> bool:
    if (truth := _LABELS.get(str(label).strip().lower())) is None:
        raise InputError(f"{path}, {name}: the label {str(label)[:30]!r} is none of T, F, 1 and 0.")
    return truth


def _published_gold(data: Path) -> Path:
    name = "gold".join(data.name.rsplit("data", 1))
    above = list(data.absolute().parents)[:4]
    places = [data.parent / name, *(folder / "test-gold-data" / name for folder in above)]
    for place in places:
        if name != data.name and place.is_file():
            return place
    raise InputError(
        f"{data} lacks labels, and no gold file lies with it. "
        "Name one with --gold, or with --dev-gold for development data."
    )


def _label(pairs: list[Pair], data: Path, gold: Path) -> None:
    rows = _rows(gold, _read(gold))
    sizes = f"{data} has {len(pairs):,} pairs and {gold} has {len(rows):,} labels"
    if rows and isinstance(rows[0][1], dict):
        labels = {name: _truth(gold, name, row.get("tag")) for name, row in rows}
        if odd := sorted(labels.keys() ^ {pair.name for pair in pairs}):
            raise InputError(f"{sizes}. {len(odd):,} ids are in only one: {listing(odd, 3)}.")
    elif len(rows) == len(pairs):
        paired = zip(pairs, rows, strict=True)
        labels = {pair.name: _truth(gold, name, "\t".join(cells)) for pair, (name, cells) in paired}
    else:
        raise InputError(f"{sizes}. Give the matching gold file.")
    for pair in pairs:
        pair.same = labels[pair.name]
