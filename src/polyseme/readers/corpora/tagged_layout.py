"""How a file of tagged tokens is laid out, as its first lines show."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice

from polyseme.readers.prose.passages import has_letter

Rows = Sequence[Sequence[str]]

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


@dataclass(frozen=True)
class Columns:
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


def named_columns(names: Sequence[str]) -> Columns | None:
    """Return the columns that a line of names gives, or None if it is no such line."""
    names = [name.strip(" /").lower() for name in names]
    form = _position(names, _FORM_NAMES)
    lemma = _position(names, _LEMMA_NAMES)
    tag = _position(names, _TAG_NAMES)
    if form is None or (lemma is None and tag is None):
        return None
    return Columns(
        form,
        lemma,
        tag,
        document=_position(names, ["textid"]),
        has_common_tags=tag is not None,
    )


def are_names_of_token_cells(names: Sequence[str]) -> bool:
    """Say whether columns hold only what a tagger says of a token: no context, date or count."""
    known = {*_FORM_NAMES, *_LEMMA_NAMES, *_TAG_NAMES, *_OTHER_NAMES}
    return all(name.strip().lower() in known for name in names)


def guess_columns(rows: Rows, width: int) -> Columns:
    """Return the columns of rows that have `width` cells, by what the cells look like."""
    rows = [row for row in rows if len(row) == width]
    positions = range(min(width, _MOST_COLUMNS))
    not_numbers = [at for at in positions if _share(rows, at, str.isdecimal) < 1]
    form, *others = not_numbers or [0]
    rows = [row for row in rows if has_letter(row[form])]

    likeness = {at: _likeness(rows, form, at) for at in others}
    lemmas = [at for at in others if likeness[at] >= _LEAST_LIKE_THE_FORM]
    # A column may only repeat the form, in lower case or without its accents.
    lemmas.sort(key=lambda at: all(row[at].lower() == row[form].lower() for row in rows))
    tags = [at for at in others if at not in lemmas and _share(rows, at, has_letter) > 0.5]
    common_tags = [at for at in tags if _share(rows, at, _is_common_tag) >= _LEAST_COMMON_TAGS]
    lemma = next(iter(lemmas), None)
    return Columns(
        form,
        lemma,
        tag=next(iter(common_tags or tags), None),
        document=0 if form == 2 and len({row[0] for row in rows}) < len(rows) / 2 else None,
        has_common_tags=bool(common_tags),
    )


def _position(names: list[str], wanted: Sequence[str]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def _share(rows: Rows, at: int, test: Callable[[str], object]) -> float:
    """Return the share of the rows whose cell at a position passes a test."""
    return sum(at < len(row) and bool(test(row[at])) for row in rows) / max(1, len(rows))


def _likeness(rows: Rows, form: int, at: int) -> float:
    """Return the share of the rows whose cell starts as their form does, as most lemmas do."""
    alike = sum(_start(row[at].lstrip("|")) == _start(row[form]) for row in rows)
    return alike / max(1, len(rows))


def _start(cell: str) -> str:
    return cell[:2].lower().removesuffix("-")  # the lemma of `a` may be `a-x`


def _is_common_tag(cell: str) -> bool:
    return _COMMON_TAG.fullmatch(cell) is not None


# A tag, such as <text id="a">, </s> or <g/>.
STRUCTURE = re.compile(
    r"<(?P<end>/?)(?P<name>[A-Za-z][\w.:-]*+)(?P<attributes>/|\s(?:=\"[^\"<]*+\"|[^<>])*+|)>"
)
# Comments, declarations, and the line that starts a text in COHA.
NO_TOKEN = re.compile(
    r"<!--(?:(?!-->).)*+-->|<[!?][^>]*>|# [^\t]*|(?:@@|##)(?P<document>\d+)(?:\t.*)?"
)

_TAG_OR_TOKEN = re.compile(rf"{STRUCTURE.pattern}|\S[^\s<]*")
_DECLARED_COLUMNS = re.compile(r"<!--\s*#vrt positional-attributes:(.*)-->")
_HOLDS_TOKENS = ("s", "sentence", "text", "doc")
_SENTENCE_END = re.compile("[.!?。]")
_TAG_MARKS = "_/|"
_TAG = re.compile(r"[^\W\d_][\w$*+:.,|@%-]{0,24}|[^\w\s]{1,4}|-[A-Z]+-|\$\S{1,3}")
_TOKENS_TO_JUDGE_BY = 300
_NEARLY_ALL = 0.9
_MOST_SPACES_IN_A_CELL = 2
_LONGEST_AFFIX = 8
_LEAST_BESIDE_AN_EXCEPTION = 4
_LEAST_TOKENS = 2
_LEAST_TOKENS_WITH_UNKNOWN_TAGS = 20


@dataclass(frozen=True)
class Layout:
    """How lines divide into tokens, and tokens into cells.

    Attributes:
        columns: What the cells hold.
        delimiter: What lies between the cells, or None for spaces.
        width: In running text, the number of cells that a token has. In vertical text, None.
        header: The line that names the columns, if there is one.
        has_sentence_on_each_line: Whether a line's end is a sentence's end.
    """

    columns: Columns
    delimiter: str | None
    width: int | None = None
    header: str | None = None
    has_sentence_on_each_line: bool = False

    def rows(self, line: str) -> list[list[str]]:
        """Return the cells of each token on a line."""
        if self.width is None:
            return [line.split(self.delimiter)]
        return [
            [token] if _is_structure(token) else token.rsplit(self.delimiter, self.width - 1)
            for token in _tags_and_tokens(line)
        ]


def vertical_layout(lines: Sequence[str]) -> Layout:
    """Return the layout of text that has a token on each line."""
    token_lines = _token_lines(lines)
    has_tabs = any("\t" in line for line in token_lines)
    has_spaces = sum(" " in line for line in token_lines) > len(token_lines) / 2
    delimiter = None if has_spaces and not has_tabs else "\t"
    rows = [line.split(delimiter) for line in token_lines]
    for line in lines:
        declared = _DECLARED_COLUMNS.match(line)
        if declared and (columns := named_columns(declared[1].split())):
            return Layout(columns, delimiter)
    if rows and (columns := named_columns(_first_row_as_names(rows))):
        return Layout(columns, delimiter, header=token_lines[0])
    return Layout(guess_columns(rows, _usual_width(rows)), delimiter)


def has_token_on_each_line(lines: Sequence[str]) -> bool:
    """Say whether lines may be tokens, as they may unless they are running text."""
    token_lines = _token_lines(lines)
    if any("\t" in line for line in token_lines):
        return True
    return is_vertical(lines) or _nearly_all(" " not in line for line in token_lines)


def is_vertical(lines: Sequence[str]) -> bool:
    """Say whether lines are surely tokens, and neither prose, verse, a list nor a table."""
    token_lines = _token_lines(lines)
    if len(token_lines) < _LEAST_TOKENS:
        return False
    layout = vertical_layout(lines)
    columns = layout.columns
    rows = [line.split(layout.delimiter) for line in token_lines]
    width = _usual_width(rows)
    if layout.header and "text" in layout.header.lower().split():  # as a usage file has
        return False
    if not _nearly_all(_is_token(row, width, columns) for row in rows):
        return False
    if layout.delimiter is None:
        return columns.has_common_tags and _are_capitals(rows, columns.tag)
    tags = filter(None, map(STRUCTURE.fullmatch, map(str.strip, lines)))
    if columns.has_common_tags or any(tag["name"] in _HOLDS_TOKENS for tag in tags):
        return True
    return columns.lemma is not None and _are_unknown_tags(rows, columns.tag)


def is_table_of_tokens(lines: Sequence[str]) -> bool:
    """Say whether a tab-separated table is vertical text, and no list of words or of usages."""
    if not is_vertical(lines):
        return False
    layout = vertical_layout(lines)
    columns = layout.columns
    rows = [line.split(layout.delimiter) for line in _token_lines(lines)]
    has_lemma_and_tag = columns.lemma is not None and columns.tag is not None
    has_punctuation = any(_SENTENCE_END.fullmatch(cell) for row in rows for cell in row)
    if layout.header:
        return are_names_of_token_cells(rows[0]) and (has_lemma_and_tag or has_punctuation)
    first_row = rows[0]
    if len(first_row) != 3 or columns.tag is None or "text" in map(str.lower, first_row):
        return False
    return has_lemma_and_tag and has_punctuation and first_row[columns.tag][:2].isupper()


def tagged_layout(lines: Sequence[str]) -> Layout | None:
    """Return the layout of `word_TAG` text, or None unless nearly every word has a tag."""
    token_lines = _token_lines(lines)
    pieces = (piece for line in token_lines for piece in _tags_and_tokens(line))
    tokens = list(islice(filterfalse(_is_structure, pieces), _TOKENS_TO_JUDGE_BY))
    for mark in _TAG_MARKS:
        if len(tokens) < _LEAST_TOKENS or not _nearly_all(mark in token for token in tokens):
            continue
        width = _usual_width([token.split(mark) for token in tokens])
        rows = [token.rsplit(mark, width - 1) for token in tokens]
        columns = guess_columns(rows, width)
        if columns.form == 0 and _have_tags(rows, width, columns):
            return Layout(columns, mark, width, None, _end_sentences(token_lines, mark))
    return None


def _token_lines(lines: Iterable[str]) -> list[str]:
    stripped = filter(None, map(str.strip, lines))
    token_lines = filterfalse(NO_TOKEN.fullmatch, filterfalse(_is_structure, stripped))
    return list(islice(token_lines, _TOKENS_TO_JUDGE_BY))


def _first_row_as_names(rows: Rows) -> list[str]:
    """Return the first row's cells, after one for the row numbers that R and pandas don't name."""
    names, *others = rows
    are_numbered = _nearly_all(row[0].isdecimal() for row in others)
    if others and are_numbered and _usual_width(others) == len(names) + 1:
        return ["", *names]
    return list(names)


def _tags_and_tokens(line: str) -> list[str]:
    return [found[0] for found in _TAG_OR_TOKEN.finditer(line)] if "<" in line else line.split()


def _is_structure(text: str) -> bool:
    return STRUCTURE.fullmatch(text) is not None


def _usual_width(rows: Rows) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def _nearly_all(answers: Iterable[bool]) -> bool:
    counts = Counter(answers)
    has_one_exception = counts[False] == 1 and counts[True] >= _LEAST_BESIDE_AN_EXCEPTION
    return has_one_exception or counts[True] >= _NEARLY_ALL * counts.total()


def _is_token(row: Sequence[str], width: int, columns: Columns) -> bool:
    if len(row) != width or columns.form >= width:
        return False
    form = row[columns.form]
    if any(_is_context(cell, form) for cell in row):
        return False
    return " " not in form.strip() and (width > 1 or len(form) == 1 or "<" not in form)


def _is_context(cell: str, form: str) -> bool:
    """Say whether a cell holds a sentence, which in some scripts has no spaces."""
    if cell.count(" ") > _MOST_SPACES_IN_A_CELL:
        return True
    return not cell.isascii() and form in cell and len(cell) > len(form) + _LONGEST_AFFIX


def _have_tags(rows: Rows, width: int, columns: Columns) -> bool:
    tag = columns.tag
    if tag is None or width > 3 or (width == 3 and columns.lemma is None):
        return False
    if not _nearly_all(len(row) == width and bool(_TAG.fullmatch(row[tag])) for row in rows):
        return False
    is_varied = len({row[tag] for row in rows if len(row) == width}) > 1
    return is_varied and (columns.has_common_tags or _are_unknown_tags(rows, tag))


def _are_capitals(rows: Rows, at: int | None) -> bool:
    if at is None:
        return False
    return _nearly_all(at < len(row) and not row[at][1:2].islower() for row in rows)


def _are_unknown_tags(rows: Rows, at: int | None) -> bool:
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
