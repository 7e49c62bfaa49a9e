"""The names of our keys. A model's keys share a hash tag, and so a cluster's shard."""

# In a cluster this set lives on another shard than most models, so no script can cover both.
# It is kept a superset of the models: added to before a create, and taken from after a delete.
NAMES = "pocketron:models"
# A model's keys, in the order in which lua/common.lua names them.
PARTS = (
    "log",  # stream: entries numbered from 1, each with a random `token` and a `payload`
    "snapshot",  # hash: the model as `data`, with the `number` and `token` of its last entry
    "summary",  # hash: counters and pocket weights as JSON, for people to read
    "pending",  # hash: predictions by id, while they wait and for a while after
    "expiry",  # sorted set: when the waiting ids expire
    "settled",  # sorted set: when those with a real label expire
    "checkpoints",  # hash: each one's description, by name
    "checkpoint-data",  # hash: each one's model
    "held",  # hash: what holds each large value, whose pieces are in `pieces:ID`
    "claim",  # string: set while a worker saves a large model
    "lost",  # string: set while the model is gone though nobody deleted it
    "generation",  # hash: tells a deleted model from a lost one, for 30 days
    "defaulted",  # sorted set: when ids with the default label expire
    "ages",  # sorted set: when ids were predicted
    "reported",  # sorted set: ids whose labels are yet to be learned, by age
    "fit-claim",  # string: set while a worker fits trees
    "listed",  # sorted set: flagged and unsure ids, in each order
    "listed-keys",  # hash: each such id's three keys in `listed`
)


def key_of(name: str, part: str) -> str:
    return f"pocketron:{{{name}}}:{part}"
