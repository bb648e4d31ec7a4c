"""Commands that check, mend, tidy and trim a store."""

from dataclasses import replace
from pathlib import Path

import click

from polyseme.api.store import Store
from polyseme.cli import options, render
from polyseme.cli.options import show
from polyseme.cli.text import plain
from polyseme.errors import InputError
from polyseme.store.manifest import FULL, read_manifest
from polyseme.store.removal import views_without
from polyseme.text.formatting import counted, format_bytes

_yes = click.option(
    "--yes", is_flag=True, help="Don't ask before deleting what took encoding to make."
)


@click.command()
@options.store
@click.option("--repair", is_flag=True, help="Apply the remedies.")
@options.together(_yes, options.as_json)
def verify(store: Path, repair: bool, yes: bool, as_json: bool) -> None:
    """Check every file of a store."""
    opened = Store.open(store)
    found = opened.verify()
    if repair and not found.ok:
        click.echo("\n".join(f"{plain(row.path)} is {row.problem}." for row in found), err=True)
        if not yes and any(row.usages for row in found):
            _confirm("Some usages will be dropped, and their files set aside. Go on?")
        set_aside = opened.repair().set_aside
        click.echo("Repaired. If anything was dropped, run `index` or `compress` again.", err=True)
        found = replace(opened.verify(), set_aside=set_aside)
    show(found, render.verification, as_json)
    if not found.ok:
        raise SystemExit(1)


@click.command()
@options.store
@click.option("--view", help="The view to delete, such as full.")
@click.option("--corpus", help="The corpus to delete.")
@options.together(_yes, options.as_json)
def remove(store: Path, view: str | None, corpus: str | None, yes: bool, as_json: bool) -> None:
    """Delete a corpus, a view, or the full vectors."""
    opened = Store.open(store)
    manifest = read_manifest(opened.path)
    if view is not None and corpus is None:
        views_without(manifest, view)  # refuse before asking
        if not yes and (view == FULL or not manifest.has_full):
            _confirm(f"Only encoding the corpus again can bring back {view}. Delete it?")
        opened.remove_view(name := view)
    elif corpus is not None and view is None:
        count = opened.info().corpora.get(corpus)
        if count and not yes:
            _confirm(f"Delete the {counted(count)} of {corpus}?")
        opened.remove_corpus(name := corpus)
    else:
        raise InputError("Say what to remove with either --view or --corpus.")
    before, after = (
        sum(p.bytes for p in m.parts()) for m in (manifest, read_manifest(opened.path))
    )
    freed = max(0, before - after)
    message = (
        f"Removed the {'view' if view else 'corpus'} {name}, which frees {format_bytes(freed)}."
    )
    show({"removed": name, "bytes_freed": freed}, lambda _: plain(message), as_json)


@click.command()
@options.store
@options.as_json
def compact(store: Path, as_json: bool) -> None:
    """Merge the segments that appends have left."""
    show(Store.open(store).compact(), render.info, as_json)


def _confirm(question: str) -> None:
    click.confirm(f"{plain(question)} (--yes skips this)", abort=True, err=True)
