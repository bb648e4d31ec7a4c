"""Errors and warnings in the page's own words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from polyseme.errors.wording import spelling, spelling_options

_CONTROLS = {
    "between": "From and To",
    "control": "Compare within",
    "meaning": "Meaning",
    "min_count": "Usages in each",
    "near": "Lines like this one",
    "periods": "From and To",
    "permute": "Shuffle",
    "senses": "Clusters",
    "sort": "Sort by",
    "within": "Only in",
    "years": "Years a period",
}

_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class _Collector(logging.Handler):
    """Hands each warning to the request whose work has logged it."""

    def emit(self, record: logging.LogRecord) -> None:
        warnings = _warnings.get()
        if warnings is not None:
            warnings.append(record.getMessage())


_COLLECTOR = _Collector(logging.WARNING)


@contextmanager
def speaking_to_a_reader() -> Iterator[list[str]]:
    """Have messages name the page's controls, and yield the list that gathers warnings."""
    logging.getLogger("polyseme").addHandler(_COLLECTOR)  # which does nothing a second time
    spell_otherwise = spelling.get()

    def spell(name: str, value: object) -> str:
        if name not in _CONTROLS:
            return spell_otherwise(name, value)  # it is for whoever runs the server
        return f"“{_CONTROLS[name]}”" if value is None else f"“{_CONTROLS[name]}: {value}”"

    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        with spelling_options(spell):
            yield warnings
    finally:
        _warnings.reset(token)
