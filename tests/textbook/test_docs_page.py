"""Every example on docs/textbook.md runs, and prints what the page says."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support.servers import clean_environment

PAGE = Path(__file__).parents[2] / "docs" / "textbook.md"


def run_python(block, names):
    examples = doctest.DocTestParser().get_doctest(block, names, PAGE.name, None, 0)
    outcome = doctest.DocTestRunner().run(examples, clear_globs=False)
    assert outcome.attempted and not outcome.failed
    return examples.globs


def run_shell(block, environment):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        matches = doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS)
        assert matches, f"{command} printed:\n{done.stdout}"


@pytest.mark.slow
def test_the_examples_run_and_make_the_pages_pictures(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**clean_environment(), "PATH": path, "POCKETRON_URL": server.url}
    text, names = PAGE.read_text(), {}
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)
    assert {language for language, _ in blocks} == {"console", "pycon"}
    for language, block in blocks:
        if language == "pycon":
            names = run_python(block, names)
        else:
            run_shell(block, environment)

    pictures = re.findall(r"\(images/(.*?)\)", text)
    assert pictures
    for name in pictures:
        with Image.open(name) as made, Image.open(PAGE.parent / "images" / name) as shown:
            assert (made.size, made.n_frames) == (shown.size, shown.n_frames)
