"""Telling what a folder holds, without opening it as a store."""

import re
from pathlib import Path

MANIFEST = "manifest.json"

# So `encoder` must stay the manifest's first field.
_START_OF_A_MANIFEST = re.compile(rb'{"format": \d+, "encoder"')
_LITTER = re.compile(r"\._.*|\.DS_Store|\.directory|Icon\r|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def looks_like_store(folder: Path) -> bool:
    """Whether `folder` has a file that starts as a store's manifest does."""
    try:
        with (folder / MANIFEST).open("rb") as file:
            return bool(_START_OF_A_MANIFEST.match(file.read(40)))
    except OSError:
        return False


def is_litter(path: Path) -> bool:
    """Whether this is one of the files that Finder or Explorer leave in any folder they show."""
    return bool(_LITTER.fullmatch(path.name))
