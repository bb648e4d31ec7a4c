"""Rankings of change, timelines, and senses over time."""

from dataclasses import fields
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from polyseme.cli.render.layout import table
from polyseme.cli.render.text import cited, plain
from polyseme.files.outputs import save_table
from polyseme.reports.verdicts import change_point_claim, scope_notes
from polyseme.results.history import Bin, Cluster, Explanation, Timeline
from polyseme.results.queries import Change, WordChange
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, number, probability
from polyseme.types import SIGNIFICANCE_LEVEL

_BAR_WIDTH = 16


def render_change(result: Change, top: int) -> RenderableType:
    """Show the `top` words of a ranking, a summary of the rest, and the examples."""
    parts = [render_ranking(result, top)]
    if len(result) > top:
        parts.append(f"… and {len(result) - top:,} more. Use --top, --csv or --json to see them.")
    parts += _notes(result)
    q_values = [row.q for row in result if row.q is not None]
    if q_values:
        significant = sum(q < SIGNIFICANCE_LEVEL for q in q_values)
        tested = counted(len(q_values), "word")
        parts.append(f"q is below {SIGNIFICANCE_LEVEL} for {significant:,} of {tested}.")
    parts.append(render_examples(result, top))
    return Group(*parts)


def render_ranking(result: Change, top: int) -> RenderableType:
    """Show the `top` words as a table. Columns that would be empty are left out."""
    rows = [_ranking_cells(row) for row in result.rows[:top]]
    numbers = ["score"]
    if any(row.p is not None for row in result):
        numbers += ["95%", "p", "q"]
    numbers += ["within", "n from", "n to"]
    headers = ["word", *numbers]
    if any(row["notes"] for row in rows):
        headers.append("notes")
    first, second = result.between
    title = f"Change from {first} to {second} {_method(result)}"
    cells = [[row[header] for header in headers] for row in rows]
    return table(title, headers, cells, right_aligned=numbers)


def render_examples(result: Change, top: int) -> RenderableType:
    """Show the sentences that set the periods apart, for each of the `top` words."""
    first, second = result.between
    parts: list[RenderableType] = []
    for row in result.rows[:top]:
        usages = [(first, cited(usage)) for usage in row.examples_from]
        usages += [(second, cited(usage)) for usage in row.examples_to]
        if usages:
            parts += ["", table(row.word, ["period", "usage"], usages)]
    return Group(*parts)


def save_ranking(path: Path, result: Change) -> None:
    """Write every word of a ranking, without its examples, for a spreadsheet."""
    columns = [field.name for field in fields(WordChange) if not field.name.startswith("examples")]
    rows = []
    for row in result:
        values = [getattr(row, column) for column in columns]
        rows.append([", ".join(value) if isinstance(value, tuple) else value for value in values])
    save_table(path, columns, rows)


def render_timeline(result: Timeline) -> RenderableType:
    """Show each period's distance from the first, with a bar, and then the change point."""
    highest_score = max(row.score or 0 for row in result) or 1
    title = f"{', '.join(result.forms)}: distance from the first period {_method(result)}"
    numbers = ["usages", "documents", "score", "95%", "step"]
    rows = [_period_cells(row, highest_score) for row in result]
    periods = table(title, ["period", *numbers, ""], rows, right_aligned=numbers)
    return Group(periods, *_notes(result), plain(_verdict(result)))


def render_explanation(result: Explanation) -> RenderableType:
    """Show each sense's share of each period, and then each sense's sentences."""
    parts: list[RenderableType] = [_shares_table(result), *_notes(result)]
    if not result.rows:
        total = sum(result.counts)
        verb = "is" if total == 1 else "are"
        parts.append(f"Not enough data: {counted(total)} {verb} too few to cluster.")
    for cluster in result:
        parts += ["", _cluster_table(cluster)]
    return Group(*parts)


def _ranking_cells(row: WordChange) -> dict[str, str]:
    return {
        "word": row.word,
        "score": number(row.score),
        "95%": _interval(row),
        "p": probability(row.p),
        "q": probability(row.q),
        "within": f"{number(row.within_from, '.2f')} {number(row.within_to, '.2f')}",
        "n from": f"{row.n_from:,}",
        "n to": f"{row.n_to:,}",
        "notes": ", ".join(row.flags) if row.status == "ok" else row.status,
    }


def _period_cells(row: Bin, highest_score: float) -> list[str]:
    return [
        row.period,
        f"{row.n:,}",
        f"{row.documents:,}",
        number(row.score),
        _interval(row),
        number(row.step),
        row.status if row.score is None else "█" * round(_BAR_WIDTH * row.score / highest_score),
    ]


def _verdict(result: Timeline) -> str:
    point = result.change_point
    if point is None:
        return "Not enough data: a timeline needs two periods with enough usages."
    place = f"between {point.before} and {point.after}"
    return f"{change_point_claim(point)} {place} (p {probability(point.p)})."


def _shares_table(result: Explanation) -> Group:
    rows = []
    for place, period in enumerate(result.periods):
        shares = [number(cluster.shares[place], ".0%") for cluster in result]
        rows.append([period, f"{result.counts[place]:,}", *shares])
    title = f"Senses of {', '.join(result.forms)} (view {result.view}, {result.metric})"
    senses = [plain(cluster.sense) for cluster in result]
    numbers = ["usages", *senses]
    return table(title, ["period", *numbers], rows, right_aligned=numbers)


def _cluster_table(cluster: Cluster) -> RenderableType:
    heading = f"{cluster.sense}: {counted(cluster.n)}"
    if cluster.context_words:
        heading += f", near {', '.join(cluster.context_words)}"
    usages = [("typical", cited(usage)) for usage in cluster.typical]
    usages += [("earliest", cited(usage)) for usage in cluster.earliest]
    return table(heading, ["", "usage"], usages) if usages else Text(plain(heading))


def _notes(result: Change | Timeline | Explanation) -> list[str]:
    return [plain(note) for note in scope_notes(result)]


def _method(result: Change | Timeline) -> str:
    return f"(view {result.view}, {result.metric} {CHANGE_MEASURE_NAMES[result.measure]})"


def _interval(row: WordChange | Bin) -> str:
    return "-" if row.low is None else f"{row.low:z.2f}..{row.high:z.2f}"
