"""The documents of a job's input, beside the stored ones that could be the same."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.files import FOLDERS_AND_PACKING, File, Files, Standing
from polyseme.store.tables import (
    coded_column,
    concatenated,
    distinct_rows,
    hashed,
    places_in,
    sums_by,
    with_columns,
)
from polyseme.store.text import Text, may_hold
from polyseme.store.volumes import (
    PASSAGES,
    OpenVolume,
    are_pages,
    as_shown,
    field_names,
    given_names,
)
from polyseme.types import Digests, Mask, Rows

RELATED = 0.25  # the share of the smaller of two texts that the other has, if not by chance

_PLACE_IN_FILE = re.compile(r", (line|text) [0-9]+$")  # by which readers name what has no name


@dataclass(eq=False, slots=True, kw_only=True)
class Document:
    """A document, or a table's row with one usage.

    Attributes:
        name: What its data calls it: a document's name, or a row's id.
        title: What its lines are shown under, or a page's file.
        is_whole_file: Whether it has only its file's name.
        is_row: Whether it is a table's row, and its title not its own.
        is_listed: Whether it is a row with one usage.
        is_annotated: Whether a metadata table describes it.
        digest: Of its text, unless some is missing.
        as_written: A digest of what its file says: dates, metadata, words, senses and vectors.
        as_shown: The same for its dates and metadata, as tables have corrected them.
        marks: The same for its words, senses and vectors, if they are known.
        passage: The first of its passages.
    """

    number: int
    is_new: bool
    file: File
    corpus: str
    name: str | None
    title: str
    is_whole_file: bool
    is_row: bool
    is_listed: bool
    is_annotated: bool
    digest: int | None
    as_written: int
    as_shown: int
    marks: int | None
    size: int
    passage: int

    @property
    def may_have_moved(self) -> bool:
        """Whether it is new, or the job can tell that it has left its file."""
        return self.is_new or self.file.is_open

    def is_copied_by(self, new: "Document") -> bool:
        """Say whether a new document has the same text and fields, wherever it is."""
        is_shown_alike = self.as_shown == new.as_shown and self.marks in (None, new.marks)
        has_text = self.digest is not None and self.digest == new.digest
        return has_text and (self.as_written == new.as_written or is_shown_alike)

    def is_same_in_place(self, new: "Document") -> bool:
        """Say whether its file still gives it as it did."""
        has_title = self.title == new.title or self.is_whole_file or self.is_row
        is_in_place = self.file is new.file and self.name == new.name and has_title
        return is_in_place and self.as_written == new.as_written and self.is_copied_by(new)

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
        file_list: The inputs in their order, and then the other files of the store.
        files: The file of each passage, as a place in that list.
        sentence_numbers: The document of each sentence.
        old: The stored documents that may be affected.
        new: The new ones that may affect any other. All the rest are simply added.
    """

    def __init__(self, stored: Text, drafts: Sequence[OpenVolume], files: Files) -> None:
        self.file_list = files.all
        self.language = stored.manifest.language
        affected, has_kin = _affected(stored, Text(stored.manifest, drafts), files)
        is_near = [may_hold(own.volume.numbers, affected) for own in stored.volumes]
        near = stored.only(is_near).volumes
        self.text = Text(stored.manifest, [*near, *drafts])
        self.stored_volumes = len(near)

        tables = (volume.passages() for volume in self.text.volumes)
        self.passages = concatenated([PASSAGES.empty_table(), *tables]).combine_chunks()
        self.numbers: Rows = self.passages["number"].to_numpy()
        self.is_new = np.arange(len(self.numbers)) >= self.text.first_passages[len(near)]
        self.sentence_numbers = self.numbers[self.text.sentences(["passage"])["passage"].to_numpy()]
        inputs = with_columns(self.passages, ["input"])["input"].drop_null().cast(pa.int64())
        is_near_passage = np.repeat(np.array(is_near, np.bool_), np.diff(stored.first_passages))
        self.files: Rows = np.concatenate([files.of_passages[is_near_passage], inputs.to_numpy()])
        read = files.with_standing(Standing.READ)
        self._by_key = {(own.origin.corpus, own.source.key): own for own in read if own.source}
        self._texts: dict[Document, list[str]] = {}

        documents = self._documents(self._contested(np.isin(self.numbers, affected), has_kin))
        self.old = [document for document in documents if not document.is_new]
        self.new = [document for document in documents if document.is_new]

    def passages_of(self, documents: Iterable[Document]) -> Mask:
        """Mark the passages of some documents."""
        return np.isin(self.numbers, _numbers_of(documents))

    def sentences_of(self, documents: Iterable[Document]) -> Rows:
        """Return the sentences of some documents."""
        return np.flatnonzero(np.isin(self.sentence_numbers, _numbers_of(documents)))

    def owners_of(self, sentences: Rows, documents: Sequence[Document]) -> Rows:
        """Return the place of each sentence's document among `documents`."""
        return places_in(self.sentence_numbers[sentences], _numbers_of(documents))

    def by_passage(self, values: dict[Document, int]) -> Rows:
        """Return for each passage the value of its document, or -1."""
        places = places_in(self.numbers, _numbers_of(values))
        return np.array([*values.values(), -1])[places]

    def lines_down(self, sentences: Rows) -> Rows:
        """Return how far each listed usage is below the first of the rows that have its text."""
        is_listed = self.passages["is_listed"].to_numpy()[self.text.passages_of(sentences)]
        usages = self.text.usages_in(sentences[is_listed])
        places = places_in(sentences, usages["sentence"].to_numpy().astype(np.int64))
        return np.append(usages["lines_down"].to_numpy(), 0)[places]

    def first_lines(self, documents: Sequence[Document]) -> list[int]:
        """Return the line of its file at which each new document starts."""
        if not documents:
            return []
        firsts = places_in(_numbers_of(documents), self.sentence_numbers)
        lines = self.text.sentences(["line"])["line"].to_numpy()[firsts] + self.lines_down(firsts)
        return list(np.where(firsts >= 0, lines, 0).tolist())

    def read_texts(self, documents: Iterable[Document]) -> None:
        """Read the sentences of many documents at once, for `texts_of`."""
        wanted = [own for own in dict.fromkeys(documents) if own not in self._texts]
        if wanted:
            self._texts |= {document: [] for document in wanted}
            rows = self.sentences_of(wanted)
            texts = self.text.texts_of(rows).to_pylist()
            for owner, text in zip(self.owners_of(rows, wanted).tolist(), texts, strict=True):
                self._texts[wanted[owner]].append(text)

    def texts_of(self, documents: Sequence[Document]) -> Counter[str]:
        """Count the sentences of some documents."""
        self.read_texts(documents)
        return Counter(text for document in documents for text in self._texts[document])

    def _contested(self, is_affected: Mask, has_kin: bool) -> Mask:
        """Mark the affected passages, and those of the documents that are not plainly new."""
        passages = self.passages
        is_contested = is_affected | _are_like(self.text, self.text, is_affected)
        _, owners = np.unique(self.numbers, return_inverse=True)
        digests = sums_by(passages["digest"].fill_null(0).to_numpy(), owners)[owners]
        names = coded_column(_names(passages)).indices.fill_null(-1).to_numpy()
        is_contested |= _is_shared(digests, owners) | (_is_shared(names, owners) & (names >= 0))
        is_contested &= self.is_new | is_affected

        # A row that was edited has nothing in common with the store, but its file has.
        files = self.files[is_contested if has_kin else is_affected]
        is_contested |= np.isin(self.files, files) & self.is_new
        return np.asarray((np.bincount(owners, is_contested) > 0)[owners])

    def _documents(self, is_wanted: Mask) -> list[Document]:
        rows = np.flatnonzero(is_wanted)
        passages = self.passages.take(rows)
        _, firsts, owners = np.unique(self.numbers[rows], return_index=True, return_inverse=True)
        first = passages.take(firsts)
        digests = passages["digest"].fill_null(0).to_numpy()
        lacks_text = np.bincount(owners, passages["digest"].is_null().to_numpy()) > 0
        marks, vectors = (passages[name].fill_null(0).to_numpy() for name in ("marks", "vector"))
        marks = sums_by(marks + vectors, owners)
        given = [first[name].is_valid() for name in given_names(first)]
        columns = {
            **{name: first[name] for name in ("number", "corpus", "is_listed", "file", "source")},
            "name": first["id"],
            "title": _titles(first),
            "is_new": self.is_new[rows[firsts]],
            "is_annotated": np.logical_or.reduce([np.zeros(len(first), np.bool_), *given]),
            "digest": pa.array(sums_by(digests, owners), mask=lacks_text),
            "as_written": sums_by(digests * _kinds_of(passages, passages), owners) + marks,
            "as_shown": sums_by(digests * _kinds_of(as_shown(passages), passages), owners),
            "marks": pa.array(marks, mask=first["marks"].is_null().to_numpy()),
            "size": sums_by(passages["size"].to_numpy(), owners),
            "passage": rows[firsts],
        }
        return [self._document(**fields) for fields in pa.table(columns).to_pylist()]

    def _document(
        self, file: str, source: str, name: str | None, title: str | None, **fields: Any
    ) -> Document:
        is_row = fields["is_listed"] or title is None
        if not is_row:
            name = None if _PLACE_IN_FILE.sub("", title or "") == file else title
        document = Document(
            file=self.file_list[self.files[fields["passage"]]],
            name=name,
            title=title or file,
            is_row=is_row,
            is_whole_file=title == file and not is_row,
            **fields,
        )
        # An exported or incomplete document belongs to the input that it was first read from.
        is_excerpt = document.digest is None or (document.is_listed and name)
        first = self._by_key.get((document.file.origin.corpus, source), document.file)
        if is_excerpt and not document.is_new and first is not document.file:
            document.file = first
            document.digest = document.name = None
            first.is_unchanged = True
        return document


def _affected(stored: Text, fresh: Text, files: Files) -> tuple[Rows, bool]:
    """Return the stored documents that have something in common with the drafts.

    If a file that is no input has much, all of its do. Say also whether there is such a file.
    """
    numbers, sizes = (own.to_numpy() for own in stored.passages(["number", "size"]).columns)
    is_like = _are_like(stored, fresh, np.ones(fresh.first_passages[-1], np.bool_))
    shared = np.bincount(files.of_passages, sizes * is_like, len(files.all))
    is_kin = shared > [np.inf if own.is_input else RELATED * own.stored_size for own in files.all]
    is_whole = is_kin | np.array([file.is_open for file in files.all], np.bool_)
    return np.unique(numbers[is_like | is_whole[files.of_passages]]), bool(is_kin.any())


def _are_like(text: Text, other: Text, is_wanted: Mask) -> Mask:
    """Mark the passages that share a sentence, a name or a source with some of the `other`."""
    is_like = np.zeros(text.first_passages[-1], np.bool_)
    if not (len(is_like) and is_wanted.any()):
        return is_like
    labels = ["id", "file", "document", "is_listed", "source"]
    ours = text.passages(labels)
    theirs = other.passages(labels).filter(is_wanted)
    is_like |= np.asarray(pc.is_in(_names(ours), pc.unique(_names(theirs)), skip_nulls=True))
    is_like |= np.asarray(pc.is_in(ours["source"], pc.unique(theirs["source"])))
    (digests, passage), (their_digests, their_passage) = (
        [column.to_numpy() for column in own.sentences(["digest", "passage"]).columns]
        for own in (text, other)
    )
    is_like[passage[places_in(digests, their_digests[is_wanted[their_passage]]) >= 0]] = True
    return is_like


def _kinds_of(fields: pa.Table, passages: pa.Table) -> Digests:
    """Return an odd number for the fields of each passage. A row's document counts as one."""
    listed_in = pc.if_else(passages["is_listed"], passages["document"], None)
    described = with_columns(fields, field_names(passages)).append_column("listed in", listed_in)
    return hashed(distinct_rows(described)[1]) | np.uint64(1)


def _titles(passages: pa.Table) -> pa.ChunkedArray:
    return pc.if_else(are_pages(passages), passages["file"], passages["document"])


def _names(passages: pa.Table) -> pa.ChunkedArray:
    """Return what namesakes share: a row's id, or a document's bare name."""
    documents = pc.replace_substring_regex(_titles(passages), FOLDERS_AND_PACKING, "")
    return pc.if_else(passages["is_listed"], passages["id"], documents)


def _is_shared(keys: Rows | Digests, owners: Rows) -> Mask:
    """Mark the entries whose key has several owners."""
    firsts = places_in(keys, keys)
    return np.asarray((np.bincount(firsts, owners != owners[firsts]) > 0)[firsts])


def _numbers_of(documents: Iterable[Document]) -> Rows:
    return np.array([document.number for document in documents], np.int64)
