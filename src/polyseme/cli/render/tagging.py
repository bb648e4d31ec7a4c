"""What `tag` has tagged."""

from rich.console import Group, RenderableType

from polyseme.cli.render.terminal import plain, table
from polyseme.errors import listing
from polyseme.results.store import Tagging
from polyseme.text.formatting import counted, number
from polyseme.types import NONE_OF_THESE

_ROWS_SHOWN = 60


def render_tagging(result: Tagging) -> RenderableType:
    """Show how many usages each sense got, and then what was left."""
    rows = result.rows
    if len(rows) > _ROWS_SHOWN:
        rows = tuple(sorted(rows, key=lambda row: -row.n)[:_ROWS_SHOWN])
    cells = [
        [row.word, row.tag, f"{row.n:,}", number(row.fit, ".2f"), row.definition or ""]
        for row in rows
    ]
    headers = ["word", "sense", "usages", "fit", "definition"]
    parts: list[RenderableType] = [table("Tags", headers, cells, right_aligned=["usages", "fit"])]
    if len(result) > len(rows):
        parts.append(f"… and {len(result) - len(rows):,} rarer senses. Use --json to see them.")
    parts.append(f"Gave a sense to {counted(result.tagged)}.")
    if result.none_of_these:
        parts.append(
            f"No known sense fits {result.none_of_these:,} more. List them with "
            f'`usages --sense "{NONE_OF_THESE}"`, or cluster them with `explain`.'
        )
    if result.untagged:
        parts.append(f"Usages of words that the dictionary lacks: {result.untagged:,}.")
    if result.kept:
        parts.append(f"Of those, {result.kept:,} keep earlier tags. --clear takes them off.")
    if result.unused_words:
        parts.append(
            plain(f"No stored usage fits the spelling and class of {listing(result.unused_words)}.")
        )
    return Group(*parts)
