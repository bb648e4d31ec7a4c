"""The paired percentile bootstrap, which says how far a view's score may lie from that of `full`.

A task's items are drawn with replacement many times. Both views are scored on each resample, and
the middle 95% of the differences is the interval.
"""

import numpy as np

from polyseme.evaluate.tasks.base import Task
from polyseme.results.evaluation import RESAMPLES
from polyseme.types import Doubles

_RESAMPLES_AT_ONCE = 50  # bounds the memory
_PERCENTILES = (2.5, 97.5)


def resampled_scores(task: Task, values: Doubles) -> Doubles:
    """Return the task's measure on each resample, in an array of shape (RESAMPLES,).

    The seed is fixed, so every view gets the same resamples. That is what pairs them.
    """
    rng = np.random.default_rng(0)
    items = task.info.items
    scores = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        resamples = rng.integers(items, size=(_RESAMPLES_AT_ONCE, items))
        scores.append(task.score(values, resamples))
    return np.concatenate(scores)


def percentile_interval(differences: Doubles) -> tuple[float, float] | None:
    """Return the range of the middle 95% of the differences, or None if most are undefined."""
    usable = differences[~np.isnan(differences)]
    if len(usable) < len(differences) / 2:
        return None
    low, high = np.percentile(usable, _PERCENTILES)
    return float(low), float(high)
