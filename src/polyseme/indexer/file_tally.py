"""Counting what one input file gave."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from polyseme.readers.records import Items
from polyseme.types import Span

# A file saved in the wrong encoding has U+FFFD for its letters, and tokenizers drop all of these.
_LEGIBLE = regex.compile(r"[^\p{C}\p{M}\p{Z}\ufffd]")
_RECORDS_PER_HEARTBEAT = 1000


@dataclass
class FileTally:
    """What reading one file gave.

    Attributes:
        records: Its rows or sentences, good and bad.
        usages: The usages that went into the plan, and were not skipped later.
        illegible: Those of `usages` in which an encoder will find nothing.
        skipped: The records and usages that were left out as faulty.
        is_complete: Whether the file could be read to its end.
    """

    records: int = 0
    usages: int = 0
    illegible: int = 0
    skipped: int = 0
    is_complete: bool = False

    def count_records(self, items: Items, heartbeat: Callable[[], None]) -> Items:
        """Pass `items` on while counting them, and call `heartbeat` now and then."""
        for item in items:
            self.records += 1
            if self.records % _RECORDS_PER_HEARTBEAT == 0:
                heartbeat()
            yield item

    def accept(self, text: str, spans: tuple[Span, ...]) -> None:
        """Count a usage that goes into the plan."""
        self.usages += 1
        start = spans[0][0]
        end = spans[-1][1]
        # The first test spares nearly all usages the slower second one.
        if not (text[start].isalnum() or _LEGIBLE.search(text, start, end)):
            self.illegible += 1

    def reject(self) -> None:
        """Count a usage of the plan as skipped after all, as for its id."""
        self.usages -= 1
        self.skipped += 1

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
