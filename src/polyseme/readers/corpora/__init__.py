"""The formats that a corpus may come in, and the choice among them.

To add one, write a module here that defines a `base.Format`, and list it in `FORMATS`.
"""

from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.alto import ALTO
from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.conllu import CONLLU
from polyseme.readers.corpora.sense_tagged import RAGANATO, SEMCOR
from polyseme.readers.corpora.tagged import TAGGED_TEXT, VERTICAL_TEXT
from polyseme.readers.corpora.tei import TEI
from polyseme.readers.corpora.text import RAW_TEXT, SEMEVAL
from polyseme.readers.corpora.usage_files import DWUG, USAGE_FILE
from polyseme.readers.decoding import format_suffix, open_bytes, readable
from polyseme.readers.records import NotACorpusError
from polyseme.readers.xml_events import other_xml_error, read_xml_events

# The first to recognise a file reads it. So those that look at its content or its place come
# before those that take any file with their suffix.
FORMATS = (
    CONLLU,
    SEMCOR,
    TEI,
    ALTO,
    DWUG,
    SEMEVAL,
    VERTICAL_TEXT,
    TAGGED_TEXT,
    USAGE_FILE,
    RAGANATO,
    RAW_TEXT,
)

_ARCHIVE_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".zip", ".7z", ".rar")
# Read as raw text, these would give nonsense without any error.
_UNREADABLE_SUFFIXES = (".conll", ".doc", ".docx", ".htm", ".html", ".ods", ".pdf", ".rtf", ".xls")


def format_of(path: Path) -> Format | None:
    """Return the format of a file, or None if no format recognises it.

    Raises:
        NotACorpusError: It is an archive, or XML of a kind that we don't read.
    """
    suffix = format_suffix(path)
    with readable(path), open_bytes(path) as file:
        start = file.read(PREVIEW_BYTES)
    if suffix in _ARCHIVE_SUFFIXES:
        raise NotACorpusError(f"{path} is an archive of files. Unpack it, and give its folder.")
    preview = Preview(path, suffix, start.replace(b"\0", b""))
    found = next((known for known in FORMATS if known.recognises(preview)), None)
    is_xml = suffix == ".xml" or b"<?xml " in preview.start[:12]
    if not is_xml or found not in (None, RAW_TEXT) or suffix in _UNREADABLE_SUFFIXES:
        return found
    if suffix == ".xml":
        next(read_xml_events(path, None))  # if its start is broken, that is the cause to name
    raise other_xml_error(path, preview.xml_root)


def format_of_named_file(path: Path) -> Format:
    """Return the format of a file that the user named. One of no known format is raw text."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    file_format = format_of(path)
    if file_format is None and format_suffix(path) in _UNREADABLE_SUFFIXES:
        raise InputError(f"{path} is in a format that Polyseme can't read. Save it as text or CSV.")
    return file_format or RAW_TEXT


def is_named_as_partner(path: Path) -> bool:
    """Say whether a file's name marks it as one that is only read along with another."""
    return any(path.name.endswith(known.partner_suffixes) for known in FORMATS)
