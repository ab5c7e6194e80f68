"""Finding the markers with which a response states its answer: tags, boxes and phrases such as "the answer is"."""

import re
from collections import deque
from dataclasses import dataclass, replace

# Only this many markers of each kind, and this many characters after each, are read. That keeps the time linear.
MAX_MARKER_COUNT = 30
MAX_STATEMENT_LENGTH = 400
# Markers that are further apart than this are not one list.
MAX_GAP_LENGTH = 80

HEDGE_WORDS = r"or|maybe|perhaps|possibly|alternatively|might|(?:could|may|can) (?:also )?be"
HEDGE_PATTERN = re.compile(rf"\b(?:{HEDGE_WORDS})\b|或|可能", re.IGNORECASE)
# The text that leads from one answer to an alternative: " or ", " (or maybe ", ". It could also be "
ALTERNATIVE_PATTERN = re.compile(
    r"(?:[\s$*.,;(?，。]|\\[)\]])*(?:(?:but|though|although|however),? )?(?:(?:it|that|the answer) )?"
    rf"(?:(?:{HEDGE_WORDS})\b|或者?是?|也?可能是)"
    rf"(?:[\s,]*(?:{HEDGE_WORDS}|it's|it|is|be|also|even|else|the answer|option)\b)*[\s,:]*",
    re.IGNORECASE,
)
SENTENCE_END_PATTERN = re.compile(r"(?<![aApP]\.[mM])[.?](?=[\s*]|$)|(?<![\d\\)])!|[。！\n]|(?<=\\\]) (?=[A-Z])")

_LIST_GAP_PATTERN = re.compile(r"(?:[\W_]|and|\\text|\\q?quad|\b[a-z] ?=|\b[Tt]he\b)*")
_HEDGED_PREFIX_PATTERN = re.compile(
    r"\b(?:maybe|perhaps|possibly|alternatively|(?:might|could|may) (?:also )?be),? (?:the )?[$\\(*]*$", re.IGNORECASE
)
_BRACE_PATTERN = re.compile(r"\\(?:boxed|fbox)\s*\{|\\.|[{}]", re.DOTALL)
_ANSWER_TAG_PATTERN = re.compile(r"<(/?)(?:final_)?answer>|<\|(begin|end)_of_box\|>", re.IGNORECASE)
_DECLARATION_PATTERN = re.compile(
    r"(?i:\banswers?[*_\"']{0,3}(?: to [\w ]{1,30}?)? ?(?:(?:is|are|would be|must be|should be|will be)\b:?|[:：=]|- )"
    r"|final_answer\" ?:|^[#* ]{0,8}(?:final )?answer[* ]{0,3}$)"
    r"|答案(?:应该?)?[是为為]?[:：]?|^####(?!#)(?![^\n]{0,80}(?i:answer))|^A:(?=[^\n]{1,80}\s{0,9}\Z)",
    re.MULTILINE,
)
_REJECTED_PREFIX_PATTERN = re.compile(
    r"\b(?:wrong|incorrect|tempting|mistaken"
    r"|(?:if|whether|suppose|assume|check(?:ing)?|verify(?:ing)?|test)(?: that)? (?:the|this|my|our|your)) $",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Marker:
    """The `content` that a box holds or a phrase introduces.

    `start` and `end` are its offsets in the response. The phrase occupies `phrase_length` characters before `start`.
    """

    content: str
    start: int
    end: int
    is_box: bool = False
    phrase_length: int = 0


def select_answer_text(text: str) -> str:
    """Return the content of the last `<answer>` element as a declaration, or `text` if it has no such element.

    Adjacent elements are alternatives, so their contents are joined with "or".
    """
    contents: list[str] = []
    opening_tag = None
    previous_end = 0
    for tag in _ANSWER_TAG_PATTERN.finditer(text):
        if not tag[1] and tag[2] != "end":
            opening_tag = tag
        elif opening_tag:
            gap = text[previous_end : opening_tag.start()].strip()
            if len(gap) > 40 or (gap not in ("", ",", "and") and not HEDGE_PATTERN.search(gap)):
                contents.clear()
            contents.append(text[opening_tag.end() : tag.start()].strip())
            previous_end = tag.end()
            opening_tag = None
    if contents:
        return "Answer: " + " or ".join(contents)
    return f"Answer: {text[opening_tag.end() :]}" if opening_tag else text


def find_boxes(text: str) -> list[Marker]:
    r"""Return the last closed `\boxed{...}` commands of `text`, in order. Of nested ones, the innermost counts."""
    spans: deque[tuple[int, int, int]] = deque(maxlen=MAX_MARKER_COUNT)
    open_braces: list[re.Match[str]] = []
    for token in _BRACE_PATTERN.finditer(text):
        if token[0] == "}" and open_braces:
            opening = open_braces.pop()
            contains_box = bool(spans) and spans[-1][0] > opening.start()
            if opening[0] != "{" and not contains_box:
                spans.append((opening.start(), opening.end(), token.end()))
        elif token[0].endswith("{") and token[0] != r"\{":
            open_braces.append(token)
    return [Marker(text[content_start : end - 1], start, end, is_box=True) for start, content_start, end in spans]


def find_declarations(text: str) -> list[Marker]:
    """Return the last statements in `text` that follow "the answer is", `####` or a similar phrase, in order."""
    declarations = []
    for phrase in deque(_DECLARATION_PATTERN.finditer(text), maxlen=MAX_MARKER_COUNT):
        if _REJECTED_PREFIX_PATTERN.search(text[max(0, phrase.start() - 30) : phrase.start()]):
            continue
        declaration = read_statement(text, phrase.end())
        is_heading = phrase[0] == "####" and re.match(r"(?:\d+\. )?\W*[A-Za-z]{4,}", text[declaration.start :][:30])
        if not is_heading:
            declarations.append(replace(declaration, phrase_length=declaration.start - phrase.start()))
    return declarations


def read_statement(text: str, offset: int) -> Marker:
    """Return the rest of the sentence that starts at `offset` of `text`. A JSON value or a display formula is whole."""
    window = text[offset : offset + MAX_STATEMENT_LENGTH]
    start = len(window) - len(window.lstrip(" \t\r\n*_:"))
    window = window[start:]
    start += offset
    enclosed = re.match(r'"([^"]*)"(?=\s*(?:\}|,\s*"))|([-+.\deE]+)(?=\s*(?:\}|,\s*"))', window) or re.match(
        r"\$\$(.+?)\$\$|\\\[(.+?)\\\]", window, re.DOTALL
    )
    if enclosed:
        content = enclosed[1] or enclosed[2] or ""
        return Marker(content.replace("\\\\", "\\") if window[0] == '"' else content, start, start + enclosed.end())
    sentence_end = SENTENCE_END_PATTERN.search(window)
    length = sentence_end.start() if sentence_end else len(window)
    return Marker(window[:length], start, start + length)


def read_alternative(text: str, offset: int) -> Marker | None:
    """Return the statement that `text` offers as an alternative at `offset`, as in "... or maybe 16", or None."""
    connector = ALTERNATIVE_PATTERN.match(text[offset : offset + MAX_STATEMENT_LENGTH])
    return read_statement(text, offset + connector.end()) if connector else None


def group_last_markers(text: str, markers: list[Marker]) -> list[Marker]:
    """Return the last of `markers`, preceded by those that `text` lists with it or offers as alternatives."""
    group = [markers[-1]]
    for marker in reversed(markers[:-1]):
        gap_end = group[0].start - group[0].phrase_length
        gap = text[marker.end : gap_end]
        is_listed = len(gap) <= MAX_GAP_LENGTH and (_LIST_GAP_PATTERN.fullmatch(gap) or ALTERNATIVE_PATTERN.match(gap))
        is_hedged = _HEDGED_PREFIX_PATTERN.search(text[max(0, gap_end - MAX_GAP_LENGTH) : gap_end])
        if not is_listed and not is_hedged:
            break
        group.insert(0, marker)
    return group
