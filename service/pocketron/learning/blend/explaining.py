"""Each feature's share of a blend's score: its share of each voice, times that voice's weight."""

from collections import defaultdict

from pocketron.learning.blend.state import MEMBERS
from pocketron.learning.blend.tables import SIMILAR, State
from pocketron.learning.kernel.arrays import Arrays


def contributions(arrays: Arrays, state: State, names: list[str], label: int) -> dict[str, float]:
    """For the sample just predicted, with `now.explained` set to `label`. The rest is bias."""
    two_labels, sample = state.now["first"][0], state.sample[: state.now["features"][0]]
    titles = {place: names[slot] for place, slot in enumerate(sample["slot"].tolist())}
    titles[SIMILAR] = "(similar samples)"
    shares: defaultdict[str, float] = defaultdict(float)
    voices = ((member, own) for member in MEMBERS for own in range(len(member.VOICES)))
    for voice, (member, own) in enumerate(voices):
        logits = state.logits["value"][voice]
        logit = logits[1] - logits[0] if two_labels else logits[label]
        parts = list(member.parts(arrays, state, label - two_labels, own))
        amounts = [amount for *_, amount in parts]
        if logit and abs(sum(amounts)) > 1e-9 * sum(map(abs, amounts)):
            factor = float(state.voices["weight"][voice] * logit) / sum(amounts)
            for first, second, amount in parts:
                if first in titles and (amount or second < 0):
                    pair = f" & {titles[second]}" if second >= 0 else ""
                    shares[titles[first] + pair] += factor * amount
    return shares
