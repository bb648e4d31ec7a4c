import pytest
from playwright.sync_api import expect
from support import browser_page, corpus, vector_store

from polyseme.api.serving import outer_periods

NASTY = '<img src=x onerror="document.title=1">'


def test_from_the_ranking_to_a_word_and_a_sentence_of_ones_own(client):
    with browser_page() as (page, requests):
        page.goto(str(client.base_url))
        expect(page.locator("#ranking a").first).to_have_text("plane", timeout=30_000)
        expect(page.locator("#word h1")).to_have_text("plane", timeout=30_000)
        page.get_by_role("link", name="mouse").click()
        expect(page.locator("#word article")).to_have_count(2)
        expect(page.locator("#word")).to_contain_text("Our cat caught a grey mouse")
        expect(page.locator("#word .timeline svg")).to_have_count(2)

        page.get_by_label("Test").check()
        page.get_by_role("button", name="Rank").click()
        expect(page.locator("#ranking th")).to_contain_text(["score", "q"], timeout=30_000)

        page.get_by_label("Your own sentence").fill("🙂 The [sic] bank lends money.")
        page.locator("#tokens").get_by_text("bank").click()
        expect(page.locator("#lookup b")).to_have_text("money", timeout=30_000)
        expect(page.locator("#lookup blockquote").first).to_contain_text("refused to lend")
        page.get_by_label("Your own sentence").fill("Another one.")
        expect(page.locator("#lookup")).to_be_empty()

        page.get_by_label("Word", exact=True).fill("zork")
        page.keyboard.press("Enter")
        expect(page.locator("#word")).to_contain_text("The store has no word 'zork'")
        page.go_back()
        expect(page.locator("#word h1")).to_have_text("mouse")
        assert all(url.startswith((str(client.base_url), "data:")) for url in requests)


def test_the_token_and_corpus_text(serve, tmp_path):
    rows = [
        {
            "word": NASTY,
            "marked": f"{NASTY} {n} [w]",
            "grouping": NASTY + "ab"[n % 2],
            "vector": [1, n],
        }
        for n in range(12)
    ]
    with serve(vector_store(tmp_path, rows), "--token", "sesame") as client:
        for route in ("info", "explorer/controls", "neighbors?id=a"):
            assert client.get(route).status_code == 401
            assert client.get(route, headers={"Authorization": "Bearer other"}).status_code == 401
        assert client.get("info", headers={"Authorization": "Bearer sesame"}).status_code == 200
        paths = client.get("openapi.json").json()["paths"]
        assert [path for path in paths if "security" not in paths[path]["get"]] == ["/health"]
        with browser_page(400) as (page, _):
            page.goto(str(client.base_url))
            page.get_by_label("token").fill("sesame")
            page.keyboard.press("Enter")
            expect(page.locator("#word h1")).to_have_text(NASTY, timeout=30_000)
            expect(page.locator("#word blockquote").first).to_contain_text(NASTY)
            assert page.locator("img").count() == 0
            assert page.title() == "Polyseme"
            assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_without_labels_a_sentence_gets_its_cluster(serve, store):
    store.label({row["id"]: None for row in corpus()})
    with serve(store) as client, browser_page() as (page, _):
        page.goto(f"{client.base_url}#mouse")
        expect(page.locator("#word h1")).to_have_text("mouse", timeout=30_000)
        page.get_by_label("Your own sentence").fill("The cat ate a mouse.")
        page.locator("#tokens").get_by_text("mouse").click()
        shown = expect(page.locator("#lookup"))
        shown.to_contain_text("a cluster of 12 usages, near barn, cat", timeout=30_000)
        page.get_by_label("Senses", exact=True).fill("1")
        page.get_by_role("button", name="Show").click()
        shown.to_contain_text("mouse.1 (a cluster of 24 usages", timeout=30_000)


@pytest.mark.parametrize(
    ("dates", "periods"),
    [
        (["1850s", "1860s", "1870s"], ("1850..1859", "1870..1879")),
        (["1700-1916", "1918-1990", "1992-2016"], ("1700..1916", "1917..2016")),
        (["1920-1980", "1990-2010"], ("1920..1980", "1981..2010")),
    ],
)
def test_the_first_ranking_compares_periods_that_hold_rough_dates(tmp_path, dates, periods):
    rows = [{"word": "w", "date": date, "vector": [1, n]} for n, date in enumerate(dates * 2)]
    store = vector_store(tmp_path, rows)
    assert store.info().years == (int(periods[0][:4]), int(periods[1][-4:]))
    assert outer_periods(store) == periods
    assert store.view().change("w", between=periods)[0].status == "ok"
