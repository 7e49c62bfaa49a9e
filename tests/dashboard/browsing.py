"""Steps that the dashboard's tests share."""

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 740}


def teach(server, name, samples):
    """Takes samples as they go over the wire, or as pairs."""
    sent = [each if isinstance(each, dict) else {"x": each[0], "y": each[1]} for each in samples]
    server.http.post(f"/v1/models/{name}/learn", json=sent).raise_for_status()


def create(server, name, **settings):
    server.http.put(f"/v1/models/{name}", json=settings).raise_for_status()


def state_of(server, name):
    return server.http.get(f"/v1/models/{name}").json()


def samples_in(server, name):
    return state_of(server, name)["counters"]["samples"]


def panel(page, title):
    return page.get_by_role("region", name=title, exact=True)


def button(within, words):
    return within.get_by_role("button", name=words, exact=True)


def press(within, words):
    button(within, words).click()


def try_sample(page, **values):
    trial = panel(page, "Try a sample")
    for field, value in values.items():
        trial.get_by_label(field, exact=True).fill(value)
    press(trial, "Predict")
    expect(trial.locator(".answer")).to_be_visible()
    return trial


def give_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")
