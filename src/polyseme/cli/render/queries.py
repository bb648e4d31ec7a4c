"""Neighbours and senses."""

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.text import Text

from polyseme.cli.render.terminal import bold, cited, highlighted, plain, table
from polyseme.reports.verdicts import rough_dates_note
from polyseme.results.queries import Neighbor, Neighbors, Sense, Senses
from polyseme.text.formatting import number

_CONTEXT_BESIDE_A_SENSE = 40  # characters on each side of the target


def render_neighbors(result: Neighbors) -> RenderableType:
    """Show a table of neighbours for each query."""
    return Group(_neighbor_tables(result), *rough_dates_note(result.roughly_dated))


def _neighbor_tables(result: Neighbors) -> RenderableType:
    if not result.rows:
        return "No other usage passes all the filters."
    by_query: dict[str, list[Neighbor]] = {}
    for neighbor in result:
        by_query.setdefault(neighbor.query, []).append(neighbor)
    title = _neighbors_title(result)
    if len(by_query) == 1:
        return _neighbor_table(title, result)
    parts: list[RenderableType] = [bold(title)]
    for query, neighbors in by_query.items():
        parts += ["", _neighbor_table(query, neighbors)]
    return Group(*parts)


def render_senses(result: Senses) -> RenderableType:
    """Show a table of the chosen senses, and then the evidence for each."""
    title = f"Senses (view {result.view}, {result.metric})"
    headers = ["word", "sense", "source", "confidence", "usage"]
    rows = [_sense_cells(row) for row in result]
    parts: list[RenderableType] = [table(title, headers, rows, right_aligned=["confidence"])]
    if any(row.source == "none" for row in result):
        parts.append("none: the word has no labelled usage or definition to choose from.")
    for row in result:
        if row.evidence:
            parts += ["", _neighbor_table(f"Nearest usages of {row.sense}", row.evidence)]
    return Group(*parts)


def _neighbors_title(result: Neighbors) -> str:
    scope = f"usages of {result.word}" if result.word else "usages"
    notes = [f"view {result.view}", result.metric]
    if not result.exact:
        notes.append("approximate")
    if result.reranked:
        notes.append("reranked by full")
    return f"Nearest {scope} ({', '.join(notes)})"


def _neighbor_table(title: str, neighbors: Iterable[Neighbor]) -> Group:
    rows = [(number(neighbor.distance), cited(neighbor)) for neighbor in neighbors]
    return table(title, ["distance", "usage"], rows, right_aligned=["distance"])


def _sense_cells(row: Sense) -> list[str | Text]:
    sense = Text(plain(row.sense or "-"))
    if row.gloss:
        sense.append(f"\n{plain(row.gloss)}", style="dim")
    usage = highlighted(row, _CONTEXT_BESIDE_A_SENSE)
    return [row.word, sense, row.source, number(row.confidence, ".2f"), usage]
