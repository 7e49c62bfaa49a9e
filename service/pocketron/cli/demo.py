"""Start the service and stream a data set into it, slowly enough to watch on the dashboard."""

import os
import socket
import tempfile
import time
from collections.abc import Iterator
from threading import Thread
from typing import Annotated, Any

import typer
from river import datasets

from pocketron.api.server import run_server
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
    try:  # or the samples would go to whatever is listening there
        socket.create_server((HOST, port)).close()
    except OSError:
        raise UnavailableError(f"port {port} is taken; give another with --port") from None
    # The user's own settings would point the demo at their store, or lock it with their keys.
    for variable in [name for name in os.environ if name.startswith("POCKETRON_")]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POCKETRON_STORE"] = f"sqlite:///{folder}/demo.db"
        Thread(target=_teach, args=(f"http://{HOST}:{port}", rate), daemon=True).start()
        run_server(HOST, port, workers=1)


def _teach(url: str, rate: float) -> None:
    client = Client(url)
    client.models()  # waits for the server
    client.create(MODEL, use="blend")
    say(f"Watch it pull ahead of the straight line at {url}/#model={MODEL}")
    learned = client.learn(MODEL, _paced(rate), batch_seconds=0.2).learned
    metrics = client.state(MODEL)["metrics"]
    blend = metrics["served"]["accuracy"]
    line = max(metrics[weights]["accuracy"] for weights in ("current", "pocket", "average"))
    say(f"Of {learned:,} samples, the blend got {blend:.1%} right and the line {line:.1%}.")
    say(f"Try: curl '{url}/v1/models/{MODEL}/predict?x.1=0.5&x.2=-1'")
    say("Still serving; Ctrl-C stops.")


def _paced(rate: float) -> Iterator[Any]:
    began = time.monotonic()
    for number, sample in enumerate(datasets.Bananas()):  # type: ignore[no-untyped-call]
        time.sleep(max(0, began + number / rate - time.monotonic()))
        yield sample


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(demo)
    run(app)
