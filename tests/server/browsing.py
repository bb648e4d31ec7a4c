"""What the tests in a browser share: lines to explore, and ways to read a page."""

import csv
import re
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

EARLY = range(1800, 1820)
LATE = range(1900, 1920)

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


@contextmanager
def watched_page(chromium):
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


def link(page, name, inside="main"):
    """Find a link by its name, which for a sense goes on with its similar words."""
    whole = re.compile(rf"^{re.escape(name)}( \(like .*)?$".replace("/", r"\/"))
    return page.locator(inside).get_by_role("link", name=whole).first


def count_of_lines(page):
    return expect(page.get_by_label("Pages").first.locator("span"))


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
