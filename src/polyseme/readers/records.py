"""What readers yield."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import InputError
from polyseme.text.words import fold_word
from polyseme.types import Brackets, DateOrder, Span


@dataclass(frozen=True)
class Dialect:
    """What only the user can say about a file."""

    language: str = "en"
    columns: tuple[tuple[str, str], ...] = ()  # our name and the file's
    date_order: DateOrder | None = None
    brackets: Brackets = "auto"
    encoding: str | None = None

    def hashed_options(self) -> list[object]:
        """Return the options that decide what a file's usages hold, as stores hash them.

        The language is not among them, since it changes no stored field. A new option goes at the
        end, and only if it is given, so that the digests in existing stores stay valid.
        """
        options: list[object] = [self.columns, self.date_order, self.brackets]
        if self.encoding is not None:
            options.append({"encoding": self.encoding})
        return options


@dataclass(slots=True)
class Record:
    """A usage as its file gives it or, with no spans, a sentence whose words are still to find."""

    text: str
    spans: tuple[Span, ...] = ()
    line: int = 0
    offset: int = 0  # of a sentence, in the raw text that it was cut from
    id: str | None = None
    word: str | None = None
    pos: str | None = None
    sense: str | None = None
    date: str | None = None
    grouping: str | None = None
    document: str | None = None
    corpus: str | None = None
    vector: NDArray[np.float16] | None = None
    lemmas: str | None = None  # the parallel line of a sentence that comes lemmatised
    former_span: Span | None = None  # its id keeps this, so that older stores still know it
    marked_word: str | None = None  # `word` with its compound marks, as older stores have it

    @property
    def form(self) -> str:
        return " ".join(self.text[start:end] for start, end in self.spans)

    def fault(self) -> str | None:
        """Why this can't be a usage, if it can't."""
        if any(start < 0 or end > len(self.text) for start, end in self.spans):
            return "the span is outside the text"
        if any(start >= end for start, end in self.spans):
            return "the span is empty"
        if any(left[1] > right[0] for left, right in pairwise(self.spans)):
            return "the spans overlap"
        return None if fold_word(self.form) else "the span holds no visible character"

    def looks_shifted(self) -> bool:
        """True if the span cuts a word or has a blank edge, as wrong offsets make it."""
        start, end = self.spans[0][0], self.spans[-1][1]
        edges = self.text[max(0, start - 1) : start + 1], self.text[end - 1 : end + 1]
        inside = any(across.isalpha() and across[1:].islower() for across in edges)
        return inside or self.text[start].isspace() or self.text[end - 1].isspace()


@dataclass(frozen=True)
class Skip:
    reason: str
    line: int
    detail: str = ""


Items = Iterator[Record | Skip]


class BadRowError(Exception):
    """Carries the reason for skipping a row, and perhaps a detail."""


class NotACorpusError(InputError):
    """The file is in no format that we read. Inside a folder, such a file is passed over."""


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    """A tokenised sentence as text, and each token's span in it."""
    spans, start = [], 0
    for token in tokens:
        spans.append((start, start + len(token)))
        start += len(token) + 1
    return " ".join(tokens), spans
