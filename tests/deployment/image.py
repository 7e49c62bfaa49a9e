"""Build the Dockerfile with no engine, and serve from the image. Needs root and buildah.

Unless `--base` names an image that buildah can get, a Debian made by debootstrap stands in for
the Dockerfile's base.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from tests.support.servers import Process, free_port

ROOT = Path(__file__).parents[2]
WAYS = {
    "as its own user": ("10001:10001", "rw"),
    "read-only": ("10001:10001", "ro"),
    "read-only, as a user that it does not know": ("4242:0", "ro"),
}


def run(*words):
    return subprocess.check_output([*map(str, words)], text=True).strip()


def stand_in(buildah):
    """Python with its headers and no compiler, and wheels in place of a package index."""
    root = Path(run(*buildah, "mount", container := run(*buildah, "from", "scratch")))
    packages = "--include=python3-venv,libpython3-dev"
    run("debootstrap", "--variant=minbase", packages, "bookworm", root)
    run("chroot", root, "python3", "-m", "venv", "/usr/local")
    # redis wants async-timeout on Python 3.11.2.
    wanted = f"{ROOT}[kafka]", "cython", "setuptools", "async-timeout"
    pins = "--constraint", ROOT / "constraints.txt"
    run(sys.executable, "-m", "pip", "download", "--dest", root / "wheels", *pins, *wanted)
    (root / "etc/pip.conf").write_text("[global]\nno-index = yes\nfind-links = /wheels\n")
    run(*buildah, "config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", container)
    return run(*buildah, "commit", "--quiet", "--rm", container, "stand-in")


class Container(Process):
    """The image's command, environment and health check, on its files and no others."""

    def __init__(self, folder, root, config, user, mode):
        self.port = free_port()
        [volume] = config["Volumes"]
        inside = (
            f'mount --bind "$0" "$0" && mount -o remount,bind,{mode} "$0"'
            ' && mount --rbind /dev "$0/dev" && mount --rbind /proc "$0/proc"'
            f' && mount -t tmpfs -o uid=10001,gid=0,mode=770 none "$0{volume}"'
            f' && exec chroot --userspec {user} "$0" env -i -C {config["WorkingDir"]} "$@"'
        )
        # A proxy that is not there, since the health check must not use one.
        variables = [*config["Env"], f"HTTP_PROXY=http://127.0.0.1:{free_port()}"]
        self._enter = ["unshare", "--mount", "sh", "-c", inside, root, *variables]
        self._check = self._local(config["Healthcheck"]["Test"][1:])
        super().__init__(self._local(config["Entrypoint"] + config["Cmd"]), folder)

    def _local(self, words):
        moved = (it.replace("8000", str(self.port)).replace("0.0.0.0", "127.0.0.1") for it in words)
        return [*self._enter, *moved]

    def answers(self):
        return not subprocess.run(self._check, capture_output=True).returncode


def serve(container):
    """Seconds until it is healthy and until a blend has learned."""
    started, url = time.monotonic(), f"http://127.0.0.1:{container.port}"
    with container, httpx.Client(base_url=url, timeout=30, trust_env=False) as http:
        healthy = time.monotonic() - started
        http.put("/v1/models/m", json={"use": "blend"}).raise_for_status()
        http.post("/v1/models/m/learn", json=[{"x": [n], "y": n > 0} for n in (-1, 1) * 9])
        assert http.get("/v1/models/m/predict?x.0=1").json()["label"] is True
        assert all(http.get(page).is_success for page in ("/", "/docs", "/metrics"))
        learned = time.monotonic() - started
        assert container.stop() == 0
    return f"healthy after {healthy:.1f} s, and a blend has learned after {learned:.1f} s"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.deployment.image", description=__doc__)
    parser.add_argument("--base")
    base = parser.parse_args().base
    with tempfile.TemporaryDirectory(prefix="pocketron-image-") as scratch:
        folder = Path(scratch)
        places = "--root", folder / "images", "--runroot", folder / "run"
        buildah = ["buildah", *places, "--storage-driver", "vfs"]
        how = "--isolation", "chroot", "--format", "docker"
        on_base = "--build-arg", f"BASE={base or stand_in(buildah)}"
        build = *buildah, "bud", *how, *on_base, "-t", "built", ROOT
        subprocess.run(build, check=True)
        config = json.loads(run(*buildah, "inspect", "built"))["Docker"]["config"]
        root = run(*buildah, "mount", run(*buildah, "from", "built"))
        assert not list(Path(root, "usr/bin").glob("*cc")), "the image holds a compiler"
        assert list(Path(root, "usr/lib").glob("*/libgomp.so.1")), "the image lacks libgomp"
        for number, (way, (user, mode)) in enumerate(WAYS.items()):
            print(f"{way}: {serve(Container(folder / str(number), root, config, user, mode))}")


if __name__ == "__main__":
    main()
