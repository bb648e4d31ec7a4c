"""An evaluation as users get it: the data, with methods that save it.

The writers are imported when they are called, since matplotlib and Jinja are slow to load.
"""

from dataclasses import dataclass, fields
from typing import Self

from polyseme.errors import InputError, wrong_argument
from polyseme.files import as_path
from polyseme.results import evaluation as data
from polyseme.types import PathLike


@dataclass(frozen=True, kw_only=True)
class Evaluation(data.Evaluation):
    """The scores of every view on one task, which can be saved as a report, figures or tables.

    It holds all that it needs, so it can be pickled, and saved after its store has changed or
    gone. `polyseme.results.evaluation.Evaluation` describes its attributes.
    """

    @classmethod
    def of(cls, result: data.Evaluation) -> Self:
        """Give the plain result of a sweep its methods for saving."""
        return cls(**{field.name: getattr(result, field.name) for field in fields(result)})

    def save_report(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write one self-contained HTML page, with the recommendation, figures and tables.

        Args:
            path: The file to write.
            beside: The same task on another store, to show next to this one.

        Raises:
            InputError: If `beside` was scored on other data, or `path` can't be written.
        """
        from polyseme.reports.evaluation.page import write_page

        write_page(as_path(path), self._side_by_side(beside))

    def save_figures(self, folder: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write each of the report's figures as PDF and PNG.

        Args:
            folder: Where to write them. It is made if need be.
            beside: The same task on another store, to show next to this one.

        Raises:
            InputError: If `beside` was scored on other data, or `folder` can't be written.
        """
        from polyseme.reports.evaluation.page import write_figures

        write_figures(as_path(folder), self._side_by_side(beside))

    def save_csv(self, path: PathLike, *, beside: "Evaluation | None" = None) -> None:
        """Write the rows as a table, with the store and the encoder that each came from.

        Args:
            path: The file to write.
            beside: The same task on another store, whose rows follow this one's.

        Raises:
            InputError: If `beside` was scored on other data, or `path` can't be written.
        """
        from polyseme.reports.evaluation.tables import write_scores

        write_scores(as_path(path), self._side_by_side(beside))

    def save_predictions(self, folder: PathLike) -> None:
        """Write a key file for the official WSD scorer, for each view and metric.

        Args:
            folder: Where to write them. It is made if need be.

        Raises:
            InputError: If the task is not WSD, or `folder` can't be written.
        """
        from polyseme.reports.evaluation.tables import write_predictions

        write_predictions(as_path(folder), self)

    def _side_by_side(self, beside: data.Evaluation | None) -> list[data.Evaluation]:
        if not self.rows:
            raise InputError("This slice has no rows, so there is nothing to save.")
        if beside is None:
            return [self]
        if not isinstance(beside, data.Evaluation):
            raise wrong_argument("beside", "the result of an evaluation", beside)
        self.require_same_data(beside)
        return [self, beside]
