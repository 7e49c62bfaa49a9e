"""Installed outside the checkout, the package has all its files and serves.

Only the package itself is installed; its dependencies are those that run the tests. Compiling is
slow, so one wheel is built, from a git address and without optimizing.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

from pocketron.built import require_fresh_build

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
SUFFIX = EXTENSION_SUFFIXES[0]


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    made = shutil.ignore_patterns("__pycache__", "*.egg-info", f"*{SUFFIX}")
    shutil.copytree(ROOT / "service", folder / "service", ignore=made)
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not on PATH")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
        subprocess.run([*git, *words], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def files(package):
    return {path.relative_to(package) for path in package.rglob("*") if path.is_file()}


def test_a_wheel_from_a_git_address_serves(source, tmp_path, monkeypatch, start_server):
    monkeypatch.setenv("CFLAGS", "-O0")
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, git_url(source)], check=True)
    [wheel] = tmp_path.glob("pocketron-*.whl")
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "-t", site, wheel], check=True)
    assert files(site / "pocketron") == {Path(f"_cython{SUFFIX}")} | {
        path.with_suffix(SUFFIX) if path.suffix == ".pxd" else path
        for path in files(source / "service" / "pocketron")
    }

    for path in site.rglob(f"*{SUFFIX}"):  # installers and images keep no order of timestamps
        os.utime(path, (0, 0))
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    http = start_server(command=[site / "bin" / "pocketron"]).http
    http.post("/v1/models/m/learn", json=[{"x": [1], "y": "a"}, {"x": [-1], "y": "b"}] * 5)
    assert http.get("/v1/models/m/predict?x.0=-1").json()["label"] == "b"
    assert list(site.rglob("model.*.pyc")), "the installed copy was not the one that ran"


def test_an_sdist_holds_the_sources_and_needs_no_compiler(source, tmp_path, monkeypatch):
    wanted = files(source) - {Path(".gitignore")}
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    program = "from setuptools.build_meta import build_sdist; build_sdist('..')"
    subprocess.run([sys.executable, "-c", program], cwd=source, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("pocketron-*.tar.gz"))) as archive:
        held = {Path(*Path(member.name).parts[1:]) for member in archive if member.isfile()}
    described = {path for path in held if path.parent.suffix == ".egg-info"}
    assert held - described == wanted | {Path("PKG-INFO"), Path("setup.cfg")}


@pytest.mark.parametrize("compiler", ["./absent", "cc -nostdinc"])
def test_without_a_compiler_or_headers_the_error_says_so(source, compiler, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    command = [sys.executable, "setup.py", "build_ext"]
    result = subprocess.run(command, cwd=source, capture_output=True, text=True)
    assert result.returncode
    assert "needs a C compiler and Python's headers" in result.stderr.splitlines()[-1]


def test_a_checkout_that_was_never_built_is_not_imported(source, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(source / "service"))
    command = [sys.executable, "-c", "import pocketron.learning"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert f"In {source}, run `make build`" in result.stderr


@pytest.mark.parametrize("changed", ["step.py", "step.pxd"])
def test_a_build_older_than_its_source_is_refused(tmp_path, changed):
    for name in ("step.py", "step.pxd", f"step{SUFFIX}"):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (100, 100))
    require_fresh_build(tmp_path)
    os.utime(tmp_path / changed, (101, 101))
    with pytest.raises(ImportError, match=r"step\.py has not been compiled"):
        require_fresh_build(tmp_path)
