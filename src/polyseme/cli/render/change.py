"""Rankings of change."""

from rich.console import Group, RenderableType

from polyseme.cli.render.terminal import cited, plain, table
from polyseme.reports.verdicts import scope_notes
from polyseme.results.history import Bin, Discovery, Explanation, Timeline
from polyseme.results.queries import Change, WordChange
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, number, probability
from polyseme.types import SIGNIFICANCE_LEVEL


def render_change(result: Change, top: int) -> RenderableType:
    """Show the `top` words of a ranking, a summary of the rest, and the examples."""
    parts = [render_ranking(result, top)]
    if len(result) > top:
        parts.append(f"… and {len(result) - top:,} more. Use --top, --csv or --json to see them.")
    parts += scope_lines(result)
    if result.function_words:
        left_out = counted(result.function_words, "function word")
        parts.append(f"Left out: {left_out}. --unfiltered shows them.")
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
    if result.measure != "apd":
        numbers.append("APD")
    numbers += ["within", "n from", "n to"]
    headers = ["word", *numbers]
    if any(row["notes"] for row in rows):
        headers.append("notes")
    first, second = result.between
    title = f"Change from {first} to {second} {method_text(result)}"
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


def scope_lines(result: Change | Discovery | Timeline | Explanation) -> list[str]:
    """Return the lines on which usages were compared, and which were left out."""
    return [plain(note) for note in scope_notes(result)]


def method_text(result: Change | Timeline) -> str:
    """Name the view, the metric and the measure, for a title."""
    return f"(view {result.view}, {result.metric} {CHANGE_MEASURE_NAMES[result.measure]})"


def interval_text(row: WordChange | Bin) -> str:
    """Format the 95% interval of a score."""
    return "-" if row.low is None else f"{row.low:z.2f}..{row.high:z.2f}"


def _ranking_cells(row: WordChange) -> dict[str, str]:
    return {
        "word": row.word,
        "score": number(row.score),
        "95%": interval_text(row),
        "p": probability(row.p),
        "q": probability(row.q),
        "APD": number(row.apd),
        "within": f"{number(row.within_from, '.2f')} {number(row.within_to, '.2f')}",
        "n from": f"{row.n_from:,}",
        "n to": f"{row.n_to:,}",
        "notes": ", ".join(row.flags) if row.status == "ok" else row.status,
    }
