"""Running batches in whatever memory is free."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

import torch

from polyseme.encoder.windows import Window, batch_by_length
from polyseme.errors import ModelError

Output = TypeVar("Output")

# Only torch's own GPU allocator raises OutOfMemoryError. These are the words of CUDA's context,
# of cuBLAS and cuDNN, and of the CPU's allocator on Unix and on Windows.
_SIGNS = ("out of memory", "_ALLOC_FAILED", "can't allocate memory", "not enough memory")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _SIGNS)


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
                    "on a GPU use --device cpu."
                ) from error
            half = len(batch) * len(batch[0].ids) // 2
            waiting = deque(batch_by_length([*chain(batch, *waiting)], half))
        else:
            yield batch, output
