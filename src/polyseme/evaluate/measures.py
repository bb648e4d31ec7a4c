"""The measures, each None where it is undefined."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.stats import rankdata


def precision_recall_f1(
    answers: Sequence[str | None], gold: Sequence[Collection[str]]
) -> tuple[float, float, float]:
    """As the official WSD scorer: any gold key counts, and no answer lowers only recall."""
    correct = sum(answer in keys for answer, keys in zip(answers, gold, strict=True))
    answered = sum(answer is not None for answer in answers)
    return correct / max(1, answered), correct / len(gold), 2 * correct / (answered + len(gold))


def spearman(scores: Sequence[float], gold: Sequence[float]) -> float | None:
    if len(set(scores)) < 2 or len(set(gold)) < 2:
        return None
    return float(np.corrcoef(rankdata(scores), rankdata(gold))[0, 1])


def roc_auc(scores: Sequence[float], gold: Sequence[bool]) -> float | None:
    positives, negatives = sum(gold), len(gold) - sum(gold)
    if not positives or not negatives:
        return None
    rank_sum = rankdata(scores)[np.array(gold)].sum()
    return float((rank_sum - positives * (positives + 1) / 2) / (positives * negatives))
