"""Prompt templates, one file for each role. Rendered prompts are hashed into cache keys, so any edit misses them."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from apter.backends.base import Messages

MIN_FENCE_LENGTH = 3


def fence_text(text: str) -> str:
    """Enclose `text` in lines of quotation marks longer than any run in it, so that it cannot pose as instructions."""
    longest_run = max(map(len, re.findall('"+', text)), default=0)
    fence = '"' * max(MIN_FENCE_LENGTH, longest_run + 1)
    return f"{fence}\n{text}\n{fence}"


def format_transcript(messages: Messages) -> str:
    """Fence each of `messages`, under its role if there are several."""
    if len(messages) == 1:
        return fence_text(messages[0]["content"])
    return "\n".join(f"{message['role'].title()}:\n{fence_text(message['content'])}" for message in messages)


def collapse_whitespace(text: str) -> str:
    """Put `text` on one line, with single spaces between its words."""
    return " ".join(text.split())


def quote_text(text: str) -> str:
    """Put `text` on one line in double quotes. Its own double quotes become single, so it cannot end the quotation."""
    escaped_text = collapse_whitespace(text).replace('"', "'")
    return f'"{escaped_text}"'


_environment = Environment(
    loader=PackageLoader("apter", "prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "fence_text": fence_text,
    "format_transcript": format_transcript,
    "collapse_whitespace": collapse_whitespace,
    "quote_text": quote_text,
}


def render_prompt(template_name: str, **variables: object) -> str:
    """Render the template `template_name` (without its extension) with `variables`."""
    return _environment.get_template(f"{template_name}.jinja").render(variables).strip()


def get_default_instructions(template_name: str) -> str:
    """Return the `instructions` block of the generation template `template_name`, which a project can replace."""
    template = _environment.get_template(f"{template_name}.jinja")
    render_block = template.blocks["instructions"]
    return "".join(render_block(template.new_context())).strip()
