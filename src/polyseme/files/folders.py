"""Telling what a folder holds, without opening it as a store."""

import json
import re
from pathlib import Path

MANIFEST = "manifest.json"

_START_OF_A_MANIFEST = re.compile(rb'{"format": \d+, "encoder"')
_LITTER = re.compile(
    r"\._.*|\.DS_Store|\.directory|Icon\r|@eaDir|\.dropbox|Thumbs\.db|desktop\.ini", re.IGNORECASE
)


def looks_like_store(folder: Path) -> bool:
    """Say whether `folder` has a store's manifest, be it cut short or laid out anew."""
    try:
        if not (folder / MANIFEST).is_file():
            return False
        content = (folder / MANIFEST).read_bytes()
        if _START_OF_A_MANIFEST.match(content):
            return True
        fields = json.loads(content)
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(fields, dict) and {"format", "encoder", "checksum"} <= fields.keys()


def is_litter(path: Path) -> bool:
    """Say whether this is one of the files that a file manager or a network drive strews about."""
    return bool(_LITTER.fullmatch(path.name))
