"""The latest scans of the vocabulary, kept so that paging, Back and downloads need no new one."""

import logging
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from polyseme.server.explorer.messages import speaking_to_a_reader

log = logging.getLogger(__name__)

Found = TypeVar("Found")

_MOST_KEPT = 4


class RecentScans:
    """A few results with their warnings. Only the one thread for scans uses them."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Any, list[str]]] = {}

    def get(self, key: Hashable, scan: Callable[[], Found]) -> Found:
        """Return the result for `key`, scanning only if it is new, and repeat its warnings."""
        if key not in self._kept:
            with speaking_to_a_reader() as warnings:
                self._kept[key] = (scan(), warnings)
        self._kept[key] = self._kept.pop(key)  # the latest go last
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        found: Found
        found, warnings = self._kept[key]
        for warning in warnings:
            log.warning("%s", warning)
        return found
