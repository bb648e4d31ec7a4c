import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import skew
from sklearn.decomposition import PCA as ReferencePCA
from sklearn.decomposition import FastICA
from support import exported, usage, write_jsonl

from polyseme import ICA, PCA, RandomProjection
from polyseme.compress import linear
from polyseme.compress.methods import METHODS
from polyseme.compress.views import FITS


def test_every_named_method_has_a_fit():
    assert set(FITS) == set(METHODS.values())


def test_ica_unmixes_rank_deficient_data_by_falling_skewness():
    rng = np.random.default_rng(0)
    sources = np.stack([rng.gamma(shape, size=6000) for shape in (0.3, 1, 4)], axis=1)
    mixed = ((sources * [1, -1, 1]) @ rng.normal(size=(3, 8)) + 5).astype(np.float32)
    fitted = linear.independent_axes(mixed, seed=0)
    found = (mixed - fitted.mean) @ fitted.matrix
    assert fitted.converged
    assert found.shape == (6000, 3)
    assert np.diag(np.corrcoef(found.T, sources.T)[:3, 3:]).min() > 0.99


def test_an_ica_view_is_white_skewed_and_seeded(store):
    first, wider, other = (
        exported(store, store.compress(method).name)[1]
        for method in (ICA(axes=6), ICA(axes=9), ICA(axes=6, seed=1))
    )
    np.testing.assert_allclose(np.cov(first.T), np.eye(6), atol=0.01)
    assert (np.diff([*skew(wider), 0]) < 0.01).all()
    np.testing.assert_allclose(first, wider[:, :6], atol=0.01)
    assert not np.allclose(first, other, atol=0.01)


def test_ica_reports_that_it_did_not_converge(store, monkeypatch, caplog):
    monkeypatch.setattr(linear, "ITERATIONS", 2)
    store.compress(ICA(axes=3))
    assert "did not converge" in caplog.text


def test_whitened_pca_is_scikit_learns(store):
    small = exported(store, store.compress(PCA(axes=5, whiten=True)).name)[1]
    expected = ReferencePCA(5, whiten=True, svd_solver="full").fit_transform(exported(store)[1])
    np.testing.assert_allclose(small, expected, rtol=1e-3, atol=1e-3)


def test_a_random_projection_keeps_distances(store):
    full = pdist(exported(store)[1])
    whole, half = (
        pdist(exported(store, store.compress(RandomProjection(percent=size)).name)[1])
        for size in (100, 50)
    )
    np.testing.assert_allclose(whole, full, rtol=2e-3)
    np.testing.assert_allclose(half, full, rtol=0.25)


@pytest.mark.parametrize("method", [PCA, ICA, RandomProjection])
def test_int8_is_half_the_size_and_within_half_a_step(store, method):
    exact, small = (store.compress(method(axes=10, dtype=dtype)) for dtype in ("float16", "int8"))
    assert (exact.info().bytes_per_vector, small.info().bytes_per_vector) == (20, 10)
    _, expected = exported(store, exact.name)
    _, found = exported(store, small.name)
    reach = np.maximum(np.abs(expected - expected.mean(0)).max(0), 4 * expected.std(0))
    assert (np.abs(found - expected) <= 0.6 * reach / 127).all()


def test_an_append_extends_an_int8_view(store, tmp_path):
    view = store.compress(PCA(axes=10, dtype="int8"))
    store.index(write_jsonl(tmp_path / "u.jsonl", [usage("Fly a [kite].", id="k")]))
    (found,) = view.neighbors("Fly a [kite].", k=1)
    assert (found.id, found.distance) == ("k", pytest.approx(0, abs=1e-3))


def test_all_axes_of_a_normalised_layer(empty_store, tmp_path, caplog):
    """LayerNorm leaves one axis without variance, which must not make 100% an error."""
    words = [f"{a}{b}{c}" for a in "bdfglmprst" for b in "aeiou" for c in "bdgmnprstx"]
    (tmp_path / "a.txt").write_text(". ".join(" ".join(words[n::50]).title() for n in range(50)))
    empty_store.index(tmp_path / "a.txt")
    for _ in range(2):
        assert 376 < empty_store.compress(PCA(percent=100, whiten=True)).info().axes < 384
    assert "so the view has those" in caplog.text


def test_ica_falls_back_to_float64_when_float32_breaks_down(monkeypatch):
    fit = FastICA.fit

    def overflowing(self, data):
        return fit(self, data * np.inf if data.dtype == np.float32 else data)

    monkeypatch.setattr(FastICA, "fit", overflowing)
    data = np.random.default_rng(0).gamma(1, size=(500, 3)).astype(np.float32)
    fitted = linear.independent_axes(data, seed=0)
    np.testing.assert_allclose(
        np.cov(((data - fitted.mean) @ fitted.matrix).T), np.eye(3), atol=1e-6
    )
