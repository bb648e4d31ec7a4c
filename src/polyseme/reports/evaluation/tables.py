"""An evaluation's words and cells, the same in the terminal and on the page."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from polyseme.errors.wording import listing
from polyseme.evaluate.tasks.mask_analysis import FREQUENT
from polyseme.results.evaluation import (
    MEASURE_NAMES,
    OTHER_MEASURES,
    Baseline,
    Evaluation,
    MaskAnalysis,
    Score,
)
from polyseme.store.manifest import FULL
from polyseme.text.formatting import number
from polyseme.types import Metric

_SENSES_SHOWN = 10
TASK_NAMES = {
    "wsd": "Word sense disambiguation",
    "wic": "Word in context",
    "change": "Semantic change",
    "fidelity": "Fidelity to the full vectors",
}


def heading(result: Evaluation) -> str:
    return f"{TASK_NAMES[result.task]}: {result.data} ({result.items:,} {result.item_name})"


class Grid(NamedTuple):
    title: str
    metric: Metric | None
    headers: list[str]
    rows: list[list[str]]


def score_tables(result: Evaluation) -> list[Grid]:
    # Where every instance is answered, precision and recall are both F1.
    others = [name for name in OTHER_MEASURES if any(_adds(row, name) for row in result)]
    others = [name for name in others if name != result.measure]
    headers = ["view", "axes", "bytes", MEASURE_NAMES[result.measure], "vs full", "95% interval"]
    headers += [*(OTHER_MEASURES[name] for name in others), "query ms"]
    grids = []
    for metric in dict.fromkeys(row.metric for row in result):
        rows = [row for row in result if row.metric == metric]
        grids.append(
            Grid(f"{metric} distance", metric, headers, [_cells(row, others) for row in rows])
        )
        if result.task == "wsd":
            grids += _breakdowns(metric, rows, result.baselines)
    return grids + _analyses(result.analyses)


def _analyses(found: Sequence[MaskAnalysis]) -> list[Grid]:
    if not found:
        return []
    senses, classes = list(found[0].masked_by_sense)[:_SENSES_SHOWN], list(found[0].masked_by_pos)
    frequent = f"{found[0].frequent_senses} senses of over {FREQUENT} usages"
    facts: dict[str, Callable[[MaskAnalysis], dict[str, float | None]]] = {
        f"Cosine within {frequent}": lambda a: a.cosine,
        "The same, on usages held out from training": lambda a: a.held_out_cosine,
        "Spearman of sense means' cosines with WordNet path similarity": lambda a: (
            a.path_correlation
        ),
        "With only the discarded axes kept": lambda a: {"F1": a.discarded_only_score},
    }
    grids = [
        Grid(
            title,
            None,
            ["view", *of(found[0])],
            [[a.view, *map(number, of(a).values())] for a in found],
        )
        for title, of in facts.items()
    ]
    rows = [[name, *(number(a.masked_by_pos.get(name), ".0f") for a in found)] for name in classes]
    rows += [[name, *(number(a.masked_by_sense.get(name), "d") for a in found)] for name in senses]
    return [*grids, Grid("Axes masked", None, ["senses", *(a.view for a in found)], rows)]


def _breakdowns(metric: Metric, rows: list[Score], baselines: Sequence[Baseline]) -> list[Grid]:
    named: list[tuple[str, Score | Baseline]] = [
        *((row.view, row) for row in rows),
        *((row.name, row) for row in baselines),
    ]
    grids: list[Grid] = []
    for title, parts in (("data set", "by_set"), ("part of speech", "by_pos")):
        names = list(getattr(rows[0], parts))
        cells = [
            [name, *map(number, [*getattr(row, parts).values(), row.score])] for name, row in named
        ]
        if names or (parts == "by_pos" and not grids):  # the baselines must show somewhere
            grids.append(
                Grid(f"F1 by {title}, {metric} distance", metric, ["view", *names, "all"], cells)
            )
    return grids


def footnotes(result: Evaluation) -> list[str]:
    fits: dict[str, dict[str, None]] = {}
    for row in result:
        if row.fitted_on:
            fits.setdefault(row.fitted_on, {})[row.view if row.saved else row.method] = None
    notes = [f"Fitted on {data}: {listing(names)}." for data, names in fits.items()]
    if any(row.cut_to_rank for row in result):
        notes.append("* Cut to the number of axes along which the fitted vectors differ.")
    return [*notes, *result.notes]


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
