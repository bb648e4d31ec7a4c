"""A concordance and a word list, for a spreadsheet."""

from pathlib import Path

from polyseme.files.outputs import save_table
from polyseme.files.spreadsheets import guarded
from polyseme.reports.usage_file import as_cells
from polyseme.results.evidence import (
    Concordance,
    Line,
    Words,
    metadata_headers,
    tag_headers,
    word_table,
)
from polyseme.store.snapshot import USAGE_FIELDS
from polyseme.store.tag_table import TAG_FIELDS

_CONTEXT_CHARACTERS = 200  # beside the keyword. The column `text` has the whole.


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
            "left": line.text[max(0, line.start - _CONTEXT_CHARACTERS) : line.start],
            "keyword": line.text[line.start : line.end],
            "right": line.text[line.end : line.end + _CONTEXT_CHARACTERS],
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
