"""An evaluation as files for other programs: its scores as CSV, and its answers as key files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from polyseme.encoder.spec import describe_encoder
from polyseme.errors import InputError
from polyseme.files.outputs import output_file, output_folder, save_table
from polyseme.results.evaluation import Evaluation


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
