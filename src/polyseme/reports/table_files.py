"""Rankings, senses, timelines and maps as CSV."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from polyseme.files.outputs import save_table
from polyseme.results.discovery import Discovery
from polyseme.results.history import Bin, Explanation, Timeline
from polyseme.results.queries import Change, WordChange
from polyseme.results.usage_map import UsageMap
from polyseme.text.formatting import excerpt
from polyseme.types import Usage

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
