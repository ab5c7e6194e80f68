"""Comparing a normalized answer with a normalized reference, part by part."""

import re
from collections.abc import Sequence
from fractions import Fraction

from apter.answers.errors import UndecidedAnswerError
from apter.answers.expressions import is_expression_equal
from apter.answers.literals import compare_literals
from apter.answers.notation import split_parts, split_top_level
from apter.answers.quantities import NUMBER_BY_WORD, VARIABLE_PATTERN, Quantity, find_unit, parse_quantity

MAX_PART_COUNT = 40

_LABEL_PATTERN = re.compile(r"(\\?[A-Za-z]+(?:_\{?\w+\}?)?(?:\([a-z, ]+\))?) ?(?:=|\\in\b|\\approx) ?(.+)")
_TUPLE_PATTERN = re.compile(r"([(\[])(.+,.+)([)\]])")
_MATRIX_PATTERN = re.compile(r"\\begin\{[pb]matrix\}(.+?)(?:\\\\ ?)?\\end\{[pb]matrix\}")
_LETTER_LIST_PATTERN = re.compile(r"[A-J](?:(?:[,; ]|and)*[A-J])+")


def is_text_reference(reference: str) -> bool:
    """Return whether `reference` consists of words, and is not a number, a list or a product of variables."""
    if not re.fullmatch(r"[^\W\d_]{2}(?:[^\W\d_]|[ '.-])*|[\u3040-\u9fff]", reference):
        return False
    if reference.lower() in NUMBER_BY_WORD or re.fullmatch(r"(?=..)A?B?C?D?E?F?G?H?", reference):
        return False
    return not re.fullmatch(r"a?b?c?d?|[b-df-hj-np-tv-z]{2,3}|ma|\w\w? ?- ?\w\w?|(?:sin|cos|tan|log|ln) \w", reference)


def is_answer_equal(expected: str, actual: str) -> bool:
    """Return whether `actual` has all the values of `expected`, and no others."""
    if _LETTER_LIST_PATTERN.fullmatch(expected) and _LETTER_LIST_PATTERN.fullmatch(actual):
        return sorted(re.findall("[A-J]", expected)) == sorted(re.findall("[A-J]", actual))
    expected_parts = split_parts(expected)
    actual_parts = list(dict.fromkeys(split_parts(actual))) if len(expected_parts) == 1 else split_parts(actual)
    if not actual_parts or len(actual_parts) > max(MAX_PART_COUNT, len(expected_parts)):
        return False
    if len(expected_parts) == 1:
        return _is_single_answer_equal(expected_parts[0], actual_parts)

    actual_tuple = _split_tuple(actual.rpartition("=")[2].strip()) if len(actual_parts) == 1 else None
    expected_labels = {_split_label(part)[0] for part in expected_parts}
    if len(expected_labels) > 1 and not any(_split_label(part)[0] for part in actual_parts):
        return _are_ordered_parts_equal(expected_parts, actual_tuple or actual_parts)
    return _are_unordered_parts_equal(expected_parts, actual_parts)


def is_any_answer_equal(expected: str, candidates: Sequence[str]) -> bool:
    return any(is_answer_equal(expected, candidate) for candidate in candidates)


def _is_single_answer_equal(expected: str, actual_parts: Sequence[str]) -> bool:
    """Return whether `actual_parts` all equal `expected`, or together spell out that one tuple or union."""
    if len(actual_parts) == 1:
        return _is_part_equal(expected, actual_parts[0])
    expected_tuple = _split_tuple(expected)
    if expected_tuple and not any(_split_tuple(part) for part in actual_parts):
        return _are_ordered_parts_equal(expected_tuple, actual_parts)
    if r"\cup" in expected and all(re.search(r"[<>]|\\[lg]e", part) for part in actual_parts):
        raise UndecidedAnswerError("The final answer lists inequalities, and the reference is a union of intervals.")

    verdicts = [_try_compare_parts(expected, part) for part in actual_parts]
    # An undecided part is accepted as a restatement, as in "1/3 or 0.33", only beside a single exact one.
    return True in verdicts and False not in verdicts and verdicts.count(None) <= 1


def _are_ordered_parts_equal(expected_parts: Sequence[str], actual_parts: Sequence[str]) -> bool:
    if len(expected_parts) != len(actual_parts):
        return False
    verdicts = list(map(_try_compare_parts, expected_parts, actual_parts))
    if None in verdicts and False not in verdicts:
        index = verdicts.index(None)
        return _is_part_equal(expected_parts[index], actual_parts[index])  # Raises the cause.
    return all(verdicts)


def _are_unordered_parts_equal(expected_parts: Sequence[str], actual_parts: Sequence[str]) -> bool:
    """Return whether each of `expected_parts` has its own match, and any other part only restates one of them."""
    if len(expected_parts) > len(actual_parts):
        return False
    remaining_parts = list(actual_parts)
    unmatched_parts = []
    for expected in expected_parts:
        match = next((part for part in remaining_parts if _try_compare_parts(expected, part)), None)
        if match is None:
            unmatched_parts.append(expected)
        else:
            remaining_parts.remove(match)
    if unmatched_parts:
        return _are_ordered_parts_equal(unmatched_parts, remaining_parts)
    return all(any(_try_compare_parts(expected, part) for expected in expected_parts) for part in remaining_parts)


def _try_compare_parts(expected: str, actual: str) -> bool | None:
    """Call `_is_part_equal`, and return None if it is undecided."""
    try:
        return _is_part_equal(expected, actual)
    except UndecidedAnswerError:
        return None


def _is_part_equal(expected: str, actual: str) -> bool:
    """Return whether two single values are equal. Either may have a label, as in `x = 5`."""
    if expected.replace(" ", "") == actual.replace(" ", ""):
        return True
    expected_label, expected_value = _split_label(expected)
    actual_label, actual_value = _split_label(actual)
    if "=" in expected and "=" in actual and expected_label != actual_label and VARIABLE_PATTERN.search(expected):
        return is_expression_equal(expected, actual)
    if "=" in expected_value and not expected_label and VARIABLE_PATTERN.search(expected):
        return is_expression_equal(expected, actual)
    return _is_value_equal(_select_result(expected_value), _select_result(actual_value))


def _split_label(part: str) -> tuple[str, str]:
    """Split `x = 5` into its label and its value. The label is empty if `part` has none."""
    match = _LABEL_PATTERN.fullmatch(part)
    return (re.sub("[{} ]", "", match[1]), match[2]) if match else ("", part)


def _select_result(calculation: str) -> str:
    r"""Return the last term of `a = b = c`, without an approximation such as `\approx 1.4` after it."""
    result = re.split(r"(?<![<>!])=", calculation)[-1].strip()
    return result.removeprefix(r"\approx").partition(r"\approx")[0].strip()


def _split_tuple(latex: str) -> list[str] | None:
    """Return the elements of `latex` if it is one tuple or interval, or else None."""
    match = _TUPLE_PATTERN.fullmatch(latex)
    if not match or r"\cup" in latex:
        return None
    elements = split_top_level(match[2])
    return elements if len(elements) > 1 else None


def _is_value_equal(expected: str, actual: str) -> bool:
    expected_tuple = _split_tuple(expected)
    actual_tuple = _split_tuple(actual)
    if expected_tuple and actual_tuple:
        is_interval = len(expected_tuple) == 2
        if is_interval and (expected[0], expected[-1]) != (actual[0], actual[-1]):
            return False
        return _are_ordered_parts_equal(expected_tuple, actual_tuple)

    expected_rows = _split_matrix(expected)
    actual_rows = _split_matrix(actual)
    if expected_rows and actual_rows:
        return len(expected_rows) == len(actual_rows) and all(map(_are_ordered_parts_equal, expected_rows, actual_rows))

    if (expected_rows and actual_tuple) or (expected_tuple and actual_rows):
        expected_cells = expected_tuple or [" & ".join(row) for row in expected_rows or []]
        actual_cells = actual_tuple or [" & ".join(row) for row in actual_rows or []]
        return _are_ordered_parts_equal(expected_cells, actual_cells)

    if is_text_reference(expected) and is_text_reference(actual):
        return expected.casefold() == actual.casefold()
    literal_verdict = compare_literals(expected, actual)
    if literal_verdict is not None:
        return literal_verdict
    return _is_quantity_equal(parse_quantity(expected), parse_quantity(actual))


def _split_matrix(latex: str) -> list[list[str]] | None:
    """Return the cells of `latex` by row if it is a matrix, or else None."""
    match = _MATRIX_PATTERN.fullmatch(latex)
    return [[cell.strip() for cell in row.split("&")] for row in match[1].split(r"\\")] if match else None


def _is_quantity_equal(expected: Quantity, actual: Quantity) -> bool:
    """Return whether two quantities are equal. Known units are converted, and either may omit its unit."""
    factor = Fraction(actual.scale, expected.scale)
    expected_unit = find_unit(expected.unit_name)
    actual_unit = find_unit(actual.unit_name)
    if expected_unit and actual_unit and expected_unit.dimension == actual_unit.dimension:
        return is_expression_equal(expected.value, actual.value, factor * actual_unit.factor / expected_unit.factor)
    dimensions = [unit.dimension if unit else "" for unit in (expected_unit, actual_unit)]
    if all(dimensions) and "degree" not in dimensions:
        return False

    is_equal = is_expression_equal(expected.value, actual.value, factor)
    if expected.unit_name and actual.unit_name:
        names = {re.sub(r"s\b|[ {}]", "", quantity.unit_name) for quantity in (expected, actual)}
        if is_equal and len(names) > 1:
            raise UndecidedAnswerError(f"The units {expected.unit_name!r} and {actual.unit_name!r} cannot be compared.")
        return is_equal
    if "percent" in dimensions:
        if is_equal and dimensions[1] and re.match(r"0?\.", expected.value):
            raise UndecidedAnswerError(f"The reference {expected.value} may be a fraction or a percentage.")
        percent_factor = Fraction(100) if dimensions[0] else Fraction(1, 100)
        return is_equal or is_expression_equal(expected.value, actual.value, factor * percent_factor)
    if "degree" in dimensions and not is_equal and r"\pi" in expected.value + actual.value:
        degrees, radians = (expected, actual) if dimensions[0] else (actual, expected)
        return is_expression_equal(rf"({degrees.value}) \cdot \frac{{\pi}}{{180}}", radians.value)
    return is_equal
