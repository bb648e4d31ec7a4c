"""An evaluation's words and cells, the same in the terminal and on the page."""

import csv
from collections.abc import Sequence
from pathlib import Path

from polyseme.encoder.spec import describe_encoder
from polyseme.errors import listing
from polyseme.evaluate.result import MEASURE_NAMES, OTHER_MEASURES, Evaluation, Score
from polyseme.store.files import user_file
from polyseme.store.manifest import FULL
from polyseme.types import Metric

TASK_NAMES = {
    "wsd": "Word sense disambiguation",
    "wic": "Word in context",
    "change": "Semantic change",
    "fidelity": "Fidelity to the full vectors",
}


def number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def heading(result: Evaluation) -> str:
    return f"{TASK_NAMES[result.task]}: {result.data} ({result.items:,} {result.item_name})"


def score_tables(result: Evaluation) -> dict[Metric, tuple[list[str], list[list[str]]]]:
    """For each metric, the headers and the rows."""
    # Where every instance is answered, precision and recall are both F1.
    others = [name for name in OTHER_MEASURES if any(_adds(row, name) for row in result)]
    others = [name for name in others if name != result.measure]
    headers = ["view", "axes", "bytes", MEASURE_NAMES[result.measure], "vs full", "95% interval"]
    headers += [*(OTHER_MEASURES[name] for name in others), "query ms"]
    return {
        metric: (headers, [_cells(row, others) for row in result if row.metric == metric])
        for metric in dict.fromkeys(row.metric for row in result)
    }


def footnotes(result: Evaluation) -> list[str]:
    fits: dict[str, dict[str, None]] = {}
    for row in result:
        if row.fitted_on:
            fits.setdefault(row.fitted_on, {})[row.view if row.saved else row.method] = None
    notes = [f"Fitted on {data}: {listing(names)}." for data, names in fits.items()]
    if any(row.cut_to_rank for row in result):
        notes.append("* Cut to the number of axes along which the fitted vectors differ.")
    return [*notes, *result.notes]


def write_csv(path: Path, results: Sequence[Evaluation]) -> None:
    rows = []
    for result in results:
        about = {
            "store": result.store,
            "task": result.task,
            "measure": result.measure,
            "encoder": describe_encoder(result.encoder),
        }
        for row in result.to_dict()["rows"]:
            row["interval_low"], row["interval_high"] = row.pop("interval") or (None, None)
            rows.append({name: _no_formula(cell) for name, cell in (about | row).items()})
    with user_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _adds(row: Score, measure: str) -> bool:
    value = getattr(row, measure)
    return value is not None and (
        measure not in ("precision", "recall") or row.precision != row.recall
    )


def _cells(row: Score, others: list[str]) -> list[str]:
    difference = "" if row.view == FULL else number(row.difference, "+z.3f")
    interval = "{:+z.3f} to {:+z.3f}".format(*row.interval) if row.interval and difference else ""
    milliseconds = 1000 * row.query_seconds
    return [
        *(row.view, f"{'*' * row.cut_to_rank}{row.axes}", f"{row.bytes_per_vector:,}"),
        *(number(row.score), difference, interval),
        *(number(getattr(row, name)) for name in others),
        f"{milliseconds:,.{1 if milliseconds < 10 else 0}f}",
    ]


def _no_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
