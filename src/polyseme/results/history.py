"""What `timeline`, `explain`, `shares`, `discover` and `map` find, as plain data.

Names that end in `_from` are about the first period, and those in `_to` about the second.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal, Self

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.types import ChangeKind, Measure, Metric, SenseSource, Usage

Status = Literal["ok", "not enough data"]
SenseStatus = Literal["ok", "no lines", "fits badly"]


@dataclass(frozen=True, kw_only=True)
class Bin(ShortRepr):
    """One period of a timeline. Without enough data it has counts, but no scores.

    Attributes:
        period: The period's name, such as "1900..1919".
        n: The word's usages in the period.
        documents: The documents that those usages come from.
        status: "ok", or "not enough data".
        score: The distance from the first period that has enough data.
        low: The lower end of the score's 95% interval, where the documents allow one.
        high: The upper end of that interval.
        step: The distance from the previous period that has enough data.
        within: The mean distance between two usages of this period.
    """

    period: str
    n: int
    documents: int
    status: Status
    score: float | None = None
    low: float | None = None
    high: float | None = None
    step: float | None = None
    within: float | None = None


@dataclass(frozen=True, kw_only=True)
class ChangePoint:
    """The boundary that best divides a word's usages into earlier and later ones.

    Attributes:
        before: The last period before the boundary.
        after: The first period after it.
        p: The p-value of a permutation test, which allows for having picked the best boundary.
        least_p: The smallest p-value that so few units allow.
        units: What the test shuffled: `authors`, `documents` or `usages`.
    """

    before: str
    after: str
    p: float
    least_p: float
    units: str = "documents"


@dataclass(frozen=True, kw_only=True)
class Cluster(ShortRepr):
    """One sense of a word: one that started from a definition, a cluster or a label.

    Attributes:
        number: Its number, which a saved sense keeps. Clusters start from 1 for the largest.
        sense: The name that it was given, its label or tag, or else one such as "plane.1".
        n: Its usages in all periods.
        counts: Its usages in each period.
        shares: Its share of each period's usages, or None where a period has too few. Under a
            control, that is the share it would have if all periods had the same mix of values.
        low: The lower end of each share's 95% interval, which allows for the choice of documents
            and for usages that may be in the wrong sense.
        high: The upper end of each.
        similar_words: The other words whose senses lie nearest to it.
        context_words: The nearby words that best set it apart from the other clusters.
        earliest: The earliest usages that are confidently in it, in a period or not.
        typical: The usages nearest to its centre.
        source: Whether it started from a definition (`tag`), a `cluster` or a `label`.
        definition: Its definition, from its tags or from the dictionary that named it.
        is_candidate: Whether it is a cluster of usages tagged "none of these".
        labelled: How many of its usages have its label.
        tagged: How many others have its tag. The rest are there because they are like these.
        per_million: Its frequency in each period's text, or None where that is unknown.
        first_seen: The date of `first_line`.
        first_line: The first dated usage that is confidently in it.
        is_confirmed: Whether that usage has a label. Until then, the date is only "about" right.
        doubtful: The first of the usages that are earlier still and like it, but count in no sense.
        n_doubtful: The number of all those.
        status: "no lines" if the periods lack it, and "fits badly" if most of its usages are
            unlike its definition.
    """

    number: int
    sense: str
    n: int
    counts: tuple[int, ...]
    shares: tuple[float | None, ...]
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]
    similar_words: tuple[str, ...]
    context_words: tuple[str, ...]
    earliest: tuple[Usage, ...]
    typical: tuple[Usage, ...]
    source: SenseSource = "cluster"
    definition: str | None = None
    is_candidate: bool = False
    labelled: int = 0
    tagged: int = 0
    per_million: tuple[float | None, ...] = ()
    first_seen: str | None = None
    first_line: Usage | None = None
    is_confirmed: bool = False
    doubtful: tuple[Usage, ...] = ()
    n_doubtful: int = 0
    status: SenseStatus = "ok"


@dataclass(frozen=True, kw_only=True)
class Timeline(Table[Bin]):
    """A word's change over many periods.

    Attributes:
        rows: One row for each period, in order.
        word: The word.
        forms: The forms that were counted as the word.
        view: The view whose vectors were compared.
        metric: The distance between two vectors.
        measure: The measure of change between two periods.
        status: "ok", or "not enough data" if fewer than two periods have enough usages.
        undated: The usages that were left out for lack of a date.
        distances: The score between every two periods, or None where one has too few usages.
        change_point: The likeliest change point, or None without enough data.
        subset: The subset that the periods were narrowed to, if any.
        control: The column within whose values the periods were compared, if any.
        roughly_dated: The usages that were left out because no period holds all of their date.
        uncompared: The usages that were left out because the control could not compare them.
        senses: If the word has labels or tags, its senses in these periods, as `explain` has them.
        counts: The usages that their shares are of, in each period.
        unsure: How many of those are in no sense.
        last_year: The last year of the text, at which the last period may be cut short.
        lines: If the figures rest on a sample, the usages that the text has in each period.
    """

    rows: tuple[Bin, ...]
    word: str
    forms: tuple[str, ...]
    view: str
    metric: Metric
    measure: Measure
    status: Status
    undated: int
    distances: tuple[tuple[float | None, ...], ...]
    change_point: ChangePoint | None
    subset: str | None = None
    control: str | None = None
    roughly_dated: int = 0
    uncompared: int = 0
    senses: tuple[Cluster, ...] = ()
    counts: tuple[int, ...] = ()
    unsure: tuple[int, ...] = ()
    last_year: int | None = None
    lines: tuple[int, ...] | None = None

    def _sliced(self, part: slice) -> Self:
        rows = self.rows[part]
        periods = {row.period for row in rows}
        point = self.change_point
        return replace(
            self,
            rows=rows,
            distances=tuple(line[part] for line in self.distances[part]),
            change_point=point if point and {point.before, point.after} <= periods else None,
            senses=tuple(_in_periods(sense, part) for sense in self.senses),
            counts=self.counts[part],
            unsure=self.unsure[part],
            lines=self.lines and self.lines[part],
        )


def _in_periods(sense: Cluster, part: slice) -> Cluster:
    counts = sense.counts[part]
    return replace(
        sense,
        n=sum(counts),
        counts=counts,
        shares=sense.shares[part],
        low=sense.low[part],
        high=sense.high[part],
        per_million=sense.per_million[part],
    )


@dataclass(frozen=True, kw_only=True)
class ValuesTest:
    """A permutation test of whether a column's values differ in their shares of a word's senses.

    Attributes:
        period: The period within which they were compared, if any.
        p: The p-value, or None if so few units could not give a significant one.
        units: What the test shuffles: `authors`, `documents` or `usages`.
    """

    period: str | None
    p: float | None
    units: str = "documents"


@dataclass(frozen=True, kw_only=True)
class Explanation(Table[Cluster]):
    """A word's senses, and how much of each period they make up.

    Attributes:
        rows: One row for each sense that the periods have or that is saved, the largest first.
        word: The word.
        forms: The forms that were counted as the word.
        view: The view whose vectors were clustered.
        metric: The distance between two vectors.
        status: "ok", or "not enough data" if there are too few usages to cluster.
        undated: The usages that were left out for lack of a date.
        periods: The names of the periods, in order. With `by`, each is divided by the `values`.
        counts: The word's usages that were counted in each period.
        unsure: How many of those are in no sense, since they are like one that is not yet seen.
        subset: The subset that the periods were narrowed to, if any.
        control: The column within whose values the periods were compared, if any.
        roughly_dated: The usages that were left out because no period holds all of their date.
        uncompared: The usages that were left out because the control could not compare them.
        by: The column whose values were compared, if any. Usages without one are `uncompared`.
        values: Those values.
        tests: The test of their shares, or one for each period.
        last_year: The last year of the text, at which the last period may be cut short.
        lines: If the figures rest on a sample, the usages that the text has in each period.
    """

    rows: tuple[Cluster, ...]
    word: str
    forms: tuple[str, ...]
    view: str
    metric: Metric
    status: Status
    undated: int
    periods: tuple[str, ...]
    counts: tuple[int, ...]
    unsure: tuple[int, ...] = ()
    subset: str | None = None
    control: str | None = None
    roughly_dated: int = 0
    uncompared: int = 0
    by: str | None = None
    values: tuple[str, ...] = ()
    tests: tuple[ValuesTest, ...] = ()
    last_year: int | None = None
    lines: tuple[int, ...] | None = None

    def tidy(self) -> Iterator["Share"]:
        """Yield a row for each sense and period. Without senses, there is one for each period."""
        tests = self.tests or [ValuesTest(period=period, p=None) for period in self.periods]
        cells = list(enumerate(product(tests, self.values or [None])))
        for sense, (place, (test, value)) in product(self.rows or [None], cells):
            row = Share(
                word=self.word,
                period=test.period,
                value=value,
                n_of_word=self.counts[place],
                p=test.p,
            )
            yield (
                row
                if sense is None
                else replace(
                    row,
                    number=sense.number,
                    sense=sense.sense,
                    n=sense.counts[place],
                    n_unsure=self.unsure[place],
                    share=sense.shares[place],
                    low=sense.low[place],
                    high=sense.high[place],
                    per_million=sense.per_million[place],
                    first_seen=sense.first_seen,
                    is_confirmed=sense.is_confirmed,
                    status=row.status if sense.shares[place] is None else sense.status,
                )
            )


@dataclass(frozen=True, kw_only=True)
class Share(ShortRepr):
    """One sense of a word in one period, or in one value of a column, or in both.

    Attributes:
        word: The word.
        number: The sense's number, or None if the word has too few usages for senses.
        sense: Its name.
        period: The period, unless only values were compared.
        value: The column's value, if values were compared.
        n: The sense's usages there.
        n_of_word: The word's.
        n_unsure: How many of those count in no sense, being like one that is not yet seen.
        share: The sense's share of the word's usages.
        low: The lower end of its 95% interval.
        high: The upper end.
        per_million: The sense's frequency in the text there.
        p: The p-value of the test of the word's senses between the values, in this period.
        first_seen: The sense's first date.
        is_confirmed: Whether the line behind that date has a label.
        status: "not enough data" if there is no share, and else the sense's, as in `Cluster`.
    """

    word: str
    number: int | None = None
    sense: str | None = None
    period: str | None
    value: str | None
    n: int | None = None
    n_of_word: int
    n_unsure: int | None = None
    share: float | None = None
    low: float | None = None
    high: float | None = None
    per_million: float | None = None
    p: float | None
    first_seen: str | None = None
    is_confirmed: bool | None = None
    status: Status | SenseStatus = "not enough data"


@dataclass(frozen=True, kw_only=True)
class Shares(Table[Share]):
    """The senses of some words as one tidy table.

    Attributes:
        rows: A row for each word, sense, period and value.
        by: The column whose values were compared, if any.
        notes: Sentences on which usages were counted.
    """

    rows: tuple[Share, ...]
    by: str | None
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SenseChange(ShortRepr):
    """A sense that a word has gained or lost.

    Attributes:
        number: Its number in `explain`.
        sense: Its name there.
        source: `label`, `tag` or `cluster`.
        kind: A guess at what it is: a `meaning`, another `word class`, a fixed `phrase`, `dialect`,
            or other `wording` around much the same meaning.
        definition: Its definition, from its tags or from the dictionary that named it.
        similar_words: The other words whose senses lie nearest to it.
        context_words: The nearby words that best set it apart from the word's other senses.
        between: The two periods that you named, or else the times before and after `when`.
        n_from: Its usages in the first period.
        n_to: Its usages in the second.
        share_from: Its share of the word's usages in the first period.
        share_to: Its share in the second.
        low: The lower ends of the two shares' 95% intervals, as in `explain`.
        high: Their upper ends.
        when: The date from which it is common, if it was gained, or else until which it was.
            There is none unless the second period is the later.
        first_seen: The date of `first_line`.
        first_line: The first dated usage that is confidently in it, in a period or not.
        is_confirmed: Whether that usage has a label. Until then, the date is only "about" right.
        last_seen: The date of the last usage that counts in it.
        example: A typical usage, from the period in which it is common.
    """

    number: int
    sense: str
    source: SenseSource
    kind: ChangeKind
    definition: str | None
    similar_words: tuple[str, ...]
    context_words: tuple[str, ...]
    between: tuple[str, str]
    n_from: int
    n_to: int
    share_from: float
    share_to: float
    low: tuple[float, ...]
    high: tuple[float, ...]
    when: str | None
    first_seen: str | None
    first_line: Usage | None = None
    is_confirmed: bool = False
    last_seen: str | None
    example: Usage


@dataclass(frozen=True, kw_only=True)
class ChangedWord(ShortRepr):
    """A word that has gained or lost a sense.

    Attributes:
        word: The word.
        kind: That of its leading sense, which is the first gained one, or else the first lost.
        score: That sense's distance from the word's other usages, times the root of its shift.
        p: The share of 1,000 shuffles in which any of its senses changes as surely.
        q: The false discovery rate of the whole scan, down to this word.
        gained: The senses that were rare or absent and are now common, the clearest first.
        lost: The senses that were common and are now rare or absent.
        forms: The stored forms that were counted as this word.
        n_from: The word's usages in the first period of its leading sense.
        n_to: Its usages in the second.
        example_from: A line of the first lost sense, or else of the first period's main sense.
        example_to: A line of the first gained sense, or else of the second period's main sense.
        flags: With `unfiltered`, why the word would otherwise have been left out.
    """

    word: str
    kind: ChangeKind
    score: float
    p: float
    q: float
    gained: tuple[SenseChange, ...]
    lost: tuple[SenseChange, ...]
    forms: tuple[str, ...]
    n_from: int
    n_to: int
    example_from: Usage
    example_to: Usage
    flags: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class OneSidedWord(ShortRepr):
    """A word that the text of some time lacks, or that only one of two periods has.

    Attributes:
        word: The word.
        n: Its usages.
        documents: The documents that they come from.
        q: The false discovery rate of so many authors or documents falling on one side.
        when: Its first date if it is new, and its last if it has vanished. It is None unless the
            periods follow each other in time.
        example: Its first usage if it is new, and its last if it has vanished.
        flags: With `unfiltered`, why the word would otherwise have been left out.
    """

    word: str
    n: int
    documents: int
    q: float
    when: str | None
    example: Usage
    flags: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Discovery(Table[ChangedWord]):
    """The senses and the words that came and went, between two periods or over all dates.

    Attributes:
        rows: The words that gained or lost a sense. New meanings and word classes come first, then
            lost ones, and then the other kinds, each by their score.
        between: The two periods, or else the first date and the last.
        view: The view that was used.
        status: "ok", or "not enough data" if no word has usages and documents enough for a test.
        tested: The number of words whose senses were compared.
        new_words: The words that only the second period has, those of most documents first.
        vanished_words: The words that only the first has.
        left_out: How many words were left out as a `function word`, a `name` or an `artefact`.
        subset: The subset that both periods were narrowed to, if any.
        control: The column within whose values the periods were compared, if any.
        undated: The usages that were left out for lack of a date.
        roughly_dated: The usages that were left out because no period holds all of their date.
        uncompared: The usages that were left out because the control could not compare them.
        lines: If the figures rest on a sample, the usages that the text has in each period.
        commonest: If only so many of the text's commonest words were encoded for the scan.
    """

    rows: tuple[ChangedWord, ...]
    between: tuple[str, str]
    view: str
    status: Status
    tested: int
    new_words: tuple[OneSidedWord, ...]
    vanished_words: tuple[OneSidedWord, ...]
    left_out: dict[str, int] = field(hash=False)
    subset: str | None
    control: str | None
    undated: int
    roughly_dated: int
    uncompared: int
    lines: tuple[int, ...] | None = None
    commonest: int | None = None


@dataclass(frozen=True, kw_only=True)
class MapPoint(Usage):
    """A usage on a map. It has all the attributes of `Usage`, and these.

    Attributes:
        x: Its place along the first principal axis of the usages on the map.
        y: Its place along the second.
        period: The period that it is in.
        sense_name: Its sense as `explain` names it, which may be a label, a tag or a cluster.
        sense_number: That sense's number.
    """

    x: float
    y: float
    period: str
    sense_name: str
    sense_number: int


@dataclass(frozen=True, kw_only=True)
class UsageMap(Table[MapPoint]):
    """A word's usages, placed so that similar ones lie close together.

    Attributes:
        rows: The usages, or a random 2,000 of them, period by period.
        word: The word.
        forms: The forms that were counted as the word.
        view: The view whose vectors were placed.
        status: "ok", or "not enough data" if there are too few usages to cluster.
        periods: The names of the periods, in order.
        total: The word's usages in all the periods.
        variance_kept: The share of the usages' variance that the two axes show.
        lines: If the figures rest on a sample, the usages that the text has in each period.
    """

    rows: tuple[MapPoint, ...]
    word: str
    forms: tuple[str, ...]
    view: str
    status: Status
    periods: tuple[str, ...]
    total: int
    variance_kept: float | None
    lines: tuple[int, ...] | None = None
