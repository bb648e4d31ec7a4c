"""What queries find, for a terminal: their tables, and what the command line has to add."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from polyseme.cli.render.terminal import (
    TARGET_STYLE,
    bold,
    console,
    draw,
    draw_apart,
    highlighted,
    paragraphs,
    plain,
)
from polyseme.results import layouts, verdicts
from polyseme.results.grids import Grid
from polyseme.results.history import (
    ChangedWord,
    Discovery,
    Explanation,
    SenseChange,
    Shares,
    Timeline,
)
from polyseme.results.queries import Change, Collocates, Concordance, Line, Neighbors, Senses, Words
from polyseme.results.senses import Review, WordSenseList
from polyseme.text.formatting import counted, number, probability
from polyseme.types import NONE_OF_THESE, SIGNIFICANCE_LEVEL

_SENSES_IN_A_TABLE = 3
_CHANGED_SENSES_SHOWN = 2  # of those gained, and of those lost
_CONTEXT_WORDS_SHOWN = 3
_CONTEXT_OF_A_CHANGE = 36  # characters on each side of the target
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


def render_neighbors(result: Neighbors) -> RenderableType:
    """Show a table of neighbours for each query."""
    notes = verdicts.left_out_notes(result)
    if not result:
        return paragraphs("No other usage passes all the filters.", *notes)
    first, *others = layouts.neighbor_grids(result)
    return paragraphs(draw(first), *draw_apart(others), *notes)


def render_senses(result: Senses) -> RenderableType:
    """Show a table of the chosen senses, and then the evidence for each."""
    senses, *evidence = layouts.sense_grids(result)
    parts = [draw(senses)]
    if any(row.source == "none" for row in result):
        parts.append("none: the word has no labelled usage or definition to choose from.")
    return paragraphs(*parts, *draw_apart(evidence))


def render_change(result: Change, top: int) -> RenderableType:
    """Show the `top` words of a ranking, a summary of the rest, and the examples."""
    ranking, *examples = layouts.change_grids(result[:top])
    parts = [draw(ranking)]
    if len(result) > top:
        parts.append(f"… and {len(result) - top:,} more. Use --top, --csv or --json to see them.")
    parts += verdicts.scope_notes(result)
    parts += _left_out({"function word": result.function_words})
    if q_values := [row.q for row in result if row.q is not None]:
        significant = sum(q < SIGNIFICANCE_LEVEL for q in q_values)
        tested = counted(len(q_values), "word")
        parts.append(f"q is below {SIGNIFICANCE_LEVEL} for {significant:,} of {tested}.")
    return paragraphs(*parts, *draw_apart(examples))


def render_timeline(result: Timeline) -> RenderableType:
    """Show each period's distance from the first, the change point, and any senses' shares."""
    parts = [draw(layouts.period_grid(result)), *verdicts.scope_notes(result)]
    if point := result.change_point:
        place = f"between {point.before} and {point.after}"
        parts.append(f"{verdicts.change_point_claim(point)} {place} (p {probability(point.p)}).")
    else:
        parts.append(verdicts.NO_TIMELINE)
    if result.senses:
        parts += ["", *_draw_shares(layouts.shares_grid(result))]
        parts += map(layouts.sense_heading, result.senses)
    return paragraphs(*parts)


def render_explanation(result: Explanation) -> RenderableType:
    """Show each sense's share of each period, and then each sense's sentences."""
    shares, *senses = layouts.explanation_grids(result)
    parts = [*_draw_shares(shares), *verdicts.notes_on_tests(result), *verdicts.scope_notes(result)]
    if not result:
        parts.append(verdicts.too_few_to_cluster(result))
    return paragraphs(*parts, *draw_apart(senses))


def render_shares(result: Shares) -> RenderableType:
    """Show the tidy table of many words."""
    return paragraphs(*map(draw, layouts.tidy_grids(result)), *result.notes)


def _draw_shares(grid: Grid) -> Iterator[RenderableType]:
    """Draw a few senses to a table."""
    periods, usages, *senses = grid.columns
    for start in range(0, len(senses) or 1, _SENSES_IN_A_TABLE):
        shown = senses[start : start + _SENSES_IN_A_TABLE]
        yield draw(Grid("" if start else grid.title, [periods, usages, *shown]))


def render_discovery(result: Discovery, top: int) -> RenderableType:
    """Show the `top` words with a line from each period, and then what was left out."""
    first, second = result.between
    parts: list[RenderableType] = [bold(f"Senses gained and lost from {first} to {second}"), ""]
    for row in result.rows[:top]:
        parts += [_changed_word(row), ""]
    if result.status == "ok":
        rest = " Use --top, --csv or --json to see all." if len(result) > top else ""
        parts.append(
            f"Words that gained or lost a sense: {len(result):,} of {result.tested:,}.{rest}"
        )
        if result.rows:
            parts.append("The senses are guesses: `polyseme review STORE WORD` lets you mend them.")
    else:
        parts.append(
            "Not enough data: no word has usages from enough documents in both periods. Choose "
            "wider periods or lower --min-count. With only a few authors use --permute documents, "
            "and with only a few long documents --permute usages."
        )
    shown = top // 2 + 1
    for heading, words, dated in verdicts.word_lists(result):
        more = f" and {len(words) - shown:,} more" if len(words) > shown else ""
        parts.append(f"{heading}: {', '.join(dated[:shown])}{more}.")
    parts += verdicts.scope_notes(result)
    if result.control and (result.new_words or result.vanished_words):
        parts.append("New and vanished words are found without the control.")
    return paragraphs(*parts, *_left_out(result.left_out))


def _changed_word(row: ChangedWord) -> RenderableType:
    lines = Table.grid(padding=(0, 1))
    lines.add_column(no_wrap=True, style="dim")
    lines.add_column(overflow="fold")
    for sense in row.gained[:_CHANGED_SENSES_SHOWN]:
        dates = [
            sense.first_seen and verdicts.first_seen(sense),
            sense.when and f"common from {sense.when}",
        ]
        lines.add_row("gained", _changed_sense(sense, dates))
        if sense.first_line:
            lines.add_row(
                "first", highlighted(layouts.quoted(sense.first_line, _CONTEXT_OF_A_CHANGE))
            )
    for sense in row.lost[:_CHANGED_SENSES_SHOWN]:
        lines.add_row("lost", _changed_sense(sense, [sense.when and f"common until {sense.when}"]))
    for name, usage in (("before", row.example_from), ("after", row.example_to)):
        line = highlighted(layouts.quoted(usage, _CONTEXT_OF_A_CHANGE))
        lines.add_row(Text(plain(usage.date or name)), line)
    notes = ", ".join([verdicts.KIND_NAMES[row.kind], f"q {probability(row.q)}", *row.flags])
    return Group(Text.assemble(bold(row.word), (f"  {notes}", "dim")), Padding.indent(lines, 2))


def _changed_sense(sense: SenseChange, dates: Iterable[str | None]) -> Text:
    shares = map(layouts.share_text, (sense.share_from, sense.share_to), sense.low, sense.high)
    facts = [f"{sense.sense}: {' to '.join(shares)}", *filter(None, dates)]
    if sense.definition:
        facts.append(f'"{sense.definition}"')
    elif sense.similar_words:
        facts.append(f"like {', '.join(sense.similar_words[:_CONTEXT_WORDS_SHOWN])}")
    elif sense.context_words:
        facts.append(f"near {', '.join(sense.context_words[:_CONTEXT_WORDS_SHOWN])}")
    return Text(plain(", ".join(facts)))


def _left_out(counts: Mapping[str, int]) -> list[str]:
    """Return a sentence on the kinds of word that a scan has left out, if it left out any."""
    kinds = [counted(count, kind) for kind, count in counts.items() if count]
    return [f"Left out: {', '.join(kinds)}. --unfiltered shows them."] if kinds else []


def render_collocates(result: Collocates, most: int) -> RenderableType:
    """Show the first `most` collocates."""
    shown = result[:most]
    parts = [*map(draw, layouts.collocate_grids(shown)), _position(result, len(shown), "collocate")]
    if shown and all(row.log_dice is None for row in shown):
        parts.append("logDice takes the counts of running text, which the store lacks here.")
    return paragraphs(*parts)


def render_words(result: Words, most: int) -> RenderableType:
    """Show the first `most` words per million, or as counts where the running words are unknown."""
    words = result[:most]
    (grid,) = layouts.word_grids(words)
    parts = [draw(grid, folds=False), _position(result, len(words), "word")]
    if result.tokens is None:
        parts.append(
            "There is no figure per million: the store does not know the size of the text behind "
            "a table of usages, or behind what was indexed in format 1. There the counts are "
            "those of the stored usages."
        )
    elif any(row.per_million is None for row in words):
        parts.append("A word has no figure where some files were indexed for other targets.")
    return paragraphs(*parts, *verdicts.rough_dates_note(result.roughly_dated, "Occurrences"))


def render_review(result: Review) -> RenderableType:
    """Show the senses and the lines to answer, and say how."""
    senses, lines = map(draw, layouts.review_grids(result))
    how = "Answer in a terminal, or fill in the sense column of --csv FILE for `polyseme label`."
    return paragraphs(senses, *result.problems, "", lines, *([how] if result else []))


def render_word_senses(result: WordSenseList) -> RenderableType:
    """Show a word's senses, and say if they may not last."""
    notes = [] if result.is_saved else ["These may change when text is added. --name saves them."]
    return paragraphs(*map(draw, layouts.word_sense_grids(result)), *result.problems, *notes)


def render_concordance(result: Concordance, most: int) -> RenderableType:
    """Show the first `most` lines: each on one line, or in full if it has sentences around it."""
    lines = result.rows[:most]
    scope = f" in {result.subset}" if result.subset else ""
    title = f"{', '.join(result.forms)}{scope}, {_ORDER_NAMES[result.sort]}"
    parts: list[RenderableType] = [bold(title)]
    figure = "fit" if result.sort == "fit" else "confidence"
    if any(line.before is not None for line in lines):
        for line in lines:
            parts += ["", _with_context(line, figure)]
        parts.append("")
    elif lines:
        parts += _keywords_in_context(lines, figure)
    parts += _key_to_guesses(lines, figure)
    parts.append(_position(result, len(lines), "line"))
    return paragraphs(*parts, *verdicts.left_out_notes(result))


def _keywords_in_context(lines: Sequence[Line], figure: str) -> Iterator[Text]:
    """Yield lines whose keywords stand in one column, with as much context as there is room for."""
    columns = [
        ["" if line.distance is None else number(line.distance) for line in lines],
        [line.date or "" for line in lines],
        [line.document or PurePath(line.file or "").name for line in lines],
        [line.sense or _guess(line) for line in lines],
        [_figure(line, figure) for line in lines],
    ]
    aligned = [_of_one_width(cells) for cells in columns if any(cells)]
    facts = ["".join(f"{cells[place]}  " for cells in aligned) for place in range(len(lines))]
    keywords = [_keyword(line) for line in lines]
    taken = cell_len(facts[0]) + max(keyword.cell_len for keyword in keywords)
    room = max(_NARROWEST_CONTEXT, (console().width - taken) // 2)
    for line, its_facts, keyword in zip(lines, facts, keywords, strict=True):
        left = _last_cells(plain(line.text[max(0, line.start - room) : line.start]), room)
        right = Text(plain(line.text[line.end : line.end + room]))
        right.truncate(room, overflow="crop")
        yield Text.assemble((its_facts, "dim"), left, keyword, right, no_wrap=True)


def _guess(line: Line) -> str:
    """Return a line's tag, marked as a guess, unless it has a label."""
    return _GUESS_MARK + line.tag if line.tag and not line.sense else ""


def _figure(line: Line, name: str) -> str:
    """Return the confidence of a line's guess, or its fit, which a labelled line has too."""
    value = line.fit if name == "fit" else None if line.sense else line.confidence
    return "" if value is None else number(value, ".2f")


def _key_to_guesses(lines: Sequence[Line], figure: str) -> list[Text]:
    """Say what the mark of a guess means, and give the definition of each guess."""
    guessed = [line for line in lines if _guess(line)]
    if not guessed:
        return []
    key = [f"{_GUESS_MARK} marks a guess. The number after it is its {figure}, from 0 to 1."]
    for line in guessed:
        definition = "no known sense fits well" if line.tag == NONE_OF_THESE else line.definition
        if definition:
            key.append(f"{_guess(line)}: {definition}")
    return [Text(plain(entry), style="dim") for entry in dict.fromkeys(key)]


def _keyword(line: Line) -> Text:
    """Return the target in the brackets of a query, which still mark it in a file."""
    target = Text(plain(line.text[line.start : line.end]))
    target.truncate(_WIDEST_KEYWORD, overflow="ellipsis")
    return Text(f"[{target.plain}]", style=TARGET_STYLE)


def _of_one_width(cells: Iterable[str]) -> list[str]:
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


def _with_context(line: Line, figure: str) -> Text:
    before = "".join(f"{plain(sentence)} " for sentence in line.before or ())
    after = "".join(f" {plain(sentence)}" for sentence in line.after or ())
    guess = f" · {_guess(line)} {_figure(line, figure)}" if _guess(line) else ""
    source = plain(layouts.citation(line) + guess)
    sentence = highlighted(layouts.quoted(line, len(line.text)))
    return Text.assemble((before, "dim"), sentence, (f"{after}\n{source}", "dim"))


def _position(result: Collocates | Concordance | Words, shown: int, noun: str) -> str:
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
