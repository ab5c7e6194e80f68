"""Normalizing the notation of an answer, and splitting it into parts."""

import re
import unicodedata

_LATEX_BY_SYMBOL = str.maketrans(
    {"−": "-", "–": "-", "‐": "-", "‑": "-", "×": r"\times ", "·": r"\cdot ", "⋅": r"\cdot ", "÷": "/", "⁄": "/"}
    | {"π": r"\pi ", "∞": r"\infty ", "±": r"\pm ", "≤": r"\le ", "≥": r"\ge ", "∪": r"\cup ", "≈": r"\approx "}
    | {"、": ",", "’": "'", "`": ""}
)
_DIGIT_BY_SUBSCRIPT = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_TEXT_COMMAND = r"\\(?:text(?:bf|it|rm|normal|sf|tt)?|mbox|math(?:rm|bf|it|sf)|boldsymbol)"
_TEXT_PATTERN = re.compile(_TEXT_COMMAND + r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
_SUBSTITUTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"√\s*(?:\(([^()]*)\)|(\d+(?:\.\d+)?|\w))", r"\\sqrt{\1\2}"),
        (r"(?<![\\a-z])sqrt\(([^()]*)\)", r"\\sqrt{\1}"),
        (r"(?<![\\A-Za-z])pi\b", r"\\pi"),
        (r"(?<=[\w)])\*\*(?=\d)", "^"),
        (r"\*\*|\\(?:left|right|displaystyle|[bB]igg?[lr]?)(?![a-z])|\\!|(?<!\\)\\[()\[\]]", ""),
        (r"\\[dt]frac", r"\\frac"),
        (r"\{,\}", ","),
        (r"(?<!\\)\\[,;: ]|~|\\q?quad", " "),
        (r"\\\$", "＄"),
        (r"\$", ""),
        (r"\\%", "%"),
        (r"\^\s*\{\s*\\circ\s*\}|\^\s*\\circ|\\degree", "°"),
        (r"\s+", " "),
        (r"(?<![\\A-Za-z])((?:arc)?(?:sin|cos|tan|cot|csc)h?|log|ln|exp)(?=[(^_]| [a-z]\b| \d|\\)", r"\\\1"),
        (r"\b(?:[Nn]egative|(?<!\d )[Mm]inus) (?=\d)", "-"),
        (r"(?<=\d)(?:\^\{ ?(?:st|nd|rd|th)\}|(?:st|nd|rd|th)\b)", ""),
        (r"\\varnothing|∅", r"\\emptyset"),
        (r"(?<=\d )\\mu ?(?=[gmsL]\b)", "μ"),
        (r"(?<=\d) ?(?:\\Omega|Ω)$", " ohm"),
        (r"\^(-?\d\d+|-\d)", r"^{\1}"),
        (r"(?<![\w.}])(\d+) (\d{1,2})/(\d+)", r"\1\\frac{\2}{\3}"),
        (r"(?<![\w.])(\d+\.?\d*|\.\d+)[eE]\+?(-?)0*(\d+)\b", r"\1\\times 10^{\2\3}"),
        (r"(?<=\d) ?(?:x|\*|\\cdot|\\times) ?(?=10\^)", r"\\times "),
    )
]
_GROUPED_NUMBER_PATTERN = re.compile(r"(?<![\d.^_])(?<!\d,)[1-9]\d{0,2}(?:(?:,\d{3})+(?!,?\d)|(?: \d{3})+(?!\d))")
_BRACKETED_PAIR_PATTERN = re.compile(r"[(\[]-?\d+,\d+[)\]]")
_SEPARATOR_PATTERN = re.compile(r"[(\[{]|[)\]}]|[,;]|\b(?:and|or)\b|或者?|和")


def normalize_notation(text: str) -> str:
    """Convert `text` to one line of LaTeX with no delimiters, text commands or digit grouping.

    A currency sign becomes the full-width dollar sign, so that it differs from a delimiter.
    """
    latex = re.sub(r"[⁻⁺]?[⁰¹²³⁴-⁹]+", lambda match: f"^{{{match[0]}}}", text)
    latex = re.sub(r"[₀-₉]+", lambda match: f"_{{{match[0].translate(_DIGIT_BY_SUBSCRIPT)}}}", latex)
    latex = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", latex)
    latex = unicodedata.normalize("NFKC", latex).translate(_LATEX_BY_SYMBOL)
    latex = re.sub(r",\\!\s*", ",", latex)
    if latex.count("$") == 1:
        latex = re.sub(r"(?<!\\)\$(?=\d)", r"\\$", latex)
    for _ in range(2):  # Text commands can be nested.
        latex = _TEXT_PATTERN.sub(r" \1", latex)
    for pattern, replacement in _SUBSTITUTIONS:
        latex = pattern.sub(replacement, latex)
    if not _BRACKETED_PAIR_PATTERN.search(latex):
        latex = _GROUPED_NUMBER_PATTERN.sub(lambda match: re.sub("[, ]", "", match[0]), latex)
    return latex.lstrip(' "“').rstrip(' .。,;"”')


def split_top_level(latex: str) -> list[str]:
    """Split `latex` at each comma, semicolon, "and" and "or" that is outside all brackets."""
    parts = []
    depth = 0
    start = 0
    for token in _SEPARATOR_PATTERN.finditer(latex):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        elif depth == 0:
            parts.append(latex[start : token.start()])
            start = token.end()
    parts.append(latex[start:])
    return [part.strip() for part in parts if part.strip()]


def split_parts(latex: str) -> list[str]:
    r"""Return the values that `latex` lists. A set gives its elements, and `\pm` gives both signs."""
    set_match = re.fullmatch(r"\\\{((?:(?!\\[{}]).)+)\\\}", latex)
    parts = []
    for part in split_top_level(set_match[1] if set_match else latex):
        if part.count(r"\pm") == 1:
            parts += [part.replace(r"\pm", "+"), part.replace(r"\pm", "-")]
        else:
            parts.append(part)
    return parts
