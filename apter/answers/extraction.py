"""Extracting a mathematical answer from a response."""

import re

from apter.answers.markers import (
    HEDGE_PATTERN,
    HEDGE_WORDS,
    MAX_STATEMENT_LENGTH,
    SENTENCE_END_PATTERN,
    Marker,
    find_boxes,
    find_declarations,
    group_last_markers,
    read_alternative,
)
from apter.answers.notation import normalize_notation, split_parts, split_top_level
from apter.answers.quantities import NUMBER_WORDS_PATTERN, SCALE_BY_WORD, SUFFIX_WORDS

MAX_BOX_LENGTH = 2_000
# An answer with no marker is looked for in this many characters at the end of the response.
UNMARKED_WINDOW_LENGTH = 2_000

# An English word, unless it is a product of variables next to an operator; or a Chinese word.
_WORD_PATTERN = re.compile(
    r"(?<![\\\w{])(?:[A-Za-z]{3,}|[A-Za-z]{2}(?! ?[+/^=]|-| - ))(?![\w^])"
    r"|(?<![\\\w])(?:I|[aA])(?= [a-z]{2})|'s\b|[\u3040-\u9fff]+"
)
_EXPLANATION_PATTERN = re.compile(
    r"\b(?:because|since|as|which|so|but|when|where|for|if|after|given|with|not|rather|instead|i\.e)\b"
    rf"|(?<=\S) \((?!(?:{HEDGE_WORDS})\b)(?=[^()]*(?:(?<![\\A-Za-z])[A-Za-z]{{3}}|=))"
    r"| ?—| - (?=[A-Za-z]{3})|: |因为"
)
_FILLER_PATTERN = re.compile(
    rf"^(?:(?:{HEDGE_WORDS}|about|approximately|roughly|exactly|therefore|thus|then|indeed|simply|just|either|probably"
    r"|equal to|it|is|be|also|\\approx)\b[\s,]*)+",
    re.IGNORECASE,
)
_APPROXIMATION_PATTERN = re.compile(r"about|approximately|roughly")
_BOXED_SUFFIX_PATTERN = re.compile(rf"(?:[\s$]|\\\)|\\text\{{)*({'|'.join(SCALE_BY_WORD)})\b")
_PRECEDING_ALTERNATIVE_PATTERN = re.compile(r"\b(?:is|either|be) \$?(-?\d+(?:\.\d+)?)\$?,? or (?:maybe )?[$\\(]*$")
_VALUE_SUFFIX_PATTERN = re.compile(rf"(?: ?(?:(?:{'|'.join(SUFFIX_WORDS)})\b(?:\^\{{?\d\}}?)?|[万亿]))+", re.IGNORECASE)
_LAST_WORD_PATTERN = re.compile(r"(?<=\d) [A-Za-z]{3,}$")
_NEGATION_PATTERN = re.compile(r"(?:\bnot|n't|\bnever|\bthan|\bat least|\bat most)(?: be| equal to| equal)? $|不是$")
_PREPOSITION_PATTERN = re.compile(
    r"\b(?:after|in|for|per|over|at|with|by|on|from|all|each|every|step)(?: the)? $", re.IGNORECASE
)


def extract_marked_answer(text: str, part_count: int) -> str | None:
    """Return the normalized answer of the last box or declaration in `text`, or None if there is none.

    Listed boxes and hedged alternatives are included, separated by semicolons. `part_count` is the number of values
    that the reference has, which may be in as many separate boxes.
    """
    boxes = find_boxes(text)
    last_box_end = boxes[-1].end if boxes else 0
    declarations = [
        declaration
        for declaration in find_declarations(text)
        if declaration.start >= last_box_end and _read_values(declaration.content)
    ]
    if declarations and not (boxes and _APPROXIMATION_PATTERN.match(declarations[-1].content)):
        group = group_last_markers(text, declarations)
        statements = ["; ".join(_read_values(declaration.content)) for declaration in group]
        return "; ".join([*dict.fromkeys(statements), *_read_alternatives(text, group[-1])])
    if not boxes:
        return None

    group = group_last_markers(text, boxes)
    values = list(dict.fromkeys(_read_box(text, box) for box in group))
    if len(split_parts("; ".join(values))) < part_count <= len(boxes):
        values = [_read_box(text, box) for box in boxes[-part_count:]]
    preceding_text = text[max(0, group[0].start - 60) : group[0].start]
    values += _PRECEDING_ALTERNATIVE_PATTERN.findall(preceding_text)
    return "; ".join(values + _read_alternatives(text, boxes[-1]))


def extract_unmarked_answers(text: str, part_count: int) -> list[str]:
    """Return the values that may be the answer in the last sentence of `text` that has a value.

    Hedged values, and those for a reference whose `part_count` is above 1, are joined into one answer.
    """
    window = text[-UNMARKED_WINDOW_LENGTH:].strip()
    whole_answer = normalize_notation(window)
    is_formula = not any(_WORD_PATTERN.search(part) for part in split_top_level(whole_answer))
    if (is_formula and "\n" not in window) or NUMBER_WORDS_PATTERN.fullmatch(whole_answer):
        return [whole_answer]

    sentences = [sentence for sentence in SENTENCE_END_PATTERN.split(window) if _find_values(sentence)]
    if not sentences:
        return []
    sentence = sentences[-1]
    values = _find_values(sentence)
    if HEDGE_PATTERN.search(sentence) or " is between " in sentence:
        earlier_values = _find_values(sentences[-2]) if len(values) == 1 and len(sentences) > 1 else []
        return ["; ".join(earlier_values[-1:] + values)]
    if part_count > 1:
        return ["; ".join(values)]
    bold_values = [value for span in re.findall(r"\*\*(.+?)\*\*", sentence) for value in _find_values(span)]
    return bold_values or values


def _read_box(text: str, box: Marker) -> str:
    """Return the normalized content of `box`, with a scale word such as "million" that follows it in `text`."""
    content = normalize_notation(box.content[:MAX_BOX_LENGTH])
    suffix = _BOXED_SUFFIX_PATTERN.match(text[box.end : box.end + 30])
    return f"{content} {suffix[1]}" if suffix else content


def _read_alternatives(text: str, marker: Marker) -> list[str]:
    """Return the values that `text` offers, directly after `marker`, as alternatives to it."""
    alternative = read_alternative(text, marker.end)
    return _read_values(alternative.content) if alternative else []


def _read_values(statement: str) -> list[str]:
    """Return the values that `statement` starts with, and their alternatives, but no explanation after them."""
    latex = normalize_notation(re.sub(rf"\(((?:{HEDGE_WORDS})\b[^()]*)\)", r", \1", statement))
    explanation = _EXPLANATION_PATTERN.search(latex)
    answer_end = explanation.start() if explanation else len(latex)
    # In "15 apples, 3 for each child", the explanation starts at the comma.
    claim = re.sub(r"(?<=[a-z]{3}), [\d.]+ $", "", latex[:answer_end])
    values = []
    for listed_part in split_top_level(claim):
        part = _FILLER_PATTERN.sub("", listed_part)
        if part.lower() in ("more", "less", "fewer", "higher", "lower") or NUMBER_WORDS_PATTERN.fullmatch(part):
            values.append(part)
        elif _WORD_PATTERN.match(part):
            break
        elif part:
            values.append(part)
    hedge = HEDGE_PATTERN.search(latex, answer_end)
    if values and hedge:
        values += _find_values(latex[hedge.end() :])[:1]
    return values


def _find_values(sentence: str) -> list[str]:
    """Return the formulas between the words of `sentence`, each with its unit.

    A negated formula is omitted. So is one after a preposition, as in "after 3 days", if there are others.
    """
    latex = normalize_notation(sentence[-MAX_STATEMENT_LENGTH:])
    masked = _WORD_PATTERN.sub(lambda word: "\0" * len(word[0]), latex)
    values: list[str] = []
    circumstances: list[str] = []
    for span in re.finditer(r"[^\0\s,;:](?:[^\0]*[^\0\s,;:])?", masked):
        preceding_text = latex[: span.start()]
        if not re.search(r"\d|\\[a-z]|[a-z] ?[+^=]", span[0]) or _NEGATION_PATTERN.search(preceding_text):
            continue
        suffix = _VALUE_SUFFIX_PATTERN.match(latex, span.end()) or _LAST_WORD_PATTERN.match(latex, span.end())
        value = _strip_unbalanced_brackets(span[0]) + (suffix[0] if suffix else "")
        if value.startswith("="):  # The result of a calculation replaces its operands.
            values.clear()
            circumstances.clear()
        if _PREPOSITION_PATTERN.search(preceding_text):
            circumstances.append(value)
        else:
            values.append(value.lstrip("= "))
    return values or circumstances


def _strip_unbalanced_brackets(formula: str) -> str:
    """Remove the parentheses at the ends of `formula` that belong to the surrounding prose."""
    is_balanced = formula.count("(") + formula.count("[") == formula.count(")") + formula.count("]")
    return formula if is_balanced else formula.strip("() ")
