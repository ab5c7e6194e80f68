"""Separating a value from its unit and its scale word."""

import re
from dataclasses import dataclass
from fractions import Fraction

from apter.answers.errors import UndecidedAnswerError

_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
NUMBER_BY_WORD = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
SCALE_BY_WORD = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALE_BY_WORD |= {"trillion": 10**12, "万": 10**4, "亿": 10**8}
_NUMBER_WORD = "|".join(
    [*NUMBER_BY_WORD, *SCALE_BY_WORD, "(?:thir|for|fif|six|seven|eigh|nine)ty", "half", "(?:third|quarter|fifth)s?"]
)
NUMBER_WORDS_PATTERN = re.compile(rf"(?:{_NUMBER_WORD})(?:[ -](?:{_NUMBER_WORD}))*", re.IGNORECASE)


@dataclass(frozen=True)
class Unit:
    """A unit that is `factor` times the base unit of `dimension`."""

    dimension: str
    factor: Fraction


# The names of each unit, and its factor, by dimension
_UNIT_TABLE = {
    "length": {"m meter metre": "1", "km kilometer kilometre": "1000", "cm centimeter centimetre": "0.01"}
    | {"mm millimeter millimetre": "0.001", "nm nanometer nanometre": "1e-9", "inch inches": "0.0254"}
    | {"ft foot feet": "0.3048", "yd yard": "0.9144", "mi mile": "1609.344"},
    "mass": {"g gram": "1", "kg kilogram": "1000", "mg milligram": "0.001", "mcg μg microgram": "1e-6"}
    | {"lb lbs pound": "453.59237", "oz ounce": "28.349523125"},
    "time": {"s sec second": "1", "ms millisecond": "0.001", "min minute": "60", "h hr hrs hour": "3600"}
    | {"day": "86400", "week": "604800"},
    "calendar": {"month": "1", "year": "12"},
    "volume": {"l liter litre": "1", "ml milliliter millilitre": "0.001", "gal gallon": "3.785411784"},
    "speed": {"m/s": "1", "km/h kph": "5/18", "mph": "0.44704"},
    "energy": {"j joule": "1", "kj kilojoule": "1000"},
    "force": {"n newton": "1", "kn": "1000"},
    "power": {"w watt": "1", "kw kilowatt": "1000"},
    "voltage": {"v volt": "1", "kv": "1000"},
    "frequency": {"hz hertz": "1", "khz": "1000"},
    "dollar": {"＄ dollar usd": "1", "cent": "0.01"},
    "euro": {"€ euro": "1"},
    "degree": {"° degree deg": "1"},
    "celsius": {"°c celsius": "1"},
    "fahrenheit": {"°f fahrenheit": "1"},
    "percent": {"% percent": "1"},
}
_UNIT_BY_NAME = {
    name: Unit(dimension, Fraction(factor))
    for dimension, factors in _UNIT_TABLE.items()
    for names, factor in factors.items()
    for name in names.split()
}
_UNIT_WORDS = sorted(name for name in _UNIT_BY_NAME if len(name) > 1 and name.isalpha())
# Regular expressions for the words that belong to the number before them
SUFFIX_WORDS = [f"{word}s?" for word in [*SCALE_BY_WORD, *_UNIT_WORDS]] + ["square", "cubic", "am", "pm", "o'clock"]

_UNIT_START_PATTERN = re.compile(
    rf"(?<=[\d}})]) ?(?:[%°\u3040-\u9fff]|(?:{'|'.join(_UNIT_WORDS)})\b)"
    r"|(?:(?<=[\d})])|(?<=\\pi)) (?:(?=[A-Za-z]*[aeiouy])[A-Za-z]{3,}|[kmμ]?[mgsLNJKVWAC](?![\w(])|Hz|Pa|eV|in\b|sq\b)"
)
_OPERATION_PATTERN = re.compile(r"\d|[+=<>\\]|\b(?:sin|cos|tan|log|factorial|squared|cubed|and a half)\b")
# Words that are either a unit or a part of the number, as in "3 quarters"
_AMBIGUOUS_UNIT_PATTERN = re.compile(
    r"(?:halves|(?:third|quarter|fourth|fifth|sixth|eighth|tenth|hundredth|thousandth)s?|below)\b"
)
VARIABLE_PATTERN = re.compile(r"(?<![\\A-Za-z])[A-Za-z]|\\(?:alpha|beta|gamma|theta|lambda|mu|rho|sigma|phi|omega)")
_EXPONENT_PATTERN = re.compile(r"\^\{?(-?\d)\}?")


@dataclass(frozen=True)
class Quantity:
    """The LaTeX `value`, times `scale`, in `unit_name`, which is empty if none is given."""

    value: str
    scale: int = 1
    unit_name: str = ""


def parse_quantity(latex: str) -> Quantity:
    """Split the normalized `latex` into its value, its scale word and its unit."""
    currency = re.search("[＄€£¥]", latex)
    value = re.sub("[＄€£¥] ?", "", NUMBER_BY_WORD.get(latex.lower(), latex))
    if NUMBER_WORDS_PATTERN.fullmatch(value):
        raise UndecidedAnswerError(f"The number {value!r} is in words, which the rule reads only up to twenty.")
    unit_name = ""
    unit_start = _UNIT_START_PATTERN.search(value)
    if unit_start:
        suffix = re.sub(r"(?<=[a-z]) (?:squared\b)", "^2", value[unit_start.start() :].strip())
        is_variable = len(suffix) == 1 and suffix.isalpha() and VARIABLE_PATTERN.search(value[: unit_start.start()])
        if not is_variable and not _OPERATION_PATTERN.search(_EXPONENT_PATTERN.sub("", suffix).replace(r"\cdot", "")):
            value = value[: unit_start.start()]
            unit_name = suffix.lower()
    if _AMBIGUOUS_UNIT_PATTERN.match(unit_name):
        raise UndecidedAnswerError(f"In {latex[:60]!r}, {unit_name!r} may be a unit or a part of the number.")
    scale = 1
    for word, factor in SCALE_BY_WORD.items():
        if unit_name.startswith(word):
            scale *= factor
            unit_name = re.sub(rf"^{word}s? ?", "", unit_name)
    return Quantity(value.strip(), scale, currency[0] if currency else unit_name)


def find_unit(unit_name: str) -> Unit | None:
    """Return the unit that `unit_name` denotes, with any power, or None if it is not a known one."""
    name = re.sub(r"^(?:square|sq\.?) (.+)", r"\1^2", unit_name)
    name = re.sub(r"^cubic (.+)", r"\1^3", name)
    name = re.sub(r"^(?:° ?|degrees? )(?=[cf])(\w)\w*", r"°\1", name)
    exponent = _EXPONENT_PATTERN.search(name)
    name = _EXPONENT_PATTERN.sub("", name).strip()
    unit = _UNIT_BY_NAME.get(name) or _UNIT_BY_NAME.get(name.removesuffix("s"))
    if unit is None or exponent is None:
        return unit
    return Unit(f"{unit.dimension}^{exponent[1]}", unit.factor ** int(exponent[1]))
