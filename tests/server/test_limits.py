"""A real server, in which some work never ends by itself. A fault shows as a client's timeout."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from support import browser_page, vector_store

# Euclidean distances go round their real loop for ever, and the word `stuck` has no checkpoint.
SERVER = """
import os, signal, sys, time
from polyseme import View
from polyseme.cli import main
from polyseme.query.change import measures
from polyseme.server.routes import Service

def endless_tiles(vectors, tiles=measures.distance_tiles):
    print("started", flush=True)
    while True:
        yield from tiles(vectors)
        time.sleep(0.01)

def get_stuck(*arguments):
    print("started", flush=True)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # as in a long call of C code
    time.sleep(1000)

def timeline(view, word, real=View.timeline, **options):
    if word == "huge":
        raise MemoryError
    if word == "slow":
        print("started", flush=True)
        sys.stdin.readline()
        word = "rare"
    return get_stuck() if word == "stuck" else real(view, word, **options)

measures.distance_tiles = endless_tiles
View.timeline = timeline
if os.environ.get("SLOW_START"):
    Service.warm_up = get_stuck
if os.environ.get("HELD_START"):
    Service.warm_up = lambda service: (print("started", flush=True), sys.stdin.readline())
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""
SCAN = "change?between=a&between=b"
ENDLESS = "between=a&between=b&metric=euclidean"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    words = ["common"] * 2500 + ["rare"] * 20
    rows = [
        {"word": word, "id": str(n), "grouping": "ab"[n % 2], "vector": [1, n % 7]}
        for n, word in enumerate(words)
    ]
    return vector_store(tmp_path_factory.mktemp("limits"), rows).path


@contextmanager
def started(path, *options, stderr=None):
    command = [sys.executable, "-c", SERVER, "serve", path, "--port", "0", "--json", "--no-token"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    with subprocess.Popen([*command, *options], **pipes, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def client_of(process):
    url = json.loads(process.stdout.readline())["url"]
    return httpx.Client(base_url=url, trust_env=False, timeout=30)


@pytest.fixture(scope="module")
def server(path):
    with started(path) as process, client_of(process) as client:
        yield process, client


@pytest.fixture(scope="module")
def strict(path):
    with (
        started(path, "--time-limit", "1", "--memory-limit", "1") as process,
        client_of(process) as client,
    ):
        yield client


def send(client, route, end="\r\n\r\n"):
    """Ask, without waiting for the answer."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 30)
    connection.sendall(f"GET /{route} HTTP/1.1\r\nHost: localhost{end}".encode())
    return connection


def test_a_full_queue_refuses_and_abandoned_scans_stop(server):
    process, client = server
    with ExitStack() as connections:
        connections.enter_context(send(client, f"change?{ENDLESS}"))
        assert process.stdout.readline() == "started\n"
        for route in ["change", "explorer/ranking"] * 50:
            last = connections.enter_context(send(client, f"{route}?{ENDLESS}"))
        assert client.get("health").json() == {"status": "ok"}
        assert last.recv(12) == b"HTTP/1.1 429"
        refusal = client.get(SCAN)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "5")
        assert "32 scans are waiting" in refusal.json()["detail"]
        for route in ("", "info", "neighbors?id=1", f"{SCAN}&words=rare"):
            assert client.get(route).status_code == 200
    client.get("health")  # by its answer, the server has seen the others leave
    assert len(client.get(SCAN).raise_for_status().json()["rows"]) == 2


@pytest.mark.parametrize(
    "route",
    [f"change?words=rare&{ENDLESS}", "explorer/word?word=rare&metric=euclidean"],
    ids=["change", "explorer"],
)
def test_sixteen_clients_wait_behind_work_that_is_then_abandoned(server, route):
    _, client = server
    with ThreadPoolExecutor(16) as pool, ExitStack() as connections:
        for _ in range(45):
            connections.enter_context(send(client, route))
        assert client.get("health").status_code == 200
        answers = [pool.submit(client.get, "timeline?word=rare") for _ in range(16)]
        assert client.get("neighbors?id=1").status_code == 200
        assert not any(answer.done() for answer in answers)
    assert [answer.result().status_code for answer in answers] == [200] * 16


def test_work_is_stopped_at_the_time_limit(strict):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(strict.get, ["timeline?word=rare&metric=euclidean"] * 4))
    for answer in answers:
        assert answer.status_code == 503
        assert "limit of 1 s" in answer.json()["detail"]
        assert "a higher --time-limit" in answer.json()["detail"]
    assert strict.get(f"{SCAN}&words=rare").status_code == 200


@pytest.mark.parametrize(
    "route",
    [
        SCAN,
        "timeline?word=common",
        "explain?word=common",
        "neighbors?id=1&exact=true",
    ],
)
def test_work_past_the_memory_limit_is_refused(strict, route):
    answer = strict.get(route)
    assert answer.status_code == 503
    assert "needs about 1.1 MB of memory, and the server allows 1.0 MB" in answer.json()["detail"]


def test_running_out_of_memory_is_named(server):
    _, client = server
    answer = client.get("timeline?word=huge")
    assert answer.status_code == 503
    assert "out of memory" in answer.text


def test_the_explorer_shows_a_limit_and_abandons_what_is_superseded(strict):
    with browser_page() as (page, _):
        page.route("**/explorer/word?*word=slow*", lambda route: None)  # never answered
        with page.expect_request("**/explorer/word?*word=slow*"):
            page.goto(f"{strict.base_url}#slow")
        with page.expect_event("requestfailed", lambda request: "word=slow" in request.url):
            page.get_by_label("Word", exact=True).fill("common")
            page.keyboard.press("Enter")
        limit = re.compile("higher --(memory|time)-limit")  # a busy machine meets the second first
        expect(page.locator("#screen")).to_contain_text(limit, timeout=30_000)


def test_ctrl_c_ends_it_despite_stuck_work_and_open_connections(path):
    with started(path) as process, client_of(process) as client:
        unfinished = send(client, "info", end="\r\nContent-Length: 9\r\n\r\n")
        with unfinished, send(client, "timeline?word=stuck") as waiting:
            assert process.stdout.readline() == "started\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            assert b"The server is stopping" in waiting.makefile("rb").read()


def test_ctrl_c_ends_it_while_it_warms_up(path, monkeypatch):
    monkeypatch.setenv("SLOW_START", "1")
    with started(path) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_a_server_is_healthy_before_it_is_ready_and_finishes_its_work_after_sigterm(
    path, monkeypatch
):
    monkeypatch.setenv("HELD_START", "1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
    with started(path, "--port", str(port), stderr=subprocess.PIPE) as process, client:
        assert process.stdout.readline() == "started\n"
        with send(client, "explain?word=slow&periods=secret") as early:
            assert client.get("health").status_code == 200
            assert client.get("ready").status_code == 503
            print(file=process.stdin, flush=True)
            assert "url" in process.stdout.readline()
            assert client.get("ready").status_code == 200
            assert early.recv(12) == b"HTTP/1.1 404"

        client.get("secret", headers={"Authorization": "Bearer secret"})
        with send(client, "timeline?word=slow&periods=a&periods=b") as running:
            assert process.stdout.readline() == "started\n"
            process.terminate()
            time.sleep(2.5)  # longer than Ctrl-C would wait
            print(file=process.stdin, flush=True)
            assert running.recv(12) == b"HTTP/1.1 200"
        log = process.stderr.read()
    assert "secret" not in log
    logged = [f"{line['route']} {line['status']}" for line in map(json.loads, log.splitlines())]
    expected = "/explain 404, /health 200, /ready 200, /ready 503, /timeline 200, other 404"
    assert ", ".join(sorted(logged)) == expected


def test_metrics_count_requests_under_few_labels(strict):
    for word in ("nowhere", "nothing"):
        strict.get(word)
        strict.request("PROPFIND", word)
        strict.get("collocates", params={"word": word})
    families = text_string_to_metric_families(strict.get("metrics").text)
    samples = (sample for family in families for sample in family.samples)
    found = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert found["polyseme_requests_total", "GET", "/collocates", "404"] == 2
    assert found["polyseme_requests_total", "other", "other", "404"] == 2
    assert found["polyseme_request_duration_seconds_count", "/collocates"] == 2
    assert found["polyseme_queries_in_progress",] == 0
    assert "nowhere" not in str(found)


def test_headers_have_a_limit(strict):
    assert strict.get("health", headers={"Cookie": "a" * 50_000}).status_code == 200
    with pytest.raises(httpx.TransportError):
        strict.get("health", headers={"Cookie": "a" * 1_000_000})
