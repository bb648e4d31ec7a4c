"""Clusters as a usage file, for `polyseme label` or `polyseme index`."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from polyseme.errors import InputError
from polyseme.files.outputs import output_file
from polyseme.files.spreadsheets import guarded, write_csv
from polyseme.history.members import ClusterMembers
from polyseme.results.history import Cluster
from polyseme.store.metadata import metadata_field
from polyseme.store.snapshot import USAGE_FIELDS
from polyseme.types import Usage


def write_usages(path: Path, clusters: Sequence[Cluster], members: ClusterMembers) -> int:
    """Write every usage of `clusters` with its cluster's name as its sense, and count them."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise InputError(f"End the name of the usage file in .csv or .jsonl, not {path.name}.")
    if not clusters:
        raise InputError("There is not enough data for senses, so there are none to export.")
    usages = members.labelled({cluster.number: cluster.sense for cluster in clusters})
    with output_file(path) as draft:
        if suffix == ".csv":
            _write_csv(draft, usages, members.metadata_columns())
        else:
            _write_jsonl(draft, usages)
    return sum(cluster.n for cluster in clusters)


def as_cells(usage: Usage) -> dict[str, object]:
    """Return the cells that a CSV file has for a usage, apart from its metadata."""
    # Offsets count the apostrophe that keeps a spreadsheet from taking a text for a formula.
    shift = len(guarded(usage.text)) - len(usage.text)
    cells = {name: getattr(usage, name) for name in USAGE_FIELDS}
    cells["start"] += shift
    cells["end"] += shift
    if usage.spans:
        cells["spans"] = ",".join(f"{start + shift}-{end + shift}" for start, end in usage.spans)
    return cells


def _write_csv(path: Path, usages: Iterable[Usage], columns: Sequence[str]) -> None:
    rows = ([*as_cells(usage).values(), *map(usage.metadata.get, columns)] for usage in usages)
    write_csv(path, [*USAGE_FIELDS, *map(metadata_field, columns)], rows)


def _write_jsonl(path: Path, usages: Iterable[Usage]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for usage in usages:
            fields = {name: getattr(usage, name) for name in USAGE_FIELDS}
            fields |= {metadata_field(name): value for name, value in usage.metadata.items()}
            file.write(json.dumps(fields, ensure_ascii=False) + "\n")
