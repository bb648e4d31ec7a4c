"""The tags and character references that text from the web still has.

Only HTML's own are taken for such, so that `a <b and c> d`, `<illegible>` and `&c;` stay text.
"""

import html
import re
from html.entities import html5

_INLINE_TAGS = (
    "a abbr b big cite code del em font i img ins mark nobr s small span strike strong sub sup "
    "time tt u wbr"
)
_BLOCK_TAGS = (
    "article aside blockquote body button center dd div dl dt figcaption figure footer form h1 h2 "
    "h3 h4 h5 h6 head header hr html iframe input label li link main meta nav ol option p pre "
    "section select table tbody td tfoot th thead title tr ul"
)
_TEXT_OF_TAG = {
    **dict.fromkeys(_INLINE_TAGS.split(), ""),
    **dict.fromkeys(_BLOCK_TAGS.split(), "\n\n"),
    "br": "\n",
}
# U+FFFD may stand for a bad byte, which has to be reported. So none is removed, and none added.
_REPLACEMENT = "\ufffd"
_TAG = re.compile(
    r"</?(?P<name>\w++)(?:\s[^<>=\ufffd]*+=[^<>\ufffd]*+|\s*+/?)>(?P<line_end>[ \t]*\r?\n)?"
)
_NOT_TEXT = re.compile(
    r"<!doctype html[^<>\ufffd]*>"
    r"|<!--(?:(?!<!--)[^\ufffd])*?-->"
    r"|<(script|style)\b(?:(?!<\1)[^\ufffd])*?</\1>",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"&(?:amp;|AMP;|#0{0,3}38;|#[xX]0{0,3}26;)*"  # its own ampersand may have been escaped
    r"(?P<name>#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,32};)"
)


def without_html(text: str) -> str:
    """Return text as a browser would show it, with a blank line between blocks."""
    text = _without_tags(text)
    if "&" in text:
        text = _without_tags(without_references(text))  # feeds escape their tags
    return text


def without_references(text: str) -> str:
    """Return text with the character for each reference, however often that was escaped."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _without_tags(text: str) -> str:
    if "<" not in text:
        return text
    return _TAG.sub(_text_of_tag, _NOT_TEXT.sub("", text))


def _text_of_tag(tag: re.Match[str]) -> str:
    text = _TEXT_OF_TAG.get(tag["name"].lower())
    if text is None:
        return tag[0]
    return text or tag["line_end"] or ""


def _character(reference: re.Match[str]) -> str:
    name = reference["name"]
    if not name.startswith("#") and name not in html5:
        return f"&{name}"
    character = html.unescape(f"&{name}")
    return " " if character == _REPLACEMENT else character
