"""Which of a token's cells are its form, its lemma and its tag. Few files say."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polyseme.readers.tokenised import has_letter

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
