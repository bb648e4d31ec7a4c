"""Arguments that come in more than one shape, each brought to the one that the code uses."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from polyseme.api.given_inputs import GivenDictionary, path_or_rows
from polyseme.checks import optional_path
from polyseme.errors import InputError, WrongArgumentError, option, wrong_argument
from polyseme.readers.dates.names import check_date_pattern
from polyseme.readers.decoding import as_encoding
from polyseme.readers.dictionaries import Dictionary
from polyseme.readers.dictionaries.formats import read_dictionary
from polyseme.readers.dictionaries.wordnet import WordNet, find_wordnet
from polyseme.readers.records import Dialect
from polyseme.readers.sources import as_file
from polyseme.readers.tables.columns import COLUMNS
from polyseme.store.axes import SUFFIX as AXES_SUFFIX
from polyseme.text.lemmas import standard_code
from polyseme.types import Brackets, DateOrder, PathLike, Vectors


def names_an_axes_file(path: Path) -> bool:
    """Return whether the path ends as the files of `View.export_axes` do."""
    return path.suffix.lower() == AXES_SUFFIX


def as_vectors(given: object) -> Vectors:
    """Return one vector or several as an array of shape (vectors, axes)."""
    try:
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError):  # rows of several lengths, or a tensor on a GPU
        array = np.asarray(None)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        expected = "an array or list of numbers, or one with a row for each vector"
        raise wrong_argument("vector", expected, given)
    if not (np.abs(array) <= np.finfo(np.float16).max).all():
        raise WrongArgumentError(f"{option('vector')} holds NaN, or a number too large to store.")
    return np.array(array, np.float32, order="C", ndmin=2)


def as_language(language: str) -> str:
    """Return the language's usual code without its region, so that `en-GB` and `eng` give `en`."""
    # The sentence splitter accepts any string, so a name such as `German` would pass unseen.
    match = re.fullmatch(r"([a-z]{2,3})([-_]\w+)?", language.lower())
    if not match:
        raise InputError(f"{language!r} is not a language code. Write it as en, de or sv.")
    return standard_code(match[1])


def as_wordnet(path: PathLike | None, language: str) -> WordNet | None:
    """Open the WordNet at `path`, or else look for one in the usual places."""
    if path is None and language != "en":
        return None  # the WordNet in the usual places is English
    return find_wordnet(optional_path(path))


def as_dictionary(
    given: GivenDictionary | None, wordnet: WordNet | None, language: str
) -> Dictionary:
    """Read a file or a table in memory or, without one, take WordNet for the dictionary."""
    if given is not None:
        source = path_or_rows(given)
        if isinstance(source, Path):
            return read_dictionary(source, language)
        with as_file(source) as path:
            return read_dictionary(path, language, "the table")
    if wordnet is None:
        raise InputError(
            f"There are no definitions to choose from. Give {option('dictionary')}, a table with "
            f"word and definition, or {option('wordnet')}."
        )
    return wordnet


def as_dialect(
    language: str,
    columns: Mapping[str, str] | None,
    encoding: str | None,
    date_order: DateOrder | None = None,
    brackets: Brackets = "auto",
    date_pattern: str | None = None,
) -> Dialect:
    """Return what the arguments say about how to read the inputs."""
    if date_pattern is not None:
        check_date_pattern(date_pattern)
    return Dialect(
        language=as_language(language),
        columns=_as_columns(columns),
        date_order=date_order,
        brackets=brackets,
        encoding=as_encoding(encoding),
        date_pattern=date_pattern,
    )


def _as_columns(columns: Mapping[str, str] | None) -> tuple[tuple[str, str], ...]:
    """Return pairs of a usage's field and the table's name for it, sorted by field."""
    if columns is None:
        return ()
    pairs = sorted((field.strip().lower(), header) for field, header in columns.items())
    for field, _ in pairs:
        if field not in (*COLUMNS, "file"):  # which is the key of a metadata table
            raise InputError(
                f"There is no field {field!r}. Write {option('columns', {'FIELD': 'NAME'})} with "
                f"one of: {', '.join(COLUMNS)}."
            )
    headers = {header.strip().lower() for _, header in pairs}
    if len(headers) < len(pairs):
        raise InputError("Two fields name the same column. Give each its own.")
    return tuple(pairs)
