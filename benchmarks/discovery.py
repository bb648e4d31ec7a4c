"""`discover` with no options: what it finds, how often it is wrong, and how long it takes.

Settings may be chosen on the development draw of planted senses, and on the development words:
every other word of DWUG EN, from the first.
"""

import csv
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
from dated_corpora import discoveries, kept, store_of
from dated_senses import SPANS, dated_rows
from harness import SHIPPED, arguments, markdown_table, polyseme, without_leading_zero
from no_change import KINDS, chance_rows, counts
from planted_senses import DRAWS, planted_rows
from sklearn.metrics import precision_recall_fscore_support

GOLD_PARTS = {
    "development": ("en", slice(0, None, 2)),
    "held-back": ("en", slice(1, None, 2)),
    "english": ("en", slice(None)),
    "german": ("de", slice(None)),
}


def index_dwug(options, language, path):
    flags = ("--model", f"polyseme:{options.model}", "--language", language)
    polyseme("index", path, options.data / f"dwug_{language}", *flags, source=options.sources[0])


def gold_rows(options):
    """Compare with DWUG's judgments of whether a word has gained or lost a sense."""
    for part in options.parts:
        language, words = GOLD_PARTS[part]
        table = options.data / f"dwug_{language}" / "stats" / "opt" / "stats_groupings.csv"
        with table.open(encoding="utf-8") as file:
            gold = sorted(csv.DictReader(file, delimiter="\t"), key=lambda row: row["lemma"])[words]
        truth = np.array([row["change_binary"] == "1" for row in gold])
        name = f"dwug_{language}-{options.model}"
        store = kept(options, name, partial(index_dwug, options, language))
        for version, result in discoveries(options, store):
            reported = {form for row in result["rows"] for form in row["forms"]}
            found = np.array([row["lemma"] in reported for row in gold])
            *scores, _ = precision_recall_fscore_support(truth, found, average="binary")
            scores += [np.mean(truth == found), np.mean(~truth)]
            names = ["precision", "recall", "F1", "right", 'always "unchanged"']
            row = {"DWUG": part, "version": version, "words": len(gold)}
            row |= {"changed": truth.sum(), "reported": found.sum()}
            yield row | dict(zip(names, map(without_leading_zero, scores), strict=True))


def time_rows(options):
    """Time the whole command on the real dates, with nothing in the store's cache."""

    def clocks():
        return np.array(
            [time.perf_counter(), os.times().children_user + os.times().children_system]
        )

    for corpus in options.corpora:
        store = store_of(options, corpus)
        start = clocks()
        for version, result in discoveries(options, store):
            seconds, busy = clocks() - start
            row = {"real dates": corpus, "version": version, **counts(result)}
            yield row | {"seconds": f"{seconds:.1f}", "CPU seconds": f"{busy:.1f}"}
            start = clocks()


TABLES = {
    "planted": planted_rows,
    "chance": chance_rows,
    "time": time_rows,
    "dated": dated_rows,
    "gold": gold_rows,
}


def main():
    parser = arguments(__doc__)
    parser.add_argument(
        "--sources",
        nargs="+",
        type=lambda path: Path(path).resolve(),
        default=[Path(__file__).resolve().parents[1] / "src"],
        help="the src folders of the versions to score, the oldest first (default: this one)",
    )
    parser.add_argument("--model", choices=SHIPPED, default="accurate", help="for DWUG")
    parser.add_argument("--deals", type=int, default=3, help="of dates, for each kind of no change")
    lists = {
        "tables": TABLES,
        "draws": DRAWS,
        "kinds": KINDS,
        "corpora": SPANS,
        "parts": GOLD_PARTS,
    }
    for name, choices in lists.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    options = parser.parse_args()
    for name in options.tables:
        rows = list(TABLES[name](options))
        print(markdown_table(rows[0], [row.values() for row in rows]), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
