"""Timelines, and senses over time."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from polyseme.cli.render.change import interval_text, method_text, scope_lines
from polyseme.cli.render.terminal import cited, plain, table
from polyseme.reports.verdicts import change_point_claim, sense_facts, usages_by_period
from polyseme.results.history import Bin, Cluster, Explanation, Timeline
from polyseme.text.formatting import counted, number, probability

_BAR_WIDTH = 16
_SENSES_IN_A_TABLE = 6


def render_timeline(result: Timeline) -> RenderableType:
    """Show each period's distance from the first, with a bar, and then the change point."""
    highest_score = max(row.score or 0 for row in result) or 1
    title = f"{', '.join(result.forms)}: distance from the first period {method_text(result)}"
    numbers = ["usages", "documents", "score", "95%", "step"]
    rows = [_period_cells(row, highest_score) for row in result]
    periods = table(title, ["period", *numbers, ""], rows, right_aligned=numbers)
    parts: list[RenderableType] = [periods, *scope_lines(result), plain(_verdict(result))]
    if result.senses:
        counts = usages_by_period(result)
        names = [row.period for row in result]
        title = (
            f"Senses, in the values of {result.control} that every period has"
            if result.control
            else "Senses"
        )
        parts += ["", *_sense_tables(title, names, counts, result.senses)]
        parts += [plain(_heading(sense)) for sense in result.senses]
    return Group(*parts)


def render_explanation(result: Explanation) -> RenderableType:
    """Show each sense's share of each period, and then each sense's sentences."""
    title = f"Senses of {', '.join(result.forms)} (view {result.view}, {result.metric})"
    parts = [
        *_sense_tables(title, result.periods, result.counts, result.rows),
        *scope_lines(result),
    ]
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


def _sense_tables(
    title: str, periods: Sequence[str], counts: Sequence[int], senses: Sequence[Cluster]
) -> list[RenderableType]:
    """Show each sense's share of each period, a few senses to a table."""
    if any(figure is not None for sense in senses for figure in sense.per_million):
        title += ": share, and usages in a million words"
    tables: list[RenderableType] = []
    for start in range(0, len(senses) or 1, _SENSES_IN_A_TABLE):
        shown = senses[start : start + _SENSES_IN_A_TABLE]
        rows: list[list[str | Text]] = [
            [period, f"{counts[place]:,}", *(_share_cell(sense, place) for sense in shown)]
            for place, period in enumerate(periods)
        ]
        numbers = ["usages", *(plain(sense.sense) for sense in shown)]
        tables.append(table("" if start else title, ["period", *numbers], rows, numbers))
    return tables


def _share_cell(sense: Cluster, place: int) -> Text:
    cell = Text(number(sense.shares[place], ".0%"))
    if sense.per_million[place] is not None:
        cell.append(f" {sense.per_million[place]:6,.1f}", style="dim")
    return cell


def _heading(sense: Cluster) -> str:
    heading = f"{sense.sense}: {', '.join(sense_facts(sense))}"
    return f'{heading}. "{sense.definition}"' if sense.definition else heading


def _cluster_table(cluster: Cluster) -> RenderableType:
    heading = _heading(cluster)
    usages = [("typical", cited(usage)) for usage in cluster.typical]
    usages += [("earliest", cited(usage)) for usage in cluster.earliest]
    usages += [("doubtful", cited(usage)) for usage in cluster.doubtful]
    return table(heading, ["", "usage"], usages) if usages else Text(plain(heading))
