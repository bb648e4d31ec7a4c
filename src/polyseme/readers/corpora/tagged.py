"""A tagger's output: vertical text with a token on each line, and running `word_TAG` text.

How a file is laid out is judged by its first lines.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, filterfalse, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from polyseme.readers import prose
from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.structure import NO_TOKEN, STRUCTURE, Stretch, Structure
from polyseme.readers.dates.names import file_record
from polyseme.readers.decoding import read_lines
from polyseme.readers.prose import LOST_TEXT, ProsePassage, Word, has_letter
from polyseme.readers.prose.cleaning import without_references
from polyseme.readers.records import Dialect, Items, NotACorpusError, Skip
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
_NORM_NAMES = ("norm", "reg", "normalised", "normalized")
_TAG_NAMES = ("upos", "pos", "tag", "postag", "xpos")
_OTHER_NAMES = ("", "id", "textid", "lc", "feats", "morph", "msd", "head", "deprel", "dep", "ner")
_MOST_COLUMNS = 50

_TAG_OR_TOKEN = re.compile(r"""</?[A-Za-z](?:="[^"<]*+"|[^<>])*+>|\S[^\s<]*""")
_DECLARED_COLUMNS = re.compile(r"<!--\s*#vrt positional-attributes:(.*)-->")
_HOLDS_TOKENS = ("s", "sentence", "text", "doc")
_TAG_MARKS = "_/|"
_TAG = re.compile(r"[^\W\d_][\w$*+:.,|@%-]{0,24}|[^\w\s]{1,4}|-[A-Z]+-|\$\S{1,3}")
_TOKENS_TO_JUDGE_BY = 300
_NEARLY_ALL = 0.9
_TOO_MANY_EXCEPTIONS = round(_TOKENS_TO_JUDGE_BY * (1 - _NEARLY_ALL)) + 1
_MOST_SPACES_IN_A_CELL = 2
_LONGEST_AFFIX = 8
_LEAST_BESIDE_AN_EXCEPTION = 4
_LEAST_TOKENS_WITH_UNKNOWN_TAGS = 20


class _Layout(NamedTuple):
    """Which cell of a token holds what, and how lines divide into tokens and cells."""

    form: int = 0
    lemma: int | None = None
    norm: int | None = None
    tag: int | None = None
    document: int | None = None  # the text's number, which COHA and its kin put first
    has_common_tags: bool = False  # of a set that we know
    delimiter: str | None = None  # or else spaces
    header: str | None = None  # the line that names the columns
    width: int | None = None  # in cells, of a token of running text
    ends_sentences: bool = False  # whether each line does


def _read(path: Path, name: str, dialect: Dialect, *, is_vertical: bool) -> Items:
    """Yield the sentences of a file, without their tags."""
    lines = read_lines(path, dialect.encoding)
    first_lines = []  # at least those that the format was recognised by
    size = 0
    while size <= 4 * PREVIEW_BYTES and (line := next(lines, None)):
        first_lines.append(line)
        size += len(line) if isinstance(line, str) else 1
    layout_of = _vertical_layout if is_vertical else _tagged_layout
    layout = layout_of([line for line in first_lines if isinstance(line, str)])
    if layout is None:
        raise NotACorpusError(f"{path} starts like tagged text, but its tags can't be read.")
    reader = _Reader(file_record(path, name, dialect), dialect)
    yield from prose.passage_records(reader.passages(chain(first_lines, lines), layout), dialect)


class _Reader(Structure):
    """The tokens among a file's tags."""

    def passages(
        self, lines: Iterable[str | Skip], layout: _Layout
    ) -> Iterator[ProsePassage | Skip]:
        """Yield the sentences among a file's lines, each with the fields of the tags around it."""
        for run, pairs in groupby(self._words(lines, layout), itemgetter(0)):
            words = map(itemgetter(1), pairs)
            for sentence in prose.split_sentences(words, is_one_sentence=run.is_one_sentence):
                yield ProsePassage(run.shared, sentence)
                yield from self._skips
                self._skips.clear()
        yield from self.finish()

    def _words(
        self, lines: Iterable[str | Skip], layout: _Layout
    ) -> Iterator[tuple[Stretch, Word]]:
        """Yield each token with its run."""
        splits = layout.width - 1 if layout.width else -1
        for number, line in enumerate(lines, 1):
            if isinstance(line, Skip):
                self._skips.append(line)
                yield self._run, Word(LOST_TEXT)
                continue
            line = line.strip().lstrip("\ufeff")
            if not line or line == layout.header:
                self._end_run(is_one_sentence=self._run.is_one_sentence)
            elif line[0] not in "<#@" or not self._take_markup(line, number):
                for token in _tags_and_tokens(line) if layout.width else [line]:
                    is_tag = token[0] == "<" and self._take_markup(token, number)
                    cells = token.rsplit(layout.delimiter, splits)
                    if not is_tag and (word := self._word(cells, layout, number)):
                        yield self._run, word
                if layout.ends_sentences:
                    self._end_run()

    def _word(self, cells: list[str], layout: _Layout, line: int) -> Word | None:
        if len(cells) == 1:  # the tagger left it bare
            layout = _Layout()
        if layout.document is not None:
            self._enter_document(_cell(cells, layout.document))
        form = _cell(cells, layout.form)
        if not form or (form[0] in "<@" and self._take_markup(form, line)):
            return None
        form = '"' if form == _QUOTED_QUOTATION_MARK else form
        lemma = _without_class(_cell(cells, layout.lemma), form)
        norm = "" if layout.norm is None else _cell(cells, layout.norm).strip("_-") or form
        word = Word(form, lemma, _cell(cells, layout.tag), self._is_joined, norm)
        self._is_joined = False
        return word


def _cell(cells: Sequence[str], at: int | None) -> str:
    return without_references(cells[at].strip()) if at is not None and at < len(cells) else ""


def _without_class(lemma: str, form: str) -> str:
    """Return `crane` for Sketch Engine's `crane-n`, but `vitamin-c` as it is."""
    if not _LEMMA_WITH_CLASS.fullmatch(lemma):
        return lemma
    is_in_form = lemma[-2:].lower() in form.lower() and lemma.count("-") <= form.count("-")
    return lemma if is_in_form else lemma[:-2]


def _rows(lines: Iterable[str]) -> tuple[_Rows, str | None]:
    """Return the cells of the first tokens in vertical text, and what lies between them."""
    token_lines = _token_lines(lines)
    has_tabs = any("\t" in line for line in token_lines)
    has_spaces = _share(" " in line for line in token_lines) > 0.5
    delimiter = None if has_spaces and not has_tabs else "\t"
    return [line.split(delimiter) for line in token_lines], delimiter


def _vertical_layout(lines: Sequence[str]) -> _Layout:
    """Return the layout of text that has a token on each line."""
    rows, delimiter = _rows(lines)
    for declared in filter(None, map(_DECLARED_COLUMNS.match, lines)):
        if layout := _named_columns(declared[1].split()):
            return layout._replace(delimiter=delimiter)
    names, *others = rows or [[]]
    if _usual_width(others) == len(names) + 1 and _nearly_all(row[0].isdecimal() for row in others):
        names = ["", *names]  # R and pandas don't name the column of row numbers
    if layout := _named_columns(names):
        return layout._replace(delimiter=delimiter, header=_token_lines(lines)[0])
    return _guess_columns(rows)._replace(delimiter=delimiter)


def _named_columns(names: Sequence[str]) -> _Layout | None:
    """Return the columns that a line of names gives, or None if it is no such line."""
    names = [name.strip(" /").lower() for name in names]
    form, lemma, norm, tag, document = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (_FORM_NAMES, _LEMMA_NAMES, _NORM_NAMES, _TAG_NAMES, ["textid"])
    )
    if form is None or (lemma is None and norm is None and tag is None):
        return None
    return _Layout(form, lemma, norm, tag, document, has_common_tags=tag is not None)


def _guess_columns(rows: _Rows) -> _Layout:
    """Return the columns of the rows that have the usual width, by what their cells look like."""
    width = _usual_width(rows)
    rows = [row for row in rows if len(row) == width]
    positions = range(min(width, _MOST_COLUMNS))
    not_numbers = [at for at in positions if _share(row[at].isdecimal() for row in rows) < 1]
    form, *others = not_numbers or [0]
    rows = [row for row in rows if has_letter(row[form])]

    lemmas, tags, common_tags = [], [], []
    for at in others:
        pairs = [(row[form].lower(), row[at].lower()) for row in rows if row[at] != "__UNDEF__"]
        pairs = [(own, _without_class(cell.strip("|"), own)) for own, cell in pairs]
        if _share(own[:2] == cell[:2] for own, cell in pairs) >= _LEAST_LIKE_THE_FORM:
            # Beside the lemma may be a code for it, or the form in lower case or modern spelling.
            is_code = _share(cell.isalpha() for _, cell in pairs) < 0.5
            copies = _share(own == cell for own, cell in pairs)
            growth = sum(abs(len(own) - len(cell)) for own, cell in pairs)
            lemmas.append((is_code, copies, len({cell for _, cell in pairs}), -growth, at))
        elif _share(has_letter(cell) for _, cell in pairs) > 0.5:
            tags.append(at)
            if _share(_COMMON_TAG.fullmatch(cell) for _, cell in pairs) >= _LEAST_COMMON_TAGS:
                common_tags.append(at)
    return _Layout(
        form,
        lemma=min(lemmas)[-1] if lemmas else None,
        tag=next(iter(common_tags or tags), None),
        document=0 if form == 2 and len({row[0] for row in rows}) < len(rows) / 2 else None,
        has_common_tags=bool(common_tags),
    )


def _is_vertical(file: Preview) -> bool:
    """Say whether lines are surely tokens, and neither prose, verse, a list nor a table."""
    if file.suffix in TABLE_SUFFIXES and file.suffix != ".tsv":
        return False
    rows, delimiter = _rows(file.lines)
    is_named = file.suffix in _VERTICAL_SUFFIXES and delimiter  # and is no running text
    if is_named and (
        any(row[1:] for row in rows) or _nearly_all(" " not in row[0] for row in rows)
    ):
        return True
    width = _usual_width(rows)
    # Guessing the columns is slow, and prose fails here whatever they are.
    if len(rows) < 2 or not _nearly_all(_is_token(row, width) for row in rows):
        return False
    layout = _vertical_layout(file.lines)
    names = {name.strip().lower() for name in rows[0]}
    if layout.form >= width or (layout.header and "text" in names):  # as a usage file has
        return False
    if not _nearly_all(_is_token(row, width) and _has_form(row, layout.form) for row in rows):
        return False
    tags = [_cell(row, layout.tag) for row in rows]
    if delimiter is None:
        return layout.has_common_tags and _nearly_all(not tag[1:2].islower() for tag in tags)
    if file.suffix == ".tsv" and not file.xml_root and not _is_no_list(rows, layout, names):
        return False
    structure = filter(None, map(STRUCTURE.fullmatch, map(str.strip, file.lines)))
    if layout.has_common_tags or any(tag["name"] in _HOLDS_TOKENS for tag in structure):
        return True
    return layout.lemma is not None and _are_unknown_tags(tags)


def _is_token(row: Sequence[str], width: int) -> bool:
    return len(row) == width and all(cell.count(" ") <= _MOST_SPACES_IN_A_CELL for cell in row)


def _has_form(row: Sequence[str], at: int) -> bool:
    """Say whether a cell is a word, and no other a sentence with it in a script without spaces."""
    form = row[at]
    longer = (cell for cell in row if len(cell) > len(form) + _LONGEST_AFFIX)
    is_word = " " not in form.strip() and (len(row) > 1 or len(form) == 1 or "<" not in form)
    return is_word and all(cell.isascii() or form not in cell for cell in longer)


def _is_no_list(rows: _Rows, layout: _Layout, names: set[str]) -> bool:
    """Say whether a table has only what a tagger says of a text: no context, date or count."""
    has_both = layout.lemma is not None and layout.tag is not None
    has_sentences = any(cell in tuple(".!?。") for row in rows for cell in row)
    if layout.header:
        known = {*_FORM_NAMES, *_LEMMA_NAMES, *_NORM_NAMES, *_TAG_NAMES, *_OTHER_NAMES}
        return names <= known and (has_both or has_sentences)
    is_tagged = len(rows[0]) == 3 and _cell(rows[0], layout.tag)[:2].isupper()
    return has_both and has_sentences and is_tagged and "text" not in names


def _tagged_layout(lines: Sequence[str]) -> _Layout | None:
    """Return the layout of `word_TAG` text, or None unless nearly every word has a tag."""
    pieces = chain.from_iterable(map(_tags_and_tokens, _each_token_line(lines)))
    unread = filterfalse(STRUCTURE.fullmatch, pieces)
    tokens = list(islice(unread, _TOO_MANY_EXCEPTIONS))
    if len(tokens) < 2 or set(_TAG_MARKS).isdisjoint("".join(tokens)):  # as in most prose
        return None
    tokens += islice(unread, _TOKENS_TO_JUDGE_BY - len(tokens))
    for mark in (mark for mark in _TAG_MARKS if _nearly_all(mark in token for token in tokens)):
        width = _usual_width([token.split(mark) for token in tokens])
        rows = [token.rsplit(mark, width - 1) for token in tokens]
        layout = _guess_columns(rows)
        tags = [_cell(row, layout.tag) if len(row) == width else "" for row in rows]
        is_laid_out = layout.form == 0 and width == (2 if layout.lemma is None else 3)
        are_tags = _nearly_all(map(_TAG.fullmatch, tags)) and len(set(tags) - {""}) > 1
        if is_laid_out and are_tags and (layout.has_common_tags or _are_unknown_tags(tags)):
            at_ends = _end_sentences(_token_lines(lines), f".{mark}")
            return layout._replace(delimiter=mark, width=width, ends_sentences=at_ends)
    return None


def _are_unknown_tags(tags: Sequence[str]) -> bool:
    """Say whether cells look like the tags of a set that we don't know: capitals that recur."""
    do_recur = len(tags) >= _LEAST_TOKENS_WITH_UNKNOWN_TAGS and len(set(tags)) <= len(tags) * 0.6
    return do_recur and _nearly_all(tag and not tag[0].islower() for tag in tags)


def _end_sentences(lines: Sequence[str], full_stop: str) -> bool:
    """Say whether lines are sentences, and not wrapped text with full stops anywhere."""
    if not any(f" {full_stop}" in line for line in lines):
        return _share(" " in line for line in lines) > 0.5
    return _share(line.rsplit(maxsplit=1)[-1].startswith(full_stop) for line in lines) > 0.5


def _token_lines(lines: Iterable[str]) -> list[str]:
    return list(islice(_each_token_line(lines), _TOKENS_TO_JUDGE_BY))


def _each_token_line(lines: Iterable[str]) -> Iterator[str]:
    stripped = filter(None, map(str.strip, lines))
    return filterfalse(NO_TOKEN.fullmatch, filterfalse(STRUCTURE.fullmatch, stripped))


def _tags_and_tokens(line: str) -> list[str]:
    return _TAG_OR_TOKEN.findall(line) if "<" in line else line.split()


def _usual_width(rows: _Rows) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def _nearly_all(answers: Iterable[object]) -> bool:
    counts = Counter(map(bool, answers))
    has_one_exception = counts[False] == 1 and counts[True] >= _LEAST_BESIDE_AN_EXCEPTION
    return has_one_exception or counts[True] >= _NEARLY_ALL * counts.total()


def _share(answers: Iterable[object]) -> float:
    counts = Counter(map(bool, answers))
    return counts[True] / max(1, counts.total())


VERTICAL_TEXT = Format(
    name="vertical text", recognises=_is_vertical, read=partial(_read, is_vertical=True)
)
TAGGED_TEXT = Format(
    name="tagged text",
    recognises=lambda file: file.suffix not in TABLE_SUFFIXES and bool(_tagged_layout(file.lines)),
    read=partial(_read, is_vertical=False),
)
