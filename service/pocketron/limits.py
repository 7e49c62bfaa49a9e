"""Limits on what is taken in. They may rise, and must never fall. docs/api.md lists them."""

MIB = 1 << 20

REQUEST_BYTES = 16 * MIB
REQUEST_SAMPLES = 50_000
REQUEST_VALUES = 4_000_000  # in an Arrow body: rows times columns
REQUEST_CONTAINERS = 1_000_000  # JSON objects and arrays, each far larger in memory than on wire
REPLY_PROBABILITIES = 1_000_000  # samples times labels
REPLY_CONTRIBUTIONS = 1_000_000  # in the explanations of a batch, together
IMPORT_BYTES = 1024 * MIB  # above the largest export that the limits on a model allow

# A log may hold requests that these refused, so raising one needs a new format of entry.
MAGNITUDE = 1e30  # a number, a weight or a setting
NAME_BYTES = 256  # a field's name, a label, an id or a key
SAMPLE_FEATURES = 10_000
SAMPLE_WORDS = 100_000  # distinct, in a sample that is learned; a prediction may have any number
NESTING = 8
CLASSES = 256
PAIRED_FEATURES = 24  # of a sample, in a blend
MODEL_WEIGHTS = 1 << 22  # classes times named features
MODEL_NAME_BYTES = 32 * MIB  # the names of a model's features, together
REMEMBERED_KEYS = 100_000  # idempotency keys, and as many completed late labels

MAX_FEATURES = 1 << 20  # the highest value of the `max_features` setting
NEIGHBORS = 10_000  # likewise, of `neighbors`
ENTITIES = 4_000_000  # and of `max_entities`
ENTITY_FIELDS = 16
ENTITY_PAIRS = 45  # which are all those of ten fields

MODELS = 10_000
OPTIONS = 1000  # to choose among
OPTION_FEATURES = 4_000_000  # of a request's options together, each with its `x`
SETTLED_IDS = 100_000  # a model's latest labelled ids, by which a repeated label is known
NAMED_CHECKPOINTS = 32
PAGE_DECISIONS = 1000
HELD_LABELS = 1000  # a model's reviews that can still be undone

QUEUE_REQUESTS = 4096  # in flight on one worker
QUEUE_BYTES = 64 * MIB  # their bodies, together
