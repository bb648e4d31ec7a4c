"""What `usages` and `words` return."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.types import TAG_PREFIX, Usage, UsageOrder, WordOrder

if TYPE_CHECKING:
    import pandas as pd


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
    """

    rows: tuple[Line, ...]
    total: int
    offset: int
    word: str
    forms: tuple[str, ...]
    subset: str | None
    sort: UsageOrder
    roughly_dated: int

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

        headers, rows = word_table(self)
        return pd.DataFrame(rows, columns=headers)

    def _sliced(self, part: slice) -> Self:
        first, _, _ = part.indices(len(self))
        return replace(self, rows=self.rows[part], offset=self.offset + max(first, 0))


def metadata_headers(lines: Concordance, taken: Iterable[str]) -> dict[str, str]:
    """Give each column of metadata a header: its name, after `metadata.` if that is `taken`."""
    columns = sorted({column for line in lines for column in line.metadata})
    reserved = set(taken)
    return {name: f"metadata.{name}" if name in reserved else name for name in columns}


def tag_headers(lines: Concordance, fields: Iterable[str]) -> dict[str, str]:
    """Give each field of the tags a header: its name, after `polyseme.` if the metadata has it."""
    taken = {column for line in lines for column in line.metadata}
    return {name: TAG_PREFIX + name if name in taken else name for name in fields}


def word_table(words: Words) -> tuple[list[str], list[list[object]]]:
    """Return the headers and the rows of a table with a count and a frequency for each period."""
    headers = ["word", "count", "per_million"]
    for period in words.periods:
        headers += [f"count {period}", f"per_million {period}"]
    rows = []
    for row in words:
        cells: list[object] = [row.word, row.count, row.per_million]
        for pair in zip(row.counts, row.per_million_by_period, strict=True):
            cells += pair
        rows.append(cells)
    return headers, rows
