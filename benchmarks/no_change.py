"""Real text in which nothing changes, so that whatever `discover` reports is a false alarm."""

import random
from functools import partial
from xml.etree import ElementTree

from dated_corpora import (
    NOVELS,
    SMALL_AND_FAST,
    catalogue,
    copy_of,
    dealt,
    discoveries,
    kept,
    store_of,
)
from harness import polyseme

WHOLE_BOOKS = 4
EXCERPTS_OF_A_BOOK = 4
WORDS_OF_AN_EXCERPT = 1000
ENDS_OF_TIME = ((1840, 1859), (1900, 1919))


def uneven_texts(options):
    """Yield the names and words of a few whole novels, and of excerpts from the others."""
    files = [document["file"] for document in catalogue(options, "novels")]
    rng = random.Random(0)
    rng.shuffle(files)
    for number, name in enumerate(files):
        paragraphs = ElementTree.parse(options.data / NOVELS / name).iterfind(".//{*}body//{*}p")
        words = " ".join("".join(each.itertext()) for each in paragraphs).split()
        if number < WHOLE_BOOKS:
            yield f"book-{number}.txt", words
            continue
        starts = range(0, len(words) - WORDS_OF_AN_EXCERPT, WORDS_OF_AN_EXCERPT)
        for part, start in enumerate(rng.sample(starts, EXCERPTS_OF_A_BOOK)):
            yield f"excerpt-{number}-{part}.txt", words[start : start + WORDS_OF_AN_EXCERPT]


def make_uneven(options, folder):
    texts = folder / "texts"
    texts.mkdir(parents=True)
    for name, words in uneven_texts(options):
        (texts / name).write_text(" ".join(words), "utf-8")
    polyseme("index", folder / "store", texts, *SMALL_AND_FAST, source=options.sources[0])


def uneven(options, rng, *, books_last):
    """Date the books at one end of time, and the excerpts at the other. No author is named."""
    folder = kept(options, "uneven", partial(make_uneven, options))
    names = sorted(path.name for path in (folder / "texts").iterdir())
    ends = {name: ENDS_OF_TIME[name.startswith("book") == books_last] for name in names}
    return folder / "store", [{"file": name, "date": rng.randint(*ends[name])} for name in names]


def shuffled(options, rng, *, corpus, by_author):
    return store_of(options, corpus), dealt(catalogue(options, corpus), rng, by_author=by_author)


KINDS = {
    "addresses, shuffled": partial(shuffled, corpus="addresses", by_author=False),
    "addresses, shuffled by author": partial(shuffled, corpus="addresses", by_author=True),
    "books, then excerpts": partial(uneven, books_last=False),
    "excerpts, then books": partial(uneven, books_last=True),
    "novels, shuffled by author": partial(shuffled, corpus="novels", by_author=True),
}


def counts(result):
    tested = result["tested"]
    words = {"with a sense": result["rows"]}
    words["new or vanished"] = result["new_words"] + result["vanished_words"]
    shares = {name: f"{len(own)} ({len(own) / max(tested, 1):.1%})" for name, own in words.items()}
    return {"words tested": tested, **shares}


def chance_rows(options):
    for kind in options.kinds:
        for deal in range(options.deals):
            with copy_of(options, *KINDS[kind](options, random.Random(deal))) as store:
                for version, result in discoveries(options, store):
                    yield {"no change": kind, "deal": deal, "version": version, **counts(result)}
