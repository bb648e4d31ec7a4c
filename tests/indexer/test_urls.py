"""Inputs at URLs. Every server is on loopback, and started or held by the test itself."""

import logging
import os
import socket
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import fsspec
import pytest
from support import files_of, printed

from polyseme.errors import InputError
from polyseme.files import without_credentials

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith("AWS_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        return held.getsockname()[1]


def point_s3_at(port, monkeypatch):
    options = {"key": "dummy", "secret": "dummy", "endpoint_url": f"http://127.0.0.1:{port}"}
    options["config_kwargs"] = {"retries": {"total_max_attempts": 1}}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)


@pytest.fixture
def s3(monkeypatch):
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    point_s3_at(server.get_host_and_port()[1], monkeypatch)
    system = fsspec.filesystem("s3", skip_instance_cache=True)
    system.mkdir("letters")
    yield system
    server.stop()


def documents(store):
    return sorted(line.document for line in store.view().usages("bank"))


def test_a_folder_on_s3_is_kept_in_step(archive, s3, closed_port, monkeypatch, caplog):
    s3.pipe("letters/all/a 1.txt", b"The bank was steep. We climbed it. It rained. We left.")
    s3.pipe("letters/all/old/b.txt", b"A bank lends money.")
    s3.pipe("letters/all/c.txt", b"Planes bank to turn.")
    s3.pipe("letters/all-else/d.txt", b"This bank is elsewhere.")
    assert printed("index archive s3://letters/all")["added"] == 19
    assert documents(archive) == ["a 1.txt", "c.txt", "old/b.txt"]
    assert archive.index("s3://letters/all/").added == 0

    # What was not fetched has not gone.
    for part in ("old", "c.txt"):
        result = archive.index([f"s3://letters/all/{part}"], sync=True)
        assert (result.added, result.documents_removed) == (0, 0)
    assert "have gone" not in caplog.text

    s3.pipe("letters/all/a 1.txt", b"The bank was steep. We climbed it. It rained. We stayed.")
    s3.rm("letters/all/c.txt")
    with pytest.raises(
        InputError, match=r"Changed since it was indexed: s3://letters/all/a 1\.txt"
    ):
        archive.index("s3://letters/all")
    result = archive.index("s3://letters/all", replace=True, sync=True)
    assert (result.documents_changed, result.documents_removed) == (1, 1)
    assert documents(archive) == ["a 1.txt", "old/b.txt"]

    before = files_of(archive.path)
    with pytest.raises(InputError, match=r"Can't fetch s3://letters/none \(FileNotFound"):
        archive.index("s3://letters/none", sync=True)
    point_s3_at(closed_port, monkeypatch)
    with pytest.raises(InputError, match=r"Can't fetch s3://letters/all .*Could not connect"):
        archive.index("s3://letters/all", sync=True)
    assert files_of(archive.path) == before


def test_credentials_reach_neither_the_store_nor_a_message(archive, tmp_path, closed_port, caplog):
    (tmp_path / "in" / "a.txt").write_text("The bank was steep.")
    (tmp_path / "in" / "bad.csv").write_text("quote\nA bank.\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "in")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=partial(server.serve_forever, 0.01)).start()

        def url(name, secret=SECRET, port=server.server_port):
            return f"http://ann:{secret}@127.0.0.1:{port}/{name}?token={secret}"

        try:
            assert archive.index(url("a.txt")).added == 4
            before = files_of(archive.path)
            assert archive.index(url("a.txt", "renewed")).added == 0
            for bad in (url("bad.csv"), url("none.txt"), url(""), url("a.txt", port=closed_port)):
                with pytest.raises(InputError, match=r"http://127\.0\.0\.1") as refusal:
                    archive.index(bad, sync=True)
                assert SECRET not in str(refusal.value)
        finally:
            server.shutdown()
    assert files_of(archive.path) == before
    assert documents(archive) == ["a.txt"]
    assert SECRET not in caplog.text + str(archive.view().to_arrow().to_pylist())
    assert SECRET not in (archive.path / "manifest.json").read_text()


@pytest.mark.parametrize("query", ["author={}", "passage={}", "s={}", "id={}monkey&sig=1"])
def test_urls_that_differ_in_no_credential_are_other_files(archive, tmp_path, query):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "in")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        for number, text in enumerate(["The bank was steep.", "A bank lends money."]):
            (tmp_path / "in" / "a.txt").write_text(text)
            url = f"http://127.0.0.1:{server.server_port}/a.txt?{query.format(number)}"
            archive.index(url, replace=True)
        server.shutdown()
    assert len(archive.view().usages("bank")) == 2


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://key:se/cr@et@bucket/a", "s3://bucket/a"),
        ("https://token@host:80/a@b?sig=1", "https://host:80/a@b"),
        ("https://host:80/a@b", "https://host:80/a@b"),
        ("https://host/a?password=b@c", "https://host/a"),
        ("ftp:/ann:secret@host/a", "ftp:/host/a"),
    ],
)
def test_a_url_is_shown_without_credentials(url, shown):
    assert without_credentials(url) == shown


def test_a_missing_driver_is_named(archive, closed_port, monkeypatch):
    point_s3_at(closed_port, monkeypatch)
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    with pytest.raises(InputError, match="Install s3fs"):
        archive.index("s3://letters/all")
