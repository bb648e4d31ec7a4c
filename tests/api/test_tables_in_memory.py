"""A table in memory gives what the same table gives as a file."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from archives import documents, lines_of
from support import corpus, exported, files_of, write_jsonl

from polyseme import Store
from polyseme.errors import InputError

SENTENCES = ["We rowed to the [bank].", "The [bank] lent us money."]


def new_store(path):
    return Store.create(path, model="none", progress=False)


def untidy_frame():
    frame = pd.DataFrame(
        {
            "Text": ["A bank shut.", "The bank fell.", "No bank here.", None],
            "id": [7, None, 9, 10],
            "start": pd.array([2, 4, 3, None], "Int64"),
            "end": [6, 8, 7, None],
            "year": [1850, None, 1950, 1960],
            "seen": pd.to_datetime(["1850-03-04", None, "1950-01-02", None]),
            "sense": pd.Categorical(["firm", None, "shore", "firm"]),
            "genre": pd.array(["news", pd.NA, "novel", "news"], "string"),
            "vector": list(np.eye(4, dtype=np.float32)),
        }
    )
    return frame.set_index(pd.Index(["a", "b", "b", "c"], name="document"))


def comparable(store):
    """Return a store's usages and vectors, without what is named after their file."""
    rows, vectors = exported(store)
    for row in rows:
        del row["file"]
        row["id"] = row["id"] if row["id"].isdigit() else None
    return rows, vectors.tolist()


@pytest.mark.parametrize(
    ("column", "dates"),
    [("year", ["1850", None, "1950"]), ("seen", ["1850-03-04", None, "1950-01-02"])],
)
def test_a_data_frame_gives_what_its_csv_gives(tmp_path, column, dates):
    frame = untidy_frame()
    frame.astype({"id": "Int64", "year": "Int64"}).to_csv(tmp_path / "table.csv")
    from_file = new_store(tmp_path / "file")
    from_file.index(tmp_path / "table.csv", columns={"date": column})
    store = new_store(tmp_path / "frame")
    result = store.index(frame, columns={"date": column})

    assert comparable(store) == comparable(from_file)
    by_text = {line.text: line for line in store.view().usages("bank")}
    lines = [by_text[text] for text in frame.Text[:3]]
    assert [line.date for line in lines] == dates
    assert [line.sense for line in lines] == ["firm", None, "shore"]
    assert [line.document for line in lines] == ["a", "b", "b"]
    assert (lines[0].id, lines[1].metadata) == ("7", {})
    (skipped,) = result.skip_reasons
    assert (skipped.reason, skipped.example[-6:]) == ("the row has no text", "line 4")


def test_dicts_give_what_their_data_frame_gives(tmp_path):
    stores = [new_store(tmp_path / name) for name in ("frame", "dicts")]
    stores[0].index(untidy_frame())
    stores[1].index(dict(row) for _, row in untidy_frame().reset_index().iterrows())
    assert comparable(stores[0]) == comparable(stores[1])


@pytest.mark.parametrize("odd", [None, True, {"a": 1}])
def test_a_data_frame_with_vectors_is_read_in_batches(tmp_path, monkeypatch, odd):
    rows = [
        {"text": f"A bank shut {n}.", "start": 2, "end": 6, "score": n / 2, "vector": [1.0, n]}
        for n in range(120)
    ]
    rows[110]["vector"] = [1.0, np.nan]
    rows[111]["vector"] = np.nan
    rows[112]["score"] = odd
    stores = [new_store(tmp_path / name) for name in ("frame", "dicts")]
    assert stores[1].index(rows).added == 118
    if odd is None:  # or Arrow would make 1.0 of True
        monkeypatch.setattr("polyseme.readers.sources._as_line", None)
    assert stores[0].index(pd.DataFrame(rows)).added == 118
    assert comparable(stores[0]) == comparable(stores[1])
    assert stores[1].index(pd.DataFrame(rows)).added == 0


@pytest.mark.parametrize(
    ("date", "stored"),
    [
        (pd.Timestamp("1850-03-04 23:30", tz="Asia/Tokyo"), "1850-03-04"),
        (pd.Period("1850-03"), "1850-03"),
        (np.datetime64("1850-03-04", "ns"), "1850-03-04"),
        (np.datetime64("NaT", "ns"), None),
        (np.float32(1850), "1850"),
        (np.float32("nan"), None),
    ],
)
def test_dates_of_every_type(tmp_path, date, stored):
    store = new_store(tmp_path / "store")
    store.index([{"text": "A [bank].", "date": date, "vector": (1, 2)}])
    assert [line.date for line in store.view().usages("bank")] == [stored]


def test_running_the_cell_again_changes_nothing_even_in_another_process(tmp_path):
    cell = (
        "import sys, pandas, polyseme\n"
        "store = polyseme.Store.create(sys.argv[1], model='none', exist_ok=True)\n"
        "row = {'text': 'A [bank].', 'vector': [1, 2], 'topics': set('abcdefgh')}\n"
        "print(store.index(pandas.DataFrame([row])).added)"
    )

    def run(hash_seed):
        command = [sys.executable, "-c", cell, tmp_path / "store"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return int(subprocess.check_output(command, env=environment))

    assert run("1") == 1
    before = files_of(tmp_path / "store")
    assert run("2") == 0
    assert files_of(tmp_path / "store") == before


def test_strings_are_the_column_text(archive):
    assert archive.index(iter(SENTENCES)).added == 2
    assert archive.index(pd.DataFrame({"text": SENTENCES})).added == 0
    raw = pd.Series(["The bank shut. No bank opened.", None, ""])
    result = archive.index(raw, targets=["bank"])
    assert (result.added, result.skipped) == (2, 2)
    assert {line.text for line in archive.view().usages("bank")} == {
        "We rowed to the bank.",
        "The bank lent us money.",
        "The bank shut.",
        "No bank opened.",
    }


def test_a_link_among_texts_is_not_fetched(archive):
    archive.index([*SENTENCES, "memory://bank"])
    assert len(archive.view().usages("bank")) == len(SENTENCES)


@pytest.mark.parametrize("kind", [list, pd.Series, dict.fromkeys])
def test_strings_that_name_files_are_paths(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    folder = Path("The letters that were sent to the editor!")
    folder.mkdir()
    write_jsonl(folder / "a.jsonl", [{"text": "A [bank].", "vector": [1, 2]}])
    store = new_store("store")
    store.index(kind([str(folder)]))
    assert [line.file for line in store.view().usages("bank")] == ["a.jsonl"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["my letters from the war years 1914 to 1918.txt"], "1918.txt"),
        (["old letters", "new letters"], "no file or folder 'old letters'.*as dicts"),
        (["My Documents/letters to and from the editor"], "no file or folder"),
        (["letters [old]"], "no file or folder"),
        ([*SENTENCES, "store"], "'store' is a file or folder"),
        (SENTENCES[0], "rowed"),
        ([], "at least one"),
        ({"text": SENTENCES}, "DataFrame, or a list .* not {"),
        ([{"text": "A [bank]."}, "A [bank]."], "it holds 'A"),
        ([("A [bank].", 1850)], "it holds .'A"),
        (np.ones((2, 2)), "it holds array"),
        (pd.DataFrame({"text": []}), "empty"),
        (pd.DataFrame({"quote": SENTENCES}), "^The table needs the columns: text. It has: quote"),
        (pd.DataFrame([["a", "b"]], columns=["text", "Text"]), "two columns called 'text'"),
        (pd.DataFrame({"text": ["a"], "id": [1]}, pd.Index([2], name="id")), "two columns"),
        (pd.DataFrame({("text", "en"): SENTENCES}), "several levels"),
        ([{"text": "A [bank].", "parse": object()}], "column 'parse'"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    store = new_store("store")
    with pytest.raises(InputError, match=message):
        store.index(given)
    assert store.info().usages == 0


def test_a_table_that_grows_adds_only_its_new_rows(tmp_path):
    rows = [{"text": f"Line {n} has a [bank].", "vector": [1, n]} for n in range(6)]
    named = pd.DataFrame(rows).rename_axis("id")
    store = new_store(tmp_path / "store")
    assert [store.index(part).added for part in (rows[:2], rows[2:4], rows, rows[::-1])] == [
        2,
        2,
        2,
        0,
    ]
    assert [store.index(part, corpus="named").added for part in (named.head(2), named)] == [2, 4]
    assert store.info().corpora == {"main": 6, "named": 6}


def test_tables_that_overlap_lose_no_row(archive):
    rows = [{"text": text} for text in documents(1, sentences=12)[0].sentences]
    archive.index(rows[:8])
    archive.index(rows[2:])
    assert sorted(line.text for line in lines_of(archive)) == sorted(row["text"] for row in rows)


def test_another_word_of_the_same_sentences_is_no_correction(archive):
    texts = documents(1, sentences=4)[0].sentences
    banks = [text.replace("bank", "[bank]") for text in texts]
    archive.index(banks)
    archive.index([*banks[:3], texts[3].replace("The", "[The]")], replace=True)
    assert (len(lines_of(archive)), len(lines_of(archive, "the"))) == (4, 1)


def test_the_same_table_can_be_read_again_with_other_options(tmp_path):
    store = new_store(tmp_path / "store")
    store.index(untidy_frame())
    result = store.index(untidy_frame(), columns={"date": "year"}, replace=True)
    assert (result.added, result.replaced) == (0, 0)
    assert (store.info().usages, store.info().years) == (3, (1850, 1950))


LABELS = pd.DataFrame({"id": [7.0, 9.0, None], "sense": [1, None, None]})


@pytest.mark.parametrize(
    ("senses", "second"),
    [
        (LABELS, "shore"),
        (LABELS.set_index("id"), "shore"),
        (LABELS.set_index("id", drop=False), "shore"),
        (LABELS.to_dict("records"), "shore"),
        (pd.Series([1, pd.NA], [7.0, 9.0], "Int64"), None),
    ],
)
def test_labels_from_a_table_or_a_series(tmp_path, senses, second):
    store = new_store(tmp_path / "store")
    store.index(untidy_frame())
    store.label(senses)
    found = {line.id: line.sense for line in store.view().usages("bank")}
    assert (found["7"], found["9"]) == ("1", second)
    before = files_of(store.path)
    assert store.label(senses).changed == 0
    assert files_of(store.path) == before


def test_lines_can_be_corrected_in_pandas(store):
    lines = store.view().usages("bank", sense="river").to_pandas()
    assert store.label(lines.assign(sense="shore")).changed == 12
    river = {row["id"] for row in corpus() if row["sense"] == "river"}
    assert {line.id for line in store.view().usages("bank", sense="shore")} == river
    with pytest.raises(InputError, match=r"^The table, line 2: food-0 has another sense"):
        store.label([{"id": "food-0", "sense": "a"}, {"id": "food-0", "sense": "b"}])


def test_the_named_index_of_a_series_is_a_column(archive):
    archive.index(pd.Series({"u1": "We rowed to the [bank]."}).rename_axis("id"))
    assert [line.id for line in archive.view().usages("bank")] == ["u1"]
