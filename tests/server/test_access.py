"""Who may ask."""

import asyncio
import errno
import re
import subprocess
import sys

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from server.in_process import app_of, client_of, get, post
from support import run, vector_store

from polyseme.cli import as_flag
from polyseme.errors import InputError, spelling_options
from polyseme.server.guard import Access
from polyseme.store import writer

PAGE = {"/", "/explorer/script.js", "/explorer/style.css"}
WITHOUT_DATA = {*PAGE, "/health", "/ready", "/openapi.json"}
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
    app = app_of(shared_store, token="sesame", is_writable=True)
    routes = list(routes_of(app))
    assert {("GET", "/info"), ("POST", "/explorer/lookup"), ("POST", "/label")} < set(routes)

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


def test_with_no_options_only_the_new_token_gives_the_corpus(client):
    assert client.url == f"{client.site}#token={client.token}"
    assert re.fullmatch("[0-9a-f]{48}", client.token)
    assert Access.on("localhost", None, False) != Access.on("localhost", None, False)
    assert client.get("words").status_code == 200
    with httpx.Client(base_url=client.site, trust_env=False) as stranger:
        assert stranger.get("words").status_code == 401
        assert stranger.get("words", params={"token": client.token}).status_code == 401
        for path in WITHOUT_DATA:
            assert client.token not in stranger.get(path).raise_for_status().text


def test_without_a_token_anyone_on_the_machine_may_ask_but_no_web_page(serve, shared_store):
    with serve(shared_store, "--no-token") as client:
        assert (client.token, f"{client.url}/") == (None, client.site)
        assert client.get("words").status_code == 200
        assert client.get("words", headers={"Host": "corpus.example"}).status_code == 403


@pytest.mark.parametrize("given", [[], ["--token", "sesame"]])
def test_a_new_token_is_printed_and_a_given_one_is_not(tmp_path, given):
    store = vector_store(tmp_path, [{"word": "w", "vector": [1, 0]}])
    command = [sys.executable, "-m", "polyseme", "serve", store.path, "--port", "0", *given]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        line = server.stdout.readline().decode()
        server.kill()
        warnings = server.stderr.read().decode()
    assert "Serving" in line
    assert "sesame" not in line + warnings
    assert ("/#token=" in line) == (not given)
    assert ("can see --token" in warnings) == bool(given)


def test_a_foreign_host_name_is_refused(client):
    assert client.get("info", headers={"Host": "corpus.example"}).status_code == 403
    assert client.get("info", headers={"Host": "localhost:1"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "corpus.example"])
def test_another_address_needs_a_token_or_an_opt_out(host):
    with spelling_options(as_flag), pytest.raises(InputError, match=r"--token, .* --no-token\.$"):
        Access.on(host, None, False)
    assert Access.on(host, "secret", False).any_host
    assert Access.on(host, None, True).any_host


def test_only_a_writable_server_with_a_token_has_the_routes(shared_store):
    assert "/label" not in get(app_of(shared_store), "openapi.json").json()["paths"]
    refusal = run(f"serve {shared_store.path} --port 0 --writable --no-token")
    assert refusal.exit_code
    assert "--writable needs a token" in refusal.output


def test_a_read_only_store_says_so(shared_store, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(writer, "FileLock", refuse)  # permissions would not stop root
    app = app_of(shared_store, token="t", is_writable=True)
    refusal = post(app, "name_senses", token="t", word="plane", names={"1": "bond"})
    assert refusal.status_code == 503
    assert "Read-only file system" in refusal.json()["detail"]
