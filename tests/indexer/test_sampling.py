"""Samples, small stores and dry runs."""

import hashlib
import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import chisquare
from sklearn.decomposition import PCA as ReferencePCA
from support import MODEL, exported, files_of, usage, write_jsonl

from polyseme import PCA, Store
from polyseme.cli import main
from polyseme.errors import InputError
from polyseme.indexer import drafts

WORDS = ["ant", "bee", "cat", "dog", "eel", "fox"]


def rows_of(sentences, years=(1850, 1900)):
    """Return a usage for each word of sentences in which `ant` is the commonest, and so on."""
    rng = np.random.default_rng(0)
    rows = []
    for n in range(sentences):
        words = [word for rank, word in enumerate(WORDS) if rng.random() < 1 - rank / 6]
        text = " ".join([*words, str(n)])
        for place in range(len(words)):
            fields = {"date": years[n % len(years)], "genre": "ab"[n % 4 // 2], "vector": [1, n]}
            rows.append({"text": text, "start": 4 * place, "end": 4 * place + 3, **fields})
    return rows


@pytest.fixture
def index(tmp_path):
    """Index rows into a new store, and return the result and the stored usages."""
    names = iter(range(1000))

    def index(rows, store=None, **options):
        store = store or Store.create(tmp_path / f"{next(names)}", model="none", progress=False)
        result = store.index(write_jsonl(tmp_path / "rows.jsonl", rows), **options)
        return result, exported(store)[0]

    return index


def test_a_sample_has_so_many_of_the_commonest_words_in_each_stratum(index):
    rows = rows_of(400)
    result, stored = index(rows, sample=7, top=4)
    expected = {(word, year): 7 for word in WORDS[:4] for year in ("1850", "1900")}
    assert Counter((row["word"], row["date"]) for row in stored) == expected
    assert (result.added, result.over_cap, result.strata) == (56, len(rows) - 56, ("1850", "1900"))


def test_the_words_share_their_sentences(index):
    rows = rows_of(400)
    shared = {row["text"] for row in index(rows, sample=10)[1]}
    apart = {row["text"] for row in index(rows, max_per_word=10)[1]}
    assert len(shared) < 0.75 * len(apart)


def test_each_usage_is_as_likely_as_any_other(index):
    rows = rows_of(20, years=[1850])
    drawn = Counter()
    for seed in range(40):
        drawn.update(row["id"] for row in index(rows, sample=5, top=1, seed=seed)[1])
    assert len(drawn) == 20
    assert chisquare(list(drawn.values())).pvalue > 0.01


def test_the_cap_keeps_the_ids_that_hash_lowest_however_the_input_is_cut(index, monkeypatch):
    monkeypatch.setattr(drafts, "VOLUME_BYTES", 500)
    rows = [usage(f"Row {n} has a [bank].", id=f"u{n}", vector=[1, n]) for n in range(100)]
    by_hash = sorted(
        (row["id"] for row in rows),
        key=lambda name: hashlib.blake2b(f"3 {name}".encode(), digest_size=16).digest(),
    )
    assert {row["id"] for row in index(rows, max_per_word=9, seed=3)[1]} == set(by_hash[:9])


def test_usages_that_displace_others_count_as_added(index, tmp_path):
    rows = [usage(f"Row {n} has a [bank].", id=f"u{n}", vector=[1, n]) for n in range(100)]
    store = Store.create(tmp_path / "growing", model="none", progress=False)
    _, before = index(rows[:10], store, max_per_word=9)
    result, after = index(rows, store, max_per_word=9)
    newcomers = {row["id"] for row in after} - {row["id"] for row in before}
    assert result.added == len(newcomers) > 0
    assert result.usages == 9


def test_a_larger_sample_adds_to_a_smaller_one(index, tmp_path):
    rows = rows_of(200)
    store = Store.create(tmp_path / "growing", model="none", progress=False)
    index(rows, store, sample=3, top=2)
    result, grown = index(rows, store, sample=5, top=3)
    assert result.added == 30 - 12
    assert {row["id"] for row in grown} == {row["id"] for row in index(rows, sample=5, top=3)[1]}


@pytest.mark.parametrize(
    ("strata", "names"),
    [
        ("50", ("1800..1849", "1850..1899", "1900..1949")),
        ("..1849, 1900..1920", ("..1849", "1900..1920")),
        ("1850..1874", ("1850..1874",)),  # which does not hold all of the 1870s
        ("Genre", ("a", "b")),
    ],
)
def test_strata(index, strata, names):
    rows = rows_of(200, years=(1840, 1841, 1850, "1870s", 1900))
    result, stored = index(rows, sample=4, top=1, strata=strata)
    assert result.strata == names
    assert len(stored) == 4 * len(names)
    if strata == "1850..1874":
        assert {row["date"] for row in stored} == {"1850"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": 2, "max_per_word": 2}, "not both"),
        ({"strata": "10"}, "Add `sample`"),
        ({"sample": 2, "strata": "1840..soon"}, "can't be '1840..soon'"),
        ({"sample": 2, "strata": "1840..1869,1860..1899"}, "overlap"),
        ({"sample": 2, "strata": "gender"}, "Its columns: genre"),
        ({"top": 0}, "top"),
    ],
)
def test_bad_samples_are_refused(index, options, message):
    with pytest.raises(InputError, match=message):
        index(rows_of(4), **options)


def test_a_store_of_any_encoder_can_start_small(tmp_path):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(300, 8)) * np.arange(8, 0, -1)).astype(np.float16)
    rows = [usage(f"{n:03} [a]", vector=vector.tolist()) for n, vector in enumerate(vectors)]
    store = Store.create(tmp_path / "store", model="none", progress=False)
    store.index(write_jsonl(tmp_path / "a.jsonl", rows[:200]), small=PCA(axes=3))
    store.index(write_jsonl(tmp_path / "b.jsonl", rows[200:]), small=PCA(axes=3))
    assert [view.name for view in store.info().views] == ["pca3"]
    expected = ReferencePCA(3).fit(vectors[:200].astype(float)).transform(vectors.astype(float))
    np.testing.assert_allclose(np.abs(exported(store, "pca3")[1]), np.abs(expected), atol=0.02)

    with pytest.raises(InputError, match="keeps other axes"):
        store.index(tmp_path / "b.jsonl", small=PCA(axes=4))
    with pytest.raises(InputError, match="8 axes can't be fitted on 5 usages"):
        few = Store.create(tmp_path / "few", model="none", progress=False)
        few.index(write_jsonl(tmp_path / "c.jsonl", rows[:5]), small=PCA(axes=8))


def test_a_dry_run_says_what_a_run_does_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for year in (1850, 1900):
        text = " ".join(f"The {word} ran {n} yards in {year}." for word in WORDS for n in range(4))
        (tmp_path / f"in/letters_{year}.txt").write_text(text)
    write_jsonl(tmp_path / "in/more.jsonl", [{"text": "A fox.", "genre": "note"}, {"text": ""}])
    command = ["index", "store", "in", "--model", MODEL, "--layers", "1", "--small", "--axes", "4"]

    def run(*more):
        outcome = CliRunner().invoke(main, [*command, *more])
        assert outcome.exit_code == 0, outcome.output
        return outcome.stdout

    before = sorted(tmp_path.rglob("*"))
    shown = run("--dry-run")
    planned = json.loads(run("--dry-run", "--json"))
    assert sorted(tmp_path.rglob("*")) == before
    assert "Read 242 words in 2 files (raw text), 1 file (usage file)." in shown
    assert "Dates from file names: 1850 to 1900 (2 files)." in shown
    assert "Columns: genre." in shown
    assert "Would add 242 usages, in about" in shown

    done = json.loads(run("--json"))
    assert planned["estimated_seconds"] > 0
    assert planned["estimated_bytes"] > 242 * 4
    for key in ("added", "skipped", "undated", "formats", "dates", "columns", "words_read"):
        assert planned[key] == done[key]
    assert [view.name for view in Store.open("store").info().views] == ["pca4-int8"]

    stored = files_of(tmp_path / "store")
    assert json.loads(run("--dry-run", "--json", "--corpus", "other"))["added"] == 242
    assert files_of(tmp_path / "store") == stored
