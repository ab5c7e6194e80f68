"""Normalizing, hashing and formatting text."""

import hashlib
import json
import re
import unicodedata

REASONING_START_PATTERN = re.compile(r"<think(?:ing)?>|\[THINK]")
REASONING_END_PATTERN = re.compile(r"</think(?:ing)?>|\[/THINK]")

_NUL_SYMBOL = "␀"
_NUL_ESCAPE = "\\u0000"
# Also matches an escaped backslash, so that the `u0000` after one is not mistaken for a NUL escape.
_JSON_ESCAPE_PATTERN = re.compile(r"\\\\|\\u0000")

_encode_canonical_json = json.JSONEncoder(sort_keys=True).encode


def replace_nul_characters(text: str) -> str:
    """Replace each NUL in `text` with the visible symbol for it, because PostgreSQL cannot store NUL."""
    return text.replace("\0", _NUL_SYMBOL)


def replace_nul_escapes(source: str) -> str:
    """Apply `replace_nul_characters` to every string in the JSON text `source`, without parsing it."""
    if _NUL_ESCAPE not in source:
        return source
    return _JSON_ESCAPE_PATTERN.sub(lambda match: _NUL_SYMBOL if match[0] == _NUL_ESCAPE else match[0], source)


def normalize_text(text: str) -> str:
    """Remove the invisible differences from `text`: Unicode composition, no-break spaces and outer whitespace."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def strip_reasoning(text: str) -> str:
    """Return the part of a model's `text` after its reasoning block, or "" if that block is never closed."""
    final_text = REASONING_END_PATTERN.split(text)[-1]
    return "" if REASONING_START_PATTERN.search(final_text) else final_text


def compute_digest(*parts: object, length: int = 16) -> str:
    """Return the first `length` hex digits of the SHA-256 of the JSON-serializable `parts`.

    Stored IDs and cache keys are derived from it, so its output must never change.
    """
    canonical_json = _encode_canonical_json(parts)
    return hashlib.sha256(canonical_json.encode()).hexdigest()[:length]


def format_count(number: int, noun: str) -> str:
    """Format `number` with the singular or plural of `noun`: `1 query`, `2 queries`."""
    inflected_noun = noun if number == 1 else _get_plural(noun)
    return f"{number:,} {inflected_noun}"


def _get_plural(noun: str) -> str:
    if noun.endswith("criterion"):
        return noun.removesuffix("on") + "a"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
