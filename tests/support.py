"""Small corpora and helpers. The sentences are model-written and model-labelled."""

import hashlib
import io
import itertools
import json
import shlex
import shutil
from contextlib import contextmanager

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from polyseme import Store
from polyseme.cli import main
from polyseme.readers.records import Dialect, SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import find_sources
from polyseme.store.annotations import set_tags
from polyseme.store.tables import TAG_FIELDS, TAGS
from polyseme.store.writer import writing

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

FRAMES = {
    ("bank", "river"): "We walked along the muddy [bank] of the river {}.",
    ("bank", "money"): "The [bank] refused to lend us any money {}.",
    ("plane", "geometry"): "The two lines meet in one [plane] at a right angle {}.",
    ("plane", "aircraft"): "The pilot landed the [plane] at the airport {}.",
    ("mouse", "animal"): "Our cat caught a grey [mouse] in the barn {}.",
    ("mouse", "device"): "Click the left [mouse] button to open the file {}.",
    ("bread", "food"): "She baked a loaf of [bread] for supper {}.",
}
DEFINITIONS = {
    "river": "the sloping ground at the edge of a stream",
    "money": "a firm that keeps and lends money",
    "geometry": "a flat surface without limits, in mathematics",
    "aircraft": "a flying machine with wings and engines",
    "animal": "a small rodent with a long tail",
    "device": "a device for pointing at things on a computer screen",
    "food": "food that is baked from flour and water",
}
ENDINGS = [
    "last night",
    "on Monday",
    "after the storm",
    "as we had feared",
    "once again",
    "before the war",
    "in early spring",
    "without a word",
    "at dawn",
    "that very day",
    "in the end",
    "for the first time",
]
# How many of a sense's twelve sentences fall in the earlier period.
EARLY = {"river": 6, "money": 6, "geometry": 12, "aircraft": 0, "animal": 9, "device": 3, "food": 6}


def usage(marked, **fields):
    """Return the row of a usage file for a sentence whose target is in [brackets]."""
    start = marked.index("[")
    end = marked.index("]") - 1
    text = marked.replace("[", "", 1).replace("]", "", 1)
    return {"text": text, "start": start, "end": end, **fields}


def corpus():
    """Return a row for each sense's frame with each ending."""
    rows = []
    for (word, sense), frame in FRAMES.items():
        for n, ending in enumerate(ENDINGS):
            is_early = n < EARLY[sense]
            first_year = 1850 if is_early else 1950
            row = usage(
                frame.format(ending),
                id=f"{sense}-{n}",
                word=word,
                pos="NOUN",
                sense=sense,
                date=str(first_year + n),
                grouping="old" if is_early else "new",
                document=f"book {n}",
            )
            rows.append(row)
    return rows


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_dictionary(path):
    lines = [f'{word},{sense},"{DEFINITIONS[sense]}"\n' for word, sense in FRAMES]
    path.write_text("".join(["word,sense,definition\n", *lines]))
    return path


def write_raganato(folder, name, instances):
    """Write XML and keys for `instances`: (marked sentence, lemma, part of speech, keys)."""
    sentences = []
    keys = []
    for n, (marked, lemma, pos, gold) in enumerate(instances):
        left, target, right = marked.replace("]", "[").split("[")
        tokens = [
            *(f"<wf>{token}</wf>" for token in left.split()),
            f'<instance id="d0.s{n}.t0" lemma="{lemma}" pos="{pos}">{target}</instance>',
            *(f"<wf>{token}</wf>" for token in right.split()),
        ]
        sentences.append(f'<sentence id="d0.s{n}">{"".join(tokens)}</sentence>')
        keys.append(f"d0.s{n}.t0 {gold}\n")
    path = folder / f"{name}.data.xml"
    path.write_text(f'<corpus><text id="d0">{"".join(sentences)}</text></corpus>')
    (folder / f"{name}.gold.key.txt").write_text("".join(keys))
    return path


def run(line):
    """Run a command line in this process."""
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def printed(line):
    """Run a command with --json, and return the one value that it prints."""
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def exported(store, view="full"):
    """Return a view's usages as dictionaries, and its vectors."""
    path = store.path.with_name(f"{store.path.name}.{view}.parquet")
    store.view(view).export(path)
    rows = pq.read_table(path).to_pylist()
    return rows, np.array([row.pop("vector") for row in rows])


def tag_by_id(store, tags):
    """Give usages, named by id, each a tuple of tag, headword, definition, fit and confidence."""
    with writing(store.path) as writer:
        snapshot = writer.snapshot()
        ids = snapshot.table(np.arange(len(snapshot)), ["id"])["id"].to_pylist()
        rows = np.array([ids.index(name) for name in tags], np.int64)
        records = [dict(zip(TAG_FIELDS, fields, strict=True)) for fields in tags.values()]
        set_tags(writer, rows, pa.Table.from_pylist(records, TAGS))


def tags_by_id(store):
    """Return a store's tags as `tag_by_id` takes them."""
    snapshot = store._handle.snapshot()
    table = snapshot.table(np.arange(len(snapshot)), ["id", *TAG_FIELDS])
    rows = zip(*table.to_pydict().values(), strict=True)
    return {name: tuple(fields) for name, *fields in rows if fields != [None] * 5}


def files_of(folder):
    """Return a digest of each file in a store, to show that nothing has changed."""
    return {
        path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "write.lock"
        if not (path.match("cache/lemmas-*") or path.match("cache/words-*"))
    }


def pairs(step=1):
    """Return pairs of usages of one word, as (first, second, whether the senses are the same)."""
    rows = corpus()
    found = [(a, b) for a, b in itertools.combinations(rows, 2) if a["word"] == b["word"]]
    return [(a, b, a["sense"] == b["sense"]) for a, b in found][step::7]


def write_xlwic(path, labelled_pairs):
    lines = []
    for first, second, same in labelled_pairs:
        offsets = [first["start"], first["end"], second["start"], second["end"]]
        cells = [first["word"], "N", *offsets, first["text"], second["text"], int(same)]
        lines.append("\t".join(map(str, cells)) + "\n")
    path.write_text("".join(lines))
    return path


def synthetic_store(folder, files=1, rows=300, axes=16, seed=0, *, column=None):
    """Make a store of clustered vectors that need no model, with one segment for each file.

    A `column` of metadata holds the number of each vector's cluster.
    """
    store = Store.create(folder / "synthetic", model="none", exist_ok=True, progress=False)
    centres = np.random.default_rng(0).normal(size=(40, axes))
    for number in range(seed, seed + files):
        rng = np.random.default_rng(number + 1)
        senses = rng.integers(40, size=rows)
        years = rng.integers(1800, 2000, size=rows)
        vectors = centres[senses] + 0.4 * rng.normal(size=(rows, axes))
        usages = [
            usage(
                f"Line {number}.{n} has [w{sense // 2}].",
                id=f"{number}.{n}",
                sense=str(sense),
                date=str(year),
                grouping="ab"[n % 2],
                vector=vector.tolist(),
                **({column: str(sense)} if column else {}),
            )
            for n, (sense, year, vector) in enumerate(zip(senses, years, vectors, strict=True))
        ]
        path = write_jsonl(folder / f"{number}.jsonl", usages)
        store.index(path, corpus=f"corpus{number % 2}")
    return store


def separation(*strata):
    """The statistic of a test of change, term by term. A stratum is two lists of documents."""
    total = variance = least = 0
    for before, after in strata:
        weights = np.array([len(own) / (0.7 + 0.3 * len(own)) for own in [*before, *after]])
        means = np.array([np.mean(own, axis=0, dtype=float) for own in [*before, *after]])
        residuals = weights[:, None] * (means - np.average(means, axis=0, weights=weights))
        first, second = np.split(residuals, [len(before)])
        share = weights[: len(before)].sum() / weights.sum()
        total += first.sum(axis=0)
        variance += (((1 - share) * first) ** 2).sum() + ((share * second) ** 2).sum()
        least += share * (1 - share) * (residuals**2).sum() / 2
    return (total**2).sum() / max(variance, least)


def vector_store(folder, rows, name="vectors", **options):
    """Make a store without a model. Each row has a `word`, a `vector` and any other fields."""
    usages = []
    for n, row in enumerate(rows):
        fields = dict(row, vector=list(map(float, row["vector"])))
        marked = fields.pop("marked", f"Line {n} has [{row['word']}].")
        usages.append(usage(marked, **fields))
    store = Store.create(folder / name, model="none", progress=False, **options)
    store.index(write_jsonl(folder / f"{name}.jsonl", usages))
    return store


@contextmanager
def browser_page(width=1400):
    """Open a page in real Chromium, with a list of the addresses that it asks for."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests = []
        errors = []
        page.on("request", lambda request: requests.append(request.url))
        # Playwright 1.49 sets an attribute on its listener, which `errors.append` can't take.
        page.on("pageerror", lambda error: errors.append(error))
        page.set_viewport_size({"width": width, "height": 800})
        yield page, requests
        assert not errors


def read_usages(path, skips=None, **dialect):
    """Return the usages in a file or a folder, without a store."""
    selection = Selection(dialect=Dialect(**dialect))
    skips = skips or SkipTally()
    return [usage for source in find_sources([path]) for usage in selection.usages(source, skips)]


def read_records(path, **dialect):
    """Return the records and skips of a file or a folder, as its reader yields them."""
    return [item for source in find_sources([path]) for item in source.read(Dialect(**dialect))]


def workbook(*sheets):
    """Return the bytes of a workbook with these sheets, each a list of rows."""
    book = openpyxl.Workbook()
    content = io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"sheet{number}", number)
        for row in rows:
            sheet.append(list(row))
    book.save(content)
    return content.getvalue()


def contents(store):
    """Return every view's usages and vectors, whatever their order in the store."""
    found = {}
    for view in store.info().views:
        if not view.method.startswith("swt"):
            rows, vectors = exported(store, view.name)
            pairs = zip(rows, vectors.tolist(), strict=True)
            found[view.name] = {(row["corpus"], row["id"]): (row, vector) for row, vector in pairs}
            assert len(found[view.name]) == len(rows)
    return found
