"""The queues and the shared memory, in this process. A fault shows as a wait that times out."""

import asyncio
import threading

import pytest
from server.in_process import app_of, client_of
from support import corpus, synthetic_store, vector_store

from polyseme import View
from polyseme.query.indices import MOST_AXES

PATIENCE = 30  # seconds
USAGES = {"small": 10, "middling": 30, "large": 80, "vast": 120}
ROOM_FOR_100 = 100 * (400 + 24 * 2)  # usages of two axes


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("axes", "at_once", "still_answered"),
    [
        (MOST_AXES, 2, ["info", "explorer/controls", "timeline?word=w1"]),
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


@pytest.fixture
def held_timelines(tmp_path, monkeypatch):
    """A store whose timelines, once started, last until their word is let go."""
    rows = [
        {"word": word, "date": 1800 + n, "vector": [1, n]}
        for word, count in USAGES.items()
        for n in range(count)
    ]
    store = vector_store(tmp_path, rows)
    timeline = store.view().timeline("small")
    started = []
    let_go = {word: threading.Event() for word in USAGES}

    def held_timeline(view, word, **options):
        started.append(word)
        let_go[word].wait(PATIENCE)
        return timeline

    monkeypatch.setattr(View, "timeline", held_timeline)
    yield store, started, let_go
    for event in let_go.values():
        event.set()


async def queued(client, word):
    """Ask for a timeline, and give the request the time to go as far as it can."""
    asking = asyncio.create_task(client.get("timeline", params={"word": word}))
    await asyncio.sleep(0.3)
    return asking


def test_requests_share_the_memory_in_the_order_of_their_arrival(held_timelines):
    store, started, let_go = held_timelines

    async def ask():
        async with client_of(app_of(store, most_bytes=ROOM_FOR_100)) as client:
            requests = [await queued(client, "middling")]
            await until(lambda: started)
            requests += [await queued(client, word) for word in ("large", "small")]
            assert started == ["middling"]  # the small one would fit, but must not overtake
            refusal = await client.get("timeline?word=vast")
            assert (refusal.status_code, "needs about 53.8 kB" in refusal.text) == (503, True)
            assert (await client.get("info")).status_code == 200

            let_go["middling"].set()
            await until(lambda: len(started) == 3)  # these two fit together
            let_go["large"].set()
            let_go["small"].set()
            assert [(await request).status_code for request in requests] == [200] * 3

    asyncio.run(ask())


def test_stopped_work_holds_its_memory_and_a_wait_for_it_is_not_timed(held_timelines):
    store, started, let_go = held_timelines
    let_go["middling"].set()

    async def ask():
        async with client_of(app_of(store, most_seconds=1, most_bytes=ROOM_FOR_100)) as client:
            first = await queued(client, "large")
            await until(lambda: started)
            second = await queued(client, "middling")
            assert "limit of 1 s" in (await first).json()["detail"]
            await asyncio.sleep(1)  # by now the second has waited past the limit too
            assert started == ["large"]
            let_go["large"].set()
            assert (await second).status_code == 200

    asyncio.run(ask())


def test_a_request_that_leaves_the_queue_lets_the_next_one_in(held_timelines):
    store, started, let_go = held_timelines
    let_go["small"].set()

    async def ask():
        async with client_of(app_of(store, most_bytes=ROOM_FOR_100)) as client:
            first = await queued(client, "middling")
            await until(lambda: started)
            leaving = await queued(client, "large")
            last = await queued(client, "small")
            leaving.cancel()
            assert (await last).status_code == 200
            let_go["middling"].set()
            await first
            assert started == ["middling", "small"]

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
    assert "too many usages to find its senses" in page
