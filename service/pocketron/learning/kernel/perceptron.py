"""The perceptron's rule: on a mistake, move the weights toward the sample."""

from pocketron.learning.kernel.columns import NO_LABEL, Arrays, Floats, Integers
from pocketron.learning.kernel.compiling import inlined
from pocketron.learning.kernel.weights import add


@inlined
def is_mistake(margin: float) -> bool:
    """`margin` is the true label's score less its strongest rival's; for two, `y * score`."""
    return margin <= 0


@inlined
def step_size(margin: float, learning_rate: float) -> float:
    return learning_rate if is_mistake(margin) else 0.0


@inlined
def update(
    arrays: Arrays, label: int, rival: int, step: float, slots: Integers, values: Floats
) -> None:
    """w += step * y * x. With many labels, the true one's vector gains and the rival's loses."""
    arrays.progress[0].updates += 1
    if arrays.rules[0].multiclass:
        add(arrays, label, step, slots, values)
        if rival != NO_LABEL:
            add(arrays, rival, -step, slots, values)
    else:
        add(arrays, 0, step if label == 1 else -step, slots, values)
