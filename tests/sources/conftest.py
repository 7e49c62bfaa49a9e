from contextlib import closing

import pytest

from pocketron.cli.app import app
from pocketron.cli.app import run as run_program
from tests.sources.feeds import Stream, Topic, arguments, start


@pytest.fixture
def topic():
    with closing(Topic()) as made:
        yield made


@pytest.fixture(params=["fields", "json", "kafka"])
def source(request, start_redis):
    if request.param == "kafka":
        return request.getfixturevalue("topic")
    return Stream(start_redis(), request.param == "json")


@pytest.fixture
def run(server, name, capsys, monkeypatch):
    """Consumes to the end, in this process. Gives the output, the notes and the exit code."""
    monkeypatch.setattr("pocketron.cli.consumer._SECOND_LOOK_SECONDS", 0)

    def run(source, *flags):
        with pytest.raises(SystemExit) as ended:
            run_program(app, arguments(server, name, source, "--until-end", *flags))
        return *capsys.readouterr(), ended.value.code

    return run


@pytest.fixture
def follow(server, name, processes):
    """Starts a consumer that does not stop at the end."""

    def follow(source, *flags):
        process = processes.enter_context(start(server, name, source, *flags))
        processes.callback(process.kill)
        return process

    return follow
