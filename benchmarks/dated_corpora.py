"""The corpora of `discovery.py`: their stores, and copies of those with other dates."""

import csv
import json
import os
import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import polyseme

SMALL_AND_FAST = ("--small", "--model", "polyseme:fast")
SAMPLED = ("--top", 2000, "--sample", 40, "--strata", 10)
NOVELS = "eltec_eng/level1"


def catalogue(options, corpus):
    """Return the file, date and author of each of the `novels` or the `addresses`."""
    if corpus == "addresses":
        names = sorted(path.name for path in (options.data / "sotu").glob("*.txt"))
        return [{"file": name, "date": int(name[:4]), "author": name[5:-4]} for name in names]
    with (options.data / "eltec_eng" / "ELTeC-eng_metadata.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        {"file": name, "date": int(row["reference-year"]), "author": row["author-name"]}
        for row in rows
        if (options.data / NOVELS / (name := row["filename"] + ".xml")).exists()
    ]


def dealt(documents, rng, *, by_author):
    """Deal the same dates at random. `by_author` keeps an author's works together, and named."""
    unit = "author" if by_author else "file"
    turns = {document[unit]: rng.random() for document in documents}
    in_turn = sorted(documents, key=lambda document: (turns[document[unit]], document["date"]))
    dates = sorted(document["date"] for document in documents)
    return [
        {"file": document["file"], "date": date, unit: document[unit]}
        for document, date in zip(in_turn, dates, strict=True)
    ]


def marked(line):
    """Put a line's target in square brackets, and nothing else."""
    text = re.sub(r"[][]", " ", line["text"])
    start, end = line["start"], line["end"]
    return f"{text[:start]}[{text[start:end]}]{text[end:]}"


def write(options, command, store, rows):
    """Give a store a table. The first version does all writing, so that the later can read it."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.jsonl")
        table.write_text("\n".join(map(json.dumps, rows)), "utf-8")
        polyseme(command, store, table, source=options.sources[0])


def kept(options, name, make):
    """Return a path among the stores. `make` fills it the first time, under another name."""
    path = options.stores / name
    if not path.exists():
        options.stores.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=options.stores) as folder:
            make(Path(folder, name))
            Path(folder, name).rename(path)
    return path


def store_of(options, corpus):
    """Return the store of the `novels`, the `addresses` or a sample of the UN `debates`."""

    def make(path):
        inputs = {"novels": NOVELS, "addresses": "sotu", "debates": "un_debates/TXT"}
        flags = [*SMALL_AND_FAST, *(SAMPLED if corpus == "debates" else ())]
        polyseme("index", path, options.data / inputs[corpus], *flags, source=options.sources[0])
        if corpus == "novels":
            write(options, "annotate", path, catalogue(options, corpus))

    return kept(options, corpus, make)


def link(store, path):
    """Copy a store without its cache. Its files are never changed, so hard links will do."""
    unshared = shutil.ignore_patterns("cache", "write.lock")
    shutil.copytree(store, path, copy_function=os.link, ignore=unshared)


@contextmanager
def copy_of(options, store, documents=None):
    """Yield a passing copy of a store, with these documents' dates if any are given."""
    with tempfile.TemporaryDirectory(dir=options.stores) as folder:
        copy = Path(folder, "store")
        link(store, copy)
        if documents:
            write(options, "annotate", copy, documents)
        yield copy


def discoveries(options, store):
    """Yield each version's name, and what it discovers with no options in a copy of the store."""
    for source in options.sources:
        with copy_of(options, store) as copy:
            yield source.parent.name, polyseme("discover", copy, source=source)
