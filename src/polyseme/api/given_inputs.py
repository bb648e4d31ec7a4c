"""What `Store.index` and `Store.label` are given: paths, or tables that are in memory."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from pydantic import PlainValidator

from polyseme.checks import is_iterable, spoilt_by
from polyseme.errors import InputError, wrong_argument
from polyseme.files import as_path, is_url
from polyseme.readers.gold import read_labels
from polyseme.readers.sources import (
    MemorySource,
    Source,
    TableRows,
    as_file,
    is_data_frame,
    plain_cell,
    rows_of_frame,
    with_vectors_as_arrow,
)
from polyseme.readers.tables.columns import cell_text
from polyseme.readers.targets import parse_targets, read_targets
from polyseme.readers.urls import fetched
from polyseme.runtime.progress import Progress
from polyseme.text.formatting import counted, unmark
from polyseme.text.targets import Targets
from polyseme.types import Labels, PathLike

_INPUTS = "a path, a URL, an Arrow table, a DataFrame, or a list of paths, of dicts or of strings"
_SENSES = "a path, a dict from ids to senses, a pandas DataFrame, or a list of dicts"
_DICTIONARY = "a path, a pandas DataFrame, or a list of dicts"
_AS_TEXTS = 'Give texts as dicts, as in [{"text": "..."}], to leave no doubt.'

_FILE_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,8}$")
_SEPARATOR = re.compile(r"\S[/\\](?![\[\]])")  # a backslash before a bracket only escapes it
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»«)」]*$")
_WORDS_WITH_A_MARK = 3
_WORDS_WITHOUT_A_STOP = 6


@contextmanager
def opened_inputs(inputs: Iterable[Any], progress: Progress) -> Iterator[list[Path | Source]]:
    """Give the paths among the inputs, and a temporary file for each table and URL."""
    with ExitStack() as temporary_files:
        opened: list[Path | Source] = []
        for given in inputs:
            paths_or_rows = _paths_or_rows(given, progress)
            if isinstance(paths_or_rows, list):
                opened += [
                    temporary_files.enter_context(fetched(own)) if is_url(own) else as_path(own)
                    for own in paths_or_rows
                ]
            else:
                path = temporary_files.enter_context(as_file(paths_or_rows))
                opened.append(MemorySource.of(path))
        yield opened


def as_labels(senses: Any) -> Labels:
    """Read senses by id from a file, a table or a mapping, such as a pandas Series."""
    if isinstance(senses, str | os.PathLike):
        return read_labels(as_path(senses))
    if is_data_frame(senses):
        rows = rows_of_frame(senses)
    elif hasattr(senses, "items"):
        return _labels_of_mapping(senses)
    elif is_iterable(senses):
        rows = _only_dicts(senses, "senses", _SENSES)
    else:
        raise wrong_argument("senses", _SENSES, senses)
    with as_file(rows) as path:
        return read_labels(path)


def path_or_rows(dictionary: Any) -> Path | list[Mapping[Any, Any]]:
    """Return the path of a dictionary, or the rows of one that is in memory."""
    if isinstance(dictionary, str | os.PathLike):
        return as_path(dictionary)
    rows = rows_of_frame(dictionary) if is_data_frame(dictionary) else dictionary
    if not is_iterable(rows) or not (rows := list(_only_dicts(rows, "dictionary", _DICTIONARY))):
        raise wrong_argument("dictionary", _DICTIONARY, dictionary)
    return rows


GivenDictionary = Annotated[PathLike | Iterable[Any], PlainValidator(path_or_rows)]


def as_targets(targets: PathLike | Iterable[str] | None, language: str) -> Targets | None:
    """Read the words to keep from a file, or from its lines."""
    if isinstance(targets, str | os.PathLike):
        return read_targets(as_path(targets), language)
    return None if targets is None else parse_targets(targets, language)


def _labels_of_mapping(senses: Any) -> Labels:
    labels: Labels = {}
    for key, value in senses.items():
        cell = plain_cell(value)
        if isinstance(cell, list | dict):
            raise wrong_argument("senses", _SENSES, {key: value})
        usage_id = key if isinstance(key, str) else str(cell_text(plain_cell(key)))
        sense = cell_text(cell)
        if labels.setdefault((None, usage_id), sense) != sense:
            raise InputError(f"The id {usage_id} is given two senses. Keep one.")
    return labels


def _paths_or_rows(given: Any, progress: Progress) -> list[Any] | Iterator[Any] | pa.Table:
    if isinstance(given, str | os.PathLike):
        return [given]
    if is_data_frame(given):
        return with_vectors_as_arrow(given) or iter(rows_of_frame(given))
    if stream := _arrow_stream(given):
        return stream.read_all()
    # Looping over one row, or over a dict of columns, would give its names for paths.
    is_row = isinstance(given, Mapping) and ("text" in given or not all(map(_exists, given)))
    if is_row or not is_iterable(given):
        raise wrong_argument("inputs", _INPUTS, given)

    members = iter(given)
    first = list(islice(members, 1))
    if first and isinstance(first[0], Mapping):
        return iter(_only_dicts(chain(first, members), "inputs", _INPUTS))
    strings = [*first, *members]
    for member in strings:
        if not isinstance(member, str | os.PathLike) and not _is_gap(member):
            raise wrong_argument("inputs", spoilt_by(_INPUTS, member), given)
    if _are_paths(strings):
        return strings
    if isinstance(given, Set):  # whose order differs between processes
        strings.sort(key=str)
    progress.say(f"Reading {counted(len(strings), 'string')} as text, and not as paths.")
    if hasattr(given, "to_frame") and is_data_frame(frame := given.to_frame("text")):
        return iter(rows_of_frame(frame))  # a Series, whose index may name its ids
    return ({"text": text} for text in strings)


def _arrow_stream(given: Any) -> pa.RecordBatchReader | None:
    if hasattr(given, "__arrow_c_stream__") and not hasattr(given, "to_frame"):
        with suppress(pa.ArrowInvalid):  # it is one column, and no table
            return pa.RecordBatchReader.from_stream(given)
    return None


def _only_dicts(rows: Iterable[object], name: str, expected: str) -> TableRows:
    for row in rows:
        if not isinstance(row, Mapping):
            raise wrong_argument(name, spoilt_by(expected, row), rows)
        yield row


def _are_paths(members: Sequence[Any]) -> bool:
    """Tell paths from texts, and refuse a list that could be either.

    They are texts only if none names a file and most read as text. So a mistyped path is an error,
    and never a sentence in the store.
    """
    local = [member for member in members if not is_url(member) or " " in member]
    if any(isinstance(member, os.PathLike) for member in local) or all(map(_exists, local)):
        return True
    strings = [member for member in members if isinstance(member, str) and member.strip()]
    existing = next(filter(_exists, strings), None)
    if 2 * sum(map(_reads_as_text, strings)) > len(strings):
        if existing is None:
            return False
        raise InputError(f"The list has texts, but {existing!r} is a file or folder. {_AS_TEXTS}")
    if existing is None and not any(map(_FILE_SUFFIX.search, strings)):
        first = next(filter(local.__contains__, strings), "")
        as_path(first)  # a URL has a message of its own
        raise InputError(f"There is no file or folder {first[:80]!r}. {_AS_TEXTS}")
    return True


def _reads_as_text(string: str) -> bool:
    """Say whether a string is more like a sentence than any likely name of a file or folder."""
    string = string.strip()
    words = len(string.split())
    if "\n" in string:
        return True
    if _FILE_SUFFIX.search(string):
        return False
    is_like_a_path = _SEPARATOR.search(string) is not None
    if _SENTENCE_END.search(string):
        return words >= _WORDS_WITH_A_MARK or not is_like_a_path
    _, marks = unmark(string)
    return not is_like_a_path and words >= (_WORDS_WITH_A_MARK if marks else _WORDS_WITHOUT_A_STOP)


def _exists(member: object) -> bool:
    if not isinstance(member, str | os.PathLike):
        return False
    # Unlike `Path`, these raise no error for a long text, and take "" for no folder.
    return os.path.lexists(os.path.expanduser(member))  # noqa: PTH111


def _is_gap(member: object) -> bool:
    """Say whether this is None, NaN or the like, as a column of texts may have."""
    try:
        return plain_cell(member) is None
    except InputError:
        return False
