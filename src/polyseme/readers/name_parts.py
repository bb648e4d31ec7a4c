"""Finding the columns of a table that are parts of files' names, as in `PAK_06_1951.txt`.

Each column of such a key has one place in all the paths: in one name, after so many numbers.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, combinations, pairwise
from typing import Any

from polyseme.errors import InputError, listing, option
from polyseme.readers.name_index import without_decimals, without_suffixes

_MOST_WORDS_IN_A_CELL = 8
_MOST_PARTS = 8
_SIZES_FOUND = (2, 3, 4)
_NEARLY = 0.9

_Words = tuple[str, ...]
_Part = tuple[str, int, int]  # a column, how many folders up it is, and how many numbers it follows
_Place = tuple[int, int, _Part]  # from one word of a path to another
RowsOfFiles = dict[int, tuple[int, ...]]


def sharpness(rows_of_names: Iterable[tuple[int, ...]]) -> float:
    """Count keys by their numbers of rows and of names. One of each counts fully, more less."""
    return round(sum(1 / (len(rows) * names) for rows, names in Counter(rows_of_names).items()), 6)


def find_key(
    cells: Mapping[str, Sequence[str]], files: Sequence[str], copies: int, *, is_named: bool
) -> tuple[tuple[str, ...], RowsOfFiles] | None:
    """Return the columns that name the files best, if any do, and the rows of each file's number.

    Args:
        cells: Each column's cells, row by row.
        files: The files' paths.
        copies: How many rows may rightly have one key, as each is for another corpus.
        is_named: Whether the key is all of the columns, whose order then settles any doubt.

    Raises:
        InputError: The names can be read in two ways, as `1_2.txt` can.
    """
    words = cache(_words)
    spelt = {name: [words(without_decimals(cell)) for cell in cells[name]] for name in cells}
    keys = []
    for columns, cells_of_files in _readings(
        spelt, files, [len(cells)] if is_named else _SIZES_FOUND
    ):
        rows = defaultdict[tuple[_Words, ...], list[int]](list)
        for row, key in enumerate(zip(*map(spelt.__getitem__, columns), strict=True)):
            rows[key].append(row)
        paired = {file: tuple(rows[key]) for file, key in cells_of_files.items() if key in rows}
        tells_rows_apart = 2 * len(rows) * copies >= len(spelt[columns[0]])
        # Most rows will do only if it needs each of its columns. A table of countries has no key
        # of country and year just because each has a year of founding, and a file of that year.
        is_enough = 2 * len(paired) > len(files) or (
            2 * len(set(paired.values())) > len(rows)
            and all(_is_needed(place, list(rows)) for place in range(len(columns)))
        )
        if paired and (is_named or (tells_rows_apart and is_enough)):
            keys.append((sharpness(paired.values()), columns, paired))
    if not keys:
        return None
    keys.sort(key=lambda key: (-key[0], sorted(map(list(cells).index, key[1]))))
    good = [key[1:] for key in keys if key[0] >= _NEARLY * keys[0][0]]
    columns, best = min(good, key=lambda key: (key[0] != tuple(cells) and is_named, len(key[0])))
    for _, other in () if is_named else good:
        agree = [not set(best[file]).isdisjoint(other[file]) for file in best.keys() & other.keys()]
        if not agree or sum(agree) < _NEARLY * len(agree):
            flag = option("columns", {"file": listing(columns).replace(", ", ",")})
            raise InputError(
                "The metadata table's cells fit the parts of the files' names in several ways. "
                f"Name the columns in the order in which the names have them, as in {flag}."
            )
    return tuple(name for name in cells if name in columns), best


def _is_needed(place: int, keys: Sequence[tuple[_Words, ...]]) -> bool:
    """Say whether a column of a key is constant, or tells apart rows that the others don't."""
    others = {key[:place] + key[place + 1 :] for key in keys}
    return len({key[place] for key in keys}) == 1 or len(others) <= _NEARLY * len(keys)


def _readings(
    spelt: Mapping[str, Sequence[_Words]], files: Sequence[str], sizes: Sequence[int]
) -> Iterator[tuple[tuple[str, ...], dict[int, tuple[_Words, ...]]]]:
    """Yield columns in an order in which paths have them, with the cells of each such path."""
    columns_with = defaultdict[_Words, list[str]](list)
    for column, cells in spelt.items():
        for cell in set(cells):
            columns_with[cell].append(column)
    hits = [dict(_hits(path, columns_with)) for path in files]
    common = dict(Counter(part for own in hits for _, _, part in own).most_common(_MOST_PARTS))
    found = defaultdict[tuple[_Part, ...], dict[int, tuple[_Words, ...]]](dict)
    choices = cache(partial(_choices, sizes=sizes))  # as most paths are laid out alike
    for file, own in enumerate(hits):
        places = tuple(place for place in own if place[2] in common)[: 2 * _MOST_PARTS]
        for parts, chosen in choices(places):
            found[parts][file] = tuple([own[place] for place in chosen])
    for parts, cells_of_files in found.items():
        if len(set(columns := tuple(column for column, _, _ in parts))) == len(parts):
            yield columns, cells_of_files


def _choices(places: tuple[_Place, ...], sizes: Sequence[int]) -> list[tuple[Any, Any]]:
    """Return the parts and the places of each choice that does not overlap, the longest last."""
    every = chain.from_iterable(combinations(places, size) for size in sizes)
    apart = [own for own in every if all(one[1] <= other[0] for one, other in pairwise(own))]
    return [(tuple(part for _, _, part in own), own) for own in reversed(apart)]


def _hits(
    path: str, columns_with: Mapping[_Words, Sequence[str]]
) -> Iterator[tuple[_Place, _Words]]:
    """Yield the cells in a path in their order, and the longer first."""
    names = [_words(name) for name in without_suffixes(path).split("/")]
    before = 0
    for depth, name in enumerate(names, 1 - len(names)):
        for start in range(len(name)):
            for end in range(min(start + _MOST_WORDS_IN_A_CELL, len(name)), start, -1):
                for column in columns_with.get(name[start:end], ()):
                    numbers = sum(not word.isalpha() for word in name[:start])
                    yield (before + start, before + end, (column, depth, numbers)), name[start:end]
        before += len(name)


def _words(text: str) -> _Words:
    """Return the words and numbers of a name or a cell, without case and leading zeros."""
    found = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", text).casefold())
    return tuple([word.lstrip("0") for word in found])
