"""What readers yield."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import InputError
from polyseme.results import Skipped
from polyseme.types import Span
from polyseme.words import fold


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
        return None if fold(self.form) else "the span holds no visible character"

    def looks_shifted(self) -> bool:
        """True if the span starts inside a word or has a blank edge, as wrong offsets make it."""
        start, end = self.spans[0][0], self.spans[-1][1]
        across = self.text[max(0, start - 1) : start + 1]
        inside = start > 0 and across.isalpha() and across[1].islower()
        return inside or self.text[start].isspace() or self.text[end - 1].isspace()


@dataclass(frozen=True)
class Skip:
    reason: str
    line: int


Items = Iterator[Record | Skip]


class NotACorpusError(InputError):
    """The file is in no format that we read. Inside a folder, such a file is passed over."""


class SkipTally:
    """Skipped usages by reason, with the first place where each reason came up."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, reason: str, example: str, count: int = 1) -> None:
        self._counts[reason] += count
        self._examples.setdefault(reason, example)

    def update(self, others: Iterable[Skipped]) -> None:
        for other in others:
            self.add(other.reason, other.example, other.count)

    def total(self) -> int:
        return self._counts.total()

    def reasons(self) -> tuple[Skipped, ...]:
        return tuple(
            Skipped(reason=reason, count=count, example=self._examples[reason])
            for reason, count in self._counts.most_common()
        )

    def __str__(self) -> str:
        return "; ".join(f"{s.count:,} because {s.reason} ({s.example})" for s in self.reasons())


def place(file: str, line: int) -> str:
    return f"{file}, line {line}" if line else file


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    """A tokenised sentence as text, and each token's span in it."""
    spans, start = [], 0
    for token in tokens:
        spans.append((start, start + len(token)))
        start += len(token) + 1
    return " ".join(tokens), spans
