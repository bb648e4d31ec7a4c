"""A tagger's output: vertical text with a token on each line, and running `word_TAG` text.

How a file is laid out is judged by its first lines.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, filterfalse, groupby, islice
from operator import itemgetter
from pathlib import Path

from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.structure import NO_TOKEN, STRUCTURE, Stretch, Structure
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import read_lines
from polyseme.readers.prose import (
    LOST_TEXT,
    ProsePassage,
    Word,
    has_letter,
    passage_records,
    split_sentences,
)
from polyseme.readers.prose.cleaning import without_references
from polyseme.readers.records import Dialect, Items, NotACorpusError, Record, Skip
from polyseme.readers.tables import TABLE_SUFFIXES

_Rows = Sequence[Sequence[str]]

_VERTICAL_SUFFIXES = (".vrt", ".vert", ".wlp")
_LEMMA_WITH_CLASS = re.compile(r".+-[a-zA-Z]")
_QUOTED_QUOTATION_MARK = '""""'  # as spreadsheets and pandas save that token

# The commonest tags of Penn, CLAWS, Brown, UD, STTS, TreeTagger, EAGLES and Peking University.
_COMMON_TAG = re.compile(
    r"(nn\w{0,3}|np[\dsn]?|v[bvhd]\w{0,2}|v[vam](fin|inf|pp)|jj[rst]?|rb|rr|dt|at[\d]?|in|ii|prp"
    r"|noun|verb|adj[ad]?|adv|adp|det|pron|propn|art|appr|ne|nom|ver|subst|prep|nc[mf][sp]\w*"
    r"|n[rsz]?|v)([-:.+$].*)?",
    re.IGNORECASE,
)
_LEAST_COMMON_TAGS = 0.2
_LEAST_LIKE_THE_FORM = 0.3
_FORM_NAMES = ("word", "form", "token", "wordform")
_LEMMA_NAMES = ("lemma", "baseform", "hw", "lempos", "lemma_lc", "lempos_lc")
_TAG_NAMES = ("upos", "pos", "tag", "postag", "xpos")
_OTHER_NAMES = ("", "id", "textid", "lc", "feats", "morph", "msd", "head", "deprel", "dep", "ner")
_MOST_COLUMNS = 50

_TAG_OR_TOKEN = re.compile(rf"{STRUCTURE.pattern}|\S[^\s<]*")
_DECLARED_COLUMNS = re.compile(r"<!--\s*#vrt positional-attributes:(.*)-->")
_HOLDS_TOKENS = ("s", "sentence", "text", "doc")
_SENTENCE_END = re.compile("[.!?。]")
_TAG_MARKS = "_/|"
_TAG = re.compile(r"[^\W\d_][\w$*+:.,|@%-]{0,24}|[^\w\s]{1,4}|-[A-Z]+-|\$\S{1,3}")
_TOKENS_TO_JUDGE_BY = 300
_NEARLY_ALL = 0.9
_TOO_MANY_EXCEPTIONS = round(_TOKENS_TO_JUDGE_BY * (1 - _NEARLY_ALL)) + 1
_MOST_SPACES_IN_A_CELL = 2
_LONGEST_AFFIX = 8
_LEAST_BESIDE_AN_EXCEPTION = 4
_LEAST_TOKENS = 2
_LEAST_TOKENS_WITH_UNKNOWN_TAGS = 20


@dataclass(frozen=True)
class _Columns:
    """The positions of a token's cells.

    Attributes:
        document: That of the text's number, which COHA and its kin put first.
        has_common_tags: Whether the tags are of a set that we know.
    """

    form: int = 0
    lemma: int | None = None
    tag: int | None = None
    document: int | None = None
    has_common_tags: bool = False


_FORM_ALONE = _Columns()  # for a token that the tagger left bare


@dataclass(frozen=True)
class _Layout:
    """How lines divide into tokens, and tokens into cells.

    Attributes:
        columns: What the cells hold.
        delimiter: What lies between the cells, or None for spaces.
        width: In running text, the number of cells that a token has. In vertical text, None.
        header: The line that names the columns, if there is one.
        has_sentence_on_each_line: Whether a line's end is a sentence's end.
    """

    columns: _Columns
    delimiter: str | None
    width: int | None = None
    header: str | None = None
    has_sentence_on_each_line: bool = False

    def rows(self, line: str) -> list[list[str]]:
        """Return the cells of each token on a line."""
        if self.width is None:
            return [line.split(self.delimiter)]
        return [
            [token] if STRUCTURE.fullmatch(token) else token.rsplit(self.delimiter, self.width - 1)
            for token in _tags_and_tokens(line)
        ]


def _read(
    layout_of: Callable[[list[str]], _Layout | None], path: Path, name: str, dialect: Dialect
) -> Items:
    lines = read_lines(path, dialect.encoding)
    first_lines = []  # at least those that the format was recognised by
    size = 0
    while size <= 4 * PREVIEW_BYTES and (line := next(lines, None)):
        first_lines.append(line)
        size += len(line) if isinstance(line, str) else 1
    layout = layout_of([line for line in first_lines if isinstance(line, str)])
    if layout is None:
        raise NotACorpusError(f"{path} starts like tagged text, but its tags can't be read.")
    reader = _Reader(file_record(path, name, dialect), dialect, layout)
    yield from passage_records(reader.passages(chain(first_lines, lines)), dialect)


def _is_vertical(file: Preview) -> bool:
    if file.suffix in _VERTICAL_SUFFIXES:  # which is believed, unless the lines are running text
        lines = _token_lines(file.lines)
        has_tabs = any("\t" in line for line in lines)
        return has_tabs or _are_tokens(file.lines) or _nearly_all(" " not in line for line in lines)
    if file.suffix == ".tsv":  # a table never starts with a tag
        return _are_tokens(file.lines) if file.xml_root else _is_table_of_tokens(file.lines)
    return file.suffix not in TABLE_SUFFIXES and _are_tokens(file.lines)


def _is_tagged(file: Preview) -> bool:
    return file.suffix not in TABLE_SUFFIXES and _tagged_layout(file.lines) is not None


class _Reader(Structure):
    """The tokens among a file's tags."""

    def __init__(self, of_file: Record, dialect: Dialect, layout: _Layout) -> None:
        super().__init__(of_file, dialect)
        self._layout = layout

    def passages(self, lines: Iterable[str | Skip]) -> Iterator[ProsePassage | Skip]:
        """Yield the sentences among a file's lines, each with the fields of the tags around it."""
        for run, pairs in groupby(self._words(lines), itemgetter(0)):
            words = map(itemgetter(1), pairs)
            for sentence in split_sentences(words, is_one_sentence=run.is_one_sentence):
                yield ProsePassage(run.shared, sentence)
                yield from self._skips
                self._skips.clear()
        yield from self.finish()

    def _words(self, lines: Iterable[str | Skip]) -> Iterator[tuple[Stretch, Word]]:
        """Yield each token with its run."""
        layout = self._layout
        for number, line in enumerate(lines, 1):
            if isinstance(line, Skip):
                self._skips.append(line)
                yield self._run, Word(LOST_TEXT)
                continue
            line = line.strip().lstrip("\ufeff")
            if not line or line == layout.header:
                self._end_run(is_one_sentence=self._run.is_one_sentence)
            elif line[0] not in "<#@" or not self._take_markup(line, number):
                for cells in layout.rows(line):
                    if word := self._word(cells, number):
                        yield self._run, word
                if layout.has_sentence_on_each_line:
                    self._end_run()

    def _word(self, cells: list[str], line: int) -> Word | None:
        columns = _FORM_ALONE if len(cells) == 1 else self._layout.columns
        if columns.document is not None:
            self._enter_document(_cell(cells, columns.document))
        form = _cell(cells, columns.form)
        if not form or (form[0] in "<@" and self._take_markup(form, line)):
            return None
        form = '"' if form == _QUOTED_QUOTATION_MARK else without_references(form)
        lemma = _without_class(without_references(_cell(cells, columns.lemma)), form)
        word = Word(form, lemma, _cell(cells, columns.tag), self._is_joined)
        self._is_joined = False
        return word


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at].strip() if at is not None and at < len(cells) else ""


def _without_class(lemma: str, form: str) -> str:
    """Return `crane` for Sketch Engine's `crane-n`, but `vitamin-c` as it is."""
    if not _LEMMA_WITH_CLASS.fullmatch(lemma):
        return lemma
    is_in_form = lemma[-2:].lower() in form.lower() and lemma.count("-") <= form.count("-")
    return lemma if is_in_form else lemma[:-2]


def _vertical_layout(lines: Sequence[str]) -> _Layout:
    """Return the layout of text that has a token on each line."""
    token_lines = _token_lines(lines)
    delimiter = _delimiter_of(token_lines)
    rows = [line.split(delimiter) for line in token_lines]
    for line in lines:
        declared = _DECLARED_COLUMNS.match(line)
        if declared and (columns := _named_columns(declared[1].split())):
            return _Layout(columns, delimiter)
    if rows and (columns := _named_columns(_first_row_as_names(rows))):
        return _Layout(columns, delimiter, header=token_lines[0])
    return _Layout(_guess_columns(rows, _usual_width(rows)), delimiter)


def _delimiter_of(token_lines: Sequence[str]) -> str | None:
    """Return what lies between the cells of vertical text, which is None for spaces."""
    has_tabs = any("\t" in line for line in token_lines)
    has_spaces = sum(" " in line for line in token_lines) > len(token_lines) / 2
    return None if has_spaces and not has_tabs else "\t"


def _tagged_layout(lines: Sequence[str]) -> _Layout | None:
    """Return the layout of `word_TAG` text, or None unless nearly every word has a tag."""
    pieces = chain.from_iterable(map(_tags_and_tokens, _each_token_line(lines)))
    unread = filterfalse(STRUCTURE.fullmatch, pieces)
    tokens = list(islice(unread, _TOO_MANY_EXCEPTIONS))
    if set(_TAG_MARKS).isdisjoint("".join(tokens)):  # which rules out most prose at once
        return None
    tokens += islice(unread, _TOKENS_TO_JUDGE_BY - len(tokens))
    for mark in _TAG_MARKS:
        if len(tokens) < _LEAST_TOKENS or not _nearly_all(mark in token for token in tokens):
            continue
        width = _usual_width([token.split(mark) for token in tokens])
        rows = [token.rsplit(mark, width - 1) for token in tokens]
        columns = _guess_columns(rows, width)
        if columns.form == 0 and _have_tags(rows, width, columns):
            return _Layout(columns, mark, width, None, _end_sentences(_token_lines(lines), mark))
    return None


def _are_tokens(lines: Sequence[str]) -> bool:
    """Say whether lines are surely tokens, and neither prose, verse, a list nor a table."""
    token_lines = _token_lines(lines)
    if len(token_lines) < _LEAST_TOKENS:
        return False
    delimiter = _delimiter_of(token_lines)
    rows = [line.split(delimiter) for line in token_lines]
    width = _usual_width(rows)
    # Guessing the columns is slow, and prose fails here whatever they are.
    are_even = _nearly_all([len(row) == width for row in rows])
    if not are_even or not _nearly_all(map(_has_no_phrase, rows)):
        return False
    layout = _vertical_layout(lines)
    columns = layout.columns
    if layout.header and "text" in layout.header.lower().split():  # as a usage file has
        return False
    if not _nearly_all(_is_token(row, width, columns) for row in rows):
        return False
    if layout.delimiter is None:
        at = columns.tag
        if at is None or not columns.has_common_tags:
            return False
        return _nearly_all(at < len(row) and not row[at][1:2].islower() for row in rows)
    tags = filter(None, map(STRUCTURE.fullmatch, map(str.strip, lines)))
    if columns.has_common_tags or any(tag["name"] in _HOLDS_TOKENS for tag in tags):
        return True
    return columns.lemma is not None and _are_unknown_tags(rows, columns.tag)


def _is_table_of_tokens(lines: Sequence[str]) -> bool:
    """Say whether a tab-separated table is vertical text, and no list of words or of usages."""
    if not _are_tokens(lines):
        return False
    layout = _vertical_layout(lines)
    columns = layout.columns
    rows = [line.split(layout.delimiter) for line in _token_lines(lines)]
    has_lemma_and_tag = columns.lemma is not None and columns.tag is not None
    has_punctuation = any(_SENTENCE_END.fullmatch(cell) for row in rows for cell in row)
    if layout.header:
        # Only what a tagger says of a token: no context, date or count.
        known = {*_FORM_NAMES, *_LEMMA_NAMES, *_TAG_NAMES, *_OTHER_NAMES}
        are_all_known = all(name.strip().lower() in known for name in rows[0])
        return are_all_known and (has_lemma_and_tag or has_punctuation)
    first_row = rows[0]
    if len(first_row) != 3 or columns.tag is None or "text" in map(str.lower, first_row):
        return False
    return has_lemma_and_tag and has_punctuation and first_row[columns.tag][:2].isupper()


def _named_columns(names: Sequence[str]) -> _Columns | None:
    """Return the columns that a line of names gives, or None if it is no such line."""
    names = [name.strip(" /").lower() for name in names]
    form, lemma, tag, document = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (_FORM_NAMES, _LEMMA_NAMES, _TAG_NAMES, ["textid"])
    )
    if form is None or (lemma is None and tag is None):
        return None
    return _Columns(form, lemma, tag, document, has_common_tags=tag is not None)


def _guess_columns(rows: _Rows, width: int) -> _Columns:
    """Return the columns of rows that have `width` cells, by what the cells look like."""
    rows = [row for row in rows if len(row) == width]
    positions = range(min(width, _MOST_COLUMNS))
    not_numbers = [at for at in positions if _share(row[at].isdecimal() for row in rows) < 1]
    form, *others = not_numbers or [0]
    rows = [row for row in rows if has_letter(row[form])]

    lemmas, tags, common_tags = [], [], []
    for at in others:
        alike = (_opening(row[at].lstrip("|")) == _opening(row[form]) for row in rows)
        if _share(alike) >= _LEAST_LIKE_THE_FORM:  # most lemmas start as their form does
            lemmas.append(at)
        elif _share(has_letter(row[at]) for row in rows) > 0.5:
            tags.append(at)
            if _share(_COMMON_TAG.fullmatch(row[at]) for row in rows) >= _LEAST_COMMON_TAGS:
                common_tags.append(at)
    # A column may only repeat the form, in lower case or without its accents.
    lemmas.sort(key=lambda at: all(row[at].lower() == row[form].lower() for row in rows))
    return _Columns(
        form,
        lemma=next(iter(lemmas), None),
        tag=next(iter(common_tags or tags), None),
        document=0 if form == 2 and len({row[0] for row in rows}) < len(rows) / 2 else None,
        has_common_tags=bool(common_tags),
    )


def _opening(cell: str) -> str:
    return cell[:2].lower().removesuffix("-")  # the lemma of `a` may be `a-x`


def _token_lines(lines: Iterable[str]) -> list[str]:
    return list(islice(_each_token_line(lines), _TOKENS_TO_JUDGE_BY))


def _each_token_line(lines: Iterable[str]) -> Iterator[str]:
    stripped = filter(None, map(str.strip, lines))
    return filterfalse(NO_TOKEN.fullmatch, filterfalse(STRUCTURE.fullmatch, stripped))


def _first_row_as_names(rows: _Rows) -> list[str]:
    """Return the first row's cells, after one for the row numbers that R and pandas don't name."""
    names, *others = rows
    are_numbered = _nearly_all(row[0].isdecimal() for row in others)
    if others and are_numbered and _usual_width(others) == len(names) + 1:
        return ["", *names]
    return list(names)


def _tags_and_tokens(line: str) -> list[str]:
    return [found[0] for found in _TAG_OR_TOKEN.finditer(line)] if "<" in line else line.split()


def _usual_width(rows: _Rows) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def _nearly_all(answers: Iterable[bool]) -> bool:
    counts = Counter(answers)
    has_one_exception = counts[False] == 1 and counts[True] >= _LEAST_BESIDE_AN_EXCEPTION
    return has_one_exception or counts[True] >= _NEARLY_ALL * counts.total()


def _has_no_phrase(row: Sequence[str]) -> bool:
    return all(cell.count(" ") <= _MOST_SPACES_IN_A_CELL for cell in row)


def _is_token(row: Sequence[str], width: int, columns: _Columns) -> bool:
    if len(row) != width or columns.form >= width or not _has_no_phrase(row):
        return False
    form = row[columns.form]
    for cell in row:  # none may hold a sentence, which in some scripts has no spaces
        is_around_form = form in cell and len(cell) > len(form) + _LONGEST_AFFIX
        if is_around_form and not cell.isascii():
            return False
    return " " not in form.strip() and (width > 1 or len(form) == 1 or "<" not in form)


def _have_tags(rows: _Rows, width: int, columns: _Columns) -> bool:
    tag = columns.tag
    if tag is None or width > 3 or (width == 3 and columns.lemma is None):
        return False
    if not _nearly_all(len(row) == width and bool(_TAG.fullmatch(row[tag])) for row in rows):
        return False
    is_varied = len({row[tag] for row in rows if len(row) == width}) > 1
    return is_varied and (columns.has_common_tags or _are_unknown_tags(rows, tag))


def _are_unknown_tags(rows: _Rows, at: int | None) -> bool:
    """Say whether cells look like the tags of a set that we don't know: capitals that recur."""
    if at is None or len(rows) < _LEAST_TOKENS_WITH_UNKNOWN_TAGS:
        return False
    tags = [row[at] for row in rows if at < len(row)]
    return _nearly_all(not tag[:1].islower() for tag in tags) and len(set(tags)) <= len(tags) * 0.6


def _end_sentences(lines: Sequence[str], mark: str) -> bool:
    """Say whether lines are sentences, and not wrapped text with full stops anywhere."""
    full_stop = f".{mark}"
    if not any(f" {full_stop}" in line for line in lines):
        return 2 * sum(" " in line for line in lines) > len(lines)
    at_ends = sum(line.rsplit(maxsplit=1)[-1].startswith(full_stop) for line in lines)
    return 2 * at_ends > len(lines)


def _share(answers: Iterable[object]) -> float:
    counts = Counter(map(bool, answers))
    return counts[True] / max(1, counts.total())


_read_vertical = partial(_read, _vertical_layout)
VERTICAL_TEXT = Format(name="vertical text", recognises=_is_vertical, read=_read_vertical)
TAGGED_TEXT = Format(name="tagged text", recognises=_is_tagged, read=partial(_read, _tagged_layout))
