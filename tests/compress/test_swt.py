import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, pdist
from support import corpus, exported, files_of, usage, write_jsonl

from polyseme import SWT, PolysemeError
from polyseme.compress import swt
from polyseme.store.space import VectorSpace


def units(count, seed=0):
    """Twenty axes that the usages share, and four of loud noise."""
    rng = np.random.default_rng(seed)
    vectors = np.hstack([rng.normal(1, 0.3, (count, 20)), rng.normal(0, 2, (count, 4))])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def padded(vectors):
    return np.vstack([vectors, np.zeros((3, vectors.shape[1]), np.float32)])[None]


def masks_of(store, view):
    return VectorSpace(store._handle.snapshot(), view.name).masks


def test_the_sum_of_cosines_is_the_sum_over_pairs():
    vectors = units(9)
    mask = (np.arange(24) % 5 > 0).astype(np.float32)
    found = swt._cosine_sums(padded(vectors), padded(vectors) ** 2, mask[None])
    assert found[0] == pytest.approx(2 * (1 - pdist(vectors * mask, "cosine")).sum(), rel=1e-5)


def test_the_direct_solver_is_the_derivative():
    scale = torch.ones(24, requires_grad=True)
    scaled = torch.nn.functional.normalize(torch.tensor(units(9)) * scale)
    ((scaled @ scaled.T).sum() / (9 * 8)).backward()
    np.testing.assert_allclose(swt.solve_directly(padded(units(9)))[0], scale.grad, atol=1e-6)


def test_the_trainer_finds_the_noise_whatever_is_trained_beside_it():
    alone = swt.train(units(30)[None], 0, swt.Schedule())[0]
    together = swt.train(np.vstack([padded(units(30)), units(33, 1)[None]]), 0, swt.Schedule())[0]
    assert set(np.argsort(alone)[:4]) == {20, 21, 22, 23}
    np.testing.assert_allclose(together, alone, atol=1e-3)
    assert not np.allclose(swt.train(units(30)[None], 1, swt.Schedule())[0], alone, atol=1e-3)


@pytest.mark.parametrize("solver", ["paper", "direct"])
def test_masks_raise_the_cosine_and_copy_no_vectors(store, solver):
    store.label({"food-0": "rare"})
    vectors_before = files_of(store.path / "vectors")
    view = store.compress(SWT(percent=95, solver=solver))
    masks = masks_of(store, view)
    rows, vectors = exported(store)
    assert files_of(store.path / "vectors") == vectors_before
    assert (view.info().axes, view.info().bytes_per_vector) == (364, 768 + 7 * 48 // 84)
    assert masks.of([("bread", "rare")]).all()
    for (_, sense), kept in zip(masks.senses, masks.kept, strict=True):
        of_sense = vectors[[row["sense"] == sense for row in rows]]
        assert pdist(of_sense * kept, "cosine").mean() < pdist(of_sense, "cosine").mean()


def test_masks_by_threshold(store):
    masks = masks_of(store, store.compress(SWT(threshold=0, solver="direct")))
    rows, vectors = exported(store)
    of_sense = vectors[[row["sense"] == "food" for row in rows]]
    weights = swt.solve_directly(
        (of_sense / np.linalg.norm(of_sense, axis=1, keepdims=True))[None]
    )[0]
    clear = np.abs(weights) > 1e-7
    np.testing.assert_array_equal(masks.of([("bread", "food")])[0][clear], weights[clear] > 0)


@pytest.mark.parametrize("classifier", ["word", "sense"])
@pytest.mark.parametrize("masked", [False, True])
def test_classifiers_match_brute_force(store, tmp_path, classifier, masked):
    rng = np.random.default_rng(0)
    queries = corpus()[::3]
    store.label({row["id"]: f"s{rng.integers(3)}" for row in corpus()})
    store.label({row["id"]: None for row in queries})
    view = store.compress(SWT(percent=70, solver="direct")) if masked else store.view("full")
    masks = masks_of(store, view)
    rows, vectors = exported(store)
    expected = []
    for query in queries:
        vector = vectors[[row["id"] for row in rows].index(query["id"])]
        labelled = [
            n for n, row in enumerate(rows) if row["word"] == query["word"] and row["sense"]
        ]
        base = vectors[labelled]
        senses = np.array([rows[n]["sense"] for n in labelled])
        k = 5
        if classifier == "sense":
            base = np.array([base[senses == sense].mean(0) for sense in np.unique(senses)])
            senses = np.unique(senses)
            k = 1
        kept = masks.of([(query["word"], s) for s in senses]) if masked else np.ones_like(base)
        tries = cdist(vector * kept, base * kept, "cosine")
        votes = list(senses[np.argsort(min(tries, key=lambda d: np.sort(d)[:k].sum()))[:k]])
        expected.append(max(votes, key=votes.count))
    found = view.disambiguate(
        input=write_jsonl(tmp_path / "q.jsonl", queries), classifier=classifier
    )
    assert [row.sense for row in found] == expected


def test_a_view_of_masks_follows_appends_and_names_a_view_for_other_queries(store, tmp_path):
    view = store.compress(SWT(percent=95, solver="direct"))
    store.index(write_jsonl(tmp_path / "u.jsonl", [usage("Fly a [kite].", sense="toy")]))
    assert view.disambiguate("My [kite] flew.")[0].sense == "toy"
    for query in (
        lambda: view.neighbors(id="food-0"),
        lambda: view.change(between=("old", "new")),
        lambda: view.export(tmp_path / "out.parquet"),
    ):
        with pytest.raises(PolysemeError, match="`view`: full, small"):
            query()


def test_masks_need_labels(empty_store):
    with pytest.raises(PolysemeError, match="need labelled usages"):
        empty_store.compress(SWT(percent=95))


def test_a_threshold_that_masks_most_axes_gets_a_warning(store, caplog):
    store.compress(SWT(threshold=0.5, solver="direct"), name="masks")
    assert "masks most axes" in caplog.text
    with pytest.raises(PolysemeError, match="other settings"):
        store.compress(SWT(threshold=0, solver="direct"), name="masks")
