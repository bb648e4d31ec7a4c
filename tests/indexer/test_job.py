import os
import threading
from collections import Counter

import numpy as np
import pytest
from archives import checksum_store
from distributed import Client, LocalCluster
from support import corpus, exported, files_of, usage, write_jsonl

from polyseme.encoder import hardware
from polyseme.encoder.transformer import encoder as transformer
from polyseme.errors import InputError
from polyseme.indexer import encoding, tasks
from polyseme.readers.prose import sentences
from polyseme.store.writer import Writer


@pytest.fixture
def usages(tmp_path):
    return write_jsonl(tmp_path / "usages.jsonl", corpus())


@pytest.fixture
def diary(tmp_path):
    folder = tmp_path / "diary"
    folder.mkdir()
    for year in (1850, 1950):
        lines = (f"The bank of river {n} was near our banks in {year}." for n in range(10))
        (folder / f"{year}.txt").write_text(" ".join(lines))
    return folder


def assert_same_store(first, second):
    rows, vectors = exported(first)
    other_rows, other_vectors = exported(second)
    assert rows == other_rows
    np.testing.assert_allclose(vectors, other_vectors, rtol=2e-3, atol=1e-5)
    assert first.info().segments == second.info().segments > 1


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_do_not_change_the_store(shared_store, empty_store, usages, small_units, workers):
    environment = dict(os.environ)
    assert empty_store.index(usages, workers=workers).added == 84
    assert_same_store(empty_store, shared_store)
    assert dict(os.environ) == environment


def test_an_existing_cluster_encodes_on_the_cores_of_its_job(
    shared_store, empty_store, usages, small_units, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("MKL_NUM_THREADS", "1")  # as Dask's nanny sets it
    dashboard = {"dashboard_address": "127.0.0.1:0"}
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": dashboard}
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        empty_store.index(usages, scheduler=cluster.scheduler_address)
        with Client(cluster, set_as_default=False) as client:
            assert client.submit(hardware.count_threads).result() == 2
    assert_same_store(empty_store, shared_store)


def test_the_model_is_said_to_load_once(empty_store, diary, capsys):
    empty_store.index(diary, text_only=True)
    for word in ("bank", "river"):
        assert empty_store.encode_words([word]).added
    assert capsys.readouterr().err.count("Loading") == 1


def test_several_local_threads(shared_store, empty_store, usages, small_units, monkeypatch):
    load_encoder = tasks.load_encoder
    setups = set()

    def note_and_load(spec, device, number, quiet):
        assert threading.current_thread() is not threading.main_thread()
        setups.add((number, hardware.count_threads()))
        return load_encoder(spec, device, number, quiet=quiet)

    monkeypatch.setattr(tasks, "load_encoder", note_and_load)
    monkeypatch.setattr(encoding, "_CORES_PER_UNIT", 1)
    monkeypatch.setattr(encoding, "count_cores", lambda: 2)
    empty_store.index(usages)
    assert_same_store(empty_store, shared_store)
    assert setups == {(0, 1), (1, 1)}


def test_an_interrupted_job_resumes(shared_store, empty_store, usages, small_units, monkeypatch):
    commit = Writer.commit

    def commit_twice(writer, **changes):
        if len(writer.manifest.segments) == 2:
            raise KeyboardInterrupt
        commit(writer, **changes)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Writer, "commit", commit_twice)
        empty_store.index(usages)
    assert empty_store.info().usages == 40
    assert len(list((empty_store.path / "vectors").iterdir())) == 2
    assert empty_store.index(usages).added == 44
    assert_same_store(empty_store, shared_store)


def test_the_same_input_adds_nothing_even_when_moved(archive, checksums, diary):
    archive.index(diary, targets=["bank"])
    before = files_of(archive.path)
    checksums.take()
    assert archive.index(diary, targets=["bank"]).added == 0
    assert files_of(archive.path) == before
    moved = diary.rename(diary.with_name("moved"))
    (moved / "1850.txt").rename(moved / "diary_1850.txt")
    assert archive.index(moved, targets=["bank"]).added == 0
    assert archive.index(moved, targets=["bank"], corpus="main").added == 0
    assert not checksums.take()
    (moved / "1950.txt").write_text("Another bank.")
    with pytest.raises(InputError, match="Changed since"):
        archive.index(moved, targets=["bank"], corpus="main")


def test_more_targets_add_only_what_is_missing(archive, diary):
    assert archive.index(diary, targets=["bank"]).added == 20
    assert archive.index(diary, targets=["bank: banks", "river"]).added == 40
    assert archive.index(diary, targets=["river"]).added == 0
    rows, _ = exported(archive)
    assert Counter(row["word"] for row in rows) == {"bank": 40, "river": 20}
    assert len({row["id"] for row in rows}) == 60


def test_the_cap_is_seeded_and_holds_for_each_year(checksums, tmp_path, diary):
    def sample(name, caps, seed):
        store = checksum_store(tmp_path / name)
        for cap in caps:
            store.index(diary, targets=["bank", "river"], max_per_word=cap, seed=seed)
        rows, _ = exported(store)
        assert list(Counter((row["word"], row["date"]) for row in rows).values()) == [3] * 4
        return {row["id"] for row in rows}

    assert sample("a", [3], seed=0) == sample("b", [1, 3, 2], seed=0) != sample("c", [3], seed=1)


def test_the_cap_holds_for_each_grouping_across_files(archive, tmp_path):
    rows = corpus()
    for name, part in (("a.jsonl", rows[::2]), ("b.jsonl", rows[1::2])):
        archive.index(write_jsonl(tmp_path / name, part), max_per_word=4)
    assert archive.info().groupings == {"new": 16, "old": 16}


def test_an_id_is_unique_in_its_corpus(store, tmp_path):
    rows = [usage("a [bank]", id="river-0"), usage("a [cat]", id="x"), usage("a [dog]", id="x")]
    path = write_jsonl(tmp_path / "more.jsonl", [*rows, corpus()[1]])
    result = store.index(path)
    assert (result.added, result.skipped, len(result.skip_reasons)) == (1, 2, 2)
    assert store.index(path, corpus="other").added == 3
    with pytest.raises(InputError, match="main, other"):
        store.view().neighbors(id="river-0")
    assert len(store.view().neighbors(id="river-0", corpus="other")) == 10


def test_a_changed_source_is_refused(archive, diary):
    archive.index(diary, targets=["bank"])
    before = files_of(archive.path)
    (diary / "1850.txt").write_text("Another bank.")
    with pytest.raises(InputError, match=r"Changed since.*1850\.txt"):
        archive.index(diary, targets=["bank"])
    assert files_of(archive.path) == before


def test_one_named_file_that_is_unreadable_leaves_the_store_unchanged(store, diary):
    before = files_of(store.path)
    (diary / "z.parquet").write_text("broken")
    with pytest.raises(InputError, match=r"z\.parquet"):
        store.index(diary / "1850.txt", diary / "z.parquet")
    assert files_of(store.path) == before


def test_a_file_that_gave_nothing_can_be_mended(archive, tmp_path):
    path = write_jsonl(tmp_path / "u.jsonl", [{"text": "a bank", "start": 9, "end": 12}])
    with pytest.raises(InputError, match="every usage was skipped"):
        archive.index(path)
    assert archive.index(write_jsonl(path, [usage("a [bank]")])).added == 1


def test_the_estimate_is_timed_with_a_batch_for_each_core(empty_store, tmp_path, monkeypatch):
    batches = []

    def stop_and_count(encoder, windows):
        batches.extend(transformer.batch_by_length(windows, transformer._PIECES_PER_INT8_BATCH))
        raise KeyboardInterrupt

    monkeypatch.setattr(transformer.TransformerEncoder, "_run_all", stop_and_count)
    monkeypatch.setattr(hardware, "count_threads", lambda: 4)
    lines = (f"The bank of river {n} was near our other banks in the spring." for n in range(6000))
    (tmp_path / "long.txt").write_text(" ".join(lines))
    with pytest.raises(KeyboardInterrupt):
        empty_store.index(tmp_path / "long.txt")
    assert 4 <= len(batches) <= 6


def test_absent_targets_are_named(archive, diary, caplog):
    archive.index(diary, targets=["bank", "zeppelin"])
    assert "never occur: zeppelin" in caplog.text


def test_other_sentence_boundaries_add_nothing(archive, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("One bank.  Two banks。Three\n\nbanks.", encoding="utf-8")
    assert archive.index(tmp_path / "a.txt").added == 6
    monkeypatch.setattr(sentences, "_split", lambda whole, language: [whole])
    result = archive.index(tmp_path / "a.txt", language="de")
    assert (result.added, result.skipped) == (0, 0)


def test_an_export_and_its_source_are_the_same_usages(store, empty_store, diary, tmp_path):
    store.index(diary, targets=["river"])
    store.view().export(tmp_path / "out.parquet")
    empty_store.index(tmp_path / "out.parquet")
    assert empty_store.index(diary, targets=["river"]).added == 0
