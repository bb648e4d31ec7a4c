import json
import random
import shutil

import pytest
from click.testing import CliRunner
from support import contents, synthetic_store, write_jsonl

from polyseme import ICA, PCA, SWT, PolysemeError, Store
from polyseme.cli import main
from polyseme.query import indices
from polyseme.store.manifest import read_manifest


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Two segments, with every kind of file."""
    monkeypatch.setattr(indices, "FEWEST_FOR_IVF", 50)
    store = synthetic_store(tmp_path, files=2, rows=60, axes=8)
    store.compress(PCA(axes=4, dtype="int8"), name="small").neighbors(id="0.1")
    store.compress(ICA(axes=2))
    store.remove_view("ica2")
    store.compress(SWT(percent=75, solver="direct"), name="masks")
    return store


def files(store):
    used = [part.path for part in store._handle.snapshot().manifest.parts()]
    found = (path for path in sorted(store.path.rglob("*")) if path.is_file())
    return [
        p
        for p in found
        if p.relative_to(store.path).as_posix().startswith((*used, "cache", "manifest"))
    ]


def damages(content, rng, flips):
    yield from (None, content[:-1], b"")
    for _ in range(flips):
        flipped = bytearray(content)
        flipped[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        yield bytes(flipped)


def answers(path):
    view = Store.open(path, progress=False).view()
    return view.neighbors(id=["0.1", "1.1"], rerank=True), view.change(
        between=("a", "b"), min_count=2
    )


def test_any_damage_is_found_and_never_answers(store):
    expected, rng = answers(store.path), random.Random(0)
    assert {".faiss", ".npz", ".parquet", ".json", ""} == {path.suffix for path in files(store)}
    for path in files(store):
        content = path.read_bytes()
        for damaged in damages(content, rng, flips=3):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            if damaged is not None or path.parent.name != "cache":
                try:
                    (row,) = store.verify()
                    assert path.is_relative_to(store.path / row.path)
                    assert "--repair" in row.remedy
                except PolysemeError as error:
                    assert path.name == "manifest.json" in str(error)
            try:
                assert answers(store.path) == expected
            except PolysemeError as error:
                assert "damaged" in str(error) or path.name == "manifest.json"
            path.write_bytes(content)
    assert store.verify().ok


@pytest.mark.parametrize("kind", ["small", "full", "texts", "transform", "volume", "index"])
def test_the_remedy_brings_everything_back(store, tmp_path, kind):
    expected, manifest = contents(store), store._handle.snapshot().manifest
    segment = manifest.segments[0]
    parts = {**segment.vectors, "texts": segment.texts, "volume": manifest.volumes[0].usages}
    parts["transform"] = manifest.view("small").transform
    path = (
        store.path / parts[kind].path if kind in parts else next(store.path.glob("cache/*.faiss"))
    )
    shutil.rmtree(path) if path.is_dir() else path.write_bytes(b"damaged")

    def run(*options):
        return CliRunner().invoke(main, ["verify", str(store.path), *options])

    found, drops = run("--json"), kind in ("full", "texts")
    assert (found.exit_code, json.loads(found.stdout)["rows"][0]["usages"]) == (1, 60 * drops)
    assert run("--repair").exit_code == drops  # it asks first
    assert "are whole" in run("--repair", "--yes").stdout
    added = [store.index(tmp_path / f"{n}.jsonl", corpus=f"corpus{n}").added for n in (0, 1)]
    assert added == [60 * drops, 0]
    if kind == "transform":
        store.compress(PCA(axes=4, dtype="int8"), name="small")
    assert contents(store) == expected


@pytest.fixture
def with_text(empty_store, tmp_path, monkeypatch):
    """A store whose documents run across volumes, with one word encoded, a label and a table."""
    monkeypatch.setattr("polyseme.indexer.drafts.VOLUME_BYTES", 100)
    (folder := tmp_path / "in").mkdir()
    (folder / "1850.txt").write_text(
        "Rain fell. The bank gave way. We ran. Then it rained. No end."
    )
    (folder / "1950.txt").write_text("A bank lent money. Gold rose. The river bank held.")
    (tmp_path / "table.csv").write_text("file,date,genre\n1850.txt,1851,diary\n")
    empty_store.index(folder, targets=["bank"], metadata=tmp_path / "table.csv")
    empty_store.label({empty_store.view().usages("bank")[0].id: "shore"})
    assert len(read_manifest(empty_store.path).volumes) > 1
    return empty_store


def answers_from_text(path):
    view = Store.open(path, progress=False).view()
    words = ("bank", "gold", "river bank")
    return [view.usages(word, context=1) for word in words], view.words(within="genre=diary")


def test_damaged_text_is_found_and_never_answers(with_text):
    expected = answers_from_text(with_text.path)
    rng = random.Random(0)
    for part in read_manifest(with_text.path).text_parts():
        path = with_text.path / part.path
        content = path.read_bytes()
        for damaged in damages(content, rng, flips=8):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            assert [row.path for row in with_text.verify()] == [part.path]
            try:
                assert answers_from_text(with_text.path) == expected
            except PolysemeError as error:
                assert "damaged" in str(error)
        path.write_bytes(content)


@pytest.mark.parametrize("kind", ["sentences", "texts", "passages"])
@pytest.mark.parametrize("number", [0, 1])
def test_a_lost_volume_costs_no_vector_and_its_files_bring_it_back(
    with_text, tmp_path, kind, number
):
    vectors = contents(with_text)
    expected = answers_from_text(with_text.path)
    volume = read_manifest(with_text.path).volumes[number]
    (with_text.path / getattr(volume, kind).path).write_bytes(b"damaged")
    with_text.repair()
    assert with_text.verify().ok
    assert contents(with_text) == vectors
    assert with_text.view().usages("bank").total == 3

    result = with_text.index(tmp_path / "in", targets=["bank"], metadata=tmp_path / "table.csv")
    assert (result.added, result.replaced, with_text.info().incomplete) == (0, 0, 0)
    assert contents(with_text) == vectors
    assert answers_from_text(with_text.path) == expected


def test_a_lost_segment_is_encoded_again_without_the_files(with_text, tmp_path):
    expected = contents(with_text)
    shutil.rmtree(tmp_path / "in")
    shutil.rmtree(next(with_text.path.glob("vectors/*")))
    folder = with_text.repair().set_aside
    assert with_text.encode_words("bank").added == 3
    assert (
        main(["label", str(with_text.path), f"{folder}/labels.csv"], standalone_mode=False) is None
    )
    assert contents(with_text) == expected


@pytest.mark.parametrize(
    "texts", [["The bank fell. Go.", "A bank."], ["The [bank] fell.", "The bank [fell].", "[Go]."]]
)
def test_the_rows_of_a_table_are_known_again_without_their_passages(empty_store, tmp_path, texts):
    path = write_jsonl(tmp_path / "u.jsonl", [{"text": text} for text in texts])
    empty_store.index(path, targets=["bank", "fell"])
    expected = contents(empty_store), empty_store.view().words()
    (empty_store.path / read_manifest(empty_store.path).volumes[0].passages.path).unlink()
    empty_store.repair()
    assert empty_store.index(path, targets=["bank", "fell"]).added == 0
    assert (contents(empty_store), empty_store.view().words()) == expected
