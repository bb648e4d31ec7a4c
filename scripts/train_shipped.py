"""Train the shipped models again. It needs a C++ compiler, and the same command resumes it."""

import argparse
from pathlib import Path

import torch

from polyseme.runtime import collect_garbage_seldom
from shipped.publishing import publish
from shipped.recipes import RECIPES
from shipped.training import Trainer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder (see docs/methods/results.md)")
    parser.add_argument("work", type=Path, help="for checkpoints, and the models in `models`")
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=list(RECIPES))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)  # tiny gradients would be slow
    collect_garbage_seldom()  # the examples are millions of objects

    trainer = Trainer(args.data, args.work)
    for name in args.only:
        folder = args.work / "models" / name
        if not folder.exists():
            revision = publish(trainer.trained(name), folder)
            print(f"{folder} has the revision {revision}")


if __name__ == "__main__":
    main()
