"""The command line: parse, call the API, render."""

import gc
import logging
from typing import Any

import click

from polyseme import __version__
from polyseme.cli import (
    build,
    change,
    demo,
    doctor,
    evaluate,
    index,
    query,
    serve,
    tag,
    train,
    upkeep,
)
from polyseme.cli.render.terminal import plain, redirect_as_utf8
from polyseme.cli.spelling import as_flag
from polyseme.errors import PolysemeError, spelling_options

# With Python's own 700, the collector keeps walking all of torch's objects as usages are read.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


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
        tag.tag,
        change.change,
        change.timeline,
        change.explain,
        query.usages,
        query.words,
        serve.serve,
        evaluate.evaluate,
        train.train,
        query.info,
        query.export,
        index.annotate,
        build.label,
        build.set_default,
        upkeep.remove,
        upkeep.compact,
        upkeep.verify,
        doctor.doctor,
    ],
)
@click.version_option(__version__)
def main() -> None:
    """Store a vector for each use of each word, compress them, and ask what words mean."""
    redirect_as_utf8()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
