"""The blend in plain Python and NumPy: weights by name, no hashing, and every distance in full.

The forest is random, so its logits are given. test_forest.py checks those.
"""

import math
from collections import defaultdict, deque
from itertools import combinations

import numpy as np
from scipy.special import softmax

from tests.support.twin import Twin


class Bayes:
    def __init__(self, labels, two, forgetting):
        self.moves = np.arange(labels) >= two  # of two labels, the first has no weights
        self.mean, self.known = (defaultdict(lambda: np.zeros(labels)) for _ in range(2))
        self.two, self.forgetting = two, forgetting

    def say(self, terms, doubt):
        self.terms, doubt = terms, doubt if self.two else 2 * doubt
        self.score = sum(self.mean[name] * x for name, x, _ in terms)
        self.variance = sum((1 - self.known[name]) * prior * x * x for name, x, prior in terms)
        self.doubt = (1 + doubt * self.variance[self.moves].mean()) ** -0.5
        return self.doubt * self.score

    def steps(self, truth, weight):
        chance = softmax(self.doubt * self.score)
        gradient = weight * self.doubt * (truth - chance)
        curvature = weight * self.doubt**2 * chance * (1 - chance)
        moving = self.moves & (abs(gradient) >= 1e-4)
        damping = 1 + curvature * self.variance
        return moving * gradient / damping, curvature / damping, abs(truth - chance)

    def learn(self, truth, weight, totals):
        gain, loss, error = self.steps(truth, weight)
        kept = 1 - self.forgetting * error
        for name, x, prior in self.terms:
            unknown = 1 - self.known[name]
            self.mean[name] += unknown * prior * x * gain
            known = kept * (self.known[name] + unknown**2 * prior * x * x * loss)
            self.known[name] = np.where(gain != 0, known, self.known[name])
        rise = truth * np.log((totals + weight + 2) / (totals + 2))
        self.mean["bias"] += rise - self.two * rise[0]


class BlendTwin:
    """For dense numbers and categories, and labels that are declared."""

    def __init__(self, classes, window):
        labels, self.two = len(classes), len(classes) == 2
        self.classes = classes
        self.perceptron = Twin(classes, "perceptron", 1, True, True, not self.two)
        self.lines = [Bayes(labels, self.two, forgetting) for forgetting in (1.5e-4, 0.5)]
        self.shapes = Bayes(labels, self.two, 5e-4)
        self.gates = defaultdict(lambda: [1.0, 0.0])
        self.profiles = defaultdict(lambda: np.zeros((3, labels)))  # count, mean, square
        self.seen, self.relevance = defaultdict(int), defaultdict(float)
        self.totals, self.common, self.latest = np.zeros((3, labels))
        self.kept, self.sizes, self.sample_weights = deque(maxlen=window), np.zeros((2, 2)), []
        self.weights = np.array([0, 0.1, 0.3, 0.1, 0.3, 0.5, 1, 0, 0.2, 0.2, 0.2, 0.4, 1])
        self.curvature, self.squares = np.zeros((13, 13)), np.zeros(labels)
        self.usual_size = self.next_recount = 0

    def predict(self, x, forest):
        x = {
            name: it for name, it in x.items() if self.seen[(name, it) if type(it) is str else name]
        }
        self.read(
            x, {name: self.z_score(name, it) for name, it in x.items() if type(it) is not str}
        )
        self.shape_terms = self.line + self.curves() + self.pairs()
        self.outputs = np.array(
            [
                *self.perceptron_outputs(x),
                *(each.say(self.line, 0.2) for each in self.lines),
                self.class_means() / math.sqrt(self.usual_size + 1),
                np.zeros(len(self.classes)),  # there are no words
                np.log(self.common + 0.5),
                2 * self.latest,
                self.shapes.say(self.shape_terms, 0.2),
                self.naive_bayes() / math.sqrt(len(x) or 1),
                *self.neighbors(x),
                forest,
            ]
        )
        self.outputs[[2, 3, 8]] -= self.outputs[6]  # the base rate
        return softmax(self.weights @ self.outputs)

    def read(self, x, z_scores):
        self.z, self.clipped = z_scores, {name: np.clip(z, -5, 5) for name, z in z_scores.items()}
        self.categories = [(name, it) for name, it in x.items() if type(it) is str]
        self.line = [("bias", 1, 0.5), *((name, z, 0.15) for name, z in self.clipped.items())]
        self.line += [(category, 1, 0.25) for category in self.categories]

    def z_score(self, name, value):
        scaler = self.perceptron.scalers[name]
        rate, distance = 1 / (scaler.count + 1), value - scaler.mean
        variance = (1 - rate) * (scaler.variance + rate * distance**2)
        return (1 - rate) * distance / math.sqrt(variance) if variance else 0.0

    def perceptron_outputs(self, x):
        twin, self.spreads = self.perceptron, []
        for weights, (size, count) in zip((twin.current, twin.average), self.sizes, strict=True):
            scores = np.array(list(twin.scores(weights, twin.scaled(x)).values()))
            self.spreads.append(np.ptp(scores))
            scores /= (size + np.ptp(scores)) / (count + 1) or 1
            yield np.clip(np.sign(scores) * abs(scores) ** 0.75, -3, 3)

    def curves(self):
        terms = []
        for name, z in self.z.items():
            for knots, prior in (1.5, 0.2), (5, 0.1):
                below, beyond = divmod(math.asinh(z) * knots, 1)
                terms.append(((name, knots, below), 1 - beyond, prior))
                terms.append(((name, knots, below + 1), beyond, prior))
        return terms

    def pairs(self):
        paired = [(name, math.floor(z * 1.3)) for name, z in self.clipped.items()]
        paired += [category for category in self.categories if self.seen[category] >= 5]
        self.paired = list(combinations(paired, 2))
        return [(p, self.gates[p[0][0], p[1][0]][0], 0.3 / len(paired)) for p in self.paired]

    def category_evidence(self, weighted):
        evidence = np.zeros(len(self.classes))
        for category in self.categories:
            count = self.profiles[category][0]
            seen = count.sum() if weighted else self.seen[category]
            evidence += np.log((count + 0.5) / (self.totals * seen / self.totals.sum() + 0.5))
        return evidence

    def shrunk_mean(self, name):
        count, mean, _ = self.profiles[name]
        return mean * count / (count + 1)

    def class_means(self):
        numbers = sum(z * self.shrunk_mean(name) for name, z in self.z.items())
        return self.category_evidence(weighted=False) + numbers - self.squares / 2

    def naive_bayes(self):
        evidence = self.category_evidence(weighted=True)
        for name, z in self.clipped.items():
            count, mean, square = self.profiles[name]
            trust = count / (count + 1)
            variance = trust * square + 1 - trust - (trust * mean) ** 2 + 0.01
            misfit = np.log1p((z - trust * mean) ** 2 / (16 * variance))
            evidence += (17 * (np.log1p(z * z / 16) - misfit) - np.log(variance)) / 2
        return evidence

    def neighbors(self, x):
        if not self.kept:
            return np.zeros((2, len(self.classes)))
        typical = np.mean([self.relevance[name] for name in self.z])
        distances = np.zeros(len(self.kept))
        for name, value in x.items():
            others = np.array([kept[name] for kept, _, _ in self.kept])
            if name not in self.z:
                distances += others != value
            elif variance := self.perceptron.scalers[name].variance:
                gap = np.minimum(abs(others - value) / math.sqrt(variance), 6)
                distances += (self.relevance[name] + 0.02) / (typical + 0.02) * gap * (gap + 2)
        nearest = np.argsort(distances, kind="stable")[:11]
        beyond = distances[nearest] - distances[nearest[0]]
        ballots = np.array([self.kept[row][1] * self.kept[row][2] for row in nearest])
        usual, outputs = (self.totals + 1) / (self.totals + 1).sum(), []
        for sharpness, smoothing in (1, 1), (12, 0.15):
            votes = np.exp(-sharpness * beyond / (beyond[-1] + 1e-9)) @ ballots
            prior = smoothing * (0.1 / len(usual) + 0.9 * usual)
            outputs.append(np.log((votes + prior) / (votes.sum() * usual + prior)))
        return outputs

    def learn(self, x, y, w):
        """After `predict`."""
        truth = np.array([label == y for label in self.classes], float)
        self.sample_weights.append(w)
        unit = np.average(self.sample_weights, weights=self.sample_weights)
        weight, known = w / unit, len(self.line) - 1
        self.learn_mixer(softmax(self.weights @ self.outputs), truth, weight)
        self.perceptron.learn(x, y, w)
        scalers = {name: self.perceptron.scalers[name] for name in x if type(x[name]) is not str}
        self.read(x, {k: (x[k] - it.mean) / (it.variance**0.5 or 1) for k, it in scalers.items()})
        if known < len(x):
            self.shape_terms = self.line + self.curves() + self.pairs()
        for member in self.lines:
            member.say(self.line, 0.1)
        self.shapes.say(self.shape_terms, 0.1)
        for sizes, spread in zip(self.sizes, self.spreads, strict=True):
            capped = min(spread, 10 * sizes[0] / sizes[1]) if sizes[0] else spread
            sizes[:] = 0.99 * sizes + (capped, 1)
        gain, *_ = self.shapes.steps(truth, weight)
        for pair in self.paired:
            gate, gradient = self.gates[pair[0][0], pair[1][0]], gain @ self.shapes.mean[pair]
            gate[1] = 0.9999 * gate[1] + gradient**2
            gate[0] = np.clip(gate[0] + 0.05 * gradient / math.sqrt(gate[1] + 0.01), 0.1, 6)
        for member in (*self.lines, self.shapes):
            member.learn(truth, weight, self.totals)
        self.learn_profiles(truth, weight)
        samples = len(self.sample_weights)
        self.usual_size += (len(x) - self.usual_size) / samples
        if samples >= self.next_recount:
            self.next_recount = samples + samples // 20
            self.squares = sum(self.shrunk_mean(name) ** 2 for name in self.z)
        self.kept.appendleft((x, truth, weight))
        self.common = 0.9999 * self.common + weight * truth
        self.latest = 0.3 * self.latest + 0.7 * truth

    def learn_mixer(self, chance, truth, weight):
        centred = self.outputs - (self.outputs @ chance)[:, None]
        self.curvature += weight * (centred * chance) @ centred.T
        system, gradient = self.curvature + 10 * np.eye(13), weight * centred @ truth
        signed, free = ~np.isin(range(13), [0, 3, 7, 10, 11, 12]), np.ones(13, bool)
        for _ in range(2):
            step = np.zeros(13)
            step[free] = np.linalg.solve(system[np.ix_(free, free)], gradient[free])
            free &= signed | (self.weights + step >= 0)
        self.weights = free * (self.weights + np.clip(step, -0.5, 0.5))
        self.curvature *= 1 - 0.003 * weight * (1 - chance @ chance)

    def learn_profiles(self, truth, weight):
        self.totals += weight * truth
        for feature in (*self.z, *self.categories):
            count, mean, square = self.profiles[feature]
            count += weight * truth
            self.seen[feature] += 1
            if feature in self.z:
                z, rate = self.clipped[feature], truth * weight / (count @ truth)
                mean += rate * (z - mean)
                square += rate * (z * z - square)
                overall = (count @ mean) ** 2 / count.sum()
                between = (count @ mean**2 - overall) / (count @ square - overall + 1)
                self.relevance[feature] = max(between, 0)
