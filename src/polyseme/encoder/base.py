"""What every encoder offers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from polyseme.errors.wording import listing, option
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


def unknown_targets_warning(count: int, examples: Iterable[str]) -> str:
    """Return what to tell a user about the targets that are `Encoded.unknown`."""
    return (
        f"The model does not know the target of {counted(count, 'usage')} "
        f"({listing(map(repr, dict.fromkeys(examples)))}). It reads all such words as the same "
        "unknown piece, so their vectors tell only of the context. Index into a new store with a "
        f"{option('language')} or a {option('model')} that suits the text."
    )


class Encoder(Protocol):
    """A loaded model, which gives each target a vector."""

    spec: EncoderSpec  # with the precision that the store records, never "auto"

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        """Return a vector for each target, and call `advance` with each batch's count of them."""
