"""Metadata, the sentences around a usage, and the counts of the text that was read."""

import json
from collections import Counter

import pytest
from archives import lines_of
from click.testing import CliRunner
from support import exported, usage, write_jsonl

from polyseme import Store
from polyseme.cli import main
from polyseme.errors import InputError

TEXTS = {
    "emma": "Yes. It rained. The bank shut. We left. Yes. The river rose. Night fell. A bank fell.",
    "ivan": "The bank lent. Yes. The bank broke.",
    "olga": "Nobody came.",
}
TABLE = "Name,Genre,Printed\nemma,novel,1850\nivan,news,1900\nolga,novel,1870s\n"


@pytest.fixture
def store(archive, tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / f"in/{name}.txt").write_text(text)
    (tmp_path / "in/catalogue.csv").write_text(TABLE)
    return archive


def index(store, **options):
    folder = store.path.with_name("in")
    return store.index(
        folder, metadata=folder / "catalogue.csv", columns={"date": "Printed"}, **options
    )


def texts_of(store):
    return sorted(store.path.with_name("in").glob("*.txt"))


def stored(store, *fields):
    return sorted(tuple(row.get(name) for name in fields) for row in exported(store)[0])


def counts(store, genre=None, words=None):
    found = store.view().words(words, within=genre and f"genre={genre}")
    return {row.word: row.count for row in found}, found.tokens


def around(store, word, count):
    lines = lines_of(store, word, context=count)
    return sorted((" ".join(line.before), " ".join(line.after)) for line in lines)


def test_a_table_gives_dates_and_columns_to_the_files_beside_it(store):
    result = index(store, targets=["bank"])
    assert stored(store, "file", "date", "metadata.genre") == [
        *[("emma.txt", "1850", "novel")] * 2,
        *[("ivan.txt", "1900", "news")] * 2,
    ]
    assert result.to_dict()["dates"] == [
        {"origin": "the metadata table", "files": 3, "first": "1850", "last": "1900"}
    ]
    assert result.undated == 0
    genre = next(column for column in store.info().columns if column.name == "genre")
    assert (genre.distinct, genre.values) == (2, {"novel": 2, "news": 2})
    assert [line.metadata["genre"] for line in lines_of(store, "lent")] == ["news"]


def test_annotating_corrects_usages_and_counts_and_rewrites_no_vector(store, tmp_path):
    index(store, targets=["bank"])
    vectors = set(store.path.glob("vectors/*"))
    (tmp_path / "fix.csv").write_text("file,genre,date,town\nivan.txt,novel,,Riga\nnone,x,,\n")
    outcome = CliRunner().invoke(
        main, ["annotate", str(store.path), str(tmp_path / "fix.csv"), "--json"]
    )
    result = json.loads(outcome.stdout)
    assert (result["changed"], result["unmatched_rows"], result["unmatched_documents"]) == (7, 1, 2)
    assert set(stored(store, "date", "metadata.genre", "metadata.town")) == {
        ("1850", "novel", None),
        ("1900", "novel", "Riga"),
    }
    assert counts(store, "novel", "bank") == ({"bank": 4}, 26)
    assert set(store.path.glob("vectors/*")) == vectors

    generation = store._handle.snapshot().manifest.generation
    assert store.annotate(tmp_path / "fix.csv").changed == 0
    assert store._handle.snapshot().manifest.generation == generation


def test_a_later_run_on_the_same_files_gets_their_annotations(store):
    index(store, targets=["bank"])
    store.index(texts_of(store), targets=["nobody"])
    assert ("nobody", "1870..1879", "novel") in stored(store, "word", "date", "metadata.genre")


def test_a_table_that_comes_with_stored_files_annotates_them(store):
    store.index(texts_of(store), targets=["bank"])
    assert index(store, targets=["bank"]).added == 0
    assert store.info().years == (1850, 1900)


def test_the_key_can_be_named_but_only_for_a_table(store, tmp_path):
    index(store, targets=["bank"])
    (tmp_path / "two.csv").write_text("reply to,own,town\nemma,ivan,Riga\nivan,nobody,Oslo\n")
    assert store.annotate(tmp_path / "two.csv", columns={"file": "own"}).key == "own"
    assert set(stored(store, "file", "metadata.town")) == {("emma.txt", None), ("ivan.txt", "Riga")}
    with pytest.raises(InputError, match="Add `metadata`"):
        store.index(texts_of(store), columns={"file": "own"})


def test_a_table_of_other_files_changes_nothing(store, tmp_path):
    index(store, targets=["bank"])
    before = stored(store, "id", "metadata.genre")
    (tmp_path / "other.csv").write_text("name,genre\nzoe,play\n")
    with pytest.raises(InputError, match="zoe"):
        store.annotate(tmp_path / "other.csv")
    assert stored(store, "id", "metadata.genre") == before


def test_metadata_survives_merging_labelling_removal_and_export(tmp_path, small_units):
    store = Store.create(tmp_path / "s", model="none", progress=False)
    files = {
        "plain": [usage(f"A [b] {n}", id=f"p{n}") for n in range(25)],
        "genres": [
            usage(f"A [c] {n}", id=f"g{n}", genre="xy"[n % 2], source="s") for n in range(45)
        ],
        "towns": [usage(f"A [a] {n}", id=f"t{n}", town=f"t{n}") for n in range(5)],
    }
    for name, rows in files.items():
        with_vectors = [row | {"vector": [1, 2]} for row in rows]
        store.index(write_jsonl(tmp_path / f"{name}.jsonl", with_vectors), corpus=name)
    columns = ("genre", "town", "source")
    fields = ["id", *(f"metadata.{name}" for name in columns)]
    expected = sorted(
        (row["id"], *map(row.get, columns)) for rows in files.values() for row in rows
    )
    assert store.compact().segments == 1
    store.label({"g1": "one"})
    assert stored(store, *fields) == expected

    copy = Store.create(tmp_path / "copy", model="none", progress=False)
    copy.index(tmp_path / "s.full.parquet")
    assert stored(copy, *fields) == expected
    store.remove_corpus("genres")
    assert [column.name for column in store.info().columns] == ["town"]


def test_context_is_kept_around_each_usage_and_ends_with_its_document(store):
    index(store, targets=["bank"])
    assert around(store, "bank", 1) == [
        ("", "Yes."),
        ("It rained.", "We left."),
        ("Night fell.", ""),
        ("Yes.", ""),
    ]
    assert ("The river rose. Night fell.", "") in around(store, "bank", 2)


@pytest.mark.parametrize("targets", [None, ["yes"]])
def test_a_repeated_sentence_has_its_own_context_each_time(store, small_units, targets):
    store.index(texts_of(store), targets=targets)
    expected = [
        ("", "It rained."),
        ("The bank lent.", "The bank broke."),
        ("We left.", "The river rose."),
    ]
    assert around(store, "yes", 1) == expected
    store.index(texts_of(store)[2], corpus="other")
    store.compact()
    store.remove_corpus("other")
    assert around(store, "yes", 1) == expected


def test_context_skips_no_sentence_and_goes_with_the_text(store):
    store.index(texts_of(store)[1], targets=["lent"])
    assert around(store, "lent", 9) == [("", "Yes. The bank broke.")]
    store.remove_text()
    assert not lines_of(store, "lent", context=9)[0].after


def test_frequencies_count_the_text_that_was_read(store):
    index(store, sample=1, top=2)
    words = {name: text.lower().replace(".", "").split() for name, text in TEXTS.items()}
    novels = words["emma"] + words["olga"]
    assert store.info().usages == 4
    assert counts(store, "novel") == (Counter(novels), len(novels))
    assert counts(store, "news") == (Counter(words["ivan"]), len(words["ivan"]))


def test_nothing_is_counted_twice(store, tmp_path):
    index(store, targets=["bank"], max_per_word=1)
    index(store, targets=["bank", "yes"])
    index(store, targets=["river"])
    wanted = ["bank", "yes", "river"]
    assert counts(store, words=wanted) == ({"bank": 4, "yes": 3, "river": 1}, 26)

    (tmp_path / "in/ivan.txt").write_text("The bank lent. The river broke.")
    (tmp_path / "in/olga.txt").write_text("Still nobody came.")
    index(store, targets=["river"], replace=True)
    (tmp_path / "in/olga.txt").rename(tmp_path / "in/olga-2.txt")
    index(store, targets=["river"])
    assert counts(store, words=wanted) == ({"bank": 3, "yes": 2, "river": 2}, 17 + 6 + 3)

    store.index(tmp_path / "in/ivan.txt", corpus="other")
    store.remove_corpus("main")
    assert counts(store) == ({"the": 2, "bank": 1, "lent": 1, "river": 1, "broke": 1}, 6)


def test_a_table_of_usages_has_no_running_words(store, tmp_path):
    index(store, targets=["bank"])
    store.index(write_jsonl(tmp_path / "u.jsonl", [usage("A [bank].", genre="news")]))
    assert counts(store, "news", "bank") == ({"bank": 3}, None)
    assert counts(store, "novel", "bank") == ({"bank": 2}, 19)


@pytest.mark.parametrize("kind", ["metadata", "passages", "sentences", "index", "words", "texts"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_each_table_can_be_repaired_and_indexed_again(store, tmp_path, kind, is_edited):
    index(store, targets=["bank"])
    before = stored(store, "text", "date", "metadata.genre")
    words, tokens = counts(store)
    for path in store.path.glob(f"tables/*.{kind}.parquet"):
        path.write_bytes(b"lost")
    assert not store.verify().ok
    store.repair()
    assert store.verify().ok
    if is_edited:
        (tmp_path / "in/ivan.txt").write_text(TEXTS["ivan"].replace("Yes", "Yes, yes"))
    index(store, targets=["bank"], replace=is_edited)
    assert stored(store, "text", "date", "metadata.genre") == before
    assert counts(store) == (words | {"yes": 3 + is_edited}, tokens + is_edited)
