"""The errors that a user can cause and cure. Each message names the cause and the remedy."""

from collections.abc import Iterable
from itertools import islice
from operator import index
from typing import SupportsIndex


class PolysemeError(Exception):
    """Base of every error that Polyseme raises on purpose."""


class InputError(PolysemeError):
    """A file or an argument can't be used."""


class NotFoundError(PolysemeError):
    """The store has no such word, usage, view or period."""


class StoreError(PolysemeError):
    """The store is missing, damaged, too new, or held by another writer."""


class ModelError(PolysemeError):
    """The model can't be loaded, or is not the store's."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """A few of `names`, for a message. Stray bytes are escaped, since a log can't encode them."""
    shown = [str(n).encode(errors="backslashreplace").decode() for n in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "") or "none"


def first_line(error: BaseException) -> str:
    """What a library's error says, short enough to stand inside a message."""
    return str(error).strip().split("\n")[0].rstrip(". ") or type(error).__name__


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"{name} must be one of {listing(allowed)}, not {value!r}.")


def whole_number(name: str, value: SupportsIndex, least: int) -> int:
    """`value` as a plain int, be it one of NumPy's."""
    if not isinstance(value, SupportsIndex) or index(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value}.")
    return index(value)
