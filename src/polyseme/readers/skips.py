"""What a run left out or found odd: counted by reason."""

from collections import Counter
from typing import Literal

from polyseme.errors import InputError
from polyseme.results.store import Skipped

Kind = Literal["skipped", "passed over", "undated", "duplicate"]
MOST_DETAIL = 500


class StrictError(InputError):
    """The first bad record of a run that may skip none."""


class SkipTally:
    """Skipped records by reason, with the first place where each reason came up."""

    def __init__(self, *, strict: bool = False) -> None:
        self._strict, self._counts, self._examples = strict, Counter[str](), dict[str, str]()
        self.noted = Counter[Kind]()

    def add(self, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        example = place(file, line) + f": {detail[:MOST_DETAIL]}" * bool(detail)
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


def place(file: str, line: int) -> str:
    return f"{file}, line {line}" if line else file
