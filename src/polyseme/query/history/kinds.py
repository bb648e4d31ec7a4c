"""What kind of change a gained or lost sense is, by its lines against the word's others."""

from collections import Counter
from typing import NamedTuple

from polyseme.store.snapshot import Snapshot
from polyseme.text.lemmas import function_words
from polyseme.text.words import fold_word, is_known_word, tokens, word_class
from polyseme.types import ChangeKind, Rows

_REACH = 40  # characters on each side
_MOST = 0.6  # of a sense's lines
_FEW = 0.25  # of the others
_MOST_NOUNS = 0.5  # have a determiner among the two words before them
_FEW_VERBS = 0.2
_MOST_IN_ONE_FORM = 0.8  # of a verb's lines
_DETERMINERS = {
    "en": "a an the this my his her its our your their no some any",
    "de": "der die das des dem den ein eine einer eines einem einen im am zum zur seine ihre",
    "es": "el la los las un una del al su sus mi este esta",
    "fr": "le la les l un une des du au aux son sa ses mon ma ce cette",
    "it": "il lo la l i gli le un una del della dei al alla nel nella",
    "nl": "de het een zijn haar mijn hun deze",
    "pt": "o a os as um uma do da dos das no na ao seu sua",
}


class _Line(NamedTuple):
    """A usage's form, its neighbours, the nearest first, and its word class if it is tagged."""

    form: str
    left: list[str]
    right: list[str]
    word_class: str | None


def kind_of(snapshot: Snapshot, rows: Rows, other_rows: Rows) -> ChangeKind:
    """Judge a sense by some of its rows, and some of the others."""
    language = snapshot.manifest.language
    listed = function_words(language)
    own, others = (_read(snapshot, each) for each in (rows, other_rows))

    def is_odd(line: _Line) -> bool:
        words = (word for word in line.left + line.right if word.islower() and word not in listed)
        return not all(is_known_word(word, language) for word in words)

    def phrases(line: _Line) -> set[tuple[str, str]]:
        left, right = (next(iter(side), "") for side in (line.left, line.right))
        content = {(left, "")} if left not in listed else set()
        content |= {("", right)} if right not in listed else set()
        return (content | ({(left, right)} if left and right else set())) - {("", "")}

    if _marks(sum(map(is_odd, own)), own, sum(map(is_odd, others)), others):
        return "dialect"
    of_own, of_others = (
        Counter(p for line in each for p in phrases(line)) for each in (own, others)
    )
    if any(_marks(count, own, of_others[phrase], others) for phrase, count in of_own.items()):
        return "phrase"
    return "word class" if _differ_in_class(own, others, language) else "meaning"


def _differ_in_class(own: list[_Line], others: list[_Line], language: str) -> bool:
    """Go by the tags. Without them, only a noun can be told from a verb."""
    tags, other_tags = (Counter(line.word_class for line in each) for each in (own, others))
    ((commonest, count),) = tags.most_common(1)
    if commonest is not None:
        return _marks(count, own, other_tags[commonest], others)
    determiners = set(_DETERMINERS.get(language, "").split())

    def are_verbs(lines: list[_Line]) -> bool:
        # A mass noun has no determiner either, but keeps to one form.
        commonest = max(Counter(line.form for line in lines).values(), default=0)
        return determined(lines) <= _FEW_VERBS and commonest < _MOST_IN_ONE_FORM * len(lines)

    def determined(lines: list[_Line]) -> float:
        return sum(not determiners.isdisjoint(line.left[:2]) for line in lines) / max(1, len(lines))

    pairs = (own, others), (others, own)
    return any(are_verbs(verbs) and determined(nouns) >= _MOST_NOUNS for verbs, nouns in pairs)


def _marks(count: int, own: list[_Line], count_of_others: int, others: list[_Line]) -> bool:
    """Say whether most of a sense's lines have a trait, and few of the others."""
    return count >= _MOST * len(own) and count_of_others <= _FEW * len(others)


def _read(snapshot: Snapshot, rows: Rows) -> list[_Line]:
    language = snapshot.manifest.language

    def words(text: str) -> list[str]:
        found = (text[start:end] for start, end in tokens(text, language))
        # A capital marks a name, which no dictionary needs to know.
        return [word if word.istitle() and len(word) > 3 else fold_word(word) for word in found]

    lines = []
    for usage in snapshot.table(rows, ["text", "start", "end", "pos"]).to_pylist():
        text, start, end, pos = usage.values()
        left = words(text[max(0, start - _REACH) : start])[start > _REACH :]
        right = words(text[end : end + _REACH])[: -1 if len(text) > end + _REACH else None]
        lines.append(_Line(text[start:end].lower(), left[::-1], right, word_class(pos)))
    return lines
