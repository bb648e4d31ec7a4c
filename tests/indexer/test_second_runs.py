"""What a later run does to the dates, the metadata and the counts of an earlier one."""

from pathlib import Path

import pytest
from archives import checksum_store, lines_of
from support import exported

from polyseme.errors import InputError

PERIODS = "1840..1860,1890..1910"


@pytest.fixture
def store(archive):
    write({"1850.txt": "The bank shut. The bank fell."})
    return archive


def write(texts):
    for name, text in texts.items():
        Path("in", name).write_text(text)


def table(text):
    Path("table.csv").write_text(text)
    return "table.csv"


def stored(store, *fields):
    return {tuple(row.get(name) for name in fields) for row in exported(store)[0]}


def counted(store, **options):
    words = store.view().words(**options)
    return {row.word: row.count for row in words}, words.tokens


def test_a_table_for_one_corpus_leaves_the_other_alone(store):
    store.index("in", corpus="x", metadata=table("file,date\n1850.txt,1700\n"))
    store.index("in", corpus="y", metadata=table("file,date\n1850.txt,1900\n"))
    assert stored(store, "corpus", "date") == {("x", "1700"), ("y", "1900")}
    store.index("in", corpus="y", metadata=table("file,date\n1850.txt,1901\n"))
    assert stored(store, "corpus", "date") == {("x", "1700"), ("y", "1901")}


def test_a_table_that_undoes_a_correction_says_so(store, caplog):
    store.index("in", metadata=table("file,genre\n1850.txt,novel\n"))
    store.annotate(table("file,genre\n1850.txt,poem\n"))
    store.index("in", metadata=table("file,genre\n1850.txt,novel\n"))
    assert "The metadata table changes 6 usages that the store had" in caplog.text


def test_a_file_keeps_its_name_and_metadata_when_another_folder_is_named(store):
    Path("in/part").mkdir()
    write({"part/a.txt": "A mill stood."})
    store.index("in", targets=["mill"], metadata=table("file,genre\na,novel\n"))
    store.index("in/part")
    assert stored(store, "file", "document", "metadata.genre") == {
        ("part/a.txt", "part/a.txt", "novel")
    }


@pytest.mark.parametrize(("options", "date"), [({}, "1900"), ({"date_pattern": "none"}, None)])
def test_a_file_keeps_its_date_until_it_is_replaced(store, options, date):
    store.index("in", targets=["bank"])
    Path("in/1850.txt").rename("in/1900.txt")
    with pytest.raises(InputError, match=r"1900\.txt \(stored from 1850\.txt\)"):
        store.index("in", **options)
    assert stored(store, "file", "date") == {("1850.txt", "1850")}
    assert counted(store, within="1850")[1] == 6
    store.index("in", replace=True, **options)
    assert stored(store, "file", "date") == {("1900.txt", date)}


def test_a_file_that_is_read_otherwise_is_left_alone_and_repeats_nothing(store, caplog):
    store.index("in")
    result = store.index("in", date_pattern="none")
    assert "are left alone: in/1850.txt" in caplog.text.replace("\\", "/")
    assert (result.undated, result.duplicates, result.report) == (0, 0, None)
    assert stored(store, "date") == {("1850",)}


def test_replacing_drops_the_counts_of_a_version_without_usages(store):
    write({"1851.txt": "Rare words only."})
    store.index("in", top=1)
    write({"1851.txt": "Rare words."})
    store.index("in", top=1, replace=True)
    assert counted(store, within="1851") == ({"rare": 1, "words": 1}, 2)


def test_a_sample_takes_in_a_file_that_was_dated_later(store):
    write({"a.txt": "The bank lent."})
    store.index("in", sample=1, targets=["bank"], strata=PERIODS)
    store.annotate(table("file,date\na,1900\n"))
    store.index("in", sample=1, targets=["bank"], strata=PERIODS)
    assert stored(store, "date") == {("1850",), ("1900",)}


def test_text_outside_the_strata_is_counted_but_decides_no_top_word(store):
    write({"1870.txt": "Mill mill mill mill."})
    for _ in range(2):
        store.index("in", top=1, sample=1, strata=PERIODS)
        assert stored(store, "word") == {("bank",)}
        assert counted(store, within="1861..1889") == ({"mill": 4}, 4)
        assert store.view().words(years=10).periods == ("1850..1859", "1860..1869", "1870..1879")
        store.remove_corpus("main")


def test_strata_are_refused_only_if_all_the_input_misses_them(store):
    with pytest.raises(InputError, match=r"Its dates: 1850\.\.1850"):
        store.index("in", sample=1, strata="1900..")
    assert len(lines_of(store)) == 2
    store.index("in", sample=1, strata=PERIODS)
    write({"1960.txt": "A mill."})
    assert store.index("in", sample=1, strata=PERIODS).words_read == 2


def test_a_word_that_a_new_file_brings_to_the_top_is_taken_from_the_old_ones_too(store):
    store.index("in", top=1, sample=1)
    write({"1900.txt": "Shut shut shut."})
    store.index("in", top=1, sample=1)
    assert {("shut", "1850"), ("shut", "1900")} <= stored(store, "word", "date")


def test_two_equal_files_without_a_target_both_stay_counted(store):
    write({"1920.txt": "Nobody came.", "1930.txt": "Nobody came."})
    store.index("in", targets=["bank"])
    store.index("in/1930.txt", "in/1850.txt", targets=["bank"])
    assert counted(store)[1] == 10


def test_an_export_and_then_its_files_count_once(store):
    store.index("in")
    store.view().export("all.parquet")
    copy = checksum_store(Path("copy"))
    copy.index("all.parquet")
    assert copy.index("in").added == 0
    assert counted(copy) == counted(store)


def test_a_treebank_may_repeat_a_sentence(store):
    Path("yes.conllu").write_text("1\tYes\tyes\tINTJ\t_\t_\t0\troot\t_\t_\n\n" * 3)
    store.index("yes.conllu")
    assert counted(store) == ({"yes": 3}, 3)


def test_a_word_has_its_frequency_in_all_the_text_whatever_the_targets(store):
    write({"1900.txt": "The mill has stood."})
    store.index("in/1850.txt", targets=["bank"])
    store.index("in/1900.txt")
    words = store.view().words(["bank", "mill"], periods=["1850", "1900"])
    rates = {row.word: (row.per_million, *row.per_million_by_period) for row in words}
    assert rates == {"bank": (200_000, 2e6 / 6, 0), "mill": (100_000, 0, 250_000)}


def test_a_word_that_the_sample_left_out_has_its_lines(store):
    store.index("in", top=1)
    assert [line.text for line in lines_of(store, "Shut")] == ["The bank shut."]
    assert not lines_of(store, "Shut", encoded=True)
