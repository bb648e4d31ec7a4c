from functools import reduce

import numpy as np
import pytest
from sklearn.decomposition import PCA as ReferencePCA
from support import exported, usage, write_jsonl

from polyseme import PCA, PolysemeError
from polyseme.compress.fitting import Moments, PrincipalAxes
from polyseme.compress.methods import axes_kept


def test_a_view_is_scikit_learns_pca(shared_store):
    _, full = exported(shared_store)
    _, small = exported(shared_store, "small")
    reference = ReferencePCA(12, svd_solver="full").fit(full)
    np.testing.assert_allclose(small, reference.transform(full), rtol=1e-3, atol=1e-4)
    kept = shared_store.view("small").info().variance_kept
    assert kept == pytest.approx(reference.explained_variance_ratio_.sum())


def test_streaming_is_exact_far_from_the_origin():
    data = np.random.default_rng(0).normal(size=(500, 8)) * np.arange(1, 9) + 200
    data = data.astype(np.float32)
    blocks = [Moments.of(block) for block in np.split(data, [1, 40, 333])]
    found = PrincipalAxes.of(reduce(Moments.merge, blocks))
    reference = ReferencePCA(svd_solver="full").fit(data.astype(np.float64))
    np.testing.assert_allclose(found.variances, reference.explained_variance_, rtol=1e-10)
    np.testing.assert_allclose(found.directions.T, reference.components_, atol=1e-9)


def test_an_append_extends_a_view_with_its_frozen_transform(store, tmp_path):
    reference = ReferencePCA(12, svd_solver="full").fit(exported(store)[1])
    store.index(write_jsonl(tmp_path / "u.jsonl", [usage("Fly a [kite]."), usage("[Run]!")]))
    _, full = exported(store)
    _, small = exported(store, "small")
    assert len(small) == 86
    np.testing.assert_allclose(small, reference.transform(full), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("percent", "full", "axes"), [(10, 768, 76), (5, 768, 38), (29, 100, 29)])
def test_a_percent_rounds_down(percent, full, axes):
    assert axes_kept(PCA(percent=percent), full) == axes


def test_the_first_view_is_the_default_until_another_is_set(store):
    assert store.compress(PCA(percent=1)).name == "pca3"
    assert store.view().name == "small"
    store.set_default_view("pca3")
    assert store.view().name == "pca3"


def test_a_name_is_reused_only_for_the_same_settings(store):
    store.compress(PCA(axes=12), name="small")
    assert [view.name for view in store.info().views] == ["full", "small"]
    for name in ("small", "full"):
        with pytest.raises(PolysemeError, match="other settings"):
            store.compress(PCA(axes=3), name=name)


def test_too_few_distinct_vectors(empty_store, tmp_path):
    empty_store.index(write_jsonl(tmp_path / "u.jsonl", [usage("a [bank]")] * 5))
    with pytest.raises(PolysemeError, match="all the same"):
        empty_store.compress(PCA(axes=2))
