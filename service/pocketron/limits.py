"""Every fixed limit, in one place. docs/api.md lists them for users."""

MIB = 1 << 20

REQUEST_BYTES = 16 * MIB
REQUEST_SAMPLES = 50_000
REQUEST_CONTAINERS = 1_000_000  # JSON objects and arrays, each far larger in memory than on wire
REPLY_PROBABILITIES = 1_000_000  # samples times labels
IMPORT_BYTES = 1024 * MIB  # above the largest export that the limits on a model allow

SAMPLE_FEATURES = 10_000
NESTING = 8
MAGNITUDE = 1e30
NAME_BYTES = 256  # a field name, label, id or key

CLASSES = 256
MAX_FEATURES = 1 << 20  # the highest value of the `max_features` setting
MODEL_WEIGHTS = 1 << 22  # classes times named features
MODEL_NAME_BYTES = 32 * MIB  # the names of a model's features, together

MODELS = 10_000
REMEMBERED_KEYS = 100_000  # idempotency keys, and as many completed late labels, a model

QUEUE_REQUESTS = 4096  # in flight on one worker
QUEUE_BYTES = 64 * MIB  # their bodies, together
