"""The container files, with no Docker engine: what they name is run as local processes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx
import pytest
import yaml

from pocketron import Client
from pocketron.api.access import Access
from pocketron.api.config import Config
from tests.support.samples import mixed, trained
from tests.support.servers import Process, clean_environment, free_port, wait_until

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
M = "/v1/models/m"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def instruction(name):
    """The last one of that name."""
    return re.findall(rf"^{name} +(.*)$", DOCKERFILE, re.MULTILINE)[-1]


def unset(text):
    """As Compose reads it when no variable is set."""
    return re.sub(r"\$\{\w+:-\}", "", text)


class Container(Process):
    """A command that is up once its health check passes."""

    def __init__(self, command, check, folder, variables=()):
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        super().__init__(command, folder, clean_environment() | {"PATH": path} | dict(variables))
        self.check = check

    def answers(self):
        return not subprocess.run(self.check, env=self.environment, capture_output=True).returncode


def redis_container(folder, port):
    service = SERVICES["redis"]
    command = [*shlex.split(service["command"]), "--bind", "127.0.0.1", "--port", port]
    check = service["healthcheck"]["test"].replace("redis-cli", f"redis-cli -p {port}")
    return Container(command, ["sh", "-c", check], folder)


def service_container(name, folder, port, redis_port):
    def local(text):
        text = text.replace("8000", str(port)).replace("0.0.0.0", "127.0.0.1")
        return unset(text.replace("redis:6379", f"127.0.0.1:{redis_port}"))

    command = json.loads(instruction("ENTRYPOINT")) + json.loads(local(instruction("CMD")))
    check = json.loads(local(instruction("HEALTHCHECK").partition("CMD")[2]))
    variables = {key: local(value) for key, value in SERVICES[name]["environment"].items()}
    return Container(command, check, folder, variables)


def start_nginx(processes, folder, port, replica_ports, prefix=""):
    site = (ROOT / SERVICES["proxy"]["volumes"][0].partition(":")[0]).read_text()
    upstream = "".join(f"server 127.0.0.1:{each};" for each in replica_ports)
    site = site.replace("server replica:8000;", upstream)
    site = site.replace("listen 8080", f"listen 127.0.0.1:{port}")
    if prefix:  # as the manual says
        site = site.replace("location /", f"location {prefix}/")
        site = site.replace("http://replicas;", "http://replicas/;")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
        f"http {{ access_log output.log; {folders}\n{site} }}"
    )
    proxy = Process(["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"], folder)
    processes.callback(proxy.launch().kill)
    return proxy


@needs("docker-compose")
def test_compose_accepts_the_file_and_publishes_only_on_loopback():
    command = ["docker-compose", "--profile", "replicas", "config", "--services"]
    named = subprocess.check_output(command, cwd=ROOT, env=clean_environment(), text=True)
    assert sorted(named.split()) == ["consumer", "pocketron", "proxy", "redis", "replica"]
    published = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert published == ["127.0.0.1:8000:8000", "127.0.0.1:8080:8080"]


def test_the_image_is_given_its_files_and_runs_without_root():
    let_in = re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.MULTILINE)
    assert sorted(" ".join(copies).split()) == sorted(let_in)
    assert all((ROOT / path).exists() for path in let_in)
    assert instruction("USER") == "pocketron"


def test_the_images_volume_holds_the_default_store_and_it_can_consume_kafka():
    store = Path(instruction("WORKDIR"), Config().store.removeprefix("sqlite:///"))
    assert store.parent == Path(instruction("VOLUME"))
    assert re.search(r"pip install .*\.whl\)\[kafka\]", DOCKERFILE)


@pytest.mark.parametrize("name", ["pocketron", "replica"])
def test_compose_needs_no_set_up_to_listen_and_to_answer_its_callers(name):
    variables = {key: unset(value) for key, value in SERVICES[name]["environment"].items()}
    access, command = Access(Config.from_environment(variables)), json.loads(instruction("CMD"))
    assert access.is_open
    access.require_address(command[command.index("--host") + 1])
    access.require_host(urlsplit(SERVICES["consumer"]["environment"]["POCKETRON_URL"]).netloc)
    access.require_host("localhost:8080")


@needs("redis-server")
def test_the_service_and_its_redis_keep_everything_through_a_crash(processes, tmp_path):
    port, redis_port, samples = free_port(), free_port(), mixed(100)
    redis = processes.enter_context(redis_container(tmp_path / "redis", redis_port))
    service = service_container("pocketron", tmp_path / "service", port, redis_port)
    assert not service.answers()
    processes.enter_context(service)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30, trust_env=False) as http:
        http.post(f"{M}/learn", json=samples).raise_for_status()
        service.kill()
        redis.restart()
        service.start()
        assert http.get(f"{M}/export").content == trained(samples).export()
    assert service.stop() == 0
    assert "Store: Redis" in service.output
    assert "may lose data" not in service.output


@needs("redis-server")
@needs("nginx")
def test_replicas_behind_the_proxy_outlive_one_of_them(processes, tmp_path):
    proxy_port, redis_port, *ports = (free_port() for _ in range(4))
    processes.enter_context(redis_container(tmp_path / "redis", redis_port))
    replicas = [
        processes.enter_context(service_container("replica", tmp_path / str(p), p, redis_port))
        for p in ports
    ]
    start_nginx(processes, tmp_path, proxy_port, ports)

    url, samples = f"http://127.0.0.1:{proxy_port}", mixed(40)
    with httpx.Client(base_url=url, headers={"Origin": url}, timeout=30, trust_env=False) as http:
        wait_until(lambda: http.get("/readyz").is_success)
        for number, sample in enumerate(samples):
            if number == 20:
                replicas[0].kill()
            key = {"Idempotency-Key": str(number)}
            wait_until(lambda: http.post(f"{M}/learn", json=sample, headers=key).is_success)  # noqa: B023
        weights = http.get(f"{M}/weights?use=current").json()["weights"]
        assert weights == trained(samples).weights


@needs("nginx")
def test_under_a_prefix_all_addresses_hold_and_no_query_is_logged(
    processes, tmp_path, start_server
):
    server, port = start_server(), free_port()
    proxy = start_nginx(processes, tmp_path, port, [server.port], prefix="/ml")
    url = f"http://127.0.0.1:{port}/ml"
    with httpx.Client(base_url=url, timeout=30, trust_env=False) as http, Client(url) as client:
        wait_until(lambda: http.get("/readyz").is_success)
        client.learn("m", mixed(5))
        assert http.get(f"{M}/predict?x.secret={'a' * 60_000}").json()["samples"] == 5
        assert http.get("/v1/models/").json()["models"][0]["name"] == "m"
        [base] = http.get("/openapi.json").json()["servers"]
        assert urljoin(f"{url}/openapi.json", base["url"]) == f"{url}/"
        for page in ("/", "/docs"):
            addresses = re.findall(r"""(?:src=|href=|url: )["']([^"'#]+)""", http.get(page).text)
            assert len(addresses) > 2
            assert all(http.get(urljoin(url + page, each)).is_success for each in addresses)
        assert http.get("/v1/models", headers={"Host": "rebound.example"}).status_code == 403
        server.kill()
        assert http.get(f"{M}/predict?x.secret=1").status_code == 502
    assert "secret" not in proxy.output
