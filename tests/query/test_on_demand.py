"""Queries on stores that have text, and few vectors or none."""

import gc
import re
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
from query.planted import BETWEEN, documents, sense_of, write_texts
from support import corpus, files_of, run, write_jsonl, write_raganato

from polyseme import PCA, Store
from polyseme.errors import NotFoundError, StoreError
from polyseme.store.writer import writing

QUERIES = {
    "explain": lambda view: view.explain("plane"),
    "timeline": lambda view: view.timeline("plane", years=20),
    "map": lambda view: view.map("plane", between=BETWEEN),
    "change": lambda view: view.change(["plane", "bank"], test=True, examples=1),
    "scan": lambda view: view.change(between=BETWEEN),
    "discover": lambda view: view.discover(),
    "neighbors": lambda view: view.neighbors("A [plane] flew over us."),
    "neighbors of a word": lambda view: view.neighbors("A [jet] flew.", word="plane"),
    "sense": lambda view: view.usages("plane", sense="plane.2"),
    "near": lambda view: view.usages("plane", near="A [plane] flew over us.", limit=3),
    "phrase": lambda view: view.explain("right angle"),
}


def search(phrase):
    """Return the file, sentence and start of each occurrence, by a plain search."""
    pattern = re.compile(rf"\b{phrase}\b", re.IGNORECASE)
    return sorted(
        (name, line, match.start())
        for name, _, lines in documents()
        for line in lines
        for match in pattern.finditer(line)
    )


def places(lines):
    return sorted((line.file, line.text, line.start) for line in lines)


def rounded(value):
    """Return a result's data with numbers that may differ in their last digits."""
    if isinstance(value, dict):
        return {name: rounded(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return pytest.approx(value, abs=2e-3) if isinstance(value, float) else value


@pytest.fixture(params=["text", "sample", "some words"])
def partial(request, text_only, monkeypatch):
    """A store with few vectors, whose model must not be loaded."""
    store = text_only()
    if request.param == "sample":
        store.encode_words(top=8, sample=3, strata=20)
    elif request.param == "some words":
        store.encode_words(["plane", "right angle"], within="genre=book")
    monkeypatch.setattr("polyseme.encoder.factory._caching_loader", None)
    return store


def test_any_word_number_or_phrase_has_the_lines_of_a_plain_search(partial):
    view = partial.view()
    number = re.search(r"\d+", documents()[5][2][0])[0]
    for phrase in ("plane", "the", "pilot", "right angle", "to lend us", number, f"in {number}"):
        expected = search(phrase)
        assert places(view.usages(phrase, lemmatise=False)) == expected
        books = [place for place in expected if "book" in place[0] and place[0] < "1930"]
        assert places(view.usages(phrase, within=["genre=book", "..1929"])) == books
        (counted,) = view.words(phrase, years=20)
        assert counted.count == len(expected)
        assert counted.counts[0] == sum(name < "1920" for name, _, _ in expected)


def test_lines_without_vectors_have_context_and_order(partial):
    view = partial.view()
    sentences = {name: lines for name, _, lines in documents()}
    lines = view.usages("plane", context=2)
    assert [line.date for line in lines] == sorted(line.date for line in lines)
    assert len({line.id for line in lines}) == 301
    for line in lines:
        own = sentences[line.file]
        place = own.index(line.text)
        assert line.before == tuple(own[:place][-2:])
        assert line.after == tuple(own[place + 1 :][:2])
        assert line.metadata["genre"] in line.file
    before = [line.text[: line.start].split()[-1] for line in view.usages("plane", sort="left")]
    assert before == ["one"] * 195 + ["the"] * 106
    assert view.usages("plane", offset=100, limit=3, context=2).rows == lines.rows[100:103]


@pytest.mark.parametrize("word", ["plane", "the pilot"])
def test_the_id_of_a_line_without_a_vector_is_accepted(text_only, word):
    store = text_only()
    view = store.view()
    first, second, third = view.usages(word, within="1958&genre=news", limit=3)
    nearest = view.neighbors(id=first.id, k=3)
    assert [sense_of(row.text) for row in nearest] == ["aircraft"] * 3
    assert nearest.unencoded > 0
    assert view.usages(word, near=second.id)[0].id == second.id
    store.label({third.id: "flying"})
    assert [line.id for line in view.usages(word, sense="flying")] == [third.id]


def test_a_taught_sense_has_the_lines_of_the_sample_that_review_counts(text_only):
    store = text_only()
    lines = store.view().usages("plane")
    store.label({line.id: sense_of(line.text) for line in lines[::20]})
    listed = store.view().usages("plane", sense="aircraft")
    assert {sense_of(line.text) for line in listed} == {"aircraft"}
    assert len(listed) == {row.sense: row.n for row in store.view().senses("plane")}["aircraft"]
    assert len(listed) > len(lines[::20])  # more than were labelled


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_encodes_once_and_answers_alike_where_it_cannot_write(text_only, capsys, name):
    ask = QUERIES[name]
    store = text_only()
    answer = ask(store.view())
    said = capsys.readouterr().err
    assert len(answer) > 0
    assert re.search(r"needs the vectors of \d+ more lines.*Encoding \d+ usages: about", said, re.S)
    files = files_of(store.path)
    assert ask(Store.open(store.path).view()) == answer
    assert files_of(store.path) == files

    locked = text_only("locked")
    with writing(locked.path):
        files = files_of(locked.path)
        assert ask(locked.view()).to_dict() == rounded(answer.to_dict())
        capsys.readouterr()
        assert ask(locked.view()).to_dict() == rounded(answer.to_dict())
        assert "Encoding" not in capsys.readouterr().err
        assert files_of(locked.path) == files


def test_what_is_encoded_aside_lasts_as_long_as_its_answer(text_only, tmp_path, monkeypatch):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    path = text_only().path
    with writing(path):
        found = Store.open(path).view().explain("plane")
    gc.collect()
    found.save_usages(tmp_path / "lines.csv")
    assert len((tmp_path / "lines.csv").read_text().splitlines()) == 1 + sum(found.counts)
    del found
    gc.collect()
    assert not list(temporary.glob("polyseme-*"))


def test_a_line_that_was_encoded_aside_can_be_labelled(text_only):
    store = text_only()
    with writing(store.path):
        line = store.view().explain("plane")[0].typical[0]
        with pytest.raises(StoreError):
            store.label({line.id: "flat"})
    store.label({line.id: "flat"})
    assert store.info().labelled == 1


def test_vectors_are_those_of_the_lines(text_only):
    store = text_only()
    store.encode_words("bank", within="genre=book")
    lines = store.view().usages("bank", sort="left", offset=50, limit=20)
    marked = [line.text.replace("bank", "[bank]") for line in lines]
    found = store.view().vectors("bank", sort="left", offset=50, limit=20)
    np.testing.assert_allclose(found, store.encode(marked), atol=0.01)


def test_a_word_keeps_its_forms_when_one_line_gets_a_vector(text_only, tmp_path):
    store = text_only()
    store.encode_words(top=1, sample=1)
    more = "1950.txt", None, ["Two planes landed."]
    store.index(write_texts(tmp_path / "more", [more]), text_only=True)
    (line,) = store.view().usages("planes", lemmatise=False)
    store.label({line.id: "aircraft"})
    assert store.view().timeline("plane").forms == ("plane", "planes")


@pytest.mark.parametrize(
    "command",
    [
        "compress {} --method pca --axes 4",
        "export {} {}.parquet",
        "evaluate fidelity {}",
        "neighbors {} 'A [zeppelin] flew.'",
    ],
)
def test_work_on_all_vectors_names_the_command_that_makes_them(text_only, command):
    path = text_only().path.as_posix()
    result = run(command.format(path, path))
    assert result.exit_code == 1
    assert "`polyseme encode`" in result.stderr


def test_a_view_gets_the_vectors_that_are_encoded_later(text_only):
    store = text_only()
    store.encode_words(["bank", "pilot"])
    view = store.compress(PCA(axes=16))
    assert view.change("plane", between=BETWEEN)[0].n_to == 30
    assert view.vectors("plane", encoded=True).shape == (60, 16)


def test_a_word_of_the_removed_text_is_not_called_a_misspelling(text_only):
    store = text_only()
    store.encode_words("bank")
    store.remove_text()
    assert places(store.view().usages("bank")) == search("bank")
    with pytest.raises(NotFoundError, match="lacks some of its text"):
        store.view().usages("pilot")


def test_evaluations_and_votes_encode_what_they_need(store, empty_store, tmp_path):
    empty_store.index(write_jsonl(tmp_path / "usages.jsonl", corpus()), text_only=True)
    (tmp_path / "change.txt").write_text("plane\t1\nmouse\t0.5\nbank\t0.1\nbread\t0\n")
    senses = [f"{row['id']},{row['sense']}\n" for row in corpus()]
    (tmp_path / "senses.csv").write_text("".join(["id,sense\n", *senses]))
    instances = [("The [bank] lent money .", "bank", "NOUN", "money")] * 2
    test_set = write_raganato(tmp_path, "test", instances)
    few = {"views": "pca:8", "metric": "cosine", "fit_on": "store"}
    tasks = [
        lambda own: own.evaluate_change(tmp_path / "change.txt", between=("old", "new"), **few),
        lambda own: own.evaluate_senses(tmp_path / "senses.csv", **few),
        lambda own: own.evaluate_wsd(test_set, **few),
    ]
    for number, task in enumerate(tasks):
        copy = Store.open(shutil.copytree(empty_store.path, tmp_path / f"copy{number}"))
        with writing(copy.path) if number else nullcontext():
            assert task(copy)[0].score == pytest.approx(task(store)[0].score)
    assert empty_store.view().disambiguate("The [bank] lent money.")[0].sense == "money"
