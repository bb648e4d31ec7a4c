"""SemCor's tagfiles. They are SGML with one element on a line, which no XML parser accepts."""

import re
from collections.abc import Sequence
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED, open_text
from polyseme.readers.records import Dialect, Items, Record, Skip, join_tokens

_TOKEN = re.compile(r"<(wf|punc)\b([^>]*)>(.*)</\1>")
_ATTRIBUTE = re.compile(r'(\w+)=(?:"([^"]*)"|(\S+))')
_ADJECTIVE_POSITION = re.compile(r"\((a|p|ip)\)")
_LONGEST_TOKEN = 2000
_POS_OF_KEY = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}

_Token = tuple[str, dict[str, str], int]


def read_semcor(path: Path, name: str, dialect: Dialect) -> Items:
    tokens: list[_Token] = []
    sentences = 0
    with open_text(path, lenient=True) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if UNDECODED.search(line):
                yield Skip(NOT_UNICODE, number)
            elif len(line) < _LONGEST_TOKEN and (token := _TOKEN.fullmatch(line)):
                attributes = {key: a or b for key, a, b in _ATTRIBUTE.findall(token[2])}
                tokens.append((token[3].replace("_", " "), attributes, number))
            elif line.startswith(("<wf", "<punc")):
                yield Skip("the token's tag is broken", number)
            elif line == "</s>":
                sentences += 1
                yield from _tagged_tokens(tokens, path.name, sentences)
                tokens = []
    if tokens:
        raise InputError(f"{path} ends inside a sentence. Get a whole copy of the file.")


def _tagged_tokens(tokens: Sequence[_Token], document: str, sentence: int) -> Items:
    text, spans = join_tokens([form for form, _, _ in tokens])
    for index, (_, attributes, line) in enumerate(tokens):
        if "lexsn" not in attributes or "lemma" not in attributes:
            continue
        # A sense number of 0 marks a sense that this version of WordNet has dropped.
        senses = zip(
            attributes["lexsn"].split(";"), attributes.get("wnsn", "").split(";"), strict=False
        )
        lexsn = next((lexsn for lexsn, number in senses if number != "0"), None)
        if lexsn is None:
            yield Skip("the sense is no longer in WordNet", line)
            continue
        yield Record(
            text,
            (spans[index],),
            line,
            id=f"{document}.s{sentence}.t{index + 1}",
            word=attributes["lemma"],
            pos=_POS_OF_KEY.get(lexsn[:1]),
            sense=_ADJECTIVE_POSITION.sub("", f"{attributes['lemma']}%{lexsn}"),
            document=document,
        )


def _is_semcor(file: Preview) -> bool:
    return b"<contextfile" in file.start[:20]


FORMAT = Format(name="SemCor", recognises=_is_semcor, read=read_semcor)
