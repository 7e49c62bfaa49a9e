"""The manual's examples run, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.servers import clean_environment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("README.md", ['"label":"spam"', "Evaluated 2,000 rows", "True"]),
        ("docs/api.md", ['"label":"fraud"', '"unknown_ids":[]']),
        ("docs/learning.md", ["Accuracy: 8"]),
    ],
)
@pytest.mark.slow
def test_the_examples_run(start_server, tmp_path, page, expected):
    server, printed = start_server(), ""
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    environment = clean_environment() | {"PATH": path, "POCKETRON_URL": server.url}
    runners = {"sh": ["sh", "-e", "-c"], "python": [sys.executable, "-c"]}
    for language, block in BLOCK.findall((ROOT / page).read_text()):
        if language == "json":  # what the example before it printed
            assert printed.endswith(json.dumps(json.loads(block), separators=(",", ":")))
        elif language in runners:
            code = block.replace("localhost:8000", server.url).replace("curl ", "curl -fsS ")
            done = subprocess.run(
                [*runners[language], code], cwd=tmp_path, env=environment, capture_output=True
            )
            assert done.returncode == 0, done.stderr.decode()
            printed += done.stdout.decode()
    assert [text for text in expected if text not in printed] == []


@pytest.mark.parametrize("page", ["blend.md", "fraud.md", "changing.md"])
def test_a_guide_runs_from_top_to_bottom(start_server, page):
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    program = "\n".join(block for language, block in blocks if language == "python")
    environment = clean_environment() | {"POCKETRON_URL": start_server().url}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")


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
