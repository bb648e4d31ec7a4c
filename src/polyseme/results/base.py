"""What all results have in common, and how Jupyter shows them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, overload

import msgspec

from polyseme.errors import wrong_argument
from polyseme.reprs import ShortRepr, facts_of, shortened
from polyseme.text.formatting import counted, excerpt
from polyseme.types import Usage

if TYPE_CHECKING:
    import pandas as pd


_ROWS_SHOWN = 20
_MEMBERS_SHOWN = 12
_CONTEXT = 70  # characters on each side of a target
# The marked target shows the first three, and the others would crowd out what a reader wants.
_COLUMNS_LEFT_OUT = {
    *("start", "end", "spans", "file", "metadata"),
    *("earliest", "doubtful", "forms", "within_from", "within_to"),
}
# Or Jupyter would take the text between two dollar signs for a formula.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


def result_html(result: Any) -> str:
    """Show a result's first rows below its other fields or, without rows, a line for each field."""
    facts = facts_of(result)
    rows = facts.pop("rows", None)
    title = f"<strong>{type(result).__name__}</strong>"
    if rows is None:
        lines = [f"<tr><th>{name}</th>{_cell(value)}</tr>" for name, value in facts.items()]
        body = f"<p>{title}</p><table>{''.join(lines)}</table>"
    else:
        body = f"<p>{title}: {_extent(rows)}</p>{_rows_table(rows[:_ROWS_SHOWN])}"
        body += f"<p><small>{_in_one_line(facts)}</small></p>"
    return f'<div class="{_NO_FORMULAS}">{body}</div>'


def _extent(rows: Sequence[object]) -> str:
    if len(rows) <= _ROWS_SHOWN:
        return counted(len(rows), "row")
    return f"the first {_ROWS_SHOWN} of {len(rows):,} rows. <code>to_pandas()</code> has them all."


def _in_one_line(facts: dict[str, Any]) -> str:
    spelt = ((name, _spell(value)) for name, value in facts.items() if name != "distances")
    return " · ".join(f"{name}: {text}" for name, text in spelt if text)


def _rows_table(rows: Sequence[Any]) -> str:
    if not rows:
        return ""
    filled = {name for row in rows for name, value in facts_of(row).items() if _has_content(value)}
    names = [field.name for field in fields(rows[0]) if field.name in filled - _COLUMNS_LEFT_OUT]
    header = "".join(f'<th style="text-align: left">{name}</th>' for name in names)
    lines = [
        "".join(_cell(row if name == "text" else getattr(row, name)) for name in names)
        for row in rows
    ]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"


def _has_content(value: object) -> bool:
    return not isinstance(value, tuple) or bool(value)


def _cell(value: object) -> str:
    side = "right" if isinstance(value, int | float) else "left"
    return f'<td style="text-align: {side}">{_spell(value)}</td>'


def _spell(value: Any) -> str:
    """Return a value as HTML."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, dict):
        return _listed((f"{_spell(key)}: {_spell(n)}" for key, n in value.items()), len(value))
    if isinstance(value, tuple) and value and hasattr(value[0], "text"):
        return _spell(value[0])  # one sentence is all that a cell has room for
    if isinstance(value, tuple):
        return _listed((_spell(member) or "–" for member in value), len(value))
    if is_dataclass(value):
        return _spell_record(value)
    return escape(shortened(str(value), 400))


def _spell_record(record: Any) -> str:
    """Show a usage by its sentence, and any other record by what names it."""
    if hasattr(record, "text"):
        spans = getattr(record, "spans", None) or ((record.start, record.end),)
        pieces = excerpt(record.text, spans, _CONTEXT)
        return "".join(
            f"<mark>{_spell(text)}</mark>" if is_target else _spell(text)
            for text, is_target in pieces
        )
    if hasattr(record, "share_from"):
        return f"{_spell(record.sense)} ({record.share_from:.0%} to {record.share_to:.0%})"
    facts = facts_of(record)
    for name in ("summary", "sense", "word", "name", "model"):
        if name in facts:
            return _spell(facts[name])
    return f"({_spell(facts)})"


def _listed(members: Iterable[str], count: int) -> str:
    shown = [member for member, _ in zip(members, range(_MEMBERS_SHOWN), strict=False)]
    rest = f" and {count - len(shown):,} more" if count > len(shown) else ""
    return ", ".join(shown) + rest


Row = TypeVar("Row")

_OF_A_USAGE = [field.name for field in fields(Usage)]


def fields_of_usage(usage: Usage) -> dict[str, Any]:
    """Return the arguments that make a row which extends `usage`."""
    return {name: getattr(usage, name) for name in _OF_A_USAGE}


class Result(ShortRepr):
    """What a call returns: frozen data that can be pickled and copied.

    Its attributes have the names of the keys that the matching command prints with `--json`.
    """

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain dictionaries and lists.

        Returns:
            Exactly what the matching command prints with `--json`.
        """
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_pandas(self) -> "pd.DataFrame":
        """Convert the result to a table.

        Returns:
            A DataFrame with a line for each of `rows`. A result without `rows` gives one line.
        """
        import pandas as pd

        facts = self.to_dict()
        return pd.DataFrame(facts.get("rows", [facts]))

    def _repr_html_(self) -> str:
        return result_html(self)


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
