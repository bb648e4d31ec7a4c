"""The command line: parse, call the API, render."""

import logging
from collections.abc import Mapping
from typing import Any

import click

from polyseme import __version__
from polyseme.cli import build, change, demo, evaluate, index, query, review, serve, upkeep
from polyseme.cli.render.terminal import plain, redirect_as_utf8
from polyseme.errors import PolysemeError, spelling_options
from polyseme.runtime import collect_garbage_seldom

# The Python arguments whose flag is not simply their name with hyphens.
_FLAGS = {
    "between": "--from and --to",
    "columns": "--column",
    "k": "-k",
    "names": "--name",
    "periods": "--period",
    "texts": "--text",
    "within": "--in",
}
# The Python arguments that commands take by position, as the help names them.
_POSITIONAL = {
    "data": "DATA",
    "inputs": "INPUT",
    "sentence": "SENTENCE",
    "words": "WORD",
}


def as_flag(name: str, value: object) -> str:
    """Spell an option, and its value if it has one, as a command takes them."""
    if name in _POSITIONAL:
        return _POSITIONAL[name]
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-")
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {key}={item}" for key, item in value.items())
    return f"{flag} {value}"


class _WarningPrinter(logging.Handler):
    """Prints the library's warnings to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"Warning: {plain(record.getMessage())}", err=True)


class _Commands(click.Group):
    """Runs a command so that messages name flags, and a mistake prints one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        logger = logging.getLogger("polyseme")
        handler = _WarningPrinter()
        logger.addHandler(handler)
        try:
            with spelling_options(as_flag):
                return super().invoke(ctx)
        except PolysemeError as error:
            raise click.ClickException(plain(str(error))) from error
        finally:
            logger.removeHandler(handler)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    commands=[
        demo.demo,
        index.index,
        change.discover,
        build.compress,
        query.neighbors,
        query.disambiguate,
        build.tag,
        review.review,
        review.senses,
        change.change,
        change.timeline,
        change.explain,
        query.usages,
        query.collocates,
        query.words,
        serve.serve,
        evaluate.evaluate,
        build.train,
        query.info,
        query.export,
        index.encode,
        index.annotate,
        build.label,
        build.set_default,
        upkeep.remove,
        upkeep.compact,
        upkeep.warm,
        upkeep.verify,
        upkeep.doctor,
    ],
)
@click.version_option(__version__)
def main() -> None:
    """Store a vector for each use of each word, compress them, and ask what words mean."""
    redirect_as_utf8()
    collect_garbage_seldom()
