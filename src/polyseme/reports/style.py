"""The look that all figures share."""

from typing import Any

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
