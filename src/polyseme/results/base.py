"""What all results have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, overload

import msgspec

from polyseme.errors.argument_types import wrong_type
from polyseme.reprs import ShortRepr, keep_inherited
from polyseme.results.html_tables import result_html
from polyseme.types import Usage

if TYPE_CHECKING:
    import pandas as pd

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
    A slice is a result of the same kind with fewer rows. A result equals the tuple of its rows.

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
            raise wrong_type("index", "a whole number or a slice of such", index) from None

    def _sliced(self, part: slice) -> Self:
        """Return some of the rows. A subclass also cuts the fields that go row by row."""
        return replace(self, rows=self.rows[part])

    # The rest is for programs that use a slice as the tuple that released versions gave.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keep_inherited(cls, "__eq__", "__hash__")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, tuple):
            return self.rows == other
        if type(other) is not type(self):
            return NotImplemented
        names = [field.name for field in fields(self) if field.compare]
        return [getattr(self, name) for name in names] == [getattr(other, name) for name in names]

    def __hash__(self) -> int:
        return hash(self.rows)

    def __add__(self, other: "tuple[Row, ...] | Table[Row]") -> tuple[Row, ...]:
        return self.rows + (other.rows if isinstance(other, Table) else other)

    def __radd__(self, other: tuple[Row, ...]) -> tuple[Row, ...]:
        # Declining leaves `a_list += table` to the list, which extends itself.
        return other + self.rows if isinstance(other, tuple) else NotImplemented
