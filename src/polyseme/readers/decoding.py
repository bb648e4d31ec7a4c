"""A user's file as text: unpacked, and decoded from the encoding that it was saved in."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from polyseme.errors import InputError, option
from polyseme.readers.records import TOO_LONG, NotACorpusError, Skip, bounded_lines, check_unpacked

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

log = logging.getLogger(__name__)

# `open_text` gives a byte that it can't decode as half of a surrogate pair, which no text holds.
UNDECODED = re.compile("[\ud800-\udfff]")
NOT_UNICODE = "it holds bytes that are not text, or half of a surrogate pair"
BINARY_SUFFIXES = (".parquet", ".xlsx")

_LONG_WINDOW = {zstd.DecompressionParameter.window_log_max: 31}  # as Reddit's dumps have
_UNPACKERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(zstd.open, options=_LONG_WINDOW),
}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# Hardly anyone has these, and chardet takes short texts in the common code pages for them.
_RARE_ENCODINGS = (
    *("hp-roman8", "iso8859-3", "iso8859-4", "iso8859-16", "kz1048"),
    *("cp437", "cp737", "cp775", "mac-cyrillic", "mac-latin2"),
)
_LEAST_CONFIDENCE = 0.15  # below it, chardet takes a few words for the wrong code page
_NOT_IN_LATIN_2 = re.compile(rb"[\x80-\x9f]")
_START_SIZE = 4096
_BLOCK_SIZE = 1 << 16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_MOST_SHARE_OF_CONTROLS = 0.02


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[IO[str]]:
    """Open a text file. A bad byte stops nothing: it is left for `UNDECODED` to find."""
    with readable(path):
        check_unpacked_size(path)
        encoding = _encoding_of(path, encoding)
        is_wide = codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))
        errors = "surrogatepass" if is_wide else "surrogateescape"
        with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding, errors, newline) as file:
            start = file.read(_START_SIZE)
            if len(_CONTROL.findall(start)) > _MOST_SHARE_OF_CONTROLS * len(start):
                raise NotACorpusError(
                    f"{path} is not a text file. Unpack it if it is packed, or else save it as "
                    "UTF-8 text."
                )
            file.seek(0)
            yield file


def read_lines(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[str | Skip]:
    """Yield each line of a corpus, or a skip in place of one that is too long or has a bad byte."""
    with open_text(path, encoding, newline=newline) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if line is None:
                yield Skip(TOO_LONG, number)
            elif has_undecoded(line):
                yield Skip(NOT_UNICODE, number)
            else:
                yield line


def read_all_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Return the lines of a file that may lose none, such as gold. A bad byte is an error."""
    lines = []
    for line in read_lines(path, encoding):
        if isinstance(line, Skip):
            raise InputError(f"{path}, line {line.line}: {line.reason}. Save it as UTF-8.")
        lines.append(line)
    return lines


def has_undecoded(text: str) -> bool:
    """Say whether text holds a bad byte, or half of a surrogate pair, which JSON can spell."""
    # Encoding twice is several times as fast as a search.
    return not text.isascii() and text.encode(errors="ignore") != text.encode(errors="replace")


def as_encoding(name: str | None) -> str | None:
    """Return the standard name of an encoding that the user gave, so that its aliases meet."""
    if name is None:
        return None
    try:
        "".encode(name)  # refuses codecs that are not for text, such as base64
    except (LookupError, ValueError, TypeError):
        raise InputError(
            f"{option('encoding')} must name an encoding, such as utf-8, cp1251, iso-8859-2, gbk "
            f"or shift_jis, not {name!r}."
        ) from None
    return codecs.lookup(name).name


def first_bytes(path: Path, count: int = _BLOCK_SIZE) -> bytes:
    """Return the start of a file, unpacked."""
    with readable(path), open_bytes(path) as file:
        return file.read(count)


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, and unpack it on the way if it is compressed."""
    file: IO[bytes] = _UNPACKERS.get(path.suffix.lower(), Path.open)(path, "rb")
    return file


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn a failure to read the user's file into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except EOFError as error:
        raise InputError(f"Can't read {path}: it is cut short. Get a whole copy.") from error
    except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't read {path}: {cause}.") from error
    except UnicodeError as error:
        raise InputError(f"Can't decode {path} ({error}). Save it as UTF-8.") from error


def check_unpacked_size(path: Path) -> None:
    """Refuse a compressed file that unpacks too far, or not to its end."""
    if path.suffix.lower() in _UNPACKERS:
        with readable(path), open_bytes(path) as file:
            while file.read(_BLOCK_SIZE):
                check_unpacked(path, file.tell())


def unpacked_name(path: Path) -> Path:
    """Return the path that a file would have if it were not compressed."""
    return path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path


def format_suffix(path: Path) -> str:
    """Return the suffix that shows a file's format, in lower case and past `.gz` or its like."""
    return unpacked_name(path).suffix.lower()


def _encoding_of(path: Path, given: str | None) -> str:
    """Return UTF-8 for a file that is in it, since a folder may mix it with another encoding."""
    sample = b""  # the first lines beyond ASCII, which alone tell
    with open_bytes(path) as file:
        start = block = file.read(_BLOCK_SIZE)
        while block and len(sample) < _BLOCK_SIZE:
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
            block = file.read(_BLOCK_SIZE)
    if start.startswith(_WIDE_MARKS):
        return _guess(path, start)
    if start.count(0) > len(start) * _MOST_SHARE_OF_CONTROLS:  # as in UTF-16
        return given or _guess(path, start)
    # For one stray byte, chardet would take all the rest for Windows-1252.
    decoded = len(sample.decode(errors="ignore"))
    valid = decoded - len(sample.decode("ascii", "ignore"))
    stray = len(sample.decode(errors="surrogateescape")) - decoded
    if given == "utf-8" or (valid and valid >= stray):
        return "utf-8-sig"
    return given or (_guess(path, sample) if stray else "utf-8")


def _guess(path: Path, sample: bytes) -> str:
    import chardet

    found = chardet.detect(
        sample, exclude_encodings=_RARE_ENCODINGS, prefer_superset=True, compat_names=False
    )
    guess = found["encoding"] or "utf-8"
    if guess.startswith("utf"):
        return guess
    is_weak = found["confidence"] < _LEAST_CONFIDENCE and guess != "cp1252"
    may_be_latin_2 = guess == "cp1250" and not _NOT_IN_LATIN_2.search(sample)
    if is_weak or may_be_latin_2:
        raise InputError(
            f"{path} is not UTF-8, and its encoding is in doubt. Save it as UTF-8, or index it "
            f"with the right one, such as {option('encoding', 'iso-8859-2')} or "
            f"{option('encoding', 'cp1250')} if it is Central European, or "
            f"{option('encoding', 'cp1252')} if it is Western."
        )
    message = "%s is not UTF-8, so it is read as %s. If that is wrong, give %s."
    log.warning(message, path, guess, option("encoding"))
    return guess
