"""Parsers for the values of command-line options."""

import re
from argparse import ArgumentTypeError


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def parse_decimal(text: str) -> float:
    """Parse a non-negative number with no exponent."""
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text.strip()):
        raise ArgumentTypeError(f"{text} is not a number such as 2.5")
    return float(text)


def parse_confidence(text: str) -> float:
    confidence = parse_decimal(text)
    if not 0.5 < confidence <= 1:
        raise ArgumentTypeError(f"{text} is not above 0.5 and at most 1")
    return confidence


def parse_fraction(text: str) -> float:
    fraction = parse_decimal(text)
    if not 0 < fraction <= 1:
        raise ArgumentTypeError(f"{text} is not above 0 and at most 1")
    return fraction


def parse_prices(text: str) -> list[float]:
    """Parse the prices of input, output and, optionally, cached input tokens."""
    prices = [parse_decimal(part) for part in text.split(",")]
    if len(prices) not in (2, 3):
        raise ArgumentTypeError(f"{text} is not two or three prices, such as 2.5,10")
    return prices
