"""A word's usages on their first two principal axes."""

from collections.abc import Mapping

import numpy as np

from polyseme.history.explain import sense_names
from polyseme.history.usages import History
from polyseme.query.backend import normalise_if_cosine
from polyseme.query.senses.clusters import FEWEST_TO_CLUSTER
from polyseme.query.senses.grouping import WordSenses
from polyseme.results.base import fields_of_usage
from polyseme.results.usage_map import MapPoint, UsageMap
from polyseme.types import Doubles, Vectors

_MOST_POINTS = 2000


def map_usages(history: History, grouped: WordSenses, names: Mapping[int, str]) -> UsageMap:
    """Place the usages that a word has in some periods. `names` rename senses by their numbers."""
    sample = history.sample
    points = []
    variance_kept = None
    if len(sample.rows) >= FEWEST_TO_CLUSTER:
        rng = np.random.default_rng(history.seed)
        drawn = np.sort(rng.permutation(len(sample.rows))[:_MOST_POINTS])
        places = grouped.places_of(sample.rows[drawn])
        vectors = normalise_if_cosine(grouped.usages.vectors_at(places), history.metric)
        coordinates, variance_kept = _on_two_axes(vectors)
        shown_names = sense_names(grouped, names)
        usages = history.space.snapshot.usages(sample.rows[drawn])
        for usage, (x, y), period, sense in zip(
            usages, coordinates.tolist(), sample.cells[drawn], grouped.indices[places], strict=True
        ):
            point = MapPoint(
                **fields_of_usage(usage),
                x=x,
                y=y,
                period=history.periods[period].name,
                sense_name=shown_names[sense],
                sense_number=grouped.senses[sense].number,
            )
            points.append(point)
    return UsageMap(
        rows=tuple(points),
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        status="ok" if points else "not enough data",
        periods=tuple(period.name for period in history.periods),
        total=len(sample.rows),
        variance_kept=variance_kept,
    )


def _on_two_axes(vectors: Vectors) -> tuple[Doubles, float | None]:
    """Return each vector's two coordinates, and the share of the variance that those have."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    centred = np.pad(centred, [(0, 0), (0, 1)])  # so that a view of one axis has a second
    variances, axes = np.linalg.eigh(centred.T @ centred)
    coordinates = centred @ axes[:, :-3:-1]
    # An axis may point either way. Its longer tail goes right or up, on any machine.
    coordinates *= np.where((coordinates**3).sum(axis=0) < 0, -1, 1)
    total = variances.sum()
    return coordinates, float(variances[-2:].sum() / total) if total > 0 else None
