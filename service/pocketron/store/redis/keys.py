"""The names of our keys."""

# In a cluster this set lives on another shard than most models, so no script can cover both.
# It is kept a superset of the models: added to before a create, and taken from after a delete.
NAMES = "pocketron:models"
# A model's keys, in the order in which lua/common.lua names them.
PARTS = (
    "log",
    "snapshot",
    "summary",
    "pending",
    "expiry",
    "settled",
    "checkpoints",
    "checkpoint-data",
    "held",
    "claim",
    "lost",
    "generation",
    "defaulted",
    "ages",
    "reported",
    "fit-claim",
    "listed",
    "listed-keys",
)


def key_of(name: str, part: str) -> str:
    return f"pocketron:{{{name}}}:{part}"
