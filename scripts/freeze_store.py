"""Freeze a small store of the current format in the tests. Run it once, when the format changes."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from support import MODEL, contents, corpus, tag_by_id, write_jsonl  # noqa: E402

from polyseme import ICA, PCA, SWT, RandomProjection, SenseAxes, Store  # noqa: E402
from polyseme.store.manifest import FORMAT  # noqa: E402

# The start of a vector is enough to tell a misread one, and keeps expected.json small.
VALUES_KEPT = 4
TEXTS = {
    "1850-03-04.txt": "Zoë rowed. Rain fell.",
    "1870.txt": "We went home. Snow fell. They go out.",
    "1900.txt": "He went to New York. Hail fell. So we go. Off she went.",
}


def build_store(folder, frozen):
    """Make a store that has every kind of part, and a value in every field of its manifest."""
    store = Store.create(folder / "store", model=MODEL, layers=6, precision="float32")
    rows = [*corpus()[::4], {"text": "She gave it up", "spans": [[4, 8], [12, 14]]}]
    store.index(write_jsonl(folder / "usages.jsonl", rows))
    diary, notes, letter = (frozen / name for name in TEXTS)
    (folder / "table.csv").write_text(f"file,genre\n{diary.name},diary\n")
    store.index(diary, corpus="diary", metadata=folder / "table.csv")
    store.index(notes, corpus="notes", targets=["go: went"])
    store.remove_text()
    store.index(letter, corpus="letter", targets=["go: went", "new york"], sample=2)
    guess = ("money", "bank", "a firm that lends money", 0.8125, 0.9)
    tag_by_id(store, {"money-0": guess, "river-4": ("none of these", None, None, 0.25, 1.0)})
    store.view().name_senses("mouse", {1: "first", 2: "second"}, senses=2)
    for method in (PCA(axes=4), ICA(axes=3, dtype="int8"), RandomProjection(axes=2)):
        store.compress(method)
    sense_view = store.compress(SenseAxes(axes=3, dtype="int8"))
    store.set_default_view(sense_view.name)
    store.compress(SWT(percent=95, solver="direct"))
    return store


def summarise(store):
    """Return what the tests expect to read: the usages, and the start of each view's vectors."""
    by_view = contents(store)
    starts = {}
    for view, usages in by_view.items():
        starts[view] = [vector[:VALUES_KEPT] for _, vector in usages.values()]
    usages = [usage for usage, _ in by_view["full"].values()]
    senses = [[row.number, row.sense, row.n] for row in store.view("full").senses("mouse")]
    return {"usages": usages, "starts": starts, "senses": senses}


def main():
    frozen = TESTS / "store" / "frozen" / f"format{FORMAT}"
    frozen.mkdir(parents=True)
    for name, text in TEXTS.items():
        (frozen / name).write_text(text, encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        store = build_store(Path(folder), frozen)
        transient = shutil.ignore_patterns("cache", "*.lock")
        shutil.copytree(store.path, frozen / "store", ignore=transient)
        (frozen / "expected.json").write_text(json.dumps(summarise(store)) + "\n")


if __name__ == "__main__":
    main()
