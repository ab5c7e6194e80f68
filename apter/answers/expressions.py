"""Comparing two mathematical expressions, with math-verify as the parser and SymPy for exact values."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from apter.answers.errors import UndecidedAnswerError

# A rounded decimal with this many significant digits equals the exact value. With fewer, it is undecided.
MIN_CONCLUSIVE_DIGITS = 6
MIN_ROUNDED_DIGITS = 2
# Decimals this close, relative to their size, differ only by floating-point error.
FLOAT_TOLERANCE = 1e-14
# An expression that is this many characters longer than the reference is not a final answer.
MAX_EXCESS_LENGTH = 300
COMPARISON_TIMEOUT_SECONDS = 5
EVALUATION_DIGITS = 60
EVALUATION_TOLERANCE = 1e-50

_NUMBER_PATTERN = re.compile(r"([-+]?) ?(\d+\.?\d*|\.\d+)(?:\\times 10\^\{?(-?\d{1,3})\}?)?")
_DECIMAL_PATTERN = re.compile(r"(\d*)\.(\d+)(?![\d\\]*overline)")
_REPEATING_DECIMAL_PATTERN = re.compile(r"(\d*)\.(\d*)\\(?:overline|bar)\{(\d+)\}")
_DEEP_NESTING_PATTERN = re.compile(r"[(\[{]{8}")
_PROSE_PATTERN = re.compile(r"(?<![\\A-Za-z{])(?!(?:arc)?(?:sin|cos|tan)h?\b)[A-Za-z]{4,}|[\u3040-\u9fff?]")


def is_expression_equal(expected: str, actual: str, actual_factor: Fraction = Fraction(1)) -> bool:
    """Return whether the LaTeX `expected` equals the LaTeX `actual` times `actual_factor`."""
    expected_decimal = _parse_decimal(expected)
    actual_decimal = _parse_decimal(actual)
    if expected_decimal is not None and actual_decimal is not None:
        expected_value = Fraction(expected_decimal)
        actual_value = Fraction(actual_decimal) * actual_factor
        if expected_value == actual_value:
            return True
        return _is_rounded_equal(expected, actual, expected_value, actual_value, actual_factor)
    if _PROSE_PATTERN.search(actual) and not _PROSE_PATTERN.search(expected):
        return False
    # Degenerate output would time out in the parser, and so be unscored instead of unmet.
    if len(actual) > len(expected) + MAX_EXCESS_LENGTH or _DEEP_NESTING_PATTERN.search(actual):
        return False
    return _is_symbolically_equal(expected, actual, actual_factor)


def _is_symbolically_equal(expected: str, actual: str, actual_factor: Fraction) -> bool:
    """Parse `expected` and `actual`, and compare them within `COMPARISON_TIMEOUT_SECONDS`."""
    import sympy  # Slow to import.
    from math_verify import verify
    from math_verify.utils import timeout

    expected_expression = _parse_latex(expected)
    if expected_expression is None:
        raise UndecidedAnswerError("The reference answer cannot be read as mathematics.")
    actual_expression = _parse_latex(actual)
    if actual_expression is None:
        if not re.search(r"\d", actual) or not set(re.findall(r"\d+", expected)) & set(re.findall(r"\d+", actual)):
            return False
        raise UndecidedAnswerError(f"The final answer {actual[:60]!r} cannot be read as mathematics.")

    expressions = (expected_expression, actual_expression)
    if not all(isinstance(expression, sympy.Expr) and not expression.is_Matrix for expression in expressions):
        return bool(verify(*expressions, numeric_precision=100, allow_set_relation_comp=True, raise_on_error=True))
    compare_scalars = timeout(COMPARISON_TIMEOUT_SECONDS)(_are_scalars_equal)
    return bool(compare_scalars(expected, actual, expected_expression, actual_expression, actual_factor))


def _are_scalars_equal(
    expected: str, actual: str, expected_expression: Any, actual_expression: Any, actual_factor: Fraction
) -> bool:
    """Compare the scalar SymPy expressions that were parsed from the LaTeX `expected` and `actual`."""
    import sympy  # Slow to import.

    actual_expression *= sympy.Rational(actual_factor)
    if expected_expression.free_symbols or actual_expression.free_symbols:
        return _is_function_equal(expected_expression, actual_expression)
    if _is_number_equal(expected_expression, actual_expression):
        return True
    values = [sympy.N(expression, EVALUATION_DIGITS) for expression in (expected_expression, actual_expression)]
    if not all(value.is_Float and 1e-300 < abs(value) < 1e300 for value in values):
        return False
    return _is_rounded_equal(expected, actual, Fraction(str(values[0])), Fraction(str(values[1])), actual_factor)


def _parse_decimal(latex: str) -> Decimal | None:
    """Return the value of `latex` if it is an integer or a decimal, possibly in scientific notation."""
    match = _NUMBER_PATTERN.fullmatch(latex)
    return Decimal(f"{match[1]}{match[2]}e{match[3] or 0}") if match else None


def _parse_latex(latex: str) -> Any:
    """Return `latex` as a SymPy object in which every decimal is exact, or None if it cannot be parsed."""
    from math_verify import LatexExtractionConfig, LatexNormalizationConfig, parse  # Slow to import.

    exact_latex = _REPEATING_DECIMAL_PATTERN.sub(_format_repeating_decimal, latex)
    exact_latex = _DECIMAL_PATTERN.sub(
        lambda match: rf"(\frac{{{int(match[1] + match[2])}}}{{{10 ** len(match[2])}}})", exact_latex
    )
    exact_latex = re.sub(r"^([^:]+):([^:]+)$", r"\\frac{\1}{\2}", exact_latex)
    # With `units`, math-verify would also delete variables such as a trailing `m` or `h`.
    normalization = LatexNormalizationConfig(basic_latex=True, units=False, malformed_operators=True, nits=True)
    config = LatexExtractionConfig(normalization_config=normalization)
    results = parse(f"$${exact_latex}$$", [config], "no_fallback", "first_match", raise_on_error=True)
    return _replace_imaginary_unit(results[0]) if results else None


def _replace_imaginary_unit(expression: Any) -> Any:
    """Replace the free variable `i` in `expression` with the imaginary unit."""
    import sympy  # Slow to import.

    if not isinstance(expression, sympy.Expr):
        return expression
    return expression.xreplace({symbol: sympy.I for symbol in expression.free_symbols if str(symbol) == "i"})


def _format_repeating_decimal(match: re.Match[str]) -> str:
    """Format a match of `_REPEATING_DECIMAL_PATTERN` as a LaTeX fraction."""
    prefix = match[1] + match[2]
    numerator = int(prefix + match[3]) - int(prefix or 0)
    denominator = 10 ** len(match[2]) * (10 ** len(match[3]) - 1)
    return rf"(\frac{{{numerator}}}{{{denominator}}})"


def _is_number_equal(expected: Any, actual: Any) -> bool:
    """Return whether two SymPy constants are equal, however small they are."""
    expected = expected.doit()
    actual = actual.doit()
    if expected == actual:
        return True
    if (expected.is_Rational and actual.is_Rational) or not (expected.is_finite and actual.is_finite):
        return False
    difference = abs((expected - actual).evalf(EVALUATION_DIGITS))
    if expected == 0 or actual == 0:
        return bool((expected - actual).equals(0))
    return bool(difference <= abs(expected.evalf(EVALUATION_DIGITS)) * EVALUATION_TOLERANCE)


def _is_function_equal(expected: Any, actual: Any) -> bool:
    """Return whether two SymPy expressions with variables are equal at fixed sample points."""
    import sympy  # Slow to import.
    from math_verify import verify

    symbols = expected.free_symbols | actual.free_symbols
    names = sorted({str(symbol) for symbol in symbols})
    matches = []
    for numerator in (3, 47, -29):
        point = {symbol: sympy.Rational(numerator + 2 * names.index(str(symbol)) ** 2, 13) for symbol in symbols}
        values = [expression.doit().subs(point) for expression in (expected, actual)]
        if not all(value.is_number and value.evalf().is_finite for value in values):
            return bool(verify(expected, actual, numeric_precision=100, raise_on_error=True))
        matches.append(_is_number_equal(*values))
    if matches == [True, True, False] and expected.has(sympy.Abs) == actual.has(sympy.Abs):
        raise UndecidedAnswerError("The final answer equals the reference only for positive values of its variables.")
    return all(matches)


def _is_rounded_equal(
    expected: str, actual: str, expected_value: Fraction, actual_value: Fraction, actual_factor: Fraction
) -> bool:
    """Return whether one of two unequal values is a precise enough rounding of the other."""
    difference = abs(expected_value - actual_value)
    are_both_decimal = _parse_decimal(expected) is not None and _parse_decimal(actual) is not None
    for latex, factor in ((expected, Fraction(1)), (actual, actual_factor)):
        decimal = _parse_decimal(latex)
        if decimal is None or "." not in latex:
            continue
        if difference <= abs(expected_value) * Fraction(FLOAT_TOLERANCE):
            return True
        _, digits, exponent = decimal.as_tuple()
        if difference > Fraction(10) ** int(exponent) * factor / 2 or len(digits) < MIN_ROUNDED_DIGITS:
            continue
        if len(digits) >= MIN_CONCLUSIVE_DIGITS and not are_both_decimal:
            return True
        raise UndecidedAnswerError(f"The final answer {actual} equals the reference {expected} only after rounding.")
    return False
