"""A word's change over many periods."""

from dataclasses import replace

import numpy as np

from polyseme.history.usages import History
from polyseme.query.change.jackknife import jackknife_interval
from polyseme.query.change.measures import FEWEST_USAGES, compare_groups
from polyseme.query.change.significance import PermutationTest, least_p, sequential_p_and_q
from polyseme.results.history import Bin, ChangePoint, Timeline
from polyseme.types import Mask, Measure, Permute, Rows


def trace(history: History, measure: Measure, min_count: int, permute: Permute) -> Timeline:
    sample, vectors, metric = history.sample, history.vectors, history.metric
    counts, starts = sample.counts[0], sample.starts_document | (permute == "usages")
    usable = np.flatnonzero(counts >= max(min_count, FEWEST_USAGES))
    usable = usable if len(usable) > 1 else usable[:0]
    comparison = compare_groups(vectors, sample.counts, metric, measure)
    scores = comparison.scores[0]
    np.fill_diagonal(scores, comparison.within[0] if measure == "apd" else 0)

    documents = sample.document_counts[0].tolist()
    rows = [
        Bin(period=name, n=n, documents=count, status="not enough data")
        for name, n, count in zip(history.periods, counts.tolist(), documents, strict=True)
    ]
    for place, number in enumerate(usable.tolist()):
        first = int(usable[0])
        within = float(comparison.within[0, number])
        row = replace(rows[number], status="ok", score=float(scores[first, number]), within=within)
        if place:
            both = np.r_[sample.span(0, first), sample.span(0, number)]
            low, high = jackknife_interval(
                vectors[both], counts[first], starts[both], metric, measure
            )
            row = replace(row, low=low, high=high, step=float(scores[usable[place - 1], number]))
        rows[number] = row
    is_usable = [row.status == "ok" for row in rows]
    return Timeline(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=metric,
        measure=measure,
        status="ok" if len(usable) else "not enough data",
        undated=history.undated,
        rows=tuple(rows),
        distances=tuple(
            tuple(score if a and b else None for score, b in zip(line, is_usable, strict=True))
            for line, a in zip(scores.tolist(), is_usable, strict=True)
        ),
        change_point=_change_point(history, usable, starts) if len(usable) else None,
    )


def _change_point(history: History, usable: Rows, starts: Mask) -> ChangePoint:
    """The boundary that best parts the usages. Its p allows for having picked the best."""
    sample, seed = history.sample, [history.seed]
    kept = np.isin(sample.cells, usable)
    documents = PermutationTest.of(
        history.vectors[kept], sample.counts[0, usable], starts[kept], seed
    )
    cut = int(documents.separations().argmax())
    p, _ = sequential_p_and_q(1, lambda _, draws: [documents.count_exceedances(draws, seed)])
    before, after = (history.periods[number] for number in usable[cut : cut + 2])
    earlier = int(documents.cuts[cut])
    least = least_p(earlier, len(documents.counts) - earlier)
    return ChangePoint(before=before, after=after, p=float(p[0]), least_p=least)
