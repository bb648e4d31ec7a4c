"""A compressed store of contextual word embeddings: neighbours, senses and semantic change."""

from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.compress.methods import ICA, PCA, SWT, RandomProjection
from polyseme.errors import PolysemeError

__all__ = ["ICA", "PCA", "SWT", "PolysemeError", "RandomProjection", "Store", "View"]
