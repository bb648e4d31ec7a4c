"""A store together with the text that it has only counted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import pyarrow as pa

from polyseme.store.columns import concatenated, value_counts, with_columns
from polyseme.store.manifest import Segment
from polyseme.store.metadata import metadata_field, metadata_fields
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot
from polyseme.store.tables import METADATA_PREFIX, PASSAGES, read_table
from polyseme.text.dates import year_of
from polyseme.types import Rows

_COUNTED_FIELDS = {"corpora": "corpus", "groupings": "grouping", "years": "date"}


class WholeText(Snapshot):
    """A snapshot with a row for each passage after those of its usages.

    It serves only to name subsets and periods, which for frequencies need no stored usage.
    """

    @classmethod
    def beside(cls, snapshot: Snapshot) -> "WholeText":
        """Return the whole text of a snapshot's commit."""
        return snapshot.memoised("whole text", lambda: cls(snapshot.root, snapshot.manifest))

    def __len__(self) -> int:
        return super().__len__() + len(self._passages)

    def of(self, segments: Sequence[Segment]) -> "WholeText":
        """Return only these segments, with all the passages."""
        some = WholeText(self.root, replace(self.manifest, segments=tuple(segments)))
        some._passages = self._passages
        return some

    @cached_property
    def metadata_columns(self) -> list[str]:
        """The names of the columns of metadata, in order of appearance."""
        fields = metadata_fields(self._passages.column_names)
        counted = (name.removeprefix(METADATA_PREFIX) for name in fields)
        stored = (name for segment in self.manifest.segments for name in segment.columns)
        return list(dict.fromkeys([*stored, *counted]))

    def counts(self, of: Literal["corpora", "groupings", "years"]) -> Counter[Any]:
        """Count the usages and passages by corpus, grouping or year."""
        total = super().counts(of)
        for value, count in value_counts(self._passages[_COUNTED_FIELDS[of]]).items():
            total[year_of(value) if of == "years" else value] += count
        return total

    def metadata_counts(self, column: str) -> Counter[str]:
        """Count the usages and passages that have each value of a column of metadata."""
        (values,) = with_columns(self._passages, [metadata_field(column)]).columns
        return super().metadata_counts(column) + Counter(value_counts(values))

    def table(
        self, rows: Rows, columns: Sequence[str] = USAGE_FIELDS, coded: Sequence[str] = ()
    ) -> pa.Table:
        """Read some of the fields that passages have, for ascending `rows`. None is coded."""
        usages = super().__len__()
        passages = with_columns(self._passages, columns).take(rows[rows >= usages] - usages)
        return concatenated([super().table(rows[rows < usages], columns), passages])

    @cached_property
    def _passages(self) -> pa.Table:
        tables = [read_table(self.root, reading.passages) for reading in self.manifest.readings]
        return concatenated([PASSAGES.empty_table(), *tables])
