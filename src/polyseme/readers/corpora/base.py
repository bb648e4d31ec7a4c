"""The record that describes a format of corpus."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from polyseme.readers.records import Dialect, Items, Record, Run, Skip

PREVIEW_BYTES = 1 << 14

_XML_ROOT = re.compile(
    rb"[\xef\xbb\xbf\xfe\xff]*+"  # a byte order mark
    rb"(?>\s+|<\?.*?\?>|<!--.*?-->|<!doctype[^\[>]*(?:\[.*?\]\s*)?>)*+"
    rb"<(?:[\w.-]+:)?(?P<name>[a-z_][\w.-]*)[\s/>]",
    re.DOTALL,
)


@dataclass(frozen=True)
class Preview:
    """What a file's format is recognised by.

    Attributes:
        path: The file.
        suffix: Its suffix in lower case, looking past `.gz` or its like.
        first_bytes: Its first bytes, unpacked. Zero bytes are left out, so that a pattern in ASCII
            matches UTF-16 and UTF-32 too.
        is_plain: Whether it may be any kind of text, for all that its name says.
    """

    path: Path
    suffix: str
    first_bytes: bytes
    is_plain: bool = False

    @cached_property
    def start(self) -> bytes:
        """Its first bytes in lower case."""
        return self.first_bytes.lower()

    @cached_property
    def lines(self) -> list[str]:
        """Its first lines, with a letter for each byte that is not UTF-8. The last may be cut."""
        unmarked = self.first_bytes.lstrip(b"\xef\xbb\xbf\xfe\xff")
        text = unmarked.decode(errors="replace").replace("\ufffd", "x")
        return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")

    @cached_property
    def xml_root(self) -> str | None:
        """The name of its first element, in lower case and less any prefix, if it starts as XML."""
        found = _XML_ROOT.match(self.start)
        return found["name"].decode() if found else None


@dataclass(frozen=True, kw_only=True)
class Format:
    """A format of corpus. Its own module defines it, and `FORMATS` lists it.

    Attributes:
        name: What people call it.
        recognises: Says whether a file is in this format.
        read: Yields a file's records and skips, given its path, its name within the input, and
            the user's options.
        read_runs: The same, but it may yield whole runs of usages.
        partners: Finds the files that are read along with a file.
        description: Returns what any other file says of a file, such as its date, as text.
        data_set_root: For a format that is published in a folder with targets, judgments and
            gold: finds that folder from a file. Nothing else in it is taken for a corpus.
        lists_usages: Whether its records with spans are picked out of a text that it lacks, so
            that they have neither a frequency nor sentences around them.
        is_one_document: Whether a file names no documents, so that a table must name the file.
    """

    name: str
    recognises: Callable[[Preview], bool]
    read: Callable[[Path, str, Dialect], Items]
    read_runs: Callable[[Path, str, Dialect], Iterator[Record | Skip | Run]] | None = None
    partners: Callable[[Path], list[Path]] | None = None
    description: Callable[[Path], str] | None = None
    data_set_root: Callable[[Path], Path | None] | None = None
    lists_usages: bool = False
    is_one_document: bool = False
