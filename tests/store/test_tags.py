"""Tags lie apart from labels, and stay with their usages whatever happens to the store."""

import numpy as np
import pyarrow as pa
import pytest
from support import files_of, synthetic_store, tag_by_id, tags_by_id

from polyseme.store.annotations import set_tags
from polyseme.store.tables import TAG_FIELDS, TAGS
from polyseme.store.writer import writing
from polyseme.types import NONE_OF_THESE


def guess(name):
    """Return a tag that only the usage with this id gets."""
    file, line = map(int, name.split("."))
    fit = (file * 1000 + line) / 10_000
    if line % 5 == 0:
        return (NONE_OF_THESE, f"head {file}", None, fit, None)
    return (f"guess {name}", f"head {file}", f"définition {line % 7}", fit, 0.5)


@pytest.fixture
def tagged(tmp_path):
    """A store of three segments, and its tags: for some of the first and all of the second."""
    store = synthetic_store(tmp_path, files=3, rows=40)
    names = [*(f"0.{n}" for n in range(0, 40, 2)), *(f"1.{n}" for n in range(40))]
    tags = {name: guess(name) for name in reversed(names)}
    tag_by_id(store, tags)
    return store, tags


def test_tags_are_read_back_in_any_order_and_are_null_elsewhere(tagged):
    store, tags = tagged
    assert tags_by_id(store) == tags
    assert (store.info().tagged, store.info().labelled) == (60, 120)
    snapshot = store._handle.snapshot()
    rows = np.random.default_rng(0).integers(120, size=200)
    for coded in ((), TAG_FIELDS[:3]):
        table = snapshot.table(rows, ["id", "text", *TAG_FIELDS], coded).drop_columns("text")
        for name, *fields in zip(*table.to_pydict().values(), strict=True):
            assert tuple(fields) == tags.get(name, (None,) * 5)
    assert snapshot.table(rows[:0], TAG_FIELDS).schema == TAGS


def test_tagging_writes_only_the_tags_of_the_segments_that_change(tagged):
    store, tags = tagged
    before = files_of(store.path)
    tag_by_id(store, tags)
    assert files_of(store.path) == before
    tag_by_id(store, {"0.1": guess("0.1"), "1.1": guess("1.1")})
    changed = {path.name.split(".")[1] for path, _ in files_of(store.path).items() - before.items()}
    assert changed == {"json", "tags"}
    assert len(files_of(store.path).keys() - before.keys()) == 1


def test_a_null_tag_clears_a_row_and_the_last_takes_the_table_with_it(tagged):
    store, tags = tagged
    tag_by_id(store, {"1.3": (None, "left", "over", 0.5, 0.5)})
    del tags["1.3"]
    assert tags_by_id(store) == tags
    tag_by_id(store, dict.fromkeys(tags, (None,) * 5))
    store.compact()
    assert store.info().tagged == 0
    assert not list(store.path.glob("tables/*.tags.parquet"))


@pytest.mark.parametrize(
    ("rows", "fit"),
    [([0, 0], 1), ([0], 1), ([0, 120], 1), ([-1, 0], 1), ([0, 1], 7), ([0, 1], float("nan"))],
)
def test_tags_that_would_be_misread_are_refused(tagged, rows, fit):
    store, tags = tagged
    table = pa.Table.from_pylist([{"tag": "a", "fit": fit}] * 2, TAGS)
    with writing(store.path) as writer, pytest.raises(ValueError, match="tag"):
        set_tags(writer, np.array(rows), table)
    assert tags_by_id(store) == tags


def test_compaction_keeps_each_tag_with_its_usage(tagged):
    store, tags = tagged
    assert store.compact().segments == 1
    assert tags_by_id(store) == tags
    assert store.info().tagged == 60
