"""What `neighbors`, `disambiguate`, `change`, `usages` and `words` return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.results.grids import Column, columns_of
from polyseme.types import TAG_PREFIX, Measure, Metric, Span, Usage, UsageOrder, WordOrder

if TYPE_CHECKING:
    import pandas as pd


ChosenBy = Literal["saved", "knn", "definition", "fallback", "none"]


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
        unencoded: The usages that were not searched, because they have no vector yet.
    """

    rows: tuple[Neighbor, ...]
    view: str
    metric: Metric
    word: str | None
    exact: bool
    reranked: bool
    roughly_dated: int = 0
    unencoded: int = 0


@dataclass(frozen=True, kw_only=True)
class Sense(ShortRepr):
    """The sense that was chosen for one target.

    Attributes:
        id: The usage's id in the input file, or the target's number in the sentence.
        word: The target's lemma or form.
        sense: The chosen sense, or None if the word is unknown.
        source: `saved` if it is one of the word's saved senses, `knn` if the store's labelled
            usages decided, `definition` if the nearest definition did, `fallback` if this is
            WordNet's first sense, and `none` if the word is unknown.
        gloss: The definition of the sense in WordNet or the dictionary, if it has one.
        confidence: How clearly the sense won, from 0 to 1. It is not a probability.
        evidence: The nearest labelled usages of that sense.
        pos: The target's part of speech, if it is known.
        text: The sentence, or the whole of a running text.
        start: Where the target starts in `text`, in characters from 0.
        end: Where it ends, so that the target is `text[start:end]`.
        spans: The start and end of each piece of a target with gaps, or else None.
        date: The usage's date in the input file.
        document: The usage's document in the input file.
        text_index: The place of `text` among the given `texts`, from 0.
    """

    id: str
    word: str
    sense: str | None
    source: ChosenBy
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
    text_index: int | None = None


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
        apd: The average pairwise distance (APD) between its usages of the two periods, whatever
            the measure. It is high for a word of many senses, whether or not they changed.
        within_from: The APD among its usages in the first period.
        within_to: The same for the second period.
        documents_from: The number of documents that use it in the first period.
        documents_to: The number in the second.
        flags: Reasons to doubt the score: `few documents`, `repeated sentences`, `capitalisation`,
            or `other forms` if the periods have different forms of the word.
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
    apd: float | None = None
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
        function_words: The function words, numbers and single letters that a scan has left out.
        lines: If the figures rest on a sample, the usages that the text has in each period.
        commonest: If only so many of the text's commonest words were encoded for the scan.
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
    function_words: int = 0
    lines: tuple[int, ...] | None = None
    commonest: int | None = None


@dataclass(frozen=True, kw_only=True)
class Line(Usage):
    """One line of a concordance. It has every attribute of a `Usage` too.

    Attributes:
        before: With `context`, the sentences before this one, in the order of the text. There are
            fewer where the document starts or the store kept no more, and None if it kept none.
        after: The same for the sentences after it.
        distance: With `near` or `meaning`, how far the usage is from that one or that definition.
        tag: The sense that `Store.tag` has guessed for it, or "none of these". Its label, which
            is `sense`, counts for more. Without a tag, this and the next four are None.
        fit: How well the best of the known senses fits, from 0 to 1.
        confidence: That sense's share among the known ones, from 0 to 1.
        headword: The dictionary's word whose sense fits best.
        definition: The dictionary's definition of the tag.
    """

    before: tuple[str, ...] | None = None
    after: tuple[str, ...] | None = None
    distance: float | None = None
    tag: str | None = None
    fit: float | None = None
    confidence: float | None = None
    headword: str | None = None
    definition: str | None = None


@dataclass(frozen=True, kw_only=True)
class Concordance(Table[Line]):
    """The lines that `View.usages` found.

    Attributes:
        rows: The lines of this page, in order.
        total: The number of lines on all pages.
        offset: How many of them come before this page.
        word: The word, as the store spells it.
        forms: The forms that were counted as the word.
        subset: The subset that the lines are from, if one was named.
        sort: What the lines are sorted by.
        roughly_dated: The usages that were left out because their dates reach beyond the subset.
        unencoded: The usages that were not looked at, because they have no vector yet.
    """

    rows: tuple[Line, ...]
    total: int
    offset: int
    word: str
    forms: tuple[str, ...]
    subset: str | None
    sort: UsageOrder
    roughly_dated: int
    unencoded: int = 0

    def to_pandas(self) -> "pd.DataFrame":
        """Convert the lines to a table.

        Returns:
            A DataFrame with a row for each line, and a further column for each one of its metadata.
            Metadata called `confidence`, `headword` or `definition` keeps its name, and the tag's
            is then `polyseme.definition`, for example.
        """
        frame = super().to_pandas().reindex(columns=list(Line.__dataclass_fields__))
        frame = frame.rename(columns=tag_headers(self, ["confidence", "headword", "definition"]))
        for column, header in metadata_headers(self, frame.columns).items():
            frame[header] = [line.metadata.get(column) for line in self.rows]
        return frame

    def _sliced(self, part: slice) -> Self:
        first, _, _ = part.indices(len(self))
        return replace(self, rows=self.rows[part], offset=self.offset + max(first, 0))


@dataclass(frozen=True, kw_only=True)
class Collocate(ShortRepr):
    """A word that occurs near another.

    Attributes:
        word: Its lemma.
        forms: The forms that were counted as it.
        count: How many of the lines that were read have it in their window.
        frequency: Its occurrences in the text, or in the subset. It is None if the store has not
            counted them, as for a table of usages.
        log_dice: 14 + log2 of the Dice coefficient, for all the text. One more means twice as
            often together, and 14 always. It is None without a `frequency`.
    """

    word: str
    forms: tuple[str, ...]
    count: int
    frequency: int | None
    log_dice: float | None


@dataclass(frozen=True, kw_only=True)
class Collocates(Table[Collocate]):
    """The words around a word, or around one of its senses.

    Attributes:
        rows: The collocates of this page, by logDice and then by count.
        total: The number of collocates on all pages.
        offset: How many of them come before this page.
        word: The word or phrase.
        forms: The forms that were counted as the word.
        sense: The sense, if one was named.
        subset: The subset, if one was named.
        window: How many words were looked at on each side, within the sentence.
        lines: The lines that were read.
        frequency: The usages in the text that those stand for. If it is above `lines`, they are a
            sample, and a sense's frequency is estimated from that.
    """

    rows: tuple[Collocate, ...]
    total: int
    offset: int
    word: str
    forms: tuple[str, ...]
    sense: str | None
    subset: str | None
    window: int
    lines: int
    frequency: int


@dataclass(frozen=True, kw_only=True)
class WordFrequency(ShortRepr):
    """How often one word occurs.

    Attributes:
        word: The word.
        count: Its occurrences in the whole store, or in the subset if one was named.
        per_million: That count for each million running words. It is None if those are unknown,
            or if some of the text was indexed with targets that the word was not among.
        counts: Its occurrences in each period.
        per_million_by_period: Each of those for a million running words of its period, or None.
    """

    word: str
    count: int
    per_million: float | None
    counts: tuple[int, ...]
    per_million_by_period: tuple[float | None, ...]


@dataclass(frozen=True, kw_only=True)
class Words(Table[WordFrequency]):
    """The vocabulary that `View.words` listed.

    Counts are those of the text that was read, however few of its usages are stored. The store does
    not know that text for a table of usages, or if it was indexed in format 1. There the stored
    usages are counted, and the running words are None.

    Attributes:
        rows: The words of this page, in order.
        total: The number of words on all pages.
        offset: How many of them come before this page.
        subset: The subset that was counted, if one was named.
        sort: What the words are sorted by.
        tokens: The running words of the whole store or the subset, or None.
        periods: The names of the periods, in order.
        tokens_by_period: The running words of each period, or None.
        roughly_dated: The occurrences, of the words on all pages, that are missing from the
            periods because none holds all of their date.
    """

    rows: tuple[WordFrequency, ...]
    total: int
    offset: int
    subset: str | None
    sort: WordOrder
    tokens: int | None
    periods: tuple[str, ...]
    tokens_by_period: tuple[int | None, ...]
    roughly_dated: int

    def to_pandas(self) -> "pd.DataFrame":
        """Convert the words to a table.

        Returns:
            A DataFrame with a row for each word. Each period has two columns, such as
            `count 1850..1899` and `per_million 1850..1899`.
        """
        import pandas as pd

        return pd.DataFrame({column.header: column.values for column in word_columns(self)})

    def _sliced(self, part: slice) -> Self:
        first, _, _ = part.indices(len(self))
        return replace(self, rows=self.rows[part], offset=self.offset + max(first, 0))


def metadata_headers(lines: Sequence[Line], taken: Iterable[str]) -> dict[str, str]:
    """Give each column of metadata a header: its name, after `metadata.` if that is `taken`."""
    columns = sorted({column for line in lines for column in line.metadata})
    reserved = set(taken)
    return {name: f"metadata.{name}" if name in reserved else name for name in columns}


def tag_headers(lines: Sequence[Line], fields: Iterable[str]) -> dict[str, str]:
    """Give each field of the tags a header: its name, after `polyseme.` if the metadata has it."""
    taken = {column for line in lines for column in line.metadata}
    return {name: TAG_PREFIX + name if name in taken else name for name in fields}


def word_columns(words: Words) -> list[Column]:
    """Return the words with their counts and frequencies, overall and in each period."""
    columns = columns_of(words, ["word", "count", "per_million"])
    for place, period in enumerate(words.periods):
        columns += [
            Column(f"count {period}", [row.counts[place] for row in words]),
            Column(f"per_million {period}", [row.per_million_by_period[place] for row in words]),
        ]
    return columns
