"""What deploy/ has for Kubernetes and Grafana, checked with neither."""

import json
import re
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from pocketron.api.config import Config
from tests.support.samples import mixed

DEPLOY = Path(__file__).parents[2] / "deploy"
DEPLOYMENT, SERVICE = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())


@pytest.mark.parametrize("manifest", [DEPLOYMENT, SERVICE], ids=["deployment", "service"])
def test_a_manifest_fits_its_schema(manifest):
    kubernetes_validate.validate(manifest, "1.33", strict=True)
    misspelt = manifest | {"spec": manifest["spec"] | {"selectors": {}}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, "1.33", strict=True)


def test_the_pod_sets_real_variables_and_its_probes_need_no_key(open_app):
    pod = DEPLOYMENT["spec"]["template"]
    [container], [volume] = pod["spec"]["containers"], pod["spec"]["volumes"]
    assert SERVICE["spec"]["selector"] == pod["metadata"]["labels"]
    variables = {each["name"]: each.get("value", "") for each in container["env"]}
    assert variables.keys() <= {f"POCKETRON_{name.upper()}" for name in Config.__struct_fields__}
    mounted = container["volumeMounts"][0]["mountPath"], volume["secret"]["items"][0]["path"]
    assert Config.from_environment(variables).keys_file == "/".join(mounted)
    http = open_app(admin_keys="a")
    for probe in ("startupProbe", "livenessProbe"):
        assert http.get(container[probe]["httpGet"]["path"]).status_code == 200


def test_every_metric_and_label_of_the_grafana_dashboard_exists(open_app):
    http, dashboard = open_app(), json.loads((DEPLOY / "grafana.json").read_text())
    http.post("/v1/models/m/learn", json=mixed(100)).raise_for_status()
    families = text_string_to_metric_families(http.get("/metrics").text)
    labels = {it.name: set(it.labels) for family in families for it in family.samples}
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for query in [*queries, dashboard["templating"]["list"][1]["query"]]:
        [metric] = re.findall(r"pocketron_\w+", query)
        grouped = re.findall(r"\w+", "".join(re.findall(r" by \((.*?)\)", query)))
        assert metric in labels and labels[metric] >= set(grouped), query
