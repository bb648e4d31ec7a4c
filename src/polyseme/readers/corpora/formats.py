"""The list of formats, and the choice among them."""

from pathlib import Path

from polyseme.readers.corpora import conllu, dwug, raganato, semcor, semeval, tei, text, usage_files
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.decoding import format_suffix, open_bytes, readable

# The first to recognise a file reads it. So those that look at its content or its place come
# before those that take any file with their suffix.
FORMATS = (
    conllu.FORMAT,
    semcor.FORMAT,
    tei.FORMAT,
    dwug.FORMAT,
    semeval.FORMAT,
    usage_files.FORMAT,
    raganato.FORMAT,
    text.FORMAT,
)

_PREVIEW_BYTES = 1 << 14


def format_of(path: Path) -> Format | None:
    """Return the format of a file, or None if no format recognises it."""
    with readable(path), open_bytes(path) as file:
        start = file.read(_PREVIEW_BYTES)
    preview = Preview(path, format_suffix(path), start.replace(b"\0", b"").lower())
    for candidate in FORMATS:
        if candidate.recognises(preview):
            return candidate
    return None


def is_named_as_partner(path: Path) -> bool:
    """Say whether a file's name marks it as one that is only read along with another."""
    return any(path.name.endswith(known.partner_suffixes) for known in FORMATS)
