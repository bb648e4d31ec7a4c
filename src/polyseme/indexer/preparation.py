"""The first half of a job: from its inputs to a plan in which every usage has its state."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, listing, option
from polyseme.indexer.annotating import annotate_plan, annotations_for_inputs, keep_stored_dates
from polyseme.indexer.documents import note_odd_documents
from polyseme.indexer.ledger import Ledger
from polyseme.indexer.marking import StoredUsages
from polyseme.indexer.plan import Plan
from polyseme.indexer.reading import BatchReader
from polyseme.indexer.replacing import find_replacement, read_otherwise
from polyseme.indexer.report import Summary, summarise
from polyseme.indexer.sampling import Cap, Strata
from polyseme.readers.metadata import MetadataTable
from polyseme.readers.records import SkipTally
from polyseme.readers.selection import Selection
from polyseme.readers.sources import Source
from polyseme.runtime.executor import ClusterExecutor, Executor, LocalExecutor
from polyseme.runtime.progress import Progress
from polyseme.store.annotations import Annotations, NamedDocument, stored_documents
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.readings import count_words, counted_sources
from polyseme.store.segments import owning_records
from polyseme.store.snapshot import Snapshot
from polyseme.types import Mask

log = logging.getLogger(__name__)

# Parsing holds Python's lock. One thread parses while the other works on columns.
_READING_THREADS = 2


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a user asks a job to take in.

    Attributes:
        inputs: The files.
        selection: Which usages to take from them.
        metadata: A table that says more of their documents.
        replace_changed: Whether a changed file may replace its old usages.
    """

    inputs: Sequence[Source]
    selection: Selection
    metadata: MetadataTable | None
    replace_changed: bool


class Preparation:
    """The steps before encoding. They write nothing but the plan, so a dry run takes them too.

    Attributes:
        selection: Which usages the job takes.
        ledger: The files that the store has, less the old versions of those to replace.
        replacement: What the job replaces.
        inputs: The request's files, each with the key that the store knows it by.
        plan: The files that may have something to add.
        annotations: What the request's table says, once the files are read.
    """

    def __init__(
        self, request: Request, snapshot: Snapshot, skips: SkipTally, progress: Progress
    ) -> None:
        self._request = request
        self.selection = request.selection
        self._snapshot = snapshot
        self._skips = skips
        self._progress = progress
        self._strata = Strata.parse(request.selection.strata)
        self.annotations = Annotations.of({})
        self.ledger = Ledger(snapshot, request.selection)
        self.replacement = find_replacement(
            snapshot,
            self.ledger,
            request.inputs,
            request.selection.dialect,
            allowed=request.replace_changed,
        )
        recognised = self.ledger.recognise_renamed(request.inputs, skips)
        self.inputs = [self.ledger.with_stored_name(source) for source in recognised]
        sources = self._safe_to_read(self._unfinished())
        self.plan = Plan(sources, snapshot.manifest.encoder, request.selection.context, skips)

    @property
    def reads_all(self) -> bool:
        """Whether no input is passed over, so that the plan has all of it."""
        return len(self.plan.sources) == len(self.inputs)

    def read(self, scratch: Path, executor: Executor) -> Summary:
        """Read the files into chunks in `scratch`, and join them with their metadata."""
        folder = scratch.resolve() / "plan"
        folder.mkdir()
        paths = [source.path.absolute() for source in self.plan.sources]
        on_workers = isinstance(executor, ClusterExecutor) and executor.sees(paths)
        reader = BatchReader(
            folder=folder,
            selection=self.selection,
            snapshot=self._snapshot,
            has_older_words=self.ledger.has_older_rules,
            encoder=self.plan.encoder,
            strict=self._skips.strict,
            on_worker=on_workers,
        )
        with closing(LocalExecutor(_READING_THREADS)) as threads:
            self.plan.read(reader, executor if on_workers else threads, self._progress)
        self._annotate()
        return summarise(self.plan, self._strata if self.selection.most_per_word else None)

    def refuse_empty_strata(self, summary: Summary) -> None:
        """Raise `InputError` if the user's strata hold nothing of all the input."""
        if self.selection.strata and self.reads_all and summary.formats and not summary.strata:
            dates = listing(f"{dates.first}..{dates.last}" for dates in summary.dates)
            raise InputError(
                f"None of the text lies in the strata {self.selection.strata}. Its dates: "
                f"{dates}. Its columns: {listing(summary.columns, 30)}."
            )

    def decide(self, kept: Snapshot, executor: Executor) -> None:
        """Give the usages their states. `kept` is the store without what the job replaces."""
        sources = self.plan.sources
        stored = StoredUsages.of(
            kept,
            {source.key for source in sources},
            {source.key for source in self.ledger.by_older_rules(sources)},
            knows_any=self.ledger.knows_any(sources),
        )
        self.plan.decide_states(stored, self._cap(kept), executor, self._progress)
        note_odd_documents(self.plan.chunks, self.plan.void, self._all_annotations(), self._skips)

    def _unfinished(self) -> list[Source]:
        """Return the inputs that may have something to add."""
        uncounted = self._uncounted_by_older_rules()
        unfinished = [
            source
            for source in self.inputs
            if source.key in uncounted or not self.ledger.is_finished(source)
        ]
        # A new file may bring another word to the top, which the old files must then give too.
        return self.inputs if unfinished and self.selection.top else unfinished

    def _uncounted_by_older_rules(self) -> set[str]:
        """Return the keys of the files of running text that this job can count at last."""
        older = [] if self.selection.targets else self.ledger.by_older_rules(self.inputs)
        keys = {source.key for source in older if not source.format.lists_usages}
        if not keys:
            return keys
        corpus = self.selection.corpus or DEFAULT_CORPUS
        counted = counted_sources(self._snapshot)
        return {key for key in keys if (key, corpus) not in counted}

    def _safe_to_read(self, sources: list[Source]) -> list[Source]:
        """Leave out the files of which the store might gain a second copy of a usage."""
        older = self.ledger.may_read_otherwise(sources)
        unsafe = read_otherwise(self._snapshot, older, self.selection.dialect, to_the_letter=False)
        if unsafe:
            log.warning(
                "These files were indexed by rules that cut or decoded their text in another way, "
                "so nothing is added from them: %s. %s reads them afresh, and drops their old "
                "usages.",
                listing((source.name for source in unsafe), 3),
                option("replace", True),
            )
        left_out = set(unsafe)
        return [source for source in sources if source not in left_out]

    def _annotate(self) -> None:
        keep_stored_dates(self.plan, self._snapshot, self.ledger.known_keys)
        if table := self._request.metadata:
            stored = self._documents_not_read()
            self.annotations = annotations_for_inputs(table, self.plan, stored, self._skips)
        annotate_plan(self.plan, self._all_annotations())

    def _documents_not_read(self) -> set[NamedDocument]:
        """Return what the job's corpus has of the inputs that are passed over."""
        keys = {source.key for source in self.inputs} - {own.key for own in self.plan.sources}
        if not keys:
            return set()
        documents = stored_documents(self._snapshot)
        records = [replace(record, barren=False) for record in self.ledger.all_records()]
        owners = owning_records({document[:2] for document in documents}, records)
        ours = {(key, self.selection.corpus or DEFAULT_CORPUS) for key in keys}
        return {document for document in documents if owners[document[:2]] in ours}

    def _all_annotations(self) -> Annotations:
        earlier = Annotations.stored(self._snapshot.root, self._snapshot.manifest)
        return earlier.updated(self.annotations)

    def _cap(self, kept: Snapshot) -> Cap | None:
        selection = self.selection
        if not (selection.most_per_word or selection.top):
            return None
        return Cap(
            most=selection.most_per_word,
            words=self._commonest(selection.top, kept) if selection.top else None,
            strata=self._strata,
            seed=selection.seed,
            by_sentence=selection.sample is not None,
        )

    def _commonest(self, count: int, kept: Snapshot) -> pa.Array:
        """Return the commonest words in the strata. The store's other files count too."""
        keys = pa.array({source.key for source in self.plan.sources}, pa.string())

        def is_in_strata(table: pa.Table) -> Mask:
            return np.asarray(self._strata.of(table).is_valid(), np.bool_)

        def is_elsewhere_in_strata(table: pa.Table) -> Mask:
            return is_in_strata(table) & ~np.asarray(pc.is_in(table["source"], keys), np.bool_)

        totals = self.plan.count_words(is_in_strata)
        words = totals.keys() if self.selection.targets else None
        columns = ["source", *self._strata.columns]
        totals.update(count_words(kept, columns, is_elsewhere_in_strata, words).counts)
        ranked = sorted(totals, key=lambda word: (-totals[word], word))
        return pa.array(ranked[:count], pa.string())
