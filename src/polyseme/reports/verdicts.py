"""What a change point allows one to say, in the words of both the pages and the terminal."""

from polyseme.results.history import ChangePoint
from polyseme.types import SIGNIFICANCE_LEVEL


def is_significant(point: ChangePoint) -> bool:
    """Say whether the break is sharper than chance would make it."""
    return point.p < SIGNIFICANCE_LEVEL


def change_point_claim(point: ChangePoint) -> str:
    """Return the start of a sentence that goes on "between one period and the next"."""
    if point.least_p >= SIGNIFICANCE_LEVEL:
        return "There are too few documents to test for a change. The sharpest break is"
    if not is_significant(point):
        return "No change stands out. The sharpest break is"
    return "The likeliest change is"
