"""What `tag` did, as plain data."""

from dataclasses import dataclass

from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.results.store import Skipped


@dataclass(frozen=True, kw_only=True)
class TagCount(ShortRepr):
    """The usages of one word that got one tag.

    Attributes:
        word: The dictionary's word.
        tag: The sense, or "none of these" where this word's senses were the best, but fit badly.
        definition: The sense's definition, if it has one.
        n: How many usages got the tag, labelled ones included. A sense that none got has 0.
        fit: Their mean fit, or None without any.
        examples: The dictionary's examples that were evidence for the sense.
        labelled: The labelled usages that were.
    """

    word: str
    tag: str
    definition: str | None
    n: int
    fit: float | None
    examples: int = 0
    labelled: int = 0


@dataclass(frozen=True, kw_only=True)
class Tagging(Table[TagCount]):
    """The tags that `Store.tag` has set.

    Attributes:
        rows: One for each sense that was on offer, word by word.
        tagged: The usages that got a sense.
        none_of_these: The usages that no known sense fits.
        untagged: The usages of words that the dictionary lacks.
        kept: Those of them that keep a tag from an earlier dictionary.
        unused_words: The words of a table that fit no stored usage, if no words were named.
        skip_reasons: The dictionary's rows and examples that could not be used.
    """

    rows: tuple[TagCount, ...]
    tagged: int
    none_of_these: int
    untagged: int
    kept: int
    unused_words: tuple[str, ...]
    skip_reasons: tuple[Skipped, ...]
