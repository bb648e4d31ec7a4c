"""A table that is laid out once, and its drawing as HTML, for pages and notebooks alike.

`cli.render.terminal.draw` draws one in a terminal, and `reports.files` saves columns as CSV.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from html import escape
from typing import Any

from polyseme.reprs import shortened
from polyseme.text.formatting import excerpt, number
from polyseme.types import Span

# Some lines of the corpus, by their `word`, their `sense`'s number or their `period`.
Link = dict[str, str | int]
Address = Callable[..., str]  # of a link's lines, given the link as keywords

_LONGEST_TEXT = 400  # characters, in HTML


@dataclass(frozen=True)
class Cell:
    """Text for a table.

    Attributes:
        text: What it says. It is never markup.
        note: Quieter words, which go beside a number and below any other text.
        link: The lines that it stands for, to which the explorer leads.
        spans: If `text` is a sentence, the pieces of the target to mark.
        context: About how many characters of that sentence to show on each side of the target.
    """

    text: str
    note: str = ""
    _: KW_ONLY
    link: Link | None = None
    spans: tuple[Span, ...] = ()
    context: int = 0

    def pieces(self) -> Iterable[tuple[str, bool]]:
        """Return the pieces of text to show, each with whether it is part of a target."""
        return excerpt(self.text, self.spans, self.context) if self.spans else [(self.text, False)]


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes:
        header: Its name.
        values: Its numbers in full, or its texts or cells.
        style: For numbers, which stand to the right, their format or a function that spells one.
        link: The lines that the header stands for.
        long_header: A plainer name for HTML, which has the room.
        is_detail: Whether a terminal leaves it out of a table that would be too wide.
    """

    header: str
    values: Sequence[Any]
    style: str | Callable[[Any], str] | None = None
    _: KW_ONLY
    link: Link | None = None
    long_header: str = ""
    is_detail: bool = False

    def cells(self) -> Iterator[Cell]:
        """Yield the values as people read them."""
        for value in self.values:
            if isinstance(value, Cell):
                yield value
            elif self.style is None or isinstance(value, str):
                yield Cell(value or "")
            else:
                yield Cell(self.style(value) if callable(self.style) else number(value, self.style))


@dataclass(frozen=True)
class Grid:
    """Columns under a title. A page makes the row at the place `chosen` stand out."""

    title: str
    columns: Sequence[Column] = ()
    chosen: int | None = None

    def rows(self) -> Iterator[tuple[Cell, ...]]:
        """Yield the cells of each row."""
        return zip(*(column.cells() for column in self.columns), strict=True)


def columns_of(rows: Sequence[object], names: Iterable[str]) -> list[Column]:
    """Return a column for each of these attributes of the rows, under its own name."""
    return [Column(name, [getattr(row, name) for row in rows]) for name in names]


def as_html(grid: Grid, address: Address | None = None) -> str:
    """Draw a grid. Its links lead somewhere only if there is an `address` for them."""
    title = f"<strong>{_escaped(grid.title)}</strong>"
    if not grid.columns:
        return f"<p>{title}</p>"
    html = f'<caption style="text-align: left">{title}</caption>' if grid.title else ""
    html += "<thead><tr>"
    for column in grid.columns:
        header = Cell(column.long_header or column.header, link=column.link)
        html += _cell_html("th", column, header, address)
    html += "</tr></thead><tbody>"
    for place, cells in enumerate(grid.rows()):
        html += '<tr class="chosen">' if place == grid.chosen else "<tr>"
        for column, cell in zip(grid.columns, cells, strict=True):
            html += _cell_html("td", column, cell, address)
        html += "</tr>"
    return f"<table>{html}</tbody></table>"


def _cell_html(tag: str, column: Column, cell: Cell, address: Address | None) -> str:
    html = "".join(
        f"<mark>{_escaped(text)}</mark>" if is_target else _escaped(text)
        for text, is_target in cell.pieces()
    )
    if cell.link and address:
        # A keyboard reaches a word's lines in a period from the word, and is spared two stops.
        skip = ' tabindex="-1"' if {"word", "period"} <= cell.link.keys() else ""
        html = f'<a href="{escape(address(**cell.link))}" dir="auto"{skip}>{html}</a>'
    if cell.note:
        html += f"{' ' if column.style else '<br>'}<small>{_escaped(cell.note)}</small>"
    # A notebook has no style sheet of ours.
    style = f"text-align: {'right' if column.style else 'left'}"
    header = _escaped(column.long_header or column.header)  # for a screen too narrow for columns
    return f'<{tag} data-header="{header}" style="{style}">{html}</{tag}>'


def _escaped(text: str) -> str:
    return escape(shortened(text, _LONGEST_TEXT))
