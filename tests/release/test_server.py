"""The released routes, their fields, limits and statuses, on a real server."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from release.surface import HERE, broken, keys_of, promised

ROUTES = promised("routes")
KEYS = promised("keys")
PERIODS = ["old", "new"]
TOKEN = {"Authorization": "Bearer secret"}


@contextmanager
def serving(store, *options):
    command = [sys.executable, "-m", "polyseme", "serve", store, "--port", "0", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.kill()


@pytest.fixture(scope="module")
def client(original_folder):
    with serving(original_folder / "store") as client:
        yield client


def describe(schema, required):
    """Flatten a field's schema to its types, default, choices and limits."""
    facts = {"required": required, "type": []}
    for choice in [schema, *schema.get("anyOf", ())]:
        facts["type"] += [choice["type"]] if "type" in choice else []
        for key, value in choice.items():
            if key in ("default", "enum") or key.lower().endswith(("imum", "length", "items")):
                facts[key] = value
    return facts


def operations_of(openapi):
    found = {}
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            about = {"id": operation["operationId"], "statuses": list(operation["responses"])}
            about["answer"] = schema_name(operation["responses"]["200"])
            about["fields"] = {
                field["name"]: describe(field["schema"], field["required"])
                for field in operation.get("parameters", ())
            }
            if "requestBody" in operation:
                about["question"] = schema_name(operation["requestBody"])
                body = openapi["components"]["schemas"][about["question"]]
                about["fields"] = {
                    name: describe(schema, name in body.get("required", ()))
                    for name, schema in body["properties"].items()
                }
            found[f"{method.upper()} {path}"] = about
    return found


def schema_name(message):
    return message["content"]["application/json"]["schema"].get("$ref", "").rpartition("/")[2]


def test_openapi(client):
    openapi = client.get("/openapi.json").json()
    operations = operations_of(openapi)
    assert not broken(ROUTES["operations"], operations)
    for name in ROUTES["operations"]:
        released = ROUTES["fields"].get(name.split()[1], {})
        fields = operations[name]["fields"]
        assert not broken(released, fields, name)
        assert not [field for field in fields.keys() - released.keys() if fields[field]["required"]]
    schemas = openapi["components"]["schemas"]
    properties = {name: list(schema.get("properties", ())) for name, schema in schemas.items()}
    assert not broken(ROUTES["schemas"], properties)


QUESTIONS = {
    "neighbors store --id river-1850": {"id": "river-1850"},
    "disambiguate store 'A [bank] loan'": {"sentence": "A [bank] loan"},
    "change store bank --from old --to new --examples 1 --test": {
        "words": ["bank"],
        "between": PERIODS,
        "examples": 1,
        "test": True,
    },
    "timeline store plane --years 100": {"word": "plane", "years": 100},
    "explain store plane": {"word": "plane"},
}


@pytest.mark.parametrize("line", QUESTIONS)
def test_a_query_by_get_or_post_gives_the_json_of_its_command(client, line):
    route = f"/{line.split()[0]}"
    by_get = client.get(route, params=QUESTIONS[line])
    by_post = client.post(route, json=QUESTIONS[line])
    for answer in (by_get, by_post):
        assert answer.status_code == 200
        assert not broken(KEYS[line], keys_of(answer.json()))


def test_routes_without_fields(client):
    assert client.get("/health").json()["status"] == "ok"
    assert not broken(KEYS["info store"], keys_of(client.get("/info").json()))
    assert client.get("/").headers["content-type"].startswith("text/html")


@pytest.mark.parametrize(
    ("route", "question", "status"),
    [
        ("/neighbors", {"id": ["river-1850"] * 100, "k": 200}, 200),
        ("/neighbors", {"sentence": "A [bank] loan".ljust(5000)}, 200),
        ("/change", {"between": PERIODS}, 200),
        ("/change", {"between": PERIODS, "words": ["bank"] * 1000, "examples": 20}, 200),
        ("/neighbors", {}, 400),
        ("/neighbors", {"sentence": "No target is marked."}, 400),
        ("/change", {"between": PERIODS, "examples": 1}, 400),
        ("/neighbors", {"id": "nobody"}, 404),
        ("/neighbors", {"id": "river-1850", "view": "nowhere"}, 404),
        ("/timeline", {"word": "absent"}, 404),
        ("/change", {"between": ["old", "never"]}, 404),
        ("/neighbors", {"sentence": "a" * 2**20}, 413),
        ("/neighbors", {"id": ["river-1850"] * 101}, 422),
        ("/neighbors", {"id": "river-1850", "k": 201}, 422),
        ("/neighbors", {"id": "river-1850", "nonsense": 1}, 422),
        ("/neighbors", {"sentence": "A [bank] loan".ljust(5001)}, 422),
        ("/change", {"between": PERIODS, "words": ["bank"] * 1001}, 422),
        ("/explain", {"word": "plane", "senses": 21}, 422),
        ("/timeline", {}, 422),
    ],
)
def test_statuses(client, route, question, status):
    answer = client.post(route, json=question)
    assert answer.status_code == status
    if status != 200:
        assert isinstance(answer.json()["detail"], str)


def test_a_foreign_host_name_gets_403(client):
    answer = client.get("/info", headers={"Host": "example.org"})
    assert answer.status_code == 403
    assert answer.json()["detail"]


def test_a_missing_token_gets_401_and_a_lost_store_503(tmp_path):
    store = shutil.copytree(HERE / "frozen" / "store", tmp_path / "store")
    with serving(store, "--token", "secret") as client:
        for route in ("/", "/health", "/openapi.json"):
            assert client.get(route).status_code == 200
        refusal = client.get("/info")
        assert refusal.status_code == 401
        assert refusal.headers["www-authenticate"] == "Bearer"
        assert client.get("/info", headers=TOKEN).status_code == 200
        (store / "manifest.json").unlink()
        for route in ("/info", "/health"):
            answer = client.get(route, headers=TOKEN)
            assert answer.status_code == 503
            assert answer.json()["detail"]
