"""The explorer in real browsers, against a real server."""

import csv
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from server.firefox import run_in_firefox
from server.real_server import serving
from support import corpus, usage, vector_store, write_jsonl

from polyseme import Store
from polyseme.server.explorer.answers import commit_of

NASTY = '<img src=x onerror="document.title=1">$x^$&'
EARLY = range(1800, 1820)
LATE = range(1900, 1920)
OTHER_WORDS = 230
PERIODS = "between=1800..1819&between=1900..1919"

expect.set_options(timeout=60_000)


def lines_of(word, axis, years, each=2, form=None):
    rng = np.random.default_rng([axis, years[0], *word.encode()])
    return [
        {
            "word": word,
            "marked": f"Line {n} of {year} has [{form or word}] as {axis}.",
            "date": str(year),
            "document": f"book {year}",
            "genre": ("novel", "sermon")[year % 2],
            "vector": rng.normal(5 * np.eye(12)[axis], 0.3),
        }
        for year in years
        for n in range(each)
    ]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """`wire` gains a sense. `set` has ten. `rare` is too thin for the bins of a timeline."""
    rows = lines_of("wire", 0, [*EARLY, *LATE]) + lines_of("wire", 1, LATE, each=3)
    rows += lines_of("wires", 0, [*EARLY, *LATE], each=1)
    rows += lines_of("rare", 0, EARLY[::4], each=1) + lines_of("rare", 1, LATE[::4], each=1)
    for axis in range(10):
        rows += [row | {"sense": f"s{axis}"} for row in lines_of("set", axis, [1800, 1900])]
    for number in range(OTHER_WORDS):
        rows += lines_of(f"anotherlongword{number}", 0, [*EARLY[:5], *LATE[:5]], each=1)
    return vector_store(tmp_path_factory.mktemp("archive"), rows)


@pytest.fixture(scope="module")
def server(archive):
    with serving(archive) as client:
        yield client


@pytest.fixture
def site(server, page):
    """The server's address, in a page that has been given the token."""
    page.goto(f"{server.url}&screen=sentence")
    page.locator("h1").wait_for()
    page.goto("about:blank")
    return server.site


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    """A page that may have no error in its script, and ask nothing of other sites."""
    context = chromium.new_context(viewport={"width": 1180, "height": 800})
    context.set_default_timeout(60_000)
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    is_ours = re.compile(r"(blob:)?http://127\.0\.0\.1|data:").match
    page.on("request", lambda request: is_ours(request.url) or faults.append(request.url))
    yield page
    context.close()
    assert not faults


def commit(store):
    return commit_of(store._handle.snapshot())


def link(page, name, inside="main"):
    return page.locator(inside).get_by_role("link", name=name, exact=True).first


def count_of_lines(page):
    return expect(page.get_by_label("Pages").first.locator("span"))


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_from_what_changed_to_the_text_around_a_line(page, site):
    page.goto(site)
    expect(page.locator(".story")).to_contain_text("gained wire.2: 0% to 50%")
    link(page, "wire").click()
    expect(page.locator("#senses article")).to_have_count(2)
    page.locator('#compared a:has(title:text("wire.2 in 1900..1919"))').click()
    count_of_lines(page).to_have_text("1 to 50 of 60 lines")
    link(page, "Next").click()
    expect(page.locator(".line")).to_have_count(10)
    link(page, "in context").click()
    expect(page.locator(".passage")).to_contain_text("Line 2 of 1916 has wire as 1.")
    expect(page.locator("dl")).to_contain_text("novel")


def test_a_line_is_in_view_however_long_the_text_before_it(page, tmp_path):
    text = "It went on. " * 80 + "At last the [wire] came."
    store = vector_store(tmp_path, [{"word": "wire", "marked": text, "vector": [1, 0]}])
    page.set_viewport_size({"width": 390, "height": 400})
    with serving(store) as client:
        page.goto(f"{client.url}&screen=lines&word=wire")
        link(page, "in context").click()
        expect(page.locator(".passage mark")).to_be_in_viewport(timeout=5_000)


MAIN_PATH = """(async () => {
  async function shown(selector, text) {
    for (;;) {
      const found = [...document.querySelectorAll(selector)].find(
        (each) => each.textContent.includes(text) && each.getBoundingClientRect().height > 0,
      );
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
  for (const [selector, text] of [
    [".story h2 a", "wire"],
    ["#compared svg a", "wire.2 in 1900..1919"],
    [".paging a", "Next"],
  ]) {
    (await shown(selector, text)).dispatchEvent(new MouseEvent("click", { bubbles: true }));
  }
  await shown(".paging", "51 to 60 of 60 lines");
  (await shown(".line a", "in context")).click();
  return (await shown(".passage", "wire")).innerText;
})()"""


def test_the_main_path_in_firefox(server):
    assert run_in_firefox(server.url, MAIN_PATH).strip() == "Line 2 of 1916 has wire as 1."


def test_a_sense_a_period_and_a_source_lead_to_all_their_lines(page, site):
    for name, inside, count in (
        ("wire.1", "#senses article", "1 to 50 of 120 lines"),
        ("book 1800", "#senses", "3 lines"),
    ):
        page.goto(f"{site}#wire")
        link(page, name, inside).click()
        count_of_lines(page).to_have_text(count)
    page.goto(f"{site}#wire")
    page.locator('#senses svg a:has(title:text-is("1800..1809")) text').click()
    count_of_lines(page).to_have_text("30 lines")
    page.get_by_text("Filters and options").click()
    page.get_by_role("combobox", name="genre").select_option("sermon")
    page.get_by_role("button", name="Apply").click()
    count_of_lines(page).to_have_text("15 lines")


def test_a_ranking_is_whole_and_survives_a_reload_back_and_a_link(page, site):
    page.goto(f"{site}#screen=ranking&ranked=true")
    page.get_by_label("From").fill("1800..1809")
    page.get_by_label("Test").check()
    page.get_by_role("button", name="Rank").click()
    expect(page.locator("th")).to_contain_text(["score", "95% interval", "p", "q", "1800..1809"])
    expect(page.locator("tr")).to_have_count(1 + OTHER_WORDS + 2)
    expect(page.locator("#screen")).to_contain_text("q is the false discovery rate")
    heights = page.locator("td:first-child a").evaluate_all("all => all.map(a => a.offsetHeight)")
    assert len(set(heights)) == 1  # no word is broken
    ranking = page.locator("table").inner_text()

    page.locator("td:first-child a").nth(60).click()
    expect(page.locator("#compared h2")).to_have_text("From 1800..1809 to 1900..1919")
    expect(page.locator("h1")).to_be_in_viewport()
    expect(page.locator(".timeline svg")).to_have_count(2)
    word = page.locator("main").inner_text()
    page.reload()
    expect(page.locator("main")).to_have_text(word, use_inner_text=True)
    address = page.url
    page.go_back()
    expect(page.locator("table")).to_have_text(ranking, use_inner_text=True)

    page.goto("about:blank")
    page.goto(address)
    link(page, "What changed").click()
    expect(page.locator("table")).to_have_text(ranking, use_inner_text=True)


def test_a_ranked_word_shows_the_change_that_ranked_it(page, site, archive):
    between = ("1800..1819", "1900..1919")
    assert archive.view().timeline("rare").status == "not enough data"
    score = archive.view().change("rare", between=between, measure="energy")[0].score
    page.goto(f"{site}#screen=ranking&ranked=true")
    link(page, "rare").click()
    expect(page.locator("#compared")).to_contain_text(f"energy distance is {score:.3f}")
    expect(page.locator(".timeline svg")).to_have_count(2)
    expect(page.locator("#screen")).not_to_contain_text("Not enough data")


def test_lemmas_hold_for_the_word_as_for_the_ranking(page, site):
    page.goto(f"{site}#screen=ranking&ranked=true")
    for is_ticked, usages in ((False, 40), (True, 60)):
        page.get_by_label("Lemmas").set_checked(is_ticked)
        page.get_by_role("button", name="Rank").click()
        expect(page.locator('tr:has(a:text-is("wire")) a').nth(1)).to_have_text(str(usages))
        link(page, "wire").click()
        expect(page.locator("#compared")).to_contain_text(f"from {usages} usages against")
        link(page, "What changed").click()
        expect(page.locator("h1")).to_have_text("What changed")


def test_corrections_become_labels_that_every_screen_then_shows(page, archive, tmp_path):
    store = Store.open(shutil.copytree(archive.path, tmp_path / "store"))
    with serving(store) as client:
        page.goto(f"{client.url}&screen=word&word=wire")
        page.get_by_text("Rename or merge senses").click()
        page.get_by_label("Sense 2").fill("=telegram")
        page.get_by_role("button", name="Rename").click()
        link(page, "=telegram", "#senses article").click()
        page.get_by_label("Correct its sense").first.fill("cable")
        page.keyboard.press("Tab")
        expect(page.locator(".corrections")).to_contain_text("1 corrected line")
        labels = downloaded(page, page.get_by_role("button", name="Download labels"))
        assert store.info().labelled == archive.info().labelled

        assert store.label(shutil.copy(labels, tmp_path / "labels.csv")).labelled == 60
        assert store.view().usages("wire", sense="=telegram").total == 59
        link(page, "Senses").click()
        expect(page.locator(".warning")).to_contain_text("The store has changed")
        expect(page.locator("#senses h3")).to_contain_text(["wire.1", "=telegram", "cable"])
        link(page, "What changed").click()
        expect(page.locator(".story")).to_contain_text("gained =telegram")


def test_the_count_of_usages_follows_the_store(page, tmp_path):
    store = vector_store(tmp_path, lines_of("wire", 0, EARLY[:5]))
    with serving(store) as client:
        page.goto(f"{client.url}&screen=lines&word=wire")
        expect(page.locator("body")).to_contain_text(", 10 usages")
        store.index([{"text": "One more [wire].", "vector": [1.0] * 12}])
        page.reload()
        expect(page.locator("body")).to_contain_text(", 11 usages")


def test_senses_of_one_name_are_merged(page, site):
    page.goto(f"{site}#wire")
    page.get_by_text("Rename or merge senses").click()
    for number in (1, 2):
        page.get_by_label(f"Sense {number}").fill("line")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#senses svg text").filter(has_text="line")).to_have_count(1)
    labels = rows_of(downloaded(page, page.get_by_role("button", name="Download labels")))
    assert [row["sense"] for row in labels] == ["line"] * 180
    expect(page.locator("#senses h3")).to_contain_text(["180 usages · first seen 1800"])
    expect(page.get_by_label("Sense 2")).to_have_value("line")
    link(page, "line", "#senses article").click()
    count_of_lines(page).to_have_text("1 to 50 of 180 lines")


def test_labels_are_whole_under_a_filter_and_never_outdated(archive, tmp_path):
    store = Store.open(shutil.copytree(archive.path, tmp_path / "store"))
    place = {"word": "wire", "within": "genre=novel", "names": "2=telegram"}
    place["named_at"] = commit(store)
    with serving(store) as client:
        route = "explorer/download/labels.csv"
        assert client.post(route, params=place, json={"lines": []}).text.count("telegram") == 60
        old_link = {"word": "wire", "sense": 2, "named_at": commit(store)}
        assert "may now be another" not in client.get("explorer/lines", params=old_link).text

        store.label({store.view().usages("rare")[0].id: "scarce"})
        refusal = client.post(route, params=place, json={"lines": [["a", "b", "c"]]})
        assert "name them again" in refusal.json()["detail"]
        assert "may now be another" in client.get("explorer/lines", params=old_link).text


def test_a_store_that_is_rebuilt_shows_its_own_findings(tmp_path):
    def build(changed, stable):
        rows = lines_of(changed, 0, EARLY) + lines_of(changed, 1, LATE)
        return vector_store(tmp_path, rows + lines_of(stable, 0, [*EARLY, *LATE]))

    store = build("wire", "tree")
    renamed = {"word": "tree", "names": "1=telegram", "named_at": commit(store)}
    with serving(store) as client:
        assert "word=wire" in client.get(f"explorer/discover?{PERIODS}").text
        assert "telegram" in client.get("explorer/word", params=renamed).text
        shutil.rmtree(store.path)
        build("bank", "tree")
        findings = client.get(f"explorer/discover?{PERIODS}").text
        assert "word=bank" in findings
        assert "word=wire" not in findings
        assert "telegram" not in client.get("explorer/word", params=renamed).text


def test_a_name_for_a_huge_number_is_refused(archive, server):
    place = {"word": "wire", "names": "9" * 4500 + "=x", "named_at": commit(archive)}
    refusal = server.get("explorer/word", params=place)
    assert (refusal.status_code, "so large a number" in refusal.text) == (400, True)


def test_charts_are_drawn_again_for_a_narrower_window(page, site):
    page.goto(f"{site}#wire")
    expect(page.locator("#senses svg")).to_be_visible()
    with page.expect_request(re.compile(r"explorer/word\?.*width=3\d\d$")):
        page.set_viewport_size({"width": 390, "height": 800})


def test_a_box_on_the_map_lists_its_lines(page, site):
    page.goto(f"{site}#screen=map&word=wire")
    panel = page.locator("[data-limits]").bounding_box()
    # The smaller sense is the longer tail, and so lies to the right.
    page.mouse.move(panel["x"] + panel["width"] / 2, panel["y"] + 1)
    page.mouse.down()
    page.mouse.move(panel["x"] + panel["width"], panel["y"] + panel["height"])
    page.mouse.up()
    count_of_lines(page).to_have_text("1 to 50 of 60 lines")
    expect(page.locator(".line").filter(has_text="as 1.")).to_have_count(50)


def test_every_table_and_figure_can_be_downloaded(page, site):
    starts = {"PDF": b"%PDF", "SVG": b"<?xml", "PNG": b"\x89PNG", "CSV": b"\xef\xbb\xbf"}
    tables = {}
    for screen in ("discover", "ranking&ranked=true", "word", "map", "lines"):
        page.goto("about:blank")
        page.goto(f"{site}#screen={screen}&word=wire&{PERIODS}")
        page.locator(".downloads").first.wait_for()
        for each in page.locator(".downloads a").all():
            path = downloaded(page, each)
            assert path.read_bytes().startswith(starts[each.inner_text()])
            if each.inner_text() == "CSV":
                tables[each.get_attribute("download")] = len(rows_of(path))
    assert tables == {
        "discover.csv": 1,
        "ranking.csv": OTHER_WORDS + 3,
        "wire-compared.csv": 2 * 2,
        "wire-senses.csv": 2 * 12,
        "wire-timeline.csv": 12,
        "wire-distances.csv": 12 * 12,
        "wire-map.csv": 180,
        "wire-lines.csv": 180,
    }


def test_a_narrow_screen_has_readable_charts_and_their_table(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site}#screen=word&word=set&{PERIODS}")
    expect(page.locator("#senses article")).to_have_count(10)
    heights = "all => all.map(text => text.getBoundingClientRect().height)"
    assert min(page.locator("svg text").evaluate_all(heights)) >= 11
    page.locator("#senses").get_by_text("The shares as a table").click()
    expect(page.locator("#senses table")).to_contain_text("10%")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    colours = "all => all.map(each => getComputedStyle(each).borderLeftColor)"
    assert len(set(page.locator("#senses article").evaluate_all(colours))) == 10


def test_warnings_and_failures_are_on_the_page_in_its_own_words(page, site):
    page.goto(f"{site}#screen=ranking&ranked=true&between=1800..1905&between=1900..1919")
    expect(page.locator(".warning")).to_contain_text("The periods overlap")
    link(page, "wire").click()
    expect(page.locator("#compared")).to_contain_text("energy distance is")

    page.goto(f"{site}#screen=ranking&ranked=true&min_count=999")
    expect(page.get_by_role("alert")).to_contain_text("Lower “Usages in each”")
    page.get_by_label("From").fill("1790-1805")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Write a range of dates as 1850..1899")
    expect(page.get_by_label("From")).to_have_value("1790-1805")

    page.route("**/explorer/word?*", lambda route: route.abort(), times=1)
    page.goto(f"{site}#wire")
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#senses article")).to_have_count(2)


def test_the_keyboard_alone_goes_from_a_word_to_its_text(page, site):
    def tab_to(name):
        focus = "document.activeElement.textContent.trim()"
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate(focus) == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"{name} is over 30 presses away")

    page.goto(f"{site}#screen=ranking&ranked=true")
    page.locator("table").wait_for()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("wire\n")
    page.locator("#senses").wait_for()
    expect(page.locator("h1")).to_be_focused()
    tab_to("wire.2")
    count_of_lines(page).to_contain_text("60 lines")
    tab_to("in context")
    expect(page.locator(".passage")).to_contain_text("wire as 1.")


def test_the_printed_address_opens_and_its_token_goes_into_one_header_only(page, server):
    requests = []
    page.context.on("request", lambda request: requests.append(request))
    page.goto(server.url)
    link(page, "wire").click()
    expect(page.locator("#senses article")).to_have_count(2)
    page.reload()
    expect(page.locator("#senses article")).to_have_count(2)
    with page.context.expect_page() as opened:
        link(page, "wire.2", "#senses article").click(button="middle")
    count_of_lines(opened.value).to_have_text("1 to 50 of 60 lines")
    page.go_back()
    expect(page.locator(".story")).to_contain_text("gained wire.2")

    assert page.url == f"{server.site}#"
    assert not page.context.cookies()
    for request in requests:
        sent = {**request.headers, "address": request.url.partition("#")[0]}
        assert {name for name in sent if server.token in sent[name]} <= {"authorization"}


def test_a_files_link_works_by_the_middle_button_and_in_a_new_tab(page, site):
    page.goto(f"{site}#screen=lines&word=wire&period=1800..1809")
    with page.expect_download() as by_button:
        link(page, "CSV").click(button="middle")
    tab = page.context.new_page()
    with tab.expect_download() as in_tab:
        tab.goto(site + link(page, "CSV").get_attribute("href"), wait_until="commit")
    for download in (by_button.value, in_tab.value):
        assert download.suggested_filename == "wire-lines.csv"
        assert len(rows_of(download.path())) == 30
    count_of_lines(tab).to_have_text("30 lines")
    assert "download" not in tab.url


def test_the_address_of_a_new_run_replaces_the_last_runs_token(page, server):
    page.goto(f"{server.site}#token=outdated")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.goto(server.url)
    expect(page.locator(".story")).to_contain_text("gained wire.2")
    expect(page.get_by_label("token")).to_be_hidden()


def test_the_token_and_corpus_text(page, tmp_path):
    rows = [
        {
            "word": NASTY,
            "marked": f"{NASTY} {n} [w]",
            "grouping": NASTY + "ab"[n % 2],
            "document": NASTY,
            "sense": f"{NASTY}\x01",
            "genre": NASTY + "ab"[n // 6],
            "vector": [1, n],
        }
        for n in range(12)
    ]
    with serving(vector_store(tmp_path, rows), "--token", "sesame") as client:
        paths = client.get("openapi.json").json()["paths"]
        assert [path for path in paths if "security" not in paths[path]["get"]] == ["/health"]
        page.set_viewport_size({"width": 400, "height": 800})
        page.goto(f"{client.site}#screen=ranking&ranked=true")
        for wrong in ("ses\N{EN DASH}ame", "other"):
            page.get_by_label("token").fill(wrong)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_have_text("That is not the token.")
            page.reload()
        page.get_by_label("token").fill("sesame")
        page.keyboard.press("Enter")
        link(page, NASTY, "table").click()
        expect(page.locator("h1")).to_have_text(NASTY)
        expect(page.locator("#senses svg")).to_contain_text("<img src=x")
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        assert downloaded(page, link(page, "PDF")).read_bytes().startswith(b"%PDF")
        link(page, NASTY, "#senses cite").click()
        count_of_lines(page).to_have_text("12 lines")
        expect(page.locator(".line").first).to_contain_text(NASTY)
        assert (page.locator("img").count(), page.title()) == (0, "Polyseme")


def test_a_sentence_of_ones_own_and_search_by_meaning(page, tmp_path):
    store = Store.create(tmp_path / "store", model="polyseme:fast")
    rows = [row | {"sense": row["sense"] if row["word"] == "bank" else None} for row in corpus()]
    store.index(write_jsonl(tmp_path / "usages.jsonl", [*rows, usage("A [mouse's] hole.")]))
    with serving(store) as client:
        page.goto(f"{client.url}&screen=sentence")
        box = page.get_by_label("Paste a sentence")
        for sentence, word, sense in (
            ("🙂 The [sic] bank lends money.", "bank", r"money\s.*labelled"),
            ("The pilots landed the planes.", "planes", r"plane\.\d.*airport"),
            ("The cat ate the mouse's tail.", "mouse's", r"mouse\.\d.*barn"),
        ):
            box.fill(sentence)
            expect(page.locator("#screen")).to_be_empty()
            page.get_by_role("button", name=word).click()
            expect(page.locator("#screen p").first).to_contain_text(re.compile(sense, re.DOTALL))
        (line,) = store.view().usages("plane", limit=1, meaning="a flat surface")
        store.label({line.id: "surface"})  # one label must not take every sentence
        box.fill("The pilot landed the plane.")
        page.get_by_role("button", name="plane").click()
        expect(page.locator("#screen p").first).to_contain_text(re.compile(r"plane\.\d"))

        box.fill("word " * 500)
        expect(page.locator("#tokens")).to_have_text("This has 2500 characters. Keep at most 2000.")

        page.goto(f"{client.url}&screen=lines&word=planes")
        page.get_by_label("Meaning").fill("a flying machine")
        page.keyboard.press("Enter")
        expect(page.locator(".line").first).to_contain_text("The pilot landed")
        page.get_by_label("Word", exact=True).fill("zork")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("The store has no word 'zork'")
