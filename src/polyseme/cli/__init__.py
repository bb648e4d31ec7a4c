"""The command line: parse, call the API, render."""

import logging
from typing import Any

import click

from polyseme.cli import build, change, demo, doctor, evaluate, options, query, serve, upkeep
from polyseme.cli.spelling import as_flag
from polyseme.cli.text import plain
from polyseme.errors import PolysemeError
from polyseme.errors.wording import spelling_options


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"Warning: {plain(record.getMessage())}", err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("polyseme"), _Warnings()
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
        build.index,
        build.compress,
        query.neighbors,
        query.disambiguate,
        change.change,
        change.timeline,
        change.explain,
        serve.serve,
        evaluate.evaluate,
        query.info,
        query.export,
        build.label,
        build.set_default,
        upkeep.remove,
        upkeep.compact,
        upkeep.verify,
        doctor.doctor,
    ],
)
@click.version_option(package_name="polyseme")
def main() -> None:
    """Store a vector for each use of each word, compress them, and ask what words mean."""
    options.redirect_as_utf8()
