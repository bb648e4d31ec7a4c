"""Where a reader is in the explorer. All of it is in the address, so a link gives the same view."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field

from polyseme.reports.charts import Mark
from polyseme.server.routes import LARGEST_NUMBER, MOST_IN_A_LIST, MOST_SENSES, Text, default_of
from polyseme.text.formatting import read_marked
from polyseme.types import Colouring, Measure, Metric, Permute, Usage

Screen = Literal[
    "discover", "ranking", "word", "map", "lines", "text", "review", "collocates", "sentence"
]
Count = Annotated[int, Field(ge=1, le=LARGEST_NUMBER)]
Batch = Annotated[list[Text], Field(min_length=1, max_length=MOST_IN_A_LIST)]
TwoPeriods = Annotated[list[Text], Field(min_length=2, max_length=2)]
Box = Annotated[list[float], Field(min_length=4, max_length=4)]

# Under these choices a word has other senses than those that labels and reviews go by.
_REGROUPING = {"senses", "lemmatise", "metric", "view"}
# The path goes down these levels. A link keeps the fields of its own level and of those above.
_OF_A_WORD = ("word", "years", "senses", "colour")
_OF_LINES = ("sense", "seen_at", "period", "source", "meaning", "near", "sort", "box", "offset")
_OF_A_REVIEW = ("earliest", "skipped")
_OF_A_TEXT = ("id", "corpus")
_BELOW_A_WORD = (*_OF_LINES, *_OF_A_REVIEW, *_OF_A_TEXT)
_DROPPED: dict[Screen, tuple[str, ...]] = {
    "discover": (*_OF_A_WORD, *_BELOW_A_WORD, "ranked"),
    "ranking": (*_OF_A_WORD, *_BELOW_A_WORD),
    "sentence": (*_OF_A_WORD, *_BELOW_A_WORD),
    "word": _BELOW_A_WORD,
    "map": _BELOW_A_WORD,
    "lines": (*_OF_A_REVIEW, *_OF_A_TEXT),
    "review": (*_OF_LINES, *_OF_A_TEXT, *_REGROUPING),
    "collocates": (*_OF_LINES[1:], *_OF_A_REVIEW, *_OF_A_TEXT, *_REGROUPING),  # it has a sense
    "text": (),
}


class Place(BaseModel):
    """A screen, and all the choices that lead to it. Their defaults are those of `View`."""

    model_config = ConfigDict(frozen=True)

    screen: Screen = "discover"
    width: Annotated[int, Field(ge=280, le=1200)] = 800  # for charts, in pixels; not in links
    commit: int | None = None  # a digest of the store's, as the server found it; not in links

    view: Text | None = None
    metric: Metric = default_of("change", "metric")
    between: TwoPeriods | None = None
    within: Batch | None = None
    control: Text | None = None
    min_count: Count | None = None
    permute: Permute = default_of("change", "permute")
    unfiltered: bool = default_of("discover", "unfiltered")
    ranked: bool = False  # whether the path starts from the ranking
    measure: Measure = default_of("change", "measure")
    test: bool = default_of("change", "test")
    lemmatise: bool = default_of("change", "lemmatise")
    page: Count = 1

    word: Text | None = None
    years: Count | None = None
    senses: Annotated[int, Field(ge=1, le=MOST_SENSES)] | None = None
    colour: Colouring = "sense"

    sense: Count | None = None
    seen_at: int | None = None  # the store's `commit` when that number was seen
    period: Text | None = None
    source: Text | None = None
    meaning: Text | None = None
    near: Text | None = None
    sort: Literal["date", "left", "right", "fit"] | None = None
    box: Box | None = None  # on the map: left, right, bottom and top
    offset: Annotated[int, Field(ge=0, le=LARGEST_NUMBER)] = 0

    earliest: bool = False
    skipped: Batch | None = None  # ids

    id: Text | None = None
    corpus: Text | None = None

    @property
    def choices(self) -> dict[str, Any]:
        """The fields that a link must give, as they differ from the defaults."""
        return self.model_dump(exclude_defaults=True, exclude={"width", "commit"})

    @property
    def regrouping(self) -> set[str]:
        """The choices that give a word other senses than its usual ones."""
        return _REGROUPING.intersection(self.choices)

    def but(self, **changes: Any) -> Self:
        """Return the place with some choices changed."""
        return self.model_copy(update=changes)

    def of_sentence(self, sentence: str) -> Self:
        """Return the place of the word that a sentence marks."""
        text, spans = read_marked(sentence)
        return self.at("word", word=text[slice(*spans[0])])

    def at(self, screen: Screen, **changes: Any) -> Self:
        """Return the place on another screen, with some choices changed."""
        dropped = _DROPPED[screen]
        if changes.get("word", self.word) != self.word:
            dropped = _DROPPED["ranking"]
        return self.but(**_defaults(dropped) | changes, screen=screen)

    def link(self, screen: Screen, **changes: Any) -> str:
        """Return the address of `at`."""
        return f"#{self.at(screen, **changes)._query()}"

    def without(self, *names: str) -> str:
        """Return the address of this screen, less some choices and whatever rests on them."""
        resting = ["page", "offset", *["box"] * bool(set(names) - set(_OF_LINES))]
        if _REGROUPING.intersection(names):
            resting.append("sense")
        return f"#{self.but(**_defaults([*names, *resting]))._query()}"

    def lines(self, **filters: Any) -> str:
        """Return the address of the word's lines, under these filters alone."""
        if filters.get("sense"):
            filters["seen_at"] = self.commit
        return self.at("word").link("lines", **filters)

    def of_word(self, word: str, period: str | None = None) -> str:
        """Return the address of a word's screen, or of its lines in one period."""
        here = self.at("word", word=word)
        return here.lines(period=period) if period else here.link("word")

    def lines_of_mark(self, mark: Mark) -> str:
        """Return the address of the lines behind a part of a chart."""
        return self.lines(sense=mark.sense, period=mark.period)

    def lines_of_source(self, usage: Usage) -> str:
        """Return the address of the word's lines in a usage's document or file."""
        source = f"document={usage.document}" if usage.document else f"file={usage.file}"
        return self.lines(source=source)

    def text(self, usage: Usage) -> str:
        """Return the address of the text around a usage."""
        return self.link("text", id=usage.id, corpus=usage.corpus)

    def skipping(self, usage: Usage) -> str:
        """Return the address of a review that goes on without this usage."""
        return self.link("review", skipped=[*(self.skipped or ()), usage.id][-MOST_IN_A_LIST:])

    def download(self, what: str, file_format: str) -> str:
        """Return the address of a table or a figure as a file."""
        return f"explorer/download/{what}.{file_format}?{self._query()}"

    def _query(self) -> str:
        return urlencode(self.choices, doseq=True)


def _defaults(names: Iterable[str]) -> dict[str, Any]:
    return {name: Place.model_fields[name].default for name in names}
