"""Below the review role, no route shows a rare name or one entity's history."""

import pytest

from tests.support.jobs import payments

M = "/v1/models/m"
KEYS = {"read_keys": "r", "learn_keys": "l", "review_keys": "v", "admin_keys": "a"}
PRIVATE = {"email": "secret@example.com", "note": "a secret", "friends": {"secret": "1"}}
PRIVATE |= {"secret_list": [0.5, 1.5], "secret_at": "2030-01-01T00:00:00Z"}
SAMPLES = [
    {"x": x | {"email": f"u{row}@example.com", "card": f"c{row % 7}"}, "y": y}
    for row, (x, y) in enumerate(payments(300, rate=0.3))
]
SETTINGS = [{}, {"use": "blend"}, {"scale": False, "use": "current"}, {"multiclass": True}]


def key(text):
    return {"Authorization": f"Bearer {text}"}


def taught(open_app, settings, times=9):
    http = open_app(**KEYS)
    http.headers.update(key("a"))
    http.put(M, json=settings | {"fields": {"card": "entity"}}).raise_for_status()
    http.put(f"{M}/challenger", json={})
    private = [{"x": SAMPLES[0]["x"] | PRIVATE, "y": True}] * (times - 1)
    http.post(f"{M}/learn", json=SAMPLES + private).raise_for_status()
    return http


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_no_route_names_what_nine_samples_had(open_app, settings):
    http = taught(open_app, settings)
    ninth = {"x": PRIVATE | {"secret_list": [0.5]}, "y": True}
    reply = http.post(f"{M}/learn", json=ninth, headers=key("l"))
    assert "(rare fields)" in reply.text and "secret" not in reply.text
    http.put(f"{M}/checkpoints/c")
    telling = ["", "/weights", "/weights?use=pocket&top=999", "/preview?checkpoint=c"]
    others = ["/weights?top=999&each_way=true", "/preview", "/history", "/challenger"]
    others += ["/checkpoints", "/pending"]
    for path in telling:
        assert all("secret" in http.get(M + path, headers=key(role)).text for role in "va"), path
    for path in telling + others:
        for role in "rl":
            assert "secret" not in http.get(M + path, headers=key(role)).raise_for_status().text

    state, whole = (http.get(M, headers=key(role)).json() for role in "rv")
    assert state["fields"].keys() == SAMPLES[0]["x"].keys()
    assert len(state["fields"]) + state["rare_fields"] == len(whole["fields"])
    http.post(f"{M}/learn", json=ninth)
    assert "email=secret@example.com" in http.get(f"{M}/weights", headers=key("r")).text


def test_ranges_are_kept_back(open_app):
    http = taught(open_app, {})
    shown, whole = (http.get(f"{M}/weights", headers=key(role)).json()["ranges"] for role in "rv")
    assert whole["amount"][0] == min(sample["x"]["amount"] for sample in SAMPLES)
    assert shown == {}


def test_rare_weights_are_summed(open_app):
    http = taught(open_app, {})
    shown, whole = (http.get(f"{M}/weights", headers=key(role)).json()["weights"] for role in "rv")
    rare = shown.pop("(rare features)")
    assert "amount" in shown and shown.items() < whole.items()
    assert rare == pytest.approx(sum(whole.values()) - sum(shown.values()))


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_explanations_hide_both_and_still_add_up(open_app, settings):
    http, x = taught(open_app, settings), SAMPLES[0]["x"] | PRIVATE
    url = f"{M}/predict?explain=true"
    replies = [
        http.post(url, json={"x": x}, headers=key("r")),
        http.post(url, json={"x": x, "id": "i"}, headers=key("l")),
        http.post(url, json={"x": x, "id": "i"}, headers=key("l")),  # a repeat
        http.get(f"{url}&x.card=c1&x.amount=9&x.note=a+secret", headers=key("r")),
    ]
    for reply in replies:
        bias, shares = reply.json()["explanation"].values()
        assert not [name for name in shares if "secret" in name or "card." in name]
        assert {"(history)", "(rare features)", "amount"} <= shares.keys()
        assert bias + sum(shares.values()) == pytest.approx(reply.json()["score"], abs=1e-4)
    shares = http.post(url, json={"x": x}, headers=key("v")).json()["explanation"]["contributions"]
    assert {"card.seen", "card.id=n1", "email=secret@example.com"} <= shares.keys()


def test_review_lies_between_learn_and_admin(open_app, tmp_path):
    (path := tmp_path / "keys.toml").write_text('[[keys]]\nname="n"\nkey="f"\nrole="review"')
    http = open_app(keys_file=str(path), **KEYS)
    for headers in key("v"), key("f"):
        assert http.get("/v1/key", headers=headers).json()["role"] == "review"
        assert http.post(f"{M}/learn", json=SAMPLES[0], headers=headers).is_success
        assert http.get(f"{M}/export", headers=headers).status_code == 403


def test_the_watch_on_fields_shows_a_read_key_no_rare_value(open_app):
    http = open_app(**KEYS)
    samples = [
        {"x": x | {"phone": 5_550_000 + row}, "y": y}
        for row, (x, y) in enumerate(payments(1500, rate=0.3))
    ]
    http.post(f"{M}/learn", json=samples, headers=key("l")).raise_for_status()
    once = {"x": samples[0]["x"] | {"shop": "secret"}, "y": True}
    asked = [{"id": row, "x": once["x"]} for row in range(600)]
    http.post(f"{M}/learn", json=once, headers=key("l")).raise_for_status()
    http.post(f"{M}/predict", json=asked, headers=key("l")).raise_for_status()
    read, whole = (http.get(M, headers=key(role)).json()["fields"] for role in "rv")
    assert whole["phone"]["recent"]["quartiles"] == [5_550_000] * 3
    assert read["shop"]["usual"]["common"][0] == "s1"
    assert "secret" not in str(read) and "555" not in str(read)
