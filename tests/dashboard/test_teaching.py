"""Trying a sample and teaching it: once, as typed, and with a true word on how it went."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import (
    button,
    create,
    give_key,
    panel,
    press,
    samples_in,
    state_of,
    teach,
    try_sample,
)
from tests.support.samples import mixed

MAIL = [({"message": "free prize"}, "spam"), ({"message": "lunch today"}, "ham")] * 10


@pytest.fixture
def mail(visit, server, name):
    create(server, name, fields={"message": "text"})
    teach(server, name, MAIL)
    return visit(server, f"#model={name}", failing=["net::ERR_"])


def test_two_clicks_on_a_label_teach_one_sample(mail, server, name):
    for taught, gap_ms in enumerate([0, 60, 150, 300], start=21):
        trial = try_sample(mail, message="free lunch")
        target = button(trial, "spam")
        target.hover()
        for _ in range(2):
            mail.mouse.down()
            mail.mouse.up()
            mail.wait_for_timeout(gap_ms)
        expect(trial).to_contain_text(f"The model has now seen {taught}.")
        expect(target).to_be_disabled()
    assert samples_in(server, name) == 24


def test_a_lesson_whose_reply_is_lost_is_safe_to_retry_even_after_a_new_prediction(
    mail, server, name
):
    mail.route("**/learn", lambda route: (route.fetch(), route.abort()), times=1)
    trial = try_sample(mail, message="free lunch")
    press(trial, "spam")
    expect(trial.get_by_role("status")).to_contain_text(re.compile("^Not known.*safe to retry"))
    assert samples_in(server, name) == 21

    press(try_sample(mail, message="free lunch"), "spam")
    expect(trial).to_contain_text("Learned as spam. The model has now seen 21.")
    assert samples_in(server, name) == 21


def test_a_lesson_stands_though_the_prediction_after_it_is_cut(mail):
    trial = try_sample(mail, message="free lunch")
    mail.route("**/predict?*", lambda route: route.abort())
    press(trial, "spam")
    expect(trial).to_contain_text("No new prediction came.")
    expect(trial.get_by_role("status")).to_have_text("Learned as spam. The model has now seen 21.")


def test_teaching_a_paused_server_shows_work_and_then_doubt(mail, server, name):
    trial = try_sample(mail, message="free lunch")
    mail.evaluate("""() => {
      const { timeout } = AbortSignal;
      AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms / 5);
      window.restorePatience = () => (AbortSignal.timeout = timeout);
    }""")
    server.signal(signal.SIGSTOP)
    try:
        press(trial, "spam")
        expect(trial.get_by_role("status")).to_have_text("Teaching…")
        expect(trial.get_by_role("status")).to_contain_text("safe to retry")
    finally:
        server.signal(signal.SIGCONT)
    mail.evaluate("void restorePatience()")
    press(trial, "spam")
    expect(trial).to_contain_text("Learned as spam.")
    assert samples_in(server, name) == 21


def test_json_shows_the_latest_message_and_that_is_taught(mail):
    trial = panel(mail, "Try a sample")
    for message in ("first", "second"):
        trial.get_by_label("As JSON").uncheck()
        trial.get_by_label("message").fill(message)
        trial.get_by_label("As JSON").check()
    expect(trial.get_by_label("The sample's x")).to_have_value('{"message":"second"}')
    with mail.expect_request("**/learn") as sent:
        press(try_sample(mail), "ham")
    assert json.loads(sent.value.post_data) == {"x": {"message": "second"}, "y": "ham"}


def test_a_new_field_moves_nothing_that_was_typed(mail, server, name):
    trial = panel(mail, "Try a sample")
    trial.get_by_label("message").fill("typed")
    teach(server, name, [({"7": 1.5}, "ham")])
    expect(trial.get_by_label("7", exact=True)).to_have_value("")
    expect(trial.get_by_label("message")).to_have_value("typed")
    expect(trial.get_by_label("message")).to_be_focused()


def test_an_empty_sample_cannot_be_taught(mail):
    trial = try_sample(mail, message="  ")
    expect(trial.locator(".teach")).to_have_text(re.compile("^An empty sample cannot be taught"))
    trial.get_by_label("As JSON").check()
    trial.get_by_label("The sample's x").fill('{"message": null, "more": {"tags": []}}')
    expect(try_sample(mail).locator(".teach")).to_contain_text("An empty sample")
    expect(trial.locator(".teach button")).to_have_count(0)


def test_a_slip_in_a_number_or_a_time_gets_a_message_and_cannot_be_taught(visit, server, name):
    teach(server, name, [({"amount": n / 7, "at": f"2026-03-{n + 10}"}, n % 2) for n in range(20)])
    page = visit(server, f"#model={name}")
    for field, slip in ("amount", "0,2"), ("amount", "abc"), ("at", "2026-13-01"):
        trial = try_sample(page, amount="-2e-1", at="2026-03-01 09:30")
        trial.get_by_label(field, exact=True).fill(slip)
        press(trial, "Predict")
        expect(trial.get_by_role("status")).to_contain_text(f'Not done: "{slip}" is no')
        expect(trial.locator(".teach button")).to_have_count(0)


def test_the_score_is_told_toward_the_label_that_it_favours(mail, server, name):
    for message, label in [("lunch today", "ham"), ("free prize", "spam")]:
        trial = try_sample(mail, message=message)
        expect(trial.locator(".answer")).to_have_text(f"Predicts {label}")
        why = trial.locator(".result h3")
        expect(why).to_have_text(re.compile(rf"^Why: a score of \+[\d.]+ toward {label}$"))
        shown = trial.locator(".result h3 + .bars .figure").all_inner_texts()
        score = float(re.search(r"\+([\d.]+)", why.inner_text())[1])
        assert sum(float(part.replace("\N{MINUS SIGN}", "-")) for part in shown) == pytest.approx(
            score, abs=0.05
        )

    server.http.patch(
        f"/v1/models/{name}", json={"classes": ["ham", "spam"], "threshold": 0}
    ).raise_for_status()
    expect(panel(mail, "Changes")).to_contain_text("threshold")
    trial = try_sample(mail, message="lunch today")
    expect(trial.locator(".result")).to_contain_text(
        re.compile("Predicts spam.*the threshold of 0, despite a score of .* toward ham")
    )


def test_a_newly_taught_label_gets_a_button(visit, server, name):
    create(server, name, multiclass=True)
    teach(server, name, [({"word": label}, label) for label in "abcdefghijklmn" * 3])
    trial = try_sample(visit(server, f"#model={name}"), word="a")
    trial.get_by_label("Another label").fill("new")
    press(trial, "Teach")
    expect(button(trial, "new")).to_be_visible()
    assert "new" in state_of(server, name)["labels"]


def test_a_typed_label_is_an_integer_where_the_labels_are(visit, server, name):
    create(server, name, multiclass=True)
    teach(server, name, [({"word": f"w{label}"}, label) for label in (1, 2)])
    trial = try_sample(visit(server, f"#model={name}"), word="w3")
    trial.get_by_label("Another label").fill("3")
    press(trial, "Teach")
    expect(trial).to_contain_text("Learned as 3.")
    assert state_of(server, name)["labels"] == [1, 2, 3]


def test_after_teaching_the_explanation_names_the_label_that_it_explains(visit, server, name):
    teach(server, name, [({"word": "prize"}, "offer")])  # which the next label makes the negative
    page = visit(server, f"#model={name}")
    trial = try_sample(page, word="cash")
    page.route(f"**/{name}?*", lambda route: None)  # so that the page has only the state it had
    trial.get_by_label("Another label").fill("spam")
    press(trial, "Teach")
    expect(button(trial, "spam")).to_be_visible()
    url = f"/v1/models/{name}"
    score = server.http.post(f"{url}/predict", json={"x": {"word": "cash"}}).json()["score"]
    assert score != 0
    assert state_of(server, name)["positive"] == "spam"
    favoured = "spam" if score > 0 else "offer"
    expect(trial.locator(".result h3")).to_have_text(re.compile(f"toward {favoured}$"))


def test_a_prediction_goes_with_its_model(mail, server, name):
    expect(try_sample(mail, message="free prize").locator(".answer")).to_have_text("Predicts spam")
    held = []
    mail.route(f"**/{name}?*", lambda route: held.append(route), times=1)
    while not held:  # so that the page never finds the model missing
        mail.wait_for_timeout(50)
    server.http.delete(f"/v1/models/{name}").raise_for_status()
    teach(server, name, [({"message": "hello"}, "cat"), ({"message": "bye"}, "dog")] * 20)
    held[0].continue_()
    expect(panel(mail, "Counters").locator(".figure").first).to_have_text("40")
    expect(panel(mail, "Try a sample")).not_to_contain_text("spam")


def test_a_key_is_told_what_it_may_see(visit, start_server, tmp_path):
    keys = [("all", "admin", "*"), ("till", "predict", "*"), ("risk", "read", "fraud-*")]
    entry = '[[keys]]\nname = "{0}"\nkey = "{0}-key"\nrole = "{1}"\nmodels = ["{2}"]\n'
    (tmp_path / "keys.toml").write_text("".join(entry.format(*each) for each in keys))
    server = start_server(keys_file=tmp_path / "keys.toml")
    server.http.headers["Authorization"] = "Bearer all-key"
    create(server, "spam")
    page = visit(server, failing=["401", "403"])
    give_key(page, "till-key")
    expect(page.locator("#key-problem")).to_contain_text("yours has predict")
    give_key(page, "risk-key")
    expect(page.get_by_text("This key opens no model yet.")).to_be_visible()
    expect(page.locator("#key-scope")).to_have_text("Key risk: read role, for only fraud-*.")
    create(server, "fraud-eu")
    expect(page.locator("tbody th")).to_have_text(["fraud-eu"])
    page.evaluate("location.hash = 'model=spam'")
    expect(page.locator("#key-problem")).to_contain_text("Your key is not for the model 'spam'")
    give_key(page, "all-key")
    expect(panel(page, "Is it good?")).to_be_visible()

    expect(page.locator("#key-scope")).to_contain_text("Key all")
    (tmp_path / "keys.toml").write_text(entry.format("other", "admin", "*"))
    expect(page.locator("#key-problem")).to_contain_text("does not know that key")
    expect(page.locator("#key-scope")).to_be_hidden()


def test_only_a_key_that_is_let_in_replaces_the_one_in_use(visit, start_server):
    server = start_server(read_keys="reader", learn_keys="teacher", admin_keys="admin")
    server.http.headers["Authorization"] = "Bearer teacher"
    teach(server, "m", mixed(40))
    page = visit(server, "#model=m", failing=["401", "403"])
    problem = page.locator("#key-problem")

    def kept():
        return page.evaluate("Object.values(sessionStorage)")

    give_key(page, "wrong")
    expect(problem).to_have_text("The server does not know that key.")
    assert kept() == []
    give_key(page, "reader")

    trial = try_sample(page, amount="90")
    for dismiss in (lambda: press(page, "Cancel"), lambda: page.keyboard.press("Escape")):
        press(trial, "fraud")
        expect(problem).to_have_text("This needs a key with the learn role, and yours has read.")
        give_key(page, "teachr")
        expect(problem).to_have_text("The server does not know that key.")
        dismiss()
        expect(trial).to_contain_text("Not done: this needs a key with the learn role")
        expect(problem).to_be_hidden()
        assert kept() == ["reader"]

    press(trial, "fraud")
    give_key(page, "teacher")
    expect(page.locator(".title")).to_contain_text("41 samples")

    page.get_by_label("Checkpoint name").fill("good")
    press(page, "Take checkpoint")
    with page.expect_response("**/checkpoints/good"):
        give_key(page, "reader")
    expect(problem).to_have_text("This needs a key with the admin role, and yours has read.")
    assert kept() == ["teacher"]
    give_key(page, "admin")
    expect(panel(page, "Checkpoints")).to_contain_text("Saved good at sample 41.")

    press(page, "Forget key")
    expect(page.get_by_text("This server needs a key")).to_be_visible()
