"""Running text, whatever file it comes from, as a record for each sentence."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import partial

import regex

from polyseme.readers.broken_words import mend_broken_words
from polyseme.readers.gutenberg import without_gutenbergs_text
from polyseme.readers.records import Dialect, Record
from polyseme.readers.segmented import is_segmented, with_wraps_as_spaces, words_of_segmented
from polyseme.readers.sentences import BLOCK_CHARACTERS, Sentence, sentences
from polyseme.readers.web_text import without_html
from polyseme.text.tokens import has_unspaced_script

_DEFAULTS = {field.name: field.default for field in fields(Record)}
_LAST_SPACE_BETWEEN_WORDS = regex.compile(r"(?r)(?<=[\w.,]) (?=\w)")
_LONGEST_TAG = 2000


def sentence_records(
    blocks: Iterable[str],
    shared: Record,
    dialect: Dialect,
    watch: Callable[[Iterator[Sentence]], Iterator[Sentence]] = iter,
) -> Iterator[Record]:
    """Yield the sentences of a text that comes in blocks, with the other fields of `shared`.

    All sentences pass through `watch`, even those of a licence, which get no record.
    """
    language = dialect.language
    record = _copier(shared)
    mender = _Mender(language)
    mended = _even_blocks(map(mender.mend, _passages(blocks)))
    for offset, sentence in without_gutenbergs_text(watch(sentences(mended, language))):
        if mender.is_segmented:
            words = words_of_segmented(sentence, language)
            yield record(text=sentence, offset=offset, tokens=words)
        else:
            yield record(text=sentence, offset=offset)


class _Mender:
    """Undoes what print and the web have done to the words of one text.

    Attributes:
        is_segmented: Whether its script without spaces has them, or None until one is met.
    """

    def __init__(self, language: str) -> None:
        self._language = language
        self.is_segmented: bool | None = None

    def mend(self, passage: str) -> str:
        """Return the next passage of the text, ready to be split into sentences."""
        passage = mend_broken_words(without_html(passage), self._language)
        if self.is_segmented is None and has_unspaced_script(passage):
            self.is_segmented = is_segmented(passage)
        return with_wraps_as_spaces(passage) if self.is_segmented else passage


def _passages(blocks: Iterable[str]) -> Iterator[str]:
    """Yield a text in long passages, whose ends cut no word and no tag."""
    passage = ""
    for block in _even_blocks(blocks):
        if len(passage) >= BLOCK_CHARACTERS // 2:
            end = _safe_end(passage)
            yield passage[:end]
            passage = passage[end:]
        passage += block
    yield passage


def _safe_end(text: str) -> int:
    earliest = len(text) - _LONGEST_TAG
    space = _LAST_SPACE_BETWEEN_WORDS.search(text, earliest)
    end = space.start() if space else len(text)
    tag = text.rfind("<", earliest, end)
    return tag if tag > text.rfind(">", earliest, end) else end


def _even_blocks(blocks: Iterable[str]) -> Iterator[str]:
    """Yield a text in blocks of one length, so that how it came can't affect how it is read."""
    waiting: list[str] = []
    length = 0
    for block in blocks:
        waiting.append(block)
        length += len(block)
        if length < BLOCK_CHARACTERS:
            continue
        text = "".join(waiting)
        length %= BLOCK_CHARACTERS
        for start in range(0, len(text) - length, BLOCK_CHARACTERS):
            yield text[start : start + BLOCK_CHARACTERS]
        waiting = [text[len(text) - length :]]
    if length:
        yield "".join(waiting)


def _copier(shared: Record) -> Callable[..., Record]:
    """Return what `dataclasses.replace` does for `shared`, in a fraction of its time."""
    values = {name: getattr(shared, name) for name in _DEFAULTS}
    given = {name: value for name, value in values.items() if value is not _DEFAULTS[name]}
    return partial(Record, **given)
