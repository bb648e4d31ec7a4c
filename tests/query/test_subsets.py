"""Subsets by name, `within` on each query, and dates that are too rough for a period."""

import numpy as np
import pytest
from support import vector_store

from polyseme.errors import InputError, NotFoundError

AUTHORS = ["Smith & Sons", "Smith", "Brontë, Anne", "a=b"]
GROUPINGS = ["war & peace", "genre=poem", "plain"]
DATES = ["1841", "1855-03", "1860s", "1865-1875", "1901", "1905-06-07", None]
PAGES = ["9", "10", "15.5", "20", "1e2", "-3", ".5", "xii", "nan", "1..9", None]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return [
        {
            "id": str(n),
            "word": "wire",
            "vector": rng.normal(size=4).astype(np.float16),
            "author": AUTHORS[n % 4],
            "grouping": GROUPINGS[n % 3],
            "date": DATES[n % 7],
            "genre": "novel" if n % 5 else None,
            "document": f"book {n % 40}",
            "pages": PAGES[n % 11],
        }
        for n in range(420)
    ]


@pytest.fixture(scope="module")
def view(rows, tmp_path_factory):
    return vector_store(tmp_path_factory.mktemp("subsets"), rows).view()


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("genre=novel", {"genre": ["novel"]}),
        (" Genre = novel ", {"genre": ["novel"]}),
        ("author=Smith", {"author": ["Smith"]}),
        ("author=Smith & Sons", {"author": ["Smith & Sons"]}),
        ("author=Smith & plain", {"author": ["Smith"], "grouping": ["plain"]}),
        ("author=Bronte\u0308,\u00a0Anne", {"author": ["Brontë, Anne"]}),
        ("author=a=b&genre=novel", {"author": ["a=b"], "genre": ["novel"]}),
        ("war & peace", {"grouping": ["war & peace"]}),
        ("grouping:war & peace & 1901", {"grouping": ["war & peace"], "date": ["1901"]}),
        ("genre=poem", {"grouping": ["genre=poem"]}),
        ("grouping=genre=poem & corpus=main", {"grouping": ["genre=poem"]}),
        ("document=book 7", {"document": ["book 7"]}),
        ("date=1850..1869", {"date": ["1855-03", "1860s"]}),
        ("1850-1869", {"date": ["1855-03", "1860s"]}),
        ("1850–69 & plain", {"date": ["1855-03", "1860s"], "grouping": ["plain"]}),
        ("date=1850s", {"date": ["1855-03"]}),
        ("1900–06", {"date": ["1901", "1905-06-07"]}),
        ("1905-06", {"date": ["1905-06-07"]}),
        ("1850.. & ..1875", {"date": ["1855-03", "1860s", "1865-1875"]}),
        ("1900.. & author=Smith & Sons", {"author": ["Smith & Sons"], "date": DATES[4:6]}),
        ("pages>15.5", {"pages": ["20", "1e2"]}),
        ("pages >= 15.5 & plain", {"pages": ["15.5", "20", "1e2"], "grouping": ["plain"]}),
        ("pages<0.5", {"pages": ["-3"]}),
        ("pages<=.5", {"pages": ["-3", ".5"]}),
        ("pages=10..20", {"pages": ["10", "15.5", "20"]}),
        ("pages=-3..0.5", {"pages": ["-3", ".5"]}),
        ("pages=20..", {"pages": ["20", "1e2"]}),
        ("pages=1..9", {"pages": ["1..9"]}),
        ("pages!=0..20", {"pages": ["-3", "1e2"]}),
        ("pages>9 & pages<20", {"pages": ["10", "15.5"]}),
        ("pages!=9", {"pages": PAGES[1:-1]}),
        ("author!=Smith & Sons & author!=a=b", {"author": ["Smith", "Brontë, Anne"]}),
        ("grouping!=plain", {"grouping": GROUPINGS[:2]}),
        ("date>1901", {"date": ["1905-06-07"]}),
        ("date>=1865", {"date": DATES[3:6]}),
        ("date<1869", {"date": DATES[:2]}),
        ("date<=1869", {"date": DATES[:3]}),
        ("date!=1855..1864", {"date": ["1841", *DATES[3:6]]}),
    ],
)
def test_a_name_selects_the_usages_that_it_describes(view, rows, name, wanted):
    expected = {row["id"] for row in rows if all(row[key] in wanted[key] for key in wanted)}
    assert {line.id for line in view.usages("wire", within=name)} == expected


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("autor=Smith", NotFoundError, "no column 'autor'. It has: 'author', "),
        ("author=Smyth & Sons", NotFoundError, "no value 'Smyth & Sons'. It has: 'Smith & Sons', "),
        ("author=Smyth & 1901", NotFoundError, "no value 'Smyth'. It has: 'Smith', "),
        ("document=book 400", NotFoundError, r"It has: 'book \d+'.* and 28 more"),
        ("plain & novel", NotFoundError, "no period 'novel'.*column=value: author, pages, genre"),
        ("author=Smith & author=a=b", NotFoundError, "author=Smith & author=a=b has no usages"),
        ("1860..1864", NotFoundError, "has no usages.*holds all of it: 1860..1869"),
        ("date=soon", InputError, "no range of dates"),
        ("pages>many", InputError, "'many' is no number"),
        ("pages>100", NotFoundError, "pages>100 has no usages"),
        ("page>1", NotFoundError, "no column 'page'. It has: 'pages'"),
        ("author>1", NotFoundError, "author has no numbers"),
        ("author!=Smyth", NotFoundError, "no value 'Smyth'"),
        ("genre!=novel", NotFoundError, "genre!=novel has no usages"),
        ("date>soon", InputError, "no range of dates"),
        ("plain &", NotFoundError, "no period ''"),
        ("plain&" * 500, InputError, "at most 20"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_name_gets_what_the_store_has(view, name, error, message):
    with pytest.raises(error, match=message):
        view.usages("wire", within=name)


def test_a_comparison_names_the_values_that_are_no_numbers(view, caplog):
    view.usages("wire", within="pages>1")
    (message,) = caplog.messages
    assert "leaves out 114 usages whose pages is no number" in message
    assert "'xii'" in message


def test_within_gives_what_a_store_of_the_subset_alone_would(view, rows, tmp_path):
    alone = vector_store(tmp_path, [row for row in rows if row["author"] == "Smith"]).view()
    between = ("..1869", "1900..")

    def figures(view, **within):
        change = view.change(between=between, test=True, **within)
        timeline = view.timeline("wire", **within)
        explanation = view.explain("wire", senses=2, examples=0, **within)
        return [
            [(row.score, row.p, row.n_from, row.n_to) for row in change],
            (timeline.rows, timeline.change_point, timeline.undated, timeline.roughly_dated),
            explanation.counts,
            [neighbor.id for neighbor in view.neighbors(id="1", **within)],
            view.words(**within).rows,
        ]

    assert figures(view, within="author=Smith") == figures(alone)


def test_within_keeps_the_senses_of_the_whole_store(view):
    for cluster in view.explain("wire", senses=2, within="author=Smith"):
        lines = view.usages("wire", senses=2, sense=cluster.sense, limit=1000)
        of_smith = view.usages("wire", within="author=Smith", limit=1000)
        shown = view.usages(
            "wire", senses=2, sense=cluster.sense, within="author=Smith", limit=1000
        )
        assert {line.id for line in shown} == {line.id for line in lines} & {
            line.id for line in of_smith
        }
        assert 0 < cluster.n <= shown.total


def test_a_period_that_within_empties_is_named(view):
    with pytest.raises(NotFoundError, match="1901 & 1841 has no usages"):
        view.change(between=("1841", "1901"), within="1841")


def test_each_query_counts_the_dates_that_are_too_rough(view):
    each = 60  # usages of one date
    change = view.change(between=("..1869", "1870.."))
    assert (change[0].n_from, change[0].n_to, change.roughly_dated) == (3 * each, 2 * each, each)

    timeline = view.timeline("wire", years=5)
    assert sum(row.n for row in timeline) == 4 * each
    assert (timeline.roughly_dated, timeline.undated) == (2 * each, each)
    assert view.explain("wire", years=10, senses=1).roughly_dated == each
    assert view.words(years=10).roughly_dated == each
    assert view.neighbors(id="0", within="1850..1864").roughly_dated == each
    assert view.usages("wire", within="1850..1864 & plain").roughly_dated == each / 3


@pytest.mark.parametrize(
    ("dates", "periods"),
    [
        (["1850s", "1860s", "1870s"], ["1850..1859", "1860..1869", "1870..1879"]),
        (["1700-1916", "1918-1990", "1991-2016"], ["0", "1", "2"]),
    ],
)
def test_default_periods_are_wide_enough_for_rough_dates(tmp_path, dates, periods):
    rows = [
        {"word": "wire", "vector": [1, n], "date": dates[n % 3], "grouping": n % 3}
        for n in range(15)
    ]
    timeline = vector_store(tmp_path, rows).view().timeline("wire")
    assert [(row.period, row.n) for row in timeline] == [(period, 5) for period in periods]


@pytest.mark.parametrize("name", ["senses.csv", "senses.jsonl"])
def test_exported_senses_keep_their_metadata(view, rows, empty_store, tmp_path, name):
    view.explain("wire", senses=2, within="author=a=b & 1901").save_usages(tmp_path / name)
    empty_store.index(tmp_path / name)
    lines = empty_store.view().usages("wire")
    assert {line.id: (line.metadata["author"], line.metadata.get("genre")) for line in lines} == {
        row["id"]: (row["author"], row["genre"])
        for row in rows
        if (row["author"], row["date"]) == ("a=b", "1901")
    }


def test_only_the_labelled_usages_of_a_subset_vote(shared_store):
    view = shared_store.view()
    sentence = "The pilot landed the [plane]."
    assert view.disambiguate(sentence)[0].sense == "aircraft"
    (answer,) = view.disambiguate(sentence, within="old & document=book 3")
    assert (answer.sense, [usage.id for usage in answer.evidence]) == ("geometry", ["geometry-3"])
    assert view.disambiguate("A [zork].", within="old")[0].source == "none"
    with pytest.raises(InputError, match="Leave out `within`"):
        view.disambiguate(sentence, within="old", classifier="definition")


def test_a_grouping_that_is_named_like_a_decade_stays_the_grouping(tmp_path):
    rows = [("1850s", "1849"), ("1850s", "1851"), ("other", "1852")]
    rows = [{"word": "w", "grouping": name, "date": date, "vector": [1, 0]} for name, date in rows]
    view = vector_store(tmp_path, rows).view()
    assert [line.date for line in view.usages("w", within="1850s")] == ["1849", "1851"]
    assert [line.date for line in view.usages("w", within="date:1850s")] == ["1851", "1852"]
