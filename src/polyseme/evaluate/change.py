"""Semantic change, scored against graded and binary gold."""

from collections.abc import Sequence
from pathlib import Path

from polyseme.errors import InputError, listing
from polyseme.evaluate.change_gold import read_change_gold
from polyseme.evaluate.measures import roc_auc, spearman
from polyseme.evaluate.settings import score_row
from polyseme.query.backend import average_pairwise_distance
from polyseme.query.change import paired_vectors, split_by_period
from polyseme.query.periods import find_period
from polyseme.results import Evaluation
from polyseme.store.space import Space
from polyseme.types import Metric

_FEWEST_WORDS = 3


def evaluate_change(
    spaces: Sequence[Space],
    metrics: Sequence[Metric],
    gold_path: Path,
    between: tuple[str, str],
    allow_missing: bool,
) -> Evaluation:
    snapshot = spaces[0].snapshot
    periods = [find_period(snapshot, name) for name in between]
    gold = read_change_gold(gold_path, (periods[0].value, periods[1].value))
    gold_word = {stored: w for w in gold.graded if (stored := snapshot.vocabulary.find(w))}
    split = [s for s in split_by_period(snapshot, sorted(gold_word), periods) if s.least]
    words = [gold_word[sides.word] for sides in split]

    notes = []
    if missing := sorted(gold.graded.keys() - set(words)):
        notes.append(
            f"{len(missing)} of {len(gold.graded)} gold words lack usages in one period or both: "
            f"{listing(missing)}."
        )
        if not allow_missing:
            raise InputError(f"{notes[0]} Index them, or score the rest with --allow-missing.")
    if len(words) < _FEWEST_WORDS:
        raise InputError(
            f"A ranking needs {_FEWEST_WORDS} gold words with usages, not {len(words)}."
        )

    graded = [gold.graded[word] for word in words]
    binary = [bool(gold.binary.get(word)) for word in words]
    rows = []
    for metric in metrics:
        for space in spaces:
            pairs = paired_vectors(space, split)
            scores = [average_pairwise_distance(a, b, metric) for _, a, b in pairs]
            rows.append(
                score_row(space, metric, spearman(scores, graded), auc=roc_auc(scores, binary))
            )
    return Evaluation(
        task="change", measure="spearman", items=len(words), notes=tuple(notes), rows=tuple(rows)
    )
