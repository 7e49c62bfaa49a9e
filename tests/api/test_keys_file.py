import json
import re

import pytest

from pocketron import InputError
from pocketron.api import keys
from pocketron.api.config import Config
from pocketron.api.server import run_server
from tests.support.servers import wait_until


def entry(key, role="read", **more):
    fields = {"name": key.removesuffix("-secret"), "key": key, "role": role} | more
    return "[[keys]]\n" + "".join(f"{name} = {json.dumps(it)}\n" for name, it in fields.items())


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


OLD = entry("old-secret")
BROKEN = {
    "not TOML": (OLD + "[[keys", "end of document"),
    "a misspelt scope": (entry("new-secret", model=["a"]), "unknown field `model`"),
    "one pattern for two": (entry("new-secret", models=["a, b"]), r"models\[0\]"),
    "no list": (entry("new-secret", models="a*"), "Expected `array`"),
    "an unknown role": (entry("new-secret", "root"), "'root'"),
    "a blank key": (entry(" "), r"keys\[0\].key"),
    "a key twice": (OLD + entry("old-secret", "admin", name="new"), "'old' and 'new' have one"),
    "no file": (None, "No such file"),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_POLL_SECONDS", 0.01)
    return tmp_path / "keys.toml"


def status(http, key):
    return http.get("/v1/models", headers=bearer(key) if key else {}).status_code


def test_a_caller_is_told_its_own_key(open_app, path):
    text = entry("shop-secret", "predict", models=["fraud-*"]) + entry("all-secret")
    path.write_text(text, "utf-8-sig", newline="\r\n")  # as Notepad saves it
    http = open_app(keys_file=str(path), admin_keys="a, b", read_keys="b")
    told = [http.get("/v1/key", headers=bearer(key)) for key in ("shop-secret", "all-secret", "b")]
    assert [each.json() for each in (*told, open_app().get("/v1/key"))] == [
        {"name": "shop", "role": "predict", "models": ["fraud-*"]},
        {"name": "all", "role": "read", "models": ["*"]},
        {"name": "admin-2", "role": "admin", "models": ["*"]},
        {"name": None, "role": "admin", "models": ["*"]},
    ]


def test_a_scoped_key_sees_no_other_model_on_any_page_or_in_the_metrics(open_app, path):
    path.write_text(entry("s", models=["b-*", "d-?"]) + entry("none", models=[]))
    http = open_app(keys_file=str(path), admin_keys="a")
    for name in ("a-1", "a-2", "a-3", "b-1", "c-1", "c-2", "d-1", "d-10", "d-2", "e-1"):
        http.post(f"/v1/models/{name}/learn", json={"x": [1], "y": 1}, headers=bearer("a"))

    def page(after, key="s"):
        reply = http.get(f"/v1/models?limit=2&after={after}", headers=bearer(key))
        return [model["name"] for model in reply.json()["models"]]

    def scraped(key):
        return set(re.findall(r'model="(.*?)"', http.get("/metrics", headers=bearer(key)).text))

    assert [page(""), page("d-1"), page("d-2")] == [["b-1", "d-1"], ["d-2"], []]
    assert (scraped("s"), len(scraped("a"))) == ({"b-1", "d-1", "d-2"}, 10)
    assert (page("", "none"), scraped("none")) == ([], set())


def test_a_change_takes_effect_and_an_emptied_file_lets_nobody_in(open_app, path):
    path.write_text(OLD)
    http = open_app(keys_file=str(path))
    assert (status(http, "old-secret"), status(http, "new-secret")) == (200, 401)
    path.write_text(entry("new-secret"))
    wait_until(lambda: status(http, "new-secret") == 200)
    assert status(http, "old-secret") == 401
    path.write_text("")
    wait_until(lambda: status(http, "new-secret") == 401)
    assert (status(http, None), status(open_app(keys_file=str(path)), None)) == (401, 401)


def test_a_file_caught_half_written_is_not_used(open_app, path, monkeypatch, caplog):
    caplog.set_level("INFO", "pocketron")
    whole = (OLD + 'models = ["a"]').encode()
    reads = [whole, whole, OLD.encode(), whole, whole, whole]
    monkeypatch.setattr(keys.Keys, "_read", lambda _: reads.pop(0) if reads else whole)
    open_app(keys_file=str(path))
    wait_until(lambda: not reads)
    assert caplog.messages.count("keys loaded") == 1


@pytest.mark.parametrize(("text", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_changes_no_key_and_stops_a_start(
    open_app, path, caplog, monkeypatch, text, cause
):
    path.write_text(OLD)
    http = open_app(keys_file=str(path))
    path.unlink() if text is None else path.write_text(text)
    wait_until(lambda: "keys not loaded" in caplog.messages)
    assert [status(http, key) for key in ("old-secret", "new-secret", None)] == [200, 401, 401]
    assert status(open_app(keys_file=str(path)), None) == 401  # a worker that starts now
    assert "secret" not in str([getattr(record, "facts", "") for record in caplog.records])

    monkeypatch.setattr(Config, "from_environment", lambda _: Config(keys_file=str(path)))
    with pytest.raises(InputError, match=f"POCKETRON_KEYS_FILE.*{cause}"):
        run_server("127.0.0.1", 0, 1)
    path.write_text(entry("new-secret"))
    wait_until(lambda: status(http, "new-secret") == 200)
