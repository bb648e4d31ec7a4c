"""Commands that check, repair, compact, warm and trim a store, and check the machine."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from polyseme.api.store import Store
from polyseme.api.upkeep import bytes_freed_by, diagnose, is_irreplaceable
from polyseme.cli import options
from polyseme.cli.render.store import render_diagnosis, render_info, render_verification
from polyseme.cli.render.terminal import plain, show, show_message
from polyseme.errors import InputError
from polyseme.results.store import Verification
from polyseme.text.formatting import counted, format_bytes
from polyseme.types import Metric

_yes = click.option(
    "--yes", is_flag=True, help="Don't ask before deleting what only encoding can bring back."
)


@click.command()
@options.store
@click.option("--repair", is_flag=True, help="Apply the remedy for each damaged file.")
@_yes
@options.as_json
def verify(store: Path, repair: bool, yes: bool, as_json: bool) -> None:
    """Check every file of a store."""
    opened = Store.open(store)
    result = opened.verify()
    if repair and not result.ok:
        result = _repair(opened, result, ask=not yes)
    show(result, render_verification, as_json)
    if not result.ok:
        raise SystemExit(1)


@click.command()
@options.store
@click.option("--view", help="The view to delete, such as full.")
@click.option("--corpus", help="The corpus to delete.")
@click.option(
    "--in",
    "within",
    multiple=True,
    metavar="SUBSET",
    help="The documents to delete, as in document=1850.txt.",
)
@click.option("--text", is_flag=True, help="Delete the sentences in which no usage has a vector.")
@_yes
@options.as_json
def remove(
    store: Path,
    view: str | None,
    corpus: str | None,
    within: tuple[str, ...],
    text: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Delete documents, a corpus, a view, or the text."""
    opened = Store.open(store)
    if sum([view is not None, corpus is not None, bool(within), text]) != 1:
        raise InputError("Say what to remove with one of --in, --corpus, --view and --text.")
    if view is not None:
        what = f"the view {view}"
        removal: Callable[[], object] = partial(opened.remove_view, view)
        if not yes and is_irreplaceable(opened.path, view):
            _confirm(f"Only encoding the corpus again can bring back {view}. Delete it?")
    elif corpus is not None:
        what = f"the corpus {corpus}"
        removal = partial(opened.remove_corpus, corpus)
        if not yes and (usages := opened.info().corpora.get(corpus)) is not None:
            _confirm(f"Delete {what}, with its text, {counted(usages)} and their labels?")
    elif within:
        found = opened.remove(within, dry_run=True)
        what = f"{counted(found.documents, 'document')} of {' & '.join(within)}"
        removal = partial(opened.remove, within)
        if not yes:
            labels = counted(found.labels, "label")
            _confirm(f"Delete {what}, with {counted(found.usages)} and {labels}?")
    else:
        what = "the text that has no vectors"
        removal = opened.remove_text
        if not yes:
            _confirm("Only indexing the files again can bring back the text. Delete it?")
    freed = bytes_freed_by(opened.path, removal)
    name = view or corpus or " & ".join(within) or "text"
    message = f"Removed {what}, which frees {format_bytes(freed)}."
    show_message({"removed": name, "bytes_freed": freed}, message, as_json)


@click.command()
@options.store
@options.as_json
def compact(store: Path, as_json: bool) -> None:
    """Merge the segments that appends have left."""
    show(Store.open(store).compact(), render_info, as_json)


@options.command(Store.warm)
@options.store
@options.view
@options.metric
@options.as_json
def warm(store: Path, view: str | None, metric: Metric, as_json: bool) -> None:
    """Build the search index and the other caches ahead of queries."""
    show(Store.open(store).warm(view, metric=metric), render_info, as_json)


def _repair(store: Store, found: Verification, ask: bool) -> Verification:
    for damage in found:
        click.echo(f"{plain(damage.path)} is {damage.problem}.", err=True)
    if ask and any(damage.usages for damage in found):
        _confirm("Some usages will be dropped, and their files set aside. Go on?")
    repaired = store.repair()
    click.echo("Repaired. If anything was dropped, run `index` or `compress` again.", err=True)
    return replace(store.verify(), set_aside=repaired.set_aside)


def _confirm(question: str) -> None:
    click.confirm(f"{plain(question)} (--yes skips this)", abort=True, err=True)


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Show the hardware and libraries that will be used."""
    show(diagnose(), render_diagnosis, as_json)
