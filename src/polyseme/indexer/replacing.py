"""The rules for replacing the usages of a file that has changed since it was indexed.

A usage is known by its place in its file's text. If today's rules put the stored sentences in the
same places, a job can tell which usages are new. If not, it might store the same one again.

1. Nothing is replaced unless the user asks. A file counts as changed then if it was read with
   other options, or by older rules that gave other sentences.
2. The old usages stay if a copy of the old file lives on.
3. The new version must store more than it loses, and must give something in their place.
4. The old usages go in the same commit that adds the first new ones.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, listing, option
from polyseme.indexer.chunks import State
from polyseme.indexer.ledger import Ledger
from polyseme.indexer.plan import Plan
from polyseme.indexer.reading import FileTally
from polyseme.readers.records import Dialect, Record, SkipTally
from polyseme.readers.sources import Source
from polyseme.store.annotations import Annotations
from polyseme.store.parts import SourceRecord
from polyseme.store.readings import counted_sources
from polyseme.store.segments import SourceAndCorpus, owning_records, segments_without, sources_in
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import read_table
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.text.words import tokens

log = logging.getLogger(__name__)

_COLUMNS = ("source", "line", "offset", "text", "date", "start", "end")

_Place = tuple[int, int, int]  # a sentence's line and offset, and a hash of it apart from hyphens

Changed = dict[Source, SourceRecord]  # each file with the record of its old version


class _Stored(NamedTuple):
    """A stored sentence: a hash of its very text, and its usages' dates and edges."""

    text_hash: int
    dates: set[str | None]
    edges: set[int]


def read_otherwise(
    snapshot: Snapshot, sources: Sequence[Source], dialect: Dialect, *, to_the_letter: bool
) -> list[Source]:
    """Return those of the files in which today's rules do not find all the stored sentences.

    `to_the_letter`, a sentence must also have the same hyphens and date, and no stored usage may
    cut one of today's words.
    """
    if not sources:
        return []
    stored = _stored_sentences(snapshot, {source.key for source in sources})
    annotated = set(
        Annotations.stored(snapshot.root, snapshot.manifest).table["source"].to_pylist()
    )
    differing = []
    for source in sources:
        missing = dict(stored.get(source.key, {}))
        try:
            for item in source.read(dialect) if missing else ():
                if not isinstance(item, Record):
                    continue
                place = _place(item.line, item.offset, item.text)
                if to_the_letter and (old := missing.get(place)):
                    has_same_date = source.key in annotated or old.dates == {item.date}
                    if not (has_same_date and _has_same_words(old, item, dialect.language)):
                        continue
                missing.pop(place, None)
        except InputError:
            continue  # the job will say so, and add nothing from it
        if missing:
            differing.append(source)
    return differing


def _place(line: int, offset: int, text: str) -> _Place:
    return line, offset, hash(text.replace("\u00ad", "-"))


def _has_same_words(old: _Stored, record: Record, language: str) -> bool:
    if old.text_hash != hash(record.text):
        return False
    if record.spans or record.lemmas is not None:  # whose spans the file itself gives
        return True
    words = tokens(record.text, language) if record.tokens is None else record.tokens
    return not any(word[0] < edge < word[1] for word in words for edge in old.edges)


def _stored_sentences(snapshot: Snapshot, keys: set[str]) -> dict[str, dict[_Place, _Stored]]:
    """Return each file's sentences that have a usage which is known by its place."""
    sentences: dict[str, dict[_Place, _Stored]] = {}
    for segment in snapshot.manifest.segments:
        usages = read_table(snapshot.root, segment.usages, [*_COLUMNS, "id"])
        is_wanted = pc.and_(pc.is_in(usages["source"], pa.array(keys)), usages["id"].is_null())
        groups = usages.filter(is_wanted).group_by(_COLUMNS[:5], use_threads=False)
        found = groups.aggregate([("start", "list"), ("end", "list")])
        if not len(found):
            continue
        numbers = pc.unique(found["text"]).to_numpy()
        texts = read_table(snapshot.root, segment.texts, ["text"], numbers)["text"].to_pylist()
        text_of_number = dict(zip(numbers.tolist(), texts, strict=True))
        for row in found.to_pylist():
            text = text_of_number[row["text"]]
            place = _place(row["line"], row["offset"], text)
            of_file = sentences.setdefault(row["source"], {})
            old = of_file.setdefault(place, _Stored(hash(text), set(), set()))
            old.dates.add(row["date"])
            old.edges.update(row["start_list"], row["end_list"])
    return sentences


@dataclass(frozen=True)
class Replacement:
    """What a job replaces, which is usually nothing.

    Attributes:
        old_keys: For each changed file, the key of its old version.
        outdated: The sources and corpora of the stored usages that must go.
        outdated_counts: Those of the text whose counts must go. It may have no stored usage.
    """

    old_keys: dict[Path, str] = field(default_factory=dict)
    outdated: set[SourceAndCorpus] = field(default_factory=set)
    outdated_counts: set[SourceAndCorpus] = field(default_factory=set)

    def stage_removal(self, writer: Writer) -> None:
        """Have the writer's next commit drop the old usages. Without a commit, they stay."""
        if self.outdated:
            writer.stage(segments=segments_without(writer.snapshot(), self.outdated))

    def refuse_if_broken(self, plan: Plan, skips: SkipTally) -> None:
        """Raise `InputError` if a new version is too poor to take the old one's place."""
        for source, tally in plan.tallies.items():
            if source.path in self.old_keys and not _stores_more_than_it_loses(tally):
                raise _mostly_lost(source, tally, skips)
        if self.outdated:
            self._refuse_if_replaced_by_nothing(plan)

    def _refuse_if_replaced_by_nothing(self, plan: Plan) -> None:
        # Under a cap, one file's usages may give way to another's, but not to nothing.
        giving_keys = set[str]()
        if plan.count(State.NEW):
            giving_keys = plan.sources_with(State.NEW, State.OVER_CAP)
        giving_paths = {source.path for source in plan.tallies if source.key in giving_keys}
        outdated_keys = {key for key, _ in self.outdated}
        for path, old_key in self.old_keys.items():
            if old_key in outdated_keys and path not in giving_paths:
                raise InputError(
                    f"Nothing was replaced, as {path} now gives no usage to store: each is already "
                    "there from another file, or over the cap. Mend it, or leave it out."
                )


def find_replacement(
    snapshot: Snapshot, ledger: Ledger, inputs: Sequence[Source], dialect: Dialect, *, allowed: bool
) -> Replacement:
    """Find the inputs that have changed, and have the ledger forget their old versions.

    Raises:
        InputError: If a file has changed, and replacing is not `allowed`.
    """
    changed = _changed_files(ledger, inputs, allowed=allowed)
    if allowed:
        unchanged = [source for source in inputs if source not in changed]
        changed |= _misread_files(snapshot, ledger, unchanged, dialect)
    if not changed:
        return Replacement()
    old_records = ledger.records()
    gone = _versions_that_go(changed, inputs, old_records)
    has_given_ids = any(segment.given_ids for segment in snapshot.manifest.segments)
    ledger.set_records(_remaining_records(old_records, changed, gone, reread_all=has_given_ids))
    ledger.forget_barren(changed)  # or a new version that holds nothing would escape the checks

    def those_that_go(origins: set[SourceAndCorpus]) -> set[SourceAndCorpus]:
        owners = owning_records(origins, old_records)
        return {origin for origin, owner in owners.items() if owner in gone}

    return Replacement(
        old_keys={source.path: old.key for source, old in changed.items()},
        outdated=those_that_go(sources_in(snapshot)),
        outdated_counts=those_that_go(counted_sources(snapshot)),
    )


def warn_of_lost_labels(original: Snapshot, kept: Snapshot) -> None:
    """Warn if the usages that were replaced had senses."""
    labels = original.labelled - kept.labelled
    if labels:
        log.warning("The older versions had %s, which went with them.", counted(labels, "label"))


def _changed_files(ledger: Ledger, inputs: Sequence[Source], *, allowed: bool) -> Changed:
    """Return the files to replace, and warn of those that only look as if they would be."""
    edited: Changed = {}
    with_other_options: Changed = {}
    namesakes = []
    for source in inputs:
        old = ledger.record_of(source)
        if old is None:
            if ledger.has_namesake(source):
                namesakes.append(source.name)
        elif old.content != source.content:
            edited[source] = old
        elif old.options != ledger.options_digest:
            with_other_options[source] = old
    if namesakes:
        log.warning(
            "The corpus has other files of these names, whose usages stay: %s.",
            listing(namesakes, 3),
        )
    if allowed:
        return edited | with_other_options
    if with_other_options:
        log.warning(
            "Usages that were read with other options stay as they are, unless you pass %s: %s.",
            option("replace", True),
            listing((source.name for source in with_other_options), 3),
        )
    if edited:
        raise InputError(
            f"Changed since it was indexed: {listing(map(_with_partner, edited), 3)}. "
            f"{option('replace', True)} swaps its usages for the new ones. "
            f"To keep both, index this version into another {option('corpus')}."
        )
    return {}


def _misread_files(
    snapshot: Snapshot, ledger: Ledger, inputs: Sequence[Source], dialect: Dialect
) -> Changed:
    """Return the unchanged files whose stored sentences are not those that today's rules give."""
    known = {source: old for source in inputs if (old := ledger.record_of(source))}
    # One that has been renamed is stored under the key of its old name.
    as_stored = {replace(source, former_key=old.key): source for source, old in known.items()}
    older = ledger.may_read_otherwise(as_stored)
    misread = read_otherwise(snapshot, older, dialect, to_the_letter=True)
    return {as_stored[source]: known[as_stored[source]] for source in misread}


def _with_partner(source: Source) -> str:
    """Name a source's file, and the one that is read along with it: either may have changed."""
    if source.partner:
        return f"{source.path} or {source.partner.name}"
    return str(source.path)


def _versions_that_go(
    changed: Changed, inputs: Sequence[Source], records: list[SourceRecord]
) -> set[SourceAndCorpus]:
    """Return the key and corpus of each old version, unless a copy of it lives on."""
    old_versions = set(changed.values())
    # Contents that are unchanged, but are to be read with other options.
    reread = {old.content for source, old in changed.items() if old.content == source.content}
    input_contents = {source.content for source in inputs}
    latest_record = {(record.key, record.corpus): record for record in records}
    gone = set()
    for old in old_versions:
        has_copy_in_input = old.content in input_contents
        was_seen_elsewhere_since = latest_record[old.key, old.corpus] not in old_versions
        if old.content in reread or not (has_copy_in_input or was_seen_elsewhere_since):
            gone.add((old.key, old.corpus))
    return gone


def _remaining_records(
    records: list[SourceRecord], changed: Changed, gone: set[SourceAndCorpus], *, reread_all: bool
) -> list[SourceRecord]:
    """Return the ledger's records as they are once the `gone` versions are replaced."""
    old_versions = set(changed.values())
    remaining = []
    for record in records:
        if (record.key, record.corpus) in gone:
            continue
        if record in old_versions:
            # Its usages stay for the sake of a copy, but its path now belongs to the new version.
            record = replace(record, place=record.key, nearby="")
        if reread_all:
            # Another file may have been passed over for an id that an old version now gives up.
            record = replace(record, finished=())
        remaining.append(record)
    return remaining


def _stores_more_than_it_loses(tally: FileTally) -> bool:
    """Compare by records too, or one good sentence of many words would outweigh many bad rows."""
    lost = tally.skipped + tally.illegible
    return tally.usable > lost and 2 * lost < tally.records


def _mostly_lost(source: Source, tally: FileTally, skips: SkipTally) -> InputError:
    cause = f"Skipped: {str(skips) or 'none'}."
    if tally.illegible:
        cause += f" Targets that hold no legible character: {tally.illegible:,}."
    return InputError(
        f"Nothing was replaced, as {source.path} now gives {counted(tally.usable)}. "
        f"{cause} Mend it, or leave it out."
    )
