"""An evaluation's heading, tables and footnotes, and its scores and answers as files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyseme.encoder.spec import describe_encoder
from polyseme.errors import InputError, listing
from polyseme.files import output_file, output_folder, save_table
from polyseme.results.evaluation import (
    FREQUENT_USAGES,
    NOT_QUALITY,
    TASK_MEASURE_NAMES,
    Baseline,
    Evaluation,
    MaskAnalysis,
    Score,
    counted_items,
)
from polyseme.store.manifest import FULL
from polyseme.text.formatting import counted, number
from polyseme.types import Metric

TASK_NAMES = {
    "wsd": "Word sense disambiguation",
    "wic": "Word in context",
    "change": "Semantic change",
    "senses": "Clusters as senses",
    "fidelity": "Fidelity to the full vectors",
}
# The fields of `Score` that get a column where a task fills them in, with their headers.
_SECONDARY_HEADERS = {
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "auc": "AUC",
    "change_agreement": "change",
}
_SENSES_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A table whose cells are already text. `metric` is set if its scores are all of one."""

    title: str
    headers: list[str]
    rows: list[list[str]]
    metric: Metric | None = None


def heading(result: Evaluation) -> str:
    """Return one line that names the task and its data."""
    item_count = counted_items(result.items, result.item_name)
    return f"{TASK_NAMES[result.task]}: {result.data} ({item_count})"


def caveat(result: Evaluation) -> str | None:
    """Return what a reader must know before seeing any score."""
    return NOT_QUALITY if NOT_QUALITY in result.notes else None


def score_tables(result: Evaluation) -> list[Grid]:
    """Return the scores under each metric, and then any analyses of sense masks."""
    secondary = _secondary_fields(result)
    headers = ["view", "axes", "bytes", TASK_MEASURE_NAMES[result.measure]]
    headers += ["vs full", "95% interval"]
    headers += [_SECONDARY_HEADERS[field] for field in secondary]
    headers.append("query ms")

    grids = []
    for metric in result.metrics:
        scores = [row for row in result if row.metric == metric]
        rows = [_score_cells(score, secondary) for score in scores]
        grids.append(Grid(title=f"{metric} distance", headers=headers, rows=rows, metric=metric))
        if result.task == "wsd":
            grids += _f1_breakdowns(metric, scores, result.baselines)
        if result.task == "senses":
            grids.append(_against_one_cluster(metric, scores, result.baselines[0]))
    if result.analyses:
        grids += _analysis_tables(result.analyses)
    return grids


def footnotes(result: Evaluation) -> list[str]:
    """Return what each view was fitted on, what an asterisk means, and the task's notes."""
    names_by_data: dict[str, list[str]] = {}
    for row in result:
        if row.fitted_on:
            names = names_by_data.setdefault(row.fitted_on, [])
            name = row.view if row.saved else row.method
            if name not in names:
                names.append(name)

    notes = [f"Fitted on {data}: {listing(names)}." for data, names in names_by_data.items()]
    if any(row.cut_to_rank for row in result):
        notes.append("* Cut to the number of axes along which the fitted vectors differ.")
    return [*notes, *(note for note in result.notes if note != caveat(result))]


def _secondary_fields(result: Evaluation) -> list[str]:
    """Return the fields of `Score` that say something that the main measure does not."""
    repeats = {result.measure}
    # Where every instance is answered, precision and recall are both F1.
    if all(row.precision == row.recall for row in result):
        repeats |= {"precision", "recall"}
    return [
        field
        for field in _SECONDARY_HEADERS
        if field not in repeats and any(getattr(row, field) is not None for row in result)
    ]


def _score_cells(row: Score, secondary: Sequence[str]) -> list[str]:
    axes = f"*{row.axes}" if row.cut_to_rank else str(row.axes)
    difference = ""
    interval = ""
    if row.view != FULL:
        difference = number(row.difference, "+z.3f")
        interval = _interval_cell(row.interval)

    cells = [row.view, axes, f"{row.bytes_per_vector:,}", number(row.score), difference, interval]
    cells += [number(getattr(row, field)) for field in secondary]
    milliseconds = 1000 * row.query_seconds
    cells.append(f"{milliseconds:,.1f}" if milliseconds < 10 else f"{milliseconds:,.0f}")
    return cells


def _interval_cell(interval: tuple[float, float] | None) -> str:
    return " to ".join(f"{end:+z.3f}" for end in interval or ())


def _against_one_cluster(metric: Metric, scores: Sequence[Score], baseline: Baseline) -> Grid:
    """Return both measures of the clusters, with the intervals of their gains over the baseline."""
    rows = [
        [
            score.view,
            number(score.clusters, ".1f"),
            number(score.score),
            _interval_cell(score.gain_interval),
            number(score.b_cubed),
            _interval_cell(score.b_cubed_gain_interval),
        ]
        for score in scores
    ]
    rows.append([baseline.name, "1.0", number(baseline.score), "", number(baseline.b_cubed), ""])
    return Grid(
        title=f"Against one cluster a word, {metric} distance",
        headers=["view", "clusters", "ARI", "gain (95%)", "B-cubed", "its gain (95%)"],
        rows=rows,
        metric=metric,
    )


def _f1_breakdowns(
    metric: Metric, scores: Sequence[Score], baselines: Sequence[Baseline]
) -> list[Grid]:
    """Return F1 by data set and by part of speech, for the views and the baselines."""
    entries: list[tuple[str, Score | Baseline]] = [(score.view, score) for score in scores]
    entries += [(baseline.name, baseline) for baseline in baselines]

    def breakdown(subject: str, field: str) -> Grid:
        parts = list(getattr(scores[0], field))
        rows = []
        for name, entry in entries:
            f1_scores = [*getattr(entry, field).values(), entry.score]
            rows.append([name, *map(number, f1_scores)])
        title = f"F1 by {subject}, {metric} distance"
        return Grid(title=title, headers=["view", *parts, "all"], rows=rows, metric=metric)

    grids = []
    if scores[0].by_set:
        grids.append(breakdown("data set", "by_set"))
    if scores[0].by_pos or not grids:  # the baselines must show somewhere
        grids.append(breakdown("part of speech", "by_pos"))
    return grids


def _analysis_tables(analyses: Sequence[MaskAnalysis]) -> list[Grid]:
    senses = counted(analyses[0].frequent_senses, "sense")
    return [
        _table_by_view(
            f"Cosine within {senses} of over {FREQUENT_USAGES} usages",
            {analysis.view: analysis.cosine for analysis in analyses},
        ),
        _table_by_view(
            "The same, on usages held out from training",
            {analysis.view: analysis.held_out_cosine for analysis in analyses},
        ),
        _table_by_view(
            "Spearman of sense means' cosines with WordNet path similarity",
            {analysis.view: analysis.path_correlation for analysis in analyses},
        ),
        _table_by_view(
            "With only the discarded axes kept",
            {analysis.view: {"F1": analysis.discarded_only_score} for analysis in analyses},
        ),
        _masked_axes_table(analyses),
    ]


def _table_by_view(title: str, figures: Mapping[str, Mapping[str, float | None]]) -> Grid:
    """Return a table with a row for each view, and a column for each of its named figures."""
    columns = next(iter(figures.values()))
    rows = [[view, *map(number, values.values())] for view, values in figures.items()]
    return Grid(title=title, headers=["view", *columns], rows=rows)


def _masked_axes_table(analyses: Sequence[MaskAnalysis]) -> Grid:
    """Return the axes that each view masks, for each part of speech and the commonest senses."""
    rows = []
    for pos in analyses[0].masked_by_pos:
        means = [number(analysis.masked_by_pos.get(pos), ".0f") for analysis in analyses]
        rows.append([pos, *means])
    for sense in list(analyses[0].masked_by_sense)[:_SENSES_SHOWN]:
        counts = [number(analysis.masked_by_sense.get(sense), "d") for analysis in analyses]
        rows.append([sense, *counts])
    views = [analysis.view for analysis in analyses]
    return Grid(title="Axes masked", headers=["senses", *views], rows=rows)


def write_scores(path: Path, results: Sequence[Evaluation]) -> None:
    """Write one line for each store, view and metric."""
    records = [record for result in results for record in _flat_records(result)]
    header = list(records[0])
    lines = [[record.get(column) for column in header] for record in records]
    save_table(path, header, lines)


def write_predictions(folder: Path, result: Evaluation) -> None:
    """Write a key file of the official WSD scorer for each view and metric."""
    if result.task != "wsd":
        raise InputError(f"Only wsd has predictions to save, not {result.task}.")
    output_folder(folder)
    for name, senses in result._predictions.items():
        stem = name.replace(":", "_")  # Windows allows no colon in a file's name
        lines = [f"{instance} {sense}\n" for instance, sense in senses.items()]
        with output_file(folder / f"{stem}.key.txt") as draft:
            draft.write_text("".join(lines), "utf-8")


def _flat_records(result: Evaluation) -> Iterator[dict[str, Any]]:
    """Yield each row with its origin in front, and its nested values as columns at the end."""
    origin = {
        "store": result.store,
        "task": result.task,
        "measure": result.measure,
        "encoder": describe_encoder(result.encoder),
    }
    for row in result.to_dict()["rows"]:
        record = origin | row
        for interval in ("interval", "gain_interval", "b_cubed_gain_interval"):
            low, high = record.pop(interval) or (None, None)
            record[f"{interval}_low"] = low
            record[f"{interval}_high"] = high
        for breakdown in ("by_set", "by_pos"):
            scores = record.pop(breakdown) or {}
            for name, score in scores.items():
                record[f"f1_{name}"] = score
        yield record
