"""What every encoder offers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from polyseme.types import EncoderSpec, Mask, Target, Vectors

NO_PIECES = "the model's tokenizer drops the whole target"


class Encoded(NamedTuple):
    """The vectors of some targets, in the targets' order."""

    vectors: Vectors  # (targets, axes)
    found: Mask  # False where a target has no word pieces; its vector is then meaningless


class Encoder(Protocol):
    """A loaded model, which gives each target a vector."""

    spec: EncoderSpec  # with the precision that the store records, never "auto"

    def encode(
        self, targets: Sequence[Target], advance: Callable[[int], None] | None = None
    ) -> Encoded:
        """Return a vector for each target, and call `advance` with each batch's count of them."""
