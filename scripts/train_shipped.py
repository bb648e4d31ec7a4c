"""Train the shipped models again. It needs a C++ compiler, and the same command resumes it."""

import argparse
from pathlib import Path

import torch

from polyseme.encoder.models.locating import locate
from polyseme.runtime import collect_garbage_seldom
from polyseme.runtime.progress import Progress
from shipped.material import Material
from shipped.publishing import publish
from shipped.recipes import READERS, RECIPES, SHIPPED, STUDENTS, TRIALS
from shipped.training import Trainer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder (see docs/methods/results.md)")
    parser.add_argument("work", type=Path, help="for checkpoints, and the models in `models`")
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=SHIPPED)
    parser.add_argument("--trials", dest="only", action="store_const", const=TRIALS)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)  # tiny gradients would be slow
    collect_garbage_seldom()  # the examples are millions of objects

    trainer = Trainer(Material(args.data, args.work), Progress(shown=True))
    for name in args.only:
        folder = args.work / "models" / name
        if name in READERS:
            scores = trainer.scores(RECIPES[name].teacher, trainer.reader(name).as_tower())
        elif name in SHIPPED | STUDENTS:
            tower = trainer.finished(name)
            if not folder.exists():
                publish(folder, trainer.tuned(name)[0], tower)
            scores = trainer.scores(name, tower)
        else:
            scores = trainer.scores(name, trainer.tuned(name)[1].as_tower())
        print(f"{name}:", ", ".join(f"{task} {score:.3f}" for task, score in scores.items()))
        if folder.exists():
            print(f"{folder} has the revision {locate(str(folder)).revision}")


if __name__ == "__main__":
    main()
