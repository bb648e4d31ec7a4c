"""Clusters against gold senses and against noise.

Settings were chosen on the development words: every other word of DWUG EN, from the first.
"""

import shutil
import tempfile

import numpy as np
from harness import SHIPPED, arguments, markdown_table, without_leading_zero

from polyseme import SenseAxes, Store
from polyseme.query.distances import unit
from polyseme.query.senses.clusters import fit_clusters
from polyseme.store.space import VectorSpace

SMALL = SenseAxes(axes=32, dtype="int8")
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


TABLES = {
    "clusters": (
        cluster_rows,
        ["DWUG", "words", "ARI", "B-cubed", "one cluster: ARI", "B-cubed", "clusters a word"],
    ),
    "noise": (noise_rows, ["cloud", "split in sense axes", "split in other views"]),
}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", choices=SHIPPED, default="accurate")
    parser.add_argument("--languages", nargs="+", choices=["en", "de"], default=["en", "de"])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    for name in options.tables:
        rows, headers = TABLES[name]
        print(markdown_table(headers, list(rows(options))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
