"""What readers are told, what they yield or skip, and how large any of it may be."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from polyseme.errors import InputError, option
from polyseme.results.store import Skipped
from polyseme.text.words import fold_word
from polyseme.types import Brackets, DateOrder, Span

MOST_CHARACTERS = 10_000_000
TOO_LONG = f"the record has over {MOST_CHARACTERS:,} characters"
BYTES_PER_CELL = 8  # what even an empty cell counts for

_ALWAYS_UNPACKED = 256_000_000  # bytes, however small the file
_MOST_RATIO = 200
_MOST_RATIO_OF_SHARED_TEXT = 4000

Kind = Literal["skipped", "passed over", "undated", "duplicate"]
MOST_DETAIL = 500  # characters

# What editors put in brackets: these words, or numbers and marks alone.
EDITORIAL = re.compile(r"[\W\d]*(sic|applause|laughter|illegible|inaudible)?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """What only the user can say about a file.

    Attributes:
        language: The code of the language whose rules split sentences and words.
        columns: Pairs of our name for a column and the file's.
        date_order: Whether the day or the month comes first in a date such as 3/4/1850.
        brackets: Whether [brackets] in a table mark the target or are text.
        encoding: The standard name of the file's encoding, or None to detect it.
        date_pattern: Where a file's name has its date, in place of our own rules.
        optional: The fields in `columns` that a metadata table has, and that a file may thus lack.
    """

    language: str = "en"
    columns: tuple[tuple[str, str], ...] = ()
    date_order: DateOrder | None = None
    brackets: Brackets = "auto"
    encoding: str | None = None
    date_pattern: str | None = None
    optional: tuple[str, ...] = ()

    @cached_property
    def date_column(self) -> str:
        """Where a table's dates are found, in words."""
        return f"the column {dict(self.columns).get('date', 'date')}"

    def hashed_options(self) -> list[object]:
        """Return the options that decide what a file's usages hold, as stores hash them.

        A new option goes at the end, and only if it is given, or every file would be read again.
        """
        columns = [pair for pair in self.columns if pair[0] not in self.optional]
        options: list[object] = [columns, self.date_order, self.brackets]
        if self.encoding is not None:
            options.append({"encoding": self.encoding})
        if self.date_pattern is not None:
            options.append({"date_pattern": self.date_pattern})
        return options


class Token(NamedTuple):
    """A word of a sentence whose file says where its words are."""

    start: int
    end: int
    lemma: str | None = None
    pos: str | None = None


@dataclass(slots=True)
class Record:
    """A usage as its file gives it or, with no spans, a sentence whose words are still to find.

    Most attributes are those of a `Usage`. The others:

    Attributes:
        line: Its line in the file, or 0 in raw text.
        offset: Where the sentence starts in the longer text that it was cut from.
        lemmas: The parallel line of a sentence that comes lemmatised.
        tokens: The words of a sentence that comes tokenised, in order and without punctuation.
        dated_by: Where its date was found, in words that follow "from", such as "file names".
        former_span: The span that its id is derived from, so that older stores still know it.
    """

    text: str
    spans: tuple[Span, ...] = ()
    line: int = 0
    offset: int = 0
    id: str | None = None
    word: str | None = None
    pos: str | None = None
    sense: str | None = None
    date: str | None = None
    grouping: str | None = None
    document: str | None = None
    corpus: str | None = None
    vector: NDArray[np.float16] | None = None
    lemmas: str | None = None
    tokens: Sequence[Token] | None = None
    metadata: Mapping[str, str] | None = None
    dated_by: str | None = None
    former_span: Span | None = None

    @property
    def form(self) -> str:
        """The target as the text spells it."""
        return " ".join(self.text[start:end] for start, end in self.spans)

    def fault(self) -> str | None:
        """Return the reason why this can't be a usage, or None if it can."""
        reached = 0
        for start, end in self.spans:
            if start < 0 or end > len(self.text):
                return "the span is outside the text"
            if start >= end:
                return "the span is empty"
            if start < reached:
                return "the spans overlap"
            reached = end
        if not fold_word(self.form):
            return "the span holds no visible character"
        return None


@dataclass(frozen=True)
class Skip:
    """A record that can't be used, with the reason and its line."""

    reason: str
    line: int
    detail: str = ""


class Run(NamedTuple):
    """Sound usages that follow each other in a table, with a record's fields as columns."""

    usages: pa.Table
    vectors: NDArray[np.float16] | None


Items = Iterator[Record | Skip]


class BadRowError(Exception):
    """The reason for skipping a row, and perhaps the value that caused it."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail

    def skip(self, line: int) -> Skip:
        """Return the skip of the row on this line."""
        return Skip(self.reason, line, self.detail)


class NotACorpusError(InputError):
    """The file is in no format that we read. Inside a folder, such a file is passed over."""


class StrictError(InputError):
    """The first bad record of a run that may skip none."""


class SkipTally:
    """Skipped records by reason, with the first place where each reason came up.

    Attributes:
        strict: Whether the first skip is an error.
        noted: How many things of each kind were noted, skipped records among them.
    """

    def __init__(self, *, strict: bool = False) -> None:
        self.strict = strict
        self._counts = Counter[str]()
        self._examples: dict[str, str] = {}
        self.noted = Counter[Kind]()

    def add(self, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        """Count a skipped record or, in a strict run, stop at it."""
        example = place(file, line)
        if detail:
            # An example stands within a sentence, which has its own full stop.
            example += f": {detail[:MOST_DETAIL].removesuffix('.')}"
        if self.strict:
            raise StrictError(
                f"Stopped because {reason} ({example}). "
                f"Mend it, or leave out {option('strict', True)} to skip it."
            )
        self._counts[reason] += 1
        self._examples.setdefault(reason, example.encode(errors="replace").decode())
        self.note("skipped", reason, file, line, detail)

    def note(self, kind: Kind, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        """Count something that the user should hear of. A subclass may keep the particulars."""
        self.noted[kind] += 1

    def total(self) -> int:
        """Return the number of skipped records."""
        return self._counts.total()

    def reasons(self) -> tuple[Skipped, ...]:
        """Return each reason with its count and first place, the commonest first."""
        return tuple(
            Skipped(reason=reason, count=count, example=self._examples[reason])
            for reason, count in self._counts.most_common()
        )

    def __str__(self) -> str:
        return "; ".join(
            f"{skipped.count:,} because {skipped.reason} ({skipped.example})"
            for skipped in self.reasons()
        )


def place(file: str, line: int) -> str:
    """Name a line of a file for a message. Line 0 stands for the whole file."""
    return f"{file}, line {line}" if line else file


def check_unpacked(path: Path, size: int, *, is_shared_text: bool = False) -> None:
    """Refuse a file that unpacks too far. Many usages may well share one long text."""
    most_ratio = _MOST_RATIO_OF_SHARED_TEXT if is_shared_text else _MOST_RATIO
    if size > _ALWAYS_UNPACKED and size > most_ratio * path.stat().st_size:
        raise InputError(
            f"{path} unpacks to over {_MOST_RATIO} times its size, and over "
            f"{_ALWAYS_UNPACKED // 10**6} MB. If that is right, split it into smaller files."
        )


def bounded_lines(file: IO[str]) -> Iterator[str | None]:
    """Yield a file's lines, with None for one that is too long, which is never whole in memory."""
    while line := file.readline(MOST_CHARACTERS + 1):
        if len(line) <= MOST_CHARACTERS:
            yield line
            continue
        while line and not line.endswith(("\n", "\r")):
            line = file.readline(MOST_CHARACTERS)
        yield None
