"""A guess's fit: the chance that a usage is in one of the known senses at all.

It is a logistic function of the best sense's score. `scripts/calibrate_fit.py` gives the figures.
"""

from typing import NamedTuple

import numpy as np

from polyseme.encoder.models.names import full_name
from polyseme.types import Doubles, EncoderSpec


class Calibration(NamedTuple):
    """The score at which the fit is one half, and the slope of its log-odds."""

    midpoint: float
    slope: float

    def fit(self, scores: Doubles) -> Doubles:
        """Return the fit of each score."""
        return np.asarray(1 / (1 + np.exp(-self.slope * (scores - self.midpoint))))


_BY_MODEL = {
    "google-bert/bert-base-uncased": Calibration(0.45, 7.4),
    "FacebookAI/xlm-roberta-base": Calibration(0.39, 5.6),
    "polyseme:fast-en-1": Calibration(0.59, 9.8),
    "polyseme:accurate-en-2": Calibration(0.53, 9.9),
    "polyseme:fast-multilingual-1": Calibration(0.51, 6.9),
    "polyseme:accurate-multilingual-1": Calibration(0.47, 7.8),
}
_OF_OTHER_MODELS = Calibration(0.53, 8.6)


def calibration_of(encoder: EncoderSpec) -> Calibration:
    """Return the calibration for a model, or for any other the mean of the tuned ones'."""
    return _BY_MODEL.get(full_name(encoder.model), _OF_OTHER_MODELS)
