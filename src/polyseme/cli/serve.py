"""The command that starts the server."""

import json
import logging
import sys
from pathlib import Path
from urllib.parse import urlencode

import click
from click.core import ParameterSource

from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.render.terminal import plain
from polyseme.types import Device

log = logging.getLogger(__name__)

_MEGABYTE = 10**6


@click.command()
@options.store
@click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. One that other machines can reach needs --token or --no-token.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="The port. 0 takes a free one."
)
@click.option(
    "--token",
    envvar="POLYSEME_TOKEN",
    show_envvar=True,
    help="The secret that clients must send, in place of a new one. Other accounts can see a "
    "command line, so prefer the variable.",
)
@click.option("--no-token", is_flag=True, help="Let anyone who can reach it read the store.")
@click.option("--writable", is_flag=True, help="Save the senses that you correct, name or review.")
@click.option(
    "--time-limit",
    type=click.IntRange(1, 10**7),
    default=600,
    metavar="SECONDS",
    help="Stop a query that has run this long.",
)
@click.option(
    "--memory-limit",
    type=click.IntRange(1, 10**9),
    show_default="half of the machine's",
    metavar="MB",
    help="The memory that running queries may use together.",
)
@click.option(
    "--grace",
    type=click.IntRange(0, 10**6),
    default=25,
    metavar="SECONDS",
    help="How long requests may take to finish after SIGTERM.",
)
@click.option(
    "--access-log/--no-access-log",
    default=lambda: not sys.stderr.isatty(),
    show_default="unless that is a terminal",
    help="Write a line of JSON for each request to standard error.",
)
@options.wordnet
@click.option(
    "--dictionary",
    type=options.PATH,
    metavar="FILE",
    help="A dictionary for /disambiguate to choose from, in place of WordNet.",
)
@options.device
@options.as_json
def serve(
    store: Path,
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
    writable: bool,
    time_limit: int,
    memory_limit: int | None,
    grace: int,
    access_log: bool,
    wordnet: Path | None,
    dictionary: Path | None,
    device: Device,
    as_json: bool,
) -> None:
    """Answer queries over HTTP, and in a browser."""
    from distributed.system import MEMORY_LIMIT

    from polyseme.server.app import run
    from polyseme.server.guard import Access
    from polyseme.server.routes import Service
    from polyseme.server.workload import Workload

    def announce(address: str) -> None:
        # A browser sends what follows # to no server, so it reaches no log and no Referer.
        url = f"{address}/#{urlencode({'token': access.token})}" if access.token else address
        if as_json:
            click.echo(json.dumps({"url": url, "token": access.token}))
        else:
            # A token that was given outlives this run, whose output may be a shared log.
            click.echo(plain(f"Serving {store} at {address if token else url} (Ctrl-C stops it)"))

    access = Access.on(host, token, no_token)
    if click.get_current_context().get_parameter_source("token") is ParameterSource.COMMANDLINE:
        log.warning("Other accounts on this machine can see --token. Set POLYSEME_TOKEN instead.")
    workload = Workload(time_limit, memory_limit * _MEGABYTE if memory_limit else MEMORY_LIMIT // 2)
    opened = Store.open(store, device=device, progress=False)
    service = Service(opened, workload, wordnet, dictionary, writable, access_log)
    run(service, access, host, port, grace, announce)
