"""The scores of an evaluation, and its recommendation."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from polyseme.cli.render.terminal import bold, plain, table
from polyseme.encoder.spec import describe_encoder
from polyseme.reports.evaluation.tables import caveat, footnotes, heading, score_tables
from polyseme.results.evaluation import Evaluation


def render_evaluations(results: Sequence[Evaluation]) -> RenderableType:
    """Show each store's evaluation, with an empty line between them."""
    parts: list[RenderableType] = []
    for result in results:
        if parts:
            parts.append("")
        parts += _evaluation(result)
    return Group(*parts)


def _evaluation(result: Evaluation) -> list[RenderableType]:
    encoder = plain(describe_encoder(result.encoder))
    parts: list[RenderableType] = [bold(heading(result))]
    if warning := caveat(result):
        parts.append(plain(warning))
    parts += [encoder, ""]
    for grid in score_tables(result):
        parts += [table(grid.title, grid.headers, grid.rows, right_aligned=grid.headers[1:]), ""]
    parts += [plain(footnote) for footnote in footnotes(result)]
    recommendation = result.recommendation
    parts += ["", bold(recommendation.summary)]
    if recommendation.command:
        parts.append(Text(f"  {plain(recommendation.command)}", no_wrap=True, overflow="ignore"))
    return parts
