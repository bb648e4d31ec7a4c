"""Raw text, and the parallel `token/` and `lemma/` files of SemEval-2020 Task 1."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.structure import Structure
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import (
    NOT_UNICODE,
    UNDECODED,
    first_bytes,
    has_undecoded,
    open_text,
    read_lines,
)
from polyseme.readers.prose import sentence_records
from polyseme.readers.prose.sentences import BLOCK_CHARACTERS
from polyseme.readers.records import Dialect, Items, Record, Skip

# YAML or TOML between rules, or the headers of a mail. Prose between rules is neither, and nor is
# a sentence after a speaker's name.
_KEY = r"(?:[\w.-]++ ?){1,2}+[:=]\s"
_SPEECH = r"(?!(?i:subject|title)).* [a-z]+[.?!]$"
_FRONT_MATTER = re.compile(
    rf"\s*+(?:---|\+\+\+) *\n(?=(?:#.*\n|\n)*+{_KEY})"
    rf"(?:(?={_KEY}|\W|\S*:).*\n)+?(?:---|\+\+\+|\.\.\.) *$"
    r"|(?=(?:.+\n)*?(?i:date|subject): )(?=(?:.+\n)*?(?i:from|to|author|title): )"
    rf"(?:(?!{_SPEECH})[\w-]++:.*\n(?:[ \t]++.+\n)*+)++(?=\n|[\w-]++:)",
    re.MULTILINE,
)
_FIELD = re.compile(r"^(\w[\w -]*?) ?[:=](?: [|>][+-]?$)?(.*(?:\n-?[ \t].*)*)", re.MULTILINE)
_VALUE = re.compile(r"""^(?: *- )?[ \t"']*+(.*?[^\s"'])[ \t"']*+(?:(?<= )# .*)?$""", re.MULTILINE)
# The sentence splitter takes no bad byte. So a private character stands in, and tells its line.
_STAND_INS = range(0x100000, 0x10FFFE)


def _read_text(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file, and a skip for each that has a bad byte."""
    shared = file_record(path, name, dialect)
    bad_lines: dict[str, int] = {}  # by stand-in

    def blocks(block: str, line: int) -> Iterator[str]:
        while block:
            first, *others = UNDECODED.split(block) if has_undecoded(block) else [block]
            line += first.count("\n")
            yield first
            for text in others:
                stand_in = chr(_STAND_INS[len(bad_lines) % len(_STAND_INS)])
                bad_lines[stand_in] = line
                line += text.count("\n")
                yield stand_in + text
            block = file.read(BLOCK_CHARACTERS)

    with open_text(path, dialect.encoding) as file:
        start = file.read(BLOCK_CHARACTERS)
        if front := _FRONT_MATTER.match(start, endpos=PREVIEW_BYTES):
            found = _FIELD.findall(front[0])
            fields = {key.lower(): "; ".join(_VALUE.findall(lines)) for key, lines in found}
            structure = Structure(shared, dialect)
            shared = structure.described(shared, fields, "front matter", 1)
            yield from structure.finish()
            start = "\n" * front[0].count("\n") + start[front.end() :]
        for record in sentence_records(blocks(start, 1), shared, dialect):
            lines = [bad_lines[own] for own in record.text if own in bad_lines] if bad_lines else []
            yield Skip(NOT_UNICODE, lines[0]) if lines else record


RAW_TEXT = Format(
    name="raw text", recognises=lambda file: file.is_plain, read=_read_text, is_one_document=True
)


def _read_semeval(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield each sentence with its lemmas. The folder `corpus1` is their corpus and grouping 1."""
    lemma_path = _lemma_file(path)
    corpus = lemma_path.parts[-3]
    numbered = re.fullmatch(r"corpus(\d+)", corpus)
    grouping = numbered[1] if numbered else None

    # A stray carriage return ends no line, unless the file has no other end.
    newlines = {own: "\n" if b"\n" in first_bytes(own) else None for own in (path, lemma_path)}
    both = (read_lines(own, dialect.encoding, newline=newlines[own]) for own in newlines)
    for line, (text, lemmas) in enumerate(zip_longest(*both), 1):
        if None in (text, lemmas) and not str(text or lemmas).isspace():
            raise InputError(f"{path} and {lemma_path} differ: only one has a line {line}.")
        if isinstance(text, Skip):
            yield text
        elif isinstance(lemmas, Skip):
            yield lemmas
        else:
            sentence = unicodedata.normalize("NFC", (text or "").strip())
            yield Record(sentence, line=line, lemmas=lemmas or "", corpus=corpus, grouping=grouping)


def _lemma_file(path: Path) -> Path:
    return path.absolute().parent.with_name("lemma") / path.name


def _is_semeval(file: Preview) -> bool:
    is_in_place = file.is_plain and file.path.absolute().parent.name == "token"
    return is_in_place and _lemma_file(file.path).parent.is_dir()


def _semeval_root(path: Path) -> Path:
    """Return the folder above `corpus1/token/<file>`, or else the one that holds `token/`."""
    corpus = path.absolute().parents[1]
    return corpus.parent if corpus.name.startswith("corpus") else corpus


SEMEVAL = Format(
    name="SemEval-2020 Task 1",
    recognises=_is_semeval,
    read=_read_semeval,
    partners=lambda path: [_lemma_file(path)],
    data_set_root=_semeval_root,
)
