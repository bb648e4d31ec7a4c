"""Results are plain data."""

import copy
import pickle

import pytest
from support import usage, write_jsonl, write_raganato

PERIODS = ("old", "new")


def damaged_verification(store, folder):
    next(store.path.rglob("*.usages.parquet")).write_bytes(b"damaged")
    return store.verify()


def index_result(store, folder):
    rows = [usage("a [kite]"), {"text": "too short", "start": 90, "end": 99}]
    return store.index(write_jsonl(folder / "more.jsonl", rows))


def wsd_evaluation(store, folder):
    write_raganato(folder, "x", [("The [bank] lends money", "bank", "NOUN", "money")])
    return store.evaluate_wsd(folder / "x.data.xml", views=["small"])


CALLS = {
    "info": lambda store, _: store.info(),
    "view info": lambda store, _: store.view().info(),
    "index": index_result,
    "verify": damaged_verification,
    "neighbors": lambda store, _: store.view().neighbors(id="food-0"),
    "disambiguate": lambda store, _: store.view().disambiguate("a [bank] loan"),
    "change": lambda store, _: store.view().change(between=PERIODS, examples=1),
    "timeline": lambda store, _: store.view().timeline("plane"),
    "explain": lambda store, _: store.view().explain("mouse", between=PERIODS),
    "fidelity": lambda store, _: store.evaluate_fidelity(views=["small"]),
    "wsd": wsd_evaluation,
}


def copies_of(result):
    return [pickle.loads(pickle.dumps(result)), copy.deepcopy(result)]


@pytest.mark.parametrize("call", CALLS)
def test_a_result_can_be_pickled_and_copied(store, tmp_path, call):
    result = CALLS[call](store, tmp_path)
    assert getattr(result, "rows", True)
    for duplicate in copies_of(result):
        assert type(duplicate) is type(result)
        assert duplicate == result
        assert duplicate.to_dict() == result.to_dict()


def test_a_copied_label_result_keeps_both_numbers(store):
    for duplicate in copies_of(store.label({"food-0": "another"})):
        assert (duplicate.labelled, duplicate.changed) == (1, 1)


def test_a_verification_is_true_if_it_lists_damage(store, tmp_path):
    """Programs may say `if damage := store.verify()`, so the result's truth can't become `ok`."""
    whole = store.verify()
    assert whole.ok
    assert not whole
    damaged = damaged_verification(store, tmp_path)
    assert not damaged.ok
    assert damaged
