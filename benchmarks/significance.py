"""False alarms and detections of `change --test`, on simulated words and on real addresses."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import markdown_table
from scipy.stats import false_discovery_control

from polyseme import Store
from polyseme.query.change.samples import rows_by_period
from polyseme.query.change.scan import Scan
from polyseme.query.subsets import Subset
from polyseme.runtime.executor import IN_PROCESS
from polyseme.runtime.progress import Progress
from polyseme.store.space import VectorSpace

SPLITS = 10
MIN_COUNT = 20
LEVEL = 0.05
PLANTED_WORDS = 20
REPLACED_SHARES = (0.25, 0.5, 1)

SIMULATED_WORDS = 150  # that don't change, and a third as many that do
AXES = 32


class Period(NamedTuple):
    """So many documents of so many usages. Any authors take turns. The first has `copies`."""

    documents: int
    usages: int
    authors: int = 0
    copies: int = 0


DESIGNS = {
    "40 x 5, 40 x 5": [Period(40, 5), Period(40, 5)],
    "4 x 40, 400 x 1": [Period(4, 40), Period(400, 1)],
    "10 x 30, 1,000 x 1": [Period(10, 30), Period(1000, 1)],
    "10 x 30, 300 x 1": [Period(10, 30), Period(300, 1)],
    "5 x 1, 40 x 20": [Period(5, 1), Period(40, 20)],
    "40 x 2, 40 x 2": [Period(40, 2), Period(40, 2)],
    "40 x 20, 40 x 2": [Period(40, 20), Period(40, 2)],
    "5 x 30, 40 x 4, 200 x 1": [Period(5, 30), Period(40, 4), Period(200, 1)],
    "60 x 3 by 12 authors, and by 12 others": [Period(60, 3, authors=12)] * 2,
    "40 x 3, 40 x 3, one of each reprinted 20 times": [Period(40, 3, copies=20)] * 2,
}


def simulated_usages(word, design, change, rng):
    """Yield a word's rows. Topics have a tenth of the variance, and so have the authors' styles."""
    for number, period in enumerate(design):
        styles = rng.normal(0, 0.1**0.5, (period.authors, AXES))
        date = str(1800 + 100 * number)
        for document in range(period.documents):
            topic = rng.normal(0, 0.1**0.5, AXES)
            topic[0] += change * (number == len(design) - 1)
            fields = {"word": word, "date": date}
            if period.authors:
                topic += styles[document % period.authors]
                fields["author"] = f"{date} {document % period.authors}"
            for vector in topic + rng.normal(0, 0.9**0.5, (period.usages, AXES)):
                for copy in range(1 + period.copies * (document == 0)):
                    name = f"{date} {document} {copy}"
                    text = f"the {word} of {date} {document}"
                    yield fields | {"text": text, "document": name, "vector": vector.tolist()}


def alarms_under(design):
    """Return the shares with p and with q below .05: of unchanged words, then of changed ones."""
    rng = np.random.default_rng(0)
    unchanged = [f"same{number}" for number in range(SIMULATED_WORDS)]
    changed = [f"other{number}" for number in range(SIMULATED_WORDS // 3)]
    with tempfile.TemporaryDirectory() as folder:
        store = Store.create(Path(folder) / "store", model="none", progress=False)
        words = unchanged + changed
        store.index([row for w in words for row in simulated_usages(w, design, w in changed, rng)])
        view = store.view()
        for words in (unchanged, changed):
            if len(design) == 2:
                p = [row.p for row in view.change(words, between=("1800", "1900"), test=True)]
            else:
                p = [view.timeline(word, years=100).change_point.p for word in words]
            yield np.mean(np.array(p) < LEVEL)
            yield np.mean(false_discovery_control(p) < LEVEL)


def print_designs():
    """Print the false alarms and the power under each design."""
    rows = [[name, *map("{:.0%}".format, alarms_under(own))] for name, own in DESIGNS.items()]
    headers = ["no change, p < .05", "q < .05", "change, p < .05", "q < .05"]
    print(markdown_table(["documents x usages, by period", *headers], rows))


@dataclass(frozen=True)
class RandomHalf(Subset):
    """A period that is any set of documents, so that no word really changes between two."""

    documents: tuple[str, ...] = ()

    def holds(self, usages):
        codes, names = usages["document"]
        return np.asarray(pc.is_in(names, pa.array(self.documents)))[codes]


class PlantedChange(VectorSpace):
    """Vectors in which a share of each word's usages in the second half are a donor word's."""

    def __init__(self, snapshot, halves, words, donors, share, rng):
        super().__init__(snapshot)
        self.source_rows = np.arange(len(snapshot))
        usages_of_words = rows_by_period(snapshot, words, halves)
        usages_of_donors = rows_by_period(snapshot, donors, halves)
        for (*_, own), (*_, donated) in zip(usages_of_words, usages_of_donors, strict=True):
            count = round(share * len(own))
            replaced = rng.permutation(own)[:count]
            self.source_rows[replaced] = np.resize(rng.permutation(donated), count)

    def vectors(self, rows):
        return super().vectors(self.source_rows[rows])


def random_halves(documents, rng):
    """Split the documents into two periods."""
    halves = np.array_split(rng.permutation(documents), 2)
    return [
        RandomHalf(str(number), documents=tuple(half.tolist()))
        for number, half in enumerate(halves)
    ]


def scan_with_test(space, halves, permute="documents", control=None):
    """Return the rows of `change --test` for every frequent word."""
    scan = Scan(
        space=space,
        periods=halves,
        control=control,
        test=True,
        permute=permute,
        metric="cosine",
        measure="energy",
        examples=0,
        seed=0,
        device="cpu",
    )
    return scan.run(None, MIN_COUNT, False, True, IN_PROCESS, Progress(shown=False)).rows


def count_alarms(rows):
    """Return the number of words, and the shares of them whose p and whose q are significant."""
    share_by_p = np.mean([row.p < LEVEL for row in rows])
    share_by_q = np.mean([row.q < LEVEL for row in rows])
    return len(rows), share_by_p, share_by_q


def print_false_alarms(by_documents, by_usages):
    """Print the alarms of each split when documents are permuted, and of one when usages are."""
    means = {
        f"documents, mean of {SPLITS} splits": np.mean(by_documents, axis=0),
        "usages, one split": by_usages,
    }
    rows = []
    for name, (words, share_by_p, share_by_q) in means.items():
        rows.append([name, f"{words:,.0f}", f"{share_by_p:.1%}", f"{share_by_q:.2%}"])
    print(markdown_table(["permuting", "words", "p < .05", "q < .05"], rows))
    shares = " ".join(f"{share_by_p:.1%}" for _, share_by_p, _ in by_documents)
    print(f"\nThe splits' shares with p < .05: {shares}\n")


def print_detections(detected_by_share):
    """Print how many planted changes of each size were found."""
    rows = [
        [f"{share:.0%}", f"{sum(detected)} of {len(detected)}"]
        for share, detected in detected_by_share.items()
    ]
    print(markdown_table(["replaced", "found at q < .05"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, nargs="?", help="the walkthrough's, or else simulate")
    store = parser.parse_args().store
    if store is None:
        print_designs()
        return
    snapshot = Store.open(store)._handle.snapshot()
    usages = snapshot.table(np.arange(len(snapshot)), ["document"])
    documents = sorted(pc.unique(usages["document"]).to_pylist())

    alarms_by_documents = []
    detected_by_share = {share: [] for share in REPLACED_SHARES}
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        halves = random_halves(documents, rng)
        rows = scan_with_test(VectorSpace(snapshot), halves)
        alarms_by_documents.append(count_alarms(rows))
        if seed == 0:
            alarms_by_usages = count_alarms(scan_with_test(VectorSpace(snapshot), halves, "usages"))

        vocabulary = [row.word for row in rows]
        words, donors = rng.choice(vocabulary, (2, PLANTED_WORDS), replace=False).tolist()
        for share, detected in detected_by_share.items():
            planted = PlantedChange(snapshot, halves, words, donors, share, rng)
            rows = scan_with_test(planted, halves)
            detected.extend(row.q < LEVEL for row in rows if row.word in words)

    print_false_alarms(alarms_by_documents, alarms_by_usages)
    print_detections(detected_by_share)


if __name__ == "__main__":
    main()
