"""The record of which input files a store has taken in."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from polyseme.store.files import Part, new_part_path, reading, seal

DEFAULT_CORPUS = "main"
# Goes up when the same file, with the same options, may give other sentences or words.
READING_RULES = 2


@dataclass(frozen=True)
class SourceRecord:
    """What a store remembers of one input file in one corpus."""

    name: str
    place: str  # a digest of its path, which a shared store should not give away
    content: str  # a digest too
    key: str  # what its usages carry as `source`
    corpus: str  # the default one also stands for those that the file itself names
    nearby: str = ""  # a digest of its path from the store, for when both have moved
    options: str = ""  # a digest of the options that it was first read with
    finished: tuple[str, ...] = ()  # the selections of which every usage is committed
    barren: bool = False  # then `finished` has the selections that found nothing in it
    rules: int = 1  # the `READING_RULES` that it was first read by


def read_sources(root: Path, part: Part | None) -> list[SourceRecord]:
    """Read the list of input files. A new store has none."""
    if part is None:
        return []
    with reading(root, part) as path:
        return msgspec.json.decode(path.read_bytes(), type=list[SourceRecord])


def write_sources(root: Path, records: Iterable[SourceRecord]) -> Part:
    """Write the list of input files as a new part."""
    path = new_part_path(root, "tables", "sources.json")
    path.write_bytes(msgspec.json.encode(list(records)))
    return seal(path)
