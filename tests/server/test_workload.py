"""The queues and the shared memory, in this process. A fault shows as a wait that times out."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from server.in_process import app_of, client_of
from support import corpus, synthetic_store

from polyseme import View
from polyseme.query.indices import MOST_AXES
from polyseme.runtime.supervision import Cancelled, claim_memory, supervised
from polyseme.server.workload import MemoryBudget

PATIENCE = 30  # seconds


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("axes", "at_once", "still_answered"),
    [
        (MOST_AXES, 16, ["info", "explorer/controls", "timeline?word=w1"]),
        (MOST_AXES + 1, 4, ["info", "explorer/controls", "neighbors?id=0.1&word=w1"]),
    ],
    ids=["indexed", "too wide for an index"],
)
def test_searches_hold_up_only_their_kind(tmp_path, monkeypatch, axes, at_once, still_answered):
    store = synthetic_store(tmp_path, rows=100, axes=axes)
    search = View.neighbors
    started = []
    may_finish = threading.Event()

    def slow_search(view, **options):
        if options["word"] is None:
            started.append(options)
            may_finish.wait()
        return search(view, **options)

    async def ask():
        async with client_of(app_of(store)) as client:
            searches = asyncio.gather(*[client.get("neighbors?id=0.1") for _ in range(32)])
            try:
                await until(lambda: len(started) >= at_once)
                for route in still_answered:
                    answer = await asyncio.wait_for(client.get(route), PATIENCE)
                    assert answer.status_code == 200
                assert len(started) == at_once
            finally:
                may_finish.set()
            assert {answer.status_code for answer in await searches} == {200}

    monkeypatch.setattr(View, "neighbors", slow_search)
    asyncio.run(ask())


def is_granted_at_once(budget, claimant, size):
    """Claim as cancelled work does, which gives up as soon as it has to wait."""
    cancelled = threading.Event()
    cancelled.set()
    try:
        with supervised(cancelled, lambda size: None):
            budget.grant(claimant, size)
    except Cancelled:
        return False
    return True


def start_waiting(pool, budget, claimant, size):
    claim = pool.submit(budget.grant, claimant, size)
    while claimant not in budget._waiting:
        assert not claim.done()
        time.sleep(0.001)
    return claim


def test_a_small_claim_does_not_overtake_a_large_one():
    budget = MemoryBudget(100)
    budget.grant("running", 30)
    with ThreadPoolExecutor(1) as pool:
        large = start_waiting(pool, budget, "large", 80)
        has_overtaken = is_granted_at_once(budget, "small", 10)
        budget.release("running")
        large.result(PATIENCE)
    assert not has_overtaken
    assert is_granted_at_once(budget, "small", 10)


def test_a_claim_that_replaces_another_neither_blocks_the_queue_nor_jumps_it():
    budget = MemoryBudget(100)
    budget.grant("running", 60)
    with ThreadPoolExecutor(2) as pool:
        large = start_waiting(pool, budget, "large", 80)
        assert is_granted_at_once(budget, "running", 50)
        grown = start_waiting(pool, budget, "running", 70)
        large.result(PATIENCE)
        assert not grown.done()
        budget.release("large")
        grown.result(PATIENCE)


@pytest.mark.parametrize("tasks", [1, 2])
def test_a_wait_for_memory_does_not_count_against_the_time_limit(tmp_path, monkeypatch, tasks):
    store = synthetic_store(tmp_path, rows=100)
    timeline = store.view().timeline("w1")
    has_memory = threading.Event()
    may_finish = threading.Event()

    def greedy_task():
        claim_memory(80)
        has_memory.set()
        may_finish.wait()
        claim_memory(0)

    def greedy_timeline(view, word, **options):
        with ThreadPoolExecutor(tasks) as pool:
            for _ in range(tasks):
                pool.submit(copy_context().run, greedy_task)
        return timeline

    async def ask():
        async with client_of(app_of(store, most_seconds=1, most_bytes=100)) as client:
            try:
                first = asyncio.create_task(client.get("timeline?word=w1"))
                await until(has_memory.is_set)
                second = asyncio.create_task(client.get("timeline?word=w1"))
                assert "limit of 1 s" in (await first).json()["detail"]
                await asyncio.sleep(0.3)  # by now the second has waited past the limit too
            finally:
                may_finish.set()
            assert (await second).status_code == 200

    monkeypatch.setattr(View, "timeline", greedy_timeline)
    asyncio.run(ask())


def test_the_explorer_looks_up_a_word_that_is_too_frequent_to_cluster(store):
    store.label({row["id"]: None for row in corpus()})
    sentence = "The cat ate a [mouse]."
    store.view().neighbors(sentence)  # builds the index, as a server does before it serves

    async def ask():
        async with client_of(app_of(store, most_bytes=1)) as client:
            return await client.post("explorer/lookup", json={"sentence": sentence})

    page = asyncio.run(ask()).raise_for_status().text
    assert page.count("<blockquote") == 6
    assert "too many usages to cluster" in page
