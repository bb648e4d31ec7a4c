"""Wiktionary's dated senses, as far as a corpus attests them, and how many `discover` finds.

A word's lines are tagged with all of its definitions. So attestation is model-labelled, by the
vectors that `discover` uses too. It is a weak rule: of 20 senses that it attests in the novels, 6
were right in most of four lines (model-labelled). The counts compare versions, but are no recall.
"""

import json
import re
from functools import partial

from dated_corpora import discoveries, kept, link, marked, store_of

from polyseme import Store

SPANS = {"novels": (1840, 1920), "addresses": (1790, 2021), "debates": (1946, 2024)}
YEARS_AHEAD = 30  # of the corpus, in which a sense may have started
WORD_LINES = range(50, 10_000)
FEWEST_LINES = 10  # that attest a sense
FEWEST_DOCUMENTS = 5
LEAST_RISE = 3  # of its share, from the first third of the years to the last
# Such senses are seldom in these corpora, and mostly attract the lines of others.
MARGINAL = re.compile(r"\([^)]*(slang|dialect|obsolete|archaic|rare)")


def first_year(date):
    """Read a date such as "from 1850s" or "from late 19th c.", which is taken at its middle."""
    found = re.search(r"(\d{4})|(?:(earl|late)\w*\W)?(\d\d?)(?:<sup>)?(?:th|st)", date.lower())
    if not found:
        return 0
    year, part, century = found.groups()
    return int(year) if year else int(century) * 100 - {"earl": 83, None: 50, "late": 17}[part]


def definitions(options, words):
    for path in sorted((options.data / "wiktionary" / "api").glob("*/*.json")):
        entries = json.loads(path.read_text("utf-8"))
        for word in sorted(entries.keys() & words):
            parts = [
                part for each in entries[word]["etymologies"] for part in each["partsOfSpeech"]
            ]
            senses = [sense for part in parts for sense in part["senses"] if sense["sense"]]
            for number, sense in enumerate(senses):
                row = {"word": word, "sense": f"{word}-{number}", "definition": sense["sense"]}
                yield (
                    row | {"example": next(iter(sense["examples"]), "")},
                    first_year(sense["date"]),
                )


def attest(options, corpus, folder):
    """Make a tagged `store`, and list the dated senses of its frequent words in `senses.json`."""
    first, last = SPANS[corpus]
    third = (last - first) // 3
    link(store_of(options, corpus), folder / "store")
    store = Store.open(folder / "store")
    view = store.view()
    senses = list(definitions(options, {w.word for w in view.words() if w.count in WORD_LINES}))
    dated = [row | {"year": year} for row, year in senses if first - YEARS_AHEAD <= year < last]
    words = sorted({row["word"] for row in dated})
    store.tag(words, dictionary=[row for row, _ in senses if row["word"] in words])

    for word in words:
        lines = view.usages(word, encoded=True)
        early = [line.tag for line in lines if int(line.date[:4]) <= first + third]
        late = [line.tag for line in lines if int(line.date[:4]) >= last - third]
        for row in (row for row in dated if row["word"] == word):
            own = [line.document for line in lines if line.tag == row["sense"]]
            # A half is added, so that a few early lines without the sense show no rise.
            before = (early.count(row["sense"]) + 0.5) / (len(early) + 0.5)
            after = late.count(row["sense"]) / (len(late) + 0.5)
            row["attested"] = len(own) >= FEWEST_LINES and len(set(own)) >= FEWEST_DOCUMENTS
            row["rising"] = row["attested"] and after >= LEAST_RISE * before
    (folder / "senses.json").write_text(json.dumps(dated, indent=1), "utf-8")


def tag_of(view, word, line):
    """Return the tag of the nearest tagged line, which is the line itself unless it is a sample."""
    return view.usages(word, near=marked(line), limit=1)[0].tag


def dated_rows(options):
    """A sense is found if the example of a gained sense has its tag."""
    for corpus in options.corpora:
        folder = kept(options, f"wiktionary-{corpus}", partial(attest, options, corpus))
        senses = json.loads((folder / "senses.json").read_text("utf-8"))
        senses = [sense for sense in senses if not MARGINAL.match(sense["definition"])]
        words = {sense["word"] for sense in senses if sense["attested"]}
        view = Store.open(folder / "store", progress=False).view()
        for version, result in discoveries(options, store_of(options, corpus)):
            gained = {
                tag_of(view, row["word"], sense["example"])
                for row in result["rows"]
                for sense in row["gained"]
                if row["word"] in words
            }
            row = {"corpus": corpus, "version": version, "rows": len(result["rows"])}
            row["dated senses"] = len(senses)
            for kind in ("attested", "rising"):
                own = {sense["sense"] for sense in senses if sense[kind]}
                row[f"found of the {kind}"] = f"{len(own & gained)} of {len(own)}"
            yield row
