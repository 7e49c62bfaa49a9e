import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema_rs

from pocketron.api import reference
from tests.support.samples import mixed

SCHEMATHESIS = """
import schemathesis.cli
schemathesis.serializer.alias("application/x-ndjson", "text/plain")
schemathesis.cli.schemathesis()
"""


def test_every_body_has_a_schema_and_an_example_that_fits_it(open_app):
    document = open_app().get("/openapi.json").json()
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert len(operations) == 37
    for operation in operations:
        for body in (*operation["responses"].values(), operation.get("requestBody", {})):
            for content in body.get("content", {}).values():
                schema = content["schema"] | {"components": document["components"]}
                jsonschema_rs.validate(schema, content["example"])


def test_the_example_of_an_import_can_be_imported(open_app):
    http = open_app()
    route = http.get("/openapi.json").json()["paths"]["/v1/models/{name}/import"]["put"]
    example = route["requestBody"]["content"]["application/json"]["example"]
    assert http.put("/v1/models/m/import", json=example).status_code == 201


def test_making_the_application_needs_no_model():
    program = (
        "from pocketron.learning.model import Model; Model.__init__ = None;"
        "from pocketron.api.app import Config, create_app;"
        "create_app(Config(store='redis://127.0.0.1:1'))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_health_checks_are_answered_while_the_examples_are_made(open_app, monkeypatch):
    http, started, checked = open_app(), threading.Event(), threading.Event()
    examples = reference.reply_examples

    def once_checked():
        started.set()
        assert checked.wait(10)
        return examples()

    monkeypatch.setattr(reference, "reply_examples", once_checked)
    with ThreadPoolExecutor() as pool:
        document = pool.submit(http.get, "/openapi.json")
        assert started.wait(10) and http.get("/healthz").status_code == 200
        checked.set()
        assert document.result().status_code == 200


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(start_server, tmp_path):
    server = start_server(store_timeout_seconds=30)
    server.http.post("/v1/models/payments/learn", json=mixed(50))
    server.http.put("/v1/models/many", json={"multiclass": True})
    # Most requests should reach a model that exists.
    (tmp_path / "schemathesis.toml").write_text(
        '[dictionaries.models]\nvalues = ["payments", "many"]\n'
        '[parameters]\n"path.name" = { dictionary = "models", probability = 0.8 }\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-c", SCHEMATHESIS]
    command += ["run", f"{server.url}/openapi.json", "--seed", "1", "--max-examples", "25"]
    command += ["--checks", f"{checks},response_schema_conformance"]
    command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr
    assert "Tested: 37" in result.stdout
