"""A word's history as users get it: the data, with methods that save it.

The pages are imported when one is saved, since Jinja is slow to load.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from polyseme.files.paths import as_path
from polyseme.history.members import ClusterMembers
from polyseme.reports.usage_file import write_usages
from polyseme.results import history as data
from polyseme.types import PathLike, Usage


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


def commonest_cluster(explanation: Explanation, usages: Sequence[Usage]) -> data.Cluster | None:
    """Return the cluster that holds most of `usages`, or None if none holds any."""
    votes = explanation._members.count_ids([usage.id for usage in usages])
    candidates = [cluster for cluster in explanation if votes[cluster.number]]
    return max(candidates, key=lambda cluster: votes[cluster.number], default=None)


def _fields_of(result: data.Timeline | data.Explanation) -> dict[str, Any]:
    return {each.name: getattr(result, each.name) for each in fields(result)}
