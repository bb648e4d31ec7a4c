"""Running or tokenised text, whatever file it comes from, as a record for each sentence."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import regex

from polyseme.readers.prose.cleaning import (
    WRAP_BETWEEN_WORDS,
    is_segmented,
    mend_broken_words,
    without_gutenbergs_text,
    without_html,
    without_references,
    without_ruby,
    words_of_segmented,
)
from polyseme.readers.prose.sentences import BLOCK_CHARACTERS, LONGEST_SENTENCE, find_sentences
from polyseme.readers.records import Dialect, Items, Record, Skip, Token
from polyseme.text.lemmas import lemma_as_written
from polyseme.text.words import has_unspaced_script, normalise_word

_DEFAULTS = {field.name: field.default for field in fields(Record)}
_LAST_SPACE_BETWEEN_WORDS = regex.compile(r"(?r)(?<=[\w.,]) (?=\w)")
_LONGEST_TAG = 2000

LOST_TEXT = "[…]"
_LETTER = re.compile(r"[^\W\d_]")
_SENTENCE_END = re.compile(r"[.!?。！？؟।]+")
_CLOSING_MARKS = frozenset([")", "]", "”", "’", "''", "」", "』"])
_NO_VALUE = {"", "_", "-", "--", "<unknown>", "unknown_lemma", "@card@", "@ord@", "__UNDEF__"}


class Word(NamedTuple):
    """A token as its file gives it, which may be a punctuation mark."""

    form: str
    lemma: str = ""
    pos: str = ""
    is_joined: bool = False  # to the token before it, without a space
    norm: str = ""  # its modern spelling, by which its lemma is found if it has none


class ProsePassage(NamedTuple):
    """Text that no sentence runs out of."""

    shared: Record  # with its date, document and metadata
    content: str | Sequence[Word]  # a paragraph of running text, or the tokens of one sentence
    turns: Sequence[tuple[int, Record]] = ()  # a paragraph's metadata from some offsets on


def sentence_records(blocks: Iterable[str], shared: Record, dialect: Dialect) -> Iterator[Record]:
    """Yield the sentences of a text that comes in blocks, with the other fields of `shared`."""
    language = dialect.language
    # This does what `dataclasses.replace` would, in a fraction of its time.
    values = {name: getattr(shared, name) for name in _DEFAULTS}
    given = {name: value for name, value in values.items() if value is not _DEFAULTS[name]}
    record = partial(Record, **given)
    has_added_spaces = None  # in its script without spaces, once one is met

    def mend(stretch: str) -> str:
        nonlocal has_added_spaces
        stretch = mend_broken_words(without_ruby(without_html(stretch)), language)
        if has_added_spaces is None and has_unspaced_script(stretch):
            has_added_spaces = is_segmented(stretch)
        return WRAP_BETWEEN_WORDS.sub(" ", stretch) if has_added_spaces else stretch

    mended = map(mend, _stretches(blocks))
    for offset, sentence in without_gutenbergs_text(find_sentences(mended, language)):
        words = words_of_segmented(sentence, language) if has_added_spaces else None
        yield record(text=sentence, offset=offset, tokens=words)


def passage_records(passages: Iterable[ProsePassage | Skip], dialect: Dialect) -> Items:
    """Yield the sentences of a file's passages, with offsets that rise through the file."""
    offset = 0
    for shared, run in groupby(passages, _shared_by_running_text):
        start = offset
        if shared is not None:
            turns = deque[tuple[int, Record]]()
            metadata = shared.metadata
            end = 0
            dropped = 0  # how many gaps between paragraphs the offsets have passed over
            for record in sentence_records(_paragraphs(run, turns), shared, dialect):
                while turns and turns[0][0] <= record.offset + dropped + len(record.text) // 2:
                    turn, cited = turns.popleft()
                    metadata = cited.metadata  # of the page that has most of it
                    lacks_its_gap = record.offset == end == turn - dropped - 1
                    dropped += lacks_its_gap
                end = record.offset + len(record.text)
                record.metadata = metadata
                record.offset += start
                offset = record.offset + len(record.text) + 1
                yield record
            continue
        for item in run:
            if isinstance(item, Skip):
                yield item
            elif not isinstance(item.content, str):
                record = _tokenised_record(item.content, item.shared, offset, dialect.language)
                offset += len(record.text) + 1
                yield record


def split_sentences(words: Iterable[Word], *, is_one_sentence: bool) -> Iterator[list[Word]]:
    """Split tokens after each full stop, unless the file marks them as one sentence."""
    sentence: list[Word] = []
    length = 0
    has_ended = False
    is_in_quotes = False
    for word in words:
        form = word.form
        is_end = not is_one_sentence and _SENTENCE_END.fullmatch(form) is not None
        is_closing = is_end or form in _CLOSING_MARKS or (form == '"' and is_in_quotes)
        if sentence and ((has_ended and not is_closing) or length + len(form) > LONGEST_SENTENCE):
            yield sentence
            sentence = []
            length = 0
            has_ended = False
        sentence.append(word)
        length += len(form) + 1
        has_ended |= is_end
        is_in_quotes ^= form == '"'
    if sentence:
        yield sentence


def has_letter(text: str) -> bool:
    """Say whether text holds a letter of any script."""
    return text.isalpha() or _LETTER.search(text) is not None


def _stretches(blocks: Iterable[str]) -> Iterator[str]:
    """Yield a text in long stretches, however it came, whose ends cut no word and no tag."""
    waiting: list[str] = []
    length = 0
    for block in blocks:
        waiting.append(block)
        length += len(block)
        while length > BLOCK_CHARACTERS:
            text = "".join(waiting)
            earliest = max(1, BLOCK_CHARACTERS - _LONGEST_TAG)
            space = _LAST_SPACE_BETWEEN_WORDS.search(text, earliest, BLOCK_CHARACTERS)
            end = space.start() if space else BLOCK_CHARACTERS
            if (tag := text.rfind("<", earliest, end)) > text.rfind(">", earliest, end):
                end = tag
            yield text[:end]
            waiting = [text[end:]]
            length -= end
    yield "".join(waiting)


def _shared_by_running_text(item: ProsePassage | Skip) -> Record | None:
    return item.shared if isinstance(item, ProsePassage) and isinstance(item.content, str) else None


def _paragraphs(
    run: Iterable[ProsePassage | Skip], turns: deque[tuple[int, Record]]
) -> Iterator[str]:
    """Yield paragraphs as one text, and note their turns by their offsets in it."""
    start = 0
    for passage in run:
        assert isinstance(passage, ProsePassage)
        turns += [(start + offset, shared) for offset, shared in passage.turns]
        start += stored_length(str(passage.content))
        yield f"{passage.content}\n\n"


def stored_length(paragraph: str) -> int:
    """Return how far a paragraph, whose lines end only inside words, moves the offsets on."""
    return len(unicodedata.normalize("NFC", without_html(paragraph))) - paragraph.count("\n") + 1


def _tokenised_record(words: Iterable[Word], shared: Record, offset: int, language: str) -> Record:
    """Return a sentence with the other fields of `shared`. Its tokens are those with a letter."""
    pieces: list[str] = []
    tokens = []
    end = 0
    for form, lemma, pos, is_joined, norm in words:
        if pieces and not is_joined:
            pieces.append(" ")
            end += 1
        form = without_references(form)
        if not form.isascii():
            form = unicodedata.normalize("NFC", form)
        pieces.append(form)
        start = end
        end += len(form)
        if pos != "PUNCT" and has_letter(form):
            # Of several lemmas, as in `lie|lay` and `|lie|lay|`, the first is taken.
            lemma = without_references(lemma).strip("|").partition("|")[0]
            if norm and lemma in _NO_VALUE:
                lemma = lemma_as_written(norm.lower(), norm.istitle(), language)
            word = None if lemma in _NO_VALUE else normalise_word(lemma) or None
            tokens.append(Token(start, end, word, None if pos in _NO_VALUE else pos))
    return replace(shared, text="".join(pieces), tokens=tokens, offset=offset)
