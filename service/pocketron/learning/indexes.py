"""The small numbers by which the compiled modules name things."""

NO_LABEL = -1
NOT_GIVEN = -2  # of what only a late label brings

BIAS = 0  # the slot of the intercept; features take the slots after it
NUMBER, CATEGORY, WORD, INTERCEPT = range(4)  # the sorts of feature

# The rows of a sample's `scores`: the perceptron's sets of weights, the probabilities that are
# served, and from `OUTPUTS` on, the members' logits.
CURRENT, POCKET, AVERAGE, SERVED, OUTPUTS = range(5)
SETS = "current", "pocket", "average"

USES = *SETS, "blend", "linear"  # what can answer
BLEND, LINEAR = 3, 4
SERVING = -1  # whichever of them answers at that moment

PREDICTORS = *SETS, "served", "commonest", "previous", "mix"  # whose errors are counted
COMMONEST, PREVIOUS, MIX = range(SERVED + 1, SERVED + 4)
