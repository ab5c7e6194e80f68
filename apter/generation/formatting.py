"""Formatting of a stage's JSON output for display."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class OutputLine(NamedTuple):
    label: str
    text: str


def format_stage_output(output: dict[str, Any]) -> Iterator[OutputLine]:
    """Yield a labelled line for each field of `output`, or for each item in an analyst's `items`."""
    for key, value in output.items():
        if key == "items":
            for item in value:
                yield OutputLine(item.get("criterion", "Item"), _format_item(item))
        else:
            yield OutputLine(key.replace("_", " ").capitalize(), _format_value(value))


def _format_value(value: dict[str, str] | list[Any] | str) -> str:
    """Format an audit entry (a dict), a list of names, numbers or replacement items, or a string."""
    if isinstance(value, dict):
        verdict_label = "Valid" if value["verdict"] == "sound" else value["verdict"].capitalize()
        return f"{verdict_label}. {value.get('fix', '')}".strip()
    if isinstance(value, list):
        texts = [_format_item(element) if isinstance(element, dict) else str(element) for element in value]
        return "; ".join(texts) or "None"
    return value


def _format_item(item: dict[str, Any]) -> str:
    return f"{item['text']} (importance {item['importance']})"
