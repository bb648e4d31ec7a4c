"""Freeze a small store of the current format in the tests. Run it once, when the format changes."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from support import MODEL, contents, corpus, write_jsonl  # noqa: E402

from polyseme import ICA, PCA, SWT, RandomProjection, SenseAxes, Store  # noqa: E402
from polyseme.store.manifest import FORMAT  # noqa: E402


def main():
    frozen = TESTS / "store" / "frozen" / f"format{FORMAT}"
    frozen.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        store = Store.create(Path(folder, "store"), model=MODEL, layers=6, precision="float32")
        rows = [*corpus()[::4], {"text": "She gave it up", "spans": [[4, 8], [12, 14]]}]
        store.index(write_jsonl(Path(folder, "usages.jsonl"), rows))
        (frozen / "1850-03-04.txt").write_text("Zoë rowed.", encoding="utf-8")
        store.index(frozen / "1850-03-04.txt", corpus="diary")
        for method in (PCA(axes=4), ICA(axes=3, dtype="int8"), RandomProjection(axes=2)):
            store.compress(method)
        store.set_default_view(store.compress(SenseAxes(axes=3, dtype="int8")).name)
        store.compress(SWT(percent=95, solver="direct"))
        shutil.copytree(
            store.path, frozen / "store", ignore=shutil.ignore_patterns("cache", "*.lock")
        )
        expected = {view: list(own.values()) for view, own in contents(store).items()}
    # The start of a vector is enough to tell a misread one, and keeps this file small.
    summary = {
        "usages": [row for row, _ in expected["full"]],
        "starts": {view: [vector[:4] for _, vector in own] for view, own in expected.items()},
    }
    (frozen / "expected.json").write_text(json.dumps(summary) + "\n")


if __name__ == "__main__":
    main()
