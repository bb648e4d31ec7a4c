"""A job's input files, and where the files of the stored documents stand with respect to them."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial
from pathlib import Path, PurePosixPath

import numpy as np
from msgspec import structs

from polyseme.readers.selection import Selection
from polyseme.readers.sources import MemorySource, Source, short_digest
from polyseme.readers.urls import lasting_name
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.text import Text
from polyseme.store.volumes import Origin

FOLDERS_AND_PACKING = r"^.*/|\.(gz|bz2|xz|zst)$"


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

    def may_have_become(self, other: "File") -> bool:
        """Say whether an input with most of its text is this file, moved, packed or renamed."""
        if other.source is None or self.standing not in (Standing.GONE, Standing.UNKNOWN):
            return False
        stems = {PurePosixPath(own.origin.path).name.partition(".")[0] for own in (self, other)}
        return len(stems) == 1 or (self.is_inside and other.source.in_folder)

    def __str__(self) -> str:
        if self.source is None or isinstance(self.source, MemorySource):
            return self.origin.path or "a file"
        partners = [partner.name for partner in self.source.partners[:3]]  # any may have changed
        return " or ".join([str(self.source.path), *partners])


class Files:
    """The inputs of a job, and the file of each stored `Origin`.

    An input is not read if the store has all that it gave, and its reading would give the same.

    Attributes:
        inputs: The job's files, in order.
        stored: The file that each origin of the store's passages stands for.
        all: The inputs, and then the other files of the store.
        of_passages: The file of each stored passage, as a place among `all`.
    """

    def __init__(
        self, root: Path, text: Text, inputs: Sequence[Source | Origin], selection: Selection
    ) -> None:
        self._corpus = selection.corpus or DEFAULT_CORPUS
        self._dialect = selection.dialect
        self._folders = _Folders(root)
        self.inputs = [self._as_file(order, given) for order, given in enumerate(inputs)]
        self._by_content = {(f.origin.corpus, f.origin.content): f for f in reversed(self.inputs)}
        self._at: dict[tuple[str, str], File] = {}
        for file in self.inputs:
            origin = file.origin
            self._at.setdefault((origin.corpus, f"{origin.folder}/{origin.path}"), file)
            self._at |= {(origin.corpus, key): file for key in (origin.nearby, origin.place) if key}

        sizes = text.sizes_by_origin()
        self._folders.look_around_for({origin.folder for origin in sizes if origin.folder})
        self._moved = self._moved_folders(sizes)
        self.stored = {origin: self._file_of(origin) for origin in sizes}
        self.all = list(dict.fromkeys([*self.inputs, *self.stored.values()]))
        place_of = {file: place for place, file in enumerate(self.all)}
        origins, places = text.origins
        self.of_passages = np.array([place_of[self.stored[own]] for own in origins], int)[places]

        missing: dict[File, int] = {}
        for origin, file in self.stored.items():
            file.is_unchanged |= origin.content == file.origin.content
            file.stored_size += sizes[origin]
            if file.source and origin.stamp == file.origin.stamp:
                missing[file] = missing.get(file, origin.size) - sizes[origin]
                file.standing = Standing.READ if missing[file] else Standing.KEPT

    def with_standing(self, standing: Standing) -> list[File]:
        """Return the files, given or stored, that stand so."""
        return [file for file in self.all if file.standing is standing]

    def _as_file(self, order: int, given: Source | Origin) -> File:
        if isinstance(given, Origin):
            return File(given, Standing.READ, order=order)
        options = [given.stamp, self._dialect.language, *self._dialect.hashed_options()]
        folder, nearby = ("", "") if isinstance(given, MemorySource) else self._folders.add(given)
        origin = Origin(
            corpus=self._corpus,
            path=given.name,
            folder=folder,
            place=given.place,
            nearby=nearby,
            content=given.stamp,  # which changes with a METS file too
            stamp=short_digest(json.dumps(options).encode()),
        )
        return File(origin, Standing.READ, given, order)

    def _moved_folders(self, origins: Iterable[Origin]) -> dict[str, str]:
        """Map each unknown folder to the input folder that has most of its files, if one does."""
        twins = {(f.origin.corpus, f.origin.path, f.origin.content): f for f in self.inputs}
        votes = defaultdict[str, Counter[str]](Counter)
        for origin in origins:
            if origin.folder and origin.folder not in self._folders.paths:
                twin = self._at.get((origin.corpus, origin.nearby))
                twin = twin or twins.get((origin.corpus, origin.path, origin.content))
                is_same_name = twin is not None and twin.origin.path == origin.path
                votes[origin.folder][twin.origin.folder if twin and is_same_name else ""] += 1
        return {
            folder: new
            for folder, counts in votes.items()
            for new, count in counts.items()
            if new in self._folders.paths and 2 * count > counts.total()
        }

    def _file_of(self, origin: Origin) -> File:
        folder = self._moved.get(origin.folder, origin.folder)
        keys = [origin.place, origin.nearby, *([f"{folder}/{origin.path}"] if folder else [])]
        for key in keys:
            if file := self._at.get((origin.corpus, key)):
                return file
        tops = [self._folders.paths[folder]] if folder in self._folders.paths else []
        if not origin.folder and not origin.size:  # as an older store has it
            if file := self._by_content.get((origin.corpus, origin.content)):
                return file
            tops = [
                own for own in self._folders.given if _digest(own / origin.path) == origin.place
            ]

        if not tops or origin.corpus != self._corpus:
            return File(origin, Standing.UNKNOWN)
        path = tops[0] / origin.path
        origin = structs.replace(origin, folder=folder)
        # Of a server, only the folders that were fetched are known to lack a file.
        is_unseen = lasting_name(path) != str(path) and self._folders.given.isdisjoint(path.parents)
        if is_unseen or os.path.lexists(path):
            return File(origin, Standing.PRESENT)
        return File(origin, Standing.GONE, is_inside=self._folders.cover(path))


class _Folders:
    """The folders around a job's inputs. A store knows a folder only by a digest.

    Attributes:
        paths: All that have been seen, by their digests.
        given: Those that are inputs themselves.
    """

    def __init__(self, store: Path) -> None:
        self.paths: dict[str, Path] = {}
        self.given: set[Path] = set()
        self._of_named_files: set[Path] = set()
        self._resolved = cache(Path.resolve)
        self._from_store = cache(partial(os.path.relpath, start=store.resolve()))

    def add(self, source: Source) -> tuple[str, str]:
        """Return digests of the folder that a file is found under, and its path from the store."""
        parent = self._resolved(source.path.parent)
        top = self._resolved(source.path.parents[source.name.count("/")])
        (self.given if source.in_folder else self._of_named_files).add(top)
        if _digest(parent) not in self.paths:
            self.paths |= {_digest(path): path for path in (parent, *parent.parents)}
        self.paths[_digest(top)] = top
        try:
            nearby = os.path.normpath(f"{self._from_store(parent)}/{source.path.name}")
        except ValueError:  # on another drive
            return _digest(top), ""
        return _digest(top), short_digest(os.fsencode(lasting_name(nearby)))

    def look_around_for(self, digests: set[str]) -> None:
        """Find folders beside those of the inputs, which then can't have been renamed to them."""
        if digests - self.paths.keys():
            for above in {top.parent for top in self.given | self._of_named_files}:
                with suppress(OSError), os.scandir(above) as entries:
                    folders = (Path(own) for own in entries if own.is_dir(follow_symlinks=False))
                    self.paths |= {_digest(path): path for path in folders}

    def cover(self, path: Path) -> bool:
        """Say whether a file would lie in an input folder, or beside a file that was named."""
        return path.parent in self._of_named_files or not self.given.isdisjoint(path.parents)


def bare_name(path: str) -> str:
    """Return what stays of a file's name when it is moved or compressed."""
    return re.sub(FOLDERS_AND_PACKING, "", path)


def _digest(path: Path) -> str:
    return short_digest(os.fsencode(lasting_name(path)))
