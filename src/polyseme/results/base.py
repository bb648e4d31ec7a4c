"""What all results have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

from polyseme.types import Usage

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row")

_OF_A_USAGE = [field.name for field in fields(Usage)]


def fields_of_usage(usage: Usage) -> dict[str, Any]:
    """Return the arguments that make a row which extends `usage`."""
    return {name: getattr(usage, name) for name in _OF_A_USAGE}


class Result:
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


@dataclass(frozen=True, kw_only=True)
class Table(Result, Generic[Row]):
    """A result with rows, which works like a list of them.

    You can loop over it, index it and take its `len`. Like a list, it is false if it has no rows.

    Attributes:
        rows: The rows, in order.
    """

    rows: tuple[Row, ...]  # Subclasses repeat it with their type, which OpenAPI needs.

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]
