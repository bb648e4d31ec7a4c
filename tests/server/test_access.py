"""Who may ask."""

import asyncio

import pytest
from fastapi.routing import iter_route_contexts
from server.in_process import app_of, client_of

from polyseme.cli.spelling import as_flag
from polyseme.errors import InputError, spelling_options
from polyseme.server.guard import Access

WITHOUT_DATA = {"/", "/health", "/openapi.json", "/explorer/script.js", "/explorer/style.css"}
WRONG_HEADERS = [
    {},
    {"Authorization": "Bearer other"},
    {"Authorization": "Bearer"},
    {"Authorization": "Basic sesame"},
    {"Authorization": "Bearer sésame".encode()},
]


def routes_of(app):
    """Yield each method and path. OpenAPI would not do, as it omits the explorer's."""
    for route in iter_route_contexts(app.routes):
        for method in route.methods:
            yield method, route.path


def test_every_route_with_data_demands_the_token(shared_store):
    app = app_of(shared_store, token="sesame")
    routes = list(routes_of(app))
    assert {("GET", "/info"), ("POST", "/explorer/lookup")} < set(routes)

    async def ask(client, method, path):
        for headers in WRONG_HEADERS:
            answer = await client.request(method, path, headers=headers)
            if path in WITHOUT_DATA:
                assert answer.status_code == 200, path
            else:
                assert answer.status_code == 401, path
                assert answer.headers["WWW-Authenticate"] == "Bearer"
        answer = await client.request(method, path, headers={"Authorization": "bearer sesame"})
        assert answer.status_code in (200, 400, 422), path  # the request has no fields

    async def ask_all():
        async with client_of(app) as client:
            for method, path in routes:
                await ask(client, method, path)

    asyncio.run(ask_all())


def test_a_foreign_host_name_is_refused(client):
    assert client.get("info", headers={"Host": "corpus.example"}).status_code == 403
    assert client.get("info", headers={"Host": "localhost:1"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "corpus.example"])
def test_another_address_needs_a_token_or_an_opt_out(host):
    with spelling_options(as_flag), pytest.raises(InputError, match=r"--token .* --no-token\.$"):
        Access.on(host, None, False)
    assert Access.on(host, "secret", False).any_host
    assert Access.on(host, None, True).any_host
