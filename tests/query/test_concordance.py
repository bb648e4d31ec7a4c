"""`usages`: the lines of a word, in Python, in the terminal and in a spreadsheet."""

import csv
import json
import weakref
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner
from rich.cells import cell_len
from scipy.spatial.distance import cdist
from support import MODEL, vector_store

from polyseme import Store
from polyseme.cli import main
from polyseme.errors import InputError, NotFoundError
from polyseme.query.senses import grouping
from polyseme.store import copies
from polyseme.store import snapshot as snapshots
from polyseme.store.tables import read_table

LINES = {
    "a": ("The old [bank] closed early.", "1901", "firm"),
    "b": ("A steep [bank], and a river.", "1850s", "shore"),
    "c": ("[Bank] zeal is rare.", None, "firm"),
    "d": ("=cmd() An Old [bank] éclat", "1850-06", None),
    "e": ("Our 東京の old [bank] failed\x1b[2J.", "-44", "firm"),
}
VECTORS = dict(zip(LINES, np.random.default_rng(0).normal(size=(5, 4)), strict=True))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    rows = [
        {"id": name, "word": "bank", "marked": marked, "date": date, "sense": sense}
        | {"vector": VECTORS[name], "=genre": "@news", "left": name}
        for name, (marked, date, sense) in LINES.items()
    ]
    rows.append({"id": "f", "word": "banks", "vector": [1, 0, 0, 0]})
    rows += [{"word": "filler", "vector": [1, n, 0, 0], "date": 1999 - n // 9} for n in range(900)]
    return vector_store(tmp_path_factory.mktemp("lines"), rows)


def printed(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, "ebdacf"),
        ({"sort": "left"}, "cfdaeb"),  # nothing; has; old an; old the; old の; steep
        ({"sort": "right"}, "fbadec"),  # nothing, and, closed, éclat, failed, zeal
        ({"sense": "firm"}, "edacf"),  # d and f have no label, and are guessed from those that have
        ({"within": "1800..", "sense": "firm"}, "da"),
        ({"sort": "right", "offset": 1, "limit": 2}, "ba"),
        ({"offset": 9}, ""),
        ({"lemmatise": False}, "ebdac"),
    ],
)
def test_lines_are_filtered_sorted_and_paged(store, options, ids):
    assert "".join(line.id for line in store.view().usages("Bank", **options)) == ids


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_lines_near_a_usage_come_first(store, metric):
    distances = cdist([VECTORS["d"]], list(VECTORS.values()), metric)[0]
    lines = store.view().usages("bank", near="d", metric=metric, lemmatise=False)
    assert [line.id for line in lines] == [list(LINES)[place] for place in distances.argsort()]
    assert [line.distance for line in lines] == pytest.approx(np.sort(distances), abs=0.01)


def test_lines_near_a_sentence_come_first(shared_store):
    lines = shared_store.view().usages("bank", near="The [bank] lends money.", limit=12)
    assert ({line.sense for line in lines}, lines.total) == ({"money"}, 24)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sense": "shores"}, NotFoundError, "Its senses are: 'shore', 'firm'"),
        ({"near": "z"}, NotFoundError, "No usage has the id 'z'"),
        ({"near": "a", "sort": "left"}, InputError, "Leave out `sort`"),
        ({"corpus": "main"}, InputError, "use `within`"),
        ({"sort": "size"}, InputError, "`sort`"),
        ({"limit": 0}, InputError, "`limit`"),
        ({"sense_number": 0}, InputError, "`sense_number`"),
        ({"sense_number": [1, 9]}, NotFoundError, "has no sense 9"),
        ({"sense_number": 1, "sense": "firm"}, InputError, "not both"),
    ],
)
def test_mistakes_are_named(store, options, error, message):
    with pytest.raises(error, match=message):
        store.view().usages("bank", **options)


def test_a_sense_goes_by_its_number_whatever_the_labels_are_called(tmp_path):
    labels = {"a": "2", "b": "2", "c": "2", "d": "wire.1", "e": "wire.1", "f": "1"}
    rows = [
        {"id": name, "word": "wire", "sense": label, "vector": [1, number, 0, 0]}
        for number, (name, label) in enumerate(labels.items())
    ]
    store = vector_store(tmp_path, rows)

    def ids(**options):
        return "".join(line.id for line in store.view().usages("wire", **options))

    assert (ids(sense_number=1), ids(sense_number=[2, 3])) == ("abc", "def")
    assert (ids(sense=1), ids(sense="wire.1"), ids(sense="wire.3")) == ("f", "de", "f")
    assert store.view().vectors("wire", sense_number=2)[:, 1].tolist() == [3, 4]
    flags = ["--sense-number", 1, "--sense-number", 3, "--json"]
    assert json.loads(printed("usages", store.path, "wire", *flags))["total"] == 4


def test_a_word_is_clustered_once_until_the_store_changes(tmp_path, monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(12, 4))
    rows = [
        {"id": f"{word}{n}", "word": word, "vector": vector, "date": 1900 + n}
        for word in ("wire", "cable")
        for n, vector in enumerate(vectors)
    ]
    store = vector_store(tmp_path, rows)
    view = store.view()
    fit = Mock(wraps=grouping.fit_clusters)
    monkeypatch.setattr(grouping, "fit_clusters", fit)
    monkeypatch.setattr(grouping, "_RECENT_WORDS", 2)

    view.explain("wire")
    view.map("wire")
    view.usages("wire", sense_number=1)
    assert fit.call_count == 1
    assert len(view.explain("wire", senses=3)) == 3
    view.explain("cable")
    view.explain("wire")  # whose clusters outlast its place among the recent words
    assert fit.call_count == 3

    snapshot = weakref.ref(store._handle.snapshot())
    fit.reset_mock()  # its calls hold the snapshot too
    store.label({f"wire{n}": "metal" for n in range(12)})
    assert [row.sense for row in view.explain("wire")] == ["metal"]
    assert snapshot() is None  # nothing that it kept refers back to it


def test_a_page_reads_only_its_own_texts(store, monkeypatch):
    texts_read = []

    def counting(root, part, *args):
        table = read_table(root, part, *args)
        if "texts" in part.path:
            texts_read.append(len(table))
        return table

    monkeypatch.setattr(snapshots, "read_table", counting)
    monkeypatch.setattr(copies, "_FEWEST_READS", 1000)
    copies.release_copies()
    page = store.view().usages("filler", limit=10, offset=3)
    assert [line.text for line in page][:2] == ["Line 900 has filler.", "Line 901 has filler."]
    assert (page.total, sum(texts_read)) == (900, 10)


def test_the_table_aligns_its_keywords_and_obeys_no_escape_code(store):
    title, *lines, summary = printed("usages", store.path, "bank", "--no-lemmatise").splitlines()
    assert (title, summary) == ("bank, by date", "5 lines.")
    assert len({cell_len(line[: line.lower().index("[bank]")]) for line in lines}) == 1
    assert lines[1].startswith("1850..1859")
    assert "\x1b" not in lines[0]


def test_only_the_table_is_cut_short(store, tmp_path):
    shown = printed("usages", store.path, "filler", "--csv", tmp_path / "all.csv")
    assert shown.count("[filler]") == 25
    assert "1 to 25 of 900 lines. Use --offset 25" in shown
    assert len((tmp_path / "all.csv").read_text("utf-8-sig").splitlines()) == 901
    assert len(json.loads(printed("usages", store.path, "filler", "--json"))["rows"]) == 900
    page = json.loads(printed("usages", store.path, "filler", "--json", "--limit", 7))
    assert (page["total"], len(page["rows"])) == (900, 7)


def test_a_spreadsheet_and_a_data_frame_get_the_metadata_as_columns(store, tmp_path):
    printed("usages", store.path, "bank", "--in", "1850", "--csv", tmp_path / "lines.csv")
    with (tmp_path / "lines.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["left"], row["keyword"], row["right"]) == ("'=cmd() An Old ", "bank", " éclat")
    assert row["text"][int(row["start"]) : int(row["end"])] == "bank"
    assert (row["'=genre"], row["metadata.left"]) == ("'@news", "d")

    frame = store.view().usages("bank", lemmatise=False).to_pandas()
    assert list(frame["left"]) == list(frame["id"]) == list("ebdac")
    assert store.view().neighbors(id="a", word="bank")[0].metadata["=genre"] == "@news"


def test_context_is_the_sentences_around_a_line(tmp_path, store, caplog):
    sentences = ["It rained.", "The bank shut.", "We left.", "Night fell.", "The bank opened."]
    (tmp_path / "diary.txt").write_text(" ".join(sentences))
    diary = Store.create(tmp_path / "store", model=MODEL, layers=1, progress=False)
    diary.index(tmp_path / "diary.txt", targets=["bank"])
    first, last = diary.view().usages("bank", context=2)
    assert (first.before, first.after) == (("It rained.",), ("We left.", "Night fell."))
    assert (last.before, last.after) == (("We left.", "Night fell."), ())
    shown = printed("usages", diary.path, "bank", "--context", 1)
    assert "It rained. The [bank] shut. We left.\n" in shown

    assert store.view().usages("bank", context=1)[0].before is None
    assert "no surrounding sentences for 6 of the lines" in caplog.text


def test_bytes_that_are_no_text_are_refused(shared_store):
    view = shared_store.view()
    for name in ("sense", "near"):
        with pytest.raises(InputError, match="not UTF-8"):
            view.usages("bank", **{name: "caf\udce9"})
    for query in (view.usages, view.words):
        with pytest.raises(NotFoundError):
            query("caf\udce9")
