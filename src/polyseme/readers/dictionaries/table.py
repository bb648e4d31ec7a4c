"""A dictionary as a table: the senses that words have, with their definitions and examples."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from polyseme.errors import InputError, listing
from polyseme.files import unguarded
from polyseme.readers.decoding import NOT_UNICODE, has_undecoded
from polyseme.readers.dictionaries import Entry
from polyseme.readers.dictionaries.examples import read_examples
from polyseme.readers.records import BadRowError, NotACorpusError, Skip, SkipTally
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.columns import Header, Row, cell_text, column_name
from polyseme.text.formatting import counted
from polyseme.text.words import (
    OPEN_CLASSES,
    fold_word,
    loose_key,
    normalise_word,
    plain_letters,
    word_class,
)
from polyseme.types import NONE_OF_THESE, Target

log = logging.getLogger(__name__)

# What dictionaries print and taggers don't. To WordNet `s` is an adjective, and to others a noun.
_ABBREVIATIONS = {
    **dict.fromkeys(["nm", "nf", "sb", "subst", "substantiv"], "NOUN"),
    **dict.fromkeys(["vt", "vi", "vtr", "vintr"], "VERB"),
    "s": None,
}
_FINAL_MARKS = ".,:;\uff0e\u3002 "
_RAISED = "[¹²³⁴⁵⁶⁷⁸⁹]"
_HOMOGRAPH_NUMBERS = (
    re.compile(rf"(?P<number>{_RAISED}) ?(?P<word>.{{2,}})"),
    re.compile(rf"(?P<word>.{{2,}}?) ?(?P<number>{_RAISED})"),
    re.compile(r"(?P<word>.+?) ?[(\[](?P<number>[1-9])[)\]]"),
    re.compile(r"(?P<word>.+[^\W\d])[#_^](?P<number>[1-9])"),
    re.compile(r"(?P<word>.*[^\W\dA-Z]{3}\.?)(?P<number>[1-9])"),  # but not CO2 or mp3
)
# This may as well be part of the word, as in `formula 1`.
_DOUBTFUL_NUMBER = re.compile(r"(?P<word>\w+) (?P<number>[1-9]|I{1,3})")
_CLASS_AFTER_WORD = re.compile(
    r"(?P<word>.+?)(?:, ?| ?\()(?P<label>n|v|vb|sb|adj|adv|noun|verb|adjective|adverb)\.?\)?"
)
# What a language sets beside a headword, and the word class that this shows.
_CITATION_FORMS = {
    "en": (re.compile(r"^[Tt]o (?!and )|^\(to\) |, to$| \(to\)$"), "VERB"),
    "de": (re.compile(r"^d(er|ie|as) (?=[A-ZÄÖÜ]\w+$)|, d(er|ie|as)$"), "NOUN"),
}

_MOST_CELL_CHARACTERS = 10_000
_MOST_NAME_CHARACTERS = 1000

# Each column's names, without their spaces and marks. The first that a table has is taken.
_NAMES = {
    "word": ("word", "headword", "lemma", "term", "words", "headwords", "lemmas"),
    "sense": ("sense", "senseid", "sensekey", "senseno", "sensenumber", "senselabel", "senses"),
    "definition": ("definition", "definitions", "gloss", "def", "meaning", "description"),
    "pos": ("pos", "upos", "partofspeech", "wordclass"),
}
_EXAMPLE_COLUMN = re.compile(r"(example|examplesentence|quotation|quote|citation)s?\d*")
_EMPTY_CELLS = {"NA", "N/A", "#N/A", '"', "''", "\N{DITTO MARK}"}
_FEWEST_MERGED_CELLS = 2


class TableDictionary:
    """A table with `word`, `sense`, `definition` or `example` or both, and perhaps `pos`.

    Attributes:
        skipped: The rows and examples that could not be used, counted by reason.
    """

    def __init__(self, path: Path, language: str = "en") -> None:
        """Read the table, whose words and examples are in `language`, and warn of any skips."""
        cells = [_read_cells(row) for row in read_rows(path, _DictionaryHeader())]
        filled = _with_merged_cells_filled(path, cells)
        rows = [row if isinstance(row, Skip) else _checked(row) for row in filled]
        faults = [row for row in rows if isinstance(row, Skip)]
        senses = []
        for sense in _gather_senses([row for row in rows if isinstance(row, _SenseRow)], language):
            faults += sense.faults()
            if sense.is_usable:
                senses.append(sense)

        skips = SkipTally()
        for fault in sorted(faults, key=attrgetter("line")):
            skips.add(fault.reason, str(path), fault.line, fault.detail)
        if not rows:
            raise InputError(f"{path} has no rows under its header.")
        if not senses:
            raise InputError(f"{path} has no row that can be used. Skipped {skips}.")
        if faults:
            log.warning("Skipped in the dictionary: %s.", skips)
        _warn_of_joined_definitions(path, senses)

        self.skipped = skips.reasons()
        self._entries: dict[str, list[Entry]] = {}
        # For a corpus whose own lemmas are the likes of `dico#2` or `etc.`
        self._entries_as_printed: dict[str, list[Entry]] = {}
        for sense, label in zip(senses, _distinct_labels(senses), strict=True):
            word = sense.headword.word
            self._entries.setdefault(loose_key(word), []).append(sense.entry(word, label))
            if sense.printed_word != word:
                entry = sense.entry(sense.printed_word, sense.label)
                self._entries_as_printed.setdefault(loose_key(entry.word), []).append(entry)

    def words(self) -> list[str]:
        return [entries[0].word for entries in self._entries.values()]

    def entries(self, word: str) -> list[Entry]:
        key = loose_key(word)
        return self._entries.get(key) or self._entries_as_printed.get(key, [])


@dataclass(frozen=True)
class _DictionaryHeader(Header):
    required: Sequence[str] = ("word", "sense")
    reads_others: bool = True

    def names(self, cells: Iterable[str]) -> list[str]:
        names = list(map(column_name, cells))
        bare_names = list(map(_bare, names))
        for ours, usual_names in _NAMES.items():
            found = [name for name in usual_names if name in bare_names]
            if found and ours not in names:
                names[bare_names.index(found[0])] = ours
        return names

    def fit(self, cells: Iterable[str]) -> int:
        known = {name for name in self.names(cells) if name in _NAMES or _is_example(name)}
        has_evidence = known - {"word", "sense", "pos"}
        return len(known) if has_evidence and known.issuperset(self.required) else 0

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        return NotACorpusError(
            f"{path} needs the columns: word, sense, and definition or example. {found}."
        )


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", fold_word(name))


def _is_example(name: str) -> bool:
    return _EXAMPLE_COLUMN.fullmatch(_bare(name)) is not None


@dataclass(frozen=True)
class _SenseRow:
    """A row's cells, with None for an empty one. `examples` has the filled cells of that kind."""

    line: int
    word: str | None
    pos: str | None
    sense: str | None
    definition: str | None
    examples: tuple[str, ...]


def _read_cells(row: Row | Skip) -> _SenseRow | Skip:
    if isinstance(row, Skip):
        return row
    line, fields = row
    cells = {name: _text(fields.get(name)) for name in _NAMES}
    if any(has_undecoded(cell) for cell in cells.values() if cell):
        return Skip(NOT_UNICODE, line)

    examples: list[str | None] = []
    for name, value in fields.items():
        if _is_example(name):
            examples += map(_text, value if isinstance(value, list) else [value])
    return _SenseRow(
        line=line,
        word=normalise_word(cells["word"] or "") or None,
        pos=cells["pos"],
        sense=cells["sense"],
        definition=normalise_word(cells["definition"] or "") or None,
        examples=tuple(filter(None, examples)),
    )


def _text(value: Any) -> str | None:
    if isinstance(value, list):  # as JSON has a sense's glosses
        value = "; ".join(filter(None, map(cell_text, value)))
    text = cell_text(value)
    return None if text is None or text in _EMPTY_CELLS else unguarded(text)


def _with_merged_cells_filled(
    path: Path, rows: Sequence[_SenseRow | Skip]
) -> list[_SenseRow | Skip]:
    """Give empty cells the word or the sense above, where that is the table's habit."""
    readable = [row for row in rows if isinstance(row, _SenseRow)]
    words_are_merged = _is_merged(readable, lambda row: row.word and (row.word, row.pos))
    senses_are_merged = _is_merged(readable, lambda row: row.sense and (row.word, row.sense))

    filled = list(rows[:1])
    for row in rows[1:]:
        above = filled[-1]
        # A broken row may have begun another entry, so nothing is carried past it.
        if isinstance(row, Skip) or isinstance(above, Skip):
            filled.append(row)
            continue
        whole = row
        if words_are_merged and row.word is None:
            whole = replace(whole, word=above.word, pos=row.pos or above.pos)
        is_same_word = whole.word == above.word and whole.pos in (None, above.pos)
        # With a definition of its own, a row is another sense.
        only_adds_examples = row.sense is None and row.definition in (None, above.definition)
        if senses_are_merged and is_same_word and only_adds_examples:
            whole = replace(whole, sense=above.sense, pos=above.pos)
        filled.append(whole)

    changed = [row.line for row, whole in zip(rows, filled, strict=True) if row != whole]
    if changed:
        log.warning(
            "In %s of %s, from line %d, an empty word or sense is read as that of the row above.",
            counted(len(changed), "row"),
            path,
            changed[0],
        )
    return filled


def _is_merged(rows: Sequence[_SenseRow], cell: Callable[[_SenseRow], object]) -> bool:
    """Say whether a column has gaps, and never repeats itself. Otherwise a gap is an oversight."""
    cells = list(map(cell, rows))
    repeats_itself = any(first and first == second for first, second in pairwise(cells))
    return cells.count(None) >= _FEWEST_MERGED_CELLS and not repeats_itself


def _checked(row: _SenseRow) -> _SenseRow | Skip:
    if row.word is None:
        return Skip("the row has no word", row.line)
    if max(map(len, [row.word, row.sense or "", row.pos or ""])) > _MOST_NAME_CHARACTERS:
        reason = f"the word, sense or pos has over {_MOST_NAME_CHARACTERS:,} characters"
        return Skip(reason, row.line)
    if row.sense is None:
        return Skip("the row has no sense", row.line, row.word)
    if fold_word(row.sense) == NONE_OF_THESE:
        return Skip(f"{NONE_OF_THESE!r} is kept for usages that fit no sense", row.line, row.word)
    if len(row.definition or "") > _MOST_CELL_CHARACTERS:
        reason = f"the definition has over {_MOST_CELL_CHARACTERS:,} characters"
        return Skip(reason, row.line, row.word)
    return row


class _Headword(NamedTuple):
    """A headword's bare word, its class if that is known, and its number among its homographs."""

    word: str
    word_class: str | None
    number: str | None


class _HeadwordReader:
    """Reads the headwords of one dictionary, all of which are given at the start."""

    def __init__(self, printed_words: Iterable[str], language: str) -> None:
        self._language = language
        self._numbers: dict[str, set[str]] = defaultdict(set)
        for printed in map(_without_final_marks, printed_words):
            match = _DOUBTFUL_NUMBER.fullmatch(printed)
            word, number = match.groups() if match else (printed, "1")
            self._numbers[word].add(number)

    def read(self, printed: str, pos: str | None) -> _Headword:
        """Take a headword apart. `pos` is the label of its word class, if it has one."""
        its_class = _printed_class(pos)
        word, number = self._split_number(_without_final_marks(printed))
        if match := _CLASS_AFTER_WORD.fullmatch(word):
            its_class = its_class or _printed_class(match["label"])
            word, number_before_class = self._split_number(match["word"])
            number = number or number_before_class
        if self._language in _CITATION_FORMS:
            addition, shown_class = _CITATION_FORMS[self._language]
            # The adverb `to date` keeps its `to`.
            if addition.search(word) and its_class in (None, shown_class):
                word = addition.sub("", word)
                its_class = shown_class
        return _Headword(_without_final_marks(word) or printed, its_class, number)

    def _split_number(self, printed: str) -> tuple[str, str | None]:
        for pattern in _HOMOGRAPH_NUMBERS:
            if match := pattern.fullmatch(printed):
                return match["word"], unicodedata.normalize("NFKC", match["number"])
        match = _DOUBTFUL_NUMBER.fullmatch(printed)
        if match and len(self._numbers[match["word"]]) > 1:
            return match["word"], match["number"]
        return printed, None


def _without_final_marks(printed: str) -> str:
    """Return a word in plain letters, without a full stop that is not its own, as in `U.S.`."""
    plain = plain_letters(printed)
    bare = plain.rstrip(_FINAL_MARKS)
    return plain if "." in bare or not bare else bare


def _printed_class(pos: str | None) -> str | None:
    """Return the word class of a tag, or of a label such as `n.`, `v. t.` or `transitive verb`."""
    if pos is None:
        return None
    parts = re.findall(r"\w+", unicodedata.normalize("NFKC", pos))
    named = {_ABBREVIATIONS.get(part.lower(), word_class(part)) for part in parts}
    open_classes = named & OPEN_CLASSES.keys()
    return open_classes.pop() if len(open_classes) == 1 else pos.rstrip(".").upper()


@dataclass
class _Sense:
    """What the rows of one sense have given so far."""

    headword: _Headword
    printed_word: str
    label: str
    lines: list[int] = field(default_factory=list)
    definitions: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    examples: dict[Target, None] = field(default_factory=dict)
    lost_examples: list[Skip] = field(default_factory=list)

    def add(self, row: _SenseRow, language: str) -> None:
        self.lines.append(row.line)
        if row.definition:
            self.definitions[row.definition] = None
        for cell in row.examples:
            for text in filter(str.strip, cell.split("|")):
                try:
                    self.examples |= dict.fromkeys(self._read_examples(text, language))
                except BadRowError as error:
                    self.lost_examples.append(Skip(error.reason, row.line, self.printed_word))

    def _read_examples(self, text: str, language: str) -> list[Target]:
        if has_undecoded(text):
            raise BadRowError(NOT_UNICODE)
        if len(text) > _MOST_CELL_CHARACTERS:
            raise BadRowError(f"the example has over {_MOST_CELL_CHARACTERS:,} characters")
        return read_examples(text, self.headword.word, language)

    @property
    def is_usable(self) -> bool:
        return bool(self.definitions or self.examples)

    def faults(self) -> list[Skip]:
        """Return a skip for each lost example and, if the sense is lost, for each other row."""
        if self.is_usable:
            return self.lost_examples
        counted_lines = {skip.line for skip in self.lost_examples}
        return self.lost_examples + [
            Skip("the sense has no definition or example", line, self.printed_word)
            for line in self.lines
            if line not in counted_lines
        ]

    def entry(self, word: str, label: str) -> Entry:
        bare_word, its_class, _ = self.headword
        definition = "; ".join(self.definitions)
        return Entry(word, its_class, label, definition, (bare_word,), tuple(self.examples))


def _gather_senses(rows: Sequence[_SenseRow], language: str) -> list[_Sense]:
    headwords = _HeadwordReader((row.word for row in rows if row.word), language)
    senses: dict[tuple[_Headword, str], _Sense] = {}
    latest: dict[tuple[str, str | None, str], _Sense] = {}  # whatever their class and capitals
    for row in rows:
        assert row.word is not None
        assert row.sense is not None
        headword = headwords.read(row.word, row.pos)
        name = (loose_key(headword.word), headword.number, row.sense)
        key = (headword, row.sense)
        # A row that only adds an example need not say the word's class again.
        only_adds = not row.definition and headword.word_class is None and key not in senses
        if not (only_adds and name in latest):
            latest[name] = senses.setdefault(key, _Sense(headword, row.word, row.sense))
        latest[name].add(row, language)
    return list(senses.values())


def _distinct_labels(senses: Sequence[_Sense]) -> Iterator[str]:
    """Yield the labels. Where numbered homographs share one, each gets its headword before it."""
    names = [(loose_key(sense.headword.word), sense.label) for sense in senses]
    numbered = {(name, sense.headword.number) for name, sense in zip(names, senses, strict=True)}
    homographs = Counter(name for name, _ in numbered)
    for name, sense in zip(names, senses, strict=True):
        yield f"{sense.printed_word} {sense.label}" if homographs[name] > 1 else sense.label


def _warn_of_joined_definitions(path: Path, senses: Sequence[_Sense]) -> None:
    joined = [
        f"{sense.label} of {sense.printed_word} (line {sense.lines[0]})"
        for sense in senses
        if len(sense.definitions) > 1
    ]
    if joined:
        log.warning(
            "%s has several definitions of %s, and they are joined: %s. If they are different "
            "senses, label them differently or add the column pos.",
            path,
            counted(len(joined), "sense"),
            listing(joined, 3),
        )
