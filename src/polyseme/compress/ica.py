"""Independent axes, by falling skewness."""

import warnings
from typing import NamedTuple

import numpy as np

from polyseme.compress.moments import Moments
from polyseme.compress.pca import PrincipalAxes
from polyseme.types import Doubles, Vectors

ITERATIONS = 200


class IndependentAxes(NamedTuple):
    mean: Doubles
    matrix: Doubles
    converged: bool


def fit_ica(sample: Vectors, seed: int) -> IndependentAxes:
    from scipy.stats import skew
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    # FastICA's own whitening blows up on axes without variance, and LayerNorm leaves one.
    principal = PrincipalAxes.of(Moments.of(sample))
    whitening = principal.whitening()
    white = ((sample - principal.mean) @ whitening).astype(np.float32)
    rotation, converged = np.eye(principal.rank), True
    if principal.rank > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            ica = FastICA(whiten=False, max_iter=ITERATIONS, random_state=seed % 2**32).fit(white)
        rotation, converged = ica.components_.T, ica.n_iter_ < ITERATIONS
    skewness = skew(white @ rotation)
    order = np.argsort(-np.abs(skewness), kind="stable")
    upright = rotation * np.where(skewness < 0, -1, 1)
    return IndependentAxes(principal.mean, whitening @ upright[:, order], converged)
