"""The look that all figures share, and a colour for each sense."""

import colorsys
from collections.abc import Iterable
from typing import Any

from polyseme.results.history import Cluster

MATPLOTLIB_SETTINGS: Any = {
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


# Okabe and Ito's colours, which stay apart for colour-blind readers.
_FIRST = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
_GOLDEN_TURN = 0.381966  # of the circle of hues: no two steps land in one place
_FIRST_HUE = 0.75
_LIGHTNESSES = (0.3, 0.76, 0.5)
_SATURATION = 0.55


def colours_of(senses: Iterable[Cluster]) -> dict[str, str]:
    """Return the colour of each of a word's senses, by its name."""
    return colours_by_name((sense.number, sense.sense) for sense in senses)


def colours_by_name(senses: Iterable[tuple[int, str]]) -> dict[str, str]:
    """Give each name the colour of its number. Senses of one name take that of the first."""
    colours: dict[str, str] = {}
    for number, name in sorted(senses):
        colours.setdefault(name, _colour(number - 1))
    return colours


def _colour(index: int) -> str:
    if index < len(_FIRST):
        return _FIRST[index]
    step = index - len(_FIRST)
    hue = (_FIRST_HUE + step * _GOLDEN_TURN) % 1
    channels = colorsys.hls_to_rgb(hue, _LIGHTNESSES[step % len(_LIGHTNESSES)], _SATURATION)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
