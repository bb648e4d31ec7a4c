"""Where the words of a text are, and how their forms become the keys that usages are grouped by."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex

from polyseme.types import Span, Target

# In scripts without spaces each character is a token, and a word is found as a phrase of them.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー〆ｰﾞﾟ]"
_FIRST_UNSPACED = 0x0E00  # Thai
_UNSPACED = regex.compile(UNSPACED)
# What keyboards and OCR put for an apostrophe, besides the straight and the curly one.
_ODD_APOSTROPHES = "`´‘‛′\u02bc\uff07"
_APOSTROPHE = f"['’{_ODD_APOSTROPHES}]"
_SPACED_LETTER = rf"[\p{{L}}&&[^{_APOSTROPHE}{UNSPACED}]]"
_AFTER_LETTER = rf"(?<={_SPACED_LETTER}\p{{M}}*)"
_INVISIBLE_JOINERS = "\u00ad\u200c-\u200f\u2060\ufeff"  # such as the soft hyphen
_NOT_A_POSSESSIVE_S = rf"(?!(?<=\w{_APOSTROPHE})[sSſ]\b)"

# Unicode's word boundaries (UAX 29) pass over these marks, as in ինչո՞ւ, col·legi and דו"ח.
_LETTER_LIKE = r"[\p{WB=ALetter}&&\p{P}]"
_MID_LETTER = r'[\p{WB=MidLetter}--[:\ufe13\ufe55\uff1a]]|["”](?<=\p{Hebrew}.)(?=\p{Hebrew})'
_ALSO_JOINING = {"fi": ":", "sv": ":", "de": ":"}  # EU:n
_NOT_JOINING = {
    **dict.fromkeys(["ca", "fr", "it"], _APOSTROPHE),  # l'eau
    **dict.fromkeys(["la", "el", "grc"], "[·\u0387]"),
}
_NO_GAP = r"(?!(?<=\p{Ll}\p{M}*).\p{Lu}|.sic\b)"  # as these tell that a space is missing
# Letters that an editor has supplied. Square brackets may go on to another word.
_BRACKETED = rf"[\[(<{{⟨⟦〈](?:{_SPACED_LETTER}\p{{M}}*)++{_NO_GAP}[\])>}}⟩⟧〉]"
_SUPPLIED = (
    rf"(?=\W){_NO_GAP}(?:{_BRACKETED}(?={_SPACED_LETTER})"
    rf"|{_AFTER_LETTER}(?:{_BRACKETED}|[\[\]](?={_SPACED_LETTER})))"
)
# Of hosts and files. Any other ending may be a word that has lost its space, as in `of.the`.
_ENDINGS = (
    "com|org|net|edu|gov|info|pdf|html?|jpg|txt|a[cu]|br|c[ahnoz]|d[ek]|e[su]|f[ir]|gr|hu|io|jp|kr"
    "|ly|n[lz]|p[lt]|ru|se|tv|u[ak]|za"
)
# It starts as a URL, an e-mail address, a handle or a host's name does.
_ADDRESS = (
    r"(?=[a-zA-Z]{2,9}://|(?i:www)\.\w|(?<!\w)(?:@|[ru]/\w\w)\w|[\w.+-]{1,64}+@[\w-]{1,64}+\.\w"
    rf"|(?:[\w-]{{1,64}}+\.){{1,9}}(?<=\D.)(?:(?:{_ENDINGS})\b|[a-z]{{2,4}}/\w))"
    rf'[^\s<>"“”«»—\u3000-\u303f\uff00-\uffef{UNSPACED}]+(?<=[\w/])'
)

# All of NFKC would also change ordinary text, such as …, ½ and Chinese commas.
_VARIANTS = (
    "\u017f\u1e9b\ua75b"  # long s, and r rotunda
    "\u0132\u0133\u013f\u0140\ufb00-\ufb4f"  # ligatures, and Hebrew presentation forms
    "\u0640\ufb50-\ufdcf\ufdf2\ufe70-\ufefc"  # tatweel, and Arabic presentation forms
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"  # full and half width
    "\U0001d400-\U0001d7ff"  # bold and italic letters
    "\u1100-\u11ff"  # Hangul that is not composed
)
_ACCENTS = "\u0300-\u036f\u3099\u309a"
_INVISIBLE = "\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_BEYOND_UNICODES_RULES = str.maketrans("\ua75b", "r", "\u0640[](){}<>⟨⟩⟦⟧〈〉")
_E_ABOVE_VOWEL = re.compile("(?<=[aouAOU])\u0364")  # an umlaut in early German print
_CYRILLIC_STRESS = re.compile("(?i)(?<=[аеёиіїоуыэєюяъ])[\u0300\u0301]")

_VARIANT = regex.compile(
    rf"\p{{L}}[{_ACCENTS}]+|[\uff66-\uff9d][\uff9e\uff9f]|[\u1100-\u11ff]+|[{_VARIANTS}]"
)
_IRREGULARITY = regex.compile(
    rf"{_VARIANT.pattern}|{_SUPPLIED}"
    rf"|(?P<apostrophe>{_AFTER_LETTER}[{_ODD_APOSTROPHES}](?={_SPACED_LETTER}))"
    # Elsewhere the last three belong to the spelling: of Persian, of Indian scripts, of Khmer.
    rf"|(?P<invisible>[{_INVISIBLE}]"
    rf"|(?<=[\p{{Latin}}\p{{Greek}}\p{{Cyrillic}}])[\u200c\u200d]|(?<!{UNSPACED})\u200b)",
    regex.V1,
)
_MAYBE_IRREGULAR = re.compile(
    rf"[][(<{{⟨⟦〈{_VARIANTS}{_ACCENTS}{_INVISIBLE}{_ODD_APOSTROPHES}\u200b-\u200d]"
)

_SIGMA_AT_WORDS_END = regex.compile(r"(?<=\p{Greek}\p{M}*)σ(?![\p{L}\p{M}])")
_GREEK_LETTER = re.compile("[\u0370-\u03ff\u1f00-\u1fff]")
_MARK = re.compile("[\u0300-\u036f]")
_VOWEL = re.compile("[αεηιουωϊϋ]")
_TONOS = "\u0301"
_LONGEST_WORD = 40

# Of the Universal, Penn, Brown, CLAWS, STTS, TreeTagger, EAGLES, MULTEXT, CGN and WordNet tags. A
# lone `s` or `r` is WordNet's, while other sets have `S` for a noun and `R` for a preposition.
OPEN_CLASSES = {
    "NOUN": re.compile(r"(?i)n[efm]?|noun|propn|n[ao]m|n[cnp]\w*|sb|subst\w*"),
    "VERB": re.compile(r"(?i)v[it]?|verb?|vi?n?tr|aux|ww|v[abdhmv]\w*"),
    "ADJ": re.compile(r"s|(?i:[aj]|(adj|aj|aq|jj)\w*)"),
    "ADV": re.compile(r"r|(?i:(adv|av0|r[br])\w*)"),
}
_CLOSED_CLASSES = re.compile(
    r"(?i)adp|art|[cs]?conj|det|intj|num|part|prep?|pron?|punct|sym|c[cds]|[pw]?dt|ex|in|md|to|uh|"
    r"wp|prp|pp|rp|at[01]?|cj[cst]|i[ifow]|appr(art)?|ko(n|u[is]|kom)|p(per|osat|rels|rf)|ptk\w+"
)
# The digit that follows the % of a WordNet sense key. 5 is a satellite adjective.
WORDNET_CLASSES = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}

_ONE_APOSTROPHE = str.maketrans(dict.fromkeys(f"’{_ODD_APOSTROPHES}", "'"))
_I_WITH_MORE_DOTS = re.compile("i\u0307+")  # what case-folding makes of İ
_DOTLESS_I = str.maketrans("I", "ı")
_LETTERS_BY_LANGUAGE: dict[str | None, dict[int, int]] = {
    "tr": _DOTLESS_I,
    "az": _DOTLESS_I,
    "fa": str.maketrans("\u064a\u0643", "\u06cc\u06a9"),  # yeh and kaf from an Arabic keyboard
}
_TYPED_HEBREW_MARK = re.compile("(?<=[א-ת])['\"”]")
# The marks of stress, length and tone that are no part of a language's spelling.
_OPTIONAL_MARKS: dict[str | None, str] = {
    **dict.fromkeys(["la", "ang"], r"(?<=\p{Latin}\p{M}*)\p{M}"),
    **dict.fromkeys(["ru", "uk", "be", "bg"], r"(?<!\bи(?=.\b))\u0300"),  # but ѝ is a word
    **dict.fromkeys(["sl", "hr", "sr", "bs"], r"(?<![csz])[\u0300-\u0302\u0304\u030f\u0311]"),
    **{"grc": "[\u0304\u0306\u0323]", "lt": "[\u0300\u0301\u0303]", "hy": "[՛՜՞]"},
}


def tokens(text: str, language: str) -> list[Span]:
    """Return the span of each word, number and address, and of each unspaced character."""
    return [match.span() for match in token_pattern(language).finditer(text)]


def has_unspaced_script(text: str) -> bool:
    """Say whether a text has any character of a script that is written without spaces."""
    if text.isascii():
        return False
    # Comparing code points is far quicker than looking up their scripts.
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    suspects = codes[codes >= _FIRST_UNSPACED]
    return bool(_UNSPACED.search("".join(map(chr, np.unique(suspects).tolist()))))


@lru_cache(maxsize=1 << 16)
def fold_word(form: str, language: str | None = None) -> str:
    """Return the word of a usage whose input gives no lemma: its form, plain and case-folded.

    The language decides what a Turkish I stands for, and which accent Greek capitals hide.
    """
    form = normalise_word(_IRREGULARITY.sub(_plain, normalise_word(form)))
    if language in _LETTERS_BY_LANGUAGE:
        form = form.translate(_LETTERS_BY_LANGUAGE[language])
    if form.isascii():
        return form.lower().replace("`", "'")

    folded = _I_WITH_MORE_DOTS.sub("i", form.casefold())
    # Case-folding turns final sigmas into middle ones.
    folded = str(_SIGMA_AT_WORDS_END.sub("ς", normalise_word(folded))).translate(_ONE_APOSTROPHE)
    folded = _TYPED_HEBREW_MARK.sub(lambda mark: "׳" if mark[0] == "'" else "״", folded)
    if marks := _OPTIONAL_MARKS.get(language):
        folded = normalise_word(regex.sub(marks, "", unicodedata.normalize("NFD", folded)))
    if language == "el" and is_in_greek_capitals(form):
        readings = accented_readings(folded)
        if len(readings) == 1:
            return readings[0]
    return folded


def normalise_word(word: str) -> str:
    """Compose accents, drop invisible characters and make each gap one space."""
    if not word.isascii():
        if not word.isprintable():
            word = "".join(c for c in word if unicodedata.category(c) != "Cf")
        word = unicodedata.normalize("NFC", word)
    return " ".join(word.split())


def loose_key(word: str) -> str:
    """Return a key under which `New York`, `new york` and `new_york` meet."""
    is_plain = word.isascii() and word.isalnum()
    return word.lower() if is_plain else fold_word(word).replace(" ", "_")


@lru_cache(maxsize=1 << 12)
def word_class(pos: str | None) -> str | None:
    """Return NOUN, VERB, ADJ or ADV, or the tag of a closed class. None rules out no sense.

    A tag's first part decides, as in `VER:pres`, unless another contradicts it, as in `NN1-VVB`.
    """
    parts = re.findall(r"[^\W_]+", re.split(r"[:(=.]", pos or "")[0]) or [""]
    first, *others = (
        next((name for name, tags in OPEN_CLASSES.items() if tags.fullmatch(part)), None)
        or (part.upper() if _CLOSED_CLASSES.fullmatch(part) else None)
        for part in parts
    )
    return first if {first, None}.issuperset(others) else None


@lru_cache(maxsize=1 << 16)
def is_known_word(form: str, language: str) -> bool:
    """Say whether the language's dictionary has a form. Without a dictionary, none is known."""
    import simplemma

    dictionary = form and dictionary_of(language)
    return simplemma.is_known(form, lang=dictionary) if dictionary else False


@lru_cache
def dictionary_of(language: str) -> str | None:
    """Return the lemmatiser's name for a language, or None if it has no dictionary of it."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    name = "hbs" if language in ("bs", "hr", "sh", "sr") else language
    return name if name in SUPPORTED_LANGUAGES else None


def plain_letters(text: str) -> str:
    """Respell the long s, ligatures and other variants of letters as the usual ones."""
    return str(_VARIANT.sub(_plain, text))


def plain_targets(targets: Sequence[Target]) -> list[Target]:
    """Return targets as a model should read them. Those in ordinary text stay as they are."""
    texts = {target.text for target in targets}
    respelt = {text: _Respelling(text) for text in texts if _MAYBE_IRREGULAR.search(text)}
    return [respelt[own.text].target(own.spans) if own.text in respelt else own for own in targets]


def is_in_greek_capitals(form: str) -> bool:
    """Say whether a form's case hides its accent. A single capital, as in Ή, would show it."""
    return form.isupper() and len(_GREEK_LETTER.findall(form)) > 1


def without_greek_accents(word: str) -> str:
    """Return a Greek word without accents and breathings, and any other word as it is."""
    if not _GREEK_LETTER.search(word):
        return word
    return _MARK.sub("", unicodedata.normalize("NFD", word))


def accented_readings(folded: str) -> list[str]:
    """Return the words of modern Greek that a form, folded from capitals, may stand for."""
    if len(folded) > _LONGEST_WORD:
        return []
    spellings = {folded, without_greek_accents(folded)}  # Μάιος is ΜΑΪΟΣ
    accented = {
        unicodedata.normalize("NFC", spelling[: vowel.end()] + _TONOS + spelling[vowel.end() :])
        for spelling in spellings
        for vowel in _VOWEL.finditer(spelling)
    }
    return sorted(word for word in {folded, *accented} if is_known_word(word, "el"))


@lru_cache
def token_pattern(language: str, is_segmented: bool = False) -> "regex.Pattern[str]":
    """Match a token. Its `word` is a run of letters and digits, or several that marks join."""
    letter = rf"[[\p{{L}}\p{{N}}]--{_APOSTROPHE}{'' if is_segmented else UNSPACED}]"
    joiners = _INVISIBLE_JOINERS + ("" if is_segmented else "\u200b")
    run = rf"{letter}(?:\p{{M}}|[{joiners}]*+{letter}|{_LETTER_LIKE}|{_SUPPLIED})*+"
    mark = rf"{_NO_GAP}(?:{_MID_LETTER}|{_ALSO_JOINING.get(language, '(?!)')})(?=\p{{L}})"
    joint = rf"(?!{_NOT_JOINING.get(language, ' ')})(?:{_APOSTROPHE}(?![sSſ]\b)|{mark})"
    word = rf"{_NOT_A_POSSESSIVE_S}(?:{_SUPPLIED})?{run}(?:{joint}{run})*"
    return regex.compile(rf"(?=[\w@]){_ADDRESS}|(?P<word>{word})|{UNSPACED}\p{{M}}*", regex.V1)


def _plain(variant: "regex.Match[str]") -> str:
    if variant.lastgroup:
        return "'" if variant["apostrophe"] else ""
    usual = unicodedata.normalize("NFKC", variant[0])
    composed = unicodedata.normalize("NFC", _E_ABOVE_VOWEL.sub("\u0308", usual))
    plain = _CYRILLIC_STRESS.sub("", composed).translate(_BEYOND_UNICODES_RULES)
    return plain.lstrip()  # NFKC puts lone marks on a space


class _Respelling:
    """A text in plain spelling, and the way to it from the offsets of the text as written."""

    def __init__(self, written: str) -> None:
        self._starts: list[int] = []  # of each replaced stretch, as written
        self._ends: list[int] = []
        self._growth = [0]  # of the text, after each number of replacements
        self._text = _IRREGULARITY.sub(self._replace, written)

    def target(self, spans: Sequence[Span]) -> Target:
        """Return the target that has these spans in the text as written."""
        return Target(self._text, tuple(self._moved(start, end) for start, end in spans))

    def _replace(self, match: "regex.Match[str]") -> str:
        plain = _plain(match)
        self._starts.append(match.start())
        self._ends.append(match.end())
        self._growth.append(self._growth[-1] + len(plain) - len(match[0]))
        return plain

    def _moved(self, start: int, end: int) -> Span:
        """Move a span, and widen it to the whole of any replaced stretch that it cuts."""
        first = bisect_right(self._ends, start)
        after_last = bisect_left(self._starts, end)
        if first < after_last:
            start = min(start, self._starts[first])
            end = max(end, self._ends[after_last - 1])
        return start + self._growth[first], end + self._growth[after_last]
