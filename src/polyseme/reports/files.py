"""Results as files for a spreadsheet, or for `polyseme label` and `polyseme index`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from polyseme.errors import InputError
from polyseme.files import guarded, output_file, save_table, write_csv
from polyseme.query.history.explain import ClusterMembers
from polyseme.results.history import Bin, Cluster, Discovery, Explanation, Timeline, UsageMap
from polyseme.results.queries import (
    Change,
    Concordance,
    Line,
    WordChange,
    Words,
    metadata_headers,
    tag_headers,
    word_table,
)
from polyseme.store.snapshot import USAGE_FIELDS
from polyseme.store.tables import TAG_FIELDS, metadata_field
from polyseme.text.formatting import excerpt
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


_CONTEXT_CHARACTERS = 300
_WORD_COLUMNS = ["word", "score", "p", "q"]
_SENSE_COLUMNS = [
    "sense",
    "definition",
    "share_from",
    "share_to",
    "n_from",
    "n_to",
    "when",
    "first_seen",
    "last_seen",
]


def save_ranking(path: Path, result: Change) -> None:
    """Write every word of a ranking, without its examples, for a spreadsheet."""
    columns = [field.name for field in fields(WordChange) if not field.name.startswith("examples")]
    columns.sort(key="apd".__eq__)
    rows = []
    for row in result:
        values = [getattr(row, column) for column in columns]
        rows.append([", ".join(value) if isinstance(value, tuple) else value for value in values])
    save_table(path, columns, rows)


def save_discovery(path: Path, result: Discovery) -> None:
    """Write a row for each sense that was gained or lost, and for each new or vanished word."""
    rows: list[dict[str, object]] = []
    for row in result:
        of_word = {name: getattr(row, name) for name in _WORD_COLUMNS}
        for change, senses in (("gained", row.gained), ("lost", row.lost)):
            for sense in senses:
                of_sense = {name: getattr(sense, name) for name in _SENSE_COLUMNS}
                near = ", ".join(sense.context_words)
                rest = _last_cells(change, sense.example, row.flags)
                rows.append(of_word | of_sense | {"context_words": near} | rest)
    for change, words, count in (
        ("new word", result.new_words, "n_to"),
        ("vanished word", result.vanished_words, "n_from"),
    ):
        for word in words:
            figures = {"word": word.word, "q": word.q, "n_from": 0, "n_to": 0, count: word.n}
            rows.append(figures | _last_cells(change, word.example, word.flags))
    columns = [*_WORD_COLUMNS, "change", *_SENSE_COLUMNS, "context_words", "example", "id", "flags"]
    save_table(path, columns, [list(map(row.get, columns)) for row in rows])


def _last_cells(change: str, example: Usage, flags: Sequence[str]) -> dict[str, object]:
    text = _marked(example)
    return {"change": change, "example": text, "id": example.id, "flags": ", ".join(flags)}


def save_shares(path: Path, result: Explanation) -> None:
    """Write a row for each sense in each period."""
    rows = [
        [sense.number, sense.sense, period, n, of_word, share, per_million, sense.first_seen]
        for sense in result
        for period, n, of_word, share, per_million in zip(
            result.periods,
            sense.counts,
            result.counts,
            sense.shares,
            sense.per_million,
            strict=True,
        )
    ]
    columns = ["number", "sense", "period", "n", "n_of_word", "share", "per_million", "first_seen"]
    save_table(path, columns, rows)


def save_timeline(path: Path, result: Timeline) -> None:
    """Write a row for each period."""
    columns = [field.name for field in fields(Bin)]
    save_table(path, columns, ([getattr(row, name) for name in columns] for row in result))


def save_distances(path: Path, result: Timeline) -> None:
    """Write a row for every two periods."""
    rows = [
        [first.period, second.period, score]
        for first, scores in zip(result, result.distances, strict=True)
        for second, score in zip(result, scores, strict=True)
    ]
    save_table(path, ["from", "to", "score"], rows)


def save_map(path: Path, result: UsageMap) -> None:
    """Write a row for each point."""
    columns = ["x", "y", "sense_name", "period", "date", "document", "id"]
    rows = ([*(getattr(point, name) for name in columns), _marked(point)] for point in result)
    save_table(path, [*columns, "line"], rows)


def _marked(usage: Usage) -> str:
    """Return the line with its target in square brackets."""
    pieces = excerpt(usage.text, usage.target.spans, _CONTEXT_CHARACTERS)
    return "".join(f"[{piece}]" if is_target else piece for piece, is_target in pieces)


_CONCORDANCE_CHARACTERS = 200  # beside the keyword. The column `text` has the whole.


def save_concordance(path: Path, result: Concordance) -> None:
    """Write each line around its keyword, and then its fields, tag and metadata."""
    tags = tag_headers(result, TAG_FIELDS) if any(line.tag for line in result) else {}
    headers = ["left", "keyword", "right", *USAGE_FIELDS, *tags.values()]
    has_context = any(line.before is not None for line in result)
    if has_context:
        headers += ["before", "after"]
    if result.sort in ("nearness", "meaning"):
        headers.append("distance")
    metadata = metadata_headers(result, headers)

    def cells_of(line: Line) -> list[object]:
        cells = as_cells(line) | {
            "left": line.text[max(0, line.start - _CONCORDANCE_CHARACTERS) : line.start],
            "keyword": line.text[line.start : line.end],
            "right": line.text[line.end : line.end + _CONCORDANCE_CHARACTERS],
            "before": " ".join(line.before or ()),
            "after": " ".join(line.after or ()),
            "distance": line.distance,
        }
        cells |= {header: getattr(line, name) for name, header in tags.items()}
        return [*(cells[header] for header in headers), *map(line.metadata.get, metadata)]

    save_table(path, [*headers, *map(guarded, metadata.values())], map(cells_of, result))


def save_words(path: Path, result: Words) -> None:
    """Write each word with its count and its frequency, overall and in each period."""
    save_table(path, *word_table(result))
