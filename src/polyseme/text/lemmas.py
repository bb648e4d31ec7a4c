"""A form's lemma, and whether it is a function word."""

import re
from functools import cache

from polyseme.text.words import fold_word

_FINAL_SIGMA = re.compile("\N{GREEK SMALL LETTER SIGMA}$")
# WordNet's rules for regular inflections (Morphy): an ending, and what the lemma has in its place.
_ENGLISH_ENDINGS: dict[str, list[tuple[str, str]]] = {
    "NOUN": [
        ("s", ""),
        ("ses", "s"),
        ("xes", "x"),
        ("zes", "z"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("men", "man"),
        ("ies", "y"),
    ],
    "VERB": [
        ("s", ""),
        ("ies", "y"),
        ("es", "e"),
        ("es", ""),
        ("ed", "e"),
        ("ed", ""),
        ("ing", "e"),
        ("ing", ""),
    ],
    "ADJ": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "ADV": [],
}


def lemma_of(form: str, language: str) -> str | None:
    """Return the lemma of `form`, or None if it is empty or its language has no dictionary."""
    import simplemma

    # Case-folding has turned a Greek final sigma into a middle one, and ß into ss.
    spellings = [_FINAL_SIGMA.sub("ς", form), form.replace("ss", "ß")]
    try:
        known = (spelling for spelling in spellings if simplemma.is_known(spelling, lang=language))
        return simplemma.lemmatize(next(known, form), lang=language)
    except ValueError:
        return None


def regular_english_bases(form: str, word_class: str) -> list[str]:
    """Return what `form` would be an inflection of, whether or not those are words."""
    return [
        form.removesuffix(ending) + replacement
        for ending, replacement in _ENGLISH_ENDINGS[word_class]
        if form.endswith(ending)
    ]


# Stop lists for English were made for web search, and hold words such as `web`, `line` and `mill`.
_ENGLISH = """
a an the this that these those each every either neither some any no none all both another other
others such same own much many more most few fewer less least several enough
i me my mine myself you your yours yourself yourselves he him his himself she her hers herself
it its itself we us our ours ourselves they them their theirs themselves one ones oneself
thou thee thy thine thyself ye
who whom whose which what whoever whatever whichever whatsoever when where why how whenever wherever
however whence whither whether whereby wherein whereas whereof whereupon
somebody someone something anybody anyone anything everybody everyone everything nobody nothing
about above across after against along amid amidst among amongst around as at before behind below
beneath beside besides between beyond by despite down during except for from in inside into near of
off on onto out outside over per since through throughout till to toward towards under underneath
unlike until unto up upon via with within without
and or but nor so yet if unless although though because while whilst than lest
be am is are was were been being wast wert have has had having hast hath do does did done doing dost
doth can cannot could canst may might must shall should shalt will would wilt ought
not never ever here there then now thus hence therefore thereby therein thereof thereto thereupon
thereafter hereby herein also too very just only even quite rather again else yes oh ah
ain't can't don't won't shan't isn't aren't wasn't weren't hasn't haven't hadn't doesn't didn't
couldn't shouldn't wouldn't mustn't needn't n't 's tis twas em
i'm i've i'd i'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's it'll we're
we've we'd we'll they're they've they'd they'll that's there's here's what's who's let's
two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred
thousand
"""


@cache
def function_words(language: str) -> frozenset[str]:
    """Return a language's function words, folded. There are none for a language without a list."""
    if language == "en":
        return frozenset(_ENGLISH.split())
    import stopwordsiso

    return frozenset(fold_word(word, language) for word in stopwordsiso.stopwords(language))
