import string
from math import comb

import numpy as np
import pytest
from click.testing import CliRunner
from support import vector_store

from polyseme import Store
from polyseme.cli import main
from polyseme.query.history.absences import new_and_vanished
from polyseme.query.subsets import find_periods

WORDS = [f"word{first}{second}x" for first in "bcdf" for second in string.ascii_lowercase[:25]]


def text_store(folder, books):
    """Index some books without a model. Each has a date, an author, and its sentences."""
    table = ["file,date,author"]
    (folder / "books").mkdir()
    for number, (date, author, sentences) in enumerate(books):
        (folder / "books" / f"book{number}.txt").write_text("\n".join(sentences))
        table.append(f"book{number}.txt,{date},{author}")
    (folder / "books.csv").write_text("\n".join(table))
    store = Store.create(folder / "store", progress=False)
    store.index(folder / "books", metadata=folder / "books.csv", text_only=True)
    return store


def book(date, *words, author=None, length=12, seed=None):
    """Return a book of so many sentences, each of which has the words and is in no other book."""
    mark = date if seed is None else seed
    lines = [f"It was {mark} and {n} when {' '.join(words)} came." for n in range(length)]
    return date, author or f"writer {mark}", lines


def scan(store, between=None, permute="authors", unfiltered=False):
    snapshot = store._handle.snapshot()
    periods = between and find_periods(snapshot, between, None)
    return new_and_vanished(snapshot, periods, None, 10, permute, unfiltered)


def dated(words):
    return {each.word: each.when for each in words}


@pytest.fixture(scope="module")
def century(tmp_path_factory):
    def words(year):
        return (
            "motor" if year >= 1875 else "horse",
            "chaise" if year < 1865 else "horse",
            "Edison" if year >= 1870 else "horse",
            "connexion" if year < 1870 else "connection",
            "co-ordinate" if year < 1870 else "horse",
            "engine" if year >= 1852 else "horse",
        )

    books = [book(year, *words(year)) for year in range(1850, 1890)]
    return text_store(tmp_path_factory.mktemp("century"), books)


def test_every_date_counts_and_no_vector_is_needed(century):
    new, vanished, left_out = scan(century)
    assert (dated(new), dated(vanished)) == ({"motor": "1875"}, {"chaise": "1864"})
    assert left_out == {"edison": "name", "co": "artefact", "ordinate": "artefact"}
    assert (new[0].n, new[0].documents) == (15 * 12, 15)
    assert new[0].example.text.startswith("It was 1875 and 0 ")
    assert vanished[0].example.text.startswith("It was 1864 and 11 ")


def test_q_is_the_chance_of_the_draw_and_names_do_not_lower_it(tmp_path):
    rows = [
        {"word": word.lower(), "marked": f"In {year}, [{word}] {n}.", "vector": [n, year]}
        | {"date": str(year), "document": str(year)}
        for year in range(1850, 1890)
        for n, word in enumerate(["motor", "Edison"] if year >= 1875 else ["bread", "bread"])
    ]
    (motor,), (bread,), _ = scan(vector_store(tmp_path, rows))
    assert [motor.q, bread.q] == pytest.approx([3 / comb(40, 15)] * 2, rel=1e-6, abs=0)


def test_unfiltered_shows_names_and_parts_of_words(century):
    new, vanished, _ = scan(century, unfiltered=True)
    assert {each.word: each.flags for each in new + vanished} == {
        "edison": ("name",),
        "ordinate": ("part of a word",),
        "co": ("part of a word",),
        "motor": (),
        "chaise": (),
    }


def test_one_books_heroine_makes_no_name(tmp_path):
    books = [book(year, "motor" if year >= 1875 else "horse") for year in range(1850, 1890)]
    books += [book(1890, "Motor", length=300), book("", "motor")]
    store = text_store(tmp_path, books)
    assert dated(scan(store)[0]) == {"motor": "1875"}
    snapshot = store._handle.snapshot()
    (one_year,) = find_periods(snapshot, ["1850"], None)
    assert new_and_vanished(snapshot, None, one_year, 1000, "authors", False) == ((), (), {})


def test_periods_in_reverse_order_give_no_dates(century):
    new, vanished, _ = scan(century, ["1850..1864", "1875..1889"])
    assert (dated(new), dated(vanished)) == ({"motor": "1875"}, {"chaise": "1864"})
    new, vanished, _ = scan(century, ["1875..1889", "1850..1864"])
    assert (dated(new), dated(vanished)) == ({"chaise": None}, {"motor": None})


def test_the_terminal_calls_a_word_new_only_in_the_later_period(tmp_path):
    rows = [
        {"word": word, "vector": [1, year % 7], "date": str(year), "document": str(year)}
        for year in range(1850, 1890)
        for word in ("bread", "motor" if year >= 1870 else "bread")
    ]
    path = str(vector_store(tmp_path, rows).path)

    def printed(first, second):
        return CliRunner().invoke(main, ["discover", path, "--from", first, "--to", second]).stdout

    assert "New words: motor (since 1870)." in printed("..1869", "1870..")
    assert "Only in 1870..: motor." in printed("1870..", "..1869")


@pytest.mark.parametrize("by_length", [False, True])
def test_uneven_documents_make_no_word_new(tmp_path, by_length):
    """A word follows the number of documents or their length. Either way, `motor` is new."""
    rng = np.random.default_rng(0)
    lengths = np.array([300] * 10 + [3] * 100)
    chances = lengths / lengths.sum() if by_length else None
    rows = []

    def add(word, number):
        date = "1850" if number < 10 else "2000"
        rows.append({"word": word, "vector": [1, len(rows)], "date": date, "document": str(number)})

    for number in np.repeat(range(110), lengths):
        add("padding", number)
    for word in WORDS:
        for number in rng.choice(110, 10, p=chances).repeat(3):
            add(word, number)
    for number in range(10, 90):
        add("motor", number)
    new, vanished, _ = scan(vector_store(tmp_path, rows))
    assert (dated(new), vanished) == ({"motor": "2000"}, ())


def test_an_authors_pet_word_counts_once(tmp_path):
    books = [book(year, "horse") for year in range(1850, 1880)]
    books += [book(year, "horse", "jolly", author="Prolific") for year in range(1880, 1892)]
    store = text_store(tmp_path, books)
    assert not scan(store)[0]
    assert dated(scan(store, permute="documents")[0]) == {"jolly": "1880"}


def test_reprints_make_no_word_new_and_keep_none_alive(tmp_path):
    books = [book(year, "chaise" if year < 1865 else "horse") for year in range(1850, 1880)]
    books.append((1880, "Pirate", books[0][2]))
    _, _, story = book(1881, "zeppelin")
    for year in range(1881, 1895):
        _, author, own = book(year, "horse", seed=-year)
        books.append((year, author, story + own))
    new, vanished, _ = scan(text_store(tmp_path, books))
    assert "zeppelin" not in dated(new)
    assert dated(vanished) == {"chaise": "1864"}
