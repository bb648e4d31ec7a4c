"""Opening a text file in the encoding that it was saved in."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.readers.limits import check_unpacked
from polyseme.readers.records import NotACorpusError
from polyseme.readers.tables.workbooks import read_sheets

log = logging.getLogger(__name__)

UNDECODED = re.compile("[\ud800-\udfff]")
NOT_UNICODE = "it holds bytes that are not text, or half of a surrogate pair"
_BAD_RUN = re.compile("[\udc80-\udcff]{3,}")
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
def open_text(
    path: Path, newline: str | None = None, *, lenient: bool = False
) -> Iterator[IO[str]]:
    """With `lenient`, bad bytes are left for the caller to find with `UNDECODED`.

    A workbook reads as tab-separated text.
    """
    if format_suffix(path) == ".xlsx":
        with readable(path):
            rows = next(iter(read_sheets(path).values()), [])
        yield io.StringIO("".join("\t".join(cells) + "\n" for cells in rows))
        return
    with readable(path):
        encoding = _encoding(path, lenient)
        errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        options = {"errors": errors if lenient else "strict", "newline": newline}
        with _open(path, "rt", encoding=encoding, **options) as file:
            start = file.read(4096)
            if len(_CONTROLS.findall(start)) > len(start) / 50:
                raise _not_text(path)
            file.seek(0)
            yield file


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
    """The suffix that tells the format, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], _open(path, "rb"))


def _open(path: Path, mode: str, **options: Any) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


def _encoding(path: Path, lenient: bool) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    size = good = bad = in_runs = first_bad_line = lines = 0
    with open_bytes(path) as file:
        start = block = file.read(_BLOCK)
        wide = _wide_encoding(start[:4096])
        if (
            not wide
            and len(_CONTROLS.findall(start[:4096].decode("latin-1"))) > len(start[:4096]) / 50
        ):
            raise _not_text(path)
        while block:
            check_unpacked(path, size := size + len(block))
            if not wide and not (block.isascii() and not decoder.getstate()[0]):
                text = decoder.decode(block, final=len(block) < _BLOCK)
                if not first_bad_line and (found := UNDECODED.search(text)):
                    first_bad_line = 1 + lines + text.count("\n", 0, found.start())
                undecoded = len(text) - len(text.encode(errors="ignore").decode())
                bad += undecoded
                in_runs += sum(map(len, _BAD_RUN.findall(text))) if undecoded else 0
                good += len(text) - len(text.encode("ascii", "ignore")) - undecoded
            lines += block.count(b"\n")
            block = file.read(_BLOCK)
    if wide or not bad:
        return wide or "utf-8-sig"
    # In Western languages, letters with accents seldom follow each other.
    if bad > max(20, 0.3 * size) or in_runs > max(10, bad / 2, 5 * good):
        raise InputError(
            f"{path}, line {first_bad_line}: neither UTF-8 nor Windows-1252. Save it as UTF-8."
        )
    # A few pairs of Windows-1252 characters happen to be valid UTF-8.
    if bad > 20 * good and not start.startswith(codecs.BOM_UTF8):
        log.warning("%s is not UTF-8, so it is read as Windows-1252.", path)
        return "cp1252"
    if not lenient:
        raise InputError(f"{path}, line {first_bad_line}: not valid UTF-8. Save it as UTF-8.")
    return "utf-8-sig"


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a mark, spaces and punctuation still leave zeros on one side only.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(1, len(start) / 20, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _not_text(path: Path) -> NotACorpusError:
    return NotACorpusError(f"{path} is not a text file. Save it as UTF-8 text.")
