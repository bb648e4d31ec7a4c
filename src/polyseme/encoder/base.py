"""What every encoder offers, and how small requests from many threads are encoded together."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import listing, option
from polyseme.runtime.supervision import Cancelled, is_cancelled
from polyseme.text.formatting import counted
from polyseme.types import EncoderSpec, Mask, Target, Vectors

NO_PIECES = "the model's tokenizer drops the whole target"


class Encoded:
    """The vectors of some targets, in the targets' order. It unpacks as `vectors, found`.

    Attributes:
        vectors: Of shape (targets, axes).
        found: False where a target has no word pieces. Its vector is then meaningless.
        unknown: True where all of a target is the unknown piece. Its vector is then that of any
            other such word in the same place.
    """

    def __init__(self, vectors: Vectors, found: Mask, unknown: Mask | None = None) -> None:
        self.vectors = vectors
        self.found = found
        self.unknown = np.zeros_like(found) if unknown is None else unknown

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.vectors, self.found))

    def part(self, rows: slice) -> "Encoded":
        """Return the result for some of the targets."""
        return Encoded(self.vectors[rows], self.found[rows], self.unknown[rows])


class Encoder(Protocol):
    """A loaded model, which gives each target a vector."""

    spec: EncoderSpec  # with the precision that the store records, never "auto"

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        """Return a vector for each target, and call `advance` with each batch's count of them."""


def unknown_targets_warning(count: int, examples: Iterable[str]) -> str:
    """Return what to tell a user about the targets that are `Encoded.unknown`."""
    return (
        f"The model does not know the target of {counted(count, 'usage')} "
        f"({listing(map(repr, dict.fromkeys(examples)))}). It reads all such words as the same "
        "unknown piece, so their vectors tell only of the context. Index into a new store with a "
        f"{option('language')} or a {option('model')} that suits the text."
    )


@dataclass(frozen=True)
class _Request:
    """One thread's targets, and the place for their vectors."""

    encoder: Encoder
    targets: Sequence[Target]
    answer: Future[Encoded] = field(default_factory=Future)
    context: Context = field(default_factory=copy_context)

    def is_abandoned(self) -> bool:
        """Tell whether the work of the thread that asked has been cancelled."""
        return self.context.run(is_cancelled)


class Batcher:
    """A queue for the model. The thread whose turn comes also encodes for all that are waiting."""

    def __init__(self) -> None:
        self._queue: list[_Request] = []
        self._queue_lock = threading.Lock()
        self._model_lock = threading.Lock()

    def encode(self, encoder: Encoder, targets: Sequence[Target]) -> Encoded:
        """Return the vectors of `targets`, which this thread or another one computes."""
        request = _Request(encoder, targets)
        with self._queue_lock:
            self._queue.append(request)
        with self._model_lock:
            if not request.answer.done():
                _answer_together(encoder, self._take_requests_for(encoder))
        return request.answer.result()

    def _take_requests_for(self, encoder: Encoder) -> list[_Request]:
        with self._queue_lock:
            taken = [request for request in self._queue if request.encoder is encoder]
            self._queue = [request for request in self._queue if request.encoder is not encoder]
        return taken


def _answer_together(encoder: Encoder, requests: list[_Request]) -> None:
    """Encode the requests in one call, and give each its own vectors or else the error."""
    wanted = []
    for request in requests:
        if request.is_abandoned():
            request.answer.set_exception(Cancelled())
        else:
            wanted.append(request)

    def stop_if_all_abandoned(_targets_done: int = 0) -> None:
        if all(request.is_abandoned() for request in wanted):
            raise Cancelled

    targets = [target for request in wanted for target in request.targets]
    try:
        stop_if_all_abandoned()
        encoded = encoder.encode(targets, stop_if_all_abandoned)
    except BaseException as error:  # even after Ctrl-C, no thread may be left waiting
        for request in wanted:
            request.answer.set_exception(error)
        return

    start = 0
    for request in wanted:
        end = start + len(request.targets)
        request.answer.set_result(encoded.part(slice(start, end)))
        start = end
