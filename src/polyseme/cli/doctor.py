"""The command that says what this machine offers."""

import click

from polyseme.api.diagnosis import diagnose
from polyseme.cli import options
from polyseme.cli.render.diagnosis import render_diagnosis
from polyseme.cli.render.terminal import show


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Show the hardware and libraries that will be used."""
    show(diagnose(), render_diagnosis, as_json)
