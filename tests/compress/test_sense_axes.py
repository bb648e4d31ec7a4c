import json

import numpy as np
import pytest
import scipy.linalg
from click.testing import CliRunner
from support import MODEL, corpus, exported, files_of, pairs, write_jsonl, write_xlwic

from polyseme import PCA, SWT, PolysemeError, SenseAxes, Store
from polyseme.cli import main
from polyseme.compress import sense_axes
from polyseme.encoder.models.shipped import ENGLISH_MODEL, MULTILINGUAL_MODEL
from polyseme.encoder.spec import Choices, new_spec
from polyseme.store.axes import Axes

TINY = SenseAxes(axes=3, dtype="int8")  # three words of the corpus have two senses


@pytest.fixture
def axes_file(store, tmp_path):
    store.compress(SenseAxes(axes=3), name="fitted").export_axes(tmp_path / "axes.npz")
    return tmp_path / "axes.npz"


@pytest.fixture
def bundled(axes_file, monkeypatch):
    monkeypatch.setattr(sense_axes, "AXES_FOLDER", axes_file.parent)


@pytest.fixture
def unlabelled(tmp_path):
    return write_jsonl(tmp_path / "plain.jsonl", [{**row, "sense": None} for row in corpus()])


def run(*words, **options):
    return CliRunner().invoke(main, [str(word) for word in words], **options)


def test_the_axes_solve_the_weighted_eigenproblem(store):
    store.label({f"river-{n}": None for n in range(5)} | {f"device-{n}": "toy" for n in range(3)})
    rows, vectors = exported(store)
    words, senses = (np.array([str(row[key]) for row in rows]) for key in ("word", "sense"))
    words, senses, vectors = (array[senses != "None"] for array in (words, senses, vectors))
    weights = np.empty(len(words))
    by_word = vectors.copy()
    by_sense = vectors.copy()
    for sense in set(senses):
        weights[senses == sense] = (senses == sense).sum() ** -0.5
        by_sense[senses == sense] -= vectors[senses == sense].mean(0)
    for word in set(words):
        of_word = words == word
        weights[of_word] *= of_word.sum() ** 0.75 / weights[of_word].sum()
        by_word[of_word] -= np.average(vectors[of_word], axis=0, weights=weights[of_word])
    within, total = (np.cov(x.T, aweights=weights, bias=True) for x in (by_sense, by_word))
    noise = within + np.trace(within) / 384 * np.eye(384)
    matrix = scipy.linalg.eigh(total - within, noise)[1][:, :-5:-1]

    store.compress(SenseAxes(axes=4)).export_axes(store.path.with_name("axes.npz"))
    axes = Axes.load(store.path.with_name("axes.npz"))
    np.testing.assert_allclose(np.abs(axes.matrix), np.abs(matrix), atol=1e-4)
    np.testing.assert_allclose(axes.mean, np.average(vectors, axis=0, weights=weights), atol=1e-5)
    spread = np.cov((vectors @ matrix).T, aweights=weights, bias=True).diagonal() ** 0.5
    np.testing.assert_allclose(axes.deviations, spread, rtol=1e-4)


@pytest.mark.parametrize("source", ["store", "labels of a store", "file", "bundled"])
def test_axes_travel_to_an_unlabelled_store(
    source, store, shared_store, empty_store, axes_file, bundled, unlabelled
):
    places = {"store": store.path, "labels of a store": shared_store.path, "file": axes_file}
    empty_store.index(unlabelled)
    empty_store.compress(SenseAxes(axes=2, axes_from=places.get(source)), name="taken")
    expected = exported(store, "fitted")[1][:, :2]
    ids = [[row["id"] for row in exported(each)[0]] for each in (store, empty_store)]
    order = [ids[0].index(name) for name in ids[1]]
    np.testing.assert_allclose(exported(empty_store, "taken")[1], expected[order], atol=0.02)
    assert "84 labelled usages" in empty_store.view("taken").info().fitted_on


def test_int8_steps_are_four_deviations_over_127(store, axes_file):
    view = store.compress(TINY)
    _, exact = exported(store, "fitted")
    _, stepped = exported(store, view.name)
    steps = 4 * Axes.load(axes_file).deviations / 127
    np.testing.assert_allclose(stepped / steps, np.rint(stepped / steps), atol=1e-3)
    assert (np.abs(stepped - exact) <= 0.6 * steps).all()
    assert (view.name, view.info().bytes_per_vector) == ("sense3-int8", 3)


def test_too_few_labels_fall_back_only_to_axes_that_suit(store, tmp_path, monkeypatch, caplog):
    with pytest.raises(PolysemeError, match="only 3 axes"):
        store.compress(SenseAxes(axes=4))
    store.compress(SenseAxes(axes=3)).export_axes(tmp_path / "axes.npz")
    monkeypatch.setattr(sense_axes, "AXES_FOLDER", tmp_path)
    store.label({row["id"]: None for row in corpus() if row["word"] != "bank"})
    assert store.compress(TINY).info().axes == 3
    assert "Using the bundled axes" in caplog.text
    with pytest.raises(PolysemeError, match="only 1 axis"):
        store.compress(SenseAxes(axes=3, axes_from="labels"))


@pytest.mark.parametrize("choices", [{"layers": 5}, {"layers": 6, "pooling": "marker"}])
def test_axes_of_another_encoder_are_refused_by_name(choices, store, axes_file, unlabelled):
    other = Store.create(axes_file.with_name("other"), model=MODEL, **choices)
    for source in (axes_file, store.path):
        with pytest.raises(PolysemeError, match=r"layer 6, and this store has .*(5|marker)"):
            other.index(unlabelled, small=SenseAxes(axes=2, axes_from=source))
    with pytest.raises(PolysemeError, match=r"no bundled .*MiniLM.*bert-base-uncased, layers 9-12"):
        other.compress(TINY)


def test_bad_axes_files_are_refused(store, axes_file):
    with pytest.raises(PolysemeError, match="has 3 axes, not 4"):
        store.compress(SenseAxes(axes=4, axes_from=axes_file))
    with pytest.raises(PolysemeError, match="no sense axes"):
        store.view("small").export_axes(axes_file)
    arrays = dict(np.load(axes_file))
    content = axes_file.read_bytes()
    for name, array in [
        ("mean", arrays["mean"][1:]),
        ("deviations", 0 * arrays["deviations"]),
        ("matrix", np.array([print], object)),
    ]:
        np.savez(axes_file, **{**arrays, name: array})
        with pytest.raises(PolysemeError, match="Can't read sense axes"):
            store.compress(SenseAxes(axes=2, axes_from=axes_file))
    axes_file.write_bytes(content[:-40])
    for path in (axes_file, axes_file.with_name("absent.npz")):
        with pytest.raises(PolysemeError, match="Can't read sense axes"):
            store.compress(SenseAxes(axes=2, axes_from=path))


@pytest.mark.parametrize("model", [ENGLISH_MODEL, MULTILINGUAL_MODEL])
def test_the_package_has_axes_for_each_untuned_encoder(model):
    encoder = new_spec("en", Choices(model))
    axes = sense_axes.given_axes(SenseAxes(axes=128), encoder, progress=None)
    assert axes.matrix.shape == (768, 128)
    assert "SemCor" in axes.fitted_on
    assert sum(path.stat().st_size for path in sense_axes.AXES_FOLDER.glob("*.npz")) < 1e6


def test_small_from_the_start_equals_compressing_later(empty_store, bundled, unlabelled, tmp_path):
    empty_store.index(unlabelled)
    later = empty_store.compress(TINY)
    words = ["index", tmp_path / "small", unlabelled, "--model", MODEL, "--layers", 6]
    words += ["--precision", "float32", "--small", "--axes", 3, "--json"]
    assert json.loads(run(*words).stdout)["added"] == 84
    assert json.loads(run(*words).stdout)["added"] == 0
    small = Store.open(tmp_path / "small")
    assert [view.name for view in small.info().views] == [later.name]
    assert len(list((small.path / "vectors").iterdir())) == small.info().segments
    np.testing.assert_array_equal(exported(small, None)[1], exported(empty_store, None)[1])
    sentence = "The [plane] took off."
    assert small.view().neighbors(sentence) == later.neighbors(sentence)

    assert "keeps other axes" in run(*words, "--axes", 2).stderr
    with pytest.raises(PolysemeError, match="has full vectors"):
        empty_store.index(unlabelled, small=TINY)


def test_a_failed_small_run_leaves_the_store_as_it_was(empty_store, bundled, tmp_path):
    (tmp_path / "none.txt").write_text("1 2 3")
    with pytest.raises(PolysemeError, match="Nothing was added"):
        empty_store.index(tmp_path / "none.txt", small=TINY)
    assert empty_store.info().default_view == "full"


def test_dropping_the_full_vectors_asks_first(store):
    before = files_of(store.path)
    size = store.view("full").info().bytes_on_disk
    assert run("remove", store.path, "--view", "full", input="n\n").exit_code == 1
    assert run("remove", store.path, "--view", "full", "--json").exit_code == 1
    assert files_of(store.path) == before
    done = run("remove", store.path, "--view", "full", "--yes", "--json")
    assert json.loads(done.stdout) == {"removed": "full", "bytes_freed": size}
    assert len(list((store.path / "vectors").iterdir())) == store.info().segments


def test_a_store_without_full_vectors_serves_or_says_why_not(store, tmp_path):
    data = write_xlwic(tmp_path / "pairs.txt", pairs())
    scores = [row.score for row in store.evaluate_wic(data, views=["small"]) if row.view == "small"]
    change = store.view().change(between=("old", "new"))
    store.remove_view("full")

    assert store.view().change(between=("old", "new")) == change
    result = store.evaluate_wic(data)
    assert [(row.score, row.difference) for row in result] == [(score, None) for score in scores]
    result.save_report(tmp_path / "report.html")
    (tmp_path / "more.txt").write_text("A new plane.")
    assert store.index(tmp_path / "more.txt").added == 3
    for call in (
        lambda: store.compress(PCA(axes=2)),
        lambda: store.view("full"),
        lambda: store.evaluate_fidelity(),
        lambda: store.evaluate_wic(data, views=["pca:2"]),
    ):
        with pytest.raises(PolysemeError, match="needs the full vectors"):
            call()
    with pytest.raises(PolysemeError, match="only vectors"):
        store.remove_view("small")


def test_full_vectors_stay_while_masks_read_them(store):
    masks = store.compress(SWT(percent=95, solver="direct"))
    store.set_default_view(masks.name)
    with pytest.raises(PolysemeError, match=f"Remove {masks.name} first"):
        store.remove_view("full")
    store.remove_view(masks.name)
    assert store.info().default_view == "small"


def test_the_sweep_scores_bundled_axes_as_compress_saves_them(store, bundled, tmp_path):
    saved = store.compress(SenseAxes(axes=3, dtype="int8", axes_from="bundled"))
    data = write_xlwic(tmp_path / "pairs.txt", pairs())
    _, first, second = store.evaluate_wic(data, views=[saved.name, "sense:3:int8"], metric="cosine")
    assert (first.score, first.bytes_per_vector) == (second.score, 3)
