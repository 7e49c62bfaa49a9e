"""What the labels alone suggest: how common each is, and which have come lately."""

import math

from pocketron.learning.blend.tables import POSITIVE, Parts, State, Table, Voice
from pocketron.learning.kernel.columns import Arrays, Column
from pocketron.learning.kernel.compiling import compiled

VOICES = {"common labels": Voice(0.2), "latest labels": Voice(0.0, chases=True)}
TABLES = {
    "shares": Table(
        ("labels",), [Column("common", "f8", POSITIVE), Column("latest", "f8", POSITIVE)]
    )
}


@compiled
def say(arrays: Arrays, state: State, voice: int) -> None:
    for label in range(state.now[0].labels):
        share = state.shares[label]
        state.logits[voice, label].value = math.log(share.common + 0.5)
        state.logits[voice + 1, label].value = 2.0 * share.latest


@compiled
def learn(arrays: Arrays, state: State, label: int, weight: float) -> None:
    tuning = state.tuning[0]
    for share in state.shares[: state.now[0].labels]:
        share.common *= tuning.common_memory
        share.latest *= tuning.latest_memory
    state.shares[label].common += weight
    state.shares[label].latest += 1.0 - tuning.latest_memory


def parts(arrays: Arrays, state: State, vector: int, voice: int) -> Parts:
    return []


def mirror(state: State) -> None:
    state.shares[:] = state.shares[[1, 0]]
