"""The explorer in real browsers, against a real server."""

import html
import re
import shutil

import pytest
from playwright.sync_api import expect
from server.browsing import (
    EARLY,
    LATE,
    count_of_lines,
    downloaded,
    lines_of,
    link,
    rows_of,
    watched_page,
)
from server.firefox import run_in_firefox
from server.real_server import serving
from support import corpus, usage, vector_store, write_jsonl

from polyseme import Store

NASTY = '<img src=x onerror="document.title=1">$x^$&'
OTHER_WORDS = 230
RIGHT_EDGE = """Math.max(
  document.documentElement.scrollWidth,
  ...[...document.querySelectorAll("td")].map((cell) => cell.getBoundingClientRect().right),
)"""
PERIODS = "between=1800..1819&between=1900..1919"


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


@pytest.fixture
def page(chromium):
    with watched_page(chromium) as page:
        yield page


def test_from_what_changed_to_the_text_around_a_line(page, site):
    page.goto(site)
    expect(page.locator(".story")).to_contain_text("gained wire.2")
    link(page, "wire").click()
    expect(page.locator("#senses article")).to_have_count(2)
    page.get_by_text("All senses in these two periods").click()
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
    ["#compared summary", "All senses"],
    ["#compared svg a", "wire.2 in 1900..1919"],
    [".paging a", "Next"],
  ]) {
    (await shown(selector, text)).dispatchEvent(new MouseEvent("click", { bubbles: true }));
  }
  await shown(".paging", "51 to 60 of 60 lines");
  (await shown(".downloads a", "CSV")).click();
  (await shown(".line a", "in context")).click();
  return (await shown(".passage", "wire")).innerText;
})()"""


def test_the_main_path_and_a_download_in_firefox(server, tmp_path):
    file = tmp_path / "wire-lines.csv"
    assert run_in_firefox(server.url, MAIN_PATH, file).strip() == "Line 2 of 1916 has wire as 1."
    assert len(rows_of(file)) == 60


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


def test_the_first_screen_takes_both_periods_or_none(page, site):
    page.goto(site)
    page.get_by_label("From").fill("1800..1809")
    page.get_by_label("From").press("Enter")
    expect(page.get_by_label("To", exact=True)).to_be_focused()
    assert "between" not in page.url
    page.get_by_label("From").fill("")
    expect(page.locator("input:invalid[name=between]")).to_have_count(0)


def test_a_ranking_is_whole_and_survives_a_reload_back_and_a_link(page, site):
    page.goto(f"{site}#screen=ranking&ranked=true")
    page.get_by_label("From").fill("1800..1809")
    page.get_by_label("Test against chance").check()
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
    expect(page.locator("#compared")).to_contain_text(f"score in the ranking is {score:.3f}")
    expect(page.locator(".timeline svg")).to_have_count(2)
    expect(page.locator("#screen")).not_to_contain_text("Not enough data")


def test_lemmas_hold_for_the_word_as_for_the_ranking(page, site):
    page.goto(f"{site}#screen=ranking&ranked=true")
    for is_ticked, usages in ((False, 40), (True, 60)):
        page.locator("table").wait_for()
        page.locator("#more").evaluate("options => options.open = true")
        page.get_by_label("forms together").set_checked(is_ticked)
        page.get_by_role("button", name="Rank").click()
        expect(page.locator('tr:has(a:text-is("wire")) a').nth(1)).to_have_text(str(usages))
        link(page, "wire").click()
        expect(page.locator("#compared")).to_contain_text(f"from {usages} usages against")
        link(page, "What changed").click()
        expect(page.locator("h1")).to_have_text("What changed")


def test_the_count_of_usages_follows_the_store(page, tmp_path):
    store = vector_store(tmp_path, lines_of("wire", 0, EARLY[:5]))
    with serving(store) as client:
        page.goto(f"{client.url}&screen=lines&word=wire")
        expect(page.locator("body")).to_contain_text(", 10 usages")
        store.index([{"text": "One more [wire].", "vector": [1.0] * 12}])
        page.reload()
        expect(page.locator("body")).to_contain_text(", 11 usages")


def test_a_store_that_is_rebuilt_shows_its_own_findings(tmp_path):
    def build(changed, stable):
        rows = lines_of(changed, 0, EARLY) + lines_of(changed, 1, LATE)
        return vector_store(tmp_path, rows + lines_of(stable, 0, [*EARLY, *LATE]))

    store = build("wire", "tree")
    with serving(store) as client:
        assert "word=wire" in client.get(f"explorer/discover?{PERIODS}").text
        link = re.search(r'"#([^"]*sense=1[^"]*)"', client.get("explorer/word?word=wire").text)[1]
        lines = f"explorer/lines?{html.unescape(link)}"
        assert "may now be another" not in client.get(lines).text
        shutil.rmtree(store.path)
        build("bank", "wire")
        findings = client.get(f"explorer/discover?{PERIODS}").text
        assert "word=bank" in findings
        assert "word=wire" not in findings
        assert "may now be another" in client.get(lines).text


def test_the_place_open_tables_and_title_outlast_a_turned_phone_back_and_a_reload(page, site):
    page.goto(f"{site}#set")
    expect(page).to_have_title("set · Senses · vectors")
    page.locator("#senses").get_by_text("The shares as a table").click()
    heading = page.locator("#senses h3").nth(6)
    heading.evaluate("heading => heading.scrollIntoView()")
    page.locator("#senses svg").evaluate("chart => chart.dataset.isWide = true")
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("[data-is-wide]")).to_have_count(0)

    def check():
        expect(page.locator("#senses table")).to_be_visible()
        expect(page.locator("#senses article").nth(6)).to_be_in_viewport(timeout=5_000)

    check()
    heading.locator("a").click()
    expect(page).to_have_title("set · Lines · vectors")
    count_of_lines(page).to_have_text("4 lines")
    page.go_back()
    check()
    page.reload()
    check()


def test_a_gained_sense_has_intervals_and_a_date_that_leads_to_its_line(page, site):
    gained = re.compile(r"gained\s+wire\.2.*0% \(0.\d+\)\s+to\s+50% \(\d+.\d+\)", re.DOTALL)
    page.goto(site)
    for inside in (".story", "#compared"):
        expect(page.locator(inside)).to_contain_text(gained)
        link(page, "first seen about 1900", inside).click()
        expect(page.locator(".passage")).to_contain_text("of 1900 has wire as 1.")
        link(page, "wire").click()
    expect(page.locator("#senses article")).to_have_count(2)
    assert not re.search(
        "View |cosine|step|within:|cluster", page.locator("#screen").text_content()
    )
    expect(page.locator(".hint")).to_contain_text("--writable")
    expect(page.locator("[data-write], [data-id], a:text('Review')")).to_have_count(0)


def test_any_word_opens_with_the_periods_on_screen_however_they_are_written(page, site):
    page.goto(site)
    expect(page.get_by_label("From")).to_have_value("")  # so that every date counts
    page.get_by_label("Word", exact=True).fill("wire")
    page.keyboard.press("Enter")
    expect(page.locator("#compared h2")).to_have_text("From 1800..1819 to 1900..1919")

    page.get_by_label("From").fill("   ")
    page.keyboard.press("Enter")
    expect(page.locator("input:invalid").last).to_be_focused()
    page.get_by_label("To", exact=True).fill("1900s")
    for period, usages in (("1800-1804", 15), ("1800\N{EN DASH}1803", 12)):
        page.get_by_label("From").fill(period)
        page.keyboard.press("Enter")
        expect(page.locator("#compared h2")).to_have_text(f"From {period} to 1900s")
        expect(page.locator("#compared td:nth-child(2)")).to_have_text([str(usages), "60"])


def test_each_sense_has_its_own_words_nearby(page, site):
    page.goto(f"{site}#wire")
    link(page, "Words nearby").click()
    count = page.locator('tr:has(td:text-is("line")) td[data-header=count]')
    expect(count).to_have_text("180")
    page.get_by_label("Senses").get_by_text("wire.2").click()
    expect(count).to_have_text("60")
    counts = {row["word"]: row["count"] for row in rows_of(downloaded(page, link(page, "CSV")))}
    assert counts["line"] == "60"


def test_periods_in_reverse_order_date_nothing(page, site):
    page.goto(f"{site}#between=1900..1919&between=1800..1819")
    expect(page.locator(".story")).to_contain_text("lost")
    expect(page.locator(".story")).not_to_contain_text("until")


def test_the_ranking_is_the_commands_and_its_file_says_what_it_is(page, site, archive):
    page.goto(site)
    page.get_by_role("button", name="Compare").click()
    link(page, "Ranking").click()
    page.get_by_role("button", name="Rank").click()
    expected = [row.word for row in archive.view().change()]
    expect(page.locator("td:first-child")).to_have_text(expected)
    first = rows_of(downloaded(page, link(page, "CSV")))[0]
    assert {"1800..1819", "1900..1919", "energy"} <= set(first.values())


def test_a_filter_shows_wherever_it_is_in_force(page, site):
    chip = page.get_by_label("Remove: only in genre=novel")
    page.goto(f"{site}#screen=lines&word=wire&within=genre%3Dnovel&box=-9&box=9&box=-9&box=9")
    count_of_lines(page).to_contain_text("90 lines")
    for screen in ("What changed", "Your own sentence"):
        expect(chip).to_be_visible()
        link(page, screen).click()
        expect(page.locator("h1")).to_have_text(screen)
    chip.click()
    expect(chip).to_have_count(0)
    assert "within" not in page.url


def test_no_order_is_shown_that_is_not_in_force_nor_a_page_that_is_not_there(page, site):
    page.goto(f"{site}#screen=lines&word=wire&sort=left&offset=200")
    count_of_lines(page).to_have_text("This page is past the end of the 180 lines")
    expect(page.get_by_label("Sort by")).to_have_value("left")
    link(page, "Previous").click()
    count_of_lines(page).to_have_text("151 to 180 of 180 lines")
    link(page, "in context").click()
    link(page, "Lines like this one").click()
    expect(page.get_by_label("Remove: most like one line first")).to_be_visible()
    expect(page.get_by_label("Meaning", exact=True)).to_be_visible()
    expect(page.get_by_label("Sort by")).to_have_count(0)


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
        page.locator(".downloads").last.wait_for()
        page.locator("#both").evaluate_all("all => all.forEach(each => each.open = true)")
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
    assert min(page.locator("svg text:visible").evaluate_all(heights)) >= 11
    page.locator("#senses").get_by_text("The shares as a table").click()
    expect(page.locator("#senses table")).to_contain_text("10%")
    assert page.evaluate(RIGHT_EDGE) <= 390
    colours = "all => all.map(each => getComputedStyle(each).borderLeftColor)"
    assert len(set(page.locator("#senses article").evaluate_all(colours))) == 10
    page.goto(f"{site}#screen=ranking&ranked=true&test=true")
    expect(page.locator("td[data-header=q]").first).to_be_visible()
    assert page.evaluate(RIGHT_EDGE) <= 390


def test_warnings_and_failures_are_on_the_page_in_its_own_words(page, site):
    page.goto(f"{site}#screen=ranking&ranked=true&between=1800..1905&between=1900..1919")
    expect(page.locator(".warning")).to_contain_text("The periods overlap")
    link(page, "wire").click()
    expect(page.locator("#compared")).to_contain_text("score in the ranking is")

    page.goto(f"{site}#screen=ranking&ranked=true&min_count=999")
    expect(page.get_by_role("alert")).to_contain_text("Lower “Fewest usages in a period”")
    page.get_by_label("From").fill("1790 to 1805")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Write a range of dates as 1850..1899")
    expect(page.get_by_label("From")).to_have_value("1790 to 1805")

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
            if page.evaluate(focus).partition(" (like")[0] == name:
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
        open_to_all = [path for path in paths if "security" not in paths[path]["get"]]
        assert open_to_all == ["/health", "/ready"]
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
        expect(page).to_have_title(f"{NASTY} · Lines · vectors")
        assert page.locator("img").count() == 0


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

        page.reload()
        expect(box).to_have_value("The pilot landed the plane.")
        expect(page.locator("#screen p").first).to_contain_text(re.compile(r"plane\.\d"))

        box.fill("word " * 500)
        expect(page.locator("#tokens")).to_have_text("This has 2500 characters. Keep at most 2000.")

        page.goto(f"{client.url}&screen=lines&word=planes")
        page.get_by_label("Meaning").fill("a flying machine")
        page.keyboard.press("Enter")
        expect(page.locator(".line").first).to_contain_text("The pilot landed")
        expect(page.get_by_label("Sort by")).to_have_count(0)
        page.get_by_label("Word", exact=True).fill("zork")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("The store has no word 'zork'")
