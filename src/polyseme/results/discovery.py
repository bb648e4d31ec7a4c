"""What `discover` finds, as plain data.

Names that end in `_from` are about the first period, and those in `_to` about the second.
"""

from dataclasses import dataclass

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.results.history import Status
from polyseme.types import SenseSource, Usage


@dataclass(frozen=True, kw_only=True)
class SenseChange(ShortRepr):
    """A sense that a word has gained or lost.

    Attributes:
        number: Its number in `explain`.
        sense: Its name there.
        source: `label`, `tag` or `cluster`.
        definition: Its definition, from its tags or from the dictionary that named it.
        context_words: The nearby words that best set it apart from the word's other senses.
        n_from: Its usages in the first period.
        n_to: Its usages in the second.
        share_from: Its share of the word's usages in the first period.
        share_to: Its share in the second.
        when: The date from which it is common, if it was gained, or else until which it was.
        first_seen: The date of the first usage that is confidently in it, in a period or not.
        last_seen: The date of the last.
        example: A typical usage, from the period in which it is common.
    """

    number: int
    sense: str
    source: SenseSource
    definition: str | None
    context_words: tuple[str, ...]
    n_from: int
    n_to: int
    share_from: float
    share_to: float
    when: str | None
    first_seen: str | None
    last_seen: str | None
    example: Usage


@dataclass(frozen=True, kw_only=True)
class ChangedWord(ShortRepr):
    """A word that has gained or lost a sense.

    Attributes:
        word: The word.
        score: How clear the change is: the shift in its clearest sense's share, times that
            sense's distance from the rest of the word's usages.
        p: The p-value of a permutation test of the senses' shares.
        q: The false discovery rate, which allows for the number of words tested.
        gained: The senses that were rare or absent and are now common, the clearest first.
        lost: The senses that were common and are now rare or absent.
        forms: The stored forms that were counted as this word.
        n_from: The word's usages in the first period.
        n_to: Its usages in the second.
        example_from: A line of the first lost sense, or else of the first period's main sense.
        example_to: A line of the first gained sense, or else of the second period's main sense.
        flags: With `unfiltered`, why the word would otherwise have been left out.
    """

    word: str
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
    """A word that the text of only one of the two periods has.

    Attributes:
        word: The word.
        n: Its usages in that period.
        documents: The documents that they come from.
        q: The false discovery rate of so many documents falling on one side.
        example: Its first usage if it is new, and its last if it has vanished.
        flags: With `unfiltered`, why the word would otherwise have been left out.
    """

    word: str
    n: int
    documents: int
    q: float
    example: Usage
    flags: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Discovery(Table[ChangedWord]):
    """The senses and the words that came and went between two periods.

    Attributes:
        rows: The words that gained or lost a sense, the highest score first.
        between: The two periods.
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
    """

    rows: tuple[ChangedWord, ...]
    between: tuple[str, str]
    view: str
    status: Status
    tested: int
    new_words: tuple[OneSidedWord, ...]
    vanished_words: tuple[OneSidedWord, ...]
    left_out: dict[str, int]
    subset: str | None
    control: str | None
    undated: int
    roughly_dated: int
    uncompared: int
