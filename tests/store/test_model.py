"""Random sequences of operations, against a dictionary."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support import contents, usage, write_jsonl

from polyseme import PolysemeError, RandomProjection, Store

CORPORA, FILES = st.sampled_from(["main", "b"]), st.integers(0, 2)


class StoreAndModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.store = Store.create(self.folder / "store", model="none", progress=False)
        self.files, self.views = {}, set()  # rows by corpus and file, and names

    @rule(corpus=CORPORA, file=FILES, version=st.integers(1, 3))
    def append_or_replace(self, corpus, file, version):
        vectors = np.random.default_rng([file, version]).integers(1, 9, (5 + version, 4)).tolist()
        rows = [
            usage(
                f"Row {n} of the file {file} has in it the word [w{own[0]}].",
                id=f"{file}.{n}",
                vector=own,
            )
            for n, own in enumerate(vectors)
        ]
        path, old = write_jsonl(self.folder / f"{file}.jsonl", rows), self.files.get((corpus, file))
        if old not in (None, rows):
            with pytest.raises(PolysemeError, match="replace=True"):
                self.store.index(path, corpus=corpus)
        assert self.store.index(path, corpus=corpus, replace=True).added == len(rows) * (
            old != rows
        )
        self.files[corpus, file] = rows

    @precondition(lambda self: self.files)
    @rule(axes=st.integers(2, 3))
    def compress(self, axes):
        self.views.add(self.store.compress(RandomProjection(axes=axes)).name)

    @precondition(lambda self: self.views)
    @rule()
    def remove_view(self):
        self.store.remove_view(name := min(self.views))
        self.views.remove(name)

    @precondition(lambda self: self.files)
    @rule(data=st.data())
    def remove_corpus(self, data):
        corpus, _ = data.draw(st.sampled_from(sorted(self.files)))
        gone = [self.files.pop(key) for key in list(self.files) if key[0] == corpus]
        assert self.store.remove_corpus(corpus) == sum(map(len, gone))

    @rule()
    def compact(self):
        assert self.store.compact().segments <= 1

    @rule()
    def move_and_reopen(self):
        moved = self.store.path.rename(self.store.path.with_name(f"{self.store.path.name}_"))
        self.store = Store.open(moved, progress=False)

    @invariant()
    def agrees(self):
        assert self.store.verify().ok
        if not self.store.info().views[0].axes:
            return
        found = contents(self.store)
        expected = {(own[0], row["id"]): row for own, rows in self.files.items() for row in rows}
        assert found.keys() == {"full", *self.views}
        assert {key: (row["text"], vector) for key, (row, vector) in found["full"].items()} == {
            key: (row["text"], row["vector"]) for key, row in expected.items()
        }
        for view in self.views if expected else ():
            full, small = ([found[name][key][1] for key in expected] for name in ("full", view))
            matrix = np.linalg.lstsq(full, small)[0]
            np.testing.assert_allclose(full @ matrix, small, atol=0.02)

    def teardown(self):
        shutil.rmtree(self.folder)


TestStoreAndModel = StoreAndModel.TestCase
TestStoreAndModel.settings = settings(max_examples=12, stateful_step_count=15)
