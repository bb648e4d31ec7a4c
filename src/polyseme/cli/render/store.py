"""What was built, and what a store holds."""

from collections.abc import Mapping

from rich.console import Group, RenderableType

from polyseme.cli.render.layout import labelled_lines, table, unwrapped
from polyseme.cli.render.text import plain
from polyseme.compress.methods import METHODS, SenseAxes
from polyseme.encoder.spec import describe_encoder
from polyseme.errors.wording import listing
from polyseme.results.store import IndexResult, Info, Verification, ViewInfo
from polyseme.text.formatting import counted, format_bytes, number


def render_indexed(result: IndexResult) -> RenderableType:
    """Say what `index` added, and what it left out."""
    lines = [f"Added {counted(result.added)}. The store has {result.usages:,}."]
    if result.over_cap:
        lines.append(f"Left out {result.over_cap:,} over the cap.")
    for skip in result.skip_reasons:
        example = plain(skip.example)
        lines.append(f"Skipped {skip.count:,} because {skip.reason}. The first: {example}.")
    if result.replaced:
        lines.append(f"Took out {counted(result.replaced)} of the files' older versions.")
    if result.undated:
        lines.append(f"Documents without a date: {result.undated:,}.")
    if result.duplicates:
        lines.append(f"Documents that repeat another: {result.duplicates:,}.")
    if result.report:
        lines.append(f"Each is listed in {plain(result.report)}")
    return unwrapped(lines)


def render_compressed(view: ViewInfo) -> RenderableType:
    """Describe the view that `compress` saved."""
    axes = "1 axis" if view.axes == 1 else f"{view.axes} axes"
    size = "1 byte" if view.bytes_per_vector == 1 else f"{view.bytes_per_vector} bytes"
    message = f"Saved the view {view.name}: {axes}, {size} a vector"
    if view.variance_kept:
        message += f", {view.variance_kept:.0%} of the variance"
    message += "."
    if METHODS.get(view.method) is SenseAxes:
        message += f" Fitted on {plain(view.fitted_on or '')}."
    return message


def render_verification(result: Verification) -> RenderableType:
    """List the damaged files, each with its remedy."""
    if result.ok:
        lines = [f"All {result.checked:,} parts ({format_bytes(result.bytes_checked)}) are whole."]
    else:
        lines = [f"{len(result):,} of {result.checked:,} parts are damaged."]
    if result.set_aside:
        lines.append(f"What the repair dropped is set aside in {plain(result.set_aside)}")
    for damage in result:
        lines.append(f"{plain(damage.path)} is {damage.problem}.\n  {plain(damage.remedy)}")
    return unwrapped(lines)


def render_info(store: Info) -> RenderableType:
    """Show a store's counts and encoder, above a table of its views."""
    words = counted(store.words, "word")
    facts = {
        "usages": f"{store.usages:,} of {words}, {store.labelled:,} labelled",
        "corpora": _with_counts(store.corpora),
        "groupings": _with_counts(store.groupings),
        "dates": f"{store.years[0]}..{store.years[1]}" if store.years else "none",
        "encoder": f"{describe_encoder(store.encoder)}, {store.encoder.precision}",
        "language": store.language,
        "on disk": f"{format_bytes(store.bytes_on_disk)} in {counted(store.segments, 'segment')}",
    }
    numbers = ["axes", "bytes", "on disk", "variance"]
    rows = [_view_cells(view, store.default_view) for view in store.views]
    views = table("", ["view", *numbers, "fitted on"], rows, right_aligned=numbers)
    return Group(*labelled_lines(facts), views)


def _view_cells(view: ViewInfo, default_view: str) -> list[str]:
    return [
        f"{view.name} (default)" if view.name == default_view else view.name,
        str(view.axes),
        f"{view.bytes_per_vector:,}",
        format_bytes(view.bytes_on_disk),
        number(view.variance_kept, ".0%"),
        view.fitted_on or "-",
    ]


def _with_counts(counts: Mapping[str, int]) -> str:
    return listing(f"{name} ({count:,})" for name, count in counts.items())
