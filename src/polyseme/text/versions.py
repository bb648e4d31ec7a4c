"""How much of a text another version of it has."""

from collections import Counter
from itertools import pairwise

from polyseme.text.words import tokens

_FEW_WORDS = 20  # a text of more is compared by its pairs of words, which chance seldom repeats


def share_kept(before: Counter[str], after: Counter[str], language: str) -> float:
    """Return how much of some sentences is still in others, be it reworded."""

    def words_of(texts: Counter[str]) -> list[str]:
        return [text[a:b].lower() for text in texts.elements() for a, b in tokens(text, language)]

    def size_of(texts: Counter[str]) -> int:
        return sum(map(len, texts.elements()))

    lost = before - after
    if not lost:
        return 1
    lost_words = words_of(lost)
    lost_pieces, added_pieces = (
        Counter(pairwise(words) if len(lost_words) > _FEW_WORDS else words)
        for words in (lost_words, words_of(after - before))
    )
    reworded = (lost_pieces & added_pieces).total() / max(1, lost_pieces.total())
    return 1 - (1 - reworded) * size_of(lost) / size_of(before)
