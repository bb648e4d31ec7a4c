"""Train the shipped models again. It needs a C++ compiler, and the same command resumes it."""

import argparse
from pathlib import Path

import torch

from polyseme.runtime import collect_garbage_seldom
from polyseme.runtime.progress import Progress
from shipped.material import Material
from shipped.publishing import publish
from shipped.recipes import RECIPES, TRIALS
from shipped.training import Trainer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder (see docs/methods/results.md)")
    parser.add_argument("work", type=Path, help="for checkpoints, and the models in `models`")
    shipped = [name for name in RECIPES if name not in TRIALS]
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=shipped)
    parser.add_argument("--trials", dest="only", action="store_const", const=TRIALS)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)  # tiny gradients would be slow
    collect_garbage_seldom()  # the examples are millions of objects

    trainer = Trainer(Material(args.data, args.work), Progress(shown=True))
    for name in args.only:
        model = trainer.tuned(name) if name in TRIALS else trainer.trained(name)
        scores = trainer.scores(name, model)
        print(f"{name}:", ", ".join(f"{task} {score:.3f}" for task, score in scores.items()))
        folder = args.work / "models" / name
        if name not in TRIALS and not folder.exists():
            print(f"{folder} has the revision {publish(model, folder)}")


if __name__ == "__main__":
    main()
