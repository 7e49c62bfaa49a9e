"""The kinds of value and of field, and how a category is named."""

import unicodedata
from functools import partial
from hashlib import blake2b

from pocketron.learning.features import unicode
from pocketron.learning.settings import Kind

KINDS: tuple[Kind, ...] = "number", "category", "text", "time", "entity", "ignore"
NUMBER, CATEGORY, TEXT, TIME, ENTITY, IGNORE = range(6)
UNDECLARED, GAP, NESTED = range(6, 9)  # the first is of fields, and the others of values

LONGEST_CATEGORY = 100
ORDINARY = 1e9  # a larger number may be a Unix time, or over the limit
# An entity's features, in the order that they are packed. After ACTIVITY comes one for each number,
# as in "card.amount_vs_usual".
ACTIVITY = "new", "count", "last_hour", "last_day", "age", "gap"
PAST = "latest_share", "recent_share", "longer_share", "share", "positive_lately", "seen", "known"
HISTORY = dict.fromkeys((*ACTIVITY, *PAST, "missing"), NUMBER)
HISTORY |= dict.fromkeys(("id", "last_label"), CATEGORY)
_normalize = partial(unicodedata.normalize, "NFKC")


def tidy(category: str) -> str:
    return (category if category.isascii() else unicode.apply(_normalize, category)).strip()


def shortened(text: str) -> str:
    """A long category or word is named by its start and a digest."""
    if len(text) <= LONGEST_CATEGORY:
        return text
    end = "…" + blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
    return text[: LONGEST_CATEGORY - len(end)] + end


def spelled(value: bool | float | str) -> str:
    """As a category.

    >>> [*map(spelled, [39.0, 250.1, True, "Oslo"])]
    ['39', '250.1', 'true', 'Oslo']
    """
    if type(value) is bool:
        return "true" if value else "false"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
