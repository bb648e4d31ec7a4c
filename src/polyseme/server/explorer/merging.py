"""Senses that a reader has given one name, shown as one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from polyseme.api.history_results import Explanation
from polyseme.results.history import Cluster


def by_name(senses: Iterable[Cluster]) -> list[list[Cluster]]:
    """Gather the senses that share a name, in the order of their numbers."""
    namesakes = defaultdict(list)
    for sense in senses:
        namesakes[sense.sense].append(sense)
    return list(namesakes.values())


def merged(explanation: Explanation) -> Explanation:
    """Return one row for each name. It has the number and the typical lines of its largest part."""
    return replace(explanation, rows=tuple(map(_as_one, by_name(explanation))))


def _as_one(parts: Sequence[Cluster]) -> Cluster:
    largest = parts[0]
    if len(parts) == 1:
        return largest
    oldest = min(parts, key=lambda part: _date_order(part.first_seen))
    earliest = [usage for part in parts for usage in part.earliest]
    earliest.sort(key=lambda usage: _date_order(usage.date))
    return replace(
        largest,
        n=sum(part.n for part in parts),
        counts=tuple(map(sum, zip(*(part.counts for part in parts), strict=True))),
        shares=_sums(part.shares for part in parts),
        per_million=_sums(part.per_million for part in parts),
        labelled=sum(part.labelled for part in parts),
        tagged=sum(part.tagged for part in parts),
        is_candidate=all(part.is_candidate for part in parts),
        earliest=tuple(earliest[: max(len(part.earliest) for part in parts)]),
        first_seen=oldest.first_seen,
        doubtful=oldest.doubtful,
        n_doubtful=oldest.n_doubtful,
    )


def _date_order(date: str | None) -> tuple[bool, str]:
    """Put the undated last."""
    return date is None, date or ""


def _sums(figures: Iterable[Sequence[float | None]]) -> tuple[float | None, ...]:
    """Add the parts' figures period by period. A period has none for any part, or for all."""
    return tuple(
        None if None in of_period else sum(of_period) for of_period in zip(*figures, strict=True)
    )
