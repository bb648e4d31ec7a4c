"""The documents of a job's input, beside the stored ones that could be the same."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.files import File, Files, Standing
from polyseme.store.tables import (
    coded_column,
    concatenated,
    distinct_rows,
    hashed,
    places_in,
    with_columns,
)
from polyseme.store.text import Text, may_hold
from polyseme.store.volumes import GIVEN, PASSAGES, OpenVolume, Origin, as_shown, field_names
from polyseme.text.words import tokens
from polyseme.types import Digests, Mask, Rows

_FEW_WORDS = 20  # a text of more is compared by its pairs of words, which chance seldom repeats


@dataclass(eq=False, slots=True, kw_only=True)
class Document:
    """A document, or a table's row with one usage.

    Attributes:
        name: What its data calls it: a document's name, or a row's id.
        title: What its lines are shown under.
        is_whole_file: Whether it has only its file's name.
        digest: Of its text, unless some is missing.
        own: A digest of what its file says of it: dates, metadata, words, senses and vectors.
        shown: The same for its dates and metadata, as tables have corrected them.
        marks: The same for its words, senses and vectors, if they are known.
        has_row: Whether a metadata table describes it.
        passage: The first of its passages.
    """

    number: int
    is_new: bool
    file: File
    corpus: str
    name: str | None
    title: str
    is_whole_file: bool
    is_listed: bool
    digest: int | None
    own: int
    shown: int
    marks: int | None
    has_row: bool
    size: int
    passage: int

    def __str__(self) -> str:
        return f"{self.name} in {self.file}" if self.name else str(self.file)


class Comparison:
    """A job's drafts, and the stored volumes that have something in common with them.

    Attributes:
        text: Those volumes, and then the drafts.
        stored_volumes: How many are stored ones.
        passages: All of theirs, as they are stored.
        numbers: The document of each passage.
        is_new: Whether each passage is in a draft.
        files: The file of each passage, as a place in `file_list`.
        sentence_numbers: The document of each sentence.
        old: The stored documents that may be affected.
        new: The new ones that may affect any other. All the rest are simply added.
    """

    def __init__(self, stored: Text, drafts: Sequence[OpenVolume], files: Files) -> None:
        fresh = Text(stored.manifest, drafts)
        near = _near(stored, fresh, files)
        self.text = Text(stored.manifest, [*near, *drafts])
        self.stored_volumes = len(near)
        tables = [volume.passages() for volume in self.text.volumes]
        self.passages = concatenated([PASSAGES.empty_table(), *tables]).combine_chunks()
        self.numbers: Rows = self.passages["number"].to_numpy()
        self.is_new = np.arange(len(self.numbers)) >= self.text.first_passages[len(near)]
        self.sentence_numbers = self.numbers[self.text.sentences(["passage"])["passage"].to_numpy()]

        origins = coded_column(self.passages["origin"])
        self.file_list = [*files.inputs]
        self.file_list += (files.stored[Origin.parse(o)] for o in origins.dictionary.to_pylist())
        of_stored = len(files.inputs) + origins.indices.fill_null(0).to_numpy()
        inputs = with_columns(self.passages, ["input"])["input"].cast(pa.int64()).fill_null(0)
        self.files: Rows = np.where(self.is_new, inputs.to_numpy(), of_stored)
        self._by_key = {file.source.key: file for file in files.inputs if file.source}
        self._texts: dict[Document, list[str]] = {}

        documents = self._documents(self._contested())
        self.old = [document for document in documents if not document.is_new]
        self.new = [document for document in documents if document.is_new]

    def passages_of(self, documents: Iterable[Document]) -> Mask:
        """Mark the passages of some documents."""
        return np.isin(self.numbers, [document.number for document in documents])

    def sentences_of(self, documents: Iterable[Document]) -> Rows:
        """Return the sentences of some documents."""
        numbers = [document.number for document in documents]
        return np.flatnonzero(np.isin(self.sentence_numbers, numbers))

    def read_texts(self, documents: Collection[Document]) -> None:
        """Read the sentences of many documents at once, for `texts_of`."""
        wanted = {own.number: own for own in documents if own not in self._texts}
        self._texts |= {document: [] for document in wanted.values()}
        rows = self.sentences_of(wanted.values())
        texts = self.text.texts_of(rows).to_pylist()
        for number, text in zip(self.sentence_numbers[rows].tolist(), texts, strict=True):
            self._texts[wanted[number]].append(text)

    def share_kept(self, old: Iterable[Document], new: Iterable[Document]) -> float:
        """Return how much of some documents' text is still in others. All must have been read."""
        before, after = (
            Counter(text for document in side for text in self._texts[document])
            for side in (old, new)
        )
        lost = list((before - after).elements())
        if not lost:
            return 1
        lost_words, added_words = map(self._words, (lost, (after - before).elements()))
        lost_pieces, added_pieces = (
            Counter(pairwise(words) if len(lost_words) > _FEW_WORDS else words)
            for words in (lost_words, added_words)
        )
        reworded = (lost_pieces & added_pieces).total() / max(1, lost_pieces.total())
        return 1 - (1 - reworded) * sum(map(len, lost)) / sum(map(len, before.elements()))

    def _words(self, texts: Iterable[str]) -> list[str]:
        language = self.text.manifest.language
        return [text[a:b].lower() for text in texts for a, b in tokens(text, language)]

    def _contested(self) -> Mask:
        """Mark the passages of the documents that are not plainly new, or plainly untouched."""
        passages = self.passages
        stored_files = {self.file_list[place] for place in np.unique(self.files[~self.is_new])}
        is_open = [file.is_open and file in stored_files for file in self.file_list]
        is_contested = np.array(is_open, np.bool_)[self.files]
        sources = pc.unique(passages["source"].filter(~self.is_new))
        is_contested |= np.asarray(pc.is_in(passages["source"], sources)) & self.is_new
        new_sources = pc.unique(passages["source"].filter(self.is_new))
        is_contested |= np.asarray(pc.is_in(passages["source"], new_sources)) & ~self.is_new

        numbers, owners = np.unique(self.numbers, return_inverse=True)
        digests = _sums(passages["digest"].fill_null(0).to_numpy(), owners)[owners]
        names = coded_column(_names(passages)).indices.fill_null(-1).to_numpy()
        is_contested |= _is_shared(digests, owners) | (_is_shared(names, owners) & (names >= 0))

        of_sentences = self.text.sentences(["digest", "passage"])
        digests, passage = (column.to_numpy() for column in of_sentences.columns)
        is_new = self.is_new[passage]
        for ours, theirs in ((is_new, ~is_new), (~is_new, is_new)):
            is_contested[passage[ours][places_in(digests[ours], digests[theirs]) >= 0]] = True
        return np.asarray((np.bincount(owners, is_contested, len(numbers)) > 0)[owners])

    def _documents(self, is_wanted: Mask) -> list[Document]:
        rows = np.flatnonzero(is_wanted)
        passages = self.passages.take(rows)
        numbers, firsts, owners = np.unique(self.numbers[rows], True, True)
        digests = passages["digest"].fill_null(0).to_numpy()
        described = [*field_names(passages), "listed in"]
        listed_in = pc.if_else(passages["is_listed"], passages["document"], None)

        def digest_of_fields(table: pa.Table) -> Digests:
            """Return a sum that does not depend on where volumes divide a passage."""
            table = table.append_column("listed in", listed_in)
            _, kinds = distinct_rows(with_columns(table, described))
            return _sums(digests * (hashed(kinds) | np.uint64(1)), owners)

        marks, vectors = (passages[name].fill_null(0).to_numpy() for name in ("marks", "vector"))
        marks = _sums(marks + vectors, owners)
        is_incomplete = np.bincount(owners, passages["digest"].is_null().to_numpy()) > 0
        first = passages.take(firsts)
        given = [first[name].is_valid() for name in first.column_names if name.startswith(GIVEN)]
        columns = {
            "number": numbers,
            "is_new": self.is_new[rows[firsts]],
            "is_listed": first["is_listed"],
            "digest": pa.array(_sums(digests, owners), mask=is_incomplete),
            "own": digest_of_fields(passages) + marks,
            "shown": digest_of_fields(as_shown(passages)),
            "marks": pa.array(marks, mask=first["marks"].is_null().to_numpy()),
            "has_row": np.logical_or.reduce([np.zeros(len(first), np.bool_), *given]),
            "size": _sums(passages["size"].to_numpy(), owners),
            "passage": rows[firsts],
        }
        labels = first.select(["corpus", "file", "document", "id", "source"]).to_pydict().values()
        documents = []
        for fields, corpus, file, title, name, source in zip(
            pa.table(columns).to_pylist(), *labels, strict=True
        ):
            is_whole_file = title == file and not fields["is_listed"]
            document = Document(
                file=self.file_list[self.files[fields["passage"]]],
                corpus=corpus,
                name=name if fields["is_listed"] or is_whole_file else title,
                title=title or file,
                is_whole_file=is_whole_file,
                **fields,
            )
            self._find_true_file(document, source)
            documents.append(document)
        return documents

    def _find_true_file(self, document: Document, source: str) -> None:
        """Give an exported or incomplete document to the input that it was first read from."""
        file = self._by_key.get(source)
        is_excerpt = document.digest is None or (document.is_listed and document.name)
        if document.is_new or not is_excerpt or file is None or file is document.file:
            return
        if file.standing is Standing.READ and file.origin.corpus == document.file.origin.corpus:
            document.file = file
            document.digest = None
            document.name = None
            file.is_unchanged = True


def _near(stored: Text, fresh: Text, files: Files) -> list[OpenVolume]:
    """Return the stored volumes that share a sentence, a name or a file with the drafts."""
    if not stored.volumes:
        return []
    digests = np.unique(fresh.sentences(["digest"])["digest"].to_numpy())
    labels = ["id", "document", "is_listed", "source"]
    names = pc.unique(_names(fresh.passages(labels))).drop_null()
    sources = pc.unique(fresh.passages(labels)["source"])
    open_files = [origin for origin, file in files.stored.items() if file.is_open]

    passages = stored.passages([*labels, "number"])
    is_near = np.array(
        pc.or_(pc.is_in(_names(passages), names), pc.is_in(passages["source"], sources))
    )
    is_near |= stored.are_from(open_files)
    for volume, first in zip(stored.volumes, stored.first_passages, strict=False):
        if len(digests):
            own, passage = (c.to_numpy() for c in volume.sentences(["digest", "passage"]).columns)
            is_shared = digests[np.searchsorted(digests, own).clip(max=len(digests) - 1)] == own
            is_near[first + passage[is_shared]] = True
    numbers = np.unique(passages["number"].to_numpy()[is_near])
    return [volume for volume in stored.volumes if may_hold(volume.volume.numbers, numbers)]


def _names(passages: pa.Table) -> pa.ChunkedArray:
    """Return what namesakes share: a row's id, or a document's name without its folders."""
    documents = pc.replace_substring_regex(passages["document"], r"^.*/", "")
    return pc.if_else(passages["is_listed"], passages["id"], documents)


def _is_shared(keys: Rows | Digests, owners: Rows) -> Mask:
    """Mark the entries whose key has several owners."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    has_other = owners != owners[firsts][places]
    return np.asarray((np.bincount(places, has_other) > 0)[places])


def _sums(values: Rows | Digests, owners: Rows) -> Digests:
    sums = np.zeros(owners.max(initial=-1) + 1, np.uint64)
    np.add.at(sums, owners, values.astype(np.uint64))
    return sums
