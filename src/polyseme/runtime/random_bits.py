"""Random draws that depend on what is drawn, and not on its order or on the worker."""

import numpy as np
from numpy.typing import NDArray

from polyseme.types import Rows


def mixed(drawn: NDArray[np.uint64], numbers: Rows) -> NDArray[np.uint64]:
    """Stir numbers into random bits, with the finaliser of the generator SplitMix64."""
    bits = drawn + (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
