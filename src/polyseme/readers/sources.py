"""The files and in-memory tables that a user's inputs stand for, and the format of each."""

import base64
import hashlib
import json
import logging
import math
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from polyseme.errors import InputError, listing
from polyseme.files import looks_like_store
from polyseme.readers.corpora import format_of
from polyseme.readers.corpora.alto import ALTO, is_named_as_mets
from polyseme.readers.corpora.base import Format
from polyseme.readers.corpora.sense_tagged import KEY_SUFFIX
from polyseme.readers.corpora.text import RAW_TEXT
from polyseme.readers.corpora.usage_files import USAGE_FILE
from polyseme.readers.decoding import readable
from polyseme.readers.records import Dialect, NotACorpusError, SkipTally, StrictError
from polyseme.readers.tables.columns import column_name
from polyseme.readers.urls import lasting_name

log = logging.getLogger(__name__)

_HIDDEN_PREFIXES = (".", "~$", "__MACOSX")
_DOCUMENTATION_NAMES = ("readme", "license", "licence", "install", "copying")
_NOT_A_CORPUS = "it is not part of a corpus"
_UNREADABLE = "the file can't be read"
_DIGEST_CHARACTERS = 12
_NAME_OF_A_FORMAT = re.compile(r"(?i)[\W_](alto|xml|ocr|txt|(full|plain)?text|[gx]z|bz2)(?![^\W_])")

TableRows = Iterable[Mapping[Any, Any]]

NAME_PREFIX = "table-in-memory-"
_ROWS_PER_GROUP = 1 << 16
_NUMBER_KINDS = "biuf"  # of NumPy's types


@dataclass(frozen=True)
class Source:
    """A file to read usages from.

    Attributes:
        path: The file.
        name: Its path within the input folder, or its name if it was given itself.
        format: How it is read.
        in_folder: Whether it was found in a folder, and not named by the user.
    """

    path: Path
    name: str
    format: Format
    in_folder: bool

    @cached_property
    def partners(self) -> list[Path]:
        """The files that are read along with this one."""
        return self.format.partners(self.path) if self.format.partners else []

    @property
    def long_name(self) -> str:
        """Its name, after that of the folder which it is found under."""
        return f"{self.path.absolute().parents[self.name.count('/')].name}/{self.name}"

    @cached_property
    def real_path(self) -> str:
        """The file's absolute path, past any links."""
        return os.path.realpath(self.path)

    @cached_property
    def place(self) -> str:
        """A digest of where the file lies."""
        return short_digest(os.fsencode(lasting_name(self.real_path)))

    @cached_property
    def content(self) -> str:
        """A digest of the bytes of the file and of its partners."""
        return short_digest(b"".join(map(_file_digest, [self.path, *self.partners])))

    @cached_property
    def stamp(self) -> str:
        """A digest of all that its records depend on: its content, and what other files say."""
        with readable(self.path):
            said = self.format.description(self.path) if self.format.description else ""
        return short_digest(f"{self.content}{said}".encode()) if said else self.content

    @cached_property
    def key(self) -> str:
        """A digest of the file's name and content, which moving it does not change."""
        return short_digest(os.fsencode(self.path.name + self.content))

    def read(self, dialect: Dialect, *, runs: bool = False) -> Iterator[Any]:
        """Yield the file's records, or whole `runs` of them, and a skip for each bad one."""
        read = self.format.read_runs if runs else None
        return (read or self.format.read)(self.path, self.name, dialect)

    @contextmanager
    def skipping_if_unreadable(self, skips: SkipTally) -> Iterator[None]:
        """Count a failure to read the file as a skip, unless the user named the file."""
        try:
            yield
        except InputError as error:
            if isinstance(error, StrictError) or not self.in_folder:
                raise
            if isinstance(error, NotACorpusError):
                log.warning("Passed over: %s", error)
                skips.note("passed over", _NOT_A_CORPUS, self.name, 0, str(error))
            else:
                skips.add(_UNREADABLE, self.name, 0, str(error))


class MemorySource(Source):
    """A table that was given in Python, and lies in a temporary file."""

    @classmethod
    def of(cls, path: Path) -> "MemorySource":
        """Name the table by its content, as it has no other name."""
        unnamed = Source(path, path.name, USAGE_FILE, in_folder=False)
        return cls(path, NAME_PREFIX + unnamed.content, unnamed.format, in_folder=False)

    @cached_property
    def place(self) -> str:
        """The content again, or each run would find that the table had moved."""
        return self.content


def find_sources(
    inputs: Sequence[Path | Source],
    skips: SkipTally | None = None,
    *,
    excluded: Iterable[Path] = (),
) -> list[Source]:
    """Return each file of the inputs once, leaving out those that are read along with another.

    An input that is a `Source` already is not looked at again. The `excluded` files, such as a
    metadata table, are left out without a word.
    """
    left_out = {os.path.realpath(path) for path in excluded}
    skips = skips or SkipTally()
    sources: dict[str, Source] = {}
    for given in inputs:
        found = []
        if isinstance(given, Source):
            found = [given]
        elif given.is_dir():
            found = _in_folder(given, skips, left_out)
        elif os.path.realpath(given) not in left_out:
            may_describe_others = len(inputs) > 1 and is_named_as_mets(given)
            with suppress(NotACorpusError) if may_describe_others else nullcontext():
                file_format = format_of(given, is_named=True)
                found = [Source(given, _printable(given.name), file_format, in_folder=False)]
        for source in found:
            sources.setdefault(source.real_path, source)
    if not sources:
        raise InputError("Give at least one file or folder to read.")
    for path in list(sources):  # in turn, so that one stays of two that name each other
        for partner in sources[path].partners if path in sources else ():
            sources.pop(os.path.realpath(partner), None)
    return list(_without_plain_pages(sources.values(), skips))


def _without_plain_pages(sources: Collection[Source], skips: SkipTally) -> Iterator[Source]:
    """Leave out the text that libraries give with a page, as `txt/1.txt` for `alto/1.xml`."""
    pages = {_NAME_OF_A_FORMAT.sub("", own.real_path): own for own in sources if own.format is ALTO}
    for source in sources:
        twin = pages and pages.get(_NAME_OF_A_FORMAT.sub("", source.real_path))
        if twin and source.format is RAW_TEXT:
            skips.note("duplicate", "its page is read from ALTO", source.name, 0, twin.name)
        else:
            yield source


def short_digest(content: bytes) -> str:
    """Return a few letters and digits that stand for `content`."""
    digest = hashlib.sha256(content).digest()
    return base64.b32encode(digest).decode().lower()[:_DIGEST_CHARACTERS]


def _file_digest(path: Path) -> bytes:
    with readable(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _in_folder(folder: Path, skips: SkipTally, left_out: set[str]) -> list[Source]:
    """Return the corpus files in a folder, and warn of the others."""
    if looks_like_store(folder):
        raise InputError(f"{folder} is a store, not a corpus. Name it by itself.")
    names = dict(files_in(folder))
    formats: dict[Path, Format] = {}
    refusals: dict[Path, str] = {}
    for path, name in names.items():
        try:
            if not (left_out and os.path.realpath(path) in left_out):
                formats[path] = format_of(path)
        except NotACorpusError as error:
            refusals[path] = str(error)
        except InputError as error:
            skips.add(_UNREADABLE, name, 0, str(error))

    # The other files in a published data set hold its targets, judgments and gold.
    roots = {path: own.data_set_root(path) for path, own in formats.items() if own.data_set_root}
    data_sets = set(roots.values())
    found = {path: Source(path, names[path], own, in_folder=True) for path, own in formats.items()}
    partners = {own.resolve() for source in found.values() for own in source.partners}
    sources = []
    passed_over = {}
    for path, name in names.items():
        is_extra = data_sets and path not in roots and data_sets & {*path.absolute().parents}
        is_used = path in refusals and (is_named_as_mets(path) or path.resolve() in partners)
        if is_extra or is_used or name.endswith(KEY_SUFFIX):
            continue
        is_documentation = path.name.lower().partition(".")[0] in _DOCUMENTATION_NAMES
        if path in refusals or is_documentation:
            passed_over[name] = "" if is_documentation else refusals[path]
            skips.note("passed over", _NOT_A_CORPUS, name, 0, passed_over[name])
        elif path in formats:
            sources.append(found[path])

    fullest_reason = max(passed_over.values(), key=len, default="")
    others = f"{listing(passed_over)}. {fullest_reason}".rstrip()
    if not sources:
        raise InputError(f"{folder} holds no text or usage files. It holds: {others}")
    if passed_over:
        log.warning("Passed over in %s, as not part of a corpus: %s", folder, others)
    return sources


def files_in(
    folder: Path, prefix: str = "", above: frozenset[Path] = frozenset()
) -> Iterator[tuple[Path, str]]:
    """Yield files and their names in order, without hidden ones, stores, or links back up."""
    above |= {folder.resolve()}
    with readable(folder):
        entries = sorted(folder.iterdir(), key=lambda path: os.path.normcase(path.name))
    for path in entries:
        name = path.name
        if name.startswith(_HIDDEN_PREFIXES):
            continue
        if path.is_file() or not path.exists():  # a dead link is reported when it is read
            yield path, prefix + _printable(name)
        elif path.is_dir() and path.resolve() not in above and not looks_like_store(path):
            yield from files_in(path, f"{prefix}{_printable(name)}/", above)


def _printable(name: str) -> str:
    """Replace the bytes of a file's name that are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def is_data_frame(value: object) -> bool:
    """Say whether this is a pandas DataFrame, without importing pandas, which is slow."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def rows_of_frame(frame: Any) -> TableRows:
    """Return the rows of a DataFrame. Each level of its index that has a name is a column."""
    columns = _columns_of(frame)
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def with_vectors_as_arrow(frame: Any) -> pa.Table | None:
    """Return the same as an Arrow table, if it has vectors and Arrow would change no other cell."""
    columns = _columns_of(frame)
    with suppress(KeyError, ValueError, OverflowError, InputError, pa.ArrowException):
        vectors = pa.array(columns.pop("vector"))
        cells = {str(name): list(map(plain_cell, own)) for name, own in columns.items()}
        kinds = ({type(cell) for cell in own if cell is not None} for own in cells.values())
        if all(len(own) < 2 and own.isdisjoint([list, dict]) for own in kinds):
            return pa.table(cells | {"vector": vectors})
    return None


def _columns_of(frame: Any) -> dict[Any, Any]:
    if frame.columns.nlevels > 1:
        raise InputError("The DataFrame has several levels of columns. Give each column one name.")
    if frame.empty:
        raise InputError("The DataFrame is empty.")
    columns = list(frame.items())
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        # A column repeats the index after `set_index(drop=False)`.
        namesakes = (cells for own_name, cells in columns if own_name == name)
        if name is not None and all(plain_cell(cells) != plain_cell(values) for cells in namesakes):
            columns.append((name, values))
    _refuse_repeated(name for name, _ in columns)
    return dict(columns)


@contextmanager
def as_file(rows: TableRows | pa.Table) -> Iterator[Path]:
    """Keep the rows in a temporary file, with row n on line n. No message names that file.

    It is JSON Lines unless they are an Arrow table, since a store knows a table by its bytes. Those
    must be the same in every process, and should be with every version of pandas and Arrow.
    """
    with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
        if isinstance(rows, pa.Table):
            _refuse_repeated(rows.column_names)
            _write_parquet(rows, path := Path(folder, "table.parquet"))
        else:
            with (path := Path(folder, "table.jsonl")).open("w", newline="\n") as file:
                file.writelines(map(_as_line, rows))
        try:
            yield path
        except InputError as error:
            message = str(error)
            subject = "The table" if message.startswith(str(path)) else "the table"
            error.args = (message.replace(str(path), subject),)
            raise


def plain_cell(value: Any) -> Any:
    """Return a cell as JSON can hold it, with None for each of pandas' missing values."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, np.datetime64 | np.timedelta64):  # of which `tolist` may make numbers
        return None if np.isnat(value) else str(value)
    if (pandas := sys.modules.get("pandas")) and pandas.isna(value) is True:
        return None
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMBER_KINDS:
        return value.tolist()
    if hasattr(value, "tolist"):  # NumPy's scalars and other arrays, and tensors
        return plain_cell(value.tolist())
    if isinstance(value, list | tuple):
        return [plain_cell(member) for member in value]
    if isinstance(value, Set):  # whose order differs between processes
        return sorted(map(plain_cell, value), key=str)
    if isinstance(value, Mapping):
        return {str(name): plain_cell(member) for name, member in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if " at 0x" in (text := str(value)):  # it is spelt by its place in memory
        raise InputError(
            f"A {type(value).__name__} is no text, number, date, list or dict. "
            "Convert it, or leave it out."
        )
    return text


def _write_parquet(table: pa.Table, path: Path) -> None:
    """Write the same bytes however the table is cut into chunks."""
    coded = pa.dictionary(pa.int32(), pa.large_string())  # Arrow can't write Polars' categories
    for place, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and field.type.value_type == pa.string_view():
            table = table.set_column(place, field.name, table[place].cast(coded))
    try:
        with pq.ParquetWriter(path, table.schema, compression="none", use_dictionary=False) as file:
            for start in range(0, len(table), _ROWS_PER_GROUP):
                file.write_table(table.slice(start, _ROWS_PER_GROUP).combine_chunks())
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"Can't read the table: {error}. Leave out that column.") from None


def _as_line(row: Mapping[Any, Any]) -> str:
    _refuse_repeated(row)
    cells = {}
    for name, value in row.items():
        try:
            cells[str(name)] = plain_cell(value)
        except InputError as error:
            raise InputError(f"Can't read the column {name!r}. {error}") from None
    return json.dumps(cells) + "\n"


def _refuse_repeated(names: Iterable[object]) -> None:
    for name, count in Counter(column_name(str(name)) for name in names).items():
        if count > 1:
            raise InputError(f"The table has two columns called {name!r}. Rename one.")
