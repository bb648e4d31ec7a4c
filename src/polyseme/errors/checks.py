"""Checks of arguments that many calls take."""

from collections.abc import Iterable
from operator import index
from typing import SupportsIndex

from polyseme.errors import InputError
from polyseme.errors.wording import listing, option


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value of the option `name` that is none of `choices`."""
    allowed = list(choices)
    if value not in allowed:
        raise InputError(f"{option(name)} must be one of {listing(allowed)}, not {value!r}.")


def whole_number(name: str, value: SupportsIndex, least: int) -> int:
    """Return the value of the option `name` as a plain int, be it one of NumPy's."""
    if not isinstance(value, SupportsIndex) or index(value) < least:
        raise InputError(f"{option(name)} must be a whole number of at least {least}, not {value}.")
    return index(value)
