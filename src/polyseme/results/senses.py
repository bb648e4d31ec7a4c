"""What `review` asks, and a word's senses as they are saved."""

from dataclasses import dataclass
from typing import Literal

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.results.history import Status
from polyseme.results.queries import Line
from polyseme.types import SenseSource, Usage

Reason = Literal["typical", "doubtful", "fits no definition", "earliest"]


@dataclass(frozen=True, kw_only=True)
class WordSense(ShortRepr):
    """One sense of a word.

    Attributes:
        number: Its number, which a saved sense keeps.
        sense: Its name, which is what to give `Store.label`.
        source: Whether it started from a definition (`tag`), a `cluster` or a `label`.
        definition: Its definition, if it has one.
        n: Its usages, among those that have a vector.
        labelled: How many of them have its label.
        typical: Its most typical usage, if it has any.
        similar_words: The other words whose senses lie nearest to it.
    """

    number: int
    sense: str
    source: SenseSource
    definition: str | None
    n: int
    labelled: int
    typical: Usage | None
    similar_words: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class WordSenseList(Table[WordSense]):
    """A word's senses.

    Attributes:
        rows: One for each sense, the largest first.
        word: The word.
        is_saved: Whether they keep their numbers and names when text is added.
        problems: What seems amiss in its labels or definitions, each in a sentence or two.
    """

    rows: tuple[WordSense, ...]
    word: str
    is_saved: bool
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ReviewLine(Line):
    """A line to answer. It has every attribute of a `Line`, and `tag` is its likeliest sense.

    Attributes:
        reason: Why it is asked. It is `typical` of a cluster, `doubtful` between two senses,
            `fits no definition`, or may be the `earliest` of its sense.
        probabilities: The chance of each of the review's `senses`.
    """

    reason: Reason
    probabilities: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Review(Table[ReviewLine]):
    """The lines of a word that are most worth a person's answer.

    Attributes:
        rows: The lines, the most useful first.
        word: The word.
        forms: The forms that were counted as the word.
        status: "ok", or "not enough data" if there are too few usages to learn from.
        senses: The senses to choose from, the largest first. An answer may name a new one.
        answered: How many of the word's usages have a label.
        accuracy: The share of its usages that are probably in the right sense, if no sense is
            missing. It is None until there are answers to go by.
        is_settled: Whether more answers would add little.
        problems: What seems amiss in its labels or definitions, each in a sentence or two.
    """

    rows: tuple[ReviewLine, ...]
    word: str
    forms: tuple[str, ...]
    status: Status
    senses: tuple[WordSense, ...]
    answered: int
    accuracy: float | None
    is_settled: bool
    problems: tuple[str, ...] = ()
