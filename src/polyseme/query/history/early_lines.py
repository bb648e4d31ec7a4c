"""The lines that need vectors before the first dates of a word's senses can be trusted."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.query.history.dating import Dating
from polyseme.query.senses.model import WordSenses
from polyseme.query.subsets import Subset, date_ranks, passage_columns, passages_in
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import NO_ROW, stored_rows, text_of


class EarlyLines(NamedTuple):
    """The early usages to encode, and whether none will then be without a vector."""

    lacking: pa.Table
    are_all: bool


def early_lines(
    snapshot: Snapshot, senses: WordSenses, forms: tuple[str, ...], within: Subset | None, most: int
) -> EarlyLines:
    """Find all of a word's usages up to the last date at which its core shows a sense to start.

    Of more than `most`, take the word's earliest, and those just before each of these dates.
    """
    text = text_of(snapshot)
    usages = text.find(forms)
    passages = text.passages_of(usages["sentence"].to_numpy())
    dates = date_ranks(passage_columns(snapshot, ["date"])["date"])[passages]
    rows = stored_rows(snapshot, text, usages)
    order = np.flatnonzero(passages_in(snapshot, within)[passages])
    order = order[np.lexsort([usages["sentence"].to_numpy()[order], dates[order]])]

    firsts = [start.counted[:1] for start in Dating(senses, within, core=True).starts]
    first_dates = dates[np.isin(rows, senses.usages.rows[np.concatenate(firsts)])]
    ends = np.searchsorted(dates[order], first_dates, side="right")
    places = np.arange(ends.max(initial=0))
    distances = [places, *(np.where(places < end, end - places, len(places)) for end in ends)]
    nearest_first = order[np.argsort(np.min(distances, axis=0), kind="stable")]
    taken, left = (own[rows[own] == NO_ROW] for own in np.split(nearest_first, [most]))
    return EarlyLines(usages.take(np.sort(taken)), are_all=not len(left))
