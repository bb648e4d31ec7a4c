"""`collocates`, against counts that are made word by word."""

import csv
import math
import random
import re
from collections import Counter

import pytest
from support import MODEL, printed, run, vector_store

from polyseme import Store
from polyseme.api import on_demand
from polyseme.errors import NotFoundError
from polyseme.query.collocates import context_of_senses

LEMMAS = {"banks": "bank", "rivers": "river", "mice": "mouse", "walked": "walk"}
WORDS = [*LEMMAS, *LEMMAS.values(), "the", "of", "old", "New York", "1984", "bank's", "old-river"]
YEARS = [1850, 1900, 1950]


def sentence(rng):
    words = [
        rng.choice(WORDS) + rng.choice(["", "", ",", " --"]) for _ in range(rng.randint(1, 14))
    ]
    return f"So {' '.join(words)} again."


RNG = random.Random(0)
SENTENCES = {year: [sentence(RNG) for _ in range(60)] for year in YEARS}


def text_store(folder, sentences):
    (folder / "text").mkdir()
    for year, own in sentences.items():
        (folder / "text" / f"{year}.txt").write_text("\n\n".join(own))
    store = Store.create(folder / "store", model=MODEL, layers=6, progress=False)
    store.index(folder / "text", text_only=True)
    return store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return text_store(tmp_path_factory.mktemp("collocates"), SENTENCES)


def by_brute_force(target, years, window):
    near = Counter()
    frequencies = Counter()
    lines = 0
    for text in (text for year in years for text in SENTENCES[year]):
        words = [
            LEMMAS.get(word, word) for word in re.findall(r"\w+", text.replace("'s", "").lower())
        ]
        frequencies.update(words)
        for start in range(len(words)):
            end = start + len(target)
            if words[start:end] == target:
                lines += 1
                near.update({*words[max(0, start - window) : start], *words[end : end + window]})
    del near["1984"]
    return lines, {
        word: (count, frequencies[word], 14 + math.log2(2 * count / (lines + frequencies[word])))
        for word, count in near.items()
    }


@pytest.mark.parametrize("window", [1, 3, 20])
@pytest.mark.parametrize(("within", "years"), [(None, YEARS), ("1900..1950", YEARS[1:])])
@pytest.mark.parametrize(("word", "target"), [("banks", ["bank"]), ("New York", ["new", "york"])])
def test_counts_and_log_dice_are_those_of_a_brute_force_count(
    store, word, target, within, years, window
):
    lines, expected = by_brute_force(target, years, window)
    found = store.view().collocates(word, within=within, window=window)
    assert found.lines == found.frequency == lines
    assert {
        row.word: (row.count, row.frequency, pytest.approx(row.log_dice)) for row in found
    } == expected
    assert [row.log_dice for row in found] == sorted((row.log_dice for row in found), reverse=True)
    assert store.info().usages == 0


def test_the_command_gives_the_same_rows_in_every_form(store, tmp_path):
    found = store.view().collocates("bank", window=2)
    command = f"collocates {store.path} bank --window 2"
    assert printed(f"{command} --csv {tmp_path}/near.csv") == found.to_dict()
    with (tmp_path / "near.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["word"], int(row["count"])) for row in csv.DictReader(file)]
    assert rows == [(row.word, row.count) for row in found]
    shown = run(f"{command} --limit 1 --offset 1").stdout
    assert re.search(rf"{found[1].word} +{found[1].count} .*{found[1].log_dice:.2f}", shown)
    assert f"2 to 2 of {len(found)} collocates" in shown


def test_a_sample_of_a_sense_has_the_log_dice_of_all_its_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(on_demand, "LINES_OF_A_WORD", 40)
    monkeypatch.setattr(on_demand, "LINES_OF_A_CORE", 40)
    lines = [f"Boat {n} drifted to the muddy bank of the river." for n in range(200)]
    lines += [f"Clerk {n} said the central bank raised interest rates." for n in range(200)]
    view = text_store(tmp_path, {1900: lines}).view()
    (shore,) = (row for row in view.senses("bank") if "river" in row.typical.text)
    found = view.collocates("bank", sense=shore.sense)
    (river,) = (row for row in found if row.word == "river")
    assert river.count == found.lines < 40
    assert found.frequency == 10 * found.lines
    assert river.log_dice == pytest.approx(14, abs=0.3)
    assert "central" not in [row.word for row in found]
    assert "a sample of" in run(f"collocates {tmp_path}/store bank --sense {shore.number}").stdout
    with pytest.raises(NotFoundError, match=r"Its senses are: .*bank\.1"):
        view.collocates("bank", sense="aircraft")


def test_a_table_of_usages_has_counts_and_no_log_dice(tmp_path):
    marked = ["An old [bank] failed.", "Old [bank] again.", "An [old] one."]
    rows = [
        {"word": re.search(r"\[(.*)]", text)[1], "marked": text, "vector": [1, 0]}
        for text in marked
    ]
    found = vector_store(tmp_path, rows).view().collocates("bank", window=1)
    assert [(row.word, row.count) for row in found] == [("old", 2), ("again", 1), ("fail", 1)]
    assert {row.log_dice for row in found} == {None}


def test_a_word_that_is_everywhere_is_not_near_a_sense(tmp_path):
    lines = [("bank", "United nations by the [bank] river")] * 6 + [("bank", "A [bank]")] * 6
    lines += [("united", "A [united] front")] * 30
    rows = [{"word": word, "marked": marked, "vector": [1, 0]} for word, marked in lines]
    rows += [{"word": "filler", "vector": [1, 0]}] * 200
    snapshot = vector_store(tmp_path, rows)._handle.snapshot()
    words = [[snapshot.vocabulary.rows(word)] for word in ("united", "bank")]
    assert list(context_of_senses(snapshot, words, 0)) == [[("front",)], [("nation", "river")]]


def test_forms_count_under_the_lemmas_that_a_file_gave(tmp_path):
    words = [("IS", "IS"), ("is", "be"), ("going", "go"), ("and", "and"), ("was", "be")]
    rows = [f"{n}\t{form}\t{lemma}" + "\t_" * 7 for n, (form, lemma) in enumerate(words, 1)]
    (tmp_path / "news.conllu").write_text("\n".join(rows) + "\n\n")
    store = Store.create(tmp_path / "store", model=MODEL, layers=6, progress=False)
    store.index(tmp_path / "news.conllu", text_only=True)
    found = store.view().collocates("go", window=1)
    assert {(row.word, row.count, row.frequency) for row in found} == {("be", 1, 2), ("and", 1, 1)}
