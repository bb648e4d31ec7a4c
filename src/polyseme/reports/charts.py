"""The charts of a word. Each is defined once, for a page, a notebook and a file."""

import colorsys
import io
import math
import re
import textwrap
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from polyseme.checks import check_argument
from polyseme.errors import InputError
from polyseme.files import output_file
from polyseme.results.history import Cluster, Explanation, Timeline, UsageMap
from polyseme.results.verdicts import has_scores, is_significant, senses_by_period
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted, number
from polyseme.types import Colouring

_SETTINGS: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "polyseme",  # or else the ids differ each time that a chart is saved
    "text.parse_math": False,
}
# matplotlib's settings and fonts are shared by all threads.
_LOCK = threading.RLock()

_PIXELS_PER_INCH = 96
_PRINT_DPI = 300
_SCREEN_DPI = 130

# In pixels.
_DEFAULT_WIDTH = 640  # about the width of a paper's text
_SHARES_HEIGHT = 280
_TIMELINE_HEIGHT = 210
_LEAST_MAP_HEIGHT = 280
_MARGIN = 12
_ABOVE = 18  # a panel, for the counts
_BELOW = 28
_LEGEND_LINE = 19
_LEGEND_KEY = 48  # beside each name
_CHARACTER_WIDTH = 7.3  # at most, on average

# In characters.
_LONGEST_NAME = 32  # on one line of a legend
_MOST_LINES_OF_A_NAME = 4
_LONGEST_PERIOD = 14
_SHORTEST_PERIOD = 5

_MAP_HEIGHT_OF_WIDTH = 0.62
_BAR_WIDTH = 0.84  # in periods, for that of most usages
_WIDEST_STEP = 0.1  # in periods, between two senses' intervals
_UNSURE_COLOUR = "#dddddd"
_BAND_OPACITY = 0.15
_ROOM_FOR_BANDS = 0.2  # above twice the highest score
_MOST_ROW_LABELS = 12

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_BLUE = "#0072b2"
_RED = "#d55e00"
_FIRST_COLOURS = (_BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", _RED, "#f0e442", "#555555")
_GOLDEN_TURN = 0.381966  # of the circle of hues: no two steps land in one place
_FIRST_HUE = 0.75
_LIGHTNESSES = (0.3, 0.76, 0.5)
_SATURATION = 0.55
_LAST_SHADE = 0.92  # of viridis, whose very end is too pale for a dot

_YEARS = re.compile(r"(?<![-\d])(\d+)\.\.(\d+)(?![-\d])")
_YEARS_OF_ONE_CENTURY = re.compile(r"^(\d\d)(\d\d)\.\.\1(\d\d)$")
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_PANEL = "panel"


class Mark(NamedTuple):
    """A title for a part of a chart, and its sense by number, its period, or both."""

    title: str
    sense: int | None = None
    period: str | None = None


class _LegendKey(NamedTuple):
    """An entry of a legend."""

    handle: Artist
    name: str
    mark: Mark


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


def shares_chart(result: Timeline | Explanation, width: int = _DEFAULT_WIDTH) -> Chart:
    """Draw each share with its interval, under a bar that is thinner where usages are fewer."""
    word = result.word
    periods, counts, senses = senses_by_period(result)
    if not senses:
        raise InputError(f"There is not enough data for the senses of {word}, so no figure.")
    senses = [sense for sense in senses if sense.n]
    colours = colours_of(senses)
    first_of_name = {sense.sense: sense for sense in reversed(senses)}
    keys = [
        _LegendKey(Patch(color=colour), name, Mark(name, sense=first_of_name[name].number))
        for name, colour in colours.items()
    ]
    # Senses that were given one name lie together.
    stacked = sorted(senses, key=lambda sense: first_of_name[sense.sense].number)

    if any(result.unsure):
        keys.append(_LegendKey(Patch(color=_UNSURE_COLOUR), "unsure", Mark("In no sense")))

    with drawing():
        description = f"Each sense's share of {word} and its 95% interval, by period"
        chart, panel = new_chart(description, width, _SHARES_HEIGHT, keys)
        left, foot, across, height = panel.get_position().bounds
        panel.set_position((left, foot + 0.58 * height, across, 0.36 * height))
        intervals = chart.add_axes((left, foot, across, 0.52 * height), sharex=panel)
        for place, usages in enumerate(counts):
            breadth = _BAR_WIDTH * math.sqrt(usages / max(counts))
            bottom = 0.0
            for sense in stacked:
                if share := sense.shares[place]:
                    corner = (place - breadth / 2, bottom)
                    bar = Rectangle(corner, breadth, share, facecolor=colours[sense.sense])
                    panel.add_artist(bar)
                    title = f"{sense.sense} in {periods[place]}: {sense.counts[place]} of {usages}"
                    chart.mark(bar, Mark(title, sense.number, periods[place]))
                    bottom += share
            if bottom and result.unsure[place]:
                corner = (place - breadth / 2, bottom)
                panel.add_artist(Rectangle(corner, breadth, 1 - bottom, facecolor=_UNSURE_COLOUR))
        _draw_intervals(intervals, stacked, colours)
        for each, label in ((panel, "share"), (intervals, "95% interval")):
            each.set_yticks([0, 0.5, 1])
            each.yaxis.set_major_formatter(PercentFormatter(1))
            each.set_ylabel(label, labelpad=2)
        panel.tick_params(bottom=False, labelbottom=False)
        label_periods(chart, intervals, periods, result.last_year)
        _write_counts(chart, panel, counts)
    return chart


def _draw_intervals(panel: Axes, senses: Sequence[Cluster], colours: dict[str, str]) -> None:
    step = min(_WIDEST_STEP, _BAR_WIDTH / max(1, len(senses)))
    for rank, sense in enumerate(senses):
        shares, low, high = np.array([sense.shares, sense.low, sense.high], np.float64)
        places = np.arange(len(shares)) + step * (rank - (len(senses) - 1) / 2)
        panel.vlines(places, low, high, color=colours[sense.sense], linewidth=1.2)
        panel.plot(places, shares, "o", color=colours[sense.sense], markersize=3.5)
    panel.set_ylim(-0.04, 1.04)


def _write_counts(chart: Chart, panel: Axes, counts: Sequence[int]) -> None:
    """Write the number of usages above as many periods as there is room for."""
    labels = [f"n={count:,}" for count in counts]
    width = panel.get_position().width * chart.get_figwidth() * _PIXELS_PER_INCH
    step = math.ceil(len(labels) * max(map(len, labels)) * _CHARACTER_WIDTH / width)
    above = panel.get_xaxis_transform()
    for place in range(0, len(labels), step):
        panel.text(place, 1.02, labels[place], transform=above, ha="center", va="bottom", size=7)


def scores_chart(timeline: Timeline, width: int = _DEFAULT_WIDTH) -> Chart:
    """Draw each period's score over its 95% band, and the change point if it is significant."""
    _require_scores(timeline)
    point = timeline.change_point
    periods = [row.period for row in timeline]
    scored = [(place, row) for place, row in enumerate(timeline) if row.score is not None]
    scores = [row.score or 0 for _, row in scored]
    # A band from two documents can be so wide that it would flatten the line.
    ceiling = 2 * max(scores) + _ROOM_FOR_BANDS
    measure = CHANGE_MEASURE_NAMES[timeline.measure]

    with drawing():
        chart, panel = new_chart(
            f"The {measure} of {timeline.word}, by period", width, _TIMELINE_HEIGHT
        )
        panel.plot([place for place, _ in scored], scores, color=_BLUE)
        for (place, row), score in zip(scored, scores, strict=True):
            if row.low is not None and row.high is not None:
                edges = [place - 0.5, place + 0.5]
                top = min(row.high, ceiling)
                panel.fill_between(edges, row.low, top, color=_BLUE, alpha=_BAND_OPACITY, lw=0)
                if row.high > ceiling:
                    (arrow,) = panel.plot(place, ceiling, "^", color=_BLUE, fillstyle="none")
                    chart.mark(arrow, Mark(f"The band goes on to {number(row.high)}"))
            (dot,) = panel.plot(place, score, "o", color=_BLUE)
            title = f"{row.period}: {number(score)}, {counted(row.n)}"
            chart.mark(dot, Mark(title, period=row.period))
        if point and is_significant(point):
            between = (periods.index(point.before) + periods.index(point.after)) / 2
            panel.axvline(between, color=_RED, linestyle="--", linewidth=1)
        panel.locator_params(axis="y", nbins=5)
        panel.set_ylabel(measure, labelpad=2)
        label_periods(chart, panel, periods, timeline.last_year)
        _write_counts(chart, panel, [row.n for row in timeline])
    return chart


def heat_map(timeline: Timeline, width: int = _DEFAULT_WIDTH) -> Chart:
    """Draw the score between every two periods. A pair without one is left white."""
    _require_scores(timeline)
    periods = [row.period for row in timeline]
    with drawing():
        description = f"The distance between every two periods of {timeline.word}"
        chart, panel = new_chart(description, width, _TIMELINE_HEIGHT, left=84)
        scores = np.array(timeline.distances, np.float64)
        # The scale starts below the lowest score, so that no scored pair is white.
        least = np.nanmin(scores) - (np.nanmax(scores) - np.nanmin(scores)) / 10
        cells = panel.imshow(scores, "Blues", aspect="auto", vmin=least, interpolation="none")
        measure = CHANGE_MEASURE_NAMES[timeline.measure]
        chart.colorbar(
            cells, ax=panel, fraction=0.26, pad=0.03, ticks=MaxNLocator(4), label=measure
        )
        places = range(0, len(periods), math.ceil(len(periods) / _MOST_ROW_LABELS))
        panel.set_yticks(places, _period_labels(periods, timeline.last_year)[:: places.step])
        label_periods(chart, panel, periods, timeline.last_year)
    return chart


def _require_scores(timeline: Timeline) -> None:
    if not has_scores(timeline):
        raise InputError(
            f"There is not enough data for a timeline of {timeline.word}, so no figure."
        )


def map_chart(usages: UsageMap, colour: Colouring, width: int = _DEFAULT_WIDTH) -> Chart:
    """Draw a dot for each usage, coloured by its sense or by its period."""
    check_argument("colour", colour, Colouring)
    if not usages.rows:
        raise InputError(f"There is not enough data for a map of {usages.word}, so no figure.")
    places = defaultdict(list)
    for point in usages:
        places[point.sense_name if colour == "sense" else point.period].append((point.x, point.y))
    colours, marks = _by_sense(usages) if colour == "sense" else _by_period(usages)

    with drawing():
        labels = (
            list(colours)
            if colour == "sense"
            else _period_labels(list(colours), None, _LONGEST_NAME)
        )
        keys = [
            _LegendKey(Line2D([], [], color=shade, marker="o", linestyle=""), label, marks[name])
            for label, (name, shade) in zip(labels, colours.items(), strict=True)
        ]
        height = max(_LEAST_MAP_HEIGHT, round(width * _MAP_HEIGHT_OF_WIDTH))
        description = f"The usages of {usages.word}, coloured by {colour}"
        chart, panel = new_chart(description, width, height, keys, left=44)
        for name, shade in colours.items():
            xs, ys = zip(*places[name], strict=True)
            panel.plot(xs, ys, "o", color=shade, markersize=4, markeredgewidth=0, alpha=0.75)
        panel.set_aspect("equal", adjustable="datalim")
        panel.locator_params(nbins=5)
    return chart


def _by_sense(usages: UsageMap) -> tuple[dict[str, str], dict[str, Mark]]:
    senses = sorted({(point.sense_number, point.sense_name) for point in usages})
    marks = {name: Mark(name, sense=number) for number, name in reversed(senses)}
    return _colours_by_name(senses), marks


def _by_period(usages: UsageMap) -> tuple[dict[str, str], dict[str, Mark]]:
    present = {point.period for point in usages}
    periods = [period for period in usages.periods if period in present]
    step = _LAST_SHADE / max(1, len(periods) - 1)
    colours = {name: to_hex(colormaps["viridis"](n * step)) for n, name in enumerate(periods)}
    return colours, {period: Mark(period, period=period) for period in periods}


def save_chart(path: Path, chart: Chart) -> None:
    """Write a chart in the format that the file's name asks for."""
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in ("pdf", "svg", "png"):
        raise InputError(f"End the name of a figure in .pdf, .svg or .png, not {path.name}.")
    with output_file(path) as draft:
        chart.savefig(draft, format=file_format, dpi=_PRINT_DPI)


def inline_svg(chart: Chart, link: Callable[[Mark], str] | None = None) -> Markup:
    """Return the `<svg>` element. `link` gives the address of the lines behind a part."""
    panel = chart.axes[0]
    panel.patch.set_gid(_PANEL)
    svg = io.StringIO()
    with drawing(), matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        chart.savefig(svg, format="svg", metadata=_NO_METADATA)
    root = ElementTree.fromstring(svg.getvalue())
    for element in list(root.iter()):
        # HTML knows SVG's elements and links without their namespaces.
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
        if element.tag == "defs":
            element[:] = [child for child in element if not child.tag.endswith("style")]
        name = element.attrib.pop("id", "") if element.tag == "g" else ""
        if name in chart.marks:
            _describe(element, chart.marks[name], link)
        elif name == _PANEL:
            limits = (*panel.get_xlim(), *panel.get_ylim())
            element.set("data-limits", " ".join(map(str, limits)))
    described = {"role": "img", "aria-label": _printable(chart.description)}
    root.attrib = {name: root.attrib[name] for name in ("viewBox", "width", "height")} | described
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _describe(element: ElementTree.Element, mark: Mark, link: Callable[[Mark], str] | None) -> None:
    ElementTree.SubElement(element, "title").text = _printable(mark.title)
    if link and (mark.sense or mark.period):
        element.tag = "a"
        # A keyboard reaches the same lines through the table under the chart.
        element.attrib |= {"href": link(mark), "tabindex": "-1"}


@contextmanager
def drawing() -> Iterator[None]:
    """Hold the settings under which a chart must be made and rendered."""
    with _LOCK, matplotlib.rc_context(_SETTINGS):
        yield


def new_chart(
    description: str, width: int, height: int, keys: Sequence[_LegendKey] = (), left: int = 65
) -> tuple[Chart, Axes]:
    """Return a chart whose panel is `height` pixels high, above a legend of any `keys`.

    The margins are worked out here, since matplotlib's own layout would draw everything twice.
    """
    wrapped = [
        textwrap.wrap(
            _printable(key.name), _LONGEST_NAME, max_lines=_MOST_LINES_OF_A_NAME, placeholder="…"
        )
        for key in keys
    ]
    names = ["\n".join(lines) for lines in wrapped]
    key_width = _LEGEND_KEY + _CHARACTER_WIDTH * max(map(len, chain(*wrapped)), default=0)
    columns = max(1, int(width // key_width))
    by_column = np.array_split([len(lines) or 1 for lines in wrapped], columns)
    bottom = _BELOW + _LEGEND_LINE * max(map(sum, by_column)) + (_MARGIN if keys else 0)
    whole = bottom + height + _ABOVE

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


def label_periods(
    chart: Chart, panel: Axes, periods: Sequence[str], last_year: int | None = None
) -> None:
    """Give each period a slot on the horizontal axis, and name as many as fit."""
    width = panel.get_position().width * chart.get_figwidth() * _PIXELS_PER_INCH
    # A reader can tell a year from its neighbours' labels, but not a name, so names are cut to fit.
    room = int(width / len(periods) / _CHARACTER_WIDTH) - 1
    are_dates = all(period[:1].isdigit() for period in _period_labels(periods, None))
    names = _period_labels(
        periods, last_year, max(room, _LONGEST_PERIOD if are_dates else _SHORTEST_PERIOD)
    )
    fitting = max(1, int(width // (_CHARACTER_WIDTH * (max(map(len, names)) + 1))))
    places = range(0, len(periods), math.ceil(len(periods) / fitting))
    overhang = _CHARACTER_WIDTH * len(names[places[-1]]) / 2 - _MARGIN / 2
    if places.step > 1 and overhang > width * (1 - (places[-1] + 0.5) / len(periods)):
        places = places[:-1] or places  # the last label would run off the chart
    panel.set_xticks(places, [names[place] for place in places])
    panel.set_xlim(-0.5, len(periods) - 0.5)
    for place, text in zip(places, panel.get_xticklabels(), strict=True):
        chart.mark(text, Mark(periods[place], period=periods[place]))


def _period_labels(
    periods: Sequence[str], last_year: int | None, longest: int = _LONGEST_PERIOD
) -> list[str]:
    """Shorten periods' names for an axis, to what sets them apart.

    A condition or a column that all share is left out, and 1920..1959 loses its second century.
    The period that holds the text's `last_year` ends there.
    """

    def cut_short(years: re.Match[str]) -> str:
        is_last = last_year is not None and int(years[1]) <= last_year < int(years[2])
        return f"{years[1]}..{last_year}".removeprefix(f"{last_year}..") if is_last else years[0]

    conditions = [_YEARS.sub(cut_short, period).split(" & ") for period in periods]
    shared = set(conditions[0]).intersection(*conditions)
    names = [" & ".join([part for part in own if part not in shared] or own) for own in conditions]
    if len({name.partition("=")[:2] for name in names}) == 1:
        names = [name.partition("=")[2] or name for name in names]
    return [_label(_YEARS_OF_ONE_CENTURY.sub(r"\1\2–\3", name), longest) for name in names]


def _printable(text: str) -> str:
    """Replace the characters that no font has, and that SVG may not hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def _label(text: str, longest: int) -> str:
    """Return printable text of at most so many characters."""
    return _printable(text if len(text) <= longest else f"{text[: longest - 1]}…")


def colours_of(senses: Iterable[Cluster]) -> dict[str, str]:
    """Return the colour of each of a word's senses, by its name."""
    return _colours_by_name((sense.number, sense.sense) for sense in senses)


def _colours_by_name(senses: Iterable[tuple[int, str]]) -> dict[str, str]:
    """Give each name the colour of its number. Senses of one name take that of the first."""
    colours: dict[str, str] = {}
    for rank, name in sorted(senses):
        colours.setdefault(name, _colour(rank - 1))
    return colours


def _colour(index: int) -> str:
    if index < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[index]
    step = index - len(_FIRST_COLOURS)
    hue = (_FIRST_HUE + step * _GOLDEN_TURN) % 1
    channels = colorsys.hls_to_rgb(hue, _LIGHTNESSES[step % len(_LIGHTNESSES)], _SATURATION)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
