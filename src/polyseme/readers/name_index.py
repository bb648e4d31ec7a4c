"""Finding the files or documents that a table's cells name, however they spell them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

_Distance = tuple[int, ...]  # how far a name and a cell had to be changed to meet

_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z0-9]{0,7}$")
_FLOAT = re.compile(r"([0-9]+)\.0+")
_LEADING_ZEROS = re.compile(r"^0+(?=[0-9]+$)")
_MOST_SUFFIXES = 3
_MOST_FOLDERS = 32


class NameIndex:
    """Names, under each of the ways in which a table may write them."""

    def __init__(self, names: Iterable[str], *, are_paths: bool) -> None:
        self._are_paths = are_paths
        # Under a spelling: the names, by how many of their folders and suffixes it lacks.
        self._names = defaultdict[str, dict[tuple[int, int], list[str]]](dict)
        for name in names:
            for spelling, folders, suffixes in self._spellings(name):
                self._names[spelling].setdefault((folders, suffixes), []).append(name)
        self._loose_spellings = defaultdict[str, list[str]](list)
        for spelling in self._names:
            self._loose_spellings[_loose(spelling)].append(spelling)

    def match(self, cells: Iterable[str]) -> dict[str, list[str]]:
        """Return the cells that fit each name best. A name that no cell fits is left out."""
        fitting = defaultdict[str, dict[_Distance, list[str]]](dict)
        for cell in cells:
            distance, names = self._find(cell)
            for name in names:
                fitting[name].setdefault(distance, []).append(cell)
        return {name: by_distance[min(by_distance)] for name, by_distance in fitting.items()}

    def _find(self, cell: str) -> tuple[_Distance, list[str]]:
        """Return the names that a cell stands for, and how far it is from them."""
        spellings = list(self._spellings(cell))
        for is_loose in (False, True):
            for spelling, cell_folders, cell_suffixes in spellings:
                known = self._loose_spellings.get(_loose(spelling), []) if is_loose else [spelling]
                if len(known) != 1 or known[0] not in self._names:
                    continue
                (folders, suffixes), names = min(self._names[known[0]].items())
                if folders and cell_folders:  # a/x.txt is not b/x.txt
                    continue
                if suffixes + cell_suffixes > 2 and suffixes and cell_suffixes:
                    continue  # x.xml may be x.txt, but x.en.txt is not x.de.txt
                return (is_loose, cell_suffixes, folders, cell_folders, suffixes), names
        return (), []

    def _spellings(self, name: str) -> Iterator[tuple[str, int, int]]:
        """Yield a name, and then its shorter forms, with the folders and suffixes each lacks."""
        name = without_decimals(unicodedata.normalize("NFC", name.strip()))
        if not self._are_paths:
            yield name, 0, 0
            return
        name = name.replace("\\", "/").removeprefix("./").rstrip("/")
        for suffixes in range(_MOST_SUFFIXES + 1):
            parts = name.rsplit("/", _MOST_FOLDERS)
            for folders in range(len(parts)):
                yield "/".join(parts[folders:]), folders, suffixes
            name, had_suffix = _SUFFIX.subn("", name)
            if not had_suffix:
                return


def without_decimals(cell: str) -> str:
    """Return 12 for the 12.0 that a table with gaps makes of it."""
    number = _FLOAT.fullmatch(cell)
    return number[1] if number else cell


def without_suffixes(name: str) -> str:
    """Return a file's name without endings such as `.txt.gz`."""
    for _ in range(_MOST_SUFFIXES):
        name = _SUFFIX.sub("", name)
    return name


def _loose(spelling: str) -> str:
    """Drop the case, and the zeros that a spreadsheet drops from 007."""
    return _LEADING_ZEROS.sub("", spelling.casefold())
