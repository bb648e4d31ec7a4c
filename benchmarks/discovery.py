"""Clusters against gold senses and against noise, and `discover` against gold and against chance.

Settings were chosen on the development words: every other word of DWUG EN, from the first.
"""

import csv
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
from harness import arguments, best_of, markdown_table, without_leading_zero
from sklearn.metrics import precision_recall_fscore_support

from polyseme import SenseAxes, Store
from polyseme.query.distances import unit
from polyseme.query.senses.clusters import fit_clusters
from polyseme.store.space import VectorSpace

SMALL = SenseAxes(axes=32, dtype="int8")
DEALS = 10
NOISE_WORDS = 500
NOISE_USAGES = (10, 30, 100, 200, 500)


def dwug(options, language):
    """Return DWUG's folder, and its store with a small view."""
    folder = options.data / f"dwug_{language}"
    path = options.stores / f"dwug_{language}-{options.model}"
    store = Store.create(path, model=f"polyseme:{options.model}", language=language, exist_ok=True)
    store.index(folder)
    return folder, store, store.compress(SMALL)


def cluster_rows(options):
    for language in options.languages:
        folder, store, view = dwug(options, language)
        files = sorted((folder / "clusters" / "opt").glob("*.csv"))
        parts = {"all": files}
        if language == "en":
            parts |= {"development": files[::2], "held back": files[1::2]}
        for part, its_files in parts.items():
            with tempfile.TemporaryDirectory() as gold:
                for path in its_files:
                    shutil.copy(path, gold)
                result = store.evaluate_senses(gold, views=[view.name], metric="cosine")
            (row,) = (row for row in result if row.view == view.name)
            (baseline,) = result.baselines
            figures = [row.score, row.b_cubed, baseline.score, baseline.b_cubed]
            name = f"{language.upper()}, {part}"
            yield [name, len(its_files), *map(without_leading_zero, figures), f"{row.clusters:.1f}"]


def noise_rows(options):
    """Count the made-up words of one sense that are split. Each is one Gaussian cloud."""
    _, store, view = dwug(options, "en")
    space = VectorSpace(store._handle.snapshot(), view.name)
    vocabulary = space.snapshot.vocabulary
    real = [unit(space.vectors(vocabulary.rows(word))) for word in vocabulary.words()]
    rng = np.random.default_rng(0)

    def round_cloud(count):
        spread = rng.uniform(0.3, 2) / np.sqrt(SMALL.axes)
        return unit(rng.normal(size=SMALL.axes)) + rng.normal(0, spread, (count, SMALL.axes))

    def shaped_cloud(count):
        word = real[rng.integers(len(real))]
        return rng.multivariate_normal(word.mean(axis=0), np.cov(word.T), count)

    for name, draw in {"Round": round_cloud, "Shaped like a real word": shaped_cloud}.items():
        words = [unit(draw(count)) for count in rng.choice(NOISE_USAGES, NOISE_WORDS)]
        split = [
            np.mean([len(fit_clusters(each, word, "cosine", seed=0)) > 1 for word in words])
            for each in (space, VectorSpace(space.snapshot, "full"))  # only its method matters
        ]
        yield [name, *(f"{share:.1%}" for share in split)]


def gold_rows(options):
    for language in options.languages:
        folder, _, view = dwug(options, language)
        with (folder / "stats" / "opt" / "stats_groupings.csv").open(encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t")
            gold = {row["lemma"]: row["change_binary"] == "1" for row in rows}
        reported = {form for row in view.discover() for form in row.forms}
        truth = np.array(list(gold.values()))
        found = np.array([word in reported for word in gold])
        *figures, _ = precision_recall_fscore_support(truth, found, average="binary")
        figures += [np.mean(truth == found), max(truth.mean(), 1 - truth.mean())]
        counts = [len(gold), truth.sum(), found.sum()]
        yield [language.upper(), *counts, *map(without_leading_zero, figures)]


def addresses(options):
    store = Store.create(options.stores / "sotu-fast", model="polyseme:fast", exist_ok=True)
    store.index(options.data / "sotu", small=SMALL)
    return store


def chance_rows(options):
    """Deal the addresses at random into two periods, so that every report is a false alarm."""
    files = sorted(path.name for path in (options.data / "sotu").glob("*.txt"))
    rng = random.Random(0)
    deals = [[f"deal{number}", *rng.choices("ab", k=len(files))] for number in range(DEALS)]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "deals.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(zip(["file", *files], *deals, strict=True))
        store = Store.open(shutil.copytree(addresses(options).path, Path(folder, "store")))
        store.annotate(table)
        for column, *_ in deals:
            found = store.view().discover(between=(f"{column}=a", f"{column}=b"))
            yield [column, found.tested, len(found), len(found.new_words + found.vanished_words)]


def time_rows(options):
    view = addresses(options).view()
    between = ("1790..1899", "1950..2020")
    scan, _ = best_of(3, lambda: view.change(between=between))
    tested, _ = best_of(3, lambda: view.change(between=between, test=True))
    discovered, _ = best_of(3, lambda: view.discover(between=between))
    for name, seconds in {"change": scan, "with a test": tested, "discover": discovered}.items():
        yield [name, f"{seconds:.1f}", f"{seconds / scan:.1f}"]


TABLES = {
    "clusters": (
        cluster_rows,
        ["DWUG", "words", "ARI", "B-cubed", "one cluster: ARI", "B-cubed", "clusters a word"],
    ),
    "noise": (noise_rows, ["cloud", "split in sense axes", "split in other views"]),
    "gold": (
        gold_rows,
        ["DWUG", "words", "changed", "reported", "precision", "recall", "F1", "right", "majority"],
    ),
    "chance": (chance_rows, ["deal", "words tested", "reported", "new or vanished"]),
    "time": (time_rows, ["call", "seconds", "times the scan"]),
}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", choices=["accurate", "fast"], default="accurate")
    parser.add_argument("--languages", nargs="+", choices=["en", "de"], default=["en", "de"])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    for name in options.tables:
        rows, headers = TABLES[name]
        print(markdown_table(headers, list(rows(options))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
