"""Telling the user what is amiss with the outcome of a job."""

import logging

from polyseme.errors import InputError, listing
from polyseme.indexer.chunks import State
from polyseme.indexer.preparation import Preparation
from polyseme.readers.prose.cleaning import warn_if_unsegmented
from polyseme.readers.records import SkipTally
from polyseme.text.formatting import counted
from polyseme.text.words import loose_key

log = logging.getLogger(__name__)


def review_outcome(
    steps: Preparation, added: int, skips: SkipTally, report: str | None
) -> set[str]:
    """Warn of what a job has found, and return the keys of the files that it used.

    Raises:
        InputError: If all of the input was read, and has no usage that is sound.
    """
    plan = steps.plan
    passed_over = plan.count(State.OVER_CAP, State.STORED, State.STORED_WITH_OTHER_SENSE)
    if not added and not passed_over:
        if steps.reads_all:
            raise _nothing_to_add(steps, skips, report)
        return set()
    if count := plan.count(State.STORED_WITH_OTHER_SENSE):
        log.warning(
            "%s %s already stored with another sense or none. `polyseme label` sets their senses.",
            counted(count),
            "is" if count == 1 else "are",
        )
    review_words(steps)
    return plan.sources_used()


def review_words(steps: Preparation) -> None:
    """Warn of words that are mere characters, or of targets that the whole input lacks."""
    plan = steps.plan
    targets = steps.selection.targets
    if targets is None:
        if not any(chunk.has_marked for chunk in plan.chunks):
            warn_if_unsegmented(plan.word_counts)
    elif steps.reads_all:
        found = {loose_key(word) for word in plan.word_counts}
        wanted = dict.fromkeys(targets.word_of_form.values())
        if absent := [word for word in wanted if loose_key(word) not in found]:
            log.warning("%d of the targets never occur: %s.", len(absent), listing(absent))


def _nothing_to_add(steps: Preparation, skips: SkipTally, report: str | None) -> InputError:
    if skips.total():
        return InputError(
            f"Nothing was added, as every usage was skipped: {skips}. {report} lists them."
        )
    wanted = "none of the targets" if steps.selection.targets else "no usages"
    return InputError(f"Nothing was added: the input holds {wanted}.")
