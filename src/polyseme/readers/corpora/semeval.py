"""The corpora of SemEval-2020 Task 1: `token/` and `lemma/` files, parallel line by line."""

import re
import unicodedata
from contextlib import AbstractContextManager
from itertools import zip_longest
from pathlib import Path
from typing import IO

from polyseme.errors import InputError
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.corpora.text import TEXT_SUFFIXES
from polyseme.readers.decoding import open_text
from polyseme.readers.records import Dialect, Items, Record


def lemma_file(path: Path) -> Path | None:
    """The partner of a token file, if `path` is one."""
    folder = path.absolute().parent
    lemmas = folder.parent / "lemma"
    return lemmas / path.name if folder.name == "token" and lemmas.is_dir() else None


def read_semeval(path: Path, name: str, dialect: Dialect) -> Items:
    """Usages go into a corpus named as the folder is, `corpus1`, and into the grouping `1`."""
    lemma_path, folder = lemma_file(path) or path, path.absolute().parent.parent.name
    number = re.fullmatch(r"corpus(\d+)", folder)
    with _open_lines(path) as tokens, _open_lines(lemma_path) as lemmas:
        for line, (text, lemma_line) in enumerate(zip_longest(tokens, lemmas), 1):
            if (text is None or lemma_line is None) and (text or lemma_line).strip():
                raise InputError(
                    f"{path} and {lemma_path} are not parallel: only one has a line {line}."
                )
            yield Record(
                unicodedata.normalize("NFC", (text or "").strip()),
                line=line,
                lemmas=lemma_line or "",
                corpus=folder,
                grouping=number[1] if number else None,
            )


def _open_lines(path: Path) -> AbstractContextManager[IO[str]]:
    """A stray carriage return is no line end, unless the file has no other."""
    with open_text(path, "", lenient=True) as file:
        newline = "\n" if "\n" in file.read(1 << 20) else None
    return open_text(path, newline, lenient=True)


def _is_semeval(file: Preview) -> bool:
    return file.suffix in TEXT_SUFFIXES and lemma_file(file.path) is not None


def _data_set_root(path: Path) -> Path:
    corpus = path.absolute().parent.parent
    return corpus.parent if corpus.name.startswith("corpus") else corpus


FORMAT = Format(
    name="SemEval-2020 Task 1",
    recognises=_is_semeval,
    read=read_semeval,
    partner=lemma_file,
    data_set_root=_data_set_root,
)
