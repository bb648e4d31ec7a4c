"""Writing what has been decided of a job's documents, for one commit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.carrying import Carrying
from polyseme.indexer.files import File, Standing
from polyseme.indexer.matching import REPEATED_ID, SKIPPED, TAKEN_ID, with_remedy
from polyseme.indexer.revising import ANCHOR, Revision
from polyseme.readers.records import SkipTally
from polyseme.readers.sources import short_digest
from polyseme.store.annotations import stage_annotations
from polyseme.store.lookup import sources_named_by
from polyseme.store.manifest import Volume
from polyseme.store.removal import without_passages
from polyseme.store.set_aside import LabelRow
from polyseme.store.tables import (
    distinct_rows,
    distinct_tuples,
    joined_keys,
    overlaid,
    places_in,
    take_or_null,
    with_column,
)
from polyseme.store.text import Text, text_of
from polyseme.store.volumes import GIVEN, OpenVolume, are_pages, as_passages, given_names
from polyseme.store.writer import Writer
from polyseme.types import Mask, Rows

NO_DOCUMENT = -1


class Intake(NamedTuple):
    """What has been staged. The last three are as in `Carrying`.

    Attributes:
        numbers: For each passage of the drafts, its document in the store, or `NO_DOCUMENT`.
        is_known: Whether any was left out only because the store has it.
        documents: How many were `added`, `changed` and `removed`.
    """

    numbers: Rows
    is_known: bool
    documents: Counter[str]
    lost_usages: int
    lost_labels: list[LabelRow]
    relabelled: list[LabelRow]


class Staging:
    """Stages the passages that come and go as the store's volumes, segments and metadata.

    Attributes:
        intake: The outcome, which holds none of the large tables.
    """

    def __init__(self, writer: Writer, revision: Revision, skips: SkipTally) -> None:
        self._writer = writer
        self._stored = text_of(writer.snapshot())
        self._revision = revision
        self._text = revision.text
        self._comparison = comparison = revision.comparison
        self._matching = matching = revision.matching
        is_read = np.array([file.standing is Standing.READ for file in comparison.file_list], bool)
        self._goes = comparison.passages_of(revision.going)
        self._comes = comparison.is_new & is_read[comparison.files]
        self._comes &= ~comparison.passages_of([*matching.unchanged, *matching.left_out])
        self._has_own_key = sources_named_by(comparison.passages["id"]).is_null().to_numpy()
        is_excerpt = self._excerpts()
        self._comes &= ~is_excerpt
        is_known = bool(is_excerpt.any() or set(matching.left_out.values()) - SKIPPED)
        taken_ids = self._skip_taken_ids(skips)

        numbers = self._final_numbers()
        self._seen_in = self._files_seen_in()
        passages = with_column(revision.passages, "number", pa.array(numbers))
        passages = self._with_unique_names(passages)
        passages, anchors = self._with_lasting_ids(passages)
        self._carried = carried = Carrying(writer.snapshot(), revision, passages, anchors)
        volumes = *self._stored_volumes(passages), *self._new_volumes(passages, anchors, taken_ids)
        forms = carried.forms | writer.manifest.forms
        writer.stage(segments=carried.segments, volumes=volumes, forms=forms)
        if self._comes.any():
            writer.stage(documents_numbered=int(comparison.numbers.max()) + 1)
        self._annotate_unchanged(numbers)

        documents = Counter(
            added=len(np.unique(comparison.numbers[self._comes])) - len(revision.predecessors),
            changed=len(revision.predecessors),
            removed=len(set(revision.going) - {old for old, _ in matching.versions}),
        )
        lost = carried.lost_usages, carried.lost_labels, carried.relabelled
        self.intake = Intake(numbers[comparison.is_new], is_known, documents, *lost)

    def _excerpts(self) -> Mask:
        """Mark the rows of an export whose own documents are in the corpus."""
        is_exported: Mask = self._comes & ~self._has_own_key
        if not is_exported.any():
            return is_exported
        names = ["source", "corpus"]
        stored = self._stored.of_sentences([*names, "is_listed"])
        coming = self._comparison.passages.select(stored.column_names).filter(self._comes)
        both = pa.concat_tables([stored, coming])
        running, _ = distinct_rows(both.filter(pc.invert(both["is_listed"])))
        keys = (joined_keys(table, names) for table in (self._comparison.passages, running))
        return np.asarray(is_exported & (places_in(*keys) >= 0))

    def _skip_taken_ids(self, skips: SkipTally) -> Rows:
        """Skip the new usages whose ids others have, and return their rows in the index."""
        text = self._text
        first = self._comparison.stored_volumes
        # A row's id is its name, so among rows it has been matched already.
        sides = (own.passages(["is_listed"])["is_listed"] for own in (self._stored, text))
        has_ids = self._comes.any() and any(own.volume.given_ids for own in text.volumes[first:])
        if not has_ids or all(is_listed.to_numpy().all() for is_listed in sides):
            return np.empty(0, np.int64)
        new = text.having("id", first)
        new = overlaid(new, text.fields(new, ["corpus", "passage"]))
        new = new.filter(self._comes[new["passage"].to_numpy()])
        new = new.take(pc.sort_indices(new, [("sentence", "ascending"), ("start", "ascending")]))
        old = self._stored.fields(self._stored.having("id"), ["corpus", "id", "number"])
        old = old.filter(~np.isin(old["number"].to_numpy(), self._comparison.numbers[self._goes]))
        names, taken = (joined_keys(usages, ["corpus", "id"]) for usages in (new, old))
        is_taken = places_in(names, taken) >= 0
        faulty = np.flatnonzero(is_taken | (places_in(names, names) != np.arange(len(names))))

        places = text.fields(new.take(faulty), ["file", "line", "id", "is_listed", "passage"])
        for row, place in zip(faulty.tolist(), places.to_pylist(), strict=True):
            reason = with_remedy(TAKEN_ID if is_taken[row] else REPEATED_ID)
            skips.add(reason, place["file"], place["line"], f"id {place['id']}")
            self._comes[place["passage"]] &= not place["is_listed"]
        return np.asarray(new["row"].to_numpy()[faulty])

    def _final_numbers(self) -> Rows:
        """Return each passage's document in the store. A new version keeps the old one's number."""
        comparison = self._comparison
        heirs = {old: new for new, old in reversed(self._revision.predecessors.items())}
        elders = {new: old for old, new in heirs.items()} | self._matching.unchanged
        inherited = comparison.by_passage({new: old.number for new, old in elders.items()})
        own = np.where(self._comes | ~comparison.is_new, comparison.numbers, NO_DOCUMENT)
        return np.where(inherited >= 0, inherited, own)

    def _files_seen_in(self) -> Rows:
        """Return the input that has each passage, or -1. A copy does not outdo a present file."""
        comparison = self._comparison
        seen_in = {
            old: new.file.order
            for new, old in self._matching.unchanged.items()
            if not (old.is_whole_file and old.file.standing is Standing.PRESENT)
        }
        return np.where(comparison.is_new, comparison.files, comparison.by_passage(seen_in))

    def _with_origins(self, passages: pa.Table, rows: slice) -> pa.Table:
        """Return one volume's passages. The origins of all would take gigabytes."""
        files, places = np.unique(self._seen_in[rows], return_inverse=True)
        origins = [str(self._comparison.file_list[file].origin) for file in files]
        places[self._seen_in[rows] < 0] = -1
        return _with_text(passages[rows], "origin", origins, places)

    def _with_unique_names(self, passages: pa.Table) -> pa.Table:
        """Let a file keep its name if another folder is named. Tell namesakes by their folder."""
        comparison = self._comparison
        going = set(self._revision.going)
        taken = {(old.corpus, old.title) for old in comparison.old if old not in going}
        titles = {}
        for new in comparison.new:
            if new.is_whole_file and self._comes[new.passage]:
                old = self._revision.predecessors.get(new, new)
                title = old.title if old.file is new.file and old.is_whole_file else new.title
                names = _longer_names(title, new.file)
                titles[new] = next(name for name in names if (new.corpus, name) not in taken)
                taken.add((new.corpus, titles[new]))
        places = comparison.by_passage({new: place for place, new in enumerate(titles)})
        passages = _with_text(passages, "file", list(titles.values()), places)
        places[are_pages(passages).to_numpy()] = -1
        return _with_text(passages, "document", list(titles.values()), places)

    def _with_lasting_ids(self, passages: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Give a file another key if its own has made the ids of other sentences.

        Return also the anchors of the sentences whose new places would give them other ids.
        """
        comparison = self._comparison
        is_own = self._comes & self._has_own_key
        anchors = self._revision.anchors()
        tables = anchors.filter(anchors["is_moved"]), self._stored.sentences(["source"])
        anchored = {key for table in tables for key in pc.unique(table["source"]).to_pylist()}
        # The files of another store have their keys already, and may share one.
        is_read = np.array([file.source is not None for file in comparison.file_list])
        inputs = np.where(comparison.is_new & ~is_read[comparison.files], -1, comparison.files)
        keyed = passages.select(["corpus", "source"]).append_column("input", [inputs])
        staying = distinct_tuples(keyed.filter(~comparison.is_new & ~self._goes))
        owners = {(corpus, key): file for corpus, key, file in sorted(staying)}
        files, file_of = distinct_rows(keyed.filter(is_own))
        keys = []
        for corpus, key, file in zip(*files.to_pydict().values(), strict=True):
            while key in anchored or owners.setdefault((corpus, key), file) != file:
                key = short_digest(key.encode())
            keys.append(key)
        places = np.full(len(passages), -1)
        places[is_own] = file_of
        keyed = _with_text(passages, "source", keys, places)
        has_other_key = pc.not_equal(keyed["source"], passages["source"])
        has_other_key = has_other_key.take(self._text.passages_of(anchors["sentence"].to_numpy()))
        return keyed, anchors.filter(pc.or_(anchors["is_moved"], has_other_key))

    def _stored_volumes(self, passages: pa.Table) -> Iterator[Volume]:
        """Yield the store's volumes with their documents' new origins, less those that go."""
        text = self._text
        near = zip(text.volumes, text.passage_ranges(), strict=True)
        rows_of = {opened.volume.words: rows for opened, rows in near}
        for opened in self._stored.volumes:
            volume = opened.volume
            if (rows := rows_of.get(volume.words)) is None:
                yield volume
                continue
            seen = self._with_origins(passages, rows)
            if not seen["origin"].equals(self._comparison.passages["origin"][rows]):
                volume = opened.with_other_passages(as_passages(seen))
            alone = Text(text.manifest, [OpenVolume(self._writer.root, volume)])
            yield from without_passages(alone, self._goes[rows])

    def _new_volumes(self, passages: pa.Table, anchors: pa.Table, taken: Rows) -> Iterator[Volume]:
        """Yield the drafts with only what comes, and with what that keeps of older versions."""
        text = self._text
        respelt = np.array(list(self._carried.words), np.int64)
        words = list(self._carried.words.values())
        volumes = enumerate(zip(text.volumes, text.passage_ranges(), strict=True))
        for number, (draft, own) in list(volumes)[self._comparison.stored_volumes :]:
            sentences = np.arange(*text.first_sentences[number : number + 2])
            anchored = places_in(sentences, anchors["sentence"].to_numpy())
            rows = np.arange(*text.first_rows[number : number + 2])
            has_other_usages = np.isin(np.concatenate([respelt, taken]), rows).any()
            seen = self._with_origins(passages, own)
            if self._comes[own].all() and not has_other_usages and (anchored < 0).all():
                yield draft.with_other_passages(as_passages(seen))
            elif self._comes[own].any():
                tables = draft.tables()
                usages = tables.usages
                if has_other_usages:
                    usages = with_column(usages, "word", usages["word"].cast(pa.string()))
                    usages = _with_text(usages, "word", words, places_in(rows, respelt))
                    usages = usages.filter(~np.isin(rows, taken))
                kept = overlaid(tables.sentences, take_or_null(anchors.select(ANCHOR), anchored))
                tables = replace(tables, passages=seen, sentences=kept, usages=usages)
                tables = tables.with_passages(self._comes[own])
                tables = replace(tables, passages=as_passages(tables.passages))
                yield tables.write(self._writer.root, text.manifest.language)

    def _annotate_unchanged(self, numbers: Rows) -> None:
        """Give the documents that stay as they are what this job's table says of them."""
        if rows := [new.passage for new in self._matching.unchanged if new.is_annotated]:
            passages = self._comparison.passages.take(rows)
            fields = {name.removeprefix(GIVEN): passages[name] for name in given_names(passages)}
            stage_annotations(self._writer, pa.table(fields | {"number": numbers[rows]}))


def _with_text(table: pa.Table, name: str, texts: list[str], places: Rows) -> pa.Table:
    """Return a table whose rows have the text at their place in a column, but for -1."""
    values = pa.table({name: pa.array(texts, pa.string())})
    return overlaid(table, take_or_null(values, places))


def _longer_names(title: str, file: File) -> Iterator[str]:
    """Yield a file's name, then that with its folder, and then with numbers."""
    yield title
    if file.source:
        yield f"{file.source.long_name.partition('/')[0]}/{title}"
    yield from (f"{title} ({number})" for number in count(2))
