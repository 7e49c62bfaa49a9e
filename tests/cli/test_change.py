import pytest

from pocketron import Client
from tests.support.jobs import payments


@pytest.fixture
def run(pocketron, server, name):
    with Client(server.url) as client:
        client.learn(name, payments(1000, rate=0.2))

    def run(command, *arguments):
        result = pocketron(command, name, *arguments, "--url", server.url)
        assert result.code == 0, result.err
        return result

    return run


def test_pending_says_when_turns_come(run, server, name):
    with Client(server.url) as client:
        client.change(name, default_label=False)
        client.predict_many(name, [{"amount": 5}] * 50, ids=range(50))
        client.learn(name, [{"id": 10, "y": True}])
    ids, line = run("pending", "--json").json, run("pending").out
    assert f"Before their turn: {ids['before_turn']}." in line
    assert f"A turn comes after {ids['turn_after']['predictions']} predictions." in line


def test_a_threshold_is_chosen_set_and_unset(run):
    threshold = run("thresholds").out.splitlines()[3].split()[0]
    state = run("change", "--threshold", threshold, "--default-label", "false", "--json").json
    assert (state["config"]["threshold"], state["config"]["default_label"]) == (
        float(threshold),
        False,
    )
    assert run("change", "--unset", "threshold", "--json").json["config"]["threshold"] is None
    assert run("pending").out == "Waiting: 0 ids. Expired: 0. Room used: 0.0%.\n"
    assert "AUC: 0." in run("status").out


def test_a_decision_is_listed_labelled_and_erased(run, tmp_path):
    run("change", "--threshold", "0", "--min-probability", "1")
    (tmp_path / "day.csv").write_text("id,amount\na/b,900\n..,5\n")
    header, first, _ = run("predict", str(tmp_path / "day.csv"), "--id", "id").out.splitlines()
    assert header.endswith(",unsure") and first.endswith(",true")

    def waiting():
        return [line.split()[0] for line in run("decisions", "--waiting").out.splitlines()[1:]]

    assert waiting() == ["a/b", ".."]
    assert '{"amount": 900' in run("decisions", "a/b").out
    run("review", "a/b", "true")
    assert waiting() == [".."]
    run("review", "a/b", "--undo")
    run("decisions", "..", "--delete")
    assert waiting() == ["a/b"]
    run("review", "a/b", "true", "--undo-seconds", "0")
    assert run("decisions", "a/b", "--json").json["y"] is True
    assert "Of unsure ones: 100.00%." in run("status").out


def test_the_client_pages_through_the_decisions(server, name):
    with Client(server.url) as client:
        client.create(name, min_probability=0.5)
        client.predict_many(name, [{}] * 1200, ids=range(1200))
        for limit in None, 1001, 3:
            found = client.decisions(name, unsure=True, order="time", limit=limit)
            assert [int(decision["id"]) for decision in found] == [*range(1200)][:limit]


def test_a_change_of_labels_is_accepted(run, server, name):
    with Client(server.url) as client:
        client.learn(name, [(x, not y) for x, y in payments(1000, seed=1, rate=0.2)])
        assert "The labels changed" in run("status").out
        assert run("accept", "--json").json["verdicts"]["changed_at"] is None
        assert client.history(name)["changes"][-1]["change"] == "accepted"


def test_a_rollback_says_how_to_undo_it(run):
    run("checkpoint", "good")
    run("change", "--use", "pocket")
    undo = run("rollback", "good").out.split()[-1]
    assert run("status", "--json").json["config"]["use"] == "auto"
    assert run("rollback", undo, "--json").json["config"]["use"] == "pocket"
    run("checkpoint", "good", "--delete")
    assert "good" not in run("checkpoints").out


def test_a_challenger_is_started_compared_and_promoted(run):
    assert "could be chance" in run("challenger", "--use", "blend").out
    run("promote", "--force")  # it has learned nothing yet
    assert "neighbors" in run("status").out.partition("member")[2]
    run("challenger", "--delete")


def test_a_mistyped_label_is_dropped_by_the_command_that_the_manual_names(pocketron, server, name):
    with Client(server.url) as client:
        client.create(name, multiclass=True)
        client.learn(name, [({"size": at}, label) for at, label in enumerate(["a", "b", "bb"])])
    done = pocketron("drop-label", name, "bb", "--into", "b", "--url", server.url, "--json")
    assert done.json["labels"] == ["a", "b"]
