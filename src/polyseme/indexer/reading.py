"""How the reading of one file went."""

from dataclasses import dataclass

import regex

from polyseme.readers.records import Items
from polyseme.types import Span

# A file saved in the wrong encoding has U+FFFD for its letters, and tokenizers drop all of these.
_LEGIBLE = regex.compile(r"[^\p{C}\p{M}\p{Z}\ufffd]")


@dataclass
class Reading:
    records: int = 0  # rows or sentences, good and bad
    usages: int = 0
    illegible: int = 0  # usages in which an encoder will find nothing
    skipped: int = 0
    is_complete: bool = False

    def counting(self, items: Items) -> Items:
        for item in items:
            self.records += 1
            yield item

    def accept(self, text: str, spans: tuple[Span, ...]) -> None:
        """Count a usage that goes into the plan."""
        self.usages += 1
        start = spans[0][0]
        if not (text[start].isalnum() or _LEGIBLE.search(text, start, spans[-1][1])):
            self.illegible += 1

    def reject(self) -> None:
        """Count a usage of the plan as skipped after all, as for its id."""
        self.usages -= 1
        self.skipped += 1

    def finish(self, skipped: int) -> None:
        self.skipped += skipped
        self.is_complete = True

    @property
    def usable(self) -> int:
        return max(0, self.usages - self.illegible)

    @property
    def is_barren(self) -> bool:
        """Whether the file is sound, and simply holds nothing that was asked for."""
        return self.is_complete and not (self.usages or self.skipped)

    @property
    def can_replace(self) -> bool:
        """Whether more of the file will be stored than lost, both in usages and in records."""
        lost = self.skipped + self.illegible
        return self.usable > lost and 2 * lost < self.records
