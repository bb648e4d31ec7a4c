"""Results as files for a spreadsheet, for `polyseme label` and `index`, or for the WSD scorer.

Users' scripts read these files, so columns keep their names and places, and numbers are in full.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from polyseme.encoder.spec import describe_encoder
from polyseme.errors import InputError
from polyseme.files import guarded, output_file, output_folder, save_table, write_csv
from polyseme.query.history.explain import ClusterMembers
from polyseme.results.evaluation import Evaluation
from polyseme.results.grids import Column, columns_of
from polyseme.results.history import (
    Bin,
    Cluster,
    Discovery,
    Explanation,
    SenseChange,
    Share,
    Shares,
    Timeline,
    UsageMap,
)
from polyseme.results.layouts import quoted
from polyseme.results.queries import (
    Change,
    Collocates,
    Concordance,
    Line,
    Words,
    metadata_headers,
    tag_headers,
    word_columns,
)
from polyseme.store.snapshot import USAGE_FIELDS
from polyseme.store.tables import TAG_FIELDS, metadata_field
from polyseme.types import TAG_PREFIX, Usage

_GUESS = f"{TAG_PREFIX}tag"  # a column that `label` and `index` leave out
_CONTEXT = 300  # characters on each side of a marked target
_CONTEXT_OF_A_KEYWORD = 200  # the column `text` has the whole
_OF_A_RANKED_WORD = (
    *("word", "score", "n_from", "n_to", "status", "within_from", "within_to", "documents_from"),
    *("documents_to", "flags", "p", "q", "low", "high", "forms", "roughly_dated", "uncompared"),
    "apd",
)
_OF_A_CHANGED_WORD = ("word", "score", "p", "q")
_OF_A_CHANGED_SENSE = (
    *("sense", "definition", "share_from", "share_to", "n_from", "n_to"),
    *("when", "first_seen", "last_seen", "context_words"),
)
_OF_A_TURN = ("kind", "from", "to")
_OF_SURENESS = (
    "low_from",
    "low_to",
    "high_from",
    "high_to",
    "first_line",
    "is_confirmed",
    "similar_words",
)


def save_ranking(path: Path, result: Change) -> None:
    """Write every word of a ranking, without its examples."""
    method = {
        "from": result.between[0],
        "to": result.between[1],
        "measure": result.measure,
        "metric": result.metric,
    }
    repeated = [Column(name, [value] * len(result)) for name, value in method.items()]
    _save_columns(path, [*columns_of(result, _OF_A_RANKED_WORD), *repeated])


def save_words(path: Path, result: Words) -> None:
    """Write each word with its count and its frequency, overall and in each period."""
    _save_columns(path, word_columns(result))


def save_collocates(path: Path, result: Collocates) -> None:
    """Write a row for each collocate."""
    _save_columns(path, columns_of(result, ["word", "count", "frequency", "log_dice", "forms"]))


def save_timeline(path: Path, result: Timeline) -> None:
    """Write a row for each period."""
    _save_columns(path, columns_of(result, (field.name for field in fields(Bin))))


def save_map(path: Path, result: UsageMap) -> None:
    """Write a row for each point."""
    columns = columns_of(result, ["x", "y", "sense_name", "period", "date", "document", "id"])
    _save_columns(path, [*columns, Column("line", [_marked(point) for point in result])])


def save_distances(path: Path, result: Timeline) -> None:
    """Write a row for every two periods."""
    rows = [
        [first.period, second.period, score]
        for first, scores in zip(result, result.distances, strict=True)
        for second, score in zip(result, scores, strict=True)
    ]
    save_table(path, ["from", "to", "score"], rows)


def save_shares(path: Path, result: Explanation | Shares) -> None:
    """Write a row for each word, sense, period and value."""
    rows = list(result.tidy() if isinstance(result, Explanation) else result)
    _save_columns(path, columns_of(rows, (field.name for field in fields(Share))))


def save_discovery(path: Path, result: Discovery) -> None:
    """Write a row for each sense that was gained or lost, and for each new or vanished word."""
    records = []
    for row in result:
        for change, senses in (("gained", row.gained), ("lost", row.lost)):
            for sense in senses:
                facts = _record(row, _OF_A_CHANGED_WORD) | _record(sense, _OF_A_CHANGED_SENSE)
                facts |= _sureness_record(sense)
                facts |= dict(zip(_OF_A_TURN, (sense.kind, *sense.between), strict=True))
                records.append(facts | _change_record(change, sense.example, row.flags))
    for change, words, count in (
        ("new word", result.new_words, "n_to"),
        ("vanished word", result.vanished_words, "n_from"),
    ):
        for word in words:
            facts = {"word": word.word, "q": word.q, "when": word.when, "n_from": 0, "n_to": 0}
            facts[count] = word.n
            records.append(facts | _change_record(change, word.example, word.flags))
    headers = [*_OF_A_CHANGED_WORD, "change", *_OF_A_CHANGED_SENSE, "example", "id", "flags"]
    _save_records(path, [*headers, *_OF_SURENESS, *_OF_A_TURN], records)


def _sureness_record(sense: SenseChange) -> dict[str, Any]:
    line = sense.first_line and _marked(sense.first_line)
    values = (*sense.low, *sense.high, line, sense.is_confirmed, sense.similar_words)
    return dict(zip(_OF_SURENESS, values, strict=True))


def _change_record(change: str, example: Usage, flags: tuple[str, ...]) -> dict[str, Any]:
    return {"change": change, "example": _marked(example), "id": example.id, "flags": flags}


def save_concordance(path: Path, result: Sequence[Line]) -> None:
    """Write each line around its keyword, and then its fields, tag and metadata."""
    tags = tag_headers(result, TAG_FIELDS) if any(line.tag for line in result) else {}
    headers = ["left", "keyword", "right", *USAGE_FIELDS, *tags.values()]
    has_context = any(line.before is not None for line in result)
    if has_context:
        headers += ["before", "after"]
    if isinstance(result, Concordance) and result.sort in ("nearness", "meaning"):
        headers.append("distance")
    metadata = metadata_headers(result, headers)

    def cells_of(line: Line) -> list[object]:
        cells = _usage_record(line) | {
            "left": line.text[max(0, line.start - _CONTEXT_OF_A_KEYWORD) : line.start],
            "keyword": line.text[line.start : line.end],
            "right": line.text[line.end : line.end + _CONTEXT_OF_A_KEYWORD],
            "before": " ".join(line.before or ()),
            "after": " ".join(line.after or ()),
            "distance": line.distance,
        }
        cells |= {header: getattr(line, name) for name, header in tags.items()}
        return [*(cells[header] for header in headers), *map(line.metadata.get, metadata)]

    save_table(path, [*headers, *map(guarded, metadata.values())], map(cells_of, result))


def write_usages(path: Path, clusters: Sequence[Cluster], members: ClusterMembers) -> int:
    """Write every usage of `clusters` with its guess beside any label, and count them."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise InputError(f"End the name of the usage file in .csv or .jsonl, not {path.name}.")
    if not clusters:
        raise InputError("There is not enough data for senses, so there are none to export.")
    usages = members.usages({cluster.number: cluster.sense for cluster in clusters})
    with output_file(path) as draft:
        if suffix == ".csv":
            names = members.metadata_columns()
            rows = (
                [*_usage_record(usage).values(), guess, *map(usage.metadata.get, names)]
                for usage, guess in usages
            )
            write_csv(draft, [*USAGE_FIELDS, _GUESS, *map(metadata_field, names)], rows)
        else:
            _write_jsonl(draft, usages)
    return sum(cluster.n for cluster in clusters)


def _write_jsonl(path: Path, usages: Iterable[tuple[Usage, str]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for usage, guess in usages:
            record = _record(usage, USAGE_FIELDS) | {_GUESS: guess}
            record |= {metadata_field(name): value for name, value in usage.metadata.items()}
            file.write(json.dumps(record, ensure_ascii=False) + "\n")


def save_scores(path: Path, results: Sequence[Evaluation]) -> None:
    """Write a row for each store, view and metric."""
    records = [record for result in results for record in _score_records(result)]
    _save_records(path, list(records[0]), records)


def _score_records(result: Evaluation) -> Iterator[dict[str, Any]]:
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


def save_predictions(folder: Path, result: Evaluation) -> None:
    """Write a key file of the official WSD scorer for each view and metric."""
    if result.task != "wsd":
        raise InputError(f"Only wsd has predictions to save, not {result.task}.")
    output_folder(folder)
    for name, senses in result._predictions.items():
        stem = name.replace(":", "_")  # Windows allows no colon in a file's name
        lines = [f"{instance} {sense}\n" for instance, sense in senses.items()]
        with output_file(folder / f"{stem}.key.txt") as draft:
            draft.write_text("".join(lines), "utf-8")


def _save_columns(path: Path, columns: Sequence[Column]) -> None:
    values = (map(_as_cell, column.values) for column in columns)
    save_table(path, [column.header for column in columns], zip(*values, strict=True))


def _save_records(path: Path, headers: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    save_table(path, headers, ([_as_cell(each.get(name)) for name in headers] for each in records))


def _as_cell(value: object) -> object:
    return ", ".join(value) if isinstance(value, tuple) else value


def _record(row: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def _usage_record(usage: Usage) -> dict[str, object]:
    """Return the cells that a CSV file has for a usage, apart from its metadata."""
    # Offsets count the apostrophe that keeps a spreadsheet from taking a text for a formula.
    shift = len(guarded(usage.text)) - len(usage.text)
    cells = _record(usage, USAGE_FIELDS)
    cells["start"] += shift
    cells["end"] += shift
    if usage.spans:
        cells["spans"] = ",".join(f"{start + shift}-{end + shift}" for start, end in usage.spans)
    return cells


def _marked(usage: Usage) -> str:
    """Return the line with its target in square brackets."""
    pieces = quoted(usage, _CONTEXT).pieces()
    return "".join(f"[{piece}]" if is_target else piece for piece, is_target in pieces)
