"""How a table counts its offsets, and the span that each row means.

Tools count in UTF-16 units or in bytes, from 1, or with the end included. Saving a file may also
lengthen its text. Each such way is scored by the rows, and dropped once it has clearly lost.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any
from unicodedata import is_normalized, normalize

import regex

from polyseme.errors import InputError
from polyseme.readers.records import MOST_CHARACTERS, BadRowError, Record
from polyseme.text.formatting import counted
from polyseme.types import Span, Target

log = logging.getLogger(__name__)

Given = tuple[Target, Mapping[str, Any]]  # a row's text and offsets, and all of its cells
_Way = tuple[Span, str]  # what to add to a start and an end, and their unit

_UNSAVED = "code points of the text before it was saved"
_ENCODINGS = {"UTF-16 units": ("utf-16-le", 2), "bytes": ("utf-8", 1)}
_SHIFTS = ((0, 0), (-1, -1), (-1, 0), (0, 1), (1, 1))
_WAYS: list[_Way] = list(product(_SHIFTS, ("code points", _UNSAVED, *_ENCODINGS)))
# Scripts without case have no spaces, or attach their articles and particles to a word.
_CUT = regex.compile(r"(?<=\p{Cased}\p{M}?)\p{Ll}|(?<=\p{Lu})\p{Lu}|(?<=\d)\d|(?<=\p{L})\p{M}")
_JOINED = regex.compile(r"(?<=\p{L}\p{M}*)(?=\p{L})[\p{Arabic}\p{Hebrew}\p{Devanagari}]")
_MOST_MISFITS = 4  # that a way may have beyond the best one
_TIE = 0.05  # of a misfit, so that ways drop out even where every span fits, as in Chinese
_LEAST_LIKENESS = 0.6
_LEAST_ROWS_TO_REFUSE = 10
_REMEDY = "count code points from 0 with the end excluded, and give each row its word"


class Offsets:
    """The offsets of one table. Those of a store's export are right, and may mark any part."""

    def __init__(self, path: Path, first_rows: Sequence[Given], *, is_export: bool) -> None:
        self._path = path
        self._is_export = is_export
        self._misfits = dict.fromkeys(_WAYS, 0.0)  # of the ways that are still open
        self._units: set[str] | None = None  # theirs, once none of them shifts a span
        self._corrected = Counter[_Way]()
        refused = len(first_rows)
        for given, row in first_rows:
            with suppress(BadRowError):
                self.settle(given, row)
                refused -= 1
        if refused > max(len(first_rows) / 2, _LEAST_ROWS_TO_REFUSE):
            raise InputError(f"Most offsets in {path} cut a word: {_REMEDY}.")
        self._corrected.clear()

    def is_plain(self, text: str, start: int, end: int) -> bool:
        """Say whether a span is right as it stands, whatever else its row says."""
        units = self._units
        is_inside = 0 <= start < end <= len(text)
        if self._is_export or not is_inside or units is None or text[0] == '"' or "\r" in text:
            return self._is_export and is_inside
        is_the_same_every_way = text.isascii() or (
            "bytes" not in units
            and ("UTF-16 units" not in units or len(text.encode("utf-16-le")) == 2 * len(text))
            and is_normalized("NFC", text)
        )
        return is_the_same_every_way and _is_whole(text, start, end)

    def settle(self, given: Target, row: Mapping[str, Any]) -> Target:
        """Return the target that a row means. One outside its text is left as it is.

        Raises:
            BadRowError: It cuts a word, or could be either of two.
        """
        is_plain = all(self.is_plain(given.text, start, end) for start, end in given.spans)
        if is_plain or self._is_export:
            return given
        # A negative one stands for "not found", and a character has at most four bytes.
        if given.spans[0][0] < 0 or max(map(max, given.spans)) > 4 * MOST_CHARACTERS:
            return given
        fit = cache(partial(_fit, row=row))
        targets = {way: _read(given, way) for way in self._misfits}
        scores = {target: sum(fit(target)) for target in targets.values()}
        leaders = self._weigh(targets, scores)
        way = max(leaders, key=lambda way: scores[targets[way]])
        bare = trimmed(targets[way])
        target = bare if fit(bare)[0] else targets[way]
        wholeness, likeness = fit(target)
        is_sure = likeness == 2 or (wholeness and likeness)
        # Any other way is certain only if it leads to the row's own word.
        ways = targets if wholeness else _WAYS
        others = {} if is_sure else {own: _read(given, own) for own in ways}
        if named := [own for own in others if all(fit(others[own]))]:
            way = max(named, key=lambda own: fit(others[own]))
            target = others[way]
        elif wholeness and not likeness:
            # Bytes would show in almost any other row, but the other units only in a few.
            rivals = (targets[own] for own in leaders if own[0] == way[0] and own[1] != "bytes")
            forms = dict.fromkeys(Record(*own).form for own in rivals if fit(own) == fit(target))
            if len(forms) > 1:
                raise BadRowError(f"the offsets fit two words ({_REMEDY})", " or ".join(forms))
        elif not is_sure and Record(*given).fault():
            return given
        elif not is_sure and not (likeness > 0 and _is_no_stump(target, str(row["word"]))):
            raise BadRowError(f"the span cuts a word ({_REMEDY})", Record(*target).form)
        self._corrected[way] += target.spans != given.spans
        return target

    def finish(self) -> None:
        """Say what was corrected."""
        for ((start, end), unit), rows in (+self._corrected).items():
            cause = f"counting {unit}" if unit != _WAYS[0][1] else "a blank edge"
            cause = "being off by one" if start or end else cause
            log.warning("Corrected %s of %s for %s.", counted(rows, "span"), self._path, cause)

    def _weigh(self, targets: dict[_Way, Target], scores: dict[Target, float]) -> list[_Way]:
        """Score the open ways by one more row, and return those that are in the lead."""
        best = max(scores, key=lambda target: (scores[target], -_joined_edges(target)))
        misfits = self._misfits
        for way, target in targets.items():
            misfits[way] += 1 if scores[target] < scores[best] else _TIE * (target != best)
        least = min(misfits.values())
        self._misfits = {way: own for way, own in misfits.items() if own <= least + _MOST_MISFITS}
        if all(shift == (0, 0) for shift, _ in self._misfits):
            self._units = {unit for _, unit in self._misfits}
        return [way for way in misfits if misfits[way] < least + 0.5]


def _read(given: Target, way: _Way) -> Target:
    """Return the target that offsets mean if they are counted in this way."""
    (to_start, to_end), unit = way
    text = given.text
    spans = [(start + to_start, end + to_end) for start, end in given.spans]
    if unit == _UNSAVED:
        text = text[1:-1].replace('""', '"') if text[0] == text[-1] == '"' else text
        text = normalize("NFC", text.replace("\r\n", "\n"))
    elif unit in _ENCODINGS and not text.isascii():
        place = partial(_in_code_points, text, *_ENCODINGS[unit])
        spans = [(place(start), place(end)) for start, end in spans]
    return Target(text, tuple(spans))


def _in_code_points(text: str, encoding: str, width: int, offset: int) -> int:
    """Convert an offset in an encoding's units. One outside the text, or in a character, is -1."""
    before = text.encode(encoding)[: offset * width].decode(encoding, "ignore")
    return len(before) if len(before.encode(encoding)) == offset * width else -1


def _fit(target: Target, row: Mapping[str, Any]) -> tuple[float, float]:
    """Score how a target lies on whole words, and how like its row's word it is, up to 2."""
    from rapidfuzz.distance import Indel

    record = Record(*target)
    if record.fault():
        return 0, -1
    form = record.form
    is_whole = all(_is_whole(target.text, start, end) for start, end in target.spans)
    wholeness = is_whole * (1.25 if (form[0] + form[-1]).isalnum() else 1)
    if form != target.text and form in (own.strip() for own in row.values() if type(own) is str):
        return wholeness, 2  # as a column of the forms has it
    word = str(row.get("word") or "")[:100].casefold()
    least = 1 if _JOINED.search(form) else _LEAST_LIKENESS  # or a lost prefix would be a gain
    likeness = Indel.normalized_similarity(form.casefold(), word, score_cutoff=least)
    # Among parts of words, a slightly better likeness is chance.
    return wholeness, 2 * likeness if is_whole or likeness in (0, 1) else 1.3


def _is_whole(text: str, start: int, end: int) -> bool:
    """Say whether a span neither cuts a word nor has a blank edge."""
    if text[start].isspace() or text[end - 1].isspace():
        return False
    is_apart = text[start - 1 : start] in " " and text[end : end + 1] in " .,"  # as most are
    return is_apart or not (_CUT.match(text, start) or _CUT.match(text, end))


def _joined_edges(target: Target) -> int:
    """Count the edges between letters where a prefix may end. Only many such show a miscount."""
    return sum(bool(_JOINED.match(target.text, edge)) for span in target.spans for edge in span)


def _is_no_stump(target: Target, word: str) -> bool:
    """Say whether a part of a word can be all of a form of `word`, as in a compound."""
    form = Record(*target).form
    return form.count(" ") < len(target.spans) and len(form) >= len(word)


def trimmed(target: Target) -> Target:
    """Take the blanks off the edges of each span."""
    spans = []
    for start, end in target.spans:
        form = target.text[start:end]
        spans.append((end - len(form.lstrip()), start + len(form.rstrip())))
    return target if Record(*target).fault() else target._replace(spans=tuple(spans))
