"""Paths as users give them."""

import os
import re
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.argument_types import wrong_type
from polyseme.types import PathLike

# `Path` makes one slash of the two. Then only a known scheme tells a URL from an odd folder name.
_URL = re.compile(
    r"([a-z][a-z0-9+.:-]+)://|(s3a?|gc?s|az|abfss?|https?|s?ftp|ssh|hdfs|hf|smb|file):[/\\]",
    re.IGNORECASE,
)


def as_path(path: PathLike) -> Path:
    """Return a local path, with `~` expanded. A URL is refused: it would make a folder `s3:`."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_type("path", "a string or a Path", path)
    name = os.fspath(path)
    if url := _URL.match(name):
        raise InputError(
            f"{name} is a URL ({url[1] or url[2]}://), and Polyseme works only with local paths. "
            "Copy the data here, or mount it as a folder."
        )
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path's own raises on an unknown user
