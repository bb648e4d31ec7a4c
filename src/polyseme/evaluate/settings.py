"""The views and metrics that an evaluation scores."""

from collections.abc import Sequence

from polyseme.results import Score
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space
from polyseme.types import Metric


def spaces_to_score(snapshot: Snapshot, views: Sequence[str] | None) -> list[Space]:
    """`full` first, then the named views or every saved one."""
    names = [view.name for view in snapshot.manifest.views] if views is None else views
    return [Space(snapshot, name) for name in dict.fromkeys([FULL, *names])]


def score_row(space: Space, metric: Metric, score: float | None, **others: float | None) -> Score:
    return Score(
        view=space.spec.name,
        axes=space.spec.axes,
        bytes_per_vector=space.spec.bytes_per_vector,
        metric=metric,
        score=score,
        fitted_on=space.spec.fitted_on,
        **others,
    )
