"""Random histories of a folder and its store, against a plain model of both.

For more of them, set POLYSEME_SEEDS to a range such as `100:400`.
"""

import copy
import errno
import gzip
import itertools
import json
import os
import random
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from archives import Document, labels_set_aside, lines_of, mended, sentence, vector_of
from support import exported

from polyseme import PolysemeError
from polyseme.errors import InputError, NotFoundError
from polyseme.indexer import drafts

SEEDS = range(*map(int, os.environ.get("POLYSEME_SEEDS", "0:8").split(":")))
STEPS = 10


@dataclass(eq=False)
class File:
    """A text file with one document, or a table with several."""

    stem: str
    documents: list[Document]
    is_table: bool
    has_names: bool
    subfolder: str = ""
    is_packed: bool = False

    def write(self, folder):
        if self.is_table:
            name = f"{self.stem}.jsonl"
            rows = (
                {"date": own.date, "text": " ".join(own.sentences)}
                | ({"document": own.name} if self.has_names else {})
                for own in self.documents
            )
            content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        else:
            (document,) = self.documents
            name = f"{document.date}_{self.stem}.txt"
            content = " ".join(document.sentences).encode()
        path = folder / self.subfolder / (name + ".gz" * self.is_packed)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(content, mtime=0) if self.is_packed else content)


class History:
    """The files, the store, and what the store should hold. A sentence stands for its `bank`."""

    def __init__(self, seed, store, checksums, monkeypatch):
        self.rng = random.Random(seed)
        self.store = store
        self.checksums = checksums
        self.monkeypatch = monkeypatch
        self.names = ("".join(letters) for letters in itertools.product("abcdefgh", repeat=3))
        self.folder = Path("in")
        self.tables_have_names = seed % 4 < 2
        self.files = []
        self.stored = {}  # documents, by name
        self.homes = {}  # the file that each was last read from
        self.given_dates = {}
        self.ids = {}
        self.labels = {}
        self.set_aside = {}  # the name of the document of each label that was
        self.encoded = set()
        self.labelled_alone = set()  # sentences in which only `bank` has a vector

    def new_document(self):
        sentences = [sentence(self.rng) for _ in range(6)]
        return Document(next(self.names), str(self.rng.randrange(1800, 1900)), sentences)

    def any_document(self):
        return self.rng.choice([own for file in self.files for own in file.documents])

    def add_file(self):
        is_table = self.rng.random() < 0.5
        has_names = not is_table or self.tables_have_names
        documents = [self.new_document() for _ in range(5 if is_table else 1)]
        self.files.append(File(next(self.names), documents, is_table, has_names))

    def add_row(self):
        if tables := [file for file in self.files if file.is_table]:
            rows = self.rng.choice(tables).documents
            rows.insert(self.rng.randrange(len(rows)), self.new_document())

    def drop_row(self):
        if tables := [file for file in self.files if len(file.documents) >= 5]:
            rows = self.rng.choice(tables).documents
            rows.remove(self.rng.choice(rows))

    def pass_row_on(self):
        tables = [file.documents for file in self.files if len(file.documents) >= 4]
        if len(tables) > 1:
            giver, taker = self.rng.sample(tables, 2)
            taker.append(giver.pop(0))

    def mend_sentence(self):
        sentences = self.any_document().sentences
        place = self.rng.randrange(len(sentences))
        sentences[place] = mended(sentences[place])

    def insert_sentence(self):
        sentences = self.any_document().sentences
        sentences.insert(self.rng.randrange(len(sentences)), sentence(self.rng))

    def cut_sentence(self):
        sentences = self.any_document().sentences
        if len(sentences) >= 6:
            sentences.remove(self.rng.choice(sentences))

    def undo_mending(self):
        for file in self.files:
            for own in file.documents:
                own.sentences[:] = (text.replace(" too.", ".") for text in own.sentences)

    def correct_date(self):
        document = self.any_document()
        document.date = str(int(document.date) + 1)

    def move_file(self):
        self.rng.choice(self.files).subfolder = next(self.names)

    def rename_file(self):
        self.rng.choice(self.files).stem = next(self.names)

    def pack_file(self):
        self.rng.choice(self.files).is_packed ^= True

    def delete_file(self):
        if len(self.files) > 2:
            self.files.remove(self.rng.choice(self.files))

    def change_files(self):
        changes = (
            *(self.add_file, self.add_row, self.drop_row, self.pass_row_on, self.correct_date),
            *(self.mend_sentence, self.undo_mending, self.insert_sentence, self.cut_sentence),
            *(self.move_file, self.rename_file, self.pack_file, self.delete_file),
        )
        for change in self.rng.sample(changes, self.rng.randint(1, 3)):
            print("   ", change.__name__)
            change()
        self.index()

    def move_folder(self):
        self.folder = self.folder.rename(next(self.names))
        self.index(sync=False)

    def index(self, sync=None):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for file in self.files:
            file.write(self.folder)
        if sync is None:
            sync = self.rng.random() < 0.5
        options = {"sync": sync, "text_only": self.rng.random() < 0.4}
        print("    index", options, sorted(map(str, self.folder.rglob("*.*"))))

        read = {own.name: copy.deepcopy(own) for file in self.files for own in file.documents}
        left = {name for name in self.stored if name not in read}
        dropped = {name for name in left if self.homes[name] in self.files}
        if replace := bool(dropped) or any(map(self.is_changed, read.values())):
            with pytest.raises(InputError, match="Changed since"):
                self.store.index(self.folder, **options)
        self.run(lambda: self.store.index(self.folder, replace=replace, **options))

        owners = self.sentences()
        for name in left if sync else dropped:
            del self.stored[name]
        self.stored |= read
        self.homes |= {own.name: file for file in self.files for own in file.documents}
        for text in self.labels.keys() - self.sentences().keys():
            self.set_aside[text, self.labels[text]] = owners[text].name
        self.forget_what_has_gone()
        if not options["text_only"]:
            wanted = {text for document in read.values() for text in document.sentences}
            assert self.checksums.take() == wanted - self.encoded
            self.encoded |= wanted

    def is_changed(self, document):
        old = self.stored.get(document.name, document)
        is_redated = old.date != document.date and document.name not in self.given_dates
        return is_redated or old.sentences != document.sentences

    def label(self):
        texts = self.rng.sample(sorted(self.sentences()), 5)
        senses = {text: self.rng.choice(["shore", "firm"]) for text in texts}
        self.run(lambda: self.store.label({self.ids[text]: senses[text] for text in texts}))
        self.labels |= senses
        self.labelled_alone.update(texts)
        assert self.checksums.take() <= set(texts) - self.encoded

    def annotate(self):
        for name, title in self.some_titles(2):
            self.given_dates[name] = str(self.rng.randrange(1600, 1700))
            Path("dates.csv").write_text(f"document,date\n{title},{self.given_dates[name]}\n")
            self.run(lambda: self.store.annotate("dates.csv"))

    def remove(self):
        def remove_unless_gone(title):
            with suppress(NotFoundError):
                self.store.remove(f"document={title}")

        for name, title in self.some_titles(1) if len(self.stored) > 2 else ():
            self.run(partial(remove_unless_gone, title))
            del self.stored[name]
            self.set_aside = {label: own for label, own in self.set_aside.items() if own != name}
            self.forget_what_has_gone()

    def compact(self):
        self.run(self.store.compact)

    def some_titles(self, count):
        """Return the names of some documents, here and in the store."""
        owners = self.sentences()
        titles = {
            owners[own.text].name: own.document for own in lines_of(self.store) if own.document
        }
        return self.rng.sample(sorted(titles.items()), min(count, len(titles)))

    def run(self, command):
        """Run a command, now and then after an attempt that a power cut has ended."""
        if self.rng.random() < 0.3:
            writes_left = itertools.count(self.rng.randrange(40), -1)

            def write_or_fail(descriptor):
                if next(writes_left) <= 0:
                    raise OSError(errno.EIO, "The power is cut")

            with self.monkeypatch.context() as patch:
                patch.setattr("os.fsync", write_or_fail)
                try:
                    command()
                except PolysemeError as error:
                    assert "The power is cut" in str(error)
            assert self.store.verify().ok
        command()

    def sentences(self):
        return {text: document for document in self.stored.values() for text in document.sentences}

    def forget_what_has_gone(self):
        texts = self.sentences()
        self.ids = {text: self.ids[text] for text in self.ids if text in texts}
        self.labels = {text: self.labels[text] for text in self.labels if text in texts}
        self.given_dates = {n: date for n, date in self.given_dates.items() if n in self.stored}
        self.encoded &= texts.keys()
        self.labelled_alone &= texts.keys()

    def check(self):
        assert not self.checksums.take()
        expected = []
        for text, document in self.sentences().items():
            place = document.sentences.index(text)
            before = tuple(document.sentences[max(0, place - 1) : place])
            after = tuple(document.sentences[place + 1 : place + 2])
            date = self.given_dates.get(document.name, document.date)
            expected.append((text, date, self.labels.get(text), before, after))
        lines = lines_of(self.store, context=1)
        found = [(line.text, line.date, line.sense, line.before, line.after) for line in lines]
        assert sorted(found) == sorted(expected)

        ids = {line.text: line.id for line in lines}
        assert self.ids.items() <= ids.items()
        assert len(set(ids.values())) == len(lines)
        named = [name for name in self.stored if self.homes[name].has_names]
        assert len({line.document for line in lines} - {None}) == len(named)
        self.ids = ids
        assert labels_set_aside(self.store) == self.set_aside.keys()

        counts = Counter(word for text in ids for word in text.lower().rstrip(".").split())
        words = self.store.view().words()
        assert ({row.word: row.count for row in words}, words.tokens) == (counts, counts.total())

        if self.encoded or self.labelled_alone:
            rows, vectors = exported(self.store)
            assert vectors.tolist() == [vector_of(row["text"], row["start"]) for row in rows]
            sizes = {text: len(text.split()) for text in self.encoded}
            assert Counter(row["text"] for row in rows) == (
                dict.fromkeys(self.labelled_alone, 1) | sizes
            )
            dates = {line.text: line.date for line in lines}
            assert all(row["date"] == dates[row["text"]] for row in rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_store_follows_its_model(archive, checksums, monkeypatch, seed):
    if seed % 2:  # so that documents span volumes
        monkeypatch.setattr(drafts, "VOLUME_BYTES", 900)
    history = History(seed, archive, checksums, monkeypatch)
    for _ in range(4):
        history.add_file()
    history.index()
    history.check()
    steps = [history.label, history.annotate, history.remove, history.compact, history.move_folder]
    for step in history.rng.choices([history.change_files, *steps], [9, 3, 2, 1, 1, 1], k=STEPS):
        print(step.__name__)
        step()
        history.check()
