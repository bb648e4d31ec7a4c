"""SemCor's tagfiles. They are SGML with one element on a line, which no XML parser accepts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.lines import read_lines
from polyseme.readers.records import Dialect, Items, Record, Skip, join_tokens
from polyseme.text.words import WORDNET_CLASSES

_TOKEN = re.compile(r"<(?P<tag>wf|punc)\b(?P<attributes>[^>]*)>(?P<form>.*)</(?P=tag)>")
_ATTRIBUTE = re.compile(r'(\w+)=(?:"([^"]*)"|(\S+))')
_ADJECTIVE_POSITION = re.compile(r"\((a|p|ip)\)")
_LONGEST_TOKEN_LINE = 2000
_DROPPED_SENSE = "0"  # the number of a sense that this version of WordNet no longer has


class _Token(NamedTuple):
    """A word or a punctuation mark."""

    form: str
    attributes: dict[str, str]
    line: int


def read_semcor(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the words that are tagged with a sense."""
    tokens: list[_Token] = []
    sentence_number = 0
    for number, line in enumerate(read_lines(path, dialect.encoding), 1):
        if isinstance(line, Skip):
            yield line
            continue
        line = line.strip()
        if token := _parse_token(line, number):
            tokens.append(token)
        elif line.startswith(("<wf", "<punc")):
            yield Skip("the token's tag is broken", number)
        elif line == "</s>":
            sentence_number += 1
            yield from _tagged_words(tokens, path.name, sentence_number)
            tokens = []
    if tokens:
        raise InputError(f"{path} ends inside a sentence. Get a whole copy of the file.")


def _parse_token(line: str, number: int) -> _Token | None:
    element = _TOKEN.fullmatch(line) if len(line) < _LONGEST_TOKEN_LINE else None
    if element is None:
        return None
    pairs = _ATTRIBUTE.findall(element["attributes"])
    attributes = {key: quoted or bare for key, quoted, bare in pairs}
    return _Token(element["form"].replace("_", " "), attributes, number)


def _tagged_words(tokens: Sequence[_Token], document: str, sentence_number: int) -> Items:
    text, spans = join_tokens([token.form for token in tokens])
    for index, (_, attributes, line) in enumerate(tokens):
        if "lexsn" not in attributes or "lemma" not in attributes:
            continue
        lexsn = _first_current_sense(attributes)
        if lexsn is None:
            yield Skip("the sense is no longer in WordNet", line)
            continue
        yield Record(
            text,
            (spans[index],),
            line,
            id=f"{document}.s{sentence_number}.t{index + 1}",
            word=attributes["lemma"],
            pos=WORDNET_CLASSES.get(lexsn[:1]),
            sense=_ADJECTIVE_POSITION.sub("", f"{attributes['lemma']}%{lexsn}"),
            document=document,
        )


def _first_current_sense(attributes: Mapping[str, str]) -> str | None:
    """Return the `lexsn`, which is a sense key after its %, of the first sense not dropped."""
    lexsns = attributes["lexsn"].split(";")
    sense_numbers = attributes.get("wnsn", "").split(";")
    for lexsn, sense_number in zip(lexsns, sense_numbers, strict=False):
        if sense_number != _DROPPED_SENSE:
            return lexsn
    return None


def _is_semcor(file: Preview) -> bool:
    return b"<contextfile" in file.start[:20]  # perhaps after a byte order mark


FORMAT = Format(name="SemCor", recognises=_is_semcor, read=read_semcor, lists_usages=True)
