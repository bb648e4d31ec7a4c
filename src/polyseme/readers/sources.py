"""The files and in-memory tables that a user's inputs stand for, and the format of each."""

import base64
import hashlib
import json
import logging
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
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
from polyseme.readers.corpora import format_of, format_of_named_file, is_named_as_partner
from polyseme.readers.corpora.alto import ALTO, is_named_as_mets
from polyseme.readers.corpora.base import Format
from polyseme.readers.corpora.usage_files import USAGE_FILE
from polyseme.readers.decoding import readable
from polyseme.readers.records import Dialect, NotACorpusError, SkipTally, StrictError
from polyseme.readers.tables.columns import column_name
from polyseme.readers.urls import lasting_name

log = logging.getLogger(__name__)

_HIDDEN_PREFIXES = (".", "~$", "__MACOSX")
_DOCUMENTATION_NAMES = ("readme", "license", "licence", "install", "copying")
_NOT_A_CORPUS = "it is not part of a corpus"
_DIGEST_CHARACTERS = 12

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

    @property
    def partner(self) -> Path | None:
        """The file that is read along with this one."""
        return self.format.partner(self.path) if self.format.partner else None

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
        """A digest of the bytes of the file and of its partner."""
        digests = _file_digest(self.path)
        if self.partner:
            digests += _file_digest(self.partner)
        return short_digest(digests)

    @cached_property
    def stamp(self) -> str:
        """A digest of all that its records depend on: its content, and what other files say."""
        with readable(self.path):
            description = self.format.description(self.path) if self.format.description else ""
        return (
            short_digest(f"{self.content}{description}".encode()) if description else self.content
        )

    @cached_property
    def key(self) -> str:
        """A digest of the file's name and content, which moving it does not change."""
        return short_digest(os.fsencode(self.path.name + self.content))

    def read(self, dialect: Dialect, *, runs: bool = False) -> Iterator[Any]:
        """Yield the file's records, or whole `runs` of them, and a skip for each bad one."""
        read = self.format.read_runs if runs else None
        return (read or self.format.read)(self.path, self.name, dialect)

    def skipping_if_unreadable(self, skips: SkipTally) -> AbstractContextManager[None]:
        """Count a failure to read the file as a skip, unless the user named the file."""
        return _skipping_if_unreadable(self.name, skips) if self.in_folder else nullcontext()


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
    sources: dict[str, Source] = {}
    mets_error = None
    for given in inputs:
        found = []
        if isinstance(given, Source):
            found = [given]
        elif given.is_dir():
            found = _in_folder(given, skips or SkipTally(), left_out)
        elif os.path.realpath(given) not in left_out:
            try:
                file_format = format_of_named_file(given)
                found = [Source(given, _printable(given.name), file_format, in_folder=False)]
            except NotACorpusError as error:
                if not is_named_as_mets(given):
                    raise
                mets_error = error  # it is in order if its pages are read too
        for source in found:
            sources.setdefault(source.real_path, source)
    if mets_error and all(source.format is not ALTO for source in sources.values()):
        raise mets_error
    if not sources:
        raise InputError("Give at least one file or folder to read.")
    partners = {os.path.realpath(source.partner) for source in sources.values() if source.partner}
    return [source for path, source in sources.items() if path not in partners]


def short_digest(content: bytes) -> str:
    """Return a few letters and digits that stand for `content`."""
    digest = hashlib.sha256(content).digest()
    return base64.b32encode(digest).decode().lower()[:_DIGEST_CHARACTERS]


def _file_digest(path: Path) -> bytes:
    with readable(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def _skipping_if_unreadable(name: str, skips: SkipTally) -> Iterator[None]:
    try:
        yield
    except StrictError:
        raise
    except NotACorpusError as error:
        log.warning("Passed over: %s", error)
        skips.note("passed over", _NOT_A_CORPUS, name, 0, str(error))
    except InputError as error:
        skips.add("the file can't be read", name, 0, str(error))


def _in_folder(folder: Path, skips: SkipTally, left_out: set[str]) -> list[Source]:
    """Return the corpus files in a folder, and warn of the others."""
    if looks_like_store(folder):
        raise InputError(f"{folder} is a store, not a corpus. Name it by itself.")
    names = {path: _printable(name) for path, name in _walk(folder)}
    formats: dict[Path, Format | None] = {}
    refusals: dict[Path, str] = {}
    for path, name in names.items():
        if left_out and os.path.realpath(path) in left_out:
            continue
        with _skipping_if_unreadable(name, skips):
            try:
                formats[path] = format_of(path)
            except NotACorpusError as error:
                formats[path] = None
                refusals[path] = str(error)

    has_pages = ALTO in formats.values()
    # The other files in a published data set hold its targets, judgments and gold.
    roots = {
        path: found.data_set_root(path)
        for path, found in formats.items()
        if found and found.data_set_root
    }
    data_sets = set(roots.values())
    sources = []
    passed_over = []
    first_refusal = ""
    for path, file_format in formats.items():
        is_extra = (
            data_sets and path not in roots and not data_sets.isdisjoint(path.absolute().parents)
        )
        is_mets = has_pages and file_format is None and is_named_as_mets(path)
        if is_extra or is_mets or is_named_as_partner(path):
            continue
        name = names[path]
        if file_format is None or path.name.lower().partition(".")[0] in _DOCUMENTATION_NAMES:
            passed_over.append(name)
            first_refusal = first_refusal or refusals.get(path, "")
            skips.note("passed over", _NOT_A_CORPUS, name, 0, refusals.get(path, ""))
        else:
            sources.append(Source(path, name, file_format, in_folder=True))

    others = f"{listing(passed_over)}. {first_refusal}".rstrip()
    if not sources:
        raise InputError(f"{folder} holds no text or usage files. It holds: {others}")
    if passed_over:
        log.warning("Passed over in %s, as not part of a corpus: %s", folder, others)
    return sources


def _walk(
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
            yield path, prefix + name
        elif path.is_dir() and path.resolve() not in above and not looks_like_store(path):
            yield from _walk(path, f"{prefix}{name}/", above)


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
    if _is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):  # of which `tolist` may make numbers
        return str(value)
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
    seen = set()
    for name in names:
        bare = column_name(str(name))
        if bare in seen:
            raise InputError(f"The table has two columns called {bare!r}. Rename one.")
        seen.add(bare)


def _is_missing(value: object) -> bool:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    pandas = sys.modules.get("pandas")
    return pandas is not None and pandas.isna(value) is True
