"""Moved to `gold` and `targets`."""

from polyseme.readers.gold import read_labels
from polyseme.readers.targets import read_targets

__all__ = ["read_labels", "read_targets"]
