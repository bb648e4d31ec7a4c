"""A user's file as text: unpacked, and decoded from the encoding that it was saved in.

chardet is asked once, and is believed or else the file is refused. It is not asked about UTF-8: it
takes some for UTF-7, HZ or binary data, and for one stray byte it takes the rest for Windows-1252.
"""

import codecs
import io
import logging
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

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

_COMPRESSION_OF_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_ENCODING_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Hardly anyone has these, and chardet takes short texts in the common code pages for them.
_RARE_ENCODINGS = ("hp-roman8", "iso8859-4", "iso8859-16", "cp437", "cp775", "mac-cyrillic")
_LEAST_CONFIDENCE = 0.05  # chardet gives little even to a right guess of a short table
_SAMPLE_SIZE = 1 << 16
_START_SIZE = 4096
_BLOCK_SIZE = 1 << 16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_MOST_SHARE_OF_CONTROLS = 0.02


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[IO[str]]:
    """Open a text file. A bad byte stops nothing: it is left for `UNDECODED` to find.

    The encoding is that of the file's byte order mark, else `encoding`, else the detected one.
    """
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
    with open_text(path, encoding) as file:
        lines = list(file)
    for number, line in enumerate(lines, 1):
        if has_undecoded(line):
            name = encoding or "UTF-8"
            raise InputError(f"{path}, line {number}: not valid {name}. Save it as UTF-8.")
    return lines


def has_undecoded(text: str) -> bool:
    """Say whether text holds a bad byte, or half of a surrogate pair, which JSON can spell."""
    return not text.isascii() and UNDECODED.search(text) is not None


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


def is_blank(path: Path) -> bool:
    """Say whether a file is empty, but perhaps for a byte order mark and a little white space."""
    with readable(path), open_bytes(path) as file:
        return not file.read(_START_SIZE).removeprefix(codecs.BOM_UTF8).strip() and not file.read(1)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, and unpack it on the way if it is compressed."""
    from fsspec.compression import compr

    unpacking = compr[_COMPRESSION_OF_SUFFIX.get(path.suffix.lower())]
    with path.open("rb") as packed, unpacking(packed, mode="rb") as file:
        yield file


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
    if path.suffix.lower() in _COMPRESSION_OF_SUFFIX:
        with readable(path), open_bytes(path) as file:
            while file.read(_BLOCK_SIZE):
                check_unpacked(path, file.tell())


def unpacked_name(path: Path) -> Path:
    """Return the path that a file would have if it were not compressed."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSION_OF_SUFFIX else path


def format_suffix(path: Path) -> str:
    """Return the suffix that shows a file's format, in lower case and past `.gz` or its like."""
    return unpacked_name(path).suffix.lower()


def _encoding_of(path: Path, given: str | None) -> str:
    sample = _sample(path)
    for mark, encoding in _ENCODING_OF_MARK.items():
        if sample.startswith(mark):
            return encoding
    if not _is_utf8(sample):
        return given or _detect(path, sample)
    if given and sample and not given.startswith("utf-8"):
        log.warning("%s looks like UTF-8, but is read as %s. Check its words.", path, given)
    return given or "utf-8"


def _sample(path: Path) -> bytes:
    """Return the first of a file's lines that are not ASCII, which alone tell its encoding.

    A start with a mark, or with zero bytes as in UTF-16, is returned whole.
    """
    sample = b""
    with open_bytes(path) as file:
        block = file.read(_BLOCK_SIZE)
        if 0 in block[:_START_SIZE] or block.startswith(tuple(_ENCODING_OF_MARK)):
            return block
        while block and len(sample) < _SAMPLE_SIZE:
            if not block.isascii():
                lines = block.replace(b"\0", b"").splitlines(keepends=True)
                sample += b"".join(line for line in lines if not line.isascii())
            block = file.read(_BLOCK_SIZE)
    return sample


def _is_utf8(sample: bytes) -> bool:
    """Say whether most characters beyond ASCII are valid UTF-8, and no byte is zero."""
    text = sample.decode(errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    invalid = text.count("\ufffd") - sample.count("\ufffd".encode())
    return 2 * invalid <= beyond_ascii and 0 not in sample


def _detect(path: Path, sample: bytes) -> str:
    """Return the encoding that chardet finds in a sample, or refuse the file."""
    import chardet

    found = chardet.detect(
        sample, exclude_encodings=_RARE_ENCODINGS, prefer_superset=True, compat_names=False
    )
    guess = found["encoding"]
    if guess == "cp1252" and sample.isascii():  # its name for ASCII, here with a stray zero
        return "utf-8"
    if guess and found["confidence"] >= _LEAST_CONFIDENCE:
        if not guess.startswith("utf"):
            message = "%s is not UTF-8, so it is read as %s. If that is wrong, give %s."
            log.warning(message, path, guess, option("encoding"))
        return guess

    with open_text(path, "utf-8") as file:  # which refuses a file that is no text at all
        lines = enumerate((line or "" for line in bounded_lines(file)), 1)
        number, line = next((pair for pair in lines if has_undecoded(pair[1])), (1, ""))
    guess = guess or "cp1252"
    start = max(0, len(UNDECODED.split(line, 1)[0]) - 40)  # shortly before the first bad byte
    excerpt = line[start : start + 80].strip().encode(errors="surrogateescape")
    raise InputError(
        f"{path}, line {number}: not UTF-8, and its encoding is in doubt. Save it as UTF-8, or "
        f"index it with {option('encoding', guess)} if this looks right: "
        f"{excerpt.decode(guess, 'replace')!r}. {option('encoding', 'utf-8')} reads a file that "
        "has only a few stray bytes."
    )
