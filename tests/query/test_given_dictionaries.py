"""Tagging with tables in memory, variants and phrases. The sentences are model-labelled."""

import pandas as pd
import pytest

from polyseme import Store
from polyseme.errors import InputError

TEXTS = [
    "The Security Council met in the hall.",
    "Two security councils would quarrel.",
    "The vote will take place at noon.",
    "The wedding took place in June.",
    "Her colour was red, and his color was blue.",
]
ROWS = [
    {"word": "Security Council", "definition": "a body that keeps the peace"},
    {"word": "take place", "definition": "to happen"},
    {"word": "colour, color", "definition": "a hue"},
    {"word": "zebra crossing", "definition": "a path over a road"},
]


def store_of(tmp_path, **options):
    store = Store.create(tmp_path / "store", model="polyseme:fast")
    store.index([{"text": text} for text in TEXTS], **options)
    return store


@pytest.mark.parametrize("text_only", [False, True])
def test_phrases_and_variants_are_tagged_in_all_their_forms(tmp_path, text_only):
    store = store_of(tmp_path, text_only=text_only)
    result = store.tag(dictionary=pd.DataFrame(ROWS))
    assert [(row.word, row.tag, row.n) for row in result] == [
        ("Security Council", "a body that keeps the peace", 2),
        ("colour", "a hue", 2),
        ("take place", "to happen", 2),
    ]
    assert result.unused_words == ("zebra crossing",)
    assert [line.tag for line in store.view().usages("took place")] == ["to happen"] * 2


def test_a_named_phrase_and_a_sentence_take_a_list_of_dicts(tmp_path):
    store = store_of(tmp_path, text_only=True)
    assert [(row.word, row.n) for row in store.tag("take place", dictionary=ROWS)] == [
        ("take place", 2)
    ]
    (answer,) = store.view().disambiguate("It [takes place] now.", dictionary=iter(ROWS))
    assert answer.sense == "to happen"
    with pytest.raises(InputError, match=r"^The table needs the columns.*It has: word"):
        store.tag(dictionary=[{"word": "vote"}])
