"""The unscaled perceptron, the slow and obvious way, to hold the compiled one against.

It copies the whole pocket, sums the whole average at every sample, and knows its labels.
"""

import copy
from collections import Counter, defaultdict

BIAS = "(bias)"


class Twin:
    def __init__(self, classes, rule, learning_rate, fit_bias, multiclass):
        self.classes, self.rule, self.learning_rate = classes, rule, learning_rate
        self.fit_bias = fit_bias
        self.vectors = classes if multiclass else classes[1:]
        self.current = {label: defaultdict(float) for label in self.vectors}
        self.pocket = copy.deepcopy(self.current)
        self.past = copy.deepcopy(self.current)
        self.age = self.samples = self.mistakes = self.updates = 0
        self.run = self.record = self.misses = 0
        self.errors = Counter()
        self.losses = {"current": 0.0, "average": 0.0, "pocket": 0.0}

    @property
    def average(self):
        if not self.age:
            return self.current
        mass = sum(range(self.age + 1))
        return {
            label: {name: total / mass for name, total in totals.items()}
            for label, totals in self.past.items()
        }

    def values_of(self, x):
        values = {}
        for name in sorted(x, key=lambda name: (len(name), name)):
            values |= {f"{name}={x[name]}": 1.0} if isinstance(x[name], str) else {name: x[name]}
        return values | ({BIAS: 1.0} if self.fit_bias else {})

    def scores(self, weights, values):
        scores = dict.fromkeys(self.classes, 0.0)
        for label in self.vectors:
            for name, value in values.items():
                scores[label] += weights[label].get(name, 0.0) * value
        return scores

    def learn(self, x, y, w):
        self.samples += 1

        scores = {use: self.scores(getattr(self, use), self.values_of(x)) for use in self.losses}
        wrong = {use: max(self.classes, key=scores[use].get) != y for use in scores}
        for use in scores:
            self.errors[use] += wrong[use]
            self.losses[use] = 0.998 * self.losses[use] + wrong[use]

        others = [label for label in self.classes if label != y]
        rival = max(others, key=scores["current"].get)
        mistake = scores["current"][y] <= scores["current"][rival]
        self.mistakes += mistake
        if mistake:
            self.run = self.misses = 0
        else:
            self.run += 1
            if scores["pocket"][y] <= max(scores["pocket"][label] for label in others):
                self.misses += 1
            if self.run > self.record or self.misses >= 4:
                self.pocket, self.record, self.misses = copy.deepcopy(self.current), self.run, 0

        self.update(self.values_of(x), y, rival, self.learning_rate * w, mistake)

        self.age += 1
        for label, weights in self.current.items():
            for name, weight in weights.items():
                self.past[label][name] += self.age * weight
        if self.losses["average"] > 1.25 * self.losses["current"] + 15:
            self.age, self.losses["average"] = 0, self.losses["current"]
            self.past = {label: defaultdict(float) for label in self.vectors}

    def update(self, values, y, rival, step, mistake):
        moves = [(label, sign) for label, sign in ((y, 1), (rival, -1)) if label in self.vectors]
        if self.rule == "passive-aggressive":
            scores = self.scores(self.current, values)
            square = len(moves) * sum(value * value for value in values.values())
            step = min(step, (1 - scores[y] + scores[rival]) / square) if square else 0
        elif not mistake:
            step = 0
        if step > 0:
            self.updates += 1
            for label, sign in moves:
                for name, value in values.items():
                    self.current[label][name] += sign * step * value
