"""The corpora of SemEval-2020 Task 1: `token/` and `lemma/` files, parallel line by line."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.text import TEXT_SUFFIXES
from polyseme.readers.decoding import open_text
from polyseme.readers.lines import read_lines
from polyseme.readers.records import Dialect, Items, Record, Skip

_CHARACTERS_TO_JUDGE_BY = 1 << 20


def read_semeval(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield each sentence with its lemmas. The folder `corpus1` is their corpus and grouping 1."""
    lemma_path = _lemma_file(path) or path
    corpus = _corpus_folder(path).name
    numbered = re.fullmatch(r"corpus(\d+)", corpus)
    grouping = numbered[1] if numbered else None

    token_lines = _lines(path, dialect.encoding)
    lemma_lines = _lines(lemma_path, dialect.encoding)
    for line, (text, lemmas) in enumerate(zip_longest(token_lines, lemma_lines), 1):
        if text is None or lemmas is None:
            extra = text or lemmas
            if isinstance(extra, Skip) or (extra or "").strip():
                raise InputError(
                    f"{path} and {lemma_path} are not parallel: only one has a line {line}."
                )
        if isinstance(text, Skip):
            yield text
        elif isinstance(lemmas, Skip):
            yield lemmas
        else:
            sentence = unicodedata.normalize("NFC", (text or "").strip())
            yield Record(sentence, line=line, lemmas=lemmas or "", corpus=corpus, grouping=grouping)


def _lines(path: Path, encoding: str | None) -> Iterator[str | Skip]:
    """Yield a file's lines. A stray carriage return ends none, unless the file has no other end."""
    with open_text(path, encoding, newline="") as file:
        has_line_feeds = "\n" in file.read(_CHARACTERS_TO_JUDGE_BY)
    return read_lines(path, encoding, newline="\n" if has_line_feeds else None)


def _corpus_folder(path: Path) -> Path:
    return path.absolute().parent.parent


def _lemma_file(path: Path) -> Path | None:
    """Return the partner of a token file, if `path` is one."""
    lemma_folder = _corpus_folder(path) / "lemma"
    if path.absolute().parent.name == "token" and lemma_folder.is_dir():
        return lemma_folder / path.name
    return None


def _is_semeval(file: Preview) -> bool:
    return file.suffix in TEXT_SUFFIXES and _lemma_file(file.path) is not None


def _data_set_root(path: Path) -> Path:
    """Return the folder above `corpus1/token/<file>`, or else the one that holds `token/`."""
    corpus = _corpus_folder(path)
    return corpus.parent if corpus.name.startswith("corpus") else corpus


FORMAT = Format(
    name="SemEval-2020 Task 1",
    recognises=_is_semeval,
    read=read_semeval,
    partner=_lemma_file,
    data_set_root=_data_set_root,
)
