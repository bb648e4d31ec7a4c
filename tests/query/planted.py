"""Running text in which the senses of `plane` and `bank` are known. It is model-written."""

import random
import re

from support import ENDINGS, FRAMES, MODEL

from polyseme import Store
from polyseme.api import on_demand

YEARS = range(1900, 1960, 2)
BETWEEN = ("1900..1919", "1940..1959")
OPENINGS = ["Then", "Later", "Soon", "Yet", "So", "Now", "Thus", "Still", "Next", "Here", "Also"]
FRAME_OF = {sense: re.sub(r"[][]", "", frame) for (_, sense), frame in FRAMES.items()}
CLUE = {"geometry": "angle", "aircraft": "pilot", "river": "river", "money": "money"}


def sentence(sense, number):
    opening, ending = divmod(number, len(ENDINGS))
    text = FRAME_OF[sense].format(ENDINGS[ending])
    return f"{OPENINGS[opening % len(OPENINGS)]} {text[0].lower()}{text[1:-1]} in {number}."


def documents():
    """Return each file's name, genre and sentences.

    `plane` is geometry before 1930, and mostly aircraft in the news from then on. One line of 1928
    is about aircraft. `bank` is a river in books and money in the news, at all times.
    """
    numbers = iter(random.Random(0).sample(range(1000), 1000))
    found = []
    for year in YEARS:
        news = ["aircraft" if year >= 1930 else "geometry"] * 7 + ["money"] * 2
        book = ["geometry"] * 3 + ["river"] * 2
        if year == 1928:
            news.append("aircraft")
        for genre, senses in (("news", news), ("book", book)):
            lines = [sentence(sense, next(numbers)) for sense in senses]
            found.append((f"{year}_{genre}.txt", genre, lines))
    return found


def write_texts(folder, files):
    folder.mkdir(exist_ok=True)
    for name, _, lines in files:
        (folder / name).write_text(" ".join(lines))
    return folder


def text_store(folder, files=None, model=MODEL):
    """Return a store of the text alone, whose input files have gone."""
    files = files or documents()
    texts = write_texts(folder / "texts", files)
    table = folder / "genres.csv"
    table.write_text("".join(["file,genre\n", *(f"{name},{genre}\n" for name, genre, _ in files)]))
    settings = {"layers": 6} if model == MODEL else {}
    store = Store.create(folder / "store", model=model, precision="float32", **settings)
    store.index(texts, metadata=table, text_only=True)
    for path in texts.iterdir():
        path.unlink()
    return store


def lower_the_caps(patch):
    """Make the planted text several times as large as what a query encodes."""
    patch.setattr(on_demand, "LINES_OF_A_WORD", 60)
    patch.setattr(on_demand, "LINES_OF_A_CORE", 48)
    patch.setattr(on_demand, "LINES_OF_A_SCAN", 25)
    patch.setattr(on_demand, "WORDS_OF_A_SCAN", 1)


def sense_of(text):
    return next(sense for sense, clue in CLUE.items() if clue in text)


def figures(explanation):
    """Return the number, counts and shares of each sense, by what its typical line is about."""
    return {
        sense_of(row.typical[0].text): (row.number, row.counts, row.shares) for row in explanation
    }
