"""Running windows in batches, in whatever memory is free."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

from polyseme.encoder.hardware.memory import is_out_of_memory
from polyseme.encoder.windows import Window
from polyseme.errors import ModelError
from polyseme.errors.wording import option

Output = TypeVar("Output")


def batch_by_length(windows: list[Window], budget: int) -> Iterator[list[Window]]:
    """Yield batches of like length, the longest first, of at most `budget` pieces with padding."""
    batch: list[Window] = []
    for window in sorted(windows, key=lambda window: -len(window.ids)):
        if batch and (len(batch) + 1) * _padded_length(batch) > budget:
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch


def run_batches(
    windows: list[Window], budget: int, run: Callable[[list[Window]], Output]
) -> Iterator[tuple[list[Window], Output]]:
    """Run batches of up to `budget` pieces, and halve them whenever memory runs out.

    The next call starts from the whole budget again, since memory may have been freed by then.
    """
    waiting = deque(batch_by_length(windows, budget))
    while waiting:
        batch = waiting.popleft()
        try:
            output = run(batch)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise ModelError(
                    "There is too little free memory for one sentence. Close other programs, or "
                    f"on a GPU use {option('device', 'cpu')}."
                ) from error
            remaining = list(chain(batch, *waiting))
            smaller_budget = len(batch) * _padded_length(batch) // 2
            waiting = deque(batch_by_length(remaining, smaller_budget))
        else:
            yield batch, output


def _padded_length(batch: list[Window]) -> int:
    """Return the length of the longest window, which is the first."""
    return len(batch[0].ids)
