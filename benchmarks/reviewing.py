"""What ten answers a word in `review` do for its senses and their shares, and how long one takes.

A simulated person knows the gold of a random half of the lines, and skips the rest. The other half
is scored. Figures are means over words and draws. A gold share is that among all of a period's
lines that have a gold sense.
"""

import os
import random
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import markdown_table, processor
from sense_data import DATA_SETS, all_senses, arguments_for, means_over_words, tag, usable_gold

from polyseme import Store

SETS = [name for name in DATA_SETS if name.startswith(("DWUG", "UN"))]
ANSWERS = 10
WAYS = {"none": 0, "one at a time": 1, "ten at once": ANSWERS}  # the answers in a round
PERIODS = ("1", "2")  # DWUG's groupings
BINS = 10  # of confidence
TIMED_WORD = "security"
TIMED_USAGES = 10_000


def linked_copy(source, path):
    """Copy a store by hard links, which is safe since no file is changed in place."""
    ignored = shutil.ignore_patterns("write.lock")
    return Store.open(shutil.copytree(source, path, False, ignored, os.link), progress=False)


@contextmanager
def scratch_copy(store):
    with tempfile.TemporaryDirectory(dir=store.path.parent) as folder:
        yield linked_copy(store.path, Path(folder, "store"))


def first_known(view, word, known, count):
    """Return the answers to the first lines of `review` that the person knows."""
    lines = 10 * count
    while True:
        review = view.review(word, lines=lines)
        ids = [line.id for line in review if line.id in known]
        if len(ids) >= count or len(review) < lines:
            return {name: known[name] for name in ids[:count]}
        lines *= 4


def answer(store, words, known, at_once):
    for _ in range(ANSWERS // at_once if at_once else 0):
        answers = {}
        for word in words:
            answers |= first_known(store.view(), word, known, at_once)
        if answers:
            store.label(answers)


def calibration_error(confidences, are_right):
    """Return the mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(np.multiply(confidences, BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, np.subtract(confidences, are_right))).sum() / len(bins)


def interval_figures(view, lines, gold):
    """Return how often `explain` has the gold share in its interval, and the mean width."""
    figures = []
    for word, own in lines.items():
        senses = {sense.sense: sense for sense in view.explain(word, between=PERIODS, examples=0)}
        attested = {min(gold[line.id][1]) for line in own if line.id in gold}
        for place, period in enumerate(PERIODS):
            ids = [line.id for line in own if line.grouping == period and line.id in gold]
            counts = Counter(min(gold[name][1]) for name in ids)
            for name in sorted(attested) if ids else ():
                sense = senses.get(name)  # nobody has named one that is missing
                low, high = (sense.low[place], sense.high[place]) if sense else (0, 0)
                figures.append((low <= counts[name] / len(ids) <= high, high - low))
    return dict(zip(("gold share held", "width"), np.mean(figures, axis=0), strict=True))


def figures_of(view, words, gold, scored):
    lines = {word: view.usages(word, encoded=True) for word in words}
    by_id = {line.id: line for own in lines.values() for line in own}
    tags = {name: by_id[name].tag for name in scored}
    figures = dict(zip(("accuracy", "mean recall"), means_over_words(scored, tags), strict=True))
    confidences = [by_id[name].confidence or 0 for name in scored]
    are_right = [tags[name] in right for name, (_, right) in scored.items()]
    figures["calibration error"] = calibration_error(confidences, are_right)

    estimates = []
    for word in words:
        own = {name: truth for name, truth in scored.items() if truth[0][0] == word}
        if own and (estimate := view.review(word, lines=1).accuracy) is not None:
            estimates.append((estimate, abs(estimate - means_over_words(own, tags)[0])))
    if estimates:
        figures["`review`'s estimate"], figures["its error for a word"] = np.mean(estimates, axis=0)
    if any(line.grouping for line in by_id.values()):
        figures |= interval_figures(view, lines, gold)
    return figures


def accuracy_rows(name, options):
    data = DATA_SETS[name](options)
    gold = usable_gold(data)
    words = sorted({word for (word, _), _ in gold.values()})
    figures = defaultdict(lambda: defaultdict(list))
    with scratch_copy(data.store) as start:
        if data.senses:
            tag(start, all_senses(data))
        else:
            start.clear_tags()
        for draw in range(options.draws):
            rng = random.Random(draw)
            known = {each: min(gold[each][1]) for each in sorted(gold) if rng.random() < 0.5}
            scored = {each: gold[each] for each in gold if each not in known}
            for way, at_once in WAYS.items():
                if not (data.senses or at_once):  # clusters have no gold names
                    continue
                with scratch_copy(start) as store:
                    answer(store, words, known, at_once)
                    if not data.senses:
                        store.tag(words)
                    for header, value in figures_of(store.view(), words, gold, scored).items():
                        figures[way][header].append(value)
    for way, own in figures.items():
        means = {header: f"{100 * np.mean(values):.1f}" for header, values in own.items()}
        yield {"data": name, "words": len(words), "answers": way, **means}


def timing(options):
    """Time an answer as the terminal takes it: the label is saved, and the next line chosen."""
    data = DATA_SETS["UN, development"](options)
    path = options.stores / f"un_{TIMED_WORD}-fast"
    large = Store.open(path) if path.exists() else linked_copy(data.store.path, path)
    large.encode_words(TIMED_WORD, sample=TIMED_USAGES, strata="1946..2024")  # all the years as one
    seconds = []
    with scratch_copy(large) as store:
        tag(store, data.senses[TIMED_WORD, ""])
        review = store.view().review(TIMED_WORD, lines=1)
        for _ in range(ANSWERS):
            before = time.perf_counter(), time.process_time()
            store.label({review[0].id: review[0].tag})
            review = store.view().review(TIMED_WORD, lines=1)
            seconds.append(np.subtract((time.perf_counter(), time.process_time()), before))
    median, most = np.median(seconds, axis=0), np.max(seconds, axis=0)
    row = [f"{sum(sense.n for sense in review.senses):,}", *(f"{s:.2f}" for s in (*median, *most))]
    headers = ["usages", "median seconds", "of CPU", "most seconds", "of CPU"]
    return f"{markdown_table(headers, [row])}\n\n{processor()}"


def main():
    parser = arguments_for(__doc__, SETS)
    parser.add_argument("--draws", type=int, default=3, help="of the half that is known")
    parser.add_argument("--untimed", action="store_true", help="leave out the large word")
    options = parser.parse_args()
    options.stores.mkdir(parents=True, exist_ok=True)
    rows = [row for name in options.sets for row in accuracy_rows(name, options)]
    if rows:
        headers = list(max(rows, key=len))
        cells = ([row.get(header, "-") for header in headers] for row in rows)
        print(markdown_table(headers, cells), end="\n\n", flush=True)
    if not options.untimed:
        print(timing(options))


if __name__ == "__main__":
    main()
