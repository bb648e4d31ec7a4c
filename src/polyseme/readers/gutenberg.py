"""Project Gutenberg's header, credits and licence, which are modern text around an old book.

They are dropped after the text is split, so that the book's sentences keep their offsets.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice, takewhile

from polyseme.readers.sentences import Sentence

_NAME = re.compile("project gutenberg", re.IGNORECASE)
_START = re.compile(
    r"\*{3} ?START OF (THE|THIS) (COPYRIGHTED )?PROJECT GUTENBERG|\*END\*? ?THE SMALL PRINT",
    re.IGNORECASE,
)
_CLOSE_OF_START = re.compile(r"\*{3,}|\*END\*")
_CREDIT = re.compile(
    r"\W{0,3}(Produced by|(Transcribed|Scanned|Digiti[sz]ed) (and \w+ )?(by|from)|Credits?:"
    r"|(Th(is|e) )?(Project Gutenberg )?(e-?text|e-?book|file) (was |has been )?"
    r"(produced|prepared|created|transcribed|scanned) (by|from|for|at))",
    re.IGNORECASE,
)
_MORE_CREDIT = re.compile(
    r"proof-?read|proofed by|pgdp|project gutenberg|internet archive|https?://|www\.|\w@\w"
    r"|^(special )?thanks to"
    r"|html version|\be-?(text|book)\b|(produced|prepared) from (\w+ ){0,2}(images|scans)",
    re.IGNORECASE,
)
_LAST_INITIAL = re.compile(r"\b[A-Z]\.$")  # which may be taken for the end of a sentence
_END = re.compile(
    r"\*{3,9} ?(?i:END OF (THE|THIS) (COPYRIGHTED )?PROJECT GUTENBERG)"
    r"|End of ((the|this|The) )?Project Gutenberg('s|’s| (?i:e-?book|e-?text))"
)
# All in characters.
_LONGEST_TITLE = 500
_LONGEST_CREDITS = 2000
_LONGEST_HEADER = 20_000
_LONGEST_LICENCE = 50_000  # with the header of a book that may follow


def without_gutenbergs_text(sentences: Iterator[Sentence]) -> Iterator[Sentence]:
    """Yield the sentences between the markers of each book, and all those of any other text."""
    ahead = deque[Sentence]()
    _read_ahead(ahead, sentences, _LONGEST_TITLE)
    if any(_NAME.search(text) for _, text in ahead):
        _read_ahead(ahead, sentences, _LONGEST_HEADER)
        _drop_through_start(ahead, sentences)

    while sentence := (ahead.popleft() if ahead else next(sentences, None)):
        offset, text = sentence
        end = _END.search(text) if "utenberg" in text or "UTENBERG" in text else None
        if end is None:
            yield sentence
            continue
        if last_words := text[: end.start()].rstrip():
            yield offset, last_words
        ahead.appendleft((offset + end.end(), text[end.end() :]))
        _drop_licence(ahead, sentences)


def _read_ahead(ahead: deque[Sentence], sentences: Iterator[Sentence], characters: int) -> bool:
    """Fill `ahead` with so many characters, and say whether the text has that many left."""
    while not ahead or ahead[-1][0] - ahead[0][0] < characters:
        sentence = next(sentences, None)
        if sentence is None:
            return False
        ahead.append(sentence)
    return True


def _drop_through_start(ahead: deque[Sentence], sentences: Iterator[Sentence]) -> bool:
    """Drop all up to the first words of a book, and say whether one starts in `ahead`."""
    if not _drop_through(ahead, _START, len(ahead)):
        return False
    _read_ahead(ahead, sentences, _LONGEST_TITLE)
    title = takewhile(lambda sentence: sentence[0] - ahead[0][0] < _LONGEST_TITLE, ahead)
    _drop_through(ahead, _CLOSE_OF_START, len(list(title)))
    _drop_credits(ahead, sentences)
    return True


def _drop_credits(ahead: deque[Sentence], sentences: Iterator[Sentence]) -> None:
    """Drop the sentences before a book's first words that say who made its file."""
    _read_ahead(ahead, sentences, _LONGEST_CREDITS)
    if not ahead or not _CREDIT.match(ahead[0][1]):
        return
    is_within_name = False
    while ahead and not _END.search(text := ahead[0][1]):
        is_rest_of_name = is_within_name and not text.isupper()  # as a title would be
        if not (is_rest_of_name or _CREDIT.match(text) or _MORE_CREDIT.search(text)):
            return
        is_within_name = _LAST_INITIAL.search(text) is not None
        ahead.popleft()


def _drop_licence(ahead: deque[Sentence], sentences: Iterator[Sentence]) -> None:
    is_more_than_a_licence = _read_ahead(ahead, sentences, _LONGEST_LICENCE)
    if _drop_through_start(ahead, sentences):
        return
    if not is_more_than_a_licence:
        ahead.clear()
        return
    # Some other text follows, from where Project Gutenberg is no longer spoken of.
    mentions = [number for number, (_, text) in enumerate(ahead) if _NAME.search(text)]
    for _ in range(max(mentions, default=0) + 1):
        ahead.popleft()


def _drop_through(ahead: deque[Sentence], marker: re.Pattern[str], within: int) -> bool:
    """Drop all up to the end of a marker in the first sentences, and say whether there is one."""
    for number, (offset, text) in enumerate(islice(ahead, within)):
        if found := marker.search(text):
            for _ in range(number + 1):
                ahead.popleft()
            if rest := text[found.end() :].lstrip():
                ahead.appendleft((offset + len(text) - len(rest), rest))
            return True
    return False
