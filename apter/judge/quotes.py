"""Verification that a passage which a judge quoted occurs in the response."""

import re
import unicodedata

_PUNCTUATION_TABLE = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": "-", "−": "-", "…": "..."})


def is_quote(quote: str, response: str) -> bool:
    """Return whether `quote` occurs in `response`, ignoring case, whitespace, emphasis and typographic punctuation.

    An ellipsis in `quote` matches any omitted text.
    """
    normalized_response = _normalize_text(response)
    # The JSON parser may have kept an escaped newline or tab before a letter as the start of a LaTeX command.
    variants = (quote, re.sub(r"\\([nt])", " ", quote))
    return any(_contains_quote(_normalize_text(variant), normalized_response) for variant in variants)


def _contains_quote(quote: str, text: str) -> bool:
    """Return whether the fragments of `quote` between its ellipses occur in `text`, in order."""
    position = 0
    for fragment in quote.strip("\"'").split("..."):
        match = _compile_fragment_pattern(fragment.rstrip(".")).search(text, position)
        if not match:
            return False
        position = match.end()
    return True


def _compile_fragment_pattern(fragment: str) -> re.Pattern[str]:
    """Compile a pattern that matches `fragment` literally, but not with a number at its edge extended by digits."""
    pattern = re.escape(fragment)
    if fragment[:1].isdigit():
        pattern = r"(?<!\d)" + pattern
    if fragment[-1:].isdigit():
        pattern += r"(?!\.?\d)"
    return re.compile(pattern)


def _normalize_text(text: str) -> str:
    """Case-fold `text`, and remove its whitespace and emphasis. Between digits they become `|`, so 2*3 is not 23."""
    text = unicodedata.normalize("NFC", text).casefold().translate(_PUNCTUATION_TABLE)
    text = re.sub(r"(?<=\d)(\.?)[\s*_`$]+(?=\d)", r"\1|", text)
    return re.sub(r"[\s*_`$]+", "", text)
