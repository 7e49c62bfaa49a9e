from datetime import UTC, date, datetime, timedelta, timezone
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketron import Client, InputError, PocketPerceptron
from pocketron.learning.features.grammar import read
from pocketron.learning.features.times import of_unix_time

LATE_SUNDAY = ["at", "at.hour=23", "at.weekday=Sun"]
MOMENT = datetime(2026, 1, 4, 23, 30)
OBJECTS = [
    MOMENT,
    MOMENT.replace(tzinfo=UTC),
    MOMENT.replace(tzinfo=timezone(timedelta(hours=-8))),
    pd.Timestamp(MOMENT, tz="Asia/Tokyo"),
    np.datetime64(MOMENT, "ns"),
    np.datetime64(MOMENT, "m"),
]
TEXTS = [
    "2026-01-04T23:30:00Z",
    "2026-01-04t23:30z",
    "2026-01-04 23:30:00.123456789+05:30",
    "2026-01-04 23:59:60 UTC",
    " 2026-01-04T23:30:00,5-0800 ",
    "20260104T233000Z",
]


def features(*values, **settings):
    model = PocketPerceptron(**settings)
    for value in values:
        model.learn_one({"at": value}, True)
    return list(model.weights)


@pytest.mark.parametrize("value", OBJECTS + TEXTS, ids=repr)
def test_a_time_gives_its_hour_and_weekday_as_written(value):
    assert features(*[value] * 4) == LATE_SUNDAY


@given(st.datetimes())
def test_the_calendar_is_pythons(moment):
    expected = f"hour={moment.hour}", f"weekday={moment:%a}"
    seconds = moment.replace(tzinfo=UTC, microsecond=0).timestamp()
    reading = read(moment.replace(microsecond=0).isoformat())
    assert (reading.parts, reading.seconds) == (expected, seconds)
    assert read(moment.isoformat()).parts == expected
    assert of_unix_time(seconds if abs(seconds) < 1e11 else 1000 * seconds).parts == expected


@pytest.mark.parametrize(
    "value", [1767569400, 1767569400.5, "1767569400", 1767569400_000, "1767569400000"]
)
def test_a_declared_time_may_be_unix_seconds_or_milliseconds(value):
    assert features(value, fields={"at": "time"}) == LATE_SUNDAY


def test_a_date_that_could_be_two_follows_the_fields_others():
    assert features("04/01/2026 23:30") == ["at.hour=23"]
    assert {*features("25/01/2026 23:30", "04/01/2026 23:30")} == {*LATE_SUNDAY}
    assert "at.weekday=Wed" in features("01/25/2026 23:30", "04/01/2026 23:30")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (1767569400_000_000, "milliseconds"),
        ("23:30", "ISO 8601"),
        ("2026-02-30T10:00", "ISO 8601"),
        (True, "ISO 8601"),
    ],
)
def test_a_declared_time_refuses_what_is_none(value, cause):
    with pytest.raises(InputError, match=f"'at' is of kind 'time'.*{cause}"):
        features(value, fields={"at": "time"})


def test_a_model_that_does_not_scale_takes_no_time_as_a_number():
    values = MOMENT, "never", date(2026, 1, 5), None
    assert features(*values, scale=False) == [*LATE_SUNDAY[1:], "at=never", "at.weekday=Mon"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_times(frame):
    model = PocketPerceptron()
    model.learn_many(frame({"at": [MOMENT, None, MOMENT]}), [1, 0, 1])
    assert list(model.weights) == LATE_SUNDAY


@pytest.mark.parametrize("kind", ["time", "category"])
def test_the_client_and_the_class_agree(server, name, kind):
    samples = [({"at": value}, row % 2) for row, value in enumerate([*OBJECTS, pd.NaT])]
    model = PocketPerceptron(fields={"at": kind})
    model.learn_many(*zip(*samples, strict=True))
    with Client(server.url) as client:
        client.create(name, fields={"at": kind})
        client.learn(name, samples)
        assert client.weights(name, use="current")["weights"] == model.weights


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01 09:30:00 PM",
        "2026-03-01 21:30:00 CET",
        "2026-03-01 21:30:00.5 +0000 UTC",
        "2026-03-01T21:30+01:00[Europe/Paris]",
        "2026.03.01 21:30",
        "01/Mar/2026:21:30:00 +0100",
        "Sun, 01 Mar 2026 21:30:00 GMT",
        "Sun Mar  1 21:30:00 2026",
        "Sun Mar 1 9:30 PM CET 2026",
        "Sun Mar 01 2026 21:30:00 GMT+0100 (Central European Standard Time)",
        "March 1, 2026, 9:30\u202fpm",
    ],
)
def test_times_as_logs_write_them(text):
    (model := PocketPerceptron()).learn_one({"at": text}, True)
    assert [*model.weights] == ["at", "at.hour=21", "at.weekday=Sun"]


@pytest.mark.parametrize(
    ("value", "features"),
    [
        ("21:30:05", ["a", "a.hour=21"]),
        ("45:10", ["a"]),
        ("2026.3.1", ["a=2026.3.1"]),
        (UUID(int=7), [f"a={UUID(int=7)}"]),
        *((it, ["a"]) for it in ["₹5,210.29", "R$ 12", "12.50 USD", "CHF 12"]),
    ],
)
def test_what_looks_like_a_time_or_a_word_and_is_none(value, features):
    (model := PocketPerceptron()).learn_one({"a": value}, True)
    assert [*model.weights] == features
