"""The errors that a user can cause and cure, and the parts of their messages."""

import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from numbers import Number


class PolysemeError(Exception):
    """Base of every error that Polyseme raises on purpose."""


class InputError(PolysemeError):
    """A file or an argument can't be used."""


class WrongArgumentError(InputError, TypeError):
    """An argument does not suit its declaration."""


class NotFoundError(PolysemeError):
    """The store has no such word, usage, view or period."""


class StoreError(PolysemeError):
    """The store is missing, damaged, too new, or held by another writer."""


class ModelError(PolysemeError):
    """The model can't be loaded, or is not the store's."""


# Spells an option for one kind of reader, from its name in Python and a value or None.
Spelling = Callable[[str, object], str]


def as_argument(name: str, value: object) -> str:
    """Spell an option as a Python program gives it."""
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_argument)


def option(name: str, value: object = None) -> str:
    """Name an option as the reader of the message would type it.

    `option("min_count")` is an argument in Python, `--min-count` in the terminal and a field over
    HTTP. With a value, `option("strict", True)` is `strict=True` or `--strict`.
    """
    return spelling.get()(name, value)


@contextmanager
def spelling_options(spell: Spelling) -> Iterator[None]:
    """Have the messages of the work inside name their options by `spell`."""
    token = spelling.set(spell)
    try:
        yield
    finally:
        spelling.reset(token)


def wrong_argument(name: str, expected: str, value: object) -> WrongArgumentError:
    """Return the error for the argument `name`, which is `value` and not what was `expected`."""
    is_plain = value is None or isinstance(value, str | bytes | Number | list | tuple | dict | set)
    found = reprlib.repr(value) if is_plain else f"this {type(value).__name__}"
    return WrongArgumentError(f"{option(name)} must be {expected}, not {found}.")


def at_most_one(**arguments: object) -> None:
    """Refuse arguments that exclude each other."""
    given = [option(name) for name, value in arguments.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"Give {given[0]} or {given[1]}, but not both.")


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join a few of `names` for a message. Stray bytes are escaped: a log can't encode them."""
    shown = [str(name) for name in islice(names, most + 1)]
    if len(shown) > most:
        shown[most] = "..."
    return ", ".join(shown).encode(errors="backslashreplace").decode() or "none"


def first_line(error: BaseException) -> str:
    """Return what a library's error says, short enough to stand inside a message."""
    return str(error).strip().split("\n")[0].rstrip(". ") or type(error).__name__
