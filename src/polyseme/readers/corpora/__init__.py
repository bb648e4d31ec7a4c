"""The formats that a corpus may come in, and the choice among them.

To add one, write a module here that defines a `base.Format`, and list it in `FORMATS`.
"""

from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.corpora.alto import ALTO
from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.conllu import CONLLU
from polyseme.readers.corpora.sense_tagged import RAGANATO, SEMCOR
from polyseme.readers.corpora.structure import LINES_WITH_IDS, TEXT_IN_TAGS
from polyseme.readers.corpora.tagged import TAGGED_TEXT, VERTICAL_TEXT
from polyseme.readers.corpora.tei import TEI
from polyseme.readers.corpora.text import RAW_TEXT, SEMEVAL
from polyseme.readers.corpora.usage_files import DWUG, USAGE_FILE
from polyseme.readers.decoding import first_bytes, format_suffix
from polyseme.readers.prose.lookalikes import kind_of_data
from polyseme.readers.records import NotACorpusError
from polyseme.readers.tables import TABLE_SUFFIXES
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
    TEXT_IN_TAGS,
    LINES_WITH_IDS,
    RAW_TEXT,
)

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_ARCHIVE_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".zip", ".7z", ".rar")
# Read as raw text, these would give nonsense without any error.
_UNREADABLE_SUFFIXES = (".conll", ".doc", ".docx", ".htm", ".html", ".ods", ".pdf", ".rtf", ".xls")


def format_of(path: Path, *, is_named: bool = False) -> Format:
    """Return the format of a file. One that the user has named may be text with any suffix.

    Raises:
        NotACorpusError: No format recognises it, or it only looks like prose.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    suffix = format_suffix(path)
    if suffix in _ARCHIVE_SUFFIXES:
        raise NotACorpusError(f"{path} is an archive of files. Unpack it, and give its folder.")
    is_foreign = suffix in (*_UNREADABLE_SUFFIXES, *TABLE_SUFFIXES, ".xml")
    is_plain = suffix in _TEXT_SUFFIXES or (is_named and not is_foreign)
    preview = Preview(path, suffix, first_bytes(path, PREVIEW_BYTES).replace(b"\0", b""), is_plain)
    found = next((known for known in FORMATS if known.recognises(preview)), None)
    if found not in (None, RAW_TEXT):
        return found
    if suffix == ".xml":
        next(read_xml_events(path, None))  # if its start is broken, that is the cause to name
    if suffix == ".xml" or (b"<?xml " in preview.start[:12] and not is_foreign):
        raise other_xml_error(path, preview.xml_root)
    if kind := preview.xml_root != "html" and kind_of_data(preview.lines):
        raise NotACorpusError(
            f"{path} is not prose: it looks like {kind}. Read it in Python, and give `Store.index` "
            "a DataFrame with a column `text`. A table with a header only needs .csv or .tsv."
        )
    if found is None:
        raise NotACorpusError(f"Polyseme can't read the format of {path}. Save it as text or CSV.")
    return found
