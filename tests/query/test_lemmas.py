"""Lemmas of forms whose spelling case-folding changes."""

import pytest

from polyseme.query.inputs import queries_in_sentences
from polyseme.query.words import Lemmatiser
from polyseme.text.lemmas import lemma_of
from polyseme.text.words import fold_word


@pytest.mark.parametrize(
    ("language", "form", "lemma"),
    [("de", "Füße", "Fuß"), ("de", "Klassen", "Klasse"), ("el", "λόγους", "λόγος")],
)
def test_a_stored_form_finds_its_lemma(language, form, lemma):
    assert lemma_of(fold_word(form), language) == lemma


def test_a_query_is_lemmatised_as_it_is_written():
    (query,) = queries_in_sentences(["Die [Straßen] sind leer."], None, None, "de")
    readings = query.readings(Lemmatiser("de", wordnet=None))
    assert [reading.word for reading in readings] == ["straßen", "Straße"]
