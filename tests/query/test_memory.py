"""Queries under a server's memory limit."""

import threading

import pytest
from starlette.exceptions import HTTPException
from support import vector_store

from polyseme.runtime.supervision import supervised
from polyseme.server.workload import MemoryBudget, RequestClaims, Stopwatch

AXES = 64
USAGES = 300  # of each word, in 100 years
# What docs/serving.md states: 400 bytes a usage, and 24 for each value of a vector.
ONE_WORD = USAGES * (400 + 24 * AXES)
HALVES = ("..1849", "1850..")


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    rows = [
        {
            "word": word,
            "date": 1800 + n % 100,
            "vector": [(n * axis) % 7 + 1 for axis in range(AXES)],
        }
        for word in "abcdef"
        for n in range(USAGES)
    ]
    return vector_store(tmp_path_factory.mktemp("memory"), rows).view()


def served(ask, limit):
    """Run `ask` as a server with this memory limit would, and check that no claim is left."""
    budget = MemoryBudget(limit)
    claims = RequestClaims(budget, Stopwatch())
    with supervised(threading.Event(), claims.grant, limit):
        answer = ask()
    assert budget._free_bytes() == limit
    return answer


@pytest.mark.parametrize(
    "ask",
    [
        lambda view: view.change("a", between=("1800..1801", "1898..1899")),
        lambda view: view.timeline("a", periods=["1800..1801", "1898..1899"]),
    ],
    ids=["change", "timeline"],
)
def test_only_the_vectors_in_the_periods_are_claimed(view, ask):
    claims = []
    with supervised(threading.Event(), claims.append):
        ask(view)
    assert [size for size in claims if size] == [USAGES * 400, USAGES * 400 + 12 * 24 * AXES]


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_scan_is_refused_only_if_one_word_does_not_fit(view, metric):
    def scan():
        return view.change(between=HALVES, metric=metric, test=True, examples=1)

    expected = scan()
    for limit in (ONE_WORD, 4 * ONE_WORD):
        assert served(scan, limit) == expected
    with pytest.raises(HTTPException, match=r"needs about 580\.8 kB"):
        served(lambda: view.change("a", between=HALVES), ONE_WORD - 1)


def test_a_scan_does_not_wait_for_what_its_own_request_has_claimed(view):
    def both():
        view.timeline("a", periods=HALVES)
        return view.change(between=HALVES)

    assert served(both, ONE_WORD) == view.change(between=HALVES)
