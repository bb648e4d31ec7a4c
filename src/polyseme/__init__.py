"""A compressed store of contextual word embeddings: neighbours, senses and semantic change."""

from polyseme.api.store import Store
from polyseme.api.training import train_encoder
from polyseme.api.upkeep import diagnose
from polyseme.api.view import View
from polyseme.compress.methods import ICA, PCA, SWT, RandomProjection, SenseAxes
from polyseme.errors import PolysemeError

__version__ = "0.1.0"  # The build reads the package's version from this line.

__all__ = [
    "ICA",
    "PCA",
    "SWT",
    "PolysemeError",
    "RandomProjection",
    "SenseAxes",
    "Store",
    "View",
    "diagnose",
    "train_encoder",
]
