"""Compressing a trace to the steps that led to its answer."""

import re

from apter.backends.base import Messages, Model, Request, build_user_messages
from apter.backends.scheduler import Task, generate_reply
from apter.backends.structured import add_reasoning_tokens
from apter.prompts import render_prompt
from apter.text import strip_reasoning

MIN_STEPS = 3
MAX_TOKENS = 120

# "3" or "3-5"
_RANGE_PATTERN = r"(\d{1,6})(?: ?[-–] ?(\d{1,6}))?"
_RANGE_LIST_PATTERN = rf"{_RANGE_PATTERN}(, ?{_RANGE_PATTERN})*\.?"


def compress_trace(model: Model, prompt: Messages, trace: str) -> Task[str]:
    """Return `trace` without the lines that `model` lists as irrelevant to its answer.

    The model only lists line numbers, so it can neither fix an error nor add one. The last line is always retained.
    `trace` is returned unchanged if the reply is not such a list, or if it lists all the other lines.
    """
    steps = [line for line in trace.splitlines() if line.strip()]
    if len(steps) < MIN_STEPS:
        return trace
    max_tokens = add_reasoning_tokens(model, MAX_TOKENS)
    messages = build_user_messages(render_prompt("compressor", prompt=prompt, steps=steps))
    reply = yield from generate_reply(model, Request(messages, max_tokens))

    reply_text = strip_reasoning(reply.text).strip()
    if reply.is_truncated or not re.fullmatch(_RANGE_LIST_PATTERN, reply_text):
        return trace
    dropped_ranges = [
        range(int(first), int(last or first) + 1) for first, last in re.findall(_RANGE_PATTERN, reply_text)
    ]
    retained_steps = [
        step
        for step_number, step in enumerate(steps[:-1], start=1)
        if not any(step_number in dropped_range for dropped_range in dropped_ranges)
    ]
    return "\n".join([*retained_steps, steps[-1]]) if retained_steps else trace
