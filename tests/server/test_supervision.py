"""Every long loop stops once its work is cancelled, and stays within the memory that it claims."""

import shutil
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.cluster import KMeans
from support import synthetic_store

from polyseme import Store
from polyseme.encoder.base import Batcher, Encoded
from polyseme.query import distances, indices, words
from polyseme.query.change import scan, significance
from polyseme.query.change.measures import GroupSums
from polyseme.query.subsets import Subset
from polyseme.runtime.executor import IN_PROCESS
from polyseme.runtime.supervision import Cancelled, checkpoint, supervised
from polyseme.server.workload import MemoryBudget
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace

BETWEEN = {"between": ("a", "b")}
# A query, a call that one of its loops repeats, and the repetition at which it is cancelled.
LOOPS = {
    "scan": (lambda view: view.change(**BETWEEN), VectorSpace, "vectors", 1),
    "intervals": (lambda view: view.change(**BETWEEN, test=True), GroupSums, "of_unions", 1),
    "lemmas": (lambda view: view.change(**BETWEEN, lemmatise=True), words, "lemma_of", 1),
    "tiles": (
        lambda view: view.change("w1", **BETWEEN, metric="euclidean"),
        np,
        "fill_diagonal",
        1,
    ),
    "permutations": (
        lambda view: view.change("w1", **BETWEEN, test=True),
        significance.PermutationTest,
        "separations",
        2,
    ),
    "bins": (lambda view: view.timeline("w1", years=20), Subset, "holds", 1),
    "timeline": (
        lambda view: view.timeline("w1", years=20, min_count=2),
        GroupSums,
        "of_unions",
        1,
    ),
    "clustering": (lambda view: view.explain("w1", senses=3), KMeans, "fit", 1),
    "examples": (lambda view: view.explain("w1", senses=9), Snapshot, "usages", 1),
    "concordance": (lambda view: view.usages("w1", sort="left"), Snapshot, "table", 2),
    "words": (lambda view: view.words(years=20), Subset, "holds", 3),
    "exact search": (lambda view: view.neighbors(id="0.1", exact=True), faiss, "knn", 1),
}


def supervised_by(cancelled):
    return supervised(cancelled, lambda size: None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return synthetic_store(tmp_path_factory.mktemp("loops"), files=3, rows=400).path


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_ends_with_the_round_in_which_it_is_cancelled(path, tmp_path, monkeypatch, loop):
    ask, owner, name, last_round = LOOPS[loop]
    monkeypatch.setattr(scan, "_TASK_ROWS", 200)
    monkeypatch.setattr(distances, "_CPU_TILE", 10)
    monkeypatch.setattr(significance, "_VALUES_AT_ONCE", 1000)
    monkeypatch.setattr("polyseme.store.snapshot.in_blocks.__defaults__", (100,))
    view = Store.open(shutil.copytree(path, tmp_path / "copy"), progress=False).view()
    real = getattr(owner, name)
    cancelled = threading.Event()
    callers = []

    def one_round(*args, **kwargs):
        callers.append(threading.current_thread())
        if len(callers) == last_round:
            cancelled.set()
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, one_round)
    with pytest.raises(Cancelled), supervised_by(cancelled):
        ask(view)
    assert max(map(callers.count, callers)) == last_round
    assert ask(view) == ask(Store.open(view._handle.root, progress=False).view())


def test_dasks_threads_have_all_stopped_when_their_caller_does():
    cancelled = threading.Event()
    both_run = threading.Barrier(2, action=cancelled.set, timeout=30)
    caller_stopped = threading.Event()
    ended = []

    def task(seconds):
        both_run.wait()
        caller_stopped.wait(seconds)
        ended.append(seconds)
        checkpoint()
        ended.append("past the checkpoint")

    with pytest.raises(Cancelled), supervised_by(cancelled):
        list(IN_PROCESS.map(task, [0, 0.2]))
    assert sorted(ended) == [0, 0.2]


def test_a_started_index_build_is_finished_and_saved_without_its_request(
    path, tmp_path, monkeypatch
):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 100)
    monkeypatch.setattr(indices, "_SHARD_VALUES", 1)  # one index for each of the three segments
    copy = shutil.copytree(path, tmp_path / "copy")
    train = faiss.IndexIVFScalarQuantizer.train
    cancelled = threading.Event()
    trained = []

    def train_and_cancel(index, vectors):
        trained.append(index)
        cancelled.set()
        train(index, vectors)

    monkeypatch.setattr(faiss.IndexIVFScalarQuantizer, "train", train_and_cancel)
    view = Store.open(copy, progress=False).view()
    with pytest.raises(Cancelled), supervised_by(cancelled):
        view.neighbors(id="0.1")
    assert len(list(copy.glob("cache/*.faiss"))) == 3
    assert view.neighbors(id="0.1") == Store.open(copy).view().neighbors(id="0.1")
    assert len(trained) == 3


def test_waiting_for_anothers_index_build_can_be_cancelled(path):
    cancelled = threading.Event()
    cancelled.set()
    with indices._building, pytest.raises(Cancelled), supervised_by(cancelled):
        Store.open(path).view().neighbors(id="0.1")


def test_encoding_goes_on_only_for_those_who_wait():
    batcher = Batcher()
    cancelled = threading.Event()
    encoded = []

    class Encoder:
        def encode(self, targets, advance):
            for target in targets:
                encoded.append(target)
                cancelled.set()
                advance(1)
            return Encoded(np.array(targets), np.ones(len(targets), bool))

    for _ in range(2):
        with pytest.raises(Cancelled), supervised_by(cancelled):
            batcher.encode(Encoder(), [1, 2])
    assert batcher.encode(Encoder(), [3, 4]).vectors.tolist() == [3, 4]
    assert encoded == [1, 3, 4]


def test_a_claim_waits_until_it_fits():
    budget = MemoryBudget(100)
    cancelled = threading.Event()
    cancelled.set()
    budget.grant("first", 60)
    budget.grant("first", 70)
    budget.grant("second", 30)
    with pytest.raises(Cancelled), supervised_by(cancelled):
        budget.grant("third", 1)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(budget.grant, "third", 70)
        assert not waiting.done()
        budget.release("first")
        waiting.result(30)


@pytest.fixture(scope="module")
def frequent_word(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frequent")
    rng = np.random.default_rng(0)
    count = 8000
    vectors = rng.normal(size=(count, 256)) + 2 * rng.integers(2, size=(count, 1))
    columns = {
        "text": [f"[the] {n}" for n in range(count)],
        "word": ["the"] * count,
        "grouping": ["a", "b"] * (count // 2),
        "vector": list(vectors.astype(np.float32)),
    }
    pq.write_table(pa.table(columns), folder / "usages.parquet")
    store = Store.create(folder / "store", model="none", progress=False)
    store.index(folder / "usages.parquet")
    return store.view()


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("explain", {"senses": 2}),
        ("timeline", {"metric": "euclidean"}),
        ("change", BETWEEN | {"metric": "euclidean", "test": True, "examples": 1}),
    ],
)
def test_a_frequent_word_takes_no_more_memory_than_it_claims(frequent_word, path, query, options):
    getattr(Store.open(path).view(), query)("w1", **options)  # imports are no part of a claim
    ask = partial(getattr(frequent_word, query), "the", **options)
    claims = []
    tracemalloc.start()
    try:
        with supervised(threading.Event(), claims.append):
            ask()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert max(claims) / 3 < peak < max(claims)
