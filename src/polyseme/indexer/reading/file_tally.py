"""Counting what one input file gave."""

from dataclasses import dataclass

import regex

from polyseme.types import Span

# A file saved in the wrong encoding has U+FFFD for its letters, and tokenizers drop all of these.
_LEGIBLE = regex.compile(r"[^\p{C}\p{M}\p{Z}\ufffd]")


@dataclass
class FileTally:
    """What reading one file gave.

    Attributes:
        records: Its rows or sentences, good and bad.
        usages: The usages that went into the plan, and were not skipped later.
        illegible: Those of `usages` in which an encoder will find nothing.
        skipped: The records and usages that were left out as faulty.
        is_complete: Whether the file could be read to its end.
        lists_usages: Whether it has usages that were picked out of a text which it lacks.
    """

    records: int = 0
    usages: int = 0
    illegible: int = 0
    skipped: int = 0
    is_complete: bool = False
    lists_usages: bool = False

    def check_legible(self, text: str, spans: tuple[Span, ...]) -> None:
        """Count a usage if it is illegible."""
        start = spans[0][0]
        end = spans[-1][1]
        # The first test spares nearly all usages the slower second one.
        if not (text[start].isalnum() or _LEGIBLE.search(text, start, end)):
            self.illegible += 1

    def finish(self, skipped: int) -> None:
        """Note that the file was read to its end, and how many records were skipped on the way."""
        self.skipped += skipped
        self.is_complete = True

    @property
    def usable(self) -> int:
        """The number of usages that can get a vector."""
        return max(0, self.usages - self.illegible)

    @property
    def is_barren(self) -> bool:
        """Whether the file is sound, and simply holds nothing that was asked for."""
        return self.is_complete and not (self.usages or self.skipped)
