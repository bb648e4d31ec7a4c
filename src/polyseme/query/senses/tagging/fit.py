"""A guess's fit: the chance that a usage is in one of the known senses at all.

It is a logistic function of the best sense's score. `scripts/calibrate_fit.py` gives the figures.
"""

from typing import NamedTuple

import numpy as np

from polyseme.types import Doubles, EncoderSpec


class Calibration(NamedTuple):
    """The score at which the fit is one half, and the slope of its log-odds."""

    midpoint: float
    slope: float

    def fit(self, scores: Doubles) -> Doubles:
        """Return the fit of each score."""
        return np.asarray(1 / (1 + np.exp(-self.slope * (scores - self.midpoint))))


_BY_MODEL: dict[str, Calibration] = {}
_OF_OTHER_MODELS = Calibration(0.54, 12)


def calibration_of(encoder: EncoderSpec) -> Calibration:
    """Return the calibration for a model, which for a user's own is the mean of ours."""
    return _BY_MODEL.get(encoder.model, _OF_OTHER_MODELS)
