"""The measures. Each works along the last axis, for the bootstrap, and is NaN where undefined."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.types import Doubles, Mask


def f1(correct: NDArray[Any], answered: NDArray[Any]) -> Doubles:
    """As the official WSD scorer has it: no answer lowers only recall."""
    return _ratio(2 * correct.sum(axis=-1), answered.sum(axis=-1) + correct.shape[-1])


def spearman(scores: Doubles, gold: Doubles) -> Doubles:
    middle = (scores.shape[-1] + 1) / 2
    x, y = _ranks(scores) - middle, _ranks(gold) - middle
    return _ratio((x * y).sum(axis=-1), np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))


def roc_auc(scores: Doubles, gold: Mask) -> Doubles:
    positives = gold.sum(axis=-1)
    wins = (_ranks(scores) * gold).sum(axis=-1) - positives * (positives + 1) / 2
    return _ratio(wins, positives * (gold.shape[-1] - positives))


def best_threshold(distances: Doubles, same: Mask) -> float:
    """The distance that best parts `same` pairs (at or below it) from the others."""
    values = np.unique(distances)
    cuts = np.concatenate([values[:1] - 1, (values[:-1] + values[1:]) / 2, values[-1:]])
    below_same = np.searchsorted(np.sort(distances[same]), cuts, side="right")
    below_other = np.searchsorted(np.sort(distances[~same]), cuts, side="right")
    return float(cuts[np.argmax(below_same - below_other)])


def defined(value: float | Doubles) -> float | None:
    return None if np.isnan(value) else float(value)


def _ranks(values: Doubles) -> Doubles:
    from scipy.stats import rankdata  # a second to import, which queries should not pay

    return np.asarray(rankdata(values, axis=-1))


def _ratio(above: Any, below: Any) -> Doubles:
    return np.asarray(above / np.where(below > 0, below, np.nan))
