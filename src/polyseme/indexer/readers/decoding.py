"""Opening a text file in the encoding that it was saved in."""

import codecs
import gzip
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from polyseme.errors import InputError
from polyseme.indexer.records import NotACorpusError

log = logging.getLogger(__name__)

_BLOCK = 1 << 20
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn a failure to read the user's file into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {getattr(error, 'strerror', 0) or error}.") from error
    except UnicodeError as error:
        raise InputError(f"Can't decode {path} ({error}). Save it as UTF-8.") from error


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[IO[str]]:
    with readable(path), _open(path, "rt", encoding=_encoding(path), newline=newline) as file:
        start = file.read(4096)
        if "\0" in start or len(_CONTROLS.findall(start)) > len(start) / 50:
            raise NotACorpusError(f"{path} is not a text file. Save it as UTF-8 text.")
        file.seek(0)
        yield file


def format_suffix(path: Path) -> str:
    """The suffix that tells the format, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _open(path: Path, mode: str, **options: Any) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _encoding(path: Path) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    line, first_bad_line, has_utf8 = 1, 0, False
    with _open(path, "rb") as file:
        block = file.read(_BLOCK)
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if b"\0" in block[:4096]:
            raise NotACorpusError(f"{path} is not a text file. Save it as UTF-8 text.")
        while text := decoder.decode(block, final=len(block) < _BLOCK):
            if not text.isascii():
                has_utf8 = has_utf8 or bool(re.search("[^\0-\x7f\udc80-\udcff]", text))
                if not first_bad_line and (bad := re.search("[\udc80-\udcff]", text)):
                    first_bad_line = line + text.count("\n", 0, bad.start())
            line += text.count("\n")
            block = file.read(_BLOCK)
    if not first_bad_line:
        return "utf-8-sig"
    if has_utf8:
        raise InputError(f"{path}, line {first_bad_line}: not valid UTF-8. Save it as UTF-8.")
    log.warning("%s is not UTF-8, so it is read as Windows-1252.", path)
    return "cp1252"
