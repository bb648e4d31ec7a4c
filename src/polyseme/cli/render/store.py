"""What was built, and what a store holds."""

from collections.abc import Mapping

from rich.console import Group, RenderableType

from polyseme.cli.render.terminal import labelled_lines, plain, table, unwrapped
from polyseme.compress.methods import METHODS, SenseAxes
from polyseme.encoder.spec import describe_encoder
from polyseme.errors import listing
from polyseme.results.store import (
    AnnotateResult,
    ColumnInfo,
    IndexResult,
    Info,
    LabelResult,
    Verification,
    ViewInfo,
)
from polyseme.text.formatting import counted, format_bytes, format_seconds, number

_MOST_COLUMNS = 30
_VALUE_WIDTH = 24


def render_indexed(result: IndexResult) -> RenderableType:
    """Say what `index` read, what it added, and what it left out."""
    lines = _what_was_read(result)
    if result.dry_run:
        time = format_seconds(result.estimated_seconds or 0)
        disk = format_bytes(result.estimated_bytes or 0)
        lines.append(f"Would add {counted(result.added)}, in about {time} and {disk} of disk.")
    else:
        lines.append(f"Added {counted(result.added)}. The store has {result.usages:,}.")
        if result.view:
            lines.append(f"Queries use the view {result.view}.")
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
    if result.dry_run:
        lines.append("Nothing was written.")
    return unwrapped(lines)


def render_annotated(result: AnnotateResult) -> RenderableType:
    """Say what `annotate` matched, and what that changed."""
    documents = counted(result.documents, "document")
    return unwrapped(
        [
            f"Matched {documents} by the column {plain(result.key)}.",
            f"Columns: {plain(listing(result.columns, _MOST_COLUMNS))}.",
            f"Changed {counted(result.changed)}.",
        ]
    )


def render_labelled(result: LabelResult) -> RenderableType:
    """Say how many usages `label` has given a sense, and how many had another."""
    changed = f" Changed the sense of {result.changed:,}." if result.changed else ""
    return f"Labelled {counted(result.labelled)}.{changed}"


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
    tagged = f", {store.tagged:,} tagged" if store.tagged else ""
    facts = {
        "usages": f"{store.usages:,} of {words}, {store.labelled:,} labelled{tagged}",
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
    if not store.columns:
        return Group(*labelled_lines(facts), views)
    rows = [_column_cells(column) for column in store.columns]
    columns = table("", ["column", "values", "commonest"], rows, right_aligned=["values"])
    return Group(*labelled_lines(facts), views, "", columns)


def _what_was_read(result: IndexResult) -> list[str]:
    lines = []
    if result.formats:
        files = ", ".join(
            f"{counted(count, 'file')} ({name})" for name, count in result.formats.items()
        )
        words = f"{counted(result.words_read, 'word')} in " if result.words_read else ""
        lines.append(f"Read {words}{files}.")
    for dates in result.dates:
        span = dates.first if dates.first == dates.last else f"{dates.first} to {dates.last}"
        lines.append(f"Dates from {plain(dates.origin)}: {span} ({counted(dates.files, 'file')}).")
    if result.columns:
        lines.append(f"Columns: {plain(listing(result.columns, _MOST_COLUMNS))}.")
    if result.strata:
        strata = counted(len(result.strata), "stratum", "strata")
        lines.append(f"Drawn in {strata}: {plain(listing(result.strata, 4))}.")
    return lines


def _column_cells(column: ColumnInfo) -> list[str]:
    values = (
        f"{_shortened(value, _VALUE_WIDTH)} ({count:,})" for value, count in column.values.items()
    )
    return [column.name, f"{column.distinct:,}", listing(values, 3)]


def _shortened(value: str, width: int) -> str:
    return value if len(value) <= width else value[: width - 1] + "…"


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
