"""The class beside river, scikit-learn and Vowpal Wabbit."""

import vowpalwabbit
from river import forest, linear_model
from river.feature_extraction import BagOfWords
from sklearn.linear_model import Perceptron

from benchmarks import streams
from benchmarks.speed.racing import (
    NAMES,
    RIVER_ON_NUMBERS,
    RIVER_ON_RECORDS,
    TEXTBOOK,
    nested,
    numbers,
    one_by_one,
    race,
    rate_of,
    river_on_numbers,
    river_on_records,
    samples,
    vowpal_wabbit_line,
    with_keys_left_out,
    with_tags_and_times,
)
from pocketron import PocketPerceptron

ARRAY_ROWS = 200_000


def rows(folder, data):
    stream = samples(20_000)
    gappy = with_keys_left_out(stream)
    for work, beside, our_stream, peer_stream in [
        ("`predict_one` + `learn_one`, defaults", RIVER_ON_NUMBERS, stream, stream),
        ("the same, a tenth of the keys left out", "the same", gappy, gappy),
        ("the same, nested", "the same, on flat numbers", nested(stream), stream),
        ("the same, with tags and two times", "the same", with_tags_and_times(stream), stream),
    ]:
        ours = one_by_one(PocketPerceptron, our_stream)
        yield race(work, beside, ours, one_by_one(river_on_numbers, peer_stream))
    yield race(
        "flat numbers, textbook settings",
        "river's Perceptron",
        one_by_one(lambda: PocketPerceptron(**TEXTBOOK), stream),
        one_by_one(linear_model.Perceptron, stream),
    )
    yield race(
        'the same, `use="blend"`',
        "river's ARFClassifier",
        one_by_one(lambda: PocketPerceptron(use="blend"), stream),
        one_by_one(forest.ARFClassifier, stream[:3000]),
        rounds=3,
    )
    if data:
        adult = streams.adult(data)
        ours, peer = one_by_one(PocketPerceptron, adult), one_by_one(river_on_records, adult)
        yield race("the same on adult, defaults", RIVER_ON_RECORDS, ours, peer, rounds=5)
        sms, declared = streams.sms(data), streams.SETTINGS["sms"]
        yield _on_text("the same on sms, from raw text", sms, declared)
        yield _on_text("the same, with the field not declared", sms, {})

    X, y = numbers(ARRAY_ROWS)
    yield race(
        "`learn_many` on an array, textbook settings",
        "scikit-learn's `Perceptron.partial_fit`, no shuffle",
        rate_of(lambda: PocketPerceptron(**TEXTBOOK).learn_many(X, y), len(y)),
        rate_of(lambda: Perceptron(shuffle=False).partial_fit(X, y, [False, True]), len(y)),
        rounds=25,
    )
    yield race(
        "`learn_many` on an array, defaults",
        "Vowpal Wabbit reading its own text file",
        rate_of(lambda: PocketPerceptron().learn_many(X, y), len(y)),
        _vowpal_wabbit(folder / "samples.vw", X, y),
    )


def _on_text(work, messages, settings):
    return race(
        work,
        "river's BagOfWords and Perceptron",
        one_by_one(lambda: PocketPerceptron(**settings), messages),
        one_by_one(lambda: BagOfWords(on="text") | linear_model.Perceptron(), messages),
    )


def _vowpal_wabbit(path, X, y):
    with path.open("w") as file:
        for values, label in zip(X.tolist(), y.tolist(), strict=True):
            file.write(vowpal_wabbit_line(dict(zip(NAMES, values, strict=True)), label))

    def work():
        model = vowpalwabbit.Workspace(data=str(path), loss_function="hinge", quiet=True)
        assert model.get_weighted_examples() == len(y)
        model.finish()

    return rate_of(work, len(y))
