"""Every example in the manual runs and prints what its page says, and every link leads somewhere.

A page runs from top to bottom, in one folder and on one server. Only `text` blocks are left out.
"""

import doctest
import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml
from confluent_kafka import Producer
from PIL import Image

from tests.support.servers import clean_environment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] != "text"]


class Reader:
    """A method for each language of block."""

    def __init__(self):
        self._names, self._printed = {}, ""

    def sh(self, block, stderr=subprocess.PIPE):
        command = ["bash", "-e", "-o", "pipefail", "-c", block.replace("curl ", "curl -fsS ")]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        assert done.returncode == 0, f"{block}\n{done.stdout}\n{done.stderr}"
        self._printed = done.stdout

    def json(self, block):
        assert json.loads(self._printed.splitlines()[-1]) == json.loads(block)

    def console(self, block):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = example.partition("\n")
            may_fail = " 2>&1 | cat || true" if "error: " in shown else ""
            self.sh(command + may_fail, subprocess.STDOUT)
            printed = self._printed.rstrip("\n") + "\n" * bool(self._printed)
            matches = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
            assert matches, f"{command} printed:\n{printed}"

    def python(self, block):
        exec(block, self._names)

    def pycon(self, block):
        test = doctest.DocTestParser().get_doctest(block, self._names, "the page", None, 0)
        outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False)
        assert outcome.attempted and not outcome.failed
        self._names = test.globs

    def yaml(self, block):
        assert yaml.safe_load(block)


@pytest.mark.filterwarnings("error::pocketron.InputWarning")
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, request, start_server, tmp_path, monkeypatch):
    text, places, settings = page.read_text(), {}, {}
    if re.search("^(\\$ )?redis-cli ", text, re.MULTILINE):
        redis = request.getfixturevalue("start_redis")()
        places |= {"redis://localhost:6379": redis.url, "redis-cli": f"redis-cli -p {redis.port}"}
        settings["store"] = redis.url
    if "kafka://localhost" in text:
        mock = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        mock.produce("payments", json.dumps({"amount": 5, "fraud": 0}))
        assert not mock.flush(30)
        [broker] = mock.list_topics(timeout=10).brokers.values()
        places["localhost:9092"] = f"{broker.host}:{broker.port}"
    places["localhost:8000"] = url = start_server(**settings).url

    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    for variable in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(variable)
    monkeypatch.setenv("PATH", path)
    monkeypatch.setenv("POCKETRON_URL", url)
    monkeypatch.chdir(tmp_path)
    reader = Reader()
    for language, block in examples(page):
        for shown, real in places.items():
            block = block.replace(shown, real)
        getattr(reader, language)(block)

    for name in re.findall(r"--plot (\w+\.\w+)", text):
        with Image.open(name) as made, Image.open(page.parent / "images" / name) as shown:
            assert (made.size, made.n_frames) == (shown.size, shown.n_frames)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
