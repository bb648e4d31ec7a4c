"""What programs rely on beyond names: exit codes, kinds of error, statuses and results."""

import json
import logging
import shutil
from pathlib import Path

import pytest
from server.real_server import serving
from support import MODEL, printed, run

from polyseme import PolysemeError, SenseAxes, Store, errors

PERIODS = ["old", "new"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("--version", 0),
        ("--help", 0),
        ("index -h", 0),
        ("info store", 0),
        ("info nowhere --json", 1),
        ("index store nowhere.txt --json", 1),
        ("index store untidy.csv --strict --json", 1),
        ("neighbors store --id nobody --json", 1),
        ("remove store --corpus main --json", 1),  # nobody confirms it
        ("serve store --token a --no-token", 1),
        ("nonsense", 2),
        ("info", 2),
        ("info store --nonsense", 2),
        ("neighbors store --id river-1850 -k 0", 2),
    ],
)
def test_exit_codes(folder, line, code):
    result = run(line)
    assert result.exit_code == code
    if code:
        assert result.stderr
        assert not result.stdout.strip()


def test_defaults_that_a_command_works_out(folder):
    assert printed("compress store --axes 4")["name"] == "pca4"
    assert printed("info store")["corpora"] == {"main": 48}
    assert len(printed("disambiguate store 'A [bank] loan'")["rows"][0]["evidence"]) == 3
    assert printed("disambiguate store --input test.data.xml")["rows"][0]["evidence"] == []
    assert printed("change store bank --from old --to new")["rows"][0]["examples_to"] == []
    scores = printed("evaluate fidelity store --views small")["rows"]
    assert {row["metric"] for row in scores} == {"cosine", "euclidean"}


def test_a_damaged_store_gives_exit_code_1(folder):
    assert printed("verify store")["ok"] is True
    for table in (folder / "store").rglob("*.usages.parquet"):
        table.write_bytes(b"damaged")
    result = run("verify store --json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["rows"][0]["remedy"]


def test_calls_that_return_a_count_or_nothing(folder):
    store = Store.create("store", model=MODEL, layers=6, precision="float32", exist_ok=True)
    assert store.path.samefile("store")
    assert store.label("labels.csv").labelled == 1
    assert store.view().export("usages.parquet") == 48
    assert store.compress(SenseAxes(axes=2)).export_axes("axes.npz") is None
    assert store.compress(SenseAxes(axes=2, axes_from="axes.npz"), name="again").info().axes == 2
    assert store.set_default_view("small") is None
    assert store.view().name == "small"
    assert store.remove_view("again") is None
    assert store.verify().ok
    assert store.repair().ok
    assert store.remove_corpus("main") == 48


MISTAKES = {
    "InputError": lambda: Store.open("store").index("nowhere.txt"),
    "NotFoundError": lambda: Store.open("store").view("nowhere"),
    "StoreError": lambda: Store.open("nowhere"),
    "ModelError": lambda: Store.create("new", model="./nowhere"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_each_kind_of_mistake_has_its_error(folder, name):
    with pytest.raises(PolysemeError) as raised:
        MISTAKES[name]()
    assert [kind for kind in MISTAKES if isinstance(raised.value, getattr(errors, kind))] == [name]
    assert errors.PolysemeError is PolysemeError


def test_warnings_go_to_the_logger(folder, caplog):
    with caplog.at_level(logging.WARNING, logger="polyseme"):
        Store.open("store").index("test.data.xml", targets=["bank", "absent"])
    assert {record.name.split(".")[0] for record in caplog.records} == {"polyseme"}


@pytest.fixture(scope="module")
def client(original_folder):
    with serving(Store.open(original_folder / "store")) as client:
        yield client


QUESTIONS = {
    "neighbors store --id river-1850": {"id": "river-1850"},
    "disambiguate store 'A [bank] loan'": {"sentence": "A [bank] loan"},
    "discover store": {},
    "change store --from old --to new --test": {"between": PERIODS, "test": True},
    "timeline store plane --years 100": {"word": "plane", "years": 100},
    "explain store plane": {"word": "plane"},
    "usages store plane": {"word": "plane"},
    "words store": {},
}


@pytest.mark.parametrize("line", QUESTIONS)
def test_python_the_terminal_and_http_give_the_same_json(folder, client, line):
    name = line.split()[0]
    question = QUESTIONS[line]
    in_python = getattr(Store.open("store").view(), name)(**question).to_dict()
    assert printed(line) == json.loads(json.dumps(in_python))
    assert client.get(f"/{name}", params=question).json() == printed(line)
    assert client.post(f"/{name}", json=question).json() == printed(line)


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
    path = shutil.copytree(Path(__file__).parent / "frozen" / "store", tmp_path / "store")
    with serving(Store.open(path), "--token", "secret") as client:
        stranger = {"Authorization": ""}
        for route in ("/", "/health", "/openapi.json"):
            assert client.get(route, headers=stranger).status_code == 200
        refusal = client.get("/info", headers=stranger)
        assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
        assert client.get("/info").status_code == 200
        (path / "manifest.json").unlink()
        for route in ("/info", "/health"):
            answer = client.get(route)
            assert answer.status_code == 503
            assert answer.json()["detail"]
