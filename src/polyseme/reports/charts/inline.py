"""A chart as SVG inside a page, where its text is text and its parts are links."""

import io
import warnings
from collections.abc import Callable
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup

from polyseme.reports.charts.canvas import Chart, drawing, printable
from polyseme.reports.charts.marks import Mark

_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_PANEL = "panel"


def inline_svg(chart: Chart, link: Callable[[Mark], str] | None = None) -> Markup:
    """Return the `<svg>` element. `link` gives the address of the lines behind a part."""
    panel = chart.axes[0]
    panel.patch.set_gid(_PANEL)
    root = ElementTree.fromstring(_rendered(chart))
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
    described = {"role": "img", "aria-label": printable(chart.description)}
    root.attrib = {name: root.attrib[name] for name in ("viewBox", "width", "height")} | described
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _rendered(chart: Chart) -> str:
    svg = io.StringIO()
    with drawing(), matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        chart.savefig(svg, format="svg", metadata=_NO_METADATA)
    return svg.getvalue()


def _describe(element: ElementTree.Element, mark: Mark, link: Callable[[Mark], str] | None) -> None:
    ElementTree.SubElement(element, "title").text = printable(mark.title)
    if link and (mark.sense or mark.period):
        element.tag = "a"
        # A keyboard reaches the same lines through the table under the chart.
        element.attrib |= {"href": link(mark), "tabindex": "-1"}
