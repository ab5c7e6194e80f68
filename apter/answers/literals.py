"""Comparing values that look like arithmetic but are not: times, dates and numerals in another base."""

import re

from apter.answers.errors import UndecidedAnswerError

MINUTES_PER_HALF_DAY = 720

_TIME_PATTERN = re.compile(r"([01]?\d|2[0-4])(?=\D)(?: ?: ?([0-5]\d))? ?(?:([ap])\.? ?m\.?|o'clock)?", re.IGNORECASE)
_BASE_PATTERN = re.compile(r"\(?(\d[\dA-F.]*)\)?(?:_\{?\(? ?(\d+)\)?\}?| \(?(?:in )?base (\d+)\)?)")
_DATE_PATTERN = re.compile(r"\d+([-/.:])\d+\1\d+")


def compare_literals(expected: str, actual: str) -> bool | None:
    """Return whether `expected` and `actual` are equal, or None if neither is a time, a date or a based numeral."""
    if _TIME_PATTERN.fullmatch(expected):
        return _is_time_equal(expected, actual)
    if _BASE_PATTERN.fullmatch(expected) or _BASE_PATTERN.fullmatch(actual):
        return _is_numeral_equal(expected, actual)
    if _DATE_PATTERN.fullmatch(expected):
        return _is_date_equal(expected, actual)
    if _TIME_PATTERN.fullmatch(actual) and ":" not in expected:
        if re.match(rf"{re.escape(expected)}(?::00|[^:\d]|$)", actual):
            raise UndecidedAnswerError(f"The final answer {actual} is a time, and the reference {expected} is not.")
        return False
    return None


def _is_time_equal(expected: str, actual: str) -> bool:
    """Return whether `actual` is the time `expected`. Either may omit a.m. or p.m."""
    if actual.isdecimal():
        actual += ":00"
    expected_time = _TIME_PATTERN.fullmatch(expected)
    actual_time = _TIME_PATTERN.fullmatch(actual)
    if not expected_time or not actual_time:
        if re.findall(r"\d+", expected) == re.findall(r"\d+", actual):
            raise UndecidedAnswerError(f"The reference {expected} may be a time or a ratio.")
        return False
    difference = _count_minutes(expected_time) - _count_minutes(actual_time)
    if difference % MINUTES_PER_HALF_DAY:
        return False
    if difference == 0:
        return True
    if all(time[3] or not 1 <= int(time[1]) <= 12 or time[1].startswith("0") for time in (expected_time, actual_time)):
        return False
    if int(expected_time[1]) == int(actual_time[1]):
        return True
    raise UndecidedAnswerError(f"The times {expected} and {actual} are equal only if both are after noon.")


def _count_minutes(time: re.Match[str]) -> int:
    """Return the minutes from midnight to `time`, a match of `_TIME_PATTERN`."""
    hour = int(time[1])
    if time[3]:
        hour = hour % 12 + (12 if time[3].lower() == "p" else 0)
    return hour * 60 + int(time[2] or 0)


def _is_numeral_equal(expected: str, actual: str) -> bool:
    """Return whether the digits and the bases are equal. `actual` may omit the base."""
    expected_digits, expected_base = _split_numeral(expected)
    actual_digits, actual_base = _split_numeral(actual)
    if expected_digits != actual_digits:
        return False
    if expected_base is None and actual_base != "10":
        raise UndecidedAnswerError(f"The final answer is in base {actual_base}, and the reference gives no base.")
    return actual_base in (None, expected_base or "10")


def _split_numeral(numeral: str) -> tuple[str, str | None]:
    """Return the digits of `numeral`, and its base if it gives one."""
    match = _BASE_PATTERN.fullmatch(numeral)
    return (match[1].lstrip("0"), match[2] or match[3]) if match else (numeral.lstrip("0"), None)


def _is_date_equal(expected: str, actual: str) -> bool:
    """Return whether `actual` has the numbers of `expected`, in the same order."""
    expected_numbers = [int(digits) for digits in re.findall(r"\d+", expected)]
    actual_numbers = [int(digits) for digits in re.findall(r"\d+", actual)]
    if _DATE_PATTERN.fullmatch(actual) or not actual_numbers or not set(actual_numbers) <= set(expected_numbers):
        return expected_numbers == actual_numbers
    raise UndecidedAnswerError(f"The final answer {actual} is not in the format of the reference {expected}.")
