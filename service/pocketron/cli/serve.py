"""`pocketron serve`."""

from typing import Annotated

import typer


def serve(
    host: Annotated[
        str,
        typer.Option(help="The address. Beyond loopback, set keys or POCKETRON_OPEN_HOSTS."),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes that answer requests.")] = 1,
) -> None:
    """Run the service. POCKETRON_STORE says where models are kept."""
    from pocketron.api.server import run_server

    run_server(host, port, workers)
