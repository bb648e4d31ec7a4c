"""Finding the columns of a table that are parts of files' names, as in `PAK_06_1951.txt`.

Each column of such a key has one place in all the names, counted in words and numbers from the
start or the end of the file's name, or of a folder's.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import InputError, listing, option
from polyseme.readers.name_index import without_decimals, without_suffixes

_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")
_MOST_WORDS_IN_A_CELL = 8
_MOST_PLACES_OF_A_COLUMN = 3
_MOST_PARTS = 12
_MOST_COLUMNS_FOUND = 4
_NEARLY = 0.9
_NONE = -1

_Words = tuple[str, ...]
_Codes = NDArray[np.int64]
_Place = tuple[int, int, int]  # folders up from the file, the first word, and the end
_Hit = tuple[int, int, int]  # a file, the code of the cell in its name, and where that starts


@dataclass(frozen=True, eq=False)
class _Part:
    """A column at one place in the names.

    Attributes:
        column: Its name.
        of_rows: A code for each row's cell.
        of_files: The code of the cell that each file has at that place, if it has one.
        starts: Where it has that cell, as a number that grows towards the end of the path.
    """

    column: str
    of_rows: _Codes
    of_files: _Codes
    starts: _Codes

    @cached_property
    def is_found(self) -> NDArray[np.bool_]:
        """Which files have one of its cells."""
        return np.not_equal(self.of_files, _NONE)

    def overlaps(self, other: "_Part") -> bool:
        """Say whether the two mostly rest on the same words of the names."""
        both = self.is_found & other.is_found
        return bool(2 * np.sum(both & (self.starts == other.starts)) > both.sum())


class PartsKey:
    """Columns that together name files.

    Attributes:
        columns: Their names.
        sharpness: What `sharpness` gives for the rows and files that it pairs.
    """

    def __init__(self, parts: Sequence[_Part]) -> None:
        self._parts = parts
        self.columns = tuple(part.column for part in parts)
        codes = _joined([np.concatenate([part.of_rows, part.of_files]) for part in parts])
        self._of_rows, self._of_files = np.split(codes, [len(parts[0].of_rows)])
        self._rows = np.bincount(self._of_rows[self._of_rows != _NONE], minlength=len(codes))
        self._files = np.bincount(self._of_files[self._of_files != _NONE], minlength=len(codes))
        self._is_paired = (self._rows > 0) & (self._files > 0)
        self.sharpness = sharpness(self._rows[self._is_paired], self._files[self._is_paired])

    def rows_of_files(self) -> list[tuple[int, ...]]:
        """Return the numbers of each file's rows."""
        rows = defaultdict[int, list[int]](list)
        for row, code in enumerate(self._of_rows.tolist()):
            if code != _NONE:
                rows[code].append(row)
        of_code = {code: tuple(numbers) for code, numbers in rows.items()}
        return [of_code.get(code, ()) for code in self._of_files.tolist()]

    def is_no_coincidence(self, copies: int) -> bool:
        """Say whether it tells the rows apart, and pairs most of the files or most of the rows.

        Most rows will do only if it needs each of its columns. A table of countries has no key
        of country and year just because each has a year of founding, and a file of that year.
        """
        keys = np.count_nonzero(self._rows)
        if 2 * keys * copies < len(self._of_rows):
            return False
        if 2 * self._files[self._is_paired].sum() > len(self._of_files):
            return True
        for part in self._parts:
            others = _joined([other.of_rows for other in self._parts if other is not part])
            if part.of_rows.max() > 0 and others.max() + 1 > _NEARLY * keys:
                return False
        return bool(2 * self._is_paired.sum() > keys)

    def is_in_order(self) -> bool:
        """Say whether the names have the columns in the order of `columns`."""
        is_found = self._of_files != _NONE
        starts = [part.starts[is_found].sum() for part in self._parts]
        return all(first < second for first, second in pairwise(starts))

    def contradicts(self, other: "PartsKey") -> bool:
        """Say whether the other gives more than a few files other rows."""
        pairs = zip(self.rows_of_files(), other.rows_of_files(), strict=True)
        agree = [not set(ours).isdisjoint(theirs) for ours, theirs in pairs if ours and theirs]
        return not agree or sum(agree) < _NEARLY * len(agree)


def sharpness(rows: _Codes, files: _Codes) -> float:
    """Count keys by their numbers of rows and of files. One of each counts fully, more less."""
    return round(float(np.sum(1 / (rows * files))), 6)


def find_key(
    cells: Mapping[str, Sequence[str]], files: Sequence[str], copies: int
) -> PartsKey | None:
    """Return the two or more columns that name the files best, if any do.

    Args:
        cells: Each column's cells, row by row.
        files: The files' paths.
        copies: How many rows may rightly have one key, as each is for another corpus.

    Raises:
        InputError: The names can be read in two ways, as `1_2.txt` can.
    """
    parts = _parts(cells, files)
    sizes = range(2, _MOST_COLUMNS_FOUND + 1)
    keys = [key for size in sizes for key in _keys(parts, size) if key.is_no_coincidence(copies)]
    if not keys:
        return None
    sharpest = max(key.sharpness for key in keys)
    good = [key for key in keys if key.sharpness >= _NEARLY * sharpest]
    best = min(good, key=lambda key: (len(key.columns), -key.sharpness))
    if any(best.contradicts(key) for key in good if key is not best):
        flag = option("columns", {"file": listing(best.columns).replace(", ", ",")})
        raise InputError(
            "The metadata table's cells fit the parts of the files' names in several ways. "
            f"Name the columns in the order in which the names have them, as in {flag}."
        )
    return best


def named_key(cells: Mapping[str, Sequence[str]], files: Sequence[str]) -> PartsKey | None:
    """Return all of the columns as a key. Their order settles where each is, if that is unclear."""
    keys = [key for key in _keys(_parts(cells, files), len(cells)) if key.sharpness]
    sharpest = max((key.sharpness for key in keys), default=0)
    good = (key for key in keys if key.sharpness >= _NEARLY * sharpest)
    return max(good, key=lambda key: (key.is_in_order(), key.sharpness), default=None)


def _keys(parts: Sequence[_Part], size: int) -> Iterator[PartsKey]:
    """Yield each choice of parts that has no column and no place twice."""
    clashes = {
        (one, other)
        for one, other in combinations(parts, 2)
        if one.column == other.column or one.overlaps(other)
    }
    for chosen in combinations(parts, size):
        if clashes.isdisjoint(combinations(chosen, 2)):
            yield PartsKey(chosen)


def _parts(cells: Mapping[str, Sequence[str]], files: Sequence[str]) -> list[_Part]:
    """Return the places where the names most often have a column's cells, in the columns' order."""
    words = cache(_words)
    codes: dict[str, _Codes] = {}
    columns_with = defaultdict[_Words, list[tuple[str, int]]](list)
    for column, of_rows in cells.items():
        spelt = [words(without_decimals(cell)) for cell in of_rows]
        code_of = {cell: code for code, cell in enumerate(dict.fromkeys(filter(None, spelt)))}
        codes[column] = np.array([code_of.get(cell, _NONE) for cell in spelt], np.int64)
        for cell, code in code_of.items():
            columns_with[cell].append((column, code))

    hits = defaultdict[tuple[str, _Place], list[_Hit]](list)
    for file, path in enumerate(files):
        for depth, name in enumerate(map(words, reversed(without_suffixes(path).split("/")))):
            size = len(name)
            for start in range(size):
                for end in range(start + 1, min(start + _MOST_WORDS_IN_A_CELL, size) + 1):
                    for column, code in columns_with.get(name[start:end], ()):
                        hit = (file, code, start - depth * 256)
                        hits[column, (depth, start, end)].append(hit)
                        hits[column, (depth, start, end - size)].append(hit)
                        hits[column, (depth, start - size, end - size)].append(hit)

    parts: list[_Part] = []
    for column, place in sorted(hits, key=lambda found: -len(hits[found])):
        namesakes = [part for part in parts if part.column == column]
        if len(parts) < _MOST_PARTS and len(namesakes) < _MOST_PLACES_OF_A_COLUMN:
            of_files, starts = np.full((2, len(files)), _NONE)
            found, of_files[found], starts[found] = np.array(hits[column, place]).T
            part = _Part(column, codes[column], of_files, starts)
            if not any(map(part.overlaps, namesakes)):
                parts.append(part)
    return sorted(parts, key=lambda part: list(cells).index(part.column))


def _words(text: str) -> _Words:
    """Return the words and numbers of a name or a cell, without case and leading zeros."""
    found = _WORD_OR_NUMBER.findall(unicodedata.normalize("NFC", text).casefold())
    return tuple([word.lstrip("0") for word in found])


def _joined(columns: Sequence[_Codes]) -> _Codes:
    """Number the distinct rows of several columns of codes. A row with a gap gets no number."""
    is_whole = np.all(np.not_equal(columns, _NONE), axis=0)
    numbers = np.zeros(is_whole.sum(), np.int64)
    for column in columns:
        _, numbers = np.unique(numbers * len(column) + column[is_whole], return_inverse=True)
    joined = np.full(len(is_whole), _NONE)
    joined[is_whole] = numbers
    return joined
