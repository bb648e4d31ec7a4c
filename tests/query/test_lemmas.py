"""Lemmas of forms whose spelling case-folding changes."""

import pytest

from polyseme.api.inputs import QueryReader
from polyseme.text.lemmas import lemma_of
from polyseme.text.words import fold_word


@pytest.mark.parametrize(
    ("language", "form", "lemma"),
    [("de", "Füße", "Fuß"), ("de", "Klassen", "Klasse"), ("el", "λόγους", "λόγος")],
)
def test_a_stored_form_finds_its_lemma(language, form, lemma):
    assert lemma_of(fold_word(form), language) == lemma


def test_a_query_is_lemmatised_as_it_is_written():
    (query,) = QueryReader("de", wordnet=None).sentences(["Die [Straßen] sind leer."], None, None)
    assert [reading.word for reading in query.readings] == ["straßen", "Straße"]
