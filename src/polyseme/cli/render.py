"""Results as people read them."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from polyseme.cli.text import cited, highlighted, plain
from polyseme.encoder.spec import describe_encoder
from polyseme.errors.wording import listing
from polyseme.reports.evaluation.tables import footnotes, heading, score_tables
from polyseme.results.evaluation import Evaluation
from polyseme.results.queries import Neighbors, Sense, Senses
from polyseme.results.store import IndexResult, Info, Verification, ViewInfo
from polyseme.store.manifest import SENSE
from polyseme.text.formatting import counted, format_bytes, number

_NUMBERS = ("distance", "confidence", "axes", "bytes", "on disk", "variance")


def table(
    title: str,
    headers: Iterable[str],
    rows: Iterable[Iterable[str | Text]],
    numbers: Sequence[str] = _NUMBERS,
) -> Group:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(
            Text(header), justify="right" if header in numbers else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(Text(plain(cell)) if isinstance(cell, str) else cell for cell in row))
    return Group(Text(plain(title), style="bold"), grid)


def indexed(result: IndexResult) -> RenderableType:
    lines = [f"Added {counted(result.added)}. The store has {result.usages:,}."]
    if result.over_cap:
        lines.append(f"Left out {result.over_cap:,} over the cap.")
    lines += (
        f"Skipped {skip.count:,} because {skip.reason}. The first: {plain(skip.example)}."
        for skip in result.skip_reasons
    )
    if result.replaced:
        lines.append(f"Took out {counted(result.replaced)} of the files' older versions.")
    if result.undated:
        lines.append(f"Documents without a date: {result.undated:,}.")
    if result.duplicates:
        lines.append(f"Documents that repeat another: {result.duplicates:,}.")
    if result.report:
        lines.append(f"Each is listed in {plain(result.report)}")
    return _unwrapped(lines)


def verification(result: Verification) -> RenderableType:
    if result.ok:
        lines = [f"All {result.checked:,} parts ({format_bytes(result.bytes_checked)}) are whole."]
    else:
        lines = [f"{len(result):,} of {result.checked:,} parts are damaged."]
    if result.set_aside:
        lines.append(f"What the repair dropped is set aside in {plain(result.set_aside)}")
    lines += (f"{plain(row.path)} is {row.problem}.\n  {plain(row.remedy)}" for row in result)
    return _unwrapped(lines)


def compressed(view: ViewInfo) -> RenderableType:
    variance = f", {view.variance_kept:.0%} of the variance" if view.variance_kept else ""
    return (
        f"Saved the view {view.name}: {view.axes} axes, {view.bytes_per_vector} bytes a vector"
        f"{variance}." + f" Fitted on {plain(view.fitted_on or '')}." * (view.method == SENSE)
    )


def info(store: Info) -> RenderableType:
    encoder, words = store.encoder, counted(store.words, "word")
    facts = {
        "usages": f"{store.usages:,} of {words}, {store.labelled:,} labelled",
        "corpora": _tallies(store.corpora),
        "groupings": _tallies(store.groupings),
        "dates": "{}..{}".format(*store.years) if store.years else "none",
        "encoder": f"{describe_encoder(encoder)}, {encoder.precision}",
        "language": store.language,
        "on disk": f"{format_bytes(store.bytes_on_disk)} in {counted(store.segments, 'segment')}",
    }
    views = (
        (
            view.name + (" (default)" if view.name == store.default_view else ""),
            *(str(view.axes), f"{view.bytes_per_vector:,}", format_bytes(view.bytes_on_disk)),
            *(number(view.variance_kept, ".0%"), view.fitted_on or "-"),
        )
        for view in store.views
    )
    return Group(
        *(f"{name:<10} {plain(value)}" for name, value in facts.items()),
        table("", ["view", "axes", "bytes", "on disk", "variance", "fitted on"], views),
    )


def neighbors(result: Neighbors) -> RenderableType:
    scope = f"usages of {result.word}" if result.word else "usages"
    notes = ", approximate" * (not result.exact) + ", reranked by full" * result.reranked
    title = f"Nearest {scope} (view {result.view}, {result.metric}{notes})"
    by_query: dict[str, list[tuple[str, Text]]] = {}
    for row in result:
        by_query.setdefault(row.query, []).append((number(row.distance), cited(row)))
    if not by_query:
        return "No other usage passes all the filters."
    if len(by_query) == 1:
        return table(title, ["distance", "usage"], next(iter(by_query.values())))
    tables = (table(query, ["distance", "usage"], rows) for query, rows in by_query.items())
    return Group(Text(plain(title), style="bold"), *(part for own in tables for part in ("", own)))


def senses(result: Senses) -> RenderableType:
    rows = (
        (row.word, _sense(row), row.source, number(row.confidence, ".2f"), highlighted(row, 40))
        for row in result
    )
    title = f"Senses (view {result.view}, {result.metric})"
    parts: list[RenderableType] = [
        table(title, ["word", "sense", "source", "confidence", "usage"], rows)
    ]
    if any(row.source == "none" for row in result):
        parts.append("none: the word has no labelled usage, and no WordNet fall-back answered.")
    for row in (row for row in result if row.evidence):
        usages = ((number(usage.distance), cited(usage)) for usage in row.evidence)
        parts += ["", table(f"Nearest usages of {row.sense}", ["distance", "usage"], usages)]
    return Group(*parts)


def _sense(row: Sense) -> Text:
    name = Text(plain(row.sense or "-"))
    return name.append(f"\n{plain(row.gloss)}", style="dim") if row.gloss else name


def evaluations(results: Sequence[Evaluation]) -> RenderableType:
    parts: list[RenderableType] = []
    for result in results:
        parts += [
            Text(plain(heading(result)), style="bold"),
            plain(describe_encoder(result.encoder)),
            "",
        ]
        for grid in score_tables(result):
            parts += [table(grid.title, grid.headers, grid.rows, numbers=grid.headers[1:]), ""]
        advice = result.recommendation
        parts += [*map(plain, footnotes(result)), "", Text(plain(advice.summary), style="bold")]
        if advice.command:
            parts.append(Text(f"  {plain(advice.command)}", no_wrap=True, overflow="ignore"))
        parts.append("")
    return Group(*parts[:-1])


def _tallies(counts: Mapping[str, int]) -> str:
    return listing(f"{name} ({count:,})" for name, count in counts.items())


def _unwrapped(lines: Iterable[str]) -> Group:
    """Lines that hold paths. Outside a group, rich would wrap them all the same."""
    return Group(Text("\n".join(lines), no_wrap=True, overflow="ignore"))
