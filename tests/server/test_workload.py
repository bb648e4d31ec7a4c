"""The queues and the shared memory, in this process. A fault shows as a wait that times out."""

import asyncio
import threading

import httpx
import pytest
from support import synthetic_store

from polyseme import View
from polyseme.query.search.indices import MOST_AXES
from polyseme.server.access import Access
from polyseme.server.app import new_app
from polyseme.server.service import Service
from polyseme.server.workload import Workload

PATIENCE = 30  # seconds


def client_in_process(store, most_seconds=600, most_bytes=10**9):
    app = new_app(Service(store, None), Access(), Workload(most_seconds, most_bytes))
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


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
        async with client_in_process(store) as client:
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
