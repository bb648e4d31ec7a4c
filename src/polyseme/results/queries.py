"""What `neighbors`, `disambiguate` and `change` return."""

from dataclasses import dataclass
from typing import Literal

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.types import Measure, Metric, Span, Usage

SenseSource = Literal["knn", "definition", "fallback", "none"]


@dataclass(frozen=True, kw_only=True)
class Neighbor(Usage):
    """A stored usage that is near to a query. It has every attribute of a `Usage` too.

    Attributes:
        distance: How far it is from the query: one minus the cosine, or the Euclidean distance.
        query: The sentence or id that it is near to.
    """

    distance: float
    query: str


@dataclass(frozen=True, kw_only=True)
class Neighbors(Table[Neighbor]):
    """The usages that `View.neighbors` found.

    Attributes:
        rows: The neighbours of each query in turn, nearest first.
        view: The view that was searched.
        metric: The distance that was used.
        word: The word whose usages were searched, or None if all usages were.
        exact: False if the search used an index, which can miss a few neighbours.
        reranked: Whether the order and the distances are those of the full vectors.
        roughly_dated: The usages that were left out because their dates reach beyond `within`.
    """

    rows: tuple[Neighbor, ...]
    view: str
    metric: Metric
    word: str | None
    exact: bool
    reranked: bool
    roughly_dated: int = 0


@dataclass(frozen=True, kw_only=True)
class Sense(ShortRepr):
    """The sense that was chosen for one target.

    Attributes:
        id: The usage's id in the input file, or the target's number in the sentence.
        word: The target's lemma or form.
        sense: The chosen sense, or None if the word is unknown.
        source: `knn` if the store's labelled usages decided, `definition` if the nearest
            definition did, `fallback` if this is WordNet's first sense, and `none` if the word is
            unknown.
        gloss: The definition of the sense in WordNet or the dictionary, if it has one.
        confidence: How clearly the sense won, from 0 to 1. It is not a probability.
        evidence: The nearest labelled usages of that sense.
        pos: The target's part of speech, if it is known.
        text: The sentence.
        start: Where the target starts in `text`, in characters from 0.
        end: Where it ends, so that the target is `text[start:end]`.
        spans: The start and end of each piece of a target with gaps, or else None.
        date: The usage's date in the input file.
        document: The usage's document in the input file.
    """

    id: str
    word: str
    sense: str | None
    source: SenseSource
    gloss: str | None
    confidence: float | None
    evidence: tuple[Neighbor, ...]
    pos: str | None
    text: str
    start: int
    end: int
    spans: tuple[Span, ...] | None
    date: str | None
    document: str | None


@dataclass(frozen=True, kw_only=True)
class Senses(Table[Sense]):
    """The senses that `View.disambiguate` chose.

    Attributes:
        rows: One for each target, in the order of the input.
        view: The view that was used.
        metric: The distance that was used.
    """

    rows: tuple[Sense, ...]
    view: str
    metric: Metric


@dataclass(frozen=True, kw_only=True)
class WordChange(ShortRepr):
    """How much one word changed between two periods.

    Names that end in `_from` are about the first period, and those in `_to` about the second.

    Attributes:
        word: The word.
        score: Its change by the chosen measure, or None if `status` is not `ok`.
        n_from: The number of its usages in the first period.
        n_to: The number in the second.
        status: `ok`, or why the word has no score.
        within_from: The average pairwise distance (APD) among its usages in the first period.
            It is high for a word of many senses, whether or not they changed.
        within_to: The same for the second period.
        documents_from: The number of documents that use it in the first period.
        documents_to: The number in the second.
        flags: Reasons to doubt the score: `few documents`, `repeated sentences`, `capitalisation`.
        p: With `test`, the p-value of the permutation test.
        q: With `test`, the false discovery rate, which allows for the number of words tested.
        low: With `test`, the lower end of the score's 95% confidence interval.
        high: Its upper end.
        forms: The stored forms that were counted as this word.
        examples_from: The usages most like the first period and least like the second.
        examples_to: The usages most like the second period and least like the first.
        roughly_dated: Its usages that were left out because no period holds all of their date.
        uncompared: Its usages that were left out because the control could not compare them.
    """

    word: str
    score: float | None
    n_from: int
    n_to: int
    status: Literal["ok", "not enough data", "unknown word"]
    within_from: float | None = None
    within_to: float | None = None
    documents_from: int = 0
    documents_to: int = 0
    flags: tuple[str, ...] = ()
    p: float | None = None
    q: float | None = None
    low: float | None = None
    high: float | None = None
    forms: tuple[str, ...] = ()
    examples_from: tuple[Usage, ...] = ()
    examples_to: tuple[Usage, ...] = ()
    roughly_dated: int = 0
    uncompared: int = 0


@dataclass(frozen=True, kw_only=True)
class Change(Table[WordChange]):
    """The words that `View.change` ranked.

    Attributes:
        rows: One for each word, highest score first.
        view: The view that was used.
        metric: The distance that was used.
        measure: The measure of change.
        between: The two periods.
        subset: The subset that both periods were narrowed to, if any.
        control: The column within whose values the periods were compared, if any.
        roughly_dated: The usages that were left out because no period holds all of their date.
        uncompared: The usages that were left out because the control could not compare them.
        uncompared_words: The words that have no row because the control left them too few usages.
    """

    rows: tuple[WordChange, ...]
    view: str
    metric: Metric
    measure: Measure
    between: tuple[str, str]
    subset: str | None = None
    control: str | None = None
    roughly_dated: int = 0
    uncompared: int = 0
    uncompared_words: int = 0
