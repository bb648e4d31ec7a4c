"""The command that starts the server."""

import json
from pathlib import Path

import click

from polyseme.api.store import Store
from polyseme.cli import options
from polyseme.cli.render.terminal import plain
from polyseme.types import Device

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
    "--token", envvar="POLYSEME_TOKEN", show_envvar=True, help="A secret that clients must send."
)
@click.option("--no-token", is_flag=True, help="Let anyone who can reach it read the store.")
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
@options.wordnet
@options.device
@options.as_json
def serve(
    store: Path,
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
    time_limit: int,
    memory_limit: int | None,
    wordnet: Path | None,
    device: Device,
    as_json: bool,
) -> None:
    """Answer queries over HTTP, and in a browser."""
    from distributed.system import MEMORY_LIMIT

    from polyseme.server.app import run
    from polyseme.server.guard import Access
    from polyseme.server.routes import Service
    from polyseme.server.workload import Workload

    def announce(url: str) -> None:
        message = plain(f"Serving {store} at {url} (Ctrl-C stops it)")
        click.echo(json.dumps({"url": url}) if as_json else message)

    access = Access.on(host, token, no_token)
    service = Service(Store.open(store, device=device, progress=False), wordnet)
    most_bytes = memory_limit * _MEGABYTE if memory_limit else MEMORY_LIMIT // 2
    run(service, Workload(time_limit, most_bytes), host, port, access, announce)
