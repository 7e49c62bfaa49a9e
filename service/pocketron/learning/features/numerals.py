"""Numbers as people write them: with money, percents, thousands, brackets and either mark."""

import re
from typing import Literal

Decimal = Literal["point", "comma"]

MONEY = (
    r"(?:[A-Z]{0,2}\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|RUB|SEK|NOK"
    r"|DKK|PLN|CZK|ZAR|KRW|SGD|HKD|TRY)"
)
_POWERS = {"%": -2, "k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
_SPACES = " '\u2019"
NUMERAL = re.compile(
    rf"(?P<sign>[-+\u2212]?)(?:{MONEY} ?)?(?:(?P<later_sign>[-+\u2212])|(?P<bracket>\())?{MONEY}?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_SPACES}]*[0-9])?\.?)(?:[eE](?P<power>[-+]?[0-9]{{1,3}}))?"
    rf" ?(?P<unit>{'|'.join(_POWERS)})?(?: ?{MONEY})?(?(bracket)\)|(?P<debit>-?))"
)
_DIGITS: dict[Decimal, re.Pattern[str]] = {
    "point": re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[,{_SPACES}][0-9]{{3}})+)(?:\.([0-9]*))?"),
    "comma": re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[.{_SPACES}][0-9]{{3}})+)(?:,([0-9]*))?"),
}
has_scale = re.compile(r"[0-9] ?(?:[kKMB]|bn)\b").search
_BYTE = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_is_ip_address = re.compile(rf"{_BYTE}(?:\.{_BYTE}){{3}}").fullmatch


def worths(text: str) -> dict[Decimal, float]:
    """What a tidy text is worth under each decimal mark that makes it a number.

    >>> worths("1,5"), worths("1,234"), worths("($1,200.50)"), worths("52.3K"), worths("tall")
    ({'comma': 1.5}, {'point': 1234.0, 'comma': 1.234}, {'point': -1200.5}, {'point': 52300.0}, {})
    """
    if not (number := NUMERAL.fullmatch(text)) or _is_ip_address(text):
        return {}
    signs = [sign for sign in number.group("sign", "later_sign", "bracket", "debit") if sign]
    sign = "" if signs in ([], ["+"]) else "-"
    power = int(number["power"] or 0) + _POWERS.get(number["unit"], 0)
    found: dict[Decimal, float] = {}
    for mark, pattern in _DIGITS.items() if len(signs) < 2 else ():
        if parts := pattern.fullmatch(number["digits"]):
            whole = "".join(filter(str.isdigit, parts[1]))
            found[mark] = float(f"{sign}{whole}.{parts[2] or 0}e{power}")
    return found
