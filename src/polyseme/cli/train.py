"""The command that tunes an encoder."""

import shlex
from pathlib import Path
from typing import Any

import click
from rich.console import Group, RenderableType

from polyseme.api.training import train_encoder
from polyseme.cli import options
from polyseme.cli.index import columns, encoding
from polyseme.cli.options import COUNT_OR_ZERO, PATH
from polyseme.cli.render.terminal import plain, show, table
from polyseme.results.store import Training
from polyseme.text.formatting import number


@options.command(train_encoder)
@click.argument("out", type=PATH)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option(
    "--model", metavar="BASE", help="The model to start from.  [default: MiniLM, by language]"
)
@click.option(
    "--layers",
    help="The layers whose mean is trained.  [default: the last, or a tuned model's own]",
)
@click.option("--teacher", metavar="MODEL", help="Distil this model. The input needs no labels.")
@options.dictionary
@click.option("--wordnet", type=PATH, metavar="DIR", help="Take the definitions from this WordNet.")
@click.option(
    "--epochs",
    type=COUNT_OR_ZERO,
    help="Passes over the input. With 0, only the sense axes are trained.",
)
@click.option(
    "--learning-rate", type=float, help="That of the model's layers.  [default: by width and input]"
)
@click.option("--seed", type=COUNT_OR_ZERO, help="Fixes the random choices.")
@click.option("--language", help="The input's, as a code.")
@columns
@encoding
@options.device
@options.as_json
def train(out: Path, inputs: tuple[Path, ...], as_json: bool, **arguments: Any) -> None:
    """Tune a model to tell senses apart.

    INPUT is labelled usages as `index` reads them, or word-in-context pairs. The folder OUT then
    works as --model. If a run is stopped, the same command resumes it.
    """
    show(train_encoder(out, inputs, **arguments), _render_training, as_json)


def _render_training(result: Training) -> RenderableType:
    title = f"Trained on {result.items:,} {result.item_name}, with {result.held_out:,} held out"
    headers = ["epoch", result.measure]
    rows = [(str(row.epoch), number(row.score)) for row in result]
    command = f"polyseme index STORE INPUT --model {shlex.quote(result.path)} --small"
    return Group(table(title, headers, rows, right_aligned=headers), plain(f"Use it: {command}"))
