"""Timelines, and senses over time."""

from rich.console import Group, RenderableType
from rich.text import Text

from polyseme.cli.render.change import interval_text, method_text, scope_lines
from polyseme.cli.render.layout import table
from polyseme.cli.render.text import cited, plain
from polyseme.reports.verdicts import change_point_claim
from polyseme.results.history import Bin, Cluster, Explanation, Timeline
from polyseme.text.formatting import counted, number, probability

_BAR_WIDTH = 16


def render_timeline(result: Timeline) -> RenderableType:
    """Show each period's distance from the first, with a bar, and then the change point."""
    highest_score = max(row.score or 0 for row in result) or 1
    title = f"{', '.join(result.forms)}: distance from the first period {method_text(result)}"
    numbers = ["usages", "documents", "score", "95%", "step"]
    rows = [_period_cells(row, highest_score) for row in result]
    periods = table(title, ["period", *numbers, ""], rows, right_aligned=numbers)
    return Group(periods, *scope_lines(result), plain(_verdict(result)))


def render_explanation(result: Explanation) -> RenderableType:
    """Show each sense's share of each period, and then each sense's sentences."""
    parts: list[RenderableType] = [_shares_table(result), *scope_lines(result)]
    if not result.rows:
        total = sum(result.counts)
        verb = "is" if total == 1 else "are"
        parts.append(f"Not enough data: {counted(total)} {verb} too few to cluster.")
    for cluster in result:
        parts += ["", _cluster_table(cluster)]
    return Group(*parts)


def _period_cells(row: Bin, highest_score: float) -> list[str]:
    return [
        row.period,
        f"{row.n:,}",
        f"{row.documents:,}",
        number(row.score),
        interval_text(row),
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
