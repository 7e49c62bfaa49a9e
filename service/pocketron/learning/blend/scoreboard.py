"""How the blend and each voice have done, and the trial of a blend that joins a trained model."""

import math

from pocketron.learning.blend.tables import POSITIVE, SIZE, State, Table
from pocketron.learning.kernel.columns import Arrays, Column
from pocketron.learning.kernel.compiling import compiled

TABLES = {
    "record": Table(
        (1,),
        [
            Column("samples", "i8"),
            Column("errors", "i8"),
            Column("recent_samples", "f8"),
            Column("recent_errors", "f8"),
            Column("measured", "i8"),
            Column("log_loss", "f8", POSITIVE),
            Column("recent_measured", "f8"),
            Column("recent_log_loss", "f8", POSITIVE),
            Column("on_trial", "?"),  # until it leads, the perceptron answers for it
            Column("lead", "f8", SIZE),
        ],
    )
}


@compiled
def mark(arrays: Arrays, state: State, voices: int, common: int, winner: int, truth: int) -> None:
    progress, record, decay = arrays.progress[0], state.record[0], arrays.rules[0].decay
    record.samples += 1
    record.errors += winner != truth
    record.recent_samples = decay * record.recent_samples + 1.0
    record.recent_errors = decay * record.recent_errors + (winner != truth)
    for voice in range(voices):
        about, favourite, best = state.voices[voice], -1, -math.inf
        for label in range(progress.first_label, progress.end_label):
            logit = state.logits[voice, label].value
            logit += state.logits[common, label].value if about.relative else 0.0
            if logit > best:
                favourite, best = label, logit
        about.recent_errors = decay * about.recent_errors + (favourite != truth)


@compiled
def mark_chance(arrays: Arrays, state: State, chance: float, served_chance: float) -> None:
    record, tuning, decay = state.record[0], state.tuning[0], arrays.rules[0].loss_decay
    record.measured += 1
    record.log_loss -= math.log(chance)
    record.recent_measured = decay * (record.recent_measured + 1.0)
    record.recent_log_loss = decay * (record.recent_log_loss - math.log(chance))
    if record.on_trial:
        record.lead = tuning.trial_memory * record.lead + math.log(chance / served_chance)
        record.on_trial = record.lead < tuning.trial_lead
