"""What the API returns. `to_dict()` is exactly what the command prints with `--json`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import msgspec

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row")


class Result:
    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each of `rows`, or a single row for a result that has none."""
        import pandas as pd

        fields = self.to_dict()
        return pd.DataFrame(fields.get("rows", [fields]))


@dataclass(frozen=True, kw_only=True)
class Table(Result, Generic[Row]):
    rows: tuple[Row, ...]  # subclasses repeat it with their type, which OpenAPI needs

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]
