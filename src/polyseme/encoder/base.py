"""What every encoder offers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from polyseme.types import EncoderSpec, Mask, Target, Vectors

NO_PIECES = "the model's tokenizer drops the whole target"


class Encoded(NamedTuple):
    vectors: Vectors
    found: Mask  # False where a target has no word pieces; its vector is then meaningless


class Encoder(Protocol):
    spec: EncoderSpec  # with the precision that the store records, never "auto"

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        """One vector a target. `advance` hears how many targets each batch finished."""
