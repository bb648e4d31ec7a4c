"""Rankings, timelines and senses as people read them."""

from rich.console import Group, RenderableType
from rich.text import Text

from polyseme.cli.render import table
from polyseme.cli.text import cited, plain
from polyseme.reports.verdicts import change_point_claim
from polyseme.results.history import Bin, Explanation, Timeline
from polyseme.results.queries import Change, WordChange
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, number, probability

_BAR_WIDTH, _SIGNIFICANT = 16, 0.05


def change(result: Change, top: int) -> RenderableType:
    parts = [ranking(result, top)]
    if len(result) > top:
        parts.append(f"… and {len(result) - top:,} more. Use --top, --csv or --json to see them.")
    if tested := [row.q for row in result if row.q is not None]:
        count = sum(q < _SIGNIFICANT for q in tested)
        parts.append(f"q is below {_SIGNIFICANT} for {count:,} of {counted(len(tested), 'word')}.")
    return Group(*parts, examples(result, top))


def ranking(result: Change, top: int) -> RenderableType:
    is_tested, shown = any(row.p is not None for row in result), result.rows[:top]
    numbers = ["score", *["95%", "p", "q"] * is_tested, "within", "n from", "n to"]
    notes = [", ".join(row.flags) if row.status == "ok" else row.status for row in shown]
    rows = (
        [
            *(row.word, number(row.score)),
            *[_interval(row), probability(row.p), probability(row.q)] * is_tested,
            " ".join(number(value, ".2f") for value in (row.within_from, row.within_to)),
            *(f"{row.n_from:,}", f"{row.n_to:,}", *[note] * any(notes)),
        ]
        for row, note in zip(shown, notes, strict=True)
    )
    title = "Change from {} to {} ".format(*result.between) + _method(result)
    return table(title, ["word", *numbers, *["notes"] * any(notes)], rows, numbers)


def examples(result: Change, top: int) -> RenderableType:
    parts: list[RenderableType] = []
    for row in result.rows[:top]:
        sides = zip(result.between, (row.examples_from, row.examples_to), strict=True)
        if usages := [(period, cited(usage)) for period, side in sides for usage in side]:
            parts += ["", table(row.word, ["period", "usage"], usages)]
    return Group(*parts)


def timeline(result: Timeline) -> RenderableType:
    most = max(row.score or 0 for row in result) or 1
    numbers = ["usages", "documents", "score", "95%", "step"]
    rows = (
        [
            *(row.period, f"{row.n:,}", f"{row.documents:,}"),
            *(number(row.score), _interval(row), number(row.step)),
            row.status if row.score is None else "█" * round(_BAR_WIDTH * row.score / most),
        ]
        for row in result
    )
    verdict = "Not enough data: a timeline needs two periods with enough usages."
    if point := result.change_point:
        place = f"between {point.before} and {point.after}"
        verdict = f"{change_point_claim(point)} {place} (p {probability(point.p)})."
    title = f"{', '.join(result.forms)}: distance from the first period {_method(result)}"
    periods = table(title, ["period", *numbers, ""], rows, numbers)
    return Group(periods, *_undated(result), plain(verdict))


def explanation(result: Explanation) -> RenderableType:
    numbers = ["usages", *(plain(row.sense) for row in result)]
    shares = (
        [period, f"{count:,}", *(number(row.shares[place], ".0%") for row in result)]
        for place, (period, count) in enumerate(zip(result.periods, result.counts, strict=True))
    )
    title = f"Senses of {', '.join(result.forms)} (view {result.view}, {result.metric})"
    parts: list[RenderableType] = [table(title, ["period", *numbers], shares, numbers)]
    parts += _undated(result)
    if not result.rows:
        parts.append(f"Not enough data: {sum(result.counts)} usages are too few to cluster.")
    for row in result:
        near = f", near {', '.join(row.context_words)}" * bool(row.context_words)
        heading = f"{row.sense}: {counted(row.n)}{near}"
        kinds = {"typical": row.typical, "earliest": row.earliest}
        usages = [(kind, cited(usage)) for kind, own in kinds.items() for usage in own]
        parts += ["", table(heading, ["", "usage"], usages) if usages else Text(plain(heading))]
    return Group(*parts)


def _undated(result: Timeline | Explanation) -> list[str]:
    return [f"Undated usages left out: {result.undated:,}."] if result.undated else []


def _method(result: Change | Timeline) -> str:
    return f"(view {result.view}, {result.metric} {CHANGE_MEASURE_NAMES[result.measure]})"


def _interval(row: WordChange | Bin) -> str:
    return "-" if row.low is None else f"{row.low:z.2f}..{row.high:z.2f}"
