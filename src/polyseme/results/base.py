"""What all results have in common, and how Jupyter shows them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import singledispatch
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, overload

import msgspec

from polyseme.errors import wrong_argument
from polyseme.reprs import ShortRepr, facts_of, shortened
from polyseme.results.grids import Cell, Column, Grid, as_html
from polyseme.text.formatting import counted
from polyseme.types import Usage

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row")

_OF_A_USAGE = [field.name for field in fields(Usage)]
_ROWS_SHOWN = 20
_MEMBERS_SHOWN = 12
_LONGEST_VALUE = 400  # characters
_CONTEXT = 70  # characters on each side of a target
# The marked target shows the first three, and the others would crowd out what a reader wants.
_FIELDS_LEFT_OUT = {"start", "end", "spans", "file", "metadata", "forms"}


class Result(ShortRepr):
    """What a call returns: frozen data that can be pickled and copied.

    Its attributes have the names of the keys that the matching command prints with `--json`.
    """

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain dictionaries and lists.

        Returns:
            Exactly what the matching command prints with `--json`.
        """
        return msgspec.json.decode(self._as_json(), type=dict[str, Any])

    def _as_json(self) -> bytes:
        """Leave out private fields, which may hold arrays or a store's own state."""
        names = (field.name for field in fields(self) if not field.name.startswith("_"))  # type: ignore[arg-type]
        return msgspec.json.encode({name: getattr(self, name) for name in names})

    def to_pandas(self) -> "pd.DataFrame":
        """Convert the result to a table.

        Returns:
            A DataFrame with a line for each of `rows`. A result without `rows` gives one line.
        """
        import pandas as pd

        facts = self.to_dict()
        return pd.DataFrame(facts.get("rows", [facts]))

    def _repr_html_(self) -> str:
        """Show a line for each field."""
        facts = facts_of(self)
        columns = [Column("field", list(facts)), _any_column("value", list(facts.values()))]
        return _in_a_notebook(self, "", [Grid("", columns), *grids_of(self)])


@dataclass(frozen=True, kw_only=True)
class Table(Result, Sequence[Row]):
    """A result with rows, which works like a list of them.

    You can loop over it, index it and take its `len`. Like a list, it is false if it has no rows.
    A slice is a result of the same kind with fewer rows.

    Attributes:
        rows: The rows, in order.
    """

    rows: tuple[Row, ...]  # Subclasses repeat it with their type, which OpenAPI needs.

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: SupportsIndex | slice) -> Row | Self:
        try:
            return self._sliced(index) if isinstance(index, slice) else self.rows[index]
        except TypeError:
            raise wrong_argument("index", "a whole number or a slice of such", index) from None

    def _sliced(self, part: slice) -> Self:
        """Return some of the rows. A subclass also cuts the fields that go row by row."""
        return replace(self, rows=self.rows[part])

    def _repr_html_(self) -> str:
        """Show the first rows, above the other fields."""
        extent = f": {counted(len(self), 'row')}"
        if len(self) > _ROWS_SHOWN:
            extent = f": the first {_ROWS_SHOWN} of {len(self):,} rows."
            extent += " <code>to_pandas()</code> has them all."
        facts = facts_of(self)
        spelt = {name: _spell(facts[name]) for name in facts if name not in ("rows", "distances")}
        footer = " · ".join(f"{name}: {text}" for name, text in spelt.items() if text)
        return _in_a_notebook(self, extent, grids_of(self[:_ROWS_SHOWN]) if self else [], footer)


def fields_of_usage(usage: Usage) -> dict[str, Any]:
    """Return the arguments that make a row which extends `usage`."""
    return {name: getattr(usage, name) for name in _OF_A_USAGE}


@singledispatch
def grids_of(result: Result) -> list[Grid]:
    """Return a result's tables. Unless `layouts` has its own, that is one of the rows' fields."""
    if not isinstance(result, Table):
        return []
    filled = {name for row in result for name, value in facts_of(row).items() if value != ()}
    columns = [
        _any_column(name, [row if name == "text" else getattr(row, name) for row in result])
        for name in (field.name for field in fields(result[0]))
        if name in filled - _FIELDS_LEFT_OUT
    ]
    return [Grid("", columns)]


def _in_a_notebook(result: Result, extent: str, grids: Iterable[Grid], footer: str = "") -> str:
    html = f"<p><strong>{type(result).__name__}</strong>{extent}</p>{''.join(map(as_html, grids))}"
    if footer:
        html += f"<p><small>{escape(footer)}</small></p>"
    # Or Jupyter would take the text between two dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _any_column(header: str, values: Sequence[Any]) -> Column:
    """Lay out values of any kind. A usage is shown by its sentence."""
    if all(isinstance(value, int | float | None) for value in values):
        return Column(header, values, _spell)
    cells = [
        Cell(value.text, spans=value.target.spans, context=_CONTEXT)
        if isinstance(value, Usage)
        else _spell(value)
        for value in values
    ]
    return Column(header, cells)


def _spell(value: Any) -> str:
    """Return any value in about a line. A record is shown by what names it."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, dict):
        return _listed((f"{_spell(key)}: {_spell(n)}" for key, n in value.items()), len(value))
    if isinstance(value, tuple):
        return _listed((_spell(member) or "–" for member in value), len(value))
    if not is_dataclass(value):
        return shortened(str(value), _LONGEST_VALUE)
    facts = facts_of(value)
    if "share_from" in facts:
        return f"{_spell(facts['sense'])} ({facts['share_from']:.0%} to {facts['share_to']:.0%})"
    for name in ("summary", "sense", "word", "name", "model"):
        if name in facts:
            return _spell(facts[name])
    return f"({_spell(facts)})"


def _listed(members: Iterable[str], count: int) -> str:
    rest = f" and {count - _MEMBERS_SHOWN:,} more" if count > _MEMBERS_SHOWN else ""
    return ", ".join(islice(members, _MEMBERS_SHOWN)) + rest
