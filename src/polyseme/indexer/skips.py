"""What a run left out or found odd: counted, and listed in a file."""

import filecmp
import json
import logging
import shutil
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from typing import IO, Literal, Self

from polyseme.errors import InputError
from polyseme.files.durable import replacing
from polyseme.results import Skipped
from polyseme.spreadsheets import write_csv

log = logging.getLogger(__name__)

Kind = Literal["skipped", "passed over", "undated", "duplicate"]
_MOST_DETAIL = 500


class StrictError(InputError):
    """The first bad record of a run that may skip none."""


class SkipTally:
    """Skipped records by reason, with the first place where each reason came up."""

    def __init__(self, *, strict: bool = False) -> None:
        self._strict, self._counts, self._examples = strict, Counter[str](), dict[str, str]()
        self.noted = Counter[Kind]()

    def add(self, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        example = place(file, line) + f": {detail[:_MOST_DETAIL]}" * bool(detail)
        if self._strict:
            raise StrictError(
                f"Stopped because {reason} ({example}). Mend it, or leave out --strict to skip it."
            )
        self._counts[reason] += 1
        self._examples.setdefault(reason, example.encode(errors="replace").decode())
        self.note("skipped", reason, file, line, detail)

    def note(self, kind: Kind, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        self.noted[kind] += 1

    def total(self) -> int:
        return self._counts.total()

    def reasons(self) -> tuple[Skipped, ...]:
        return tuple(
            Skipped(reason=reason, count=count, example=self._examples[reason])
            for reason, count in self._counts.most_common()
        )

    def __str__(self) -> str:
        return "; ".join(f"{s.count:,} because {s.reason} ({s.example})" for s in self.reasons())


class Report(SkipTally):
    """Also keeps every entry, on disk."""

    _entries: IO[str]

    def __init__(self, scratch: Path, *, strict: bool = False) -> None:
        super().__init__(strict=strict)
        self._scratch = scratch

    def __enter__(self) -> Self:
        self._entries = tempfile.SpooledTemporaryFile(
            1 << 24, "w+", encoding="utf-8", dir=str(self._scratch)
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._entries.close()

    def note(self, kind: Kind, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        super().note(kind, reason, file, line, detail)
        print(
            json.dumps([kind, file, line or None, reason, detail[:_MOST_DETAIL]]),
            file=self._entries,
        )

    def save(self, store: Path, *, has_dates: bool) -> str | None:
        """Write the entries as CSV, unless none is worth a file, and return its path.

        It goes beside the store, since a first run that fails leaves no store.
        """
        if not (self.total() or self.noted["duplicate"] or (self.noted["undated"] and has_dates)):
            return None
        self._entries.seek(0)
        report = self._scratch / "report.csv"
        header = "kind", "file", "line", "reason", "detail"
        write_csv(report, header, map(json.loads, self._entries))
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


def place(file: str, line: int) -> str:
    return f"{file}, line {line}" if line else file
