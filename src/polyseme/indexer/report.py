"""What a job says of its input: the summary, and the file of what it left out or found odd."""

import filecmp
import json
import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import count, groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, listing, option
from polyseme.files import replacing, write_csv
from polyseme.indexer.files import File, bare_name
from polyseme.readers.dates.names import IN_DOUBT
from polyseme.readers.records import MOST_DETAIL, Kind, SkipTally
from polyseme.results.store import DatesTaken
from polyseme.store.tables import METADATA_PREFIX, distinct_rows, distinct_tuples, metadata_fields
from polyseme.store.volumes import as_passages
from polyseme.text.dates import day_range

log = logging.getLogger(__name__)

_HEADER = ("kind", "file", "line", "reason", "detail")
_MOST_BYTES_IN_MEMORY = 1 << 24
_UNTOLD = "the files"


class Report(SkipTally):
    """A tally of skips that also keeps each entry, in `scratch` if need be. It is a context."""

    _entries: IO[str]

    def __init__(self, scratch: Path, *, strict: bool = False) -> None:
        super().__init__(strict=strict)
        self._scratch = scratch
        self.unreadable: set[str] = set()  # the bare names of the files that were skipped whole

    def __enter__(self) -> Self:
        self._entries = tempfile.SpooledTemporaryFile(
            _MOST_BYTES_IN_MEMORY, "w+", encoding="utf-8", dir=str(self._scratch)
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._entries.close()

    def note(self, kind: Kind, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        """Count an entry, and keep it for the file."""
        super().note(kind, reason, file, line, detail)
        if kind == "skipped" and not line:
            self.unreadable.add(bare_name(file))
        entry = [kind, file, line or None, reason, detail[:MOST_DETAIL]]
        print(json.dumps(entry), file=self._entries)

    def save(self, store: Path, *, has_dates: bool) -> str | None:
        """Write the entries as CSV, unless none is worth a file, and return its path.

        It goes beside the store, since a first run that fails leaves no store.
        """
        lacks_some_dates = has_dates and self.noted["undated"] > 0
        if not (self.total() or self.noted["duplicate"] or lacks_some_dates):
            return None
        self._entries.seek(0)
        report = self._scratch / "report.csv"
        write_csv(report, _HEADER, map(json.loads, self._entries))
        try:
            return str(_publish(report, store.with_name(f"{store.name}.report")))
        except OSError as error:
            log.warning("Can't write the report beside the store: %s.", error.strerror)
            return str(_publish(report, store / "report"))


def _publish(report: Path, stem: Path) -> Path:
    """Copy `report` to STEM.csv, or STEM-2.csv and so on, but never over another report."""
    path = Path(f"{stem}.csv")
    numbers = count(2)
    while path.exists() and not filecmp.cmp(path, report, shallow=False):
        path = Path(f"{stem}-{next(numbers)}.csv")
    with replacing(path) as draft:
        shutil.copyfile(report, draft)
    return path


class Summary(NamedTuple):
    """The fields of `IndexResult` that describe the input."""

    formats: dict[str, int]
    dates: tuple[DatesTaken, ...]
    columns: tuple[str, ...]
    words_read: int


def summarise(files: Sequence[File], passages: pa.Table, skips: SkipTally) -> Summary:
    """Describe files, given their `passages` with the `line` of each, and note what is undated."""
    _note_undated(passages, skips)
    filled = metadata_fields(as_passages(passages).column_names)
    formats = (file.source.format.name if file.source else "a store" for file in files)
    return Summary(
        formats=dict(Counter(formats)),
        dates=_dates_taken(distinct_tuples(passages.select(["dated_by", "input", "date"]))),
        columns=tuple(name.removeprefix(METADATA_PREFIX) for name in filled),
        words_read=pc.sum(passages["tokens"], min_count=0).as_py(),
    )


def _note_undated(passages: pa.Table, skips: SkipTally) -> None:
    dated_files = pc.unique(passages["file"].filter(passages["date"].is_valid()))
    passages = passages.filter(passages["date"].is_null())
    in_doubt = passages["file"].filter(pc.equal(passages["dated_by"], IN_DOUBT))
    if files := pc.unique(in_doubt).to_pylist():
        raise InputError(
            f"More than one number may be the date of {listing(files, 3)}. Say where it is with "
            f"{option('date_pattern')}, as in '*_%Y.txt', or give {option('metadata')} with dates."
        )
    # Rows with one usage have an entry for each document that they name, or else one for a table
    # that has no dates at all.
    is_own = pc.and_(pc.is_in(passages["file"], dated_files), passages["document"].is_null())
    numbers = pc.if_else(pc.and_not(passages["is_listed"], is_own), None, passages["number"])
    _, documents = distinct_rows(passages.select(["file", "document"]).append_column("n", numbers))
    firsts = passages.select(["file", "document", "line"]).take(np.unique(documents, True)[1])
    for file, name, line in zip(*firsts.to_pydict().values(), strict=True):
        skips.note("undated", "it has no date", file, line, name if name and name != file else "")


def _dates_taken(dated: set[tuple[str | None, int, str | None]]) -> tuple[DatesTaken, ...]:
    """Sum up each origin of dates, given the origin, the file and the date of each passage."""
    summed = []
    known = sorted((origin or _UNTOLD, file, date) for origin, file, date in dated if date)
    for origin, entries in groupby(known, itemgetter(0)):
        _, files, dates = zip(*entries, strict=True)
        ends = sorted({end for date in dates for end in date.split("..")}, key=day_range)
        summed.append(
            DatesTaken(origin=origin, files=len(set(files)), first=ends[0], last=ends[-1])
        )
    return tuple(summed)
