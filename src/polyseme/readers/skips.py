"""What a run left out or found odd, counted by reason."""

from collections import Counter
from typing import Literal

from polyseme.errors import InputError
from polyseme.errors.wording import option
from polyseme.results.store import Skipped

Kind = Literal["skipped", "passed over", "undated", "duplicate"]
MOST_DETAIL = 500  # characters


class StrictError(InputError):
    """The first bad record of a run that may skip none."""


class SkipTally:
    """Skipped records by reason, with the first place where each reason came up.

    Attributes:
        strict: Whether the first skip is an error.
        noted: How many things of each kind were noted, skipped records among them.
    """

    def __init__(self, *, strict: bool = False) -> None:
        self.strict = strict
        self._counts = Counter[str]()
        self._examples: dict[str, str] = {}
        self.noted = Counter[Kind]()

    def add(self, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        """Count a skipped record or, in a strict run, stop at it."""
        example = place(file, line)
        if detail:
            # An example stands within a sentence, which has its own full stop.
            example += f": {detail[:MOST_DETAIL].removesuffix('.')}"
        if self.strict:
            raise StrictError(
                f"Stopped because {reason} ({example}). "
                f"Mend it, or leave out {option('strict', True)} to skip it."
            )
        self._counts[reason] += 1
        self._examples.setdefault(reason, example.encode(errors="replace").decode())
        self.note("skipped", reason, file, line, detail)

    def note(self, kind: Kind, reason: str, file: str, line: int = 0, detail: str = "") -> None:
        """Count something that the user should hear of. A subclass may keep the particulars."""
        self.noted[kind] += 1

    def total(self) -> int:
        """Return the number of skipped records."""
        return self._counts.total()

    def reasons(self) -> tuple[Skipped, ...]:
        """Return each reason with its count and first place, the commonest first."""
        return tuple(
            Skipped(reason=reason, count=count, example=self._examples[reason])
            for reason, count in self._counts.most_common()
        )

    def __str__(self) -> str:
        return "; ".join(
            f"{skipped.count:,} because {skipped.reason} ({skipped.example})"
            for skipped in self.reasons()
        )


def place(file: str, line: int) -> str:
    """Name a line of a file for a message. Line 0 stands for the whole file."""
    return f"{file}, line {line}" if line else file
