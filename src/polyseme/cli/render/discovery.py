"""The senses and the words that came and went."""

from collections.abc import Mapping, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from polyseme.cli.render.change import scope_lines
from polyseme.cli.render.terminal import bold, highlighted, plain
from polyseme.results.history import ChangedWord, Discovery, OneSidedWord, SenseChange
from polyseme.text.formatting import counted, probability

_SENSES_SHOWN = 2  # of those gained, and of those lost
_CONTEXT_WORDS_SHOWN = 3
_CONTEXT_CHARACTERS = 36


def render_discovery(result: Discovery, top: int) -> RenderableType:
    """Show the `top` words with a line from each period, and then what was left out."""
    first, second = result.between
    parts: list[RenderableType] = [bold(f"Senses gained and lost from {first} to {second}")]
    for row in result.rows[:top]:
        parts += ["", _story(row)]
    parts += ["", _summary(result, top)]
    parts += _word_list("New words", result.new_words, top)
    parts += _word_list("Vanished words", result.vanished_words, top)
    parts += scope_lines(result)
    if result.control and (result.new_words or result.vanished_words):
        parts.append("New and vanished words are found without the control.")
    if left_out := [counted(count, reason) for reason, count in result.left_out.items() if count]:
        parts.append(f"Left out: {', '.join(left_out)}. --unfiltered shows them.")
    return Group(*parts)


def _story(row: ChangedWord) -> RenderableType:
    q = probability(row.q)
    notes = ", ".join([f"q {q}", *row.flags])
    lines = Table.grid(padding=(0, 1))
    lines.add_column(no_wrap=True, style="dim")
    lines.add_column(overflow="fold")
    for sense in row.gained[:_SENSES_SHOWN]:
        lines.add_row(
            "gained",
            _sense_text(sense, {"first seen": sense.first_seen, "common from": sense.when}),
        )
    for sense in row.lost[:_SENSES_SHOWN]:
        lines.add_row("lost", _sense_text(sense, {"common until": sense.when}))
    for name, usage in (("before", row.example_from), ("after", row.example_to)):
        lines.add_row(Text(plain(usage.date or name)), highlighted(usage, _CONTEXT_CHARACTERS))
    return Group(Text.assemble(bold(row.word), (f"  {notes}", "dim")), Padding.indent(lines, 2))


def _sense_text(sense: SenseChange, dates: Mapping[str, str | None]) -> Text:
    facts = [f"{sense.sense}: {sense.share_from:.0%} to {sense.share_to:.0%}"]
    facts += [f"{event} {date}" for event, date in dates.items() if date]
    if sense.definition:
        facts.append(f'"{sense.definition}"')
    elif sense.context_words:
        facts.append(f"near {', '.join(sense.context_words[:_CONTEXT_WORDS_SHOWN])}")
    return Text(plain(", ".join(facts)))


def _summary(result: Discovery, top: int) -> str:
    if result.status != "ok":
        return (
            "Not enough data: no word has usages from enough documents in both periods. Choose "
            "wider periods, lower --min-count or, if there are only a few long documents, use "
            "--permute usages."
        )
    summary = f"Words that gained or lost a sense: {len(result):,} of {result.tested:,}."
    return summary + (" Use --top, --csv or --json to see all." if len(result) > top else "")


def _word_list(title: str, words: Sequence[OneSidedWord], top: int) -> list[str]:
    if not words:
        return []
    shown = ", ".join(word.word for word in words[:top])
    more = f" and {len(words) - top:,} more" if len(words) > top else ""
    return [plain(f"{title}: {shown}{more}.")]
