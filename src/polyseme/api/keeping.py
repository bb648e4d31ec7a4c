"""Where the vectors go that a query encodes: into the store, or else aside for a while."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import pyarrow as pa

from polyseme.api.handle import StoreHandle
from polyseme.errors import InputError, StoreError, option
from polyseme.readers.records import SkipTally
from polyseme.runtime.executor import IN_PROCESS
from polyseme.runtime.supervision import holding
from polyseme.runtime.temporary import TemporaryFolder
from polyseme.store.lines import unencoded
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import text_of
from polyseme.store.writer import Rehearsal, Writer, at_home_in, writing
from polyseme.text.formatting import counted, format_seconds

_MOST_FOLDERS = 100  # one for each query. Then their vectors are dropped.


@dataclass
class _Aside:
    """A commit with all that its queries could not write. It goes with the commit's snapshot."""

    snapshot: Snapshot | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Keeper:
    """A store's newest commit, and the vectors that one query adds to it.

    Attributes:
        snapshot: Both together.
    """

    def __init__(self, handle: StoreHandle, *, must_write: bool) -> None:
        self._handle = handle
        self._must_write = must_write
        self._committed = handle.snapshot()
        aside = self._aside
        if aside.snapshot and len(aside.snapshot.folders) >= _MOST_FOLDERS:
            aside.snapshot = None
        self.snapshot = self._committed if must_write else aside.snapshot or self._committed

    def encode(self, lacking: Sequence[pa.Table]) -> None:
        """Give vectors to some usages of the snapshot's text."""
        with ExitStack() as stack:
            if writer := self._writer(stack):
                self._run(writer, lacking)
        if writer:
            self.snapshot = self._committed = self._handle.snapshot()
        else:
            with holding(self._aside.lock):
                self._encode_aside(lacking)

    @property
    def _aside(self) -> _Aside:
        return self._committed.memoised("aside", _Aside)

    def _writer(self, stack: ExitStack) -> Writer | None:
        """Return the store's writer, if the store is free and is as the query has read it."""
        if not self._handle.may_write or self.snapshot.folders:
            return None
        try:
            writer = stack.enter_context(writing(self._handle.root))
            if writer.manifest.generation != self.snapshot.manifest.generation:
                raise StoreError(f"{self._handle.root} has just changed. Run the command again.")
        except StoreError:
            if self._must_write:
                raise
            return None
        return writer

    def _encode_aside(self, lacking: Sequence[pa.Table]) -> None:
        """Write segments to a temporary folder, and add them to those of the commit's queries."""
        earlier = self._aside.snapshot or self.snapshot
        if not set(self.snapshot.folders) <= set(earlier.folders):  # they have been dropped since
            earlier = self.snapshot
        folder = TemporaryFolder()
        rehearsal = Rehearsal(earlier, folder.path)
        try:
            self._run(rehearsal, [unencoded(earlier, usages) for usages in lacking])
        finally:  # so that a query which is stopped can go on when it is asked again
            kept = earlier.manifest.segments
            added = at_home_in(folder.path, rehearsal.manifest.segments[len(kept) :])
            spec = rehearsal.manifest.encoder
            manifest = replace(earlier.manifest, segments=(*kept, *added), encoder=spec)
            snapshot = Snapshot(earlier.root, manifest)
            snapshot.folders = (*earlier.folders, folder)
            snapshot.memoised("text", lambda: text_of(earlier), lasting=True)
            self.snapshot = self._aside.snapshot = snapshot if added else earlier

    def _run(self, writer: Writer, lacking: Sequence[pa.Table]) -> None:
        from polyseme.indexer.encoding import EncodingStep  # which imports Dask
        from polyseme.indexer.plan import Plan

        handle = self._handle
        writer.stage(encoder=self.snapshot.manifest.encoder)
        plan = Plan(text_of(self.snapshot))
        for usages in lacking:
            plan.add(usages)
        if not plan.usages:
            return
        step = EncodingStep(writer, plan, IN_PROCESS, handle.device, handle.progress)
        seconds, _ = step.estimate(writer.manifest.views)
        if seconds > handle.most_seconds:
            raise InputError(
                f"This query must first encode {counted(plan.usages, 'line')}, which takes about "
                f"{format_seconds(seconds)} and is over the server's {option('time_limit')}. Run "
                "it once from the command line, which keeps the vectors, or run `polyseme encode`."
            )
        step.run(SkipTally(), merge=not isinstance(writer, Rehearsal))
