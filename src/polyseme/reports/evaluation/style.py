"""The look that an evaluation's figures share."""

from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from polyseme.store.manifest import FULL

PAGE_WIDTH = 9.6  # inches
INK = "#222222"

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_METHOD_COLOURS = {
    FULL: INK,
    "sense": "#009e73",
    "pca": "#0072b2",
    "ica": "#d55e00",
    "pca-whitened": "#999999",
    "swt": "#e69f00",
    "swt-direct": "#56b4e9",
}
_OTHER_COLOUR = "#cc79a7"

_METHOD_LABELS = {
    "sense": "sense axes",
    "pca": "PCA",
    "ica": "ICA",
    "pca-whitened": "whitened PCA",
    "swt": "SWT",
    "swt-direct": "SWT, direct",
}


def method_colour(method: str) -> str:
    """Return the colour that a compression method has in every figure."""
    return _METHOD_COLOURS.get(method, _OTHER_COLOUR)


def method_label(method: str) -> str:
    """Return a compression method's name for a legend."""
    return _METHOD_LABELS.get(method, method)


def use_log_x_axis(panel: Axes, label: str) -> None:
    """Give a panel a horizontal axis that doubles at each tick, marked with whole numbers."""
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.set_xlabel(label)
