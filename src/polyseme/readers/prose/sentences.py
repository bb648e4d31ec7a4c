"""Splitting raw text into sentences, a block at a time."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import regex
import sentencex

from polyseme.text.words import UNSPACED, has_unspaced_script
from polyseme.types import Span

Sentence = tuple[int, str]  # its offset, and its text

BLOCK_CHARACTERS = 1 << 19
_LONG_SENTENCE = 600  # characters, beyond which a stray quotation mark is suspected
LONGEST_SENTENCE = 5000  # characters, since each of its words is shown with all of it
_QUOTATION_MARK = re.compile(r"[\"'`‘’‚“”„«»‹›()\[\]{}「」『』（）]")
_LINE_BREAKS = ("\r\n", "\r", "\x85", "\u2028")
_SPACES = [odd for odd in map(chr, range(0x3001)) if odd.isspace() and odd not in " \n\r\x85\u2028"]
_PLAIN_WHITE_SPACE = dict.fromkeys(_LINE_BREAKS, "\n") | dict.fromkeys(_SPACES, " ")
_SEVERAL_SPACES = re.compile("   *")
_BLANK_LINES = re.compile(r"\n[^\S\n]*\n\s*")
_LONE_LINE_BREAK = re.compile(r"(?<!\s)[^\S\n]*+\n[^\S\n]*+(?!\n)")
_UNSPACED_CHARACTER = rf"(?:{UNSPACED}|[\u3001-\u303f\uff01-\uff60])"
_WRAP = r"[ \t]*+(?:\r\n|[\n\r])[ \t\u3000]*+"
_WRAP_IN_UNSPACED_SCRIPT = regex.compile(
    rf"(?<={_UNSPACED_CHARACTER}){_WRAP}(?={_UNSPACED_CHARACTER})"
)
# It starts with the hyphen, which spares looking behind at every other character.
_WRAP_AFTER_HYPHEN = regex.compile(rf"[-\xad](?<=\w.|\w--)\K{_WRAP}(?=\w)")
_HYPHEN_AT_LINE_END = re.compile(r"-[ \t]*+[\n\r]")  # which is far quicker to look for
# sentencex cuts addresses, and knows few languages' ordinals (1848. március) and the likes of t.ex.
_NO_END = regex.compile(
    r"(?<=(?i:://|www\.|@|\.[a-z]{2,4}/)[!-~]{0,500})[!-~]|(?<=\w\.)[\w.]{1,64}+@"
    r"|(?<=\d\. )\p{Ll}|(?<=\b\p{L}{1,3}\.\p{Ll}{1,3}\. )"
)


def find_sentences(blocks: Iterable[str], language: str) -> Iterator[Sentence]:
    """Yield each sentence of a text after its offset.

    Both are those of the text with its accents composed and each run of white space made one space.
    Offsets are part of ids, so they still pass over the blank lines that sentencex drops.
    """
    offset = 0
    follows_space = True
    for piece in _pieces(blocks, language):
        if piece[:1].isspace() and not follows_space:
            offset += 1
            follows_space = True
        sentence = piece.strip()
        if "\n" in sentence:
            sentence = sentence.replace("\n\n", " ")
        if sentence:
            yield offset, sentence
            follows_space = piece[-1].isspace()
            offset += len(sentence) + follows_space


def sentence_spans(text: str, language: str) -> Iterator[Span]:
    """Yield where each sentence starts and ends in the text as it is given."""
    unwrapped = _LONE_LINE_BREAK.sub(lambda gap: " " * len(gap[0]), text)
    start = 0
    for piece in _cut_to_length(_split(unwrapped, language)):
        start = unwrapped.index(piece, start)
        yield start, start + len(piece)
        start += len(piece)


def _pieces(blocks: Iterable[str], language: str) -> Iterator[str]:
    """Yield the sentences with the white space around them, wherever the blocks end."""
    unfinished = ""
    for block in blocks:
        text = unfinished + block
        last_gap = text[len(text.rstrip()) :]  # the next block may add to it
        text = _unwrapped(text.rstrip())
        pieces = _split(text, language)
        # The last boundary was decided on half a sentence, so it waits for the next block too.
        unfinished = ("" if text.endswith("".join(pieces[-2:])) else "\n\n").join(pieces[-2:])
        yield from _cut_to_length(pieces[:-2])
        if len(unfinished) > BLOCK_CHARACTERS:  # text without full stops must not fill the memory
            *finished, unfinished = _cut_to_length([unfinished])
            yield from _cut_to_length(_split("".join(finished), language))
        unfinished += last_gap if len(last_gap) < BLOCK_CHARACTERS else _unwrapped(last_gap)
    yield from _cut_to_length(_split(_unwrapped(unfinished), language))


def _unwrapped(text: str) -> str:
    """Leave only blank lines as breaks, so that wrapping can't move a sentence's end."""
    text = unicodedata.normalize("NFC", text)
    if "\n" in text or "\r" in text:
        if "\xad" in text or _HYPHEN_AT_LINE_END.search(text):
            text = _WRAP_AFTER_HYPHEN.sub("", text)
        if has_unspaced_script(text):
            text = _WRAP_IN_UNSPACED_SCRIPT.sub("", text)
    for odd, plain in _PLAIN_WHITE_SPACE.items():
        if odd[0] in text:  # which takes a fraction of the time of a search for any of them
            text = text.replace(odd, plain)
    paragraphs = _BLANK_LINES.split(f"|{text}|")  # the bars keep the gaps at both ends
    text = "\n\n".join([paragraph.strip().replace("\n", " ") for paragraph in paragraphs])
    return _SEVERAL_SPACES.sub(" ", text[1:-1])


def _cut_to_length(pieces: list[str]) -> list[str]:
    """Cut endless sentences at spaces."""
    cut = []
    for piece in pieces:
        start = 0
        while len(piece) - start > LONGEST_SENTENCE:
            limit = start + LONGEST_SENTENCE
            last_space = piece.rfind(" ", start, limit)
            end = limit if last_space < 0 else last_space + 1
            cut.append(piece[start:end])
            start = end
        cut.append(piece[start:])
    return cut


def _split(text: str, language: str) -> list[str]:
    """Split text into sentences, and the long ones again as if they had no quotation marks.

    sentencex never splits inside quotation marks, so a stray one swallows whole pages.
    """
    marked = text.replace("། ", "。 ").replace("។", "。")  # it lacks those of Tibetan and Khmer
    sure = " \n" if language == "en" else "\n"
    pieces: list[str] = []
    end = 0
    for piece in sentencex.segment(language, marked):
        is_long = len(piece) > _LONG_SENTENCE
        parts = sentencex.segment(language, _QUOTATION_MARK.sub(" ", piece)) if is_long else [piece]
        if not marked.startswith(piece, end):  # it drops some blank lines of a long text
            end = max(end, marked.find(piece, end))
        for part in parts:
            start = end
            end += len(part)
            if text[start - 1] not in sure and pieces and _NO_END.match(text, start):
                pieces[-1] += text[start:end]
            else:
                pieces.append(text[start:end])
    return pieces
