"""Correcting senses in a browser and over HTTP. The tests share a store, and each has its word."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from server.browsing import EARLY, LATE, count_of_lines, lines_of, link, watched_page
from server.real_server import serving
from support import files_of, tag_by_id, vector_store

from polyseme.store import writer

YEARS = [*EARLY, *LATE]
PARTY = "R&D = 1"
# The years of each sense. A year has two lines.
SENSES = {
    "capital": [YEARS, LATE, EARLY[:15]],
    "space": [YEARS, LATE],
    "power": [YEARS],
    "order": [YEARS, YEARS[:30], LATE, EARLY[:15]],
    "spring": [YEARS, LATE],
    "bank": [YEARS, LATE],
    "cell": [YEARS, LATE],
    "mail": [YEARS, LATE],
    "press": [YEARS, LATE],
    "union": [YEARS],
    "seal": [EARLY, LATE],
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """It has two corpora, whose ids overlap. `note` is in both, and has no dates."""
    rows = [
        row | {"party": "Whig" if row["date"] < "1805" else PARTY}
        for word, senses in SENSES.items()
        for axis, years in enumerate(senses)
        for row in lines_of(word, axis, years)
    ]

    def notes(axis):
        lines = enumerate(lines_of("note", axis, EARLY))
        return [
            row | {"id": f"n&={n}", "date": None, "document": f"{axis} {n}"} for n, row in lines
        ]

    store = vector_store(tmp_path_factory.mktemp("writable"), rows + notes(0))
    letters = [row | {"text": row.pop("marked"), "vector": list(row["vector"])} for row in notes(1)]
    store.index(letters, corpus="letters")
    return store


@pytest.fixture(scope="module")
def server(store):
    with serving(store, "--writable") as client:
        yield client


@pytest.fixture(scope="module")
def page(chromium):
    with watched_page(chromium) as page:
        yield page


@pytest.fixture
def visit(page, server):
    def visit(screen, word, **choices):
        page.goto("about:blank")
        page.goto(f"{server.url}&{urlencode(dict(choices, screen=screen, word=word), doseq=True)}")
        page.locator("#screen > :visible").first.wait_for()

    return visit


def sizes(store, word):
    return {sense.sense: sense.n for sense in store.view().senses(word)}


def labels(store, word):
    return [line.sense for line in store.view().usages(word) if line.sense]


def open_editing(page):
    page.locator("#edit").evaluate("forms => forms.open = true")


def name(page, names):
    open_editing(page)
    for old, new in names.items():
        page.get_by_role("textbox", name=old, exact=True).fill(new)
    page.get_by_role("button", name="Save names").click()
    for new in names.values():
        expect(page.locator("#senses h3").filter(has_text=new)).to_have_count(1)


def set_sense(page, line, sense, is_new=False):
    if is_new:
        page.once("dialog", lambda dialog: dialog.accept(sense))
    page.get_by_label("Set its sense").nth(line).select_option(
        label="a new sense…" if is_new else sense
    )
    expect(page.locator("#saving")).to_contain_text(f"Saved as “{sense}”")


def test_a_merge_and_three_corrected_lines_take_over_nothing(page, visit, store):
    visit("word", "capital")
    open_editing(page)
    page.get_by_label("Keep").select_option("capital.2")
    page.get_by_label("and merge into it").select_option("capital.3")
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("#senses article")).to_have_count(2)
    link(page, "capital.1", "#senses h3").click()
    for left in (79, 78, 77):
        set_sense(page, 0, "capital gains", is_new=left == 79)
        count_of_lines(page).to_contain_text(f"of {left} lines")
    assert sizes(store, "capital") == {"capital.1": 77, "capital.2": 70, "capital gains": 3}

    link(page, "Senses").click()
    open_editing(page)
    page.get_by_label("Divide").select_option("capital.2")
    page.get_by_role("button", name="Split").click()
    expect(page.locator("#senses article")).to_have_count(4)
    assert list(sizes(store, "capital").values()) == [77, 40, 30, 3]


def test_naming_one_sense_changes_no_figure_and_the_name_lasts(page, visit, store):
    def history():
        return page.locator("#senses").text_content()

    visit("word", "space")
    before = history()
    open_editing(page)
    page.get_by_role("textbox", name="space.2").fill("=outer")
    link(page, "Lines").click()
    count_of_lines(page).to_contain_text("120 lines")
    page.go_back()
    expect(page.get_by_role("textbox", name="space.2")).to_have_value("=outer")
    name(page, {"space.2": "=outer"})
    assert history() == before.replace("space.2", "=outer")
    assert not labels(store, "space")

    visit("word", "power")
    visit("word", "space")
    expect(page.locator("#senses h3")).to_contain_text(["space.1", "=outer"])


def test_clusters_that_were_asked_for_show_their_names(page, visit, store):
    visit("word", "power", senses=4)
    expect(page.get_by_label("Remove: divided afresh into 4 senses")).to_be_visible()
    shown = [store.view().usages("power", senses=4, sense_number=n).total for n in range(1, 5)]
    link(page, "power.2", "#senses h3").click()
    expect(page.locator(".hint")).to_contain_text("go back to the word's usual ones")
    expect(page.get_by_label("Set its sense")).to_have_count(0)
    page.go_back()
    name(page, {f"power.{number}": f"kind {number}" for number in range(1, 5)})
    assert "senses=" not in page.url
    assert sizes(store, "power") == {f"kind {n}": size for n, size in enumerate(shown, 1)}


def test_a_sense_that_takes_anothers_name_joins_it_and_old_links_hold(page, visit, store):
    visit("word", "order")
    old_link = link(page, "order.3", "#senses h3").get_attribute("href")
    name(page, {"order.2": "order.1"})
    expect(page.locator("#senses article")).to_have_count(3)
    assert sizes(store, "order") == {"order.1": 140, "order.3": 40, "order.4": 30}
    page.evaluate("link => location.hash = link", old_link)
    expect(page.locator(".line").filter(has_text="as 2.")).to_have_count(40)
    expect(page.get_by_label("Remove: order.3")).to_be_visible()
    expect(page.locator(".warning")).to_have_count(0)


def test_corrections_follow_a_new_name_and_the_browser_keeps_none(page, visit, store):
    visit("lines", "spring")
    page.get_by_label("Set its sense").last.press("ArrowDown")  # which only opens the list
    page.keyboard.press("Escape")
    set_sense(page, 0, "coil", is_new=True)
    set_sense(page, 1, "spring.2")
    set_sense(page, 1, "coil")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#saving")).to_contain_text("Undone")
    assert labels(store, "spring") == ["coil", "spring.2"]
    set_sense(page, 1, "coil")
    link(page, "Senses").click()
    name(page, {"coil": "metal"})
    assert labels(store, "spring") == ["metal"] * 2
    assert "coil" not in sizes(store, "spring")
    assert page.evaluate("Object.keys(localStorage)") == ["token"]

    page.get_by_role("textbox", name="metal").fill("x" * 201)
    page.keyboard.press("Enter")
    expect(page.locator("#saving")).to_contain_text("Not saved. A sense's name needs 1 to 200")
    expect(page.get_by_role("textbox", name="metal")).to_have_value("x" * 201)


def test_a_review_by_keys_alone(page, visit, store):
    def asked():
        return page.locator(".question").get_attribute("data-id")

    def press(key, answers):
        page.keyboard.press(key)
        expect(page.locator("#progress")).to_contain_text(f"bank: {answers} answer")
        expect(page.locator("#saving[aria-busy]")).to_have_count(0)

    visit("review", "bank")
    skipped = asked()
    page.keyboard.press("s")
    expect(page.locator(".question")).not_to_have_attribute("data-id", skipped)
    second = asked()
    page.once("dialog", lambda dialog: dialog.accept("a slip"))
    press("n", answers=1)
    assert labels(store, "bank") == ["a slip"]
    press("u", answers=0)
    assert (asked(), labels(store, "bank")) == (second, [])

    visit("review", "bank")
    for answers in range(1, 9):
        axis = re.search(r"as (\d)", page.locator(".passage").inner_text())[1]
        press(str(int(axis) + 1), answers)
    expect(page.locator("#progress")).to_contain_text(re.compile(r"About 9\d%"))
    expect(page.locator("#progress")).to_contain_text("More answers would add little")
    assert sizes(store, "bank") == {"bank.1": 80, "bank.2": 40}


def test_confirming_the_earliest_line_makes_its_date_exact(page, visit):
    visit("review", "cell")
    link(page, "the earliest lines").click()
    expect(page.locator(".question")).to_contain_text("It may be the first in the sense")
    if "as 0" in page.locator(".passage").inner_text():
        link(page, "s skip").click()
    expect(page.locator(".passage")).to_contain_text("of 1900 has cell as 1")
    page.get_by_role("button", name="cell.2").click()
    expect(page.locator("#saving")).to_contain_text("Saved")
    link(page, "Senses").click()
    dates = ["first seen about 1800", "first seen 1900"]
    expect(page.locator("#senses article")).to_contain_text(dates)


def test_answers_wait_for_a_busy_store(page, visit, store):
    visit("lines", "mail")
    with writer.writing(store.path):
        for line, waiting in enumerate(["1 change waits", "2 changes wait"]):
            page.get_by_label("Set its sense").nth(line).select_option("mail.1")
            expect(page.locator("#saving")).to_contain_text(waiting)
        expect(page.locator("#saving")).to_contain_text("is being written by process")
        link(page, "Map").click()
        page.locator(".map").wait_for()
    assert not labels(store, "mail")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#saving")).to_contain_text("Saved")
    expect(page.locator("#saving[aria-busy]")).to_have_count(0)
    assert labels(store, "mail") == ["mail.1"] * 2


def test_a_figure_within_a_column_leads_to_the_lines_that_it_counts(page, visit):
    visit("word", "union", control="party", between=["1800..1819", "1900..1919"])
    expect(page.locator("#screen")).not_to_contain_text("too few to cluster")
    page.get_by_text("All senses in these two periods").click()
    page.locator('#compared a:has(title:text("union.1 in 1800..1819"))').click()
    count_of_lines(page).to_have_text("30 lines")
    page.get_by_label("Remove: periods compared within each party").click()
    count_of_lines(page).to_have_text("40 lines")
    page.get_by_text("Filters and options").click()
    page.get_by_role("combobox", name="party").select_option(f"party={PARTY}")
    page.get_by_role("button", name="Apply").click()
    count_of_lines(page).to_have_text("30 lines")


def test_undated_corpora_that_share_ids(page, visit, store):
    visit("word", "note", between=["main", "letters"])
    expect(page.locator("#compared .gained")).to_have_count(1)
    expect(page.locator("#screen")).not_to_contain_text("first seen")
    page.locator("#compared p:has(.gained) a").last.click()
    count_of_lines(page).to_have_text("40 lines")
    link(page, "in context").click()
    set_sense(page, 0, "letter", is_new=True)
    assert [line.corpus for line in store.view().usages("note") if line.sense] == ["letters"]


def test_a_tagged_word_shows_its_guesses_and_can_be_renamed(page, visit, store):
    lines = store.view().usages("seal")
    tags = {line.id: "wax" if "as 0" in line.text else "animal" for line in lines}
    tag_by_id(store, {key: (tag, "seal", None, 0.9, 0.9) for key, tag in tags.items()})
    visit("word", "seal")
    name(page, {"wax": "stamp"})
    link(page, "stamp", "#senses h3").click()
    expect(page.locator(".line").filter(has_text="guess: stamp")).to_have_count(40)
    assert sizes(store, "seal") == {"stamp": 40, "animal": 40}


def test_programs_write_by_post_and_pages_of_other_sites_do_not(server, store):
    line = server.get("review?word=press").json()["rows"][0]["id"]
    answer = {"senses": {line: "press.1"}}
    files = files_of(store.path)
    for headers in (
        {"Origin": "null"},
        {"Origin": "http://localhost:1"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert server.post("label", json=answer, headers=headers).status_code == 403
    assert server.get("split_sense?word=press&sense=1").status_code == 405
    for route, asked, cause in (
        ("split_sense", {"sense": 1, "parts": 1}, "two or more parts"),
        ("name_senses", {"names": {"1": "paper", "press.1": "crowd"}}, "each sense once"),
        ("merge_senses", {"senses": [1, 2] * 51}, "at most 100"),
    ):
        assert cause in server.post(route, json={"word": "press", **asked}).json()["detail"]
    assert files_of(store.path) == files

    own = {"Origin": server.site.rstrip("/")}
    assert server.post("label", json=answer, headers=own).json() == {"labelled": 1, "changed": 0}
    server.post("label", json={"senses": {line: None}}).raise_for_status()
    for route, asked, expected in (
        ("name_senses", {"names": {"2": "1"}}, [("press.1", 80), ("1", 40)]),
        ("merge_senses", {"senses": [1, 2], "name": "all"}, [("all", 120)]),
        ("split_sense", {"sense": 1}, [("press.3", 80), ("press.4", 40)]),
    ):
        senses = server.post(route, json={"word": "press", **asked}).json()
        assert [(row["sense"], row["n"]) for row in senses["rows"]] == expected
    assert server.get("senses?word=press").json() == senses
    assert not labels(store, "press")
