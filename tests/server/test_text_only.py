"""The server on a store without vectors, which it must leave as it is."""

import html
import re
import shutil

import pytest
from query import planted
from server.in_process import app_of, get, post
from support import files_of

from polyseme import Store
from polyseme.api import on_demand
from polyseme.indexer import plan
from polyseme.indexer.encoding import EncodingStep
from polyseme.indexer.tasks import UnitEncoder
from polyseme.runtime.supervision import Cancelled, bytes_needed
from polyseme.server.costs import cost_of


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return planted.text_store(tmp_path_factory.mktemp("planted"))


@pytest.fixture
def store(text, tmp_path, monkeypatch):
    planted.lower_the_caps(monkeypatch)
    return Store.open(shutil.copytree(text.path, tmp_path / "store"))


def contents_of(store):
    """Its files, but for the cache, where any query may write."""
    return {path: own for path, own in files_of(store.path).items() if path.parts[0] != "cache"}


def test_every_route_answers_and_the_callers_store_still_writes(store):
    files = contents_of(store)
    app = app_of(store)
    app.state.service.warm_up()
    assert get(app, "/info").json()["usages"] == 0
    assert get(app, "/usages", word="right angle").json()["total"] == 195
    assert get(app, "/words", words="pilot", years=20).json()["rows"][0]["count"] == 106
    for route in ("/change", "/discover"):
        assert get(app, route).json()["rows"][0]["word"] == "plane"
    assert get(app, "/timeline", word="plane", years=20).json()["lines"] == [100, 101, 100]
    nearest = get(app, "/neighbors", sentence="The [bank] lent money.").json()["rows"][0]
    assert planted.sense_of(nearest["text"]) == "money"
    assert "no labelled usages" in get(app, "/disambiguate", sentence="A [bank].").text
    served = get(app, "/explain", word="plane").json()
    assert contents_of(store) == files

    own = store.view().explain("plane").to_dict()
    assert own["rows"][1]["first_seen"] == served["rows"][1]["first_seen"] == "1928"
    assert store.info().usages > 0


def test_every_screen_and_file_of_the_explorer(store):
    files = contents_of(store)
    app = app_of(store)

    def screen(part, **place):
        response = get(app, f"/explorer/{part}", **place)
        assert response.status_code == 200, response.text
        return html.unescape(response.text)

    assert "60 documents" in screen("controls")
    assert "genre=book" in screen("controls")
    assert "301 lines" in screen("lines", word="planes")
    assert "195 lines" in screen("lines", word="right angle")
    for part in ("discover", "ranking"):
        assert "plane" in screen(part)
        assert "a fair sample" in screen(part)
    for part in ("word", "map"):
        assert "a fair sample of the 301 usages" in screen(part, word="plane")
    assert "they have no vector" in screen("lines", word="plane", sense=2)
    in_box = screen("lines", word="plane", box=[-99, 99, -99, 99])
    line = re.search('title="id (.*?)"', in_box)[1]
    assert "<mark>plane</mark>" in screen("text", word="plane", id=line)
    assert "<mark>plane</mark>" in screen("lines", word="plane", near=line)
    for table in ("discover", "ranking", "compared", "senses", "timeline", "map", "lines"):
        assert len(screen(f"download/{table}.csv", word="plane").splitlines()) > 1
    assert "pilot" in post(app, "/explorer/lookup", sentence="The [plane] took off.").text
    assert contents_of(store) == files


def test_costs_count_the_lines_of_the_text(store):
    def memory(query, word):
        return cost_of(store._handle, query, {"view": None, "word": word}, 10**9).memory

    assert memory("usages", "plane") == bytes_needed(384, usages=301, vectors=0)
    assert memory("timeline", "right angle") == bytes_needed(384, usages=195, vectors=195)


def test_a_scan_that_would_outlast_the_limit_is_refused_with_a_remedy(store, monkeypatch):
    monkeypatch.setattr(EncodingStep, "estimate", lambda *_: (900, 0))
    response = get(app_of(store, most_seconds=600), "/discover")
    assert response.status_code == 400
    assert re.search("encode 50 lines.*15 min.*`polyseme encode`", response.text)


def test_a_query_that_is_stopped_goes_on_from_there(store, monkeypatch):
    monkeypatch.setattr(plan, "UNIT_USAGES", 10)
    encode = UnitEncoder.encode
    sizes = []

    def stop_once(self, unit, **options):
        if len(sizes) == 2:
            sizes.append(0)
            raise Cancelled
        sizes.append(len(unit.tables.usages))
        return encode(self, unit, **options)

    monkeypatch.setattr(UnitEncoder, "encode", stop_once)
    app = app_of(store)
    assert get(app, "/change").status_code == 499
    assert get(app, "/change").json()["rows"][0]["n_to"] == on_demand.LINES_OF_A_SCAN
    assert sum(sizes) == 2 * on_demand.LINES_OF_A_SCAN


def test_an_answer_keeps_the_vectors_that_it_needs_and_a_question_keeps_none(store):
    files = contents_of(store)
    app = app_of(store, token="t", is_writable=True)
    line = post(app, "/review", token="t", word="plane").json()["rows"][0]
    assert contents_of(store) == files
    post(app, "/label", token="t", senses={line["id"]: line["tag"]}).raise_for_status()
    assert {sense.sense: sense.labelled for sense in store.view().senses("plane")}[line["tag"]] == 1
