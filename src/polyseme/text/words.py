"""How written forms become the keys that usages are grouped by."""

import re
import unicodedata
from functools import lru_cache

from polyseme.text.greek import accented_readings, is_in_greek_capitals, with_final_sigma
from polyseme.text.spelling import plain_letters
from polyseme.text.tokens import ODD_APOSTROPHES

# Penn, CLAWS, STTS, Universal and WordNet tags for the four open classes.
OPEN_CLASSES = {
    "NOUN": re.compile(r"n|noun|propn|ne|n[np]\w*"),
    "VERB": re.compile(r"v|verb|aux|v[abdhmv]\w*"),
    "ADJ": re.compile(r"[asj]|adj\w*|jj\w*"),
    "ADV": re.compile(r"r|adv\w*|r[br]\w*"),
}
# The digit that follows the % of a WordNet sense key. 5 is a satellite adjective.
WORDNET_CLASSES = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}

_ONE_APOSTROPHE = str.maketrans(dict.fromkeys(f"’{ODD_APOSTROPHES}", "'"))
_I_WITH_MORE_DOTS = re.compile("i\u0307+")  # what case-folding makes of İ
_DOTLESS_I = str.maketrans("I", "ı")
_LETTERS_BY_LANGUAGE: dict[str | None, dict[int, int]] = {
    "tr": _DOTLESS_I,
    "az": _DOTLESS_I,
    "fa": str.maketrans("\u064a\u0643", "\u06cc\u06a9"),  # yeh and kaf from an Arabic keyboard
}


def normalise_word(word: str) -> str:
    """Compose accents, drop invisible characters and make each gap one space."""
    if not word.isascii():
        if not word.isprintable():
            word = "".join(c for c in word if unicodedata.category(c) != "Cf")
        word = unicodedata.normalize("NFC", word)
    return " ".join(word.split())


@lru_cache(maxsize=1 << 16)
def fold_word(form: str, language: str | None = None) -> str:
    """Return the word of a usage whose input gives no lemma: its form, plain and case-folded.

    The language decides what a Turkish I stands for, and which accent Greek capitals hide.
    """
    form = normalise_word(form)
    if not form.isascii():
        form = normalise_word(plain_letters(form))
    if language in _LETTERS_BY_LANGUAGE:
        form = form.translate(_LETTERS_BY_LANGUAGE[language])
    if form.isascii():
        return form.lower().replace("`", "'")

    folded = _I_WITH_MORE_DOTS.sub("i", form.casefold())
    folded = with_final_sigma(normalise_word(folded)).translate(_ONE_APOSTROPHE)
    if language == "el" and is_in_greek_capitals(form):
        readings = accented_readings(folded)
        if len(readings) == 1:
            return readings[0]
    return folded


def loose_key(word: str) -> str:
    """Return a key under which `New York`, `new york` and `new_york` meet."""
    return fold_word(word).replace(" ", "_")


@lru_cache(maxsize=1024)
def word_class(pos: str | None) -> str | None:
    """Return NOUN, VERB, ADJ or ADV for a tag of the common sets. Other tags stand as they are."""
    if pos is None:
        return None
    tag = pos.lower()
    for name, tags in OPEN_CLASSES.items():
        if tags.fullmatch(tag):
            return name
    return pos.upper()
