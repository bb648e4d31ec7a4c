"""Figures rest on a fair sample, whatever else is encoded."""

import pytest
from query.planted import (
    BETWEEN,
    documents,
    figures,
    sense_of,
    sentence,
    text_store,
    write_texts,
)
from support import write_dictionary

from polyseme.api import on_demand
from polyseme.errors import InputError
from polyseme.indexer import plan
from polyseme.indexer.tasks import UnitEncoder


def answers(store):
    view = store.view()
    explanation = view.explain("plane", between=BETWEEN, senses=2)
    (change,) = view.change("plane", between=BETWEEN, test=True)
    timeline = view.timeline("plane", years=20)
    return {
        "senses": figures(explanation),
        "lines": (explanation.lines, timeline.lines),
        "periods": view.explain("plane", senses=2).periods,
        "change": (change.n_from, change.n_to, pytest.approx(change.score, abs=1e-3), change.p),
        "timeline": ([row.n for row in timeline], timeline.change_point),
    }


def encode_a_genre(store, monkeypatch):
    store.encode_words("plane", within="genre=book")


def encode_early_lines(store, monkeypatch):
    store.encode_words("plane", within="..1905")


def label_some(store, monkeypatch):
    lines = store.view().usages("plane", within="genre=book", limit=25)
    store.label({line.id: None for line in lines})
    assert store.info().usages == 25


def interrupt_a_job(store, monkeypatch):
    encode = UnitEncoder.encode
    turns = iter(range(2))

    def encode_twice(*arguments, **options):
        if next(turns, None) is None:
            raise KeyboardInterrupt
        return encode(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(plan, "UNIT_USAGES", 400)
        patch.setattr(UnitEncoder, "encode", encode_twice)
        store.encode_words()
    assert 0 < store.view().usages("plane", encoded=True).total < 100


@pytest.mark.parametrize("bias", [encode_a_genre, encode_early_lines, label_some, interrupt_a_job])
def test_other_vectors_change_no_figure(text_only, monkeypatch, bias):
    monkeypatch.setattr(on_demand, "EARLY_LINES", 0)  # or the early period would be whole
    biased = text_only("biased")
    bias(biased, monkeypatch)
    assert answers(biased) == answers(text_only())


def test_a_sample_has_about_the_true_shares_and_says_what_it_is_of(text_only, tmp_path):
    store = text_only()
    store.encode_words("plane", within="genre=book")
    found = store.view().explain("plane", periods=["1930..1959"], senses=2)
    assert (found.counts, found.lines) == ((60,), (150,))
    _, _, (share,) = figures(found)["aircraft"]
    assert share == pytest.approx(0.7, abs=0.1)
    found.save_page(tmp_path / "plane.html")
    assert "a fair sample of the 150 usages" in (tmp_path / "plane.html").read_text()

    store.encode_words("plane")
    found = store.view().explain("plane", periods=["1930..1959"], senses=2)
    assert (found.counts, found.lines) == ((150,), None)
    assert figures(found)["aircraft"][2] == (0.7,)


def test_removing_the_text_changes_no_figure(text_only, monkeypatch):
    monkeypatch.setattr(on_demand, "EARLY_LINES", 0)
    store = text_only()
    store.encode_words("plane", within="genre=book")
    answers(store)  # whose queries add to each other's samples
    before = answers(store)
    frequencies = store.view().explain("plane", senses=2)[0].per_million
    store.remove_text()
    assert store.view().usages("plane").total < 301
    assert answers(store) == before
    assert store.view().explain("plane", senses=2)[0].per_million == frequencies


def test_a_biased_remainder_gives_no_shares_of_the_whole(text_only):
    store = text_only()
    store.encode_words("plane", within="genre=news")
    store.remove_text()
    assert sum(store.view().explain("plane", between=BETWEEN, senses=2).counts) < 20
    news = store.view().explain("plane", between=BETWEEN, within="genre=news", senses=2)
    assert (news.counts, news.lines) == ((70, 70), None)
    assert figures(news)["aircraft"][2] == (0, 1)


@pytest.mark.parametrize("options", [{"text_only": True}, {"sample": 20, "strata": 10}])
def test_a_later_document_gets_its_fair_place(empty_store, tmp_path, monkeypatch, options):
    monkeypatch.setattr(on_demand, "LINES_OF_A_WORD", 20)
    monkeypatch.setattr(on_demand, "LINES_OF_A_CORE", 20)
    monkeypatch.setattr(on_demand, "EARLY_LINES", 0)
    if "sample" in options:
        options = options | {"targets": ["plane"]}
    first = "1901.txt", None, [sentence("geometry", number) for number in range(50)]
    later = "1902.txt", None, [sentence("aircraft", number) for number in range(500)]
    for file in (first, later):
        empty_store.index(write_texts(tmp_path / "texts", [file]), **options)
        points = empty_store.view().map("plane", periods=["1900..1909"])
    assert len(points) == 20
    assert 15 <= sum(point.date == "1902" for point in points) < 20


def test_a_sense_has_one_number_everywhere(text_only):
    view = text_only().view()
    by_size = {"geometry": 1, "aircraft": 2}  # 195 lines and 106
    for periods in ({"periods": ["1950..1959"]}, {"between": BETWEEN}, {"years": 20}, {}):
        found = figures(view.explain("plane", senses=2, **periods))
        assert {sense: number for sense, (number, _, _) in found.items()} == by_size
        for sense, number in by_size.items():
            lines = view.usages("plane", sense=f"plane.{number}", senses=2)
            assert {sense_of(line.text) for line in lines} == {sense}
            assert lines.unencoded == 301 - view.usages("plane", encoded=True).total


def test_a_rare_early_line_outside_the_sample_dates_its_sense(text_only, monkeypatch):
    def first_seen(store):
        found = store.view().explain("plane", between=BETWEEN, senses=2)
        return {sense_of(row.typical[0].text): row.first_seen for row in found}

    with monkeypatch.context() as patch:
        patch.setattr(on_demand, "EARLY_LINES", 0)
        assert first_seen(text_only("sample"))["aircraft"] >= "1930"
    assert first_seen(text_only()) == {"geometry": "1900", "aircraft": "1928"}


def test_discover_numbers_and_dates_senses_as_explain_does(text_only):
    store = text_only()
    found = store.view().discover(between=BETWEEN)
    (row,) = found
    (gained,) = row.gained
    assert (row.word, gained.first_seen, sense_of(gained.example.text)) == (
        "plane",
        "1928",
        "aircraft",
    )
    assert (found.lines, found.commonest) == ((100, 100), 1)
    size = store.info().usages
    assert store.view().discover(between=BETWEEN) == found
    lines = store.view().usages("plane", sense=gained.sense)
    assert {sense_of(line.text) for line in lines} == {"aircraft"}
    assert store.info().usages == size < 301


def test_a_new_word_has_the_counts_and_the_first_line_of_the_text(text_only, monkeypatch):
    monkeypatch.setattr(on_demand, "WORDS_OF_A_SCAN", 40)
    found = text_only().view().discover(between=BETWEEN)
    (pilot,) = [row for row in found.new_words if row.word == "pilot"]
    (first,) = [lines[0] for name, _, lines in documents() if name == "1940_news.txt"]
    assert (pilot.n, pilot.documents, pilot.example.text) == (70, 10, first)


def test_undated_lines_are_counted_in_the_text(text_only, tmp_path):
    store = text_only()
    lines = [sentence("geometry", number) for number in range(1000, 1200)]
    store.index(write_texts(tmp_path / "more", [("notes.txt", None, lines)]), text_only=True)
    view = store.view()
    assert view.timeline("plane").undated == view.explain("plane").undated == 200
    assert view.discover(between=BETWEEN).undated == 200


def test_a_large_sample_of_other_words_does_not_raise_the_cap(text_only, monkeypatch):
    monkeypatch.setattr(on_demand, "EARLY_LINES", 0)
    store = text_only()
    store.encode_words(top=1, sample=100, strata="year")  # of `the`
    before = store.info().usages
    store.view().explain("plane", between=BETWEEN)
    assert 60 <= store.info().usages - before <= 60 + 48


def test_the_users_own_sample_needs_nothing_more(text_only, monkeypatch):
    monkeypatch.setattr(on_demand, "EARLY_LINES", 0)
    store = text_only()
    size = store.encode_words(top=8, sample=22, strata=",".join(BETWEEN)).usages
    assert store.view().explain("plane", between=BETWEEN).counts == (22, 22)
    assert store.view().change("plane", between=BETWEEN)[0].n_to == 22
    assert store.info().usages == size


def test_a_query_refuses_to_encode_more_than_its_cap(text_only, monkeypatch):
    monkeypatch.setattr(on_demand, "MOST_LINES", 100)
    store = text_only()
    with pytest.raises(InputError, match=r"301 more lines.*polyseme encode"):
        store.view().vectors("plane")
    assert store.info().usages == 0


def test_lines_that_are_encoded_after_tagging_join_the_tagged_senses(text_only, tmp_path):
    folder = tmp_path / "fast"
    folder.mkdir()
    store = text_store(folder, model="polyseme:fast")
    tagging = store.tag("plane", dictionary=write_dictionary(tmp_path / "senses.csv"), min_fit=0)
    assert tagging.tagged == 60
    found = store.view().explain("plane", periods=["1900..1929", "1930..1959"])
    assert {row.sense: row.first_seen for row in found} == {"geometry": "1900", "aircraft": "1928"}
    assert store.info().tagged == 60 < sum(row.tagged for row in found) == sum(found.counts)
    for row in found:
        lines = store.view().usages("plane", sense_number=row.number)
        assert {sense_of(line.text) for line in lines} == {row.sense}
