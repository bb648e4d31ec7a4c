"""Commands with which a person teaches a word's senses, and names, merges and splits them."""

import sys
from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.api.view import View
from polyseme.cli import options
from polyseme.cli.interview import Interview
from polyseme.cli.options import COUNT, PATH
from polyseme.cli.render.queries import render_review, render_word_senses
from polyseme.cli.render.terminal import show
from polyseme.errors import InputError, at_most_one
from polyseme.files import check_output
from polyseme.reports.files import save_concordance


@options.command(View.review)
@options.store
@click.argument("word")
@click.option("--lines", type=COUNT, help="How many lines to list, or to ask before a pause.")
@click.option("--earliest", is_flag=True, help="Ask about the lines that may date each sense.")
@click.option("--csv", type=PATH, metavar="FILE", help="Write the lines, to fill in for `label`.")
@options.seed
@options.view
@options.as_json
def review(
    store: Path, view: str | None, csv: Path | None, as_json: bool, **arguments: Any
) -> None:
    """Teach a word's senses, by answering its most useful lines.

    In a terminal each answer is one key, and is saved as a label at once. Elsewhere, or with --csv
    or --json, the lines are only listed.
    """
    opened = Store.open(store)
    if sys.stdin.isatty() and sys.stdout.isatty() and not (csv or as_json):
        Interview(opened, opened.view(view), **arguments).run()
        return
    check_output(csv, "CSV")
    result = opened.view(view).review(**arguments)
    if csv:
        save_concordance(csv, result)
    show(result, render_review, as_json)


@options.query(View.split_sense)
@click.argument("word")
@click.option("--name", "names", multiple=True, metavar="SENSE=NAME", help="Name a sense.")
@click.option("--senses", type=COUNT, help="The number of clusters that `explain` was asked for.")
@click.option("--merge", nargs=2, metavar="SENSE SENSE", help="Join the second to the first.")
@click.option("--split", metavar="SENSE", help="Divide a sense into clusters.")
@click.option("--parts", type=COUNT, help="How many clusters --split makes.")
@options.view
@options.as_json
def senses(
    view: View, word: str, senses: int | None, parts: int, as_json: bool, **edits: Any
) -> None:
    """List a word's senses, or name, merge or split them.

    A SENSE is a name or a number. Senses that get one name become one. A change saves all the
    senses, so that they last when text is added.
    """
    at_most_one(**edits)
    if names := edits["names"]:
        result = view.name_senses(word, _parse_names(names), senses=senses)
    elif senses:
        raise InputError("--senses says which clusters --name means. Give that too.")
    elif merge := edits["merge"]:
        result = view.merge_senses(word, merge)
    elif (split := edits["split"]) is not None:
        result = view.split_sense(word, split, parts=parts)
    else:
        result = view.senses(word)
    show(result, render_word_senses, as_json)


def _parse_names(pairs: tuple[str, ...]) -> dict[int | str, str]:
    names: dict[int | str, str] = {}
    for pair in pairs:
        sense, sign, name = pair.partition("=")
        if not sign or sense.strip() in names:
            raise InputError(f"Can't read --name {pair!r}. Name each sense once, as in 1=aircraft.")
        names[sense.strip()] = name
    return names
