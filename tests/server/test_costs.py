"""What a query is estimated to need, and that it stays within that."""

import asyncio
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from server.in_process import app_of, client_of, get
from support import vector_store

from polyseme import Store
from polyseme.runtime.executor import LOCAL_THREADS
from polyseme.store.snapshot import Snapshot

AXES = 64
USAGES = 300  # of each form, in 100 years
ONE_FORM = USAGES * (400 + 24 * AXES)  # as the manual states it
NOUNS = ["wire", "wires", "bank", "plane", "mouse", "coach", "motor", "road", "ship", "train"]
HALVES = ["..1849", "1850.."]

FREQUENT = 8000
WIDE = 256
ONE_FREQUENT_WORD = FREQUENT * (400 + 24 * WIDE)


@pytest.fixture(scope="module")
def nouns(tmp_path_factory):
    rows = [
        {
            "word": word,
            "date": 1800 + n % 100,
            "vector": [(n * axis) % 7 + 1 for axis in range(AXES)],
        }
        for word in NOUNS + ["the"] * 20
        for n in range(USAGES)
    ]
    return vector_store(tmp_path_factory.mktemp("nouns"), rows)


@pytest.mark.parametrize("route", ["timeline", "explain", "explorer/word", "explorer/map"])
def test_all_of_a_words_forms_count_and_a_refusal_reads_nothing(nouns, monkeypatch, route):
    app = app_of(nouns, most_bytes=ONE_FORM)
    assert get(app, route, word="wire", lemmatise=False).status_code == 200
    assert get(app, route, word="bank").status_code == 200  # which has found the lemmas
    for read in ("table", "stored"):
        monkeypatch.delattr(Snapshot, read)
    for form in ("wire", "Wires"):
        refusal = get(app, route, word=form)
        assert refusal.status_code == 503
        assert "needs about 1.2 MB of memory, and the server allows 580.8 kB" in refusal.text


def test_lines_need_memory_for_vectors_only_if_they_go_by_them(nouns):
    app = app_of(nouns, most_bytes=ONE_FORM)
    (line,) = get(app, "usages", word="wire", limit=1).json()["rows"]
    assert get(app, "usages", word="wire", near=line["id"]).status_code == 503


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_scan_goes_in_smaller_batches_and_counts_only_the_words_it_reads(nouns, metric):
    asked = {"between": HALVES, "metric": metric, "test": True}
    expected = get(app_of(nouns), "change", **asked).json()
    assert len(expected["rows"]) == len(NOUNS) - 1
    app = app_of(nouns, most_bytes=(LOCAL_THREADS + 1) * ONE_FORM)
    assert get(app, "change", **asked).json() == expected
    assert get(app, "change", **asked, unfiltered=True).status_code == 503


@pytest.fixture(scope="module")
def frequent_words(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frequent")
    rng = np.random.default_rng(0)
    words = ["wire"] * FREQUENT + [f"noun{n // 400}" for n in range(4 * FREQUENT)]
    count = len(words)
    vectors = rng.normal(size=(count, WIDE)) + 2 * rng.integers(2, size=(count, 1))
    columns = {
        "text": [f"[{word}] {n}" for n, word in enumerate(words)],
        "id": list(map(str, range(count))),
        "grouping": ["a", "b"] * (count // 2),
        "vector": list(vectors.astype(np.float32)),
    }
    pq.write_table(pa.table(columns), folder / "usages.parquet")
    store = Store.create(folder / "store", model="none", progress=False)
    store.index(folder / "usages.parquet")
    return store


def peak_of(app, routes):
    """Ask for all the routes at once, and return the most bytes that were allocated meanwhile."""

    async def ask():
        async with client_of(app) as client:
            answers = await asyncio.gather(*map(client.get, routes))
        assert [answer.status_code for answer in answers] == [200] * len(routes)

    tracemalloc.start()
    try:
        asyncio.run(ask())
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "route",
    [
        "explain?word={}&senses=2",
        "timeline?word={}&metric=euclidean",
        "change?words={}&between=a&between=b&metric=euclidean&test=true&examples=1",
        "usages?word={}&near=1",
        "neighbors?word={}&id=1",
    ],
)
def test_requests_that_come_together_stay_within_the_memory(frequent_words, route):
    app = app_of(frequent_words, most_bytes=ONE_FREQUENT_WORD)
    get(app, route.format("noun1")).raise_for_status()  # imports are no part of an estimate
    peak = peak_of(app, [route.format("wire")] * 3)
    assert ONE_FREQUENT_WORD / 4 < peak < ONE_FREQUENT_WORD


def test_a_scan_of_more_than_the_memory_stays_within_it(frequent_words):
    limit = ONE_FREQUENT_WORD // 2
    app = app_of(frequent_words, most_bytes=limit)
    scan = "change?between=a&between=b&words=noun0"
    get(app, scan).raise_for_status()
    scan += "".join(f"&words=noun{n}" for n in range(80))
    assert peak_of(app, [scan] * 3) < limit < peak_of(app_of(frequent_words), [scan])
