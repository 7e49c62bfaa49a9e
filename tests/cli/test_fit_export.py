"""A fit, exported and imported into a real server, predicts the same and goes on learning."""

import numpy as np
import pytest
from pytest import approx

from pocketron import Client, fit
from pocketron.cli.app import main

NAMES = ["width", "age", "z"]


def run(*arguments):
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    assert ending.value.code == 0


@pytest.mark.parametrize("fit_bias", [True, False])
def test_the_served_model_is_the_pocket_and_follows_the_rule(fit_bias, server, name, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3)) * [1, 3, 0.5]
    y = np.where(X @ [1, -1, 2] + random.normal(size=300) > 0.5, "spam", "ham").tolist()
    xs = [dict(zip(NAMES, row, strict=True)) for row in X.tolist()]
    data, export = tmp_path / "data.csv", tmp_path / "model.json"
    rows = [[*NAMES, "y"], *([*x.values(), label] for x, label in zip(xs[:150], y, strict=False))]
    data.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))

    bias_flag = "--fit-bias" if fit_bias else "--no-fit-bias"
    run("fit", data, "--max-epochs", 5, bias_flag, "--export", export)
    run("import", name, export, "--url", server.url)

    result = fit(X[:150], y[:150], fit_bias, max_epochs=5)
    assert result.pocket_update < result.updates
    start = result.pocket_weights, result.pocket_bias
    continued = fit(X[150:], y[150:], fit_bias, *start, max_epochs=1)
    with Client(server.url) as client:
        served = list(client.predict_many(name, xs))
        assert [each["label"] for each in served] == result.predict(X).tolist()
        assert [each["score"] for each in served] == approx(result.scores(X))

        client.learn(name, [{"x": x, "y": label} for x, label in zip(xs, y, strict=True)][150:])
        learned = client.weights(name, use="current")
        assert client.state(name)["counters"]["updates"] == continued.updates > 0
    assert [learned["weights"][feature] for feature in NAMES] == continued.weights.tolist()
    assert learned["bias"] == continued.bias
