"""Starting the workers, and telling the user where they are."""

import logging
import os
import signal
import socket
from contextlib import ExitStack, suppress

import uvicorn
from uvicorn.supervisors import Multiprocess

from pocketron.api.access import Access, is_loopback
from pocketron.api.config import Config
from pocketron.api.logs import logging_setup
from pocketron.api.metrics_folder import shared_folder
from pocketron.errors import PocketronError
from pocketron.runtime.events import log_event

_DRAIN_SECONDS = 20


def run_server(host: str, port: int, workers: int) -> None:
    config = Config.from_environment(os.environ)
    access = Access(config)
    access.require_address(host)
    # What cannot be used is refused here, in one line, and not by each worker.
    access.keys.load_file()
    config.read_default_settings()
    is_open, store = access.is_open, config.open_store().description
    options = uvicorn.Config(
        "pocketron.api.app:create_worker",
        factory=True,
        workers=workers,
        ws="none",
        log_config=logging_setup(config),
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than a load balancer's, which would else reuse a closed one
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        timeout_worker_healthcheck=60,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that both end with status 0
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(_listen(host, port))
        print(_greeting(host, listener.getsockname()[1], store, is_open), flush=True)
        warn_if_exposed(host, is_open)
        if workers == 1:
            uvicorn.Server(options).run([listener])
        else:
            stack.enter_context(shared_folder())
            Multiprocess(options, [listener]).run()


def warn_if_exposed(host: str, is_open: bool) -> None:
    if is_open and not is_loopback(host):
        detail = f"anyone who can reach {host} may read, teach and delete models"
        log_event("no keys are set", logging.WARNING, detail=detail, cure="POCKETRON_ADMIN_KEYS")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise PocketronError(
            f"cannot listen on {host}:{port}: {reason}; choose another --host or --port"
        ) from None


def _greeting(host: str, port: int, store: str, is_open: bool) -> str:
    reachable = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    key = "" if is_open else ' -H "Authorization: Bearer $POCKETRON_API_KEY"'
    sample = '{"x": {"links": 7, "sender": "unknown"}, "y": "spam"}'
    return (
        f"Pocketron is at {url} (the dashboard; the API's reference is at /docs)\n"
        f"Store: {store}\n"
        f"Try:   curl {url}/v1/models/mail/learn{key} -d '{sample}'"
    )
