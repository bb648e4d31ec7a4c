"""Results as users get them: the plain data, with methods that draw and save it.

Pages and charts are imported when one is needed, since Jinja and matplotlib are slow to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

from polyseme.errors import InputError, wrong_argument
from polyseme.files import as_path
from polyseme.query.history.explain import ClusterMembers
from polyseme.reports.files import save_shares, write_usages
from polyseme.results import evaluation, history
from polyseme.types import Colouring, PathLike, Usage

if TYPE_CHECKING:
    from polyseme.reports.charts import Chart


class _Extended:
    """A plain result, with methods that it can't have itself: `results` lies below `reports`."""

    @classmethod
    def of(cls, plain: Any, members: ClusterMembers | None = None) -> Self:
        values = {each.name: getattr(plain, each.name) for each in fields(plain)}
        if members is not None:
            values["_members"] = members
        return cls(**values)


class Timeline(_Extended, history.Timeline):
    """A word's change over many periods, which can be saved as a page.

    `polyseme.results.history.Timeline` describes its attributes.
    """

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
class Explanation(_Extended, history.Explanation):
    """A word's senses in each period, which can be saved as a page or as labelled usages.

    `polyseme.results.history.Explanation` describes its attributes.
    """

    _members: ClusterMembers = field(repr=False, compare=False)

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

        return shares_chart(self)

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
        """Write every clustered usage with its likeliest sense, in the column `polyseme.tag`.

        The column `sense` has only labels. Fill it in, and give the file to `Store.label`.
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


class Shares(history.Shares):
    """The senses of some words as one tidy table, which can be saved.

    `polyseme.results.history.Shares` describes its attributes.
    """

    def save_csv(self, path: PathLike) -> None:
        """Write the rows for a spreadsheet.

        Args:
            path: The file to write.

        Raises:
            InputError: If `path` can't be written.
        """
        save_shares(as_path(path), self)


class UsageMap(_Extended, history.UsageMap):
    """A word's usages in a plane, which can be drawn.

    `polyseme.results.history.UsageMap` describes its attributes.
    """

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


@dataclass(frozen=True, kw_only=True)
class Evaluation(_Extended, evaluation.Evaluation):
    """The scores of every view on one task, which can be saved as a report, figures or tables.

    It holds all that it needs, so it can be pickled, and saved after its store has changed or
    gone. `polyseme.results.evaluation.Evaluation` describes its attributes.
    """

    def save_report(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write one self-contained HTML page, with the recommendation, figures and tables.

        Args:
            path: The file to write.
            beside: The same task on another store, to show next to this one.

        Raises:
            InputError: If `beside` was scored on other data, or `path` can't be written.
        """
        from polyseme.reports.evaluation import save_report

        save_report(as_path(path), self._side_by_side(beside))

    def save_figures(self, folder: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write each of the report's figures as PDF and PNG.

        Args:
            folder: Where to write them. It is made if need be.
            beside: The same task on another store, to show next to this one.

        Raises:
            InputError: If `beside` was scored on other data, or `folder` can't be written.
        """
        from polyseme.reports.evaluation import save_figures

        save_figures(as_path(folder), self._side_by_side(beside))

    def save_csv(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write the rows as a table, with the store and the encoder that each came from.

        Args:
            path: The file to write.
            beside: The same task on another store, whose rows follow this one's.

        Raises:
            InputError: If `beside` was scored on other data, or `path` can't be written.
        """
        from polyseme.reports.files import save_scores

        save_scores(as_path(path), self._side_by_side(beside))

    def save_predictions(self, folder: PathLike) -> None:
        """Write a key file for the official WSD scorer, for each view and metric.

        Args:
            folder: Where to write them. It is made if need be.

        Raises:
            InputError: If the task is not WSD, or `folder` can't be written.
        """
        from polyseme.reports.files import save_predictions

        save_predictions(as_path(folder), self)

    def _side_by_side(self, beside: evaluation.Evaluation | None) -> list[evaluation.Evaluation]:
        if not self.rows:
            raise InputError("This slice has no rows, so there is nothing to save.")
        if beside is None:
            return [self]
        if not isinstance(beside, evaluation.Evaluation):
            raise wrong_argument("beside", "the result of an evaluation", beside)
        self.require_same_data(beside)
        return [self, beside]


def commonest_cluster(explanation: Explanation, usages: Sequence[Usage]) -> history.Cluster | None:
    """Return the cluster that holds most of `usages`, or None if none holds any."""
    votes = explanation._members.count_ids([usage.id for usage in usages])
    candidates = [cluster for cluster in explanation if votes[cluster.number]]
    return max(candidates, key=lambda cluster: votes[cluster.number], default=None)


def _save(path: PathLike, chart: "Chart") -> None:
    from polyseme.reports.charts import save_chart

    save_chart(as_path(path), chart)
