"""Read a date as people type it. Messages never repeat it, since it may be a birth date."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

from rotascan.protocols.errors import InputError

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {name[:n]: m for m, name in enumerate(_MONTHS, 1) for n in (3, 4, len(name))}
_MIDNIGHT = re.compile(r"[t ]00:00(:00)?$")  # as a spreadsheet shows a date
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of)?")


def parse_date(text: str) -> date:
    """Return the day that a text names, or raise `InputError` unless it names exactly one.

    1970-12-31, 19701231, 31.12.1970, 12/31/1970 and 31 Dec 1970 are all read. 03/04/1970 is not,
    since countries differ on which number is the month.
    """
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    parts = re.findall(r"[0-9]+|[a-z]+", _ORDINAL.sub("", _MIDNIGHT.sub("", text)))
    days = set()
    for year, month, day in _readings(parts):
        with suppress(ValueError):
            days.add(date(int(year), int(month), int(day)))
    if not days:
        raise InputError("is not a day in the calendar")
    if len(days) > 1:
        raise InputError("could have the day or the month first; write it YYYY-MM-DD")
    return days.pop()


def _readings(parts: list[str]) -> list[tuple[str, str, str]]:
    """Return each year, month and day that a date's numbers and words could stand for."""
    match parts:
        case [digits] if re.fullmatch(r"\d{8}", digits):
            # No month is 19 or 20, so the century shows at which end the year is.
            if digits[4:6] in ("19", "20"):
                return _readings([digits[:2], digits[2:4], digits[4:]])
            return [(digits[:4], digits[4:6], digits[6:])]
        case [year, month, day] if re.fullmatch(r"\d{4}", year):
            orders = [(month, day)]
        case [first, second, year] if re.fullmatch(r"\d{4}", year):
            orders = [(first, second), (second, first)]
        case [_, _, year] if re.fullmatch(r"\d\d", year):
            raise InputError("needs all four digits of the year; write it YYYY-MM-DD")
        case _:
            orders = []
    readings = [
        (year, str(_MONTH_NUMBERS.get(month, month)), day)
        for month, day in orders
        if re.fullmatch(r"\d\d?", day)
        and (month in _MONTH_NUMBERS or re.fullmatch(r"\d\d?", month))
    ]
    if not readings:
        raise InputError("must be a date such as YYYY-MM-DD")
    return readings
