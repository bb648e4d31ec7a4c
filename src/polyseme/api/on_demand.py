"""Encoding what a query lacks, and keeping it: in the store if it may write, or else for a while."""

import logging
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from polyseme.api.handle import StoreHandle
from polyseme.errors import ModelError, StoreError
from polyseme.query import fairness
from polyseme.query.fairness import Wants
from polyseme.query.history.explain import start_dates
from polyseme.query.periods import Bins
from polyseme.query.senses.grouping import Grouping
from polyseme.query.subsets import Subset
from polyseme.query.words import Forms, commonest_words, find_word, words_to_scan
from polyseme.readers.records import SkipTally
from polyseme.runtime.executor import IN_PROCESS
from polyseme.runtime.supervision import holding
from polyseme.store.lines import may_lack_vectors, unencoded, unencoded_with_ids
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import text_of
from polyseme.store.writer import Rehearsal, Writer, at_home_in, writing
from polyseme.text.formatting import counted
from polyseme.types import NO_MODEL

log = logging.getLogger(__name__)

# The caps on what a query encodes, which docs/guides/indexing.md states.
LINES_OF_A_WORD = 2000  # over all its periods
EARLY_LINES = 2000  # more, before the first dates of its senses
WORDS_OF_A_SCAN = 2000
LINES_OF_A_SCAN = 50  # of each word in each period
EARLY_LINES_OF_A_SCAN = 20_000  # of all the words that it reports
MOST_LINES = 200_000  # of a query that names more words, or usages
_FEWEST_OF_A_PERIOD = 20
_MOST_UNSAVED = 100  # queries, whose vectors are then dropped


class _Unsaved:
    """The vectors that queries of one commit could not write. They go when its snapshot does."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.snapshot: Snapshot | None = None


class OnDemand:
    """One query's way to the vectors that it needs.

    Attributes:
        snapshot: The store with all that has been encoded for it, and with its fair sample.
    """

    def __init__(self, handle: StoreHandle) -> None:
        self._handle = handle
        self._committed = handle.snapshot()
        self._wants: Wants | None = None
        unsaved = self._unsaved
        if unsaved.snapshot and len(_folders(unsaved.snapshot)) >= _MOST_UNSAVED:
            unsaved.snapshot = None
        self.snapshot = unsaved.snapshot or self._committed

    @property
    def _unsaved(self) -> _Unsaved:
        return self._committed.memoised("unsaved", _Unsaved)

    def is_partial(self, forms: Sequence[str]) -> bool:
        """Say whether some usages of these words may lack their vectors, or have lost their text."""
        manifest = self.snapshot.manifest
        has_lost_text = any(volume.counts for volume in manifest.volumes)
        return may_lack_vectors(self.snapshot, forms) or (
            has_lost_text and len(text_of(self.snapshot).removed_usages) > 0
        )

    def words(self, forms: Forms, periods: Sequence[Subset] = (), *, clusters: bool) -> None:
        """Have a fair sample of some words in these periods, and perhaps a core for clusters."""
        every_form = [form for own in forms.values() for form in own]
        if not (forms and self.is_partial(every_form)):
            return
        lines = min(LINES_OF_A_WORD, MOST_LINES // len(forms))
        wants = Wants(forms=forms, periods=periods, lines=_share(lines, len(periods)))
        if clusters:
            core = fairness.core_of_word(self.snapshot, every_form)
            wants = replace(wants, core=core, core_lines=_share(lines, core.max(initial=0)))
        self._have(wants)

    def scan(
        self, periods: Sequence[Subset], lemmatise: bool, unfiltered: bool, *, clusters: bool
    ) -> None:
        """Do the same for the words that the user has chosen, or else for the commonest."""
        if not self.is_partial([]):
            return
        snapshot = self.snapshot
        forms, _ = words_to_scan(snapshot, lemmatise, 1, unfiltered)
        commonest = commonest_words(snapshot, lemmatise, unfiltered, WORDS_OF_A_SCAN)
        wants = Wants(
            forms=forms | commonest,
            periods=periods,
            lines=LINES_OF_A_SCAN,
            core=fairness.core_of_periods(snapshot, periods) if clusters else None,
            core_lines=LINES_OF_A_SCAN,
            topped_up=frozenset(commonest),
        )
        self._have(wants)

    def history(self, word: str, lemmatise: bool, bins: Bins, *, clusters: bool) -> Bins:
        """Do the same for one word over time, and return the periods that all its usages make."""
        word, forms = find_word(self.snapshot, word, lemmatise)
        if not self.is_partial(forms):
            return bins
        periods = fairness.periods_of_word(self.snapshot, forms, bins)
        self.words({word: forms}, periods, clusters=clusters)
        return replace(bins, chosen=periods)

    def early_lines(self, grouping: Grouping, words: Forms, within: Subset | None) -> bool:
        """Have the lines before the dates at which some words' senses start. Say if any were new."""
        if self._wants is None:
            return False
        stored = self.snapshot.vocabulary
        dates_by_forms = {
            forms: start_dates(self.snapshot, grouping.of_word(word, forms), within)
            for word, forms in words.items()
            if any(form in stored for form in forms)
        }
        most = min(EARLY_LINES, EARLY_LINES_OF_A_SCAN // max(1, len(dates_by_forms)))
        found = [
            fairness.early_lines(self.snapshot, forms, within, dates, most)
            for forms, dates in dates_by_forms.items()
        ]
        if not all(is_all for _, is_all in found):
            log.warning(
                "First dates rest on a sample and on %s of a word, as it has more. After "
                "`polyseme encode STORE WORD` they rest on all.",
                counted(most, "early line"),
            )
        if not self.encode([lacking for lacking, _ in found], "to find the first of each sense"):
            return False
        self._take_sample(fairness.survey(self.snapshot, self._wants, has_tried=True))
        return True

    def ids(self, ids: Sequence[str]) -> None:
        """Have the vectors of the usages with these ids."""
        snapshot = self.snapshot
        if not snapshot.manifest.is_encoded or len(snapshot.rows_with_ids(ids)) < len(set(ids)):
            self.encode([unencoded_with_ids(snapshot, ids)], "that you named")

    def labelled(self) -> None:
        """Have the vectors of the usages that came with a sense, unless the user has chosen others."""
        manifest = self.snapshot.manifest
        if not (manifest.is_encoded or manifest.is_selective):
            usages = text_of(self.snapshot).having("sense")
            self.encode([unencoded(self.snapshot, usages)[:MOST_LINES]], "that have a label")

    def encode(self, lacking: Sequence[pa.Table], purpose: str) -> bool:
        """Encode some usages of the snapshot's text, and say whether there were any to encode."""
        count = sum(map(len, lacking))
        if not count or self.snapshot.manifest.encoder.model == NO_MODEL:
            return False
        self._handle.progress.say(
            f"This needs the vectors of {counted(count, 'more line')} {purpose}."
        )
        try:
            if not self._encode_into_store(lacking):
                self._encode_aside(lacking)
        except ModelError as error:
            if not len(self.snapshot):
                raise
            log.warning("%s The answer rests on the vectors that the store has.", error)
            return False
        return True

    def _have(self, wants: Wants) -> None:
        draw = self.snapshot.manifest.draw
        if draw:  # whose size is the user's choice, and so is not outdone
            lines = min(wants.lines, draw.most)
            wants = replace(wants, lines=lines, is_users_sample=True)
            if wants.core is not None:
                core = fairness.core_of_draw(self.snapshot)
                wants = replace(wants, core=core, core_lines=draw.most)
        self._wants = wants
        found = fairness.survey(self.snapshot, wants)
        size = counted(len(wants.topped_up or wants.forms), "word")
        if self.encode(found.lacking, f"for a fair sample of {size}"):
            found = fairness.survey(self.snapshot, wants, has_tried=True)
        self._take_sample(found)
        if found.counted < found.total:
            self._handle.progress.say(
                f"The figures rest on a fair sample: {found.counted:,} of {counted(found.total, 'line')}."
            )

    def _take_sample(self, found: fairness.Survey) -> None:
        self.snapshot = self.snapshot.with_sample(found.fair)

    def _encode_into_store(self, lacking: Sequence[pa.Table]) -> bool:
        handle = self._handle
        if not handle.may_write or _folders(self.snapshot):
            return False
        with ExitStack() as stack:
            try:
                writer = stack.enter_context(writing(handle.root))
            except StoreError:  # it is read-only, or another process is writing
                return False
            if writer.manifest.generation != self.snapshot.manifest.generation:
                return False
            self._run(writer, lacking, merge=True)
        self.snapshot = self._committed = handle.snapshot()
        return True

    def _encode_aside(self, lacking: Sequence[pa.Table]) -> None:
        """Write segments to a temporary folder, and add them to those of this commit's queries."""
        unsaved = self._unsaved
        committed = self._committed
        with holding(unsaved.lock):
            earlier = unsaved.snapshot or committed
            # Another query may have started afresh, without what this one has.
            if not set(_names(self.snapshot)) <= set(_names(earlier)):
                earlier = self.snapshot
            folder = tempfile.TemporaryDirectory(prefix="polyseme-")
            rehearsal = Rehearsal(earlier, Path(folder.name))
            self._run(rehearsal, [unencoded(earlier, usages) for usages in lacking], merge=False)
            added = rehearsal.manifest.segments[len(earlier.manifest.segments) :]
            segments = (*earlier.manifest.segments, *at_home_in(rehearsal.root, added))
            manifest = replace(
                earlier.manifest, segments=segments, encoder=rehearsal.manifest.encoder
            )
            snapshot = Snapshot(committed.root, manifest)
            snapshot.memoised("text", lambda: text_of(committed))
            _folders(snapshot).extend([*_folders(earlier), folder])
            self.snapshot = unsaved.snapshot = snapshot

    def _run(self, writer: Writer, lacking: Sequence[pa.Table], *, merge: bool) -> None:
        from polyseme.indexer.encoding import EncodingStep  # which imports Dask
        from polyseme.indexer.plan import Plan

        handle = self._handle
        writer.stage(encoder=self.snapshot.manifest.encoder)
        plan = Plan(text_of(self.snapshot))
        for usages in lacking:
            plan.add(usages)
        if plan.usages:
            step = EncodingStep(writer, plan, IN_PROCESS, handle.device, handle.progress)
            step.run(SkipTally(), merge=merge)


def _folders(snapshot: Snapshot) -> list[tempfile.TemporaryDirectory[str]]:
    """Return the folders of a snapshot's unsaved segments, which last as long as it does."""
    return snapshot.memoised("folders", list)


def _names(snapshot: Snapshot) -> list[str]:
    return [segment.words.path for segment in snapshot.manifest.segments]


def _share(lines: int, periods: int) -> int:
    return max(_FEWEST_OF_A_PERIOD, lines // max(1, int(periods)))
