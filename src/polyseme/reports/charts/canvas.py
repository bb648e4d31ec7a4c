"""What all charts share: their size, their look, and the way to a file."""

import io
import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polyseme.errors import InputError
from polyseme.files.outputs import output_file
from polyseme.reports.charts.marks import Mark
from polyseme.reports.style import MATPLOTLIB_SETTINGS

DEFAULT_WIDTH = 640  # pixels, which is about the width of a paper's text
LONGEST_NAME = 32  # characters, in a legend
FORMATS = ("pdf", "svg", "png")

_PIXELS_PER_INCH = 96
_PRINT_DPI = 300
_SCREEN_DPI = 130
_CHARACTER_WIDTH = 7.3  # pixels, at most, on average
_LONGEST_PERIOD = 14  # characters
_SHORTEST_PERIOD = 5
_LEGEND_LINE = 19  # pixels
_LEGEND_KEY = 48  # pixels, beside each name
_MARGIN = 12  # pixels

_YEARS_OF_ONE_CENTURY = re.compile(r"^(\d\d)(\d\d)\.\.\1(\d\d)$")
# matplotlib's settings and fonts are shared by all threads.
_LOCK = threading.RLock()


class Key(NamedTuple):
    """An entry of a legend."""

    handle: Artist
    name: str
    mark: Mark


@contextmanager
def drawing() -> Iterator[None]:
    """Hold the settings under which a chart must be made and rendered."""
    with _LOCK, matplotlib.rc_context(MATPLOTLIB_SETTINGS):
        yield


class Chart(Figure):
    """A matplotlib figure that shows itself in a notebook, and knows what its parts stand for.

    Attributes:
        description: What it shows, for someone who can't see it.
        marks: The meaning of each part, by the part's id.
    """

    description: str
    marks: dict[str, Mark]

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save the figure, as matplotlib does."""
        with drawing():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=_SCREEN_DPI)
        return picture.getvalue()

    def mark(self, artist: Artist, mark: Mark) -> None:
        """Say what `artist` stands for."""
        name = f"mark-{len(self.marks)}"
        artist.set_gid(name)
        self.marks[name] = mark


def new_chart(
    description: str,
    width: int,
    height: int,
    keys: Sequence[Key] = (),
    left: int = 56,
    below: int = 28,
) -> tuple[Chart, Axes]:
    """Return a chart whose panel is `height` pixels high, above a legend of any `keys`.

    The margins are worked out here, since matplotlib's own layout would draw everything twice.
    """
    names = [shortened(key.name, LONGEST_NAME) for key in keys]
    key_width = _LEGEND_KEY + _CHARACTER_WIDTH * max(map(len, names), default=0)
    columns = max(1, int(width // key_width))
    bottom = below + _LEGEND_LINE * math.ceil(len(keys) / columns) + (_MARGIN if keys else 0)
    whole = bottom + height + _MARGIN

    chart = Chart(figsize=(width / _PIXELS_PER_INCH, whole / _PIXELS_PER_INCH))
    chart.description = description
    chart.marks = {}
    box = (left / width, bottom / whole, (width - left - _MARGIN) / width, height / whole)
    panel = chart.add_axes(box)
    if keys:
        handles = [key.handle for key in keys]
        legend = chart.legend(
            handles, names, loc="lower center", ncols=columns, fontsize="medium", handlelength=1.2
        )
        for text, key in zip(legend.get_texts(), keys, strict=True):
            chart.mark(text, key.mark)
    return chart, panel


def label_periods(chart: Chart, panel: Axes, periods: Sequence[str]) -> None:
    """Give each period a slot on the horizontal axis, and name as many as fit."""
    width = panel.get_position().width * chart.get_figwidth() * _PIXELS_PER_INCH
    # A reader can tell a year from its neighbours' labels, but not a name, so names are cut to fit.
    room = int(width / len(periods) / _CHARACTER_WIDTH) - 1
    are_dates = all(period[:1].isdigit() for period in period_labels(periods))
    names = period_labels(periods, max(room, _LONGEST_PERIOD if are_dates else _SHORTEST_PERIOD))
    fitting = max(1, int(width // (_CHARACTER_WIDTH * (max(map(len, names)) + 1))))
    places = range(0, len(periods), math.ceil(len(periods) / fitting))
    overhang = _CHARACTER_WIDTH * len(names[places[-1]]) / 2 - _MARGIN
    if places.step > 1 and overhang > width * (1 - (places[-1] + 0.5) / len(periods)):
        places = places[:-1] or places  # the last label would run off the chart
    panel.set_xticks(places, [names[place] for place in places])
    panel.set_xlim(-0.5, len(periods) - 0.5)
    for place, text in zip(places, panel.get_xticklabels(), strict=True):
        chart.mark(text, Mark(periods[place], period=periods[place]))


def period_labels(periods: Sequence[str], longest: int = _LONGEST_PERIOD) -> list[str]:
    """Shorten periods' names for an axis, to what sets them apart.

    A condition or a column that all share is left out, and 1920..1959 loses its second century.
    """
    conditions = [period.split(" & ") for period in periods]
    shared = set(conditions[0]).intersection(*conditions)
    names = [" & ".join([part for part in own if part not in shared] or own) for own in conditions]
    if len({name.partition("=")[:2] for name in names}) == 1:
        names = [name.partition("=")[2] or name for name in names]
    return [shortened(_YEARS_OF_ONE_CENTURY.sub(r"\1\2–\3", name), longest) for name in names]


def printable(text: str) -> str:
    """Replace the characters that no font has, and that SVG may not hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(text: str, longest: int) -> str:
    """Return printable text of at most so many characters."""
    return printable(text if len(text) <= longest else f"{text[: longest - 1]}…")


def format_of(path: Path) -> str:
    """Return the format that a figure's file name asks for."""
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in FORMATS:
        raise InputError(f"End the name of a figure in .pdf, .svg or .png, not {path.name}.")
    return file_format


def save_chart(path: Path, chart: Chart) -> None:
    """Write a chart in the format that the file's name asks for."""
    file_format = format_of(path)
    with output_file(path) as draft:
        chart.savefig(draft, format=file_format, dpi=_PRINT_DPI)
