"""False alarms and detections of `change --control`, where only the mix of authors has shifted.

A few novels are cut into documents, which are dealt to two periods. Half of the authors have most
of theirs in the first, and half in the second. So no word has changed in any author's use.
"""

import re
from collections import Counter
from xml.etree import ElementTree

import numpy as np
from harness import arguments, markdown_table
from significance import LEVEL, PlantedChange, RandomHalf, count_alarms, scan_with_test
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from polyseme import Store
from polyseme.query.change.control import Control
from polyseme.store.space import VectorSpace

AUTHORS = 4
DOCUMENTS = 40  # of each author
WORDS = 200
USAGES = 60  # of each word in each author, at most
MAJOR_SHARE = 0.85  # of an author's documents, in the period that has most of them
DEALS = 5
PLANTED_WORDS = 20
REPLACED_SHARES = (0.25, 0.5)
CONTROLS = {"none": None, "author": Control("corpus", "corpus")}  # each author is a corpus
TEI = "{http://www.tei-c.org/ns/1.0}"


def read_novels(folder):
    """Return the paragraphs of one novel for each of some authors, spread over the years."""
    novels = {path.stem.split("_")[1]: path for path in sorted(folder.glob("*.xml"))}
    paragraphs = {}
    for author in list(novels)[:: len(novels) // AUTHORS][:AUTHORS]:
        body = ElementTree.parse(novels[author]).find(f".//{TEI}body")
        paragraphs[author] = [" ".join("".join(p.itertext()).split()) for p in body.iter(f"{TEI}p")]
    return paragraphs


def shared_words(novels):
    """Return the content words that are commonest in the novel that has least of them."""
    counts = [Counter(re.findall(r"\b[a-z]{4,}\b", " ".join(text))) for text in novels.values()]
    words = sorted(counts[0].keys() - ENGLISH_STOP_WORDS)
    return sorted(words, key=lambda word: -min(count[word] for count in counts))[:WORDS]


def build_store(novels, folder):
    """Index each author's documents as a corpus, and return the store."""
    store = Store.create(folder / "store", model="polyseme:fast", exist_ok=True)
    store.set_default_view("full")
    words = shared_words(novels)
    for author, paragraphs in novels.items():
        (folder / author).mkdir(exist_ok=True)
        for number, places in enumerate(np.array_split(np.arange(len(paragraphs)), DOCUMENTS)):
            text = "\n\n".join(paragraphs[place] for place in places)
            (folder / author / f"{author}-{number}.txt").write_text(text, "utf-8")
        store.index(folder / author, corpus=author, targets=words, max_per_word=USAGES)
    return store


def documents_by_author(snapshot):
    usages = snapshot.table(np.arange(len(snapshot)), ["corpus", "document"])
    documents = {}
    for usage in usages.to_pylist():
        documents.setdefault(usage["corpus"], set()).add(usage["document"])
    return [sorted(names) for _, names in sorted(documents.items())]


def deal(documents, rng):
    """Return two periods with unequal shares of each author."""
    first = []
    second = []
    for place, author in enumerate(rng.permutation(len(documents))):
        share = MAJOR_SHARE if place % 2 else 1 - MAJOR_SHARE
        shuffled = rng.permutation(documents[author]).tolist()
        boundary = round(share * len(shuffled))
        first += shuffled[:boundary]
        second += shuffled[boundary:]
    return [
        RandomHalf("first", documents=tuple(first)),
        RandomHalf("second", documents=tuple(second)),
    ]


def measure(snapshot, control):
    """Return a row of the table. The deals and the planted changes are the same for any control."""
    documents = documents_by_author(snapshot)
    vocabulary = snapshot.vocabulary.words()
    alarms = []
    scores = []
    detected = {share: [] for share in REPLACED_SHARES}
    for seed in range(DEALS):
        rng = np.random.default_rng(seed)
        periods = deal(documents, rng)
        rows = scan_with_test(VectorSpace(snapshot), periods, control=control)
        alarms.append(count_alarms(rows))
        scores += [row.score for row in rows]

        words, donors = rng.choice(vocabulary, (2, PLANTED_WORDS), replace=False).tolist()
        for share in REPLACED_SHARES:
            planted = PlantedChange(snapshot, periods, words, donors, share, rng)
            rows = scan_with_test(planted, periods, control=control)
            detected[share] += [row.q < LEVEL for row in rows if row.word in words]

    words, share_by_p, share_by_q = np.mean(alarms, axis=0)
    worst = max(share for _, _, share in alarms)
    found = [f"{sum(each)} of {len(each)}" for each in detected.values()]
    by_q = f"{share_by_q:.2%} (at most {worst:.1%})"
    return [f"{words:.0f}", f"{np.mean(scores):.4f}", f"{share_by_p:.1%}", by_q, *found]


def main():
    given = arguments(__doc__).parse_args()
    folder = given.stores / "control"
    folder.mkdir(parents=True, exist_ok=True)
    novels = read_novels(given.data / "eltec_eng" / "level1")
    snapshot = build_store(novels, folder)._handle.snapshot()
    print(f"{len(snapshot):,} usages by {', '.join(novels)}. Means of {DEALS} deals.\n")
    headers = ["control", "words", "energy", "p < .05", "q < .05"]
    headers += [f"found, {share:.0%} replaced" for share in REPLACED_SHARES]
    rows = [[name, *measure(snapshot, control)] for name, control in CONTROLS.items()]
    print(markdown_table(headers, rows))


if __name__ == "__main__":
    main()
