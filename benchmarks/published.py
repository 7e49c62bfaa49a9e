"""Four public data sets beside their published models, with no setting but the entities.

python -m benchmarks.published DATA_FOLDER [SET ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import Dataset
from lightgbm import train as train_trees
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from benchmarks.tables import print_table
from pocketron import Client, PocketPerceptron
from tests.support.servers import Server

HEADER = ["Data", "Figure", "As categories", "Default", "Blend", "Others"]
FIRST_SCORED_DAY, CHARGEBACK_DAYS = 40, 7
AT_ONCE = 2000


def over_http(settings, xs, frauds, days, report_days):
    """The average precision. Each day is predicted with ids, and then its reports come."""
    chances = np.zeros(len(xs))
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        client = Client(server.url)
        client.create("payments", default_label=False, **settings)
        for day in range(days.max() + 1):
            today = np.flatnonzero(days == day).tolist()
            for start in range(0, len(today), AT_ONCE):
                rows = today[start : start + AT_ONCE]
                said = client.predict_many("payments", [xs[row] for row in rows], ids=rows)
                chances[rows] = [reply["probabilities"][1]["probability"] for reply in said]
            if reported := np.flatnonzero(frauds & (report_days == day)).tolist():
                client.learn("payments", [{"id": row, "y": True} for row in reported])
    scored = days >= FIRST_SCORED_DAY
    return average_precision_score(frauds[scored], chances[scored])


def days_of(table):
    times = pd.to_datetime(table["at"])
    return (times - times.iloc[0].normalize()).dt.days.to_numpy()


def payments(table, settings):
    frauds, days = table["fraud"].to_numpy() == 1, days_of(table)
    xs = table.drop(columns="fraud").to_dict("records")
    return over_http(settings, xs, frauds, days, days + CHARGEBACK_DAYS)


def chances_before_learning(table, labels, settings):
    model, chances = PocketPerceptron(classes=[0, 1], **settings), []
    for x, y in zip(table.to_dict("records"), labels, strict=True):
        chances.append(model.predict_proba_one(x)[1])
        model.learn_one(x, y)
    return np.array(chances)


def ratings(table, settings):
    labels = table["negative"].tolist()
    chances = chances_before_learning(table.drop(columns="negative"), labels, settings)
    start = int(0.85 * len(table))
    return roc_auc_score(labels[start:], chances[start:])


def students(table, settings):
    labels, is_test = table["correct"], table["split"] == "test"
    xs = table.drop(columns=["split", "correct"])
    chances = chances_before_learning(xs, labels.tolist(), settings)
    return roc_auc_score(labels[is_test], chances[is_test])


def access(table, settings):
    labels, is_test = table["ACTION"], table["split"] == "test"
    xs, model = table.drop(columns=["split", "ACTION"]), PocketPerceptron(**settings)
    model.learn_many(xs[~is_test], labels[~is_test])
    return log_loss(labels[is_test], model.predict_proba_many(xs[is_test])[1])


def hand_made_windows(table):
    """As in the Fraud Detection Handbook: each card's spending, and each terminal's known risk."""
    times = pd.to_datetime(table["at"])
    features = {"amount": table["amount"], "hour": times.dt.hour, "weekday": times.dt.day_of_week}

    def totals(entity, column, days):
        window = table.set_index(times).groupby(entity)[column].rolling(f"{days}D")
        order = np.argsort(np.argsort(table[entity].to_numpy(), kind="stable"))
        return window.sum().to_numpy()[order], window.count().to_numpy()[order]

    unknown_frauds, unknown = totals("terminal", "fraud", CHARGEBACK_DAYS + 1)
    for days in 1, 7, 30:
        spent, count = totals("card", "amount", days)
        features |= {f"card count {days}": count, f"card mean {days}": spent / count}
        frauds, count = totals("terminal", "fraud", CHARGEBACK_DAYS + 1 + days)
        features[f"terminal count {days}"] = count - unknown
        features[f"terminal risk {days}"] = (frauds - unknown_frauds) / np.maximum(
            count - unknown, 1
        )
    return pd.DataFrame(features).to_numpy()


def nightly_lightgbm(table):
    """Refitted each day on the last four weeks whose chargebacks are in."""
    features, frauds, days = hand_made_windows(table), table["fraud"].to_numpy(), days_of(table)
    settings = {"objective": "binary", "learning_rate": 0.05, "max_bin": 1023, "lambda_l2": 10}
    chances = np.zeros(len(table))
    for day in range(FIRST_SCORED_DAY, days.max() + 1):
        known = (days < day - CHARGEBACK_DAYS) & (days >= day - CHARGEBACK_DAYS - 28)
        trees = train_trees(settings | {"verbose": -1}, Dataset(features[known], frauds[known]))
        chances[days == day] = trees.predict(features[days == day])
    scored = days >= FIRST_SCORED_DAY
    return average_precision_score(frauds[scored], chances[scored])


ROLES = "ROLLUP_1", "ROLLUP_2", "DEPTNAME", "TITLE", "FAMILY_DESC", "FAMILY", "CODE"
SETS = {
    "payments": (payments, ["card", "terminal"], "Average precision", ""),
    "ratings": (ratings, ["rater", "ratee"], "AUC", ""),
    "students": (students, ["user_id", "item_id", "skill_id"], "AUC", "0.82 linear, 0.83 LSTM"),
    "access": (
        access,
        ["RESOURCE", "MGR_ID", *(f"ROLE_{role}" for role in ROLES)],
        "Log loss",
        "0.138 CatBoost, 0.164 LightGBM",
    ),
}


def row(folder, name):
    measure, entities, figure, published = SETS[name]
    table = pd.read_csv(folder / f"{name}.csv.gz")
    ways = ("category", "auto"), ("entity", "auto"), ("entity", "blend")
    found = [
        measure(table, {"fields": dict.fromkeys(entities, kind), "use": use}) for kind, use in ways
    ]
    if name == "payments":
        published = f"{nightly_lightgbm(table):.3f} nightly LightGBM, run here"
    return name, figure, *(f"{value:.3f}" for value in found), published


if __name__ == "__main__":
    rows = (row(Path(sys.argv[1]), name) for name in sys.argv[2:] or SETS)
    print_table("Other people's data", HEADER, rows)
