from functools import reduce

import pytest
from fastapi import routing

from pocketron import InputError, PocketPerceptron
from pocketron.api.access import Access
from pocketron.api.config import Config
from pocketron.api.server import run_server
from tests.support.servers import wait_until

KEYS = {"predict_keys": "p", "read_keys": "r", "learn_keys": "other, l", "admin_keys": "a"}
KEYS["review_keys"] = "v"
M = "/v1/models/m"
SAMPLE = b'{"x": {"a": 1}, "y": 1}'

# Written out apart from the routes' own table, so that a wrong role there fails here.
PLACES = {M: "/v1/models/{name}", "s/c": "s/{checkpoint}", "s/oops": "s/{label}"}
PLACES |= {"user/u1": "{field}/{value}", "s/tx": "s/{id}"}
NEEDS = [
    ("GET", "/", None, ""),
    ("GET", "/docs", None, ""),
    ("GET", "/openapi.json", None, ""),
    ("GET", "/static/index.html", None, ""),
    ("GET", "/swagger/swagger-ui.css", None, ""),
    ("GET", "/healthz", None, ""),
    ("GET", "/readyz", None, ""),
    ("GET", "/v1/key", None, "prlva"),
    ("GET", "/metrics", None, "rlva"),
    ("GET", "/v1/models", None, "rlva"),
    ("GET", M, None, "rlva"),
    ("GET", f"{M}/weights", None, "rlva"),
    ("GET", f"{M}/history", None, "rlva"),
    ("GET", f"{M}/export", None, "a"),
    ("GET", f"{M}/predict?x.a=1", None, "prlva"),
    ("GET", f"{M}/predict?x.a=1&top=1", None, "prlva"),
    ("GET", f"{M}/predict?x.a=1&explain=true", None, "rlva"),
    ("POST", f"{M}/predict?explain=true", b'{"x": {}}', "rlva"),
    ("POST", f"{M}/predict", b'{"x": {}}', "prlva"),
    ("POST", f"{M}/predict", b'[{"x": {}}, {"x": {}, "id": "tx"}]', "lva"),
    ("POST", f"{M}/learn", SAMPLE, "lva"),
    ("POST", f"{M}/choose", b'{"id": "v", "x": {}, "options": [{"b": 1}]}', "lva"),
    ("GET", f"{M}/thresholds", None, "rlva"),
    ("GET", f"{M}/pending", None, "rlva"),
    ("GET", f"{M}/decisions", None, "va"),
    ("GET", f"{M}/decisions/tx", None, "va"),
    ("PUT", f"{M}/reviews/tx", b'{"y": 1}', "va"),
    ("DELETE", f"{M}/reviews/tx", None, "va"),
    ("DELETE", f"{M}/decisions/tx", None, "a"),
    ("PUT", M, b"{}", "a"),
    ("PATCH", M, b"{}", "a"),
    ("PUT", f"{M}/checkpoints/c", None, "a"),
    ("GET", f"{M}/checkpoints", None, "rlva"),
    ("PATCH", f"{M}/checkpoints/c", None, "a"),
    ("GET", f"{M}/preview?checkpoint=c", None, "rlva"),
    ("POST", f"{M}/rollback", b'{"checkpoint": "c"}', "a"),
    ("POST", f"{M}/accept", None, "a"),
    ("DELETE", f"{M}/checkpoints/c", None, "a"),
    ("PUT", f"{M}/challenger", b"{}", "a"),
    ("GET", f"{M}/challenger", None, "rlva"),
    ("POST", f"{M}/challenger/promote?force=true", None, "a"),
    ("PATCH", M, b'{"fields": {"user": "entity"}}', "a"),
    ("DELETE", f"{M}/entities/user/u1", None, "a"),
    ("DELETE", f"{M}/challenger", None, "a"),
    ("PUT", f"{M}/import?replace=true", PocketPerceptron().export(), "a"),
    ("PATCH", M, b'{"multiclass": true, "classes": ["a", "b", "oops"]}', "a"),
    ("DELETE", f"{M}/labels/oops", None, "a"),
    ("DELETE", M, None, "a"),
]


def test_the_table_above_covers_every_route(open_app):
    listed = {
        (method, reduce(lambda it, pair: it.replace(*pair), PLACES.items(), path.split("?")[0]))
        for method, path, *_ in NEEDS
    }
    app = open_app().app
    paths = app.openapi()["paths"]
    assert {(method.upper(), path) for path in paths for method in paths[path]} <= listed
    for route in getattr(routing, "iter_route_contexts", iter)(app.routes):  # flat in old FastAPI
        assert any(
            route.path.replace(":text", "") in (path, path.rpartition("/")[0]) for _, path in listed
        )


@pytest.mark.parametrize("key", [None, "wrong", "", "p", "r", "l", "v", "a"])
def test_every_route_with_every_role(open_app, key):
    http = open_app(**KEYS)
    for path in (M, f"{M}/challenger", f"{M}/checkpoints/c"):
        http.put(path, headers={"Authorization": "Bearer a"})
    headers = {} if key is None else {"Authorization": f"bearer {key}"}
    for method, path, body, allowed in NEEDS:
        reply = http.request(method, path, content=body, headers=headers)
        if not allowed or key in tuple(allowed):
            assert reply.is_success, (method, path)
        else:
            assert reply.status_code == (403 if key in ("p", "r", "l", "v") else 401), (
                method,
                path,
            )
            assert reply.status_code == 403 or reply.headers["www-authenticate"] == "Bearer"


def test_a_key_for_other_models_opens_no_route_of_this_one(open_app, tmp_path):
    path = tmp_path / "keys.toml"
    path.write_text('[[keys]]\nname = "n"\nkey = "s"\nrole = "admin"\nmodels = ["m-*", "M"]')
    http, scoped = open_app(keys_file=str(path), **KEYS), {"Authorization": "Bearer s"}

    def refusals():
        routes = [each for each in NEEDS if each[1].startswith(M)]
        replies = (http.request(*route[:2], content=route[2], headers=scoped) for route in routes)
        return {(reply.status_code, reply.json()["detail"]) for reply in replies}

    [(status, detail)] = before = refusals()
    assert status == 403 and "POCKETRON_KEYS_FILE" in detail
    assert http.put(M, headers={"Authorization": "Bearer a"}).status_code == 201
    assert refusals() == before  # so it cannot tell which models exist
    assert http.post(f"{M}-1/learn", content=SAMPLE, headers=scoped).status_code == 200


def test_without_keys_only_the_services_own_page_may_write(open_app):
    http = open_app(open_hosts="ml.example.com")

    def learn(**headers):
        return http.post(f"{M}/learn", content=SAMPLE, headers=headers)

    assert learn(origin="https://elsewhere.example").status_code == 403
    assert learn(origin="null").status_code == 403
    assert learn(origin="http://127.0.0.1:1").status_code == 403
    assert learn(origin="http://rebound.example", host="rebound.example").status_code == 403
    assert learn(origin="http://127.0.0.1").json()["samples"] == 1
    for host in ("localhost:8000", "[::1]:8000", "ml.example.com"):
        assert learn(origin=f"http://{host}", host=host).status_code == 200


def test_without_keys_another_host_gets_only_health_checks(open_app):
    http = open_app()
    for method, path, body, _ in NEEDS:
        reply = http.request(method, path, content=body, headers={"Host": "rebound.example"})
        if path in ("/healthz", "/readyz"):
            assert reply.status_code == 200
        else:
            assert reply.status_code == 403 and "POCKETRON_OPEN_HOSTS" in reply.json()["detail"]
    assert http.get("/v1/models").json() == {"models": []}


def test_which_hosts_are_answered(open_app):
    http = open_app(open_hosts="ML.internal:8000, 10.0.0.7,*.lab.example fd00::7")
    answered = ["localhost", "LOCALHOST.:1", "a.localhost", "127.0.0.2:80", "[::1]:8000"]
    answered += ["ml.internal", "ml.internal:9", "10.0.0.7:80", "a.lab.example", "[fd00::7]:80"]
    refused = ["", "0.0.0.0:8000", "localhost.example", "127.0.0.1.example", "a@localhost"]
    refused += ["xml.internal", "ml.internal.example", "10.0.0.70", "lab.example", "[::]", "lab-pc"]
    statuses = {it: http.get("/v1/key", headers={"Host": it}) for it in answered + refused}
    assert [host for host, reply in statuses.items() if reply.is_success] == answered
    with pytest.raises(InputError, match=r"POCKETRON_OPEN_HOSTS.*bare names"):
        Access(Config(open_hosts="http://ml.internal"))


def test_with_keys_any_host_is_answered(open_app):
    headers = {"Host": "ml.example.com", "Authorization": "Bearer r"}
    assert open_app(**KEYS).get("/v1/models", headers=headers).status_code == 200


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "", "10.0.0.7", "lab-pc"])
def test_beyond_loopback_it_needs_keys_or_a_list_of_hosts(address, monkeypatch, tmp_path):
    for settings in ({"open_hosts": "lab-pc"}, {"predict_keys": "p"}, {"keys_file": "keys.toml"}):
        Access(Config(**settings)).require_address(address)
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listens"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"POCKETRON_ADMIN_KEYS.*POCKETRON_OPEN_HOSTS"):
        run_server(address, 0, 1)


def test_a_list_of_keys_that_holds_none_does_not_leave_the_door_open():
    with pytest.raises(InputError, match="POCKETRON_ADMIN_KEYS"):
        Access(Config(admin_keys=" , "))


@pytest.mark.parametrize("password", ["store-secret", "wrong-secret"])
def test_secrets_and_samples_reach_neither_logs_nor_errors(start_server, start_redis, password):
    redis = start_redis("--requirepass", "store-secret")
    url = redis.url.replace("//", f"//:{password}@")
    server = start_server(store=url, admin_keys="admin-secret", log_level="debug")
    sample = {"x": {"card": "sample-secret"}, "y": 1}
    replies = [
        server.http.post(f"{M}/learn", json=sample, headers={"Authorization": f"Bearer {key}"})
        for key in ("admin-secret", "guessed-secret")
    ]
    assert [reply.status_code for reply in replies] == [200 if "store" in password else 503, 401]
    redis.kill()
    wait_until(lambda: server.http.get("/readyz").status_code == 503)
    replies.append(server.http.get("/readyz"))
    server.stop()
    assert "store unavailable" in server.output
    assert "secret" not in server.output + "".join(reply.text for reply in replies)
