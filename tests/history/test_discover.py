import csv
import json
import re
from math import comb

import numpy as np
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from support import vector_store

from polyseme.cli import main
from polyseme.errors import InputError

OLD, NEW = 5 * np.eye(8)[:2]
EARLY = range(1800, 1815)
LATE = range(1900, 1915)


def lines(word, centre, years, each=2, form=None, **fields):
    """Return so many usages in the one document of each year."""
    rng = np.random.default_rng([len(word), int(centre.argmax()), years[0]])
    return [
        {
            "word": word,
            "marked": f"Line {n} of {year} has [{form or word}] as {centre.argmax()}.",
            "date": str(year),
            "document": f"book {year}",
            "vector": rng.normal(centre, 0.3),
        }
        | fields
        for year in years
        for n in range(each)
    ]


def steady(word, **fields):
    return lines(word, OLD, EARLY, **fields) + lines(word, OLD, LATE, **fields)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    rows = [
        *steady("wire"),
        *steady("wires"),
        *lines("wire", NEW, LATE[3:], each=3),
        *steady("coach"),
        *lines("coach", NEW, EARLY),
        *steady("bread"),
        *steady("bank"),
        *lines("bank", NEW, [*EARLY, *LATE]),
        *steady("the"),
        *lines("the", NEW, LATE),
        *steady("grace"),
        *lines("grace", NEW, LATE, each=1, form="Grace"),
        *steady("whale"),
        *lines("whale", NEW, LATE[:1], each=12),
        *lines("striking", OLD, EARLY),
        *lines("strikes", NEW, LATE),
        *lines("motor", NEW, LATE),
        *lines("chaise", OLD, EARLY),
        *lines("hastings", OLD, EARLY, form="Hastings"),
    ]
    return vector_store(tmp_path_factory.mktemp("discover"), rows)


@pytest.fixture(scope="module")
def found(store):
    return store.view().discover()


def test_it_chooses_periods_and_reports_only_real_changes(found):
    assert found.between == ("1800", "1914")
    assert {row.word for row in found} == {"wire", "coach"}
    assert found.left_out == {"function word": 1, "name": 2, "artefact": 1}  # as unfiltered shows
    assert [word.word for word in found.new_words] == ["motor"]
    assert [word.word for word in found.vanished_words] == ["chaise"]
    assert (found.new_words[0].example.date, found.vanished_words[0].example.date) == (
        "1900",
        "1814",
    )


def test_a_row_says_which_sense_how_much_and_when(found, store):
    by_word = {row.word: row for row in found}
    wire = by_word["wire"]
    (gained,) = wire.gained
    assert (wire.forms, wire.lost, wire.n_from, wire.n_to) == (("wire", "wires"), (), 72, 84)
    assert (gained.n_from, gained.n_to, gained.share_from, gained.share_to) == (0, 36, 0, 36 / 84)
    assert gained.between == ("1800..1902", "1903..1914")
    assert (gained.first_seen, gained.when) == ("1903", "1903")
    assert wire.example_from.text.endswith("as 0.")
    assert wire.example_to.text.endswith("as 1.")
    (lost,) = by_word["coach"].lost
    assert (lost.share_from, lost.share_to, lost.when, lost.last_seen) == (0.5, 0, "1814", "1814")

    explained = store.view().explain("wire", between=gained.between, lemmatise=True)
    assert (explained[1].sense, explained[1].shares) == (gained.sense, (0, 36 / 84))
    assert store.view().usages("wire", sense=gained.sense, lemmatise=True).total == 36


def test_unfiltered_shows_what_was_left_out_and_why(store):
    everything = store.view().discover(unfiltered=True)
    flags = {row.word: row.flags for row in everything}
    assert flags["the"] == ("function word",)
    assert flags["grace"] == ("name",)
    assert flags["strike"] == ("other forms",)
    assert "whale" not in flags  # one document's sense passes no test
    assert "hastings" in {word.word for word in everything.vanished_words}
    assert not any(everything.left_out.values())


def test_p_is_the_share_of_deals_that_part_the_senses_as_well(tmp_path):
    rows = lines("wire", OLD, EARLY[:4], each=5) + lines("wire", NEW, LATE[:4], each=5)
    (row,) = vector_store(tmp_path, rows).view().discover()
    assert row.p == pytest.approx(2 / comb(8, 4), abs=0.012)


def test_a_control_takes_away_a_shift_in_genre(tmp_path):
    rows = []
    for years, most, few in ((range(1800, 1830), OLD, NEW), (range(1900, 1930), NEW, OLD)):
        rows += lines("cell", most, years[:25], genre=str(most.argmax()))
        rows += lines("cell", few, years[25:], genre=str(few.argmax()))
    view = vector_store(tmp_path, rows).view()
    assert [row.word for row in view.discover()] == ["cell"]
    assert not view.discover(control="genre")


def test_too_little_data_gives_no_story(tmp_path):
    rows = lines("wire", OLD, [1800], each=20) + lines("wire", NEW, [1900], each=20)
    store = vector_store(tmp_path, rows)
    found = store.view().discover()
    assert (found.status, found.rows) == ("not enough data", ())
    assert "Not enough data" in CliRunner().invoke(main, ["discover", str(store.path)]).stdout
    assert [row.word for row in store.view().discover(permute="usages")] == ["wire"]

    undated = vector_store(tmp_path, [{"word": "wire", "vector": OLD}], name="undated")
    with pytest.raises(InputError, match="not enough data to choose periods"):
        undated.view().discover()
    with pytest.raises(InputError, match="share usages"):
        store.view().discover(between=("1800..1900", "1900"))


def test_two_groupings_are_compared_in_order_of_date(tmp_path):
    rows = lines("wire", OLD, EARLY, grouping="old") + lines("wire", NEW, LATE, grouping="new")
    assert vector_store(tmp_path, rows).view().discover().between == ("old", "new")


def test_groupings_that_are_no_periods_give_way_to_dates(tmp_path):
    rows = [row | {"grouping": ("fiction", "news")[n % 2]} for n, row in enumerate(steady("wire"))]
    assert vector_store(tmp_path, rows).view().discover().between == ("1800", "1914")


def test_an_order_by_name_alone_is_pointed_out(tmp_path, caplog):
    rows = [{"word": "wire", "vector": OLD, "grouping": name} for name in ("old", "new")]
    vector_store(tmp_path, rows).view().discover()
    assert "new is taken to come before old" in caplog.text


def test_labelling_a_few_late_lines_gains_no_sense(tmp_path):
    rows = steady("market")
    for row in rows[-16::2]:
        row["sense"] = "trade"
        row["vector"] = row["vector"] + NEW / 7  # at the edge of the cloud, but with no gap
    view = vector_store(tmp_path, rows).view()
    assert [row.source for row in view.explain("market")] == ["cluster", "label"]
    assert not view.discover()


def test_labelling_only_the_gained_sense_keeps_it(tmp_path):
    rows = steady("wire") + lines("wire", NEW, LATE, sense="telegram")
    (row,) = vector_store(tmp_path, rows).view().discover()
    assert [sense.sense for sense in row.gained] == ["telegram"]


def test_each_sense_has_its_own_turning_point(tmp_path):
    years = range(1800, 1890)
    rows = lines("wire", NEW, years[12:]) + lines("tube", NEW, years[75:])
    rows += lines("coach", NEW, years[:45])
    rows += [row for word in ("wire", "tube", "coach") for row in lines(word, OLD, years)]
    view = vector_store(tmp_path, rows).view()
    turns = {row.word: (row.gained + row.lost)[0].between for row in view.discover()}
    assert turns == {
        "wire": ("1800..1811", "1812..1889"),
        "tube": ("1800..1874", "1875..1889"),
        "coach": ("1800..1844", "1845..1889"),
    }
    assert view.change().between != view.discover().between == ("1800", "1889")


def test_the_terminal_a_spreadsheet_and_http_agree_with_python(store, found, tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).stdout

    assert json.loads(run("discover", store.path, "--json")) == found.to_dict()
    printed = run("discover", store.path, "--csv", tmp_path / "found.csv")
    assert re.search(r"gained wire.2: 0% \(0-\d+\) to 43% \(.+\), first seen about 1903", printed)
    assert re.search(r"first +Line 0 of 1903 has", printed)
    assert "Left out: 1 function word, 2 names, 1 artefact." in printed
    with (tmp_path / "found.csv").open(encoding="utf-8-sig") as file:
        changes = {row["word"]: row["change"] for row in csv.DictReader(file)}
    assert changes == {
        "wire": "gained",
        "coach": "lost",
        "motor": "new word",
        "chaise": "vanished word",
    }

    served = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, *_: served.append(server.config.app))
    run("serve", store.path, "--port", "0", "--no-token")
    client = TestClient(served[0], base_url="http://127.0.0.1")
    assert client.get("/discover").json() == found.to_dict()


def test_a_scan_after_labels_shows_them_and_clusters_no_word_again(tmp_path, monkeypatch):
    rows = [*steady("wire"), *lines("wire", NEW, LATE), *steady("bread")]
    store = vector_store(tmp_path, rows)
    view = store.view()
    assert view.discover()[0].gained[0].sense == "wire.2"

    store.label({line.id: "telegram" for line in view.usages("wire", sense="wire.2")})
    monkeypatch.delattr("polyseme.query.senses.grouping.Grouping.fitted")
    assert view.discover()[0].gained[0].sense == "telegram"


@pytest.mark.parametrize("years", [EARLY, LATE], ids=["lost", "gained"])
def test_a_rough_date_across_the_turn_is_on_neither_side(tmp_path, years):
    rows = (
        steady("wire") + lines("wire", NEW, years) + lines("wire", OLD, [1850], date="1850..1914")
    )
    (row,) = vector_store(tmp_path, rows).view().discover()
    (sense,) = row.gained + row.lost
    assert (sense.n_from + sense.n_to, row.n_from + row.n_to) == (30, 90 + 2 * (years == EARLY))
    assert sense.between == ("1800..1814", "1900..1914" if row.gained else "1850..1914")
