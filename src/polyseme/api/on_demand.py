"""What each kind of query encodes when it lacks vectors, and how much of it at most."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from polyseme.api.handle import StoreHandle
from polyseme.api.keeping import Keeper
from polyseme.errors import InputError, ModelError
from polyseme.query.fairness import Survey, Wants, periods_of_word, survey
from polyseme.query.history.early_lines import early_lines
from polyseme.query.periods import Bins
from polyseme.query.senses.grouping import Grouping
from polyseme.query.subsets import Subset
from polyseme.query.words import Forms, commonest_words, known_forms, words_to_scan
from polyseme.results.history import Discovery, Explanation, Timeline, UsageMap
from polyseme.results.queries import Change
from polyseme.store.lines import may_lack_vectors, unencoded, unencoded_with_ids
from polyseme.store.snapshot import Snapshot
from polyseme.store.text import text_of
from polyseme.text.formatting import counted
from polyseme.types import NO_MODEL

log = logging.getLogger(__name__)

Figures = TypeVar("Figures", Change, Discovery, Explanation, Timeline, UsageMap)

# The caps on what a query encodes, which docs/guides/indexing.md states.
LINES_OF_A_WORD = 2000  # over all its periods
LINES_OF_A_CORE = 500  # which is as many as clusters are ever fitted on
EARLY_LINES = 2000  # more, before the first dates of its senses
WORDS_OF_A_SCAN = 2000
LINES_OF_A_SCAN = 50  # of each word in each period
EARLY_LINES_OF_A_SCAN = 20_000  # of all the words that it reports
MOST_LINES = 200_000  # at once
_MOST_CORES = MOST_LINES // LINES_OF_A_CORE
_FEWEST_OF_A_PERIOD = 20

_EVERYWHERE = Subset("all")


class OnDemand:
    """One query's way to the vectors that it needs. With `must_write`, they go into the store.

    Attributes:
        snapshot: The store with all that has been encoded for it, and with its fair sample.
    """

    def __init__(self, handle: StoreHandle, *, must_write: bool = False) -> None:
        self._progress = handle.progress
        self._keeper = Keeper(handle, must_write=must_write)
        self._wants: Wants | None = None
        self._survey: Survey | None = None
        self._most_early_lines: int | None = None  # if some word has more
        self.snapshot = self._keeper.snapshot

    @property
    def sampled_from(self) -> tuple[int, ...] | None:
        """The usages that the text has in each period, if the query counts only some of them."""
        census = self._survey and self._survey.census
        if not census or (census.counted == census.lines).all():
            return None
        return tuple(census.lines.sum(axis=0).tolist())

    def is_partial(self, forms: Sequence[str] = ()) -> bool:
        """Say whether some usages of these words may lack vectors, or have lost their text."""
        snapshot = self.snapshot
        if snapshot.manifest.encoder.model == NO_MODEL:  # the vectors that it was given are all
            return False
        has_lost_text = any(volume.counts for volume in snapshot.manifest.volumes)
        return may_lack_vectors(snapshot, forms) or (
            has_lost_text and len(text_of(snapshot).removed_usages) > 0
        )

    def words(self, forms: Forms, periods: Sequence[Subset] = (), *, clusters: bool) -> None:
        """Have a fair sample of some words in these periods, and for `clusters` their cores."""
        if not forms or not self.is_partial([form for own in forms.values() for form in own]):
            return
        most = min(LINES_OF_A_WORD, MOST_LINES // len(forms))
        lines = max(_FEWEST_OF_A_PERIOD, most // max(1, len(periods)))
        core = LINES_OF_A_CORE if clusters else 0
        self._wants = Wants(forms=forms, periods=periods, lines=lines, core=core)
        self._survey = self._have(self._wants)

    def lines(self, forms: Forms, within: Subset | None = None) -> None:
        """Have a fair sample of some words in a subset, or in all the text."""
        self.words(forms, [within or _EVERYWHERE], clusters=False)

    def history(self, word: str, forms: tuple[str, ...], bins: Bins, *, clusters: bool) -> Bins:
        """Have a fair sample of a word over time, in the periods that all its usages make."""
        if not self.is_partial(forms):
            return bins
        periods = periods_of_word(self.snapshot, forms, bins)
        self.words({word: forms}, periods, clusters=clusters)
        return replace(bins, chosen=periods)

    def scan(
        self,
        periods: Sequence[Subset],
        min_count: int,
        lemmatise: bool,
        unfiltered: bool,
        *,
        clusters: bool,
    ) -> None:
        """Have a fair sample of the words that the user has chosen, or else of the commonest."""
        if not self.is_partial():
            return
        encoded, _ = words_to_scan(self.snapshot, lemmatise, 1, unfiltered)
        commonest = commonest_words(self.snapshot, lemmatise, unfiltered, WORDS_OF_A_SCAN)
        lines = max(LINES_OF_A_SCAN, min_count)
        if len(periods) == 1:  # whose dates are compared, in any sample that the user has drawn
            lines *= 0 if self.snapshot.manifest.draw else 2
        wants = Wants(
            forms=encoded | commonest,
            periods=periods,
            lines=lines,
            core=LINES_OF_A_CORE if clusters else 0,
            scanned=frozenset(commonest),
        )
        if wants.forms:
            self._wants = wants
            self._survey = self._have(wants)

    def cores(self, suspects: Callable[[], Forms]) -> None:
        """Have the cores of the first of the words that a scan's sample casts suspicion on."""
        if self._wants and (words := dict(islice(suspects().items(), _MOST_CORES))):
            self._have(Wants(forms=words, core=LINES_OF_A_CORE))
            self._survey = self._surveyed(self._wants, has_tried=True)

    def senses(self, words: Forms, grouping: Callable[[], Grouping], within: Subset | None) -> bool:
        """Have what numbers and dates the senses of some words of the sample. Say if any was new.

        That is their cores, which a scan does without, and the lines before their senses start.
        """
        wants = self._wants
        if wants is None or not words:
            return False
        before = self.snapshot
        words = dict(islice(words.items(), _MOST_CORES))
        if wants.scanned is not None:
            self._have(Wants(forms=words, core=LINES_OF_A_CORE))
        most = min(EARLY_LINES, EARLY_LINES_OF_A_SCAN // len(words))
        found = [
            early_lines(self.snapshot, grouping().of_word(word, forms), forms, within, most)
            for word, forms in words.items()
            if any(form in self.snapshot.vocabulary for form in forms)
        ]
        self._most_early_lines = None if all(own.are_all for own in found) else most
        self.encode([own.lacking for own in found], "to find the first of each sense")
        if len(self.snapshot) == len(before):
            self.snapshot = before
            return False
        self._survey = self._surveyed(wants, has_tried=True)
        return True

    def ids(self, ids: Sequence[str]) -> None:
        """Have the vectors of the usages with these ids."""
        self.encode([unencoded_with_ids(self.snapshot, ids)], "that you named")

    def labelled(self) -> None:
        """Have the vectors of the usages that came with a sense, unless the user chose others."""
        manifest = self.snapshot.manifest
        if not (manifest.is_encoded or manifest.is_selective):
            usages = text_of(self.snapshot).having("sense")
            self.encode([unencoded(self.snapshot, usages)], "that have a label")

    def encode(self, lacking: Sequence[pa.Table], purpose: str) -> bool:
        """Encode some usages of the snapshot's text, and say whether any could be encoded."""
        count = sum(map(len, lacking))
        if not count or self.snapshot.manifest.encoder.model == NO_MODEL:
            return False
        need = f"This needs the vectors of {counted(count, 'more line')} {purpose}"
        if count > MOST_LINES:
            raise InputError(
                f"{need}, and a query encodes at most {MOST_LINES:,}. Ask for less, or run "
                "`polyseme encode` first."
            )
        self._progress.say(f"{need}.")
        try:
            self._keeper.encode([*lacking, *self._other_forms(lacking)])
        except ModelError as error:
            if not len(self.snapshot):
                raise
            log.warning("%s The answer rests on the vectors that the store has.", error)
            return False
        self.snapshot = self._keeper.snapshot
        return True

    def reported(self, result: Figures) -> Figures:
        """Give a result the text's own counts, where it has those of a sample."""
        if self._survey is None:
            return result
        if self._most_early_lines:
            log.warning(
                "First dates rest on a sample and on %s of a word, as it has more. After "
                "`polyseme encode STORE WORD` they rest on all.",
                counted(self._most_early_lines, "early line"),
            )
        census = self._survey.census
        counts: dict[str, Any] = {
            "lines": self.sampled_from,
            "undated": int(census.undated.sum()),
            "roughly_dated": int(census.roughly_dated.sum()),
        }
        if isinstance(result, Change):
            too_rough = dict(zip(self._survey.words, census.roughly_dated.tolist(), strict=True))
            rows = (replace(row, roughly_dated=too_rough.get(row.word, 0)) for row in result)
            counts["rows"] = tuple(rows)
        if self._wants and len(self._wants.scanned or ()) == WORDS_OF_A_SCAN:
            counts["commonest"] = WORDS_OF_A_SCAN
        return replace(result, **{name: counts[name] for name in counts if hasattr(result, name)})

    def _have(self, wants: Wants) -> Survey:
        found = self._surveyed(wants, has_tried=False)
        words = counted(len(wants.scanned or wants.forms), "word")
        if self.encode(found.lacking, f"for a fair sample of {words}"):
            found = self._surveyed(wants, has_tried=True)
        return found

    def _surveyed(self, wants: Wants, *, has_tried: bool) -> Survey:
        found = survey(self.snapshot, wants, has_tried=has_tried)
        self.snapshot = self.snapshot.with_sample(found.fair)
        return found

    def _other_forms(self, lacking: Sequence[pa.Table]) -> list[pa.Table]:
        """Return a usage of each form that a word would lose by getting its first vectors.

        Where the user has chosen which words get vectors, a word has only the forms that do.
        """
        snapshot = self.snapshot
        if not snapshot.manifest.is_selective:
            return []
        coming = {form for usages in lacking for form in usages["word"].unique().to_pylist()}
        words = known_forms(snapshot, sorted(coming), lemmatise=True)
        others = {form for own in words.values() if coming & set(own) for form in own} - coming
        unseen = sorted(form for form in others if form not in snapshot.vocabulary)
        return [text_of(snapshot).find([form])[:1] for form in unseen]


def require_vectors(snapshot: Snapshot, purpose: str) -> None:
    """Refuse work on all of a store's vectors, if it has text and none of those."""
    if snapshot.manifest.volumes and not len(snapshot):
        raise InputError(
            f"The store has text, but no vectors {purpose} yet. Run `polyseme encode` first."
        )
