"""What a list may stand for, beside its items by position: a set of tags, or a bag of objects."""

from collections import defaultdict
from typing import Any

from pocketron.learning.features.kinds import CATEGORY, NUMBER, shortened, spelled, tidy
from pocketron.learning.features.reading import Reading
from pocketron.learning.features.values import check_unicode, plain, too_large, too_many_features
from pocketron.limits import MAGNITUDE, SAMPLE_FEATURES


def present(field: str, items: list[Any]) -> list[Any]:
    """The items that are no gaps, as JSON's types."""
    found = []
    for item in items:
        if type(item) is not str and type(item) is not float and type(item) is not int:
            item = plain(field, item)
        if item is not None and (type(item) is not float or item == item):
            found.append(item)
    return found


def as_tags(field: str, items: list[Any]) -> Reading:
    distinct: set[str] = set()
    for item in items:
        if type(item) is not str and not -MAGNITUDE <= item <= MAGNITUDE:
            raise too_large(field, item)
        tag = shortened(tidy(item if type(item) is str else spelled(item)))
        if not tag.isascii():
            check_unicode(field, tag)
        distinct.add(tag)
        if len(distinct) > SAMPLE_FEATURES:
            raise too_many_features()
    tags = list(distinct)
    tags.sort()
    reading = Reading(CATEGORY)
    reading.categories = tuple(tags)
    return reading


def by_key(field: str, objects: list[Any]) -> dict[Any, list[Any]]:
    """All that a bag of objects holds under each key."""
    found: dict[Any, list[Any]] = defaultdict(list)
    for item in objects:
        for key, value in item.items():
            value = plain(field, value)
            found[key] += present(field, value if type(value) is list else [value])
    return found


def as_total(field: str, values: list[Any]) -> Reading | None:
    """Of one key of a bag: the sum of its numbers, and the set of the rest."""
    numbers = [value for value in values if type(value) in (float, int, bool)]
    reading = as_tags(field, [value for value in values if type(value) in (str, int)])
    if numbers:
        reading.kind = NUMBER
        reading.number = max(-MAGNITUDE, min(sum(numbers), MAGNITUDE))
    return reading if numbers or reading.categories else None


def are_same(first: list[Any], second: list[Any]) -> bool:
    place = 0
    while place < len(first) == len(second) and first[place] is second[place]:
        place += 1
    return place == len(first)
