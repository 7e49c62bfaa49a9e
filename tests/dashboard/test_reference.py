"""The API's reference at /docs."""

import re

from playwright.sync_api import expect

from tests.dashboard.browsing import press

MODEL = "/v1/models/payments"
TYPO = [{"x": {}, "y": y} for y in ("fine", "fraud", "fruad")]
NDJSON = "application/x-ndjson"


def test_every_example_runs_from_top_to_bottom(visit, start_server):
    server = start_server()
    page, answered = visit(server, "docs"), []
    operations = page.locator(".opblock")
    paths = server.http.get("/openapi.json").json()["paths"]
    expect(operations).to_have_count(sum(map(len, paths.values())))

    def execute(operation):
        with page.expect_response(lambda reply: reply.request.resource_type == "fetch") as sent:
            press(operation, "Execute")
        reply = sent.value
        assert reply.ok, f"{reply.request.method} {reply.url}: {reply.text()}"
        answered.append(reply.request.headers.get("content-type"))

    for operation in operations.all():
        operation.locator(".opblock-summary-control").click()
        # The examples are filled in a moment after the form appears.
        for box in operation.locator("tr[data-param-in=path] input").all():
            expect(box).not_to_be_empty()
        if operation.locator("[data-path$=promote]").count():  # this challenger is empty
            operation.locator("tr[data-param-name=force] select").select_option("true")
        if operation.locator("[data-path*=labels]").count():  # nothing to drop or forget yet
            server.http.patch(MODEL, json={"multiclass": True, "default_label": None})
            server.http.patch(MODEL, json={"fields": {"card": "entity"}}).raise_for_status()
            server.http.post(f"{MODEL}/learn", json=TYPO).raise_for_status()
        execute(operation)
        if operation.locator(f"option[value='{NDJSON}']").count():
            operation.get_by_label("Request content type").select_option(NDJSON)
            expect(operation.locator("textarea")).to_have_value(re.compile(r'^\{"(x|id)"'))
            execute(operation)
        operation.locator(".opblock-summary-control").click()
    assert answered.count(NDJSON) == 3
    changes = server.http.get("/v1/models/payments/history").json()["changes"]
    assert changes[0]["samples"] == 3  # one as JSON, and two as NDJSON
