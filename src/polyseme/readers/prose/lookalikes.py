"""The one check that text is prose, and not data whose keys, tags or times would become words."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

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
_TIMESTAMPS = "lines with timestamps"
# For each kind: how its files start, and how many of its lines do.
_SIGNS = {
    "subtitles": (rf"WEBVTT|\[Script Info\]|(\d+\n)?{_CUE}", _CUE + r"|\{\d+\}\{\d+\}"),
    "a transcript in the CHAT format": (r"@(UTF8|Begin)\b", r"(\*[A-Z\d]{2,7}|%[a-z]{3,5}):\s"),
    "a mailbox or a bibliography": (r"From \S+ .*\d{4}\n\S+: |(TY  |PMID)- |@\w+\{", r"(?!)"),
    "bracketed trees": (
        rf"\([\s(]*{_LABEL}\s+\({_LABEL}\s+(\(|{_LABEL}\)\s*[()])",
        rf".*\([A-Z]\S* {_LABEL}\) ?[()]",
    ),
    "a treebank's or a tagger's export": (
        r"(%%.*\n)*#(FORMAT|BOS|BOT) ",
        r"(\[ )?(\S+/[A-Z]\S*( |$)){2}|\S+\s(O|[BI]-\w+)$",
    ),
    "JSON": (
        r"""[\[{][\s\[{\d,]*(["'])[^"']*\1([:,]|\]\s*(\[|$))""",
        r"""\{?(["'])\w+\1: ["'\[{\d]|\{".*\}$""",
    ),
    "markup": (
        r"<([\w:-]+)(\s[^<>]*=|>(?s:.*)</\1>)|\{\\rtf|\{\{\w|\\documentclass|File type = |WARC/",
        r"(?!<[a-z]+>)</?[A-Za-z][^<>]*>$|<\w+\s[^<>]*=|<(\w+)>.*</\1>$|\\[a-z]+[ {]|\{\{",
    ),
    _TIMESTAMPS: (
        r"(?!)",
        rf"\W?(\d[\d/.-]{{5,10}}[T, ]+{_TIME}|{_TIME}(\.\d\d\b|[\])]|$| <))"
        rf"|(?=\D*+\d)(\S+\s+){{0,3}}\W?({_TIME}:\d\d\b|\d+\.\d+\s\d+\.\d+\s)",
    ),
    "Greek in Beta Code": (f".{{0,100}}{BETA_CODE}", rf"(?=[^/\\=]*+.).*{BETA_CODE}"),
    "a table": (
        rf"(?![A-Z][^,;\t]*.[^,;\t]*\n){_COLUMN}(([,;\t]){_COLUMN})+\n.*\3\S",  # no letter's head
        r"[A-Z]+\d+ +\d+ .*[a-zA-Z]{2}|__label__",  # as the Brown corpus and fastText have them
    ),
}
_PATTERNS = {kind: [re.compile(own, re.ASCII) for own in signs] for kind, signs in _SIGNS.items()}
_VERSE_NUMBER = re.compile(r"^\W?\d+:[1-9]\b", re.MULTILINE)  # where a time has two digits
# A tab after a paragraph's number, a bullet or a speaker's label divides no cells.
_LABELLED = re.compile(r"((\d{1,3}|\W|[A-Z ]+)\t|((\S+ )?\S*[.):]\t)+)[^\t]*$")
_FIRST_CELL = re.compile(r'(?a:[\w.:"-]+)(\|\S|([,;][\d.-]*+)+["\w])|[^|+$]{1,300}+[|+$]{3,9} ')
_LINES_TO_JUDGE_BY = 50
_CHARACTERS_OF_A_LINE = 100
_LEAST_SHARE = 0.2  # of lines: a subtitle's time may have four others around it


def kind_of_data(lines: Sequence[str]) -> str | None:
    """Say what a file that starts with these lines is, or return None for prose."""
    first_lines = "\n".join(islice(filter(str.strip, lines), _LINES_TO_JUDGE_BY))
    filled = list(filter(None, map(str.strip, without_html(first_lines).split("\n"))))
    text = "\n".join(filled)
    starts = [line[:_CHARACTERS_OF_A_LINE] for line in filled]
    for kind, (first, typical) in _PATTERNS.items():
        matches = len(list(filter(typical.match, starts)))
        is_like = first.match(text) or matches >= max(2, _LEAST_SHARE * len(starts))
        if is_like and not (kind == _TIMESTAMPS and _VERSE_NUMBER.search(text)):
            return kind
    rows = [line for line in filled if "\t" in line and not _LABELLED.match(line)]
    widths = Counter(line.count("\t") for line in rows)
    alike = max([len(list(filter(_FIRST_CELL.match, filled))), *widths.values()])
    is_table = alike >= max(2, (1 - _LEAST_SHARE) * len(filled))
    return "a table" if is_table else None
