"""A concordance with its keywords in a column, and the vocabulary by period."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from polyseme.cli.render.terminal import bold, citation, highlighted, plain, table
from polyseme.reports.verdicts import rough_dates_note
from polyseme.results.queries import Concordance, Line, Words
from polyseme.text.formatting import counted, number
from polyseme.types import NONE_OF_THESE

_ORDER_NAMES = {
    "date": "by date",
    "left": "by the words to the left",
    "right": "by the words to the right",
    "nearness": "nearest first",
    "fit": "the worst fit first",
    "meaning": "nearest to the meaning first",
}
_GUESS_MARK = "~"
_WIDEST_FACT = 24
_WIDEST_KEYWORD = 30
_NARROWEST_CONTEXT = 12


def render_concordance(result: Concordance, most: int) -> RenderableType:
    """Show the first `most` lines: each on one line, or in full if it has sentences around it."""
    lines = result.rows[:most]
    scope = f" in {result.subset}" if result.subset else ""
    title = f"{', '.join(result.forms)}{scope}, {_ORDER_NAMES[result.sort]}"
    parts: list[RenderableType] = [bold(title)]
    if any(line.before is not None for line in lines):
        for line in lines:
            parts += ["", _with_context(line)]
        parts.append("")
    elif lines:
        parts.append(_KeywordsInContext(lines, all_fits=result.sort == "fit"))
    parts += _key_to_guesses(lines)
    parts.append(_position(result, len(lines), "line"))
    return Group(*parts, *rough_dates_note(result.roughly_dated))


def render_words(result: Words, most: int) -> RenderableType:
    """Show the first `most` words per million, or as counts where the running words are unknown."""
    words = result.rows[:most]
    is_per_million = result.tokens is not None
    rows = []
    for row in words:
        cells = [row.word, f"{row.count:,}"]
        if is_per_million:
            cells += [
                number(rate, ",.1f") for rate in (row.per_million, *row.per_million_by_period)
            ]
        else:
            cells += [f"{count:,}" for count in row.counts]
        rows.append(cells)

    scope = f" in {result.subset}" if result.subset else ""
    if result.tokens is None:
        title = f"Counts of the words{scope}"
        numbers = ["count"]
        notes = [
            "There is no figure per million: the store does not know the size of the text behind "
            "a table of usages, or behind what was indexed in format 1. There the counts are "
            "those of the stored usages."
        ]
    else:
        title = f"Frequencies per million{scope}, of {counted(result.tokens, 'running word')}"
        numbers = ["count", "overall"]
        notes = []
        if any(row.per_million is None for row in words):
            notes.append("A word has no figure where some files were indexed for other targets.")
    numbers += map(plain, result.periods)
    return Group(
        table(title, ["word", *numbers], rows, right_aligned=numbers, folds=False),
        _position(result, len(words), "word"),
        *notes,
        *rough_dates_note(result.roughly_dated, "Occurrences"),
    )


class _KeywordsInContext:
    """Lines whose keywords stand in one column, with as much context as there is room for."""

    def __init__(self, lines: Sequence[Line], all_fits: bool) -> None:
        """With `all_fits`, a line's fit is shown even where a label hides its tag."""
        self._lines = lines
        self._all_fits = all_fits

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        facts = self._facts()
        keywords = [_keyword(line) for line in self._lines]
        taken = cell_len(facts[0]) + max(keyword.cell_len for keyword in keywords)
        room = max(_NARROWEST_CONTEXT, (options.max_width - taken) // 2)
        for line, its_facts, keyword in zip(self._lines, facts, keywords, strict=True):
            left = _last_cells(plain(line.text[max(0, line.start - room) : line.start]), room)
            right = Text(plain(line.text[line.end : line.end + room]))
            right.truncate(room, overflow="crop")
            yield Text.assemble((its_facts, "dim"), left, keyword, right, no_wrap=True)

    def _facts(self) -> list[str]:
        """Return what stands before each line, in those columns that any line has."""
        lines = self._lines
        columns = [
            ["" if line.distance is None else number(line.distance) for line in lines],
            [line.date or "" for line in lines],
            [line.document or PurePath(line.file or "").name for line in lines],
            [line.sense or _guess(line) for line in lines],
            [_fit(line) if self._all_fits or not line.sense else "" for line in lines],
        ]
        aligned = [_column(cells) for cells in columns if any(cells)]
        return ["".join(f"{cells[place]}  " for cells in aligned) for place in range(len(lines))]


def _guess(line: Line) -> str:
    """Return a line's tag, marked as a guess, unless it has a label."""
    return _GUESS_MARK + line.tag if line.tag and not line.sense else ""


def _fit(line: Line) -> str:
    return "" if line.fit is None else number(line.fit, ".2f")


def _key_to_guesses(lines: Sequence[Line]) -> list[Text]:
    """Say what the mark of a guess means, and give the definition of each guess."""
    guessed = [line for line in lines if _guess(line)]
    if not guessed:
        return []
    key = [f"{_GUESS_MARK} marks a guess. The number after it is its fit, from 0 to 1."]
    for line in guessed:
        definition = "no known sense fits well" if line.tag == NONE_OF_THESE else line.definition
        if definition:
            key.append(f"{_guess(line)}: {definition}")
    return [Text(plain(entry), style="dim") for entry in dict.fromkeys(key)]


def _keyword(line: Line) -> Text:
    """Return the target in the brackets of a query, which still mark it in a file."""
    target = Text(plain(line.text[line.start : line.end]))
    target.truncate(_WIDEST_KEYWORD, overflow="ellipsis")
    return Text(f"[{target.plain}]", style="bold cyan")


def _column(cells: Iterable[str]) -> list[str]:
    """Bring cells to one width, as a terminal counts it: a Chinese character takes two places."""
    texts = [Text(plain(cell)) for cell in cells]
    width = min(_WIDEST_FACT, max(text.cell_len for text in texts))
    for text in texts:
        text.truncate(width, overflow="ellipsis", pad=True)
    return [text.plain for text in texts]


def _last_cells(text: str, width: int) -> str:
    """Return as much of the end of `text` as fits `width`, aligned to the right."""
    while cell_len(text) > width:
        text = text[1:]
    return " " * (width - cell_len(text)) + text


def _with_context(line: Line) -> Text:
    before = "".join(f"{plain(sentence)} " for sentence in line.before or ())
    after = "".join(f" {plain(sentence)}" for sentence in line.after or ())
    text = Text.assemble((before, "dim"), highlighted(line, len(line.text)), (after, "dim"))
    guess = f" · {plain(_guess(line))} {_fit(line)}" if _guess(line) else ""
    return text.append(f"\n{citation(line)}{guess}", style="dim")


def _position(result: Concordance | Words, shown: int, noun: str) -> str:
    """Say which part of the whole is shown, and how to see the rest."""
    whole = counted(result.total, noun)
    if shown == result.total:
        return f"{whole}."
    if not shown:
        return f"--offset {result.offset} is past the last of {whole}."
    last = result.offset + shown
    position = f"{result.offset + 1:,} to {last:,} of {whole}."
    if last == result.total:
        return position
    return f"{position} Use --offset {last}, --limit, --csv or --json to see more."
