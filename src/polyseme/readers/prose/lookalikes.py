"""The one check that text is prose, and not data whose keys, tags or times would become words."""

import re
from collections import Counter
from collections.abc import Sequence

from polyseme.readers.prose.cleaning import without_html

_TIME = r"\d\d?:\d\d"
# A word that starts with a breathing, and then one with an accent: `o( lo/gos`, but no `a) he/she`.
BETA_CODE = (
    r"(?i:(?<!\S)(?:\*[()]|[aehiouw]{1,2}(?:\(|\)(?=\S)))[a-z/\\=|']{0,20}[,.;:]? "
    r"[a-z*()]{0,20}[aehiouw][()]?[/\\=])"
)
_CUE = r"[\d:,.]+ --> "
_LABEL = r"[^\s()]+"
_COLUMN = r'"?\w+( \w+)?"?'
# For each kind: how its files start, and how many of its lines do.
_SIGNS = {
    "subtitles": (rf"WEBVTT|\[Script Info\]|(\d+\n)?{_CUE}", _CUE + r"|\{\d+\}\{\d+\}"),
    "a transcript in the CHAT format": (r"@(UTF8|Begin)\b", r"(\*[A-Z\d]{2,7}|%[a-z]{3,5}):\s"),
    "bracketed trees": (
        rf"\([\s(]*{_LABEL}\s+\({_LABEL}\s+(\(|{_LABEL}\)\s*[()])",
        rf".*\([A-Z]\S* {_LABEL}\) ?[()]",
    ),
    "a treebank's export": (r"(%%.*\n)*#(FORMAT|BOS|BOT) ", r"(\[ )?(\S+/[A-Z]\S*( |$)){2}"),
    "JSON": (
        r"""[\[{][\s\[{\d,]*(["'])[^"']*\1([:,]|\]\s*(\[|$))""",
        r"""\{?(["'])\w+\1: ["'\[{\d]|\{".*\}$""",
    ),
    "markup": (
        r"<([\w:-]+)(\s[^<>]*=|>(?s:.*)</\1>)|\{\\rtf|\{\{\w|\\documentclass|File type = |WARC/",
        r"(?!<[a-z]+>)</?[A-Za-z][^<>]*>$|<\w+\s[^<>]*=|<(\w+)>.*</\1>$|\\[a-z]+[ {]|\{\{",
    ),
    "lines with timestamps": (
        r"(?!)",
        rf"\W?(\d[\d/.-]{{5,10}}[T, ]+{_TIME}|{_TIME}([:.]\d\d\b|[\])]|$))|\d+\.\d+\s\d+\.\d+\s",
    ),
    "Greek in Beta Code": (f".{{0,100}}{BETA_CODE}", f".*{BETA_CODE}"),
    "a table": (
        rf"{_COLUMN}(([,;\t]){_COLUMN})+\n.*\3\S",
        r'[\w.-]+(\|\S|([,;])[\w.-]*\2["A-Za-z])',
    ),
}
_PATTERNS = {kind: [re.compile(own, re.ASCII) for own in signs] for kind, signs in _SIGNS.items()}
# A tab after a paragraph's number, a bullet or a speaker's label divides no cells.
_CELLS = re.compile(r"(?!(\d{1,3}|\W)\t[^\t]*$)[^\t]*[^\t.):]\t")
_LINES_TO_JUDGE_BY = 50
_CHARACTERS_OF_A_LINE = 100
_LEAST_SHARE = 0.2  # of lines: a subtitle's time may have four others around it


def kind_of_data(lines: Sequence[str]) -> str | None:
    """Say what a file that starts with these lines is, or return None for prose."""
    filled = list(filter(None, map(str.strip, without_html("\n".join(lines)).split("\n"))))
    text = "\n".join(filled)
    starts = [line[:_CHARACTERS_OF_A_LINE] for line in filled[:_LINES_TO_JUDGE_BY]]
    for kind, (first, typical) in _PATTERNS.items():
        matches = len(list(filter(typical.match, starts)))
        if first.match(text) or matches >= max(2, _LEAST_SHARE * len(starts)):
            return kind
    widths = Counter(line.count("\t") for line in filled if "\t" in line and _CELLS.match(line))
    is_table = max(widths.values(), default=0) >= max(2, (1 - _LEAST_SHARE) * len(filled))
    return "a table" if is_table else None
