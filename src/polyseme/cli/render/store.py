"""What building, tagging, checking and scoring a store give, for a terminal."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rich.console import RenderableType

from polyseme.cli.render.terminal import bold, draw, draw_apart, paragraphs, plain, unwrapped
from polyseme.compress.methods import METHODS, SenseAxes
from polyseme.encoder.spec import describe_encoder
from polyseme.errors import listing
from polyseme.results import layouts, verdicts
from polyseme.results.evaluation import Evaluation
from polyseme.results.store import (
    AnnotateResult,
    Diagnosis,
    EncodeResult,
    IndexResult,
    Info,
    LabelResult,
    Step,
    Tagging,
    Training,
    Verification,
    ViewInfo,
)
from polyseme.text.formatting import counted, format_bytes, format_seconds
from polyseme.types import NO_MODEL, NONE_OF_THESE

_MOST_COLUMNS = 30
_MOST_TAGS = 60


def render_encoded(result: EncodeResult) -> RenderableType:
    """Say what `encode` added, and what it left out."""
    return unwrapped(_what_was_encoded(result) + ["Nothing was written."] * result.dry_run)


def _what_was_encoded(result: EncodeResult) -> list[str]:
    lines = []
    if result.strata:
        strata = counted(len(result.strata), "stratum", "strata")
        lines.append(f"Drawn in {strata}: {listing(result.strata, 4)}.")
    if result.dry_run:
        time = format_seconds(result.estimated_seconds or 0)
        disk = format_bytes(result.estimated_bytes or 0)
        lines.append(f"Would add {counted(result.added)}, in about {time} and {disk} of disk.")
    elif result.usages:
        lines.append(f"Added {counted(result.added)}. The store has {result.usages:,}.")
    else:
        lines.append("Nothing is encoded yet. Queries encode what they need.")
    if result.over_cap:
        lines.append(f"Left out {result.over_cap:,} over the cap.")
    return lines


def render_indexed(result: IndexResult) -> RenderableType:
    """Say what `index` read, what it added, and what it left out."""
    lines = _what_was_read(result)
    counts = {
        "new": result.documents_added,
        "changed": result.documents_changed,
        "removed": result.documents_removed,
    }
    changes = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    lines.append(f"Documents: {', '.join(changes) or 'none new'}.")
    lines += _what_was_encoded(result)
    if result.view:
        lines.append(f"Queries use the view {result.view}.")
    for skip in result.skip_reasons:
        lines.append(f"Skipped {skip.count:,} because {skip.reason}. The first: {skip.example}.")
    if result.replaced:
        lines.append(f"Took out {counted(result.replaced)} whose sentences have changed or gone.")
    if result.undated:
        lines.append(f"Documents without a date: {result.undated:,}.")
    if result.duplicates:
        lines.append(f"Documents that repeat another: {result.duplicates:,}.")
    if result.report:
        lines.append(f"Each is listed in {result.report}")
    if result.dry_run:
        lines.append("Nothing was written.")
    return unwrapped(lines)


def _what_was_read(result: IndexResult) -> list[str]:
    lines = []
    if result.formats:
        files = ", ".join(
            f"{counted(count, 'file')} ({name})" for name, count in result.formats.items()
        )
        words = f"{counted(result.words_read, 'word')} in " if result.words_read else ""
        lines.append(f"Read {words}{files}.")
    for dates in result.dates:
        span = dates.first if dates.first == dates.last else f"{dates.first} to {dates.last}"
        lines.append(f"Dates from {dates.origin}: {span} ({counted(dates.files, 'file')}).")
    if result.columns:
        lines.append(f"Columns: {listing(result.columns, _MOST_COLUMNS)}.")
    return lines


def render_annotated(result: AnnotateResult) -> RenderableType:
    """Say what `annotate` matched, and what that changed."""
    documents = counted(result.documents, "document")
    return unwrapped(
        [
            f"Matched {documents} by {result.key}.",
            f"Columns: {listing(result.columns, _MOST_COLUMNS)}.",
            f"Changed {counted(result.changed)}.",
        ]
    )


def render_labelled(result: LabelResult) -> RenderableType:
    """Say how many usages `label` has given a sense, and how many had another."""
    changed = f" Changed the sense of {result.changed:,}." if result.changed else ""
    return f"Labelled {counted(result.labelled)}.{changed}"


def render_compressed(view: ViewInfo) -> RenderableType:
    """Describe the view that `compress` saved."""
    axes = counted(view.axes, "axis", "axes")
    size = counted(view.bytes_per_vector, "byte")
    message = f"Saved the view {view.name}: {axes}, {size} a vector"
    if view.variance_kept:
        message += f", {view.variance_kept:.0%} of the variance"
    message += "."
    if METHODS.get(view.method) is SenseAxes:
        message += f" Fitted on {view.fitted_on}."
    return plain(message)


def render_verification(result: Verification) -> RenderableType:
    """List the damaged files, each with its remedy."""
    if result.ok:
        lines = [f"All {result.checked:,} parts ({format_bytes(result.bytes_checked)}) are whole."]
    else:
        lines = [f"{len(result):,} of {result.checked:,} parts are damaged."]
    if result.set_aside:
        lines.append(f"What the repair dropped is set aside in {result.set_aside}")
    for damage in result:
        lines += [f"{damage.path} is {damage.problem}.", f"  {damage.remedy}"]
    return unwrapped(lines)


def render_info(store: Info) -> RenderableType:
    """Show a store's counts and encoder, above a table of its views."""
    words = counted(store.words, "word")
    tagged = f", {store.tagged:,} tagged" if store.tagged else ""
    lacking = f", {store.incomplete:,} without all their text" if store.incomplete else ""
    running = f"{counted(store.running_words, 'running word')} in " if store.running_words else ""
    facts = {
        "text": f"{running}{counted(store.documents, 'document')}{lacking}",
        "usages": f"{store.usages:,} of {words}, {store.labelled:,} labelled{tagged}",
        "corpora": _with_counts(store.corpora),
        "groupings": _with_counts(store.groupings),
        "dates": f"{store.years[0]}..{store.years[1]}" if store.years else "none",
        "encoder": f"{describe_encoder(store.encoder)}, {store.encoder.precision}",
        "language": store.language,
        "on disk": f"{format_bytes(store.bytes_on_disk)} in {counted(store.segments, 'segment')}",
    }
    if store.saved_words:
        facts["senses"] = f"saved for {counted(store.saved_words, 'word')}"
    if store.encoder.model != NO_MODEL:
        facts["revision"] = store.encoder.revision
    views, *metadata = layouts.info_grids(store)
    history = ["", "How it was made:", *map(_describe_step, store.history)] if store.history else []
    return paragraphs(*_aligned(facts), draw(views), *draw_apart(metadata), *history)


def _describe_step(step: Step) -> str:
    options = (
        name.replace("_", " ") + ("" if value == "True" else f" {value}")
        for name, value in step.options.items()
    )
    return f"{step.date}, Polyseme {step.version}: {', '.join([step.command, *options])}"


def _with_counts(counts: Mapping[str, int]) -> str:
    return listing(f"{name} ({count:,})" for name, count in counts.items())


def render_diagnosis(machine: Diagnosis) -> RenderableType:
    """List what will be used, and then the problems."""
    facts = {
        "cores": str(machine.cores),
        "GPUs": ", ".join(machine.gpus) or "none",
        "encoding": f"{machine.encoder_device}, in {machine.precision} for the default models",
        "searching": machine.search_device,
        "WordNet": machine.wordnet or "not in the usual places: give --wordnet",
        "versions": ", ".join(f"{name} {number}" for name, number in machine.versions.items()),
    }
    return paragraphs(*_aligned(facts), *(f"Problem: {problem}" for problem in machine.problems))


def _aligned(facts: Mapping[str, str]) -> list[str]:
    """Return a line for each fact, with the values aligned after their names."""
    return [f"{name:<10} {value}" for name, value in facts.items()]


def render_tagging(result: Tagging) -> RenderableType:
    """Show how many usages each sense got, and then what was left."""
    rows = result.rows
    if len(rows) > _MOST_TAGS:
        rows = tuple(sorted(rows, key=lambda row: -row.n)[:_MOST_TAGS])
    parts = [draw(grid) for grid in layouts.tagging_grids(replace(result, rows=rows))]
    if len(result) > len(rows):
        parts.append(f"… and {len(result) - len(rows):,} rarer senses. Use --json to see them.")
    parts.append(f"Gave a sense to {counted(result.tagged)}.")
    if result.none_of_these:
        parts.append(
            f"No known sense fits {result.none_of_these:,} more. List them with "
            f'`usages --sense "{NONE_OF_THESE}"`, or cluster them with `explain`.'
        )
    if result.untagged:
        parts.append(f"Usages of words that the dictionary lacks: {result.untagged:,}.")
    if result.kept:
        parts.append(f"Of those, {result.kept:,} keep earlier tags. --clear takes them off.")
    if result.unused_words:
        words = listing(result.unused_words)
        parts.append(f"No stored usage fits the spelling and class of {words}.")
    parts.append("Tags are guesses. `polyseme review STORE WORD` checks and improves them.")
    return paragraphs(*parts)


def render_training(result: Training) -> RenderableType:
    """Show the score after each epoch, and the command that uses the model."""
    command = f"polyseme index STORE INPUT --model {shlex.quote(result.path)} --small"
    return paragraphs(*map(draw, layouts.training_grids(result)), f"Use it: {command}")


def render_evaluations(results: Sequence[Evaluation]) -> RenderableType:
    """Show each store's scores and its recommendation, with an empty line between stores."""
    parts: list[RenderableType] = []
    for result in results:
        if parts:
            parts.append("")
        parts.append(bold(verdicts.task_heading(result)))
        if caveat := verdicts.caveat(result):
            parts.append(caveat)
        parts += [describe_encoder(result.encoder), *draw_apart(layouts.evaluation_grids(result))]
        parts += ["", *verdicts.footnotes(result), "", bold(result.recommendation.summary)]
        if result.recommendation.command:
            parts.append(unwrapped([f"  {result.recommendation.command}"]))
    return paragraphs(*parts)
