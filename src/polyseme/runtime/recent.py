"""A memo of bounded size, which threads may share."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The values that were last asked for, as far as their sizes add up to `most`."""

    def __init__(self, most: int, size_of: Callable[[Value], int] = lambda _: 1) -> None:
        self._room = most
        self._size_of = size_of
        self._values: dict[Hashable, Value] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value under `key`, or compute it."""
        value = self._values.get(key) or compute()
        with self._lock:
            if self._values.pop(key, None) is None:
                self._room -= self._size_of(value)
            self._values[key] = value
            while self._room < 0:
                self._room += self._size_of(self._values.pop(next(iter(self._values))))
        return value
