"""The command that gives stored usages a dictionary's senses."""

from pathlib import Path
from typing import Any

import click

from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.render.tagging import render_tagging
from polyseme.cli.render.terminal import show, show_message
from polyseme.errors import InputError
from polyseme.text.formatting import counted
from polyseme.types import Device


@options.command(Store.open, Store.tag)
@options.store
@click.argument("words", metavar="[WORD]...", nargs=-1)
@options.dictionary
@options.wordnet
@click.option(
    "--min-fit",
    type=click.FloatRange(0, 1),
    help='Below this fit, the tag is "none of these".',
)
@click.option("--clear", is_flag=True, help="Take the tags off instead. Labels stay.")
@options.device
@options.as_json
def tag(store: Path, clear: bool, device: Device, as_json: bool, **arguments: Any) -> None:
    """Guess the senses of stored usages, from a dictionary.

    Tags every word that the dictionary has, or each WORD in all its forms. Labels stay as they are.
    """
    opened = Store.open(store, device=device)
    if not clear:
        show(opened.tag(**arguments), render_tagging, as_json)
    elif arguments["dictionary"] or arguments["wordnet"]:
        raise InputError("--clear takes tags off, and needs no dictionary. Leave one of them out.")
    else:
        count = opened.clear_tags(arguments["words"])
        show_message({"cleared": count}, f"Took the tags off {counted(count)}.", as_json)
