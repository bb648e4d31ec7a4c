"""Tables, and lines that must not be wrapped."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from polyseme.cli.render.text import bold, plain

_ANY_WIDTH = 10_000


def table(
    title: str,
    headers: Iterable[str],
    rows: Iterable[Sequence[str | Text]],
    right_aligned: Collection[str] = (),
    folds: bool = True,
) -> Group:
    """Lay out rows under a title. `right_aligned` has the headers of the columns of numbers.

    A table that is too wide `folds` its cells, or else runs past the edge with its figures whole.
    """
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        is_number = header in right_aligned
        grid.add_column(Text(header), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        cells = [Text(plain(cell)) if isinstance(cell, str) else cell for cell in row]
        grid.add_row(*cells)
    if not folds:
        grid.width = Console(width=_ANY_WIDTH).measure(grid).maximum
    return Group(bold(title), grid)


def labelled_lines(facts: Mapping[str, str]) -> list[str]:
    """Return a line for each fact, with the values aligned after their names."""
    return [f"{name:<10} {plain(value)}" for name, value in facts.items()]


def unwrapped(lines: Iterable[str]) -> Group:
    """Keep each line whole, so that a path in it can be copied."""
    # Outside a group, rich would wrap the lines all the same.
    return Group(Text("\n".join(lines), no_wrap=True, overflow="ignore"))
