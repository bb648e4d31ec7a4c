"""False alarms and detections of `change --test`, on addresses that are dealt at random."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import markdown_table

from polyseme import Store
from polyseme.evaluate.tasks.period_usages import split_by_period
from polyseme.query.change.scan import Scan
from polyseme.query.periods import Period
from polyseme.runtime.executor import IN_PROCESS
from polyseme.runtime.progress import Progress
from polyseme.store.space import VectorSpace

DEALS, MIN_COUNT, PLANTED, SHARES = 10, 20, 20, (0.25, 0.5, 1)


@dataclass(frozen=True)
class Hand(Period):
    documents: tuple[str, ...]

    def holds(self, usages):
        return pc.is_in(usages["document"], pa.array(self.documents)).to_numpy()


class Planted(VectorSpace):
    """In each of `words`, a share of the second period's usages are those of another word."""

    def __init__(self, snapshot, hands, words, donors, share, rng):
        super().__init__(snapshot)
        self.source = np.arange(len(snapshot))
        pairs = zip(
            *(split_by_period(snapshot, own, hands) for own in (words, donors)), strict=True
        )
        for word, donor in pairs:
            rows = rng.permutation(word.second)[: round(share * len(word.second))]
            self.source[rows] = np.resize(rng.permutation(donor.second), len(rows))

    def vectors(self, rows):
        return super().vectors(self.source[rows])


def tested(space, hands, permute="documents"):
    settings = {"metric": "cosine", "measure": "energy", "examples": 0, "seed": 0, "device": "cpu"}
    scan = Scan(space=space, periods=hands, test=True, permute=permute, **settings)
    return scan.run(None, MIN_COUNT, False, IN_PROCESS, Progress(shown=False))


def alarms(rows):
    return len(rows), *np.mean([(row.p < 0.05, row.q < 0.05) for row in rows], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="the store of docs/walkthrough.md")
    snapshot = Store.open(parser.parse_args().store)._handle.snapshot()
    names = pc.unique(snapshot.table(np.arange(len(snapshot)), ["document"])["document"])
    by_chance, found = [], {share: [] for share in SHARES}
    for deal in range(DEALS):
        rng = np.random.default_rng(deal)
        halves = np.array_split(rng.permutation(sorted(names.to_pylist())), 2)
        hands = [Hand("document", str(n), tuple(half.tolist())) for n, half in enumerate(halves)]
        rows = tested(VectorSpace(snapshot), hands)
        by_chance.append(alarms(rows))
        if not deal:
            by_usage = alarms(tested(VectorSpace(snapshot), hands, "usages"))
        words, donors = rng.choice([row.word for row in rows], (2, PLANTED), replace=False).tolist()
        for share in SHARES:
            rows = tested(Planted(snapshot, hands, words, donors, share, rng), hands)
            found[share] += [row.q < 0.05 for row in rows if row.word in words]
    means = {
        f"documents, mean of {DEALS} deals": np.mean(by_chance, 0),
        "usages, one deal": by_usage,
    }
    lines = [[name, f"{n:,.0f}", f"{p:.1%}", f"{q:.2%}"] for name, (n, p, q) in means.items()]
    print(markdown_table(["permuting", "words", "p < .05", "q < .05"], lines))
    print("\nThe deals' shares with p < .05:", *(f"{p:.1%}" for _, p, _ in by_chance), "\n")
    lines = [[f"{share:.0%}", f"{sum(own)} of {len(own)}"] for share, own in found.items()]
    print(markdown_table(["replaced", "found at q < .05"], lines))


if __name__ == "__main__":
    main()
