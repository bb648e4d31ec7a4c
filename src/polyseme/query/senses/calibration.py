"""What a model's cosines mean. Each model spreads the usages of a word on a scale of its own."""

from typing import NamedTuple

import numpy as np

from polyseme.encoder.models.shipped import full_name
from polyseme.store.space import VectorSpace
from polyseme.types import Doubles, Vectors


class Calibration(NamedTuple):
    """A model's scale in its sense axes, as `scripts/calibrate.py` fits it.

    Attributes:
        midpoint: The score for a definition at which a usage's fit is one half.
        slope: That of the fit's log-odds.
        sharpness: The log-odds between two senses whose scores are 1 apart.
        cut: The cosine distance up to which usages are linked into one sense.
    """

    midpoint: float
    slope: float
    sharpness: float
    cut: float

    def fits(self, scores: Doubles | Vectors) -> Doubles:
        """Return the fit of each score."""
        return np.asarray(1 / (1 + np.exp(-self.slope * (scores - self.midpoint))))


CALIBRATIONS = {
    "google-bert/bert-base-uncased": Calibration(0.35, 5.3, 12.6, 0.45),
    "FacebookAI/xlm-roberta-base": Calibration(0.12, 2.7, 6.7, 0.45),
    "polyseme:fast-en-1": Calibration(0.54, 8.1, 13.0, 0.35),
    "polyseme:accurate-en-2": Calibration(0.48, 8.9, 12.4, 0.45),
    "polyseme:fast-multilingual-1": Calibration(0.23, 2.9, 6.4, 0.35),
    "polyseme:accurate-multilingual-1": Calibration(0.24, 3.5, 7.4, 0.45),
    "polyseme:large-1": Calibration(0.39, 4.9, 7.6, 0.4),
}
_OF_ANY_OTHER = Calibration(0.37, 5.8, 9.8, 0.45)  # amid the tuned models


def calibration_of(space: VectorSpace) -> Calibration:
    """Return the calibration of the model that made a store's vectors."""
    return CALIBRATIONS.get(full_name(space.snapshot.manifest.encoder.model), _OF_ANY_OTHER)
