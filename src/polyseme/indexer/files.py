"""A job's input files, and where the files of the stored documents stand with respect to them."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from polyseme.readers.selection import Selection
from polyseme.readers.sources import MemorySource, Source, short_digest
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.tables import coded_column
from polyseme.store.text import Text
from polyseme.store.volumes import Origin
from polyseme.types import Rows


class Standing(Enum):
    """What a job knows of a file."""

    READ = auto()  # it is an input, whose documents are what the job reads in it
    KEPT = auto()  # it is an input, whose documents stay as they are
    GONE = auto()  # it is missing from its folder
    PRESENT = auto()  # it is still in its folder, but is no input
    UNKNOWN = auto()  # its folder has nothing to do with the inputs


@dataclass(eq=False)
class File:
    """A file that documents come from.

    Attributes:
        origin: Where it is, or was last seen.
        standing: What the job knows of it.
        source: How to read it. One that comes with another store has none.
        order: Its place among the inputs, or -1.
        is_unchanged: Whether the store has documents from these very bytes.
        is_inside: Whether it has gone from an input's own folder, so that a sync removes it.
        stored_size: The characters that the store has from it.
        skipped: How many of its records were bad.
    """

    origin: Origin
    standing: Standing
    source: Source | None = None
    order: int = -1
    is_unchanged: bool = False
    is_inside: bool = False
    stored_size: int = 0
    skipped: int = 0

    @property
    def is_input(self) -> bool:
        """Whether the job was given it."""
        return self.standing in (Standing.READ, Standing.KEPT)

    @property
    def is_open(self) -> bool:
        """Whether the job can tell that one of its documents has left it."""
        return self.standing in (Standing.READ, Standing.GONE)

    def is_read_beside(self, other: "File") -> bool:
        """Say whether it is read into the corpus that another file was read into."""
        is_read = self.standing is Standing.READ
        return is_read and self is not other and self.origin.corpus == other.origin.corpus

    def may_have_become(self, other: "File") -> bool:
        """Say whether an input with most of its text is this file, moved, packed or renamed."""
        if other.source is None or self.standing not in (Standing.GONE, Standing.UNKNOWN):
            return False
        stems = {PurePosixPath(own.origin.path).name.partition(".")[0] for own in (self, other)}
        return len(stems) == 1 or (self.is_inside and other.source.in_folder)

    def __str__(self) -> str:
        if self.source is None or isinstance(self.source, MemorySource):
            return self.origin.path or "a file"
        partner = self.source.partner  # either may have changed
        return f"{self.source.path} or {partner.name}" if partner else str(self.source.path)


class Files:
    """The inputs of a job, and the file of each stored `Origin`.

    An input is not read if the store has all that it gave, and its reading would give the same.

    Attributes:
        inputs: The job's files, in order.
        stored: The file that each origin of the store's passages stands for.
        all: The inputs, and then the other files of the store.
    """

    def __init__(
        self, root: Path, text: Text, inputs: Sequence[Source | Origin], selection: Selection
    ) -> None:
        self._root = root.resolve()
        self._selection = selection
        self._resolved = cache(Path.resolve)
        self._folders: dict[str, Path] = {}  # by their digests: all on the way to an input
        self._searched: set[Path] = set()  # the folders that were given as inputs
        self._beside: set[Path] = set()  # those of the files that were named
        self.inputs = [self._as_file(order, given) for order, given in enumerate(inputs)]

        sizes = text.sizes_by_origin()
        self._at: dict[tuple[str, str], File] = {}
        for file in self.inputs:
            origin = file.origin
            for key in filter(None, [origin.nearby, origin.place]):
                self._at[origin.corpus, key] = file
            self._at.setdefault((origin.corpus, f"{origin.folder}/{origin.path}"), file)
        self._moved = self._moved_folders(list(sizes))
        self._by_content = {(f.origin.corpus, f.origin.content): f for f in reversed(self.inputs)}
        self.stored = {origin: self._file_of(origin) for origin in sizes}
        self.all = list(dict.fromkeys([*self.inputs, *self.stored.values()]))

        missing: dict[File, int] = {}
        for origin, file in self.stored.items():
            file.is_unchanged |= origin.content == file.origin.content
            file.stored_size += sizes[origin]
            if file.source and origin.stamp == file.origin.stamp:
                missing[file] = missing.get(file, origin.size) - sizes[origin]
        for file, size in missing.items():
            if not size:
                file.standing = Standing.KEPT

    def with_standing(self, standing: Standing) -> list[File]:
        """Return the files, given or stored, that stand so."""
        return [file for file in self.all if file.standing is standing]

    def places_of(self, stored: Text) -> Rows:
        """Return the file of each stored passage, as a place among `all`."""
        place_of = {file: place for place, file in enumerate(self.all)}
        places = [np.empty(0, np.int64)]
        for volume in stored.volumes:
            origins = coded_column(volume.passages(["origin"], coded=["origin"])["origin"])
            files = (self.stored[Origin.parse(own)] for own in origins.dictionary.to_pylist())
            places.append(np.array([place_of[file] for file in files])[origins.indices.to_numpy()])
        return np.concatenate(places)

    def _as_file(self, order: int, given: Source | Origin) -> File:
        if isinstance(given, Origin):
            return File(given, Standing.READ, order=order)
        dialect = self._selection.dialect
        options = json.dumps([given.stamp, dialect.language, *dialect.hashed_options()])
        folder = nearby = ""
        if not isinstance(given, MemorySource):
            folder, nearby = self._whereabouts(given)
        origin = Origin(
            corpus=self._selection.corpus or DEFAULT_CORPUS,
            path=given.name,
            folder=folder,
            place=given.place,
            nearby=nearby,
            content=given.stamp,  # which changes with a METS file too
            stamp=short_digest(options.encode()),
        )
        return File(origin, Standing.READ, given, order)

    def _whereabouts(self, source: Source) -> tuple[str, str]:
        """Return digests of the folder that a file is found under, and its path from the store."""
        parent = self._resolved(source.path.parent)
        top = self._resolved(source.path.parents[source.name.count("/")])
        (self._searched if source.in_folder else self._beside).add(top)
        if _digest(parent) not in self._folders:
            self._folders |= {_digest(path): path for path in (parent, *parent.parents)}
        self._folders[_digest(top)] = top
        try:
            from_store = _relative(parent, self._root)
        except ValueError:  # on another drive
            return _digest(top), ""
        nearby = os.path.normpath(f"{from_store}/{source.path.name}")
        return _digest(top), short_digest(os.fsencode(nearby))

    def _moved_folders(self, origins: Sequence[Origin]) -> dict[str, str]:
        """Map each unknown folder to the input folder that has half of its files, if one does."""
        twins = {(f.origin.corpus, f.origin.path, f.origin.content): f for f in self.inputs}
        votes = defaultdict[str, Counter[str]](Counter)
        for origin in origins:
            if origin.folder and origin.folder not in self._folders:
                twin = self._at.get((origin.corpus, origin.nearby))
                twin = twin or twins.get((origin.corpus, origin.path, origin.content))
                is_same_name = twin is not None and twin.origin.path == origin.path
                votes[origin.folder][twin.origin.folder if twin and is_same_name else ""] += 1
        return {
            folder: new
            for folder, counts in votes.items()
            for new, count in counts.items()
            if new in self._folders and 2 * count >= counts.total()
        }

    def _file_of(self, origin: Origin) -> File:
        folder = self._moved.get(origin.folder, origin.folder)
        keys = [origin.place, origin.nearby, *([f"{folder}/{origin.path}"] if folder else [])]
        for key in keys:
            if file := self._at.get((origin.corpus, key)):
                return file
        is_of_older_store = not origin.folder and not origin.size
        if is_of_older_store and (file := self._by_content.get((origin.corpus, origin.content))):
            return file

        paths = [self._folders[folder] / origin.path] if folder in self._folders else []
        if is_of_older_store:
            paths = [top / origin.path for top in self._searched]
            paths = [path for path in paths if _digest(path) == origin.place]
        if not paths or origin.corpus != (self._selection.corpus or DEFAULT_CORPUS):
            return File(origin, Standing.UNKNOWN)
        (path, *_) = paths
        if os.path.lexists(path):
            return File(origin, Standing.PRESENT)
        is_inside = path.parent in self._beside or not self._searched.isdisjoint(path.parents)
        return File(origin, Standing.GONE, is_inside=is_inside)


@cache
def _relative(folder: Path, start: Path) -> str:
    return os.path.relpath(folder, start)


def _digest(path: Path) -> str:
    return short_digest(os.fsencode(path))
