"""A user's file as lines of text: unpacked, and decoded from the encoding it was saved in."""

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

log = logging.getLogger(__name__)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSION_OF_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
UNPACKING_ERRORS = (zlib.error, lzma.LZMAError, zstd.ZstdError)


def is_compressed(path: Path) -> bool:
    """Say whether a file's name marks it as compressed."""
    return path.suffix.lower() in _COMPRESSION_OF_SUFFIX


def unpacked_name(path: Path) -> Path:
    """Return the path that a file would have if it were not compressed."""
    return path.with_suffix("") if is_compressed(path) else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, and unpack it on the way if it is compressed."""
    from fsspec.compression import compr

    unpacking = compr[_COMPRESSION_OF_SUFFIX.get(path.suffix.lower())]
    with path.open("rb") as packed, unpacking(packed, mode="rb") as file:
        yield file


# `open_text` gives a byte that it can't decode as half of a surrogate pair, which no text holds.
UNDECODED = re.compile("[\ud800-\udfff]")
NOT_UNICODE = "it holds bytes that are not text, or half of a surrogate pair"

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_ENCODING_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# The detector gets few candidates. Given all, it takes most Windows-1252 for some other code page,
# and given UTF-16 for a file without zero bytes, it finds Chinese in any even number of bytes.
_CANDIDATES_WITH_ZEROS = ["utf_8", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_CANDIDATES_WITHOUT_ZEROS = ["cp1252"]
_UNDEFINED_IN_CP1252 = b"\x81\x8d\x8f\x90\x9d"
_HALF_A_PAIR = re.compile(rb"(.[\xd8-\xdb]|[\xd8-\xdb].)\Z", re.DOTALL)  # where UTF-16 was cut
_START_SIZE = 4096
_SAMPLE_SIZE = 1 << 16
# The detector averages over its sample, so long ASCII would hide a few words in another script.
_LONG_ASCII_RUN = re.compile(rb"([\x00-\x7f]{8})[\x00-\x7f]+([\x00-\x7f]{8})")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_CHANCE_OF_UTF8 = 0.05  # in other encodings, fewer runs beyond ASCII than this are valid UTF-8
# The sample is dense in accents and quotation marks, which the detector would take for a mess.
_MOST_MESS = 1.0
# Western words seldom join four accented letters. Cyrillic, Greek, Hebrew and Arabic ones do.
_ACCENTED_RUN = re.compile(rb"[\xc0-\xff]+")
_LONGEST_WESTERN_RUN = 3
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_MOST_SHARE_OF_CONTROLS = 0.02


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn a failure to read the user's file into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except EOFError as error:
        raise InputError(f"Can't read {path}: it is cut short. Get a whole copy.") from error
    except (OSError, *UNPACKING_ERRORS) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't read {path}: {cause}.") from error
    except UnicodeError as error:
        raise InputError(f"Can't decode {path} ({error}). Save it as UTF-8.") from error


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


def format_suffix(path: Path) -> str:
    """Return the suffix that shows a file's format, in lower case and past `.gz` or its like."""
    return unpacked_name(path).suffix.lower()


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[IO[str]]:
    """Open a text file. A bad byte stops nothing: it is left for `UNDECODED` to find.

    The encoding is that of the file's byte order mark, else `encoding`, else the detected one.
    Most readers want `lines.py`, which does the finding for them.
    """
    with readable(path):
        check_unpacked_size(path)
        encoding = _encoding_of(path, encoding)
        is_wide = codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))
        errors = "surrogatepass" if is_wide else "surrogateescape"
        with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding, errors, newline) as file:
            _check_is_text(path, file.read(_START_SIZE))
            file.seek(0)
            yield file


def _encoding_of(path: Path, given: str | None) -> str:
    with open_bytes(path) as file:
        start = file.read(_START_SIZE)
    for mark, encoding in _ENCODING_OF_MARK.items():
        if start.startswith(mark):
            return encoding

    # In UTF-16 and UTF-32, even the spaces alone leave more zeros than this.
    has_zeros = start.count(0) > max(1, len(start) / 20)
    sample = start if has_zeros else _parts_beyond_ascii(path)
    is_utf8 = not has_zeros and _is_utf8_but_for_stray_bytes(sample)
    if given is None:
        return "utf-8" if is_utf8 else _detect(path, sample, has_zeros)
    if is_utf8 and sample and not given.startswith("utf-8"):
        log.warning("%s looks like UTF-8, but is read as %s. Check its words.", path, given)
    return given


def _parts_beyond_ascii(path: Path) -> bytes:
    """Return a bounded sample of the bytes that are not ASCII, each in a little context."""
    sample = b""
    with open_bytes(path) as file:
        while len(sample) < _SAMPLE_SIZE and (block := file.read(_SAMPLE_SIZE)):
            if not block.isascii():
                sample += _LONG_ASCII_RUN.sub(rb"\1\2", block)
    return sample


def _is_utf8_but_for_stray_bytes(sample: bytes) -> bool:
    """Say whether most characters beyond ASCII are whole, or more words than chance would give.

    The detector can't be asked this: one stray byte makes it rule UTF-8 out.
    """
    text = sample.decode(errors="surrogateescape")
    runs = _BEYOND_ASCII.findall(text)
    stray_bytes = len(UNDECODED.findall(text))
    whole_runs = sum(not UNDECODED.search(run) for run in runs)
    return 2 * stray_bytes <= sum(map(len, runs)) or whole_runs >= _CHANCE_OF_UTF8 * len(runs)


def _detect(path: Path, sample: bytes, has_zeros: bool) -> str:
    """Return the encoding of a file that is not UTF-8, or refuse the file."""
    from charset_normalizer import from_bytes

    if has_zeros:
        candidates = _CANDIDATES_WITH_ZEROS
        sample = _HALF_A_PAIR.sub(b"\0\0", sample)
    else:
        candidates = _CANDIDATES_WITHOUT_ZEROS
        sample = sample.translate(None, _UNDEFINED_IN_CP1252)  # each costs only its sentence
    match = from_bytes(sample, cp_isolation=candidates, threshold=_MOST_MESS).best()
    remedy = f"save it as UTF-8 or, to index it, name its encoding with {option('encoding')}."
    if match is None or (match.encoding == "cp1252" and _is_another_alphabet(sample)):
        with open_text(path, "utf-8") as file:  # which refuses a file that is no text at all
            lines = enumerate(bounded_lines(file), 1)
            numbers = (number for number, line in lines if UNDECODED.search(line or ""))
            first_bad_line = next(numbers, 1)
        raise InputError(
            f"{path}, line {first_bad_line}: neither UTF-8 nor Windows-1252, so {remedy}"
        )
    if match.encoding == "cp1252":
        log.warning(
            "%s is not UTF-8, so it is read as Windows-1252. If that is wrong, %s", path, remedy
        )
    return match.encoding


def _is_another_alphabet(sample: bytes) -> bool:
    """Say whether most of what Windows-1252 takes for accented letters forms whole words."""
    lengths = [len(run) for run in _ACCENTED_RUN.findall(sample)]
    in_words = sum(length for length in lengths if length > _LONGEST_WESTERN_RUN)
    return 2 * in_words > sum(lengths)


def _check_is_text(path: Path, start: str) -> None:
    if len(_CONTROL.findall(start)) > _MOST_SHARE_OF_CONTROLS * len(start):
        raise NotACorpusError(
            f"{path} is not a text file. Unpack it if it is packed, or else save it as UTF-8 text."
        )


def check_unpacked_size(path: Path) -> None:
    """Refuse a compressed file that unpacks too far, or not to its end."""
    if not is_compressed(path):
        return
    with readable(path), open_bytes(path) as file:
        while file.read(_SAMPLE_SIZE):
            check_unpacked(path, file.tell())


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
