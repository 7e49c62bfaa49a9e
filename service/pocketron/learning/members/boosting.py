"""Fitting gradient-boosted trees. This alone needs LightGBM, and it gives plain arrays."""

from typing import Any, NamedTuple

import numpy as np

from pocketron.learning.columns import SIZE, Array, Floats
from pocketron.learning.members.window import NUMBERS

LEAVES = 16
NODES = 2 * LEAVES - 1
FEWEST_ROUNDS, MOST_ROUNDS, ROWS_A_ROUND = 25, 100, 400
MOST_TREES, MOST_LABELS = 256, 32
TOTAL_RATE, FASTEST_RATE = 7.0, 0.3  # the first is shared among the rounds
MOST_BINS, ROWS_A_BIN = 1023, 32  # coarse bins miss a threshold in the tail
MOST_CODES, SMALLEST_LEAF = 255, 20

_OPTIONS = {
    "num_leaves": LEAVES,
    "min_data_in_leaf": SMALLEST_LEAF,
    "lambda_l2": 3.0,
    "path_smooth": 50.0,
    "feature_fraction": 0.7,
    "max_cat_to_onehot": 2 * MOST_CODES,  # so a split asks for one code
    "use_missing": False,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}


class Kept(NamedTuple):
    """The samples to fit, by row."""

    numbers: Array
    codes: Array
    labels: Array
    weights: Floats


class Fit(NamedTuple):
    """By tree and node. A tree adds to the logit of one label, beside that label's usual one."""

    labels: Array
    columns: Array  # a number's, or NUMBERS more than a category's
    thresholds: Array  # a greater number, or any other code, goes to the second child
    links: Array  # to the first of two children, or 0 in a leaf
    values: Array  # of inner nodes too, for explanations


def fit(kept: Kept) -> Fit:
    """It has no trees if there is one label, or there are too many."""
    labels, places, counts = np.unique(kept.labels, return_inverse=True, return_counts=True)
    if not 2 <= len(labels) <= MOST_LABELS:
        return blank_fit(0)
    commonest = [_commonest(column, kept.weights) for column in kept.codes.T]
    inputs = np.column_stack([kept.numbers, *map(_ranks, kept.codes.T, commonest)])
    # Each label weighs as much as it has rows. That moves only the usual logits, left out here.
    weights = kept.weights * (counts / np.bincount(places, kept.weights).clip(1e-300))[places]
    trees = _boosted(inputs, kept.numbers.shape[1], places, weights)

    found = blank_fit(len(trees))
    found.labels[:] = np.resize(labels[1:] if len(labels) == 2 else labels, len(trees))
    for tree, root in enumerate(trees):
        nodes = [root]
        for place, node in enumerate(nodes):
            found.values[tree, place] = node.get("internal_value", node.get("leaf_value"))
            if "split_feature" not in node:
                continue
            column, threshold = node["split_feature"], node["threshold"]
            if (category := column - kept.numbers.shape[1]) >= 0:
                column = NUMBERS + category
                threshold = commonest[category][int(threshold)]
            found.columns[tree, place] = column
            found.thresholds[tree, place] = min(max(threshold, SIZE[0]), SIZE[1])
            found.links[tree, place] = len(nodes)
            nodes += node["left_child"], node["right_child"]
    return found


def blank_fit(trees: int) -> Fit:
    by_node = (np.zeros((trees, NODES), kind) for kind in ("u1", "f8", "u1", "f4"))
    return Fit(np.zeros(trees, "i4"), *by_node)


def _commonest(codes: Array, weights: Floats) -> Array:
    """In ascending order. By rows, any id that has had a rare label would look common."""
    distinct, places = np.unique(codes, return_inverse=True)
    totals = np.bincount(places, weights)
    common: Array = distinct[totals > totals.sum() / MOST_CODES]
    return common


def _ranks(codes: Array, commonest: Array) -> Array:
    """LightGBM never asks for a negative one."""
    return np.where(np.isin(codes, commonest), commonest.searchsorted(codes), -1).astype("f4")


def _boosted(inputs: Array, numbers: int, labels: Array, weights: Floats) -> list[dict[str, Any]]:
    import lightgbm  # slow to import, and only a fit needs it

    usual = np.log(np.bincount(labels))
    is_binary = len(usual) == 2
    rounds = min(max(len(labels) // ROWS_A_ROUND, FEWEST_ROUNDS), MOST_ROUNDS)
    rounds = min(rounds, MOST_TREES // len(usual))
    options = _OPTIONS | {
        "objective": "binary" if is_binary else "multiclass",
        "num_class": 1 if is_binary else len(usual),
        "learning_rate": min(TOTAL_RATE / rounds, FASTEST_RATE),
        "max_bin": min(len(labels) // ROWS_A_BIN + 16, MOST_BINS),
    }
    start = usual[1] - usual[0] if is_binary else usual
    data = lightgbm.Dataset(
        inputs,
        labels,
        weight=weights,
        init_score=np.tile(start, (len(labels), 1)).squeeze(),
        categorical_feature=[*range(numbers, inputs.shape[1])],
        params=options,
    )
    trees = lightgbm.train(options, data, rounds).dump_model()["tree_info"]
    return [tree["tree_structure"] for tree in trees]
