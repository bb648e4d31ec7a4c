import pytest
from support import vector_store

from polyseme.query.names import are_names


def names_among(tmp_path, language, lines, **fields):
    rows = [
        {"word": word, "marked": line, "vector": [1.0, number]} | fields.get(word, {})
        for word, own in lines.items()
        for number, line in enumerate(own)
    ]
    snapshot = vector_store(tmp_path, rows, language, language=language)._handle.snapshot()
    groups = [snapshot.vocabulary.rows(snapshot.vocabulary.find(word)) for word in lines]
    return {word for word, flag in zip(lines, are_names(snapshot, groups), strict=True) if flag}


def test_a_capital_counts_only_inside_a_sentence(tmp_path):
    lines = {
        "grace": ["[Grace] came.", "He saw [Grace] there.", "So said [Grace].", "By [grace]."],
        "meanwhile": ["[Meanwhile] he sat.", "“[Meanwhile], go.”", "He sat [meanwhile]."],
        "alas": ["[Alas]!"],
    }
    assert names_among(tmp_path, "en", lines) == {"grace"}


@pytest.mark.parametrize("noun", ["Recht", "Zeit", "Macht", "Leben", "Gott", "Häfen"])
def test_a_german_name_has_no_article_and_no_plural(tmp_path, noun):
    lines = {
        "Goethe": ["So sprach [Goethe] oft.", "Sie schrieb an [Goethe]."],
        noun: [f"Er sprach von [{noun}]."],
        "Wachsthum": ["Er sah ein raſches [Wachsthum].", "Es fehlt an [Wachsthum]."],
    }
    assert names_among(tmp_path, "de", lines) == {"Goethe"}


def test_tags_tell_names_where_capitals_do_not(tmp_path):
    german = {"Schweiz": ["Er zog in die [Schweiz]."], "Zimmet": ["Es roch nach [Zimmet]."]}
    tags = {"Schweiz": {"pos": "NE"}, "Zimmet": {"pos": "NN"}}
    assert names_among(tmp_path, "de", german, **tags) == {"Schweiz"}
    chinese = {"北京": ["我住在[北京]。"], "城市": ["我住在[城市]。"]}
    tags = {"北京": {"pos": "PROPN"}, "城市": {"pos": "NOUN"}}
    assert names_among(tmp_path, "zh", chinese, **tags) == {"北京"}
