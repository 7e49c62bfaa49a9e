"""Two Bayesian linear models. The steady one hardly forgets, and the quick one follows drift."""

from pocketron.learning.blend import bayes
from pocketron.learning.blend.sample import clipped
from pocketron.learning.blend.tables import NONE, NUMBER, Parts, State, Table, Voice
from pocketron.learning.kernel.columns import BIAS, Arrays
from pocketron.learning.kernel.compiling import compiled

VOICES = {"steady": Voice(0.3), "quick": Voice(0.1, chases=True)}
TABLES = {
    "steady": Table(("slots", "vectors"), bayes.CELL),
    "quick": Table(("slots", "vectors"), bayes.CELL),
    "line_terms": bayes.terms(more=1),
}


@compiled
def say(arrays: Arrays, state: State, voice: int) -> None:
    tuning, vectors, count = state.tuning[0], state.steady.shape[1], state.now[0].features
    for i in range(count):
        feature, term = state.sample[i], state.line_terms[i]
        term.at, term.x = feature.slot * vectors, clipped(feature.z, tuning.largest_z)
        term.prior = tuning.number_prior if feature.sort == NUMBER else tuning.category_prior
        term.first, term.second = i, NONE
    term = state.line_terms[count]
    term.at, term.x, term.prior = BIAS, arrays.rules[0].bias_input, tuning.bias_prior
    term.first = term.second = NONE
    terms = state.line_terms[: count + 1]
    bayes.say(state, state.steady.reshape(-1), terms, state.beliefs[0], voice)
    bayes.say(state, state.quick.reshape(-1), terms, state.beliefs[1], voice + 1)


@compiled
def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
    tuning, terms = state.tuning[0], state.line_terms[: state.now[0].features + 1]
    steady, quick = state.steady.reshape(-1), state.quick.reshape(-1)
    bayes.find_steps(state, state.beliefs[0], label, weight)
    bayes.find_steps(state, state.beliefs[1], label, weight)
    bayes.take_steps(state, steady, terms, state.beliefs[0], tuning.steady_forgetting)
    bayes.take_steps(state, quick, terms, state.beliefs[1], tuning.quick_forgetting)


def parts(arrays: Arrays, state: State, vector: int, voice: int) -> Parts:
    terms = state.line_terms[: state.now["features"][0] + 1]
    return bayes.parts((state.steady, state.quick)[voice].reshape(-1), terms, vector)


def mirror(state: State) -> None:
    state.steady["mean"] *= -1
    state.quick["mean"] *= -1
