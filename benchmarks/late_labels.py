"""Two months of payments on two workers, where only the chargebacks are ever reported.

Name some cases to run only those.
"""

import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.tables import print_table
from pocketron import PocketPerceptron
from tests.support.jobs import payments
from tests.support.servers import Server

HEADER = [
    *("Case", "Mean probability over the true rate", "AUC", "The state's AUC is off by at most"),
    *("Flagged, %", "A threshold for 2% flags, %", "First alarm", "Going live moves it, %"),
    "The same, beside a twin that gets every label at once",
]
DAYS, REQUESTS_A_DAY = 60, 10
PERIODS = 5, 20, 40, 60
TURNING_DAY = 30  # on which a rate doubles, or the reports go wrong
BUDGET = 0.02
FINE = "fine"


@dataclass
class Case:
    odds: float = 0.01  # the mean of the payments' odds
    per_day: int = 1000
    settings: dict = field(default_factory=dict)
    reports: tuple = ("fraud",)
    trickles: bool = False  # or else a day's reports come at once
    has_long_tail: bool = False
    has_clock: bool = False
    doubles: bool = False
    backfilled_days: int = 0
    fault: str | None = None


CASES = {
    "0.3% fraud": Case(0.003, 2500),
    "blend": Case(0.003, 2500, {"use": "blend"}),
    "budget": Case(0.003, 2500, {"flag_share": BUDGET}),
    "1%": Case(),
    "20%": Case(0.75),
    "40%": Case(3.5),
    "trickle": Case(trickles=True),
    "long tail": Case(has_long_tail=True),
    "three labels": Case(0.03, settings={"multiclass": True}, reports=("fraud", "refund")),
    "clock": Case(has_clock=True),
    "rate doubles": Case(0.02, doubles=True),
    "backfill": Case(0.008, backfilled_days=20),
    "reports flip": Case(fault="flip"),
    "reports stop": Case(fault="stop"),
}


def stream_of(case):
    xs, frauds = zip(*payments(DAYS * case.per_day, rate=case.odds, days=DAYS), strict=True)
    frauds = np.array(frauds)
    if case.has_clock:
        xs = [x | {"clock": 1.7e9 + 30 * row, "number": row} for row, x in enumerate(xs)]
    if case.doubles:
        frauds[np.flatnonzero(frauds[: TURNING_DAY * case.per_day])[::2]] = False
    return xs, frauds


def reports_of(case, xs, frauds):
    """By the number of the request before which they come. Most take one to seven days."""
    random, found = np.random.default_rng(0), defaultdict(list)
    for row in range(case.backfilled_days * case.per_day, len(xs)):
        made = row / case.per_day
        delay = min(random.lognormal(1.2, 1), 29) if case.has_long_tail else random.uniform(1, 7)
        is_faulty = case.fault and made + delay >= TURNING_DAY
        if (case.fault == "flip" and not frauds[row]) if is_faulty else frauds[row]:
            day = made + delay if case.trickles else np.ceil(made + delay)
            label = case.reports[xs[row]["online"] % len(case.reports)]
            found[int(day * REQUESTS_A_DAY) + case.trickles].append({"id": row, "y": label})
    return found


class Run:
    """Requests go to the workers in turn."""

    def __init__(self, workers, model, case):
        self._workers, self._url, self._case = cycle(workers), f"/v1/models/{model}", case
        self._xs, self._frauds = stream_of(case)
        self._chances, self._flags = np.zeros((2, len(self._xs)))
        self._budget_flags = np.full(len(self._xs), np.nan)
        self._auc_gaps, self._alarms, self._probes, self._twin_probes = [], [], [], []
        self._twin, self._twin_samples = PocketPerceptron(**case.settings), 0

    def _send(self, method, path="", body=None):
        reply = next(self._workers).request(method, self._url + path, json=body, timeout=120)
        return reply.raise_for_status().json()

    def _predict(self, questions):
        """Each one's probability of a report, and whether it was flagged."""
        replies = self._send("POST", "/predict", questions)
        return np.transpose(
            [
                (1 - reply["probabilities"][0]["probability"], reply["label"] != FINE)
                for reply in replies
            ]
        )

    def go(self):
        case = self._case
        waits = {"classes": [FINE, *case.reports], "default_label": FINE, "pending_seconds": 3e6}
        self._send("PUT", body=waits | case.settings)
        if past := range(case.backfilled_days * case.per_day):
            labels = np.where(self._frauds, case.reports[0], FINE).tolist()
            self._send("POST", "/learn", [{"x": self._xs[row], "y": labels[row]} for row in past])
        reports = reports_of(case, self._xs, self._frauds)
        for day in range(case.backfilled_days, DAYS):
            self._look(day)
            self._live_through(day, reports)
        return self

    def _live_through(self, day, reports):
        size = self._case.per_day // REQUESTS_A_DAY
        table = self._send("GET", "/thresholds")["thresholds"] if self._is_binary else []
        line = min(table, key=lambda line: abs(line["flagged"] - BUDGET), default=None)
        for request in range(day * REQUESTS_A_DAY, (day + 1) * REQUESTS_A_DAY):
            if reports[request]:
                self._send("POST", "/learn", reports[request])
            rows = range(request * size, (request + 1) * size)
            said = self._predict([{"id": row, "x": self._xs[row]} for row in rows])
            self._chances[rows], self._flags[rows] = said
            if line:  # a table's shares come in steps, so this is scaled to the budget
                self._budget_flags[rows] = (said[0] >= line["threshold"]) * BUDGET / line["flagged"]

    @property
    def _is_binary(self):
        return len(self._case.reports) == 1

    def _look(self, day):
        case, state = self._case, self._send("GET")
        for verdict in state["verdicts"]["trouble"], state["verdicts"]["quality"]:
            if verdict["tone"] in ("bad", "warning"):
                self._alarms.append(f"day {day}: {verdict['answer']}")
        auc, covered = state["metrics"]["served"].get("auc"), state["counters"]["samples"]
        if auc is not None and day % 7 == 0 and not (case.backfilled_days or case.fault):
            truth = roc_auc_score(self._frauds[:covered], self._chances[:covered])
            self._auc_gaps.append(abs(auc - truth))
        if case.backfilled_days and day <= case.backfilled_days + 14:
            chances, _ = self._predict([{"x": x} for x in self._xs[::20]])
            self._probes.append(chances.mean())
            if rows := range(self._twin_samples, covered):
                self._twin.learn_many([self._xs[row] for row in rows], self._frauds[rows])
            self._twin_samples = covered
            self._twin_probes.append(self._twin.predict_proba_many(self._xs[::20])[:, 1].mean())

    def cells(self):
        case, chances, frauds = self._case, self._chances, self._frauds
        periods = [
            slice(first * case.per_day, end * case.per_day)
            for first, end in pairwise(PERIODS)
            if first >= case.backfilled_days
        ]

        def by_period(figure, digits):
            return ", ".join(f"{figure(rows):.{digits}f}" for rows in periods)

        def moves_from(others):
            moves = 100 * (np.divide(self._probes, others) - 1)
            return f"{moves.min():+.0f} to {moves.max():+.0f}" if len(moves) else ""

        return (
            by_period(lambda rows: chances[rows].mean() / frauds[rows].mean(), 2),
            by_period(lambda rows: roc_auc_score(frauds[rows], chances[rows]), 3),
            f"{max(self._auc_gaps):.3f}" if self._auc_gaps else "",
            by_period(lambda rows: 100 * self._flags[rows].mean(), 2),
            by_period(lambda rows: 100 * self._budget_flags[rows].mean(), 1) * self._is_binary,
            self._alarms[0] if self._alarms else "none",
            moves_from(self._probes[:1]),
            moves_from(self._twin_probes),
        )


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        store = f"sqlite:///{folder}/models.db"
        with (
            Server(Path(folder, "1"), store=store) as one,
            Server(Path(folder, "2"), store=store) as two,
        ):
            rows = (
                (name, *Run([one.http, two.http], f"m{number}", CASES[name]).go().cells())
                for number, name in enumerate(names)
            )
            print_table("Days 5 to 20, 20 to 40 and 40 to 60", HEADER, rows)


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
