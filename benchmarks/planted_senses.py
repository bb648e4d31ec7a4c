"""Senses planted in real text, and how many of them `discover` finds.

A corpus's dates are dealt at random, so that nothing real changes. From some date on, the lines of
a donor word are added again with a target word in its place. A document gives all such lines or
none, so the new sense is as bursty as the donor. Every other word of the corpus is a control.

A planted line keeps the donor's vector, as in a pseudoword. Encoded afresh, it would hardly differ
from the target's own lines, since the model goes mostly by the word. The donors called `reencoded`
are unrelated ones that show this, as a sense that the model has never met.

Settings may be chosen on `development`. The `test` draw has other targets, in another corpus.
"""

import itertools
import json
import random
import re
import statistics
import zlib
from collections import defaultdict
from dataclasses import asdict
from functools import partial

from dated_corpora import catalogue, dealt, discoveries, kept, link, marked, store_of, write
from harness import WORDNET
from pseudowords import regular_words, relatedness

from polyseme import Store

DRAWS = {"development": "novels", "test": "addresses"}
LEVELS = {
    "share": ("10%", "20%", "40%"),  # of the word's lines from the date on
    "start": ("25%", "50%", "75%"),  # of the documents come before the date
    "donor": ("unrelated", "same field", "sisters", "reencoded"),
}
WORDS_OF_A_CELL = 3
TARGET_LINES = range(100, 1500)
FEWEST_PLANTED = 5  # lines
DONOR_SURPLUS = (1.2, 3)  # a commoner donor would be thinned to a few documents


def plant(options, draw, folder):
    """Make a draw's `store` and its `truth.json`. Planted lines' ids start with `planted`."""
    rng = random.Random(draw)
    corpus = DRAWS[draw]
    documents = dealt(catalogue(options, corpus), rng, by_author=corpus == "novels")
    store = folder / "store"
    link(store_of(options, corpus), store)
    write(options, "annotate", store, documents)

    opened = Store.open(store, progress=False)
    view = opened.view()
    counts = {row.word: row.count for row in view.words()}
    words = [word for word in regular_words(options.data / WORDNET) if word.lemma in counts]
    rng.shuffle(words)
    sizes = {word.lemma: sum(counts.get(form, 0) for form in word.forms) for word in words}
    half = list(DRAWS).index(draw)
    targets = [word for word in words if zlib.crc32(word.lemma.encode()) % 2 == half]
    targets = [word for word in targets if sizes[word.lemma] in TARGET_LINES]
    truth = {}
    rows = []
    sentences = []

    def plant_one(share, start, related):
        part = float(share.rstrip("%")) / 100
        odds = part / (1 - part)
        date = documents[len(documents) * int(start.rstrip("%")) // 100]["date"]
        within = f"{date}..{documents[-1]['date']}"
        wanted = related.replace("reencoded", "unrelated")
        for target in list(targets):
            least, most = (each * odds * sizes[target.lemma] for each in DONOR_SURPLUS)
            sized = (word for word in words if least <= sizes[word.lemma] <= most)
            donor = next((word for word in sized if relatedness(target, word) == wanted), None)
            if not donor:
                continue
            targets.remove(target)
            own = view.usages(target.lemma, within=within)
            is_name = sum(written(line).istitle() for line in own) > own.total / 2
            forms = dict(zip(donor.forms, target.forms, strict=True))
            lines = view.usages(donor.lemma, within=within)
            lines = [line for line in lines if forms.get(written(line)) in own.forms]
            lines = thinned(lines, odds * own.total, rng)
            if len(lines) >= FEWEST_PLANTED and not is_name:
                words.remove(donor)
                for line in lines:
                    rows.append(row := rewritten(line, forms[written(line)]))
                    encoded = row if related == "reencoded" else asdict(line)
                    sentences.append(marked(encoded))
                sense = {"share": share, "start": start, "donor": related, "date": date}
                sense |= {"from": donor.lemma, "lines": len(lines), "other lines": own.total}
                truth[own.word] = sense | {"documents": len({line.document for line in lines})}
                return

    # Sisters are scarce, so they choose first.
    cells = list(itertools.product(*LEVELS.values())) * WORDS_OF_A_CELL
    for cell in sorted(cells, key=lambda cell: cell[-1] != "sisters"):
        plant_one(*cell)
    for row, vector in zip(rows, opened.encode(sentences), strict=True):
        row["vector"] = vector.tolist()
    write(options, "index", store, rows)
    (folder / "truth.json").write_text(json.dumps(truth, indent=1), "utf-8")


def written(line):
    return line.text[line.start : line.end]


def thinned(lines, wanted, rng):
    """Return whole documents' lines, within a tenth of the number wanted, or else none."""
    by_document = defaultdict(list)
    for line in lines:
        by_document[line.document].append(line)
    chosen = []
    for own in rng.sample(list(by_document.values()), len(by_document)):
        if len(chosen) < wanted and len(chosen) + len(own) <= 1.1 * wanted:
            chosen += own
    return chosen if len(chosen) >= 0.9 * wanted else []


def rewritten(line, form):
    """Return a line as a row of a usage table, in its own document but with another word."""
    article = r"\1n " if form[0] in "aeiou" else r"\1 "
    before = re.sub(r"\b([Aa])n? $", article, line.text[: line.start])
    return {
        "id": f"planted-{line.id}",
        "word": form,
        "text": before + form + line.text[line.end :],
        "start": len(before),
        "end": len(before) + len(form),
        "date": line.date,
        "document": line.document,
        "author": line.metadata.get("author"),
    }


def planted_rows(options):
    """A sense is found if its word has a gained sense whose example is a planted line."""
    for draw in options.draws:
        folder = kept(options, f"planted-{draw}", partial(plant, options, draw))
        truth = json.loads((folder / "truth.json").read_text("utf-8"))
        for version, result in discoveries(options, folder / "store"):
            dates = {
                row["word"]: sense["when"]
                for row in result["rows"]
                for sense in reversed(row["gained"])
                if sense["example"]["id"].startswith("planted")
            }
            found = dates.keys() & truth.keys()
            row = {"draw": draw, "version": version, "found": f"{len(found)} of {len(truth)}"}
            for factor, levels in LEVELS.items():
                parts = [{word for word in truth if truth[word][factor] == each} for each in levels]
                recalls = (f"{len(found & part) / len(part):.0%}" for part in parts)
                row[f"{factor} {', '.join(levels)}"] = ", ".join(recalls)
            errors = [int(dates[word][:4]) - truth[word]["date"] for word in found if dates[word]]
            reported = {each["word"] for each in result["rows"]}
            yield row | {
                "median years off": statistics.median(map(abs, errors)) if errors else "",
                "targets with another sense": len((reported & truth.keys()) - found),
                "controls reported": len(reported - truth.keys()),
                "words tested": result["tested"],
            }
