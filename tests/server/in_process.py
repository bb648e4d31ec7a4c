"""The real application and its client, without a process or a socket."""

import asyncio

import httpx

from polyseme.server.app import new_app
from polyseme.server.guard import Access
from polyseme.server.routes import Service
from polyseme.server.workload import Workload


def app_of(store, token=None, most_seconds=600, most_bytes=10**9, is_writable=False):
    service = Service(store, Workload(most_seconds, most_bytes), is_writable=is_writable)
    return new_app(service, Access(token))


def client_of(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


def get(app, route, **fields):
    async def ask():
        async with client_of(app) as client:
            return await client.get(route, params=fields or None)

    return asyncio.run(ask())


def post(app, route, token="", **body):
    async def ask():
        async with client_of(app) as client:
            return await client.post(route, json=body, headers={"Authorization": f"Bearer {token}"})

    return asyncio.run(ask())
