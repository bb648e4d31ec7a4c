"""Which files the inputs stand for, and which reader each one needs."""

import base64
import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.files.folders import looks_like_store
from polyseme.readers.corpora.conllu import read_conllu
from polyseme.readers.corpora.dwug import read_dwug
from polyseme.readers.corpora.raganato import KEY_SUFFIX, key_file, read_raganato
from polyseme.readers.corpora.semcor import read_semcor
from polyseme.readers.corpora.semeval import lemma_file, read_semeval
from polyseme.readers.corpora.text import read_text
from polyseme.readers.corpora.usage_files import TABLE_SUFFIXES, read_usage_file
from polyseme.readers.decoding import format_suffix, open_bytes, readable
from polyseme.readers.records import Dialect, Items, NotACorpusError
from polyseme.readers.skips import SkipTally, StrictError

log = logging.getLogger(__name__)

Reader = Callable[[Path, str, Dialect], Items]

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
# Read as raw text, these would give nonsense without any error.
_OTHER_FORMATS = (
    ".conll",
    ".doc",
    ".docx",
    ".htm",
    ".html",
    ".ods",
    ".pdf",
    ".rtf",
    ".xls",
    ".zip",
)
_CONLLU_SUFFIXES = (".conllu", ".conllup", ".cupt")
_CONLLU_WORDS = re.compile(rb"(?m)\A\W*global\.columns\s*=|^1\t([^\t\n]+\t){8}[^\t\n]+\n2[\t-]")
_HIDDEN = (".", "~$", "__MACOSX")
_ABOUT_THE_CORPUS = ("readme", "license", "licence", "install", "copying")


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # its path within the input folder
    reader: Reader
    in_folder: bool
    former_key: str | None = None

    @property
    def partner(self) -> Path | None:
        """The file that is read along with this one."""
        if self.reader is read_raganato and key_file(self.path).exists():
            return key_file(self.path)
        return lemma_file(self.path) if self.reader is read_semeval else None

    @cached_property
    def place(self) -> str:
        return short_digest(os.fsencode(self.path.resolve()))

    @cached_property
    def content(self) -> str:
        digests = b""
        for path in filter(None, [self.path, self.partner]):
            with readable(path), path.open("rb") as file:
                digests += hashlib.file_digest(file, "sha256").digest()
        return short_digest(digests)

    @cached_property
    def key(self) -> str:
        """Names the file by its name and content, so that moving it changes nothing."""
        return self.former_key or short_digest(os.fsencode(self.path.name + self.content))

    def read(self, dialect: Dialect) -> Items:
        return self.reader(self.path, self.name, dialect)

    @contextmanager
    def excusing(self, skips: SkipTally) -> Iterator[None]:
        """A file that fails stops the run only if the user named it."""
        try:
            yield
        except InputError as error:
            if not self.in_folder or isinstance(error, StrictError):
                raise
            if isinstance(error, NotACorpusError):
                log.warning("Passed over: %s", error)
                skips.note("passed over", "it is not part of a corpus", self.name, 0, str(error))
            else:
                skips.add("the file can't be read", self.name, 0, str(error))


def discover(inputs: Sequence[Path], skips: SkipTally | None = None) -> list[Source]:
    if not inputs:
        raise InputError("Give at least one file or folder to read.")
    sources: dict[Path, Source] = {}
    for path in inputs:
        for source in (
            _in_folder(path, skips or SkipTally()) if path.is_dir() else [_named_file(path)]
        ):
            sources.setdefault(source.path.resolve(), source)
    partners = {source.partner.resolve() for source in sources.values() if source.partner}
    return [source for path, source in sources.items() if path not in partners]


def _named_file(path: Path) -> Source:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    reader = _reader_for(path)
    if reader is None and format_suffix(path) in _OTHER_FORMATS:
        raise InputError(f"{path} is in a format that Polyseme can't read. Save it as text or CSV.")
    return Source(path, _printable(path.name), reader or read_text, in_folder=False)


def _in_folder(folder: Path, skips: SkipTally) -> list[Source]:
    if looks_like_store(folder):
        raise InputError(f"{folder} is a store, not a corpus. Index its `polyseme export`.")
    readers = {}
    for path in _walk(folder):
        name = _printable(path.relative_to(folder).as_posix())
        with Source(path, name, read_text, in_folder=True).excusing(skips):
            readers[path] = _reader_for(path)
    # These data sets hold targets, judgments and gold too, in files that are not usages.
    data_sets = {_data_set_root(path, reader) for path, reader in readers.items()}
    sources, unknown = [], []
    for path, reader in readers.items():
        name = _printable(path.relative_to(folder).as_posix())
        in_data_set = not data_sets.isdisjoint(path.absolute().parents)
        if (in_data_set and reader not in (read_dwug, read_semeval)) or name.endswith(KEY_SUFFIX):
            continue
        if reader is None or path.name.lower().split(".")[0] in _ABOUT_THE_CORPUS:
            unknown.append(name)
            skips.note("passed over", "it is not part of a corpus", name)
        else:
            sources.append(Source(path, name, reader, in_folder=True))
    if not sources:
        raise InputError(f"{folder} holds no text or usage files. It holds: {listing(unknown)}.")
    if unknown:
        log.warning("Passed over in %s, as not part of a corpus: %s.", folder, listing(unknown))
    return sources


def _data_set_root(path: Path, reader: Reader | None) -> Path | None:
    """The folder above DWUG's `data/<word>/uses.csv` or SemEval's `corpus1/token/<file>`."""
    above = path.absolute().parent.parent
    if reader is read_dwug and path.stem == "uses":
        return above.parent if above.name == "data" else path.absolute().parent
    if reader is read_semeval:
        return above.parent if above.name.startswith("corpus") else above
    return None


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Files in order of name, without hidden ones, stores, or links back up the tree."""
    above |= {folder.resolve()}
    with readable(folder):
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))
    for path in entries:
        if not path.is_dir():
            if path.is_file() or not path.exists():  # a dead link is reported when it is read
                yield path
        elif path.resolve() not in above and not looks_like_store(path):
            yield from _walk(path, above)


def _reader_for(path: Path) -> Reader | None:
    suffix = format_suffix(path)
    with readable(path), open_bytes(path) as file:
        start = file.read(2048).replace(b"\0", b"").lower()  # UTF-16 too
    if suffix in _CONLLU_SUFFIXES or (suffix not in TABLE_SUFFIXES and _CONLLU_WORDS.search(start)):
        return read_conllu
    if b"<contextfile" in start[:20]:
        return read_semcor
    if suffix in (".csv", ".tsv") and b"indexes_target_token" in start:
        return read_dwug
    if suffix in _TEXT_SUFFIXES and lemma_file(path):
        return read_semeval
    if suffix in TABLE_SUFFIXES:
        return read_usage_file
    if path.suffix.lower() == ".xml":
        return read_raganato
    return read_text if suffix in _TEXT_SUFFIXES else None


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def short_digest(content: bytes) -> str:
    return base64.b32encode(hashlib.sha256(content).digest()).decode().lower()[:12]
