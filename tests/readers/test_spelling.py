"""Forms that differ only in typography or case are one word."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyseme.readers.targets import parse_targets
from polyseme.store.lookup import Vocabulary
from polyseme.store.migration import older_spellings
from polyseme.text.targets import every_word
from polyseme.text.words import fold_word


def words(text, language):
    return [word for _, word in every_word(text, language)]


def found(targets, text, language):
    return [word for _, word in parse_targets(targets, language).find(text)]


@pytest.mark.parametrize("mark", "'’´`‘ʼ′＇")
def test_any_apostrophe(mark):
    assert found(["won", "won't"], f"We won{mark}t. They won.", "en") == ["won't", "won"]
    assert words(f"{mark}Tis the king{mark}s", "en") == ["tis", "the", "king"]
    assert words(f"l{mark}eau", "fr") == ["l", "eau"]


@pytest.mark.parametrize(
    ("language", "word", "forms"),
    [
        ("en", "office", "oﬃce ＯＦＦＩＣＥ 𝐨𝐟𝐟𝐢𝐜𝐞 of\xadfice"),
        ("de", "müssen", "muͤſſen"),
        ("ar", "قلم", "قلـــم \ufed7\ufee0\ufee2"),
        ("fa", "کتاب", "كتاب"),
        ("tr", "ırmak", "Irmak IRMAK"),
        ("az", "ipək", "İpək I\u0307PƏK"),
        ("en", "istanbul", "Istanbul İstanbul"),
        ("el", "άνθρωπος", "Άνθρωπος ΑΝΘΡΩΠΟΣ"),
    ],
)
def test_forms_of_one_word(language, word, forms):
    expected = [word] * len(forms.split())
    assert words(forms, language) == expected
    assert found([word], forms, language) == expected
    for form in forms.split():
        assert found([form], word, language) == [word]


def test_the_two_turkish_letters_stay_apart():
    assert found(["sır"], "SIR SİR sir", "tr") == ["sır"]


def test_greek_capitals_match_a_target_unless_they_could_be_two():
    assert found(["νόμος", "ή"], "Η ΝΟΜΟΣ νόμος νομός", "el") == ["νόμος", "νόμος"]
    assert found(["νόμος", "νομός"], "ΝΟΜΟΣ νομός", "el") == ["νομός"]
    assert found(["ΝΟΜΟΣ"], "ΝΟΜΟΣ νόμος", "el") == ["νομος", "νομος"]
    assert found(["ὁ λόγος"], "Ο ΛΟΓΟΣ", "grc") == ["ὁ λόγος"]


def test_a_target_without_vowel_points_matches_forms_with_them():
    assert found(["قلم", "عِلْم"], "قَلَم عَلَم عِلْم", "ar") == ["قلم", "عِلْم"]
    assert found(["ספר"], "סֵפֶר", "he") == ["ספר"]


def test_tatweel_alone_is_no_word():
    assert words("ـــ قلم", "ar") == ["قلم"]


@given(st.text("aIİıſẞΣσςάΐ\u0301\u0307\xadـﻗﬁＡｶﾞ´ "), st.sampled_from([None, "tr", "fa"]))
def test_a_folded_word_folds_to_itself(form, language):
    word = fold_word(form, language)
    assert fold_word(word, language) == word


def vocabulary(counts, language=None):
    return Vocabulary(pa.array(list(counts)), np.cumsum(list(counts.values())), language)


def test_a_store_keeps_the_spellings_of_older_rules():
    def spellings(counts):
        manifest = SimpleNamespace(language="en")
        return older_spellings(SimpleNamespace(vocabulary=vocabulary(counts), manifest=manifest))

    old = spellings({"νόμοσ": 1, "Νόμος": 1, "i\u0307pek": 1, "قلــم": 3, "قلـم": 1, "Fuß": 1})
    stored = {"νόμος": "νόμοσ", "İpek": "i\u0307pek", "قلم": "قلــم"}
    assert old == {fold_word(typed): spelling for typed, spelling in stored.items()}
    assert spellings({"قلــم": 3, "قلم": 1}) == {}


def test_a_word_is_found_by_its_capitals():
    assert vocabulary({"sir": 1, "sır": 1}, "tr").find("SIR") == "sır"
    assert vocabulary({"νόμοσ": 1}).find("ΝΟΜΟΣ") == "νόμοσ"
    assert vocabulary({"νόμος": 1, "νομός": 1}).find("ΝΟΜΟΣ") is None
