"""Which words, or senses of a word, are names. docs/methods/change.md says how well it tells."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from polyseme.store.snapshot import Snapshot
from polyseme.text.lemmas import CAPITALISING_NOUNS, lemma_as_written, lemma_of
from polyseme.text.words import is_known_word, plain_letters
from polyseme.types import Mask, Rows

NAME = "name"

_USAGES_READ = 32  # of each group
_NAME_TAG = r"(?i)^(propn|ne|nnps?|np\w*)$"
_LAST_START = 1  # of a sentence's first word, which may follow a quotation mark
_GERMAN_ARTICLE = re.compile(
    r"\b(?i:d(er|ie|as|e[mns])|([dkms]?ein|ihr|unse?r|dies|je[dn]|all|solch|viel)(e[mnrs]?)?"
    r"|(a|i|vo|zu|bei)m|zur|ins)\s+([a-zäöüß]+\s+)?$"
)
_REACH = 50  # characters, for an article and an adjective
_ENDINGS = ("", "e", "en", "er", "es", "n")
_MOST_ARTICLES = 0.2  # as a share of a name's usages


def are_names(snapshot: Snapshot, groups: Sequence[Rows]) -> Mask:
    """Mark the groups of rows that are mostly tagged as names, or have a capital in mid-sentence.

    Where every noun has a capital, the tags decide. Untagged German is judged by its grammar.
    """
    samples = [rows[:: len(rows) // _USAGES_READ + 1] for rows in groups]
    owners = np.repeat(np.arange(len(groups)), np.fromiter(map(len, samples), np.int64))
    rows = np.concatenate([owners[:0], *samples])
    tags, capitals, starts = snapshot.table(rows, ["pos", "capital", "start"]).columns

    def count(is_marked: Mask) -> Rows:
        return np.bincount(owners, is_marked, len(groups))

    is_inside = starts.to_numpy() > _LAST_START
    has_capital = 2 * count(is_inside & capitals.to_numpy()) > count(is_inside)
    tagged = count(tags.is_valid().to_numpy())
    if (language := snapshot.manifest.language) in CAPITALISING_NOUNS:
        has_capital &= (tagged == 0) & (language == "de")
        for number in np.flatnonzero(has_capital):
            has_capital[number] = _is_german_name(snapshot, samples[number])
    has_tag = pc.match_substring_regex(tags, _NAME_TAG).fill_null(False).to_numpy()
    return has_capital | (2 * count(has_tag) > tagged)


def _is_german_name(snapshot: Snapshot, rows: Rows) -> bool:
    """Say whether a capitalised word is no common word, and seldom takes an article."""
    if any(map(_is_common_in_german, set(snapshot.table(rows, ["word"])["word"].to_pylist()))):
        return False
    lines = snapshot.table(rows, ["text", "start"]).to_pylist()
    before = (plain_letters(line["text"][: line["start"]][-_REACH:]) for line in lines)
    return sum(bool(_GERMAN_ARTICLE.search(each)) for each in before) < _MOST_ARTICLES * len(rows)


def _is_common_in_german(form: str) -> bool:
    """Say whether the dictionary has a word in lower case, or inflects it as no name is."""
    lemma = lemma_as_written(form, True, "de")
    mutated = re.sub("([aou])(u?[^aou]*)$", "\\1\N{COMBINING DIAERESIS}\\2", lemma.lower())
    inflected = {stem + ending for stem in (lemma.lower(), mutated) for ending in _ENDINGS}
    lemmas = (lemma_of(each.capitalize(), "de") for each in inflected - {lemma.lower()})
    is_lower = is_known_word(form, "de") and str(lemma_of(form.lower(), "de")).islower()
    return is_lower or lemma in lemmas
