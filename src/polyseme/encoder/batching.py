"""Small requests from many threads, encoded together."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextvars import Context, copy_context
from dataclasses import dataclass, field

from polyseme.encoder.base import Encoded, Encoder
from polyseme.runtime.supervision import Cancelled, is_cancelled
from polyseme.types import Target


@dataclass(frozen=True)
class _Request:
    encoder: Encoder
    targets: Sequence[Target]
    answer: Future[Encoded] = field(default_factory=Future)
    context: Context = field(default_factory=copy_context)  # says whether it is still wanted


class Batcher:
    """The thread that gets the model takes along all who are waiting, so nobody idles."""

    def __init__(self) -> None:
        self._waiting: list[_Request] = []
        self._queueing, self._running = threading.Lock(), threading.Lock()

    def encode(self, encoder: Encoder, targets: Sequence[Target]) -> Encoded:
        request = _Request(encoder, targets)
        with self._queueing:
            self._waiting.append(request)
        with self._running:
            if not request.answer.done():
                with self._queueing:
                    batch = [other for other in self._waiting if other.encoder is encoder]
                    self._waiting = [o for o in self._waiting if o.encoder is not encoder]
                _answer(encoder, batch)
        return request.answer.result()


def _answer(encoder: Encoder, batch: list[_Request]) -> None:
    def stop_if_abandoned(_: int = 0) -> None:
        if all(request.context.run(is_cancelled) for request in batch):
            raise Cancelled

    for request in batch:
        if request.context.run(is_cancelled):
            request.answer.set_exception(Cancelled())
    batch = [request for request in batch if not request.answer.done()]
    targets = [target for request in batch for target in request.targets]
    try:
        stop_if_abandoned()
        vectors, found = encoder.encode(targets, stop_if_abandoned)
    except BaseException as error:
        for request in batch:
            request.answer.set_exception(error)
        return
    for request in batch:
        count = len(request.targets)
        request.answer.set_result(Encoded(vectors[:count], found[:count]))
        vectors, found = vectors[count:], found[count:]
