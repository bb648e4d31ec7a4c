"""The first half of `index`: from drafts of the inputs to the store's new text, as one commit."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, listing, option
from polyseme.indexer import matching
from polyseme.indexer.documents import Comparison
from polyseme.indexer.files import File, Files, Standing
from polyseme.indexer.matching import Matching
from polyseme.indexer.revising import Carried, Revision
from polyseme.readers.records import SkipTally
from polyseme.readers.sources import short_digest
from polyseme.store.annotations import stage_annotations
from polyseme.store.lookup import sources_named_by
from polyseme.store.manifest import Volume
from polyseme.store.removal import without_passages
from polyseme.store.segments import without_rows
from polyseme.store.set_aside import LabelRow
from polyseme.store.tables import (
    coded_column,
    distinct_rows,
    joined_keys,
    overlaid,
    places_in,
    take_or_null,
    with_column,
)
from polyseme.store.text import Text, text_of
from polyseme.store.volumes import GIVEN, OpenVolume, as_passages
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import Rows

log = logging.getLogger(__name__)

NO_DOCUMENT = -1
_SKIPS = (matching.REPEATED_ID, matching.TAKEN_ID)


@dataclass
class Intake:
    """What taking in the drafts has staged.

    Attributes:
        numbers: For each passage of the drafts, its document in the store, or `NO_DOCUMENT`.
        is_known: Whether any was left out only because the store has it.
        documents: How many were `added`, `changed` and `removed`.
        removed_usages: How many of their usages had a vector that is gone.
        lost_labels: The labels to set aside.
        relabelled: Those of them to give back once their usages are encoded again.
    """

    numbers: Rows
    is_known: bool
    documents: Counter[str] = field(default_factory=Counter)
    removed_usages: int = 0
    lost_labels: list[LabelRow] = field(default_factory=list)
    relabelled: list[LabelRow] = field(default_factory=list)


def take_in(
    writer: Writer,
    drafts: Sequence[OpenVolume],
    files: Files,
    skips: SkipTally,
    *,
    may_replace: bool,
    sync: bool,
) -> Intake:
    """Stage the drafts' new documents and versions, and the removal of what they outdate.

    Raises:
        InputError: If that would lose more than the user has allowed.
    """
    comparison = Comparison(text_of(writer.snapshot()), drafts, files)
    found, revision = _decide(comparison, may_replace=may_replace, sync=sync)
    _report(comparison, found, skips, sync=sync)
    return _Staging(writer, comparison, found, revision, skips).stage()


def _decide(comparison: Comparison, *, may_replace: bool, sync: bool) -> tuple[Matching, Revision]:
    """Match the documents, leaving alone the files that would change without the user's leave."""
    while True:
        found = Matching(comparison, replace=may_replace)
        settled = {*found.unchanged, *found.left_out}
        coming = [
            new
            for new in comparison.new
            if new not in settled and new.file.standing is Standing.READ
        ]
        revision = Revision(comparison, found.going(sync=sync), coming, found.versions)
        changed = dict(revision.changed())
        if may_replace:
            revision.refuse_great_losses(list(changed), sync=sync)
        if may_replace or not changed:
            return found, revision

        edited = {
            str(file) if old.file is file else f"{file} (stored from {old.file})": None
            for old, file in changed.items()
            if old.marks is not None and old.digest and not (old.file is file and file.is_unchanged)
        }
        if edited:
            raise InputError(
                f"Changed since it was indexed: {listing(edited, 3)}. {option('replace', True)} "
                "takes the new version, and keeps the labels of unchanged sentences. To keep "
                f"both, index this version into another {option('corpus')}."
            )
        alone = dict.fromkeys(changed.values())
        for file in alone:
            file.standing = Standing.KEPT
        log.warning(
            "These files give other sentences or dates than are stored from them, and are left "
            "alone: %s. %s takes them as they are read now.",
            listing(alone, 3),
            option("replace", True),
        )


def _report(comparison: Comparison, found: Matching, skips: SkipTally, *, sync: bool) -> None:
    """Tell of the documents that are left out, that repeat another, or whose files have gone."""
    lines = comparison.text.sentences(["line"])["line"].to_numpy()
    numbers = np.array([new.number for new in comparison.new], np.int64)
    first_lines = np.append(lines, 0)[places_in(numbers, comparison.sentence_numbers)].tolist()
    firsts = {(old.corpus, old.digest): old for old in comparison.old if not old.file.is_open}
    for new, line in zip(comparison.new, first_lines, strict=True):
        reason = found.left_out.get(new)
        first = firsts.setdefault((new.corpus, new.digest), new)
        file = new.file.origin.path
        if reason in _SKIPS:
            skips.add(_with_remedy(reason), file, line, f"id {new.name}")
        elif reason in (matching.COPY, matching.OUTDATED) and not new.is_listed:
            skips.note("duplicate", reason, file, line, first.title)
        elif first is not new and new.digest and not new.is_listed and new not in found.unchanged:
            skips.note("duplicate", "it repeats another", file, line, first.title)

    if others := Counter(found.left_out.values())[matching.OTHER_MARKS]:
        log.warning(
            "%s of these ids %s already stored with another word or sense, or none. %s takes the "
            "new ones, and `polyseme label` sets only senses.",
            counted(others),
            "is" if others == 1 else "are",
            option("replace", True),
        )
    if found.continued:
        log.warning(
            "Other files have other text under the same names, so each counts as one document "
            "with it: %s. If they are unrelated, give them another %s.",
            listing(found.continued, 3),
            option("corpus"),
        )
    if gone := [old.file for old in found.orphans() if not sync and old.file.origin.folder]:
        log.warning(
            "These files have gone, but their documents are still stored: %s. %s removes them.",
            listing(dict.fromkeys(gone), 3),
            option("sync", True),
        )


def _with_remedy(reason: str) -> str:
    return (
        f"{reason} (choose another {option('corpus')})" if reason == matching.TAKEN_ID else reason
    )


class _Staging:
    """Writes what has been decided."""

    def __init__(
        self,
        writer: Writer,
        comparison: Comparison,
        found: Matching,
        revision: Revision,
        skips: SkipTally,
    ) -> None:
        self._writer = writer
        self._comparison = comparison
        self._text = comparison.text
        self._found = found
        self._revision = revision
        self._skips = skips
        is_read = np.array(
            [file.standing is Standing.READ for file in comparison.file_list], np.bool_
        )
        self._goes = comparison.passages_of(revision.going)
        self._comes = comparison.is_new & is_read[comparison.files]
        self._comes &= ~comparison.passages_of([*found.unchanged, *found.left_out])
        self._anchors = revision.anchors()

    def stage(self) -> Intake:
        """Stage the volumes, the segments and the metadata."""
        writer = self._writer
        comparison = self._comparison
        coming = self._comes.sum()
        self._leave_out_excerpts()
        is_known = self._comes.sum() < coming or not set(self._found.left_out.values()) <= {*_SKIPS}
        taken_ids = self._taken_ids()
        numbers = self._final_numbers()
        passages = self._final_passages(numbers)

        snapshot = writer.snapshot()
        carried = self._revision.carry(snapshot, passages)
        lost_rows = np.sort(np.concatenate([np.empty(0, np.int64), *carried.lost_rows]))
        writer.stage(segments=without_rows(snapshot.of(carried.segments), lost_rows))
        volumes = [
            *self._stored_volumes(passages),
            *self._new_volumes(passages, carried, taken_ids),
        ]
        writer.stage(volumes=tuple(volumes))
        if self._comes.any():
            writer.stage(documents_numbered=int(comparison.numbers.max()) + 1)
        self._annotate_unchanged(numbers)

        heirs = self._revision.predecessors
        documents = Counter(
            added=len(np.unique(comparison.numbers[self._comes])) - len(heirs),
            changed=len(heirs),
            removed=len(set(self._revision.going) - {old for old, _ in self._found.versions}),
        )
        numbers = numbers[comparison.is_new]
        return Intake(
            numbers, is_known, documents, len(lost_rows), carried.lost_labels, carried.relabelled
        )

    def _leave_out_excerpts(self) -> None:
        """Leave out the rows of an export whose own documents are in the corpus."""
        passages = self._comparison.passages
        is_exported = self._comes & sources_named_by(passages["id"]).is_valid().to_numpy()
        if not is_exported.any():
            return
        running = []
        stored = text_of(self._writer.snapshot())
        for text, stays in ((stored, None), (self._text, self._comes)):
            sentences = pa.table({"sentence": np.arange(text.first_sentences[-1])})
            table = text.fields(sentences, ["source", "corpus", "is_listed", "passage"])
            is_wanted = ~table["is_listed"].to_numpy()
            if stays is not None:
                is_wanted &= stays[table["passage"].to_numpy()]
            files, _ = distinct_rows(table.select(["source", "corpus"]).filter(is_wanted))
            running.append(joined_keys(files, files.column_names))
        is_stored = pc.is_in(joined_keys(passages, ["source", "corpus"]), pa.concat_arrays(running))
        self._comes &= ~(is_exported & np.asarray(is_stored, np.bool_))

    def _taken_ids(self) -> Rows:
        """Skip the new usages whose ids others have, and return their rows in the index."""
        text = self._text
        first = self._comparison.stored_volumes
        if not self._comes.any() or not any(own.volume.given_ids for own in text.volumes[first:]):
            return np.empty(0, np.int64)
        new = text.having("id", first)
        new = overlaid(new, text.fields(new, ["corpus", "passage"]))
        new = new.filter(self._comes[new["passage"].to_numpy()])
        new = new.take(pc.sort_indices(new, [("sentence", "ascending"), ("start", "ascending")]))
        stored = text_of(self._writer.snapshot())
        old = stored.fields(stored.having("id"), ["corpus", "id", "number"])
        going = [document.number for document in self._revision.going]
        old = old.filter(~np.isin(old["number"].to_numpy(), going))
        names = joined_keys(new, ["corpus", "id"])
        is_taken = np.asarray(pc.is_in(names, joined_keys(old, ["corpus", "id"])), np.bool_)
        is_repeated = np.asarray(pc.index_in(names, names)) != np.arange(len(names))

        faulty = np.flatnonzero(is_taken | is_repeated)
        places = text.fields(new.take(faulty), ["file", "line", "id", "is_listed", "passage"])
        for row, place in zip(faulty.tolist(), places.to_pylist(), strict=True):
            reason = _with_remedy(matching.TAKEN_ID) if is_taken[row] else matching.REPEATED_ID
            self._skips.add(reason, place["file"], place["line"], f"id {place['id']}")
            self._comes[place["passage"]] &= not place["is_listed"]
        return np.asarray(new["row"].to_numpy()[faulty])

    def _final_numbers(self) -> Rows:
        """Return each passage's document in the store. A new version keeps the old one's number."""
        comparison = self._comparison
        heirs = {old: new for new, old in reversed(self._revision.predecessors.items())}
        pairs = [*heirs.items(), *((old, new) for new, old in self._found.unchanged.items())]
        olds, news = (np.array([pair[side].number for pair in pairs], np.int64) for side in (0, 1))
        places = places_in(comparison.numbers, news)
        numbers = np.where(self._comes | ~comparison.is_new, comparison.numbers, NO_DOCUMENT)
        return np.where(places >= 0, np.append(olds, NO_DOCUMENT)[places], numbers)

    def _final_passages(self, numbers: Rows) -> pa.Table:
        """Return the comparison's passages with their numbers, names, origins and sources."""
        comparison = self._comparison
        passages = with_column(self._revision.passages, "number", pa.array(numbers))
        files = np.where(comparison.is_new, comparison.files, -1)
        seen = {
            old.number: new.file.order
            for new, old in self._found.unchanged.items()
            if old.file.standing is not Standing.PRESENT or old.name or not old.is_whole_file
        }
        places = places_in(comparison.numbers, np.array(list(seen), np.int64))
        files = np.where(places >= 0, np.array([*seen.values(), -1])[places], files)
        inputs = [file for file in comparison.file_list if file.is_input]
        origins = {file.order: str(file.origin) for file in inputs}
        by_order = pa.table(
            {"origin": pa.array(map(origins.get, range(len(origins))), pa.string())}
        )
        passages = overlaid(passages, take_or_null(by_order, files))
        return self._with_unique_sources(self._with_unique_names(passages))

    def _with_unique_names(self, passages: pa.Table) -> pa.Table:
        """Let a file keep its name if another folder is named, and tell namesakes by their folder."""
        comparison = self._comparison
        going = set(self._revision.going)
        taken = {(old.corpus, old.title) for old in comparison.old if old not in going}
        renamed: dict[int, str] = {}
        for new in comparison.new:
            if not (new.is_whole_file and self._comes[new.passage]):
                continue
            old = self._revision.predecessors.get(new)
            title = old.title if old and old.file is new.file and old.is_whole_file else new.title
            names = _longer_names(title, new.file)
            title = next(name for name in names if (new.corpus, name) not in taken)
            taken.add((new.corpus, title))
            if title != new.title:
                renamed[new.number] = title
        places = places_in(comparison.numbers, np.array(list(renamed), np.int64))
        titles = pa.array(renamed.values(), pa.string())
        return overlaid(
            passages, take_or_null(pa.table({"file": titles, "document": titles}), places)
        )

    def _with_unique_sources(self, passages: pa.Table) -> pa.Table:
        """Give a file another key if its own has made the ids of other sentences."""
        comparison = self._comparison
        is_own = self._comes & sources_named_by(passages["id"]).is_null().to_numpy()
        if not is_own.any():
            return passages
        staying, _ = distinct_rows(
            passages.select(["corpus", "source"]).filter(~comparison.is_new & ~self._goes)
        )
        in_use = set(zip(*staying.to_pydict().values(), strict=True))
        kept = set(pc.unique(self._anchors["source"]).to_pylist())
        for volume in text_of(self._writer.snapshot()).volumes:
            kept.update(pc.unique(volume.sentences(["source"])["source"]).to_pylist())

        # The files of another store have their keys already, and may share one.
        is_read = np.array([file.source is not None for file in comparison.file_list])
        inputs = np.where(is_read[comparison.files], comparison.files, -1)
        columns = passages.select(["corpus", "source"]).append_column("input", [inputs])
        files, file_of = distinct_rows(columns.filter(is_own))
        keys = []
        for corpus, key, _ in zip(*files.to_pydict().values(), strict=True):
            while (corpus, key) in in_use or key in kept:
                key = short_digest(key.encode())
            in_use.add((corpus, key))
            keys.append(key)
        places = np.full(len(passages), -1)
        places[is_own] = file_of
        return overlaid(passages, take_or_null(pa.table({"source": keys}), places))

    def _stored_volumes(self, passages: pa.Table) -> list[Volume]:
        """Return the store's volumes with their documents' new origins, less those that go."""
        text = self._text
        root = self._writer.root
        replaced: dict[object, tuple[Volume, ...]] = {}
        for number, opened in enumerate(text.volumes[: self._comparison.stored_volumes]):
            rows = slice(*text.first_passages[number : number + 2])
            volume = opened.volume
            if not passages["origin"][rows].equals(self._comparison.passages["origin"][rows]):
                volume = opened.with_other_passages(as_passages(passages[rows]))
            alone = Text(text.manifest, [OpenVolume(root, volume)])
            replaced[opened.volume.words] = without_passages(alone, self._goes[rows])
        stored = self._writer.manifest.volumes
        return [new for old in stored for new in replaced.get(old.words, (old,))]

    def _new_volumes(self, passages: pa.Table, carried: Carried, taken_ids: Rows) -> list[Volume]:
        """Return the drafts with only what comes, and with what that keeps of older versions."""
        text = self._text
        anchored = self._anchors["sentence"].to_numpy()
        respelt = np.array(list(carried.words), np.int64)
        spellings = pa.table({"word": pa.array(carried.words.values(), pa.string())})
        volumes = []
        for number in range(self._comparison.stored_volumes, len(text.volumes)):
            draft = text.volumes[number]
            rows = slice(*text.first_passages[number : number + 2])
            comes = self._comes[rows]
            sentences = np.arange(*text.first_sentences[number : number + 2])
            anchors = places_in(sentences, anchored)
            first, end = text.first_rows[number : number + 2]
            has_others = any(((own >= first) & (own < end)).any() for own in (respelt, taken_ids))
            if comes.all() and not has_others and (anchors < 0).all():
                volumes.append(draft.with_other_passages(as_passages(passages[rows])))
            elif comes.any():
                tables = draft.tables()
                usages = tables.usages
                if has_others:
                    words = take_or_null(spellings, places_in(np.arange(first, end), respelt))
                    words = pc.coalesce(words["word"], usages["word"].cast(pa.string()))
                    usages = with_column(usages, "word", coded_column(words))
                    usages = usages.filter(~np.isin(np.arange(first, end), taken_ids))
                kept = take_or_null(self._anchors.drop_columns("sentence"), anchors)
                tables = replace(
                    tables,
                    passages=passages[rows],
                    sentences=overlaid(tables.sentences, kept),
                    usages=usages,
                ).with_passages(comes)
                tables = replace(tables, passages=as_passages(tables.passages))
                volumes.append(tables.write(self._writer.root, text.manifest.language))
        return volumes

    def _annotate_unchanged(self, numbers: Rows) -> None:
        """Give the documents that stay as they are what this job's table says of them."""
        passages = self._comparison.passages
        given = [name for name in passages.column_names if name.startswith(GIVEN)]
        rows = np.array([new.passage for new in self._found.unchanged if new.has_row], np.int64)
        if len(rows):
            fields = passages.select(given).rename_columns([n.removeprefix(GIVEN) for n in given])
            stage_annotations(
                self._writer, fields.take(rows).append_column("number", [numbers[rows]])
            )


def _longer_names(title: str, file: File) -> Iterator[str]:
    """Yield a file's name, then that with more and more of its folders, and then with numbers."""
    yield title
    if file.source:
        above = file.source.path.absolute().parents[file.source.name.count("/")]
        yield f"{above.name}/{title}"
    yield from (f"{title} ({number})" for number in count(2))
