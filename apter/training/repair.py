"""Repair samples: rewriting a failed response into an SFT sample, and verifying it with the judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from apter.backends.base import Messages, Model, Reply, Request, build_user_messages
from apter.backends.scheduler import Task, generate_reply
from apter.backends.structured import add_reasoning_tokens
from apter.cases import Item
from apter.frameworks.criterion import Criterion
from apter.judge import BaseJudge, ItemVerdict
from apter.prompts import render_prompt
from apter.scoring import is_failure, score
from apter.text import strip_reasoning
from apter.thinking import split_thinking

TEMPERATURE = 0.7
WORDS_PER_TOKEN = 0.45
MAX_CONTROL_ATTEMPTS = 4


@dataclass(frozen=True)
class FailedResponse:
    """A `response` that fails the criterion with the ID `criterion`, with the `verdicts` on its rubric's `items`."""

    prompt: Messages
    reference: str
    items: Sequence[Item]
    criterion: str
    response: str
    verdicts: Sequence[ItemVerdict]


@dataclass(frozen=True)
class Rewrite:
    """A generated answer. It is used for training only if `rejection_reason` is empty."""

    text: str
    verdicts: Sequence[ItemVerdict] = ()
    rejection_reason: str = ""


def compute_verdict_score(items: Sequence[Item], verdicts: Sequence[ItemVerdict]) -> float | None:
    """Compute the rubric score from `items` and their `verdicts`. Returns None if the response is unscored."""
    return score((item.weight, verdict.met) for item, verdict in zip(items, verdicts, strict=False))


def rewrite_response(
    failure: FailedResponse, criterion: Criterion | None, model: Model, judge: BaseJudge, max_tokens: int
) -> Task[Rewrite]:
    """Have `model` rewrite `failure` in at most `max_tokens`, and have `judge` verify the result.

    The rewrite is accepted only if it passes the items that failed, and has a higher score than the original.
    """
    failed_indices = [
        index
        for index, (item, verdict) in enumerate(zip(failure.items, failure.verdicts, strict=True))
        if item.criterion == failure.criterion and is_failure(item.weight, verdict.met)
    ]
    prompt = _render_repair_prompt(failure, failed_indices, criterion, max_tokens)
    rewrite = yield from _generate_answer(build_user_messages(prompt), model, max_tokens)
    if rewrite.rejection_reason:
        return rewrite
    verdicts = yield from judge.judge_response(failure.prompt, rewrite.text, failure.items, failure.reference)
    return Rewrite(rewrite.text, verdicts, _check_rewrite_verdicts(failure, failed_indices, verdicts))


def generate_control_answer(prompt: Messages, model: Model, max_tokens: int) -> Task[Rewrite]:
    """Generate a control run's answer to `prompt`. It has a rewrite's length limit, but no rubric and no judge."""
    last_message = prompt[-1]
    content = f"{last_message['content']}\n\nAnswer in at most {_estimate_word_limit(max_tokens)} words."
    messages = [*prompt[:-1], last_message | {"content": content}]
    for _ in range(MAX_CONTROL_ATTEMPTS):
        answer = yield from _generate_answer(messages, model, max_tokens)
        if not answer.rejection_reason:
            break
    return answer


def _render_repair_prompt(
    failure: FailedResponse, failed_indices: list[int], criterion: Criterion | None, max_tokens: int
) -> str:
    """Render the prompt with the whole rubric, so that the rewrite fails no other item. Failed items come last."""
    other_items = [item for index, item in enumerate(failure.items) if index not in failed_indices]
    failed_items = [failure.items[index] for index in failed_indices]
    return render_prompt(
        "repair",
        prompt=failure.prompt,
        response=split_thinking(failure.response).answer,
        criterion=criterion,
        items=other_items + failed_items,
        diagnosis=" ".join(failure.verdicts[index].reason for index in failed_indices).strip(),
        max_words=_estimate_word_limit(max_tokens),
    )


def _check_rewrite_verdicts(failure: FailedResponse, failed_indices: list[int], verdicts: list[ItemVerdict]) -> str:
    """Return why a rewrite of `failure` with these `verdicts` is rejected, or "" if it is accepted."""
    original_score = compute_verdict_score(failure.items, failure.verdicts)
    rewrite_score = compute_verdict_score(failure.items, verdicts)
    if original_score is None or rewrite_score is None:
        return "The judge left an item unscored."
    if any(is_failure(failure.items[index].weight, verdicts[index].met) for index in failed_indices):
        return "It still fails the item."
    if rewrite_score <= original_score:
        return "Its score did not rise."
    return ""


def _generate_answer(messages: Messages, model: Model, max_tokens: int) -> Task[Rewrite]:
    request = Request(messages, add_reasoning_tokens(model, max_tokens), TEMPERATURE)
    reply = yield from generate_reply(model, request)
    text = _strip_enclosing_quotes(strip_reasoning(reply.text).strip())
    return Rewrite(text, rejection_reason=_check_answer(reply, text))


def _check_answer(reply: Reply, text: str) -> str:
    """Return why the answer `text` from `reply` is rejected without judging, or "" if it is not."""
    if reply.error:
        return reply.error
    if reply.is_truncated:
        # A sample that exceeds the rollout limit would train the policy to produce truncated rollouts.
        return "It is longer than a rollout may be."
    return "" if text else "The model wrote nothing."


def _strip_enclosing_quotes(text: str) -> str:
    """Remove quotation marks around `text`. The prompt fences the original response, which a model may imitate."""
    match = re.fullmatch(r'("+)([^"]*)\1', text)
    return match[2].strip() if match else text


def _estimate_word_limit(max_tokens: int) -> int:
    return round(WORDS_PER_TOKEN * max_tokens)
