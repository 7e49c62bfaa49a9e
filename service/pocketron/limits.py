"""Limits that are checked before anything is stored. They may rise, and must never fall.

Those that a log is judged by are in learning/editions.py. docs/api.md lists both for users.
"""

MIB = 1 << 20

REQUEST_BYTES = 16 * MIB
REQUEST_SAMPLES = 50_000
REQUEST_CONTAINERS = 1_000_000  # JSON objects and arrays, each far larger in memory than on wire
REPLY_PROBABILITIES = 1_000_000  # samples times labels
IMPORT_BYTES = 1024 * MIB  # above the largest export that the limits on a model allow

MAGNITUDE = 1e30  # a sample's weight, a setting, or a number in the textbook's data
NAME_BYTES = 256  # a label, id or key, or a name in the settings
MAX_FEATURES = 1 << 20  # the highest value of the `max_features` setting
NEIGHBORS = 10_000  # likewise, of `neighbors`

MODELS = 10_000
SETTLED_IDS = 100_000  # a model's latest labelled ids, by which a repeated label is known
NAMED_CHECKPOINTS = 32

QUEUE_REQUESTS = 4096  # in flight on one worker
QUEUE_BYTES = 64 * MIB  # their bodies, together
