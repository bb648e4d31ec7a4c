"""Text and spans in, vectors out. torch is imported only when a model is loaded."""

from polyseme.encoder.base import NO_PIECES, Encoded, Encoder
from polyseme.encoder.factory import load_encoder

__all__ = ["NO_PIECES", "Encoded", "Encoder", "load_encoder"]
