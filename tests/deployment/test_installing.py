"""Installed outside the checkout, the package has all its files and serves.

Only the package itself is installed; its dependencies are those that run the tests.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "service", folder / "service", ignore=shutil.ignore_patterns("__pyc*"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source.parent, source], check=True)
    return next(source.parent.glob("pocketron-*.whl"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not on PATH")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
        subprocess.run([*git, *words], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def files(package):
    found = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in found if path.is_file()}


def install(what, target):
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "-t", target, what], check=True)
    return target / "pocketron"


def test_a_wheel_serves_from_outside_the_checkout(source, tmp_path, monkeypatch, start_server):
    package = install(wheel(source), tmp_path / "site")
    assert files(package) == files(source / "service" / "pocketron")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    http = start_server(command=[package.parent / "bin" / "pocketron"]).http
    http.post("/v1/models/m/learn", json=[{"x": [1], "y": "a"}, {"x": [-1], "y": "b"}] * 5)
    assert http.get("/v1/models/m/predict?x.0=-1").json()["label"] == "b"
    assert list(package.rglob("step.*.nbi")), "the installed copy was not the one that ran"


def test_a_git_address_installs_the_same_files(source, tmp_path):
    package = install(git_url(source), tmp_path / "site")
    assert files(package) == files(source / "service" / "pocketron")
