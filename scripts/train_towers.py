"""Train the bundled definition towers again, against the bundled sense axes."""

import argparse
from pathlib import Path

import numpy as np
import torch

from polyseme import Store
from polyseme.compress.sense_axes import TOWERS_FOLDER, bundled_axes
from polyseme.encoder.models.shipped import ENGLISH_MODEL, MULTILINGUAL_MODEL
from polyseme.readers.dictionaries.wordnet import find_wordnet
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL, read_manifest
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.train.examples import FrozenEncoder, Label, definition_encoder, take_inventory
from polyseme.train.fitting import Objectives, TellSenses, fit_heads
from polyseme.train.network import TowerHead
from polyseme.types import Target

# Each store's name, its model, and a language that chooses the model that reads definitions.
TOWERS = [("semcor", ENGLISH_MODEL, "en"), ("semcor_xlmr", MULTILINGUAL_MODEL, "de")]
STEPS = 2500
SEED = 0


def train_tower(store, wordnet, language):
    """Fit a tower to the store's labelled usages, as they lie in the bundled axes."""
    snapshot = Snapshot(store.path, read_manifest(store.path))
    axes = bundled_axes(snapshot.manifest.encoder)
    rows = np.arange(len(snapshot))
    usages = np.concatenate([axes.project(block) for block in VectorSpace(snapshot, FULL).blocks()])
    labels = [
        Label(usage.word, None, usage.sense) if usage.sense else None
        for usage in snapshot.usages(rows)
    ]
    inventory = take_inventory(labels, wordnet)

    progress = Progress(shown=True)
    reader = definition_encoder(language)
    definitions, _ = FrozenEncoder(store.path, "cpu", progress).encode(
        "Encoding the definitions", reader, list(map(Target.whole, inventory.definitions))
    )
    torch.manual_seed(SEED)
    head = TowerHead(definitions, len(axes))
    objectives = Objectives([TellSenses(inventory, head, np.ones(len(rows), np.bool_))])
    fit_heads(
        torch.nn.Identity(),
        objectives,
        usages,
        rows[:, None],
        device="cpu",
        seed=SEED,
        progress=progress,
        steps=STEPS,
    )
    return head.as_tower(reader)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("semcor", type=Path, help="the folder of SemCor 3.0")
    parser.add_argument("wordnet", type=Path, help="the folder of WordNet 3.0")
    parser.add_argument("stores", type=Path, help="where the encoded stores are kept")
    args = parser.parse_args()
    for name, model, language in TOWERS:
        store = Store.create(args.stores / name, model=model, exist_ok=True)
        store.index(args.semcor)
        tower = train_tower(store, find_wordnet(args.wordnet), language)
        tower.save(TOWERS_FOLDER / f"{Path(model).name}.npz")


if __name__ == "__main__":
    main()
