"""Histories of words that have labels or tags."""

import numpy as np
import pytest
from support import browser_page, tag_by_id, vector_store

from polyseme import Store
from polyseme.types import NONE_OF_THESE

METAL, MESSAGE = 5 * np.eye(8)[:2]
PERIODS = ("1800..1849", "1850..1899")


def guess(tag, fit=0.9):
    return tag, "wire", f"<b>{tag}</b> defined", fit, 1.0


@pytest.fixture
def store(tmp_path):
    """A usage a year of the metal, and from 1870 one of the message too."""
    rng = np.random.default_rng(0)
    kinds = [("metal", METAL, range(1800, 1900)), ("message", MESSAGE, range(1870, 1900))]
    rows = [
        {
            "word": "wire",
            "id": f"{name}{year}",
            "date": str(year),
            "vector": rng.normal(centre, 0.3),
        }
        for name, centre, years in kinds
        for year in years
    ]
    return vector_store(tmp_path, rows)


@pytest.fixture
def tagged(store):
    tags = {f"metal{year}": guess("metal") for year in range(1800, 1900)}
    tags |= {f"message{year}": guess("message") for year in range(1870, 1900)}
    tag_by_id(store, tags)
    return store


def senses(store, **options):
    return {row.sense: row for row in store.view().explain("wire", between=PERIODS, **options)}


def test_a_label_goes_before_a_tag(tagged):
    tagged.label({"metal1860": "message"})
    found = senses(tagged)
    assert (found["metal"].counts, found["message"].counts) == ((50, 49), (0, 31))
    assert found["message"].shares == (0, 31 / 80)
    assert (found["message"].labelled, found["message"].tagged) == (1, 30)
    assert found["message"].first_seen == "1860"


def test_a_weak_or_lone_early_guess_is_doubtful_and_dates_nothing(tagged):
    tag_by_id(tagged, {"metal1803": guess("message"), "metal1866": guess("message", fit=0.3)})
    message = senses(tagged)["message"]
    assert (message.first_seen, message.earliest[0].id) == ("1870", "message1870")
    assert [usage.id for usage in message.doubtful] == ["metal1803", "metal1866"]


def test_two_early_strays_do_not_vouch_for_each_other(tagged):
    tag_by_id(tagged, {"metal1803": guess("message"), "metal1805": guess("message")})
    message = senses(tagged)["message"]
    assert (message.first_seen, message.n_doubtful) == ("1870", 2)


def test_a_few_labels_lend_their_name_only_to_usages_like_them(store):
    store.label({f"metal{year}": "metal" for year in range(1800, 1810)})
    found = senses(store)
    assert {name: (row.n, row.labelled) for name, row in found.items()} == {
        "metal": (100, 10),
        "wire.2": (30, 0),
    }


def test_clusters_can_be_asked_for_whatever_the_tags(tagged):
    assert list(senses(tagged, senses=3)) == ["wire.1", "wire.2", "wire.3"]
    assert [row.n for row in senses(tagged, clusters_only=True).values()] == [100, 30]
    assert tagged.view().usages("wire", sense="wire.2", clusters_only=True).total == 30


def test_a_cluster_has_one_number_in_any_periods_and_in_a_concordance(store):
    view = store.view()
    late = view.explain("wire", periods=["1895..1899"])
    assert [(row.sense, row.first_seen) for row in late] == [("wire.1", "1800"), ("wire.2", "1870")]
    lines = view.usages("wire", sense="wire.2")
    assert [line.id for line in lines] == [f"message{year}" for year in range(1870, 1900)]


def test_what_fits_no_sense_is_clustered(tagged):
    unknown = (NONE_OF_THESE, None, None, 0.1, 1.0)
    tag_by_id(tagged, {f"message{year}": unknown for year in range(1870, 1900)})
    candidate = senses(tagged)["wire.2"]
    assert (candidate.is_candidate, candidate.n, candidate.first_seen) == (True, 30, "1870")


def test_a_timeline_has_the_senses_of_explain_but_no_clusters(store):
    assert store.view().timeline("wire", periods=PERIODS).senses == ()
    store.label({f"metal{year}": "metal" for year in range(1800, 1900)})
    found = store.view().timeline("wire", periods=PERIODS).senses
    assert found == tuple(senses(store, examples=1).values())


def test_frequencies_are_of_the_running_text(shared_store, tmp_path):
    (tmp_path / "1850.txt").write_text("A wire broke. " * 4 + "It rained all day. " * 2)
    (tmp_path / "1950.txt").write_text("The wire came. The wire went.")
    store = Store.create(tmp_path / "s", model=shared_store.info().encoder.model)
    store.index([tmp_path / "1850.txt", tmp_path / "1950.txt"], targets=["wire"])
    lines = store.view().usages("wire")
    store.label({line.id: "a" if n in (0, 4, 5) else "b" for n, line in enumerate(lines)})
    found = {row.sense: row for row in store.view().explain("wire", between=("1850", "1950"))}
    assert found["a"].per_million == pytest.approx((1e6 / 20, 2e6 / 6))
    assert found["b"].per_million == pytest.approx((3e6 / 20, 0))


def test_the_pages_show_definitions_as_text(tagged, tmp_path):
    view = tagged.view()
    view.explain("wire").save_page(tmp_path / "senses.html")
    view.timeline("wire").save_page(tmp_path / "timeline.html")
    with browser_page() as (page, _):
        for name in ("senses.html", "timeline.html"):
            page.goto((tmp_path / name).as_uri())
            assert "<b>message</b> defined" in page.inner_text("body")
            assert "first seen about 1870" in page.inner_text("body")
