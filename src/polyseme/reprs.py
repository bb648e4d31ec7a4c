"""Reprs that stay short, however many rows, usages or characters a value holds."""

from dataclasses import fields
from typing import Any

_MOST_CHARACTERS = 120
_MOST_MEMBERS = 8


class ShortRepr:
    """A dataclass whose repr leaves out defaults, and shortens long values."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # `dataclass` writes over a method that is only inherited.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        facts = ", ".join(f"{name}={short_repr(value)}" for name, value in facts_of(self).items())
        return f"{type(self).__name__}({facts})"


def facts_of(instance: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that say something, as None and a default do not."""
    facts = {}
    for field in fields(instance):
        value = getattr(instance, field.name)
        is_default = type(value) is type(field.default) and value == field.default
        is_empty = value is None or (isinstance(value, dict) and not value)
        if field.repr and not (is_default or is_empty):
            facts[field.name] = value
    return facts


def short_repr(value: object) -> str:
    """Spell a value in about a line. Of a tuple of rows or usages, give only the number."""
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, str):
        return repr(shortened(value))
    if not isinstance(value, tuple) or not value:
        return shortened(repr(value))
    if isinstance(value[0], ShortRepr):
        return f"<{len(value):,} {type(value[0]).__name__}>"
    members = ", ".join(map(short_repr, value[:_MOST_MEMBERS]))
    if len(value) == 1:
        members += ","
    rest = f", and {len(value) - _MOST_MEMBERS:,} more" if len(value) > _MOST_MEMBERS else ""
    return f"({shortened(members)}{rest})"


def shortened(text: str, most: int = _MOST_CHARACTERS) -> str:
    """Cut a long text, and show that it goes on."""
    return text if len(text) <= most else text[:most] + "…"
