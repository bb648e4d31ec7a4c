"""Fit the bundled sense axes again, for both default encoders. Encodes SemCor twice."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from polyseme import SenseAxes, Store
from polyseme.compress.sense_axes import AXES_FOLDER
from polyseme.encoder.models.shipped import ENGLISH_MODEL, MULTILINGUAL_MODEL
from polyseme.store.axes import Axes

AXES = 128
MODELS = {"semcor": ENGLISH_MODEL, "semcor_xlmr": MULTILINGUAL_MODEL}


def refit(semcor, stores):
    """Fit each encoder's axes on SemCor, and save them in the package."""
    for name, model in MODELS.items():
        store = Store.create(stores / name, model=model, exist_ok=True)
        store.index(semcor)
        view = store.compress(SenseAxes(axes=AXES, axes_from="labels"), name="to-bundle")
        path = AXES_FOLDER / f"{Path(model).name}.npz"
        view.export_axes(path)
        store.remove_view(view.name)
        replace(Axes.load(path), fitted_on="SemCor (bundled axes)").save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("semcor", type=Path, help="the folder of SemCor 3.0")
    parser.add_argument("--stores", type=Path, help="keep the encoded stores here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        refit(args.semcor, args.stores or Path(folder))


if __name__ == "__main__":
    main()
