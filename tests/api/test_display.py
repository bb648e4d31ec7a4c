"""Results as people see them: their reprs, their tables and their slices."""

import csv
import dataclasses
import importlib
import pickle
import pkgutil
import random
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from support import vector_store, write_dictionary

import polyseme.results
from polyseme import PolysemeError, Store
from polyseme.cli.render.queries import render_change
from polyseme.cli.render.terminal import draw, show
from polyseme.reports.files import save_ranking
from polyseme.reprs import ShortRepr
from polyseme.results.base import Result
from polyseme.results.grids import Cell, Column, Grid, as_html
from polyseme.results.history import ChangedWord, SenseChange
from polyseme.results.layouts import ranking_grid
from polyseme.results.queries import Change, WordChange

PERIODS = ("old", "new")
MARKUP = "<img src=x onerror=alert(1)> & $5"
TABLES = {
    "neighbors": lambda view: view.neighbors(id="food-0", k=80),
    "disambiguate": lambda view: view.disambiguate(["a [bank] loan", "a [mouse]", "a [plane]"]),
    "change": lambda view: view.change(between=PERIODS, examples=10),
    "timeline": lambda view: view.timeline("bank", years=3, min_count=2),
    "explain": lambda view: view.explain("mouse", senses=3, examples=10),
    "usages": lambda view: view.usages("bank"),
    "words": lambda view: view.words(years=1),
}


class Page(HTMLParser):
    """The tags and links of some HTML, and the text of its tables' cells."""

    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.links = []
        self.tables = []
        self._is_in_a_cell = False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "a":
            self.links.append(dict(attrs)["href"])
        elif tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self._is_in_a_cell = True

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._is_in_a_cell = False

    def handle_data(self, data):
        if self._is_in_a_cell:
            self.tables[-1][-1][-1] += data

    def column(self, name):
        header, *rows = self.tables[0]
        return [row[header.index(name)] for row in rows]


def test_no_result_has_the_repr_that_dataclass_writes():
    for module in pkgutil.iter_modules(polyseme.results.__path__):
        for kind in vars(importlib.import_module(f"polyseme.results.{module.name}")).values():
            if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                types = " ".join(str(field.type) for field in dataclasses.fields(kind))
                if issubclass(kind, Result) or "Usage" in types or hasattr(kind, "target"):
                    for each in (kind, *kind.__subclasses__()):
                        assert each.__repr__ is ShortRepr.__repr__, each


@pytest.mark.parametrize("call", TABLES)
def test_reprs_are_short_and_slices_are_results(shared_store, call):
    result = TABLES[call](shared_store.view())
    assert repr(result).startswith(f"{type(result).__name__}(rows=<{len(result)} ")
    assert max(len(repr(each)) for each in (result, *result)) < 700
    _header, *rows = Page(result._repr_html_()).tables[0]
    assert len(rows) == (len(result.periods) if call == "explain" else min(len(result), 20))

    for part in (slice(1, 3), slice(None, None, -2), slice(0)):
        sliced = result[part]
        assert type(sliced) is type(result)
        assert sliced.to_dict()["rows"] == result.to_dict()["rows"][part]
        assert len(sliced.to_pandas()) == len(result.rows[part])
        assert sliced.rows == result.rows[part]
        assert sliced == pickle.loads(pickle.dumps(sliced))
        assert sliced._repr_html_()


def test_the_other_results(store, tmp_path):
    tuned = Store.create(tmp_path / "tuned", model="polyseme:fast")
    tuned_index = tuned.index(["We rowed to the [bank]."])
    tagging = tuned.tag(dictionary=write_dictionary(tmp_path / "senses.csv"), min_fit=0)
    evaluation = store.evaluate_fidelity(views=["small"])
    labelled = store.label({"river-0": "shore", "river-1": "river"})
    assert labelled.to_dict() == {"labelled": 2, "changed": 1}
    for result in (labelled, tuned_index, tagging, evaluation, store.info(), store.verify()):
        assert len(repr(result)) < 1200
        assert type(result).__name__ in result._repr_html_()
    assert ["added", "1"] in Page(tuned_index._repr_html_()).tables[0]
    assert Page(tagging._repr_html_()).column("usages") == [str(row.n) for row in tagging]
    assert Page(evaluation[:2]._repr_html_()).column("view") == ["full", "small"]
    with pytest.raises(PolysemeError, match="no rows"):
        evaluation[:0].save_report(tmp_path / "report.html")


def test_a_discovery_shows_its_senses_and_lines(shared_store):
    line = shared_store.view().usages("plane")[0]
    sense = SenseChange(
        **dict.fromkeys(field.name for field in dataclasses.fields(SenseChange))
        | {"sense": "aircraft", "share_from": 0.0, "share_to": 0.5, "example": line}
    )
    word = ChangedWord(
        **dict.fromkeys(field.name for field in dataclasses.fields(ChangedWord))
        | {"word": "plane", "gained": (sense,), "example_to": line}
    )
    discovery = replace(shared_store.view().discover(), rows=(word,) * 5000)
    assert max(map(len, map(repr, (discovery, word, sense)))) < 400
    page = Page(discovery[:1]._repr_html_())
    assert page.column("gained") == ["aircraft (0% to 50%)"]
    assert page.column("example_to") == [line.text]


def test_corpus_text_stays_text_and_short(tmp_path):
    row = {"word": "bank", "vector": [1, 2], "id": MARKUP, "sense": MARKUP, MARKUP: MARKUP}
    long = {"word": "bank", "vector": [2, 1], "marked": "so " * 9000 + "[bank]" + " on" * 9000}
    store = vector_store(tmp_path, [row | {"marked": f"{MARKUP} [bank]"}, long])
    lines = store.view().usages("bank")
    page = Page(lines._repr_html_())
    assert page.column("text")[0] == f"{MARKUP} bank"
    assert page.column("sense") == [MARKUP, ""]
    assert "so bank on" in page.column("text")[1]
    assert len(lines._repr_html_()) < 3000
    assert len(repr(lines[1])) < 400
    for result in (lines, store.info(), store.view().neighbors(id=MARKUP)):
        assert "img" not in Page(result._repr_html_()).tags


def ranking(measure="energy", word="plane"):
    figures = {"score": 0.123456, "apd": 0.654321, "within_from": 0.25, "within_to": 0.5}
    row = WordChange(word=word, n_from=1200, n_to=30, status="ok", **figures)
    return Change(rows=(row,), view="full", metric="cosine", measure=measure, between=PERIODS)


def printed(result, capsys):
    """Return the words of the header and of the first row of a ranking in the terminal."""
    show(result, lambda change: render_change(change, top=5), as_json=False)
    _title, header, _rule, row = capsys.readouterr().out.splitlines()
    return header.split(), row.split()


def test_a_ranking_has_the_apd_beside_another_measure(capsys, tmp_path):
    header, row = printed(ranking(), capsys)
    assert header[:3] == ["word", "score", "APD"]
    assert row == ["plane", "0.123", "0.654", "0.25", "0.50", "1,200", "30"]
    assert Page(ranking()._repr_html_()).tables[0] == [
        ["word", "score", "APD", "APD within", "old", "new"],
        ["plane", "0.123", "0.654", "0.25 0.50", "1,200", "30"],
    ]
    assert "APD" not in printed(ranking("apd"), capsys)[0]

    save_ranking(tmp_path / "ranking.csv", ranking())
    (saved,) = csv.DictReader((tmp_path / "ranking.csv").read_text("utf-8-sig").splitlines())
    assert (saved["score"], saved["apd"], saved["n_from"]) == ("0.123456", "0.654321", "1200")
    assert (saved["from"], saved["to"], saved["measure"]) == (*ranking().between, "energy")
    fields = {field.name for field in dataclasses.fields(WordChange)}
    assert fields - set(saved) == {"examples_from", "examples_to"}


def test_a_table_loses_its_details_before_it_folds_a_word(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    header, row = printed(ranking(word="w" * 65), capsys)
    assert "within" not in header
    assert row == ["w" * 65, "0.123", "0.654", "1,200", "30"]


def test_cells_lead_to_their_lines_only_where_there_is_an_address():
    def address(word, period=None):
        return f'?word={word}&period={period}"'

    grid = ranking_grid(ranking())
    assert Page(as_html(grid)).links == []
    links = Page(as_html(grid, address)).links
    assert links == [address("plane"), address("plane", "old"), address("plane", "new")]


def test_every_part_of_a_table_stays_text(capsys):
    text = f"{MARKUP} [red]\x1b[2J"
    cells = [text, Cell(text, text, spans=((0, 4),), context=99)]
    grid = Grid(text, [Column(text, cells)])
    page = Page(as_html(grid))
    assert "img" not in page.tags
    assert page.tables == [[[text], [text], [text + text]]]
    show({}, lambda _: draw(grid), as_json=False)
    assert capsys.readouterr().out.count("$5 [red]\ufffd[2J") == 5


def test_a_result_works_like_a_list_of_its_rows(shared_store):
    lines = shared_store.view().usages("bank")
    rows = lines.rows
    gathered = []
    gathered += lines
    assert gathered == list(rows)
    assert {lines[:2]: "found"}[lines[:2]] == "found"
    assert (lines[2:].index(rows[3]), lines[2:].count(rows[0])) == (1, 0)
    assert set(random.sample(lines[:3], 3)) == set(rows[:3])
    assert not lines[:0]
    assert lines[:2] != lines[1:3]
    assert lines != replace(lines, word="other")
    assert lines[5:9] == shared_store.view().usages("bank", offset=5, limit=4)


def test_a_slice_of_a_history_holds_together(shared_store, tmp_path):
    view = shared_store.view()
    periods = ["1850..1852", "1853..1855", "1956..1958", "1959..1961"]
    whole = view.timeline("bank", periods=periods)
    later = whole[2:]
    expected = view.timeline("bank", periods=periods[2:])
    assert later.distances[0] == pytest.approx(expected.distances[0], abs=1e-6)
    assert [(s.n, s.counts, s.shares) for s in later.senses] == [(6, (3, 3), (0.5, 0.5))] * 2
    assert whole[:].change_point == whole.change_point
    assert whole[:1].change_point is None
    later.save_page(tmp_path / "later.html")
    assert "1850..1852" not in (tmp_path / "later.html").read_text("utf-8")
    assert "Not enough data" not in (tmp_path / "later.html").read_text("utf-8")
    assert later.figure().axes[0].lines
    titles = [
        mark.title for mark in view.explain("bank", periods=periods)[:1].figure().marks.values()
    ]
    assert any(title.endswith("3 of 6") for title in titles)
    assert view.explain("bank")[:1].save_usages(tmp_path / "first.csv") == 12
