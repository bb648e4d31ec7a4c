"""A word's history as users get it: the data, with methods that save it.

Pages and charts are imported when one is needed, since Jinja and matplotlib are slow to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

from polyseme.files import as_path
from polyseme.query.history.explain import ClusterMembers
from polyseme.reports.files import write_usages
from polyseme.results import history as data
from polyseme.results import history as map_data
from polyseme.types import Colouring, PathLike, Usage

if TYPE_CHECKING:
    from polyseme.reports.charts import Chart


class Timeline(data.Timeline):
    """A word's change over many periods, which can be saved as a page.

    `polyseme.results.history.Timeline` describes its attributes.
    """

    @classmethod
    def of(cls, result: data.Timeline) -> Self:
        """Give a plain timeline its method for saving."""
        return cls(**_fields_of(result))

    def save_page(self, path: PathLike) -> None:
        """Write the timeline as one HTML file that needs nothing else.

        Args:
            path: The file to write.

        Raises:
            InputError: If `path` can't be written, or its name promises another format.
        """
        from polyseme.reports.pages import write_timeline_page

        write_timeline_page(as_path(path), self)

    def figure(self, *, heat_map: bool = False) -> "Chart":
        """Draw each period's score, with its 95% band and any significant change point.

        Args:
            heat_map: Draw the score between every two periods instead.

        Returns:
            A matplotlib figure, which a notebook shows.

        Raises:
            InputError: If there is not enough data.
        """
        from polyseme.reports import charts

        return charts.heat_map(self) if heat_map else charts.scores_chart(self)

    def save_figure(self, path: PathLike, *, heat_map: bool = False) -> None:
        """Write the `figure` for a paper.

        Args:
            path: The file to write, whose name ends in .pdf, .svg or .png.
            heat_map: Draw the score between every two periods instead.

        Raises:
            InputError: If there is not enough data, or `path` has another ending or can't be
                written.
        """
        _save(path, self.figure(heat_map=heat_map))


@dataclass(frozen=True, kw_only=True)
class Explanation(data.Explanation):
    """A word's senses in each period, which can be saved as a page or as labelled usages.

    `polyseme.results.history.Explanation` describes its attributes.
    """

    _members: ClusterMembers = field(repr=False, compare=False)

    @classmethod
    def of(cls, result: data.Explanation, members: ClusterMembers) -> Self:
        """Give a plain explanation its methods for saving."""
        return cls(**_fields_of(result), _members=members)

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`, which leaves out the clusters' members."""
        shared = {each.name: getattr(self, each.name) for each in fields(data.Explanation)}
        return data.Explanation(**shared).to_dict()

    def save_page(self, path: PathLike) -> None:
        """Write the senses as one HTML file that needs nothing else.

        Args:
            path: The file to write.

        Raises:
            InputError: If `path` can't be written, or its name promises another format.
        """
        from polyseme.reports.pages import write_senses_page

        write_senses_page(as_path(path), self)

    def figure(self) -> "Chart":
        """Draw each sense's share of each period.

        Returns:
            A matplotlib figure, which a notebook shows.

        Raises:
            InputError: If there is not enough data.
        """
        from polyseme.reports.charts import shares_chart

        return shares_chart(self, self.periods, self.rows)

    def save_figure(self, path: PathLike) -> None:
        """Write the `figure` for a paper.

        Args:
            path: The file to write, whose name ends in .pdf, .svg or .png.

        Raises:
            InputError: If there is not enough data, or `path` has another ending or can't be
                written.
        """
        _save(path, self.figure())

    def save_usages(self, path: PathLike) -> int:
        """Write every clustered usage with its sense, for `Store.label` or `Store.index`.

        The usages are read from the store, so it must still hold them.

        Args:
            path: The file to write, whose name ends in .csv or .jsonl.

        Returns:
            The number of usages written.

        Raises:
            InputError: If there are no clusters, or `path` has another ending or can't be written.
            StoreError: If the store no longer holds the usages as they were clustered.
        """
        return write_usages(as_path(path), self.rows, self._members)


class UsageMap(map_data.UsageMap):
    """A word's usages in a plane, which can be drawn.

    `polyseme.results.usage_map.UsageMap` describes its attributes.
    """

    @classmethod
    def of(cls, result: map_data.UsageMap) -> Self:
        """Give a plain map its methods for drawing."""
        return cls(**_fields_of(result))

    def figure(self, *, colour: Colouring = "sense") -> "Chart":
        """Draw a dot for each usage.

        Args:
            colour: Whether the colours stand for each usage's `sense` or its `period`.

        Returns:
            A matplotlib figure, which a notebook shows.

        Raises:
            InputError: If there is not enough data.
        """
        from polyseme.reports.charts import map_chart

        return map_chart(self, colour)

    def save_figure(self, path: PathLike, *, colour: Colouring = "sense") -> None:
        """Write the `figure` for a paper.

        Args:
            path: The file to write, whose name ends in .pdf, .svg or .png.
            colour: Whether the colours stand for each usage's `sense` or its `period`.

        Raises:
            InputError: If there is not enough data, or `path` has another ending or can't be
                written.
        """
        _save(path, self.figure(colour=colour))


def label_for(explanation: Explanation, name: str) -> str:
    """Return the stored label or tag that is shown as `name`, or else that name."""
    return explanation._members.labels.get(name, name)


def commonest_cluster(explanation: Explanation, usages: Sequence[Usage]) -> data.Cluster | None:
    """Return the cluster that holds most of `usages`, or None if none holds any."""
    votes = explanation._members.count_ids([usage.id for usage in usages])
    candidates = [cluster for cluster in explanation if votes[cluster.number]]
    return max(candidates, key=lambda cluster: votes[cluster.number], default=None)


def _save(path: PathLike, chart: "Chart") -> None:
    from polyseme.reports.charts import save_chart

    save_chart(as_path(path), chart)


def _fields_of(result: data.Timeline | data.Explanation | map_data.UsageMap) -> dict[str, Any]:
    return {each.name: getattr(result, each.name) for each in fields(result)}
