"""The file that lists what an indexing job left out or found odd."""

import filecmp
import json
import logging
import shutil
import tempfile
from itertools import count
from pathlib import Path
from typing import IO, Self

from polyseme.files import replacing, write_csv
from polyseme.readers.records import MOST_DETAIL, Kind, SkipTally

log = logging.getLogger(__name__)

_HEADER = ("kind", "file", "line", "reason", "detail")
_MOST_BYTES_IN_MEMORY = 1 << 24


class Report(SkipTally):
    """A tally of skips that also keeps each entry, in `scratch` if need be. It is a context."""

    _entries: IO[str]

    def __init__(self, scratch: Path, *, strict: bool = False) -> None:
        super().__init__(strict=strict)
        self._scratch = scratch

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
