"""Every long loop stops once its work is cancelled."""

import shutil
import threading

import faiss
import numpy as np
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
from polyseme.runtime.supervision import Cancelled, cancelled_by, checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace

BETWEEN = {"between": ("a", "b")}
# A query, a call that one of its loops repeats, and the repetition at which it is cancelled.
LOOPS = {
    "scan": (lambda view: view.change(**BETWEEN), VectorSpace, "vectors", 1),
    "intervals": (lambda view: view.change(**BETWEEN, test=True), GroupSums, "of_unions", 1),
    "lemmas": (lambda view: view.change(**BETWEEN, lemmatise=True), words, "lemma_as_written", 1),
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
    # A round reads one sense's lines, which are of four kinds.
    "examples": (lambda view: view.explain("w1", senses=9), Snapshot, "usages", 4),
    "concordance": (lambda view: view.usages("w1", sort="left"), Snapshot, "table", 2),
    "words": (lambda view: view.words(years=20), Subset, "holds", 3),
    "exact search": (lambda view: view.neighbors(id="0.1", exact=True), faiss, "knn", 1),
}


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
    with pytest.raises(Cancelled), cancelled_by(cancelled):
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

    with pytest.raises(Cancelled), cancelled_by(cancelled):
        list(IN_PROCESS.map(task, [0, 0.2]))
    assert sorted(ended) == [0, 0.2]


def test_a_started_index_build_is_finished_and_saved_without_its_request(
    path, tmp_path, monkeypatch
):
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 100)
    monkeypatch.setattr(indices, "_SHARD_BYTES", 1)  # one index for each of the three segments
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
    with pytest.raises(Cancelled), cancelled_by(cancelled):
        view.neighbors(id="0.1")
    assert len(list(copy.glob("cache/*.faiss"))) == 3
    assert view.neighbors(id="0.1") == Store.open(copy).view().neighbors(id="0.1")
    assert len(trained) == 3


def test_waiting_for_anothers_index_build_can_be_cancelled(path):
    cancelled = threading.Event()
    cancelled.set()
    with indices._building, pytest.raises(Cancelled), cancelled_by(cancelled):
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
        with pytest.raises(Cancelled), cancelled_by(cancelled):
            batcher.encode(Encoder(), [1, 2])
    assert batcher.encode(Encoder(), [3, 4]).vectors.tolist() == [3, 4]
    assert encoded == [1, 3, 4]
