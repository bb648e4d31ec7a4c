"""What must hold when documents, tables and shards come again, each with its right value."""

import gzip
import random
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archives import documents, labels_set_aside, lines_of, mended, sentence
from support import exported, tag_by_id, tags_by_id, write_jsonl

from polyseme.errors import InputError

STORY = "The bank shut. A wire ran along the road. Nobody came to mend it. Night fell."


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def shown(store, *fields, word="bank"):
    lines = lines_of(store, word)
    return sorted(tuple(getattr(own, n, own.metadata.get(n)) for n in fields) for own in lines)


def counts(store):
    words = store.view().words()
    return {row.word: row.count for row in words}, words.tokens


def label_all(store):
    store.label(dict.fromkeys((line.id for line in lines_of(store)), "firm"))


def test_a_table_annotates_only_the_corpus_that_it_is_about(archive):
    archive.index(write("old/1.txt", "An old bank."), corpus="old")
    archive.index(write("new/1.txt", "A new bank."), corpus="new")
    archive.annotate(write("old.csv", "file,date\n1.txt,1850\n"), corpus="old")
    with pytest.raises(InputError, match="corpus"):
        archive.annotate(write("new.csv", "file,date\n1.txt,1990\n"))
    assert shown(archive, "corpus", "date") == [("new", None), ("old", "1850")]
    archive.annotate(write("both.csv", "corpus,file,date\nold,1.txt,1851\nnew,1.txt,1991\n"))
    assert shown(archive, "corpus", "date") == [("new", "1991"), ("old", "1851")]


@pytest.mark.parametrize("subset", ["corpus=main", "file=u.csv"])
def test_metadata_goes_with_its_documents_and_stays_away(archive, subset):
    archive.index(write("other.txt", "A mill."), corpus="other")
    archive.index(write("u.csv", "text,date\nA [bank] shut.,1850\nA [bank] fell.,1950\n"))
    archive.annotate(write("m.csv", "file,date,owner\nu.csv,2024-05-01,Mrs Smith\n"))
    assert shown(archive, "date", "owner") == [("2024-05-01", "Mrs Smith")] * 2
    archive.remove(subset)
    for path in archive.path.glob("tables/*.parquet"):
        assert "Smith" not in str(pq.read_table(path).to_pylist())
    archive.index("u.csv")
    assert shown(archive, "date", "owner") == [("1850", None), ("1950", None)]


def test_a_new_row_costs_no_label_and_gets_what_a_table_said_of_its_file(archive, checksums):
    archive.index(write("u.csv", "id,text\nu1,A [bank] shut.\nu2,A [bank] fell.\n"))
    archive.annotate(write("m.csv", "file,genre\nu.csv,news\n"))
    label_all(archive)
    checksums.take()
    write("u.csv", "id,text\nu3,A [bank] rose.\nu1,A [bank] shut.\nu2,A [bank] fell.\n")
    assert archive.index("u.csv", replace=True).set_aside is None
    assert shown(archive, "id", "sense", "genre") == [
        ("u1", "firm", "news"),
        ("u2", "firm", "news"),
        ("u3", None, "news"),
    ]
    assert checksums.take() == {"A bank rose."}


@pytest.mark.parametrize("folder", ["in", "in/below"])
def test_a_typo_costs_no_annotation(archive, folder):
    write("in/1850.txt", STORY)
    archive.index("in", metadata=write("m.csv", "file,date,genre\n1850.txt,1701,tale\n"))
    Path("in/1850.txt").unlink()
    write(f"{folder}/1850.txt", STORY.replace("shut", "closed"))
    archive.index("in", replace=True)
    for word in ("bank", "wire"):
        assert shown(archive, "date", "genre", word=word) == [("1701", "tale")]
    assert {(row["date"], row["metadata.genre"]) for row in exported(archive)[0]} == {
        ("1701", "tale")
    }


def test_another_option_costs_no_label(archive, checksums):
    archive.index(write("in/1850.txt", STORY))
    label_all(archive)
    before = shown(archive, "id", "sense")
    checksums.take()
    archive.index("in", encoding="utf-8", replace=True)
    assert (shown(archive, "id", "sense"), checksums.take()) == (before, set())


@pytest.mark.parametrize("ruin", ["Access denied", STORY[:20]])
@pytest.mark.parametrize("sync", [False, True])
def test_a_failed_download_replaces_nothing(archive, ruin, sync):
    archive.index(write("in/1850.txt", STORY))
    before = counts(archive)
    write("in/1850.txt", ruin)
    with pytest.raises(InputError, match=r"Nothing was replaced.*document=1850\.txt"):
        archive.index("in", replace=True, sync=sync)
    assert counts(archive) == before


@pytest.mark.parametrize("name", ["v1.csv", "v2.csv", None])
def test_a_corrected_date_and_column_are_applied(archive, checksums, name):
    def table(path, date, genre):
        frame = pd.DataFrame({"id": ["u1"], "text": "A [bank].", "date": date, "genre": genre})
        return write(path, frame.to_csv(index=False)) if name else frame

    archive.index(table("v1.csv", 1850, "novel"))
    label_all(archive)
    checksums.take()
    with pytest.raises(InputError, match="Changed since"):
        archive.index(table(name, 1750, "news"))
    archive.index(table(name, 1750, "news"), replace=True)
    assert shown(archive, "date", "genre", "sense") == [("1750", "news", "firm")]
    assert not checksums.take()


@pytest.mark.parametrize("folder", ["in", "beside"])
def test_a_text_under_another_date_is_a_reprint_only_beside_the_first(archive, folder):
    archive.index(write("in/1850.txt", STORY))
    reprint = write(f"{folder}/1900.txt", STORY)
    for replace in (False, True):
        with pytest.raises(InputError, match="a reprint or a correction"):
            archive.index(reprint, replace=replace)
    archive.index("in/1850.txt", reprint)
    assert shown(archive, "date") == [("1850",), ("1900",)]


def test_a_copy_is_stored_once(archive):
    write("in/1850.txt", STORY)
    write("in/1850 (copy).txt", STORY)
    assert archive.index("in").duplicates == 1
    archive.index("in")
    assert len(lines_of(archive)) == 1


@pytest.mark.parametrize("names", [("a", "b"), ("b", "c")])
def test_a_text_may_be_split_and_joined_again(archive, checksums, names):
    (book,) = documents(1, sentences=9)
    write("in/a.txt", " ".join(book.sentences))
    archive.index("in", metadata=write("m.csv", "file,date\na.txt,1701\n"))
    label_all(archive)
    before = shown(archive, "text", "id", "sense", "date")
    checksums.take()
    parts = dict(zip(names, (book.sentences[:3], book.sentences[3:]), strict=True))
    for files in (parts, {"b": book.sentences}):
        for path in Path("in").iterdir():
            path.unlink()
        for name, sentences in files.items():
            write(f"in/{name}.txt", " ".join(sentences))
        archive.index("in", replace=True)
        assert shown(archive, "text", "id", "sense", "date") == before
        assert {line.document for line in lines_of(archive)} == {f"{name}.txt" for name in files}
    assert not checksums.take()


@pytest.mark.parametrize("name", ["in/a.txt.gz", "in/below/a.txt.gz", "renamed/a.txt.gz"])
def test_a_short_text_may_be_edited_and_packed_at_once(archive, name):
    archive.index(write("in/a.txt", "The bank by the mill shut."))
    Path("in/a.txt").unlink()
    Path("in").rmdir()
    Path(write(name, "")).write_bytes(gzip.compress(b"The bank by the mill fell."))
    archive.index(name.partition("/")[0], replace=True)
    assert shown(archive, "text") == [("The bank by the mill fell.",)]


def test_unchanged_sentences_keep_their_tags(archive):
    archive.index(write("in/a.txt", STORY))
    tags = {
        lines_of(archive, word)[0].id: (word, word, "a thing", 0.5, 0.5)
        for word in ("bank", "wire")
    }
    tag_by_id(archive, tags)
    archive.index(write("in/a.txt", STORY.replace("shut", "shut down")), replace=True)
    assert tags_by_id(archive) == {name: tag for name, tag in tags.items() if tag[0] == "wire"}


def test_an_edit_may_be_undone(archive):
    archive.index(write("in/a.txt", STORY))
    label_all(archive)
    before = shown(archive, "id", "sense")
    for text in (f"Listen. {STORY}", STORY, f"{STORY} Amen."):
        archive.index(write("in/a.txt", text), replace=True)
        assert shown(archive, "id", "sense") == before
        assert {row["id"] for row in exported(archive)[0] if row["sense"]} == {before[0][0]}


def test_a_removed_row_comes_back_under_its_id(archive):
    archive.index(write("u.csv", "text,genre\nA [bank] shut.,news\nA [bank] fell.,tale\n"))
    before = shown(archive, "id", "genre")
    archive.remove("genre=tale")
    archive.index("u.csv")
    assert shown(archive, "id", "genre") == before


def test_a_repeated_sentence_keeps_its_own_label(archive):
    archive.index(write("in/a.txt", "It rained. A bank. We left. Night fell. A bank. We slept."))
    by_context = {line.after[0]: line.id for line in lines_of(archive, context=1)}
    archive.label({by_context["We left."]: "shore", by_context["We slept."]: "firm"})
    archive.index(
        write("in/a.txt", "It rained. We left. Night fell. A bank. We slept."), replace=True
    )
    assert shown(archive, "id", "sense") == [(by_context["We slept."], "firm")]
    assert labels_set_aside(archive) == {("A bank.", "shore")}


@pytest.mark.parametrize("first", [None, ["wire: wires"]])
def test_forms_are_counted_once_in_either_order(archive, first):
    write("in/1850.txt", "The wire fell. Two wires hung by the wires.")
    archive.index("in", targets=first)
    archive.index("in", targets=None if first else ["wire: wires"])
    words, tokens = counts(archive)
    assert sum(words.values()) == tokens == 9
    assert words == {word: len(lines_of(archive, word)) for word in words}
    assert words["wire"] + words.get("wires", 0) == 3
    assert archive.info().usages == 9


def test_running_words_survive_a_repair(archive):
    write("in/a.txt", "A wire hung.")
    write("in/b.txt", "A wire ran to the bank and on to the next town.")
    archive.index("in", targets=["wire"])
    before = set(archive.path.glob("tables/*"))
    archive.index("in/a.txt", targets=["hung"])
    for path in set(archive.path.glob("tables/*")) - before:
        path.unlink()
    archive.repair()
    archive.index("in", targets=["wire"])
    words = archive.view().words("wire")
    assert (words.tokens, round(words[0].per_million)) == (15, 133_333)


def test_forms_may_be_parted_by_spaces(archive):
    write("in/1850.txt", "A wire fell. Two wires hung. We wired home.")
    assert archive.index("in", targets=["wire: wires wired"]).added == 3
    assert len(lines_of(archive, "wire")) == 3


def test_a_later_file_gets_its_fair_place_in_a_sample(archive):
    rng = random.Random(0)
    for year, lines in ((1851, 50), (1855, 500)):
        write(f"in/{year}.txt", " ".join(sentence(rng) for _ in range(lines)))
        archive.index(f"in/{year}.txt", targets=["bank"], sample=20, strata="10")
    years = Counter(line.date for line in lines_of(archive, encoded=True))
    assert years.total() == 20
    assert years["1851"] <= 6  # 1.8 are expected, and more than 6 once in 1,400 draws


def shard(name, corpus, key):
    rows = [{key: own.name, "text": " ".join(own.sentences)} for own in corpus]
    if name.endswith(".jsonl"):
        write_jsonl(Path(name), rows)
    else:
        pd.DataFrame(rows, columns=[key, "text"]).astype("string").to_parquet(name)


def texts_of(corpus):
    return sorted((text,) for own in corpus for text in own.sentences)


shards = pytest.mark.parametrize(("suffix", "key"), [("jsonl", "id"), ("parquet", "document")])


@shards
def test_a_later_shard_has_the_version_that_counts(archive, checksums, suffix, key):
    corpus = documents(3)
    shard(f"in/0.{suffix}", corpus, key)
    archive.index("in")
    label_all(archive)
    for number in (1, 2):
        checksums.take()
        sentences = corpus[1].sentences
        sentences[number] = mended(sentences[number])
        shard(f"in/{number}.{suffix}", [corpus[1], *documents(1, seed=number)], key)
        corpus += documents(1, seed=number)
        with pytest.raises(InputError, match="replace=True"):
            archive.index("in")
        for replace in (True, True, False):
            archive.index("in", replace=replace)
            assert shown(archive, "text") == texts_of(corpus)
        assert checksums.take() == {sentences[number], *corpus[-1].sentences}
    assert len(labels_set_aside(archive)) == 2


def test_a_version_in_an_earlier_shard_is_not_passed_over_in_silence(archive, caplog):
    (document,) = documents(1)
    shard("in/9.jsonl", [document], "id")
    archive.index("in")
    document.sentences[0] = mended(document.sentences[0])
    shard("in/10.jsonl", [document], "id")
    archive.index("in", replace=True)
    assert "a later file of the input has another version" in caplog.text
    archive.index("in/10.jsonl", replace=True)
    assert shown(archive, "text") == texts_of([document])


@shards
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_shard_may_be_emptied_or_deleted(archive, checksums, caplog, suffix, key, is_deleted):
    corpus = documents(3)
    shard(f"in/0.{suffix}", corpus[:2], key)
    shard(f"in/1.{suffix}", corpus[2:], key)
    archive.index("in")
    checksums.take()
    shard(f"in/1.{suffix}", [], key)
    if is_deleted:
        Path(f"in/1.{suffix}").unlink()
        archive.index("in", replace=True)
        assert f"still stored: 1.{suffix}" in caplog.text
    assert archive.index("in", replace=True, sync=is_deleted).documents_removed == 1
    assert (shown(archive, "text"), checksums.take()) == (texts_of(corpus[:2]), set())


def test_sync_leaves_other_folders_and_corpora_alone(archive):
    for name, own in zip(("in/a", "in/b", "beside/c"), documents(3), strict=True):
        write(f"{name}.txt", own.sentences[0])
    archive.index("in", "beside")
    archive.index("in", corpus="other")
    Path("in/a.txt").unlink()
    Path("beside/c.txt").unlink()
    archive.index("in", sync=True)
    assert shown(archive, "corpus", "file") == [
        ("main", "b.txt"),
        ("main", "c.txt"),
        ("other", "a.txt"),
        ("other", "b.txt"),
    ]


def test_an_emptied_text_is_no_deleted_one(archive):
    archive.index(write("in/1850.txt", STORY))
    before = counts(archive)
    write("in/1850.txt", "")
    with pytest.raises(InputError, match="Nothing was replaced"):
        archive.index("in", replace=True, sync=True)
    assert counts(archive) == before


@pytest.mark.parametrize("repeats", [1, 20_000])  # which fails at a first look, or when it is read
def test_sync_keeps_a_text_whose_packing_went_wrong(archive, repeats):
    for year in (1850, 1860, 1870):
        write(f"in/{year}.txt", f"A bank shut in {year}.")
    archive.index("in")
    Path("in/1850.txt").unlink()
    Path("in/1860.txt").unlink()
    Path("in/1850.txt.gz").write_bytes(gzip.compress(STORY.encode() * repeats)[:-20])
    archive.index("in", sync=True)
    assert shown(archive, "date") == [("1850",), ("1870",)]


def test_a_copy_that_the_catalogue_lacks_is_still_a_copy(archive):
    for name in ("adams (copy)", "adams", "reprint", "spare"):
        write(f"in/{name}.txt", STORY)
    table = write("m.csv", "file,date\nadams.txt,1850\nreprint.txt,1900\n")
    for _ in range(2):
        archive.index("in", metadata=table)
        assert shown(archive, "document", "date") == [
            ("adams.txt", "1850"),
            ("reprint.txt", "1900"),
        ]


@pytest.mark.parametrize(
    "table",
    [
        "file,date\nold/1.txt,1850\nnew/1.txt,1990\n",
        "file,date\nC:\\old\\1.txt,1850\nC:\\new\\1.txt,1990\n",
        "box,page,date\nold,1,1850\nnew,1,1990\n",
        "box,date\nold,1850\nnew,1990\n",
    ],
)
@pytest.mark.parametrize("runs", [[["old", "new"]], [["old/1.txt", "new/1.txt"]], ["old", "new"]])
def test_a_catalogue_may_name_the_folders_that_are_inputs(archive, table, runs):
    write("old/1.txt", "An old bank.")
    write("new/1.txt", "The bank opened today.")
    for inputs in runs * 2:
        archive.index(inputs, metadata=write("m.csv", table))
    assert shown(archive, "text", "date") == [
        ("An old bank.", "1850"),
        ("The bank opened today.", "1990"),
    ]


def test_a_file_takes_no_row_of_its_namesake_in_another_folder(archive):
    write("old/1.txt", "An old bank.")
    write("old/2.txt", "The bank opened today.")
    archive.index("old", metadata=write("m.csv", "file,date\nold/1.txt,1850\nnew/2.txt,1990\n"))
    assert shown(archive, "document", "date") == [("1.txt", "1850"), ("2.txt", None)]


def test_the_summary_has_the_date_that_a_document_keeps(archive):
    archive.index(write("1850.txt", STORY), metadata=write("m.csv", "file,date\n1850.txt,1701\n"))
    result = archive.index(write("1850.txt", STORY.replace("shut", "closed")), replace=True)
    assert [(own.origin, own.first) for own in result.dates] == [("the metadata table", "1701")]


def test_a_list_of_targets_is_no_part_of_the_corpus(archive):
    write("in/1850.txt", STORY)
    archive.index("in", targets=write("in/words.txt", "bank\n"))
    assert shown(archive, "document") == [("1850.txt",)]


def test_shards_keep_the_columns_that_they_are_partitioned_by(archive):
    texts = ["A [bank] shut.", "A [bank] fell."]
    columns = {"text": texts, "date": ["1850", "1950"], "Source": ["news/web", None]}
    pq.write_to_dataset(pa.table(columns), "lake", partition_cols=["date", "Source"])
    archive.index("lake")
    assert shown(archive, "date", "source") == [("1850", "news/web"), ("1950", None)]
    Path("lake/date=1850").rename("lake/date=1851")
    archive.index("lake", replace=True)
    assert shown(archive, "date", "source") == [("1851", "news/web"), ("1950", None)]
