"""Words are found in columns, a volume at a time. A plain loop over sentences checks it."""

import logging
import random
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MODEL, contents, exported, read_usages, usage, write_jsonl

from polyseme import Store
from polyseme.errors import InputError
from polyseme.indexer import drafts, reading
from polyseme.readers.records import Dialect
from polyseme.readers.sources import find_sources
from polyseme.readers.targets import parse_targets
from polyseme.text.targets import every_word

PIECES = [
    "New",
    "york",
    "It",
    "U.S.",
    "C++",
    "don't",
    "Zoë's",
    "12",
    "电脑",
    "😀",
    "(go",
    "'",
    "’s",
    "_",
    "“",
    "—",
    "went)",
    "-",
    " ",
]
TARGETS = ["new york", "york", "U.S.", "c++", "go: went", "电脑", "don't go", "12 new", "it", "zoë"]
TARGETS += ["new it new", "u.s", "(go new", "new - york"]


@pytest.fixture
def tiny_volumes(monkeypatch):
    monkeypatch.setattr(drafts, "VOLUME_BYTES", 300)
    monkeypatch.setattr(reading, "BATCH_BYTES", 500)


def new_store(path, language="en"):
    options = {"layers": 1, "precision": "float32", "progress": False}
    return Store.create(path, model=MODEL, language=language, **options)


@pytest.mark.parametrize("language", ["en", "fr", "tr"])
@given(
    st.lists(st.lists(st.sampled_from([*PIECES, " ", " "]), max_size=12).map("".join), min_size=1)
)
def test_words_in_columns_are_those_of_each_sentence(language, texts):
    texts = [" ".join(text.split()) or "x" for text in texts]
    found = drafts.find_words(pa.array(texts, pa.large_string()), language)
    expected = [
        (n, start, end, text[start].isupper(), word)
        for n, text in enumerate(texts)
        for (start, end), word in every_word(text, language)
    ]
    assert list(zip(*found.to_pydict().values(), strict=True)) == expected


@pytest.mark.parametrize("language", ["en", "fr", "tr"])
def test_the_index_finds_the_targets_that_a_search_of_each_sentence_does(
    tmp_path, tiny_volumes, language
):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(PIECES, k=8)) for _ in range(300)]
    texts += ["New it new it NEW, it new york", "New-York, new - York, new\t york, new old york"]
    path = write_jsonl(tmp_path / "rows.jsonl", [{"text": text} for text in texts])
    targets = parse_targets(TARGETS, language)
    (source,) = find_sources([path])
    expected = [
        (record.text, *span, word)
        for record in source.read(Dialect(language, brackets="text"))
        for span, word in targets.find(record.text)
    ]
    assert {word for *_, word in expected} >= {"new york", "u.s.", "c++", "go", "电脑", "12 new"}

    store = new_store(tmp_path / "store", language)
    store.index(path, targets=TARGETS, brackets="text")
    fields = ["text", "start", "end", "word"]
    assert sorted(tuple(map(row.get, fields)) for row in exported(store)[0]) == sorted(expected)


@pytest.mark.parametrize("phrase", ["new york", "well-known", "电脑"])
def test_a_table_that_marks_a_phrase_does_not_hide_it_in_running_text(tmp_path, phrase):
    (tmp_path / "a.txt").write_text(f"One {phrase} here. Another {phrase} there.", "utf-8")
    rows = write_jsonl(tmp_path / "rows.jsonl", [usage(f"A marked [{phrase}].")])
    store = new_store(tmp_path / "store")
    store.index([tmp_path / "a.txt", rows], text_only=True)
    assert store.view().usages(phrase).total == 3
    assert store.view().words(phrase)[0].count == 3


def test_a_phrase_without_spaces_keeps_its_other_lines_when_one_has_a_vector(tmp_path):
    (tmp_path / "a.txt").write_text("我的电脑坏了。他买了一台新电脑。", "utf-8")
    store = new_store(tmp_path / "store")
    store.index(tmp_path / "a.txt")
    first, _ = store.view().usages("电脑")
    store.view().usages("我", near=first.id)
    assert store.view().usages("电脑", encoded=True).total == 1
    assert store.view().usages("电脑").total == 2


@pytest.mark.parametrize("targets", [None, ["new york", "bank"]])
def test_many_volumes_give_the_usages_of_a_plain_reading(tmp_path, tiny_volumes, targets):
    rng = random.Random(0)
    (tmp_path / "in").mkdir()
    phrases = ["New York", "the bank", "a river", "was shut", "is far"]
    for year in range(1850, 1854):
        sentences = [f"So {' '.join(rng.choices(phrases, k=3))}." for _ in range(15)]
        (tmp_path / f"in/{year}.txt").write_text(" ".join(sentences))
    write_jsonl(tmp_path / "in/rows.jsonl", [usage("A [bank]."), {"text": "New York. The bank."}])
    plain = read_usages(tmp_path / "in")
    if targets:
        phrases = [
            replace(
                new,
                word="new york",
                end=york.end,
                id=f"{new.id.rpartition('-')[0]}-{york.id.rpartition('-')[2]}",
            )
            for new, york in pairwise(plain)
            if new.word == "new"
        ]
        plain = [found for found in plain if found.word == "bank"] + phrases

    store = new_store(tmp_path / "store")
    store.index(tmp_path / "in", targets=["bank"])  # so that some are stored already
    store.index(tmp_path / "in", targets=targets)
    fields = ["id", "word", "text", "start", "end", "date", "document"]
    stored = [[row[name] for name in fields] for row in exported(store)[0]]
    expected = [[getattr(found, name) for name in fields] for found in plain]
    assert sorted(stored) == sorted(expected)


def test_ids_are_unique_across_volumes_and_the_first_stays(tmp_path, tiny_volumes):
    rows = [usage(f"Row {n} has a [bank].", id=str(n % 40), vector=[1, n]) for n in range(60)]
    store = Store.create(tmp_path / "store", model="none", progress=False)
    result = store.index(write_jsonl(tmp_path / "rows.jsonl", rows))
    assert (result.added, result.skipped) == (40, 20)
    assert result.skip_reasons[0].example == "rows.jsonl, line 41: id 0"
    assert sorted(exported(store)[1][:, 1]) == list(range(40))


def test_a_text_and_its_export_in_one_run_give_each_usage_once(tmp_path):
    (tmp_path / "a.txt").write_text("The bank shut.")
    first = new_store(tmp_path / "first")
    first.index(tmp_path / "a.txt")
    first.view().export(tmp_path / "a.parquet")
    result = new_store(tmp_path / "second").index(tmp_path / "a.parquet", tmp_path / "a.txt")
    assert (result.added, result.skipped) == (3, 0)


def test_a_text_that_is_scattered_over_a_table_is_encoded_once(tmp_path, small_units):
    texts = [f"Sentence {n} has one two three." for n in range(10, 40)]
    rows = [
        usage(text.replace(word, f"[{word}]"), vector=[1, 2])
        for word in ("one", "two", "three")
        for text in texts
    ]
    store = Store.create(tmp_path / "store", model="none", progress=False)
    store.index(write_jsonl(tmp_path / "rows.jsonl", rows))
    segments = store._handle.snapshot().manifest.segments
    stored = [pq.read_table(store.path / own.texts.path)["text"].to_pylist() for own in segments]
    assert len(stored) > 1
    assert sorted(text for own in stored for text in own) == texts


def test_a_file_that_breaks_off_after_some_volumes_gives_nothing(tmp_path, tiny_volumes):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/good.txt").write_text("The bank shut.")
    paragraphs = "".join(f"<p>Line {n} of a bank.</p>" for n in range(40_000))
    (tmp_path / "in/cut.xml").write_text(f"<TEI><text><body>{paragraphs}")
    store = new_store(tmp_path / "store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drafts, "VOLUME_BYTES", 200_000)
        result = store.index(tmp_path / "in", targets=["bank"])
    assert (result.added, result.skipped, result.words_read) == (1, 1, 3)


def test_workers_read_and_their_warnings_reach_the_user(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    rows = [usage("The b[ank ]shut.", vector=[1, 2]), {"text": "No vector", "start": 0, "end": 99}]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    monkeypatch.delattr(reading, "_Reading")  # in this process only
    store = Store.create("store", model="none", progress=False)
    with caplog.at_level(logging.WARNING):
        result = store.index("rows.jsonl", workers=1)
    assert (result.added, result.skipped) == (1, 1)
    assert caplog.text.count("Corrected 1 span") == 1


def test_a_large_input_is_read_in_processes_with_the_same_result(tmp_path, monkeypatch, caplog):
    (tmp_path / "in").mkdir()
    for name in "abc":
        rows = [usage(f"{name} has {n} b[anks.]", vector=[1, n]) for n in range(9)]
        write_jsonl(tmp_path / f"in/{name}.jsonl", [*rows, {"text": "No", "start": 0, "end": 9}])
    monkeypatch.setattr(reading, "BATCH_BYTES", 1)
    here, there = (Store.create(tmp_path / name, model="none", progress=False) for name in "xy")
    here.index(tmp_path / "in")
    caplog.clear()

    monkeypatch.setattr(reading, "_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(reading, "count_cores", lambda: 2)
    monkeypatch.delattr(reading, "_Reading")  # in this process only
    result = there.index(tmp_path / "in")
    assert (result.added, result.skipped) == (27, 3)
    assert caplog.text.count("Corrected 9 spans") == 3
    assert contents(there) == contents(here)


def test_a_strict_run_stops_at_the_first_bad_record_of_all(tmp_path, tiny_volumes):
    (tmp_path / "in").mkdir()
    for name in "abc":
        rows = [usage(f"Row {n} has a [bank].", vector=[1, n]) for n in range(9)]
        write_jsonl(tmp_path / f"in/{name}.jsonl", [*rows, {"text": ""}] if name > "a" else rows)
    store = Store.create(tmp_path / "store", model="none", progress=False)
    with pytest.raises(InputError, match=r"b\.jsonl, line 10"):
        store.index(tmp_path / "in", strict=True)
    assert store.info().usages == 0


def test_targets_that_the_model_does_not_know_are_counted(tmp_path, caplog):
    rows = [usage("他说[猫]很好"), usage("他说[猫]不好"), usage("The [houſe] fell.")]
    result = new_store(tmp_path / "store").index(write_jsonl(tmp_path / "rows.jsonl", rows))
    assert (result.added, result.unknown) == (3, 2)
    assert "does not know the target of 2 usages ('猫')" in caplog.text
