"""Paths as users give them."""

import os
from pathlib import Path

from polyseme.types import PathLike


def as_path(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises on an unknown user
