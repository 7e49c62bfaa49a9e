import json
import signal
from typing import NamedTuple

import pytest

from pocketron.cli.app import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def heed_ctrl_c():
    """For a child process. In a background job it would inherit that SIGINT is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def pocketron(tmp_path, monkeypatch, capsys):
    """Run the command in a folder of its own. Anything but a plain exit fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
