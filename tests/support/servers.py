"""Real servers on loopback, as processes that a test starts, kills and starts again."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import redis

HAS_REDIS = shutil.which("redis-server") is not None
OTHER_SERVERS = Path(__file__).parents[2] / ".venv" / "servers"  # from `make servers`
POCKETRON = [sys.executable, "-c", "from pocketron.cli.app import main; main()"]


def _ports():
    """Below the range that outgoing connections use, and apart for processes that test at once."""
    first = 10_000 + os.getpid() % 50 * 200
    while True:
        yield from range(first, first + 200)


_PORTS = _ports()


def free_port():
    """A port that is free, as is the one 10,000 above, which a Redis Cluster node takes too."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port + 10_000)).close()
            return port
    raise AssertionError("unreachable")


def wait_until(condition, seconds=30, what="the condition"):
    """Poll until `condition` gives something true. A server that is away counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.RedisError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.03)


def patched(*statements):
    """The command, with constants changed so that a test need not be large or long."""
    return [sys.executable, "-c", "\n".join([*statements, POCKETRON[-1]])]


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("POCKETRON_")}


class Process:
    """A process in a group of its own, so that its workers end with it."""

    def __init__(self, command, folder, environment=None):
        self.command = [str(part) for part in command]
        self.folder = Path(folder)
        self.environment = environment
        self.process = None
        self.folder.mkdir(parents=True, exist_ok=True)

    def launch(self):
        with (self.folder / "output.log").open("ab") as log:
            self._launched_at = log.tell()
            self.process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    @property
    def latest_output(self):
        return (self.folder / "output.log").read_bytes()[self._launched_at :].decode()

    def start(self):
        self.launch()
        try:
            return self.wait_until_up()
        except BaseException:
            self.kill()
            raise

    def wait_until_up(self):
        def is_up():
            assert self.process.poll() is None, f"it ended:\n{self.output}"
            return self.answers()

        wait_until(is_up, seconds=120, what=f"{self.command[0]} to start")
        return self

    def answers(self):
        raise NotImplementedError

    @property
    def output(self):
        return (self.folder / "output.log").read_text(errors="replace")

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        """`kill -9`."""
        if self.process is not None:
            self.signal(signal.SIGKILL)
            self.process.wait()
            self.process = None

    def stop(self):
        """SIGTERM, and wait for the end. Gives the exit code."""
        self.process.terminate()
        code = self.process.wait(40)
        self.kill()
        return code

    def restart(self):
        self.kill()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        # A `noexcept` function cannot raise, so a failed bounds check there is only printed.
        assert "Exception ignored in: 'pocketron." not in self.output, self.output


class RedisServer(Process):
    """Durable, as the compose file sets it up, unless `options` say otherwise."""

    def __init__(self, folder, *options, program="redis-server"):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url, socket_timeout=5)
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        place = ["--bind", "127.0.0.1", "--port", self.port]
        super().__init__([program, *place, *durable, *options], folder)

    def answers(self):
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True


class Server(Process):
    """`pocketron serve`. Settings are POCKETRON_* variables in lower case: `store=redis.url`.

    By default the store is SQLite in `folder`. `http` is a client for it.
    """

    def __init__(self, folder, workers=1, command=POCKETRON, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.workers = workers
        variables = {f"POCKETRON_{name.upper()}": str(value) for name, value in settings.items()}
        # Temporary files go with the folder, even after `kill -9`.
        environment = clean_environment() | variables | {"TMPDIR": str(folder)}
        serve = [*command, "serve", "--port", self.port, "--workers", workers]
        super().__init__(serve, folder, environment)

    def answers(self):
        return self.http.get("/healthz").status_code == 200

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def wait_for_workers(self):
        wait_until(lambda: self.output.count("worker started") >= self.workers, 120, "the workers")
        return self
