import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import HAS_REDIS, RedisServer, Server

PATIENCE_MS = int(os.environ.get("DASHBOARD_PATIENCE_MS", 30_000))
# Most of a test would otherwise be spent waiting for the page's next refresh.
SHORTER_PAUSES = """{
  const { setTimeout } = window;
  window.setTimeout = (run, ms, ...rest) => setTimeout(run, ms / 4, ...rest);
}"""


# Not for the session: Playwright keeps an event loop running, which would break `asyncio.run`.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def two_workers(tmp_path_factory):
    """On Redis. The page's requests then reach either worker, in any order."""
    if not HAS_REDIS:
        pytest.skip("redis-server is not on PATH")
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as redis,
        Server(tmp_path_factory.mktemp("server"), workers=2, store=redis.url) as server,
    ):
        yield server.wait_for_workers()


@pytest.fixture
def visit(browser, processes):  # so that the pages close before the test's own servers end
    """Opens a page. The test fails on any console error, dialog or request to another host.

    Chromium logs each failed request as an error; `failing` names those that a test causes.
    """
    context, troubles = browser.new_context(), []
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(SHORTER_PAUSES)

    def open_page(server, path="", failing=()):
        def on_console(message):
            caused = "Failed to load" in message.text and any(f in message.text for f in failing)
            if message.type == "error" and not caused:
                troubles.append(message.text)

        def on_request(request):
            if not request.url.startswith((f"{server.url}/", "data:")):
                troubles.append(request.url)

        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.goto(f"{server.url}/{path}")
        return page

    yield open_page
    context.close()
    assert troubles == []
