"""Write a release's models, one for each setting, with what it scored on fresh samples.

With that release first on the path:

    python -m tests.stored.scoring tests/stored/format-N-scores

It uses only what users can. Never rewrite a folder.
"""

import inspect
import json
import lzma
import math
import random
import sys
import warnings
from pathlib import Path

from pocketron import InputError, PocketPerceptron

TAUGHT, FRESH = 520, 1500
_SHARES = {
    "two": {"no": 0.6, "yes": 0.4},
    "rare": {"fine": 0.93, "fraud": 0.07},
    "many": {"a": 0.46, "b": 0.33, "c": 0.13, "d": 0.04, "e": 0.03, "f": 0.008, "g": 0.002},
}
_BALANCED = {"class_weight": "balanced"}
_SIDES = {"classes": ["fine", "fraud"]}
_FOR_ANY_LABELS = {
    "default": {},
    "passive-aggressive": {"rule": "passive-aggressive"},
    "learning rate": {"learning_rate": 0.1},
    "unscaled": {"scale": False},
    "current": {"use": "current"},
    "pocket": {"use": "pocket"},
    "average": {"use": "average"},
    "blend": {"use": "blend", "neighbors": 50},
    "no bias": {"fit_bias": False},
    "fields": {"fields": {"note": "text", "code": "category", "noise": "ignore"}},
    "few features": {"max_features": 20},
    "balanced": _BALANCED,
    "balanced current": _BALANCED | {"use": "current"},
    "balanced pocket": _BALANCED | {"use": "pocket"},
    "balanced average": _BALANCED | {"use": "average"},
    "balanced passive-aggressive": _BALANCED | {"rule": "passive-aggressive"},
    "balanced blend": _BALANCED | {"use": "blend", "neighbors": 50},
}
CASES = {
    **{f"rare, {name}": settings for name, settings in _FOR_ANY_LABELS.items()},
    **{f"many, {name}": {"multiclass": True} | more for name, more in _FOR_ANY_LABELS.items()},
    "many, classes": {"multiclass": True, "classes": [*"gfedcbah"]},
    "many, balanced classes": {"multiclass": True, "classes": [*"gfedcbah"]} | _BALANCED,
    "two, default": {},
    "two, min probability": {"min_probability": 0.7},
    "two, balanced": _BALANCED,
    "two, classes": {"classes": ["yes", "no"]},
    "two, initial weights": {"scale": False, "initial_weights": {"size": 1}, "initial_bias": -1},
    "two, held labels": {"fields": {"code": "entity"}, "history_delay": 50},
    "two, entities": {"fields": {"code": "entity"}, "max_entities": 100},
    "rare, threshold": _SIDES | {"threshold": 0.3},
    "rare, balanced threshold": _SIDES | _BALANCED | {"threshold": 0.7},
    "rare, flag share": _SIDES | {"flag_share": 0.07},
    "rare, default label": {"default_label": "fine", "pending_seconds": 60},
}


def samples(case):
    """Those that it is taught, and fresh ones. Each field is a noisy sign of the label."""
    shares, chance, found = _SHARES[case.partition(",")[0]], random.Random(0), []
    for _ in range(TAUGHT + FRESH):
        (place,) = chance.choices(range(len(shares)), [*shares.values()])
        town, word, code = (
            place if chance.random() < 0.5 else chance.randrange(8) for _ in range(3)
        )
        x = {
            "size": round(chance.gauss(2 * math.sin(2 * place), 1), 2),
            "age": round(chance.gauss(1.5 * math.cos(2 * place), 1), 2),
            "noise": round(chance.random(), 2),
            "town": f"t{town}",
            "note": f"w{word} w{chance.randrange(3)}",
            "code": code,
        }
        found.append((x, [*shares][place]))
    return found[:TAUGHT], found[TAUGHT:]


def scores(model, fresh):
    """The share that it gets right as it stands, and then while it goes on learning."""
    standing = sum(model.predict_one(x) == y for x, y in fresh)
    learning = 0
    for x, y in fresh:
        learning += model.predict_one(x) == y
        model.learn_one(x, y)
    return {"standing": standing / len(fresh), "learning": learning / len(fresh)}


def main(target):
    warnings.simplefilter("ignore")
    known, written = inspect.signature(PocketPerceptron).parameters, {}
    for case, settings in CASES.items():
        try:
            model = PocketPerceptron(**settings) if settings.keys() <= known.keys() else None
        except InputError:  # a value that came with a later release
            continue
        if model is not None:
            taught, fresh = samples(case)
            for x, y in taught:
                model.learn_one(x, y)
            written[case] = {"export": json.loads(model.export()), "scores": scores(model, fresh)}
    target.mkdir()
    (target / "models.json.xz").write_bytes(lzma.compress(json.dumps(written).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
