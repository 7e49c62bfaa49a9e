"""Start the service and stream a data set into it, slowly enough to watch on the dashboard."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pocketron.cli.app import run
from pocketron.cli.terminal import say
from pocketron.client import Client
from pocketron.errors import UnavailableError

HOST = "127.0.0.1"
MODEL = "bananas"


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    rate: Annotated[float, typer.Option(min=1, help="Samples a second.")] = 25,
) -> None:
    """Watch a blend learn river's Bananas data set, which no straight line can separate.

    The store is thrown away after.
    """
    url = f"http://{HOST}:{port}"
    _require_free(port)
    with tempfile.TemporaryDirectory() as folder, Client(url, retry_seconds=0) as client:
        # The user's own settings would point the demo at their store, or lock it with their keys.
        env = {k: v for k, v in os.environ.items() if not k.startswith("POCKETRON_")}
        env["POCKETRON_STORE"] = f"sqlite:///{Path(folder) / 'demo.db'}"
        command = [sys.executable, "-m", "pocketron.cli", "serve", "--host", HOST, f"--port={port}"]
        with subprocess.Popen(command, env=env) as server:
            try:
                _wait_for(client, server)
                _teach(client, url, rate)
                say("Still serving; Ctrl-C stops.")
                server.wait()
            except KeyboardInterrupt:
                pass
            finally:
                server.terminate()


def _teach(client: Client, url: str, rate: float) -> None:
    client.retry_seconds = 120
    say("Starting a blend. The first time, compiling it takes about half a minute.")
    client.create(MODEL, use="blend")
    say(f"Watch it pull ahead of the straight line at {url}/#model={MODEL}")
    learned = client.learn(MODEL, _paced(rate), batch_seconds=0.2).learned
    metrics = client.state(MODEL)["metrics"]
    blend = metrics["served"]["accuracy"]
    line = max(metrics[weights]["accuracy"] for weights in ("current", "pocket", "average"))
    say(f"Of {learned:,} samples, the blend got {blend:.1%} right and the line {line:.1%}.")
    say(f"Try: curl '{url}/v1/models/{MODEL}/predict?x.1=0.5&x.2=-1'")


def _require_free(port: int) -> None:
    """Otherwise the samples would go to whatever is listening there."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        raise UnavailableError(f"port {port} is taken; give another with --port") from None


def _wait_for(client: Client, server: "subprocess.Popen[bytes]") -> None:
    while server.poll() is None:
        try:
            client.models()
            return
        except UnavailableError:
            time.sleep(0.2)
    raise UnavailableError("the service did not start")


def _paced(rate: float) -> Iterator[Any]:
    from river import datasets

    began = time.monotonic()
    for number, sample in enumerate(datasets.Bananas()):  # type: ignore[no-untyped-call]
        time.sleep(max(0, began + number / rate - time.monotonic()))
        yield sample


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(demo)
    run(app)
