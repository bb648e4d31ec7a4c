"""The first half of `index`: deciding what the drafts do to the store, and telling the user."""

import logging
from collections.abc import Sequence

from polyseme.errors import InputError, listing, option
from polyseme.indexer.documents import Comparison, Document
from polyseme.indexer.files import File, Files, Standing
from polyseme.indexer.matching import COPY, OTHER_MARKS, OUTDATED, SKIPPED, Matching, with_remedy
from polyseme.indexer.revising import Revision
from polyseme.indexer.staging import Intake
from polyseme.readers.records import SkipTally
from polyseme.store.text import text_of
from polyseme.store.volumes import OpenVolume
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)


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
    while True:
        matching = Matching(comparison, replace=may_replace)
        revision = Revision(comparison, matching, sync=sync)
        changed = dict(revision.changed())
        if may_replace or not changed:
            break
        _refuse_edits(changed)
        _leave_alone(list(dict.fromkeys(changed.values())))
    _note_what_is_left_out(comparison, matching, skips)
    if changed:
        revision.refuse_great_losses(changed, sync=sync)
    _warn(matching, sync=sync)
    return Intake(writer, revision, skips)


def _refuse_edits(changed: dict[Document, File]) -> None:
    """Stop, unless the files are only read otherwise, or what is stored can't tell."""
    edited = {
        str(file) if old.file is file else f"{file} (stored from {old.file})": old.file is file
        for old, file in changed.items()
        if old.marks is not None and old.digest and not (old.file is file and file.is_unchanged)
    }
    if edited:
        together = "" if all(edited.values()) else "both files in one command, or "
        raise InputError(
            f"Changed since it was indexed: {listing(edited, 3)}. {option('replace', True)} "
            "takes the new version, and keeps the labels of unchanged sentences. To keep "
            f"both, index {together}this version into another {option('corpus')}."
        )


def _leave_alone(files: list[File]) -> None:
    for file in files:
        file.standing = Standing.KEPT
    log.warning(
        "These files give other sentences or dates than are stored from them, and are left "
        "alone: %s. %s takes them as they are read now.",
        listing(files, 3),
        option("replace", True),
    )


def _note_what_is_left_out(comparison: Comparison, matching: Matching, skips: SkipTally) -> None:
    """List the rows that are skipped, and the documents that repeat another."""
    firsts = {(old.corpus, old.digest): old for old in comparison.old if not old.file.is_open}
    notes = {}
    for new in sorted(comparison.new, key=lambda own: matching.left_out.get(own) == COPY):
        reason = matching.left_out.get(new)
        first = firsts.setdefault((new.corpus, new.digest), new)
        if reason in SKIPPED:
            notes[new] = reason, f"id {new.name}"
        elif new.is_listed or new in matching.unchanged or new.file.standing is Standing.KEPT:
            continue
        elif reason in (COPY, OUTDATED) or (first is not new and new.digest):
            notes[new] = reason or "it repeats another", first.title
    lines = comparison.first_lines(list(notes))
    for (new, (reason, detail)), line in zip(notes.items(), lines, strict=True):
        if reason in SKIPPED:
            new.file.skipped += 1
            skips.add(with_remedy(reason), new.file.origin.path, line, detail)
        else:
            skips.note("duplicate", reason, new.file.origin.path, line, detail)


def _warn(matching: Matching, *, sync: bool) -> None:
    reasons = matching.left_out
    if others := list(reasons.values()).count(OTHER_MARKS):
        log.warning(
            "%s of these ids %s already stored with another word or sense, or none. %s takes the "
            "new ones, and `polyseme label` sets only senses.",
            counted(others),
            "is" if others == 1 else "are",
            option("replace", True),
        )
    if outdated := [
        new for new in reasons if reasons[new] == OUTDATED and not new.file.stored_size
    ]:
        log.warning(
            "Left out, as a later file of the input has another version: %s. To take this one, "
            "index its file alone with %s.",
            listing(outdated, 3),
            option("replace", True),
        )
    if matching.continued:
        log.warning(
            "Other files have other text under the same names, so each counts as one document "
            "with it: %s. If they are unrelated, give them another %s.",
            listing(matching.continued, 3),
            option("corpus"),
        )
    if gone := [old.file for old in matching.orphans() if not sync and old.file.origin.folder]:
        log.warning(
            "These files have gone, but their documents are still stored: %s. %s removes them.",
            listing(dict.fromkeys(gone), 3),
            option("sync", True),
        )
