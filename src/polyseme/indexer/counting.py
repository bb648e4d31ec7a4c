"""Keeping the counts of the text that a job has read, for frequencies."""

from collections.abc import Iterator, Set

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.indexer.plan import Plan
from polyseme.readers.targets import Targets
from polyseme.store import readings
from polyseme.store.readings import Counted, Recount
from polyseme.store.removal import SourceAndCorpus
from polyseme.store.tables import PASSAGES, distinct_tuples, joined_keys, metadata_fields
from polyseme.store.writer import Writer
from polyseme.types import Mask

_ORIGIN = ["source", "corpus"]


def stage_forgetting(writer: Writer, outdated: Set[SourceAndCorpus]) -> None:
    """Have the next commit drop the counts of files that have since changed."""
    _stage_without(writer, outdated, recount=None)


def stage_counts(writer: Writer, plan: Plan, targets: Targets | None, left_out: Set[str]) -> None:
    """Have the next commit keep the counts of the plan's files, but for those with these keys.

    A file that was counted before, for other targets, keeps the counts of those.
    """
    numbers = _countable(plan, left_out)
    if not numbers:
        return
    words = None if targets is None else set(targets.word_of_form.values())
    if writer.manifest.readings:
        origins: set[SourceAndCorpus] = set()
        for passages in plan.passages():
            own = passages.filter(np.isin(passages["input"].to_numpy(), numbers))
            origins |= distinct_tuples(own.select(_ORIGIN))
        _stage_without(writer, origins, Recount(plan.word_counts.keys(), words))
    more = readings.with_more(writer.root, writer.manifest.readings, _pieces(plan, numbers), words)
    writer.stage(readings=tuple(more))


def _countable(plan: Plan, left_out: Set[str]) -> list[int]:
    """Return the numbers of the sound files of running text. A copy in the input counts once."""
    used = plan.sources_used()
    first_with_key: dict[str, int] = {}
    for number, source in enumerate(plan.sources):
        tally = plan.tallies[source]
        is_sound = tally.is_barren or (tally.is_complete and source.key in used)
        if is_sound and not tally.lists_usages and source.key not in left_out:
            first_with_key.setdefault(source.key, number)
    return list(first_with_key.values())


def _pieces(plan: Plan, numbers: list[int]) -> Iterator[Counted]:
    for chunk in plan.chunks:
        passages = chunk.read("passages")
        stays = np.isin(passages["input"].to_numpy(), numbers)
        columns = [*PASSAGES.names, *metadata_fields(passages.column_names)]
        yield Counted(passages.select(columns), chunk.read("counts")).only(stays)


def _stage_without(writer: Writer, origins: Set[SourceAndCorpus], recount: Recount | None) -> None:
    if not origins:
        return
    gone = joined_keys(pa.table(list(zip(*origins, strict=True)), names=_ORIGIN), _ORIGIN)

    def goes(passages: pa.Table) -> Mask:
        return np.asarray(pc.is_in(joined_keys(passages, _ORIGIN), gone), np.bool_)

    kept = readings.without(writer.root, writer.manifest.readings, goes, recount)
    writer.stage(readings=tuple(kept))
