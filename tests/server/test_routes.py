import inspect
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from pydantic import ValidationError
from server.in_process import app_of, get
from support import synthetic_store, usage, vector_store, write_dictionary, write_jsonl

from polyseme import Store, View
from polyseme.checks import Count, File, Files, Location, Names, Share
from polyseme.encoder.base import Batcher, Encoded
from polyseme.server import routes


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 3))


@pytest.mark.parametrize(
    ("route", "asked"),
    [
        ("neighbors", {"id": ["food-0", "river-1"], "k": 3, "within": "old"}),
        ("neighbors", {"sentence": "A steep [bank].", "metric": "euclidean"}),
        ("disambiguate", {"sentence": "The [bank] lends."}),
        ("change", {"between": ["old", "new"], "test": True}),
        ("change", {"between": ["old", "1950..1959"], "words": "plane", "examples": 1}),
        ("timeline", {"word": "plane", "years": 50}),
        ("explain", {"word": "mouse", "between": ["old", "new"]}),
        ("change", {"between": ["old", "new"], "within": "date=1851.. & main", "min_count": 2}),
        ("timeline", {"word": "bank", "years": 100, "control": "corpus", "within": "1851.."}),
        ("usages", {"word": "bank", "within": "old", "sort": "left", "limit": 3, "offset": 2}),
        ("usages", {"word": "bank", "sense": "money", "near": "river-1"}),
        ("words", {"years": 100, "sort": "word", "within": "..1955"}),
        ("review", {"word": "plane", "lines": 3}),
        ("senses", {"word": "plane"}),
        ("collocates", {"word": "bank", "sense": "money", "window": 3, "limit": 5}),
    ],
)
def test_routes_give_the_apis_results(client, shared_store, route, asked):
    expected = rounded(json.dumps(getattr(shared_store.view(), route)(**asked).to_dict()))
    assert rounded(client.post(route, json=asked).text) == expected
    assert rounded(client.get(route, params=asked).text) == expected


def test_a_usages_vector_finds_that_usage(client, shared_store):
    view = shared_store.view()
    ids = [line.id for line in view.usages("bank", limit=2)]
    vectors = view.vectors("bank", limit=2).tolist()
    for answer, expected in [
        (client.post("neighbors", json={"vector": vectors, "k": 1}), ids),
        (client.post("neighbors", json={"vector": vectors[1], "k": 1}), ids[1:]),
        (client.get("neighbors", params={"vector": vectors[0], "k": 1}), ids[:1]),
    ]:
        assert [row["id"] for row in answer.raise_for_status().json()["rows"]] == expected


def test_every_default_is_that_of_the_method(client):
    paths = client.get("openapi.json").json()["paths"]
    for query in ("neighbors", "disambiguate", "change", "discover", "explain", "usages"):
        declared = inspect.signature(getattr(View, query)).parameters
        for field in paths[f"/{query}"]["get"]["parameters"]:
            if not field["required"] and field["name"] not in ("view", "limit"):
                assert field["schema"].get("default") == declared[field["name"]].default


def test_a_new_option_is_served_with_limits_unless_it_could_be_a_path():
    def method(
        self,
        depth: Count = 3,
        share: Share | None = None,
        genres: Names | None = None,
        file: File | None = None,
        files: Files = (),
        location: Location = "here",
        folder: str | Path = "",
        folders: list[Path] | None = None,
        quoted: "Path | None" = None,
        anything: Any = None,
    ): ...

    question = routes._question("explain", inspect.signature(method).parameters.values())
    assert dict(question(genres=1850)) == {
        "view": None,
        "depth": 3,
        "share": None,
        "genres": ["1850"],
    }
    for wrong in ({"depth": 0}, {"depth": 10**10}, {"share": 1.5}, {"genres": ["a"] * 101}):
        with pytest.raises(ValidationError):
            question(**wrong)


def test_info_health_and_openapi(client, shared_store):
    assert client.get("info").json() == shared_store.info().to_dict()
    assert client.get("health").json() == {"status": "ok"}
    described = client.get("openapi.json").json()
    assert {*described["paths"]["/explain"]} == {"get", "post"}
    schemas = described["components"]["schemas"]
    change = described["paths"]["/change"]["post"]
    assert change["operationId"] == "post_change"
    assert list(change["responses"]) == ["200", "4XX", "503"]
    assert schemas["Problem"]["properties"]["detail"]["type"] == "string"
    assert "q" in schemas["WordChange"]["properties"]
    assert not [name for name in schemas["Explanation"]["properties"] if name.startswith("_")]


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("neighbors", {"sentence": "no mark"}, 400, "square brackets"),
        ("neighbors", {"id": "nobody"}, 404, "No usage has the id"),
        ("neighbors", {"id": "food-0", "view": "huge"}, 404, "It has: full, small"),
        (
            "neighbors",
            {"id": "food-0", "k": 201},
            422,
            "k: Input should be less than or equal to 200",
        ),
        ("neighbors", {"id": "food-0", "k": float("nan")}, 422, "k: "),
        ("neighbors", {"id": ["food-0"] * 101}, 422, "at most 100"),
        ("neighbors", {"id": "\ud800"}, 422, "unicode"),
        ("neighbors", {"vector": [1, 2, 3]}, 422, "`vector` has 3 values, and the view"),
        ("neighbors", {"vector": []}, 422, "`vector` has 0 values"),
        ("neighbors", {"vector": [1, float("nan")]}, 422, "`vector` holds NaN"),
        ("neighbors", {"vector": [1, None]}, 422, "valid number"),
        ("neighbors", {"vector": [[1, 2], [3]], "rerank": True}, 422, "a row for each vector"),
        ("neighbors", {"vector": [[1]] * 101}, 422, "at most 100"),
        ("neighbors", {"input": "usages.jsonl"}, 422, "input: Extra"),
        ("disambiguate", {"sentence": "[a]" + " " * 5000}, 422, "at most 5000"),
        ("disambiguate", {"sentence": "[a]", "wordnet": "."}, 422, "wordnet: Extra"),
        ("disambiguate", {"sentence": "[a]", "dictionary": "a.csv"}, 422, "dictionary: Extra"),
        ("change", {"scheduler": "elsewhere"}, 422, "scheduler: Extra"),
        ("change", {"between": ["old"]}, 422, "between"),
        ("change", {"between": ["old", "new"], "workers": 2}, 422, "workers: Extra"),
        ("change", {"between": ["old", "new"], "examples": 2}, 400, "Name the words"),
        ("timeline", {"word": "zork"}, 404, "no word 'zork'"),
        ("timeline", {"word": "bank", "control": "genre"}, 404, "no column 'genre'"),
        ("usages", {"word": "bank", "limit": 1001}, 422, "limit: "),
        ("usages", {"word": "bank", "context": 21}, 422, "context: "),
        ("collocates", {"word": "bank", "window": 101}, 422, "window: "),
        ("usages", {"word": "bank", "sort": "nearness"}, 400, "Say with `near`"),
        ("words", {"within": "old & new"}, 404, "old & new has no usages"),
        ("words", {"csv": "words.csv"}, 422, "csv: Extra"),
        ("explain", "{", 422, "JSON"),
        ("explain", "[" * 100_000, 400, "parsing the body"),
        ("explain", " " * 1_100_000, 413, "at most 1,048,576 bytes"),
        ("index", {}, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_bad_request_gets_its_cause(client, route, body, status, cause):
    content = body if isinstance(body, str) else json.dumps(body)
    answer = client.post(route, content=content, headers={"Content-Type": "application/json"})
    assert answer.status_code == status, answer.text
    assert cause in answer.json()["detail"]


def test_the_servers_dictionary_gives_senses_to_words_without_labels(serve, tmp_path):
    store = Store.create(tmp_path / "store", model="polyseme:fast", progress=False)
    store.index([usage("The grey [mouse] ran.", sense="vermin")])
    dictionary = write_dictionary(tmp_path / "dictionary.csv")
    with serve(store, "--dictionary", dictionary) as client:

        def senses(**asked):
            asked["sentence"] = "The [bank] lent money for a [mouse]."
            rows = client.post("disambiguate", json=asked).raise_for_status().json()["rows"]
            return [(row["sense"], row["source"]) for row in rows]

        assert senses() == [("money", "definition"), ("vermin", "knn")]
        assert [source for _, source in senses(classifier="definition")] == ["definition"] * 2
        for by_labels in ({"classifier": "word", "fallback": False}, {"fallback": False}):
            assert [sense for sense, _ in senses(**by_labels)] == [None, "vermin"]


def test_clients_see_whole_commits_during_appends_and_merges(serve, tmp_path):
    store = synthetic_store(tmp_path)
    done = threading.Event()

    def append(number):
        rows = [
            usage(f"[kite] {number}", grouping=side, vector=[number + 1] * 16) for side in "aabb"
        ]
        store.index(write_jsonl(tmp_path / f"more{number}.jsonl", rows))

    def ask():
        seen = []
        while not (seen and done.is_set()):
            asked = {"words": "kite", "between": ["a", "b"]}
            (row,) = client.post("change", json=asked).raise_for_status().json()["rows"]
            assert len(client.get("neighbors?id=0.1").raise_for_status().json()["rows"]) == 10
            seen.append((row["n_from"], row["n_to"]))
        return seen

    append(0)
    with serve(store) as client, ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(ask) for _ in range(16)]
        try:
            for number in range(1, 10):
                append(number)
            store.compact()
        finally:
            done.set()
        for asking in clients:
            seen = asking.result()
            assert seen == sorted(seen)
            assert all(first == second and first % 2 == 0 for first, second in seen)
        assert ask() == [(20, 20)]


def test_waiting_requests_are_encoded_together():
    batcher = Batcher()
    sizes = []
    all_waiting = threading.Event()

    class Doubler:
        def encode(self, targets, advance):
            sizes.append(len(targets))
            while len(batcher._queue) + sum(sizes) // 2 < 8:
                all_waiting.wait(0.01)
            return Encoded(2 * np.array(targets), np.ones(len(targets), bool))

    encoder = Doubler()
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: batcher.encode(encoder, [n, -n]).vectors, range(8)))
    np.testing.assert_array_equal(found, [[2 * n, -2 * n] for n in range(8)])
    assert len(sizes) <= 2


@pytest.mark.parametrize(
    "dates",
    [
        ["1850s", "1860s", "1870s"],
        ["1700-1916", "1918-1990", "1992-2016"],
        ["1920-1980", "1990-2010"],
    ],
)
def test_the_explorers_first_periods_hold_rough_dates(tmp_path, dates):
    rows = [{"word": "w", "date": date, "vector": [1, n]} for n, date in enumerate(dates * 2)]
    store = vector_store(tmp_path, rows)
    controls = get(app_of(store), "explorer/controls", screen="ranking").text
    between = re.findall(r'name="between" value="(.+?)"', controls)
    assert store.view().change("w", between=between)[0].status == "ok"
