"""How written forms become the keys that usages are grouped by."""

import re
import unicodedata
from functools import lru_cache

# Penn, CLAWS, STTS, Universal and WordNet tags for the four open classes.
OPEN_CLASSES = {
    "NOUN": re.compile(r"n|noun|propn|ne|n[np]\w*"),
    "VERB": re.compile(r"v|verb|aux|v[abdhmv]\w*"),
    "ADJ": re.compile(r"[asj]|adj\w*|jj\w*"),
    "ADV": re.compile(r"r|adv\w*|r[br]\w*"),
}
# The digit that follows the % of a WordNet sense key. 5 is a satellite adjective.
WORDNET_CLASSES = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}


def normalise_word(word: str) -> str:
    """Compose accents, drop invisible characters and make each gap one space."""
    if not word.isascii():
        if not word.isprintable():
            word = "".join(c for c in word if unicodedata.category(c) != "Cf")
        word = unicodedata.normalize("NFC", word)
    return " ".join(word.split())


@lru_cache(maxsize=1 << 16)
def fold_word(form: str) -> str:
    """Return the word of a usage whose input gives no lemma: its form, case-folded."""
    return normalise_word(normalise_word(form).casefold()).replace("’", "'")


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
